"""Points a group at its launch template's latest version, or at a copy of a template that others share."""

from __future__ import annotations

from collections.abc import Iterator

from checker.edits import NoPatchError
from checker.edits.changes import indentation, spliced
from checker.edits.operations import Declare, Operation, Put, Remove, Rename, edits_of, entry_of, slot_of
from checker.edits.values import Code, NewBlock
from checker.eks.model import NodeSource
from checker.eks.nodes.options import TERRAFORM_NAMES, Wanted
from checker.fixes.context import Candidate, FixContext
from checker.fixes.nodes.replacement import creating_first, succession
from checker.fixes.nodes.snippets import REPLACES
from checker.graph import Resource, Span, Value
from checker.terraform.source.lifecycle import Lifecycle
from checker.terraform.source.slots import Site, Slot, Steps
from checker.terraform.syntax.nodes import Block, GetAttribute, Literal

CONFIGURATION = "aws_launch_configuration"
_TYPE = "aws_launch_template"
_ATTRIBUTES = {"id": "id", "name": "name", "version": "latest_version"}
"""For each argument of a group's `launch_template` block, the attribute of the template that it takes."""


def ec2_users(node: NodeSource) -> Iterator[Resource]:
    """The Auto Scaling groups and instances that are launched from the node source's template."""
    if node.graph is None or node.template is None:
        return
    for type_name in ("aws_autoscaling_group", "aws_instance"):
        for user in node.graph.of_type(type_name):
            uses = (user.values.at(name) for name in ("launch_template", "mixed_instances_policy"))
            if any(ref.address == node.template.address for use in uses for v in use.walk() for ref in v.refs):
                yield user


def own_copy(context: FixContext, node: NodeSource, wanted: Wanted) -> Iterator[Candidate]:
    assert node.resource is not None and node.template is not None
    group, template = context.site(node.graph, node.resource), context.site(node.graph, node.template)
    uses = group.block.body.blocks_of("launch_template")
    if template.frame.selector or template.instance is not group.instance or template.block.span.file.is_json:
        return
    if not uses:
        return
    context.refuse_ignored(node.graph, node.resource, "launch_template")
    successor = succession(context, node)
    name = context.free_name(group.instance.module, _TYPE, node.resource.name, group.block)
    changes = [*_settings(context, node, template, wanted), *_renamed(template, name)]
    declaration = Declare(template.block, "resource", NewBlock({}, (_TYPE, name)), _text(template.block, name, changes))
    title = f"give the group its own copy of {node.template.address}, with hop limit {wanted.get('hop_limit')}"
    operations = [declaration, *_pointed_at(name, uses[0], group), *successor.operations]
    yield Candidate(operations, title, REPLACES, successor.costs, copies_template=True)


def _settings(context: FixContext, node: NodeSource, template: Site, wanted: Wanted) -> Iterator[Put]:
    for option, value in wanted.items():
        slots = context.tracer(node.graph).slots(template, ("metadata_options", 0, TERRAFORM_NAMES[option]))
        if inside := [slot for slot in slots if slot.lies_in(template.block)]:
            yield Put(inside[-1], value)


def _renamed(template: Site, suffix: str) -> Iterator[Put]:
    """EC2 allows one template of each name."""
    if "name" not in template.block.body.attributes:
        return
    written = template.block.body.attributes["name"].expression
    slot = slot_of(template.block, "name", template.frame)
    if isinstance(written, Literal):
        yield Put(slot, f"{written.value}-{suffix}")
    else:
        yield Put(slot, Code(f'"${{{written.span.text}}}-{suffix}"'))


def _text(original: Block, name: str, changes: list[Put]) -> str:
    span = original.span
    opening = span.file.text.index("{", span.start)
    body = spliced(Span(span.file, opening, span.end), edits_of(changes))
    return f'{indentation(span)}resource "{_TYPE}" "{name}" {body}\n'


def _pointed_at(name: str, use: Block, group: Site) -> Iterator[Put]:
    for argument, attribute in _ATTRIBUTES.items():
        if argument in use.body.attributes:
            yield Put(slot_of(use, argument, group.frame), Code(f"{_TYPE}.{name}.{attribute}"))


def follow_template(context: FixContext, node: NodeSource) -> list[Operation]:
    """Empty if the group follows its template already."""
    group, template = node.resource, node.template
    assert group is not None and template is not None
    if template.type.startswith("data."):
        raise NoPatchError(f"{template.address} is managed outside this root")
    site = context.site(node.graph, group)
    context.refuse_ignored(node.graph, group, node.template_blocks[0])
    if template.type == CONFIGURATION:
        return [] if template.action == "create" else list(_created_first(context.site(node.graph, template)))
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


def _created_first(configuration: Site) -> Iterator[Operation]:
    """Any edit replaces a launch configuration, and AWS does not delete one that a group still uses."""
    block = configuration.block
    if not Lifecycle(block).is_set("create_before_destroy"):
        yield creating_first(configuration)
    if "name_prefix" not in block.body.attributes and (name := entry_of(block, "name")):
        yield Rename(name.span, "name_prefix")


def _follows(version: Value, template: Resource) -> bool:
    referred = {ref.attribute for ref in version.refs if ref.address == template.address}
    if version.text == "$Latest" or "latest_version" in referred:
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
