"""Finds the role of each node source and its policies, which hint at what the pods use it for."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from checker.account.snapshot import ObservedPolicy
from checker.common.caching import cached_method, grouped
from checker.eks.model import Cluster, NodeSource
from checker.eks.nodes.running import GENERATED_SUFFIX
from checker.eks.workloads.aws_resources import KINDS, GrantedResource, NamedResource, ResourceNames, granted_widely
from checker.eks.workloads.iam_policies import Statement, actions_in, covers, is_node_policy, statements_of
from checker.eks.workloads.iam_roles import PROFILE, ROLE, RoleIndex, referred, role_name
from checker.eks.workloads.model import NodeRole, Origin, RolePolicy
from checker.eks.workloads.objects import ByCluster, Objects
from checker.graph import UNSET, Graph, Resource, Value, wrap
from checker.graph.resource import unknown_counts
from checker.graph.value import HOLE
from checker.kubernetes.values import one_or_many

ATTACHMENTS = {
    "aws_iam_role_policy_attachment": ("role", "policy_arn"),
    "aws_iam_policy_attachment": ("roles", "policy_arn"),
    "aws_iam_role_policy_attachments_exclusive": ("role_name", "policy_arns"),
    "aws_iam_role_policy": ("role", None),
}
"""The arguments that name the roles and the policies. An inline policy has no ARN."""

_STANDARD = ("AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryReadOnly", "AmazonEKS_CNI_Policy")
"""What EKS asks of a node role, and what the published modules attach."""
_EKSCTL_POLICIES = {"ebs": "AmazonEBSCSIDriverPolicy", "efs": "AmazonEFSCSIDriverPolicy"}

RoleKey = tuple[Graph | None, str]
"""Identifies a role: by its address in a root, or by its name if it is not declared."""
Attachment = tuple[Graph, Resource, Value]
"""The resource that attaches a policy, and the policy's ARN."""


class PodRole(Struct, frozen=True):
    """A role that no node uses."""

    resource: Resource
    trust: str
    policies: frozenset[str]


