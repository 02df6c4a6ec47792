"""The flags of a node source: each is a fault that a rule can report, with its explanation."""

from __future__ import annotations

from msgspec.structs import replace

from checker.eks import reasons
from checker.eks.closed_access import explain_closed_access
from checker.eks.drift import explain_drift
from checker.eks.facts.declarations import Facts, Flag
from checker.eks.role_rights import unreachable_rights
from checker.eks.verdicts import Verdict
from checker.graph import Explanation


def _template_conflict(verdict: Verdict) -> Explanation | None:
    node = verdict.node
    if not node.conflicts:
        return None
    return replace(node.concerns["template_conflict"], summary=f"EKS will refuse {node.conflicts[0].summary}")


def _overlay_too_far(verdict: Verdict) -> Explanation | None:
    return reasons.explain_overlay(verdict) if verdict.is_short_for_overlay else None


def _max_pods_mismatch(verdict: Verdict) -> Explanation | None:
    mismatch = verdict.max_pods
    return replace(mismatch.explanation, summary=mismatch.summary) if mismatch else None


def _open_unneeded(verdict: Verdict) -> Explanation | None:
    node = verdict.node
    if not node.imds.pods_reach or verdict.relying or verdict.doubtful or verdict.survey.hints(node):
        return None
    return reasons.explain_setting(node, "hop_limit")


def _imdsv1_chosen(verdict: Verdict) -> Explanation | None:
    tokens = verdict.node.imds.tokens
    return reasons.explain_setting(verdict.node, "tokens") if tokens.value == "optional" and tokens.chosen else None


def _runs_al2(verdict: Verdict) -> Explanation | None:
    return reasons.explain_al2(verdict) if verdict.node.imds.ami_family == "AL2" else None


NODE_FLAGS: Facts[Verdict] = {
    "template_conflict": Flag("EKS would refuse the group with its template.", _template_conflict),
    "stale_template_version": Flag(
        "The group stays on an older version of a changed template.",
        lambda verdict: verdict.node.concerns.get("stale_template_version"),
    ),
    "destroyed_first": Flag(
        "The change destroys a running group before its successor exists, and no other nodes can take its pods.",
        lambda verdict: verdict.downtime,
    ),
    "overlay_too_far": Flag("The overlay network needs a higher hop limit.", _overlay_too_far),
    "max_pods_mismatch": Flag("Karpenter's `maxPods` does not fit the nodes' addresses.", _max_pods_mismatch),
    "access_closed": Flag("The change takes IMDS from running pods, by choice.", explain_closed_access),
    "drifted": Flag("Observed nodes let pods reach IMDS, against their template or the base.", explain_drift),
    "open_unneeded": Flag("Pods reach IMDS, and no workload in sight needs it.", _open_unneeded),
    "role_unreachable": Flag("Nodes are closed by choice, and their role has rights for pods.", unreachable_rights),
    "imdsv1_chosen": Flag("Tokens are optional by choice.", _imdsv1_chosen),
    "runs_al2": Flag("The nodes run Amazon Linux 2.", _runs_al2),
}
