"""What `eks/bootstrap` finds in user data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from checker.eks.faults import Fault, FaultSeverity
from checker.eks.model import NodeSource
from checker.eks.module_groups import module_group
from checker.eks.verdicts import Assessment
from checker.graph import Note, Span

Effect = Literal["cannot_join", "setting_dropped", "user_data_hazard"]
FaultKind = Literal[
    "no-bootstrap",
    "no-node-config",
    "missing-field",
    "undecodable",
    "broken-mime",
    "wrong-family",
    "reserved-cpus",
    "calls-bootstrap",
    "configures-bootstrap",
    "ignored-argument",
    "unread-part",
    "overridden",
    "removed",
    "containerd-folder",
    "no-token",
    "vpc-range",
    "proxy",
    "second-init",
    "no-interpreter",
    "no-startup-taint",
]


class BootFault(Struct, frozen=True, kw_only=True):
    effect: Effect
    kind: FaultKind
    word: str
    """The argument, field, path or command at fault. It comes from hopcheck's own tables, never from the user data."""
    summary: str
    cause: str = ""
    """For a fault that keeps nodes from joining, the clause of the summary that says why."""
    advice: str
    symptom: str
    span: Span | None
    is_in_user_data: bool = True
    """The rest of its line may hold a secret."""
    likely: bool = False
    is_lost_now: bool = False
    """The setting took effect before this change."""
    is_new: bool | None = None
    """Whether this change brings the fault about; None without a plan or a base revision."""


def boot_faults(node: NodeSource, assessment: Assessment) -> list[BootFault]:
    if not _has_something_to_read(node):
        return []
    from checker.eks.bootstrap.faults import faults_of

    replaced = [each for each in assessment.removed if each.cluster is node.cluster]
    past = assessment.infrastructure.past
    at_base = past.node(node.root, node.environment, node.address) if past else None
    return assessment.once((BootFault, node), lambda: faults_of(node, replaced, at_base))


def al2023_forecast(node: NodeSource) -> list[BootFault]:
    """For AL2 nodes, the faults that they would gain if only their AMI family changed."""
    if not _has_something_to_read(node):
        return []
    from checker.eks.bootstrap.faults import forecast

    return forecast(node)


def as_one_fault(faults: Sequence[BootFault], effect: Effect, severity: FaultSeverity) -> Fault | None:
    """One finding for all the faults with an effect. It leads with the one that matters most."""
    found = [fault for fault in faults if fault.effect == effect]
    if not found:
        return None
    first, *others = sorted(found, key=lambda fault: (not fault.is_lost_now, not fault.is_new))
    return Fault(
        severity="error" if first.is_lost_now else severity,
        words=tuple(fault.word for fault in found),
        summary=first.summary,
        span=first.span,
        caption=first.advice,
        cause=(first.kind, first.word),
        shows_only_span=first.is_in_user_data,
        notes=tuple(Note(f"{fault.summary}; {fault.advice}", fault.span) for fault in others),
        symptoms=tuple(dict.fromkeys(fault.symptom for fault in (first, *others))),
        likely=first.likely,
        grounds=tuple(f"{fault.kind} {fault.word}" for fault in found),
        introduced=first.is_new,
    )


def _has_something_to_read(node: NodeSource) -> bool:
    if node.boot.has_user_data or node.boot.named_family:
        return True
    group = module_group(node)
    return group is not None and (group.may_drop_arguments or not node.boot.merged_by)
