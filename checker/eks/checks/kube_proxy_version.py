"""A kube-proxy that is pinned to another Kubernetes version than its cluster's."""

from __future__ import annotations

from checker.eks.checks import workload_check
from checker.eks.faults import Fault
from checker.eks.nodes.images import minor_version
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import (
    Skew,
    cluster_minor,
    cluster_note,
    earlier_minor,
    is_cluster_guessed,
    is_introduced,
    version_span,
)
from checker.eks.verdicts import Assessment
from checker.eks.workloads import Workload
from checker.eks.workloads.iam_roles import referred


@workload_check("version_incompatible", "It is kube-proxy, pinned ahead of its cluster or behind it.")
def kube_proxy_version(workload: Workload, assessment: Assessment) -> Fault | None:
    if workload.id != "kube-proxy" or workload.form != "addon" or workload.cluster is None:
        return None
    addon, own, wanted = workload.resource, minor_version(workload.version), cluster_minor(workload.cluster)
    if own is None and addon and workload.graph:
        lookups = referred(workload.graph, addon.values.at("addon_version"), "data.aws_eks_addon_version")
        own = minor_version(lookups[0].values.at("kubernetes_version").text) if len(lookups) == 1 else None
    if own is None or wanted is None or own == wanted:
        return None
    is_pinned = addon is None or ("addon_version" in addon.configured and not addon.ignores("addon_version"))
    # An upgrade also leaves an unpinned add-on behind, and only a plan shows the version of such an add-on.
    is_upgrade = (earlier_minor(workload.cluster, assessment) or wanted) < wanted
    if not (is_pinned or (addon and addon.is_planned and is_upgrade and own < wanted)):
        return None
    skew = Skew(own, wanted)
    return Fault(
        severity=skew.severity,
        summary=f"kube-proxy {'is pinned to' if is_pinned else 'stays on'} Kubernetes {skew.phrase}",
        span=version_span(workload),
        caption=f"use a v1.{wanted} build",
        cause=(skew,),
        notes=(cluster_note(workload.cluster),),
        symptoms=(symptom_text("addon-refused"),) if skew.is_ahead else (),
        likely=is_cluster_guessed(workload, assessment),
        grounds=skew.grounds,
        introduced=is_introduced(workload.cluster, addon),
    )
