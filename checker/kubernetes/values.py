"""Helpers for Helm values and object fields, including Helm's `--set`."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import HOLE, UNSET, InputError, LimitError, Unknown, Value, unknown
from checker.graph.logic import Answer, any_of
from checker.graph.merge import is_map, merged, opened
from checker.graph.paths import Steps, put, select
from checker.inputs import limits
from checker.inputs.yaml_text import documents

_STEP = regex(r"\[(\d{1,4})\]|((?:\\.|[^.\[\\])+)")
_INTEGER = regex(r"0|-?[1-9][0-9]{0,17}")
_WORDS = {"true": True, "false": False, "null": None}


@lru_cache(maxsize=1024)
def steps(path: str) -> Steps:
    r"""The steps of a path as `helm --set` writes it, such as `tolerations[0].key` or `annotations.a\.b/c`."""
    return tuple(int(index) if index else re.sub(r"\\(.)", r"\1", name) for index, name in _STEP.findall(path))


def gives(value: Value, *path: str | int) -> Answer:
    """Whether something is set at `path`. A value that is written there counts even if it is unknown."""
    return any_of(found if isinstance(found, Unknown) else found.is_given for found in select(value, path))


def switched_on(value: Value) -> Answer:
    return value.data if isinstance(value.data, Unknown) else value.boolean is True


def same_name(one: Value, other: Value) -> Answer:
    """Whether two names are equal. Two unknown names are equal if they are built from the same references."""
    if not one.is_unknown:
        one, other = other, one
    if not isinstance(one.data, Unknown):
        return one.text == other.text
    if isinstance(other.data, Unknown):
        alike = one.known_text == other.known_text and one.data.variables == other.data.variables
        return True if alike and one.refs == other.refs and (one.refs or one.data.variables) else one.data
    return one.data if texts_may_match(one.known_text, other.text or "") else False


def texts_may_match(one: str, other: str) -> bool:
    """Whether two texts are equal for some filling of their unknown pieces."""
    if HOLE not in one:
        one, other = other, one
    if HOLE not in one:
        return one == other
    (head, *middle, tail), theirs = one.split(HOLE), other.split(HOLE)
    if HOLE in other:
        starts_alike = head.startswith(theirs[0]) or theirs[0].startswith(head)
        return starts_alike and (tail.endswith(theirs[-1]) or theirs[-1].endswith(tail))
    position = len(head)
    for fragment in middle:
        if (position := other.find(fragment, position)) < 0:
            return False
        position += len(fragment)
    return other.startswith(head) and other[position:].endswith(tail)


def may_share(one: Value, other: Value) -> bool:
    """Whether two namespaces may be the same. An unset one is chosen by whoever applies the object."""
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


def one_or_many(value: Value) -> list[Value]:
    """For a field that takes either a list or a single item."""
    return value.elements or ([value] if value.is_given else [])


def joined(*parts: Value) -> Value:
    """One string from several. If one is unknown, so is the result, which keeps the known parts."""
    cause = next((part.data for part in parts if isinstance(part.data, Unknown)), None)
    return Value(cause or "".join(part.known_text for part in parts), parts=parts if cause else ())


def map_leaves(value: Value, change: Callable[[Value], Value]) -> Value:
    """A copy with `change` applied to everything in it that is not a known list or map."""
    if isinstance(value.data, list):
        return replace(value, data=[map_leaves(element, change) for element in value.data])
    if isinstance(value.data, Mapping):
        return replace(value, data={name: map_leaves(entry, change) for name, entry in value.data.items()})
    return change(value)


def with_holes_filled(value: Value, pattern: re.Pattern[str], filling: Callable[[re.Match[str]], Value]) -> Value:
    """Fills each unknown piece of a string, at any depth, whose source text matches `pattern`."""

    def filled_piece(piece: Value) -> Value:
        hole = pattern.fullmatch(piece.span.text.strip("\"'")) if piece.is_unknown and piece.span else None
        return filling(hole) if hole else piece

    def filled(leaf: Value) -> Value:
        pieces = list(leaf.pieces()) if leaf.is_unknown and not leaf.entries else []
        results = list(map(filled_piece, pieces))
        if all(map(operator.is_, pieces, results)):
            return leaf
        text = joined(*results)
        return replace(leaf, data=text.data, parts=text.parts)

    return map_leaves(value, filled)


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


def assigned(base: Value, name: Value, value: Value) -> Value:
    """`base` after one `--set name=value`."""
    if isinstance(name.data, Unknown):
        return opened(base, name.data)
    path = steps(name.text or "")
    return put(base, path, value, value.span) if 0 < len(path) <= limits.NESTING else base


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
