"""Maps built from keys that may not all be known."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from checker.graph import Unknown, Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.scalars import string_of
from checker.terraform.language.values import is_open, iterate, refined, taken_from, unknown_from

Pair = tuple[Value, Value]

_MOST_POSSIBLE = 64


def build_map(site: CallSite, pairs: Sequence[Pair], doubts: Sequence[Value] = ()) -> Value:
    """The last of two equal keys wins. `doubts` are unknowns that may bring further entries."""
    site.spend(len(pairs))
    known, vague = {}, []
    for pair in pairs:
        if pair[0].is_unknown:
            vague.append(pair)
        else:
            known[string_of(pair[0])] = pair
    keys = [key for key, _ in pairs]
    if not vague and not doubts:
        return taken_from(site.collection({name: entry for name, (_, entry) in known.items()}), *keys)
    cause = unknown_from(*doubts, *keys, span=site.span)
    return refined(cause, entries=(*known.values(), *vague))


def sure_pairs(collection: Value) -> Sequence[Pair]:
    """The keys and values that a collection, known or not, is sure to hold."""
    data = collection.data
    return data.entries if type(data) is Unknown else iterate(collection) or ()


def possible_pairs(collection: Value) -> Sequence[Pair]:
    """The pairs that a collection may hold beyond its certain ones. If they cannot be listed, one unknown pair."""
    data = collection.data
    if type(data) is Unknown and data.possible:
        return [(taken_from(key, collection), taken_from(entry, collection)) for key, entry in data.possible]
    if not (collection.is_unknown or is_open(collection)) or lists_every_entry(collection):
        return ()
    return [(any_part(collection), any_part(collection))]


def any_part(collection: Value) -> Value:
    """A key or an element of which nothing is known."""
    part = unknown_from(collection)
    data = part.data
    return replace(part, data=replace(data, failed=False)) if type(data) is Unknown else part


def with_possible(collection: Value, pairs: Sequence[Pair]) -> Value:
    """An unknown collection that may hold these pairs. If there are too many, it stays wholly unknown."""
    return refined(collection, possible=tuple(pairs)) if len(pairs) <= _MOST_POSSIBLE else collection


def open_list(unknown: Value, elements: Sequence[Value]) -> Value:
    """An unknown list, each of whose elements is like one of these."""
    if not unknown.is_unknown or not elements:
        return unknown
    return replace(with_possible(unknown, [(any_part(unknown), element) for element in elements]), shape="list")


def possible_elements(collection: Value) -> list[Value]:
    """Those of a list, whether it is known or not."""
    return collection.elements or [element for _, element in possible_pairs(collection)]


def lists_every_entry(partial: Value) -> bool:
    """Whether a map is unknown only because some of its entries have unknown keys."""
    data = partial.data
    cause = unknown_from(*(key for key, _ in sure_pairs(partial))).data
    return (
        type(data) is Unknown
        and type(cause) is Unknown
        and not data.possible
        and any(key.is_unknown for key, _ in data.entries)
        and (data.reason, data.variables) == (cause.reason, cause.variables)
    )
