"""Everything that the base had is still judged, or is listed as unchecked.

A node source that is gone is reported as removed. This module lists what still exists but is no longer judged.
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from checker.eks.model import BaseNodes, NodeSource
from checker.engine.accounting.touched import ChangeReach
from checker.engine.analysis import Analysis
from checker.engine.base.inputs import Pairing
from checker.engine.places import address_key, root_key
from checker.graph import Unchecked
from checker.graph.resource import without_keys
from checker.inputs.files import absolute
from checker.topology.targets import Target

_EXCLUDED = "it was checked at the base, and `exclude` in hopcheck.toml now leaves it out"


class Departures:
    def __init__(self, now: Analysis, then: Analysis, pairing: Pairing, touched: ChangeReach, past: BaseNodes) -> None:
        self._now = now
        self._then = then
        self._judged_roots = {graph.root for graph in now.graphs.values()}
        self.unchecked = [*self._lost_targets(pairing), *self._excluded_folders()]
        lost = {root_key(entry) for entry in self.unchecked}
        lost |= {root_key(target) for at, target in enumerate(now.inputs.targets) if at not in now.roots}
        hiding = {entry.root for entry in now.unchecked if entry.may_hold_nodes and touched.is_new(entry)}
        still_here = {past.node(*address_key(node)) for node in now.assessment.nodes}
        self.unchecked += (
            each for each in self._deleted_calls() if each.root not in hiding and root_key(each) not in lost
        )
        self.unaccounted: set[NodeSource] = set()
        """The base's node sources that are missing now, but not known to be removed."""
        for node in dict.fromkeys(past.nodes.values()):
            if node in still_here:
                continue
            if not lost.isdisjoint({root_key(node), (node.root, None)}):
                self.unaccounted.add(node)
            elif node.root in hiding:
                self.unaccounted.add(node)
                reason = "the base had these nodes; they are either removed, or part of what is now unchecked here"
                self.unchecked.append(Unchecked(node.root, node.address, reason, node.environment))

    def _lost_targets(self, pairing: Pairing) -> Iterator[Unchecked]:
        then = self._then
        relevant = {*map(root_key, then.eks_subjects), *map(root_key, then.unchecked)}
        relevant -= {(each.name, each.split_from) for each in self._now.inputs.targets if each.tried}
        for target in pairing.unpaired:
            if root_key(target) in relevant and pairing.still_exists(target):
                yield self._lost(target)
        if not self._now.problems:
            for position, target in enumerate(self._now.inputs.targets):
                if position not in self._now.roots and root_key(target) in relevant:
                    reason = "it was checked at the base, and cannot be read now"
                    yield Unchecked(target.name, "", reason, target.environment)

    def _lost(self, target: Target) -> Unchecked:
        assert target.root is not None
        root, environment = root_key(target)
        if self._now.config.excludes(target.root.directory):
            return Unchecked(root, "", _EXCLUDED, environment)
        if root not in self._judged_roots:
            reason = "it was checked as a root at the base, and is not now; if it is still applied, name its folder"
            return Unchecked(root, "", reason, environment)
        if environment is None:
            reason = "the base also checked it without an environment's variable files, and this change no longer does"
            return Unchecked(root, "", reason, may_hold_nodes=False)
        reason = "it was checked at the base, and is no longer listed; if it is gone, delete its variable files too"
        return Unchecked(root, "", reason, environment)

    def _deleted_calls(self) -> Iterator[Unchecked]:
        """Calls of modules that could not be read. Their nodes were never seen, so none is reported as removed."""
        graphs = self._now.graphs.values()
        calls = {(each.root, name) for each in graphs if each.source for name in each.source.top.module.calls}
        plans = {graph.root for graph in graphs if graph.plan}
        for entry in self._then.unchecked:
            kind, _, rest = without_keys(entry.address).partition(".")
            is_gone = (entry.root, rest.partition(".")[0]) not in calls and entry.root not in plans
            if kind == "module" and entry.may_hold_nodes and is_gone:
                reason = "this change deletes it, and it may hold nodes; check a plan"
                yield replace(entry, reason=reason, may_hold_workloads=False)

    def _excluded_folders(self) -> Iterator[Unchecked]:
        """The folders of manifests that `exclude` now leaves out."""
        now, then = self._now, self._then
        roots = {graph.root for graph in then.graphs.values()} | {each.root for each in now.eks_subjects}
        spans = {each.root: each.span for each in then.eks_subjects if each.span and each.root not in roots}
        for root, span in spans.items():
            is_excluded = now.config.excludes(absolute(root)) or now.config.excludes(span.file.path)
            if is_excluded and now.inputs.files.is_file(span.file.path):
                yield Unchecked(root, "", _EXCLUDED)
