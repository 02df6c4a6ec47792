"""The ways to assign an item to clusters, the most reliable first. The first one that answers decides."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from typing import Protocol

from msgspec import Struct

from checker.common.patterns import regex
from checker.config import ClusterSetting
from checker.eks.clusters import Assignment
from checker.eks.model import Cluster
from checker.graph import UNSET
from checker.graph.span import display_path
from checker.inputs.files import with_parents
from checker.kubernetes.manifests import Manifest
from checker.topology.clusters.items import Item
from checker.topology.clusters.known import (
    KnownClusters,
    are_one_declaration,
    is_other_environment,
    looked_up_names,
)
from checker.topology.clusters.stated import StatedClusters
from checker.topology.stages import stages_in, words_in

_NUMBERED = regex(r"[a-z]{3}\W?\d+$")


class UnknownCluster(Struct, frozen=True):
    """The item belongs to a cluster that is not known yet."""

    name: str | None = None
    is_placeholder: bool = False


class Search(Protocol):
    """What the ways need from `ClusterMap`."""

    known: KnownClusters
    stated: StatedClusters

    @property
    def state_keys(self) -> Mapping[str, set[str]]:
        """For each root with nodes, the keys of the remote states that name their cluster."""

    def of_applier(self, applier: Manifest) -> Assignment: ...

    def members(self, entry: ClusterSetting) -> Sequence[Cluster]: ...


Way = Callable[[Search, Item], Assignment | UnknownCluster | None]


def _declares_it(search: Search, item: Item) -> Assignment | None:
    own = search.known.by_document.get(item.document) if item.document else None
    return Assignment((own,), "it declares the cluster") if own else None


def _named_by_resource(search: Search, item: Item) -> Assignment | None:
    found = search.known.resolve(item.name, item.graph, item.directory)
    return _named(search, item, found, "named by the resource")


def _named_by_destination(search: Search, item: Item) -> Assignment | None:
    if item.destination is None:
        return None
    values = item.destination.name, item.destination.server
    found = next(filter(None, (search.known.resolve(value, item.graph, item.directory) for value in values)), [])
    if not found:
        found = [cluster for entry in search.stated.named(values[0].text) for cluster in search.members(entry)]
    return _named(search, item, found, f"named by its {item.destination.field}")


def _stated(search: Search, item: Item) -> Assignment | UnknownCluster | None:
    entries = search.stated.covering(item.home, item.environment)
    entries = [entry for entry in entries if entry.name == item.name.text] or entries
    if not entries:
        return None
    members = (cluster for entry in entries for cluster in search.members(entry))
    found = list(dict.fromkeys(cluster for cluster in members if not is_other_environment(cluster, item.graph)))
    if not found:
        return UnknownCluster(item.name.text or _name_in_provider(item) or entries[0].name)
    nested = _declared_further_down(search, item, found)
    if item.graph and any(cluster.graph is item.graph for cluster in nested):
        return None
    if len(found) > 1 and item.graph:
        # A root that several clusters list may still say which one a resource is for.
        for way in (_named_by_tags, _named_by_provider, _only_one_of_its_module):
            own = way(search, item)
            if isinstance(own, Assignment) and own.cluster in found:
                return own
        found = _in_environment(found, item.environment) or found
    elif len(entries) == 1 and are_one_declaration(found):
        found = _of_own_environment(found, item)
    also = (cluster for each in map(search.of_applier, item.appliers) if not each.is_guess for cluster in each.clusters)
    return Assignment(tuple(dict.fromkeys([*found, *nested, *also])), "stated in hopcheck.toml", basis="statement")


def _declared_further_down(search: Search, item: Item, stated: Sequence[Cluster]) -> list[Cluster]:
    """A cluster declared below another cluster's listed folder still gets the files in its own folder."""
    for folder in takewhile(lambda folder: not search.stated.lists(folder), with_parents(item.home)):
        if here := [
            cluster for cluster in search.known.declared_in(folder) if not is_other_environment(cluster, item.graph)
        ]:
            return here if set(here).isdisjoint(stated) else []
    return []


def _named_by_tags(search: Search, item: Item) -> Assignment | None:
    found = next(filter(None, (search.known.resolve(tag, item.graph, item.directory) for tag in item.tags)), [])
    return _named(search, item, found, "named by its tags")


def _names_an_undeclared_cluster(search: Search, item: Item) -> Assignment | UnknownCluster | None:
    return _by_unknown_name(search, item, item.name.text) if item.name.text else None


