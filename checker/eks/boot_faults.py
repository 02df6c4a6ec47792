"""What goes wrong when nodes start. `eks/bootstrap` finds it, and is imported only when there is something to read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from checker.eks.model import NodeSource
from checker.eks.module_groups import module_group
from checker.eks.refused_images import refused_images
from checker.graph import Explanation, Note, Span

Effect = Literal["cannot_join", "setting_dropped", "user_data_hazard"]
FaultKind = Literal[
    "no-bootstrap",
    "no-node-config",
    "missing-field",
    "undecodable",
    "broken-mime",
    "wrong-family",
    "reserved-cpus",
    "refused",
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
    "not-mime",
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


def boot_faults(node: NodeSource, replaced: Sequence[NodeSource] = ()) -> list[BootFault]:
    """`replaced` are the node sources of its cluster that the change removes."""
    is_new = node.change and node.change != "existing"
    refused = [
        BootFault(effect="cannot_join", kind="refused", is_in_user_data=False, is_new=is_new, **asdict(refusal))
        for refusal in refused_images(node)
    ]
    if not _has_something_to_read(node):
        return refused
    from checker.eks.bootstrap.faults import faults_of

    return refused + faults_of(node, replaced)


def al2023_forecast(node: NodeSource) -> list[BootFault]:
    """For AL2 nodes, the faults that they would gain if only their AMI family changed."""
    if not _has_something_to_read(node):
        return []
    from checker.eks.bootstrap.faults import forecast

    return forecast(node)


def explain_faults(faults: Sequence[BootFault], effect: Effect) -> Explanation | None:
    """One finding for all the faults with an effect. It leads with the one that matters most."""
    found = [fault for fault in faults if fault.effect == effect]
    if not found:
        return None
    first, *others = sorted(found, key=lambda fault: (not fault.is_lost_now, not fault.is_new))
    return Explanation(
        summary=first.summary,
        span=first.span,
        caption=first.advice,
        cause=(first.kind, first.word),
        shows_only_span=first.is_in_user_data,
        notes=tuple(Note(f"{fault.summary}; {fault.advice}", fault.span) for fault in others),
        symptoms=tuple(dict.fromkeys(fault.symptom for fault in (first, *others))),
        likely=first.likely,
        introduced=first.is_new,
    )


def _has_something_to_read(node: NodeSource) -> bool:
    if node.boot.has_user_data or node.boot.named_family:
        return True
    group = module_group(node)
    return group is not None and (group.may_drop_arguments or not node.boot.merged_by)
