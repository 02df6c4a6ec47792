"""Put workloads, identities, node roles and placement together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from checker.eks.clusters import Clusters
from checker.eks.model import Cluster, Estate, NodeSource
from checker.eks.workloads import charts, concerns, placement
from checker.eks.workloads.catalogue import Catalogue
from checker.eks.workloads.describing import described
from checker.eks.workloads.discovery import Sighting, sightings
from checker.eks.workloads.identity import Identities
from checker.eks.workloads.model import Network, Presence, RolePolicy, Workload
from checker.eks.workloads.network import Settings, cni_patches, network_of
from checker.eks.workloads.node_roles import NodeRoles
from checker.eks.workloads.objects import ByCluster, Objects
from checker.eks.workloads.reliance import Verdict
from checker.eks.workloads.schema import WorkloadEntry
from checker.graph import Note, Unknown, Value
from checker.kubernetes.releases import Release

_RANKS = {"addon": 0, "release": 0, "statement": 0, "object": 1, "pod": 2}


class Survey:
    """The workloads of an estate."""

    def __init__(self, estate: Estate, clusters: Clusters, nodes: Sequence[NodeSource]) -> None:
        self._catalogue = Catalogue(estate.assumptions.workloads)
        self._objects = Objects(estate, clusters)
        self._identities = Identities(self._objects)
        self._roles = NodeRoles(self._objects)
        self._presences: dict[NodeSource, list[Presence]] = {}
        self._networks: dict[Cluster | None, Network] = {}
        verdicts = _distinct(_verdicts(self._objects, self._identities, self._catalogue))
        self._sightings = ByCluster((each.sighting.origin.cluster, each.sighting) for each in verdicts)
        with_karpenter = {node.cluster for node in nodes if node.kind == "karpenter" and node.cluster}
        self.workloads = [self._workload(verdict, with_karpenter) for verdict in verdicts]
        self._workloads = ByCluster((workload.cluster, workload) for workload in self.workloads)

    def on(self, node: NodeSource) -> Sequence[Presence]:
        """Every workload that is or may be in the node source's cluster, and whether it can run there."""
        if node not in self._presences:
            workloads = [*self._workloads.around(node.cluster), *self._implied(node)]
            self._presences[node] = [Presence(workload, *self._runs(workload, node)) for workload in workloads]
        return self._presences[node]

    def role_policies(self, node: NodeSource) -> Sequence[RolePolicy]:
        """The policies on the node role that the nodes themselves do not need."""
        return self._roles.policies(node)

    def hints(self, node: NodeSource) -> Sequence[Note]:
        """The extra policies on the node role that no workload in sight accounts for."""
        users = {presence.workload.id for presence in self.on(node)}
        explained = {_name(arn) for e in self._catalogue.entries if e.name in users for arn in e.policies}
        return [
            Note(
                f"{policy.origin.address} puts {policy.name} on the node role, so a pod may use it", policy.origin.span
            )
            for policy in self.role_policies(node)
            if policy.name not in explained
        ]

    def network(self, cluster: Cluster | None) -> Network:
        if cluster not in self._networks:
            found, patches = self._sightings.within(cluster), self._cni_patches.within(cluster)
            self._networks[cluster] = network_of(cluster, found, patches, self._objects)
        return self._networks[cluster]

    def has_agent(self, cluster: Cluster | None) -> bool:
        """Whether the Pod Identity agent is in sight, or built in as on Auto Mode."""
        found = (each.entry.name == concerns.AGENT for each in self._sightings.around(cluster))
        return bool(cluster and cluster.auto_mode) or any(found)

    @cached_property
    def _cni_patches(self) -> ByCluster[Settings]:
        return cni_patches(self._objects)

    @cached_property
    def _fargate(self) -> ByCluster[tuple[str, Value]]:
        return placement.fargate_selectors(self._objects)

    @cached_property
    def _earlier(self) -> dict[tuple[str, str, str], Verdict]:
        objects = Objects(self._objects.estate, self._objects.clusters, before=True)
        return {_key(each.sighting): each for each in _verdicts(objects, Identities(objects), self._catalogue)}

    def _workload(self, verdict: Verdict, with_karpenter: set[Cluster]) -> Workload:
        workload = described(verdict)
        found = {}
        if not self.has_agent(workload.cluster):
            found["agent_missing"] = concerns.agent_missing
        if workload.cluster in with_karpenter:
            found["drain_toleration"] = concerns.drain_toleration
        action = workload.resource.action if workload.resource else None
        planned = action is not None
        earlier = None
        for name, check in found.items():
            if explanation := check(verdict):
                earlier = self._earlier.get(_key(verdict.sighting)) if planned else None
                introduced = (earlier is None or check(earlier) is None) if planned else None
                workload.concerns[name] = replace(explanation, introduced=introduced)
        workload.introduced = self._introduced(verdict)
        return workload

    def _introduced(self, verdict: Verdict) -> bool | None:
        resource = verdict.sighting.origin.resource
        if resource is None or resource.action is None:
            return None
        if resource.action == "create" or verdict.reliance == "none":
            return resource.action == "create"
        earlier = self._earlier.get(_key(verdict.sighting))
        return earlier is None or earlier.reliance not in ("relies", verdict.reliance)

    def _runs(self, workload: Workload, node: NodeSource) -> tuple[bool | None, str]:
        if workload.pod.stopped:
            return False, "it has no replicas"
        runs, reason = placement.schedulable(workload.pod, node)
        if runs is False:
            return runs, reason
        elsewhere, profile = placement.on_fargate(workload.pod, self._fargate.within(workload.cluster))
        if elsewhere is True:
            return False, profile
        if not workload.implied and (workload.cluster is None or node.cluster is None):
            return None, "several clusters are in sight, and nothing says whether it shares one with these nodes"
        if isinstance(elsewhere, Unknown):
            return None, f"it may run on Fargate: {elsewhere.reason}"
        return runs, reason

    def _implied(self, node: NodeSource) -> Iterator[Workload]:
        policies = self.role_policies(node) if node.kind != "auto-mode" else ()
        in_sight = {workload.id for workload in self._workloads.around(node.cluster)}
        for entry in self._catalogue.entries if policies else ():
            names = tuple(map(_name, entry.policies))
            policy = next((policy for policy in policies if policy.name in names), None)
            if policy and entry.implied_by_policy and entry.name not in in_sight:
                verdict = Verdict(_assumed(entry, policy), self._objects, self._identities)
                graph = policy.origin.graph
                if verdict.reliance == "relies" and not self._roles.pod_roles(graph, names, entry.service_account):
                    yield _implied_by(policy, verdict)


