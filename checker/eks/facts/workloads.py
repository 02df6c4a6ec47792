"""The facts of a workload."""

from __future__ import annotations

from checker.eks.facts.clusters import cluster_name, cluster_version
from checker.eks.facts.declarations import ADDRESS, ENVIRONMENT, ROOT, Fact, Facts, FactSheet, RelatedFact, flags_of
from checker.eks.verdicts import Assessment
from checker.eks.workloads import Workload
from checker.graph import Explanation, Subject, Value, unknown


def _explain_reliance(workload: Workload) -> Explanation:
    return Explanation(span=workload.span, notes=workload.notes, likely=workload.likely, introduced=workload.introduced)


def _node_versions(workload: Workload, assessment: Assessment) -> list[str | Value]:
    hosts = (
        verdict.node
        for verdict in assessment.verdicts
        if any(each.workload is workload and each.runs is not False for each in verdict.presences)
    )
    versions = dict.fromkeys(node.version for node in hosts)
    return [version or unknown("the version of some nodes is not known") for version in versions]


WORKLOAD_FACTS: Facts[Workload] = {
    "root": Fact(ROOT, lambda it: it.root),
    "environment": Fact(ENVIRONMENT, lambda it: it.environment),
    "address": Fact(ADDRESS, lambda it: it.address),
    "id": Fact("Its entry in the catalogue.", lambda it: it.id),
    "title": Fact("For messages, such as `the EBS CSI controller`.", lambda it: it.title),
    "cluster": Fact("The name of its cluster.", lambda it: cluster_name(it.cluster)),
    "version": Fact(
        "Of its chart or add-on as written, or the tag of its image.",
        lambda it: it.version or unknown("its version is not pinned, or not known"),
    ),
    "cluster_version": Fact("The Kubernetes version of its cluster.", lambda it: cluster_version(it.cluster)),
    "node_versions": RelatedFact("The Kubernetes versions of the nodes on which it can run.", _node_versions),
    "namespace": Fact("Its namespace.", lambda it: it.namespace or unknown("its namespace is not known")),
    "service_account": Fact(
        "The name of its service account.", lambda it: it.service_account or unknown("its service account is not known")
    ),
    "reliance": Fact(
        "Whether it relies on IMDS.",
        lambda it: it.reliance,
        _explain_reliance,
        choices=("relies", "degrades", "none", "undetermined"),
    ),
    "needs": Fact(
        "What it takes from IMDS, such as `credentials` or `region`.", lambda it: [need.id for need in it.needs]
    ),
    **flags_of("workloads"),
}


def workload_subject(workload: Workload, assessment: Assessment) -> Subject:
    return FactSheet(WORKLOAD_FACTS, workload, assessment).subject(workload.span, workload.scopes, workload.introduced)
