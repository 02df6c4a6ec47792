"""Blocks as values: `count`, `for_each`, nested and `dynamic` blocks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from checker.graph import UNSET, InputError, Lazy, LimitError, Span, Unknown, Value, unknown
from checker.inputs import limits
from checker.terraform.addresses import Key
from checker.terraform.language import evaluate_declared, iterate, unknown_from
from checker.terraform.language.evaluator import skipped, uncatchable_pairs
from checker.terraform.language.maps import Pair, any_part, lists_every_entry, possible_pairs, sure_pairs, with_possible
from checker.terraform.language.scope import Scope
from checker.terraform.language.values import is_known_map, is_open, refined
from checker.terraform.source.module import block_name
from checker.terraform.syntax.nodes import Attribute, Block, Body, Expression, Name

META_ARGUMENTS = frozenset(
    {"count", "for_each", "provider", "providers", "depends_on", "lifecycle", "provisioner", "connection"}
)


class Expansion(Struct, frozen=True):
    """The instances of a block."""

    by: Literal["", "count", "for_each", "enabled"]
    scopes: dict[Key, Scope]
    gap: Value | None = None
    """The unknown value that hides some or all of the instances."""
    expression: Expression | None = None
    """The value of `count`, `for_each` or `enabled`."""
    placeholders: Collection[Key] = ()
    """Placeholders for the instances that `gap` hides. Each may represent none, or many."""

    @property
    def doubt(self) -> str:
        return f"its {self.by} is unknown: {self.gap.unknown_reason}" if self.gap else ""


def expand(block: Block, scope: Scope, known_keys: Callable[[], Collection[Key]] | None) -> Expansion:
    """`known_keys` gives the instances that a plan has, for when the source cannot tell."""
    attributes = block.body.attributes
    if "count" in attributes and "for_each" in attributes:
        raise InputError(attributes["for_each"].span, "count and for_each are both set", hint="remove one of the two")
    if "count" in attributes:
        return _by_count(attributes["count"], scope, known_keys)
    if "for_each" in attributes:
        return _by_each(attributes["for_each"].expression, scope, known_keys)
    for lifecycle in block.body.blocks_of("lifecycle"):
        if "enabled" in lifecycle.body.attributes:
            return _by_enabled(lifecycle.body.attributes["enabled"].expression, scope, known_keys)
    return Expansion("", {None: scope})


def _by_count(attribute: Attribute, scope: Scope, known_keys: Callable[[], Collection[Key]] | None) -> Expansion:
    count = evaluate_declared(attribute.expression, scope)
    indexes: Collection[Key]
    if count.integer is not None:
        if count.integer > limits.INSTANCES:
            raise LimitError(attribute.span, f"count is above the limit of {limits.INSTANCES:,} instances")
        indexes = range(count.integer)
    elif known_keys:
        indexes = known_keys()
    else:
        any_instance = scope.bind({"count": Value({"index": any_part(_gap(count))})})
        return Expansion("count", {0: any_instance}, _gap(count), attribute.expression, [0])
    scopes = {index: scope.bind({"count": Value({"index": Value(index)})}) for index in indexes}
    return Expansion("count", scopes, None, attribute.expression)


def _by_enabled(expression: Expression, scope: Scope, known_keys: Callable[[], Collection[Key]] | None) -> Expansion:
    """OpenTofu's `lifecycle { enabled }`: one instance without a key, or none."""
    flag = evaluate_declared(expression, scope)
    enabled = bool(known_keys()) if flag.boolean is None and known_keys else flag.boolean
    if enabled is None:
        return Expansion("enabled", {None: scope}, _gap(flag), expression, [None])
    return Expansion("enabled", {None: scope} if enabled else {}, None, expression)


def _by_each(expression: Expression, scope: Scope, known_keys: Callable[[], Collection[Key]] | None) -> Expansion:
    collection = evaluate_declared(expression, scope)
    if isinstance(collection.data, list):
        pairs: Sequence[Pair] = [(element, element) for element in collection.data]
    else:
        pairs = sure_pairs(collection)
    elements: dict[Key, Pair] = {key.text: (key, element) for key, element in pairs if key.text is not None}
    unnamed = [pair for pair in pairs if pair[0].text is None]
    is_complete = isinstance(collection.data, list) or _lists_all_keys(collection)
    if known_keys and (unnamed or not is_complete):
        planned: dict[Key, Pair] = {str(key): (Value(key), unknown_from(_gap(collection))) for key in known_keys()}
        elements, is_complete = planned | elements, True
    else:
        for key, element in unnamed:
            if key.is_unknown:
                elements[_placeholder(key, elements)] = key, element
            else:
                is_complete = False
    placeholders = []
    for key, element in () if is_complete else uncatchable_pairs(possible_pairs(collection), scope, expression.span):
        placeholders.append(_placeholder(key, elements))
        elements[placeholders[-1]] = key, element
    scopes = {
        name: scope.bind({"each": Value({"key": key, "value": element})}) for name, (key, element) in elements.items()
    }
    return Expansion("for_each", scopes, None if is_complete else _gap(collection), expression, placeholders)


