"""What a conditional yields."""

from __future__ import annotations

from functools import lru_cache

from msgspec.structs import replace

from checker.graph import Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.comparison import equal
from checker.terraform.language.conversion import convert
from checker.terraform.language.maps import open_list, possible_elements, possible_pairs, sure_pairs, with_possible
from checker.terraform.language.types import STRING, Type, type_of, unify
from checker.terraform.language.values import is_failed, is_present_scalar, key_of, refined, refs_of, taken_from
from checker.terraform.syntax import nodes


def taken(site: CallSite, node: nodes.Conditional, condition: Value, value: Value) -> Value:
    """The branch that a known condition chose. The other is not evaluated: only its syntax can change the type."""
    chosen, other = (node.then, node.otherwise) if condition.data else (node.otherwise, node.then)
    if value.data is not None and (other_type := _written_type(other)):
        own_type = type_of(value) if isinstance(value.data, (str, int, float)) else _written_type(chosen)
        if own_type and own_type != other_type:
            value = convert(value, unify((own_type, other_type)))
    if site.scope.default_of and not condition.default_of and _is_constant(chosen) and _is_constant(other):
        value = replace(value, span=condition.span or value.span, default_of="")
    return taken_from(value, condition)


def _is_constant(node: nodes.Expression) -> bool:
    return type(node) is nodes.Literal and node.value is not None


@lru_cache(maxsize=4096)
def _written_type(node: nodes.Expression) -> Type | None:
    match node:
        case nodes.Literal(value=data):
            return type_of(Value(data))
        case nodes.Parentheses(inner=inner):
            return _written_type(inner)
        case nodes.Template(parts=(_, _, *_)):
            return STRING
        case nodes.Tuple(elements=elements):
            members = tuple(filter(None, map(_written_type, elements)))
            return Type("tuple", members) if len(members) == len(elements) else None
        case nodes.Object(items=items):
            attributes = {
                str(key.value): written
                for key, item in items
                if isinstance(key, nodes.Literal) and (written := _written_type(item))
            }
            return Type("object", attributes=attributes) if len(attributes) == len(items) else None
    return None


def either(site: CallSite, condition: Value, then: Value, otherwise: Value) -> Value:
    """The result of an unknown condition: what both branches share is known, and the rest is not."""
    site.spend(1)
    if is_failed(then) != is_failed(otherwise):
        # The condition is probably there to avoid the failure.
        sound = otherwise if is_failed(then) else then
        return site.unknown(condition, sound)
    if then is otherwise:
        return then
    ours, theirs = then.data, otherwise.data
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        return replace(then, data=[either(site, condition, *pair) for pair in zip(ours, theirs, strict=True)])
    if isinstance(ours, dict) and isinstance(theirs, dict):
        shared = {name: either(site, condition, ours[name], theirs[name]) for name in ours if name in theirs}
        if len(shared) == len(ours) == len(theirs):
            return replace(then, data=shared)
        pairs = tuple((key_of(name, entry, then), entry) for name, entry in shared.items())
        one_sided = [pair for side in (then, otherwise) for pair in sure_pairs(side) if pair[0].text not in shared]
        return with_possible(refined(site.unknown(condition, then, otherwise), entries=pairs), one_sided)
    if (then.text is not None or then.is_unset) and equal(then, otherwise):
        return taken_from(replace(then, refs=refs_of((then, otherwise))), otherwise)
    result = site.unknown(condition, then, otherwise, present=is_present_scalar(then) and is_present_scalar(otherwise))
    if all(side.is_unknown or type(side.data) is dict for side in (then, otherwise)) and (
        then.entries or otherwise.entries
    ):
        sides = ((*sure_pairs(side), *possible_pairs(side)) for side in (then, otherwise))
        return with_possible(result, [pair for pairs in sides for pair in pairs])
    if isinstance(ours, list) or isinstance(theirs, list):
        return open_list(result, [*possible_elements(then), *possible_elements(otherwise)])
    return result
