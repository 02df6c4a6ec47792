"""The edits that move one call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from checker.community import aws_eks
from checker.edits import NoPatchError
from checker.edits.changes import Edit
from checker.edits.operations import Operation, Remove, Rename, entry_of
from checker.edits.values import Code
from checker.fixes.module_21.calls import NEW, OLD, CallUse, UpgradeDraft, WrittenCall
from checker.fixes.module_21.cluster import cluster_arguments
from checker.fixes.module_21.folding import MemberMap, entry_changes
from checker.fixes.module_21.karpenter import karpenter_arguments
from checker.fixes.module_21.members import Member, examine
from checker.fixes.module_21.shapes import key_operations
from checker.fixes.module_21.text import additions, rewrite
from checker.fixes.module_21.unit_inputs import changed_inputs, exposing, imported_inputs, last_object, merging
from checker.fixes.module_21.versions import move_module
from checker.graph import Span
from checker.terraform.source.terragrunt import Unit
from checker.terraform.syntax import nodes, parse_part
from checker.terraform.syntax.nodes import Block, Object

_FOLDED = ("eks_managed_node_groups", "self_managed_node_groups", "fargate_profiles", "cluster_addons")
_OLD_RANGE, _RANGE = "cluster_service_ipv4_cidr", "cluster_service_cidr"
_HolderChanges = dict[Block | Object, tuple[dict[str, Code], list[Operation]]]
"""For each place where arguments are written, the entries to add and the operations on those that it has."""


def rewrite_calls(uses: Iterable[CallUse], draft: UpgradeDraft) -> list[tuple[WrittenCall, list[Member]]]:
    """Gives each call that moves, with what was worked out for its groups and add-ons."""
    by_place: dict[Span, list[CallUse]] = {}
    refused: dict[str, CallUse] = {}
    for use in uses:
        if reason := _why_not(use):
            refused.setdefault(reason, use)
        elif use.major == OLD:
            by_place.setdefault(use.written_at, []).append(use)
    for reason, use in refused.items():
        draft.refuse(use.written_at, f"{use.address or 'the unit'} {reason}")
    found = []
    for place, alike in by_place.items():
        call = WrittenCall(alike, draft)
        try:
            found.append((call, _rewrite(call)))
        except NoPatchError as error:
            draft.refuse(place, str(error))
    return found


def _why_not(use: CallUse) -> str:
    subfolder, removed = use.module.subfolder, aws_eks.upgrades()[NEW].removed_submodules
    if use.major is not None and use.major >= NEW:
        return ""
    if use.major != OLD:
        now = f"is on version {use.major}" if use.major else "has no version that can be read"
        return f"{now}. Move it to {OLD} by hand first, which takes several applies"
    if subfolder in removed:
        return f"calls {subfolder}, which has no equivalent in version {NEW}: {removed[subfolder]}"
    if subfolder not in aws_eks.SUBMODULES:
        return f"calls {subfolder}, which hopcheck does not model"
    if not use.written_at.file.owned:
        return "is inside a downloaded module, so upgrade that module"
    if unread := next((each for each in use.graph.assignments.sets if each.unreadable and not use.block), None):
        return f"may get old inputs from {unread.origin}, and {unread.unreadable}"
    return "is written in JSON, which this strategy does not edit" if use.written_at.file.is_json else ""


def _rewrite(call: WrittenCall) -> list[Member]:
    if imported := imported_inputs(call):
        call.imported = imported
        call.holders.append(imported)
    if not call.holders:
        raise NoPatchError("the unit's inputs are not written out as an object")
    for use in call.uses:
        move_module(use, call.draft)
    _check_readers(call)
    position = call.position
    own = [Member(use, position, use.address or "the unit", use.arguments, exists=use.exists) for use in call.uses]
    for member in own:
        examine(call, member)
    members = list(own)
    if call.part == "cluster":
        arguments = cluster_arguments(call)
        for name in _FOLDED:
            folding = MemberMap(call, position, name)
            members += folding.members
            call.draft.edits += folding.edits()
    else:
        arguments = karpenter_arguments(call) if call.part == "karpenter" else _service_range(call)
    arguments |= _inherited_inputs(call)
    call.own_arguments.update(arguments)
    planned: _HolderChanges = {}
    for holder in call.holders:
        added: dict[str, Code] = {}
        if call.part in ("cluster", "karpenter") or holder is not call.holders[0]:
            operations = key_operations(holder, position, [use.arguments for use in call.uses], (*_FOLDED, *arguments))
        else:
            operations, added = entry_changes(holder, position, own, {})
        for name in _FOLDED if call.part == "cluster" else ():
            if (entry := entry_of(holder, name)) and position.new_path(name) != [name]:
                operations.append(Rename(entry.span, position.new_path(name)[0]))
        if holder is call.holders[0]:
            operations += _settings(call, arguments, added)
        planned[holder] = added, operations
    unit = call.uses[0].graph.unit
    if unit and imported:
        _pass_on_imported(call, unit, imported, planned)
    for holder, (added, operations) in planned.items():
        call.draft.edits += additions(holder, added, operations)
    if unit and imported:
        call.draft.edits += exposing(unit, call.draft.edits)
    return members


def _pass_on_imported(call: WrittenCall, unit: Unit, imported: Object, planned: _HolderChanges) -> None:
    """Turns the edits of the imported inputs into new entries at the end of the unit's own."""
    edits = additions(imported, *planned.pop(imported))
    lists: list[list[Any]] = [call.draft.edits, *(operations for _, operations in planned.values())]
    for pending in lists:
        for edit in [each for each in pending if isinstance(each, Edit) and imported.span.covers(each.span)]:
            pending.remove(edit)
            edits.append(edit)
    entries = changed_inputs(call, imported, edits)
    if last := last_object(unit):
        planned[last] = entries | planned[last][0], planned[last][1]
    elif entries:
        call.draft.edits += merging(unit, entries)


