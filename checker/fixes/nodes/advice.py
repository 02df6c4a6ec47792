"""Advice for node sources: `launch-template` opens IMDS to pods, `close` closes it, and `pin` keeps it closed."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from checker.common.words import count, listed
from checker.edits.values import Code, NewBlock, nest, quoted, yaml
from checker.eks.model import Conflict, NodeSource
from checker.eks.nodes.options import KUBERNETES_NAMES, TERRAFORM_NAMES, Option, Wanted
from checker.eks.verdicts import Assessment, Verdict
from checker.fixes.intents import IMDS_OPTIONS, NEW_TEMPLATE, SUCCESSION, TEMPLATE_VERSION, USER_DATA, Intent
from checker.fixes.nodes.snippets import (
    BUDGETS,
    REPLACES,
    SPREADS,
    SUFFIX,
    create_first_entries,
    disk_and_key,
    lacks_template,
    metadata_options,
    module_snippet,
    template_snippet,
)
from checker.fixes.proposals import NO_MORE_NODES, FixCase, Proposal, hcl_snippet, no_node_impact, rolling
from checker.fixes.workloads.choice import calling_without_token, needs_token, why_opening_is_no_cure
from checker.graph import UNSET

CLOSED: Wanted = {"tokens": "required", "hop_limit": 1}
NEEDS_A_DECISION = ("vpc_security_group_ids", "instance_types", "instance_requirements", "capacity_type")
_EQUIVALENTS = {
    "disk_size": "aws_launch_template.block_device_mappings",
    "remote_access": "aws_launch_template.key_name",
    "instance_market_options": "aws_eks_node_group.capacity_type",
}
_OPENS = "Every pod on these nodes can then use the node role. Checkov's CKV_AWS_341 objects to that, so skip it here."
_SSH_GOES = "EKS's SSH rule goes with remote_access; allow port 22 in a security group if you still need it."
_ENDS_IMDSV1 = "Tokens are optional today and will be required. That breaks IMDSv1 clients, such as old SDKs."
_OWN_COPY = Intent(adds=("aws_launch_template",)) | SUCCESSION
"""A group whose template also serves others gets a copy of it, which replaces the group."""
_ROLES_FIRST = "Pods outside the host network lose the node role. Apply their own roles first, in a separate change."
_NO_EVIDENCE = (
    "No report of the node role's use was read, so a pod that is not in these files may still rely on it. "
    "`hopcheck observe` fetches one, for --observed."
)
_DESTROYS_FIRST = (
    "Terraform destroys a group before it creates the next, unless it has create_before_destroy and a name prefix."
)


def launch_template(assessment: Assessment, case: FixCase) -> Proposal | None:
    verdict = case.verdict
    if verdict is None or verdict.node.traits.is_locked:
        return None
    node = verdict.node
    if case.is_about("template_conflict") and node.conflicts:
        return _resolve_conflicts(node)
    if case.is_about("stale_template_version") and node.stale_template:
        return _follow_template(node)
    wanted = opening_options(verdict)
    proposal = _change_options(node, wanted)
    if verdict.outcome == "disabled":
        proposal = _turn_endpoint_on(node, proposal)
    costs = list(proposal.more_costs)
    if "hop_limit" in wanted and node.imds.hop_limit.value != wanted["hop_limit"]:
        costs.append(_OPENS)
    if any(imds and imds.tokens.value == "optional" for imds in (node.imds, node.before)):
        costs.append(ends_imdsv1(node))
    if case.is_about("verdict"):
        costs += why_opening_is_no_cure(verdict)
    if tokenless := calling_without_token(verdict):
        if verdict.outcome == "workload-breaks" and len(tokenless) == len(verdict.relying):
            title = f"make the call fetch a token first, and {proposal.title}"
            proposal = replace(proposal, title=title, refusal=needs_token(tokenless))
        else:
            costs.append(f"This does not help every pod: {needs_token(tokenless)}.")
    return replace(proposal, more_costs=costs)


def opening_options(verdict: Verdict) -> Wanted:
    hops = verdict.node.imds.hop_limit
    wanted: dict[Option, int | str] = {"endpoint": "enabled", "tokens": "required"}
    # Turning the endpoint on is no reason to undo a limit that was chosen.
    if not (verdict.outcome == "disabled" and hops.chosen and not verdict.relying):
        wanted["hop_limit"] = max(verdict.hops_needed, hops.value if isinstance(hops.value, int) else 0)
    return wanted


def ends_imdsv1(node: NodeSource) -> str:
    """The cost of requiring tokens, with what `MetadataNoToken` has counted."""
    nodes = node.running.instances
    counts = node.running.evidence.tokenless_calls(nodes)
    if callers := sorted(filter(counts.get, counts), key=lambda instance: -counts[instance]):
        seen = f"{count(sum(counts.values()), 'call')} without a token, on {listed(callers, most=3)}"
        return f"{_ENDS_IMDSV1} CloudWatch counted {seen}; a current SDK makes those too, but only at hop limit 1."
    if counts:
        seen = f"{len(counts)} of {count(len(nodes), 'running node')}"
        return f"{_ENDS_IMDSV1} CloudWatch has data for {seen}, and counted no call without a token there."
    return _ENDS_IMDSV1


def _turn_endpoint_on(node: NodeSource, proposal: Proposal) -> Proposal:
    proposal = replace(proposal, title="turn the endpoint on")
    if node.traits.has_endpoint_option:
        return proposal
    snippet = hcl_snippet({"metadata_options": NewBlock(metadata_options({"endpoint": "enabled"}))})
    reason = f"kOps generates this file from InstanceGroup {node.entry.known_text}, and never turns the endpoint off"
    return replace(proposal, snippet=snippet, language="hcl", refusal=f"{reason}; undo whatever changed it afterwards")


def _change_options(node: NodeSource, wanted: Wanted) -> Proposal:
    proposal = options_proposal(node, wanted)
    return _replacing(node, proposal) if lacks_template(node) else proposal


def _replacing(node: NodeSource, proposal: Proposal) -> Proposal:
    """Adds what it costs to replace the group."""
    if node.change == "new":
        return proposal
    return replace(proposal, impact=REPLACES, costs=[_DESTROYS_FIRST], intent=proposal.intent | SUCCESSION)


def options_proposal(node: NodeSource, wanted: Wanted) -> Proposal:
    """A group that gets its first template is replaced. The caller must add that cost."""
    hops = wanted.get("hop_limit")
    if lacks_template(node):
        has_key = node.resource is not None and node.resource.values.at("remote_access").is_given
        return Proposal(
            title=f"add a launch template with hop limit {hops}",
            more_costs=[_SSH_GOES] if has_key else [],
            snippet=module_snippet(node, wanted) or template_snippet(node, wanted),
            intent=IMDS_OPTIONS | NEW_TEMPLATE,
        )
    proposal = rolling(node, Proposal(title=f"set hop limit {hops}", intent=IMDS_OPTIONS | _OWN_COPY))
    if switch := node.traits.closing_switch:
        return replace(proposal, snippet=yaml({switch: hops == 1}), language="yaml")
    if node.traits.settings_path:
        return _in_yaml(proposal, node, wanted)
    where = f"In {node.template.address}:" if node.template else "In its launch template:"
    block = hcl_snippet({"metadata_options": NewBlock(metadata_options(wanted))}, where)
    refusal = "" if node.template else "its launch template is not declared in this root; edit it where it is declared"
    return replace(proposal, snippet=module_snippet(node, wanted) or block, refusal=refusal)


def _in_yaml(proposal: Proposal, node: NodeSource, wanted: Wanted) -> Proposal:
    options = {KUBERNETES_NAMES[option]: value for option, value in wanted.items()}
    if not node.traits.has_endpoint_option:
        options.pop("httpEndpoint", None)
    proposal = replace(proposal, snippet=yaml(nest(node.traits.settings_path, dict(options))), language="yaml")
    if node.manifest:
        return proposal
    name = node.entry.known_text
    reason = (
        f"kOps generates this file; edit InstanceGroup {name} with `kops edit instancegroup`, and generate it again"
    )
    return replace(proposal, refusal=reason)


def _follow_template(node: NodeSource) -> Proposal:
    assert node.template is not None
    return Proposal(
        title="make the group follow the template's latest version",
        impact="rolls the nodes",
        costs=[node.traits.roll_out],
        snippet=hcl_snippet({"version": Code(f"aws_launch_template.{node.template.name}.latest_version")}),
        intent=TEMPLATE_VERSION,
    )


def _resolve_conflicts(node: NodeSource) -> Proposal:
    """Each argument that EKS refuses may be removed, and its equivalent may be added."""
    arguments = [conflict.path[0] for conflict in node.conflicts]
    refused = (f"{conflict.owner.type}.{conflict.path[0]}" for conflict in node.conflicts)
    intent = Intent(changes=(*refused, *filter(None, map(_EQUIVALENTS.get, arguments)))) | TEMPLATE_VERSION
    proposal = Proposal(
        title="; ".join(dict.fromkeys(_conflict_title(node, conflict) for conflict in node.conflicts)),
        more_costs=[_SSH_GOES] if "remote_access" in arguments else [],
        snippet="".join(f"# {conflict.summary}: {conflict.advice}\n" for conflict in node.conflicts),
        intent=intent | USER_DATA if "user_data" in arguments else intent,
    )
    return _replacing(node, proposal) if conflicts_replace_group(node) else rolling(node, proposal)


def conflicts_replace_group(node: NodeSource) -> bool:
    """Whether the fix changes the group's own arguments, and not just its template."""
    return any(c.owner is node.resource or c.path == ("instance_market_options",) for c in node.conflicts)


