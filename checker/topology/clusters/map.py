"""Finds every cluster, and assigns each resource and object to its clusters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import asdict, replace

from checker.common.caching import cached_method
from checker.config import ClusterSetting, Config
from checker.eks import awscc
from checker.eks.clusters import Assignment
from checker.eks.model import Cluster, Infrastructure, NodeSource
from checker.eks.nodes import NODE_TYPES
from checker.eks.nodes.karpenter import KARPENTER_KINDS
from checker.eks.workloads import RESOURCE_TYPES
from checker.graph import Graph, Resource
from checker.graph.resource import address_matches
from checker.graph.span import display_path
from checker.inputs.files import absolute
from checker.kubernetes.manifests import CARRIERS, Manifest, Overlay
from checker.topology.accounts import AccountMap
from checker.topology.clusters.items import Item, Items
from checker.topology.clusters.known import KnownClusters, are_one_declaration
from checker.topology.clusters.overlays import Claim, OverlayContest, choices_among
from checker.topology.clusters.stated import StatedClusters
from checker.topology.clusters.ways import WAYS, UnknownCluster, differ_in_stage, surely_applies_in
from checker.topology.stages import stages_in

_NODE_GROUP_TYPES = ("aws_eks_node_group", "aws_autoscaling_group")
_TYPES_TO_ASSIGN = sorted(
    name
    for name in RESOURCE_TYPES.union(NODE_TYPES, CARRIERS)
    if not ("_iam_" in name or "_efs_" in name or name.startswith(("awscc_", "local_", "aws_eks_cluster")))
)
_UNASSIGNED = Assignment((), "nothing says which cluster it is for", is_guess=True)


class ClusterMap:
    """Every cluster is found on construction. A look-up adds none, so the order of look-ups cannot matter."""

    def __init__(self, infrastructure: Infrastructure, config: Config, stated: StatedClusters) -> None:
        self.known = KnownClusters(infrastructure)
        self.stated = stated
        self.accounts = AccountMap(infrastructure.graphs, stated)
        self._config = config
        self.given = infrastructure
        self._items = Items(self.accounts)
        self._answers: dict[Item, Assignment | UnknownCluster] = {}
        self._members: dict[ClusterSetting, list[Cluster]] = {}
        self._copies: dict[Manifest, Assignment] = {}
        self._stage_placeholders: dict[object, Cluster] = {}
        self._unknown_cluster = Cluster(name=None, root="", directory=absolute("."))
        self.items = self._all_items()
        for item in self.items:
            self._add_clusters_of(item)
        self._contest = OverlayContest(infrastructure.manifests, self._claim)
        self.rivals = self._contest.contenders
        self.infrastructure = replace(infrastructure, manifests=list(self._in_each_cluster(infrastructure.manifests)))
        """With a copy of each object for each cluster that it runs in."""
        with_nodes = {cluster for item in self.items if item.makes_nodes for cluster in self.assigned(item).clusters}
        everything = (*self.known.all, *self._stage_placeholders.values())
        self.all = [cluster for cluster in everything if cluster in with_nodes or not self.is_placeholder(cluster)]

    # Look-ups

    @cached_method
    def assigned(self, item: Item) -> Assignment:
        return self._without_displaced(item, self._checked_answer(item))

    def assignment(self, graph: Graph | None, resource: Resource | None, manifest: Manifest | None) -> Assignment:
        if manifest:
            return self._copies.get(manifest) or self.assigned(self._items.of_manifest(manifest))
        return self.assigned(self._items.of_resource(graph, resource)) if graph and resource else _UNASSIGNED

    def of_resource(self, graph: Graph, resource: Resource) -> Cluster | None:
        return self.assignment(graph, resource, None).cluster

    def of_manifest(self, manifest: Manifest) -> Cluster | None:
        return self.assignment(None, None, manifest).cluster

    def of_overlay(self, overlay: Overlay) -> Sequence[Cluster]:
        return self.assigned(self._items.of_overlay(overlay)).clusters

    def overlay_choices(self) -> list[dict[Overlay, None]]:
        return choices_among(self.rivals)

    def named(self, name: str) -> Sequence[Cluster]:
        stated = (cluster for entry in self.stated.named(name) for cluster in self.members(entry))
        return [*self.known.named(name), *stated]

    def is_stated(self, name: str) -> bool:
        return bool(self.stated.named(name))

    def is_placeholder(self, cluster: Cluster) -> bool:
        return cluster in self.known.placeholders or cluster is self._unknown_cluster

    def are_apart(self, one: str | None, other: str | None) -> bool:
        return bool(one and other and one != other and not stages_in([one]) & stages_in([other]))

    def needs_no_imds(self, node: NodeSource) -> bool:
        patterns = [*self._config.no_imds_needed, *self._needing_no_imds.get(node.cluster, ())]
        folder = node.graph.directory if node.graph else absolute(node.root)
        for entry in self._config.closed_roots:
            if entry.environment in (None, node.environment) and entry.roots.matches(folder):
                patterns += entry.addresses
        return any(address_matches(pattern, node.address) for pattern in patterns)

    def environments_of_root(self, graph: Graph) -> list[str | None]:
        """The environments of the cluster that the root's resources go to, if they name none themselves."""
        for resource in _resources(graph, _TYPES_TO_ASSIGN):
            item = self._items.of_resource(graph, resource)
            found = [cluster for cluster in self.assigned(item).clusters if not self.is_placeholder(cluster)]
            if len(found) > 1 and are_one_declaration(found):
                return [cluster.environment for cluster in found]
        return []

    @cached_property
    def _needing_no_imds(self) -> dict[Cluster | None, list[str]]:
        found: dict[Cluster | None, list[str]] = defaultdict(list)
        for entry in self.stated:
            for cluster in self.members(entry) if entry.no_imds_needed else ():
                found[cluster] += entry.no_imds_needed
        return found

    # What `ways.py` needs

    def members(self, entry: ClusterSetting) -> Sequence[Cluster]:
        if entry not in self._members:
            self._members[entry] = self.stated.members(entry, self.known)
        return self._members[entry]

    def of_applier(self, applier: Manifest) -> Assignment:
        return self._checked_answer(self._items.of_manifest(applier))

    @cached_property
    def state_keys(self) -> Mapping[str, set[str]]:
        found: dict[str, set[str]] = {}
        for graph, group in self.given.resources(*_NODE_GROUP_TYPES):
            states = filter(None, (graph.get(ref.address) for ref in group.values.at("cluster_name").refs))
            keys = (state.values.at("config", "key").text for state in states)
            found.setdefault(graph.root, set()).update(filter(None, keys))
        return found

    # Finding the clusters that are not declared

    def _all_items(self) -> list[Item]:
        """Assign items that name a cluster first, then nodes, so that the other items can find those clusters."""
        given, items = self.given, self._items
        found = [
            items.of_resource(graph, each) for graph in given.graphs for each in _resources(graph, _TYPES_TO_ASSIGN)
        ]
        found = [it for it in found if it.makes_nodes or (it.resource and it.resource.type not in _NODE_GROUP_TYPES)]
        found += map(items.of_manifest, (*given.manifests, *given.departing))

        def rank(item: Item) -> tuple[object, ...]:
            looks_one_up = item.graph and not item.makes_nodes and item.graph.of_type("data.aws_eks_cluster")
            first = (not item.name.text, not looks_one_up, not item.makes_nodes, item.graph is None)
            return *first, item.home.parts, item.environment or ""

        return sorted(dict.fromkeys(found), key=rank)

    def _add_clusters_of(self, item: Item) -> None:
        if isinstance(answer := self._answer(item), UnknownCluster):
            cluster = Cluster(name=answer.name, root=item.root, directory=item.directory, graph=item.graph)
            self.known.add(cluster, is_placeholder=answer.is_placeholder)
            self._answers.clear()
            self._members.clear()
        if (item.overlay or item.destination) and _stage_key(item) not in self._stage_placeholders:
            cluster = Cluster(name=None, root=display_path(item.directory), directory=item.directory)
            self._stage_placeholders[_stage_key(item)] = cluster
            self.known.placeholders.add(cluster)

    # From the first answer to the assignment

    def _answer(self, item: Item) -> Assignment | UnknownCluster:
        if item not in self._answers:
            # Flux's first Kustomization applies its own folder. An answer without appliers ends that recursion.
            self._answers[item] = self._first_answer(replace(item, appliers=()))
            if item.appliers:
                self._answers[item] = self._first_answer(item)
        return self._answers[item]

    def _first_answer(self, item: Item) -> Assignment | UnknownCluster:
        if item.graph and not item.makes_nodes and self._is_unused(item.graph):
            return Assignment((self._unknown_cluster,), "nothing calls its module", is_guess=True)
        return next(answer for way in WAYS if (answer := way(self, item)) is not None)

    def _is_unused(self, graph: Graph) -> bool:
        """A module that has nodes is still judged by itself."""
        is_unused = graph.directory in self.given.unused_modules and not self.stated.lists(graph.directory)
        return is_unused and not any(map(graph.of_type, NODE_TYPES))

    def _checked_answer(self, item: Item) -> Assignment:
        """Drops a guessed cluster if the item's destination or its file name points elsewhere."""
        found = self._answer(item)
        if isinstance(found, UnknownCluster):
            return Assignment((self._unknown_cluster,), "no cluster is declared in a nearby folder", is_guess=True)
        if found.basis in ("name", "statement") or not found.clusters:
            return found
        kept, reason, is_other_stage = found.clusters, "", False
        if destination := item.destination:
            name, own = destination.name.text, f"its {destination.field}"
            kept = tuple(cluster for cluster in kept if not differ_in_stage(name, cluster))
            reason, is_other_stage = f"{own}, {name}, names a different stage from the nearby clusters", not kept
            if kept and (destination.is_remote or (destination.is_cluster_name and kept[0].name)):
                kept, reason = (), f"{own} may be any cluster"
        if kept and found.is_guess and not item.appliers:
            kept = tuple(cluster for cluster in kept if not differ_in_stage(item.file_name, cluster))
            reason = reason if kept else f"its file name, {item.file_name}, names a different stage"
        if is_other_stage:
            return Assignment(
                (self._stage_placeholders.get(_stage_key(item), self._unknown_cluster),), reason, is_guess=True
            )
        return replace(found, clusters=kept) if kept else Assignment((), reason, is_guess=True)

    def _claim(self, overlay: Overlay) -> Claim:
        found = self._checked_answer(self._items.of_overlay(overlay))
        appliers = {applier: self.of_applier(applier) for applier in overlay.appliers}
        return Claim(
            **asdict(found),
            is_stated=bool(self.stated.covering(overlay.directory)),
            applied_in=frozenset(cluster for each in appliers.values() for cluster in each.clusters),
            surely_applied_in=frozenset(
                cluster
                for applier, each in appliers.items()
                for cluster in each.clusters
                if surely_applies_in(cluster, applier, each)
            ),
        )

    def _without_displaced(self, item: Item, found: Assignment) -> Assignment:
        if item.overlay is None or found.basis == "name" or not found.clusters:
            return found
        winners = [self._contest.displaced.get((item.overlay, cluster)) for cluster in found.clusters]
        if kept := tuple(cluster for cluster, winner in zip(found.clusters, winners, strict=True) if not winner):
            return replace(found, clusters=kept)
        rival = display_path(next(filter(None, winners)).directory)
        elsewhere = self._stage_placeholders.get(_stage_key(item), self._unknown_cluster)
        return Assignment((elsewhere,), f"the cluster seems to run the overlay {rival} instead", is_guess=True)

    # Objects that run in several clusters

    def _in_each_cluster(self, manifests: Sequence[Manifest]) -> Iterator[Manifest]:
        """Identical node classes from several overlays count once per cluster, and are named by overlay if several."""
        alike: dict[object, dict[Cluster | None, Manifest]] = defaultdict(dict)
        for manifest in manifests:
            for copy in self._copies_of(manifest):
                if copy.overlay and copy.kind in KARPENTER_KINDS:
                    likeness = copy.span, copy.root, repr(copy.body.at("spec").plain()), copy.name
                    alike[likeness].setdefault(self.of_manifest(copy), copy)
                else:
                    yield copy
        for placed in alike.values():
            for manifest in placed.values():
                root = display_path(manifest.directory) if len(placed) > 1 else manifest.root
                yield self._assign_copy(replace(manifest, root=root), self.assignment(None, None, manifest))

    def _copies_of(self, manifest: Manifest) -> Iterator[Manifest]:
        found = self.assignment(None, None, manifest)
        clusters = found.clusters
        if manifest.graph or not clusters or (len(clusters) == 1 and not found.is_open):
            yield manifest
            return
        if are_one_declaration(clusters):
            # An object that mentions some of these clusters by name is only for those.
            texts = {value.text for value in manifest.body.walk()}
            clusters = tuple(cluster for cluster in clusters if cluster.name and cluster.name in texts) or clusters
        for cluster in clusters:
            own = replace(found, clusters=(cluster,), is_open=False)
            yield self._assign_copy(replace(manifest, environment=cluster.environment), own)
        if found.is_open:
            yield self._assign_copy(replace(manifest), _UNASSIGNED)

    def _assign_copy(self, copy: Manifest, assignment: Assignment) -> Manifest:
        self._copies[copy] = assignment
        return copy


def _resources(graph: Graph, types: Sequence[str]) -> Iterator[Resource]:
    return (resource for type_name in types for resource in awscc.of_type(graph, type_name))


def _stage_key(item: Item) -> object:
    """Items for a stage that has no known cluster all share one placeholder cluster."""
    named = stages_in([item.destination.name.text]) if item.destination else set()
    return frozenset(named or stages_in([display_path(item.directory)])) or item.directory.name
