"""Attribute access, indexing and the reach of splats."""

from __future__ import annotations

from itertools import takewhile

from msgspec import Struct

from checker.graph import Span
from checker.terraform.syntax.nodes import Expression, For, GetAttribute, Index, Name, Splat

_ELEMENT = "*"
"""A loop variable that no configuration can spell."""
_REACH = {".*": (".",), "[*]": (".", "[")}
"""The steps that each splat applies to every element: `a.*.b[0]` indexes the result, `a[*].b[0]` each `b`."""


class Step(Struct):
    form: str
    """`.`, `[`, `.*` or `[*]`."""
    key: str | Expression
    end: int


def take(target: Expression, step: Step) -> Expression:
    span = Span(target.span.file, target.span.start, step.end)
    return GetAttribute(span, target, step.key) if isinstance(step.key, str) else Index(span, target, step.key)


def follow(target: Expression, steps: list[Step]) -> Expression:
    """`a[*].b[*].c` is a list of lists, which one `Splat` cannot say. It becomes `[for x in a[*].b : x[*].c]`."""
    while steps:
        step, *steps = steps
        if step.form not in _REACH:
            target = take(target, step)
            continue
        each = _within_reach(step, steps)
        steps = steps[len(each) :]
        span = Span(target.span.file, target.span.start, (each[-1] if each else step).end)
        target = Splat(span, target, tuple(inner.key for inner in each))
        if steps and step.form == "[*]":
            value = follow(Name(span, _ELEMENT), steps)
            return For(value.span, None, _ELEMENT, target, None, value, None)
    return target


def _within_reach(splat: Step, steps: list[Step]) -> list[Step]:
    return list(takewhile(lambda step: step.form in _REACH[splat.form], steps))
