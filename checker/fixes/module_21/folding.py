"""Rewrites a map of groups, add-ons or Fargate profiles, with the shared and the old defaults in each entry."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from checker.common.patterns import regex
from checker.community import aws_eks
from checker.edits import NoPatchError, hcl_text
from checker.edits.changes import Edit, indentation, starts_line
from checker.edits.operations import Entry, Operation, Remove, Rename, edits_of
from checker.edits.values import Code, inline
from checker.fixes.module_21.calls import CallUse, InputObject, WrittenCall
from checker.fixes.module_21.members import (
    NOT_INHERITED,
    OPTIONS,
    SCRIPT,
    SCRIPT_PARTS,
    Member,
    examine,
    kept_code,
    kept_options,
    members_in,
    old_defaults,
)
from checker.fixes.module_21.shapes import converted_entry, key_operations, maps_of_converted, members_of, without
from checker.fixes.module_21.text import (
    ExpressionOrText,
    additions,
    entries_of,
    extended,
    loop_text,
    merge_text,
    object_text,
    operand,
    rewrite,
    text_of,
)
from checker.graph import UNSET, Span, Value
from checker.terraform.language import evaluate
from checker.terraform.syntax import nodes
from checker.terraform.syntax.literals import BLOCK_COMMENT, LINE_COMMENT
from checker.terraform.syntax.nodes import Block, Expression, Object

_COMMENT = regex(f"{BLOCK_COMMENT}|{LINE_COMMENT}")
"""The syntax tree has no comments, so they are read from the gaps between its entries."""


class NotInPlaceError(NoPatchError):
    """An entry's own text cannot take what it needs."""


def kept_by_all(members: Sequence[Member]) -> dict[str, Any]:
    """The values to write into an entry that makes several members. They must all agree."""
    found: dict[str, Any] = {}
    for member in members:
        for name, value in member.kept.items():
            if found.setdefault(name, value) != value:
                raise NotInPlaceError(f"the groups that it makes need different values of {name}, so write those down")
    if len({member.moves_script for member in members if member.at(SCRIPT).is_given}) > 1:
        raise NotInPlaceError(f"only some of the groups that it makes must move their {SCRIPT}")
    return found


def entry_changes(
    holder: Block | Object, position: InputObject, members: Sequence[Member], inherited: Mapping[str, Entry]
) -> tuple[list[Operation], dict[str, Code]]:
    """The operations on the keys of one entry, or of a submodule's call, and the keys to add."""
    own, seen, kept = entries_of(holder) or {}, [member.value for member in members], kept_by_all(members)
    replacements = {
        name: _replacement(members, name, kept, entry.value) for name, entry in {**inherited, **own}.items()
    }
    operations = key_operations(holder, position, seen, [name for name in own if replacements[name]])
    for name, entry in own.items():
        if new := replacements[name]:
            operations += [rewrite(entry.value.span, new[1]), *([Rename(entry.span, new[0])] if new[0] != name else [])]
    added = {}
    for name, entry in inherited.items():
        values = [member.at(name) for member in members]
        if name not in own and (new := replacements[name] or converted_entry(position, name, entry.value, values)):
            comments = hcl_text.moved(entry.span, entry.value.span)
            added[new[0]] = Code(new[1], above=comments.above, beside=comments.beside)
    added |= {name: kept_code(position, name, value) for name, value in kept.items() if name not in replacements}
    return operations, added


def _replacement(
    members: Sequence[Member], name: str, kept: Mapping[str, Any], written: ExpressionOrText
) -> tuple[str, str] | None:
    """The new key and text of a value that is null, incomplete, or ignored by version 21. None for any other."""
    if name == SCRIPT and any(member.moves_script for member in members):
        part = object_text({"content_type": Code('"text/x-shellscript"'), "content": Code(text_of(written))})
        return SCRIPT_PARTS, f"[{part}]"
    if name not in kept:
        return None
    if name == OPTIONS:
        if not isinstance(written, Object):
            return name, merge_text(object_text(kept_options(kept[name])), text_of(written))
        return name, extended(written, kept_options(kept[name]))
    if isinstance(written, nodes.Literal):
        return name, inline(kept[name])
    if any(member.at(name).is_given for member in members if name in member.kept):
        raise NotInPlaceError(f"its {name} must become {inline(kept[name])}, so write that down")
    return name, f"coalesce({text_of(written)}, {inline(kept[name])})"


