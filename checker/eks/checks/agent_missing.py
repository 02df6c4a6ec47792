"""A workload that uses Pod Identity in a cluster without its agent."""

from __future__ import annotations

from msgspec.structs import replace

from checker.eks.faults import Fault, workload_check
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment
from checker.eks.workloads import Workload
from checker.eks.workloads.identity import account_name
from checker.eks.workloads.inventory import AGENT
from checker.eks.workloads.reliance import ImdsUse
from checker.graph import Note


@workload_check("agent_missing", "It has a Pod Identity association, and no agent was found.")
def agent_missing(workload: Workload, assessment: Assessment) -> Fault | None:
    survey = assessment.survey
    fault = None if survey.has_agent(workload.cluster) else survey.once_per_release(workload, _needs_agent)
    if fault and (addon := survey.unknown_addon(workload.cluster)):
        why = addon.values.at("addon_name").unknown_reason
        note = Note(f"{addon.address} may be the agent, since its name is unknown: {why}", addon.blame)
        return replace(fault, likely=True, notes=(*fault.notes, note))
    return fault


def _needs_agent(verdict: ImdsUse) -> Fault | None:
    sighting = verdict.sighting
    if sighting.pod.stopped or not (grant := verdict.grant) or grant.method != "Pod Identity" or grant.observed:
        return None
    if not grant.account.is_given and not sighting.entry.policies:
        return None
    account = account_name(sighting.pod.namespace, sighting.pod.service_account)
    text = f"{grant.origin.address} gives {account} a role with Pod Identity, but no {AGENT} add-on was found"
    return Fault(
        severity="warning",
        span=sighting.origin.span,
        caption=f"uses Pod Identity without {AGENT}",
        notes=(Note(text, grant.origin.span),),
        symptoms=(symptom_text("agent-timeout"),),
    )
