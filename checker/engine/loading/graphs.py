"""Opens each target as a graph of resources."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from checker.eks.interest import NODE_KINDS
from checker.eks.nodes import NODE_TYPES
from checker.engine.loading.inputs import Inputs
from checker.engine.loading.log import InputLog, as_problem
from checker.engine.request import Progress
from checker.graph import InputError, Unchecked
from checker.kubernetes.manifests import Manifest, applied_by
from checker.topology.targets import Target

if TYPE_CHECKING:
    from checker.terraform.roots import TerraformGraph


class OpenRoot(Struct, frozen=True, kw_only=True):
    graph: TerraformGraph
    applied: list[Manifest]
    """The Kubernetes objects that its resources apply."""
    departing: list[Manifest]
    """The objects that the change removes."""
    unchecked: list[Unchecked]
    """The objects that could not be read."""
    reads: set[Path]
    """The files and folders that it has read so far. Only a change to one of these affects it."""


class EarlierPass(Struct, frozen=True, kw_only=True):
    """The roots of an earlier pass over the same targets, by position among the targets."""

    reusable: Mapping[int, OpenRoot] = {}
    """The roots whose files are the same in this pass."""
    unedited: Mapping[int, OpenRoot] = {}
    """When a fix is tried, the roots as they were without it."""


def open_roots(
    inputs: Inputs,
    earlier: EarlierPass,
    log: InputLog,
    progress: Progress | None,
    with_before: Callable[[int, OpenRoot], OpenRoot] | None = None,
) -> dict[int, OpenRoot]:
    """By position among the targets."""
    roots = {}
    for position, target in enumerate(inputs.targets):
        if progress:
            progress(position, len(inputs.targets), target.name)
        if not (target.root or target.plan):
            continue  # at the base revision, a root that is new
        try:
            root = earlier.reusable.get(position) or _open(target, inputs, earlier.unedited.get(position))
            if with_before:
                root = with_before(position, root)
            roots[position] = root
            log.unchecked += root.unchecked
        except (InputError, RecursionError) as error:
            problem = as_problem(error, target.name)
            if target.root and not (target.plan or target.root.file):
                log.problems += inputs.broken.problems(problem, target.root.directory)
            else:
                log.problems.append(problem)
    return roots


def _open(target: Target, inputs: Inputs, unedited: OpenRoot | None) -> OpenRoot:
    graph: TerraformGraph | None = target.plan
    reads: set[Path] = set()
    if target.root:
        modules = copy.copy(inputs.modules)
        modules.files = modules.files.recording(reads)
        graph = target.root.graph(modules, target.plan, unedited=unedited.graph.source if unedited else None)
    assert graph is not None
    return expanded(graph, reads)


def expanded(graph: TerraformGraph, reads: set[Path]) -> OpenRoot:
    # Expand the nodes now: most errors show then, and here it is still known which root they belong to.
    for type_name in sorted(NODE_TYPES):
        graph.of_type(type_name)
    graph.unchecked(())
    unchecked: list[Unchecked] = []
    applied, departing = applied_by(graph, NODE_KINDS, unchecked)
    unchecked = [replace(entry, environment=graph.environment) for entry in unchecked]
    return OpenRoot(graph=graph, applied=applied, departing=departing, unchecked=unchecked, reads=reads)
