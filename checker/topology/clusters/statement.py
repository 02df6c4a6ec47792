"""Drafts the `[[clusters]]` entries for `hopcheck init`. They must give the same assignments without guessing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.config import ClusterSetting, Config
from checker.config.patterns import PathPattern
from checker.eks.model import Cluster, NodeSource
from checker.inputs.files import with_parents
from checker.topology.clusters.items import Item
from checker.topology.clusters.map import ClusterMap
from checker.topology.clusters.stated import StatedClusters
from checker.topology.stages import stages_in


class StatedEntry(Struct, frozen=True, kw_only=True):
    cluster: Cluster
    name: str
    environment: str | None
    paths: dict[Path, str]
    """With the reason for each."""


class _WantedPath(Struct, frozen=True):
    """A root or a file of a cluster that some path in `[[clusters]]` should cover."""

    cluster: Cluster
    paths: tuple[Path, ...]
    """The widest first."""
    reason: str


def entries_for(clusters: ClusterMap, nodes: Iterable[NodeSource], config: Config, top: Path) -> list[StatedEntry]:
    """Tries each draft, and replaces any path that would move something to another cluster with narrower paths."""
    names, wanted = _names(clusters.all, top), [*_wanted_paths(clusters, top), *_neighbours(nodes)]
    ruled_out = _mixed_folders(clusters)
    while True:
        paths = _paths(wanted, ruled_out)
        entries = [
            StatedEntry(cluster=cluster, name=name, environment=environment, paths=paths[cluster])
            for cluster, (name, environment) in names.items()
        ]
        listed = {path for entry in entries for path in entry.paths}
        moved = list(_moved(clusters, entries, config))
        if not (moved and listed):
            return entries
        # The widest path over a moved item, or over what applies it, is the likeliest cause.
        homes = (home for item in moved for home in (item.home, *(applier.home for applier in item.appliers)))
        widest = {next((path for path in reversed(with_parents(home)) if path in listed), None) for home in homes}
        ruled_out |= set(filter(None, widest)) or listed


def _names(clusters: Iterable[Cluster], top: Path) -> dict[Cluster, tuple[str, str | None]]:
    """A cluster whose name is unknown, or is also used in another root, is named after its folder."""
    clusters = sorted(clusters, key=lambda cluster: (cluster.directory, cluster.environment or "", cluster.name or ""))
    roots: dict[str | None, set[str]] = defaultdict(set)
    for cluster in clusters:
        roots[cluster.name].add(cluster.root)
    names = {}
    for cluster in clusters:
        folder = cluster.directory.relative_to(top).parts if top in cluster.directory.parents else (top.name,)
        is_distinct = cluster.name and len(roots[cluster.name]) == 1
        names[cluster] = "-".join(filter(None, (cluster.name, *(() if is_distinct else folder))))
    uses = Counter(names.values())
    return {cluster: (name, cluster.environment if uses[name] > 1 else None) for cluster, name in names.items()}


def _wanted_paths(clusters: ClusterMap, top: Path) -> Iterator[_WantedPath]:
    for cluster in clusters.all:
        if cluster.resource:
            yield _WantedPath(cluster, (cluster.directory,), "it declares the cluster")
    roots = (top, *(graph.directory for graph in clusters.given.graphs))
    limits = {folder for root in roots for folder in with_parents(root)}
    for item in clusters.items:
        found = clusters.assigned(item)
        # Objects that an Application deploys need no path of their own, unless they include that Application.
        if found.basis == "applier" and not any(each.home.is_relative_to(item.directory) for each in item.appliers):
            continue
        for cluster in found.clusters:
            paths = [item.directory]
            if item.graph is None:
                paths = [*reversed(list(_wider(item.directory, cluster, limits))), *paths, item.home]
            yield _WantedPath(cluster, tuple(paths), found.reason)


def _wider(folder: Path, cluster: Cluster, limits: Container[Path]) -> Iterator[Path]:
    """The parent folders that could be listed. `k8s/prod` never widens to `k8s`, which may get other clusters."""
    for inner, outer in pairwise(with_parents(folder)):
        names_cluster = inner.name in (cluster.name, cluster.environment, cluster.directory.name)
        if names_cluster or stages_in([inner.name]) or inner in limits or outer in limits:
            return
        yield outer


def _neighbours(nodes: Iterable[NodeSource]) -> Iterator[_WantedPath]:
    for node in nodes:
        for setting in (node.imds.hop_limit, node.imds.tokens, node.imds.endpoint):
            if node.cluster and setting.neighbour:
                what = "account defaults" if setting.set_by == "account" else "launch template"
                yield _WantedPath(node.cluster, (setting.neighbour,), f"the nodes seem to use its {what}")


def _mixed_folders(clusters: ClusterMap) -> set[Path]:
    """The folders whose files are for different clusters. Ruling them out at once keeps the first draft small."""
    assigned: dict[Path, set[frozenset[Cluster]]] = defaultdict(set)
    for item in clusters.items:
        found = clusters.assigned(item)
        for folder in with_parents(item.home) if item.graph is None and found.basis != "name" else ():
            assigned[folder].add(frozenset(found.clusters))
    return {folder for folder, kinds in assigned.items() if len(kinds) > 1}


def _paths(wanted: Iterable[_WantedPath], ruled_out: set[Path]) -> Mapping[Cluster, dict[Path, str]]:
    found: dict[Cluster, dict[Path, str]] = defaultdict(dict)
    for each in wanted:
        if path := next((path for path in each.paths if path not in ruled_out and is_writable(path)), None):
            found[each.cluster].setdefault(path, each.reason)
    for cluster, paths in found.items():
        found[cluster] = {path: why for path, why in paths.items() if paths.keys().isdisjoint(path.parents)}
    return found


def is_writable(path: Path) -> bool:
    """A unit that Terragrunt has yet to generate has no folder, and TOML cannot hold a name that is not Unicode."""
    return path.exists() and str(path).encode(errors="replace").decode() == str(path)


def _moved(clusters: ClusterMap, entries: Iterable[StatedEntry], config: Config) -> Iterator[Item]:
    settings = tuple(
        ClusterSetting(name=e.name, environment=e.environment, paths=tuple(PathPattern(path, ".") for path in e.paths))
        for e in entries
    )
    draft = replace(config, clusters=settings)
    trial = ClusterMap(clusters.given, draft, StatedClusters(draft, clusters.given.repository.files))
    for item, same in zip(clusters.items, trial.items, strict=True):
        if _outcome(clusters, item) != _outcome(trial, same):
            yield item


def _outcome(clusters: ClusterMap, item: Item) -> object:
    found = clusters.assigned(item)
    places = {(each.directory, each.environment, each.resource and each.resource.address) for each in found.clusters}
    return places, found.is_open, set(clusters.rivals.get(item.overlay, ())) if item.overlay else None
