"""Nodes on another Kubernetes version than their cluster."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from checker.common.patterns import regex
from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.model import Cluster, NodeSource
from checker.eks.nodes.images import image_id, image_names, minor_version, names_behind, selector_terms, version_in
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import (
    Skew,
    cluster_minor,
    cluster_note,
    earlier_minor,
    is_cluster_guessed,
    is_introduced,
    version_in_effect,
)
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import Span, Value

_AMAZON_LINUX_RELEASE = regex(r"1\.\d\d\.\d+-\d{8}")
_ONE_BUILD = regex(r"-v\d|/\d+\.\d+\.\d+|/\d{8}")
"""Builds differ between Kubernetes versions, so the name of one build cannot be rewritten for another version."""


class _VersionPin(Struct, frozen=True):
    name: str
    value: Value
    minor: int


@node_check("version_incompatible", "They are pinned ahead of their cluster, or behind it.")
def node_version(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    wanted = cluster_minor(node.cluster)
    if node.cluster is None or wanted is None or (pin := _pin_of(node)) is None or pin.minor == wanted:
        return None
    skew, group = Skew(pin.minor, wanted), node.resource
    is_created = group is not None and group.is_created
    if pin.name == "release_version" and is_created:
        return None  # refused_release reports it
    is_refused = pin.name == "version" and is_created and not skew.is_ahead
    summary = f"{pin.name} keeps these nodes on Kubernetes {skew.phrase}"
    symptom = symptom_text("node-skew")
    if is_refused or (pin.name == "version" and skew.is_ahead):
        symptom = symptom_text("group-refused")
    if is_refused:
        summary = f"EKS creates a group only at the cluster's version, 1.{wanted}, and this one asks for 1.{pin.minor}"
    elif skew.is_ahead:
        summary = f"{pin.name} puts these nodes on Kubernetes {skew.phrase}"
    severity = "error" if is_refused else skew.severity
    return Fault(
        severity=severity,
        summary=summary,
        span=pin.value.own_span or node.span,
        caption=f"upgrade the cluster first, or use 1.{wanted}" if skew.is_ahead else f"move it to 1.{wanted}",
        cause=(pin.name, skew, is_refused),
        notes=(cluster_note(node.cluster),),
        symptoms=(symptom,) if severity == "error" else (),
        likely=is_cluster_guessed(node, assessment) or (is_refused and not (group and group.is_planned)),
        grounds=skew.grounds,
        introduced=is_introduced(node.cluster, group, node.template),
        cure=_repin(node, pin, wanted),
    )


def _pin_of(node: NodeSource) -> _VersionPin | None:
    """What fixes the version of their kubelet, if the configuration does."""
    if name := _versioned(image_names(node)):
        return _VersionPin("the image's name", *name)
    if node.kind == "eksctl":
        return _release_pin("releaseVersion", node.entry.at("releaseVersion"))
    group = node.resource
    if group is None or not node.traits.is_managed_group or image_id(node).is_given:
        return None
    if "version" in group.configured and not (written := version_in_effect(group)).is_unknown:
        return _VersionPin("version", written, own) if (own := minor_version(written.text)) else None
    release = group.values.at("release_version")
    if "release_version" in group.configured and not group.ignores("release_version"):
        if path := _versioned(names_behind(node.graph, release)[1:] if node.graph and release.is_unknown else ()):
            return _VersionPin("release_version", *path)
        return _release_pin("release_version", release)
    return None


def _release_pin(name: str, release: Value) -> _VersionPin | None:
    minor = minor_version(release.text) if _AMAZON_LINUX_RELEASE.fullmatch(release.text or "") else None
    return _VersionPin(name, release, minor) if minor else None


def _versioned(names: Iterable[Value]) -> tuple[Value, int] | None:
    """An SSM path or an AMI name with its minor version, if all of them agree on that."""
    found = {minor: name for name in names if (minor := minor_version(version_in(name.known_text)))}
    return next((name, minor) for minor, name in found.items()) if len(found) == 1 else None


def _repin(node: NodeSource, pin: _VersionPin, wanted: int) -> Cure | None:
    old, new = f"1.{pin.minor}", f"1.{wanted}"
    if pin.name == "version":
        title = f'set the version of the group to "{new}"'
        return Cure(title=title, resource=node.resource, path=("version",), value=new, rolls_nodes=True)
    if pin.name.startswith("release") or _ONE_BUILD.search(pin.value.known_text):
        return None
    spans = (piece.own_span for piece in pin.value.pieces() if old in piece.known_text)
    span = next((each for each in spans if each and each.text.count(old) == 1), None)
    if span is None:
        return None
    start = span.start + span.text.index(old)
    return Cure(
        title=f"name the image of Kubernetes {new}",
        text=Span(span.file, start, start + len(old)),
        value=new,
        changes=("aws_launch_*.image_id",),
        inputs=("*version", "ami_id"),
        rolls_nodes=True,
    )


@node_check("version_incompatible", "The change upgrades their cluster, and leaves them behind.")
def left_behind(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, cluster = verdict.node, verdict.node.cluster
    if cluster is None or node.change in (None, "new") or (node.resource and node.resource.action == "replace"):
        return None
    old, new = earlier_minor(cluster, assessment), cluster_minor(cluster)
    if old is None or new is None or new <= old or _pin_of(node):
        return None
    return _without_version(node, cluster, old, new) or _with_fixed_image(node, cluster, new, assessment)


def _without_version(node: NodeSource, cluster: Cluster, old: int, new: int) -> Fault | None:
    group = node.resource
    if group is None or not node.traits.is_managed_group or image_id(node).is_given or node.launch.is_unread:
        return None
    version = group.values.at("version")
    # A release that is looked up, or that has just been changed, takes the group along.
    release, earlier_release = group.values.at("release_version"), group.before.at("release_version")
    if (
        "version" in group.configured
        or version.is_unknown
        or release.is_unknown
        or release.text != earlier_release.text
    ):
        return None
    skew = Skew(minor_version(node.version) or old, new)
    if skew.own >= new:
        return None
    is_beside_cluster = cluster.resource and cluster.graph is node.graph and cluster.resource.module == group.module
    reference = f"{cluster.resource.local_address}.version" if cluster.resource and is_beside_cluster else ""
    cure = Cure(title=f"set version = {reference}", resource=group, path=("version",), code=reference, rolls_nodes=True)
    return Fault(
        severity=skew.severity,
        summary=f"the upgrade leaves these nodes on Kubernetes {skew.phrase}",
        span=node.span,
        caption="a group without a version keeps the one that it has",
        cause=(skew,),
        notes=(cluster_note(cluster),),
        grounds=skew.grounds,
        introduced=True,
        cure=cure if reference else None,
    )


def _with_fixed_image(node: NodeSource, cluster: Cluster, new: int, assessment: Assessment) -> Fault | None:
    if terms := selector_terms(node):
        ids, is_kept = [term.at("id") for term in terms], node.change == "existing"
    elif node.kind == "eksctl":
        ids, earlier = [node.entry.at("ami")], assessment.infrastructure.at_base(node)
        is_kept = earlier is not None and earlier.entry.at("ami").text == ids[0].text
    else:
        ids = [image_id(node)]
        is_kept = node.template is not None and node.template.before.at("image_id").text == ids[0].text
    if not (is_kept and all(each.known_text.startswith("ami-") and not each.refs for each in ids)):
        return None
    return Fault(
        severity="warning",
        summary=f"the cluster moves to Kubernetes 1.{new}, and these nodes keep their image",
        span=ids[0].own_span or node.span,
        caption=f"the image decides kubelet's version; choose one for 1.{new}",
        cause=("image", new),
        notes=(cluster_note(cluster),),
        likely=True,
        grounds=(f"image {new}",),
        introduced=True,
    )
