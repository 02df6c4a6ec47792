"""The Kubernetes version of a cluster, and of the kube-proxy that must follow it."""

from __future__ import annotations

from checker.eks.checks import cluster_check, workload_check
from checker.eks.faults import Fault
from checker.eks.model import Cluster
from checker.eks.nodes.images import minor_version
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import (
    Skew,
    cluster_minor,
    cluster_note,
    cluster_version_span,
    earlier_minor,
    is_cluster_guessed,
    is_introduced,
    version_span,
)
from checker.eks.verdicts import Assessment
from checker.eks.versions import version_table
from checker.eks.workloads import Workload
from checker.eks.workloads.iam_roles import referred
from checker.graph import Note


@cluster_check("version_incompatible", "The change skips a minor version, or goes back.")
def cluster_step(cluster: Cluster, assessment: Assessment) -> Fault | None:
    old, new, source = earlier_minor(cluster, assessment), cluster_minor(cluster), "the base revision says"
    if old is None and not (cluster.resource and cluster.resource.action):
        old, source = minor_version(cluster.evidence.version()), f"was {cluster.evidence.label}"
    if old is None or new is None or new - old in (0, 1):
        return None
    is_planned = cluster.resource is not None and cluster.resource.is_planned
    is_rollback = new == old - 1
    notes = [] if is_planned else [Note(f"1.{old} is what {source}; a plan shows what runs")]
    if is_rollback:
        caption = "lower the nodes and add-ons first"
        notes.insert(0, Note("EKS allows that only within 7 days of the upgrade"))
    elif new < old:
        caption = "EKS goes back by one minor version at most"
    else:
        caption = f"EKS takes one minor version at a time; apply 1.{old + 1} first"
    return Fault(
        severity="warning" if is_rollback or (new > old and not is_planned) else "error",
        summary=f"this change takes the cluster {'back ' if new < old else ''}from Kubernetes 1.{old} to 1.{new}",
        span=cluster_version_span(cluster),
        caption=caption,
        cause=(old, new),
        notes=tuple(notes),
        symptoms=() if is_rollback else (symptom_text("update-refused"),),
        likely=not (is_planned or is_rollback),
        grounds=(f"{old} {new}",),
        introduced=True,
    )


@cluster_check("version_unknown", "Its version is newer than any that hopcheck knows.")
def version_unknown(cluster: Cluster, assessment: Assessment) -> Fault | None:
    table, minor = version_table(), cluster_minor(cluster)
    if minor is None or minor <= table.newest_minor:
        return None
    return Fault(
        severity="note",
        summary=f"hopcheck does not know which images and Karpenter releases support Kubernetes 1.{minor}",
        span=cluster_version_span(cluster),
        caption=f"its version table dates from {table.known_until}, and ends at 1.{table.newest_minor}",
        grounds=(str(minor),),
        introduced=is_introduced(cluster),
    )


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
