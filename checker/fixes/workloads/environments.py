"""Keeps new resources out of the environments and callers that have no finding."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from checker.eks.model import Cluster, NodeSource
from checker.fixes.context import FixContext
from checker.fixes.nodes.conditions import selecting_condition
from checker.graph import Graph
from checker.terraform.source.instance import ModuleInstance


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
    return context.once(key, lambda: _condition(context, home, uses, nodes, roots))


def _condition(
    context: FixContext,
    home: Graph,
    uses: Sequence[tuple[Graph, ModuleInstance]],
    nodes: Sequence[NodeSource],
    roots: Collection[str],
) -> str:
    calls = _calls_by_graph(context, nodes)
    # The edited root may have no nodes of its own, and serve those of another root in the same environment.
    environments = {node.environment for node in nodes if node.root in roots}
    holding = {id(graph) for graph, instance in uses if instance.address in calls.get(id(graph), ())}

    def is_wanted(graph: Graph, instance: ModuleInstance) -> bool:
        if id(graph) in holding:
            return instance.address in calls[id(graph)]
        return id(graph) in calls or (graph.root == home.root and graph.environment in environments)

    frames = {instance: context.tracer(graph).frame(instance) for graph, instance in uses}
    chosen = [instance for graph, instance in uses if is_wanted(graph, instance)]
    return (selecting_condition(frames, chosen) or "") if chosen else ""


def _calls_by_graph(context: FixContext, nodes: Sequence[NodeSource]) -> dict[int, set[str]]:
    """By the `id` of a graph, the module instances that lead to the nodes, their clusters and their workloads."""
    clusters = {node.cluster for node in nodes if node.cluster}
    workloads = (workload for workload in context.workloads if workload.cluster in clusters)
    found: dict[int, set[str]] = {}
    for graph, resource in (
        *((node.graph, node.resource) for node in nodes),
        *((cluster.graph, cluster.resource) for cluster in clusters),
        *((workload.graph, workload.resource) for workload in workloads),
    ):
        if graph and resource:
            found.setdefault(id(graph), {""}).update(call.address for call in resource.calls)
    return found
