"""The `provider`, `region`, and `count` or `for_each` of a new resource, from its cluster and its environments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from checker.edits.expressions import copied, is_per_instance, operand
from checker.edits.values import Code, NewValue, inline, is_one_of
from checker.eks.model import Cluster, NodeSource
from checker.eks.workloads import Workload
from checker.fixes.context import FixContext, once_per_context
from checker.fixes.nodes.conditions import selecting_condition
from checker.fixes.workloads.cluster_facts import NAME
from checker.fixes.workloads.cluster_references import ClusterDeclaration, InsertionPoint, declaration_of
from checker.fixes.workloads.new_resources import MetaArguments
from checker.graph import Graph
from checker.graph.resource import instance_address
from checker.terraform.addresses import Key
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.syntax.nodes import Block, Literal, Object

_SWITCHES = ("create", "create_eks", "enabled")
"""The arguments with which modules customarily leave their cluster out."""


def meta_arguments(
    point: InsertionPoint, cluster: Cluster | None, peers: Iterable[Cluster], *, follows_neighbour: bool
) -> MetaArguments:
    """One block also serves those `peers` that are instances of the same block as the cluster.

    With `follows_neighbour`, it is also switched off together with the block that it is written beside.
    """
    declared = declaration_of(cluster, point.graph, point.instance)
    name = point.facts[NAME]
    if declared is None:
        model = _looked_up_cluster(point) or point.after
        count = _switch(point) if follows_neighbour or isinstance(name, Code) else None
        return MetaArguments({"count": count} if count else {}, _provider(model), _region(model, {}), name)
    own = f"{instance_address(declared.address, declared.key)}."
    siblings: dict[Cluster, Key] = {}
    if declared.key is not None and isinstance(name, Code) and name.text.startswith(own):
        for peer in peers:
            other = declaration_of(peer, point.graph, point.instance)
            if other and other.block is declared.block and other.key != declared.key:
                siblings[peer] = other.key
    keys = {declared.key, *siblings.values()}
    repetition = _repetition(point, declared, keys, _switch(point) if follows_neighbour else None)
    arguments = MetaArguments(repetition, _provider(declared.block), {}, name)
    if isinstance(name, Code) and declared.key is not None:
        name = Code(name.text.replace(own, f"{declared.address}{arguments.index}.", 1))
    region = _region(declared.block, repetition)
    if not region and "region" in declared.block.body.attributes and declared.key is not None:
        region = {"region": _region_of_instance(declared, arguments.index)}
    return MetaArguments(repetition, arguments.provider, region, name, list(siblings))


def following(block: Block) -> MetaArguments:
    """For a resource that has one instance for each of another's."""
    repetition = {name: code for name in ("count", "for_each") if (code := copied(block, name))}
    return MetaArguments(repetition, _provider(block), {}, None)


def reaches_cluster(point: InsertionPoint, cluster: Cluster | None) -> bool:
    """Whether a resource written there is sure to get the cluster's account and region."""
    if cluster is None or cluster.resource is None or cluster.graph is not point.graph:
        return True
    if declaration_of(cluster, point.graph, point.instance) or point.after.labels[0].startswith("aws_"):
        return True
    return cluster.resource.provider in ("", "aws") and "region" not in cluster.resource.configured


def _provider(block: Block) -> dict[str, NewValue]:
    if block.kind != "module":
        written = copied(block, "provider") if block.labels[0].startswith("aws_") else None
        return {"provider": written} if written else {}
    passed = block.body.attributes.get("providers")
    if passed and isinstance(passed.expression, Object):
        for inner, outer in passed.expression.items:
            if inner.span.text.strip('"') == "aws" and (name := outer.span.text.strip('"')) != "aws":
                return {"provider": Code(name, f'"{name}"')}
    return {}


def _region(block: Block, repetition: Mapping[str, NewValue]) -> dict[str, NewValue]:
    """A module of the user's may have a `region` variable that no resource reads, so a call's is not taken."""
    written = copied(block, "region")
    source = copied(block, "source") if block.kind == "module" else None
    is_aws = "terraform-aws-modules/" in source.text if source else block.labels[0].startswith("aws_")
    if written is None or not is_aws:
        return {}
    is_same_repetition = bool(repetition) and all(copied(block, name) == code for name, code in repetition.items())
    is_valid = is_same_repetition or not is_per_instance(block.body.attributes["region"].expression)
    return {"region": written} if is_valid else {}


def _region_of_instance(declared: ClusterDeclaration, index: str) -> NewValue:
    attribute = "cluster_arn" if declared.block.kind == "module" else "arn"
    return Code(f'split(":", {declared.address}{index}.{attribute})[3]')


def _looked_up_cluster(point: InsertionPoint) -> Block | None:
    blocks = list(point.instance.module.resources.get("data.aws_eks_cluster", {}).values())
    return blocks[0] if len(blocks) == 1 and not point.after.labels[0].startswith("aws_") else None


