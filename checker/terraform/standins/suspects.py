"""Whether a module that is neither downloaded nor has a stand-in is worth listing as unchecked."""

from __future__ import annotations

import re
from collections.abc import Collection

from checker.terraform.standins.sources import parse_source

# Arguments that only a module with nodes, a cluster or releases of its own takes.
_TELLING_ARGUMENT = (
    r"(^|_)(node_?(groups?|pools?|class(es)?)|workers?_groups?|ami_type|eks_addons|cluster_addons"
    r"|kubelet|helm|chart)(_|$)|^(kubernetes|k8s|eks|karpenter)_version$"
)
# Words in a module's name. The first kind settles it, the second acquits, the third is suspicious.
_NODE_WORDS = frozenset({"nodegroup", "nodegroups", "nodepool", "nodepools", "nodes", "workers", "helm", "addons"})
_OTHER_WORDS = frozenset(
    """
    acm alb aurora auth backup bucket cloudfront cloudtrail cloudwatch dns docdb documentdb dynamodb ecr ecs
    elasticache elasticsearch emr iam irsa kafka kms label lambda memorydb msk network networking nlb oidc opensearch
    policies policy rds redis redshift role roles route53 s3 secrets security sg sns sqs ssm subnet subnets tags vpc waf
    aks azure azurerm gcp gke google
    """.split()  # noqa: SIM905
)
_CLUSTER_WORDS = frozenset({"eks", "k8s", "kubernetes", "karpenter", "kops", "cluster", "node", "worker", "addon"})


def may_hold_nodes(source: str, argument_names: Collection[str]) -> bool:
    """Whether the module may declare a cluster, nodes or add-ons, going by its name and its arguments."""
    if any(re.search(_TELLING_ARGUMENT, name) for name in argument_names):
        return True
    parsed = parse_source(source)
    # The most specific part decides: `eks-platform//modules/vpc` is a network.
    for part in (*reversed(parsed.subfolder.split("/")), _package_name(parsed.package)):
        words = set(re.split(r"[^a-z0-9]+", part.lower()))
        if words & _NODE_WORDS:
            return True
        if words & _OTHER_WORDS:
            return False
        if words & _CLUSTER_WORDS:
            return True
    names = set(argument_names)
    names_cluster = any(re.search(r"(^|_)(eks|cluster_(name|version|endpoint))(_|$)", name) for name in names)
    return names_cluster and bool(names & {"instance_type", "instance_types", "cluster_version", "cluster_endpoint"})


def _package_name(package: str) -> str:
    """A repository's name, or a registry module's name and provider. The host and the owner say nothing."""
    steps = package.split("/")
    in_registry = len(steps) in (3, 4) and steps[-1].isalpha() and (len(steps) == 4 or "." not in steps[0])
    return "-".join(steps[-2:]) if in_registry else steps[-1]
