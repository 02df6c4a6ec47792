"""What ran before the change, taken from the base revision when there is no plan."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from checker.eks.clusters import Clusters
from checker.eks.model import BaseNodes, NodeSource


def with_past(nodes: Sequence[NodeSource], past: BaseNodes, clusters: Clusters) -> list[NodeSource]:
    """Sets `before` and `change`, and adds the node sources of deleted files and roots as leaving."""
    matched = set()
    for node in nodes:
        earlier = past.node(node.root, node.environment, node.address)
        matched.add(earlier)
        if (node.resource and node.resource.is_planned) or (node.root, node.environment) in past.unknown:
            continue
        node.before = earlier.imds if earlier else None
        node.boot_before = earlier.boot if earlier else None
        node.change = "new" if earlier is None else "existing" if _is_unchanged(node, earlier) else "changed"
    gone = (node for node in dict.fromkeys(past.nodes.values()) if node not in matched)
    return [*nodes, *(_leaving(node, clusters) for node in gone)]


def _is_unchanged(node: NodeSource, earlier: NodeSource) -> bool:
    if node.imds.values != earlier.imds.values:
        return False
    if node.resource:
        return node.resource.action in ("keep", "forget") and not (node.template and node.template.action == "update")
    return bool(node.entry.plain() == earlier.entry.plain())


def _leaving(node: NodeSource, clusters: Clusters) -> NodeSource:
    home = node.cluster
    same = (
        cluster
        for cluster in clusters.all
        if home and (cluster.root, cluster.environment, cluster.name) == (home.root, home.environment, home.name)
    )
    cluster = next(same, None) or next(iter(clusters.named(home.name) if home and home.name else ()), None)
    return replace(
        node,
        cluster=cluster,
        former_cluster=home,
        before=node.imds,
        boot_before=node.boot,
        is_leaving=True,
        resource=None,
    )
