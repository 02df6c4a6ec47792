"""The module's version, and the constraints on the AWS provider that must move with it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from checker.common.versions import Constraint, Version
from checker.community import aws_eks
from checker.community.inputs import newest_release
from checker.community.sources import parse_source
from checker.edits.changes import Edit
from checker.fixes.module_21.calls import NEW, OLD, CallUse, UpgradeDraft
from checker.fixes.providers import requirements, settings_of, stays_below
from checker.graph import Span, Value
from checker.terraform.language import evaluate
from checker.terraform.source.graph import SourceGraph

_RELEASE = re.compile(rf"(?<![\w.])v?{OLD}(?:\.\d+){{1,2}}(?![\w.])")


def target() -> Version:
    return newest_release(aws_eks.NAME)


def least_provider() -> Version:
    return Version.parse(aws_eks.upgrades()[NEW].provider)


def _in_style_of(constraint: str, release: Version) -> str:
    """An exact version stays exact, and a range of patches stays one."""
    if found := re.fullmatch(r"\s*(=\s*|v|)\d+(\.\d+){0,2}\s*", constraint):
        return f"{found[1]}{release}"
    if re.fullmatch(r"\s*~>\s*\d+\.\d+\.\d+\s*", constraint):
        return f"~> {release}"
    return f"~> {release.major}.{release.minor}"


def _text_span(value: Value) -> Span | None:
    """Where a string is written in the user's files, without its quotes."""
    span, text = value.span, value.text
    if not (span and text and span.file.owned and text in span.text):
        return None
    start = span.start + span.text.index(text)
    return Span(span.file, start, start + len(text))


def version_span(use: CallUse) -> Span | None:
    """The constraint in `version`, or the release in `source`."""
    if use.version.is_given:
        return _text_span(use.version)
    for piece in use.source.pieces():
        span = _text_span(piece)
        if span and (found := _RELEASE.search(span.text)) and found[0].lstrip("v") in use.module.revision:
            return Span(span.file, span.start + found.start(), span.start + found.end())
    return None


def move_module(use: CallUse, draft: UpgradeDraft) -> None:
    if span := version_span(use):
        draft.edits.append(Edit(span, _in_style_of(span.text, target()), is_hcl=span.file is use.written_at.file))
    else:
        draft.refuse(use.written_at, "the module's version is not written out as a release number in your files")


def move_provider(graph: SourceGraph, shared: Collection[Span], draft: UpgradeDraft) -> Iterator[Edit]:
    """`shared` are the constraints that roots staying on 20 also read. Those are widened, not raised."""
    needed = least_provider()
    for place, value in _provider_constraints(graph):
        constraint, span = Constraint.parse(value.text or ""), _text_span(value)
        if constraint is None or not stays_below(value, needed):
            continue
        if span is None and place.file.owned:
            draft.refuse(place, f"hopcheck cannot edit this constraint. Make it allow the AWS provider {needed} first")
        elif span is None:
            draft.refuse(place, f"this downloaded module allows only AWS providers below {needed}. Upgrade it first")
        elif span in shared:
            yield Edit(span, f">= {constraint.floor}, < {needed.major + 1}.0")
            draft.costs.append(f"Roots that do not move read {span} too, so it now allows both providers.")
        else:
            yield Edit(span, _in_style_of(span.text, needed))
    needed = Version.parse(aws_eks.upgrades()[NEW].terraform)
    for settings in settings_of(graph):
        written = settings.body.attributes.get("required_version")
        if written and stays_below(evaluate(written.expression, graph.top.scope), needed):
            draft.refuse(written.span, f"version {NEW} needs Terraform {needed}, so raise required_version first")


def _provider_constraints(graph: SourceGraph) -> Iterator[tuple[Span, Value]]:
    """The constraints on the AWS provider, except those in a downloaded copy of the EKS module."""
    own = [each.module.directory for each in graph.callees() if parse_source(each.source).name == aws_eks.NAME]
    for place, value in requirements(graph):
        if place.file.owned or not any(map(place.file.path.is_relative_to, own)):
            yield place, value


def constraint_spans(graph: SourceGraph) -> Iterator[Span]:
    return filter(None, (_text_span(value) for _, value in _provider_constraints(graph)))
