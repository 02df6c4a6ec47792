"""An overlay network costs one more hop than the hop limit allows."""

from __future__ import annotations

from checker.eks import reasons
from checker.eks.faults import Fault, node_check
from checker.eks.verdicts import Assessment, Verdict


@node_check("overlay_too_far", "The overlay network needs a higher hop limit.")
def overlay_too_far(verdict: Verdict, assessment: Assessment) -> Fault | None:
    imds = verdict.node.imds
    if verdict.relying and imds.falls_short and imds.tokens.value == "required":
        return Fault.of(reasons.explain_overlay(verdict), "warning")
    return None
