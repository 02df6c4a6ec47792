"""Workloads that cannot use the IAM role that was meant for them."""

from __future__ import annotations

from msgspec.structs import replace

from checker.eks.checks import workload_check
from checker.eks.faults import Fault
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment
from checker.eks.workloads import Workload
from checker.eks.workloads.description import lost_annotations
from checker.eks.workloads.iam_policies import covers
from checker.eks.workloads.identity import account_name
from checker.eks.workloads.reliance import ImdsUse
from checker.eks.workloads.rights import AGENT_ACTION, lacks_agent_action
from checker.eks.workloads.survey import AGENT
from checker.eks.workloads.unusable import GrantFlaw
from checker.graph import Note, Resource
from checker.graph.subject import Severity

_MOST_ROLES = 3


@workload_check("role_unbound", "A role was made for it, and nothing binds that role to it.")
def role_unbound(workload: Workload, assessment: Assessment) -> Fault | None:
    return assessment.survey.once_per_release(workload, _unbound_role)


def _unbound_role(use: ImdsUse) -> Fault | None:
    if not (roles := use.unbound_roles[:_MOST_ROLES]):
        return None
    origin, pod = use.sighting.origin, use.sighting.pod
    account = account_name(pod.namespace, pod.service_account)
    return Fault(
        severity="warning",
        span=origin.span,
        caption=f"runs as {account}, which has no role",
        cause=(use.sighting.entry.title,),
        notes=(*(role.note for role in roles), *lost_annotations(use)),
        symptoms=(symptom_text("role-unbound"),),
        likely=not roles[0].is_exact or bool(use.sighting.doubt),
    )


@workload_check("agent_missing", "It has a Pod Identity association, and no agent was found.")
def agent_missing(workload: Workload, assessment: Assessment) -> Fault | None:
    survey, graph = assessment.survey, workload.graph
    is_unused = graph and graph.directory in assessment.infrastructure.unused_modules
    if is_unused and assessment.clusters.assignment(graph, workload.resource, None).is_guess:
        return None  # the agent would come from whichever root calls the module
    fault = None if survey.has_agent(workload.cluster) else survey.once_per_release(workload, _needs_agent)
    if fault and (addon := survey.unknown_addon(workload.cluster)):
        why = addon.values.at("addon_name").unknown_reason
        note = Note(f"{addon.address} may be the agent, since its name is unknown: {why}", addon.blame)
        return replace(fault, likely=True, notes=(*fault.notes, note))
    return fault


def _needs_agent(use: ImdsUse) -> Fault | None:
    sighting = use.sighting
    if sighting.pod.stopped or not (grant := use.grant) or grant.method != "Pod Identity" or grant.observed:
        return None
    if not grant.account.is_given and not sighting.entry.policies:
        return None
    account = account_name(sighting.pod.namespace, sighting.pod.service_account)
    text = f"{grant.origin.address} gives {account} a role with Pod Identity, but no {AGENT} add-on was found"
    return Fault(
        severity="warning",
        span=sighting.origin.span,
        caption=f"its credentials would come from {AGENT}",
        notes=(Note(text, grant.origin.span),),
        symptoms=(symptom_text("agent-timeout"),),
    )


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
            # A role that lacks even the right to join must get its policies outside the checked files.
            joins = any(covers(policy.actions or (), "eks:DescribeCluster") for policy in role.policies)
            if joins and role.declarations and lacks_agent_action(role):
                found |= dict.fromkeys(bound, role.declarations[0][1])
    return found


def _unusable_role(use: ImdsUse) -> Fault | None:
    """A role that leaves the workload without credentials, or fails the apply."""
    fatal = [flaw for flaw in use.flaws if _is_fatal(flaw, use)]
    return _explained(use, fatal, "error") if fatal else None


def _spare_unusable_role(use: ImdsUse) -> Fault | None:
    """An unusable role of a workload whose other credentials may work."""
    is_spare = use.flaws and not any(_is_fatal(flaw, use) for flaw in use.flaws)
    if not is_spare:
        return None
    explanation = _explained(use, use.flaws, "warning")
    if use.role is not True or any(flaw.may_work for flaw in use.flaws):
        return explanation
    other = f"from {use.grant.origin.address}" if use.grant else "with IRSA"
    note = Note(f"it also has a usable role {other}, so remove this one", use.grant.origin.span if use.grant else None)
    return replace(explanation, notes=(*explanation.notes, note), symptoms=())


def _is_fatal(flaw: GrantFlaw, use: ImdsUse) -> bool:
    is_running = not use.sighting.pod.stopped and use.deployed is True
    return flaw.fails_apply or (is_running and use.role is False and not use.has_keys)


def _explained(use: ImdsUse, flaws: list[GrantFlaw], severity: Severity) -> Fault:
    sighting, first = use.sighting, flaws[0]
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
