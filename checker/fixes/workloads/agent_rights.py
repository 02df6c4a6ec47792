"""Gives a node role the right with which the Pod Identity agent fetches credentials."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from checker.edits import NoPatchError
from checker.edits.operations import Declare, Operation
from checker.edits.values import Code, NewBlock
from checker.eks.model import Cluster
from checker.eks.workloads import NodeRole
from checker.eks.workloads.iam_policies import aws_policies
from checker.eks.workloads.iam_roles import referred
from checker.eks.workloads.rights import AGENT_ACTION, lacks_agent_action
from checker.fixes.context import FixContext
from checker.fixes.workloads.meta_arguments import environment_condition, following
from checker.fixes.workloads.new_resources import ATTACHMENT, INLINE, Permission, allowing
from checker.fixes.workloads.policy_references import in_partition
from checker.graph import Graph, Resource

_AGENT_POLICY = "AmazonEKSWorkerNodeMinimalPolicy"
"""It allows that one action alone."""


def agent_rights(context: FixContext, cluster: Cluster | None, roles: Sequence[NodeRole]) -> list[Operation]:
    lacking = (declared for role in roles if lacks_agent_action(role) for declared in role.declarations)
    return [
        context.once((_declare, role.span), partial(_declare, context, cluster, graph, role)) for graph, role in lacking
    ]


def _declare(context: FixContext, cluster: Cluster | None, graph: Graph, role: Resource) -> Declare:
    """Beside the role, with an instance for each of its own."""
    site, lack = context.site(graph, role), f"the node role {role.address} lacks {AGENT_ACTION}"
    if not site.block.span.file.owned:
        raise NoPatchError(f"{lack}, and is made by a module that is not yours; attach AmazonEKSWorkerNodePolicy")
    permission = Permission(INLINE, {"policy": allowing({"PodIdentityAgent": [AGENT_ACTION]})})
    if _lists_all(graph, role, "inline_policy", "aws_iam_role_policies_exclusive"):
        if _lists_all(graph, role, "managed_policy_arns", "aws_iam_role_policy_attachments_exclusive"):
            raise NoPatchError(f"{lack}, and its policies are listed exclusively; add the action to one")
        permission = Permission(ATTACHMENT, {"policy_arn": in_partition(aws_policies()[_AGENT_POLICY].arn, cluster)})
    arguments, clusters = following(site.block), {workload.cluster for workload in context.workloads}
    condition = environment_condition(
        context, graph, site.instance, cluster, lambda node: node in context.affected or node.cluster in clusters
    )
    entries = {
        **arguments.only_if(condition).for_iam,
        "role": Code(f"{role.type}.{role.name}{arguments.index}.name"),
        **permission.arguments,
    }
    name = context.free_name(site.instance.module, permission.type, f"{role.name}_pod_identity", role.span)
    return Declare(site.block, "resource", NewBlock(entries, (permission.type, name)))


def _lists_all(graph: Graph, role: Resource, argument: str, type_name: str) -> bool:
    """Terraform would take away again a policy that such a list lacks."""
    names = (each.values.at("role_name") for each in graph.of_type(type_name))
    return argument in role.configured or any(role in referred(graph, name, role.type) for name in names)
