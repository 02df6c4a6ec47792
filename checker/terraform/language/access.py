"""Attributes and indexes. What is found is returned untouched."""

from __future__ import annotations

from checker.graph import Lazy, Span, Unknown, Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.scalars import integer_of, string_of
from checker.terraform.language.values import Invalid, is_map, kind_of, taken_from, unknown_from


def attribute(target: Value, name: str, span: Span, default_of: str = "") -> Value:
    """A missing one is returned as a failure, not raised, since modules ask for many within `try`."""
    data = target.data
    if (found := (data if type(data) is Lazy else target.entries).get(name)) is not None:
        return taken_from(found, target) if target.sensitive else found
    if isinstance(data, Unknown):
        return unknown_from(target, span=target.span or span)
    return Value(Unknown(f"{kind_of(target)} has no attribute {name}", failed=True), span, default_of)


def index(site: CallSite, target: Value, key: Value) -> Value:
    if type(key.data) is str and type(target.data) in (dict, Lazy) and key.data in target.entries:
        return taken_from(target.entries[key.data], target, key)  # by far the most common
    if key.is_unset:
        raise Invalid("an index is null")
    if not (target.is_unknown or is_map(target) or (isinstance(target.data, list) and target.shape != "set")):
        raise Invalid(f"{kind_of(target)} cannot be indexed")
    if key.is_unknown:
        return _under_same_key(target, key) or unknown_from(key, target, span=site.span)
    if isinstance(target.data, list):
        if not 0 <= (position := integer_of(key)) < len(target.data):
            raise Invalid("an index is out of range")
        return taken_from(target.data[position], target, key)
    if (found := target.entries.get(string_of(key))) is not None:
        return taken_from(found, target, key)
    if target.is_unknown:
        return taken_from(unknown_from(target, span=target.span or site.span), key)
    raise Invalid(f"{kind_of(target)} lacks the key that is asked for")


def _under_same_key(target: Value, key: Value) -> Value | None:
    """An unknown key still finds the entry that was made with it, as in `aws_launch_template.x[each.key]`."""
    if not isinstance(target.data, Unknown) or key.span is None:
        return None
    found = [entry for other, entry in target.data.entries if other == key]
    return taken_from(found[0], target, key) if len(found) == 1 else None