def _lists_all_keys(collection: Value) -> bool:
    """Whether it is a map whose entries can all be listed, though some of their keys may be unknown."""
    return lists_every_entry(collection) or (is_known_map(collection) and not is_open(collection))


def _placeholder(key: Value, taken: Collection[Key]) -> str:
    """How an address shows an unknown key, such as `?-main`."""
    name = key.display_text
    return f"{name}#{len(taken) + 1}" if name in taken else name


def collected(expansion: Expansion, instance: Callable[[Key], Value]) -> Value:
    """The instances of a block as a reference to it gives them: a list, a map, one of them, or null."""
    if expansion.gap is not None:
        hidden = unknown_from(expansion.gap)
        if expansion.by == "enabled":
            return hidden
        return with_possible(hidden, [(_key_in(scope), instance(key)) for key, scope in expansion.scopes.items()])
    if expansion.by == "count":
        return Value([instance(key) for key in expansion.scopes])
    if expansion.by == "for_each":
        keys = {name: scope.bindings["each"].at("key") for name, scope in expansion.scopes.items()}
        if any(key.is_unknown for key in keys.values()):
            entries = tuple((key, instance(name)) for name, key in keys.items())
            return refined(unknown_from(*keys.values()), entries=entries)
        return Value(Lazy({str(name): None for name in keys}, instance))
    return instance(None) if expansion.scopes else UNSET


def _key_in(scope: Scope) -> Value:
    return scope.bindings["each"].at("key") if "each" in scope.bindings else scope.bindings["count"].at("index")


def entry_span(scope: Scope) -> Span | None:
    """Where the user wrote an instance's element of `for_each`."""
    each = scope.bindings.get("each", UNSET)
    element = each.at("value")
    if element.is_unknown and element == each.at("key") and not element.parts:
        return None  # nothing is known of it, so its span is that of the whole collection
    span = element.span
    if span is None or element.default_of:
        return None
    key = element.key or ((written := span.file.syntax.key_of(span)) and written.entry)
    return Span(span.file, key.start, span.end) if key and key.file is span.file and key.start < span.end else span


def _gap(value: Value) -> Value:
    return next((inner for inner in (value, *value.elements) if inner.is_unknown), unknown("it has the wrong type"))


def arguments(block: Block, scope: Scope, skip: frozenset[str] = META_ARGUMENTS) -> Value:
    """A block's arguments, each evaluated when it is read. Nested blocks are lists, as in a plan."""
    body = block.body

    def argument(name: str) -> Value:
        if name in body.attributes:
            return evaluate_declared(body.attributes[name].expression, scope)
        written = [nested for nested in body.blocks if block_name(nested) == name]
        made = []
        for nested in written:
            for content in contents(nested, scope):
                if isinstance(content, Value):
                    return content
                made.append(arguments(content.block, content.scope, frozenset()))
        return Value(made, written[0].span, scope.default_of)

    return Value(Lazy(_argument_names(body, skip), argument), block.span, scope.default_of)


def locals_in(blocks: Iterable[Block]) -> dict[str, Attribute]:
    return {name: entry for block in blocks if block.kind == "locals" for name, entry in block.body.attributes.items()}


def local_values(written: Mapping[str, Attribute], scope: Scope) -> Value:
    """What `local` means in a file that is not part of a module."""
    underway: set[str] = set()

    def local(name: str) -> Value:
        if name in underway:
            raise InputError(written[name].span, f"local.{name} refers to itself in a cycle")
        underway.add(name)
        try:
            return evaluate_declared(written[name].expression, scope)
        finally:
            underway.remove(name)

    return Value(Lazy(written, local))


@lru_cache(maxsize=1024)
def _argument_names(body: Body, skip: frozenset[str]) -> Collection[str]:
    return {name: None for name in (*body.attributes, *map(block_name, body.blocks)) if name not in skip}


class Content(Struct, frozen=True):
    """A nested block, or one of the blocks that a `dynamic` block makes."""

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
    collection = evaluate_declared(attributes["for_each"].expression, scope)
    pairs = iterate(collection)
    if pairs is None and not collection.is_unset:
        yield unknown_from(_gap(collection), skipped(list(_expressions(content[0])), scope), span=nested.span)
    for key, element in pairs or ():
        scope.context.spend(1, nested.span)
        yield Content(content[0], scope.bind({iterator: Value({"key": key, "value": element})}), iterator, key)


def _expressions(block: Block) -> Iterator[Expression]:
    yield from (attribute.expression for attribute in block.body.attributes.values())
    for nested in block.body.blocks:
        yield from _expressions(nested)
