"""A managed group's release_version that EKS refuses, so that no instance starts."""

from __future__ import annotations

from checker.common.patterns import regex
from checker.eks.faults import Fault, node_check
from checker.eks.model import Boot
from checker.eks.nodes.images import minor_version
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import cluster_minor
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.versions import since
from checker.graph import Resource

_RELEASE = regex(r"(1\.\d\d)\.\d+-(\d{8})")


@node_check("cannot_join", "EKS refuses their `release_version`.")
def refused_release(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, group = verdict.node, verdict.node.resource
    if not (group and node.traits.is_managed_group and node.boot.merged_by):
        return None
    if not (summary := _refused_release(node.boot, group, cluster_minor(node.cluster))):
        return None
    return Fault(
        severity="error",
        summary=summary,
        span=group.place(group.values.at("release_version")),
        caption="name a release of this family and version, or leave it out",
        symptoms=(symptom_text("refused-release"),),
        likely=not group.is_planned or _is_unsent(group),
        grounds=(summary,),
        introduced=node.change and node.change != "existing",
    )


def _is_unsent(group: Resource) -> bool:
    """An update does not send what has not changed."""
    is_same = group.before.at("release_version").text == group.values.at("release_version").text
    return is_same and group.action in ("update", "keep")


def _refused_release(boot: Boot, group: Resource, cluster: int | None) -> str:
    """Why EKS would refuse the group's release_version; empty if it would not."""
    text = group.values.at("release_version").text
    release = _RELEASE.fullmatch(text or "")
    if release is None or "release_version" not in group.configured or boot.is_family_assumed:
        return ""
    if group.is_planned and _is_unsent(group) and group.before.at("version").text == group.values.at("version").text:
        return ""  # after a change of version, the next apply sends it and fails
    minor = cluster if group.action in ("create", "replace") else None  # a running group keeps its own version
    if "version" in group.configured:
        minor = minor_version(group.values.at("version").text)
    if boot.family in ("AL2", "AL2023") and minor not in (None, minor_version(release[1])):
        return f"EKS refuses a release_version of Kubernetes {release[1]} for nodes of 1.{minor}"
    if boot.family == "AL2023" and int(release[2]) < (first := since("build-of-al2023-standard").major):
        return f"EKS has no AL2023 image for this release_version: the first is of {first}"
    return ""
