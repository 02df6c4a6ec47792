"""Adds entries to a map where it is used, by wrapping it in `merge`, so that its definition stays as it is."""

from __future__ import annotations

from collections.abc import Mapping

from checker.edits import NoPatchError
from checker.edits.alignment import aligned
from checker.edits.changes import Edit, indentation
from checker.edits.expressions import loop_source, operand
from checker.edits.values import Code, NewValue, hcl, hcl_key, is_one_of
from checker.graph import Value
from checker.terraform.source.slots import Merge
from checker.terraform.syntax.nodes import Call

_UNIT = "  "


def add(holder: Merge, entries: Mapping[str, NewValue]) -> Edit:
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
