"""Functions of lists and tuples."""

from __future__ import annotations

from collections.abc import Iterator

from checker.graph import Unknown, Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.comparison import distinct, equal
from checker.terraform.language.conversion import convert
from checker.terraform.language.functions.signature import on_values, regrouped
from checker.terraform.language.maps import any_part, open_list, possible_elements
from checker.terraform.language.scalars import integer_of, string_of
from checker.terraform.language.strings import graphemes
from checker.terraform.language.types import ANY, BOOL, LIST, NUMBER, STRINGS, Type, type_of, unify
from checker.terraform.language.values import (
    Invalid,
    is_failed,
    is_known_map,
    is_open,
    is_present,
    is_present_scalar,
    kind_of,
)

_SEARCHED_PER_STEP = 8


def elements_of(value: Value, *, sets: bool = True) -> list[Value]:
    if not isinstance(value.data, list) or (value.shape == "set" and not sets):
        raise Invalid(f"a list is required, not {kind_of(value)}")
    return value.data


@on_values("length", ANY)
def _length(site: CallSite, value: Value) -> Value:
    if is_open(value):
        return site.unknown(value)
    if isinstance(value.data, str):
        site.reserve(len(value.data))
        return site.computed(len(graphemes(value.data)), (value,))
    return site.computed(len(value.entries if is_known_map(value) else elements_of(value)), (value,))


@on_values("element", ANY, NUMBER)
def _element(site: CallSite, collection: Value, position: Value) -> Value:
    if not (elements := elements_of(collection, sets=False)):
        raise Invalid("the list is empty")
    return elements[integer_of(position) % len(elements)]


@on_values("one", ANY)
def _one(site: CallSite, collection: Value) -> Value:
    if len(elements := elements_of(collection)) > 1:
        if collection.shape == "set" and any(element.is_unknown for element in elements):
            return site.unknown(collection)
        raise Invalid("the list has more than one element")
    return elements[0] if elements else Value(None, site.span, site.origin((collection,)))


@on_values("concat", ANY, rest=ANY, unknowns=True)
def _concat(site: CallSite, *lists: Value) -> Value:
    if any(each.is_unknown for each in lists):
        return open_list(site.unknown(*lists), [element for each in lists for element in possible_elements(each)])
    site.spend(sum(len(each.elements) for each in lists))
    result = regrouped(site, [element for each in lists for element in elements_of(each, sets=False)], lists)
    if all(each.shape for each in lists):
        site.spend(site.size(site.bounded(result)))
        if not is_failed(unified := convert(result, LIST)):
            return unified
    return result


@on_values("flatten", ANY)
def _flatten(site: CallSite, collection: Value) -> Value:
    def leaves(elements: list[Value]) -> Iterator[Value]:
        site.spend(len(elements))
        for element in elements:
            yield from leaves(element.data) if isinstance(element.data, list) else (element,)

    def possible_leaves(elements: list[Value]) -> Iterator[Value]:
        for element in leaves(elements):
            if element.shape == "list" and type(element.data) is Unknown and element.data.possible:
                yield from possible_leaves(possible_elements(element))
            else:
                yield any_part(element) if element.is_unknown and not element.entries else element

    flat = list(leaves(elements_of(collection)))
    if doubts := [element for element in flat if element.is_unknown and not (is_present(element) or element.parts)]:
        return open_list(site.unknown(*doubts, collection), list(possible_leaves(flat)))
    return regrouped(site, flat, (collection,))


@on_values("slice", ANY, NUMBER, NUMBER)
def _slice(site: CallSite, collection: Value, start: Value, end: Value) -> Value:
    elements, first, last = elements_of(collection, sets=False), integer_of(start), integer_of(end)
    if not 0 <= first <= last <= len(elements):
        raise Invalid("an index is out of range")
    return regrouped(site, elements[first:last], (collection,), collection.shape)


@on_values("reverse", ANY)
def _reverse(site: CallSite, collection: Value) -> Value:
    return regrouped(site, elements_of(collection)[::-1], (collection,), collection.shape and "list")


@on_values("chunklist", LIST, NUMBER)
def _chunklist(site: CallSite, collection: Value, size: Value) -> Value:
    if (step := integer_of(size)) < 0:
        raise Invalid("the size is negative")
    elements = collection.elements
    step = step or len(elements) or 1
    chunks = [regrouped(site, elements[at : at + step], (collection,), "list") for at in range(0, len(elements), step)]
    return regrouped(site, chunks, (collection,), "list")


