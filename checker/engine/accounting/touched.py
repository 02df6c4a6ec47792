"""Which unchecked entries a change can affect. With `--changed-only`, the others are shown as one count."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from checker.common.caching import cached_method
from checker.eks.model import Cluster
from checker.engine.analysis import Analysis
from checker.engine.base.changed_files import ChangedFiles
from checker.engine.loading.graphs import OpenRoot
from checker.engine.places import AddressKey, address_key
from checker.graph import InputError, Subject, Unchecked
from checker.graph.resource import without_keys
from checker.inputs.files import absolute, with_parents
from checker.inputs.scanner import VARIABLE_FILE_SUFFIXES
from checker.terraform.source.graph import SourceGraph
from checker.terraform.syntax.nodes import Body, references_to

_NewAddress = Callable[[str, str | None, str], str]
"""From a root, an environment and an address at the base, to that address now."""


class ChangeReach:
    def __init__(self, now: Analysis, then: Analysis, change: ChangedFiles, new_address: _NewAddress) -> None:
        self._now = now
        self._then = then
        self._change = change
        self._new_address = new_address
        self._old = {address_key(each) for each in then.unchecked}
        self._roots = {graph.root for graph in now.graphs.values()}
        self._changed_roots = {
            position: root
            for position, root in now.roots.items()
            if root.graph.plan or then.roots.get(position) is not root
        }

    def is_new(self, entry: Unchecked) -> bool:
        return address_key(entry) not in self._old

    def marked(self, entry: Unchecked) -> Unchecked:
        return replace(entry, touched=self._covers(entry), may_break_workloads=self._may_break_workloads(entry))

    def _covers(self, entry: Unchecked) -> bool:
        if self.is_new(entry) or self._is_reached(entry) or self._is_edited(entry) or self._has_other_values(entry):
            return True
        if entry.may_hold_nodes:
            clusters = (*self._clusters_with_new_needs, *self._upgraded_clusters)
            return any(self._may_share(cluster, entry.root) for cluster in clusters)
        return any(self._may_share(cluster, entry.root) for cluster in self._clusters_with_other_nodes)

    def _may_break_workloads(self, entry: Unchecked) -> bool:
        if not (entry.may_hold_workloads and self.is_new(entry)):
            return False
        blocking = (node for node in self._now.assessment.nodes if node.imds.pods_reach is False)
        return any(self._may_share(node.cluster, entry.root) for node in blocking)

    def _is_reached(self, entry: Unchecked) -> bool:
        """Whether the change edits the entry's block, or something that this block reads."""
        for position, root in self._changed_roots.items():
            if root.graph.root == entry.root and entry.environment in (None, root.graph.environment):
                reached = self._reached(position)
                block = ".".join(without_keys(entry.address).split(".")[:2])
                if reached is None or block in reached or not block.startswith("module."):
                    return True
        return False

    @cached_method
    def _reached(self, position: int) -> set[str] | None:
        return _reached_by(self._change, self._now.roots[position], self._then.roots.get(position))

    def _is_edited(self, entry: Unchecked) -> bool:
        """An entry for a file names that file, and one for a chart or an overlay lies in its folder."""
        folder = absolute(entry.root)
        named = [absolute(entry.address), absolute(folder / entry.address)] if entry.address else []
        if entry.root not in self._roots and not any(map(self._change.now.is_file, named)):
            named.append(folder)
        return any(path.is_relative_to(place) for path in self._change.paths for place in named)

    def _has_other_values(self, entry: Unchecked) -> bool:
        """Whether it is a chart's template, and the change edits that chart or the values that a release gives it."""
        folders = (folder for folder in with_parents(absolute(entry.root)) if folder.name == "templates")
        if (chart := next((folder.parent for folder in folders), None)) is None:
            return False
        is_edited = any(path.is_relative_to(chart) and path.suffix != ".md" for path in self._change.paths)
        return is_edited or _values_for(chart, self._now) != _values_for(chart, self._then)

    def _may_share(self, cluster: Cluster | None, root: str) -> bool:
        """Whether a root's hidden nodes or workloads may be in a cluster. With no known cluster, any will do."""
        own = self._clusters_by_root.get(root)
        return own is None or cluster is None or cluster in own

    @cached_property
    def _clusters_by_root(self) -> dict[str, set[Cluster]]:
        assessment = self._now.assessment
        members = [(cluster.root, cluster) for cluster in assessment.clusters.all]
        members += [(each.root, each.cluster) for each in assessment.nodes if each.cluster]
        members += [(each.root, each.cluster) for each in assessment.survey.workloads if each.cluster]
        found: dict[str, set[Cluster]] = {}
        for root, cluster in members:
            found.setdefault(root, set()).add(cluster)
        return found

    @cached_property
    def _clusters_with_new_needs(self) -> set[Cluster | None]:
        """A workload that starts to rely on IMDS may run on hidden nodes."""
        old = {
            (self._new_key(each), workload.title, workload.reliance)
            for each, workload in self._then.workload_of.items()
        }
        return {
            workload.cluster
            for each, workload in self._now.workload_of.items()
            if workload.may_rely and (address_key(each), workload.title, workload.reliance) not in old
        }

    @cached_property
    def _upgraded_clusters(self) -> list[Cluster]:
        """Hidden nodes may have no image for the new version."""
        old = {(each.root, each.environment, each.name): each.version.text for each in self._then.clusters.all}
        return [
            each
            for each in self._now.clusters.all
            if old.get((each.root, each.environment, each.name), each.version.text) != each.version.text
        ]

    @cached_property
    def _clusters_with_other_nodes(self) -> set[Cluster | None]:
        """A hidden workload may run on nodes that start to block IMDS."""
        old = {self._new_key(each): verdict.node.imds.values for each, verdict in self._then.verdict_of.items()}
        return {
            verdict.node.cluster
            for each, verdict in self._now.verdict_of.items()
            if not verdict.node.imds.pods_reach and old.get(address_key(each)) != verdict.node.imds.values
        }

    def _new_key(self, old: Subject) -> AddressKey:
        return old.root, old.environment, self._new_address(*address_key(old))