class NodeRoles:
    def __init__(self, objects: Objects, index: RoleIndex, nodes: Sequence[NodeSource]) -> None:
        self._objects = objects
        self._index = index
        self._nodes = nodes
        self._described: dict[object, NodeRole] = {}
        self.names = ResourceNames()

    @cached_method
    def policies(self, node: NodeSource) -> list[RolePolicy]:
        """The policies that the nodes do not need for themselves, one of each name."""
        found: dict[str, RolePolicy] = {}
        for policy in self._all_policies(node, standard=False):
            found.setdefault(policy.name, policy)
        return list(found.values())

    def of(self, node: NodeSource) -> NodeRole:
        """The same object for the node sources of a cluster that share a role."""
        keys = self._roles_of(node)
        shared = node if node.iam.is_given else (node.cluster, *keys, *self.role_names(node))
        if shared not in self._described:
            roles = ((graph, graph.get(address)) for graph, address in keys if graph)
            declarations = tuple((graph, role) for graph, role in roles if role)
            policies = list(self._all_policies(node, standard=True))
            missing = [name for name in _STANDARD if all(name != policy.name for policy in policies)]
            # Stand-ins leave the standard policies out, and eksctl adds them by default.
            is_left_out = not declarations or any(_is_from_stand_in(role) for _, role in declarations)
            if missing and (is_left_out or not self._is_fully_known(node)):
                policies += map(RolePolicy.of_aws, missing)
            self._described[shared] = NodeRole(
                declarations=declarations,
                policies=tuple(policies),
                is_fully_known=partial(self._is_fully_known, node),
                eksctl_boundary=node.iam.at("instanceRolePermissionsBoundary"),
            )
        return self._described[shared]

    @cached_method
    def granted_resources(self, cluster: Cluster | None) -> list[tuple[RolePolicy, GrantedResource]]:
        """The resources that are granted to the roles of the nodes that may be in a cluster."""
        near = (node for node in self._nodes if cluster is None or node.cluster in (None, cluster))
        roles = dict.fromkeys(self.of(node) for node in near if self.policies(node))
        policies = (policy for role in roles for policy in role.policies if not is_node_policy(policy.name))
        return [(policy, granted) for policy in policies for granted in self._granted_by(policy)]

    def _granted_by(self, policy: RolePolicy) -> Iterator[GrantedResource]:
        if not policy.is_aws_managed:
            yield from self.names.granted_by(policy.origin.graph, policy.statements)
            return
        # AWS's policy for one service allows only a few resources of the others.
        for service in KINDS:
            if service in policy.name.lower() or "*" in (policy.actions or ()):
                yield from granted_widely(NamedResource(service=service, name="*"), policy.actions or (), None)

    def role_names(self, node: NodeSource) -> list[str]:
        """The node role's names in AWS: from the files, or else from the running nodes."""
        if not self._objects.infrastructure.observations:
            return []
        evidence, running = self._objects.infrastructure.evidence_of(node.cluster), node.running
        declared = [(graph.get(key) if graph else None, key) for graph, key in self._roles_of(node)]
        names = [
            role.values.at("name").text if role else evidence.role_of_profile(key) or key for role, key in declared
        ]
        if any(names) or any(role and role.is_created for role, _ in declared):
            return list(filter(None, names))
        profiles = {instance.profile for instance in running.instances if instance.profile}
        seen = [running.group.role] if running.group and running.group.role else map(evidence.role_of_profile, profiles)
        return sorted({name.rpartition("/")[2] for name in seen if name})

    @cached_method
    def _is_fully_known(self, node: NodeSource) -> bool:
        if node.manifest and node.manifest.group == "eksctl.io":
            return not (node.iam.at("instanceRoleARN").is_given or node.iam.at("instanceProfileARN").is_given)
        keys = self._roles_of(node)
        is_declared = keys and all(graph and graph.get(address) for graph, address in keys)
        if not is_declared or any(graph in self._with_unknown_attachments for graph, _ in keys):
            return False
        if any(graph and self._is_passed_to_unread_module(graph, address) for graph, address in keys):
            return False
        arns = (arn for key in keys for _, _, arn in self._attached(key))
        return not any(arn.is_unknown and not arn.refs and arn.known_fragments[-1] == "" for arn in arns)

    def _is_passed_to_unread_module(self, graph: Graph, address: str) -> bool:
        """Such a module may attach any policy to a role that it is given."""
        role = graph.get(address)
        return not self._given_to_unread_modules(graph).isdisjoint((address, role and role.values.at("name").text))

    @cached_method
    def _given_to_unread_modules(self, graph: Graph) -> set[str]:
        """The addresses and the names in their arguments."""
        values = [each for passed in graph.unread_call_arguments().values() for each in passed.walk()]
        addresses = {ref.address for each in values for ref in each.refs}
        return addresses | {each.known_text.rpartition("/")[2] for each in values}

    def sharing(self, node: NodeSource) -> list[NodeSource]:
        """The other node sources that have the same role."""
        others = (other for key in self._roles_of(node) for other in self._nodes_by_role[key])
        return [other for other in dict.fromkeys(others) if other is not node]

    def made_for(self, cluster: Cluster | None, policies: Iterable[str], account: str | None) -> list[PodRole]:
        """The roles that have one of a workload's policies, or trust its service account."""
        roles = self._pod_roles.within(cluster)
        return [role for role in roles if role.policies.intersection(policies) or f":{account} " in role.trust]

    def pod_roles(self, cluster: Cluster | None) -> list[PodRole]:
        return self._pod_roles.within(cluster)

    def _all_policies(self, node: NodeSource, *, standard: bool) -> list[RolePolicy]:
        """The policies that the files attach, and those that only the account shows."""
        declared = list(self._declared_policies(node, standard=standard))
        cluster = node.cluster
        seen = [each for name in self.role_names(node) for each in cluster.evidence.policies(name)] if cluster else []
        if not (cluster and seen):
            return declared
        origin = Origin.of_account(cluster)
        observed = {each.name: replace(_observed(each), origin=origin) for each in reversed(seen)}
        # For a policy that the files attach, or attached before the change, the files win over the account.
        managed = [
            *declared,
            *(each for roles in self._earlier for each in roles._declared_policies(node, standard=True)),
        ]
        others = [each for each in observed.values() if not any(_is_declared_as(each, own) for own in managed)]
        if self._is_exclusive(node):
            others = [each for each in others if each.arn.is_unset]
        return [
            *(_with_contents(each, observed.get(each.name)) for each in declared),
            *(each for each in others if standard or not is_node_policy(each.name)),
        ]

    @cached_property
    def _earlier(self) -> list[NodeRoles]:
        return [
            NodeRoles(each, RoleIndex(each.infrastructure.graphs, each.clusters), ())
            for each in self._objects.earlier()
        ]

    def _is_exclusive(self, node: NodeSource) -> bool:
        """Whether an apply detaches every managed policy that the files do not list."""
        attaching = (resource for key in self._roles_of(node) for _, resource, _ in self._attached(key))
        return any(each.type.endswith("_exclusive") or "managed_policy_arns" in each.configured for each in attaching)

    def _declared_policies(self, node: NodeSource, *, standard: bool) -> Iterator[RolePolicy]:
        yield from (policy for policy in _eksctl_policies(node) if standard or not is_node_policy(policy.name))
        for graph, resource, arn in (each for key in self._roles_of(node) for each in self._attached(key)):
            name = _policy_name(graph, resource, arn)
            if standard or not is_node_policy(name):
                origin = replace(Origin.of_resource(graph, resource, node.cluster), span=resource.place(arn))
                yield replace(_policy(name, arn, _statements(graph, resource, arn)), resource=resource, origin=origin)

    @cached_method
    def _roles_of(self, node: NodeSource) -> list[RoleKey]:
        graph = node.home_graph
        # A profile is often named after its role, so a role of that name wins.
        is_role = self._index.declared(graph, node.role, ROLE)
        profiles = [] if is_role else self._index.declared(graph, node.role, PROFILE)
        keys = [key for home, profile in profiles for key in self._keys(home, profile.values.at("role"))]
        if not keys and node.kind == "self-managed" and (group := node.module_group):
            keys = self._keys(graph, group.argument("iam_role_arn"))  # beside a profile that is made elsewhere
        return keys or self._keys(graph, node.role)

    def _keys(self, graph: Graph | None, role: Value) -> list[RoleKey]:
        if declared := self._index.declared(graph, role, ROLE):
            return [(home, resource.address) for home, resource in declared]
        return [(graph, name)] if (name := role_name(graph, role)) else []

    @cached_property
    def _nodes_by_role(self) -> dict[RoleKey, list[NodeSource]]:
        return grouped((key, node) for node in self._nodes for key in self._roles_of(node))

    @cached_property
    def _with_unknown_attachments(self) -> set[Graph]:
        """The roots with an attachment whose instances or whose role are not known."""
        graphs = self._objects.infrastructure.graphs
        found = {graph for graph in graphs if unknown_counts(graph, ATTACHMENTS)}
        for type_name, (roles, _) in ATTACHMENTS.items():
            for graph, _, values in self._objects.resources(type_name):
                if any(not role.refs and not self._keys(graph, role) for role in one_or_many(values.at(roles))):
                    found.add(graph)
        return found

    @cached_property
    def _pod_roles(self) -> ByCluster[PodRole]:
        of_nodes, found = self._nodes_by_role, []
        for graph, role, _ in self._objects.resources(ROLE):
            if (graph, role.address) not in of_nodes and "ec2.amazonaws.com" not in (trust := _trust(graph, role)):
                policies = frozenset(_policy_name(*each) for each in self._attached((graph, role.address)))
                found.append((self._objects.clusters.of_resource(graph, role), PodRole(role, trust, policies)))
        return ByCluster(found)

    def _attached(self, key: RoleKey) -> list[Attachment]:
        graph, address = key
        attached = self._attachments.get(key, [])
        if graph and f"{ROLE}." in address and (role := graph.get(address)) and role.remains:
            return [*attached, *((graph, role, arn) for arn in _own_policies(role))]
        return attached

    @cached_property
    def _attachments(self) -> dict[RoleKey, list[Attachment]]:
        found: dict[RoleKey, list[Attachment]] = defaultdict(list)
        for type_name, (roles, arns) in ATTACHMENTS.items():
            for graph, resource, values in self._objects.resources(type_name):
                for key in (key for role in one_or_many(values.at(roles)) for key in self._keys(graph, role)):
                    attached = one_or_many(values.at(arns)) if arns else [UNSET]
                    found[key] += [(graph, resource, arn) for arn in attached]
        return found


