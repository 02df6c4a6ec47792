"""The facts of a cluster."""

from __future__ import annotations

from checker.eks.facts.declarations import ADDRESS, ENVIRONMENT, ROOT, Fact, Facts, FactSheet, flags_of
from checker.eks.model import Cluster
from checker.eks.verdicts import Assessment
from checker.graph import Subject, Value, unknown


def cluster_name(cluster: Cluster | None) -> Value:
    return Value(cluster.name) if cluster and cluster.name else unknown("the name of its cluster is not known")


def _address(cluster: Cluster) -> str:
    if cluster.resource:
        return cluster.resource.address
    return f"{cluster.manifest.kind if cluster.manifest else 'cluster'}/{cluster.name}"


def cluster_version(cluster: Cluster | None) -> Value:
    if cluster and cluster.is_declared:
        return cluster.version
    return unknown("the cluster is not in the checked files")


CLUSTER_FACTS: Facts[Cluster] = {
    "root": Fact(ROOT, lambda cluster: cluster.root),
    "environment": Fact(ENVIRONMENT, lambda it: it.environment),
    "address": Fact(ADDRESS, _address),
    "name": Fact("Its name in AWS.", cluster_name),
    "kubernetes_version": Fact("Of the control plane.", cluster_version),
    "auto_mode": Fact("Whether EKS Auto Mode is on.", lambda cluster: cluster.auto_mode),
    **flags_of("clusters"),
}


def cluster_subject(cluster: Cluster, assessment: Assessment) -> Subject:
    sheet = FactSheet(CLUSTER_FACTS, cluster, assessment)
    if resource := cluster.resource:
        return sheet.subject(resource.blame, resource.scopes, resource.is_changed)
    return sheet.subject(cluster.manifest.span if cluster.manifest else None)
