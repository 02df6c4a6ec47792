"""Node sources of every kind, each with its effective IMDS settings."""

from checker.eks.clusters import Clusters
from checker.eks.model import Infrastructure, NodeSource
from checker.eks.nodes.auto_mode import auto_mode_clusters
from checker.eks.nodes.eksctl import eksctl_groups
from checker.eks.nodes.karpenter import node_classes
from checker.eks.nodes.kops import instance_groups
from checker.eks.nodes.managed import managed_groups
from checker.eks.nodes.self_managed import self_managed_groups

CLUSTER_TYPES = ("aws_eks_cluster", "awscc_eks_cluster")
GROUP_TYPES = ("aws_eks_node_group", "awscc_eks_nodegroup", "aws_autoscaling_group")
NODE_TYPES = frozenset({*CLUSTER_TYPES, *GROUP_TYPES})
_READERS = (managed_groups, self_managed_groups, auto_mode_clusters, node_classes, instance_groups, eksctl_groups)


def node_sources(infrastructure: Infrastructure, clusters: Clusters) -> list[NodeSource]:
    """Node sources that the change removes are included, since they show what ran before."""
    return [node for reader in _READERS for node in reader(infrastructure, clusters)]