def _values_for(chart: Path, analysis: Analysis) -> set[str]:
    return {repr(each.plain()) for each in analysis.assessment.infrastructure.repository.chart_values.get(chart, ())}


def _reached_by(change: ChangedFiles, root: OpenRoot, earlier: OpenRoot | None) -> set[str] | None:
    """The declarations in a root's own folder that an edit affects. None if it may affect any."""
    source, old_source = root.graph.source, earlier.graph.source if earlier else None
    if root.graph.plan or source is None or old_source is None or source.unit:
        return None
    own = {source.directory, *(each.path for each in source.top.module.sources)}
    if change.touches(path for path in root.reads - own if not path.name.endswith(VARIABLE_FILE_SUFFIXES)):
        return None
    try:
        code, texts, old_texts = _declarations(source), _texts(source), _texts(old_source)
    except (InputError, RecursionError):
        return None
    reached = {name for name in texts.keys() | old_texts.keys() if texts.get(name) != old_texts.get(name)}
    while readers := {
        name for name in code.keys() - reached if any(references_to(code[name], each) for each in reached)
    }:
        reached |= readers
    return None if "provider" in reached else reached


def _declarations(source: SourceGraph) -> dict[str, Body]:
    """The code of each declaration, by the name that refers to it."""
    module = source.top.module
    code = {f"module.{name}": Body({}, [block]) for name, block in module.calls.items()}
    for kind, blocks in module.resources.items():
        code |= {f"{kind}.{name}": Body({}, [block]) for name, block in blocks.items()}
    code |= {f"local.{name}": Body({name: local}, []) for name in module.local_names if (local := module.local(name))}
    return code | {"provider": Body({}, [*module.providers])}


def _texts(source: SourceGraph) -> dict[str, list[str]]:
    """The text of each declaration and the value of each variable, to compare with the base."""
    texts = {
        name: [local.span.text for local in body.attributes.values()] + [block.span.text for block in body.blocks]
        for name, body in _declarations(source).items()
    }
    return texts | {f"var.{name}": [repr(source.own_variable(name).plain())] for name in source.top.module.variables}
