"""A group that stays on an older version of its launch template."""

from __future__ import annotations

from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.verdicts import Assessment, Verdict


@node_check("stale_template_version", "The group stays on an older version of a changed template.")
def stale_template_version(verdict: Verdict, assessment: Assessment) -> Fault | None:
    stale = verdict.node.stale_template
    return Fault.of(stale, "warning") if stale else None
