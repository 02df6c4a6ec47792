"""Nodes that do not follow an upgrade of their cluster, because nothing ties their version to it."""

from __future__ import annotations

from checker.eks.checks.node_version import pin_of
from checker.eks.faults import Cure, Fault, node_check
from checker.eks.model import Cluster, NodeSource
from checker.eks.nodes.choices import image_id, selector_terms
from checker.eks.nodes.images import minor_version
from checker.eks.upgrades import Skew, cluster_minor, cluster_note, earlier_minor
from checker.eks.verdicts import Assessment, Verdict


@node_check("version_incompatible", "The change upgrades their cluster, and leaves them behind.")
def left_behind(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, cluster = verdict.node, verdict.node.cluster
    if cluster is None or node.change in (None, "new") or (node.resource and node.resource.action == "replace"):
        return None
    old, new = earlier_minor(cluster, assessment), cluster_minor(cluster)
    if old is None or new is None or new <= old or pin_of(node):
        return None
    return _without_version(node, cluster, old, new) or _with_fixed_image(node, cluster, new)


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


def _with_fixed_image(node: NodeSource, cluster: Cluster, new: int) -> Fault | None:
    if terms := selector_terms(node):
        ids, is_kept = [term.at("id") for term in terms], node.change == "existing"
    else:
        ids = [image_id(node)]
        is_kept = node.template is not None and node.template.before.at("image_id").text == ids[0].text
    if not (is_kept and all(each.known_text.startswith("ami-") and not each.refs for each in ids)):
        return None
    return Fault(
        severity="warning",
        summary=f"the cluster moves to Kubernetes 1.{new}, and these nodes keep their image",
        span=ids[0].own_span or node.span,
        caption=f"the image decides kubelet's version; name one for 1.{new}",
        cause=("image", new),
        notes=(cluster_note(cluster),),
        likely=True,
        grounds=(f"image {new}",),
        introduced=True,
    )
