"""Resolves what EKS refuses in a group with a launch template."""

from __future__ import annotations

from collections.abc import Iterator

from checker.edits import NoPatchError
from checker.edits.expressions import is_per_instance, parse_code
from checker.edits.hcl_text import moved
from checker.edits.operations import Operation, Put, Remove
from checker.edits.values import Code
from checker.eks.model import Conflict, NodeSource
from checker.fixes.context import Candidate, FixContext
from checker.fixes.nodes.advice import NEEDS_A_DECISION, must_move
from checker.fixes.nodes.new_template import refuse_source_groups, ssh_key
from checker.fixes.nodes.snippets import disk, disk_device
from checker.fixes.nodes.template_use import follow_template
from checker.fixes.strategies import load
from checker.graph import Span
from checker.terraform.source.module import block_name
from checker.terraform.source.slots import Site, Slot
from checker.terraform.syntax.nodes import Block


def resolve_conflicts(context: FixContext, node: NodeSource) -> Iterator[Candidate]:
    operations = [operation for conflict in node.conflicts for operation in _resolve(context, node, conflict)]
    if node.template:
        operations += follow_template(context, node)
    yield Candidate(operations)


def _resolve(context: FixContext, node: NodeSource, conflict: Conflict) -> Iterator[Operation]:
    site, argument = context.site(node.graph, conflict.owner), conflict.path[0]
    assert node.resource is not None
    if argument == "user_data":
        # This is the nodeadm strategy's work. Its code is large, so it is loaded as a strategy is: on first use.
        yield from load("bootstrap.translation:repair")(context, node).operations
        return
    if argument in NEEDS_A_DECISION:
        raise NoPatchError(f"hopcheck cannot tell what {argument} should become")
    if not site.block.span.file.owned:
        raise NoPatchError(f"{argument} comes from a module; remove it from the module's arguments")
    if argument in ("disk_size", "remote_access"):
        refuse_source_groups(node.resource)
    if must_move(node, argument):
        yield from _move(context, node, site, argument)
    if argument == "instance_market_options":
        yield Put(context.slots(node.graph, node.resource, ("capacity_type",))[-1], "SPOT")
    yield from map(Remove, _spans(site.block, conflict.path))


def _spans(block: Block, path: tuple[str, ...]) -> Iterator[Span]:
    if len(path) == 1 and path[0] in block.body.attributes:
        yield block.body.attributes[path[0]].span
    for nested in block.body.blocks:
        if block_name(nested) == path[0]:
            inner = nested.body.blocks_of("content") if nested.kind == "dynamic" else [nested]
            if len(path) == 1:
                yield nested.span
                continue
            for each in inner:
                yield from _spans(each, path[1:])


def _move(context: FixContext, node: NodeSource, group: Site, argument: str) -> Iterator[Operation]:
    assert node.resource is not None
    if node.template is None or node.template.type.startswith("data."):
        raise NoPatchError(f"{argument} must move into a launch template that is not in this root")
    template, values = context.site(node.graph, node.template), node.template.values
    users = [
        n for n in context.index.nodes_by_graph[node.graph] if n.template and n.template.span == node.template.span
    ]
    if template.instance is not group.instance or any(
        n.resource and n.resource.span != group.block.span for n in users
    ):
        raise NoPatchError(f"{argument} must move into {node.template.address}, which other code shares")
    value: Code | None
    if argument == "disk_size":
        attribute = group.block.body.attributes[argument]
        value = moved(attribute.span, attribute.expression.span)
    else:
        value = next((ssh_key(b) for b in group.block.body.blocks if block_name(b) == argument), None)
    if value is None:
        return
    if is_per_instance(parse_code(value.text)) and template.frame.selector != group.frame.selector:
        raise NoPatchError(f"{argument} differs for each group, and they share one template")
    if argument == "remote_access":
        yield Put(Slot(template.block, ("key_name",), frame=template.frame), value)
        return
    mappings = values.at("block_device_mappings").elements
    position = next((n for n, m in enumerate(mappings) if m.at("device_name").text == disk_device(node)), None)
    if position is None:
        yield Put(Slot(template.block, ("block_device_mappings",), frame=template.frame), disk(node, value))
    else:
        path = ("block_device_mappings", position, "ebs", 0, "volume_size")
        yield Put(context.tracer(node.graph).slots(template, path)[-1], value)
