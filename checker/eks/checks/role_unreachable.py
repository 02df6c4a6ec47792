"""Rights on the role of closed nodes, which no pod there can use."""

from __future__ import annotations

from checker.common.words import listed
from checker.eks.checks import node_check
from checker.eks.checks.access_closed import access_closed
from checker.eks.faults import Fault
from checker.eks.reasons import (
    describe,
    is_likely,
)
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import RolePolicy
from checker.eks.workloads.iam_policies import beyond_node_needs
from checker.graph import Note


@node_check("role_unreachable", "Nodes are closed by choice, and their role has rights for pods.")
def role_unreachable(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, survey = verdict.node, verdict.survey
    if verdict.outcome != "closed" or verdict.needs_no_imds or node.traits.is_locked:
        return None
    # The change that closes the nodes has a warning of its own, which names the same policies.
    if access_closed.find(verdict, assessment) or not (policies := survey.spare_policies(node)):
        return None
    notes = [_policy_note(policy) for policy in policies]
    if open_nodes := [other.address for other in survey.sharing_role(node) if other.imds.pods_reach is not False]:
        notes.append(Note(f"pods on {listed(open_nodes, most=3)} can use the same role, so they may need these rights"))
    notes.append(Note("either a pod that uses the node role is about to fail, or these nodes do not need the rights"))
    is_added = any(policy.resource and policy.resource.is_changed for policy in policies)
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
