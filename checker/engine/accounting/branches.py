"""Changes to nodes that show only when a variable is not its default, as when a pipeline sets it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from checker.engine.accounting.passed_values import source_with
from checker.engine.accounting.pipelines import passed_by_pipelines
from checker.engine.analysis import Analysis
from checker.graph import InputError, Unchecked
from checker.graph.value import Assumed
from checker.kubernetes.manifest_files import DATA_SUFFIXES
from checker.terraform.source.graph import SourceGraph
from checker.topology.environments.comparisons import comparisons_of
from checker.topology.environments.outlines import (
    NODE_SETTING_TYPES,
    Outline,
    declares_for_kubernetes,
    node_settings,
    outline,
)
from checker.topology.environments.variable_cases import MOST_CASES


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
        choices = ((position, *each) for position, graph in edited.items() for each in _other_values(graph, now))
        for position, name, value in islice(choices, MOST_CASES):
            branch, old_branch = (source_with(each, position, name, value) for each in (now, then))
            if _nodes(edited[position]) == _nodes(at_base[position]):
                differs = _nodes(branch) != _nodes(old_branch)
            else:  # the same edit in another branch has been judged
                differs = not _added(branch, old_branch) <= _added(edited[position], at_base[position])
            if differs:
                root = edited[position].root
                case = f'it is "{value}"' if value in _compared(edited[position], name) else "a pipeline sets it"
                reason = f"this change alters the nodes when {case}, and only its default was checked"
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


def _other_values(graph: SourceGraph, now: Analysis) -> Iterator[tuple[str, Assumed]]:
    """Each variable that keeps its default, with the literals that the code compares it with or a pipeline passes."""
    if declares_for_kubernetes(graph, NODE_SETTING_TYPES):
        passed = list(passed_by_pipelines(now.inputs.files, graph.directory))
        for name, declaration in graph.top.module.variables.items():
            default = graph.own_variable(name)
            if not default.is_unknown and graph.assignments.assigned(name, declaration) is None:
                values = [*_compared(graph, name), *(value for other, value in passed if other == name)]
                yield from ((name, value) for value in dict.fromkeys(values) if value != default.text)


def _compared(graph: SourceGraph, name: str) -> Sequence[str]:
    default = graph.own_variable(name)
    is_plain_text = isinstance(default.data, str) and not default.sensitive
    return comparisons_of(graph.top, {f"var.{name}"}).literals if is_plain_text else ()


def _nodes(graph: SourceGraph) -> Outline:
    return outline(graph, NODE_SETTING_TYPES)


def _added(graph: SourceGraph, earlier: SourceGraph) -> set[tuple[str, str]]:
    """The settings that are new. A group's address may hold the variable's value, so that is left out."""
    return {line for line in Counter(node_settings(graph)) - Counter(node_settings(earlier)) if line[0] != "address"}
