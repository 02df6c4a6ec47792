"""Turns on the launch template that a group's module offers."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec.structs import replace

from checker.eks.model import NodeSource
from checker.eks.nodes.options import TERRAFORM_NAMES
from checker.fixes.edits import NoSoundEditError
from checker.fixes.hcl_editing import moved
from checker.fixes.operations import Operation, Put, Remove, entry_of
from checker.fixes.proposals import Candidate, Workshop
from checker.fixes.settings import Wanted, puts
from checker.fixes.values import New
from checker.graph import Resource
from checker.terraform.source.tracing import Site, Slot
from checker.terraform.syntax.nodes import Literal

COMMUNITY_MODULE = re.compile(r"terraform-aws-(?:modules/)?eks(?:/aws|\.git|//|\?|$)")
_OTHER_SECURITY_GROUP = (
    "With its template, the module gives the nodes its own security group in place of the cluster's primary one. "
    "If rules refer to that one, set attach_cluster_primary_security_group = true."
)


def switched_on(shop: Workshop, node: NodeSource, site: Site, wanted: Wanted, device: str) -> Iterator[Candidate]:
    tracer, group = shop.tracer(node.graph), node.resource
    assert group is not None
    templates = list(site.instance.module.resources.get("aws_launch_template", {}))
    if len(templates) != 1:
        return
    template = tracer.site_in(site.instance, "aws_launch_template", templates[0], None)
    if "for_each" in template.block.body.attributes:  # it has no instance yet, and would have the group's
        template = replace(template, frame=site.frame)
    slots = {option: tracer.slots(template, ("metadata_options", 0, TERRAFORM_NAMES[option])) for option in wanted}
    costs = [_OTHER_SECURITY_GROUP] if _is_community_group(group) else []
    for switch in filter(_is_switch, tracer.switches(site, "launch_template")):
        changes: list[Operation] = [Put(switch, True), *_carry_over(group, switch, device)]
        leads = sorted(slots["hop_limit"], key=lambda slot: not (slot.is_literal or slot.holder is switch.holder))
        for lead in leads:
            title = f"turn on the module's launch template, with hop limit {wanted['hop_limit']}"
            yield Candidate([*changes, *puts(lead, slots, wanted, list(wanted))], title, more_costs=costs)


def _is_switch(slot: Slot) -> bool:
    is_off = slot.current is None or (isinstance(slot.current, Literal) and slot.current.value is False)
    return is_off and bool(slot.path) and bool(re.search(r"create|use|enable", str(slot.path[-1])))


def _is_community_group(group: Resource) -> bool:
    """Of version 18 or later. Version 17 names its groups `workers`."""
    return group.name == "this" and any(COMMUNITY_MODULE.search(call.source) for call in group.calls)


def _carry_over(group: Resource, switch: Slot, device: str) -> Iterator[Operation]:
    """The community module takes the disk and the key from other arguments once it has a template."""
    if not _is_community_group(group):
        return

    def put_beside(name: str, value: New) -> Put:
        if len(switch.path) == 1 and entry_of(switch.holder, name):
            raise NoSoundEditError(f"it already sets {name}, which the module ignores now and would then apply")
        return Put(replace(switch, path=(*switch.path[:-1], name), current=None), value)

    size, key = group.values.at("disk_size"), group.values.block("remote_access").at("ec2_ssh_key")
    if "disk_size" in group.configured:
        written = entry_of(switch.holder, "disk_size")
        if written is None and (size.integer is None or size.sensitive):
            raise NoSoundEditError("its disk_size must move into the template, and is written elsewhere")
        volume = {"volume_size": moved(written.span, written.value.span) if written else size.integer}
        yield put_beside("block_device_mappings", {device.rpartition("/")[2]: {"device_name": device, "ebs": volume}})
        yield from [Remove(written.span)] if written else []
    if key.is_given:
        access = entry_of(switch.holder, "remote_access")
        written = entry_of(access.value, "ec2_ssh_key") if access else None
        if access is None or written is None:
            raise NoSoundEditError("its remote_access must move into the template, and is written elsewhere")
        yield put_beside("key_name", moved(written.span, written.value.span))
        yield Remove(access.span)
