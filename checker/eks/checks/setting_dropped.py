"""User data and module arguments that never reach the nodes. It is an error if they did before."""

from __future__ import annotations

from checker.eks.bootstrap.faults import as_one_fault, boot_faults
from checker.eks.faults import Fault, node_check
from checker.eks.verdicts import Assessment, Verdict


@node_check("setting_dropped", "A setting never reaches the nodes.")
def setting_dropped(verdict: Verdict, assessment: Assessment) -> Fault | None:
    return as_one_fault(boot_faults(verdict.node, assessment), "setting_dropped")
