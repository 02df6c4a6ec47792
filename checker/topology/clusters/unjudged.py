"""Names what a guess has kept apart from nodes on which it would break."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checker.eks.model import NodeSource
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import Workload
from checker.eks.workloads.placement import schedulable
from checker.graph import Unchecked
from checker.topology.clusters.map import ClusterMap

_ADVICE = "list its folder under its cluster in [[clusters]]"


def kept_apart(assessment: Assessment, clusters: ClusterMap) -> Iterator[Unchecked]:
    """What is judged in some cluster needs no word, nor does what would be well on every node."""
    blocked = [verdict for verdict in assessment.verdicts if verdict.node.imds.pods_reach is False]
    for verdict in blocked:
        yield from _excused_by_a_guess(verdict, clusters)
    at_risk = [each for each in assessment.survey.workloads if each.reliance in ("relies", "undetermined")]
    if not (blocked and at_risk):
        return
    met = {presence.workload for verdict in assessment.verdicts for presence in verdict.presences}
    # A root's resource counts as judged if it met nodes in any of the root's environments.
    judged = {(workload.root, workload.address) for workload in met if workload.resource}
    nodes = [verdict.node for verdict in blocked]
    for workload in at_risk:
        if workload in met or (workload.root, workload.address) in judged:
            continue
        found = clusters.assignment(workload.graph, workload.resource, workload.manifest)
        if found.is_guess and any(_may_run(workload, node) for node in nodes):
            reason = f"it may need IMDS, and was not judged on the blocked nodes in sight: {found.reason}; {_ADVICE}"
            yield Unchecked(workload.root, workload.address, reason, workload.environment, may_hold_nodes=False)
    placed = [each for each in at_risk if each.cluster and not clusters.is_supposed(each.cluster)]
    for verdict in blocked:
        if not verdict.presences:
            yield from _without_workloads(verdict.node, placed, clusters)


def _excused_by_a_guess(verdict: Verdict, clusters: ClusterMap) -> Iterator[Unchecked]:
    """A service account or an association of no known cluster counts in every one."""
    for presence in verdict.presences:
        workload, origin = presence.workload, presence.workload.role_origin
        if origin and workload.cluster and workload.reliance == "none" and presence.runs is not False:
            found = clusters.assignment(origin.graph, origin.resource, origin.manifest)
            if not (found.clusters or workload.pod.host_network is True):
                reason = f"it counts as the role of {workload.address}, but {found.reason}; {_ADVICE}"
                yield Unchecked(origin.root, origin.address, reason, origin.environment, may_hold_nodes=False)


def _without_workloads(node: NodeSource, workloads: Sequence[Workload], clusters: ClusterMap) -> Iterator[Unchecked]:
    found = clusters.assignment(node.graph, node.resource, node.manifest)
    is_apart = node.cluster and not (node.cluster.resource or node.cluster.manifest) and found.is_guess
    if is_apart and any(_may_run(workload, node) for workload in workloads):
        reason = f"the workloads in sight were not judged on these nodes: {found.reason}; {_ADVICE}"
        yield Unchecked(node.root, node.address, reason, node.environment, may_hold_nodes=False)


def _may_run(workload: Workload, node: NodeSource) -> bool:
    return not workload.pod.stopped and schedulable(workload.pod, node)[0] is not False
