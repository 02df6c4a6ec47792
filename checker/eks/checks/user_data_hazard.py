"""User data that does something which may fail on these nodes."""

from __future__ import annotations

from checker.eks.bootstrap.faults import as_one_fault, boot_faults
from checker.eks.faults import Fault, node_check
from checker.eks.verdicts import Assessment, Verdict


@node_check("user_data_hazard", "The user data does something that may fail.")
def user_data_hazard(verdict: Verdict, assessment: Assessment) -> Fault | None:
    return as_one_fault(boot_faults(verdict.node, assessment), "user_data_hazard")
