"""Functions of numbers."""

from __future__ import annotations

import math
import string
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from checker.graph import Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.functions.sequences import elements_of
from checker.terraform.language.functions.signature import on_data, on_values
from checker.terraform.language.scalars import Number, exact, normal, number_of, whole
from checker.terraform.language.types import ANY, NUMBER
from checker.terraform.language.values import Invalid

_LONGEST_RANGE = 1024

on_data("abs", NUMBER)(abs)
on_data("ceil", NUMBER)(math.ceil)
on_data("floor", NUMBER)(math.floor)


@on_data("signum", NUMBER)
def _signum(number: Number) -> int:
    return (whole(number) > 0) - (number < 0)


def _real(compute: Callable[[], float]) -> Number:
    try:
        return normal(compute())
    except (ArithmeticError, ValueError):
        raise Invalid("the result is not a finite number") from None


@on_data("log", NUMBER, NUMBER)
def _log(number: Number, base: Number) -> Number:
    return _real(lambda: math.log(number) / math.log(base))


@on_data("pow", NUMBER, NUMBER)
def _pow(number: Number, power: Number) -> Number:
    return _real(lambda: math.pow(number, power))


@on_values("max", NUMBER, rest=NUMBER)
def _max(site: CallSite, *numbers: Value) -> Value:
    return max(numbers, key=number_of)


@on_values("min", NUMBER, rest=NUMBER)
def _min(site: CallSite, *numbers: Value) -> Value:
    return min(numbers, key=number_of)


@on_values("sum", ANY)
def _sum(site: CallSite, collection: Value) -> Value:
    if not (elements := elements_of(collection)):
        raise Invalid("the list is empty")
    site.spend(len(elements))
    if any(element.is_unknown for element in elements):
        return site.unknown(collection)
    return site.computed(normal(sum(exact(number_of(element)) for element in elements)), elements)


@on_data("parseint", ANY, NUMBER)
def _parseint(text: Any, base: Number) -> Number:
    if not isinstance(text, str) or not 2 <= whole(base) <= 62:
        raise Invalid("a string and a base from 2 to 62 are required")
    alphabet = (string.digits + string.ascii_letters)[: whole(base)]
    digits = text[1:] if text.startswith(("+", "-")) else text
    digits = digits.lower() if base <= 36 else digits
    if not digits or not set(digits) <= set(alphabet):
        raise Invalid("the string is not a number in that base")
    total: Number = 0
    for digit in digits:
        total = normal(total * base + alphabet.index(digit))
    return -total if text.startswith("-") else total


@on_data("range", NUMBER, NUMBER, NUMBER, optional=2)
def _range(*given: Number) -> list[Number]:
    start, end = map(exact, given[:2] if len(given) > 1 else (0, given[0]))
    step = exact(given[2]) if len(given) > 2 else -1 if end < start else 1
    if not step or (end - start) * step < 0:
        raise Invalid("the step does not lead from the start to the end")
    if (count := math.ceil(Fraction(end - start, step))) > _LONGEST_RANGE:
        raise Invalid(f"there are more than {_LONGEST_RANGE} values")
    return [normal(start + step * position) for position in range(count)]
