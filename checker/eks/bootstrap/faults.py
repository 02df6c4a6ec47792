"""Every fault in how a node source starts: now, before the change, and after a move to AL2023."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from checker.eks.boot_faults import BootFault
from checker.eks.bootstrap.al2023 import table
from checker.eks.bootstrap.dropped_settings import dropped_settings, reaches
from checker.eks.bootstrap.hazards import hazards
from checker.eks.bootstrap.join_faults import join_faults
from checker.eks.bootstrap.start import Start
from checker.eks.model import NodeSource
from checker.eks.module_groups import module_group

_FOLLOW_FROM_JOINING = ("unread-part", "no-startup-taint")
"""Faults that would only say again why the nodes cannot join."""


def faults_of(node: NodeSource, replaced: Sequence[NodeSource], at_base: NodeSource | None) -> list[BootFault]:
    predecessors = replaced if node.change == "new" else [node]
    earlier = [Start(each, each.boot_before, each.before) for each in predecessors if each.boot_before]
    if at_base and earlier:
        earlier[0].group = module_group(at_base)  # with the arguments that it had then
    found = _faults(Start(node, node.boot, node.imds), earlier)
    if node.change is None:
        return found
    if node.change == "new" or not earlier:
        return [replace(fault, is_new=True) for fault in found]
    old = {_identity(fault) for fault in _faults(earlier[0], ())} if found else set()
    return [replace(fault, is_new=fault.is_lost_now or _identity(fault) not in old) for fault in found]


def forecast(node: NodeSource) -> list[BootFault]:
    today = Start(node, node.boot, node.imds)
    named = node.boot.named_family and "AL2023"
    boot = replace(node.boot, family="AL2023", named_family=named, alias_family=None, is_family_assumed=False)
    moved = Start(node, boot, node.on_al2023 or node.imds)
    known = {_identity(fault) for fault in _faults(today, ())}
    found = _faults(moved, ())
    if _is_written_by_module(today):
        # Today's user data then tells only what its scripts would meet.
        found = [*_arguments_left_behind(today), *hazards(moved)]
    return [fault for fault in found if _identity(fault) not in known]


def _faults(start: Start, earlier: Sequence[Start]) -> list[BootFault]:
    joining = list(join_faults(start))
    if any(fault.kind == "wrong-family" for fault in joining):
        return joining  # none of the user data is read, so nothing in it matters
    distinct = {_identity(fault): fault for fault in joining}
    for fault in (*dropped_settings(start, earlier), *hazards(start)):
        if not (joining and fault.kind in _FOLLOW_FROM_JOINING):
            distinct.setdefault(_identity(fault), fault)
    return list(distinct.values())


def _identity(fault: BootFault) -> tuple[str, str]:
    return fault.kind, fault.word


def _is_written_by_module(start: Start) -> bool:
    """Whether a module would write other user data for another ami_type."""
    group, node = start.group, start.node
    if not (group and group.follows_ami_type and node.template and node.resource):
        return False
    is_overridden = any(
        group.argument(name).is_given for name in ("user_data_template_path", "userdata_override_base64")
    )
    return node.template.module == node.resource.module and not is_overridden


def _arguments_left_behind(start: Start) -> Iterator[BootFault]:
    for name in start.argument_names:
        instead = table().arguments[name].instead
        if instead and start.group and reaches(start.texts_of(name), start.user_data):
            yield BootFault(
                effect="setting_dropped",
                kind="ignored-argument",
                word=name,
                summary=f"the module ignores {name}",
                advice=instead,
                symptom="",
                span=start.argument_place(name),
            )
