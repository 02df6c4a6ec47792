"""What would break because it reads a managed group that an edit replaces."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checker.common.patterns import regex
from checker.eks.model import NodeSource
from checker.engine.patching.suspects import blocks_in
from checker.engine.patching.values import ValueComparison, origins
from checker.graph import Ref, Resource, Unknown, Value
from checker.terraform.addresses import within
from checker.terraform.language import evaluate
from checker.terraform.source.bodies import arguments
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.syntax.nodes import Block

_REPLACING_ARGUMENTS = ("ami_type", "capacity_type", "disk_size", "remote_access", "node_group_name")
_GROUP_OUTPUT = regex(r"^(?!self_managed).*(?:resources|autoscaling_group|node_group_(?:id|arn|status)|remote_access)")
"""The outputs of a published module that come from its managed groups. A stand-in does not model them all."""
_SSH_GROUP = "remote_access_security_group_id"


def is_replaced(before: NodeSource, after: NodeSource) -> bool:
    """Whether the edit replaces the group. One that the change under review creates or replaces does not count."""
    old, new = before.resource, after.resource
    if not (before.traits.is_managed_group and old and new) or old.is_created:
        return False
    if (before.template and before.template.address) != (after.template and after.template.address):
        return True
    return not all(ValueComparison().same(old.values.at(name), new.values.at(name)) for name in _REPLACING_ARGUMENTS)


def broken_readers(graph: SourceGraph, groups: Sequence[tuple[Resource, Resource]]) -> Iterator[str]:
    """`groups` are the replaced groups, before and after. `graph` is the edited source, without a plan's values."""
    replaced = [graph.get(new.address) or new for _, new in groups]
    closed = [
        graph.get(new.address) or new
        for old, new in groups
        if "remote_access" in old.configured and "remote_access" not in new.configured
    ]
    modules = (callee.module for callee in graph.callees())
    is_ssh_group_read = bool(closed) and any(_SSH_GROUP in s.text for module in modules for s in module.sources)
    for instance, name, block in _blocks(graph.top):
        reader = f"{within(instance.address, name)} at {block.span}"
        for argument in {"count", "for_each"}.intersection(block.attribute_names):
            keys = _keys(evaluate(block.body.attributes[argument].expression, instance.scope_at(block.span)))
            if group := _first_read(list(origins(graph, keys)), replaced):
                yield (
                    f"the edit replaces {group.address}, and the {argument} of {reader} reads it, so Terraform could "
                    f"not plan; make that {argument} independent of the group first"
                )
        if is_ssh_group_read:
            scopes = instance.expansion(name, block).scopes.values()
            read = (each for scope in scopes for each in origins(graph, arguments(block, scope)))
            if group := _first_read(list(filter(_is_ssh_group, read)), closed):
                yield (
                    f"EKS deletes the SSH security group of {group.address} when remote_access goes, and {reader} "
                    f"reads its {_SSH_GROUP}; give that a security group of your own first"
                )


def _blocks(instance: ModuleInstance) -> Iterator[tuple[ModuleInstance, str, Block]]:
    """The blocks that use a value. A called module's outputs only pass it on."""
    if instance.callee.stand_in:
        return
    for name, block in blocks_in(instance.module).items():
        if block.kind in ("resource", "data", "module") or (block.kind == "output" and instance.caller is None):
            yield instance, name, block
    for call in instance.module.calls:
        if instance.callee_of(call):
            for child in instance.children(call).values():
                yield from _blocks(child)


def _keys(repetition: Value) -> Value:
    """Terraform needs only the keys of a map when it plans."""
    return repetition if repetition.is_unknown or repetition.elements else Value(None)


def _first_read(unknowns: Sequence[Value], groups: Sequence[Resource]) -> Resource | None:
    refs = {ref for value in unknowns for ref in value.refs if ref.attribute}
    return next((group for group in groups if any(_comes_from(ref, group) for ref in refs)), None)


def _comes_from(ref: Ref, group: Resource) -> bool:
    if ref.address == group.address:
        return not group.values.at(ref.attribute).is_given
    return any(ref.address == call.address for call in group.calls) and bool(_GROUP_OUTPUT.match(ref.attribute))


def _is_ssh_group(value: Value) -> bool:
    operands = value.data.operands if isinstance(value.data, Unknown) else ()
    names = [*(operand.text for operand in operands), *(ref.attribute for ref in value.refs)]
    return any(name and name.endswith(_SSH_GROUP) for name in names)