def _own_policies(role: Resource) -> list[Value]:
    """Unless they are configured, these arguments list what other resources attach, and what this plan detaches."""
    arns = role.values.at("managed_policy_arns").elements if "managed_policy_arns" in role.configured else []
    inline = role.values.at("inline_policy").elements if "inline_policy" in role.configured else []
    return [*arns, UNSET] if any(block.at("name").text for block in inline) else arns


def _is_from_stand_in(role: Resource) -> bool:
    """A real role always has a trust policy, and a stand-in's has none."""
    return bool(role.calls) and not (role.span and role.span.file.owned) and "assume_role_policy" not in role.configured


def _policy_name(graph: Graph, attachment: Resource, arn: Value) -> str:
    if arn.is_unset:
        named = attachment.values.at("inline_policy", 0) if attachment.type == ROLE else attachment.values
        return named.at("name").text or ("inline policy" if attachment.name == "this" else attachment.name)
    if HOLE not in (name := arn.known_text.rpartition("/")[2]):
        return name
    for ref in arn.refs:
        if (policy := graph.get(ref.address)) and policy.type.endswith("aws_iam_policy"):
            written = (policy.values.at(field).text for field in ("name", "arn", "name_prefix"))
            return next((text.rpartition("/")[2] for text in written if text), policy.address)
    # A plan does not show the ARN when the partition in it is unknown, but the key often has the name.
    return attachment.key.rpartition("/")[2] if isinstance(attachment.key, str) else attachment.name


