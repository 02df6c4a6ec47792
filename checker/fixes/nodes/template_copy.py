"""Gives a managed group its own copy of a launch template that also serves groups without a finding."""

from __future__ import annotations

from collections.abc import Iterator

from checker.edits.changes import indentation, spliced
from checker.edits.operations import Declare, Put, edits_of, slot_of
from checker.edits.values import Code, NewBlock
from checker.eks.model import NodeSource
from checker.eks.nodes.options import TERRAFORM_NAMES, Wanted
from checker.fixes.context import Candidate, FixContext
from checker.fixes.nodes.replacement import succession
from checker.fixes.nodes.snippets import REPLACES
from checker.graph import Resource, Span
from checker.terraform.source.slots import Site
from checker.terraform.syntax.nodes import Block, Literal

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
