"""Arithmetic, comparison and logic."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from checker.graph import Lazy, Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.comparison import equal
from checker.terraform.language.conversion import convert
from checker.terraform.language.scalars import Exact, boolean_of, exact, normal, number_of
from checker.terraform.language.types import BOOL
from checker.terraform.language.values import Invalid, failure, is_failed

_COLLECTIONS = (list, dict, Lazy)


def _divide(left: Exact, right: Exact) -> Exact:
    if not right:
        raise Invalid("a number is divided by zero")
    return Fraction(left, right)


def _remainder(left: Exact, right: Exact) -> Exact:
    return left - right * math.trunc(Fraction(left, right)) if right else left


_ORDER: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Exact, Exact], Exact]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": _remainder,
}


def unary(site: CallSite, symbol: str, operand: Value) -> Value:
    if operand.is_unknown:
        return site.unknown(operand)
    return site.computed(not boolean_of(operand) if symbol == "!" else -number_of(operand), (operand,))


def binary(site: CallSite, symbol: str, left: Value, right: Value) -> Value:
    operands = (left, right)
    if is_failed(left) or is_failed(right):
        return site.unknown(left, right)
    if symbol in ("==", "!="):
        return _equality(site, left, right, expected=symbol == "==")
    numbers = [number_of(operand) for operand in operands if not operand.is_unknown]
    if len(numbers) < 2:
        return site.unknown(left, right)
    if symbol in _ORDER:
        return site.computed(_ORDER[symbol](*numbers), operands)
    return site.computed(normal(_ARITHMETIC[symbol](*map(exact, numbers))), operands)


def _equality(site: CallSite, left: Value, right: Value, *, expected: bool) -> Value:
    operands = [left, right]
    if type(left.data) in _COLLECTIONS and type(right.data) in _COLLECTIONS:
        left, right = site.forced(left), site.forced(right)
        operands = site.contents((left, right))
    elif left.data is not None and right.data is not None:
        site.spend(min(site.size(left), site.size(right)) - 1)
    same = equal(left, right)
    return site.unknown(left, right) if same is None else site.computed(same == expected, operands)


def truth(value: Value) -> Value:
    """A condition as a boolean, an unknown or a failure."""
    if isinstance(value.data, bool):
        return value
    return failure("a condition is null", value.span) if value.is_unset else convert(value, BOOL)


def logical(site: CallSite, symbol: str, left: Value, evaluate_right: Callable[[], Value]) -> Value:
    """Either side can decide the result, even if the other is unknown or has failed."""
    decisive = symbol == "||"
    sides: list[Value] = []
    while len(sides) < 2:
        given = evaluate_right() if sides else left
        sides.append(side := truth(given))
        if side.data is decisive or (given.data is None and not decisive):  # Terraform's && takes null as false
            return site.computed(decisive, (given,))
    if doubts := [side for side in sides if side.is_unknown and not is_failed(side)]:
        return site.unknown(*doubts)  # a failure on the other side may be what this side guards against
    return site.unknown(*sides) if any(map(is_failed, sides)) else site.computed(not decisive, sides)
