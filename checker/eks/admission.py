"""What lets the nodes of a role into a cluster: access entries, rows of aws-auth, and EKS itself."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from msgspec import Struct
from msgspec.structs import replace

from checker.common.caching import cached_method
from checker.common.patterns import regex
from checker.eks.model import Cluster, NodeSource
from checker.eks.nodes.running import GENERATED_SUFFIX
from checker.eks.verdicts import Assessment
from checker.eks.workloads import eksctl
from checker.eks.workloads.iam_roles import PROFILE, ROLE, role_name
from checker.eks.workloads.model import Origin
from checker.eks.workloads.objects import ByCluster
from checker.graph import HOLE, UNSET, Graph, InputError, Resource, Value, unknown
from checker.graph.resource import unknown_counts
from checker.inputs.yaml_text import documents

ENTRY = "aws_eks_access_entry"
_CONFIG_MAP_DATA = "kubernetes_config_map_v1_data"
_ACCOUNT = regex(r"arn:[\w-]+:iam::(\d{12}):")
_SCRIPTED = regex(r"aws[-_]auth|iamidentitymapping|create-access-entry")
_ADMITTING_MODULE = regex(r"auth|access|karpenter", re.IGNORECASE)


class Principal(Struct, frozen=True):
    """An IAM role or an instance profile."""

    name: str = HOLE
    """With `HOLE` for each unknown piece."""
    graph: Graph | None = None
    resource: Resource | None = None
    account: str = ""
    """Empty unless its ARN is written out."""

    def is_same(self, other: Principal) -> bool | None:
        if self.account and other.account and self.account != other.account:
            return False
        if HOLE not in self.name + other.name:
            return self.name == other.name
        if self.graph and self.resource and other.graph and other.resource and self.graph.root == other.graph.root:
            return self.resource.address == other.resource.address
        return None if self._may_be_named(other.name) and other._may_be_named(self.name) else False

    def _may_be_named(self, name: str) -> bool:
        if self.resource and self.name == HOLE and "name" not in self.resource.configured and HOLE not in name:
            return bool(GENERATED_SUFFIX.search(name))
        ours, theirs = self.name.split(HOLE), name.split(HOLE)
        starts = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
        return starts and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))


class Admission(Struct, frozen=True, eq=False, kw_only=True):
    """An access entry, or a row of aws-auth that may be for nodes."""

    origin: Origin
    arn: Value
    principal: Principal
    is_row: bool = False
    is_for_profile: bool = False
    type: Value = UNSET
    """The access entry's type."""

    @property
    def type_name(self) -> str | None:
        return None if self.type.is_unknown else (self.type.text or "STANDARD").upper()

    @property
    def is_for_nodes(self) -> bool:
        return self.is_row or self.type_name != "STANDARD"


