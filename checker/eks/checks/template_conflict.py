"""What EKS refuses in a managed group with a launch template. `nodes/conflicts.py` lists the arguments."""

from __future__ import annotations

from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import Note


@node_check("template_conflict", "EKS would refuse the group with its template.")
def template_conflict(verdict: Verdict, assessment: Assessment) -> Fault | None:
    group = verdict.node.resource
    if group is None or not verdict.node.conflicts:
        return None
    first, *others = verdict.node.conflicts
    return Fault(
        severity="error",
        summary=f"EKS will refuse {first.summary}",
        span=first.owner.place(first.value),
        caption=first.advice,
        cause=first.path,
        notes=tuple(Note(f"EKS refuses {c.summary}; {c.advice}", c.owner.place(c.value)) for c in others),
        symptoms=(symptom_text("group-refused"),),
        likely=all(conflict.likely for conflict in verdict.node.conflicts),
        grounds=tuple(".".join(conflict.path) for conflict in verdict.node.conflicts),
        introduced=group.action and any(resource.action != "keep" for resource in (group, first.owner)),
    )