def _settings(call: WrittenCall, arguments: dict[str, Code], added: dict[str, Code]) -> Iterable[Operation]:
    """Sets each argument where it is written, or adds it. A null goes in the unit, to override an included file."""
    for name, code in arguments.items():
        entry = entry_of(call.holders[0], name) if code.text == "null" else call.entry(name)
        if entry is None:
            added[name] = code
        else:
            yield Remove(entry.span) if code.text == "null" else rewrite(entry.value.span, code.text)


def _inherited_inputs(call: WrittenCall) -> dict[str, Code]:
    """Terragrunt passes inputs that the module does not take. Version 21 takes some of those."""
    use = call.uses[0]
    old, new = use.inputs(OLD), use.inputs(NEW)
    renamed = {
        call.position.new_path(name)[0]
        for name in use.arguments.entries
        if old.taken("", name) and call.position.new_path(name)
    }
    names = [name for name in use.arguments.entries if new.taken("", name) and not old.taken("", name)]
    comment = (f"# Version {OLD} ignored this input. Version {NEW} would use it.",)
    return {name: Code("null", above=comment) for name in names if name not in renamed and not call.block}


def _service_range(call: WrittenCall) -> dict[str, Code]:
    """Version 21 takes the service range of a group's submodule under one name only."""
    is_off = all(value.boolean is False for value in call.values("create"))
    if is_off or call.part == "fargate" or call.entry(_RANGE):
        return {}
    if old := call.entry(_OLD_RANGE):
        return {_RANGE: Code(old.value.span.text)}
    if not all(value.is_given for value in call.values(_RANGE)):
        call.draft.refuse(call.span, f"version {NEW} needs {_RANGE}, which the cluster's module has as an output")
    return {}


def _check_readers(call: WrittenCall) -> None:
    """Looks for uses of removed outputs and, in a unit's generated code, of removed inputs."""
    use = call.uses[0]
    if call.block and use.caller:
        texts = list(use.caller.module.texts.values())
        reads = [read for text in texts for read in _removed_outputs(parse_part(text), call.block.labels[0])]
    else:
        top = use.graph.top.module
        texts = [text for text in top.texts.values() if text.file in use.graph.evaluation.own_files]
        for name, block in top.variables.items():
            if any(text.covers(block.span) for text in texts) and use.inputs(NEW).taken("", name):
                call.draft.refuse(block.span, f"version {NEW} declares the variable {name} too, so rename this one")
        changes = call.position.changes
        reads = [
            (each.span, each.name)
            for text in texts
            for each in nodes.walk_body(parse_part(text), "var.")
            if isinstance(each, nodes.GetAttribute) and nodes.dotted_name(each.target) == "var"
            if each.name in changes.renamed or each.name in changes.removed
        ]
    for span, name in reads:
        call.draft.refuse(span, f"this reads {name}, which version {NEW} does not have")


def _removed_outputs(body: nodes.Body, label: str) -> Iterator[tuple[Span, str]]:
    """Uses such as `module.eks.eks_managed_node_groups["main"].platform`, also through the variable of a loop."""
    module, removed = f"module.{label}", aws_eks.changes(NEW, "managed").removed_outputs
    for each in nodes.walk_body(body, module):
        if isinstance(each, nodes.GetAttribute | nodes.Splat):
            steps = each.steps if isinstance(each, nodes.Splat) else (each.name,)
            names = [step for step in steps if isinstance(step, str) and step in removed]
            if names and module in map(nodes.dotted_name, nodes.walk(each.target)):
                yield each.span, names[0]
        elif isinstance(each, nodes.For) and module in map(nodes.dotted_name, nodes.walk(each.collection)):
            reads = {f"{each.value_name}.{name}": name for name in removed}
            yield from ((read.span, name) for read in nodes.walk(each) if (name := reads.get(nodes.dotted_name(read))))
