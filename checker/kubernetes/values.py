"""Helm values and the fields of objects: paths into them, tests on them, and layers merged as Helm merges them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import UNSET, InputError, Lazy, LimitError, Unknown, Value, unknown
from checker.graph.logic import Answer, any_of
from checker.inputs import limits
from checker.inputs.yaml_text import documents

Steps = tuple[str | int, ...]

_STEP = regex(r"\[(\d{1,4})\]|((?:\\.|[^.\[\\])+)")
_INTEGER = regex(r"0|-?[1-9][0-9]{0,17}")
_WORDS = {"true": True, "false": False, "null": None}


@lru_cache(maxsize=1024)
def steps(path: str) -> Steps:
    r"""The steps of a path as `helm --set` writes it, such as `tolerations[0].key` or `annotations.a\.b/c`."""
    return tuple(int(index) if index else re.sub(r"\\(.)", r"\1", name) for index, name in _STEP.findall(path))


def is_map(value: Value) -> bool:
    return type(value.data) in (dict, Lazy) or bool(value.entries)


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


def gives(value: Value, *path: str | int) -> Answer:
    """Whether something is set at `path`. A value that is written there counts even if it is unknown."""
    return any_of(found if isinstance(found, Unknown) else found.is_given for found in select(value, path))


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
    pattern = "*".join(re.sub(r"[*?[]", r"[\g<0>]", fragment) for fragment in one.known_fragments)
    return one.data if fnmatchcase(other.text or "", pattern) else False


def may_share(one: Value, other: Value) -> bool:
    """Whether two namespaces may be the same. One that is left out is chosen by whoever applies the object."""
    return not one.is_given or not other.is_given or same_name(one, other) is not False


def may_equal(one: Value, other: Value) -> bool:
    """Whether two values are the same wherever both are known."""
    if one.is_unknown or other.is_unknown:
        return True
    return (
        one.text == other.text
        and len(one.elements) == len(other.elements)
        and all(map(may_equal, one.elements, other.elements))
        and all(may_equal(one.at(name), other.at(name)) for name in {*one.entries, *other.entries})
    )


def first_given(*values: Value) -> Value:
    return next((value for value in values if value.is_given), UNSET)


def joined(*parts: Value) -> Value:
    """One string from several. If one is unknown, so is the result, which keeps the known parts."""
    cause = next((part.data for part in parts if isinstance(part.data, Unknown)), None)
    return Value(cause or "".join(part.known_text for part in parts), parts=parts if cause else ())


def with_holes_filled(value: Value, pattern: re.Pattern[str], filling: Callable[[re.Match[str]], Value]) -> Value:
    """Fills each unknown piece of a string, at any depth, that is written in its file as `pattern`."""
    if isinstance(value.data, list):
        return replace(value, data=[with_holes_filled(element, pattern, filling) for element in value.data])
    if isinstance(value.data, dict):
        return replace(value, data={key: with_holes_filled(v, pattern, filling) for key, v in value.data.items()})
    if not value.is_unknown or value.entries:
        return value
    pieces = list(value.pieces())
    holes = [
        pattern.fullmatch(each.span.text.strip("\"'")) if each.is_unknown and each.span else None for each in pieces
    ]
    if not any(holes):
        return value
    text = joined(*(filling(hole) if hole else piece for hole, piece in zip(holes, pieces, strict=True)))
    return replace(value, data=text.data, parts=text.parts)


def parsed(text: Value, subject: str = "its values") -> Value:
    """A string of YAML as one layer. If it is not a valid map of values, the layer is unknown."""
    try:
        found = documents(text)
    except LimitError:
        raise
    except InputError as error:
        return unknown(f"{subject} are {error.cause}", error.span or text.span)
    if any(not is_map(document) and not document.is_unknown for document in found):
        return unknown(f"{subject} are not a YAML map", text.span)
    layer = merged(found)
    if isinstance(cause := layer.data, Unknown):
        return replace(layer, data=replace(cause, reason=f"{subject} are unknown because {cause.reason}"))
    return layer


def merged(layers: Sequence[Value]) -> Value:
    result = Value({})
    for layer in layers:
        if not layer.is_unset:
            result = _merge(result, layer)
    return result


def assigned(base: Value, name: Value, value: Value) -> Value:
    """`base` after one `--set name=value`."""
    if isinstance(name.data, Unknown):
        return opened(base, name.data)
    path = steps(name.text or "")
    return _assign(base, path, value) if 0 < len(path) <= limits.NESTING else base


def typed(value: Value) -> Value:
    """The string of a `--set` as Helm reads it."""
    text = value.data
    if not isinstance(text, str):
        return value
    if text.startswith("{") and text.endswith("}"):
        return replace(value, data=[replace(value, data=word) for word in text[1:-1].split(",") if word], parts=())
    if _INTEGER.fullmatch(text) and not value.sensitive:
        return replace(value, data=int(text), parts=())
    return replace(value, data=_WORDS[text.lower()], parts=()) if text.lower() in _WORDS else value


def opened(base: Value, cause: Unknown) -> Value:
    """`base` after unknown settings, which may fill anything that it leaves empty."""
    kept = {name: opened(v, cause) if is_map(v) else v for name, v in base.entries.items() if v.is_given}
    return _map(kept, base, Value(cause))


def _merge(base: Value, layer: Value) -> Value:
    if not is_map(layer) or not (is_map(base) or base.is_unknown):
        return layer
    both = merge_entries(base, layer, lambda _, entry, change: _merge(entry, change))
    return _map(dict(both.entries), layer, both)


def merge_entries(base: Value, layer: Value, merge_entry: Callable[[str, Value, Value], Value | None]) -> Value:
    """One map laid over another. Helm and Kustomize differ in `merge_entry`, which returns None to remove a key."""
    if isinstance(layer.data, Unknown):
        base = opened(base, layer.data)
    entries = dict(base.entries)
    for name, change in layer.entries.items():
        if (entry := merge_entry(name, base.at(name), change)) is None:
            entries.pop(name, None)
        else:
            entries[name] = entry
    return _with_entries(base, entries)


def _assign(base: Value, path: Steps, value: Value) -> Value:
    if not path:
        return value
    step = path[0]
    child = _assign(base.at(step), path[1:], value)
    if isinstance(step, str):
        return _map({**base.entries, step: child}, base if base.span else Value({}, value.span), base)
    if base.is_unknown:
        return base
    elements = base.elements + [UNSET] * (step + 1 - len(base.elements))
    elements[step] = child
    return Value(elements, base.span or value.span)


def _map(entries: dict[str, Value], place: Value, beneath: Value) -> Value:
    """A map with the span of `place`. If `beneath` is unknown, the map may hold more than `entries`."""
    data: dict[str, Value] | Unknown = entries
    if isinstance(cause := beneath.data, Unknown):
        data = Unknown(cause.reason, cause.variables, entries=tuple((Value(k), v) for k, v in entries.items()))
    return Value(data, place.span, place.default_of, sensitive=place.sensitive, key=place.key)


def resolved(value: Value, path: Sequence[str]) -> Iterator[str | int]:
    """A Kustomize path as steps for `Value.at`: each step into a list becomes a position."""
    for written in path:
        step = _index(value.elements, written) if isinstance(value.data, list) else written
        yield step
        value = value.at(step)


def put(base: Value, path: Sequence[str], value: Value, *, inserts: bool = False) -> Value:
    """`base` with a value at a path; an unset value removes what is there."""
    if not path:
        return value
    if len(path) > limits.NESTING:
        return base
    step, rest = path[0], path[1:]
    if isinstance(base.data, list) or step == "-":
        elements = list(base.elements)
        index = _index(elements, step)
        if rest and index == len(elements) and "=" in step:
            elements.append(Value({step.partition("=")[0]: Value(step.partition("=")[2])}))
        child = put(Value(elements).at(index), rest, value, inserts=inserts)
        end = index if inserts and not rest else index + 1
        elements[index:end] = [] if child.is_unset else [child]
        return replace(base, data=elements)
    entries = dict(base.entries)
    entries[step] = put(entries.get(step, UNSET), rest, value, inserts=inserts)
    return _with_entries(base, {name: entry for name, entry in entries.items() if name != step or not entry.is_unset})


def _index(elements: list[Value], step: str) -> int:
    """A step into a list is a position, `-` for its end, or `key=value`."""
    if step.isdecimal() and len(step) < 10:
        return int(step)
    key, _, wanted = step.partition("=")
    return next((index for index, each in enumerate(elements) if each.at(key).text == wanted), len(elements))


def _with_entries(base: Value, entries: dict[str, Value]) -> Value:
    if isinstance(cause := base.data, Unknown):
        return replace(base, data=replace(cause, entries=tuple((Value(name), v) for name, v in entries.items())))
    return replace(base, data=entries)
