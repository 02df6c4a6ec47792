"""Equality and the order of sets."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from checker.graph import Value
from checker.terraform.language.values import is_known_map, is_none_of, is_open, is_present


def could_be(pattern: Value, text: str) -> bool:
    """Whether an unknown may turn out to be `text`, going by what is known of its start and end."""
    if not text:
        return not is_present(pattern)
    if is_none_of(pattern, [text]):
        return False
    fragments = pattern.known_fragments
    return text.startswith(fragments[0]) and text.endswith(fragments[-1])


def equal(left: Value, right: Value) -> bool | None:
    """None when an unknown leaves it open. As in Terraform, a list never equals a tuple."""
    if left.is_unknown or right.is_unknown:
        vague, other = (left, right) if left.is_unknown else (right, left)
        if other.data is None:
            return False if is_present(vague) else None
        return False if isinstance(other.data, str) and not could_be(vague, other.data) else None
    if isinstance(left.data, list) and isinstance(right.data, list):
        if left.shape != right.shape:
            return False
        if left.shape == "set" and any(element.is_unknown for element in left.data + right.data):
            return None if left.data and right.data else False
        return len(left.data) == len(right.data) and _all_equal(zip(left.data, right.data, strict=True))
    if is_known_map(left) and is_known_map(right):
        if is_open(left) or is_open(right):
            return None
        ours, theirs = left.entries, right.entries
        if left.shape != right.shape or set(ours) != set(theirs):
            return False
        return _all_equal((ours[name], theirs[name]) for name in ours)
    if is_known_map(left) or is_known_map(right):
        return False
    return isinstance(left.data, bool) == isinstance(right.data, bool) and left.data == right.data


def _all_equal(pairs: Iterable[tuple[Value, Value]]) -> bool | None:
    verdict: bool | None = True
    for left, right in pairs:
        if (same := equal(left, right)) is False:
            return False
        verdict = verdict and same
    return verdict


def fingerprint(value: Value) -> str | None:
    """The same for equal values of one type; None unless all of the value is known and read."""
    data = value.data
    if data is None:
        return "~"
    if isinstance(data, str):
        return '"' + data.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if not isinstance(data, list | dict):
        return value.text
    pairs = [("", element) for element in data] if isinstance(data, list) else sorted(data.items())
    pieces = []
    for name, inner in pairs:
        if (piece := fingerprint(inner)) is None:
            return None
        pieces.append(f"{name!r}{piece};")
    return f"[{''.join(pieces)}]"


def distinct(elements: Iterable[Value]) -> list[Value]:
    """Without duplicates. Unknowns are assumed to differ."""
    found: dict[str | int, Value] = {}
    for element in elements:
        found.setdefault(fingerprint(element) or id(element), element)
    return list(found.values())


def as_set(elements: Iterable[Value]) -> list[Value]:
    return sorted(distinct(elements), key=_rank)


def _rank(value: Value) -> tuple[int, Any]:
    data = value.data
    if isinstance(data, str | int | float):
        return isinstance(data, str), data
    if data is None:
        return 4, ""
    return (2, text) if (text := fingerprint(value)) else (3, "")