def _policy(name: str, arn: Value, statements: list[Statement] | None) -> RolePolicy:
    if statements is None:
        known = RolePolicy.of_aws(name)
        # A data source or a plan may hide the ARN, so the name decides unless the ARN is in a team's account.
        is_namesake = arn.is_unset or re.search(rf":iam::[\d{HOLE}]", arn.known_text)
        if known.actions is None or is_namesake:
            return RolePolicy(name=name, arn=arn)
        written = replace(known, arn=arn)
        return written if written.is_aws_managed and arn.known_text.endswith(f"/{name}") else known
    assuming = (each for each in statements if covers(actions_in([each]) or (), "sts:AssumeRole"))
    return RolePolicy(
        name=name,
        arn=arn,
        actions=actions_in(statements),
        statements=tuple(statements),
        denied=actions_in(statements, denied=True) or (),
        assumable=tuple(role for statement in assuming for role in statement.resources),
    )


def _observed(policy: ObservedPolicy) -> RolePolicy:
    arn, document = Value(policy.arn), wrap(policy.document)
    read = _policy(policy.name, arn, statements_of(None, document) if document.is_given else None)
    return replace(read, document=document)


def _is_declared_as(observed: RolePolicy, declared: RolePolicy) -> bool:
    prefix = GENERATED_SUFFIX.sub("", observed.name)
    is_unnamed = declared.resource is not None and not declared.is_aws_managed
    return prefix == declared.name or (prefix == "terraform-" and is_unnamed)


def _with_contents(declared: RolePolicy, observed: RolePolicy | None) -> RolePolicy:
    """Takes a policy's contents from the account if the files only attach it by its ARN."""
    graph = declared.origin.graph
    is_elsewhere = declared.arn.is_given and not (graph and _declared_as(graph, declared.arn))
    if observed is None or declared.actions is not None or not is_elsewhere:
        return declared
    return replace(observed, arn=declared.arn, resource=declared.resource, origin=declared.origin)


def _statements(graph: Graph, attachment: Resource, arn: Value) -> list[Statement] | None:
    if not arn.is_unset:
        documents = [policy.values.at("policy") for policy in _declared_as(graph, arn)]
    elif attachment.type == ROLE:
        documents = [block.at("policy") for block in attachment.values.at("inline_policy").elements]
    else:
        documents = [attachment.values.at("policy")]
    read = [statements_of(graph, document) for document in documents]
    if not read or None in read:
        return None
    return [statement for statements in read for statement in statements or ()]


def _declared_as(graph: Graph, arn: Value) -> list[Resource]:
    """A plan loses a reference that passes through a module's `for_each`, but knows the ARNs of existing policies."""
    found = referred(graph, arn, "aws_iam_policy")
    if found or not arn.text or ":aws:policy/" in arn.text:
        return found
    return [each for each in graph.of_type("aws_iam_policy") if each.remains and each.values.at("arn").text == arn.text]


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
        yield replace(_policy(arn.known_text.rpartition("/")[2], arn, None), origin=replace(origin, span=arn.span))
    for name, switch in iam.at("withAddonPolicies").entries.items():
        if switch.boolean:
            policy = RolePolicy.of_aws(_EKSCTL_POLICIES.get(name, f"withAddonPolicies.{name}"))
            yield replace(policy, origin=replace(origin, span=switch.key))
    if (inline := iam.at("attachPolicy")).is_given:
        policy = _policy("attachPolicy", UNSET, statements_of(None, inline))
        yield replace(policy, document=inline, origin=replace(origin, span=inline.key))
