"""Sets chart values in the way that the release already sets its others."""

from __future__ import annotations

from collections.abc import Iterator

from checker.edits.expressions import operand
from checker.edits.operations import Append, Declare, Operation, Put, slot_of
from checker.edits.values import Code, NewBlock, NewValue, has_code, inline
from checker.eks.workloads import Workload
from checker.fixes.context import FixContext
from checker.fixes.nodes.conditions import selecting_condition
from checker.fixes.workloads.advice import ChartValues, as_document, from_the_top
from checker.fixes.workloads.manifest_values import ways_in_layers, ways_in_object, ways_in_parameters
from checker.graph import Graph, Resource
from checker.kubernetes.values import steps
from checker.terraform.source.module import block_name
from checker.terraform.source.slots import Site, Slot
from checker.terraform.syntax.nodes import Block, Expression, Object, Tuple, dotted_name

_Operations = list[Operation]
_Release = tuple[Graph | None, Resource]


def ways_to_set(context: FixContext, workload: Workload, values: ChartValues) -> Iterator[_Operations]:
    """The best first. None of them gives the values to another release that the same block installs."""
    resource, whole = workload.resource, from_the_top(workload, values)
    if resource is None or resource.type not in ("helm_release", "aws_eks_addon"):
        yield from ways_in_parameters(workload, whole)
        yield from ways_in_layers(workload, values)
        yield from ways_in_object(context, workload, whole)
        yield from ways_in_parameters(workload, whole, may_start=True)
        return
    context.refuse_ignored(workload.graph, resource, _argument(resource), "set")
    alike, others = _releases_of_block(context, workload, resource)
    shared = {
        _target(operation)
        for graph, other in others
        for way in (*_in_arguments(context, graph, other, whole), *_in_new_layer(context, graph, other, whole))
        for operation in way
    }
    ways = list(_in_arguments(context, workload.graph, resource, whole))
    if not any(map(has_code, values.values())):
        ways += ways_in_layers(workload, values)
    ways += _in_new_layer(context, workload.graph, resource, whole)
    yield from (way for way in ways if shared.isdisjoint(map(_target, way)))
    if others:
        yield from _under_condition(context, (workload.graph, resource), alike, others, whole)


def _releases_of_block(
    context: FixContext, workload: Workload, resource: Resource
) -> tuple[list[_Release], list[_Release]]:
    """The releases that get the same values, and the rest: other charts, and this chart where it is not being fixed."""
    alike = {resource} | {
        each.resource
        for each in context.workloads
        if each.id == workload.id and each.resource
        if each.cluster is workload.cluster or each.graph is not workload.graph or each.resource.key == resource.key
    }
    instances = [(graph, each) for graph, each in context.index.resources(resource.type) if each.span == resource.span]
    return [each for each in instances if each[1] in alike], [each for each in instances if each[1] not in alike]


def _target(operation: Operation) -> object:
    if isinstance(operation, Put):
        return operation.slot.identity
    if isinstance(operation, Append):
        return operation.target.span
    return operation.after.span if isinstance(operation, Declare) else operation


def _argument(resource: Resource) -> str:
    return "configuration_values" if resource.type == "aws_eks_addon" else "values"


def _encoded(resource: Resource, values: ChartValues) -> Code:
    return Code(f"{'jsonencode' if resource.type == 'aws_eks_addon' else 'yamlencode'}({inline(as_document(values))})")


def _in_arguments(
    context: FixContext, graph: Graph | None, resource: Resource, values: ChartValues
) -> Iterator[_Operations]:
    """Among its `set` entries, or in the object that its last layer encodes."""
    site, argument = context.site(graph, resource), _argument(resource)
    last: tuple[int, ...] = ()
    if resource.type == "helm_release":
        last = (max(len(resource.values.at(argument).elements) - 1, 0),)
        if not any(isinstance(value, list | dict) for value in values.values()):
            yield from _as_settings(context, graph, site, values)
    traced = [context.tracer(graph).slots(site, (argument, *last, *steps(path))) for path in values]
    inside = [
        [slot for slot in slots if isinstance(slot.holder, Object) and argument not in slot.path] for slots in traced
    ]
    if all(inside):
        yield [Put(slots[0], value) for slots, value in zip(inside, values.values(), strict=True)]


