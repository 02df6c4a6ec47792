"""Every declaration of nodes is judged in some environment, or listed as unchecked.

A declaration is not judged if its code or its variables cannot be read, if too little is known of its instances, or
if every environment switches it off.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from checker.common.caching import grouped
from checker.common.patterns import regex
from checker.eks.model import NodeSource
from checker.eks.nodes import CLUSTER_TYPES, NODE_TYPES
from checker.engine.accounting.switched_off import MANIFEST_TYPES, SCALING_GROUP, is_about_kubernetes, switched_off
from checker.engine.places import RootKey, root_key
from checker.graph import Resource, Unchecked
from checker.graph.resource import address_matches, unknown_counts, without_keys
from checker.kubernetes.manifests import CARRIERS
from checker.terraform.source.graph import SourceGraph

_WORKLOAD_NAMES = {"aws_eks_addon": "addon_name", "helm_release": "chart"}
"""The argument that tells which workload a resource installs."""
_NODE_CLASS = regex(r"(?i)karpenter|node.?(class|pool|template)|provisioner")
_DEFINITIONS = regex(r"(?i)(?<![a-z])crds?(?![a-z])|custom.?resource.?definition|gateway.?api")
_KIND = regex(r'\bkind"?\s*[:=]\s*"?(\w+)')
_INERT_KINDS = regex(
    r"Namespace|Secret|ConfigMap|Service|Ingress(Class)?|StorageClass|(Cluster)?(Role(Binding)?|Issuer|SecretStore)"
    r"|Certificate|ExternalSecret|ENIConfig|PersistentVolume(Claim)?|PriorityClass|ResourceQuota|LimitRange|AppProject"
)


def unjudged_declarations(
    graphs: Sequence[SourceGraph], nodes: Sequence[NodeSource], rule_types: Collection[str]
) -> Iterator[Unchecked]:
    """`rule_types` are the resource types that rules judge directly."""
    decided: dict[RootKey, set[str]] = defaultdict(set)
    for node in (node for node in nodes if node.imds.pods_reach is not None):
        decided[root_key(node)].add(node.address)
    for graph in graphs:
        gaps = _one_for_each_cause(_hidden(graph, decided[root_key(graph)], rule_types))
        yield from (replace(gap, environment=graph.environment) for gap in gaps)
    yield from switched_off(graphs)


def _hidden(graph: SourceGraph, decided_nodes: Collection[str], rule_types: Collection[str]) -> Iterator[Unchecked]:
    yield from graph.unchecked(())
    types = [*sorted(NODE_TYPES), *MANIFEST_TYPES, *_WORKLOAD_NAMES, *rule_types]
    for type_name in types:
        gaps = unknown_counts(graph, [type_name])
        placeholders = [each for each in graph.of_type(type_name) if each.placeholder_for] if gaps else []
        vague = [each.address for each in placeholders if not _is_decisive(each, decided_nodes)]
        for gap in _outermost(gaps, vague):
            if type_name in rule_types or _is_worth_reading(graph, type_name, gap):
                yield replace(gap, may_hold_nodes=_may_hold_nodes(graph, type_name, gap))
    variables = graph.assignments
    if graph.declares(types):
        for each in variables.sets:
            if each.unreadable:
                reason = f"{each.unreadable}, so every variable that it may set is unknown"
                hides_nodes = each in variables.hiding and graph.declares([*NODE_TYPES, *MANIFEST_TYPES])
                yield Unchecked(graph.root, each.origin, reason, may_hold_nodes=hides_nodes)


def _outermost(gaps: Sequence[Unchecked], addresses: Iterable[str]) -> Iterable[Unchecked]:
    """For each placeholder, the outermost block around it whose instances are unknown."""
    above = ([gap for gap in gaps if address_matches(gap.address, address)] for address in addresses)
    return dict.fromkeys(min(found, key=lambda gap: len(gap.address)) for found in above if found)


def _is_decisive(placeholder: Resource, decided_nodes: Collection[str]) -> bool:
    """Whether the placeholder's known values decide the verdict for all its instances."""
    if placeholder.type in _WORKLOAD_NAMES:
        return placeholder.values.at(_WORKLOAD_NAMES[placeholder.type]).text is not None
    if placeholder.type in MANIFEST_TYPES:
        content = placeholder.values.at(CARRIERS[placeholder.type])
        return bool((content.encodes or content).at("kind").text or _KIND.search(content.known_text))
    return placeholder.type in CLUSTER_TYPES or placeholder.address in decided_nodes


def _block_text(graph: SourceGraph, gap: Unchecked) -> str:
    located = graph.locate(gap.address)
    return located[0].module.resources[located[1]][located[2]].span.text if located else ""


def _is_worth_reading(graph: SourceGraph, type_name: str, gap: Unchecked) -> bool:
    if type_name == SCALING_GROUP:
        return any(map(is_about_kubernetes, graph.callees()))
    if type_name in MANIFEST_TYPES:
        kinds = _KIND.findall(_block_text(graph, gap))
        is_inert = bool(kinds) and all(map(_INERT_KINDS.fullmatch, kinds))
        return not (is_inert or _DEFINITIONS.search(f"{gap.address} {gap.reason}"))
    return True


def _may_hold_nodes(graph: SourceGraph, type_name: str, gap: Unchecked) -> bool:
    if type_name in MANIFEST_TYPES:
        return bool(_NODE_CLASS.search(f"{gap.address} {gap.reason} {_block_text(graph, gap)}"))
    return type_name in NODE_TYPES


def _one_for_each_cause(gaps: Iterable[Unchecked]) -> Iterator[Unchecked]:
    """The instances of a module often hide the same thing for the same reason."""
    groups = grouped(((without_keys(gap.address), without_keys(gap.reason)), gap) for gap in gaps)
    for (address, reason), group in groups.items():
        first = replace(group[0], may_hold_nodes=any(gap.may_hold_nodes for gap in group))
        is_one = all(gap.address == first.address for gap in group)
        yield first if is_one else replace(first, address=address, reason=reason)