def _conflict_title(node: NodeSource, conflict: Conflict) -> str:
    argument = conflict.path[-1]
    if argument == "user_data":
        return "write user_data in the format that EKS needs"
    if conflict.path[0] == "instance_market_options":
        return "ask for Spot with capacity_type in place of instance_market_options"
    if argument in NEEDS_A_DECISION:
        return conflict.advice
    return f"move {argument} into the launch template" if must_move(node, argument) else f"remove {argument}"


def must_move(node: NodeSource, argument: str) -> bool:
    """Whether the group's argument has an equivalent that its template still lacks."""
    name = {"disk_size": "disk size", "remote_access": "SSH key"}.get(argument)
    return name is not None and not (node.template and disk_and_key(node)[name].is_given)


def pin(assessment: Assessment, case: FixCase) -> Proposal | None:
    node = case.node
    if node is None or node.imds.hop_limit.value != 1:
        return None
    proposal = options_proposal(node, pinned_options(node))
    proposal = replace(proposal, title="write hop limit 1 down as a choice", impact="", costs=[], more_costs=[])
    if node.change == "new" or _is_hop_limit_written(node):
        return replace(proposal, impact=no_node_impact(case))
    reason = "writing it would replace running nodes; use no_imds_needed in hopcheck.toml instead"
    statement = f"# In hopcheck.toml:\nno_imds_needed = [{quoted(node.address)}]\n"
    return replace(proposal, snippet=statement, language="hcl", refusal=reason)


