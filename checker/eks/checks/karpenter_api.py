"""Karpenter objects that are written in an API which the installed release no longer serves."""

from __future__ import annotations

from checker.common.versions import Version, newest_allowed
from checker.common.words import listed
from checker.eks.checks import workload_check
from checker.eks.faults import Fault
from checker.eks.nodes.karpenter import KARPENTER_KINDS
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import installed, is_introduced
from checker.eks.verdicts import Assessment
from checker.eks.versions import since
from checker.eks.workloads import Workload
from checker.graph import Note

_GROUPS = ("karpenter.sh", "karpenter.k8s.aws")
_OLD_APIS = ("v1alpha1", "v1alpha5", "v1beta1")


@workload_check("version_incompatible", "It is Karpenter, and no longer serves the API of some of its objects.")
def karpenter_api(workload: Workload, assessment: Assessment) -> Fault | None:
    if workload.id != "karpenter" or workload.cluster is None:
        return None
    peers = [each for each in assessment.survey.workloads if (each.id, each.cluster) == (workload.id, workload.cluster)]
    releases = [installed(each, assessment) for each in peers]
    written = [each.image or each.chart for each in releases]
    # If Karpenter is declared several times, any declaration may be the live one, so all must refuse an object.
    if peers[0] is not workload or not all(written):
        return None
    oldest, clusters = min(map(newest_allowed, written)), assessment.clusters
    objects = [
        each
        for each in assessment.infrastructure.manifests
        if each.group in _GROUPS and each.kind in KARPENTER_KINDS and not each.is_unlisted
        if clusters.of_manifest(each) is workload.cluster
    ]
    if not (refused := [each for each in objects if _is_dropped(each.version, oldest)]):
        return None
    first, names = refused[0], [f"{each.kind}/{each.name}" for each in refused]
    # If other objects already use the current API, an old file that nothing applies may be a leftover.
    is_applied = any(each.resource or each.overlay or each.appliers or each.installer for each in refused)
    may_be_leftover = not is_applied and any(not _is_dropped(each.version, oldest) for each in objects)
    is_guess = all(clusters.assignment(each.graph, each.resource, each).is_guess for each in refused)
    return Fault(
        severity="warning" if may_be_leftover else "error",
        summary=f"Karpenter {written[0]} no longer serves {first.version}, the API of {listed(names, most=3)}",
        span=first.place(first.body.at("apiVersion")),
        caption="migrate it to v1; run Karpenter 1.0 first, to convert the stored objects",
        cause=(first.version,),
        notes=(Note(f"{workload.address} installs Karpenter {written[0]}", releases[0].span),),
        symptoms=(symptom_text("kind-not-served"),),
        likely=may_be_leftover or is_guess or workload.likely,
        grounds=tuple(names),
        introduced=is_introduced(None, workload.resource, *(each.resource for each in refused)),
    )


def _is_dropped(api: str, version: Version) -> bool:
    return api in _OLD_APIS and version >= since(f"karpenter-without-{api}")
