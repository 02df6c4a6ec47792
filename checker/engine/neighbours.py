"""A root or a folder of manifests that has no environments is judged in each one of the cluster that it belongs to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from checker.config import Config
from checker.eks.clusters import Clusters
from checker.eks.model import Infrastructure
from checker.eks.nodes import NODE_TYPES
from checker.eks.workloads import RESOURCE_TYPES
from checker.engine.graphs import OpenRoot
from checker.graph import InputError
from checker.kubernetes.manifests import CARRIERS, Manifest
from checker.kubernetes.repository import Repository
from checker.topology.targets import Target

_IN_A_CLUSTER = sorted(name for name in RESOURCE_TYPES.union(NODE_TYPES, CARRIERS) if "_iam_" not in name)


def more_targets(
    targets: Sequence[Target], roots: Mapping[int, OpenRoot], repository: Repository, config: Config
) -> dict[int, Target]:
    """By position. Those past the end are added, and the others take the place of a target."""
    clusters = _clusters_with_environments(roots.values(), repository, config)
    if clusters is None:
        return {}
    with_environments = {root.graph.root for root in roots.values() if root.graph.environment}
    guessed = {target.environment for target in targets if target.is_guessed}
    found: dict[int, Target] = {}
    end = len(targets)
    for position, opened in roots.items():
        root = targets[position].root
        if root is None or targets[position].plan or root.name in with_environments:
            continue
        try:
            names = clusters.environments_of_root(opened.graph, _IN_A_CLUSTER)
        except (InputError, RecursionError):
            continue  # reported when the root is judged
        copies = [Target(replace(root, given=replace(root.given, environment=n)), None, n in guessed) for n in names]
        found.update(zip([position, *range(end, end + len(copies))], copies, strict=False))
        end += max(len(copies) - 1, 0)
    return found


def in_each_environment(
    manifests: Sequence[Manifest], roots: Iterable[OpenRoot], repository: Repository, config: Config
) -> list[Manifest]:
    clusters = _clusters_with_environments(roots, repository, config) if manifests else None
    if clusters is None:
        return list(manifests)
    copies: list[Manifest] = []
    for manifest in manifests:
        names = [] if manifest.graph else clusters.environments_of_manifest(manifest)
        copies += [replace(manifest, environment=name) for name in names] or [manifest]
    return copies


def _clusters_with_environments(roots: Iterable[OpenRoot], repository: Repository, config: Config) -> Clusters | None:
    graphs = [root.graph for root in roots]
    if not any(graph.environment for graph in graphs):
        return None
    try:
        return Clusters(
            Infrastructure(graphs=graphs, manifests=[], repository=repository, assumptions=config.assumptions)
        )
    except (InputError, RecursionError):
        return None  # reported when the roots are judged
