"""One finding for each effect that faults in user data can have. `eks/bootstrap` finds the faults."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.startups import boot_faults
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import Note

if TYPE_CHECKING:
    from checker.eks.bootstrap.model import Effect


@node_check("cannot_join", "The nodes would never join the cluster.")
def cannot_join(verdict: Verdict, assessment: Assessment) -> Fault | None:
    return _combined(verdict, assessment, "cannot_join")


@node_check("setting_dropped", "A setting never reaches the nodes.")
def setting_dropped(verdict: Verdict, assessment: Assessment) -> Fault | None:
    return _combined(verdict, assessment, "setting_dropped")


@node_check("user_data_hazard", "The user data does something that may fail.")
def user_data_hazard(verdict: Verdict, assessment: Assessment) -> Fault | None:
    return _combined(verdict, assessment, "user_data_hazard")


def _combined(verdict: Verdict, assessment: Assessment, effect: Effect) -> Fault | None:
    """The most important fault leads, and the others become its notes."""
    found = [fault for fault in boot_faults(verdict.node, assessment) if fault.fact == effect]
    if not found:
        return None
    first, *others = sorted(found, key=lambda fault: (fault.severity != "error", not fault.introduced))
    return replace(
        first,
        name="",
        words=tuple(fault.name for fault in found),
        cause=(first.kind, first.name),
        notes=tuple(Note(f"{fault.summary}; {fault.caption}", fault.span) for fault in others),
        symptoms=tuple(dict.fromkeys(symptom for fault in (first, *others) for symptom in fault.symptoms)),
        grounds=tuple(f"{fault.kind} {fault.name}" for fault in found),
    )
