"""Which roots may be applied to the same AWS account and Region."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from checker.common.caching import cached_method
from checker.common.patterns import regex
from checker.eks import awscc
from checker.eks.clusters import Neighbour
from checker.eks.model import Cluster
from checker.graph import UNSET, Graph, Resource, Value
from checker.inputs.files import with_parents
from checker.topology.clusters.stated import StatedClusters
from checker.topology.stages import stages_in

_ACCOUNT_ID = regex(r"(?<!\d)\d{12}(?!\d)")
_ARN = regex(r"arn:[\w-]+:\w+:([a-z0-9-]*):(\d{12}):")
_REGION = regex(r"(?<![a-z])(?:us|eu|ap|ca|sa|me|af|il|mx|cn)(?:-gov)?-[a-z]+-\d(?!\d)")


class AwsLocation(Struct, frozen=True):
    """Where a resource is created. A set is empty if nothing indicates its value."""

    accounts: frozenset[str]
    regions: frozenset[str]
    stages: frozenset[str]
    environment: str | None

    def agreements(self, other: AwsLocation) -> int | None:
        """How many facts are known to be the same; None if one differs."""
        pairs = [(self.accounts, other.accounts), (self.regions, other.regions)]
        if self.stages and other.stages:
            pairs.append((self.stages, other.stages))
        elif self.environment and other.environment:
            pairs.append((frozenset({self.environment}), frozenset({other.environment})))
        known = [not own.isdisjoint(theirs) for own, theirs in pairs if own and theirs]
        return len(known) if all(known) else None


class AccountMap:
    def __init__(self, graphs: Sequence[Graph], stated: StatedClusters) -> None:
        self._graphs = graphs
        self._stated = stated

    def neighbours(
        self, graph: Graph, user: Resource | None, type_name: str, name: str | None = None
    ) -> list[Neighbour]:
        by_location = self._index(type_name).get(name)
        if not by_location:
            return []
        own, entries = location_of(graph, user), set(self._stated.covering(graph.directory, graph.environment))
        ranks: dict[tuple[bool, int, int], list[Neighbour]] = defaultdict(list)
        for location, found in by_location.items():
            agreements = own.agreements(location)
            for other, resource in found if agreements is not None else ():
                if other.root != graph.root:
                    is_stated = not entries.isdisjoint(self._stated.covering(other.directory, other.environment))
                    rank = is_stated, agreements or 0, _shared_folders(graph, other)
                    ranks[rank].append(Neighbour(other, resource, is_guess=not is_stated))
        return ranks[max(ranks)] if ranks else []

    def ids_of(self, cluster: Cluster) -> set[str]:
        return accounts_and_regions(cluster)[0]

    @cached_method
    def _index(self, type_name: str) -> dict[str | None, dict[AwsLocation, list[tuple[Graph, Resource]]]]:
        """The resources of a type, by name and location."""
        index: dict[str | None, dict[AwsLocation, list[tuple[Graph, Resource]]]] = {}
        for graph in self._graphs:
            for resource in awscc.of_type(graph, type_name):
                if resource.remains:
                    by_location = index.setdefault(resource.values.at("name").text, {})
                    by_location.setdefault(location_of(graph, resource), []).append((graph, resource))
        return index


def location_of(graph: Graph, resource: Resource | None) -> AwsLocation:
    """The resource and its provider take precedence over the names of folders and environments."""
    key = resource.provider if resource and resource.provider.startswith("aws") else "aws"
    provider = graph.providers().get(key, UNSET)
    region = (resource and resource.values.at("region").text) or provider.at("region").text
    roles = [provider.block(block).at("role_arn") for block in ("assume_role", "assume_role_with_web_identity")]
    ids = _found(_ACCOUNT_ID, (value.known_text for value in (*provider.at("allowed_account_ids").elements, *roles)))
    names = graph.root, graph.environment
    clusters = (cluster.values.at("name").text for cluster in graph.of_type("aws_eks_cluster"))
    return AwsLocation(
        accounts=ids or _found(_ACCOUNT_ID, names),
        regions=frozenset({region}) if region else _found(_REGION, names),
        stages=frozenset(stages_in(names) or stages_in((provider.at("profile").text, *clusters))),
        environment=graph.environment,
    )


def accounts_and_regions(cluster: Cluster, node_roles: Iterable[Value] = ()) -> tuple[set[str], set[str]]:
    """Those that the code names for a cluster."""
    accounts: set[str] = set()
    regions: set[str] = set()
    if cluster.graph:
        place = location_of(cluster.graph, cluster.resource)
        accounts, regions = set(place.accounts), set(place.regions)
    arns = [cluster.resource.values.at(name) for name in ("arn", "role_arn")] if cluster.resource else []
    if cluster.manifest:
        config = cluster.manifest.body
        regions.update(filter(None, [config.at("metadata", "region").text]))
        groups = (*config.at("managedNodeGroups").elements, *config.at("nodeGroups").elements)
        arns += (group.at("iam", name) for group in groups for name in ("instanceRoleARN", "instanceProfileARN"))
    for arn in (*arns, *node_roles):
        if found := _ARN.match(arn.known_prefix):
            accounts.add(found[2])
            regions.update(filter(None, [found[1]]))
    return accounts, regions


def _found(pattern: re.Pattern[str], texts: Iterable[str | None]) -> frozenset[str]:
    return frozenset(match for text in texts for match in pattern.findall(text or ""))


def _shared_folders(one: Graph, other: Graph) -> int:
    return len(set(with_parents(one.directory)).intersection(with_parents(other.directory)))
