"""Turns on the launch template that a group's module offers."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.common.words import listed
from checker.community import aws_eks
from checker.edits import NoPatchError
from checker.edits.hcl_text import moved
from checker.edits.operations import Entry, Operation, Put, Remove, entry_of
from checker.edits.values import NewValue
from checker.eks.model import NodeSource
from checker.eks.nodes.options import TERRAFORM_NAMES, Wanted
from checker.fixes.context import Candidate, FixContext
from checker.fixes.nodes.settings import OptionSlots
from checker.fixes.nodes.snippets import module_disks
from checker.graph import Resource
from checker.terraform.source.slots import Merge, Site, Slot
from checker.terraform.syntax.nodes import Literal

_DISKS = "block_device_mappings"
_ONLY_IN_TEMPLATE = ("ami_id", _DISKS, "key_name", "network_interfaces", "placement", "vpc_security_group_ids")
_SWITCH = regex(r"create|use|enable")
_OTHER_SECURITY_GROUP = (
    "With its template, the module gives the nodes its own security group in place of the cluster's primary one. "
    "If rules refer to that one, set attach_cluster_primary_security_group = true."
)


def switched_on(context: FixContext, node: NodeSource, site: Site, wanted: Wanted) -> Iterator[Candidate]:
    tracer, group = context.tracer(node.graph), node.resource
    assert group is not None
    templates = list(site.instance.module.resources.get("aws_launch_template", {}))
    if len(templates) != 1:
        return
    template = tracer.site_in(site.instance, "aws_launch_template", templates[0], None)
    if "for_each" in template.block.body.attributes:  # it has no instance yet, and will use the group's key
        template = replace(template, frame=site.frame)
    slots = {
        option: tracer.slots(template, ("metadata_options", 0, TERRAFORM_NAMES[option]), merges=True)
        for option in wanted
    }
    costs = [_OTHER_SECURITY_GROUP, *_newly_applied(node)] if aws_eks.group_made_by(group.calls) else []
    switches = tracer.switches(site, "launch_template")
    elsewhere = [slot for slot in switches if _is_false(slot.current) and not slot.path]
    for switch in (slot for slot in switches if slot.path and _SWITCH.search(str(slot.path[-1]))):
        off = [switch] if switch.current is None or _is_false(switch.current) else elsewhere[:1]
        if not off or _hides_disk_size(group, switch):
            continue
        changes: list[Operation] = [Put(slot, True) for slot in (*off, *_off_beside(switch))]
        if aws_eks.group_made_by(group.calls):  # with a template, it takes the disk and the key from other arguments
            changes += [*_move_disk(context, node, site, switch), *_move_key(group, switch)]
        options = OptionSlots(wanted, slots, list(wanted))
        title = f"turn on the module's launch template, with hop limit {wanted['hop_limit']}"
        for lead in sorted(options.leads, key=lambda slot: not (slot.is_literal or slot.holder is switch.holder)):
            yield Candidate([*changes, *options.puts(lead)], title, more_costs=costs)


def _newly_applied(node: NodeSource) -> Iterator[str]:
    group = node.module_group
    names = (*_ONLY_IN_TEMPLATE, *group.user_data_names) if group else ()
    if idle := [name for name in names if group and group.argument(name).is_surely_given]:
        yield f"The template also applies {listed(idle)}, which the module ignores today; review that."


def _is_false(written: object) -> bool:
    return isinstance(written, Literal) and written.value is False


def _off_beside(switch: Slot) -> Iterator[Slot]:
    """The community module has two switches, and users often turn off both."""
    for name in ("create_launch_template", "use_custom_launch_template"):
        if (entry := entry_of(switch.holder, name)) and _is_false(entry.value):
            yield replace(switch, path=(name,), current=entry.value)


def _hides_disk_size(group: Resource, switch: Slot) -> bool:
    """Whether the size beside a switch is a shared one that this group overrides."""
    written, size = entry_of(switch.holder, "disk_size"), group.values.at("disk_size")
    return written is not None and isinstance(written.value, Literal) and str(written.value.value) != size.text


def _beside(neighbour: Slot, name: str) -> Slot:
    if len(neighbour.path) == 1 and entry_of(neighbour.holder, name):
        raise NoPatchError(f"it already sets {name}, which the module ignores now and would then apply")
    return replace(neighbour, path=(*neighbour.path[:-1], name), current=None)


def _move_disk(context: FixContext, node: NodeSource, site: Site, switch: Slot) -> Iterator[Operation]:
    assert node.resource is not None
    if "disk_size" not in node.resource.configured:
        return
    size, arguments = node.resource.values.at("disk_size"), node.module_group
    is_own = arguments is not None and not arguments.is_shared("disk_size")
    place = _beside(switch, _DISKS)
    if is_own and not entry_of(switch.holder, "disk_size"):
        place = _own_place(context.tracer(node.graph).variable_slots(site.instance, _DISKS, merges=True))
    written = entry_of(place.holder, "disk_size")
    if written is None and (size.integer is None or size.sensitive):
        raise NoPatchError("its disk_size must move into the template, but is not written in the group's arguments")
    yield Put(place, module_disks(node, _moved(written, place) if written else size.integer))
    if written:
        yield Remove(written.span)


def _moved(entry: Entry, place: Slot) -> NewValue:
    """A variable file takes no expressions, so there a literal moves as its value."""
    if isinstance(entry.value, Literal) and not place.takes_expressions:
        return entry.value.value
    return moved(entry.span, entry.value.span)


def _own_place(slots: list[Slot]) -> Slot:
    """Where a group's own disk goes when the switch is in the defaults of all groups."""
    for slot in slots:
        if entry_of(slot.holder, "disk_size"):
            return _beside(slot, _DISKS)
    for slot in slots:
        if isinstance(slot.holder, Merge):
            return slot
    raise NoPatchError("its disk_size must move into the template, but is not written in the group's arguments")


def _move_key(group: Resource, switch: Slot) -> Iterator[Operation]:
    if not group.values.block("remote_access").at("ec2_ssh_key").is_given:
        return
    access = entry_of(switch.holder, "remote_access")
    written = entry_of(access.value, "ec2_ssh_key") if access else None
    if access is None or written is None:
        raise NoPatchError("its remote_access must move into the template, but is not written in the group's arguments")
    yield Put(_beside(switch, "key_name"), _moved(written, switch))
    yield Remove(access.span)
