"""Which root or environment of the base revision a new name stands for."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress

from checker.graph import Graph, InputError
from checker.topology.stages import stages_in

_CLUSTER_NAMES = {"aws_eks_cluster": "name", "aws_eks_node_group": "cluster_name"}


def renamed_environment(
    name: str | None, before: Collection[str | None], after: Collection[str | None]
) -> list[str | None]:
    """The environments of a root that are gone, and that this new one may replace."""
    gone = [old for old in before if old not in after]
    same_stage = [old for old in gone if stages_in([old]) and stages_in([old]) == stages_in([name])]
    is_only_new_one = sum(new not in before for new in after) == 1
    return same_stage or (gone if is_only_new_one else [])


def may_be_same_cluster(old: Graph, old_place: str, new: Graph, new_place: str) -> bool:
    """Another cluster is no rename. Stages count too, since each may have a cluster of one name in its own account."""
    stages = stages_in([old_place, old.environment]), stages_in([new_place, new.environment])
    return not (_contradict(*stages) or _contradict(_cluster_names(old), _cluster_names(new)))


def _contradict(one: set[str], other: set[str]) -> bool:
    return bool(one and other) and one.isdisjoint(other)


def _cluster_names(graph: Graph) -> set[str]:
    names: set[str | None] = set()
    with suppress(InputError, RecursionError):  # reported when the root is judged
        for type_name, argument in _CLUSTER_NAMES.items():
            names.update(resource.values.at(argument).text for resource in graph.of_type(type_name))
    return set(filter(None, names))
