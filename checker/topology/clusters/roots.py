"""A root that has no environments is judged in each environment of the cluster that it belongs to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from checker.config import Config
from checker.eks.model import Infrastructure
from checker.graph import Graph, InputError
from checker.inputs.files import Files
from checker.kubernetes.repository import Repository
from checker.topology.clusters.map import ClusterMap
from checker.topology.clusters.stated import StatedClusters
from checker.topology.targets import Target

FOLLOWS_ITS_CLUSTER = "Its cluster has this environment."


def in_environments_of_clusters(
    targets: Sequence[Target], graphs: Mapping[int, Graph], files: Files, config: Config
) -> list[Target]:
    """`graphs` is keyed by the target's index. Each target keeps its index, and extra copies are appended."""
    with_environments = {graph.root for graph in graphs.values() if graph.environment}
    bare = {
        position: root
        for position in graphs
        if (root := targets[position].root) and not targets[position].plan and root.name not in with_environments
    }
    if not (bare and with_environments):
        return list(targets)
    infrastructure = Infrastructure(graphs=list(graphs.values()), manifests=[], repository=Repository(files))
    try:
        clusters = ClusterMap(infrastructure, config, StatedClusters(config, files))
    except (InputError, RecursionError):
        return list(targets)  # reported when the roots are judged
    guessed = {target.environment for target in targets if target.is_guessed}
    found = list(targets)
    for position, root in bare.items():
        copies = []
        for name in clusters.environments_of_root(graphs[position]):
            copy = replace(root, given=replace(root.given, environment=name))
            copies.append(Target(copy, is_guessed=name in guessed, reason=FOLLOWS_ITS_CLUSTER))
        if copies:
            found[position] = copies[0]
            found += copies[1:]
    return found
