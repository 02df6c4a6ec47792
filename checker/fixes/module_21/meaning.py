"""Checks that a rewritten call asks version 21 for what the old one asked of version 20.

It compares values, so it does not depend on how the edits were made.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from checker.fixes.module_21.calls import OLD, CallUse, InputObject, WrittenCall
from checker.fixes.module_21.members import OPTIONS, SCRIPT, SCRIPT_PARTS, Member, old_defaults
from checker.fixes.module_21.shapes import members_of
from checker.graph import UNSET, Value, wrap


def unintended(call: WrittenCall, members: Sequence[Member], old: CallUse, new: CallUse) -> Iterator[str]:
    """The dotted paths of the inputs that would not have the meant value."""
    own = [member for member in members if member.use is old]
    taken = old.inputs(OLD)
    for member in own:
        if member.is_entry:
            name = member.position.holder.removesuffix(".*")
            found = [value for key, value in members_of(new.arguments.at(name)) if key == member.name]
            if not member.exists and not found:
                continue
            path, actual, skipped = f"{name}.{member.name}.", found[-1] if found else UNSET, set()
        else:
            path, actual = "", new.arguments
            skipped = {*call.own_arguments, *(each.position.holder.removesuffix(".*") for each in own)}
            if not call.block:  # Terragrunt also passes inputs that the module does not take
                read = {key for key in member.own.entries if taken.taken("", key)}
                member = Member(
                    old, member.position, "", Value({key: member.at(key) for key in read}), kept=member.kept
                )
                skipped |= {key for key in actual.entries if not member.position.inputs.taken("", key)}
        meant, defaults = _meant(member), old_defaults(member.position)
        for key in dict.fromkeys((*meant, *actual.entries)):
            wanted = meant.get(key, UNSET)
            if wanted.is_unset and key in defaults and actual.at(key).is_given | (actual.at(key).data in (False, 0)):
                wanted = wrap(defaults[key])
            if key not in skipped and not _agrees(wanted, actual.at(key), member.position, key):
                yield path + key


def _meant(member: Member) -> dict[str, Value]:
    found = _renamed(member.value, member.position)
    for name, value in member.kept.items():
        found[name] = wrap({**member.at(name).entries, **value} if name == OPTIONS else value)
    if member.moves_script:
        found[SCRIPT_PARTS] = wrap([{"content_type": "text/x-shellscript", "content": found.pop(SCRIPT)}])
    return found


def _renamed(value: Value, position: InputObject | None) -> dict[str, Value]:
    found = {}
    for key, entry in value.entries.items():
        if path := position.new_path(key) if position else [key]:
            found[path[0]] = Value({path[1]: entry}) if path[1:] else entry
    return found


def _agrees(meant: Value, actual: Value, outer: InputObject | None, key: str) -> bool:
    """An unknown value may come from the module's own outputs, so it only has to stay unknown or be given."""
    if meant.is_unknown or actual.is_unknown:
        return not (meant.is_unset or actual.is_unset) and (meant.is_unknown or bool(actual.refs))
    if meant.text is not None or actual.text is not None:
        return meant.text == actual.text
    if outer and outer.needs_null(key) and not meant.is_given:
        return actual.is_unset
    position = outer.inner(key) if outer else None
    if isinstance(meant.data, list) or (outer and position and outer.kind(key) in ("map", "list")):
        pairs = [_in_order(value, key) for value in (meant, actual)]
        return len(pairs[0]) == len(pairs[1]) and all(
            _agree(old, new, position) for old, new in zip(*pairs, strict=True)
        )
    return _agree(meant, actual, position)


def _agree(meant: Value, actual: Value, position: InputObject | None) -> bool:
    if not (isinstance(meant.data, Mapping) and isinstance(actual.data, Mapping)):
        if meant.entries or actual.entries:
            return meant.is_unknown and actual.is_unknown
        return not (meant.is_given or actual.is_given) or _agrees(meant, actual, None, "")
    wanted = _renamed(meant, position)
    return all(_agrees(wanted.get(key, UNSET), actual.at(key), position, key) for key in {*wanted, *actual.entries})


def _in_order(collection: Value, key: str) -> list[Value]:
    """As Terraform reads them. Taints have no order."""
    members = collection.elements or [value for _, value in sorted(collection.entries.items())]
    if key == "taints":
        return sorted(members, key=lambda taint: (taint.at("key").known_text, taint.at("effect").known_text))
    return members
