"""The `close` strategy: keeps pods from IMDS. It is given only nodes on which nothing stands in the way."""

from __future__ import annotations

from collections.abc import Iterator

from checker.common.words import listed
from checker.eks.nodes.options import Wanted
from checker.eks.verdicts import Verdict
from checker.fixes.nodes.launch_template import change_options, ends_imdsv1, with_costs
from checker.fixes.proposals import FixCase, FixContext, Proposal

_CLOSED: Wanted = {"tokens": "required", "hop_limit": 1}
_ROLES_FIRST = "Pods outside the host network lose the node role. Apply their own roles first, in a separate change."
_NO_EVIDENCE = (
    "No report of the node role's use was read, so a pod that is not in these files may still rely on it. "
    "`hopcheck observe` fetches one, for --observed."
)


def close(context: FixContext, case: FixCase) -> Proposal | None:
    if case.verdict is None:
        return None
    return with_costs(change_options(context, case.verdict.node, _CLOSED), list(_costs(case.verdict)))


def _costs(verdict: Verdict) -> Iterator[str]:
    node, survey = verdict.node, verdict.survey
    yield _ROLES_FIRST
    if node.imds.tokens.value != "required":
        yield ends_imdsv1(node)
    running = (presence.workload for presence in verdict.presences if presence.runs is not False)
    if titles := [workload.title for workload in running if workload.reliance == "degrades"]:
        yield f"Without IMDS, {listed(titles)} can still run, but must guess some settings."
    if verdict.needs_none:
        return
    yield from (f"Check this first: {hint.text}." for hint in survey.hints(node))
    if not any(node.running.evidence.service_uses(role) for role in survey.role_names(node)):
        yield _NO_EVIDENCE
