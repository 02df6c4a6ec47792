"""Every fault in how a node source starts: now, before the change, and after a move to AL2023."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from checker.eks.bootstrap.al2023 import table
from checker.eks.bootstrap.dropped_settings import dropped_settings, reaches
from checker.eks.bootstrap.hazards import hazards
from checker.eks.bootstrap.join_faults import join_faults
from checker.eks.bootstrap.model import Effect, boot_fault
from checker.eks.bootstrap.start import NodeStartup
from checker.eks.faults import Fault
from checker.eks.model import NodeSource
from checker.eks.module_groups import module_group
from checker.eks.verdicts import Assessment
from checker.graph import Note

_FOLLOW_FROM_JOINING = ("unread-part", "no-startup-taint")
"""Faults that would only say again why the nodes cannot join."""


def boot_faults(node: NodeSource, assessment: Assessment) -> list[Fault]:
    if not _has_something_to_read(node):
        return []
    replaced = [each for each in assessment.removed if each.cluster is node.cluster]
    past = assessment.infrastructure.past
    at_base = past.node(node.root, node.environment, node.address) if past else None
    return assessment.once((boot_faults, node), lambda: _faults_in_change(node, replaced, at_base))


def al2023_forecast(node: NodeSource) -> list[Fault]:
    """For AL2 nodes, the faults that they would gain if only their AMI family changed."""
    if not _has_something_to_read(node):
        return []
    return _forecast(node)


def as_one_fault(faults: Sequence[Fault], effect: Effect) -> Fault | None:
    """One finding for all the faults with an effect. It leads with the one that matters most."""
    found = [fault for fault in faults if fault.fact == effect]
    if not found:
        return None
    first, *others = sorted(found, key=lambda fault: (fault.severity != "error", not fault.introduced))
    return replace(
        first,
        name="",
        words=tuple(fault.name for fault in found),
        cause=_identity(first),
        notes=tuple(Note(f"{fault.summary}; {fault.caption}", fault.span) for fault in others),
        symptoms=tuple(dict.fromkeys(symptom for fault in (first, *others) for symptom in fault.symptoms)),
        grounds=tuple(f"{fault.kind} {fault.name}" for fault in found),
    )


def _has_something_to_read(node: NodeSource) -> bool:
    if node.boot.has_user_data or node.boot.named_family:
        return True
    group = module_group(node)
    return group is not None and (group.may_drop_arguments or not node.boot.merged_by)


def _faults_in_change(node: NodeSource, replaced: Sequence[NodeSource], at_base: NodeSource | None) -> list[Fault]:
    predecessors = replaced if node.change == "new" else [node]
    earlier = [NodeStartup(each, each.boot_before, each.before) for each in predecessors if each.boot_before]
    if at_base and earlier:
        earlier[0].group = module_group(at_base)  # with the arguments that it had then
    found = _faults(NodeStartup(node, node.boot, node.imds), earlier)
    if node.change is None:
        return found
    if node.change == "new" or not earlier:
        return [replace(fault, introduced=True) for fault in found]
    old = {_identity(fault) for fault in _faults(earlier[0], ())} if found else set()
    return [replace(fault, introduced=_is_lost_now(fault) or _identity(fault) not in old) for fault in found]


def _forecast(node: NodeSource) -> list[Fault]:
    today = NodeStartup(node, node.boot, node.imds)
    named = node.boot.named_family and "AL2023"
    boot = replace(node.boot, family="AL2023", named_family=named, alias_family=None, is_family_assumed=False)
    moved = NodeStartup(node, boot, node.on_al2023 or node.imds)
    known = {_identity(fault) for fault in _faults(today, ())}
    found = _faults(moved, ())
    if _is_written_by_module(today):
        # Today's user data then tells only what its scripts would meet.
        found = [*_arguments_left_behind(today), *hazards(moved)]
    return [fault for fault in found if _identity(fault) not in known]


def _faults(start: NodeStartup, earlier: Sequence[NodeStartup]) -> list[Fault]:
    joining = list(join_faults(start))
    if any(fault.kind == "wrong-family" for fault in joining):
        return joining  # none of the user data is read, so nothing in it matters
    distinct = {_identity(fault): fault for fault in joining}
    for fault in (*dropped_settings(start, earlier), *hazards(start)):
        if not (joining and fault.kind in _FOLLOW_FROM_JOINING):
            distinct.setdefault(_identity(fault), fault)
    return list(distinct.values())


def _is_lost_now(fault: Fault) -> bool:
    """A dropped setting is an error only if it took effect before this change."""
    return fault.fact == "setting_dropped" and fault.severity == "error"


def _identity(fault: Fault) -> tuple[str, str]:
    return fault.kind, fault.name


def _is_written_by_module(start: NodeStartup) -> bool:
    """Whether a module would write other user data for another ami_type."""
    group, node = start.group, start.node
    if not (group and group.follows_ami_type and node.template and node.resource):
        return False
    is_overridden = any(
        group.argument(name).is_given for name in ("user_data_template_path", "userdata_override_base64")
    )
    return node.template.module == node.resource.module and not is_overridden


def _arguments_left_behind(start: NodeStartup) -> Iterator[Fault]:
    for name in start.argument_names:
        instead = table().arguments[name].instead
        if instead and start.group and reaches(start.texts_of(name), start.user_data):
            yield boot_fault(
                effect="setting_dropped",
                kind="ignored-argument",
                word=name,
                summary=f"the module ignores {name}",
                advice=instead,
                symptom="",
                span=start.argument_place(name),
            )
