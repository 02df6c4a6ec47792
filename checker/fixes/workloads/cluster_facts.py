"""The details of a cluster that workloads and nodes need, and their Terraform expressions."""

from __future__ import annotations

from collections.abc import Mapping

from checker.edits.values import Code, NewValue

NAME = "cluster-name"
VARIABLES = {
    NAME: ("cluster_name", "eks_cluster_name", "eks_cluster_id", "cluster_id"),
    "vpc-id": ("vpc_id", "eks_vpc_id", "cluster_vpc_id"),
    "region": ("region", "aws_region"),
    "account-id": ("account_id", "aws_account_id"),
    "endpoint": ("cluster_endpoint", "eks_cluster_endpoint"),
    "certificate-authority": ("cluster_certificate_authority_data", "cluster_auth_base64", "cluster_ca_base64"),
    "service-cidr": ("cluster_service_cidr", "cluster_service_ipv4_cidr", "service_ipv4_cidr"),
    "service-ipv6-cidr": ("cluster_service_cidr", "cluster_service_ipv6_cidr", "service_ipv6_cidr"),
}
"""For each detail, the usual names of a module's variable for it."""
ClusterFacts = Mapping[str, NewValue]
"""Some of the keys of VARIABLES, each with its expression."""


def facts_of(written: str) -> ClusterFacts:
    """Of an `aws_eks_cluster` resource or data source."""
    return {
        NAME: Code(f"{written}.name"),
        "vpc-id": Code(f"{written}.vpc_config[0].vpc_id"),
        **facts_in_arn(f"{written}.arn"),
        "endpoint": Code(f"{written}.endpoint"),
        "certificate-authority": Code(f"{written}.certificate_authority[0].data"),
        "service-cidr": Code(f"{written}.kubernetes_network_config[0].service_ipv4_cidr"),
        "service-ipv6-cidr": Code(f"{written}.kubernetes_network_config[0].service_ipv6_cidr"),
    }


def facts_in_arn(arn: str) -> ClusterFacts:
    return {"region": Code(f'split(":", {arn})[3]'), "account-id": Code(f'split(":", {arn})[4]')}
