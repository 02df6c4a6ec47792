"""Collects the clues that a resource or a Kubernetes object gives about its cluster."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.common.caching import cached_method
from checker.common.patterns import regex
from checker.eks.clusters import Accounts
from checker.eks.nodes.karpenter import KARPENTER_KINDS
from checker.eks.nodes.self_managed import cluster_joined_by
from checker.eks.nodes.templates import Templates
from checker.graph import UNSET, Graph, Resource, Value
from checker.graph.span import display_path
from checker.kubernetes.manifests import Manifest, Overlay, is_for_own_cluster

CLUSTER_DOCUMENTS = {("eksctl.io", "ClusterConfig"), ("kops.k8s.io", "Cluster")}
_NODE_KINDS = {*KARPENTER_KINDS, "InstanceGroup", "ClusterConfig", "Cluster"}
_GENERATED_CONTEXT = regex(r"arn:[\w-]+:eks:.*:cluster/([\w-]+)|.*@([\w-]+)\.[\w-]+\.eksctl\.io")
"""The names that the AWS CLI and eksctl give a cluster's kubeconfig context."""


class DeployTarget(Struct, frozen=True, kw_only=True):
    """Where Argo CD, Flux or helmfile is told to deploy."""

    field: str
    name: Value = UNSET
    server: Value = UNSET
    is_remote: bool = False
    """It names an external cluster, which need not be the nearest one."""
    is_cluster_name: bool = False
    """The name is the cluster's name in AWS. Otherwise it is an alias, which shows only the stage."""


class Item(Struct, frozen=True, eq=False, kw_only=True):
    """Something to assign to clusters. The objects of one file share an item, unless they have clues of their own."""

    root: str
    directory: Path
    home: Path
    """The path that `[[clusters]] paths` has to cover."""
    graph: Graph | None = None
    resource: Resource | None = None
    name: Value = UNSET
    """The argument or tag of a resource that names its cluster."""
    tags: tuple[Value, ...] = ()
    """Values in an object that may name its cluster, such as Karpenter's discovery tags."""
    destination: DeployTarget | None = None
    document: Manifest | None = None
    """The eksctl or kOps document that declares the cluster."""
    overlay: Overlay | None = None
    appliers: Sequence[Manifest] = ()
    file_name: str = ""
    makes_nodes: bool = False

    @property
    def environment(self) -> str | None:
        return self.graph.environment if self.graph else None


class Items:
    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts
        self._of_resource: dict[tuple[Graph, str], Item] = {}
        self._of_manifest: dict[object, Item] = {}

    def of_resource(self, graph: Graph, resource: Resource) -> Item:
        key = graph, resource.address
        if key not in self._of_resource:
            is_scaling_group = resource.type == "aws_autoscaling_group"
            joined = cluster_joined_by(graph, self._templates(graph), resource) if is_scaling_group else None
            has_argument = resource.type.startswith(("aws_eks_", "awscc_eks_"))
            self._of_resource[key] = Item(
                root=graph.root,
                directory=graph.directory,
                home=graph.directory,
                graph=graph,
                resource=resource,
                name=resource.values.at("cluster_name") if has_argument else joined or UNSET,
                makes_nodes=joined is not None or resource.type in ("aws_eks_node_group", "awscc_eks_nodegroup"),
            )
        return self._of_resource[key]

    @cached_method
    def of_overlay(self, overlay: Overlay) -> Item:
        folder = overlay.directory
        return Item(
            root=display_path(folder), directory=folder, home=folder, overlay=overlay, appliers=overlay.appliers
        )

    def of_manifest(self, manifest: Manifest) -> Item:
        if manifest.kind not in _NODE_KINDS and (destination := _destination(manifest)) is None:
            return self._of_location(manifest)
        if manifest not in self._of_manifest:
            item = self._of_location(manifest)
            if manifest.kind in _NODE_KINDS:
                document = manifest if (manifest.group, manifest.kind) in CLUSTER_DOCUMENTS else None
                makes_nodes = manifest.group.startswith(("karpenter.", "kops.", "eksctl."))
                tags = tuple(filter(lambda tag: tag.is_given, _tags(manifest.body)))
                item = replace(item, tags=tags, document=document, makes_nodes=makes_nodes, file_name="")
            else:
                item = replace(item, destination=destination)
            self._of_manifest[manifest] = item
        return self._of_manifest[manifest]

    def _of_location(self, manifest: Manifest) -> Item:
        if manifest.installer:
            return self.of_manifest(manifest.installer)
        if manifest.graph and manifest.resource:
            return self.of_resource(manifest.graph, manifest.resource)
        # A dump holds thousands of objects, and they all belong where their file does.
        key = manifest.span and manifest.span.file, manifest.directory, manifest.overlay
        if key not in self._of_manifest:
            if manifest.overlay:
                item = replace(self.of_overlay(manifest.overlay), home=manifest.home)
            else:
                item = Item(
                    root=manifest.root,
                    directory=manifest.directory,
                    home=manifest.home,
                    appliers=manifest.appliers,
                    file_name=manifest.span.file.path.name if manifest.span else "",
                )
            self._of_manifest[key] = item
        return self._of_manifest[key]

    @cached_method
    def _templates(self, graph: Graph) -> Templates:
        return Templates(graph, self._accounts)


def _destination(manifest: Manifest) -> DeployTarget | None:
    if manifest.kind == "Application":
        name, server = (manifest.body.at("spec", "destination", field) for field in ("name", "server"))
        is_remote = not (server.refs or is_for_own_cluster(manifest.body))
        return DeployTarget(field="destination", name=name, server=server, is_remote=is_remote)
    if manifest.release and (context := manifest.release.kube_context):
        generated = _GENERATED_CONTEXT.fullmatch(context)
        name = Value(generated[1] or generated[2] if generated else context)
        return DeployTarget(field="kubeContext", name=name, is_cluster_name=bool(generated))
    if manifest.kind in ("HelmRelease", "Kustomization") and manifest.body.at("spec", "kubeConfig").is_given:
        return DeployTarget(field="kubeConfig", is_remote=True)
    return None


def _tags(body: Value) -> Iterator[Value]:
    spec = body.at("spec")
    for terms in ("securityGroupSelectorTerms", "subnetSelectorTerms"):
        yield from (term.at("tags", "karpenter.sh/discovery") for term in spec.at(terms).elements)
    yield spec.at("subnetSelector", "karpenter.sh/discovery")
    yield body.at("metadata", "labels", "kops.k8s.io/cluster")
