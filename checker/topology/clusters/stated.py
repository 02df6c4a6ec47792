"""The `[[clusters]]` entries of the configuration, with their patterns matched against the checkout."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from checker.config import ClusterSetting, Config
from checker.eks.model import Cluster
from checker.graph import Graph
from checker.inputs.files import Files, repository_of, with_parents
from checker.topology.clusters.known import KnownClusters, cluster_names_in


class StatedClusters:
    def __init__(self, config: Config, files: Files) -> None:
        if config.clusters and config.path:
            # A plan may be stored outside the repository that its configuration is in.
            files.admit(repository_of(config.path.parent) or config.path.parent)
        matches = {pattern: pattern.expanded(files) for entry in config.clusters for pattern in entry.paths}
        self.unmatched = [(entry, each) for entry in config.clusters for each in entry.paths if not matches[each]]
        self._paths = {entry: [path for each in entry.paths for path in matches[each]] for entry in config.clusters}
        self._by_path: dict[Path, list[ClusterSetting]] = defaultdict(list)
        self._by_name: dict[str, list[ClusterSetting]] = defaultdict(list)
        for entry, paths in self._paths.items():
            self._by_name[entry.name].append(entry)
            for path in paths:
                self._by_path[path].append(entry)

    def __iter__(self) -> Iterator[ClusterSetting]:
        return iter(self._paths)

    def named(self, name: str | None) -> Sequence[ClusterSetting]:
        return self._by_name.get(name or "", ())

    def lists(self, path: Path) -> bool:
        return path in self._by_path

    def covering(self, path: Path, environment: str | None = None) -> list[ClusterSetting]:
        """The entries that list a path or a folder above it."""
        entries = (entry for folder in with_parents(path) for entry in self._by_path.get(folder, ()))
        return list(dict.fromkeys(entry for entry in entries if entry.allows(environment)))

    def members(self, entry: ClusterSetting, known: KnownClusters) -> list[Cluster]:
        """The clusters that an entry refers to. Its name may be an alias for the clusters in its folders."""
        paths = self._paths[entry]
        candidates = (
            (cluster for path in paths for cluster in known.beneath(path, entry.name)),
            (cluster for path in paths for cluster in known.beneath(path) if not self.named(cluster.name)),
            known.named(entry.name),
        )
        for clusters in candidates:
            if found := [c for c in clusters if entry.allows(c.environment) and c not in known.placeholders]:
                return list(dict.fromkeys(found))
        return []

    def paths_to_read(self, graphs: Collection[Graph]) -> list[Path]:
        """The paths listed for the clusters of some roots, since checking a cluster reads all its folders."""
        entries = dict.fromkeys(entry for graph in graphs for entry in self._of_root(graph)) if self._paths else {}
        return list(dict.fromkeys(path for entry in entries for path in self._paths[entry]))

    def _of_root(self, graph: Graph) -> list[ClusterSetting]:
        named = (entry for name in sorted(cluster_names_in(graph)) for entry in self.named(name))
        return [*self.covering(graph.directory, graph.environment), *named]
