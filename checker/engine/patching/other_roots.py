"""The rest of the repository, where an edit must change nothing, whichever paths were named."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from copy import copy
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.eks.nodes import NODE_TYPES
from checker.eks.verdicts import Assessment
from checker.engine.analysis import Analysis, run_stages
from checker.engine.loading.graphs import EarlierPass
from checker.engine.loading.inputs import Inputs, gather
from checker.engine.loading.log import InputLog
from checker.engine.request import Request
from checker.engine.run import analyse_with
from checker.graph import InputError, SourceFile
from checker.inputs.files import absolute, repository_of, with_parents
from checker.inputs.scanner import TERRAFORM_SUFFIXES
from checker.terraform.source.graph import SourceGraph
from checker.topology.targets import Target


class _OtherRoot(Struct, frozen=True, eq=False):
    target: Target
    reads: set[Path]
    """The folders of its modules, and the files that it takes to find them."""
    graph: SourceGraph | None
    """None if it cannot be read."""


class OtherRoots:
    """Nothing is read until a fix has an edit to check."""

    def __init__(self, analysis: Analysis) -> None:
        self._first = analysis
        request = analysis.request
        named = [absolute(path) for path in (*(request.paths or ["."]), request.source) if path and path != "-"]
        tops = {top for path in named if (top := repository_of(path))}
        self._is_narrowed = bool(request.var_files or request.workspace)
        """Whether the flags leave out some environments of the roots that are checked."""
        unseen = tops if self._is_narrowed else tops - set(named)
        self._request = Request(paths=sorted(unseen), terragrunt_env=request.terragrunt_env)
        self._analyses: dict[tuple[object, ...], Analysis] = {}

    def whole_repository(self) -> Analysis | None:
        """None if the named paths are all of it."""
        first = self._first
        request = replace(self._request, observed=first.request.observed)
        return analyse_with(request, first.config, first.rules) if request.paths else None

    def sharing_code(self, current: Analysis) -> Assessment | None:
        """The unchecked roots that share code with the checked ones, so that a strategy can leave them alone."""
        if not self._request.paths:
            return None
        code = {each.path for graph in current.graphs.values() if graph.source for each in _own_code(graph.source)}
        found = self.reading(current, code)
        return found.assessment if found else None

    def reading(self, current: Analysis, paths: Collection[Path]) -> Analysis | None:
        """Analyses the other roots that may read some files, with the edits in `current`. None if there are none."""
        if not self._request.paths:
            return None
        roots = self._roots
        asked_for, names = self._repository.as_requested(paths), _data_file_names(paths)
        readers = tuple(
            root
            for root in roots
            if root.graph is None or not asked_for.isdisjoint(root.reads) or _mentions(root.graph, names)
        )
        # Which overlay or application uses a YAML file shows only once they are all read.
        with_manifests = not all(path.name.endswith((*TERRAFORM_SUFFIXES, ".hcl", ".tfvars")) for path in paths)
        with_manifests &= not self._repository.manifest_files.keys() <= current.inputs.manifest_files.keys()
        if not (readers or with_manifests):
            return None
        key = current, readers, with_manifests
        if key not in self._analyses:
            self._analyses[key] = self._analysed(current, readers, with_manifests=with_manifests)
        note_readers(self._analyses[key], paths)
        return self._analyses[key]

    def _analysed(self, current: Analysis, roots: Collection[_OtherRoot], *, with_manifests: bool) -> Analysis:
        # Without the checked roots, a file that they apply would look like a second copy of its objects.
        applied = {each.span.file.path for root in current.roots.values() for each in root.applied if each.span}
        files = self._repository.manifest_files if with_manifests else {}
        manifests = {path: is_named for path, is_named in files.items() if path not in applied}
        targets = self._in_environments(roots) if roots else []
        inputs = replace(current.inputs, targets=targets, manifest_files=manifests, log=InputLog())
        return run_stages(self._request, current.config, current.rules, inputs, EarlierPass())

    def _in_environments(self, roots: Collection[_OtherRoot]) -> list[Target]:
        """The unchecked environments of the roots. A root is left out if its checked ones cannot be found by name."""
        first, folders = self._first, {each.target.root.directory for each in roots if each.target.root}
        # A unit that a stack generates has no folder yet.
        paths = {next(filter(first.inputs.files.is_folder, with_parents(folder))) for folder in folders}
        targets = analyse_with(replace(self._request, paths=sorted(paths)), first.config, first.rules).inputs.targets
        checked, found = _environments(first.inputs.targets), _environments(targets)
        return [
            target
            for target in targets
            if target.root and target.root.directory in folders
            if (own := checked.get(target.root.directory, set())) <= found[target.root.directory]
            if target.environment not in own
        ]

    @cached_property
    def _repository(self) -> Inputs:
        return gather(self._request, self._first.config, NODE_TYPES)

    @cached_property
    def _roots(self) -> list[_OtherRoot]:
        checked = _environments(self._first.inputs.targets)
        return [
            self._opened(target)
            for target in self._repository.targets
            if target.root and (self._is_narrowed or target.root.directory not in checked)
        ]

    def _opened(self, target: Target) -> _OtherRoot:
        assert target.root is not None
        modules, reads = copy(self._repository.modules), set[Path]()
        modules.files = modules.files.recording(reads)
        try:
            graph = target.root.source_graph(modules)
            graph.callees()
            if graph.unit:
                _ = graph.unit.inputs  # they may read other files
        except (InputError, RecursionError):
            return _OtherRoot(target, reads, None)
        return _OtherRoot(target, reads, graph)


def _environments(targets: Collection[Target]) -> dict[Path, set[str | None]]:
    found: dict[Path, set[str | None]] = {}
    for target in targets:
        if target.root:
            found.setdefault(target.root.directory, set()).add(target.environment)
    return found


def _own_code(graph: SourceGraph) -> Iterator[SourceFile]:
    for callee in graph.callees():
        yield from (source for source in callee.module.sources if source.owned)


def note_readers(analysis: Analysis, paths: Collection[Path]) -> None:
    """Makes each root that may open some files count as their reader, so that an edit evaluates it again."""
    if names := _data_file_names(paths):
        for root in analysis.roots.values():
            if root.graph.source and _mentions(root.graph.source, names):
                root.reads.update(paths)


def _data_file_names(paths: Collection[Path]) -> list[str]:
    """The name of each data file and of its folder. Code that opens the file has one of them."""
    data = (path for path in paths if not path.name.endswith(TERRAFORM_SUFFIXES))
    return [name for path in data for name in (path.name, f"{path.parent.name}/")]


def _mentions(graph: SourceGraph, names: Collection[str]) -> bool:
    """The text is searched, since a block that no verdict needs has read nothing yet."""
    return any(name in source.text for name in names for source in _own_code(graph))
