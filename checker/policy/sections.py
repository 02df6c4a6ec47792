"""The sections of the model that a rule can select from."""

from __future__ import annotations

from typing import Any, Literal, get_args

from msgspec import Struct

from checker.eks import facts
from checker.eks.facts.declarations import ADDRESS, ENVIRONMENT, ROOT, Fact, Facts, FactSheet
from checker.graph import Explanation, Subject

HiddenKind = Literal["finding", "unchecked", "root", "environment"]


class Weakening(Struct, frozen=True, kw_only=True):
    """Something that the base's settings would report, but that the change hides by editing those settings."""

    root: str
    environment: str | None
    address: str
    hidden: HiddenKind
    explanation: Explanation


_WEAKENING_FACTS: Facts[Weakening] = {
    "root": Fact(ROOT, lambda it: it.root),
    "environment": Fact(ENVIRONMENT, lambda it: it.environment),
    "address": Fact(ADDRESS, lambda it: it.address),
    "hidden": Fact(
        "What a request's own edit of the check's settings hides.",
        lambda it: it.hidden,
        lambda it: it.explanation,
        choices=get_args(HiddenKind),
    ),
    "description": Fact("For messages: the edit and what it hides.", lambda it: it.explanation.summary),
}
FACTS: dict[str, Facts[Any]] = {**facts.FACTS, "weakenings": _WEAKENING_FACTS}


def weakening_subject(weakening: Weakening) -> Subject:
    sheet = FactSheet(_WEAKENING_FACTS, weakening)
    return Subject(
        root=weakening.root,
        environment=weakening.environment,
        address=weakening.address,
        facts=sheet.values,
        explain=sheet.explain,
        introduced=True,
    )
