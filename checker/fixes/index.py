"""Indexes of the graphs and node sources that an edit could reach."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from checker.eks.model import Cluster, NodeSource
from checker.eks.verdicts import Assessment
from checker.graph import Graph, InputError, Resource, Span
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.instance import ModuleInstance

if TYPE_CHECKING:
    from checker.terraform.roots import TerraformGraph

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")


class AssessmentIndex:
    def __init__(self, assessment: Assessment, outside: Callable[[], Assessment | None]) -> None:
        """`outside` assesses the unchecked roots that share code with a checked one. They are indexed too."""
        self._assessment = assessment
        self._outside = outside

    @cached_property
    def _assessments(self) -> list[Assessment]:
        return [self._assessment, *filter(None, [self._outside()])]

    @cached_property
    def nodes(self) -> list[NodeSource]:
        return [verdict.node for assessment in self._assessments for verdict in assessment.verdicts]

    def resources(self, type_name: str) -> Iterator[tuple[Graph, Resource]]:
        for assessment in self._assessments:
            yield from assessment.infrastructure.resources(type_name)

    @cached_property
    def instances_by_folder(self) -> dict[Path, list[tuple[Graph, ModuleInstance]]]:
        """Every instance of each root and of each of the user's modules."""
        found = defaultdict(list)
        for graph in (graph for assessment in self._assessments for graph in assessment.infrastructure.graphs):
            source = source_of(graph)
            for instance in _own_instances(source.top) if source else ():
                found[instance.module.directory].append((graph, instance))
        return found

    @cached_property
    def nodes_by_cluster(self) -> dict[Cluster | None, list[NodeSource]]:
        return _grouped(self.nodes, lambda node: node.cluster)

    @cached_property
    def nodes_by_graph(self) -> dict[int, list[NodeSource]]:
        """By the `id` of the graph."""
        return _grouped(self.nodes, lambda node: id(node.graph))

    @cached_property
    def nodes_by_block(self) -> dict[Span | None, list[NodeSource]]:
        """The nodes that each block declares, across all roots, since one module may serve several."""
        return _grouped(self.nodes, lambda node: node.resource.span if node.resource else None)

    @cached_property
    def nodes_by_own_code(self) -> dict[Span, list[NodeSource]]:
        """The nodes that each of the user's blocks and module calls leads to."""
        found = defaultdict(list)
        for node in self.nodes:
            for span in node.resource.scopes if node.resource else ():
                found[span].append(node)
        return found


def source_of(graph: Graph) -> SourceGraph | None:
    return cast("TerraformGraph", graph).source


def _own_instances(instance: ModuleInstance) -> Iterator[ModuleInstance]:
    yield instance
    for name in () if instance.callee.is_remote else instance.module.calls:
        with suppress(InputError):  # the guard refuses an edit that reaches such a call
            callee = instance.callee_of(name)
            for child in instance.children(name).values() if callee and not callee.is_remote else ():
                yield from _own_instances(child)


def _grouped(items: Iterable[_Item], key_of: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = defaultdict(list)
    for item in items:
        groups[key_of(item)].append(item)
    return groups
