"""Nodes that could be closed."""

from __future__ import annotations

from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.reasons import (
    explain_setting,
)
from checker.eks.verdicts import Assessment, Verdict


@node_check("open_unneeded", "Pods reach IMDS, and no known workload needs it.")
def open_unneeded(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    if not node.imds.pods_reach or verdict.relying or verdict.doubtful or verdict.survey.hints(node):
        return None
    return Fault.of(explain_setting(node, "hop_limit"), "note")
