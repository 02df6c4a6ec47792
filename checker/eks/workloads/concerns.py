"""Faults of a workload that no hop limit would mend."""

from __future__ import annotations

from msgspec.structs import replace

from checker.eks.model import Taint
from checker.eks.workloads.charts import pod_path
from checker.eks.workloads.description import account_name
from checker.eks.workloads.placement import tolerates
from checker.eks.workloads.reliance import ImdsUse
from checker.eks.workloads.unusable import GrantFlaw
from checker.graph import Explanation, Note
from checker.kubernetes.values import steps

AGENT = "eks-pod-identity-agent"

_DISRUPTED = Taint("karpenter.sh/disrupted", "", "NoSchedule")
_OLD_KEY = "karpenter.sh/disruption"


def agent_missing(verdict: ImdsUse) -> Explanation | None:
    """For a cluster with no agent in sight: whether the workload needs one."""
    sighting = verdict.sighting
    if sighting.pod.stopped or not (grant := verdict.grant) or grant.method != "Pod Identity" or grant.observed:
        return None
    if not grant.account.is_given and not sighting.entry.policies:
        return None
    account = account_name(sighting.pod.namespace, sighting.pod.service_account)
    text = f"{grant.origin.address} gives {account} a role with Pod Identity, but no {AGENT} add-on is in sight"
    return Explanation(
        span=sighting.origin.span,
        caption=f"uses Pod Identity without {AGENT}",
        notes=(Note(text, grant.origin.span),),
        symptoms=("timeouts on the agent's address when it loads credentials; the SDK never falls back to IMDS",),
    )


def unusable_role(verdict: ImdsUse) -> Explanation | None:
    """Whether it is given a role that it cannot use, so that it has no credentials or the apply fails."""
    fatal = [flaw for flaw in verdict.flaws if _is_fatal(flaw, verdict)]
    return _explained(verdict, fatal) if fatal else None


def spare_unusable_role(verdict: ImdsUse) -> Explanation | None:
    """Whether it is given such a role beside credentials that may work."""
    is_spare = verdict.flaws and not any(_is_fatal(flaw, verdict) for flaw in verdict.flaws)
    if not is_spare:
        return None
    explanation = _explained(verdict, verdict.flaws)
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


def _explained(verdict: ImdsUse, flaws: list[GrantFlaw]) -> Explanation:
    sighting, first = verdict.sighting, flaws[0]
    title, notes = sighting.entry.title or sighting.entry.name, []
    for flaw in flaws:
        origin = flaw.grant.origin
        notes += [Note(f"{origin.address} gives {title} a role with {flaw.grant.method}", origin.span)]
        notes += [Note(flaw.cause, flaw.span)]
    return Explanation(
        span=first.span or sighting.origin.span,
        caption=f"{title} cannot use this role" if first.span != sighting.origin.span else "cannot use its role",
        cause=(title, first.symptom),
        notes=tuple(notes),
        symptoms=tuple(dict.fromkeys(flaw.symptom for flaw in flaws)),
        likely=first.likely or bool(sighting.doubt),
    )


def drain_toleration(verdict: ImdsUse, *, is_v1: bool) -> Explanation | None:
    """For a cluster with Karpenter: whether an override gets the workload evicted before the pods that need it."""
    sighting = verdict.sighting
    origin, tolerations = sighting.origin, sighting.pod.tolerations
    if not sighting.entry.outlives_drain or tolerates(sighting.pod, _DISRUPTED) is not False:
        return None
    if not is_v1 and tolerates(sighting.pod, Taint(_OLD_KEY, "disrupting", "NoSchedule")):
        return None
    paths = filter(None, (pod_path(sighting.entry, "tolerations"), sighting.entry.paths.tolerate_all))
    if sighting.has_chart and all(sighting.given.merged.at(*steps(path)).is_unset for path in paths):
        return None
    if any(toleration.at("key").text == _OLD_KEY for toleration in tolerations.elements):
        cause = f"tolerates only the old key {_OLD_KEY}, which Karpenter v1 renamed to {_DISRUPTED.key}"
    else:
        cause = f"replaces the tolerations of {sighting.entry.title} with ones that lack {_DISRUPTED.key}:NoSchedule"
    written = tolerations.key or tolerations.span
    span = written if written and written.file.owned else origin.span
    return Explanation(
        span=span,
        caption=f"does not tolerate {_DISRUPTED.key}",
        notes=(Note(f"{origin.address} {cause}", span),),
        symptoms=("volumes that stay attached to a drained node, and pods that wait minutes for them",),
    )
