"""The roots outside the named paths that call a module which the change edits."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from checker.engine.analysis import Analysis
from checker.engine.base.changed_files import ChangedFiles
from checker.engine.loading.configuration import named_paths
from checker.engine.loading.log import InputLog
from checker.engine.loading.roots import RootFinder
from checker.graph import InputError, Unchecked
from checker.graph.span import display_path
from checker.inputs.files import Files, repository_of
from checker.inputs.scanner import TERRAFORM_SUFFIXES


def other_callers(now: Analysis, change: ChangedFiles) -> Iterator[Unchecked]:
    named = named_paths(now.request)
    top = repository_of(named[0])
    if top is None or top in named or any(target.plan for target in now.inputs.targets):
        return
    modules = (callee.module for graph in now.graphs.values() if graph.source for callee in graph.source.callees())
    edited = {path.parent for path in change.edited if path.name.endswith(TERRAFORM_SUFFIXES)}
    edited &= {module.directory for module in modules if not module.has_backend}
    if not (edited := set(filter(now.inputs.broken.may_hold_nodes, edited))):
        return
    checked = {graph.directory for graph in now.graphs.values()}
    finder = RootFinder(now.request, now.config, Files([top]), (), InputLog())
    for root in finder.roots_in(finder.scan(top)):
        with suppress(InputError, RecursionError):  # reported when that root is checked
            callees = () if root.directory in checked else root.source_graph(finder.modules).callees()
            for folder in sorted(edited.intersection(callee.module.directory for callee in callees))[:1]:
                reason = f"it calls {display_path(folder)}, which this change edits; name its folder too"
                # A pipeline may have a job for each root. But a module that is checked alone has only its defaults.
                yield Unchecked(root.name, "", reason, may_hold_nodes=folder in checked)
