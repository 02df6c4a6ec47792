"""`Survey` answers which workloads run on which nodes, and which roles they use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import takewhile

from msgspec.structs import replace

from checker.common.caching import cached_method, grouped
from checker.eks.clusters import Clusters
from checker.eks.faults import Fault
from checker.eks.model import Cluster, Infrastructure, NodeSource
from checker.eks.workloads import charts, placement
from checker.eks.workloads.applications import Applications
from checker.eks.workloads.catalogue import Catalogue, policy_names
from checker.eks.workloads.description import to_workload
from checker.eks.workloads.discovery import Sighting, sightings
from checker.eks.workloads.duplicates import distinct
from checker.eks.workloads.iam_policies import beyond_node_needs
from checker.eks.workloads.identity import Identities
from checker.eks.workloads.model import Network, NodeRole, Presence, RolePolicy, Workload
from checker.eks.workloads.network import CniVariables, cni_patches, network_of
from checker.eks.workloads.node_roles import NodeRoles
from checker.eks.workloads.objects import ByCluster, Objects
from checker.eks.workloads.overlays import OverlayChoices
from checker.eks.workloads.releases import entries_in_unrendered_charts, releases_in
from checker.eks.workloads.reliance import ImdsUse
from checker.eks.workloads.rights import is_used_by
from checker.eks.workloads.schema import WorkloadEntry
from checker.eks.workloads.unbound_roles import UnboundRoles
from checker.graph import Note, Resource, Unknown, Value
from checker.kubernetes.manifests import counts_for
from checker.kubernetes.releases import Release
from checker.kubernetes.values import same_name

AGENT = "eks-pod-identity-agent"
_Identity = tuple[str, str | None, str]


class Survey:
    """The workloads of an infrastructure."""

    def __init__(
        self, infrastructure: Infrastructure, clusters: Clusters, nodes: Sequence[NodeSource], at_base: Survey | None
    ) -> None:
        self._catalogue = Catalogue(infrastructure.assumptions.workloads)
        self._clusters = clusters
        self._at_base = at_base
        self.nodes = nodes
        self._nodes = ByCluster((node.cluster, node) for node in nodes)
        self.objects: Objects = Objects(infrastructure, clusters, at_base.objects if at_base else None)
        self._identities = Identities(self.objects)
        self.role_index = self._identities.role_index
        self._roles = NodeRoles(self.objects, self.role_index, nodes)
        self._scheduler = placement.Scheduler()
        self._overlays = OverlayChoices(self.objects, self._identities, nodes)
        uses = distinct(self._overlays.uses(partial(_find_uses, roles=self._roles, catalogue=self._catalogue)))
        self._sightings = ByCluster((each.sighting.origin.cluster, each.sighting) for each in uses)
        agents = (each.sighting.origin for each in uses if each.sighting.entry.name == AGENT)
        self._agents = ByCluster((origin.cluster, origin) for origin in agents if counts_for(origin.manifest, None))
        self._uses = {to_workload(use, introduced=self._introduced(use)): use for use in uses}
        self.workloads = list(self._uses)
        self._components = grouped((use.sighting.origin.identity, use) for use in uses)
        self._workloads = ByCluster((workload.cluster, workload) for workload in self.workloads)

    def nodes_of(self, cluster: Cluster | None) -> list[NodeSource]:
        """The node sources that are known to be in a cluster after the change."""
        return self._nodes.within(cluster)

    @cached_method
    def on(self, node: NodeSource) -> Sequence[Presence]:
        """Every workload that is or may be in the node source's cluster, and whether it can run there."""
        workloads = [*(each for each in self._near(node) if self._may_use_role(each, node)), *self._implied(node)]
        return [Presence(workload, *self._runs(workload, node)) for workload in workloads]

    def once_per_release(self, workload: Workload, find: Callable[[ImdsUse], Fault | None]) -> Fault | None:
        """A release is fixed in one place, so only its first component with a fault reports it."""
        use = self._uses[workload]
        fault = find(use)
        components = self._components[use.sighting.origin.identity]
        if fault is None or any(map(find, takewhile(lambda other: other is not use, components))):
            return None
        if workload.introduced is None:
            return fault
        earlier = self._earlier.get(_key(use.sighting))
        return replace(fault, introduced=earlier is None or find(earlier) is None)

    def is_new(self, workload: Workload) -> bool:
        """Whether the change adds it."""
        if workload.resource and workload.resource.action:
            return workload.resource.action == "create"
        return self._at_base is not None and _place(workload) not in self._at_base._places

    def relied_before(self, workload: Workload, node: NodeSource) -> bool:
        """Whether it is known to have run on these nodes, and relied on IMDS, before the change."""
        if self._at_base and (earlier := self.objects.infrastructure.at_base(node)):
            return _place(workload) in self._at_base._relying_places(earlier)
        is_unchanged = workload.resource is not None and workload.resource.action == "keep"
        return is_unchanged and not workload.introduced and node.change == "existing"

    @cached_property
    def _places(self) -> set[object]:
        return set(map(_place, self.workloads))

    @cached_method
    def _relying_places(self, node: NodeSource) -> set[object]:
        return {_place(each.workload) for each in self.on(node) if each.runs and each.workload.reliance == "relies"}

    def role_policies(self, node: NodeSource) -> Sequence[RolePolicy]:
        """The policies on the node role that the nodes themselves do not need."""
        return self._roles.policies(node)

    def node_role(self, node: NodeSource) -> NodeRole:
        return self._roles.of(node)

    def role_names(self, node: NodeSource) -> Sequence[str]:
        return self._roles.role_names(node)

    def sharing_role(self, node: NodeSource) -> Sequence[NodeSource]:
        return self._roles.sharing(node)

    def may_have_own_role(self, cluster: Cluster | None, account: str, policy: str) -> bool:
        """Whether the checked files give a service account a role, or declare a role that looks meant for it."""
        granted = any(same_name(each.account, Value(account)) is not False for each in self._identities.roles(cluster))
        return granted or bool(self._roles.made_for(cluster, [policy], account))

    def spare_policies(self, node: NodeSource) -> Sequence[RolePolicy]:
        """The policies on the node role that neither the nodes nor any known workload needs."""
        policies = [
            each for each in self.role_policies(node) if each.actions is None or beyond_node_needs(each.actions)
        ]
        for presence in self.on(node):
            workload = presence.workload
            if policies and workload.uses_node_role and (presence.runs is not False or self.sharing_role(node)):
                policies = [each for each in policies if not is_used_by(each, workload)]
        return policies

    def hints(self, node: NodeSource) -> Sequence[Note]:
        """The extra policies on the node role that no known workload explains."""
        if not self.role_policies(node):
            return []
        explained = {name for presence in self.on(node) for name in presence.workload.policy_names}
        explained |= {policy.name for presence in self.on(node) for policy in presence.workload.granting}
        extra = ((policy.origin, policy.name) for policy in self.role_policies(node) if policy.name not in explained)
        return [Note(f"{at.address} puts {name} on the node role, so a pod may use it", at.span) for at, name in extra]

    def idle_entries(self) -> Iterator[Note]:
        """For each `[[workloads]]` entry that matches no workload, the reason."""
        in_use = {workload.id for workload in self.workloads}
        if any(entry.match and entry.name not in in_use for entry, _ in self._catalogue.own):
            in_use |= entries_in_unrendered_charts(self.objects, self._catalogue)
        for entry, span in self._catalogue.own:
            is_elsewhere = bool(entry.cluster) and not self._clusters.named(entry.cluster)
            # A cluster that the configuration declares may lie in a root that is not checked in this run.
            if entry.name in in_use or (is_elsewhere and self._clusters.is_stated(entry.cluster)):
                continue
            if entry.match and entry.name not in self._catalogue.matched:
                yield Note(f"{entry.name} matches no chart, add-on, image or label in the checked files", span)
            elif is_elsewhere:
                yield Note(f"{entry.name} is for the cluster {entry.cluster}, which is not in the checked files", span)
            elif not entry.when:
                yield Note(f"{entry.name} matches no workload of a checked cluster", span)

    @cached_method
    def network(self, cluster: Cluster | None) -> Network:
        return network_of(cluster, self._sightings.within(cluster), self._cni_patches.within(cluster), self.objects)

    def has_agent(self, cluster: Cluster | None) -> bool:
        """Whether the Pod Identity agent is installed, or built in as on Auto Mode."""
        environment = cluster.environment if cluster else None
        agents = self._agents.around(cluster)
        found = (each.cluster or not self._clusters.are_apart(each.environment, environment) for each in agents)
        return bool(cluster and cluster.auto_mode) or any(found) or self._agent_keeps_running(cluster)

    def _agent_keeps_running(self, cluster: Cluster | None) -> bool:
        """Whether the account shows the agent, and the change does not remove it."""
        if not (cluster and cluster.evidence.addon(AGENT)):
            return False
        addons = (values for each in self.objects.earlier() for _, _, values in each.resources("aws_eks_addon"))
        return all(values.at("addon_name").text != AGENT for values in addons)

    def _may_use_role(self, workload: Workload, node: NodeSource) -> bool:
        """An application that names a resource counts only on nodes whose role grants that resource."""
        return not workload.granting or not workload.granting.isdisjoint(self.node_role(node).policies)

    def may_have_agent(self, cluster: Cluster | None) -> bool:
        return self.has_agent(cluster) or self.unknown_addon(cluster) is not None

    def unknown_addon(self, cluster: Cluster | None) -> Resource | None:
        """An add-on of the cluster whose name is unknown, and which may be the Pod Identity agent."""
        return next(iter(self._unknown_addons.around(cluster)), None)

    def sighting_of(self, workload: Workload) -> Sighting:
        return self._uses[workload].sighting

    def releases_around(self, cluster: Cluster | None) -> Sequence[Release]:
        """The Helm releases that may be in a cluster, whether the catalogue knows them or not."""
        return self._releases.around(cluster)

    @cached_property
    def _releases(self) -> ByCluster[Release]:
        return ByCluster((origin.cluster, release) for origin, release in releases_in(self.objects))

    @cached_property
    def _unknown_addons(self) -> ByCluster[Resource]:
        return ByCluster(
            (self._clusters.of_resource(graph, addon), addon)
            for graph, addon, values in self.objects.resources("aws_eks_addon")
            if values.at("addon_name").is_unknown and AGENT.startswith(values.at("addon_name").known_prefix)
        )

    def _near(self, node: NodeSource) -> list[Workload]:
        return [each for each in self._workloads.around(node.cluster) if self._shares_cluster(each, node) is not False]

    def _shares_cluster(self, workload: Workload, node: NodeSource) -> bool | None:
        """None if it is not known. A root's workload may be assigned to several clusters."""
        if node.cluster and workload.cluster:
            return workload.cluster is node.cluster
        own = self._clusters.assignment(workload.graph, workload.resource, workload.manifest).clusters
        if node.cluster and own:
            return node.cluster in own
        return False if self._clusters.are_apart(workload.environment, node.environment) else None

    @cached_property
    def _cni_patches(self) -> ByCluster[CniVariables]:
        return cni_patches(self.objects)

    @cached_property
    def _earlier(self) -> dict[tuple[_Identity, str], ImdsUse]:
        objects = Objects(self.objects.infrastructure, self._clusters, before=True)
        identities = Identities(objects)
        roles = NodeRoles(objects, identities.role_index, self.nodes)
        return {_key(each.sighting): each for each in _find_uses(objects, identities, roles, self._catalogue)}

    def _introduced(self, use: ImdsUse) -> bool | None:
        resource = use.sighting.origin.resource
        if resource is None or resource.action is None:
            return None
        if resource.action == "create" or use.reliance == "none":
            return resource.action == "create"
        earlier = self._earlier.get(_key(use.sighting))
        return earlier is None or earlier.reliance not in ("relies", use.reliance)

    def _runs(self, workload: Workload, node: NodeSource) -> tuple[bool | None, str]:
        if workload.pod.stopped:
            return False, "it has no replicas"
        runs, reason = self._scheduler.schedulable(workload.pod, node)
        if doubt := self._overlays.doubt(workload, node, runs=runs is not False):
            return None, doubt
        if runs is False:
            return runs, reason
        elsewhere, profile = placement.on_fargate(workload.pod, self._identities.fargate(workload.cluster))
        if elsewhere is True:
            return False, profile
        if not workload.implied and not self._shares_cluster(workload, node):
            return None, "nothing says whether it is in the same cluster as these nodes"
        if isinstance(elsewhere, Unknown):
            return None, f"it may run on Fargate: {elsewhere.reason}"
        return runs, reason

    def _implied(self, node: NodeSource) -> Iterator[Workload]:
        policies = () if node.traits.is_locked else self.role_policies(node)
        if not policies:
            return
        declared = {workload.id for workload in self._near(node)}
        missing = (each for each in self._catalogue.entries if each.implied_by_policy and each.name not in declared)
        for entry in missing:
            if policy := next((policy for policy in policies if policy.name in policy_names(entry)), None):
                use = ImdsUse(_assumed(entry, policy), self.objects, self._identities)
                if use.conditions.hold(entry.implied_when, default=True) is not True:
                    continue
                roles = self._roles.made_for(node.cluster, policy_names(entry), entry.service_account)
                # An installer outside the checked files may pass an IRSA role, but an association would be seen.
                if use.reliance == "relies" and all("pods.eks.amazonaws.com" in role.trust for role in roles):
                    yield _implied_by(policy, use)


