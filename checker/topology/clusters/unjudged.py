"""Lists as unchecked what could break on blocked nodes if a guess about its cluster is wrong."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from checker.eks.model import Cluster, NodeSource
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import Workload
from checker.eks.workloads.placement import may_run
from checker.graph import Unchecked
from checker.inputs.files import absolute
from checker.topology.clusters.map import ClusterMap

_NOT_JUDGED = "it may need IMDS, and was not judged on any of the checked nodes"
_ADVICE = "list its folder under its cluster in [[clusters]]"


def kept_apart(assessment: Assessment, clusters: ClusterMap) -> list[Unchecked]:
    """Skips the workloads that were judged in some cluster, and those that work on any node."""
    separations = Separations(assessment, clusters)
    blocked = (verdict for verdict in assessment.verdicts if verdict.node.imds.pods_reach is False)
    return list(dict.fromkeys(gap for verdict in blocked for gap in separations.from_nodes(verdict)))


class Separations:
    def __init__(self, assessment: Assessment, clusters: ClusterMap) -> None:
        self._assessment = assessment
        self._clusters = clusters
        self._at_risk = [each for each in assessment.survey.workloads if each.may_rely]

    def from_nodes(self, verdict: Verdict) -> Iterator[Unchecked]:
        """What may break on a node source when it is blocked, if a guess is wrong."""
        clusters = self._clusters
        yield from _assumed_roles(verdict, clusters)
        yield from (gap for workload, gap in self._unjudged if _may_have_pods_on(workload, verdict.node))
        if not verdict.presences:
            placed = (each for each in self._at_risk if each.cluster and not clusters.is_placeholder(each.cluster))
            yield from _without_workloads(verdict.node, placed, clusters)

    @cached_property
    def _unjudged(self) -> list[tuple[Workload, Unchecked]]:
        met = {presence.workload for verdict in self._assessment.verdicts for presence in verdict.presences}
        # A root's resource counts as judged if it met nodes in any of the root's environments.
        judged = {(workload.root, workload.address) for workload in met if workload.resource}
        unjudged = []
        for each in self._at_risk:
            if each in met or (each.root, each.address) in judged:
                continue
            found = self._clusters.assignment(each.graph, each.resource, each.manifest)
            if found.is_guess:
                reason = f"{_NOT_JUDGED}: {found.reason}; {_ADVICE}"
                gap = Unchecked(each.root, each.address, reason, each.environment, may_hold_nodes=False)
                unjudged.append((each, gap))
        return unjudged


def clusters_of_gap(gap: Unchecked, clusters: ClusterMap) -> list[Cluster]:
    """The clusters that an unchecked entry may be in: its root's, the configured ones, or else the nearest."""
    items = [item for item in clusters.items if item.root == gap.root]
    own = (cluster for cluster in clusters.all if cluster.root == gap.root)
    folder = absolute(gap.root)
    ways = (
        (*own, *(cluster for item in items for cluster in clusters.assigned(item).clusters)),
        (cluster for entry in clusters.stated.covering(folder / gap.address) for cluster in clusters.members(entry)),
        clusters.known.nearest(folder),
    )
    for way in ways:
        found = [each for each in way if each in clusters.all]
        if found := [each for each in found if not clusters.are_apart(gap.environment, each.environment)]:
            return list(dict.fromkeys(found))
    return []


def _assumed_roles(verdict: Verdict, clusters: ClusterMap) -> Iterator[Unchecked]:
    """A service account or an association with no known cluster is assumed to be in every cluster."""
    for presence in verdict.presences:
        workload, origin = presence.workload, presence.workload.role_origin
        if origin and workload.cluster and workload.reliance == "none" and presence.runs is not False:
            found = clusters.assignment(origin.graph, origin.resource, origin.manifest)
            is_observed = not (origin.resource or origin.manifest)
            if not (found.clusters or is_observed or workload.pod.host_network is True):
                reason = f"it is assumed to give {workload.address} its role, but {found.reason}; {_ADVICE}"
                yield Unchecked(origin.root, origin.address, reason, origin.environment, may_hold_nodes=False)


def _without_workloads(node: NodeSource, workloads: Iterable[Workload], clusters: ClusterMap) -> Iterator[Unchecked]:
    found = clusters.assignment(node.graph, node.resource, node.manifest)
    is_apart = node.cluster and not node.cluster.is_declared and found.is_guess
    if is_apart and any(_may_have_pods_on(workload, node) for workload in workloads):
        reason = f"the workloads that were found were not judged on these nodes: {found.reason}; {_ADVICE}"
        yield Unchecked(node.root, node.address, reason, node.environment, may_hold_nodes=False)


def _may_have_pods_on(workload: Workload, node: NodeSource) -> bool:
    return not workload.pod.stopped and may_run(workload.pod, node)
