"""The advice of the `identity` and `toleration` strategies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from checker.common.words import listed
from checker.edits.values import NewValue, merge_all, nest, yaml, yaml_lines
from checker.eks.model import NodeSource
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import ImdsDependency, NodeRole, Workload
from checker.eks.workloads.iam_policies import shared_actions
from checker.eks.workloads.rights import (
    AGENT_ACTION,
    admitting_resources,
    is_standard,
    lacks_agent_action,
    may_serve,
    unrelated_actions,
)
from checker.eks.workloads.survey import AGENT
from checker.fixes.intents import POD_IDENTITY, WORKLOAD_SETTINGS
from checker.fixes.proposals import FixCase, Proposal, hcl_snippet, no_node_impact
from checker.fixes.workloads.choice import has_cure
from checker.fixes.workloads.cluster_facts import VARIABLES
from checker.fixes.workloads.new_resources import agent_snippet, role_snippet
from checker.fixes.workloads.permissions import WantedRights, needs_role, wanted_rights, why_no_role
from checker.kubernetes.pods import account_of
from checker.kubernetes.values import steps

TOLERATION = {"key": "karpenter.sh/disrupted", "operator": "Exists", "effect": "NoSchedule"}
_RESTART = "Running pods get a new identity only when they restart: `kubectl rollout restart` them, with no downtime."
_OF_THE_CALLER = ("aws:principaltag/", "aws:principalarn", "aws:userid", "ec2:sourceinstancearn", "aws:ec2instance")
"""Condition keys that describe the node role or its instance."""
_OTHERS_LOSE_IMDS = "Other pods still lose IMDS, so imds-access-lost remains until you state that none needs it."


ChartValues = Mapping[str, NewValue]
"""Chart values by path, as `helm --set` writes it."""


def toleration(assessment: Assessment, case: FixCase) -> Proposal | None:
    """Lets a DaemonSet outlive Karpenter's drain."""
    if case.workload is None:
        return None
    return Proposal(
        title="tolerate karpenter.sh/disrupted",
        impact="restarts its pods",
        costs=["The DaemonSet restarts its pods a node at a time."],
        snippet=yaml(as_document({case.workload.tolerations_path or "tolerations": [TOLERATION]})),
        language="yaml",
        intent=WORKLOAD_SETTINGS,
    )


def identity(assessment: Assessment, case: FixCase) -> Proposal | None:
    """Gives workloads a role and the values that they lack, and leaves the nodes closed."""
    if case.workload:
        return _agent(case, case.workload)
    verdict = case.verdict
    if verdict is None or not any(map(has_cure, verdict.relying)):
        return None
    workloads = tuple(verdict.relying)
    in_hcl = any(needs_role(workload) or _is_helm_release(workload) for workload in workloads)
    return Proposal(
        title=assessment.once((identity_title, workloads), lambda: identity_title(workloads)),
        impact=no_node_impact(case),
        costs=identity_costs(assessment, verdict, workloads),
        snippet=assessment.once(
            (_snippet, fix_key(verdict)), lambda: _snippet(assessment, verdict.node, workloads, in_hcl=in_hcl)
        ),
        language="hcl" if in_hcl else "yaml",
        intent=POD_IDENTITY | WORKLOAD_SETTINGS,
    )


def fix_key(verdict: Verdict) -> Hashable:
    """Node sources with the same workloads, cluster and role share one fix."""
    return tuple(verdict.relying), verdict.node.cluster, verdict.survey.node_role(verdict.node)


def identity_costs(assessment: Assessment, verdict: Verdict, cured: Sequence[Workload]) -> list[str]:
    node = verdict.node
    key = _costs, fix_key(verdict), *cured
    costs = assessment.once(key, lambda: list(dict.fromkeys(_costs(assessment, node, cured))))
    loses_imds = node.before and node.before.pods_reach and not node.imds.hop_limit.chosen
    return [*costs, _OTHERS_LOSE_IMDS] if loses_imds else costs


