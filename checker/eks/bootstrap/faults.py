"""Every fault in how a node source starts: now, before the change, and after a move to AL2023."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from checker.eks.bootstrap.al2023 import table
from checker.eks.bootstrap.dropped_settings import dropped_settings, reaches
from checker.eks.bootstrap.hazards import hazards
from checker.eks.bootstrap.join_faults import join_faults
from checker.eks.bootstrap.model import boot_fault
from checker.eks.bootstrap.start import NodeStartup
from checker.eks.faults import Fault
from checker.eks.verdicts import Assessment

_FOLLOW_FROM_JOINING = ("unread-part", "no-startup-taint")
"""These are left out when the nodes cannot join, since they would only repeat that fault."""


def faults_on_al2023(today: NodeStartup) -> list[Fault]:
    node = today.node
    named = node.boot.named_family and "AL2023"
    boot = replace(node.boot, family="AL2023", named_family=named, alias_family=None, is_family_assumed=False)
    moved = NodeStartup(node, boot, node.on_al2023 or node.imds)
    known = {_identity(fault) for fault in _faults(today, ())}
    # A module writes other user data for AL2023, so only the hazards of today's scripts carry over.
    found = [*_arguments_left_behind(today), *hazards(moved)] if _is_written_by_module(today) else _faults(moved, ())
    return [fault for fault in found if _identity(fault) not in known]


def faults_in_change(startup: NodeStartup, assessment: Assessment) -> list[Fault]:
    node = startup.node
    replaced = [each for each in assessment.removed if each.cluster is node.cluster]
    predecessors = replaced if node.change == "new" else [node]
    earlier = [NodeStartup(each, each.boot_before, each.before) for each in predecessors if each.boot_before]
    if earlier and (at_base := assessment.infrastructure.at_base(node)):
        earlier[0].group = at_base.module_group  # with the arguments that it had then
    found = _faults(startup, earlier)
    if node.change is None:
        return found
    if node.change == "new" or not earlier:
        return [replace(fault, introduced=True) for fault in found]
    old = {_identity(fault) for fault in _faults(earlier[0], ())} if found else set()
    return [replace(fault, introduced=_is_lost_now(fault) or _identity(fault) not in old) for fault in found]


def _faults(startup: NodeStartup, earlier: Sequence[NodeStartup]) -> list[Fault]:
    joining = list(join_faults(startup))
    if any(fault.kind == "wrong-family" for fault in joining):
        return joining  # none of the user data is read, so nothing in it matters
    distinct = {_identity(fault): fault for fault in joining}
    for fault in (*dropped_settings(startup, earlier), *hazards(startup)):
        if not (joining and fault.kind in _FOLLOW_FROM_JOINING):
            distinct.setdefault(_identity(fault), fault)
    return list(distinct.values())


def _is_lost_now(fault: Fault) -> bool:
    """A dropped setting is an error only if it took effect before this change."""
    return fault.fact == "setting_dropped" and fault.severity == "error"


def _identity(fault: Fault) -> tuple[str, str]:
    return fault.kind, fault.name


def _is_written_by_module(startup: NodeStartup) -> bool:
    """Whether a module would write other user data for another ami_type."""
    group, node = startup.group, startup.node
    if not (group and group.follows_ami_type and node.template and node.resource):
        return False
    is_overridden = any(
        group.argument(name).is_given for name in ("user_data_template_path", "userdata_override_base64")
    )
    return node.template.module == node.resource.module and not is_overridden


def _arguments_left_behind(startup: NodeStartup) -> Iterator[Fault]:
    for name in startup.argument_names:
        instead = table().arguments[name].instead
        if instead and reaches(startup.texts_of(name), startup.user_data):
            summary, span = f"the module ignores {name}", startup.argument_place(name)
            yield boot_fault("setting_dropped", "ignored-argument", name, span, summary, instead, symptom="")
