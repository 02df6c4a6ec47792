"""What snippets and patches both write: IMDS settings, a new launch template, and a group's name prefix."""

from __future__ import annotations

import re

from msgspec import Struct

from checker.common.words import listed
from checker.community import aws_eks
from checker.edits.values import Code, NewBlock, NewValue
from checker.eks.model import NodeSource
from checker.eks.nodes.options import TERRAFORM_NAMES, Wanted
from checker.fixes.proposals import hcl_snippet
from checker.graph import UNSET, Resource, Value

_TYPE = "aws_launch_template"
_DEVICES = {"Bottlerocket": "/dev/xvdb", "Windows": "/dev/sda1"}


REPLACES = "replaces the group"
SUFFIX = "The group's name gains a suffix, so that the old and the new one can exist together."
SPREADS = "Terraform also applies create_before_destroy to what the group depends on, such as its role and its subnets."
BUDGETS = "Terraform creates the new group before it destroys the old. Pods still need disruption budgets."
_NO_DRAIN = "Auto Scaling does not drain the old nodes by itself, so run the Node Termination Handler."


class GroupType(Struct, frozen=True):
    name: str
    """The argument that names it. With `_prefix`, it is the argument for a prefix."""
    longest_prefix: int
    """The longest name, less the 26 characters that the provider adds."""
    size: str
    costs: tuple[str, ...] = ()


GROUP_TYPES = {
    "aws_eks_node_group": GroupType("node_group_name", 63 - 26, "scaling_config"),
    "aws_autoscaling_group": GroupType("name", 255 - 26, "desired_capacity", (_NO_DRAIN,)),
}


def may_be_named(group: Resource, kind: GroupType) -> bool:
    """A name that is unknown in the source counts, since a successor with the same name could not be created."""
    return kind.name in group.configured or (not group.is_planned and group.values.at(kind.name).is_unknown)


def create_first_entries(group: Resource) -> dict[str, NewValue]:
    kind = GROUP_TYPES.get(group.type)
    entries: dict[str, NewValue] = {}
    if kind and may_be_named(group, kind):
        name = group.values.at(kind.name)
        entries[f"{kind.name}_prefix"] = prefix_of(name.text if name.text and not name.sensitive else group.name, kind)
    return entries | {"lifecycle": NewBlock({"create_before_destroy": True})}


def prefix_of(name: str, kind: GroupType) -> str:
    return name[: kind.longest_prefix - 1].rstrip("-") + "-"


def disk_device(node: NodeSource) -> str:
    """The volume that `disk_size` sizes. On Bottlerocket that is the data volume, not the OS."""
    return _DEVICES.get(node.imds.ami_family or "", "/dev/xvda")


def disk_and_key(node: NodeSource) -> dict[str, Value]:
    """The disk size and the SSH key that the configuration asks for, under their names in messages."""
    group = node.resource
    if node.template:
        mappings = node.template.values.at("block_device_mappings").elements
        disk = next((each for each in mappings if each.at("device_name").text == disk_device(node)), UNSET)
        return {"disk size": disk.block("ebs").at("volume_size"), "SSH key": node.template.values.at("key_name")}
    values = group.values if group else UNSET
    size = values.at("disk_size") if group and "disk_size" in group.configured else UNSET
    return {"disk size": size, "SSH key": values.block("remote_access").at("ec2_ssh_key")}


def metadata_options(wanted: Wanted) -> dict[str, NewValue]:
    return {TERRAFORM_NAMES[option]: value for option, value in wanted.items()}


def disk(node: NodeSource, size: NewValue) -> NewBlock:
    return NewBlock({"device_name": disk_device(node), "ebs": NewBlock({"volume_size": size})})


def module_disks(node: NodeSource, size: NewValue) -> NewValue:
    """As the community module takes `block_device_mappings`."""
    device = disk_device(node)
    return {device.rpartition("/")[2]: {"device_name": device, "ebs": {"volume_size": size}}}


def template_reference(reference: str) -> dict[str, NewValue]:
    return {"id": Code(f"{reference}.id"), "version": Code(f"{reference}.latest_version")}


def template_prefix(name: str) -> str:
    return f"eks-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:60]}-"


def template_snippet(node: NodeSource, wanted: Wanted) -> str:
    group = node.resource
    assert group is not None
    size, key = group.values.at("disk_size"), group.values.block("remote_access").at("ec2_ssh_key")
    entries: dict[str, NewValue] = {"name_prefix": template_prefix(group.name)}
    if key.text:
        entries["key_name"] = key.text
    if size.integer and not size.sensitive and ("disk_size" in group.configured or size.integer != 20):
        entries["block_device_mappings"] = disk(node, size.integer)
    entries["metadata_options"] = NewBlock(metadata_options(wanted))
    name = re.sub(r"[^\w-]", "_", group.name)
    in_group: dict[str, NewValue] = {"launch_template": NewBlock(template_reference(f"{_TYPE}.{name}"))}
    dropped = ["disk_size", "remote_access"]
    if node.change != "new":
        dropped.append("node_group_name")
        in_group = dict(
            sorted((in_group | create_first_entries(group)).items(), key=lambda e: isinstance(e[1], NewBlock))
        )
    removed = listed(argument for argument in dropped if argument in group.configured)
    advice = f"In {group.address}, add this{f' and remove {removed}' if removed else ''}:"
    template = hcl_snippet({"resource": NewBlock(entries, (_TYPE, name))})
    return f"{template}\n{hcl_snippet(in_group, advice)}"


def lacks_template(node: NodeSource) -> bool:
    group = node.resource
    return node.traits.is_managed_group and group is not None and not group.values.at("launch_template").is_given


def module_snippet(node: NodeSource, wanted: Wanted) -> str:
    """The community module's own arguments. Those of version 17 are flat."""
    group = node.resource
    calls = [call for call in (group.calls if group else ()) if aws_eks.is_called_by(call)]
    if group is None or not calls or (node.template and node.template.module != group.module):
        return ""
    options = metadata_options(wanted)
    is_bare = lacks_template(node)
    entries: dict[str, NewValue]
    if aws_eks.group_made_by(group.calls):
        entries = {"use_custom_launch_template": True} if is_bare else {}
        entries["metadata_options"] = options
        if is_bare and (size := group.values.at("disk_size").integer):
            entries["block_device_mappings"] = module_disks(node, size)
    else:
        entries = {"create_launch_template": True} if is_bare else {}
        entries |= {f"metadata_{name}": value for name, value in options.items()}
    return hcl_snippet(entries, f"In this group's arguments in {calls[0].address or 'the Terragrunt unit'}:")
