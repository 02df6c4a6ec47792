"""The policies on node roles, which hint at what the pods do with them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from checker.eks.model import NodeSource
from checker.eks.workloads.model import Origin, RolePolicy
from checker.eks.workloads.objects import Objects
from checker.graph import UNSET, Graph, Resource, Value
from checker.kubernetes.releases import argument

ATTACHMENTS = {
    "aws_iam_role_policy_attachment": ("role", "policy_arn"),
    "aws_iam_policy_attachment": ("roles", "policy_arn"),
    "aws_iam_role_policy_attachments_exclusive": ("role_name", "policy_arns"),
    "aws_iam_role_policy": ("role", None),
}
"""The arguments that name the roles and the policies. An inline policy has no ARN."""

_HOST_POLICIES = {
    "AmazonEKSWorkerNodePolicy",
    "AmazonEKSWorkerNodeMinimalPolicy",
    "AmazonEC2ContainerRegistryPullOnly",
    "AmazonEC2ContainerRegistryReadOnly",
    "AmazonElasticContainerRegistryPublicReadOnly",
    "AmazonEKS_CNI_Policy",
    "AmazonEKS_CNI_IPv6_Policy",
    "AmazonSSMManagedInstanceCore",
    "AmazonSSMPatchAssociation",
    "AmazonEC2RoleforSSM",
}
_EKSCTL_POLICIES = {"ebs": "AmazonEBSCSIDriverPolicy", "efs": "AmazonEFSCSIDriverPolicy"}

Key = tuple[Graph | None, str]
"""A role: by its address within a root, or by its name anywhere."""
Attached = tuple[Graph, Resource, Value]
"""What attaches a policy, and the policy's ARN."""


class NodeRoles:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._policies: dict[NodeSource, list[RolePolicy]] = {}

    def policies(self, node: NodeSource) -> list[RolePolicy]:
        if node not in self._policies:
            found = {(policy.name, policy.origin.address): policy for policy in self._on(node)}
            self._policies[node] = [policy for policy in found.values() if policy.name not in _HOST_POLICIES]
        return self._policies[node]

    def pod_roles(self, graph: Graph | None, policies: tuple[str, ...], account: str) -> list[Resource]:
        """The roles of a root that are made for a workload: they have its policy or trust its service account."""
        found = []
        for role in graph.of_type("aws_iam_role") if graph else ():
            trust = _trust(graph, role) if graph and role.remains else "ec2.amazonaws.com"
            if "ec2.amazonaws.com" not in trust:
                attached = self._attached.get((graph, role.address), ())
                if f":{account}" in trust or any(_policy_name(*each) in policies for each in attached):
                    found.append(role)
        return found

    def _on(self, node: NodeSource) -> Iterator[RolePolicy]:
        if node.kind == "eksctl":
            yield from _eksctl_policies(node)
        keys = self._keys(node.graph, node.role) if node.role.is_given else []
        for graph, resource, arn in (each for key in keys for each in self._attached.get(key, ())):
            origin = replace(Origin.of_resource(graph, resource, node.cluster), span=resource.place(arn))
            yield RolePolicy(name=_policy_name(graph, resource, arn), arn=arn, resource=resource, origin=origin)

    def _keys(self, graph: Graph | None, role: Value) -> list[Key]:
        """The roles that a name or an ARN stands for, following instance profiles."""
        targets = [(graph, graph.get(ref.address)) for ref in role.refs] if graph else []
        declared = [(g, r) for g, r in targets if r and r.type in ("aws_iam_role", "aws_iam_instance_profile")]
        looked_up = (r.values.at("name").text for _, r in targets if r and r.type == "data.aws_iam_role")
        name = (role.text or next(looked_up, None) or "").rpartition("/")[2]
        if not declared and name:
            namesakes = self._by_name.get(name, [])
            declared = [each for each in namesakes if each[0] is graph] or (namesakes if len(namesakes) == 1 else [])
            if not declared:
                return [(graph, name)]
        keys: list[Key] = []
        for home, resource in declared:
            if resource.type == "aws_iam_role":
                keys.append((home, resource.address))
            elif (inner := resource.values.at("role")).text != name or inner.refs != role.refs:
                keys += self._keys(home, inner)
        return keys

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[Graph, Resource]]]:
        found: dict[str, list[tuple[Graph, Resource]]] = defaultdict(list)
        for type_name in ("aws_iam_role", "aws_iam_instance_profile"):
            for graph, resource, values in self._objects.resources(type_name):
                name = values.at("name").text or ""
                # A profile is often named after its role.
                if not any(home is graph for home, _ in found[name][-1:]):
                    found[name].append((graph, resource))
        return found

    @cached_property
    def _attached(self) -> dict[Key, list[Attached]]:
        found: dict[Key, list[Attached]] = defaultdict(list)
        for type_name, (roles, arns) in ATTACHMENTS.items():
            for graph, resource, values in self._objects.resources(type_name):
                for key in (key for role in _each(values.at(roles)) for key in self._keys(graph, role)):
                    found[key] += [(graph, resource, arn) for arn in (_each(values.at(arns)) if arns else [UNSET])]
        for graph, role, values in self._objects.resources("aws_iam_role"):
            # The state also lists here what other resources attach, and what this plan detaches.
            written = {"managed_policy_arns", "inline_policy"} if role.configured is None else role.configured
            if "managed_policy_arns" in written:
                found[graph, role.address] += [(graph, role, arn) for arn in values.at("managed_policy_arns").elements]
            if "inline_policy" in written and any(b.at("name").text for b in values.at("inline_policy").elements):
                found[graph, role.address].append((graph, role, UNSET))
        return found


