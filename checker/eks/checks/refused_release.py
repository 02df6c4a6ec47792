"""A managed group's release_version that EKS refuses, so that no instance starts."""

from __future__ import annotations

from checker.common.patterns import regex
from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.model import NodeSource
from checker.eks.nodes.images import minor_version, names_behind, version_in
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
    if not (summary := _why_refused(node, group)):
        return None
    return Fault(
        severity="error",
        summary=summary,
        span=group.place(group.values.at("release_version")),
        caption="name a release of this family and version, or leave it out",
        symptoms=(symptom_text("refused-release"),),
        likely=not group.is_planned or _is_unsent(group),
        grounds=(summary,),
        introduced=node.introduced,
    )


def _is_unsent(group: Resource) -> bool:
    """The provider does not send an unchanged release_version to EKS."""
    is_same = group.before.at("release_version").text == group.values.at("release_version").text
    return is_same and group.action in ("update", "keep")


def _why_refused(node: NodeSource, group: Resource) -> str:
    """Why EKS would refuse the group's release_version; empty if it would not."""
    boot, written = node.boot, group.values.at("release_version")
    if "release_version" not in group.configured or boot.is_family_assumed:
        return ""
    if group.is_planned and _is_unsent(group) and group.before.at("version").text == group.values.at("version").text:
        return ""  # after a change of version, the next apply sends it and fails
    release = _RELEASE.fullmatch(written.text or "")
    paths = names_behind(node.graph, written)[1:] if node.graph and written.is_unknown else []
    versions = {version_in(path.known_text) for path in paths if path.is_given}
    own = release[1] if release else versions.pop() if len(versions) == 1 else None
    # A running group keeps its own version.
    minor = cluster_minor(node.cluster) if group.is_created else None
    if "version" in group.configured:
        minor = minor_version(group.values.at("version").text)
    if own and boot.family in ("AL2", "AL2023") and minor not in (None, minor_version(own)):
        return f"EKS refuses a release_version of Kubernetes {own} for nodes of 1.{minor}"
    if release and boot.family == "AL2023" and int(release[2]) < (first := since("build-of-al2023-standard").major):
        return f"EKS has no AL2023 image for this release_version: the first was built on {first}"
    return ""
