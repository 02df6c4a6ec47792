"""Questions about values that need no scope."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from checker.graph import Lazy, Ref, Span, Unknown, Value
from checker.graph.value import Operands

LEAF_TYPES = frozenset({bool, int, type(None), Lazy})
"""Data of these types counts as one element and holds no failure. A lazy map is not looked into."""


class Invalid(Exception):
    """Terraform would raise an error. The text completes "it is unknown because ..." and never quotes a value."""


def failure(reason: str, span: Span | None = None) -> Value:
    return Value(Unknown(reason, failed=True), span)


def is_failed(value: Value) -> bool:
    return type(value.data) is Unknown and value.data.failed


def is_known_map(value: Value) -> bool:
    return type(value.data) is Lazy or type(value.data) is dict


def is_open(value: Value) -> bool:
    """Whether it answers for any name, so that its keys cannot be listed."""
    return type(value.data) is Lazy and value.data.missing is not None


def is_present(value: Value) -> bool:
    """Whether it is sure to be neither null nor the empty string."""
    data = value.data
    if type(data) is Unknown:
        return data.present or bool(data.entries)
    return data is not None and not (isinstance(data, str) and not data)


def is_present_scalar(value: Value) -> bool:
    """Only a scalar may make an unknown `present`, because `flatten` assumes that such an unknown is not a list."""
    return is_present(value) and type(value.data) not in (list, dict, Lazy)


def is_none_of(value: Value, texts: Iterable[str]) -> bool:
    """Whether it is an unknown that is assumed to differ from all of these texts."""
    return type(value.data) is Unknown and bool(value.data.other_than) and value.data.other_than.issuperset(texts)


def kind_of(value: Value) -> str:
    """As a message names it."""
    data = value.data
    if data is None:
        return "null"
    if type(data) is list:
        return f"a {value.shape or 'tuple'}"
    if is_known_map(value):
        return "a map" if value.shape else "an object"
    return {bool: "a boolean", str: "a string", Unknown: "an unknown"}.get(type(data), "a number")


def refs_of(values: Iterable[Value]) -> tuple[Ref, ...]:
    return tuple({ref: None for value in values for ref in value.refs})


def unknown_from(*values: Value, span: Span | None = None) -> Value:
    """An unknown with the first unknown's reason, and the variables, refs and sensitivity of all the values.

    If one of them has failed, so has the result, and for that reason.
    """
    causes = [value for value in values if value.is_unknown]
    first = next((value for value in causes if is_failed(value)), causes[0] if causes else None)
    variables = frozenset(name for value in causes if type(value.data) is Unknown for name in value.data.variables)
    sensitive = any(value.sensitive for value in values)
    if first is None:
        data = Unknown("it is known only after apply", operands=Operands(values))
        return Value(data, span, refs=refs_of(values), sensitive=sensitive)
    data = Unknown(first.unknown_reason, variables, failed=is_failed(first), operands=Operands(values))
    return Value(data, span or first.span, first.default_of, refs_of(values), sensitive)


def refined(value: Value, **facts: Any) -> Value:
    """An unknown with more said about it, such as `present`. A failure stays as it is."""
    data = value.data
    return replace(value, data=replace(data, **facts)) if type(data) is Unknown and not data.failed else value


def taken_from(value: Value, *sources: Value) -> Value:
    """A value that was picked out of or by `sources`: untouched, unless one of them is sensitive."""
    for source in sources:
        if source.sensitive and not value.sensitive:
            return value.marked(sensitive=True)
    return value


def key_of(name: str, entry: Value, collection: Value) -> Value:
    return Value(name, entry.key or entry.span, entry.default_of, sensitive=collection.sensitive)


def iterate(collection: Value) -> list[tuple[Value, Value]] | None:
    """Keys and values in Terraform's order; None if it is not a collection whose keys are all known."""
    data = collection.data
    if isinstance(data, list):
        if collection.shape == "set":
            return [(element, element) for element in data]
        return [
            (Value(position, element.span, element.default_of, sensitive=collection.sensitive), element)
            for position, element in enumerate(data)
        ]
    if is_known_map(collection) and not is_open(collection):
        entries = collection.entries
        ordered = ((name, entries[name]) for name in sorted(entries))
        return [(key_of(name, entry, collection), taken_from(entry, collection)) for name, entry in ordered]
    return None
