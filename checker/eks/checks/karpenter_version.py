"""A Karpenter that is too old for its cluster."""

from __future__ import annotations

from checker.common.versions import Version, newest_allowed
from checker.eks.checks import workload_check
from checker.eks.faults import Fault
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import cluster_minor, cluster_note, installed, is_cluster_guessed, is_introduced
from checker.eks.verdicts import Assessment
from checker.eks.versions import since, version_table
from checker.eks.workloads import Workload


@workload_check("version_incompatible", "It is Karpenter, and too old for its cluster.")
def karpenter_version(workload: Workload, assessment: Assessment) -> Fault | None:
    if workload.id != "karpenter" or workload.cluster is None:
        return None
    row, found = version_table().release(cluster_minor(workload.cluster)), installed(workload, assessment)
    written = found.image or found.chart
    if row is None or not written or (version := newest_allowed(written)) >= Version.parse(row.karpenter):
        return None
    panics = since("karpenter-that-panics") <= version < since("karpenter-that-only-logs")
    return Fault(
        severity="error" if panics else "warning",
        summary=f"Karpenter {written} does not support Kubernetes 1.{row.minor}, which needs {row.karpenter} or later",
        span=found.span,
        caption="upgrade Karpenter before the cluster",
        cause=(written, row.minor),
        notes=(cluster_note(workload.cluster),),
        symptoms=(symptom_text("karpenter-panics" if panics else "karpenter-too-old"),),
        likely=workload.likely or (found.has_own_image and not found.image) or is_cluster_guessed(workload, assessment),
        grounds=(str(row.minor),),
        introduced=is_introduced(workload.cluster, workload.resource),
    )
