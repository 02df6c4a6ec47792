"""Gives a value the keys and shapes of version 21: in its own text where that is written out, else with loops."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from checker.edits.changes import Edit
from checker.edits.operations import Entry, Operation, Remove, Rename
from checker.edits.values import Code, hcl_key, inline
from checker.fixes.module_21.calls import InputObject
from checker.fixes.module_21.text import (
    ExpressionOrText,
    additions,
    entries_of,
    loop_text,
    merge_text,
    object_text,
    operand,
    rewrite,
    text_of,
)
from checker.graph import Span, Unknown, Value
from checker.terraform.syntax import nodes
from checker.terraform.syntax.nodes import Block, Expression, Object, Tuple


def members_of(collection: Value) -> list[tuple[str, Value]]:
    """The entries or elements that it holds or may hold."""
    if isinstance(collection.data, Unknown):
        pairs = (*collection.data.entries, *collection.data.possible)
        return [(key.display_text, value) for key, value in pairs]
    return [*collection.entries.items(), *((str(index), each) for index, each in enumerate(collection.elements))]


def values_at(seen: Sequence[Value], key: str) -> list[Value]:
    return [value.entries[key] for value in seen if key in value.entries]


def key_operations(
    holder: Block | Object, position: InputObject, seen: Sequence[Value], skip: Collection[str] = ()
) -> list[Operation]:
    """`seen` are the values that the object has in the environments."""
    found: list[Operation] = []
    for name, entry in _written_entries(holder):
        if name in skip:
            continue
        converted = converted_entry(position, name, entry.value, values_at(seen, name))
        if converted is None:
            found.append(Remove(entry.span))
            continue
        if converted[0] != name:
            found.append(Rename(entry.span, converted[0]))
        if converted[1] != text_of(entry.value):
            found.append(rewrite(entry.value.span, converted[1]))
    return found


def _written_entries(holder: Block | Object) -> list[tuple[str, Entry]]:
    if isinstance(holder, Object):
        holder = replace(holder, items=tuple(item for item in holder.items if isinstance(item[0], nodes.Literal)))
    return list((entries_of(holder) or {}).items())


def converted_entry(
    position: InputObject, name: str, written: ExpressionOrText, seen: Sequence[Value]
) -> tuple[str, str] | None:
    """The new key and the text of its value. None if the entry goes."""
    path = position.new_path(name)
    if not path:
        return None
    key, *deeper = path
    if deeper:
        return key, object_text({deeper[0]: Code(text_of(written))})
    if not position.needs_null(key):
        return key, _converted(position, key, written, seen)
    return key, _or_null(position, key, written, seen)


def _converted(position: InputObject, key: str, written: ExpressionOrText, seen: Sequence[Value]) -> str:
    inner, kind = position.inner(key), position.kind(key)
    if inner is None or (isinstance(written, nodes.Literal) and written.value is None):
        return text_of(written)
    return (
        _collection(written, inner, kind, seen) if kind in ("map", "list") else converted_object(written, inner, seen)
    )


def _or_null(position: InputObject, key: str, written: ExpressionOrText, seen: Sequence[Value]) -> str:
    if _is_empty(written):
        return "null"
    if isinstance(written, nodes.Conditional):
        branches = (written.then, written.otherwise)
        return text_of(written, [rewrite(each.span, _or_null(position, key, each, seen)) for each in branches])
    may_be_empty = any(value.is_unknown or value.data in ({}, []) for value in seen)
    if isinstance(written, Object | Tuple | nodes.Literal) or not may_be_empty:
        return _converted(position, key, written, seen)
    text = text_of(written)
    if "\n" not in text:
        return f"length({text}) > 0 ? {_converted(position, key, written, seen)} : null"
    return _once(text, f"{_converted(position, key, 'given', seen)} if length(given) > 0")


def _once(text: str, body: str) -> str:
    """Names a long expression `given`, so that it need not be repeated."""
    return f"one({loop_text(f'given in [{text}]', body, '[]')})"


def _is_empty(written: ExpressionOrText) -> bool:
    return (isinstance(written, Object) and not written.items) or (isinstance(written, Tuple) and not written.elements)


def converted_object(written: ExpressionOrText, position: InputObject, seen: Sequence[Value]) -> str:
    present = entries_of(written)
    names = present if present is not None else dict.fromkeys(name for value in seen for name in value.entries)
    filled = {position.new_path(name)[0] for name in names if position.new_path(name)}
    missing = [name for name in position.required_objects if name not in filled]
    if isinstance(written, Object) and present is not None:
        added = dict.fromkeys(missing, Code("{}"))
        return text_of(written, additions(written, added, key_operations(written, position, seen)))
    text = operand(written)
    if "\n" in text:
        inner = converted_object("given", position, seen)
        return text_of(written) if inner == "given" else _once(text, inner)
    maps = maps_of_converted(text, position, seen)
    if position.required_objects and any(value.is_given for value in seen):
        maps.insert(0, inline(dict.fromkeys(position.required_objects, Code("{}"))))
    return text_of(written) if maps == [text] else merge_text(*maps)


def maps_of_converted(text: str, position: InputObject, seen: Sequence[Value]) -> list[str]:
    """The maps whose merge is the converted object.

    A loop with a condition picks each key, since `try` would make the whole object unknown while a value in it is.
    """
    gone, loops = [], []
    for name in dict.fromkeys(name for value in seen for name in value.entries):
        values = values_at(seen, name)
        converted = converted_entry(position, name, "value", values)
        if converted == (name, "value"):
            continue
        if converted is None or converted[0] != name:
            gone.append(name)
        if converted:
            key, code = converted
            if code != "value" and any(value.is_unset for value in values):
                code = f"value == null ? null : ({code})" if "?" in code else f"value == null ? null : {code}"
            new_key = "key" if key == name else inline(key)
            loops.append(loop_text(f"key, value in {text}", f"{new_key} => {code} if key == {inline(name)}"))
    return [without(text, gone), *loops]


def without(text: str, keys: Sequence[str]) -> str:
    if not keys:
        return text
    kept = f"key != {inline(keys[0])}" if len(keys) == 1 else f"!contains({inline(list(keys))}, key)"
    return loop_text(f"key, value in {text}", f"key => value if {kept}")


def _collection(written: ExpressionOrText, position: InputObject, kind: str, seen: Sequence[Value]) -> str:
    members = [member for value in seen for _, member in members_of(value)]
    if isinstance(written, Object | Tuple):
        parts = written.elements if isinstance(written, Tuple) else [value for _, value in written.items]
        edits = [rewrite(part.span, converted_object(part, position, members)) for part in parts]
        if isinstance(written, Tuple) and kind == "map":
            return text_of(written, [*edits, *_as_map(written, position)])
        text = text_of(written, edits)
        if isinstance(written, Object) and kind == "list":
            return f"values({text})" if parts else "[]"
        return text
    each = converted_object("item", position, members)
    if kind == "list":
        if each == "item" and not any(isinstance(value.data, Mapping) for value in seen):
            return text_of(written)
        return loop_text(f"item in {operand(written)}", each, "[]")
    is_taints = position.within == "taints."
    is_list = any(isinstance(value.data, list) or (is_taints and value.is_unknown) for value in seen)
    if each == "item" and not is_list:
        return text_of(written)
    if is_taints:  # they may be in a set, which has no index
        return loop_text(f"taint in {operand(written)}", '"${taint.key}:${taint.effect}" => taint')
    return loop_text(f"index, item in {operand(written)}", f"index => {each}")


def _as_map(written: Tuple, position: InputObject) -> list[Edit]:
    """Turns a list's brackets into braces, and gives each element a key."""
    span, source = written.span, written.span.file
    names = [_label(element) for element in written.elements]
    # Taints have no order. Anything else keeps its own, since a map is read in the order of its keys.
    if position.within != "taints." or not all(names) or len(set(names)) < len(names):
        names = [f"{index:0{len(str(len(names) - 1))}}" for index in range(len(names))]
    inside = source.text[span.start + 1 : span.end - 1]
    edits = [
        Edit(Span(source, span.start, span.start + 1), "{ " if inside[:1].strip() else "{"),
        Edit(Span(source, span.end - 1, span.end), " }" if inside[-1:].strip() else "}"),
    ]
    for name, element in zip(names, written.elements, strict=True):
        edits.append(Edit(Span(source, element.span.start, element.span.start), f"{hcl_key(name)} = "))
        if comma := re.compile(r",(?=[ \t]*(?:\r?\n|#|//))").match(source.text, element.span.end):
            edits.append(Edit(Span(source, *comma.span()), ""))
    return edits


def _label(taint: Expression) -> str:
    key = (entries_of(taint) or {}).get("key")
    return str(key.value.value) if key and isinstance(key.value, nodes.Literal) else ""
