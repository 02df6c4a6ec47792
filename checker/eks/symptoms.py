"""What users meet when a fault is applied. The data is in `symptoms.yaml`, which explains its fields."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from checker.inputs import package_data

ANY_WORDS = "…"


class KnownProblem(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One cause, with the symptoms that point to it."""

    title: str
    rules: tuple[str, ...]
    symptoms: dict[str, str] = {}
    errors: tuple[str, ...] = ()
    vague: tuple[str, ...] = ()
    has_catalogue_symptoms: bool = False
    cause: str
    confirm: tuple[str, ...]
    remedy: str = ""


@cache
def known_problems() -> tuple[KnownProblem, ...]:
    return msgspec.convert(package_data.load(Path(__file__).with_name("symptoms.yaml")), tuple[KnownProblem, ...])


def symptom_text(name: str, filling: str = ANY_WORDS) -> str:
    """`filling` replaces the text's ellipsis."""
    [text] = (problem.symptoms[name] for problem in known_problems() if name in problem.symptoms)
    return text.replace(ANY_WORDS, filling)
