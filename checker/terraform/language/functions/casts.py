"""Functions that change a value's type or sensitivity, and those of sets."""

from __future__ import annotations

import itertools
import math

from checker.graph import Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.comparison import as_set, fingerprint
from checker.terraform.language.conversion import convert
from checker.terraform.language.functions.sequences import elements_of
from checker.terraform.language.functions.signature import on_values, regrouped
from checker.terraform.language.types import ANY, BOOL, LIST, MAP, NUMBER, SET, STRING, type_of, unify

for _wanted in (STRING, NUMBER, BOOL, LIST, SET, MAP):
    on_values(f"to{_wanted.kind}", _wanted, nulls=True, unknowns=True)(lambda site, converted: converted)


@on_values("sensitive", ANY, nulls=True, unknowns=True)
def _sensitive(site: CallSite, value: Value) -> Value:
    site.spend(site.size(value))
    return value.marked(sensitive=True)


@on_values("nonsensitive", ANY, nulls=True, unknowns=True, marks=True)
def _nonsensitive(site: CallSite, value: Value) -> Value:
    site.spend(site.size(value))
    return value.marked(sensitive=False) if value.sensitive else value


@on_values("issensitive", ANY, nulls=True, marks=True)
def _issensitive(site: CallSite, value: Value) -> Value:
    return Value(value.sensitive, site.span, site.origin((value,)))


@on_values("ephemeralasnull", ANY, nulls=True, unknowns=True)
def _ephemeralasnull(site: CallSite, value: Value) -> Value:
    return value


def _unified(site: CallSite, sets: tuple[Value, ...]) -> list[list[Value]]:
    forced = [site.forced(each) for each in sets]
    common = unify(map(type_of, forced))
    return [convert(each, common).elements for each in forced]


@on_values("setunion", SET, rest=SET)
def _setunion(site: CallSite, *sets: Value) -> Value:
    return regrouped(site, as_set(itertools.chain(*_unified(site, sets))), sets, "set")


def _filtered(site: CallSite, sets: tuple[Value, ...], *, shared: bool) -> Value:
    """The elements of the first set that are in all the others, or in none."""
    members = [{fingerprint(element): element for element in each} for each in _unified(site, sets)]
    if any(None in each for each in members):
        return site.unknown(*sets)
    first, *others = members
    kept = [element for name, element in first.items() if all((name in other) == shared for other in others)]
    return regrouped(site, kept, sets, "set")


@on_values("setintersection", SET, rest=SET)
def _setintersection(site: CallSite, *sets: Value) -> Value:
    return _filtered(site, sets, shared=True)


@on_values("setsubtract", SET, SET)
def _setsubtract(site: CallSite, *sets: Value) -> Value:
    return _filtered(site, sets, shared=False)


@on_values("setproduct", ANY, ANY, rest=ANY)
def _setproduct(site: CallSite, *collections: Value) -> Value:
    site.spend(sum(map(site.size, collections)))
    factors = [elements_of(convert(each, LIST)) for each in collections]
    site.spend(math.prod(map(len, factors)) * len(factors) * 2)
    rows = [site.collection(list(row)) for row in itertools.product(*factors)]
    result = site.bounded(regrouped(site, rows, collections, "list"))
    if any(each.shape == "set" for each in collections):
        site.spend(site.size(result))
        return regrouped(site, as_set(rows), collections, "set")
    return result
