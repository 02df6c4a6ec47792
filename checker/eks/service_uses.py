"""What IAM's last-accessed report says of a node role: calls that the nodes themselves do not make."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

from checker.account.snapshot import ServiceUse, name_in
from checker.eks.model import NodeSource
from checker.eks.workloads import Presence, Survey

_RECENT = timedelta(days=30)
"""Counted back from the day of the report, so that a verdict does not change with the calendar."""

_NODE_SERVICES = {
    *("ec2", "eks", "sts"),  # nodeadm, the kubelet and the VPC CNI
    *("ecr", "ecr-public", "signin"),  # image pulls
    "eks-auth",  # the Pod Identity agent
    *("ssm", "ssmmessages", "ec2messages"),  # the Systems Manager agent
}
_CLOUDWATCH_SERVICES = {"cloudwatch", "logs", "xray"}


def uses_beyond_nodes(node: NodeSource, survey: Survey) -> list[ServiceUse]:
    """The last use of each service that points to a pod, the latest first."""
    cluster = node.cluster
    uses = [use for role in survey.role_names(node) for use in cluster.evidence.service_uses(role)] if cluster else []
    return _pointing_to_pods(uses, node, survey)


def unmatched_uses(node: NodeSource, survey: Survey) -> list[ServiceUse]:
    """If no report surely belongs to the node role, the uses in the reports that may."""
    evidence = survey.objects.infrastructure.evidence_of(node.cluster)
    uses, names = evidence.service_uses_in_account(), survey.role_names(node)
    if not uses or any(map(evidence.service_uses, names)):
        return []
    if names and not _is_only_profile_known(node, names, survey):
        return _pointing_to_pods([use for use in uses if use.role in names], node, survey)
    taken = {name for other in survey.nodes for name in survey.role_names(other)}
    declared = (role.values for _, role in survey.node_role(node).declarations)
    prefixes = tuple(each.at("name").known_prefix or each.at("name_prefix").known_prefix for each in declared)
    possible = [use for use in uses if use.role not in taken and use.role.startswith(prefixes or "")]
    return _pointing_to_pods(possible, node, survey)


def _is_only_profile_known(node: NodeSource, names: Sequence[str], survey: Survey) -> bool:
    """A profile that is made elsewhere is often named after its role, but need not be."""
    names_profile = node.kind == "self-managed" or node.entry.at("instanceProfile").is_given
    return names_profile and names == [name_in(node.role.known_text)] and not survey.node_role(node).declarations


def _pointing_to_pods(uses: Sequence[ServiceUse], node: NodeSource, survey: Survey) -> list[ServiceUse]:
    if not uses:
        return []
    reported = max(use.reported for use in uses)
    own = _NODE_SERVICES | (_CLOUDWATCH_SERVICES if _has_cloudwatch_agent(node, survey.on(node)) else set())
    recent = {use.service: use for use in sorted(uses, key=lambda use: use.last_used) if use.service not in own}
    return [use for use in reversed(recent.values()) if reported - use.last_used <= _RECENT]


def _has_cloudwatch_agent(node: NodeSource, presences: Sequence[Presence]) -> bool:
    """Whether the agent runs on the host or the host network, where it reaches IMDS at any hop limit."""
    workloads = (presence.workload for presence in presences if presence.runs and presence.workload.uses_node_role)
    user_data = node.boot.user_data
    texts = (user_data.encodes or user_data, *(content for _, content in node.boot.parts))
    return any("amazon-cloudwatch-agent" in text.known_text for text in texts) or any(
        each.pod.host_network is True and "CloudWatchAgentServerPolicy" in each.policy_names for each in workloads
    )
