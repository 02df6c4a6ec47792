"""The verdict on each node source: whether pods reach IMDS, and what follows if they do not."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from checker.account.snapshot import ServiceUse
from checker.eks.clusters import Clusters
from checker.eks.model import Infrastructure, NodeSource
from checker.eks.nodes import node_sources
from checker.eks.nodes.past import with_past
from checker.eks.nodes.running import apply_observations, set_observed_before
from checker.eks.service_uses import uses_beyond_nodes
from checker.eks.workloads import Network, Presence, Survey, Workload
from checker.eks.workloads.objects import ByCluster
from checker.eks.workloads.placement import can_take_pods_of

_Result = TypeVar("_Result")
Outcome = Literal[
    "disabled",
    "workload-breaks",
    "access-lost",
    "undetermined",
    "blocked-by-default",
    "closed",
    "reachable",
    "behind-overlay",
]


class Verdict(Struct, eq=False, kw_only=True):
    node: NodeSource
    outcome: Outcome
    presences: Sequence[Presence]
    relying: Sequence[Workload]
    """The workloads that rely on IMDS and can run on these nodes."""
    doubtful: Sequence[Presence]
    """Workloads that may or may not rely on IMDS, or may or may not run on these nodes."""
    network: Network
    survey: Survey
    reachable_peers: Sequence[NodeSource] = ()
    """For new nodes: the cluster's running nodes, if all of them allow IMDS and their pods can move here."""
    service_uses: Sequence[ServiceUse] = ()
    """The node role's recent calls to services that no component of a node uses."""
    needs_no_imds: bool = False
    """The user states that no pod there needs IMDS."""

    @property
    def had_access(self) -> bool:
        """Whether the pods that will run here could reach IMDS before the change."""
        return bool((self.node.before and self.node.before.pods_reach) or self.reachable_peers)

    @property
    def hops_needed(self) -> int:
        return 3 if self.network.overlay else 2


class Assessment(Struct, eq=False, kw_only=True):
    infrastructure: Infrastructure
    clusters: Clusters
    survey: Survey
    verdicts: list[Verdict]
    sources: list[NodeSource]
    """Every node source, with those that the change removes."""
    removed: list[NodeSource]
    """The node sources that the change removes."""
    _results: dict[Hashable, Any] = {}

    def once(self, key: Hashable, compute: Callable[[], _Result]) -> _Result:
        """For work that several checks or subjects share."""
        if key not in self._results:
            self._results[key] = compute()
        result: _Result = self._results[key]
        return result

    @property
    def nodes(self) -> Sequence[NodeSource]:
        """The node sources after the change, in the order of `verdicts`."""
        return self.survey.nodes

    def verdicts_on_removed(self) -> list[Verdict]:
        return [_judge(self.clusters, self.survey, node, ()) for node in self.removed]


def assess(infrastructure: Infrastructure, clusters: Clusters, at_base: Survey | None) -> Assessment:
    sources = node_sources(infrastructure, clusters)
    observed = list(sources) if infrastructure.observations else []
    for node in observed:
        apply_observations(node, infrastructure)
    if infrastructure.past:
        sources = with_past(sources, infrastructure.past, clusters)
    for node in observed:
        set_observed_before(node)
    nodes = [node for node in sources if not node.is_leaving]
    survey = Survey(infrastructure, clusters, nodes, at_base)
    for node in sources:
        if survey.network(node.cluster).overlay:
            _put_behind_overlay(node)
    ran_before = ByCluster((node.cluster, node) for node in sources if node.before)
    peers = {node.cluster: ran_before.within(node.cluster) for node in nodes}
    open_peers = {cluster: ran for cluster, ran in peers.items() if all(n.before and n.before.pods_reach for n in ran)}
    return Assessment(
        infrastructure=infrastructure,
        clusters=clusters,
        survey=survey,
        verdicts=[_judge(clusters, survey, node, open_peers.get(node.cluster, ())) for node in nodes],
        sources=sources,
        removed=[node for node in sources if node.is_leaving],
    )


def _put_behind_overlay(node: NodeSource) -> None:
    node.imds = replace(node.imds, behind_overlay=True)
    node.before = node.before and replace(node.before, behind_overlay=True)
    node.on_al2023 = node.on_al2023 and replace(node.on_al2023, behind_overlay=True)


def _judge(clusters: Clusters, survey: Survey, node: NodeSource, reachable_peers: Sequence[NodeSource]) -> Verdict:
    presences = survey.on(node)
    at_risk = [p for p in presences if p.workload.may_rely and p.runs is not False]
    sure = [p for p in at_risk if p.workload.reliance == "relies" and p.runs]
    network = survey.network(node.cluster)
    verdict = Verdict(
        node=node,
        outcome="reachable",
        presences=presences,
        relying=[presence.workload for presence in sure],
        doubtful=[presence for presence in at_risk if presence not in sure],
        network=network,
        survey=survey,
        reachable_peers=reachable_peers if node.change == "new" and can_take_pods_of(node, reachable_peers) else (),
        service_uses=uses_beyond_nodes(node, survey),
        needs_no_imds=clusters.needs_no_imds(node),
    )
    verdict.outcome = _outcome(verdict)
    return verdict


def _outcome(verdict: Verdict) -> Outcome:
    node = verdict.node
    imds = node.imds
    if imds.endpoint.value == "disabled":
        return "disabled"
    if imds.pods_reach:
        return "reachable"
    if imds.falls_short and imds.tokens.value:
        return "behind-overlay"
    if imds.pods_reach is None:
        return "undetermined"
    if verdict.relying:
        return "workload-breaks"
    if verdict.needs_no_imds:
        return "closed"
    if verdict.had_access and (verdict.service_uses or not imds.hop_limit.chosen):
        return "access-lost"
    if verdict.doubtful:
        return "undetermined"
    return "closed" if imds.hop_limit.chosen else "blocked-by-default"
