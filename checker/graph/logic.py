"""Three-valued logic: yes, no, or unknown with the reason."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from checker.graph.value import Unknown

Answer = bool | Unknown
"""An `Unknown` is truthy, so compare an answer with `is`."""

_Item = TypeVar("_Item")


def any_of(answers: Iterable[Answer]) -> Answer:
    return deciding(answers, lambda answer: answer, decisive=True, default=False)


def all_of(answers: Iterable[Answer]) -> Answer:
    return deciding(answers, lambda answer: answer, decisive=False, default=True)


def negated(answer: Answer) -> Answer:
    return not answer if isinstance(answer, bool) else answer


def deciding(items: Iterable[_Item], answer_of: Callable[[_Item], Answer], *, decisive: bool, default: _Item) -> _Item:
    """For "or" (`decisive=True`) or "and": the first decisive item, else the first unknown one, else the last."""
    chosen = default
    for item in items:
        if answer_of(item) is decisive:
            return item
        if isinstance(answer_of(chosen), bool):
            chosen = item
    return chosen
