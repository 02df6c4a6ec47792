"""A rule that is ready to run, and its page in the manual."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from checker.graph import Span, Value
from checker.graph.logic import Answer
from checker.policy.query import Query, Test
from checker.result import Severity

Assignment = tuple[tuple[str | int, ...], Any]


class Requirement(Struct, frozen=True, kw_only=True):
    path: str
    query: Query
    passes: Callable[[Value], Answer]
    wanted: str
    """Completes "it must ..."."""


class Rule(Struct, eq=False, kw_only=True):
    id: str
    severity: Severity
    title: str
    description: str
    enabled: bool
    built_in: bool
    path: Path
    span: Span | None
    """Where its id is written."""
    sections: tuple[str, ...]
    selects: Test
    facts: frozenset[str]
    """The facts that it tests, from which a fix strategy learns what to fix."""
    resource_types: frozenset[str]
    requirements: tuple[Requirement, ...]
    unknown: Literal["report", "fail", "pass"]
    message: tuple[str | Query, ...]
    explain: str | None
    escalation: tuple[Test, Severity] | None
    affects: Query | None
    strategies: tuple[str, ...]
    assignments: tuple[Assignment, ...]
    """Each path starts at the resource's values. A number in it indexes a block or a list."""


def rule_page(rule: Rule) -> str:
    """In Markdown, for `hopcheck explain` and for docs/rules."""
    facts = [f"Severity: {severity_phrase(rule)}."]
    if not rule.enabled:
        facts.append("It is turned off.")
    if fixes := ("set",) if rule.assignments else rule.strategies:
        facts.append(f"Fixes: {', '.join(f'`{name}`' for name in fixes)}.")
    requirements = "\n".join(f"- `{requirement.path}` must {requirement.wanted}" for requirement in rule.requirements)
    sections = (f"# {rule.id}", f"{rule.title.removesuffix('.')}.", " ".join(facts), requirements, rule.description)
    return "\n\n".join(filter(None, sections)) + "\n"


def severity_phrase(rule: Rule) -> str:
    return f"{rule.severity} or {rule.escalation[1]}" if rule.escalation else rule.severity
