"""What keeps a root from an AWS provider that a patch needs."""

from __future__ import annotations

from collections.abc import Iterator

from checker.common.patterns import regex
from checker.common.versions import Constraint, Version
from checker.graph import Span
from checker.terraform.language import evaluate
from checker.terraform.source.graph import SourceGraph
from checker.terraform.syntax import parse_file
from checker.terraform.syntax.nodes import Attribute

_LOCK_FILE = ".terraform.lock.hcl"
_LOCKED = regex(r'provider\s+"[^"]*/hashicorp/aws"\s*\{\s*version\s*=\s*"([\d.]+)"')


def provider_held_below(graph: SourceGraph, needed: Version) -> str:
    """A clause that says what holds it back; empty if nothing does. One provider must suit every module of a root."""
    for attribute in _requirements(graph):
        value = evaluate(attribute.expression, graph.top.scope)
        constraint = Constraint.parse(value.text or value.at("version").text or "")
        later = (needed, Version(needed.major, needed.minor + 1))
        if constraint and constraint.floor < needed and not any(map(constraint.allows, later)):
            return f"{attribute.span} holds it below that"
    files, path = graph.evaluation.context.files, graph.directory / _LOCK_FILE
    if _LOCK_FILE in files.names(graph.directory):
        lock = files.source(path)
        if (locked := _LOCKED.search(lock.text)) and Version.parse(locked[1]) < needed:
            return f"{Span(lock, *locked.span(1))} locks {locked[1]}; run `terraform init -upgrade` first"
    return ""


def _requirements(graph: SourceGraph) -> Iterator[Attribute]:
    for module in dict.fromkeys(callee.module for callee in graph.callees()):
        sources = (source for source in module.sources if "required_providers" in source.text)
        for settings in (block for source in sources for block in parse_file(source).blocks_of("terraform")):
            for required in settings.body.blocks_of("required_providers"):
                if written := required.body.attributes.get("aws"):
                    yield written
        for provider in module.providers:
            if provider.labels[0] == "aws" and (written := provider.body.attributes.get("version")):
                yield written
