"""Nodes on Amazon Linux 2, and what the move to AL2023 needs."""

from __future__ import annotations

from checker.common.patterns import regex
from checker.common.versions import Version
from checker.common.words import listed
from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.model import NodeSource
from checker.eks.nodes.images import minor_version
from checker.eks.reasons import describe, losses_of
from checker.eks.startups import al2023_forecast
from checker.eks.symptoms import symptom_text
from checker.eks.upgrades import is_introduced, version_span
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.versions import since
from checker.eks.workloads import Workload
from checker.graph import Note

_RELEASE = regex(r"v?\d+\.\d+\.\d+")


def is_al2_unsupported(node: NodeSource) -> bool:
    """A running group keeps its own version when its cluster is upgraded, so the cluster's does not count."""
    return node.imds.ami_family == "AL2" and (minor_version(node.version) or 0) >= since("kubernetes-without-al2").minor


@node_check("runs_al2", "The nodes run Amazon Linux 2.")
def runs_al2(verdict: Verdict, assessment: Assessment) -> Fault | None:
    """The notes forecast the move to AL2023."""
    node = verdict.node
    if node.imds.ami_family != "AL2":
        return None
    future = node.on_al2023 or node.imds
    is_unsupported, last_minor = is_al2_unsupported(node), since("kubernetes-without-al2").minor - 1
    summary = f"these nodes run Amazon Linux 2, which ends at Kubernetes 1.{last_minor}"
    if is_unsupported:
        summary = f"there is no Amazon Linux 2 image for Kubernetes {node.version}"
    notes = []
    if future.pods_reach is False and node.imds.pods_reach is not False:
        notes.append(Note(f"on AL2023, {describe('hop limit', future.hop_limit, node.imds.hop_limit)}"))
        notes += (note for workload in verdict.relying for note in workload.notes)
        if verdict.relying:
            victims = listed((workload.title for workload in verdict.relying), most=3)
            summary += f"; moving to AL2023 would break {victims}"
        else:
            notes.append(Note("no known workload would break"))
    elif future.pods_reach:
        still = "" if node.imds.pods_reach is False else "still "
        notes.append(Note(f"on AL2023, pods would {still}reach IMDS"))
    faults = al2023_forecast(node, assessment)
    notes += (Note(f"on AL2023, {fault.summary}; {fault.caption}", fault.span) for fault in faults)
    if outdated := _outdated_cni(verdict):
        cni, version = outdated
        needed = since("vpc-cni-for-al2023")
        notes.append(Note(f"AL2023 needs VPC CNI {needed}, and the cluster has {version}", version_span(cni)))
    if any(fault.fact == "cannot_join" for fault in faults):
        summary += "; on AL2023 they would not join the cluster"
    elif dropped := [fault.name for fault in faults if fault.fact == "setting_dropped"]:
        summary += f"; on AL2023 they would lose the settings of {listed(dropped, most=3)}"
    if not is_unsupported:  # an error comes with the patch
        notes.append(Note("`hopcheck fix --strategy al2023` writes the move, or says why it cannot"))
    was_as_bad = node.before is not None and node.before.ami_family == "AL2"
    if was_as_bad and is_unsupported and node.resource:
        # Only a managed group has a version of its own. Other nodes follow their cluster or their image.
        has_same_version = node.resource.before.at("version").text == node.version
        was_as_bad = (
            has_same_version if node.traits.is_managed_group else not is_introduced(node.cluster, node.template)
        )
    return Fault(
        severity="error" if is_unsupported else "note",
        summary=summary,
        span=node.image_span,
        caption="its images are no longer published",
        cause=(sorted({fault.fact for fault in faults}), losses_of(verdict) if future.pods_reach is False else []),
        notes=tuple(notes),
        likely=node.ami_type is None and node.traits.is_managed_group and not node.imds.hop_limit.observed,
        introduced=node.change and not was_as_bad,
    )


def _outdated_cni(verdict: Verdict) -> tuple[Workload, Version] | None:
    """The VPC CNI of the nodes' cluster and its version, if that is too old for AL2023."""
    node = verdict.node
    for presence in verdict.presences:
        cni = presence.workload
        if cni.id != "vpc-cni" or presence.runs is False or node.cluster is None or cni.cluster is not node.cluster:
            continue
        version = Version.leading(cni.version) if "." in cni.version else None
        # A version without a patch number means the newest patch.
        if version and version < since("vpc-cni-for-al2023")[: 3 if _RELEASE.match(cni.version) else 2]:
            return cni, version
    return None


@node_check("vpc_cni_too_old", "The nodes run AL2023, and the VPC CNI is too old for that.")
def vpc_cni_too_old(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    found = _outdated_cni(verdict) if node.imds.ami_family == "AL2023" else None
    if found is None:
        return None
    cni, version = found
    needed = since("vpc-cni-for-al2023")
    ran_al2023 = node.before is not None and node.before.ami_family == "AL2023"
    return Fault(
        severity="warning",
        summary=f"these AL2023 nodes need VPC CNI {needed} or later, and the cluster has {version}",
        span=version_span(cni),
        caption="upgrade it before the nodes",
        notes=(Note("the nodes run AL2023", node.image_span),),
        symptoms=(symptom_text("old-cni"),),
        likely=node.boot.is_family_assumed,
        introduced=node.change and (not ran_al2023 or bool(cni.introduced)),
    )
