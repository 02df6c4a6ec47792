"""A root that is judged in several environments declares its cluster once in each. Those are its variants."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from checker.eks.model import Cluster
from checker.topology.stages import stages_in


class Variants:
    """While the cluster of something is sought, one placeholder stands for all variants. Then one is chosen."""

    def __init__(self) -> None:
        self._placeholders: dict[tuple[Cluster, ...], Cluster] = {}
        self._members: dict[Cluster, Sequence[Cluster]] = {}

    def folded(self, clusters: Sequence[Cluster]) -> list[Cluster]:
        groups: dict[object, list[Cluster]] = defaultdict(list)
        for cluster in clusters:
            groups[cluster.root, cluster.resource.address if cluster.resource else None].append(cluster)
        folded = []
        for group in groups.values():
            are_variants = len({cluster.environment for cluster in group}) == len(group) > 1
            folded += [self._placeholder(tuple(group))] if are_variants else group
        return folded

    def open(self, found: Cluster | None, directory: Path) -> Sequence[Cluster]:
        """The variants behind a placeholder. A folder that is named after one of them means that one."""
        members = self._members.get(found, ()) if found else ()
        named = [
            cluster for cluster in members if {cluster.name, cluster.environment}.intersection(directory.parts[-2:])
        ]
        return named if 0 < len(named) < len(members) else members

    def choose(self, found: Cluster | None, environment: str | None, directory: Path) -> Cluster | None:
        """Any cluster but a placeholder is itself."""
        members = self.open(found, directory)
        if len(members) < 2:
            return members[0] if members else found
        stages = stages_in([environment])
        same = [cluster for cluster in members if cluster.environment == environment]
        same = same or [cluster for cluster in members if stages & stages_in([cluster.environment])]
        return same[0] if len(same) == 1 else None

    def _placeholder(self, members: tuple[Cluster, ...]) -> Cluster:
        if members not in self._placeholders:
            placeholder = self._placeholders[members] = replace(members[0], graph=None)
            self._members[placeholder] = members
        return self._placeholders[members]
