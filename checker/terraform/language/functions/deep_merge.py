"""Merging maps level by level, as the deepmerge provider and Terragrunt's includes do."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import Unknown, Value
from checker.graph.merge import merge_maps
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.comparison import equal
from checker.terraform.language.functions.signature import on_values, regrouped
from checker.terraform.language.maps import build_map, lists_every_entry, sure_pairs
from checker.terraform.language.types import ANY
from checker.terraform.language.values import Invalid, is_known_map, is_open, kind_of


class MergeMode(Struct, frozen=True):
    deep: bool = True
    overrides: bool = True
    """Whether a later value takes the place of an earlier one."""
    null_overrides: bool = True
    lists: Literal["replace", "append", "union"] = "replace"


_OPTIONS: dict[str, dict[str, object]] = {
    "override": {"overrides": True},
    "replace": {"overrides": True},
    "no_override": {"overrides": False},
    "no_null_override": {"null_overrides": False},
    "append": {"lists": "append"},
    "append_lists": {"lists": "append"},
    "union": {"lists": "union"},
    "union_lists": {"lists": "union"},
}


@on_values("provider::deepmerge::mergo", ANY, rest=ANY, nulls=True, unknowns=True)
def _mergo(site: CallSite, *arguments: Value) -> Value:
    """As github.com/isometry/terraform-provider-deepmerge has it: a string among the maps is an option."""
    mode, maps = MergeMode(), []
    for argument in arguments:
        if argument.text in _OPTIONS:
            mode = replace(mode, **_OPTIONS[argument.text])
        elif is_known_map(argument) or argument.is_unknown:
            maps.append(argument)
        elif not argument.is_unset:
            raise Invalid(f"a map or an option is required, not {kind_of(argument)}")
    merged = site.collection({})
    for each in maps:
        merged = deep_merge(site, merged, each, mode)
    return merged


def deep_merge(site: CallSite, earlier: Value, later: Value, mode: MergeMode) -> Value:
    """Either map may be wholly or partly unknown. A key that one of them is sure to hold stays."""
    earlier, later = sides = tuple(site.forced(side) if is_open(side) else side for side in (earlier, later))
    doubts = [side for side in sides if side.is_unknown and not lists_every_entry(side)]
    base = earlier if doubts and doubts[0] is earlier else Value(dict(earlier.entries))
    # An unknown later map may override any earlier key.
    names = (*earlier.entries, *later.entries) if doubts and doubts[-1] is later else later.entries
    layer = Value({name: later.at(name) for name in names})
    merged = merge_maps(base, layer, lambda _, old, new: _merge_entry(site, old, new, mode)).entries
    pairs = [pair for side in sides for pair in sure_pairs(side)]
    keys = {key.text: key for key, _ in pairs if key.text is not None}
    if not any(side.is_unknown for side in sides):
        return regrouped(site, {name: merged[name] for name in keys}, sides)
    unknown_keys = [pair for pair in pairs if pair[0].is_unknown]
    return build_map(site, [*((keys[name], merged[name]) for name in keys), *unknown_keys], doubts)


def _merge_entry(site: CallSite, earlier: Value, later: Value, mode: MergeMode) -> Value:
    if earlier.is_unset or (later.is_unset and mode.null_overrides and mode.overrides):
        return later
    if later.is_unset:
        return earlier
    if mode.deep and (is_known_map(earlier) or is_known_map(later)) and _may_be_map(earlier) and _may_be_map(later):
        return deep_merge(site, earlier, later, mode)
    if mode.lists != "replace" and _may_be_list(earlier) and _may_be_list(later):
        return _joined(site, earlier, later, mode)
    return later if mode.overrides else earlier


def _may_be_map(value: Value) -> bool:
    return is_known_map(value) or value.is_unknown


def _may_be_list(value: Value) -> bool:
    return isinstance(value.data, list | Unknown)


def _joined(site: CallSite, earlier: Value, later: Value, mode: MergeMode) -> Value:
    if earlier.is_unknown or later.is_unknown:
        return site.unknown(later, earlier)
    elements: list[Value] = []
    for element in (*earlier.elements, *later.elements):
        if mode.lists == "union":
            site.spend(len(elements))
            if any(equal(element, kept) for kept in elements):
                continue
        elements.append(element)
    return regrouped(site, elements, (earlier, later))
