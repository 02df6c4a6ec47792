"""Guesses from its call what a module holds, when it is not downloaded and has no stand-in."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Literal

from checker.common.patterns import regex
from checker.community.sources import ModuleSource, parse_source

Contents = Literal["nodes", "workloads", "unclear", "neither"]

# Words in a name. Other services and clouds have clusters, node pools and workers too.
_OTHER_CLOUDS = "aks|alicloud|azure|azurerm|cloudflare|digitalocean|gcp|gke|google|oci"
_OTHER_SERVICES = (
    "atlas|aurora|databricks|docdb|documentdb|ecs|elasticache|elasticsearch|emr|kafka|memorydb|mongodb|msk|neptune"
    "|opensearch|rds|redis|redshift|cassandra|scylla|hadoop|nomad|ec2.instances?"
)
_EKS = "eks[a-z]*|[a-z]*[a-df-z]eks"
_NODE_GROUPS = r"[a-z]*node.?(groups?|pools?|class(es)?)|nodes|workers|data.?plane|mng|karpenter|kops"
_CLUSTERS = f"{_EKS}|k8s|kube|kubernetes|cluster|node|worker"
_CLUSTER_LABELS = ("k8s", "kube", "kubernetes", "cluster")
_WORKLOADS = "helm|charts?|addons?|controller|driver|operator"
_PERMISSIONS = "iam|irsa|kms|oidc|policies|policy|rbac|roles?|sa|sg"
_SUPPORT = (
    f"{_PERMISSIONS}|account|acm|alarms?|alb|apigateway|athena|auth|backup|bastion|bucket|budgets?|capability"
    "|certificates?|cloudfront|cloudtrail|cloudwatch|cognito|data|database|db|dns|dynamodb|ecr|efs|endpoints"
    "|eventbridge|gateway|glue|guardduty|keys?|key.?pairs?|kinesis|label|lambda|mysql|network|networking|nlb|peering|postgres"
    "|access|tagging|teams?|tfe|postgresql|route53|s3|secrets?|security|ses|sns|sqs|ssm|sso|subnets?|tags|tfstate"
    "|users?|vpc|vpn|waf|zones?|kubeconfig|namespaces?|service.?accounts?"
)

# Arguments that only a module with nodes, or with add-ons or releases, takes.
_NODE_ARGUMENTS = (
    "node.?(groups?|pools?|class(es)?)|workers?.groups?|ami.(type|family)|kubelet|(eks|cluster).addons"
    "|(kubernetes|k8s|eks|karpenter).version"
)
_SIZE_ARGUMENTS = "instance.types?|(desired|min|max).(size|capacity)"
_COMPUTE_ARGUMENTS = "subnets?|vpc|instances?|nodes?|ami"
_WORKLOAD_ARGUMENTS = "helm|chart"
_NODE_VALUES = regex(
    r"AL2(023)?_(x86|ARM)_64|BOTTLEROCKET_(x86|ARM)_64|WINDOWS_(CORE|FULL)_\d+_x86_64"
    r"|al2023@|/etc/eks/bootstrap\.sh|node\.eks\.aws/|kind\W{1,20}EC2NodeClass"
)
_KEY = regex(r'(?<![\w-])([\w-]++)"?[ \t]*+[=:](?![=:])')
_NODE_KEYS = regex(
    r"(?m)^(\w*(node|worker)_(groups|pools)|(enable|create)_eks|eks_enabled|node_role_arn|capacity_type|taints"
    r"|(bootstrap|kubelet)_extra_args)$"
)


@lru_cache(maxsize=4096)
def mentions_kubernetes(text: str) -> bool:
    """Each environment of a root asks about the same files."""
    return bool(re.search(r"(?i)(?<![a-z])eks|kubernetes|kubelet|k8s|nodeadm", text))


def likely_contents(source: str, argument_names: Collection[str], label: str = "", text: str = "") -> Contents:
    """`label` is the name that the caller gives the module, and `text` holds the values of its arguments."""
    return _likely_contents(source, tuple(argument_names), label, text)


@lru_cache(maxsize=4096)  # each environment of a root, and each trial of a fix, asks about the same calls
def _likely_contents(source: str, argument_names: tuple[str, ...], label: str, text: str) -> Contents:
    parsed = parse_source(source)
    # The most specific part comes first: `eks-platform//modules/vpc` is a network.
    parts = [*reversed(parsed.subfolder.split("/")), *_package_names(source, parsed)]
    if _NODE_VALUES.search(text):
        return "nodes"
    if _is_for_another_platform(parts, label, argument_names):
        return "neither"
    named: Contents = next((found for found in map(_named_contents, parts) if found != "unclear"), "unclear")
    labelled = _named_contents(label)
    if labelled == "nodes" and not (label in _CLUSTER_LABELS or _mentions(f"{_EKS}|{_NODE_GROUPS}", label)):
        # Many modules are labelled after the cluster that they serve.
        labelled = "nodes" if _mentions(_COMPUTE_ARGUMENTS, *argument_names) else "unclear"
    if named == "nodes" or (named == "unclear" and labelled == "nodes"):
        return "nodes"
    names_cluster = _mentions("eks|cluster.name", *argument_names)
    if not _mentions(_PERMISSIONS, *parts[:1]) or named != "neither":
        if _mentions(_NODE_ARGUMENTS, *argument_names):
            return "nodes"
        if names_cluster and _mentions(_SIZE_ARGUMENTS, *argument_names):
            return "nodes"
        if _mentions(_WORKLOAD_ARGUMENTS, *argument_names):
            return "workloads"
    if named != "unclear":
        return named
    if names_cluster and _mentions("cluster.(version|endpoint)", *argument_names):
        return "nodes"
    return "nodes" if labelled == "unclear" and _describes_nodes(argument_names, text) else labelled


def _is_for_another_platform(parts: list[str], label: str, argument_names: Collection[str]) -> bool:
    if _mentions(_EKS, *parts, label):
        return False
    if _mentions(f"{_OTHER_CLOUDS}|{_OTHER_SERVICES}", *parts) or _mentions(_OTHER_CLOUDS, label):
        return True
    # A group of nodes is often labelled for what runs on it.
    return _mentions(_OTHER_SERVICES, label) and not (
        _mentions("node.?(groups?|pools?)|k8s|kubernetes|karpenter", *parts)
        or _mentions("eks.managed|ami.type|kubelet", *argument_names)
    )


def _describes_nodes(argument_names: Collection[str], text: str) -> bool:
    """For a module whose names say nothing: the keys within its arguments may still describe nodes."""
    if "cluster_version" in argument_names and _mentions("subnets?|vpc", *argument_names):
        return True
    keys = [*argument_names, *_KEY.findall(text)]
    return bool(_NODE_KEYS.search("\n".join(keys))) or (mentions_kubernetes(text) and _mentions(_SIZE_ARGUMENTS, *keys))


@cache
def _named_contents(name: str) -> Contents:
    """`eks-cluster-with-vpc` names two things, and `role-for-eks` one."""
    words = re.split(r"-for-", _words(name))[0]
    found = {_last_noun(phrase) for phrase in re.split("-(?:with|and)-", words)}
    order: tuple[Contents, ...] = ("nodes", "workloads", "neither")
    return next((contents for contents in order if contents in found), "unclear")


def _last_noun(phrase: str) -> Contents:
    """The last noun says what the thing is: `eks-node-role` is a role, and `data-platform-eks` a cluster."""
    meanings: dict[str, Contents] = {
        _NODE_GROUPS: "nodes",
        _CLUSTERS: "nodes",
        _WORKLOADS: "workloads",
        _SUPPORT: "neither",
    }
    found = [(match.end(), contents) for words, contents in meanings.items() for match in _find(words, phrase)]
    last: Contents = max(found, key=lambda each: each[0], default=(0, "unclear"))[1]
    if last == "nodes" and re.match(f"(terraform-aws-)?({_PERMISSIONS})-", phrase):
        return "neither"
    if last == "workloads" and _find("karpenter|addons", phrase):
        return "nodes"  # these often bring node classes
    return last


@cache
def _words(name: str) -> str:
    """In lower case, with hyphens between the words of `EKSCluster` or `node_group`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_", "-", name).lower()


def _find(words: str, phrase: str) -> list[re.Match[str]]:
    return list(_pattern(words).finditer(phrase))


@cache
def _pattern(words: str) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z0-9])({words})(?![a-z])")


@lru_cache(maxsize=4096)
def _mentions(words: str, *names: str) -> bool:
    return bool(_pattern(words).search(" ".join(map(_words, names))))


def _package_names(source: str, parsed: ModuleSource) -> list[str]:
    """A repository's name, a registry module's name and provider, or a path's steps. A host or owner says nothing."""
    steps = parsed.package.split("/")
    if source.startswith("."):
        return steps[::-1]
    return ["-".join(steps[-2:]) if parsed.is_in_registry else steps[-1]]
