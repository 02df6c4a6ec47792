"""Nodes on Amazon Linux 2, with a forecast of their move to AL2023."""

from __future__ import annotations

from checker.common.words import listed
from checker.eks.bootstrap.faults import al2023_forecast
from checker.eks.checks.vpc_cni_too_old import first_for_al2023, outdated_cni
from checker.eks.faults import Fault, node_check
from checker.eks.model import NodeSource
from checker.eks.nodes.images import minor_version
from checker.eks.reasons import describe, losses_of
from checker.eks.upgrades import version_span
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.versions import since
from checker.graph import Note


def _last_minor() -> int:
    return since("kubernetes-without-al2").minor - 1


def is_al2_unsupported(node: NodeSource) -> bool:
    """A running group keeps its own version when its cluster is upgraded, so only its own counts."""
    return node.imds.ami_family == "AL2" and (minor_version(node.version) or 0) > _last_minor()


def _start_forecast(verdict: Verdict, faults: list[Fault]) -> list[Note]:
    """What the move to AL2023 would do to the way in which the nodes start."""
    notes = [Note(f"on AL2023, {f.summary}; {f.caption}", f.span) for f in faults]
    if outdated := outdated_cni(verdict.node, verdict.presences):
        cni, version = outdated
        notes.append(
            Note(f"AL2023 needs VPC CNI {first_for_al2023()}, and the cluster has {version}", version_span(cni))
        )
    return notes


@node_check("runs_al2", "The nodes run Amazon Linux 2.")
def runs_al2(verdict: Verdict, assessment: Assessment) -> Fault | None:
    """With a forecast of the move to AL2023."""
    node = verdict.node
    if node.imds.ami_family != "AL2":
        return None
    future = node.on_al2023 or node.imds
    summary = f"these nodes run Amazon Linux 2, which ends at Kubernetes 1.{_last_minor()}"
    if is_al2_unsupported(node):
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
    faults = al2023_forecast(node)
    notes += _start_forecast(verdict, faults)
    if any(fault.fact == "cannot_join" for fault in faults):
        summary += "; on AL2023 they would not join the cluster"
    elif dropped := [fault.name for fault in faults if fault.fact == "setting_dropped"]:
        summary += f"; on AL2023 they would lose the settings of {listed(dropped, most=3)}"
    if not is_al2_unsupported(node):  # an error comes with the patch
        notes.append(Note("`hopcheck fix --strategy al2023` writes the move, or says why it cannot"))
    was_as_bad = node.before is not None and node.before.ami_family == "AL2"
    if was_as_bad and is_al2_unsupported(node) and node.resource:
        was_as_bad = node.resource.before.at("version").text == node.version
    return Fault(
        severity="error" if is_al2_unsupported(node) else "note",
        summary=summary,
        span=node.image_span,
        caption="its images are no longer published",
        cause=(sorted({fault.fact for fault in faults}), losses_of(verdict) if future.pods_reach is False else []),
        notes=tuple(notes),
        likely=node.ami_type is None and node.traits.is_managed_group and not node.imds.hop_limit.observed,
        introduced=node.change and not was_as_bad,
    )
