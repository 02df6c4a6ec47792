"""How a function is declared and called."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain, repeat
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import Unknown, Value, unknown
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.conversion import convert
from checker.terraform.language.types import ANY, Type
from checker.terraform.language.values import Invalid, is_failed, is_none_of, is_present, taken_from

Body = TypeVar("Body", bound=Callable[..., Any])
_NORMALISERS = ("lower", "trimspace")
"""Code often applies these to a variable before comparing it, so they keep `Unknown.other_than`."""


class Function(Struct, frozen=True):
    body: Callable[..., Value]
    parameters: tuple[Type, ...]
    optional: int = 0
    """How many of the last parameters may be left out."""
    rest: Type | None = None
    nulls: bool = False
    """Whether the body takes null arguments."""
    unknowns: bool = False
    """Whether the body takes unknown arguments. It always takes collections with unknown elements."""
    marks: bool = False
    """Whether the body handles sensitivity. If not, a sensitive argument makes the whole result sensitive."""

    def call(self, site: CallSite, name: str, given: list[Value]) -> Value:
        extra = len(given) - len(self.parameters)
        if extra < -self.optional or (extra > 0 and self.rest is None):
            raise Invalid(f"{name}() is given the wrong number of arguments")
        arguments, has_gap = [], False
        for value, wanted in zip(given, chain(self.parameters, repeat(self.rest or ANY)), strict=False):
            if value.data is None and not self.nulls:
                raise Invalid(f"{name}() is given null")
            if wanted.kind != "any":
                site.spend(site.size(value))
                value = convert(value, wanted)
            has_gap = has_gap or (type(value.data) is Unknown and (value.data.failed or not self.unknowns))
            arguments.append(value)
        if has_gap:
            return site.unknown(*arguments)
        try:
            result = self.body(site, *arguments)
        except Invalid as error:
            raise Invalid(f"in {name}(), {error}") from None
        return result if self.marks else taken_from(result, *arguments)


FUNCTIONS: dict[str, Function] = {}


def on_values(name: str, *parameters: Type, **options: Any) -> Callable[[Body], Body]:
    """Declares a function that takes the call site and values, and sets the provenance of its own result."""

    def declare(body: Body) -> Body:
        FUNCTIONS[name] = Function(body, parameters, **options)
        return body

    return declare


def on_data(name: str, *parameters: Type, keeps_present: bool = False, **options: Any) -> Callable[[Body], Body]:
    """Declares a function of plain data, whose result is unknown unless every argument is wholly known.

    With `keeps_present`, its result is not empty unless its first argument is.
    """

    def declare(body: Body) -> Body:
        @on_values(name, *parameters, unknowns=True, **options)
        def apply(site: CallSite, *given: Value) -> Value:
            arguments = [site.forced(argument) for argument in given]
            operands = site.contents(arguments)
            if name in _NORMALISERS and is_none_of(arguments[0], ()):
                return arguments[0]
            if any(operand.is_unknown for operand in operands):
                return site.unknown(*arguments, present=keeps_present and is_present(arguments[0]))
            return from_data(site, body(*(argument.plain() for argument in arguments)), site.computed(None, operands))

        return body

    return declare


def call(site: CallSite, name: str, arguments: list[Value]) -> Value:
    if failed := next(filter(is_failed, arguments), None):
        return failed
    if added := site.scope.context.functions.get(name):
        return taken_from(added(arguments), *arguments)
    if function := FUNCTIONS.get(name):
        return function.call(site, name, arguments)
    called = "a function that it calls" if site.scope.is_constant else f"the function {name}()"
    return site.unknown(unknown(f"hopcheck does not evaluate {called}"), *arguments)


def from_data(site: CallSite, data: Any, like: Value) -> Value:
    """Plain data with the provenance of `like` throughout. A Python list is a list, and a tuple a tuple."""
    site.spend(1)
    if isinstance(data, list | tuple):
        elements = [from_data(site, element, like) for element in data]
        return replace(like, data=elements, shape="list" if isinstance(data, list) else "")
    if isinstance(data, dict):
        return replace(like, data={name: from_data(site, entry, like) for name, entry in data.items()})
    if isinstance(data, str):
        site.reserve(len(data))
    return replace(like, data=data)


def regrouped(site: CallSite, data: Any, sources: tuple[Value, ...], shape: Any = "") -> Value:
    """A new collection around values that stay as they are."""
    site.spend(len(data))
    return Value(data, site.span, site.origin(sources), shape=shape)
