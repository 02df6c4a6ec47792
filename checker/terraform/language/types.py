"""Terraform's types, and the one type that several values can all take."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from msgspec import Struct

from checker.graph import Lazy, Value
from checker.terraform.language.values import Invalid


class Type(Struct, frozen=True):
    kind: str
    """any, unread, string, number, bool, list, set, map, tuple or object."""
    members: tuple[Type, ...] = ()
    """The one element type of a list, set or map; each element's for a tuple."""
    attributes: Mapping[str, Type] = {}
    optional: Mapping[str, Value] = {}
    """The default of each optional attribute: null if it has none."""

    @property
    def inner(self) -> tuple[Type, ...]:
        return self.members or tuple(self.attributes.values())

    @property
    def has_any(self) -> bool:
        return self.kind == "any" or any(inner.has_any for inner in self.inner)


ANY = Type("any")
UNREAD = Type("unread")
"""The type of a lazy or partly unknown map. It is not converted, and neither is anything unified with it."""
STRING = Type("string")
NUMBER = Type("number")
BOOL = Type("bool")
LIST = Type("list", (ANY,))
SET = Type("set", (ANY,))
MAP = Type("map", (ANY,))
STRINGS = Type("list", (STRING,))

_SCALARS: dict[type, Type] = {str: STRING, int: NUMBER, float: NUMBER, bool: BOOL}


def type_of(value: Value) -> Type:
    """Nulls and unknowns carry no type, so they fit anything."""
    data = value.data
    if scalar := _SCALARS.get(type(data)):
        return scalar
    if not isinstance(data, (list, dict)):
        return UNREAD if type(data) is Lazy or value.entries else ANY
    members = tuple(map(type_of, data if isinstance(data, list) else data.values()))
    if value.shape:
        try:
            return Type(value.shape, (unify(members),))
        except Invalid:
            return UNREAD
    if isinstance(data, list):
        return Type("tuple", members)
    return Type("object", attributes=dict(zip(data, members, strict=True)))


def unify(candidates: Iterable[Type]) -> Type:
    types = [candidate for candidate in candidates if candidate.kind != "any"]
    if not types:
        return ANY
    first, kinds = types[0], {each.kind for each in types}
    if "unread" in kinds:
        return UNREAD
    if kinds <= {"string", "number", "bool"} and (len(kinds) == 1 or "string" in kinds):
        return first if len(kinds) == 1 else STRING
    if kinds == {"tuple"} and all(len(each.members) == len(first.members) for each in types):
        return Type("tuple", tuple(map(unify, zip(*(each.members for each in types), strict=True))))
    if kinds == {"object"} and all(each.attributes.keys() == first.attributes.keys() for each in types):
        attributes = {name: unify(each.attributes[name] for each in types) for name in first.attributes}
        return Type("object", attributes=attributes)
    if kinds <= {"object", "map"}:
        kind = "map"
    elif kinds <= {"tuple", "list", "set"}:
        kind = "set" if "set" in kinds and "list" not in kinds else "list"
    else:
        raise Invalid("values that must have the same type have different types")
    return Type(kind, (unify(inner for each in types for inner in each.inner),))
