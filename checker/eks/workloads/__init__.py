"""The workloads of each cluster: what they take from IMDS, and where they can run."""

from checker.eks.workloads.model import ImdsDependency, Network, NodeRole, Presence, RolePolicy, Workload
from checker.eks.workloads.node_roles import ATTACHMENTS
from checker.eks.workloads.survey import Survey
from checker.kubernetes import typed

__all__ = [
    "RESOURCE_TYPES",
    "ImdsDependency",
    "Network",
    "NodeRole",
    "Presence",
    "RolePolicy",
    "Survey",
    "Workload",
]

RESOURCE_TYPES = frozenset(
    {
        "aws_efs_access_point",
        "aws_efs_file_system",
        "aws_efs_mount_target",
        "aws_eks_access_entry",
        "aws_eks_access_policy_association",
        "aws_eks_addon",
        "aws_eks_fargate_profile",
        "aws_eks_pod_identity_association",
        "aws_iam_instance_profile",
        "aws_iam_policy",
        "aws_iam_role",
        "data.aws_efs_file_system",
        "data.aws_iam_policy",
        "data.aws_iam_policy_document",
        "data.aws_iam_role",
        "helm_release",
        "kubernetes_annotations",
        "kubernetes_config_map_v1_data",
        "kubernetes_env",
        *ATTACHMENTS,
        *(type_name for type_names in typed.TYPES.values() for type_name in type_names),
    }
)
"""Every Terraform type that a survey reads."""
