"""Whether the VPC CNI is new enough for AL2023."""

from __future__ import annotations

from collections.abc import Sequence

from checker.common.patterns import regex
from checker.common.versions import Version
from checker.eks.faults import Fault, node_check
from checker.eks.model import NodeSource
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import version_span
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.versions import since
from checker.eks.workloads import Presence, Workload
from checker.graph import Note

_RELEASE = regex(r"v?\d+\.\d+\.\d+")


def first_for_al2023() -> Version:
    return since("vpc-cni-for-al2023")


def outdated_cni(node: NodeSource, presences: Sequence[Presence]) -> tuple[Workload, Version] | None:
    """The VPC CNI of the nodes' cluster and its version, if that is too old for AL2023."""
    for presence in presences:
        cni = presence.workload
        if cni.id != "vpc-cni" or presence.runs is False or node.cluster is None or cni.cluster is not node.cluster:
            continue
        version = Version.leading(cni.version) if "." in cni.version else None
        # A version without its patch number stands for the newest patch.
        if version and version < first_for_al2023()[: 3 if _RELEASE.match(cni.version) else 2]:
            return cni, version
    return None


@node_check("vpc_cni_too_old", "The nodes run AL2023, and the VPC CNI is too old for that.")
def vpc_cni_too_old(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    found = outdated_cni(node, verdict.presences) if node.imds.ami_family == "AL2023" else None
    if found is None:
        return None
    cni, version = found
    ran_al2023 = node.before is not None and node.before.ami_family == "AL2023"
    return Fault(
        severity="warning",
        summary=f"these AL2023 nodes need VPC CNI {first_for_al2023()} or later, and the cluster has {version}",
        span=version_span(cni),
        caption="upgrade it before the nodes",
        notes=(Note("the nodes run AL2023", node.image_span),),
        symptoms=(symptom_text("old-cni"),),
        likely=node.boot.is_family_assumed,
        introduced=node.change and (not ran_al2023 or bool(cni.introduced)),
    )
