"""Resources of the awscc provider, with their arguments under the names that the aws provider uses."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import Graph, Lazy, Resource, Value


class _AwsEquivalent(Struct, frozen=True):
    usual_type: str
    renamed: dict[str, str] = {}
    """By the aws provider's name."""
    nested_in: str = ""
    """An argument whose entries the aws provider has at the top."""


_TWINS = {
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
_AWSCC_TYPES = {twin.usual_type: type_name for type_name, twin in _TWINS.items()}
_REMEDIES = frozenset(
    {
        "aws_ec2_instance_metadata_defaults",
        "aws_eks_fargate_profile",
        "aws_eks_pod_identity_association",
        "kubernetes_annotations",
        "kubernetes_env",
    }
)
"""These types can excuse a finding. A placeholder must not, since it may turn out to have no instance."""


def of_type(graph: Graph, type_name: str) -> Iterator[Resource]:
    """The instances of one of the aws provider's types, and those of its twin."""
    yield from (each for each in graph.of_type(type_name) if not (each.placeholder_for and type_name in _REMEDIES))
    if type_name in _AWSCC_TYPES:
        yield from map(translated, graph.of_type(_AWSCC_TYPES[type_name]))


def is_translated(resource: Resource) -> bool:
    return resource.type in _TWINS


def translated(resource: Resource) -> Resource:
    """Any other resource is left as it is."""
    twin = _TWINS.get(resource.type)
    if twin is None:
        return resource
    values = _renamed(resource.values, twin)
    configured = [name for name in values.entries if _is_configured(resource, values, twin, name)]
    return replace(resource, values=values, before=_renamed(resource.before, twin), configured=configured)


def _is_configured(resource: Resource, values: Value, twin: _AwsEquivalent, name: str) -> bool:
    if name in resource.values.at(twin.nested_in).entries:
        return values.at(name).is_surely_given
    return twin.renamed.get(name, name) in resource.configured


def _renamed(values: Value, twin: _AwsEquivalent) -> Value:
    if not values.entries:
        return values
    nested = values.at(twin.nested_in)
    usual_names = {own: usual for usual, own in twin.renamed.items()}
    names = [usual_names.get(name, name) for name in values.entries if name != twin.nested_in]

    def value_of(name: str) -> Value:
        return values.at(twin.renamed.get(name, name)) if name in names else nested.at(name)

    return replace(values, data=Lazy(dict.fromkeys([*names, *nested.entries]), value_of, nested.at))
