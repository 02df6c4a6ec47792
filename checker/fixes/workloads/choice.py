"""Decides whether fixing the workloads is better than opening IMDS on their nodes."""

from __future__ import annotations

from checker.common.words import listed
from checker.eks.verdicts import Verdict
from checker.eks.workloads import Workload
from checker.eks.workloads.metadata_calls import TokenlessCall
from checker.eks.workloads.rights import rights_of
from checker.fixes.workloads.permissions import granted_nothing, needs_role, why_no_role


def is_better_left_closed(verdict: Verdict) -> bool:
    """True if the hop limit was chosen, if the workloads lack only settings, or if opening IMDS is not enough."""
    node, workloads = verdict.node, verdict.relying
    if not any(map(has_cure, workloads)):
        return False
    if node.imds.hop_limit.chosen:
        return True
    if (node.before and node.before.pods_reach) or verdict.reachable_peers:
        return False
    unserved = granted_nothing(verdict.survey, node, workloads)
    if unserved and _is_served_elsewhere(verdict, unserved):
        return False
    others = [workload for workload in workloads if workload not in unserved]
    if all(map(_lacks_only_values, others)):
        return True
    # A higher limit helps only some of the workloads, so prefer `identity` if that helps all of them.
    return bool(unserved) and all(_can_be_cured(verdict, workload) for workload in workloads)


def why_opening_is_no_cure(verdict: Verdict) -> list[str]:
    """Sentences for the fix that opens IMDS, if that alone would not help some of the workloads."""
    sentences = []
    if titles := [workload.title for workload in granted_nothing(verdict.survey, verdict.node, verdict.relying)]:
        sentences.append(
            f"The node role has no policy for {listed(titles, 'or')}, so reaching IMDS is not enough. "
            "Attach one as well, or use `--strategy identity`."
        )
    if titles := [workload.title for workload in verdict.relying if workload.unusable_role]:
        sentences.append(
            f"Repair or remove the unusable role of {listed(titles)} too: most SDKs fail on it before IMDS."
        )
    return sentences


def calling_without_token(verdict: Verdict) -> list[Workload]:
    """The workloads whose own command uses IMDSv1, according to their evidence."""
    return [each for each in verdict.relying if speaks_imdsv1(each)]


def speaks_imdsv1(workload: Workload) -> bool:
    return any(isinstance(note, TokenlessCall) for note in workload.notes)


def needs_token(workloads: list[Workload]) -> str:
    titles = listed((workload.title for workload in workloads), most=3)
    return f"the call of {titles} has no token, so it fails at any hop limit while tokens are required"


def has_cure(workload: Workload) -> bool:
    """Whether a role or a setting could replace any of what it takes from IMDS."""
    return needs_role(workload) or any(lack.cure for lack in workload.needs)


def _is_served_elsewhere(verdict: Verdict, workloads: list[Workload]) -> bool:
    """Whether pods already reach IMDS on other nodes, with a usable role. Then that is the team's practice."""
    open_nodes = (node for node in verdict.survey.nodes_of(verdict.node.cluster) if node.imds.pods_reach)
    return any(granted_nothing(verdict.survey, node, workloads) != workloads for node in open_nodes)


def _lacks_only_values(workload: Workload) -> bool:
    return (
        has_cure(workload) and not needs_role(workload) and all(lack.cure or lack.degrades for lack in workload.needs)
    )


def _can_be_cured(verdict: Verdict, workload: Workload) -> bool:
    if not all(lack.cure or lack.degrades or lack.role_cures for lack in workload.needs):
        return False
    if not needs_role(workload):
        return True
    rights = rights_of(workload, verdict.survey.node_role(verdict.node))
    return not why_no_role(workload) and bool(rights.policies or rights.default_arn)