def _role_snippet(assessment: Assessment, node: NodeSource, workload: Workload) -> str:
    if workload.must_be_replaced:
        return hcl_snippet({}, "Restart the workload, so that new pods start with its role.")
    if refusal := why_no_role(workload):
        return hcl_snippet({}, refusal)
    wanted = wanted_rights(assessment, [(node, workload)])
    arns = (policy.arn.text if policy.is_aws_managed else None for policy in wanted.carried)
    return role_snippet(workload, [*wanted.arns, *(arn or "POLICY_ARN" for arn in arns)])


def _snippet(assessment: Assessment, node: NodeSource, workloads: Sequence[Workload], *, in_hcl: bool) -> str:
    snippets = [_role_snippet(assessment, node, workload) for workload in workloads if needs_role(workload)]
    snippets += (_values_snippet(workload, in_hcl=in_hcl) for workload in workloads)
    return "\n".join(dict.fromkeys(filter(None, snippets)))


def lacks_beyond_role(workload: Workload) -> list[ImdsDependency]:
    """What it needs from IMDS that a role would not give it."""
    gets_role = needs_role(workload)
    return [lack for lack in workload.needs if not lack.degrades and not (lack.role_cures and gets_role)]


def identity_title(workloads: Sequence[Workload]) -> str:
    """Workloads that get the same things are named together."""
    recipients: dict[str, list[str]] = {}
    for workload in workloads:
        additions = [_role_for(workload)] if needs_role(workload) else []
        additions += (_setting_for(workload, lack) for lack in lacks_beyond_role(workload))
        recipients.setdefault(listed(additions) or "what it lacks", []).append(workload.title)
    return "give " + "; ".join(f"{listed(titles, most=3)} {additions}" for additions, titles in recipients.items())


def _role_for(workload: Workload) -> str:
    if workload.must_be_replaced:
        return "new pods"
    return "a usable role" if why_no_role(workload) else "a role with Pod Identity"


def _setting_for(workload: Workload, lack: ImdsDependency) -> str:
    setting = lack.flag or lack.variable if workload.form == "object" else next(iter(lack.cure), "")
    return setting if setting and lack.id not in VARIABLES else f"its {lack.what}"


def _costs(assessment: Assessment, node: NodeSource, workloads: Sequence[Workload]) -> Iterator[str]:
    if recipients := [workload for workload in workloads if needs_role(workload) and not why_no_role(workload)]:
        yield _RESTART
        yield from _role_costs(assessment, node, recipients)
    for workload in workloads:
        if not needs_role(workload):
            yield f"The pods of {workload.title} restart with the new settings."
        if any(needs_host_network(workload, lack) for lack in lacks_beyond_role(workload)):
            yield f"On the host network, {workload.title} uses the node's ports and can use the node role."


def _is_helm_release(workload: Workload) -> bool:
    return workload.resource is not None and workload.resource.type == "helm_release"


def _values_snippet(workload: Workload, *, in_hcl: bool) -> str:
    lacks = [lack for lack in lacks_beyond_role(workload) if lack.cure]
    if not lacks:
        return ""
    margin = "#   " if in_hcl else ""
    address = " ".join(workload.address.split())
    if workload.form == "object":
        return f"# In the container of {address}:\n" + "".join(yaml_lines(_container_settings(workload, lacks), margin))
    values = from_the_top(workload, {lack.cure[0]: _placeholder(workload, lack) for lack in lacks})
    where = f"Among the values of {address}:"
    if _is_helm_release(workload):
        return hcl_snippet({"set": [{"name": path, "value": value} for path, value in values.items()]}, where)
    return f"# {where}\n" + "".join(yaml_lines(as_document(values), margin))


def needs_host_network(workload: Workload, lack: ImdsDependency) -> bool:
    return lack.cure[:1] == (workload.host_network_path,)


def _placeholder(workload: Workload, lack: ImdsDependency) -> NewValue:
    return VARIABLES[lack.id][0].upper() if lack.id in VARIABLES and not needs_host_network(workload, lack) else True


def _container_settings(workload: Workload, lacks: Sequence[ImdsDependency]) -> NewValue:
    settings: dict[str, list[NewValue]] = {}
    for lack in lacks:
        if lack.flag:
            settings.setdefault("args", []).append(f"{lack.flag}={_placeholder(workload, lack)}")
        elif lack.variable:
            settings.setdefault("env", []).append({"name": lack.variable, "value": _placeholder(workload, lack)})
    return settings or {"hostNetwork": True}


