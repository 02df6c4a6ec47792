"""Resources of the awscc provider, with their arguments under the names that the aws provider uses."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import Graph, Lazy, Resource, Value


class _AwsEquivalent(Struct, frozen=True):
    aws_type: str
    renamed: dict[str, str] = {}
    """The awscc name for each name of the aws provider."""
    nested_in: str = ""
    """An argument whose entries the aws provider has at the top."""


_EQUIVALENTS = {
    "awscc_eks_cluster": _AwsEquivalent("aws_eks_cluster", {"vpc_config": "resources_vpc_config"}),
    "awscc_eks_nodegroup": _AwsEquivalent(
        "aws_eks_node_group",
        {"node_group_name": "nodegroup_name", "node_role_arn": "node_role", "subnet_ids": "subnets", "taint": "taints"},
    ),
    "awscc_eks_addon": _AwsEquivalent("aws_eks_addon", {"pod_identity_association": "pod_identity_associations"}),
    "awscc_eks_pod_identity_association": _AwsEquivalent("aws_eks_pod_identity_association"),
    "awscc_ec2_launch_template": _AwsEquivalent(
        "aws_launch_template",
        {
            "id": "launch_template_id",
            "name": "launch_template_name",
            "latest_version": "latest_version_number",
            "default_version": "default_version_number",
        },
        nested_in="launch_template_data",
    ),
}
_AWSCC_TYPES = {equivalent.aws_type: type_name for type_name, equivalent in _EQUIVALENTS.items()}
_REMEDIES = frozenset(
    {
        "aws_ec2_instance_metadata_defaults",
        "aws_eks_fargate_profile",
        "aws_eks_pod_identity_association",
        "kubernetes_annotations",
        "kubernetes_env",
    }
)
"""A resource of these types can clear a finding. A placeholder must not, since it may have no instance."""


def of_type(graph: Graph, type_name: str) -> Sequence[Resource]:
    """The instances of one of the aws provider's types, and of the matching awscc type."""
    found = graph.of_type(type_name)
    if found and type_name in _REMEDIES:
        found = [each for each in found if not each.placeholder_for]
    return [*found, *map(translated, graph.of_type(_AWSCC_TYPES[type_name]))] if type_name in _AWSCC_TYPES else found


def is_translated(resource: Resource) -> bool:
    return resource.type in _EQUIVALENTS


def translated(resource: Resource) -> Resource:
    """Any other resource is left as it is."""
    equivalent = _EQUIVALENTS.get(resource.type)
    if equivalent is None:
        return resource
    values = _renamed(resource.values, equivalent)
    configured = [name for name in values.entries if _is_configured(resource, values, equivalent, name)]
    return replace(resource, values=values, before=_renamed(resource.before, equivalent), configured=configured)


def _is_configured(resource: Resource, values: Value, equivalent: _AwsEquivalent, name: str) -> bool:
    if name in resource.values.at(equivalent.nested_in).entries:
        return values.at(name).is_surely_given
    return equivalent.renamed.get(name, name) in resource.configured


def _renamed(values: Value, equivalent: _AwsEquivalent) -> Value:
    if not values.entries:
        return values
    nested = values.at(equivalent.nested_in)
    aws_names = {own: aws for aws, own in equivalent.renamed.items()}
    names = [aws_names.get(name, name) for name in values.entries if name != equivalent.nested_in]

    def value_of(name: str) -> Value:
        return values.at(equivalent.renamed.get(name, name)) if name in names else nested.at(name)

    return replace(values, data=Lazy(dict.fromkeys([*names, *nested.entries]), value_of, nested.at))
