"""Looks up Kubernetes objects and Terraform resources by kind, name and cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from msgspec.structs import replace

from checker.common.caching import cached_method, grouped
from checker.eks import awscc
from checker.eks.clusters import Clusters
from checker.eks.model import Cluster, Infrastructure
from checker.eks.workloads.model import Origin
from checker.graph import Graph, Resource, Unknown, Value
from checker.kubernetes.kustomize_patches import may_patch
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.pods import TEMPLATE_PATHS
from checker.kubernetes.typed import typed_objects
from checker.kubernetes.values import may_share, same_name

T = TypeVar("T")


class ByCluster(Generic[T]):
    def __init__(self, placed: Iterable[tuple[Cluster | None, T]]) -> None:
        self._items = grouped(placed)

    def within(self, cluster: Cluster | None) -> list[T]:
        """What is sure to belong to the cluster."""
        return self._items.get(cluster, []) if cluster else []

    def around(self, cluster: Cluster | None) -> list[T]:
        """What belongs to the cluster, plus what has no known cluster."""
        if cluster is None:
            return [item for items in self._items.values() for item in items]
        return self.within(cluster) + self._items.get(None, [])


class ByNamespace(Generic[T]):
    def __init__(self, placed: Iterable[tuple[Cluster | None, Value, T]]) -> None:
        spaces = grouped((namespace.text or None, (cluster, item)) for cluster, namespace, item in placed)
        self._spaces = {name: ByCluster(items) for name, items in spaces.items()}

    def around(self, cluster: Cluster | None, namespace: Value) -> list[T]:
        """What may be in both the cluster and the namespace."""
        names = (namespace.text, None) if namespace.text else self._spaces
        return [item for name in names if name in self._spaces for item in self._spaces[name].around(cluster)]


class Objects:
    """Each kind is gathered when it is first asked for. With `before`, objects are as the prior state has them."""

    def __init__(
        self,
        infrastructure: Infrastructure,
        clusters: Clusters,
        at_base: Objects | None = None,
        *,
        before: bool = False,
    ) -> None:
        self.infrastructure = infrastructure
        self.clusters = clusters
        self.at_base = at_base
        self.before = before
        self._untyped = grouped((manifest.kind, manifest) for manifest in infrastructure.manifests)

    def earlier(self) -> list[Objects]:
        """What the files declared before the change: by the plan's prior state, and by the base revision."""
        at_base = [self.at_base] if self.at_base else []
        return [] if self.before else [Objects(self.infrastructure, self.clusters, before=True), *at_base]

    def resources(self, type_name: str) -> Iterator[tuple[Graph, Resource, Value]]:
        """The instances of a Terraform type, with their values."""
        for graph in self.infrastructure.graphs:
            for resource in awscc.of_type(graph, type_name):
                if self.before and resource.action:
                    if not resource.before.is_unset:
                        yield graph, resource, resource.before
                elif resource.remains:
                    yield graph, resource, resource.values

    def declared(self, type_name: str) -> Iterator[tuple[Origin, Value]]:
        """The instances of a Terraform type, each with its cluster."""
        for graph, resource, values in self.resources(type_name):
            yield self.origin_of_resource(graph, resource), values

    def everywhere(self, kind: str) -> Iterator[Manifest]:
        typed = (manifest for graph in self.infrastructure.graphs for manifest in typed_objects(graph, kind))
        for manifest in (*self._untyped.get(kind, ()), *typed):
            resource = manifest.resource
            if self.before and resource and resource.action:
                if not manifest.before.is_unset:
                    yield replace(manifest, body=manifest.before)
            elif resource is None or resource.remains:
                yield manifest

    def with_pods(self) -> Iterator[Manifest]:
        """The Deployments, Jobs, Pods and the like."""
        return (manifest for kind in TEMPLATE_PATHS for manifest in self.everywhere(kind))

    @cached_method
    def of_kind(self, kind: str) -> ByCluster[Manifest]:
        return ByCluster((self.cluster_of(manifest), manifest) for manifest in self.everywhere(kind))

    def origin_of(self, manifest: Manifest) -> Origin:
        return Origin.of_manifest(manifest, self.cluster_of(manifest))

    def origin_of_resource(self, graph: Graph, resource: Resource) -> Origin:
        return Origin.of_resource(graph, resource, self.clusters.of_resource(graph, resource))

    def cluster_of(self, manifest: Manifest) -> Cluster | None:
        return self.clusters.of_manifest(manifest)

    def named(
        self, kind: str, name: Value, namespace: Value, cluster: Cluster | None, *, with_overlays: bool = True
    ) -> list[Manifest]:
        """The objects that this name may refer to."""
        return [
            manifest
            for manifest in self._by_namespace(kind, name.known_text, with_overlays).around(cluster, namespace)
            if same_name(manifest.body.at("metadata", "name"), name) is True
            and may_share(manifest.body.at("metadata", "namespace"), namespace)
        ]

    @cached_method
    def _by_namespace(self, kind: str, name: str, with_overlays: bool) -> ByNamespace[Manifest]:
        found = (each for each in self._by_name(kind).get(name, ()) if with_overlays or each.overlay is None)
        return ByNamespace((self.cluster_of(each), each.body.at("metadata", "namespace"), each) for each in found)

    @cached_method
    def _by_name(self, kind: str) -> dict[str, list[Manifest]]:
        found = defaultdict(list)
        for manifest in self.everywhere(kind):
            found[manifest.body.at("metadata", "name").known_text].append(manifest)
        return found

    def namesakes(self, manifest: Manifest, cluster: Cluster | None) -> list[Manifest]:
        """Objects with the same name, which may be patches for it. A kustomization's output is never a patch."""
        metadata = manifest.body.at("metadata")
        return self.named(manifest.kind, metadata.at("name"), metadata.at("namespace"), cluster, with_overlays=False)

    def patch_on(self, manifest: Manifest, cluster: Cluster | None) -> Unknown | None:
        """Why an object in a file is uncertain, if a Kustomization that could not be built may patch it."""
        if manifest.resource is not None:
            return None
        for other in self.of_kind("Kustomization").around(cluster):
            if may_patch(other, manifest):
                return Unknown(f"{other.span} patches {manifest.kind}/{manifest.name}")
        return None
