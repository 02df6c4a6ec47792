"""A Cluster Autoscaler whose image does not fit its cluster or its chart."""

from __future__ import annotations

from collections.abc import Iterator

from checker.common.versions import Version, newest_allowed
from checker.eks.checks import workload_check
from checker.eks.faults import Cure, Fault
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import (
    InstalledVersions,
    Skew,
    cluster_minor,
    cluster_note,
    installed,
    is_cluster_guessed,
    is_introduced,
)
from checker.eks.verdicts import Assessment
from checker.eks.versions import since, version_table
from checker.eks.workloads import Workload
from checker.graph import Note
from checker.graph.subject import Severity

_LISTED_KINDS: dict[str, Severity] = {"volumeattachments": "error", "resourceslices": "warning"}
"""Resources that newer images list and older charts forbid. Only the first is confirmed to stall the autoscaler."""


@workload_check("version_incompatible", "It is Cluster Autoscaler, and its image fits neither cluster nor chart.")
def autoscaler_version(workload: Workload, assessment: Assessment) -> Iterator[Fault]:
    if workload.id != "cluster-autoscaler":
        return
    found = installed(workload, assessment)
    if (minor := _image_minor(found)) is None:
        return
    if (wanted := cluster_minor(workload.cluster)) and wanted != minor:
        yield _cluster_mismatch(workload, found, Skew(minor, wanted), is_cluster_guessed(workload, assessment))
    if fault := _chart_mismatch(workload, found, minor):
        yield fault


@workload_check("version_unknown", "It is Cluster Autoscaler, from a chart newer than any that hopcheck knows.")
def autoscaler_chart_unknown(workload: Workload, assessment: Assessment) -> Fault | None:
    table, minor = version_table(), cluster_minor(workload.cluster)
    if workload.id != "cluster-autoscaler" or minor is None or minor > table.newest_minor:
        return None
    found = installed(workload, assessment)
    chart = Version.leading(found.chart)
    if found.has_own_image or chart is None or chart < since("autoscaler-chart-not-yet-known"):
        return None
    return Fault(
        severity="note",
        summary=f"hopcheck does not know which Kubernetes version Cluster Autoscaler's chart {found.chart} is for",
        span=found.span,
        caption=f"its version table dates from {table.known_until}; set image.tag to a release of v1.{minor}",
        grounds=(found.chart,),
        introduced=is_introduced(None, workload.resource),
    )


def _image_minor(found: InstalledVersions) -> int | None:
    if found.has_own_image:
        version = Version.leading(found.image)
        return version.minor if version and version.major == 1 and version.minor else None
    if not found.chart or (chart := newest_allowed(found.chart)) >= since("autoscaler-chart-not-yet-known"):
        return None
    rows = (row for row in version_table().kubernetes if row.autoscaler_chart)
    return max((row.minor for row in rows if chart >= Version.parse(row.autoscaler_chart)), default=None)


def _cluster_mismatch(workload: Workload, found: InstalledVersions, skew: Skew, is_guess: bool) -> Fault:
    assert workload.cluster is not None
    table = version_table()
    stalls = (
        since("autoscaler-needing-resource-api").minor <= skew.own <= table.newest_minor
        and skew.cluster < since("kubernetes-with-resource-api").minor
    )
    notes = [cluster_note(workload.cluster)]
    if not found.has_own_image:
        notes.insert(0, Note(f"chart {found.chart} runs image 1.{skew.own} unless image.tag is set"))
    if stalls:
        notes.append(Note("that image waits for resource.k8s.io/v1, which this cluster does not serve"))
    tag = f"v1.{skew.cluster}.0"
    is_published = any(row.minor >= skew.cluster for row in table.kubernetes if row.autoscaler_chart)
    cure = Cure(
        title=f"set image.tag to {tag}",
        chart_value="image.tag",
        value=tag,
        costs=(f"{tag} is the first release for this Kubernetes version. Prefer its newest patch release.",),
    )
    return Fault(
        severity="error" if stalls else "warning",
        summary=f"Cluster Autoscaler 1.{skew.own} {'never scales' if stalls else 'is not meant for'} "
        f"Kubernetes 1.{skew.cluster}",
        span=found.span,
        caption=f"use a v1.{skew.cluster} image",
        cause=(skew,),
        notes=tuple(notes),
        symptoms=(symptom_text("never-scales"),) if stalls else (),
        likely=workload.likely or is_guess,
        grounds=skew.grounds,
        introduced=is_introduced(workload.cluster, workload.resource),
        cure=cure if workload.form == "release" and is_published else None,
    )


def _chart_mismatch(workload: Workload, found: InstalledVersions, minor: int) -> Fault | None:
    rbac = workload.values.at("rbac")
    has_own_rights = rbac.at("create").is_unknown or rbac.at("create").boolean is False
    if not found.chart or has_own_rights or rbac.at("additionalRules").is_given:
        return None
    for kind, severity in _LISTED_KINDS.items():
        first = since(f"autoscaler-chart-allowing-{kind}")
        if minor >= since(f"autoscaler-listing-{kind}").minor and newest_allowed(found.chart) < first:
            return Fault(
                name="rights",
                severity=severity if minor <= version_table().newest_minor else "warning",
                summary=f"Cluster Autoscaler 1.{minor} lists {kind}, which chart {found.chart} does not permit",
                span=found.span,
                caption=f"this image needs chart {first} or later",
                cause=(kind,),
                symptoms=(symptom_text("never-scales"),),
                likely=workload.likely or severity != "error",
                grounds=(kind,),
                introduced=is_introduced(None, workload.resource),
            )
    return None
