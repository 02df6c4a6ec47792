"""Yes, no, or unknown with the reason."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from checker.graph import Unknown, Value

Answer = bool | Unknown
"""An `Unknown` is truthy, so compare an answer with `is`."""


def any_of(answers: Iterable[Answer]) -> Answer:
    result: Answer = False
    for answer in answers:
        if answer is True:
            return True
        result = result or answer
    return result


def all_of(answers: Iterable[Answer]) -> Answer:
    return negated(any_of(map(negated, answers)))


def negated(answer: Answer) -> Answer:
    return not answer if isinstance(answer, bool) else answer


def switched_on(value: Value) -> Answer:
    return value.data if isinstance(value.data, Unknown) else value.boolean is True


def same_name(one: Value, other: Value) -> Answer:
    """Whether two names are equal. Unknown names are, if they were made from the same things in the same way."""
    if not one.is_unknown:
        one, other = other, one
    if not isinstance(one.data, Unknown):
        return one.text == other.text
    if isinstance(other.data, Unknown):
        alike = one.known_text == other.known_text and one.data.variables == other.data.variables
        return True if alike and one.refs == other.refs and (one.refs or one.data.variables) else one.data
    pattern = re.sub(r"[*?[]", r"[\g<0>]", one.known_text).replace("\ufffd", "*")
    return one.data if fnmatchcase(other.text or "", pattern) else False
