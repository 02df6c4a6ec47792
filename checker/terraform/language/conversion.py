"""Type constraints as a variable's `type` writes them, and values converted to them with their provenance kept."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from checker.graph import UNSET, Lazy, Unknown, Value
from checker.terraform.language.comparison import as_set
from checker.terraform.language.scalars import boolean_of, number_of, string_of
from checker.terraform.language.types import ANY, BOOL, LIST, MAP, NUMBER, SET, STRING, Type, type_of, unify
from checker.terraform.language.values import Invalid, failure, is_known_map, kind_of, refined, taken_from
from checker.terraform.syntax import nodes

_SCALARS: dict[str, Callable[[Value], Any]] = {"string": string_of, "number": number_of, "bool": boolean_of}
_Evaluate = Callable[[nodes.Expression], Value]
_KEYWORDS = {"any": ANY, "string": STRING, "number": NUMBER, "bool": BOOL, "list": LIST, "set": SET, "map": MAP}


def convert(value: Value, wanted: Type) -> Value:
    """Only the part that does not convert becomes a failure. The rest is kept."""
    data = value.data
    if data is None or wanted.kind in ("any", "unread"):
        return value
    if type(data) is Unknown:
        return _partial(value, data, wanted) if data.entries or data.possible else value
    try:
        return _known(value, wanted)
    except Invalid as error:
        return Value(Unknown(str(error), failed=True), value.span, value.default_of, value.refs, value.sensitive)


def _known(value: Value, wanted: Type) -> Value:
    data, kind = value.data, wanted.kind
    if read := _SCALARS.get(kind):
        scalar = read(value)
        return value if type(scalar) is type(data) else replace(value, data=scalar, parts=())
    if isinstance(data, list):
        if kind == "list":
            return replace(value, data=_elements(data, wanted.members[0]), shape="list")
        if kind == "set":
            return replace(value, data=as_set(_elements(data, wanted.members[0])), shape="set")
        if kind == "tuple" and len(data) == len(wanted.members):
            return replace(value, data=list(map(convert, data, wanted.members)), shape="")
    elif is_known_map(value):
        if kind == "map":
            return replace(value, data=_entries(value.entries, wanted.members[0]), shape="map")
        if kind == "object":
            return replace(value, data=_attributes(value, wanted), shape="")
    required = "an object" if kind == "object" else f"a {kind}"
    raise Invalid(f"{required} is required, not {kind_of(value)}")


def _elements(elements: list[Value], wanted: Type) -> list[Value]:
    converted = [convert(element, wanted) for element in elements]
    if len(converted) < 2 or not wanted.has_any:
        return converted
    common = unify(map(type_of, converted))
    return [convert(element, common) for element in converted]


def _entries(entries: Mapping[str, Value], wanted: Type) -> Mapping[str, Value]:
    if isinstance(entries, Lazy):
        return entries.mapped(lambda entry: convert(entry, wanted))
    return dict(zip(entries, _elements(list(entries.values()), wanted), strict=True))


def _attributes(value: Value, wanted: Type) -> Mapping[str, Value]:
    entries = value.entries

    def attribute(name: str) -> Value:
        given, default = entries.get(name), wanted.optional.get(name)
        if given is not None and (given.data is not None or default is None or default.data is None):
            return convert(given, wanted.attributes[name])
        if default is None:
            return failure(f"the required attribute {name} is missing", value.span)
        return taken_from(default, value)

    if isinstance(entries, Lazy):
        return Lazy(wanted.attributes, attribute)
    return {name: attribute(name) for name in wanted.attributes}


def _partial(value: Value, data: Unknown, wanted: Type) -> Value:
    """Converts a partly unknown collection. With an object type, all its keys become known."""
    if wanted.kind in ("map", "list", "set"):
        entries, possible = (
            tuple((key, convert(entry, wanted.members[0])) for key, entry in pairs)
            for pairs in (data.entries, data.possible)
        )
        return refined(value, entries=entries if wanted.kind == "map" else data.entries, possible=possible)
    if wanted.kind != "object" or not data.entries:
        return value
    rest = refined(value, entries=(), possible=(), present=False)
    return convert(replace(value, data=dict.fromkeys(wanted.attributes, rest) | dict(value.entries)), wanted)


def read_type(expression: nodes.Expression, evaluate: _Evaluate) -> Type:
    """`evaluate` gives the defaults of `optional()`. What is not a type constrains nothing."""
    match expression:
        case nodes.Name(name=name) | nodes.Literal(value=str(name)):
            return _KEYWORDS.get(name, ANY)
        case nodes.Parentheses(inner=inner) | nodes.Template(parts=(inner,)):
            return read_type(inner, evaluate)
        case nodes.Call(name="list" | "set" | "map" as kind, arguments=(element,)):
            return Type(kind, (read_type(element, evaluate),))
        case nodes.Call(name="tuple", arguments=(nodes.Tuple(elements=elements),)):
            return Type("tuple", tuple(read_type(element, evaluate) for element in elements))
        case nodes.Call(name="object", arguments=(nodes.Object() as attributes,)):
            return _object_type(attributes, evaluate)
    return ANY


def _object_type(written: nodes.Object, evaluate: _Evaluate) -> Type:
    attributes, optional = {}, {}
    for key, item in written.items:
        name = str(key.value) if isinstance(key, nodes.Literal) else key.span.text
        if isinstance(item, nodes.Call) and item.name == "optional" and item.arguments:
            attributes[name] = read_type(item.arguments[0], evaluate)
            default = evaluate(item.arguments[1]) if len(item.arguments) > 1 else UNSET
            optional[name] = convert(default, attributes[name])
        else:
            attributes[name] = read_type(item, evaluate)
    return Type("object", attributes=attributes, optional=optional)
