"""Gives a chart the values that it would ask IMDS for, as expressions that are valid in the edited module."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from checker.edits import NoPatchError
from checker.edits.operations import Append, Declare, Operation, Put, slot_of
from checker.edits.values import Code, NewBlock, NewValue, inline
from checker.eks.model import Cluster
from checker.eks.workloads import ImdsDependency, Workload
from checker.fixes.context import FixContext
from checker.fixes.workloads.advice import needs_host_network
from checker.fixes.workloads.cluster_facts import NAME, VARIABLES, facts_of
from checker.fixes.workloads.cluster_literals import as_literal
from checker.fixes.workloads.cluster_references import (
    InsertionPoint,
    customary_variable,
    declaration_of,
    insertion_points,
    no_insertion_point,
)
from checker.fixes.workloads.helm_values import ways_to_set
from checker.fixes.workloads.manifest_values import ways_in_pod
from checker.fixes.workloads.meta_arguments import meta_arguments
from checker.graph import Resource
from checker.graph.resource import instance_address
from checker.inputs.scanner import TERRAFORM_SUFFIXES
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.syntax.nodes import Block

_MOST_WAYS = 4
_LOOKUP = "data.aws_eks_cluster"
_WORDS = {
    NAME: "name",
    "vpc-id": "VPC",
    "region": "region",
    "account-id": "account",
    "endpoint": "API endpoint",
    "certificate-authority": "certificate authority, in base64",
    "service-cidr": "service range",
    "service-ipv6-cidr": "service range",
}


def ways_to_cure(
    context: FixContext, workload: Workload, lacks: Sequence[ImdsDependency], cluster: Cluster | None
) -> list[list[Operation]]:
    """The best first. It raises NoPatchError if there is none."""
    switches: dict[ImdsDependency, NewValue] = {}
    facts = []
    for lack in lacks:
        if not (lack.flag or lack.variable if workload.form == "object" else lack.cure):
            raise NoPatchError(f"no setting of {workload.address} gives it its {lack.what}")
        if needs_host_network(workload, lack):
            switches[lack] = True
        elif lack.id in VARIABLES:
            facts.append(lack)
        else:
            raise NoPatchError(f"hopcheck cannot tell which {lack.what} {workload.address} should get")
    ways = []
    if facts and workload.resource:
        ways = _by_reference(context, workload, workload.resource, cluster, facts, switches)
    # A release in Terraform can always refer to the cluster, so it never gets a hard-coded value.
    if not ways and not (facts and workload.resource and workload.manifest is None):
        literals = dict(as_literal(context, workload, cluster, lack) for lack in facts)
        ways = list(islice(_ways(context, workload, {**switches, **literals}), _MOST_WAYS))
    if not ways:
        raise NoPatchError(f"hopcheck found no place in your files that sets the values of {workload.address}")
    return ways


def _ways(
    context: FixContext, workload: Workload, values: Mapping[ImdsDependency, NewValue]
) -> Iterator[list[Operation]]:
    if workload.form == "object":
        return ways_in_pod(workload, values)
    return ways_to_set(context, workload, {lack.cure[0]: value for lack, value in values.items()})


def _by_reference(
    context: FixContext,
    workload: Workload,
    resource: Resource,
    cluster: Cluster | None,
    facts: Sequence[ImdsDependency],
    switches: Mapping[ImdsDependency, NewValue],
) -> list[list[Operation]]:
    """In the resource's module or any above it, each with the expressions that are valid there."""
    above = list(insertion_points(context, cluster, workload.graph, resource))
    if not above and workload.manifest is None:
        raise no_insertion_point(cluster)
    ranked: list[tuple[int, list[Operation]]] = []
    instance: ModuleInstance | None = context.site(workload.graph, resource).instance
    while instance and above:
        support: list[Operation] = []
        values = {lack: detail_expression(context, cluster, lack.id, instance, above, support) for lack in facts}
        for rank, way in enumerate(_ways(context, workload, {**switches, **values})):
            if all(_is_in(instance, operation) for operation in way):
                ranked.append((rank, [*way, *support]))
        above = [point for point in above if point.instance is not instance]
        instance = instance.caller.instance if instance.caller else None
    return [way for _, way in sorted(ranked, key=lambda pair: pair[0])[:_MOST_WAYS]]


def _is_in(instance: ModuleInstance, operation: Operation) -> bool:
    if isinstance(operation, Put | Append):
        span = operation.slot.span if isinstance(operation, Put) else operation.target.span
    else:
        span = operation.after.span if isinstance(operation, Declare) else None
    path = span.file.path if span else None
    return bool(path and path.parent == instance.module.directory and path.name.endswith(TERRAFORM_SUFFIXES))


