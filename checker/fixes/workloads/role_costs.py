"""What a reviewer must know of the roles that `identity` writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checker.common.words import listed
from checker.eks.model import NodeSource
from checker.eks.verdicts import Assessment
from checker.eks.workloads import NodeRole, Workload
from checker.eks.workloads.rights import (
    AGENT_ACTION,
    admitting_resources,
    is_standard,
    lacks_agent_action,
    may_serve,
    unrelated_actions,
)
from checker.fixes.workloads.permissions import WantedRights, wanted_rights


def role_costs(assessment: Assessment, node: NodeSource, workloads: Sequence[Workload]) -> Iterator[str]:
    roles: dict[NodeRole, None] = {}
    for workload in workloads:
        # The workloads of one service account share one role.
        account = workload.namespace, workload.service_account
        sharing = (each for each in workloads if (each.namespace, each.service_account) == account and all(account))
        wanted = wanted_rights(assessment, [(node, each) for each in (workload, *sharing)])
        if wanted.is_enough:
            roles |= dict.fromkeys(wanted.roles)
            if workload.unbound_role:
                yield f"{workload.title} may need no new role: {workload.unbound_role}. Bind that one, or remove it."
            yield from _rights(workload, wanted)
            yield from _outside(workload, wanted)
            yield from _account(workload)
    yield from agent_costs(list(roles))
    survey = assessment.survey
    if not survey.has_agent(node.cluster) and (addon := survey.unknown_addon(node.cluster)):
        yield f"The patch adds no Pod Identity agent, since {addon.address} may be one. Make sure that it is."
    if any(not is_standard(policy) for role in roles for policy in role.policies):
        yield "The node role keeps its policies. Detach those that no other pod uses once this is applied."
    if not all(role.is_fully_known for role in roles):
        yield "Not all of the node role is in these files, so compare the new role's policies and boundary with it."


def agent_costs(roles: Sequence[NodeRole]) -> list[str]:
    if any(map(lacks_agent_action, roles)):
        return [f"The node role lacks {AGENT_ACTION}, which the Pod Identity agent needs, so it gains that right."]
    return []


def _rights(workload: Workload, wanted: WantedRights) -> Iterator[str]:
    role = f"The new role of {workload.title}"
    carried = [policy.name for policy in wanted.carried]
    extra = (policy.name for each in wanted.roles for policy in each.policies if not is_standard(policy))
    if carried:
        yield f"{role} gets the node role's {listed(carried)}."
    if wanted.excerpts:
        yield f"{role} gets only the actions that it uses from {listed(wanted.excerpts)}."
    if left := listed(name for name in extra if name not in (*carried, *wanted.excerpts)):
        yield f"{role} does not get {left}, which it is not known to use."
    if workload.granting:
        yield f"hopcheck knows only the resources that {workload.title} names, so add whatever else it uses."
        return
    if workload.actions is None:
        if carried:
            yield f"What {workload.title} calls is not known, so remove the policies that it does not use."
            yield f"{role} gets none of the node's standard policies; add any that it uses."
        return
    if unread := listed(policy.name for policy in wanted.carried if policy.actions is None):
        yield f"hopcheck cannot read {unread}, so check which of those rights {workload.title} needs."
        is_served = any(may_serve(each, workload.actions) for each in wanted.carried if each.actions is not None)
        if workload.policy_arn and not (is_served or wanted.arns):
            yield f"If none of them is meant for {workload.title}, attach {workload.policy_names[0]} as well."
    for policy in wanted.carried:
        unrelated = unrelated_actions(policy, workload.actions.all)
        if unrelated and policy.name not in workload.policy_names:
            yield f"{policy.name} also gives {workload.title} unrelated rights: {listed(unrelated, most=4)}."


def _outside(workload: Workload, wanted: WantedRights) -> Iterator[str]:
    """The resources that allow the node role by name, and so would refuse the new role."""
    assumed = [role for policy in wanted.carried for role in policy.assumable]
    names = [role.text for role in assumed if role.text and role.text != "*" and not role.sensitive]
    names += (ref.address for role in assumed if role.is_unknown for ref in role.refs if "aws_iam_role." in ref.address)
    if assumed:
        roles = listed(names) if len(names) >= len(assumed) else listed((*names, "each role that it assumes"))
        yield f"The trust policy of {roles} must admit the new role of {workload.title}, for sts:TagSession too."
    admitting = (each for role in wanted.roles for each in admitting_resources(role))
    used = (each.name for each in admitting if workload.actions is None or may_serve(each, workload.actions))
    if others := listed(name for name in used if name not in names):
        yield f"The node role is named in {others}. If {workload.title} relies on that, name its new role there too."


def _account(workload: Workload) -> Iterator[str]:
    account = f"{workload.namespace}/{workload.service_account}"
    if workload.implied:
        yield f"The service account of {workload.title} is assumed to be its default, {account}; check that."
    elif workload.service_account == "default":
        yield f"Every pod that runs as {account} gets the role, in place of the node's."