class MemberMap:
    def __init__(self, call: WrittenCall, outer: InputObject, name: str) -> None:
        """`name` is that of the map in version 20."""
        self._call = call
        position = outer.inner(outer.new_path(name)[0])
        assert position is not None
        self._position = position
        self._groups = call.entry(name)
        shared_name = next((each for each, groups in aws_eks.SHARED_DEFAULTS.items() if groups == name), "")
        self._defaults = call.entry(shared_name)
        self._word = {"addon": "addon", "fargate": "profile"}.get(position.part, "group")
        self.members: list[Member] = []
        for use in call.uses:
            collection, shared = use.arguments.at(name), use.arguments.at(shared_name) if shared_name else UNSET
            if use.exists and position.part != "addon":
                self._refuse_unknown(use, name, collection, shared)
            self.members += members_in(use, position, collection, shared)
        self.members += self._idle_members(shared_name)
        for member in self.members:
            examine(call, member)

    def _refuse_unknown(self, use: CallUse, name: str, collection: Value, shared: Value) -> None:
        call, variables = self._call, use.graph.top.module.variables
        if shared.is_unknown:
            call.draft.refuse(call.place(shared), f"the defaults of {name} are unknown: {shared.unknown_reason}")
        if collection.is_unknown and not members_of(collection):
            call.draft.refuse(call.place(collection), f"{name} is unknown: {collection.unknown_reason}")
        elif self._position.part == "managed" and not (collection.is_given or shared.at("ami_type").is_given):
            # The real groups are then likely to be given elsewhere, and one without ami_type would be replaced.
            for variable, block in variables.items() if use.block else ():
                if collection.span and block.span.covers(collection.span):
                    reason = f"no group was found, since var.{variable} has only its default. Pass --var-file"
                    call.draft.refuse(collection.span, reason)

    def _idle_members(self, shared_name: str) -> Iterator[Member]:
        """Members in a branch that no environment takes. They must still be valid when somebody switches them on."""
        use, names = self._call.uses[0], {member.name for member in self.members}
        pending = [self._groups.value] if self._groups else []
        while pending:
            for piece in self._call.pieces(pending.pop(), only_own=False):
                if isinstance(piece, nodes.Conditional):
                    pending += (piece.then, piece.otherwise)
                elif isinstance(piece, Object):
                    shared = use.arguments.at(shared_name) if shared_name else UNSET
                    for name, own in evaluate(piece, use.scope).entries.items():
                        if name not in names and not own.is_unknown:
                            yield Member(use, self._position, name, own, shared, exists=False)

    def edits(self) -> list[Edit]:
        """The caller renames the map, and removes the shared defaults."""
        if self._groups is None:
            return []
        try:
            edits = self._in_place(self._groups)
        except NotInPlaceError:
            edits = [rewrite(self._groups.value.span, self._loop(self._groups))]
        return [*self._stray_comments(self._groups, "".join(edit.text for edit in edits)), *edits]

    def _stray_comments(self, groups: Entry, written: str) -> list[Edit]:
        """The comments on the shared defaults that found no place in a group go above the map."""
        if self._defaults is None or not starts_line(groups.span):
            return []
        whole, value = self._defaults.span, self._defaults.value
        spans = [entry.span for entry in (entries_of(value) or {}).values()] or [value.span]
        starts, ends = [whole.start, *(span.end for span in spans)], [*(span.start for span in spans), whole.end]
        between = [whole.file.text[start:end] for start, end in zip(starts, ends, strict=True)]
        comments = [*hcl_text.comments_above(whole)[1], *map(str.rstrip, _COMMENT.findall("\n".join(between)))]
        comments.append(hcl_text.comment_beside(whole))
        start = hcl_text.comments_above(groups.span)[0]
        lines = "".join(f"{indentation(groups.span)}{each}\n" for each in comments if each not in written)
        return [Edit(Span(groups.span.file, start, start), lines, is_hcl=True)] if lines else []

    def _in_place(self, groups: Entry) -> list[Edit]:
        written: list[tuple[str | None, Expression]] = []
        for piece in self._call.pieces(groups.value, only_own=True):
            if isinstance(piece, Object):
                written += ((str(k.value) if isinstance(k, nodes.Literal) else None, v) for k, v in piece.items)
            elif isinstance(piece, nodes.For) and piece.key and not piece.grouped:
                written.append((None, piece.value))
            else:
                raise NotInPlaceError
        named = {name for name, _ in written}
        edits = []
        for name, entry in written:
            members = [each for each in self.members if each.name == name or (name is None and each.name not in named)]
            edits += self._entry_edits(entry, members or [self._future_member()])
        return edits

    def _future_member(self) -> Member:
        """A member that a loop or a variable may make later."""
        member = Member(self._call.uses[0], self._position, "", UNSET, exists=False)
        member.kept = {key: old for key, old in old_defaults(self._position).items() if key != "enable_efa_only"}
        return member

    def _entry_edits(self, entry: Expression, members: Sequence[Member]) -> list[Edit]:
        """An entry may merge other maps, but only its last one, which is its own, can change."""
        *bases, target = self._call.pieces(entry, only_own=True)
        if not isinstance(target, Object) or entries_of(target) is None:
            raise NotInPlaceError
        based = self._unchanged_keys(bases, members, target)
        inherited, shared = {}, self._defaults.value if self._defaults else None
        if shared and (literal := entries_of(shared)) is not None:
            inherited = {key: each for key, each in literal.items() if key not in (*NOT_INHERITED, *based)}
            self._check_movable(shared, target)
        elif shared:
            if "\n" in shared.span.text or self._unchanged_keys([shared], members, target) & set(NOT_INHERITED):
                raise NotInPlaceError
            self._check_movable(shared, entry)
        operations, added = entry_changes(target, self._position, members, inherited)
        edits = additions(target, added, operations)
        if shared is None or entries_of(shared) is not None:
            return edits
        inside = [edit for edit in edits if entry.span.covers(edit.span)]
        text = f"merge({shared.span.text}, {text_of(entry, inside)})"
        return [*(edit for edit in edits if edit not in inside), rewrite(entry.span, text)]

    def _unchanged_keys(self, maps: Sequence[Expression], members: Sequence[Member], target: Object) -> set[str]:
        """The keys of some maps that an entry reads. Those that the entry does not overrule must need no change."""
        found: dict[str, Entry] = {}
        for piece in (piece for each in maps for piece in self._call.pieces(each, only_own=False)):
            if (entries := entries_of(piece)) is None:
                raise NotInPlaceError
            found |= entries
        for name in found.keys() - (entries_of(target) or {}).keys():
            values = [member.at(name) for member in members]
            converted = converted_entry(self._position, name, "value", values)
            if converted != (name, "value") or _replacement(members, name, kept_by_all(members), "value"):
                raise NotInPlaceError
        return set(found)

    def _check_movable(self, shared: Expression, target: Expression) -> None:
        """A local cannot read `each`, `count`, or Terragrunt's dependencies, which included inputs may hold."""
        assert self._groups is not None
        is_bound = nodes.uses_name(shared, "each", "count", "dependency", "include")
        if is_bound and not self._groups.span.covers(target.span):
            raise NotInPlaceError

    def _loop(self, groups: Entry) -> str:
        """Leaves the entries as they are, and converts each on its way into the module."""
        word, position, members = self._word, self._position, self.members or [self._future_member()]
        if any(member.moves_script for member in members):
            raise NoPatchError(f"a group on AL2023 has {SCRIPT}. Write its ami_type, and use {SCRIPT_PARTS} first")
        defaults = old_defaults(position)
        # A later entry gets the old defaults too, also those that no present one needs.
        names = [name for name in defaults if name != "enable_efa_only" or any(name in m.kept for m in members)]
        if not any("resolve_conflicts_on_create" in member.kept for member in members):
            names = [name for name in names if name != "resolve_conflicts_on_create"]
        given = [self._shared_text()] if self._defaults else []
        names = [name for name in names if not (given and all(name in m.shared.entries for m in members))]
        under = [object_text({name: kept_code(position, name, defaults[name]) for name in names})] if names else []
        converted = maps_of_converted(word, position, [member.value for member in members])
        if overrides := self._overrides(members, defaults):
            converted.append(object_text(overrides))
        source = operand(groups.value)
        if given and converted != [word]:
            source = loop_text(f"name, {word} in {source}", f"name => {merge_text(*given, word)}")
            given = []
        maps = [*under, *given, *converted]
        return (
            text_of(groups.value)
            if maps == [word]
            else loop_text(f"name, {word} in {source}", f"name => {merge_text(*maps)}")
        )

    def _shared_text(self) -> str:
        assert self._defaults is not None
        written = self._defaults.value
        if (entries := entries_of(written)) is not None:
            return text_of(written, edits_of(Remove(entries[key].span) for key in NOT_INHERITED if key in entries))
        unread = [key for key in NOT_INHERITED if any(key in member.shared.entries for member in self.members)]
        return without(operand(written), unread) if unread else text_of(written)

    def _overrides(self, members: Sequence[Member], defaults: Mapping[str, Any]) -> dict[str, Code]:
        """For the values that differ from group to group, and those that an entry gives as null or only in part."""
        found = {}
        for name in dict.fromkeys(name for member in members for name in member.kept):
            special = [
                m for m in members if name in m.kept and (name in m.value.entries or m.kept[name] != defaults.get(name))
            ]
            if not special:
                continue
            by_name = {
                member.name: kept_by_all([m for m in special if m.name == member.name])[name] for member in special
            }
            own, comment = f"{self._word}.{name}", kept_code(self._position, name, special[0].kept[name]).above
            if name == OPTIONS:
                text = f"try(\n  merge({inline(by_name)}[name], {own}),\n  {own},\n  {inline(defaults[name])},\n)"
            elif all(value == defaults.get(name) for value in by_name.values()):
                text = f"try(coalesce({own}), {inline(defaults[name])})"
            elif any(member.at(name).is_given for member in special):
                text = f"try({inline(by_name)}[name], {own}, {inline(defaults.get(name))})"
            else:
                text = f"try(coalesce({own}), {inline(by_name)}[name], {inline(defaults.get(name))})"
            found[name] = Code(text, above=comment)
        return found
