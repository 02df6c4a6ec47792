"""Makes a group use each new version of its launch template, without which an edit never reaches the nodes."""

from __future__ import annotations

from checker.edits import NoPatchError
from checker.edits.operations import Operation, Put, Remove, entry_of
from checker.edits.values import Code
from checker.eks.model import NodeSource
from checker.fixes.context import FixContext
from checker.graph import Resource, Value
from checker.terraform.source.slots import Site, Slot, Steps
from checker.terraform.syntax.nodes import GetAttribute


def follow_template(context: FixContext, node: NodeSource) -> list[Operation]:
    """Empty if the group follows its template already."""
    group, template = node.resource, node.template
    assert group is not None and template is not None
    if template.type.startswith("data."):
        raise NoPatchError(f"{template.address} is managed outside this root")
    site = context.site(node.graph, group)
    context.refuse_ignored(node.graph, group, node.template_blocks[0])
    block_path: Steps = tuple(step for name in node.template_blocks for step in (name, 0))
    if _follows(group.values.at(*block_path, "version"), template):
        return []
    slots = context.slots(node.graph, group, (*block_path, "version"))
    in_group = [slot for slot in slots if slot.lies_in(site.block)]
    if not in_group:
        return [_through_module(context.site(node.graph, template), template, slots)]
    if template.module != group.module:
        return [Put(in_group[-1], "$Latest")]
    reference = _written_reference(context, node, site, block_path) or template.local_address
    return [Put(in_group[-1], Code(f"{reference}.latest_version"))]


def _follows(version: Value, template: Resource) -> bool:
    referred = {ref.attribute for ref in version.refs if ref.address == template.address}
    if template.type == "aws_launch_configuration" or version.text == "$Latest" or "latest_version" in referred:
        return True
    uses_default = "default_version" in referred or version.text in ("$Default", "") or version.is_unset
    return uses_default and template.values.at("update_default_version").boolean is True


def _through_module(template_site: Site, template: Resource, slots: list[Slot]) -> Operation:
    """For a group in a module, which takes the version as an argument."""
    for slot in slots:
        if slot.is_literal and slot.path and (pinned := entry_of(slot.holder, str(slot.path[0]))):
            return Remove(pinned.span)  # the module then follows the template itself
    for slot in slots:
        sees_template = slot.frame is not None and slot.frame.owner is template_site.instance
        if slot.current is None and sees_template and "version" in str(slot.path[-1]):
            return Put(slot, Code(f"{template.local_address}.latest_version"))
    raise NoPatchError("the group is pinned to one version of its template, in code that is not yours")


def _written_reference(context: FixContext, node: NodeSource, site: Site, block_path: Steps) -> str | None:
    """How the group's block refers to its template, with an index such as `[each.key]`."""
    for name in ("id", "name", "launch_template_id", "launch_template_name"):
        for slot in context.tracer(node.graph).slots(site, (*block_path, name)):
            written = slot.current
            if isinstance(written, GetAttribute) and written.target.span.text.startswith("aws_launch_template."):
                return written.target.span.text
    return None
