"""Blocks as values: `count`, `for_each`, nested and `dynamic` blocks."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Literal

from msgspec import Struct

from checker.graph import Lazy, LimitError, Unknown, Value, unknown
from checker.inputs import limits
from checker.terraform.addresses import Key
from checker.terraform.language import evaluate, iterate, unknown_from
from checker.terraform.language.scope import Scope
from checker.terraform.source.module import block_name
from checker.terraform.syntax.nodes import Block, Name

META_ARGUMENTS = frozenset(
    {"count", "for_each", "provider", "providers", "depends_on", "lifecycle", "provisioner", "connection"}
)


class Expansion(Struct, frozen=True):
    """The instances of a block."""

    by: Literal["", "count", "for_each"]
    scopes: dict[Key, Scope]
    gap: Value | None = None
    """The unknown value that hides some or all of the instances."""


def expand(block: Block, scope: Scope, known_keys: Collection[Key] | None) -> Expansion:
    """`known_keys` are the instances that a plan has, for when the source cannot tell."""
    attributes = block.body.attributes
    if "count" in attributes:
        count = evaluate(attributes["count"].expression, scope)
        if (count.integer or 0) > limits.INSTANCES:
            raise LimitError(attributes["count"].span, f"count is above the limit of {limits.INSTANCES:,} instances")
        indexes = range(count.integer) if count.integer is not None else known_keys or ()
        scopes: dict[Key, Scope] = {n: scope.bind({"count": Value({"index": Value(n)})}) for n in indexes}
        return Expansion("count", scopes, _gap(count) if count.integer is None and known_keys is None else None)
    if "for_each" not in attributes:
        return Expansion("", {None: scope})
    collection = evaluate(attributes["for_each"].expression, scope)
    pairs, complete = _each(collection)
    elements = {key.text: (key, element) for key, element in pairs}
    if not complete and known_keys is not None:
        elements = {str(key): (Value(key), unknown_from(_gap(collection))) for key in known_keys} | elements
        complete = True
    scopes = {
        name: scope.bind({"each": Value({"key": key, "value": element})}) for name, (key, element) in elements.items()
    }
    return Expansion("for_each", scopes, None if complete else _gap(collection))


def _each(collection: Value) -> tuple[list[tuple[Value, Value]], bool]:
    """The pairs whose keys are known, and whether those are all."""
    if isinstance(collection.data, list):
        pairs = [(element, element) for element in collection.data]
    else:
        pairs = iterate(collection) or list(collection.data.entries if isinstance(collection.data, Unknown) else ())
    known = [(key, element) for key, element in pairs if key.text is not None]
    return known, len(known) == len(pairs) and not collection.is_unknown and not collection.is_unset


def _gap(value: Value) -> Value:
    return next((inner for inner in (value, *value.elements) if inner.is_unknown), unknown("it has the wrong type"))


def arguments(block: Block, scope: Scope, skip: Collection[str] = META_ARGUMENTS) -> Value:
    """A block's arguments, each evaluated when it is read. Nested blocks are lists, as in a plan."""
    body = block.body
    names = dict.fromkeys(name for name in (*body.attributes, *map(block_name, body.blocks)) if name not in skip)

    def argument(name: str) -> Value:
        if name in body.attributes:
            return evaluate(body.attributes[name].expression, scope)
        written = [nested for nested in body.blocks if block_name(nested) == name]
        made = []
        for nested in written:
            for content in contents(nested, scope):
                if isinstance(content, Value):
                    return content
                made.append(arguments(content.block, content.scope, ()))
        return Value(made, written[0].span, scope.default_of)

    return Value(Lazy(names, argument), block.span, scope.default_of)


class Content(Struct, frozen=True):
    """One block that a nested block stands for."""

    block: Block
    scope: Scope
    iterator: str = ""
    key: Value | None = None


def contents(nested: Block, scope: Scope) -> Iterator[Content | Value]:
    """A nested block itself, or each block that it makes if it is `dynamic`. An unknown value if that is unknown."""
    if nested.kind != "dynamic":
        yield Content(nested, scope)
        return
    attributes, content = nested.body.attributes, nested.body.blocks_of("content")
    if "for_each" not in attributes or not content:
        yield Value(Unknown("its dynamic block lacks for_each or content"), nested.span)
        return
    named = attributes["iterator"].expression if "iterator" in attributes else None
    iterator = named.name if isinstance(named, Name) else block_name(nested)
    collection = evaluate(attributes["for_each"].expression, scope)
    pairs = iterate(collection)
    if pairs is None and not collection.is_unset:
        yield unknown_from(_gap(collection), span=nested.span)
    for key, element in pairs or ():
        scope.context.spend(1, nested.span)
        yield Content(content[0], scope.bind({iterator: Value({"key": key, "value": element})}), iterator, key)
