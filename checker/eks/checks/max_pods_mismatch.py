"""Whether Karpenter's maxPods fits the addresses of the instance types that a pool allows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.instance_types import InstanceType, allowed_by
from checker.eks.model import NodeSource, Pool
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import Network
from checker.graph import Note
from checker.kubernetes.manifests import Manifest


class Capacity(Struct, frozen=True):
    """How many pods one instance type takes."""

    addresses: int
    today: int
    """What it really runs with the present setting."""


class Mismatch(Fault, frozen=True, kw_only=True):
    """A fault with the details that the `max-pods` strategy needs."""

    holder: Manifest
    path: tuple[str, ...]
    """The path to maxPods in `holder`."""
    written: int | None
    fitting: int
    """The highest value that fits every allowed type."""
    pools: Sequence[Pool]
    capacities: Mapping[InstanceType, Capacity]

    @property
    def most_today(self) -> int:
        return max(capacity.today for capacity in self.capacities.values())


@node_check("max_pods_mismatch", "Karpenter's `maxPods` does not fit the nodes' addresses.")
def max_pods_mismatch(verdict: Verdict, assessment: Assessment) -> Mismatch | None:
    node, network = verdict.node, verdict.network
    if not node.traits.has_pools:
        return None
    cluster = node.cluster_resource
    is_ipv6 = cluster and cluster.values.block("kubernetes_network_config").at("ip_family").text == "ipv6"
    if node.manifest is None or network.overlay or is_ipv6 or node.imds.ami_family == "Windows":
        return None
    users: list[tuple[Manifest, tuple[str, ...], Sequence[Pool]]]
    if node.manifest.version == "v1":
        users = [(node.manifest, ("spec", "kubelet"), node.pools)]
    else:
        users = [(pool.manifest, pool.kubelet_path, (pool,)) for pool in node.pools]
    found = (_judge(node, network, holder, path, pools) for holder, path, pools in users)
    return next(filter(None, found), None)


def _judge(
    node: NodeSource, network: Network, holder: Manifest, path: tuple[str, ...], pools: Sequence[Pool]
) -> Mismatch | None:
    kubelet = holder.body.at(*path)
    written = kubelet.at("maxPods")
    ignores_prefixes = written.is_unset and network.prefix_delegation and node.imds.ami_family != "Custom"
    are_pools_known = bool(pools) and not any(pool.requirements.is_unknown for pool in pools)
    if not ignores_prefixes and (written.integer is None or not are_pools_known):
        return None
    allowed = [allowed_by(pool.requirements.elements) for pool in pools] or [allowed_by(())]
    kinds = sorted({kind for found, _ in allowed for kind in found}, key=lambda kind: kind.name)
    # If nothing configures the VPC CNI, a cluster declared here has its defaults. Otherwise assume the highest limit.
    is_default_cni = not network.has_cni_settings and node.cluster_resource is not None
    limits = _PodLimits(
        network,
        prefixes=not is_default_cni and network.prefix_delegation is not False,
        pods_per_core=None if node.imds.ami_family == "Bottlerocket" else kubelet.at("podsPerCore").integer,
    )
    misfit = _too_few(limits, kinds) if written.integer is None else _too_many(limits, kinds, written.integer)
    if misfit is None:
        return None
    fitting = min(map(limits.best, kinds))
    capacities = {kind: Capacity(limits.addresses(kind), limits.today(kind, written.integer)) for kind in kinds}
    return Mismatch(
        severity="warning",
        span=holder.place(written, kubelet),
        caption=misfit.caption,
        cause=(written.is_given,),
        notes=tuple(_notes(network, capacities, misfit.kinds, fitting, is_default_cni)),
        symptoms=(misfit.symptom,),
        likely=is_default_cni or not pools or not all(complete for _, complete in allowed),
        introduced=None if node.change is None else _is_touched(node, pools),
        summary=misfit.summary,
        holder=holder,
        path=(*path, "maxPods"),
        fitting=fitting,
        written=written.integer,
        pools=pools,
        capacities=capacities,
    )


class _Misfit(Struct, frozen=True):
    kinds: Sequence[InstanceType]
    summary: str
    caption: str
    symptom: str


def _too_few(limits: _PodLimits, kinds: Sequence[InstanceType]) -> _Misfit | None:
    affected = [kind for kind in kinds if limits.default(kind) < limits.capped(kind, limits.best(kind))]
    if not affected:
        return None
    worst = min(affected, key=limits.default)
    figures = f"{limits.default(worst)} pods where {limits.best(worst)} fit"
    summary = f"Karpenter ignores prefix delegation: {worst.name} gets {figures}"
    return _Misfit(affected, summary, "maxPods is not set", symptom_text("too-many-pods"))


def _too_many(limits: _PodLimits, kinds: Sequence[InstanceType], max_pods: int) -> _Misfit | None:
    affected = [kind for kind in kinds if limits.capped(kind, max_pods) > limits.addresses(kind)]
    if not affected:
        return None
    worst = min(affected, key=limits.addresses)
    figures = f"{limits.addresses(worst)} pods {'even with' if limits.prefixes else 'without'} prefix delegation"
    summary = f"maxPods is {max_pods}, but {worst.name} has addresses for {figures}"
    return _Misfit(affected, summary, f"more than {limits.addresses(worst)}", symptom_text("no-address"))


class _PodLimits(Struct, frozen=True):
    network: Network
    prefixes: bool
    pods_per_core: int | None

    def addresses(self, kind: InstanceType) -> int:
        return kind.pod_addresses(prefixes=self.prefixes, reserved_interfaces=int(self.network.custom_networking))

    def best(self, kind: InstanceType) -> int:
        return min(self.addresses(kind), kind.recommended_cap)

    def capped(self, kind: InstanceType, pods: int) -> int:
        return min(pods, self.pods_per_core * kind.vcpus) if self.pods_per_core else pods

    def default(self, kind: InstanceType) -> int:
        return self.capped(kind, kind.pod_addresses(prefixes=False, reserved_interfaces=self.network.reserved_enis))

    def today(self, kind: InstanceType, max_pods: int | None) -> int:
        """How many pods the type really runs with the present setting."""
        return min(self.default(kind) if max_pods is None else self.capped(kind, max_pods), self.addresses(kind))


def _notes(
    network: Network,
    capacities: Mapping[InstanceType, Capacity],
    affected: Sequence[InstanceType],
    fitting: int,
    is_default_cni: bool,
) -> Iterator[Note]:
    if network.prefix_note:
        yield network.prefix_note
    elif is_default_cni:
        yield Note("no checked file turns prefix delegation on, and the VPC CNI has it off by default")
    extent = f"this affects {len(affected)} of the {len(capacities)} allowed instance types"
    largest = max(capacities, key=lambda kind: capacities[kind].today)
    if capacities[largest].today <= fitting:
        yield Note(f"{extent}; maxPods: {fitting} fits them all")
    else:
        lowered = f"{largest.name} from {capacities[largest].today} pods"
        yield Note(f"{extent}; maxPods: {fitting} fits them all but lowers {lowered}, so narrow the pool")


def _is_touched(node: NodeSource, pools: Sequence[Pool]) -> bool:
    """Whether the plan changes the class, a pool, or what may configure the VPC CNI."""
    graph = node.graph
    others = [*graph.of_type("aws_eks_addon"), *graph.of_type("helm_release")] if graph else []
    cni = (r for r in others if "vpc-cni" in r.values.at("addon_name").known_text + r.values.at("chart").known_text)
    resources = (node.resource, *(pool.manifest.resource for pool in pools), *cni)
    return any(resource is not None and resource.action != "keep" for resource in resources)