def _deployed_by_applier(search: Search, item: Item) -> Assignment | None:
    """If the applier's own cluster is in doubt, a folder that names a different stage is not assigned to it."""
    theirs = [search.of_applier(applier) for applier in item.appliers]
    folder = display_path(item.directory)
    found = dict.fromkeys(
        cluster
        for applier, each in zip(item.appliers, theirs, strict=True)
        for cluster in each.clusters
        if surely_applies_in(cluster, applier, each)
        or not (cluster in search.known.placeholders or differ_in_stage(folder, cluster))
    )
    if not found:
        return None
    is_open = any(not each.clusters for each in theirs)
    reason = f"{item.appliers[0].kind}/{item.appliers[0].name} deploys it"
    is_guess = any(each.is_guess for each in theirs)
    return Assignment(tuple(found), reason, is_guess=is_guess, basis="applier", is_open=is_open)


def _named_by_provider(search: Search, item: Item) -> Assignment | UnknownCluster | None:
    graph, resource = item.graph, item.resource
    if not (graph and resource) or item.name.is_given or len(search.known.in_module(graph)) == 1:
        return None
    settings = graph.providers().get(resource.provider, UNSET)
    named = {tuple(search.known.resolve(value, graph, item.directory)) for value in settings.walk()} - {()}
    if named:
        return _named(search, item, named.pop(), "named by its provider") if len(named) == 1 else None
    name = _name_in_provider(item)
    return _by_unknown_name(search, item, name) if name else None


def _only_one_of_its_module(search: Search, item: Item) -> Assignment | None:
    if not (item.graph and item.resource):
        return None
    for module in (*(call.address for call in reversed(item.resource.calls)), ""):
        inside, place = search.known.in_module(item.graph, module), "module" if module else "root"
        if len(inside) > 1:
            return Assignment((), f"its {place} has several clusters", is_guess=True)
        if inside and inside[0] not in search.known.placeholders:
            return Assignment(
                tuple(inside), f"the only cluster of its {place}", is_guess=_shares_name_with_declared(search, inside)
            )
    return None


def _nodes_of_an_undeclared_cluster(search: Search, item: Item) -> UnknownCluster | None:
    """Nodes of an undeclared cluster get a cluster of their own, unless another root's nodes use the same one.

    Two roots are known to use the same cluster only if both read its name from the same `terraform_remote_state`.
    """
    if not (item.makes_nodes and item.resource and item.resource.type.startswith("aws")):
        return None
    own = search.state_keys.get(item.root, set())

    def is_another_teams(cluster: Cluster) -> bool:
        has_own_nodes = not cluster.is_declared and cluster.root != item.root and cluster.root in search.state_keys
        return has_own_nodes and own.isdisjoint(search.state_keys[cluster.root])

    return UnknownCluster() if all(map(is_another_teams, search.known.nearest(item.directory, item.graph))) else None


def _nearest_folder(search: Search, item: Item) -> Assignment | UnknownCluster:
    found = search.known.nearest(item.directory, item.graph)
    if not found:
        return UnknownCluster(is_placeholder=True)
    if item.overlay and (named := [cluster for cluster in found if cluster.name == item.directory.name]):
        found, reason = named, "the overlay is named after it"
    elif found[0] in search.known.placeholders:
        reason = "its folder or environment names a different stage from the checked clusters"
    elif not are_one_declaration(found) and (named := _named_in_path(found, item)):
        found, reason = named, "its path names the cluster or the cluster's folder"
    else:
        reason = "the only cluster found" if len(search.known.all) == 1 else "the nearest cluster by folder"
    if are_one_declaration(found) and (found := _of_own_environment(found, item)):
        return Assignment(tuple(found), reason, is_guess=True)
    return Assignment((), "several clusters are equally near", is_guess=True)


def _named_in_path(clusters: Sequence[Cluster], item: Item) -> list[Cluster]:
    """`gitops/prod-use1` goes to `live/prod-use1`, and not to `live/prod-euw1`. Empty if the path favours none."""
    top = os.path.commonpath([item.directory, *(cluster.directory for cluster in clusters)])
    parts = (*item.directory.relative_to(top).parts, item.file_name)
    path = f" {' '.join(words_in('/'.join(parts)))} "

    def matches(cluster: Cluster) -> set[str]:
        labels = filter(None, (cluster.name, cluster.environment, *cluster.directory.relative_to(top).parts))
        telling = (
            words_in(each) for each in labels if _is_telling(each, is_name=each == cluster.name and each in parts)
        )
        return {word for words in telling if f" {' '.join(words)} " in path for word in words}

    matched = {cluster: matches(cluster) for cluster in clusters}
    best = [cluster for cluster, own in matched.items() if not any(own < other for other in matched.values())]
    return best if len(best) < len(clusters) else []


