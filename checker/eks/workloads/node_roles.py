"""The policies on node roles, which hint at what the pods do with them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product

from msgspec import Struct
from msgspec.structs import replace

from checker.eks.model import Cluster, NodeSource
from checker.eks.workloads.iam_policies import allowed_actions, is_node_policy, one_or_many
from checker.eks.workloads.model import Origin, RolePolicy, are_rivals
from checker.eks.workloads.objects import ByCluster, Objects
from checker.graph import UNSET, Graph, Resource, Value
from checker.graph.value import HOLE

ATTACHMENTS = {
    "aws_iam_role_policy_attachment": ("role", "policy_arn"),
    "aws_iam_policy_attachment": ("roles", "policy_arn"),
    "aws_iam_role_policy_attachments_exclusive": ("role_name", "policy_arns"),
    "aws_iam_role_policy": ("role", None),
}
"""The arguments that name the roles and the policies. An inline policy has no ARN."""

_ROLE, _PROFILE = "aws_iam_role", "aws_iam_instance_profile"
_EKSCTL_POLICIES = {"ebs": "AmazonEBSCSIDriverPolicy", "efs": "AmazonEFSCSIDriverPolicy"}

Key = tuple[Graph | None, str]
"""A role: by its address within a root, or by its name anywhere."""
Attached = tuple[Graph, Resource, Value]
"""What attaches a policy, and the policy's ARN."""


class PodRole(Struct, frozen=True):
    """A role that no node uses."""

    resource: Resource
    trust: str
    policies: frozenset[str]


