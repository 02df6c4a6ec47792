"""Reading and writing at a path in a value. Both take each step with `Value.at`."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from checker.graph.merge import is_map, with_entries
from checker.graph.span import Span
from checker.graph.value import UNSET, Unknown, Value

Steps = tuple[str | int, ...]


def select(value: Value, path: Steps) -> Iterator[Value | Unknown]:
    """The values that a pattern matches, with an `Unknown` for each part that cannot be read.

    `*` is every element or entry, and `**` is any depth of maps. Any other step is one of `Value.at`.
    """
    if not path:
        if not value.is_unset:
            yield value
        return
    step, rest = path[0], path[1:]
    if step == "**":
        yield from select(value, rest)
        for inner in filter(is_map, value.entries.values()):
            yield from select(inner, path)
    elif step == "*":
        for child in value.elements or value.entries.values():
            yield from select(child, rest)
        if isinstance(value.data, Unknown):
            yield value.data
    elif isinstance(value.data, Unknown) and step not in value.entries:
        yield value.data
    else:
        yield from select(value.at(step), rest)


def put(base: Value, path: Steps, value: Value, span: Span | None = None) -> Value:
    """A copy of `base` with a value at a path. Maps and lists that are missing on the way are created, at `span`."""
    if not path:
        return value
    step = path[0]
    child = put(base.at(step), path[1:], value, span)
    if span and not base.span:
        base = replace(base, span=span)
    if isinstance(step, str):
        return with_entries(base, {**base.entries, step: child})
    if base.is_unknown:
        return base
    elements = base.elements + [UNSET] * (step + 1 - len(base.elements))
    elements[step] = child
    return replace(base, data=elements, parts=())
