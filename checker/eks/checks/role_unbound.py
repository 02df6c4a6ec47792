"""A role that was made for a workload, which never gets it."""

from __future__ import annotations

from checker.eks.faults import Fault, workload_check
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment
from checker.eks.workloads import Workload
from checker.eks.workloads.description import lost_annotations
from checker.eks.workloads.identity import account_name
from checker.eks.workloads.reliance import ImdsUse

_MOST_ROLES = 3


@workload_check("role_unbound", "A role was made for it, and nothing binds that role to it.")
def role_unbound(workload: Workload, assessment: Assessment) -> Fault | None:
    return assessment.survey.once_per_release(workload, _unbound_role)


def _unbound_role(verdict: ImdsUse) -> Fault | None:
    if not (roles := verdict.meant_roles[:_MOST_ROLES]):
        return None
    origin, pod = verdict.sighting.origin, verdict.sighting.pod
    account = account_name(pod.namespace, pod.service_account)
    return Fault(
        severity="warning",
        span=origin.span,
        caption=f"runs as {account}, which has no role",
        cause=(verdict.sighting.entry.title,),
        notes=(*(role.note for role in roles), *lost_annotations(verdict)),
        symptoms=(symptom_text("role-unbound"),),
        likely=not roles[0].is_exact or bool(verdict.sighting.doubt),
    )
