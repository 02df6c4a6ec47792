"""The `identity` strategy: gives workloads a role and the values that they lack, and leaves the nodes closed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checker.common.words import listed
from checker.edits.operations import Operation
from checker.edits.values import New, yaml_lines
from checker.eks.model import NodeSource
from checker.eks.workloads import Lack, Workload
from checker.fixes.intents import POD_IDENTITY, WORKLOAD_SETTINGS
from checker.fixes.proposals import Candidate, FixCase, FixContext, Proposal, hcl_snippet, no_node_impact
from checker.fixes.workloads.choice import has_cure
from checker.fixes.workloads.cluster_facts import VARIABLES
from checker.fixes.workloads.new_resources import (
    AGENT,
    agent_snippet,
    role_snippet,
)
from checker.fixes.workloads.permissions import carried_policies, needs_role
from checker.fixes.workloads.value_paths import as_document, from_the_top

_RESTART = "Running pods get a new identity only when they restart: `kubectl rollout restart` them, with no downtime."
_KEEPS_POLICIES = "The node role keeps its policies. Detach those that no other pod uses once this is applied."
_OTHERS_LOSE_IMDS = "Other pods still lose IMDS, so imds-access-lost remains until you state that none needs it."


def identity(context: FixContext, case: FixCase) -> Proposal | None:
    if case.workload:
        return _agent(context, case, case.workload)
    if case.verdict is None or not any(map(has_cure, case.verdict.relying)):
        return None
    node, workloads = case.verdict.node, tuple(case.verdict.relying)
    # Node sources with the same workloads and the same policies share one fix.
    policies = tuple((policy.name, policy.resource) for policy in context.assessment.survey.role_policies(node))
    costs = context.once((_costs, workloads, policies), lambda: list(dict.fromkeys(_costs(context, node, workloads))))
    if node.before and node.before.pods_reach and not node.imds.hop_limit.chosen:
        costs = [*costs, _OTHERS_LOSE_IMDS]
    in_hcl = any(needs_role(workload) or _is_helm_release(workload) for workload in workloads)

    def candidates() -> Iterator[Candidate]:
        key = (_candidates, workloads, node.cluster)
        yield from context.once(key, lambda: list(_candidates(context, node, workloads)))

    return Proposal(
        title=context.once((_title, workloads), lambda: _title(workloads)),
        impact=no_node_impact(case),
        costs=costs,
        snippet=context.once((_snippet, workloads), lambda: _snippet(workloads, in_hcl=in_hcl)),
        language="hcl" if in_hcl else "yaml",
        intent=POD_IDENTITY | WORKLOAD_SETTINGS,
        candidates=candidates(),
    )


def _snippet(workloads: Sequence[Workload], *, in_hcl: bool) -> str:
    snippets = [role_snippet(workload) for workload in workloads if needs_role(workload)]
    snippets += (_values_snippet(workload, in_hcl=in_hcl) for workload in workloads)
    return "\n".join(dict.fromkeys(filter(None, snippets)))


def _other_lacks(workload: Workload) -> list[Lack]:
    """What a role would not cure."""
    gets_role = needs_role(workload)
    return [lack for lack in workload.needs if not lack.degrades and not (lack.role_cures and gets_role)]


def _title(workloads: Sequence[Workload]) -> str:
    """Workloads that get the same things are named together."""
    takers: dict[str, list[str]] = {}
    for workload in workloads:
        gifts = ["a role with Pod Identity"] if needs_role(workload) else []
        gifts += (_setting_for(workload, lack) for lack in _other_lacks(workload))
        takers.setdefault(listed(gifts) or "what it lacks", []).append(workload.title)
    return "give " + "; ".join(f"{listed(titles, most=3)} {gifts}" for gifts, titles in takers.items())


def _setting_for(workload: Workload, lack: Lack) -> str:
    setting = lack.flag or lack.variable if workload.form == "object" else next(iter(lack.cure), "")
    return setting if setting and lack.id not in VARIABLES else f"its {lack.what}"


def _costs(context: FixContext, node: NodeSource, workloads: Sequence[Workload]) -> Iterator[str]:
    survey = context.assessment.survey
    for workload in workloads:
        if not needs_role(workload):
            yield f"The pods of {workload.title} restart with the new settings."
        else:
            yield _RESTART
            if carried := listed(policy.name for policy in carried_policies(survey, node, workload)):
                yield f"The new role of {workload.title} gets the node role's {carried}; review that."
            if workload.policy_arn or carried:
                yield from _role_costs(context, node, workload)
        if any(lack.cure[:1] == (workload.host_network_path,) for lack in _other_lacks(workload)):
            yield f"On the host network, {workload.title} uses the node's ports and can use the node role."


def _role_costs(context: FixContext, node: NodeSource, workload: Workload) -> Iterator[str]:
    account = f"{workload.namespace}/{workload.service_account}"
    if workload.implied:
        yield f"The service account of {workload.title} is taken to be {account}, its default; check that."
    elif workload.service_account == "default":
        yield f"Every pod that runs as {account} gets the role."
    if context.assessment.survey.role_policies(node):
        yield _KEEPS_POLICIES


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


def _placeholder(lack: Lack) -> New:
    return VARIABLES[lack.id][0].upper() if lack.id in VARIABLES else True


def _container_settings(lacks: Sequence[Lack]) -> New:
    settings: dict[str, list[New]] = {}
    for lack in lacks:
        if lack.flag:
            settings.setdefault("args", []).append(f"{lack.flag}={_placeholder(lack)}")
        elif lack.variable:
            settings.setdefault("env", []).append({"name": lack.variable, "value": _placeholder(lack)})
    return settings or {"hostNetwork": True}


def _candidates(context: FixContext, node: NodeSource, workloads: Sequence[Workload]) -> Iterator[Candidate]:
    # With a plan alone this raises, before the code that writes patches is imported.
    if in_terraform := next((workload for workload in workloads if workload.resource), None):
        context.tracer(in_terraform.graph)
    from checker.fixes.workloads.cluster_values import ways_to_cure
    from checker.fixes.workloads.roles import grant

    grants: list[Operation] = []
    ways: list[list[list[Operation]]] = []
    for workload in workloads:
        if needs_role(workload):
            grants += grant(context, node, workload)
        if lacks := _other_lacks(workload):
            ways.append(ways_to_cure(context, workload, lacks, workload.cluster or node.cluster))
    for attempt in range(max(map(len, ways), default=1)):
        yield Candidate([*(operation for own in ways for operation in own[min(attempt, len(own) - 1)]), *grants])


def _agent(context: FixContext, case: FixCase, workload: Workload) -> Proposal:
    def candidates() -> Iterator[Candidate]:
        from checker.fixes.workloads.roles import add_agent

        yield Candidate([add_agent(context, workload)])

    return Proposal(
        title=f"add the {AGENT} add-on",
        impact=no_node_impact(case),
        costs=["If the agent is installed some other way, the add-on conflicts with it; suppress the finding instead."],
        snippet=agent_snippet(workload.cluster),
        intent=POD_IDENTITY,
        candidates=candidates(),
    )
