"""EKS Auto Mode, whose IMDS settings are fixed."""

from __future__ import annotations

from collections.abc import Iterator

from checker.eks.clusters import Clusters
from checker.eks.model import Cluster, Infrastructure, NodeSource, NodeTraits
from checker.eks.nodes import options
from checker.eks.nodes.provenance import change_of, module_notes
from checker.eks.nodes.shapes import one_of, shape
from checker.graph import UNSET, Unchecked, Value, unknown

AUTO_MODE = NodeTraits(
    kind="auto-mode",
    label_prefixes=("karpenter.sh/", "eks.amazonaws.com/instance-", "eks.amazonaws.com/nodeclass"),
    is_locked=True,
)


def auto_mode_clusters(infrastructure: Infrastructure, clusters: Clusters) -> Iterator[NodeSource]:
    for cluster in clusters.all:
        resource = cluster.resource
        compute = resource.values.block("compute_config") if resource else UNSET
        enabled = compute.at("enabled")
        if resource and enabled.is_unknown and not resource.is_planned:
            reason = f"whether it uses Auto Mode is unknown: {enabled.unknown_reason}"
            gap = Unchecked(cluster.root, resource.address, reason, cluster.environment, may_hold_workloads=False)
            infrastructure.unchecked.append(gap)
        if cluster.auto_mode:
            yield _node(cluster, compute)


def _node(cluster: Cluster, compute: Value) -> NodeSource:
    resource, manifest = cluster.resource, cluster.manifest
    place = None
    if resource:
        place = resource.place(compute.at("enabled"))
    elif manifest:
        place = manifest.place(manifest.body.at("autoModeConfig"))
    imds = options.resolve([options.default("auto-mode", by="EKS", place=place, chosen=True)], "Bottlerocket")
    was_enabled = resource is not None and resource.before.block("compute_config").at("enabled").boolean
    built_in = {"eks.amazonaws.com/compute-type": one_of("auto"), "karpenter.sh/nodepool": None}
    node = NodeSource(
        root=cluster.root,
        address=resource.address if resource else f"ClusterConfig/{cluster.name}",
        traits=AUTO_MODE,
        cluster=cluster,
        imds=imds,
        before=imds if was_enabled else None,
        version=cluster.version.text,
        shapes=(shape(unknown("a node pool may add labels"), Value([]), family=None, built_in=built_in),),
        role=compute.at("node_role_arn"),
        span=resource.blame if resource else place,
        notes=tuple(module_notes(resource)) if resource else (),
        graph=cluster.graph,
        resource=resource,
        manifest=manifest,
    )
    node.change = change_of(resource, node)
    return node
