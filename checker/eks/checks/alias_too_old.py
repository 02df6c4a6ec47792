"""A Karpenter alias that pins a release from before the cluster's version had images."""

from __future__ import annotations

from checker.common.patterns import regex
from checker.common.versions import Version
from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.nodes.images import selector_terms
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import cluster_minor, cluster_note, is_cluster_guessed, is_introduced
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.versions import KubernetesRelease, version_table

_ALIAS = regex(r"al2(?:023)?@v(?P<date>\d{8})|bottlerocket@v?(?P<release>\d{1,3}\.\d{1,4}\.\d{1,4})")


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
