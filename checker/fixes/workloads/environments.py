"""Keeps new resources out of the environments that have no finding."""

from __future__ import annotations

from collections.abc import Callable

from checker.eks.model import Cluster, NodeSource
from checker.fixes.nodes.instances import condition
from checker.fixes.proposals import FixContext
from checker.fixes.workloads.cluster_references import Host
from checker.graph import Graph
from checker.terraform.addresses import split_modules
from checker.terraform.source.slots import Frame


def environment_condition(
    context: FixContext, host: Host, cluster: Cluster | None, is_in_need: Callable[[NodeSource], bool]
) -> str:
    """What holds in the host's module only in the environments with nodes in need. Empty if nothing has to, or can.

    The nodes that count are those in the host's root, and in the roots that have nodes of `cluster`.
    """
    graphs = context.index.graphs_by_root[host.graph.root] if host.graph else []
    if len(graphs) < 2:
        return ""
    roots = dict.fromkeys((graphs[0].root, *(node.root for node in context.index.nodes_by_cluster[cluster])))
    nodes = [node for root in roots for node in context.index.nodes_by_root[root]]
    samples = {node.environment: node for node in nodes}
    wanted = {node.environment for node in nodes if is_in_need(node)}
    frames = {}
    for graph in graphs:
        if graph.environment in samples and (frame := _frame_in(context, graph, host)):
            frames[samples[graph.environment]] = frame
    chosen = [node for node in frames if node.environment in wanted]
    return (condition(frames, chosen) or "") if chosen else ""


def _frame_in(context: FixContext, graph: Graph, host: Host) -> Frame | None:
    """That of the host's module in another environment, if it has the module."""
    tracer = context.tracer(graph)
    instance = tracer.graph.top
    for call, key in split_modules(host.instance.address)[0]:
        child = instance.children(call).get(key)
        if child is None:
            return None
        instance = child
    return tracer.frame(instance)
