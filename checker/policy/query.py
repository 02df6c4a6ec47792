"""Paths and tests over values. A test has three outcomes, since a value may be unknown.

Every step goes down and none goes back to the root, so a query takes time in proportion to the size of its subject.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import prod

from msgspec import Struct

from checker.common.versions import numbers
from checker.graph import UNSET, InputError, LimitError, Span, Unknown, Value
from checker.graph.logic import Answer, deciding, negated

Scalar = bool | int | float | str | None
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MATCH_SECONDS = 1.0
REPEATS = 100_000
"""The limit on the product of a pattern's minimum counts, as in `a{10}`, because the compiler unrolls them."""


class Hit(Struct, frozen=True):
    """A value that a path reached."""

    value: Value
    names: tuple[str, ...] = ()
    """The keys that lead to it."""
    place: Span | None = None
    """Where the user wrote it, or else its nearest parent."""
    sensitive: bool = False

    def child(self, value: Value, *name: str) -> Hit:
        return Hit(value, self.names + name, value.own_span or self.place, self.sensitive or value.sensitive)

    def children(self) -> list[Hit]:
        if self.value.elements:
            return [self.child(element) for element in self.value.elements]
        return [self.child(entry, name) for name, entry in self.value.entries.items()]


class Outcome(Struct, frozen=True):
    holds: Answer
    witness: Hit | None = None
    """The value that decides it, or the value that is unknown."""


def is_set(value: Value) -> Answer:
    """For a rule, 0 and false are settings too."""
    if isinstance(value.data, Unknown):
        return value.is_surely_given or value.data
    return value.is_given or isinstance(value.data, int | float)


class Names(Struct, frozen=True):
    names: tuple[str, ...]

    def follow(self, hit: Hit) -> list[Hit]:
        """Terraform holds nested blocks as a list, so a name is looked up in each element."""
        holders = hit.children() if hit.value.elements else (hit,)
        return [holder.child(holder.value.at(name), name) for holder in holders for name in self.names]


class Indices(Struct, frozen=True):
    indices: tuple[int, ...]

    def follow(self, hit: Hit) -> Iterator[Hit]:
        for index in self.indices:
            position = index + len(hit.value.elements) if index < 0 else index
            yield hit.child(hit.value.at(position if position >= 0 else len(hit.value.elements)))


class Every(Struct, frozen=True):
    def follow(self, hit: Hit) -> Iterable[Hit]:
        """An empty match yields one unset value, so that a requirement cannot pass with nothing to test."""
        children = hit.children()
        return [*children, hit] if hit.value.is_unknown else children or [hit.child(UNSET)]


class Length(Struct, frozen=True):
    def follow(self, hit: Hit) -> Iterator[Hit]:
        value = hit.value
        length = len(value.elements or value.entries or value.text or "")
        yield hit if value.is_unknown else hit.child(Value(length))


class FilterStep(Struct, frozen=True):
    test: Test

    def follow(self, hit: Hit) -> Iterator[Hit]:
        for child in hit.children():
            outcome = self.test.decide(child)
            if isinstance(outcome.holds, Unknown):
                yield child.child(Value(Unknown(outcome.holds.reason)))
            elif outcome.holds:
                yield child
        if hit.value.is_unknown:
            yield hit.child(Value(Unknown(hit.value.unknown_reason)))


Step = Names | Indices | Every | Length | FilterStep


class Query(Struct, frozen=True):
    steps: tuple[Step, ...]

    @property
    def facts(self) -> tuple[str, ...]:
        """The names that it starts with."""
        return self.steps[0].names if self.steps and isinstance(self.steps[0], Names) else ()

    def find(self, start: Hit) -> list[Hit]:
        hits = [start]
        for step in self.steps:
            hits = [found for hit in hits for found in step.follow(hit)]
        return hits


class Check(Struct, frozen=True):
    """Holds when any value on the path passes."""

    query: Query
    passes: Callable[[Value], Answer]

    def decide(self, hit: Hit) -> Outcome:
        return _first_passing(self.query.find(hit), self.passes)


