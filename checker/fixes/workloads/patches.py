"""The patches of the `identity` and `toleration` strategies."""

from __future__ import annotations

from collections.abc import Iterator

from checker.common.words import listed
from checker.edits import NoPatchError
from checker.edits.operations import Append, Operation
from checker.edits.values import NewValue
from checker.eks.verdicts import Verdict
from checker.eks.workloads import Workload
from checker.fixes.context import Candidate, FixContext
from checker.fixes.proposals import FixCase
from checker.fixes.workloads.advice import (
    TOLERATION,
    agent_costs,
    fix_key,
    identity_costs,
    identity_title,
    lacks_beyond_role,
)
from checker.fixes.workloads.cluster_values import ways_to_cure
from checker.fixes.workloads.helm_values import ways_to_set
from checker.fixes.workloads.permissions import needs_role, roles_under
from checker.fixes.workloads.roles import add_agent, grant
from checker.graph import Value
from checker.kubernetes.values import steps
from checker.terraform.source.slots import tuple_at

_REFUSED = "its edit had a side effect; apply this patch, then run `hopcheck fix --strategy identity` for the reason"
Alternatives = list[list[Operation]]
"""The ways to fix one workload, the best first."""


def identity(context: FixContext, case: FixCase) -> Iterator[Candidate]:
    if workload := case.workload:
        if addon := context.assessment.survey.unknown_addon(workload.cluster):
            raise NoPatchError(f"{addon.address} may be the agent, and a second one would fail the apply")
        costs = agent_costs(roles_under(context.assessment, workload))
        yield Candidate(add_agent(context, workload), more_costs=costs)
        return
    verdict = case.verdict
    assert verdict is not None
    ways, refusals = context.once((_cures, fix_key(verdict)), lambda: _cures(context, verdict))
    # If the patch for all the workloads is refused, each is left out in turn.
    fallbacks = [refusals | {workload: _REFUSED} for workload in ways] if len(ways) > 1 else []
    for left in (refusals, *fallbacks):
        cured = {workload: own for workload, own in ways.items() if workload not in left}
        for rank in range(max(map(len, cured.values()))):
            yield Candidate(
                [operation for own in cured.values() for operation in own[min(rank, len(own) - 1)]],
                title=identity_title(list(cured)),
                costs=identity_costs(context.assessment, verdict, list(cured)),
                left=[f"{workload.title} without {_lacking(workload)}: {reason}" for workload, reason in left.items()],
            )


def _cures(context: FixContext, verdict: Verdict) -> tuple[dict[Workload, Alternatives], dict[Workload, str]]:
    """The workloads that have a patch, and why each of the others has none."""
    if in_terraform := next((workload for workload in verdict.relying if workload.resource), None):
        context.tracer(in_terraform.graph)  # raises for a plan without source
    node = verdict.node
    ways: dict[Workload, Alternatives] = {}
    refusals: dict[Workload, str] = {}
    for workload in verdict.relying:
        try:
            role = grant(context, node, workload) if needs_role(workload) else []
            lacks = lacks_beyond_role(workload)
            settings = ways_to_cure(context, workload, lacks, workload.cluster or node.cluster) if lacks else [[]]
            ways[workload] = [[*operations, *role] for operations in settings]
        except NoPatchError as error:
            refusals[workload] = str(error)
    if not ways:
        raise NoPatchError("; ".join(dict.fromkeys(refusals.values())))
    return ways, refusals


def _lacking(workload: Workload) -> str:
    settings = (lack.cure[0] if lack.cure else f"its {lack.what}" for lack in lacks_beyond_role(workload))
    return listed(("a role", *settings) if needs_role(workload) else settings, "or")


def toleration(context: FixContext, case: FixCase) -> Iterator[Candidate]:
    workload = case.workload
    assert workload is not None
    path = workload.tolerations_path or "tolerations"
    if workload.resource:
        context.site(workload.graph, workload.resource)  # raises if its source is missing or out of date
    listed = _written_tolerations(workload, path)
    if listed.span and listed.span.file.owned and isinstance(listed.data, list):
        yield Candidate([Append(listed if listed.key else tuple_at(listed.span) or listed, TOLERATION)])
    if workload.form in ("addon", "release"):
        indexed = {f"{path}[{len(listed.elements)}].{name}": value for name, value in TOLERATION.items()}
        whole: dict[str, NewValue] = {path: [*(listed.plain() or ()), TOLERATION]}
        is_set_by_index = any(layer.at("name").known_text.startswith(f"{path}[") for layer in workload.layers)
        if not any(value.is_unknown or value.sensitive for value in listed.walk()):
            yield from map(Candidate, ways_to_set(context, workload, indexed if is_set_by_index else whole))


def _written_tolerations(workload: Workload, path: str) -> Value:
    if workload.form in ("addon", "release") or workload.manifest is None:
        return workload.values.at(*steps(path))
    return workload.manifest.body.at("spec", "template", "spec", "tolerations")
