"""The facts of a workload."""

from __future__ import annotations

from checker.eks.facts.clusters import cluster_name
from checker.eks.facts.declarations import ADDRESS, ENVIRONMENT, ROOT, Fact, Facts, FactSheet, Flag
from checker.eks.workloads import Workload
from checker.graph import Explanation, Subject, unknown


def _explain_reliance(workload: Workload) -> Explanation:
    return Explanation(span=workload.span, notes=workload.notes, likely=workload.likely, introduced=workload.introduced)


WORKLOAD_FACTS: Facts[Workload] = {
    "root": Fact(ROOT, lambda it: it.root),
    "environment": Fact(ENVIRONMENT, lambda it: it.environment),
    "address": Fact(ADDRESS, lambda it: it.address),
    "id": Fact("Its entry in the catalogue.", lambda it: it.id),
    "title": Fact("For messages, such as `the EBS CSI controller`.", lambda it: it.title),
    "cluster": Fact("The name of its cluster.", lambda it: cluster_name(it.cluster)),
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
    "agent_missing": Flag(
        "It has a Pod Identity association, and no agent is in sight.", lambda it: it.concerns.get("agent_missing")
    ),
    "identity_unusable": Flag(
        "It is given a role that it cannot use.",
        lambda it: it.concerns.get("identity_unusable") or it.concerns.get("spare_identity_unusable"),
    ),
    "identity_fails": Flag(
        "That role fails the apply, or leaves it without credentials.", lambda it: it.concerns.get("identity_unusable")
    ),
    "drain_toleration": Flag(
        "It must outlive a drain, and does not tolerate Karpenter's disruption taint.",
        lambda it: it.concerns.get("drain_toleration"),
    ),
}


def workload_subject(workload: Workload) -> Subject:
    sheet = FactSheet(WORKLOAD_FACTS, workload)
    return Subject(
        root=workload.root,
        environment=workload.environment,
        address=workload.address,
        facts=sheet.values,
        explain=sheet.explain,
        span=workload.span,
        scopes=workload.scopes,
        introduced=workload.introduced,
    )