def detail_expression(
    context: FixContext,
    cluster: Cluster | None,
    fact: str,
    instance: ModuleInstance,
    above: Sequence[InsertionPoint],
    support: list[Operation],
) -> NewValue:
    """Adds to `support` what the expression needs. A data source comes last, as it fails before a first apply."""
    point = next((point for point in above if fact in point.facts), None)
    if not (point and point.instance is instance) and (variable := customary_variable(instance, fact)):
        return Code(f"var.{variable}")
    if point:
        return _passed_down(context, fact, _if_it_exists(point, cluster, point.facts[fact]), point, instance, support)
    for point in above:
        if value := _passed_up(context, cluster, fact, point, support):
            return _passed_down(context, fact, _if_it_exists(point, cluster, value), point, instance, support)
    point = above[0]
    return _passed_down(context, fact, _looked_up(context, fact, point, support), point, instance, support)


def _if_it_exists(point: InsertionPoint, cluster: Cluster | None, value: NewValue) -> NewValue:
    """A block that is always there must still plan when the cluster is switched off."""
    declared = declaration_of(cluster, point.graph, point.instance)
    if declared is None or declared.key is None or _is_repeated(point.after) or declared.address not in inline(value):
        return value
    return Code(f'try({inline(value)}, "")')


def _is_repeated(block: Block) -> bool:
    return not {"count", "for_each"}.isdisjoint(block.body.attributes)


def _looked_up(context: FixContext, fact: str, point: InsertionPoint, support: list[Operation]) -> NewValue:
    """From a data source: the module's own if it reads this cluster, else a new one."""
    for name, block in point.instance.module.resources.get(_LOOKUP, {}).items():
        written = block.body.attributes.get("name")
        if written and written.expression.span.text == inline(point.facts[NAME]) and not _is_repeated(block):
            return facts_of(f"{_LOOKUP}.{name}")[fact]
    arguments = meta_arguments(point, None, (), follows_neighbour=True)
    name = context.free_name(point.instance.module, _LOOKUP, "this", arguments.text)
    entries = {**arguments.for_eks, "name": point.facts[NAME]}
    support.append(Declare(point.after, "data", NewBlock(entries, ("aws_eks_cluster", name))))
    return facts_of(f"{_LOOKUP}.{name}{arguments.index}")[fact]


def _passed_up(
    context: FixContext, cluster: Cluster | None, fact: str, point: InsertionPoint, support: list[Operation]
) -> NewValue:
    """Passes a detail up to `point` through new outputs. None unless the modules on the way are the user's."""
    if not (cluster and cluster.resource and cluster.graph is point.graph):
        return None
    resource, site = cluster.resource, context.site(cluster.graph, cluster.resource)
    value = facts_of(resource.local_address)[fact]
    instance, block, outputs = site.instance, site.block, []
    while instance is not point.instance:
        name, caller = f"cluster_{VARIABLES[fact][0].removeprefix('cluster_')}", instance.caller
        if caller is None or not block.span.file.owned or name in instance.module.outputs:
            return None
        entries = {
            "description": f"The cluster's {_WORDS[fact]}",
            # An index that suits this call may not exist for the module's other callers.
            "value": Code(f"try({inline(value)}, null)") if _is_repeated(block) else value,
        }
        outputs.append(Declare([block, *instance.module.outputs.values()][-1], "output", NewBlock(entries, (name,))))
        value = Code(f"{instance_address(f'module.{caller.block.labels[0]}', caller.key)}.{name}")
        instance, block = caller.instance, caller.block
    support += outputs
    return value


def _passed_down(
    context: FixContext,
    fact: str,
    value: NewValue,
    point: InsertionPoint,
    instance: ModuleInstance,
    support: list[Operation],
) -> NewValue:
    """Passes a value down through a new variable in each module. Its default leaves other callers unchanged."""
    caller, module = instance.caller, instance.module
    if instance is point.instance or caller is None:
        return value
    outer = _passed_down(context, fact, value, point, caller.instance, support)
    name = next((name for name in VARIABLES[fact] if name in module.variables), VARIABLES[fact][0])
    frame = context.tracer(point.graph).frame(caller.instance)
    support.append(Put(slot_of(caller.block, name, frame), outer))
    if name not in module.variables:
        entries: dict[str, NewValue] = {
            "description": f"The cluster's {_WORDS[fact]}",
            "type": Code("string"),
            "default": "",
        }
        others = (block for named in (module.calls, *module.resources.values()) for block in named.values())
        last = [*(module.variables.values() or others)][-1]
        support.append(Declare(last, "variable", NewBlock(entries, (name,))))
    return Code(f"var.{name}")
