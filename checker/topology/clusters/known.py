"""The clusters of a run, with look-ups by name, reference and folder."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from checker.common.caching import grouped
from checker.eks.model import Cluster, Infrastructure
from checker.graph import UNSET, Graph, InputError, Resource, Value
from checker.inputs.files import with_parents
from checker.kubernetes.manifests import Manifest
from checker.topology.clusters.items import CLUSTER_DOCUMENTS
from checker.topology.stages import stages_in


class KnownClusters:
    """Starts with the clusters that are declared. Only `add` changes it."""

    def __init__(self, infrastructure: Infrastructure) -> None:
        self.all: list[Cluster] = []
        self.placeholders: set[Cluster] = set()
        """Clusters that are only assumed to exist, for stages that have no checked cluster."""
        self.has_unnamed = False
        """Whether the name of a declared cluster is unknown."""
        self._by_address: dict[tuple[Graph, str], Cluster] = {}
        self._by_name: dict[str, list[Cluster]] = defaultdict(list)
        self._by_module: dict[tuple[Graph, str], list[Cluster]] = defaultdict(list)
        self._beneath: dict[tuple[Path, str | None], list[Cluster]] = defaultdict(list)
        self._declared_in: dict[Path, list[Cluster]] = defaultdict(list)
        self._nearest: dict[tuple[Path, str | None, Graph | None], list[Cluster]] = {}
        for graph, resource in infrastructure.resources("aws_eks_cluster"):
            self.add(_of_resource(graph, resource))
        self.by_document: dict[Manifest, Cluster] = {}
        documents = [each for each in infrastructure.manifests if (each.group, each.kind) in CLUSTER_DOCUMENTS]
        by_name = grouped((each.name, each) for each in documents)
        for manifest in documents:
            parts = (each for each in by_name[manifest.name] if _are_parts_of_one(manifest, each))
            whole = max(parts, key=_completeness)
            if whole not in self.by_document:
                self.by_document[whole] = _of_document(whole)
                self.add(self.by_document[whole])
            self.by_document.setdefault(manifest, self.by_document[whole])

    def add(self, cluster: Cluster, *, is_placeholder: bool = False) -> None:
        self.all.append(cluster)
        self._nearest.clear()
        if is_placeholder:
            self.placeholders.add(cluster)
        if cluster.is_declared:
            self._declared_in[cluster.directory].append(cluster)
        if cluster.name is not None:
            self._by_name[cluster.name].append(cluster)
        if cluster.graph:
            calls = cluster.resource.calls if cluster.resource else ()
            for module in {"", *(call.address for call in calls)}:  # a Terragrunt unit is a call without an address
                self._by_module[cluster.graph, module].append(cluster)
        if cluster.graph and cluster.resource:
            self._by_address[cluster.graph, cluster.resource.address] = cluster
            self.has_unnamed |= cluster.name is None
        for folder in with_parents(cluster.directory):
            for name in {None, cluster.name}:
                self._beneath[folder, name].append(cluster)

    def named(self, name: str | None) -> Sequence[Cluster]:
        return self._by_name.get(name, ()) if name is not None else ()

    def beneath(self, folder: Path, name: str | None = None) -> Sequence[Cluster]:
        return self._beneath.get((folder, name), ())

    def declared_in(self, folder: Path) -> Sequence[Cluster]:
        return self._declared_in.get(folder, ())

    def in_module(self, graph: Graph, module: str = "") -> Sequence[Cluster]:
        return self._by_module.get((graph, module), ())

    def resolve(self, value: Value, graph: Graph | None, directory: Path) -> list[Cluster]:
        """The cluster that a value refers to or names. There are several if a root declares it in each environment."""
        for ref in value.refs if graph else ():
            if graph and (found := self._by_address.get((graph, ref.address))):
                return [found]
        if value.text and self.named(value.text):
            own = [cluster for cluster in (self.in_module(graph) if graph else ()) if cluster.name == value.text]
            namesakes = own[:1] or self.nearest(directory, graph, value.text)
            namesakes = [cluster for cluster in namesakes if cluster.graph or cluster.manifest] or namesakes
            if are_one_declaration(namesakes):
                return namesakes
        for name in looked_up_names(value, graph):
            if name.refs != value.refs or name.text != value.text:
                return self.resolve(name, graph, directory)
        return []

    def nearest(self, directory: Path, graph: Graph | None = None, name: str | None = None) -> list[Cluster]:
        """The clusters in the nearest folder that has any, except clusters of a different stage."""
        key = directory, name, graph
        if key not in self._nearest:
            self._nearest[key] = self._search_upwards(directory, graph, name)
        return self._nearest[key]

    def _search_upwards(self, directory: Path, graph: Graph | None, name: str | None) -> list[Cluster]:
        seen: set[Cluster] = set()  # higher up, a shared parent folder's name would look like a matching stage
        last_resort: list[Cluster] = []
        for folder in with_parents(directory):
            beneath = [c for c in self.beneath(folder, name) if c not in seen and not is_other_environment(c, graph)]
            seen.update(beneath)
            depth = len(folder.parts)
            own = _stages(directory, depth, None, graph.environment if graph else None)
            rated = [(_stages(c.directory, depth, c.name, c.environment), c) for c in beneath]
            found = [c for theirs, c in rated if own & theirs] or [c for theirs, c in rated if not (own and theirs)]
            found = [cluster for cluster in found if cluster.directory == folder] or found
            # A placeholder must not take shared workloads away from real nodes.
            if real := [cluster for cluster in found if cluster not in self.placeholders]:
                return real
            last_resort = last_resort or found
        return last_resort


@lru_cache(maxsize=8192)
def _stages(directory: Path, depth: int, name: str | None, environment: str | None) -> frozenset[str]:
    return frozenset(stages_in((*directory.parts[depth:], name, environment)))


def cluster_names_in(graph: Graph) -> set[str]:
    """The names of the clusters that a root declares or adds managed groups to."""
    names: set[str | None] = set()
    with suppress(InputError, RecursionError):  # reported when the root is judged
        for type_name, argument in (("aws_eks_cluster", "name"), ("aws_eks_node_group", "cluster_name")):
            names.update(resource.values.at(argument).text for resource in graph.of_type(type_name))
    return set(filter(None, names))


def are_one_declaration(clusters: Sequence[Cluster]) -> bool:
    """Whether it is one cluster, or the clusters that one root declares in its environments."""
    declarations = {(cluster.root, cluster.resource and cluster.resource.address) for cluster in clusters}
    return len(declarations) == 1 and len({cluster.environment for cluster in clusters}) == len(clusters)


def is_other_environment(cluster: Cluster, graph: Graph | None) -> bool:
    """Whether it comes from the same root in another environment."""
    theirs = cluster.graph
    return bool(graph and theirs and theirs.root == graph.root and theirs.environment != graph.environment)


def looked_up_names(value: Value, graph: Graph | None) -> Iterator[Value]:
    """The names by which the data sources that a value refers to look a cluster up."""
    for ref in value.refs:
        if graph and "data.aws_eks_cluster" in ref.address and (lookup := graph.get(ref.address)):
            yield lookup.values.at("name")


def _of_resource(graph: Graph, resource: Resource) -> Cluster:
    return Cluster(
        name=resource.values.at("name").text,
        root=graph.root,
        directory=graph.directory,
        resource=resource,
        graph=graph,
        version=resource.values.at("version"),
        auto_mode=bool(resource.values.block("compute_config").at("enabled").boolean),
    )


def _are_parts_of_one(one: Manifest, other: Manifest) -> bool:
    """eksctl takes node groups, add-ons and roles from separate files, each of which repeats the cluster's name."""
    if {one.group, other.group} != {"eksctl.io"} or one.name != other.name or one.graph or other.graph:
        return one is other
    stated = [[each.body.at("metadata", key).text for each in (one, other)] for key in ("region", "version")]
    is_near = one.directory in (other.directory, other.directory.parent) or one.directory.parent == other.directory
    own, theirs = (stages_in(each.home.parts[-2:]) for each in (one, other))
    agree = all(None in pair or pair[0] == pair[1] for pair in stated)
    return is_near and agree and (own == theirs or not (own and theirs))


def _completeness(document: Manifest) -> tuple[bool, bool, int]:
    body = document.body
    return body.at("autoModeConfig").is_given, body.at("metadata", "version").is_given, len(body.entries)


def _of_document(manifest: Manifest) -> Cluster:
    body = manifest.body
    version = body.at("metadata", "version") if manifest.group == "eksctl.io" else UNSET
    return Cluster(
        name=manifest.name,
        root=manifest.root,
        directory=manifest.directory,
        manifest=manifest,
        version=version if version.is_given else body.at("spec", "kubernetesVersion"),
        auto_mode=bool(body.at("autoModeConfig", "enabled").boolean),
    )
