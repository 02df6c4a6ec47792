"""Three-valued logic: yes, no, or unknown with the reason."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from checker.graph.value import Unknown

Answer = bool | Unknown
"""An `Unknown` is truthy, so compare an answer with `is`."""

_Item = TypeVar("_Item")


def any_of(answers: Iterable[Answer]) -> Answer:
    """Yes if any is, else the first unknown."""
    found: Answer = False
    for answer in answers:
        if answer is True:
            return True
        found = found or answer
    return found


def all_of(answers: Iterable[Answer]) -> Answer:
    """No if any is, else the first unknown."""
    return negated(any_of(map(negated, answers)))


def negated(answer: Answer) -> Answer:
    return not answer if isinstance(answer, bool) else answer


def deciding(items: Iterable[_Item], answer_of: Callable[[_Item], Answer], *, decisive: bool, default: _Item) -> _Item:
    """For "or" (`decisive=True`) or "and": the first decisive item, else the first unknown one, else the last."""
    last, first_unknown = default, None
    for last in items:
        answer = answer_of(last)
        if answer is decisive:
            return last
        if first_unknown is None and type(answer) is Unknown:
            first_unknown = last
    return last if first_unknown is None else first_unknown
