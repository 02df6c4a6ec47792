"""Which unchecked entries a change can bear on. With `--changed-only`, people see the others as one count."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from checker.engine.base.change import Change
from checker.graph import Unchecked
from checker.inputs.files import absolute

if TYPE_CHECKING:
    from checker.eks.model import Cluster
    from checker.engine.analysis import Analysis

_NewAddress = Callable[[str, str | None, str], str]
"""From a root, an environment and an address at the base, to that address now."""


class Touched:
    def __init__(self, now: Analysis, then: Analysis, change: Change, new_address: _NewAddress) -> None:
        self._now = now
        self._then = then
        self._change = change
        self._new_address = new_address
        self._old = {(each.root, each.environment, each.address) for each in then.unchecked}
        self._roots = {graph.root for graph in now.graphs.values()}
        self._changed_places = {
            (root.graph.root, environment)
            for position, root in now.roots.items()
            if root.graph.plan or then.roots.get(position) is not root
            for environment in (root.graph.environment, None)
        }

    def is_new(self, entry: Unchecked) -> bool:
        return (entry.root, entry.environment, entry.address) not in self._old

    def covers(self, entry: Unchecked) -> bool:
        if self.is_new(entry) or (entry.root, entry.environment) in self._changed_places or self._is_edited(entry):
            return True
        if entry.may_hold_nodes:
            return any(self._may_share(cluster, entry.root) for cluster in self._clusters_with_new_needs)
        return any(self._may_share(cluster, entry.root) for cluster in self._clusters_with_other_nodes)

    def _is_edited(self, entry: Unchecked) -> bool:
        """An entry for a file names that file, and one for a chart or an overlay lies in its folder."""
        folder = absolute(entry.root)
        named = [absolute(entry.address), absolute(folder / entry.address)] if entry.address else []
        if entry.root not in self._roots and not any(map(self._change.now.is_file, named)):
            named.append(folder)
        return any(path.is_relative_to(place) for path in self._change.paths for place in named)

    def _may_share(self, cluster: Cluster | None, root: str) -> bool:
        """Whether a root's hidden nodes or workloads may be in a cluster. A root that shows none may be in any."""
        own = self._clusters_by_root.get(root)
        return own is None or cluster is None or cluster in own

    @cached_property
    def _clusters_by_root(self) -> dict[str, set[Cluster]]:
        assessment = self._now.assessment
        members = [(cluster.root, cluster) for cluster in assessment.clusters.all]
        members += [(each.node.root, each.node.cluster) for each in assessment.verdicts if each.node.cluster]
        members += [(each.root, each.cluster) for each in assessment.survey.workloads if each.cluster]
        found: dict[str, set[Cluster]] = {}
        for root, cluster in members:
            found.setdefault(root, set()).add(cluster)
        return found

    @cached_property
    def _clusters_with_new_needs(self) -> set[Cluster | None]:
        """A workload that starts to rely on IMDS may run on hidden nodes."""
        old = {
            self._key(each.root, each.environment, each.address): workload.reliance
            for each, workload in self._then.workload_of.items()
        }
        return {
            workload.cluster
            for each, workload in self._now.workload_of.items()
            if workload.reliance in ("relies", "undetermined")
            and old.get((each.root, each.environment, each.address)) != workload.reliance
        }

    @cached_property
    def _clusters_with_other_nodes(self) -> set[Cluster | None]:
        """A hidden workload may run on nodes that start to block IMDS."""
        old = {
            self._key(each.root, each.environment, each.address): verdict.node.imds.values
            for each, verdict in self._then.verdict_of.items()
        }
        return {
            verdict.node.cluster
            for each, verdict in self._now.verdict_of.items()
            if not verdict.node.imds.pods_reach
            and old.get((each.root, each.environment, each.address)) != verdict.node.imds.values
        }

    def _key(self, root: str, environment: str | None, address: str) -> tuple[str, str | None, str]:
        return root, environment, self._new_address(root, environment, address)