def _keys(point: InsertionPoint, block: Block) -> Collection[Key]:
    address = f"module.{block.labels[0]}" if block.kind == "module" else ".".join(block.labels)
    return point.instance.expansion(address, block).scopes.keys()


def _switch(point: InsertionPoint) -> Code | None:
    """The `count` of the neighbouring block, if it only turns that block on and off."""
    count = copied(point.after, "count")
    return count if count and len(_keys(point, point.after)) == 1 and not count.text.isdigit() else None


def _repetition(
    point: InsertionPoint, declared: ClusterDeclaration, keys: Collection[Key], switch: Code | None
) -> dict[str, NewValue]:
    block = declared.block
    if declared.key is not None and set(keys) != set(_keys(point, block)):
        wanted = is_one_of("key", sorted(keys, key=str))
        return {"for_each": Code(f"{{ for key, cluster in {declared.address} : key => key if {wanted} }}")}
    if for_each := copied(block, "for_each"):
        return {"for_each": for_each}
    count = copied(block, "count") or _module_switch(block)
    if count and switch and count != switch and len(keys) == 1:
        return {"count": Code(f"min({inline(count)}, {inline(switch)})")}
    return {"count": count or switch} if count or switch else {}


def _module_switch(block: Block) -> Code | None:
    """Also OpenTofu's `enabled`, which a resource has in its `lifecycle`."""
    holders = block.body.blocks_of("lifecycle")
    if block.kind == "module":
        holders.append(block)
    for holder in holders:
        for name in _SWITCHES:
            attribute = holder.body.attributes.get(name)
            if attribute and not isinstance(attribute.expression, Literal):
                return Code(f"{operand(attribute.expression)} ? 1 : 0")
    return None


def environment_condition(
    context: FixContext,
    home: Graph | None,
    module: ModuleInstance,
    cluster: Cluster | None,
    is_in_need: Callable[[NodeSource], bool],
) -> str:
    """A condition true only in the module instances whose nodes need the fix. Empty if none is needed or possible."""
    uses = context.index.instances_by_folder.get(module.module.directory, ())
    if len(uses) < 2 or home is None:
        return ""
    nodes = tuple(filter(is_in_need, context.index.nodes))
    roots = frozenset(node.root for node in context.index.nodes_by_cluster[cluster])
    # Every instance of a module asks, and most get the same answer.
    key = environment_condition, home.root, module.module.directory, nodes, roots
    return context.once(key, lambda: _wanted_instances(context, home, uses, nodes, roots))


def unintended_clusters(context: FixContext, module: ModuleInstance, meant: set[Cluster | None]) -> set[Cluster | None]:
    """The clusters that a block without a condition would also reach, through other instances of its module."""
    uses = context.index.instances_by_folder.get(module.module.directory, ())
    held = (_clusters_by_instance(context).get((graph, instance.address), set()) for graph, instance in uses)
    return {cluster for clusters in held if clusters.isdisjoint(meant) for cluster in clusters}


@once_per_context
def _clusters_by_instance(context: FixContext) -> Mapping[tuple[Graph | None, str], set[Cluster | None]]:
    found: dict[tuple[Graph | None, str], set[Cluster | None]] = defaultdict(set)
    placed: list[NodeSource | Workload] = [*context.index.nodes, *context.assessment.survey.workloads]
    for each in placed:
        for address in ("", *(call.address for call in each.resource.calls)) if each.resource else ():
            found[each.graph, address].add(each.cluster)
    return found


def _wanted_instances(
    context: FixContext,
    home: Graph,
    uses: Sequence[tuple[Graph, ModuleInstance]],
    nodes: Sequence[NodeSource],
    roots: Collection[str],
) -> str:
    calls = _calls_by_graph(context, nodes)
    # The edited root may have no nodes of its own, and serve those of another root in the same environment.
    environments = {node.environment for node in nodes if node.root in roots}
    holding = {graph for graph, instance in uses if instance.address in calls.get(graph, ())}

    def is_wanted(graph: Graph, instance: ModuleInstance) -> bool:
        if graph in holding:
            return instance.address in calls[graph]
        return graph in calls or (graph.root == home.root and graph.environment in environments)

    frames = {instance: context.tracer(graph).frame(instance) for graph, instance in uses}
    chosen = [instance for graph, instance in uses if is_wanted(graph, instance)]
    return selecting_condition(frames, chosen) or ""


def _calls_by_graph(context: FixContext, nodes: Sequence[NodeSource]) -> dict[Graph, set[str]]:
    """By graph, the module instances that lead to the nodes, their clusters and their workloads."""
    clusters = {node.cluster for node in nodes if node.cluster}
    workloads = (workload for workload in context.workloads if workload.cluster in clusters)
    found: dict[Graph, set[str]] = {}
    for graph, resource in (
        *((node.graph, node.resource) for node in nodes),
        *((cluster.graph, cluster.resource) for cluster in clusters),
        *((workload.graph, workload.resource) for workload in workloads),
    ):
        if graph and resource:
            found.setdefault(graph, {""}).update(call.address for call in resource.calls)
    return found
