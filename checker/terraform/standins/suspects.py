"""Whether a module that is neither downloaded nor has a stand-in is worth listing as unchecked."""

from __future__ import annotations

import re
from collections.abc import Collection

from checker.terraform.standins.sources import parse_source

# Words in a module's name. Other services and clouds have clusters, node pools and workers too.
_OTHER_PLATFORMS = (
    "aks|alicloud|aurora|azure|azurerm|digitalocean|docdb|documentdb|ecs|elasticache|elasticsearch|emr|gcp|gke|google"
    "|kafka|memorydb|msk|oci|opensearch|rds|redis|redshift"
)
_NODES = "nodegroups?|nodepools?|nodes|helm|addons"
_SUPPORT = (
    "acm|alb|auth|backup|bucket|capability|data|dynamodb|ecr|iam|irsa|kms|label|lambda|network|networking|nlb|oidc"
    "|policies|policy|roles?|route53|s3|security|sg|sns|sqs|subnets?|tags|vpc"
)
_CLUSTERS = "eks|k8s|kubernetes|karpenter|kops|cluster|node|workers?|addon"

# Arguments that only a module with nodes, add-ons or releases of its own takes.
_TELLING_ARGUMENTS = (
    "node_?(groups?|pools?|class(es)?)|workers?_groups?|ami_type|(eks|cluster)_addons|kubelet|helm|chart"
    "|(kubernetes|k8s|eks|karpenter)_version"
)


def may_hold_nodes(source: str, argument_names: Collection[str]) -> bool:
    """Whether the module may declare a cluster, nodes or add-ons, going by its name and its arguments."""
    parsed = parse_source(source)
    parts = [*reversed(parsed.subfolder.split("/")), _package_name(parsed.package)]
    if _mentions(_OTHER_PLATFORMS, *parts) and not _mentions("eks", *parts):
        return False
    if _mentions(_TELLING_ARGUMENTS, *argument_names):
        return True
    # The most specific part decides: `eks-platform//modules/vpc` is a network.
    for part in parts:
        for words, answer in ((_NODES, True), (_SUPPORT, False), (_CLUSTERS, True)):
            if _mentions(words, part):
                return answer
    names_cluster = _mentions("eks|cluster_name", *argument_names)
    return names_cluster and _mentions("instance_types?|cluster_(version|endpoint)", *argument_names)


def _mentions(words: str, *names: str) -> bool:
    return any(re.search(f"(?<![a-z0-9])({words})(?![a-z0-9])", name.lower()) for name in names)


def _package_name(package: str) -> str:
    """A repository's name, or a registry module's name and provider. The host and the owner say nothing."""
    steps = package.split("/")
    in_registry = len(steps) in (3, 4) and steps[-1].isalpha() and (len(steps) == 4 or "." not in steps[0])
    return "-".join(steps[-2:]) if in_registry else steps[-1]
