"""Finds the constraints that keep a root below the AWS provider that a patch needs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from checker.common.patterns import regex
from checker.common.versions import Constraint, Version
from checker.graph import InputError, Span, Value
from checker.terraform.language import evaluate
from checker.terraform.source.graph import SourceGraph
from checker.terraform.syntax import parse_file, parse_part
from checker.terraform.syntax.nodes import Attribute, Block, Literal, walk

_LOCK_FILE = ".terraform.lock.hcl"
_RELEASE = regex(r"[\d.]+")


def provider_held_below(graph: SourceGraph, needed: Version) -> str:
    """Names the constraint or lock that is too low. Empty if there is none. Every module of the root counts."""
    for place, value in requirements(graph):
        if stays_below(value, needed):
            return f"{place} allows only older ones"
    written = _locked_version(graph)
    if written and Version.parse(version := written.text) < needed:
        return f"{written} locks {version}; run `terraform init -upgrade` first"
    return ""


def stays_below(written: Value, needed: Version) -> bool:
    """Whether a constraint rules out a version, and those after it."""
    constraint = Constraint.parse(written.text or "")
    later = (needed, Version(needed.major, needed.minor + 1))
    return constraint is not None and constraint.floor < needed and not any(map(constraint.allows, later))


def requirements(graph: SourceGraph) -> Iterator[tuple[Span, Value]]:
    """The constraints on the AWS provider in a root and its modules."""
    for attribute in _required_aws(graph):
        value = evaluate(attribute.expression, graph.top.scope)
        yield attribute.span, value if value.text else value.at("version")


def _locked_version(graph: SourceGraph) -> Span | None:
    """The AWS provider's version in the lock file, without its quotes. A lock file that does not parse has none."""
    files = graph.evaluation.context.files
    if _LOCK_FILE not in files.names(graph.directory):
        return None
    lock = files.source(graph.directory / _LOCK_FILE)
    with suppress(InputError):
        for block in parse_file(lock).blocks_of("provider"):
            if "".join(block.labels).endswith("/hashicorp/aws") and _RELEASE.fullmatch(block.literal("version") or ""):
                span = block.body.attributes["version"].expression.span
                return Span(lock, span.start + 1, span.end - 1)
    return None


def settings_of(graph: SourceGraph) -> Iterator[Block]:
    """The `terraform` blocks of a root and of the modules beneath it."""
    for module in dict.fromkeys(callee.module for callee in graph.callees()):
        texts = (text for text in module.texts.values() if "required_" in text.text)
        yield from (block for text in texts for block in parse_part(text).blocks_of("terraform"))


def _required_aws(graph: SourceGraph) -> Iterator[Attribute]:
    for required in (
        block for settings in settings_of(graph) for block in settings.body.blocks_of("required_providers")
    ):
        for name, written in required.body.attributes.items():
            texts = (each.value for each in walk(written.expression) if isinstance(each, Literal))
            if name == "aws" or any(str(text).endswith("hashicorp/aws") for text in texts):
                yield written
    for module in dict.fromkeys(callee.module for callee in graph.callees()):
        for provider in module.providers:
            if provider.labels[0] == "aws" and (version := provider.body.attributes.get("version")):
                yield version
