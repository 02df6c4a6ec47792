"""Karpenter releases, image aliases and tolerations that do not fit the cluster or each other."""

from __future__ import annotations

from functools import partial

from checker.common.patterns import regex
from checker.common.versions import Version, newest_allowed
from checker.common.words import listed
from checker.eks.checks import node_check, workload_check
from checker.eks.faults import Fault
from checker.eks.model import Taint
from checker.eks.nodes.choices import selector_terms
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import cluster_minor, cluster_note, installed, is_cluster_guessed, is_introduced
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.versions import KubernetesRelease, since, version_table
from checker.eks.workloads import Workload
from checker.eks.workloads.charts import pod_path
from checker.eks.workloads.placement import tolerates
from checker.eks.workloads.reliance import ImdsUse
from checker.graph import Note
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.values import steps

_GROUPS = ("karpenter.sh", "karpenter.k8s.aws")
_KINDS = ("NodePool", "EC2NodeClass", "Provisioner", "AWSNodeTemplate")
_OLD_APIS = ("v1alpha1", "v1alpha5", "v1beta1")
_ALIAS = regex(r"al2(?:023)?@v(?P<date>\d{8})|bottlerocket@v?(?P<release>\d{1,3}\.\d{1,4}\.\d{1,4})")
_DISRUPTED = Taint("karpenter.sh/disrupted", "", "NoSchedule")
_OLD_KEY = "karpenter.sh/disruption"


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
        if each.group in _GROUPS and each.kind in _KINDS and not each.is_unlisted
        if clusters.of_manifest(each) is workload.cluster
    ]
    if not (refused := [each for each in objects if _is_dropped(_api(each), oldest)]):
        return None
    first, names = refused[0], [f"{each.kind}/{each.name}" for each in refused]
    # If other objects already use the current API, an old file that nothing applies may be a leftover.
    is_applied = any(each.resource or each.overlay or each.appliers or each.installer for each in refused)
    may_be_leftover = not is_applied and any(not _is_dropped(_api(each), oldest) for each in objects)
    is_guess = all(clusters.assignment(each.graph, each.resource, each).is_guess for each in refused)
    return Fault(
        severity="warning" if may_be_leftover else "error",
        summary=f"Karpenter {written[0]} no longer serves {_api(first)}, the API of {listed(names, most=3)}",
        span=first.place(first.body.at("apiVersion")),
        caption="migrate it to v1; run Karpenter 1.0 first, to convert the stored objects",
        cause=(_api(first),),
        notes=(Note(f"{workload.address} installs Karpenter {written[0]}", releases[0].span),),
        symptoms=(symptom_text("kind-not-served"),),
        likely=may_be_leftover or is_guess or workload.likely,
        grounds=tuple(names),
        introduced=is_introduced(None, workload.resource, *(each.resource for each in refused)),
    )


def _api(manifest: Manifest) -> str:
    return manifest.api_version.rpartition("/")[2]


def _is_dropped(api: str, version: Version) -> bool:
    return api in _OLD_APIS and version >= since(f"karpenter-without-{api}")


@node_check("version_incompatible", "Their alias is older than the first image for the cluster's version.")
def alias_too_old(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    alias = next((term.at("alias") for term in selector_terms(node) if term.at("alias").text), None)
    row = version_table().release(cluster_minor(node.cluster))
    if not (alias and row and node.cluster and (pinned := _ALIAS.fullmatch(alias.known_text))):
        return None
    if date := pinned["date"]:
        first = row.amazon_linux
        is_too_old, is_sure = date < max(first, row.released), date < row.released
    else:
        first = row.bottlerocket
        is_too_old, is_sure = _bottlerocket_age(Version.parse(pinned["release"]), row)
    if not is_too_old:
        return None
    return Fault(
        severity="error" if is_sure else "warning",
        summary=f"{pinned[0]} {'has' if is_sure else 'may have'} no image for Kubernetes 1.{row.minor}",
        span=alias.own_span or node.image_span,
        caption=f"pin v{first} or later" if first else f"pin a release that has 1.{row.minor}",
        cause=(pinned[0], row.minor),
        notes=(cluster_note(node.cluster),),
        symptoms=(symptom_text("no-ami-for-alias"),),
        likely=not is_sure or is_cluster_guessed(node, assessment),
        grounds=(pinned[0], str(row.minor)),
        introduced=is_introduced(node.cluster, node.resource),
    )


def _bottlerocket_age(pinned: Version, row: KubernetesRelease) -> tuple[bool, bool]:
    """Whether the release is too old, and whether that is certain. The release just before the first may do."""
    if row.bottlerocket:
        first = Version.parse(row.bottlerocket)
        return pinned < first, pinned < Version(first.major, first.minor - 1)
    earlier = (each.bottlerocket for each in version_table().kubernetes if each.minor < row.minor)
    is_older = any(pinned <= Version.parse(first) for first in earlier if first)
    return is_older, is_older


@node_check("cannot_join", "Their Karpenter alias is of another family than `amiFamily`.")
def alias_family(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, boot = verdict.node, verdict.node.boot
    if not (boot.merged_by and boot.family) or boot.alias_family in (None, boot.family):
        return None
    return Fault(
        severity="error",
        summary=f"Karpenter refuses amiFamily {boot.family} beside an alias of {boot.alias_family}",
        span=node.image_span,
        caption="remove amiFamily, which the alias implies",
        symptoms=(symptom_text("class-refused"),),
        introduced=node.introduced,
    )


@workload_check("drain_toleration", "It must outlive a drain, and does not tolerate Karpenter's disruption taint.")
def drain_toleration(workload: Workload, assessment: Assessment) -> Fault | None:
    classes = [node.manifest for node in assessment.nodes_of(workload.cluster) if node.traits.has_pools]
    if not classes:
        return None
    is_v1 = any(each and each.api_version.endswith("/v1") for each in classes)
    return assessment.survey.once_per_release(workload, partial(_evicted_early, is_v1=is_v1))


def _evicted_early(use: ImdsUse, *, is_v1: bool) -> Fault | None:
    sighting = use.sighting
    origin, tolerations = sighting.origin, sighting.pod.tolerations
    if not sighting.entry.outlives_drain or tolerates(sighting.pod, _DISRUPTED) is not False:
        return None
    if not is_v1 and tolerates(sighting.pod, Taint(_OLD_KEY, "disrupting", "NoSchedule")):
        return None
    paths = filter(None, (pod_path(sighting.entry, "tolerations"), sighting.entry.paths.tolerate_all))
    if sighting.has_chart and all(sighting.given.merged.at(*steps(path)).is_unset for path in paths):
        return None
    if any(toleration.at("key").text == _OLD_KEY for toleration in tolerations.elements):
        cause = f"tolerates only the old key {_OLD_KEY}, which Karpenter v1 renamed to {_DISRUPTED.key}"
    else:
        cause = f"replaces the tolerations of {sighting.entry.title} with ones that lack {_DISRUPTED.key}:NoSchedule"
    written = tolerations.key or tolerations.span
    span = written if written and written.file.owned else origin.span
    return Fault(
        severity="warning",
        span=span,
        caption=f"does not tolerate {_DISRUPTED.key}",
        notes=(Note(f"{origin.address} {cause}", span),),
        symptoms=(symptom_text("volumes-stay"),),
    )