def _find_uses(objects: Objects, identities: Identities, roles: NodeRoles, catalogue: Catalogue) -> Iterator[ImdsUse]:
    known = list(sightings(objects, catalogue))
    unbound = UnboundRoles(objects, identities, roles, known)
    uses = [ImdsUse(sighting, objects, identities, unbound) for sighting in known]
    uses += Applications(objects, identities, roles, unbound).uses(catalogue)
    return (use for use in uses if use.deployed is not False)


def _key(sighting: Sighting) -> tuple[_Identity, str]:
    return sighting.origin.identity, sighting.entry.name


def _place(workload: Workload) -> tuple[str, str | None, str, str]:
    return workload.root, workload.environment, workload.address, workload.id


def _assumed(entry: WorkloadEntry, policy: RolePolicy) -> Sighting:
    """The workload as it would run with its defaults."""
    values = charts.with_defaults(entry, Value({}))
    release = Release(chart=entry.name, name=Value(entry.name), namespace=Value(entry.namespace))
    pod = charts.rendered_pod(entry, release, values)
    return Sighting(entry=entry, origin=policy.origin, form="policy", pod=pod, values=values)


def _implied_by(policy: RolePolicy, use: ImdsUse) -> Workload:
    action = policy.resource.action if policy.resource else None
    workload = to_workload(use, introduced=action == "create" if action else None)
    text = f"{workload.address} puts {policy.name} on the node role, and {workload.title} has no role of its own"
    return replace(workload, notes=(Note(text, workload.span), *workload.notes[1:]), implied=True, likely=True)
