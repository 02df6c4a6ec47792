"""Reads the HCL expressions that a fix copies, and wraps them in new code."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from checker.edits import NoPatchError
from checker.edits.alignment import aligned
from checker.edits.changes import Edit, indentation
from checker.edits.hcl_text import moved
from checker.edits.values import Code, NewValue, hcl, hcl_key, is_one_of
from checker.graph import SourceFile, Value
from checker.terraform.source.slots import Merge
from checker.terraform.syntax import parse_expression
from checker.terraform.syntax.nodes import Block, Call, Conditional, Expression, dotted_name, uses_name, walk

_UNIT = "  "


def parse_code(text: str) -> Expression:
    return parse_expression(SourceFile(Path(), f"{text}\n"))  # a heredoc needs its last line to end


def is_per_instance(expression: Expression) -> bool:
    """Whether it is valid only inside a block with `count` or `for_each`."""
    return uses_name(expression, "each", "count")


def with_references(code: str, new_names: Mapping[str, str]) -> str:
    """The code with some references, such as `each.key`, replaced."""
    for each in sorted(walk(parse_code(code)), key=lambda each: -each.span.start):
        if new := new_names.get(dotted_name(each)):
            code = code[: each.span.start] + new + code[each.span.end :]
    return code


def copied(block: Block, name: str) -> Code | None:
    """An argument's expression as it is written, without its comments."""
    attribute = block.body.attributes.get(name)
    return replace(moved(attribute.span, attribute.expression.span), above=(), beside="") if attribute else None


def operand(expression: Expression, text: str = "") -> str:
    """Its text, in parentheses if a comparison or a conditional would otherwise split it."""
    text = text or expression.span.text
    return f"({text})" if isinstance(expression, Conditional) else text


def loop_source(collection: str) -> str:
    """The `in` clause of a loop. `terraform fmt` takes `in` before a parenthesis for a function's name."""
    return f"in{collection}" if collection.startswith("(") else f"in {collection}"


def add_by_merge(holder: Merge, entries: Mapping[str, NewValue]) -> Edit:
    """Adds entries to a map where it is used, so that its definition stays as it is."""
    written, indent = holder.expression, indentation(holder.span)
    text = operand(written)
    if "\n" in text and any(_extends(holder.value.at(name), new) for name, new in entries.items()):
        raise NoPatchError("the map is made by a long expression that the patch would repeat; move it to a local")
    if _is_collection(holder.value, entries):
        code = _in_members(text, holder.value, entries, indent)
    else:
        added = _additions(text, holder.value, entries, indent)
        is_merge = isinstance(written, Call) and written.name == "merge" and not written.expand_last
        if is_merge and not text[:-1].endswith((",", " ", "\n", "(")):
            code = f"{text[:-1]}, {added})"
        else:
            code = f"merge({written.span.text}, {added})"
    return Edit(holder.span, aligned(code), is_hcl=True)


def _extends(present: Value, new: NewValue) -> bool:
    return isinstance(new, Mapping) and bool(present.entries)


def _is_collection(value: Value, entries: Mapping[str, NewValue]) -> bool:
    """Whether it is a map of objects, such as node groups, and the new entries go inside some of them."""
    are_members = all(name in value.entries and isinstance(new, Mapping) for name, new in entries.items())
    return are_members and all(isinstance(member.data, Mapping) for member in value.entries.values())


def _additions(text: str, value: Value, entries: Mapping[str, NewValue], indent: str) -> str:
    """The second argument of `merge`. As that is shallow, a map that is there already gets a `merge` of its own."""
    added = dict(entries)
    for name, new in entries.items():
        if isinstance(new, Mapping) and _extends(value.at(name), new):
            inner = f"{text}.{name}" if hcl_key(name) == name else f"{text}[{hcl_key(name)}]"
            added[name] = Code(f"merge({inner}, {_additions(inner, value.at(name), new, indent + _UNIT)})")
    return hcl(added, indent)


def _in_members(text: str, value: Value, entries: Mapping[str, NewValue], indent: str) -> str:
    """Loops, not indexes, since a member may be absent in another environment."""
    names_by_code: dict[str, list[str]] = {}
    overrides = False
    for name, new in entries.items():
        assert isinstance(new, Mapping)
        names_by_code.setdefault(_additions("group", value.at(name), new, indent + _UNIT), []).append(name)
        overrides = overrides or any(not value.at(name, key).is_unset for key in new)

    def loop(added: str, condition: str = "") -> str:
        source = loop_source(text)
        return f"{{\n{indent}{_UNIT}for name, group {source} : name => merge(group, {added}){condition}\n{indent}}}"

    # A loop without a condition also reaches members that are added later, so it must override no setting.
    if len(entries) == len(value.entries) and len(names_by_code) == 1 and not overrides:
        return loop(*names_by_code)
    loops = (loop(added, f" if {is_one_of('name', names)}") for added, names in names_by_code.items())
    return f"merge({text}, {', '.join(loops)})"
