"""A version that is newer than the table. Other checks skip it, so each cluster gets one note."""

from __future__ import annotations

from checker.eks.checks import cluster_check
from checker.eks.faults import Fault
from checker.eks.model import Cluster
from checker.eks.upgrades import (
    cluster_minor,
    cluster_version_span,
    is_introduced,
)
from checker.eks.verdicts import Assessment
from checker.eks.versions import version_table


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
