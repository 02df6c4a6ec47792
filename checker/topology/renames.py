"""Matches a renamed root or environment with its name at the base revision."""

from __future__ import annotations

from collections.abc import Collection

from checker.graph import Graph
from checker.topology.clusters.known import cluster_names_in
from checker.topology.stages import stages_in


def renamed_environment(
    name: str | None, before: Collection[str | None], after: Collection[str | None]
) -> list[str | None]:
    """The removed environments of a root that a new environment may replace."""
    gone = [old for old in before if old not in after]
    same_stage = [old for old in gone if stages_in([old]) and stages_in([old]) == stages_in([name])]
    is_only_new_one = sum(new not in before for new in after) == 1
    return same_stage or (gone if is_only_new_one else [])


def may_be_same_cluster(old: Graph, old_place: str, new: Graph, new_place: str) -> bool:
    """A different cluster name or stage rules out a rename. Stages may reuse one name in separate accounts."""
    stages = stages_in([old_place, old.environment]), stages_in([new_place, new.environment])
    return not (_contradict(*stages) or _contradict(cluster_names_in(old), cluster_names_in(new)))


def _contradict(one: set[str], other: set[str]) -> bool:
    return bool(one and other) and one.isdisjoint(other)
