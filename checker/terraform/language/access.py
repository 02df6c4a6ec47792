"""Attributes and indexes. What is found is returned untouched."""

from __future__ import annotations

from functools import lru_cache

from checker.graph import Lazy, Span, Unknown, Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.scalars import integer_of, string_of
from checker.terraform.language.values import (
    Invalid,
    is_failed,
    is_known_map,
    is_none_of,
    is_open,
    kind_of,
    taken_from,
    unknown_from,
)


def attribute(target: Value, name: str, span: Span, default_of: str = "") -> Value:
    """A missing one is returned as a failure, not raised, since modules ask for many within `try`."""
    data = target.data
    if type(data) is Lazy or type(data) is dict:
        if (found := data.get(name)) is not None:
            return taken_from(found, target) if target.sensitive else found
    elif type(data) is Unknown:
        found = target.entries.get(name)
        return taken_from(found, target) if found else unknown_from(target, Value(name), span=target.span or span)
    return Value(_lacking(kind_of(target), name), span, default_of)


@lru_cache(maxsize=1024)
def _lacking(kind: str, name: str) -> Unknown:
    return Unknown(f"{kind} has no attribute {name}", failed=True)


def index(site: CallSite, target: Value, key: Value) -> Value:
    if key.is_unset:
        raise Invalid("an index is null")
    if not (target.is_unknown or is_known_map(target) or (isinstance(target.data, list) and target.shape != "set")):
        raise Invalid(f"{kind_of(target)} cannot be indexed")
    if key.is_unknown:
        if is_known_map(target) and not is_open(target) and is_none_of(key, target.entries):
            raise Invalid(f"{kind_of(target)} lacks the key that is asked for")
        return (
            _under_same_key(target, key)
            or _only_possible(site, target, key)
            or unknown_from(key, target, span=site.span)
        )
    if isinstance(target.data, list):
        if not 0 <= (position := integer_of(key)) < len(target.data):
            raise Invalid("an index is out of range")
        return taken_from(target.data[position], target, key)
    if (found := target.entries.get(string_of(key))) is not None:
        return taken_from(found, target, key)
    if target.is_unknown:
        found = _only_possible(site, target, key)
        return found or taken_from(unknown_from(target, Value(key.data), span=target.span or site.span), key)
    raise Invalid(f"{kind_of(target)} lacks the key that is asked for")


def _only_possible(site: CallSite, target: Value, key: Value) -> Value | None:
    """If only one element can match, it is the result, since Terraform fails otherwise. `try` makes that unsafe."""
    data = target.data
    if type(data) is not Unknown or not data.possible or target.shape == "list":
        return None
    if site.scope.trying:
        found = [entry for other, entry in data.possible if key.is_unknown and key.span and other == key]
    else:
        pairs = (*data.entries, *data.possible)
        found = [entry for other, entry in pairs if key.text is None or other.text in (None, key.text)]
    return taken_from(found[0], target, key) if len(found) == 1 and not is_failed(found[0]) else None


def _under_same_key(target: Value, key: Value) -> Value | None:
    """An unknown key still finds the entry that was made with it, as in `aws_launch_template.x[each.key]`."""
    if type(target.data) is not Unknown or key.span is None:
        return None
    found = [entry for other, entry in target.data.entries if other == key]
    return taken_from(found[0], target, key) if len(found) == 1 else None
