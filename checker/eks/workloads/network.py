"""The settings of a cluster's pod network that affect hop limits and pod counts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checker.eks.model import Cluster
from checker.eks.workloads.discovery import Sighting
from checker.eks.workloads.model import Network, Origin
from checker.eks.workloads.objects import ByCluster, Objects
from checker.graph import UNSET, Note, Value
from checker.kubernetes.pods import environment

_PREFIXES = "ENABLE_PREFIX_DELEGATION"
_CILIUM_VALUES = (("routingMode",), ("tunnel",), ("eni", "enabled"), ("cni", "chainingMode"))
_CILIUM_CONFIG = ("routing-mode", "tunnel", "enable-endpoint-routes", "cni-chaining-mode")

CniVariables = tuple[Origin, Value]


def cni_patches(objects: Objects) -> ByCluster[CniVariables]:
    """The variables that `kubernetes_env` sets on the VPC CNI."""
    return ByCluster(
        (origin.cluster, (origin, environment([values.at("env")])))
        for origin, values in objects.declared("kubernetes_env")
        if values.block("metadata").at("name").text == "aws-node"
    )


def network_of(
    cluster: Cluster | None, sightings: Sequence[Sighting], patches: Sequence[CniVariables], objects: Objects
) -> Network:
    cni = [*patches, *((each.origin, each.pod.env) for each in sightings if each.entry.name == "vpc-cni")]
    origin, prefixes = _first_set(cni, _PREFIXES)
    name, is_cilium = _PREFIXES, False
    if cilium := next(filter(None, (_cilium_prefixes(each, objects) for each in sightings)), None):
        (origin, name, prefixes), is_cilium = cilium, True
    note = None
    if origin and not prefixes.is_unset:
        state = "to a value that is not known" if prefixes.is_unknown else f"to {bool(prefixes.boolean)}".lower()
        note = Note(f"{origin.address} sets {name} {state}", prefixes.own_span or origin.span)
    elif origin:
        note = Note(f"{origin.address} has Cilium assign addresses, and leaves {name} off", origin.span)
    overlay, likely = next(_overlays(cluster, sightings, objects), (None, False))
    return Network(
        overlay=overlay,
        overlay_likely=likely,
        has_cni_settings=bool(cni) or is_cilium,
        prefix_delegation=bool(prefixes.boolean) if (cni or is_cilium) and not prefixes.is_unknown else None,
        prefix_note=note,
        custom_networking=bool(_first_set(cni, "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG")[1].boolean),
        reserved_enis=max((_reserved_enis(each) for each in sightings if each.entry.name == "karpenter"), default=0),
    )


def _cilium_prefixes(agent: Sighting, objects: Objects) -> tuple[Origin, str, Value] | None:
    """Cilium's own switch for prefix delegation, if Cilium assigns the addresses instead of the VPC CNI."""
    if agent.entry.name != "cilium-agent":
        return None
    if agent.has_chart:
        eni, name = agent.values.at("eni"), "eni.awsEnablePrefixDelegation"
        is_eni = eni.at("enabled").boolean or agent.values.at("ipam", "mode").text == "eni"
        return (agent.origin, name, eni.at("awsEnablePrefixDelegation")) if is_eni or eni.is_unknown else None
    name = "aws-enable-prefix-delegation"
    settings = _cilium_config(agent, objects).at("data")
    return (agent.origin, name, settings.at(name)) if settings.at("ipam").text == "eni" else None


def _cilium_config(agent: Sighting, objects: Objects) -> Value:
    found = objects.named("ConfigMap", Value("cilium-config"), agent.pod.namespace, agent.origin.cluster)
    return found[0].body if found else UNSET


def _first_set(settings: Sequence[CniVariables], name: str) -> tuple[Origin | None, Value]:
    return next(((origin, env.at(name)) for origin, env in settings if not env.at(name).is_unset), (None, UNSET))


def _reserved_enis(karpenter: Sighting) -> int:
    settings = karpenter.values.at("settings")
    found = (karpenter.pod.env.at("RESERVED_ENIS"), settings.at("reservedENIs"), settings.at("aws", "reservedENIs"))
    return next((value.integer for value in found if value.integer), 0)


def _overlays(cluster: Cluster | None, sightings: Sequence[Sighting], objects: Objects) -> Iterator[tuple[Note, bool]]:
    """Each overlay network, and whether it is only likely that it costs a hop."""
    for each in sightings:
        if each.entry.name == "cilium-agent" and (mode := _cilium_tunnel(each, objects)):
            how = "in tunnel mode" if mode.is_given else "in its default tunnel mode"
            yield Note(f"{each.origin.address} runs Cilium {how}", mode.own_span or each.origin.span), False
        elif each.entry.name == "calico" and (
            _calico_encapsulates(each.values.at("installation"))
            or any(each.pod.env.at(f"CALICO_IPV4POOL_{name}").text == "Always" for name in ("VXLAN", "IPIP"))
        ):
            yield Note(f"{each.origin.address} runs Calico with an overlay", each.origin.span), True
    for manifest in objects.of_kind("Installation").within(cluster):
        if manifest.group == "operator.tigera.io" and _calico_encapsulates(manifest.body.at("spec")):
            yield Note(f"Installation/{manifest.name} runs Calico with an overlay", manifest.span), True


def _cilium_tunnel(agent: Sighting, objects: Objects) -> Value | None:
    """The setting that makes Cilium tunnel, unset if it does so by default; None if it does not or may not."""
    if not agent.has_chart:
        if (config := _cilium_config(agent, objects)).is_unset:
            return None
        routing, tunnel, eni, chaining = (config.at("data", name) for name in _CILIUM_CONFIG)
    else:
        routing, tunnel, eni, chaining = (agent.values.at(*path) for path in _CILIUM_VALUES)
    if chaining.is_given and chaining.text not in ("none", "portmap") and not chaining.is_unknown:
        return None
    if mode := next((value for value in (routing, tunnel) if value.is_given), None):
        return mode if mode.text in ("tunnel", "vxlan", "geneve") else None
    return None if eni.is_unknown or eni.boolean or chaining.is_unknown else UNSET


def _calico_encapsulates(installation: Value) -> bool:
    """On EKS the operator leaves networking to the VPC CNI, unless it is told otherwise."""
    pools = installation.at("calicoNetwork", "ipPools").elements
    plain = bool(pools) and all(pool.at("encapsulation").text == "None" for pool in pools)
    return installation.at("cni", "type").text == "Calico" and not plain
