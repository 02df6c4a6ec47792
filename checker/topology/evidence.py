"""Matches observations to clusters. A name can repeat across accounts and Regions, so those must agree too."""

from __future__ import annotations

from collections import Counter, defaultdict

from checker.common.patterns import regex
from checker.eks.clusters import Clusters
from checker.eks.model import Cluster, Infrastructure
from checker.graph import Value
from checker.topology.accounts import location_of

_ARN = regex(r"arn:[\w-]+:\w+:([a-z0-9-]*):(\d{12}):")


def attach_evidence(infrastructure: Infrastructure, clusters: Clusters, environment: str | None) -> None:
    """Sets `Cluster.evidence`. `environment` is the one that the user asks about, if any."""
    observations = infrastructure.observations
    if not observations:
        return
    node_roles = defaultdict(list)
    for graph, group in infrastructure.resources("aws_eks_node_group"):
        node_roles[clusters.of_resource(graph, group)].append(group.values.at("node_role_arn"))
    places = {cluster: _place(cluster, node_roles[cluster]) for cluster in clusters.all}
    asked = [cluster for cluster in places if environment is None or cluster.environment in (None, environment)]
    claims = {cluster: observations.of_cluster(cluster.name, *places[cluster]) for cluster in asked}
    # Two clusters of one name cannot both be the one that was observed.
    claimants = Counter((cluster.name, evidence.place) for cluster, evidence in claims.items())
    for cluster in places:
        evidence = claims.get(cluster)
        if evidence is None or (evidence.place and claimants[cluster.name, evidence.place] > 1):
            evidence = observations.of_no_cluster()
        cluster.evidence = evidence


def _place(cluster: Cluster, node_roles: list[Value]) -> tuple[set[str], set[str]]:
    """The accounts and the Regions that the code names for it."""
    accounts: set[str] = set()
    regions: set[str] = set()
    if cluster.graph:
        place = location_of(cluster.graph, cluster.resource)
        accounts, regions = set(place.accounts), set(place.regions)
    if cluster.manifest and (region := cluster.manifest.body.at("metadata", "region").text):
        regions.add(region)
    own_arns = [cluster.resource.values.at(name) for name in ("arn", "role_arn")] if cluster.resource else []
    for arn in (*own_arns, *node_roles):
        if found := _ARN.match(arn.known_prefix):
            accounts.add(found[2])
            regions.update(filter(None, [found[1]]))
    return accounts, regions
