"""Nodes that the configuration pins to another Kubernetes version than their cluster's."""

from __future__ import annotations

from msgspec import Struct

from checker.common.patterns import regex
from checker.eks.faults import Cure, Fault, node_check
from checker.eks.model import NodeSource
from checker.eks.nodes.choices import image_id, image_names
from checker.eks.nodes.images import minor_version, version_in
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import Skew, cluster_minor, cluster_note, is_cluster_guessed, is_introduced, version_in_effect
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import Span, Value

_AMAZON_LINUX_RELEASE = regex(r"1\.\d\d\.\d+-\d{8}")
_ONE_BUILD = regex(r"-v\d|/\d+\.\d+\.\d+|/\d{8}")
"""Another Kubernetes version has other builds, so a name that holds one has no sure successor."""


class Pin(Struct, frozen=True):
    name: str
    value: Value
    minor: int


@node_check("version_incompatible", "They are pinned ahead of their cluster, or behind it.")
def node_version(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    wanted = cluster_minor(node.cluster)
    if node.cluster is None or wanted is None or (pin := pin_of(node)) is None or pin.minor == wanted:
        return None
    skew, group = Skew(pin.minor, wanted), node.resource
    is_created = group is not None and group.action in ("create", "replace")
    if pin.name == "release_version" and is_created:
        return None  # the check of the release reports it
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
        cure=_cure(node, pin, wanted),
    )


def pin_of(node: NodeSource) -> Pin | None:
    """What fixes the version of their kubelet, if the configuration does."""
    names = {minor: name for name in image_names(node) if (minor := minor_version(version_in(name.known_text)))}
    if len(names) == 1:
        minor, name = names.popitem()
        return Pin("the image's name", name, minor)
    group = node.resource
    if group is None or not node.traits.is_managed_group or image_id(node).is_given:
        return None
    if "version" in group.configured:
        written = version_in_effect(group)
        return Pin("version", written, own) if (own := minor_version(written.text)) else None
    release = group.values.at("release_version")
    if "release_version" in group.configured and not group.ignores("release_version"):
        own = minor_version(release.text) if _AMAZON_LINUX_RELEASE.fullmatch(release.text or "") else None
        return Pin("release_version", release, own) if own else None
    return None


def _cure(node: NodeSource, pin: Pin, wanted: int) -> Cure | None:
    old, new = f"1.{pin.minor}", f"1.{wanted}"
    if pin.name == "version":
        title = f'set the version of the group to "{new}"'
        return Cure(title=title, resource=node.resource, path=("version",), value=new, rolls_nodes=True)
    if pin.name == "release_version" or _ONE_BUILD.search(pin.value.known_text):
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