class Admissions:
    def __init__(self, assessment: Assessment) -> None:
        self._assessment = assessment
        self._objects = assessment.survey.objects
        self._index = assessment.survey.role_index
        self._hides_admissions = cache(_hides_admissions)

    @classmethod
    def of(cls, assessment: Assessment) -> Admissions:
        return assessment.once(cls.__name__, lambda: cls(assessment))

    @cached_method
    def role_of(self, node: NodeSource) -> Principal:
        profile = self.profile_of(node)
        if profile is None:
            return self._principal(node.home_graph, node.role, ROLE)
        if profile.resource is None and (group := node.module_group):
            return self._principal(node.graph, group.argument("iam_role_arn"), ROLE)
        return self._principal(profile.graph, profile.resource.values.at("role") if profile.resource else UNSET, ROLE)

    def profile_of(self, node: NodeSource) -> Principal | None:
        """None for nodes that name their role itself."""
        names_role = node.entry.at("role").is_given if node.traits.has_pools else node.kind != "self-managed"
        return None if names_role else self._principal(node.home_graph, node.role, PROFILE)

    def matching(self, node: NodeSource) -> Iterator[tuple[Admission, bool]]:
        """The entries that may match the nodes' role or profile, each with whether the match is certain."""
        role, profile = self.role_of(node), self.profile_of(node)
        for each in self._all.around(node.cluster):
            is_same = each.principal.is_same((profile or role) if each.is_for_profile else role)
            if is_same is not False:
                yield each, bool(is_same) and self._surely_applies(each.origin, node.root)

    def managed_groups_sharing(self, node: NodeSource) -> list[NodeSource]:
        """The managed groups that may have the same role. EKS admits their role automatically."""
        groups = (each for each in self._assessment.survey.nodes_of(node.cluster) if each.traits.is_managed_group)
        return [group for group in groups if self.role_of(group).is_same(self.role_of(node)) is not False]

    def entries_of(self, cluster: Cluster) -> list[Admission]:
        """The access entries that Terraform is sure to make. A manifest may never be applied."""
        found = (each for each in self._all.within(cluster) if each.origin.resource and not each.is_row)
        return [each for each in found if not each.is_for_profile and self._surely_applies(each.origin, cluster.root)]

    def are_declared_for(self, cluster: Cluster | None) -> bool:
        """Whether the checked files admit any nodes to a cluster."""
        return any(each.is_for_nodes for each in self._all.within(cluster))

    def may_be_hidden(self, node: NodeSource) -> bool:
        """Whether code beside the nodes or their cluster may admit a role in a way that is not read."""
        graphs = (graph for graph in (node.graph, node.cluster.graph if node.cluster else None) if graph)
        return any(map(self._hides_admissions, graphs))

    def _surely_applies(self, origin: Origin, root: str) -> bool:
        if origin.cluster is None or (origin.resource and origin.resource.placeholder_for):
            return False
        assignment = self._objects.clusters.assignment(origin.graph, origin.resource, origin.manifest)
        return not assignment.is_guess or origin.root == root

    def _principal(self, graph: Graph | None, value: Value, type_name: str) -> Principal:
        account = _ACCOUNT.match(value.known_prefix)
        return replace(self._named(graph, value, type_name), account=account[1] if account else "")

    def _named(self, graph: Graph | None, value: Value, type_name: str) -> Principal:
        name = role_name(graph, value) or value.known_text.rpartition("/")[2] or HOLE
        declared = self._index.declared(graph, value, type_name)
        if len(declared) != 1:
            return Principal(name)
        home, resource = declared[0]
        own_name = resource.values.at("name").known_text or HOLE
        # A plan lists every reference of a conditional or a for_each, so one among several proves nothing.
        if HOLE in name:
            others = {ref.address for ref in value.refs if "data.aws_" not in ref.address} - {resource.address}
            return Principal(name) if others else Principal(own_name, home, resource)
        return Principal(name, home, resource) if own_name == name else Principal(name)

    def _admission(self, origin: Origin, arn: Value, *, type: Value = UNSET, is_row: bool = False) -> Admission:
        names_profile = f"{PROFILE}." in "".join(ref.address for ref in arn.refs if ref.attribute == "arn")
        is_for_profile = ":instance-profile/" in arn.known_text or (names_profile and len(arn.refs) == 1)
        principal = self._principal(origin.graph, arn, PROFILE if is_for_profile else ROLE)
        return Admission(
            origin=origin, arn=arn, principal=principal, is_row=is_row, is_for_profile=is_for_profile, type=type
        )

    @cached_property
    def _all(self) -> ByCluster[Admission]:
        declared = (each for each in (*self._entries(), *self._rows()) if each.arn.is_given)
        found = [each for each in declared if ":user/" not in each.arn.known_text]
        return ByCluster((each.origin.cluster, each) for each in found if not self._is_of_other_account(each, found))

    def _is_of_other_account(self, entry: Admission, others: Sequence[Admission]) -> bool:
        """Such a role is not the node role, whatever its name. Only a STANDARD entry may be for one."""
        account, cluster = entry.principal.account, entry.origin.cluster
        if entry.is_for_nodes or not (account and cluster):
            return False
        for_nodes = (it for it in others if it.origin.cluster is cluster and it.is_for_nodes and it.type_name)
        own = self._objects.clusters.accounts.ids_of(cluster) or {it.principal.account for it in for_nodes} - {""}
        return bool(own) and account not in own

    def _manifests(self, kind: str, name: str | None = None) -> Iterator[tuple[Origin, Value]]:
        for manifest in self._objects.everywhere(kind):
            if name in (None, manifest.name):
                yield self._objects.origin_of(manifest), manifest.body

    def _entries(self) -> Iterator[Admission]:
        for origin, values in self._objects.declared(ENTRY):
            yield self._admission(origin, values.at("principal_arn"), type=values.at("type"))
        for origin, config in eksctl.configs(self._objects):
            for entry in config.at("accessConfig", "accessEntries").elements:
                yield self._admission(origin, entry.at("principalARN"), type=entry.at("type"))
        for origin, body in self._manifests("AccessEntry"):  # of ACK or Crossplane
            spec = body.at("spec", "forProvider") if body.at("spec", "forProvider").is_given else body.at("spec")
            arn = spec.entries.get("principalARN") or spec.entries.get("principalArn")
            yield self._admission(origin, arn or unknown("it refers to another object"), type=spec.at("type"))

    def _rows(self) -> Iterator[Admission]:
        patches = self._objects.declared(_CONFIG_MAP_DATA)
        maps = [
            *self._manifests("ConfigMap", "aws-auth"),
            *(each for each in patches if each[1].block("metadata").at("name").text == "aws-auth"),
        ]
        rows = [(origin, row, "rolearn") for origin, body in maps for row in _listed(body.at("data", "mapRoles"))]
        rows += ((origin, body.at("spec"), "arn") for origin, body in self._manifests("IAMIdentityMapping"))
        for origin, config in eksctl.configs(self._objects):
            rows += ((origin, row, "arn") for row in config.at("iamIdentityMappings").elements)
        for origin, row, key in rows:
            if any(group.is_unknown or group.text == "system:nodes" for group in row.at("groups").walk()):
                # The authenticator reads its keys in any case.
                arn = next((value for name, value in row.entries.items() if name.lower() == key), row.at(key))
                yield self._admission(origin, arn, is_row=True)


def authentication_mode(cluster: Cluster | None) -> str | None:
    """None where the configuration does not state it."""
    resource = cluster.resource if cluster else None
    return resource.values.block("access_config").at("authentication_mode").text if resource else None


def _listed(rows: Value) -> list[Value]:
    """The rows of `mapRoles`. Unreadable rows become a single unknown."""
    unread = unknown("its rows cannot be read")
    try:
        found = rows.encodes or next(iter(documents(rows) if rows.is_given else ()), UNSET)
    except InputError:
        return [unread]
    has_open_line = re.search(rf"(?m)^[ \t]*{HOLE}", rows.known_text) and not rows.encodes
    return [*found.elements, unread] if found.is_unknown or has_open_line else found.elements


def _hides_admissions(graph: Graph) -> bool:
    if unknown_counts(graph, (ENTRY, _CONFIG_MAP_DATA)):
        return True
    if any(gap.may_hold_nodes or _ADMITTING_MODULE.search(gap.address) for gap in graph.unchecked(())):
        return True
    scripts = (each for name in ("null_resource", "terraform_data") for each in graph.of_type(name))
    return any(each.span and _SCRIPTED.search(each.span.text) for each in scripts)
