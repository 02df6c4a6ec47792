"""An assessment's graphs and node sources, by what fixes look them up by."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from checker.eks.model import Cluster, NodeSource
from checker.eks.verdicts import Assessment
from checker.graph import Graph, Span

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")


class AssessmentIndex:
    def __init__(self, assessment: Assessment, nodes_outside: Callable[[], Sequence[NodeSource]]) -> None:
        """`nodes_outside` finds those of the roots that were not named, and share code with one that was."""
        self._assessment = assessment
        self._nodes_outside = nodes_outside

    @cached_property
    def _nodes(self) -> list[NodeSource]:
        return [*(verdict.node for verdict in self._assessment.verdicts), *self._nodes_outside()]

    @cached_property
    def graphs_by_root(self) -> dict[str, list[Graph]]:
        return _grouped(self._assessment.infrastructure.graphs, lambda graph: graph.root)

    @cached_property
    def nodes_by_root(self) -> dict[str, list[NodeSource]]:
        return _grouped(self._nodes, lambda node: node.root)

    @cached_property
    def nodes_by_cluster(self) -> dict[Cluster | None, list[NodeSource]]:
        return _grouped(self._nodes, lambda node: node.cluster)

    @cached_property
    def nodes_by_graph(self) -> dict[int, list[NodeSource]]:
        """By the `id` of the graph."""
        return _grouped(self._nodes, lambda node: id(node.graph))

    @cached_property
    def nodes_by_block(self) -> dict[Span | None, list[NodeSource]]:
        """The nodes that each block declares, across all roots, since one module may serve several."""
        return _grouped(self._nodes, lambda node: node.resource.span if node.resource else None)

    @cached_property
    def nodes_by_own_code(self) -> dict[Span, list[NodeSource]]:
        """The nodes that each of the user's blocks and module calls leads to."""
        found = defaultdict(list)
        for node in self._nodes:
            for span in node.resource.scopes if node.resource else ():
                found[span].append(node)
        return found


def _grouped(items: Iterable[_Item], key_of: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = defaultdict(list)
    for item in items:
        groups[key_of(item)].append(item)
    return groups
