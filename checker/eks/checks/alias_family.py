"""A Karpenter class whose amiFamily is not that of its alias."""

from __future__ import annotations

from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict


@node_check("cannot_join", "Their Karpenter alias is of another family than `amiFamily`.")
def alias_family(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, boot = verdict.node, verdict.node.boot
    if not (boot.merged_by and boot.family) or boot.alias_family in (None, boot.family):
        return None
    return Fault(
        severity="error",
        summary=f"Karpenter refuses amiFamily {boot.family} beside an alias of {boot.alias_family}",
        span=node.image_span,
        caption="remove amiFamily, which the alias implies",
        symptoms=(symptom_text("class-refused"),),
        introduced=node.introduced,
    )