class NodeRoles:
    def __init__(self, objects: Objects, nodes: Sequence[NodeSource]) -> None:
        self._objects = objects
        self._nodes = nodes
        self._roles: dict[NodeSource, list[Key]] = {}
        self._policies: dict[NodeSource, list[RolePolicy]] = {}
        self._names: dict[tuple[Graph, str], dict[str, Resource]] = {}

    def policies(self, node: NodeSource) -> list[RolePolicy]:
        if node not in self._policies:
            found: dict[str, RolePolicy] = {}
            for policy in self._on(node):
                found.setdefault(policy.name, policy)
            self._policies[node] = [policy for policy in found.values() if not is_node_policy(policy.name)]
        return self._policies[node]

    def is_in_sight(self, node: NodeSource) -> bool:
        """Whether the role is declared here, and nothing that is not known may attach a policy to it."""
        if node.manifest and node.manifest.group == "eksctl.io":
            return not (node.iam.at("instanceRoleARN").is_given or node.iam.at("instanceProfileARN").is_given)
        keys = self._roles_of(node)
        is_declared = keys and all(graph and graph.get(address) for graph, address in keys)
        if not is_declared or any(graph in self._unsettled for graph, _ in keys):
            return False
        arns = (arn for key in keys for _, _, arn in self._attached(key))
        return not any(arn.is_unknown and not arn.refs and arn.known_fragments[-1] == "" for arn in arns)

    def sharing(self, node: NodeSource) -> list[NodeSource]:
        """The other node sources that have the same role."""
        others = (other for key in self._roles_of(node) for other in self._nodes_by_role[key])
        return [other for other in dict.fromkeys(others) if other is not node]

    def made_for(self, cluster: Cluster | None, policies: Iterable[str], account: str | None) -> list[PodRole]:
        """The roles that have one of a workload's policies, or trust its service account."""
        roles = self._pod_roles.within(cluster)
        return [role for role in roles if role.policies.intersection(policies) or f":{account} " in role.trust]

    def _on(self, node: NodeSource) -> Iterator[RolePolicy]:
        yield from _eksctl_policies(node)
        for graph, resource, arn in (each for key in self._roles_of(node) for each in self._attached(key)):
            origin = replace(Origin.of_resource(graph, resource, node.cluster), span=resource.place(arn))
            name, actions = _policy_name(graph, resource, arn), _policy_actions(graph, resource, arn)
            yield RolePolicy(name=name, arn=arn, actions=actions, resource=resource, origin=origin)

    def _roles_of(self, node: NodeSource) -> list[Key]:
        if node not in self._roles:
            self._roles[node] = self._find_roles(node)
        return self._roles[node]

    def _find_roles(self, node: NodeSource) -> list[Key]:
        graph = node.graph or (node.cluster.graph if node.cluster else None)
        # A profile is often named after its role.
        profiles = [] if self._declared(graph, node.role, _ROLE) else self._declared(graph, node.role, _PROFILE)
        keys = [key for home, profile in profiles for key in self._keys(home, profile.values.at("role"))]
        return keys or self._keys(graph, node.role)

    def _keys(self, graph: Graph | None, role: Value) -> list[Key]:
        if declared := self._declared(graph, role, _ROLE):
            return [(home, resource.address) for home, resource in declared]
        return [(graph, name)] if (name := _name(graph, role)) else []

    def _declared(self, graph: Graph | None, name: Value, type_name: str) -> list[tuple[Graph, Resource]]:
        """The roles or profiles that a name or an ARN stands for: by reference, else by its text."""
        if graph and (referred := _referred(graph, name, type_name)):
            return [(graph, resource) for resource in referred]
        if not (text := _name(graph, name)):
            return []
        if graph and (own := self._named_in(graph, type_name).get(text)):
            return [(graph, own)]
        namesakes = self._by_name.get((type_name, text), {})
        environment = graph.environment if graph else None
        found = [(home, role) for home, role in namesakes.items() if not are_rivals(home.environment, environment)]
        return found if len(found) == 1 else []

    def _named_in(self, graph: Graph, type_name: str) -> dict[str, Resource]:
        if (graph, type_name) not in self._names:
            named = ((each.values.at("name").text, each) for each in graph.of_type(type_name) if each.remains)
            self._names[graph, type_name] = {name: resource for name, resource in named if name}
        return self._names[graph, type_name]

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], dict[Graph, Resource]]:
        found: dict[tuple[str, str], dict[Graph, Resource]] = defaultdict(dict)
        for graph, type_name in product(self._objects.infrastructure.graphs, (_ROLE, _PROFILE)):
            for name, resource in self._named_in(graph, type_name).items():
                found[type_name, name][graph] = resource
        return found

    @cached_property
    def _nodes_by_role(self) -> dict[Key, list[NodeSource]]:
        found: dict[Key, list[NodeSource]] = defaultdict(list)
        for node in self._nodes:
            for key in self._roles_of(node):
                found[key].append(node)
        return found

    @cached_property
    def _unsettled(self) -> set[Graph]:
        """The roots with an attachment whose instances or whose role are not known."""
        graphs = self._objects.infrastructure.graphs
        found = {graph for graph in graphs if set(graph.unchecked(ATTACHMENTS)) - set(graph.unchecked(()))}
        for type_name, (roles, _) in ATTACHMENTS.items():
            for graph, _, values in self._objects.resources(type_name):
                if any(not role.refs and not self._keys(graph, role) for role in one_or_many(values.at(roles))):
                    found.add(graph)
        return found

    @cached_property
    def _pod_roles(self) -> ByCluster[PodRole]:
        of_nodes, found = self._nodes_by_role, []
        for graph, role, _ in self._objects.resources(_ROLE):
            if (graph, role.address) not in of_nodes and "ec2.amazonaws.com" not in (trust := _trust(graph, role)):
                policies = frozenset(_policy_name(*each) for each in self._attached((graph, role.address)))
                found.append((self._objects.clusters.of_resource(graph, role), PodRole(role, trust, policies)))
        return ByCluster(found)

    def _attached(self, key: Key) -> list[Attached]:
        graph, address = key
        attached = self._attachments.get(key, [])
        if graph and f"{_ROLE}." in address and (role := graph.get(address)) and role.remains:
            return [*attached, *((graph, role, arn) for arn in _own_policies(role))]
        return attached

    @cached_property
    def _attachments(self) -> dict[Key, list[Attached]]:
        found: dict[Key, list[Attached]] = defaultdict(list)
        for type_name, (roles, arns) in ATTACHMENTS.items():
            for graph, resource, values in self._objects.resources(type_name):
                for key in (key for role in one_or_many(values.at(roles)) for key in self._keys(graph, role)):
                    found[key] += [
                        (graph, resource, arn) for arn in (one_or_many(values.at(arns)) if arns else [UNSET])
                    ]
        return found


