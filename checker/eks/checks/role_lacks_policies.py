"""A node role without the rights that a node needs for itself."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from checker.common.words import listed
from checker.community import aws_eks, cloud_posse
from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import RolePolicy
from checker.eks.workloads.iam_policies import is_node_policy, shared_actions
from checker.eks.workloads.iam_roles import role_name
from checker.graph import Graph, Resource, Span

_ATTACHMENT = "aws_iam_role_policy_attachment"
_WORKER, _CNI = "AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy"
# From the EKS User Guide, "Amazon EKS node IAM role". Any policy that allows the same calls will do.
_NEEDS = {
    _WORKER: (("ec2:DescribeInstances", "eks:DescribeCluster"), "join the cluster"),
    "AmazonEC2ContainerRegistryPullOnly": (("ecr:GetAuthorizationToken", "ecr:BatchGetImage"), "pull images"),
    _CNI: (("ec2:Assign*Addresses",), "give pods addresses"),
}


@node_check("cannot_join", "Their role is made here, and lacks a policy that every node needs.")
def role_lacks_policies(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    if node.kind == "eksctl":
        return _of_eksctl_group(verdict)
    if node.kind not in ("managed", "self-managed", "karpenter"):
        return None
    role = verdict.survey.node_role(node)
    if len(role.declarations) != 1:
        return None
    graph, declared = role.declarations[0]
    policies = [each for each in role.policies if each.resource or each.name != _CNI or _gets_cni_policy(declared)]
    if any(policy.actions is None for policy in policies):
        return None
    lacking = _lacking(policies)
    # A role with none of them usually gets its policies somewhere else.
    if not lacking or (len(lacking) == len(_NEEDS) and not _is_bare(graph, declared, policies)):
        return None
    if not role.is_fully_known():
        return None
    if _CNI in lacking and _cni_may_do_without(verdict):
        lacking.remove(_CNI)
    if not lacking:
        return None
    is_sure = all(policy.is_aws_managed for policy in policies) and not _may_get_unread_policies(graph)
    attachments = (each.action for each in graph.of_type(_ATTACHMENT))
    return Fault(
        severity="error" if is_sure else "warning",
        summary=f"these nodes cannot {listed((_NEEDS[name][1] for name in lacking), 'or')}: "
        f"their role lacks {listed(lacking)}",
        span=declared.blame,
        caption=f"attach {listed(lacking)}",
        cause=(graph.root, declared.address),
        symptoms=(symptom_text("role-lacks-policies"),),
        likely=not is_sure,
        grounds=tuple(lacking),
        introduced=node.change and (node.change == "new" or declared.action == "create" or "delete" in attachments),
        cure=_attachments(graph, declared, policies, lacking) if is_sure else None,
    )


def _lacking(policies: Sequence[RolePolicy]) -> list[str]:
    provided = {action for policy in policies for action in _provided_by(policy.actions or ())}
    return [name for name, (needed, _) in _NEEDS.items() if not provided.issuperset(needed)]


@lru_cache(maxsize=256)  # most roles have the same few policies
def _provided_by(allowed: tuple[str, ...]) -> list[str]:
    return [action for needed, _ in _NEEDS.values() for action in needed if shared_actions(allowed, [action])]


def _of_eksctl_group(verdict: Verdict) -> Fault | None:
    """`attachPolicyARNs` replaces eksctl's default policies. It may still add those for ECR and the CNI."""
    arns, role = verdict.node.iam.at("attachPolicyARNs"), verdict.survey.node_role(verdict.node)
    policies = [each for each in role.policies if each.origin.manifest]
    if not arns.elements or any(policy.actions is None for policy in policies):
        return None
    if _WORKER not in (lacking := _lacking(policies)):
        return None
    is_sure = len(lacking) < len(_NEEDS) and all(policy.is_aws_managed for policy in policies)
    return Fault(
        severity="error" if is_sure else "warning",
        summary=f"these nodes cannot join the cluster: their role lacks {_WORKER}",
        span=arns.key or verdict.node.span,
        caption="this list replaces eksctl's default policies, so name them in it too",
        symptoms=(symptom_text("role-lacks-policies"),),
        likely=not is_sure,
    )


def _is_bare(graph: Graph, role: Resource, policies: Sequence[RolePolicy]) -> bool:
    """Whether the role is the control plane's, or the change detaches a policy that nodes need."""
    detached = (each.before for each in graph.of_type(_ATTACHMENT) if each.action == "delete")
    own = (
        each.at("policy_arn") for each in detached if role_name(graph, each.at("role")) == role.values.at("name").text
    )
    is_stripped = any(is_node_policy(arn.known_text.rpartition("/")[2]) for arn in own)
    return is_stripped or any(policy.name == "AmazonEKSClusterPolicy" for policy in policies)


def _attachments(graph: Graph, role: Resource, policies: Sequence[RolePolicy], lacking: Sequence[str]) -> Cure | None:
    """Adds attachments after the role. It must have one instance, and an attachment block for each policy."""
    attached = [each for each in policies if each.resource]
    arn_prefix = next((each.arn.text.partition(":policy/")[0] for each in attached if each.arn.text), None)
    is_one_by_one = all(each.resource and each.resource.type == _ATTACHMENT for each in attached)
    if not (role.span and role.span.file.owned and role.key is None and arn_prefix and is_one_by_one):
        return None
    file, end = role.span.file, role.span.end
    blocks = (
        f'\n\nresource "{_ATTACHMENT}" "{role.name}_{name}" {{\n'
        f'  role       = aws_iam_role.{role.name}.name\n  policy_arn = "{arn_prefix}:policy/{name}"\n}}'
        for name in lacking
    )
    added = "".join(blocks).replace("\n", file.newline)
    text = Span(file, end - 1, end)
    title = f"attach {listed(lacking)}"
    cure = Cure(title=title, graph=graph, resource=role, text=text, value=text.text + added, adds=(_ATTACHMENT,))
    return None if file.is_json else cure


def _gets_cni_policy(role: Resource) -> bool:
    """Whether the role's module attaches the CNI policy. Stand-ins do not model the standard policies."""
    return all(aws_eks.attaches_cni_policy(call) and cloud_posse.attaches_cni_policy(call) for call in role.calls[-1:])


def _cni_may_do_without(verdict: Verdict) -> bool:
    """Whether the VPC CNI has its own role or is replaced by another CNI. True also if the cluster is unknown."""
    cluster = verdict.node.cluster
    if not (cluster and cluster.resource) or verdict.node.imds.ami_family == "Windows":
        return True
    workloads = {presence.workload.id: presence.workload for presence in verdict.presences}
    cni = workloads.get("vpc-cni")
    is_left_out = cni is None and cluster.resource.values.at("bootstrap_self_managed_addons").boolean is False
    has_role = (cni and cni.role_origin) or verdict.survey.may_have_own_role(cluster, "aws-node", _CNI)
    is_given_one = cni and cni.resource and cni.resource.values.at("service_account_role_arn").is_given
    if cni is None and (seen := cluster.evidence.addon("vpc-cni")):
        has_role = has_role or bool(seen.role) or seen.has_pod_identity
    return bool(is_left_out or has_role or is_given_one or workloads.keys() & {"cilium-agent", "calico"})


def _may_get_unread_policies(graph: Graph) -> bool:
    """Whether the root calls a module that could not be read, and that may attach policies."""
    return any(gap.may_hold_nodes or "iam" in gap.address or "polic" in gap.address for gap in graph.unchecked(()))
