"""Matches observations to clusters. A name can repeat across accounts and Regions, so those must agree too."""

from __future__ import annotations

from collections import Counter, defaultdict

from checker.eks.clusters import Clusters
from checker.eks.model import Infrastructure
from checker.topology.accounts import accounts_and_regions


def attach_evidence(infrastructure: Infrastructure, clusters: Clusters, environment: str | None) -> None:
    """Sets `Cluster.evidence`. `environment` is the one that the user asks about, if any."""
    observations = infrastructure.observations
    if not observations:
        return
    node_roles = defaultdict(list)
    for graph, group in infrastructure.resources("aws_eks_node_group"):
        node_roles[clusters.of_resource(graph, group)].append(group.values.at("node_role_arn"))
    for graph, template in infrastructure.resources("aws_launch_template"):
        node_roles[clusters.of_resource(graph, template)].append(
            template.values.block("iam_instance_profile").at("arn")
        )
    places = {cluster: accounts_and_regions(cluster, node_roles[cluster]) for cluster in clusters.all}
    asked = [cluster for cluster in places if environment is None or cluster.environment in (None, environment)]
    claims = {cluster: observations.of_cluster(cluster.name, *places[cluster]) for cluster in asked}
    # Two clusters of one name cannot both be the one that was observed.
    claimants = Counter((cluster.name, evidence.place) for cluster, evidence in claims.items())
    for cluster in places:
        evidence = claims.get(cluster)
        if evidence is None or (evidence.place and claimants[cluster.name, evidence.place] > 1):
            evidence = observations.of_no_cluster()
        cluster.evidence = evidence