@on_values("distinct", LIST)
def _distinct(site: CallSite, collection: Value) -> Value:
    return regrouped(site, distinct(site.forced(collection).elements), (collection,), "list")


@on_values("compact", STRINGS)
def _compact(site: CallSite, collection: Value) -> Value:
    if any(element.is_unknown and not is_present(element) for element in collection.elements):
        return site.unknown(collection)
    return regrouped(site, list(filter(is_present, collection.elements)), (collection,), "list")


@on_values("sort", STRINGS)
def _sort(site: CallSite, collection: Value) -> Value:
    elements = collection.elements
    if len(elements) > 1 and any(element.is_unknown for element in elements):
        return regrouped(site, [site.unknown(collection)] * len(elements), (collection,), "list")
    ordered = sorted(elements, key=lambda element: "" if element.is_unknown else string_of(element))
    return regrouped(site, ordered, (collection,), "list")


@on_values("coalesce", ANY, rest=ANY, nulls=True, unknowns=True)
def _coalesce(site: CallSite, *arguments: Value) -> Value:
    site.spend(sum(map(site.size, arguments)))
    common = unify(map(type_of, arguments))
    candidates = [argument for argument in arguments if argument.is_unknown or is_present(argument)]
    if not candidates:
        raise Invalid("every argument is null or empty")
    if is_present(candidates[0]) or len(candidates) == 1:
        return candidates[0] if candidates[0].text is None else convert(candidates[0], common)
    return site.unknown(*candidates, present=any(map(is_present_scalar, candidates)))


@on_values("coalescelist", ANY, rest=ANY, nulls=True, unknowns=True)
def _coalescelist(site: CallSite, *arguments: Value) -> Value:
    for position, argument in enumerate(arguments):
        if argument.is_unknown:
            return site.unknown(*arguments[position:])
        if not argument.is_unset and elements_of(argument, sets=False):
            return argument
    raise Invalid("every list is empty")


def _matches(site: CallSite, elements: list[Value], wanted: Value) -> list[bool | None]:
    site.spend(len(elements) * site.size(wanted) // _SEARCHED_PER_STEP)
    wanted = site.forced(wanted)
    return [equal(element, wanted) for element in elements]


@on_values("contains", ANY, ANY, unknowns=True)
def _contains(site: CallSite, collection: Value, wanted: Value) -> Value:
    if collection.is_unknown:
        return site.unknown(collection, wanted)
    matches = _matches(site, elements_of(collection), wanted)
    if True not in matches and None in matches:
        return site.unknown(wanted, collection)
    return site.computed(True in matches, (collection, wanted, *(e for e in collection.elements if e.sensitive)))


@on_values("index", ANY, ANY)
def _index(site: CallSite, collection: Value, wanted: Value) -> Value:
    for position, match in enumerate(_matches(site, elements_of(collection, sets=False), wanted)):
        if match is None:
            return site.unknown(collection, wanted)
        if match:
            return site.computed(position, (collection, wanted, collection.elements[position]))
    raise Invalid("the element is not in the list")


@on_values("matchkeys", LIST, LIST, LIST)
def _matchkeys(site: CallSite, values: Value, keys: Value, wanted: Value) -> Value:
    if len(values.elements) != len(keys.elements):
        raise Invalid("two lists of the same length are required")
    common = unify((type_of(keys), type_of(wanted)))
    searched = convert(wanted, common).elements
    matches = [_matches(site, searched, key) for key in convert(keys, common).elements]
    if any(None in match and True not in match for match in matches):
        return site.unknown(keys, wanted, values)
    kept = [element for element, match in zip(values.elements, matches, strict=True) if True in match]
    return regrouped(site, kept, (values,), "list")


def _quantify(site: CallSite, collection: Value, *, decisive: bool) -> Value:
    elements = collection.elements
    if any(map(is_failed, elements)):
        return site.unknown(collection)
    for element in elements:
        if not element.is_unknown and bool(element.data) is decisive:
            return site.computed(decisive, (element,))
    if any(element.is_unknown for element in elements):
        return site.unknown(collection)
    return site.computed(not decisive, (collection, *elements))


@on_values("alltrue", Type("list", (BOOL,)))
def _alltrue(site: CallSite, collection: Value) -> Value:
    return _quantify(site, collection, decisive=False)


@on_values("anytrue", Type("list", (BOOL,)))
def _anytrue(site: CallSite, collection: Value) -> Value:
    return _quantify(site, collection, decisive=True)