def pinned_options(node: NodeSource) -> Wanted:
    is_bare = node.traits.is_managed_group and node.template is None
    return {"endpoint": "enabled", **CLOSED} if is_bare else {"hop_limit": 1}


def _is_hop_limit_written(node: NodeSource) -> bool:
    """Karpenter, eksctl, kOps and some modules write their default into the template, so repeating it rolls nothing."""
    if node.manifest or node.traits.settings_path:
        return True
    options = node.template.values.block("metadata_options") if node.template else UNSET
    return options.at(TERRAFORM_NAMES["hop_limit"]).integer == 1


def close(assessment: Assessment, case: FixCase) -> Proposal | None:
    """The engine passes only node sources that have no obstacle to closing."""
    if case.verdict is None:
        return None
    proposal = _change_options(case.verdict.node, CLOSED)
    return replace(proposal, more_costs=[*proposal.more_costs, *_closing_costs(case.verdict)])


def _closing_costs(verdict: Verdict) -> Iterator[str]:
    node, survey = verdict.node, verdict.survey
    yield _ROLES_FIRST
    if node.imds.tokens.value != "required":
        yield ends_imdsv1(node)
    running = (presence.workload for presence in verdict.presences if presence.runs is not False)
    if titles := [workload.title for workload in running if workload.reliance == "degrades"]:
        yield f"Without IMDS, {listed(titles)} can still run, but must guess some settings."
    if verdict.needs_no_imds:
        return
    yield from (f"Check this first: {hint.text}." for hint in survey.hints(node))
    if not any(node.running.evidence.service_uses(role) for role in survey.role_names(node)):
        yield _NO_EVIDENCE


def create_first(assessment: Assessment, case: FixCase) -> Proposal | None:
    """For a group that the change under review replaces."""
    node = case.node
    if node is None or node.resource is None or node.manifest:
        return None
    group = node.resource
    if node.change == "new":
        moved = NewBlock({"from": Code("OLD_ADDRESS"), "to": Code(group.address)})
        return Proposal(
            title="remove the old group in a later change",
            snippet=hcl_snippet({"moved": moved}, "If only its address changed:"),
            refusal="Terraform does not order two different resources; apply the new one first",
        )
    return Proposal(
        title="create the new group before the old one is destroyed",
        impact=NO_MORE_NODES,
        costs=(BUDGETS, SUFFIX, SPREADS),
        snippet=hcl_snippet(create_first_entries(group), f"In {group.address}, in the place of a fixed name:"),
        intent=SUCCESSION,
    )
