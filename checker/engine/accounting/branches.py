"""Changes to nodes that show only when a variable is not its default, as when a pipeline sets it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from checker.engine.analysis import Analysis
from checker.graph import InputError, Unchecked
from checker.kubernetes.manifest_files import DATA_SUFFIXES
from checker.terraform.source.graph import SourceGraph
from checker.topology.environments.comparisons import comparisons_of
from checker.topology.environments.outlines import NODE_SETTING_TYPES, Outline, declares_for_kubernetes, outline
from checker.topology.environments.variable_cases import MOST_CASES, with_assumed


def untaken_branches(
    now: Analysis, then: Analysis, at_base: Mapping[int, SourceGraph], edited_files: Collection[Path]
) -> list[Unchecked]:
    """`at_base` holds the source of each root at the base, by its position among the targets."""
    edited = {
        position: graph
        for position, earlier in at_base.items()
        if isinstance(graph := now.graphs[position], SourceGraph)
        if graph is not earlier or _reads_a_sibling(now.roots[position].reads, edited_files)
    }
    found: dict[str, Unchecked] = {}
    with suppress(InputError, RecursionError):  # if the code fails for a value, nobody uses that value
        choices = ((position, *choice) for position, graph in edited.items() for choice in _other_values(graph))
        cases = list(islice(choices, MOST_CASES))
        # Where the change shows in nodes that are judged, a branch that differs is most likely the same edit.
        if not cases or any(_nodes(graph) != _nodes(at_base[position]) for position, graph in edited.items()):
            return []
        for position, name, value in cases:
            if _nodes_with(now, position, name, value) != _nodes_with(then, position, name, value):
                root = edited[position].root
                reason = f'this change alters the nodes when it is "{value}", and only its default was checked'
                advice = "pass that value with --var, or list it under [[roots]] in hopcheck.toml"
                found.setdefault(root, Unchecked(root, f"var.{name}", f"{reason}; {advice}", may_hold_workloads=False))
    return list(found.values())


def _reads_a_sibling(reads: Collection[Path], edited_files: Collection[Path]) -> bool:
    """A root that reads `config/dev.yaml` may read `config/prod.yaml` when a variable has another value."""
    return any(
        read.suffix == path.suffix and (read.parent == path.parent or read.parent.parent == path.parent.parent)
        for read in reads
        if read.name.endswith(DATA_SUFFIXES)
        for path in edited_files
    )


def _other_values(graph: SourceGraph) -> Iterator[tuple[str, str]]:
    """Each variable that keeps its default, with each other literal that the code compares it with."""
    if declares_for_kubernetes(graph, NODE_SETTING_TYPES):
        for name, declaration in graph.top.module.variables.items():
            default = graph.own_variable(name)
            if isinstance(default.data, str) and graph.assignments.assigned(name, declaration) is None:
                literals = [] if default.sensitive else comparisons_of(graph.top, {f"var.{name}"}).literals
                yield from ((name, literal) for literal in literals if literal != default.data)


def _nodes(graph: SourceGraph) -> Outline:
    return outline(graph, NODE_SETTING_TYPES)


def _nodes_with(analysis: Analysis, position: int, name: str, value: str) -> Outline:
    root = analysis.inputs.targets[position].root
    assert root is not None
    return _nodes(with_assumed(root, {name: value}).source_graph(analysis.inputs.modules))