def _verdicts(objects: Objects, identities: Identities, catalogue: Catalogue) -> Iterator[Verdict]:
    verdicts = (Verdict(sighting, objects, identities) for sighting in sightings(objects, catalogue))
    return (verdict for verdict in verdicts if verdict.deployed is not False)


def _distinct(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Each workload once: a release before its objects, and those before their pods, unless it leaves doubt."""
    groups: dict[object, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        origin, pod = verdict.sighting.origin, verdict.sighting.pod
        account = pod.service_account.text or origin.address
        groups[origin.cluster or origin.root, verdict.sighting.entry.name, account].append(verdict)
    kept: list[Verdict] = []
    for group in groups.values():
        best = min(map(_rank, group))
        alike = {
            _key(verdict.sighting, by_owner=True): verdict for verdict in reversed(group) if _rank(verdict) == best
        }
        kept += reversed(alike.values())
    return kept


def _rank(verdict: Verdict) -> tuple[bool, int]:
    return verdict.reliance == "undetermined", _RANKS[verdict.sighting.form]


def _key(sighting: Sighting, *, by_owner: bool = False) -> tuple[str, str, str]:
    if by_owner and sighting.form == "pod":
        return "", sighting.pod.namespace.known_text, sighting.entry.name
    return sighting.origin.root, sighting.origin.address, sighting.entry.name


def _name(policy_arn: str) -> str:
    return policy_arn.rpartition("/")[2]


def _assumed(entry: WorkloadEntry, policy: RolePolicy) -> Sighting:
    """The workload as it would run with its defaults."""
    values = charts.with_defaults(entry, Value({}))
    release = Release(chart=entry.name, name=Value(entry.name), namespace=Value(entry.namespace))
    pod = charts.rendered_pod(entry, release, values)
    return Sighting(entry=entry, origin=policy.origin, form="policy", pod=pod, values=values)


def _implied_by(policy: RolePolicy, verdict: Verdict) -> Workload:
    workload = described(verdict)
    text = f"{workload.address} puts {policy.name} on the node role, and {workload.title} has no role in sight"
    workload.notes = (Note(text, workload.span), *workload.notes[1:])
    workload.implied = workload.likely = True
    action = policy.resource.action if policy.resource else None
    workload.introduced = action == "create" if action else None
    return workload
