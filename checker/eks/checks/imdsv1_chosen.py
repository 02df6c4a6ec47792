"""Nodes that allow IMDSv1 because the user says so."""

from __future__ import annotations

from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.reasons import (
    explain_setting,
)
from checker.eks.verdicts import Assessment, Verdict


@node_check("imdsv1_chosen", "Tokens are optional by choice.")
def imdsv1_chosen(verdict: Verdict, assessment: Assessment) -> Fault | None:
    tokens = verdict.node.imds.tokens
    if tokens.value == "optional" and tokens.chosen:
        return Fault.of(explain_setting(verdict.node, "tokens"), "note")
    return None