class Comparison(Struct, frozen=True):
    """Holds when any value on the path passes the comparison."""

    query: Query
    operator: str
    other: Scalar | Query

    def decide(self, hit: Hit) -> Outcome:
        other = self.other
        if isinstance(other, Query):
            right = other.find(hit)[0]
            if isinstance(right.value.data, Unknown):
                return Outcome(right.value.data, right)
            other = right.value.data if isinstance(right.value.data, bool | int | float | str) else None
        return _first_passing(self.query.find(hit), lambda value: compare(value, self.operator, other))


class Not(Struct, frozen=True):
    test: Test

    def decide(self, hit: Hit) -> Outcome:
        outcome = self.test.decide(hit)
        return Outcome(negated(outcome.holds), outcome.witness)


class AnyOf(Struct, frozen=True):
    tests: Sequence[Test]

    def decide(self, hit: Hit) -> Outcome:
        return _combine((test.decide(hit) for test in self.tests), decisive=True)


class AllOf(Struct, frozen=True):
    tests: Sequence[Test]

    def decide(self, hit: Hit) -> Outcome:
        return _combine((test.decide(hit) for test in self.tests), decisive=False)


Test = Check | Comparison | Not | AnyOf | AllOf


def leaves(test: Test) -> Iterator[Check | Comparison]:
    match test:
        case AllOf(tests) | AnyOf(tests):
            for inner in tests:
                yield from leaves(inner)
        case Not(inner):
            yield from leaves(inner)
        case _:
            yield test


def _first_passing(hits: Sequence[Hit], passes: Callable[[Value], Answer]) -> Outcome:
    if len(hits) == 1:  # as for every fact that a built-in rule tests
        return Outcome(passes(hits[0].value), hits[0])
    return _combine((Outcome(passes(hit.value), hit) for hit in hits), decisive=True)


def _combine(outcomes: Iterable[Outcome], *, decisive: bool) -> Outcome:
    return deciding(outcomes, lambda outcome: outcome.holds, decisive=decisive, default=Outcome(not decisive))


def is_true(value: Value) -> Answer:
    return False if value.boolean is False else is_set(value)


def compare(value: Value, relation: str, other: Scalar) -> Answer:
    """Converts as Terraform does: a plan may hold the text "true" or "2" where the source has `true` or `2`."""
    if relation == "!=":
        return negated(compare(value, "==", other))
    if other is None or other == "":
        return relation == "==" and negated(is_set(value))
    if isinstance(value.data, Unknown):
        return value.data
    if isinstance(other, bool):
        return relation == "==" and value.boolean is other
    if relation == "==":
        return value.text == other if isinstance(other, str) else _number(value.text) == other
    if isinstance(other, str) and (left := numbers(_without_build(value.text))) and (right := numbers(other)):
        return bool(_ORDERS[relation](left + (0,) * (len(right) - len(left)), right + (0,) * (len(left) - len(right))))
    number, bound = _number(value.text), _number(str(other))
    return number is not None and bound is not None and _ORDERS[relation](number, bound)


def _without_build(text: str | None) -> str | None:
    """A version such as v1.19.2-eksbuild.1 compares by its numbers."""
    release = (text or "").partition("-")[0]
    return release if "." in release else text


def _number(text: str | None) -> float | None:
    try:
        return float(text or "")
    except ValueError:
        return None


def searcher(pattern: str, where: Span | str) -> Callable[[Value], Answer]:
    """A test of whether the pattern is found in a value's text. It has limits, so that a rule cannot hang a run."""
    import regex  # type: ignore[import-untyped]  # unlike re, it takes a timeout

    if prod(int(count) or 1 for count in re.findall(r"\{\s*0*(\d{1,9})", pattern)) > REPEATS:
        raise LimitError(where, "the counts in this regular expression are too large")
    try:
        compiled = regex.compile(pattern)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise InputError(where, f"not a valid regular expression: {error}") from None

    def search(value: Value) -> Answer:
        if isinstance(value.data, Unknown):
            return value.data
        try:
            return bool(value.text and compiled.search(value.text, timeout=MATCH_SECONDS))
        except (TimeoutError, MemoryError):
            hint = "simplify it; a repeat inside a repeat is the usual cause"
            raise LimitError(where, "this regular expression takes too long", hint=hint) from None

    return search