def _agent(case: FixCase, workload: Workload) -> Proposal:
    return Proposal(
        title=f"add the {AGENT} add-on",
        impact=no_node_impact(case),
        costs=["If the agent is installed some other way, the add-on conflicts with it; suppress the finding instead."],
        snippet=agent_snippet(workload.cluster),
        intent=POD_IDENTITY,
    )


def as_document(values: ChartValues) -> NewValue:
    return merge_all(nest(steps(path), value) for path, value in values.items())


def from_the_top(workload: Workload, values: ChartValues) -> ChartValues:
    """An umbrella chart takes the values of a dependency under its name."""
    prefix = "".join(step.replace(".", "\\.") + "." for step in workload.values_prefix)
    return {prefix + path: value for path, value in values.items()}


def _role_costs(assessment: Assessment, node: NodeSource, workloads: Sequence[Workload]) -> Iterator[str]:
    roles: dict[NodeRole, None] = {}
    for workload in workloads:
        # The workloads of one service account share one role.
        account = workload.namespace, workload.service_account
        sharing = [each for each in workloads if (each.namespace, each.service_account) == account and all(account)]
        wanted = wanted_rights(assessment, [(node, each) for each in sharing or [workload]])
        if wanted.is_enough:
            roles |= dict.fromkeys(wanted.roles)
            if workload.unbound_role:
                yield f"{workload.title} may need no new role: {workload.unbound_role}. Bind that one, or remove it."
            yield from _rights(workload, wanted)
            yield from _outside(workload, wanted)
            yield from _account(assessment, workload)
    yield from agent_costs(list(roles))
    survey = assessment.survey
    if not survey.has_agent(node.cluster) and (addon := survey.unknown_addon(node.cluster)):
        yield f"The patch adds no Pod Identity agent, since {addon.address} may be one. Make sure that it is."
    if any(not is_standard(policy) for role in roles for policy in role.policies):
        yield "The node role keeps its policies. Once this is applied, delete the attachments that no other pod needs."
    if not all(role.is_fully_known() for role in roles):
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
    for policy in wanted.carried:
        keys = (condition.key.known_text for each in policy.statements for condition in each.conditions)
        if tested := listed(key for key in keys if key.lower().startswith(_OF_THE_CALLER)):
            yield f"{policy.name} tests {tested}, which differs for the new role. Adapt that before the pods restart."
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
    calls = workload.actions.all if workload.actions else ("*",)
    used = (each.name for each in admitting if each.actions is None or shared_actions(each.actions, calls))
    if others := listed(name for name in used if name not in names):
        yield f"The node role is named in {others}. If {workload.title} relies on that, name its new role there too."


def _account(assessment: Assessment, workload: Workload) -> Iterator[str]:
    account = f"{workload.namespace}/{workload.service_account}"
    if workload.implied:
        yield f"The service account of {workload.title} is assumed to be its default, {account}; check that."
    elif workload.service_account == "default":
        yield f"Every pod that runs as {account} gets the role, in place of the node's."
    elif own := workload.manifest:
        users = assessment.once(_users_of_accounts, lambda: _users_of_accounts(assessment))
        names = users.get((workload.cluster, own.body.at("metadata", "namespace").text, workload.service_account), [])
        if others := listed((name for name in names if name != f"{own.kind}/{own.name}"), most=3):
            yield f"The role replaces the node's for every pod that runs as {account}, so also for {others}."


def _users_of_accounts(assessment: Assessment) -> Mapping[Hashable, list[str]]:
    """The Deployments and the like, by their cluster, namespace and service account."""
    users: dict[Hashable, list[str]] = defaultdict(list)
    objects = assessment.survey.objects
    for each in objects.with_pods():
        if not each.body.at("metadata", "ownerReferences").is_given:
            key = objects.cluster_of(each), each.body.at("metadata", "namespace").text, account_of(each.body).text
            users[key].append(f"{each.kind}/{each.name}")
    return users
