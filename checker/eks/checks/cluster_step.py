"""A cluster whose version moves by more than EKS allows in one update."""

from __future__ import annotations

from checker.eks.checks import cluster_check
from checker.eks.faults import Fault
from checker.eks.model import Cluster
from checker.eks.nodes.images import minor_version
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import (
    cluster_minor,
    cluster_version_span,
    earlier_minor,
)
from checker.eks.verdicts import Assessment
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
