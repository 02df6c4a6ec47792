"""The strategies that change the nodes: `launch-template` opens IMDS to pods, and `pin` keeps it closed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from checker.common.words import count, listed
from checker.edits.operations import Put
from checker.edits.values import Code, NewBlock, nest, quoted, yaml_lines
from checker.eks.model import Imds, NodeSource
from checker.eks.nodes.options import KUBERNETES_NAMES, TERRAFORM_NAMES, Option, Wanted
from checker.eks.verdicts import Verdict
from checker.fixes.intents import IMDS_OPTIONS, NEW_TEMPLATE, SUCCESSION, TEMPLATE_VERSION, Intent
from checker.fixes.nodes import conflicts, new_template, settings
from checker.fixes.nodes.replacement import REPLACES, WITHOUT_PATCH, succession
from checker.fixes.nodes.snippets import lacks_template, metadata_options, module_snippet, template_snippet
from checker.fixes.nodes.template_version import follow_template
from checker.fixes.proposals import Candidate, FixCase, FixContext, Proposal, hcl_snippet, no_node_impact, refusing
from checker.fixes.workloads.choice import calling_without_token, needs_token, why_opening_is_no_cure
from checker.graph import UNSET
from checker.terraform.source.slots import data_slot

if TYPE_CHECKING:
    from checker.fixes.nodes.instances import AmiTypes

_OPENS = "Every pod on these nodes can then use the node role. Checkov's CKV_AWS_341 objects to that, so skip it here."
_SSH_GOES = "EKS's SSH rule goes with remote_access; allow port 22 in a security group if you still need it."
_OWN_COPY = Intent(adds=("aws_launch_template",)) | SUCCESSION
"""A group whose template also serves others gets a copy of it, which replaces the group."""
_ENDS_IMDSV1 = "Tokens are optional today and will be required. That breaks IMDSv1 clients, such as old SDKs."


def launch_template(context: FixContext, case: FixCase) -> Proposal | None:
    verdict = case.verdict
    if verdict is None or verdict.node.traits.is_locked:
        return None
    node = verdict.node
    if case.is_about("template_conflict") and node.conflicts:
        return _resolve(context, node)
    if case.is_about("stale_template_version") and node.stale_template:
        return _follow(context, node)
    wanted = _wanted(verdict)
    proposal = change_options(context, node, wanted)
    if verdict.outcome == "disabled":
        proposal = _turning_on(node, proposal)
    costs = []
    if "hop_limit" in wanted and node.imds.hop_limit.value != wanted["hop_limit"]:
        costs.append(_OPENS)
    if any(imds and imds.tokens.value == "optional" for imds in (node.imds, node.before)):
        costs.append(ends_imdsv1(node))
    if case.is_about("verdict"):
        costs += why_opening_is_no_cure(verdict)
    if tokenless := calling_without_token(verdict):
        if verdict.outcome == "workload-breaks" and len(tokenless) == len(verdict.relying):
            title = f"make the call fetch a token first, and {proposal.title}"
            proposal = replace(proposal, title=title, candidates=refusing(needs_token(tokenless)))
        else:
            costs.append(f"This is no cure for all pods: {needs_token(tokenless)}.")
    return with_costs(proposal, costs)


def change_options(context: FixContext, node: NodeSource, wanted: Wanted) -> Proposal:
    """Sets the IMDS options. If that replaces the group, its successor is created first."""
    proposal = set_options(context, node, wanted, node.imds)
    return _replacing(context, node, proposal) if lacks_template(node) else proposal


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


def _turning_on(node: NodeSource, proposal: Proposal) -> Proposal:
    proposal = replace(proposal, title="turn the endpoint on")
    if node.traits.has_endpoint_option:
        return proposal
    snippet = hcl_snippet({"metadata_options": NewBlock(metadata_options({"endpoint": "enabled"}))})
    reason = f"kOps generates this file from InstanceGroup {node.entry.known_text}, and never turns the endpoint off"
    reason += "; undo whatever changed it afterwards"
    return replace(proposal, snippet=snippet, language="hcl", candidates=refusing(reason))


def with_costs(proposal: Proposal, costs: list[str]) -> Proposal:
    """Also on the candidates that state costs of their own."""
    candidates = (replace(each, costs=[*each.costs, *costs]) if each.costs else each for each in proposal.candidates)
    return replace(proposal, costs=[*proposal.costs, *costs], candidates=candidates)


def _replacing(context: FixContext, node: NodeSource, proposal: Proposal) -> Proposal:
    """Makes a proposal whose edits replace the group create the successor first."""
    if node.change == "new":
        return replace(proposal, impact="")

    def candidates() -> Iterator[Candidate]:
        context.tracer(node.graph)  # a plan without source is refused here
        successor = succession(context, node)
        for each in proposal.candidates:
            operations = [*each.operations, *successor.operations]
            yield replace(each, operations=operations, costs=[*successor.costs, *proposal.costs])

    costs = [*WITHOUT_PATCH, *proposal.costs]
    return replace(proposal, impact=REPLACES, costs=costs, intent=proposal.intent | SUCCESSION, candidates=candidates())


def _resolve(context: FixContext, node: NodeSource) -> Proposal:
    costs = [_SSH_GOES] if any(conflict.path == ("remote_access",) for conflict in node.conflicts) else []
    rolls = node.change != "new" and not conflicts.replaces_group(node)
    proposal = Proposal(
        title="; ".join(dict.fromkeys(conflicts.title(node, conflict) for conflict in node.conflicts)),
        impact=node.traits.roll_out_impact if rolls else "",
        costs=[node.traits.roll_out] if rolls else costs,
        snippet="".join(f"# {conflict.summary}: {conflict.advice}\n" for conflict in node.conflicts),
        intent=conflicts.intent(node),
        candidates=conflicts.candidates(context, node),
    )
    return _replacing(context, node, proposal) if conflicts.replaces_group(node) else proposal


def _wanted(verdict: Verdict) -> Wanted:
    hops = verdict.node.imds.hop_limit
    wanted: dict[Option, int | str] = {"endpoint": "enabled", "tokens": "required"}
    # Turning the endpoint on is no reason to undo a limit that was chosen.
    if not (verdict.outcome == "disabled" and hops.chosen and not verdict.relying):
        wanted["hop_limit"] = max(verdict.hops_needed, hops.value if isinstance(hops.value, int) else 0)
    return wanted


def _follow(context: FixContext, node: NodeSource) -> Proposal:
    def candidates() -> Iterator[Candidate]:
        yield Candidate(follow_template(context, node))

    assert node.template is not None
    return Proposal(
        title="make the group follow the template's latest version",
        impact="rolls the nodes",
        costs=[node.traits.roll_out],
        snippet=hcl_snippet({"version": Code(f"aws_launch_template.{node.template.name}.latest_version")}),
        intent=TEMPLATE_VERSION,
        candidates=candidates(),
    )


def set_options(
    context: FixContext,
    node: NodeSource,
    wanted: Wanted,
    now: Imds,
    ami_types: AmiTypes | None = None,
) -> Proposal:
    """`now` are the present settings. A group without a template is replaced, and the caller must handle that."""
    hops, is_new = wanted.get("hop_limit"), node.change == "new"
    if lacks_template(node):
        has_key = node.resource is not None and node.resource.values.at("remote_access").is_given
        return Proposal(
            title=f"add a launch template with hop limit {hops}",
            costs=[_SSH_GOES] if has_key else [],
            snippet=module_snippet(node, wanted) or template_snippet(node, wanted),
            intent=IMDS_OPTIONS | NEW_TEMPLATE,
            candidates=_candidates(context, node, wanted, now, ami_types),
        )
    proposal = Proposal(
        title=f"set hop limit {hops}",
        impact="" if is_new else node.traits.roll_out_impact,
        costs=[] if is_new else [node.traits.roll_out],
        intent=IMDS_OPTIONS | _OWN_COPY,
        candidates=_candidates(context, node, wanted, now, ami_types),
    )
    if switch := node.traits.closing_switch:
        snippet = "".join(yaml_lines({switch: hops == 1}, ""))
        return replace(proposal, snippet=snippet, language="yaml", candidates=_switched(node, is_on=hops == 1))
    if node.traits.settings_path:
        return _in_yaml(proposal, node, wanted)
    template = node.template
    where = f"In {template.address}:" if template else "In its launch template:"
    block = hcl_snippet({"metadata_options": NewBlock(metadata_options(wanted))}, where)
    proposal = replace(proposal, snippet=module_snippet(node, wanted) or block)
    return proposal if template else replace(proposal, candidates=refusing("its launch template is not in this root"))


def _candidates(
    context: FixContext, node: NodeSource, wanted: Wanted, now: Imds, ami_types: AmiTypes | None
) -> Iterator[Candidate]:
    if node.resource:
        context.tracer(node.graph)  # a plan without source is refused here
    if lacks_template(node):
        yield from new_template.candidates(context, node, wanted, ami_types)
    else:
        yield from settings.settings_candidates(context, node, wanted, now)


def _in_yaml(proposal: Proposal, node: NodeSource, wanted: Wanted) -> Proposal:
    options = {KUBERNETES_NAMES[option]: value for option, value in wanted.items()}
    if not node.traits.has_endpoint_option:
        options.pop("httpEndpoint", None)
    proposal = replace(
        proposal, snippet="".join(yaml_lines(nest(node.traits.settings_path, dict(options)), "")), language="yaml"
    )
    if node.manifest:
        return proposal
    name = node.entry.known_text
    reason = (
        f"kOps generates this file; edit InstanceGroup {name} with `kops edit instancegroup`, and generate it again"
    )
    return replace(proposal, candidates=refusing(reason))


def _switched(node: NodeSource, *, is_on: bool) -> Iterator[Candidate]:
    if slot := data_slot(node.entry, (node.traits.closing_switch,)):
        yield Candidate([Put(slot, is_on)])


def pin(context: FixContext, case: FixCase) -> Proposal | None:
    if case.verdict is None or case.verdict.node.imds.hop_limit.value != 1:
        return None
    node = case.verdict.node
    is_bare = node.traits.is_managed_group and node.template is None
    wanted: Wanted = {"endpoint": "enabled", "tokens": "required", "hop_limit": 1} if is_bare else {"hop_limit": 1}
    proposal = replace(
        set_options(context, node, wanted, node.imds), title="write hop limit 1 down as a choice", impact="", costs=[]
    )
    if node.change == "new" or _is_hop_limit_written(node):
        return replace(proposal, impact=no_node_impact(case))
    reason = "writing it would replace running nodes; use no_imds_needed in hopcheck.toml instead"
    statement = f"# In hopcheck.toml:\nno_imds_needed = [{quoted(node.address)}]\n"
    return replace(proposal, snippet=statement, language="hcl", candidates=refusing(reason))


def _is_hop_limit_written(node: NodeSource) -> bool:
    """Karpenter, eksctl, kOps and some modules write their default into the template, so repeating it rolls nothing."""
    if node.manifest or node.traits.settings_path:
        return True
    options = node.template.values.block("metadata_options") if node.template else UNSET
    return options.at(TERRAFORM_NAMES["hop_limit"]).integer == 1