def _each(value: Value) -> list[Value]:
    return value.elements or [value] * value.is_given


def _policy_name(graph: Graph, attachment: Resource, arn: Value) -> str:
    if arn.is_unset:
        named = attachment.values.at("inline_policy", 0) if attachment.type == "aws_iam_role" else attachment.values
        return named.at("name").text or attachment.name
    if "\ufffd" not in (name := arn.known_text.rpartition("/")[2]):
        return name
    for ref in arn.refs:
        if (policy := graph.get(ref.address)) and policy.type.endswith("aws_iam_policy"):
            written = (argument(policy, policy.values, field).text for field in ("name", "arn", "name_prefix"))
            return next((text.rpartition("/")[2] for text in written if text), policy.address)
    # A plan does not show the ARN when the partition in it is unknown, but the key often has the name.
    return attachment.key.rpartition("/")[2] if isinstance(attachment.key, str) else attachment.name


def _trust(graph: Graph, role: Resource) -> str:
    """The text of a role's trust policy, and of the document that it is made from."""
    policy = role.values.at("assume_role_policy")
    documents = (graph.get(ref.address) for ref in policy.refs if "aws_iam_policy_document" in ref.address)
    sources = [policy.encodes or policy, *(found.values.at("statement") for found in documents if found)]
    return " ".join(value.known_text for source in sources for value in source.walk())


def _eksctl_policies(node: NodeSource) -> Iterator[RolePolicy]:
    iam = node.entry.at("iam")
    origin = Origin(root=node.root, address=node.address, cluster=node.cluster, manifest=node.manifest, span=node.span)
    for arn in iam.at("attachPolicyARNs").elements:
        yield RolePolicy(name=arn.known_text.rpartition("/")[2], arn=arn, origin=replace(origin, span=arn.span))
    for name, switch in iam.at("withAddonPolicies").entries.items():
        if switch.boolean:
            policy = _EKSCTL_POLICIES.get(name, f"withAddonPolicies.{name}")
            yield RolePolicy(name=policy, origin=replace(origin, span=switch.key))
    if (inline := iam.at("attachPolicy")).is_given:
        yield RolePolicy(name="attachPolicy", origin=replace(origin, span=inline.key))
