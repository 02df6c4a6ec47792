"""A workload that is given a role which it cannot use."""

from __future__ import annotations

from msgspec.structs import replace

from checker.eks.faults import Fault, FaultSeverity, workload_check
from checker.eks.verdicts import Assessment
from checker.eks.workloads import Workload
from checker.eks.workloads.iam_policies import covers
from checker.eks.workloads.reliance import ImdsUse
from checker.eks.workloads.rights import AGENT_ACTION, lacks_agent_action
from checker.eks.workloads.unusable import GrantFlaw
from checker.graph import Note, Resource


@workload_check("identity_unusable", "It is given a role that it cannot use.")
def identity_unusable(workload: Workload, assessment: Assessment) -> Fault | None:
    survey = assessment.survey
    return survey.once_per_release(workload, _unusable_role) or survey.once_per_release(workload, _spare_unusable_role)


@workload_check("identity_fails", "That role fails the apply, or leaves it without credentials.")
def identity_fails(workload: Workload, assessment: Assessment) -> Fault | None:
    return assessment.survey.once_per_release(workload, _unusable_role)


@workload_check("identity_unusable", "Its nodes' role may not fetch the credentials of pods.")
def agent_lacks_right(workload: Workload, assessment: Assessment) -> Fault | None:
    if not (role := assessment.once(_lacking_roles, lambda: _lacking_roles(assessment)).get(workload)):
        return None
    fault = Fault(
        severity="warning",
        span=role.blame,
        caption="attach AmazonEKSWorkerNodePolicy",
        notes=(Note(f"the node role {role.address} lacks {AGENT_ACTION}, which the Pod Identity agent needs"),),
    )
    return assessment.survey.once_per_release(
        workload, lambda use: fault if use.grant and use.grant.method == "Pod Identity" else None
    )


def _lacking_roles(assessment: Assessment) -> dict[Workload, Resource]:
    found: dict[Workload, Resource] = {}
    for verdict in assessment.verdicts:
        if bound := [each.workload for each in verdict.presences if each.runs and each.workload.role_origin]:
            role = assessment.survey.node_role(verdict.node)
            # A role that could not even join gets its policies somewhere else.
            joins = any(covers(policy.actions or (), "eks:DescribeCluster") for policy in role.policies)
            if joins and role.declarations and lacks_agent_action(role):
                found |= dict.fromkeys(bound, role.declarations[0][1])
    return found


def _unusable_role(verdict: ImdsUse) -> Fault | None:
    """Whether it is given a role that it cannot use, so that it has no credentials or the apply fails."""
    fatal = [flaw for flaw in verdict.flaws if _is_fatal(flaw, verdict)]
    return _explained(verdict, fatal, "error") if fatal else None


def _spare_unusable_role(verdict: ImdsUse) -> Fault | None:
    """Whether it is given such a role beside credentials that may work."""
    is_spare = verdict.flaws and not any(_is_fatal(flaw, verdict) for flaw in verdict.flaws)
    if not is_spare:
        return None
    explanation = _explained(verdict, verdict.flaws, "warning")
    if verdict.role is not True or any(flaw.may_work for flaw in verdict.flaws):
        return explanation
    other = f"from {verdict.grant.origin.address}" if verdict.grant else "with IRSA"
    note = Note(
        f"it also has a usable role {other}, so remove this one", verdict.grant.origin.span if verdict.grant else None
    )
    return replace(explanation, notes=(*explanation.notes, note), symptoms=())


def _is_fatal(flaw: GrantFlaw, verdict: ImdsUse) -> bool:
    is_running = not verdict.sighting.pod.stopped and verdict.deployed is True
    return flaw.fails_apply or (is_running and verdict.role is False and not verdict.has_keys)


def _explained(verdict: ImdsUse, flaws: list[GrantFlaw], severity: FaultSeverity) -> Fault:
    sighting, first = verdict.sighting, flaws[0]
    title, notes = sighting.entry.title or sighting.entry.name, []
    for flaw in flaws:
        origin = flaw.grant.origin
        notes += [Note(f"{origin.address} gives {title} a role with {flaw.grant.method}", origin.span)]
        notes += [Note(flaw.cause, flaw.span)]
    return Fault(
        severity=severity,
        span=first.span or sighting.origin.span,
        caption=f"{title} cannot use this role" if first.span != sighting.origin.span else "cannot use its role",
        cause=(title, first.symptom),
        notes=tuple(notes),
        symptoms=tuple(dict.fromkeys(flaw.symptom for flaw in flaws)),
        likely=first.likely or bool(sighting.doubt),
    )