def _in_new_layer(
    context: FixContext, graph: Graph | None, resource: Resource, values: ChartValues
) -> Iterator[_Operations]:
    is_addon = resource.type == "aws_eks_addon"
    document = _encoded(resource, values)
    for slot in context.slots(graph, resource, (_argument(resource),)):
        if slot.current is None and slot.takes_expressions:
            yield [Put(slot, document if is_addon else [document])]
        elif isinstance(slot.current, Tuple) and slot.takes_expressions:
            yield [Append(slot.current, document)]


def _as_settings(context: FixContext, graph: Graph | None, site: Site, values: ChartValues) -> Iterator[_Operations]:
    entries = [{"name": path, "value": value} for path, value in values.items()]
    tracer = context.tracer(graph)
    blocks = [block for block in site.block.body.blocks if block_name(block) == "set"]
    if blocks and site.block.span.file.owned:
        yield [_in_set_block(site, blocks, path, value) for path, value in values.items()]
    elif not blocks and "set" not in site.block.body.attributes:
        return
    is_map = any(map(_is_named_by_key, blocks))
    for slot in (*tracer.slots(site, ("set",)), *tracer.collections(site, "set")):
        if not slot.takes_expressions or (blocks and slot.holder is site.block):
            continue
        if isinstance(slot.current, Tuple):
            yield [Append(slot.current, entry) for entry in entries]
        elif isinstance(slot.current, Object) and is_map:
            yield [Put(Slot(slot.current, (path,), frame=slot.frame), value) for path, value in values.items()]
        elif slot.current is None and slot.path[-1:] == ("set",):
            yield [Put(slot, dict(values) if is_map else entries)]


def _in_set_block(site: Site, blocks: list[Block], path: str, value: NewValue) -> Operation:
    """The provider keeps these blocks in no order, so a second one of the same name might not win."""
    for block in blocks:
        name, written = (block.body.attributes.get(key) for key in ("name", "value"))
        if name and written and name.expression.span.text == inline(path):
            return Put(slot_of(block, "value", site.frame), value)
    return Declare(blocks[-1], "set", NewBlock({"name": path, "value": value}))


def _is_named_by_key(block: Block) -> bool:
    """Whether a `dynamic "set"` is fed by a map from paths to values."""
    names = (content.body.attributes.get("name") for content in block.body.blocks_of("content"))
    return any(name and dotted_name(name.expression).endswith(".key") for name in names)


def _under_condition(
    context: FixContext, release: _Release, alike: list[_Release], others: list[_Release], values: ChartValues
) -> Iterator[_Operations]:
    """One more layer, for only some of the instances, environments and callers that share the text."""
    argument, document = _argument(release[1]), _encoded(release[1], values).text
    views = [(each, slot) for graph, each in (*alike, *others) for slot in context.slots(graph, each, (argument,))]
    for slot in context.slots(*release, (argument,)):
        if not (slot.takes_expressions and isinstance(slot.holder, Block | Object) and len(slot.path) == 1):
            continue
        frames = {each: view.frame for each, view in views if view.identity == slot.identity and view.frame}
        only_there = selecting_condition(frames, [each for _, each in alike if each in frames])
        written = slot.current if isinstance(slot.current, Expression) else None
        if not only_there:
            continue
        if release[1].type == "aws_eks_addon":
            if release[1].values.at(argument).is_unset:  # an add-on takes one document, so there is no layer to add
                otherwise = operand(written) if written else "null"
                yield [Put(slot, Code(f"{only_there} ? {document} : {otherwise}"))]
            continue
        added = f"{only_there} ? [{document}] : []"
        if written is None:
            yield [Put(slot, Code(added))]
        elif any(each.values.at(argument).is_unset for each in frames):
            yield [Put(slot, Code(f"concat(coalesce({written.span.text}, []), {added})"))]
        else:
            yield [Put(slot, Code(f"concat({written.span.text}, {added})"))]
