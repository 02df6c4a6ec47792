"""The versions of a cluster and of what runs in it, as the checks of `version-incompatible` read them."""

from __future__ import annotations

from msgspec import Struct

from checker.common.patterns import regex
from checker.eks.model import Cluster, NodeSource
from checker.eks.nodes.images import minor_version
from checker.eks.verdicts import Assessment
from checker.eks.versions import version_table
from checker.eks.workloads import Workload
from checker.graph import UNSET, Note, Resource, Span, Value
from checker.graph.subject import Severity
from checker.kubernetes.releases import LOCAL_COPY, UNKNOWN_CHART
from checker.kubernetes.values import steps

_RELEASE = regex(r"[\s~^<>=v]*\d+\.[\dx*][\w\s.,|*~^<>=+-]{0,60}")
"""A version or a range, and not a commit or a branch."""


def version_in_effect(resource: Resource) -> Value:
    """Where Terraform ignores `version`, only a plan tells which one runs."""
    is_stale = resource.ignores("version") and not resource.is_planned and resource.action != "create"
    return UNSET if is_stale else resource.values.at("version")


def cluster_minor(cluster: Cluster | None) -> int | None:
    if cluster is None:
        return None
    return minor_version((version_in_effect(cluster.resource) if cluster.resource else cluster.version).text)


def earlier_minor(cluster: Cluster, assessment: Assessment) -> int | None:
    """Its version before the change. None for a cluster that the change creates or replaces."""
    if resource := cluster.resource:
        is_same = resource.before.at("name").known_text == resource.values.at("name").known_text
        return minor_version(resource.before.at("version").text) if is_same and resource.action != "replace" else None
    earlier = map(assessment.infrastructure.at_base, assessment.survey.nodes_of(cluster) if cluster.manifest else ())
    return next((cluster_minor(n.cluster) for n in earlier if n and n.cluster and n.cluster.name == cluster.name), None)


def cluster_version_span(cluster: Cluster) -> Span | None:
    return cluster.resource.place(cluster.version) if cluster.resource else cluster.version.own_span


def cluster_note(cluster: Cluster) -> Note:
    return Note(f"the cluster runs Kubernetes 1.{cluster_minor(cluster)}", cluster_version_span(cluster))


def is_introduced(cluster: Cluster | None, *resources: Resource | None) -> bool | None:
    """Whether a plan changes the cluster's version or one of the resources; None without a plan."""
    changed = [each.action != "keep" for each in resources if each and each.action]
    if (own := cluster and cluster.resource) and own.action:
        changed.append(own.before.at("version").text != own.values.at("version").text)
    return any(changed) if changed else None


def is_cluster_guessed(subject: NodeSource | Workload, assessment: Assessment) -> bool:
    return assessment.clusters.assignment(subject.graph, subject.resource, subject.manifest).is_guess


class Skew(Struct, frozen=True):
    """How far a component is from the minor version of its cluster."""

    own: int
    cluster: int

    @property
    def is_ahead(self) -> bool:
        return self.own > self.cluster

    @property
    def is_too_far_behind(self) -> bool:
        table = version_table()
        return self.cluster - self.own > table.most_lag.minors and self.cluster <= table.newest_minor

    @property
    def severity(self) -> Severity:
        return "error" if self.is_ahead or self.is_too_far_behind else "warning"

    @property
    def phrase(self) -> str:
        if self.is_ahead:
            return f"1.{self.own}, ahead of the cluster's 1.{self.cluster}"
        lag = self.cluster - self.own
        limit = f"; at most {version_table().most_lag.minors} are supported" if self.is_too_far_behind else ""
        return f"1.{self.own}, {lag} minor version{'s' * (lag > 1)} behind the cluster's 1.{self.cluster}{limit}"

    @property
    def grounds(self) -> tuple[str, ...]:
        """One entry for each minor version of the gap, so that narrowing the gap is not a new finding."""
        low, high = sorted((self.own, self.cluster))
        return tuple(f"{self.is_ahead} 1.{minor}" for minor in range(low, min(high, low + 100)))


class InstalledVersions(Struct, frozen=True, kw_only=True):
    """The versions of a workload as they are written. Each is empty unless it is known."""

    chart: str = ""
    image: str = ""
    has_own_image: bool = False
    """The image is not the chart's default, or may not be."""
    span: Span | None = None


def installed(workload: Workload, assessment: Assessment) -> InstalledVersions:
    sighting = assessment.survey.sighting_of(workload)
    version = workload.version if _RELEASE.fullmatch(workload.version) else ""
    if workload.form != "release":
        return InstalledVersions(image=version, has_own_image=True, span=version_span(workload))
    # A custom chart's version says nothing about the version of the program in it.
    chart = "" if sighting.doubt in (LOCAL_COPY, UNKNOWN_CHART) else version
    support = sighting.entry.pod_identity
    *image, name = steps(support.image_tag if support else "image.tag")
    tag, digest = sighting.values.at(*image, name), sighting.values.at(*image, "digest")
    if not (tag.is_given or digest.is_given):
        return InstalledVersions(chart=chart, span=version_span(workload))
    text = "" if tag.sensitive or digest.is_given else (tag.text or "").partition("@")[0]
    text = text if _RELEASE.fullmatch(text) else ""
    span = (tag.own_span if text else None) or version_span(workload)
    return InstalledVersions(chart=chart, image=text, has_own_image=True, span=span)


def version_span(workload: Workload) -> Span | None:
    if workload.manifest and workload.version:
        written = (each for each in workload.manifest.body.walk() if each.text)
        found = (each.own_span for each in written if f":{each.text}".endswith(f":{workload.version}"))
        return next(filter(None, found), workload.span)
    if workload.resource is None:
        return workload.span
    values = workload.resource.values
    return workload.resource.place(values.at("addon_version"), values.at("version"))
