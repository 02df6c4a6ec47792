"""Functions of maps and objects."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from checker.graph import Lazy, Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.comparison import could_be
from checker.terraform.language.conversion import convert
from checker.terraform.language.functions.signature import from_data, on_values, regrouped
from checker.terraform.language.maps import Pair, build_map, possible_pairs, sure_pairs, with_possible
from checker.terraform.language.scalars import string_of
from checker.terraform.language.types import ANY, STRING, STRINGS, Type, type_of
from checker.terraform.language.values import (
    Invalid,
    is_known_map,
    is_none_of,
    is_open,
    iterate,
    kind_of,
    taken_from,
    unknown_from,
)


def _require_map(value: Value) -> None:
    if not (is_known_map(value) or value.is_unknown):
        raise Invalid(f"a map is required, not {kind_of(value)}")


@on_values("merge", rest=ANY, nulls=True, unknowns=True)
def _merge(site: CallSite, *arguments: Value) -> Value:
    maps = tuple(argument for argument in arguments if not argument.is_unset)
    for each in maps:
        _require_map(each)
    if any(each.is_unknown for each in maps):
        return _merge_partial(site, [site.forced(each) if is_open(each) else each for each in maps])
    shape = "map" if maps and all(each.shape for each in maps) else ""
    if all(isinstance(each.data, dict) for each in maps):
        site.spend(sum(len(each.entries) for each in maps))
        return regrouped(site, {name: entry for each in maps for name, entry in each.entries.items()}, maps, shape)
    owners = {name: each.entries for each in maps for name in each.entries}
    fallback = next((each.entries.__getitem__ for each in reversed(maps) if is_open(each)), None)
    return regrouped(site, Lazy(owners, lambda name: owners[name][name], fallback), maps, shape)


def _merge_partial(site: CallSite, maps: Sequence[Value]) -> Value:
    """Every known key stays, but its value is unknown if a later map may hold the same key."""
    known: dict[str, Pair] = {}
    vague: list[Pair] = []
    possible: list[Pair] = []
    doubts = []
    for each in maps:
        pairs, more = sure_pairs(each), possible_pairs(each)
        rivals = [key for key, _ in pairs if key.is_unknown] + [key for key, _ in more]
        site.spend(len(pairs) + (len(known) + len(possible)) * (1 + len(rivals)))
        if more:
            doubts.append(each)
        for name, (key, entry) in known.items():
            if any(could_be(other, name) if other.is_unknown else other.text == name for other in rivals):
                known[name] = key, site.unknown(unknown_from(each), entry)
        known |= {string_of(key): (key, entry) for key, entry in pairs if not key.is_unknown}
        vague += [pair for pair in pairs if pair[0].is_unknown]
        possible += more
    merged = build_map(site, [*known.values(), *vague], doubts)
    return with_possible(merged, [pair for pair in possible if pair[0].text not in known])


@on_values("lookup", ANY, STRING, ANY, optional=1, nulls=True, unknowns=True, marks=True)
def _lookup(site: CallSite, collection: Value, key: Value, default: Value | None = None) -> Value:
    _require_map(collection)
    if key.is_unknown:
        is_listed = is_known_map(collection) and not is_open(collection)
        if default and is_listed and (not collection.entries or is_none_of(key, collection.entries)):
            return _like_entries(default, collection)
        return unknown_from(key, collection, span=site.span)
    found = collection.entries.get(string_of(key))
    if found is None:
        if collection.is_unknown:
            found = unknown_from(collection, span=collection.span or site.span)
        elif default is None:
            raise Invalid("the map lacks the key and there is no default")
        else:
            found = _like_entries(default, collection)
    return taken_from(found, collection, key)


def _like_entries(default: Value, collection: Value) -> Value:
    """The default takes the type of a map's elements."""
    if collection.shape and isinstance(collection.data, dict) and default.text is not None:
        sample = next(iter(collection.data.values()), default)
        if sample.text is not None:
            return convert(default, type_of(sample))
    return default


@on_values("keys", ANY)
def _keys(site: CallSite, collection: Value) -> Value:
    _require_map(collection)
    if is_open(collection):
        return site.unknown(collection)
    if isinstance(collection.data, Lazy):
        keys = [site.computed(name, (collection,)) for name in sorted(collection.data)]
    else:
        keys = [key for key, _ in sure_pairs(collection)]
    return regrouped(site, keys, (collection,), collection.shape and "list")


@on_values("values", ANY)
def _values(site: CallSite, collection: Value) -> Value:
    _require_map(collection)
    if (pairs := iterate(collection)) is None:
        return site.unknown(collection)
    return regrouped(site, [entry for _, entry in pairs], (collection,), collection.shape and "list")


@on_values("zipmap", STRINGS, ANY)
def _zipmap(site: CallSite, keys: Value, values: Value) -> Value:
    if not isinstance(values.data, list) or values.shape == "set" or len(keys.elements) != len(values.data):
        raise Invalid("two lists of the same length are required")
    result = build_map(site, list(zip(keys.elements, values.data, strict=True)))
    return replace(result, shape="map") if values.shape and not result.is_unknown else result


@on_values("transpose", Type("map", (STRINGS,)))
def _transpose(site: CallSite, given: Value) -> Value:
    collection = site.forced(given)
    operands = site.contents([collection])
    if any(operand.is_unknown for operand in operands):
        return site.unknown(collection)
    if any(operand.is_unset for operand in operands):
        raise Invalid("an element is null")
    groups: dict[str, list[str]] = {}
    for name, entry in sorted(collection.entries.items()):
        for element in entry.elements:
            groups.setdefault(string_of(element), []).append(name)
    return replace(from_data(site, groups, site.computed(None, operands)), shape="map")