def _own_policies(role: Resource) -> list[Value]:
    """Unless they are configured, these arguments list what other resources attach, and what this plan detaches."""
    arns = role.values.at("managed_policy_arns").elements if "managed_policy_arns" in role.configured else []
    inline = role.values.at("inline_policy").elements if "inline_policy" in role.configured else []
    return [*arns, UNSET] if any(block.at("name").text for block in inline) else arns


def _referred(graph: Graph, value: Value, type_name: str) -> list[Resource]:
    found = (graph.get(ref.address) for ref in value.refs if f"{type_name}." in ref.address)
    return [resource for resource in found if resource and resource.type == type_name]


def _name(graph: Graph | None, role: Value) -> str:
    looked_up = (each.values.at("name").text for each in (_referred(graph, role, f"data.{_ROLE}") if graph else ()))
    return (role.text or next(looked_up, None) or "").rpartition("/")[2]


def _policy_name(graph: Graph, attachment: Resource, arn: Value) -> str:
    if arn.is_unset:
        named = attachment.values.at("inline_policy", 0) if attachment.type == _ROLE else attachment.values
        return named.at("name").text or attachment.name
    if HOLE not in (name := arn.known_text.rpartition("/")[2]):
        return name
    for ref in arn.refs:
        if (policy := graph.get(ref.address)) and policy.type.endswith("aws_iam_policy"):
            written = (policy.values.at(field).text for field in ("name", "arn", "name_prefix"))
            return next((text.rpartition("/")[2] for text in written if text), policy.address)
    # A plan does not show the ARN when the partition in it is unknown, but the key often has the name.
    return attachment.key.rpartition("/")[2] if isinstance(attachment.key, str) else attachment.name


def _policy_actions(graph: Graph, attachment: Resource, arn: Value) -> tuple[str, ...] | None:
    if is_node_policy(_policy_name(graph, attachment, arn)):
        return None
    if not arn.is_unset:
        documents = [policy.values.at("policy") for policy in _referred(graph, arn, "aws_iam_policy")]
    elif attachment.type == _ROLE:
        documents = [block.at("policy") for block in attachment.values.at("inline_policy").elements]
    else:
        documents = [attachment.values.at("policy")]
    allowed = [allowed_actions(graph, document) for document in documents]
    if not allowed or None in allowed:
        return None
    return tuple(action for actions in allowed for action in actions or ())


def _trust(graph: Graph, role: Resource) -> str:
    """The text of a role's trust policy, and of the document that it is made from."""
    policy = role.values.at("assume_role_policy")
    documents = (graph.get(ref.address) for ref in policy.refs if "aws_iam_policy_document" in ref.address)
    sources = [policy.encodes or policy, *(found.values.at("statement") for found in documents if found)]
    return "".join(f"{value.known_text} " for source in sources for value in source.walk()).replace('"', " ")


def _eksctl_policies(node: NodeSource) -> Iterator[RolePolicy]:
    iam = node.iam
    origin = Origin(root=node.root, address=node.address, cluster=node.cluster, manifest=node.manifest, span=node.span)
    for arn in iam.at("attachPolicyARNs").elements:
        yield RolePolicy(name=arn.known_text.rpartition("/")[2], arn=arn, origin=replace(origin, span=arn.span))
    for name, switch in iam.at("withAddonPolicies").entries.items():
        if switch.boolean:
            policy = _EKSCTL_POLICIES.get(name, f"withAddonPolicies.{name}")
            yield RolePolicy(name=policy, origin=replace(origin, span=switch.key))
    if (inline := iam.at("attachPolicy")).is_given:
        yield RolePolicy(
            name="attachPolicy", actions=allowed_actions(None, inline), origin=replace(origin, span=inline.key)
        )
