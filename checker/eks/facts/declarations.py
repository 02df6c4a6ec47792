"""How a fact is declared, and how the declarations become the values of one subject."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from checker.eks.checks import FaultCheck, checks_of, faults_of
from checker.eks.faults import Fault
from checker.eks.verdicts import Assessment
from checker.graph import Explanation, Lazy, Span, Subject, Value, wrap
from checker.graph.subject import View

Thing = TypeVar("Thing")

ROOT = "The folder or plan file that it comes from."
ENVIRONMENT = "The environment of its root, such as `prod`; unset if the root has none."
ADDRESS = "Its address in findings."


class Fact(Struct, Generic[Thing], frozen=True):
    meaning: str
    value: Callable[[Thing], Any]
    """Gives plain data or a Value."""
    explain: Callable[[Thing], Explanation] | None = None
    choices: tuple[str, ...] = ()
    """Its possible values, so that a rule that misspells one is an error."""
    parts: tuple[str, ...] = ()
    """For a mapping, its keys."""


class Flag(Struct, frozen=True):
    """A fact that is true when one of its checks finds a fault."""

    meaning: str
    section: str


class OfFaults(Struct, frozen=True):
    """A fact that is worked out from the faults of one flag."""

    meaning: str
    flag: str
    value: Callable[[Sequence[Fault]], Any]


class RelatedFact(Struct, Generic[Thing], frozen=True):
    """A fact that needs more of the assessment than its own subject."""

    meaning: str
    value: Callable[[Thing, Assessment], Any]
    parts: tuple[str, ...] = ()


class Summary(Struct, frozen=True):
    """A mapping with one field of the fault of each flag that is true."""

    meaning: str
    field: str


Facts = Mapping[str, Fact[Thing] | Flag | OfFaults | RelatedFact[Thing] | Summary]


def flags_of(section: str) -> Facts[Any]:
    """The facts that the checks of a section give."""
    flags = {fact: Flag(_meanings(fact, checks), section) for fact, checks in checks_of(section).items()}
    return {
        **flags,
        "summary": Summary("For messages: one line for each flag that is true, as `summary.FLAG`.", "summary"),
        "severity": Summary("`error`, `warning` or `note` for each flag that is true, as `severity.FLAG`.", "severity"),
    }


def _meanings(fact: str, checks: Sequence[FaultCheck[Any]]) -> str:
    """The check that is named after the fact comes first."""
    return " Or: ".join(check.meaning for check in sorted(checks, key=lambda check: check.name != fact))


def parts_of(facts: Facts[Any], name: str) -> tuple[str, ...]:
    """The keys of a fact that is a mapping."""
    fact = facts[name]
    if isinstance(fact, Summary):
        return tuple(flag for flag, other in facts.items() if isinstance(other, Flag))
    return fact.parts if isinstance(fact, Fact | RelatedFact) else ()


class FactSheet(Generic[Thing]):
    """The facts of one thing. Each is worked out when a rule first reads it."""

    def __init__(self, facts: Facts[Thing], thing: Thing, assessment: Assessment | None = None) -> None:
        self._facts = facts
        self._thing = thing
        self._assessment = assessment
        self._found: dict[str, Sequence[Fault]] = {}
        self._explanations: dict[str, Explanation | None] = {}
        self.values = Value(Lazy(facts, self._value))

    def subject(
        self, span: Span | None = None, scopes: tuple[Span, ...] = (), introduced: bool | None = None
    ) -> Subject:
        root, environment, address = (self.values.at(name).text for name in ("root", "environment", "address"))
        return Subject(
            root=root or "",
            environment=environment,
            address=address or "",
            facts=self.values,
            explain=self.explain,
            views=self.views,
            span=span,
            scopes=scopes,
            introduced=introduced,
        )

    def explain(self, name: str) -> Explanation | None:
        if name not in self._explanations:
            fact = self._facts.get(name)
            explain = fact.explain if isinstance(fact, Fact) else None
            self._explanations[name] = explain(self._thing) if explain else next(iter(self._faults(name)), None)
        return self._explanations[name]

    def views(self, name: str) -> list[View]:
        """For a flag with several faults, the facts as they would be with each of them alone."""
        faults = self._faults(name)
        return [self._with_only(name, fault) for fault in faults] if len(faults) > 1 else []

    def _with_only(self, name: str, fault: Fault) -> View:
        sheet = FactSheet(self._facts, self._thing, self._assessment)
        sheet._found = {name: [fault]}
        return sheet.values, sheet.explain

    def _faults(self, name: str) -> Sequence[Fault]:
        if name not in self._found:
            flag, assessment = self._facts.get(name), self._assessment
            if not (isinstance(flag, Flag) and assessment):
                return ()
            self._found[name] = faults_of(flag.section, name, self._thing, assessment)
        return self._found[name]

    def _value(self, name: str) -> Value:
        fact = self._facts[name]
        if isinstance(fact, Flag):
            return Value(bool(self._faults(name)))
        if isinstance(fact, OfFaults):
            return wrap(fact.value(self._faults(fact.flag)))
        if isinstance(fact, RelatedFact):
            return wrap(self._assessment and fact.value(self._thing, self._assessment))
        if isinstance(fact, Summary):
            fields = {flag: getattr(self.explain(flag), fact.field, "") for flag in parts_of(self._facts, name)}
            return wrap({flag: text for flag, text in fields.items() if text})
        return wrap(fact.value(self._thing))