def _is_telling(label: str, *, is_name: bool) -> bool:
    """`prod-eu` and `us-east-1` are. `apps` is in many paths by chance, and `prod` may be for several clusters."""
    return len(words_in(label)) > 1 if stages_in([label]) else is_name or bool(_NUMBERED.search(label))


WAYS: tuple[Way, ...] = (
    _declares_it,
    _named_by_resource,
    _named_by_destination,
    _stated,
    _named_by_tags,
    _names_an_undeclared_cluster,
    _deployed_by_applier,
    _named_by_provider,
    _only_one_of_its_module,
    _nodes_of_an_undeclared_cluster,
    _nearest_folder,
)


def surely_applies_in(cluster: Cluster, applier: Manifest, assignment: Assignment) -> bool:
    """What an Application in `clusters/prod` deploys runs in prod, even if that is the overlay `dev`."""
    own = stages_in([display_path(applier.directory)])
    return not assignment.is_guess or bool(own & stages_in((cluster.name, cluster.environment)))


def differ_in_stage(name: str | None, cluster: Cluster) -> bool:
    """Only production and non-production differ, since the other stages often share a cluster."""
    own, theirs = stages_in([name]), stages_in((cluster.name, cluster.environment))
    return bool(own and theirs) and ("prod" in own) != ("prod" in theirs)


def _named(search: Search, item: Item, found: Sequence[Cluster], reason: str) -> Assignment | None:
    if not found:
        return None
    if len(found) > 1 and (stated := _stated_among(search, item, found)):
        return Assignment(tuple(stated), reason)
    is_guess = len(found) > 1 or _shares_name_with_declared(search, found)
    if is_guess and len(found) == 1:
        reason = f"the checked cluster {found[0].name} is in a different stage, or several clusters have that name"
    return Assignment(tuple(_of_own_environment(found, item)), reason, is_guess=is_guess, basis="name")


def _stated_among(search: Search, item: Item, found: Sequence[Cluster]) -> list[Cluster]:
    entries = search.stated.covering(item.home, item.environment)
    members = {cluster for entry in entries for cluster in search.members(entry)}
    return _of_own_environment([cluster for cluster in found if cluster in members], item)


def _shares_name_with_declared(search: Search, found: Sequence[Cluster]) -> bool:
    """An undeclared cluster may really be the declared cluster of the same name, whatever the folders suggest."""
    return not found[0].is_declared and any(each.is_declared for each in search.known.named(found[0].name))


def _by_unknown_name(search: Search, item: Item, name: str) -> Assignment | UnknownCluster:
    """No known cluster has the name, but a declared one whose own name is unknown may."""
    known = search.known
    if known.has_unnamed and item.graph and not known.in_module(item.graph):
        near = known.nearest(item.directory, item.graph)
        if are_one_declaration(near) and all(cluster.name is None and cluster.resource for cluster in near):
            reason = "the nearest cluster by folder, whose name is unknown"
            return Assignment(tuple(_of_own_environment(near, item)), reason, is_guess=True)
    return UnknownCluster(name)


def _name_in_provider(item: Item) -> str | None:
    if not (item.graph and item.resource) or item.name.is_given:
        return None
    settings = item.graph.providers().get(item.resource.provider, UNSET)
    return next((name.text for value in settings.walk() for name in looked_up_names(value, item.graph)), None)


def _of_own_environment(clusters: Sequence[Cluster], item: Item) -> list[Cluster]:
    """Picks among the clusters that one root declares. An item that names no environment is in all of them."""
    if len(clusters) < 2:
        return list(clusters)
    folders = item.directory.parts[-2:]
    found = [cluster for cluster in clusters if cluster.name in folders or cluster.environment in folders]
    found = found or _named_in_path(clusters, item) or list(clusters)
    if len(found) == 1 or item.environment is None:
        return list(found)
    found = _in_environment(found, item.environment)
    return found if len(found) == 1 else []


def _in_environment(clusters: Sequence[Cluster], environment: str | None) -> list[Cluster]:
    stages = stages_in([environment])
    same = [cluster for cluster in clusters if environment and cluster.environment == environment]
    return same or [cluster for cluster in clusters if stages & stages_in([cluster.environment])]
