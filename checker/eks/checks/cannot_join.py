"""User data with which nodes never join their cluster."""

from __future__ import annotations

from checker.eks.bootstrap.faults import as_one_fault, boot_faults
from checker.eks.faults import Fault, node_check
from checker.eks.verdicts import Assessment, Verdict


@node_check("cannot_join", "The nodes would never join the cluster.")
def cannot_join(verdict: Verdict, assessment: Assessment) -> Fault | None:
    return as_one_fault(boot_faults(verdict.node, assessment), "cannot_join")
