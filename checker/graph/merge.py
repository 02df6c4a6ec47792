"""Merging one map into another, for Helm values, Kustomize patches, Terragrunt includes and the deepmerge provider."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from checker.graph.value import Lazy, Unknown, Value


def is_map(value: Value) -> bool:
    """Also true of an unknown map that has some known entries."""
    return type(value.data) in (dict, Lazy) or bool(value.entries)


def merge_maps(base: Value, layer: Value, merge_entry: Callable[[str, Value, Value], Value | None]) -> Value:
    """For each key of `layer`, `merge_entry` gets the key and both values. It returns the result, or None to delete."""
    if isinstance(layer.data, Unknown):
        base = opened(base, layer.data)
    entries = dict(base.entries)
    for name, change in layer.entries.items():
        if (entry := merge_entry(name, base.at(name), change)) is None:
            entries.pop(name, None)
        else:
            entries[name] = entry
    return with_entries(base, entries)


def merged(layers: Iterable[Value]) -> Value:
    """The usual deep merge, as Helm does it: maps merge at every depth, and any other later value wins."""
    result = Value({})
    for layer in layers:
        if not layer.is_unset:
            result = _merge_deep("", result, layer)
    return result


def _merge_deep(_: str, base: Value, layer: Value) -> Value:
    if not is_map(layer) or not (is_map(base) or base.is_unknown):
        return layer
    return _placed_like(layer, merge_maps(base, layer, _merge_deep).data)


def opened(base: Value, cause: Unknown) -> Value:
    """`base` merged with an unknown map: what it sets stays, and everything else becomes unknown."""
    kept = {name: opened(v, cause) if is_map(v) else v for name, v in base.entries.items() if v.is_given}
    return with_entries(_placed_like(base, cause), kept)


def with_entries(base: Value, entries: dict[str, Value]) -> Value:
    """A map that is unknown stays so, since it may hold more than `entries`."""
    if isinstance(cause := base.data, Unknown):
        pairs = tuple((Value(name), entry) for name, entry in entries.items())
        return replace(base, data=Unknown(cause.reason, cause.variables, entries=pairs), parts=())
    return replace(base, data=entries, parts=())


def _placed_like(place: Value, data: Any) -> Value:
    return Value(data, place.span, place.default_of, sensitive=place.sensitive, key=place.key)
