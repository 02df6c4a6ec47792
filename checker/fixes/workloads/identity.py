"""The `identity` strategy: gives workloads a role and the values that they lack, and leaves the nodes closed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from checker.common.words import listed
from checker.edits.changes import NoSoundEditError
from checker.edits.operations import Operation
from checker.edits.values import NewValue, yaml_lines
from checker.eks.model import NodeSource
from checker.eks.workloads import ImdsDependency, Workload
from checker.fixes.intents import POD_IDENTITY, WORKLOAD_SETTINGS
from checker.fixes.proposals import Candidate, FixCase, FixContext, Proposal, hcl_snippet, no_node_impact
from checker.fixes.workloads.choice import has_cure
from checker.fixes.workloads.cluster_facts import VARIABLES
from checker.fixes.workloads.new_resources import (
    AGENT,
    agent_snippet,
    role_snippet,
)
from checker.fixes.workloads.permissions import needs_role, roles_under, wanted_rights, why_no_role
from checker.fixes.workloads.role_costs import agent_costs, role_costs
from checker.fixes.workloads.value_paths import as_document, from_the_top

_RESTART = "Running pods get a new identity only when they restart: `kubectl rollout restart` them, with no downtime."
_OTHERS_LOSE_IMDS = "Other pods still lose IMDS, so imds-access-lost remains until you state that none needs it."
_NO_CURE = "no role or setting replaces what it takes from IMDS"
_REFUSED = "its edit does not pass the check; `hopcheck fix --strategy identity` says why once the rest is applied"

Ways = list[list[Operation]]
"""The ways to cure one workload, the best first."""


def identity(context: FixContext, case: FixCase) -> Proposal | None:
    if case.workload:
        return _agent(context, case, case.workload)
    if case.verdict is None or not any(map(has_cure, case.verdict.relying)):
        return None
    node, workloads = case.verdict.node, tuple(case.verdict.relying)
    loses_imds = bool(node.before and node.before.pods_reach and not node.imds.hop_limit.chosen)
    # Node sources with the same workloads and the same role share one fix.
    shared = workloads, node.cluster, context.assessment.survey.node_role(node)

    def costs(cured: Sequence[Workload]) -> list[str]:
        own = context.once((_costs, shared, *cured), lambda: list(dict.fromkeys(_costs(context, node, cured))))
        return [*own, _OTHERS_LOSE_IMDS] if loses_imds else own

    def candidates() -> Iterator[Candidate]:
        ways, refusals = context.once((_cures, shared), lambda: _cures(context, node, workloads))
        yield from _candidates(ways, refusals, costs)

    in_hcl = any(needs_role(workload) or _is_helm_release(workload) for workload in workloads)
    return Proposal(
        title=context.once((_title, workloads), lambda: _title(workloads)),
        impact=no_node_impact(case),
        costs=costs(workloads),
        snippet=context.once((_snippet, shared), lambda: _snippet(context, node, workloads, in_hcl=in_hcl)),
        language="hcl" if in_hcl else "yaml",
        intent=POD_IDENTITY | WORKLOAD_SETTINGS,
        candidates=candidates(),
    )


def _role_snippet(context: FixContext, node: NodeSource, workload: Workload) -> str:
    if workload.must_be_replaced:
        return hcl_snippet({}, "Restart the workload, so that new pods start with its role.")
    if refusal := why_no_role(workload):
        return hcl_snippet({}, refusal)
    wanted = wanted_rights(context, [(node, workload)])
    arns = (policy.arn.text if policy.is_aws_managed else None for policy in wanted.carried)
    return role_snippet(workload, [*wanted.arns, *(arn or "POLICY_ARN" for arn in arns)])


def _snippet(context: FixContext, node: NodeSource, workloads: Sequence[Workload], *, in_hcl: bool) -> str:
    snippets = [_role_snippet(context, node, workload) for workload in workloads if needs_role(workload)]
    snippets += (_values_snippet(workload, in_hcl=in_hcl) for workload in workloads)
    return "\n".join(dict.fromkeys(filter(None, snippets)))


def _other_lacks(workload: Workload) -> list[ImdsDependency]:
    """What a role would not cure."""
    gets_role = needs_role(workload)
    return [lack for lack in workload.needs if not lack.degrades and not (lack.role_cures and gets_role)]


def _title(workloads: Sequence[Workload]) -> str:
    """Workloads that get the same things are named together."""
    takers: dict[str, list[str]] = {}
    for workload in workloads:
        gifts = [_role_for(workload)] if needs_role(workload) else []
        gifts += (_setting_for(workload, lack) for lack in _other_lacks(workload))
        takers.setdefault(listed(gifts) or "what it lacks", []).append(workload.title)
    return "give " + "; ".join(f"{listed(titles, most=3)} {gifts}" for gifts, titles in takers.items())


def _role_for(workload: Workload) -> str:
    if workload.must_be_replaced:
        return "new pods"
    return "a usable role" if why_no_role(workload) else "a role with Pod Identity"


def _setting_for(workload: Workload, lack: ImdsDependency) -> str:
    setting = lack.flag or lack.variable if workload.form == "object" else next(iter(lack.cure), "")
    return setting if setting and lack.id not in VARIABLES else f"its {lack.what}"


def _costs(context: FixContext, node: NodeSource, workloads: Sequence[Workload]) -> Iterator[str]:
    if takers := [workload for workload in workloads if needs_role(workload) and not why_no_role(workload)]:
        yield _RESTART
        yield from role_costs(context, node, takers)
    for workload in workloads:
        if not needs_role(workload):
            yield f"The pods of {workload.title} restart with the new settings."
        if any(lack.cure[:1] == (workload.host_network_path,) for lack in _other_lacks(workload)):
            yield f"On the host network, {workload.title} uses the node's ports and can use the node role."


def _is_helm_release(workload: Workload) -> bool:
    return workload.resource is not None and workload.resource.type == "helm_release"


def _values_snippet(workload: Workload, *, in_hcl: bool) -> str:
    lacks = [lack for lack in _other_lacks(workload) if lack.cure]
    if not lacks:
        return ""
    margin = "#   " if in_hcl else ""
    address = " ".join(workload.address.split())
    if workload.form == "object":
        return f"# In the container of {address}:\n" + "".join(yaml_lines(_container_settings(lacks), margin))
    values = from_the_top(workload, {lack.cure[0]: _placeholder(lack) for lack in lacks})
    where = f"Among the values of {address}:"
    if _is_helm_release(workload):
        return hcl_snippet({"set": [{"name": path, "value": value} for path, value in values.items()]}, where)
    return f"# {where}\n" + "".join(yaml_lines(as_document(values), margin))


def _placeholder(lack: ImdsDependency) -> NewValue:
    return VARIABLES[lack.id][0].upper() if lack.id in VARIABLES else True


def _container_settings(lacks: Sequence[ImdsDependency]) -> NewValue:
    settings: dict[str, list[NewValue]] = {}
    for lack in lacks:
        if lack.flag:
            settings.setdefault("args", []).append(f"{lack.flag}={_placeholder(lack)}")
        elif lack.variable:
            settings.setdefault("env", []).append({"name": lack.variable, "value": _placeholder(lack)})
    return settings or {"hostNetwork": True}


def _cures(
    context: FixContext, node: NodeSource, workloads: Sequence[Workload]
) -> tuple[dict[Workload, Ways], dict[Workload, str]]:
    """The workloads that have a patch, and why each of the others has none."""
    # A plan without source is refused here.
    if in_terraform := next((workload for workload in workloads if workload.resource), None):
        context.tracer(in_terraform.graph)
    ways: dict[Workload, Ways] = {}
    refusals: dict[Workload, str] = {}
    for workload in workloads:
        try:
            ways[workload] = _ways(context, node, workload)
        except NoSoundEditError as error:
            refusals[workload] = str(error)
    if not ways:
        raise NoSoundEditError("; ".join(dict.fromkeys(refusals.values())))
    return ways, refusals


def _candidates(
    ways: dict[Workload, Ways], refusals: dict[Workload, str], costs: Callable[[Sequence[Workload]], list[str]]
) -> Iterator[Candidate]:
    """First those for every workload that has a patch, then those that leave one more out."""
    fallbacks = [refusals | {workload: _REFUSED} for workload in ways] if len(ways) > 1 else []
    for left in (refusals, *fallbacks):
        cured = {workload: own for workload, own in ways.items() if workload not in left}
        for attempt in range(max(map(len, cured.values()))):
            yield Candidate(
                [operation for own in cured.values() for operation in own[min(attempt, len(own) - 1)]],
                title=_title(list(cured)),
                costs=costs(list(cured)),
                left=[f"{workload.title} without {_lacking(workload)}: {reason}" for workload, reason in left.items()],
            )


def _lacking(workload: Workload) -> str:
    settings = (lack.cure[0] if lack.cure else f"its {lack.what}" for lack in _other_lacks(workload))
    return listed(("a role", *settings) if needs_role(workload) else settings, "or")


def _ways(context: FixContext, node: NodeSource, workload: Workload) -> Ways:
    from checker.fixes.workloads.cluster_values import ways_to_cure
    from checker.fixes.workloads.roles import grant

    role = grant(context, node, workload) if needs_role(workload) else []
    lacks = _other_lacks(workload)
    settings = ways_to_cure(context, workload, lacks, workload.cluster or node.cluster) if lacks else [[]]
    if not settings:
        raise NoSoundEditError(_NO_CURE)
    return [[*operations, *role] for operations in settings]


def _agent(context: FixContext, case: FixCase, workload: Workload) -> Proposal:
    def candidates() -> Iterator[Candidate]:
        from checker.fixes.workloads.roles import add_agent

        if addon := context.assessment.survey.unknown_addon(workload.cluster):
            raise NoSoundEditError(f"{addon.address} may be the agent, and a second one would fail the apply")
        yield Candidate(add_agent(context, workload), more_costs=agent_costs(roles_under(context, workload)))

    return Proposal(
        title=f"add the {AGENT} add-on",
        impact=no_node_impact(case),
        costs=["If the agent is installed some other way, the add-on conflicts with it; suppress the finding instead."],
        snippet=agent_snippet(workload.cluster),
        intent=POD_IDENTITY,
        candidates=candidates(),
    )
