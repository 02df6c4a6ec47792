"""Nodes whose IMDS settings were chosen, but deserve a second look."""

from __future__ import annotations

from checker.common.words import listed
from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.reasons import (
    describe,
    explain_setting,
    has_doubtful_victims,
    is_likely,
    losses_of,
    peers_note,
    symptoms_of,
)
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import RolePolicy
from checker.eks.workloads.iam_policies import beyond_node_needs
from checker.graph import Note


@node_check("access_closed", "The change takes IMDS from running pods, by choice.")
def access_closed(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    imds, before = node.imds, node.before
    if not verdict.had_access or imds.pods_reach is not False or verdict.needs_none:
        return None
    # The other outcomes are errors of their own.
    if verdict.outcome not in ("closed", "undetermined"):
        return None
    if before and before.hop_limit.value == imds.hop_limit.value:
        span, caption = imds.tokens.span, describe("tokens", imds.tokens, before.tokens)
    else:
        span, caption = imds.hop_limit.span, describe("hop limit", imds.hop_limit, before.hop_limit if before else None)
    notes = list(verdict.survey.hints(node))
    if not (notes or any(presence.workload.uses_node_role for presence in verdict.doubtful)):
        notes.append(Note("hopcheck found no policy that suggests that a pod uses the node role"))
    if verdict.reachable_peers:
        notes.insert(0, peers_note(verdict))
    notes.append(Note("if no pod here needs IMDS, say so with no_imds_needed in hopcheck.toml"))
    return Fault(
        severity="warning", span=span, caption=caption, notes=tuple(notes), likely=is_likely(node), introduced=True
    )


@node_check("role_unreachable", "Nodes are closed by choice, and their role has rights for pods.")
def role_unreachable(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, survey = verdict.node, verdict.survey
    if verdict.outcome != "closed" or verdict.needs_none or node.traits.is_locked:
        return None
    # The change that closes the nodes has a warning of its own, which names the same policies.
    if access_closed.find(verdict, assessment) or not (policies := survey.spare_policies(node)):
        return None
    notes = [_policy_note(policy) for policy in policies]
    if open_nodes := [other.address for other in survey.sharing_role(node) if other.imds.pods_reach is not False]:
        notes.append(Note(f"pods on {listed(open_nodes, most=3)} can use the same role, so they may need these rights"))
    notes.append(Note("either a pod that uses the node role is about to fail, or these nodes do not need the rights"))
    is_added = any(policy.resource and policy.resource.action not in (None, "keep") for policy in policies)
    hops = node.imds.hop_limit
    return Fault(
        severity="note",
        span=hops.span,
        caption=describe("hop limit", hops, node.before.hop_limit if node.before else None),
        notes=tuple(notes),
        likely=is_likely(node),
        introduced=node.change and (is_added or node.before is None or node.before.pods_reach is not False),
    )


def _policy_note(policy: RolePolicy) -> Note:
    origin = policy.origin
    if policy.actions and not policy.is_aws_managed:
        return Note(f"{origin.address} allows {listed(beyond_node_needs(policy.actions), most=4)}", origin.span)
    return Note(f"{origin.address} puts {policy.name} on the node role", origin.span)


@node_check("overlay_too_far", "The overlay network needs a higher hop limit.")
def overlay_too_far(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, network = verdict.node, verdict.network
    if not (verdict.relying and node.imds.falls_short and node.imds.tokens.value == "required"):
        return None
    notes = [network.overlay, *(note for workload in verdict.relying for note in workload.notes), *node.notes]
    resources = (presence.workload.resource for presence in verdict.presences)
    changes_workloads = any(resource and resource.action not in (None, "keep") for resource in resources)
    return Fault(
        severity="warning",
        span=node.imds.hop_limit.span,
        caption="a tunnel is reported to cost one more hop, so this must be 3",
        cause=tuple(losses_of(verdict)),
        notes=tuple(filter(None, notes)),
        symptoms=symptoms_of(verdict),
        likely=network.overlay_likely or is_likely(node) or has_doubtful_victims(verdict),
        introduced=node.change and (node.introduced or changes_workloads),
    )


@node_check("imdsv1_chosen", "Tokens are optional by choice.")
def imdsv1_chosen(verdict: Verdict, assessment: Assessment) -> Fault | None:
    tokens = verdict.node.imds.tokens
    if tokens.value == "optional" and tokens.chosen:
        return Fault.of(explain_setting(verdict.node, "tokens"), "note")
    return None


@node_check("open_unneeded", "Pods reach IMDS, and no known workload needs it.")
def open_unneeded(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    if not node.imds.pods_reach or verdict.relying or verdict.doubtful or verdict.survey.hints(node):
        return None
    return Fault.of(explain_setting(node, "hop_limit"), "note")
