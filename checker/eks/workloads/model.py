"""What a survey of workloads finds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from checker.eks.clusters import Clusters
from checker.eks.model import Cluster, environment_of
from checker.eks.workloads.aws_resources import GrantedResource, Mention
from checker.eks.workloads.iam_policies import Statement, aws_policies
from checker.eks.workloads.schema import Actions
from checker.graph import UNSET, Graph, Note, Resource, Span, Value
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.pods import Pod

Reliance = Literal["relies", "degrades", "none", "undetermined"]
Form = Literal["addon", "release", "object", "pod", "statement", "policy"]


class Origin(Struct, frozen=True, kw_only=True):
    """Where something is declared."""

    root: str
    address: str
    cluster: Cluster | None
    span: Span | None = None
    scopes: tuple[Span, ...] = ()
    resource: Resource | None = None
    graph: Graph | None = None
    manifest: Manifest | None = None

    @property
    def environment(self) -> str | None:
        return environment_of(self.graph, self.manifest, self.cluster)

    @property
    def identity(self) -> tuple[str, str | None, str]:
        return self.root, self.environment, self.address

    def is_apart_from(self, other: Origin, clusters: Clusters) -> bool:
        """Whether the two are in different environments. If both clusters are known, the clusters decide instead."""
        return not (self.cluster and other.cluster) and clusters.are_apart(self.environment, other.environment)

    @classmethod
    def of_resource(cls, graph: Graph, resource: Resource, cluster: Cluster | None) -> Origin:
        spans = (resource.span, *(span for call in resource.calls for span in (call.entry, call.span)))
        return cls(
            root=graph.root,
            address=resource.address,
            cluster=cluster,
            span=resource.blame,
            scopes=tuple(span for span in spans if span),
            resource=resource,
            graph=graph,
        )

    @classmethod
    def of_account(cls, cluster: Cluster) -> Origin:
        """For something that was observed in the account but is not in the checked files."""
        return cls(root=cluster.root, address=f"the account ({cluster.evidence.label})", cluster=cluster)

    @classmethod
    def of_manifest(cls, manifest: Manifest, cluster: Cluster | None) -> Origin:
        namespace = manifest.body.at("metadata", "namespace").display_text or "default"
        address, scopes = f"{manifest.kind}/{namespace}/{manifest.name}", (manifest.body.span,)
        applier = manifest.graph and manifest.resource and cls.of_resource(manifest.graph, manifest.resource, cluster)
        is_typed = manifest.resource is not None and not manifest.resource.type.endswith(("_manifest", "_file"))
        return cls(
            root=manifest.root,
            address=applier.address if applier and is_typed else address,
            cluster=cluster,
            span=manifest.span,
            scopes=(*(span for span in scopes if span), *(applier.scopes if applier else ())),
            resource=manifest.resource,
            graph=manifest.graph,
            manifest=manifest,
        )


class ImdsDependency(Struct, frozen=True, kw_only=True):
    """Something that a workload takes from IMDS, with no other known source."""

    id: str
    what: str
    cure: tuple[str, ...] = ()
    """Helm value paths, any one of which would remove the need. If there are none, the host-network switch."""
    flag: str = ""
    """The container argument that would remove the need."""
    variable: str = ""
    """The environment variable that would remove the need."""
    role_cures: bool = False
    degrades: bool = False


class Workload(Struct, eq=False, kw_only=True):
    root: str
    environment: str | None = None
    address: str
    id: str
    """The name of its catalogue entry."""
    title: str
    form: Form
    version: str = ""
    """The version of its chart or add-on as written, or the tag of its image."""
    cluster: Cluster | None
    span: Span | None = None
    scopes: tuple[Span, ...] = ()
    reliance: Reliance = "none"
    needs: tuple[ImdsDependency, ...] = ()
    """For an undetermined workload, what it may take from IMDS."""
    notes: tuple[Note, ...] = ()
    symptom: str = ""
    likely: bool = False
    uses_node_role: bool = False
    """It needs or may need credentials and has none of its own, on the pod network or on the host's."""
    implied: bool = False
    """It is inferred from a policy on the node role. Its address and resource are the attachment's."""
    introduced: bool | None = None
    """Whether this plan creates it or makes it rely; None without a plan."""
    namespace: str | None = None
    service_account: str | None = None
    role_origin: Origin | None = None
    """The service account or association that gives it a role."""
    pod: Pod = Pod()

    resource: Resource | None = None
    graph: Graph | None = None
    manifest: Manifest | None = None
    values: Value = UNSET
    """The user's Helm values or add-on configuration, merged."""
    values_prefix: tuple[str, ...] = ()
    """Where an umbrella chart takes the values of this dependency."""
    layers: tuple[Value, ...] = ()
    """Each document, and each `set` entry or parameter with its `name` and `value`, weakest first."""
    policy_arn: str | None = None
    """The AWS managed policy that its role needs, if there is one."""
    policy_names: tuple[str, ...] = ()
    """Every managed policy that it is known to use."""
    actions: Actions | None = None
    """None where it is not known what it calls."""
    pod_identity_obstacle: str = ""
    """Why it cannot use Pod Identity."""
    unusable_role: str = ""
    """Why it cannot use the role that it has, if it has no other."""
    unbound_role: str = ""
    """A sentence about a role that was made for it but is not bound to it."""
    must_be_replaced: bool = False
    """It is a running pod that started before its service account had a role."""
    granting: frozenset[RolePolicy] = frozenset()
    """For a team's own application, the node roles' policies that grant the resources which it names."""
    tolerations_path: str = ""
    host_network_path: str = ""

    @property
    def may_rely(self) -> bool:
        """Whether it relies on IMDS, or that cannot be ruled out."""
        return self.reliance in ("relies", "undetermined")


class Presence(Struct, frozen=True):
    workload: Workload
    runs: bool | None
    """Whether it can be scheduled on the node source; None when that is not known."""
    reason: str


class RolePolicy(Struct, frozen=True, eq=False, kw_only=True):
    """A policy on a node role."""

    name: str
    arn: Value = UNSET
    """Unset for an inline policy."""
    actions: tuple[str, ...] | None = None
    """What it allows; None where that cannot be read."""
    denied: tuple[str, ...] = ()
    assumable: tuple[Value, ...] = ()
    """The roles that it allows assuming."""
    statements: tuple[Statement, ...] = ()
    document: Value = UNSET
    """The document of an inline policy that no resource declares."""
    resource: Resource | None = None
    """What attaches it; None in an eksctl file, if it is observed, and for a standard policy that is only assumed."""
    origin: Origin = Origin(root="", address="", cluster=None)

    @property
    def is_aws_managed(self) -> bool:
        return ":iam::aws:policy/" in self.arn.known_text

    @classmethod
    def of_aws(cls, name: str) -> RolePolicy:
        known = aws_policies().get(name)
        return cls(name=name, arn=Value(known.arn), actions=known.actions) if known else cls(name=name)


class ResourceUse(Struct, frozen=True):
    """A resource that a pod names, and a node role's policy grants."""

    mention: Mention
    policy: RolePolicy
    granted: GrantedResource


class NodeRole(Struct, frozen=True, eq=False, kw_only=True):
    """The IAM role of some node sources."""

    declarations: tuple[tuple[Graph, Resource], ...]
    policies: tuple[RolePolicy, ...]
    """Includes the standard node policies."""
    is_fully_known: Callable[[], bool]
    """The role is declared here, and no unknown resource can attach a policy to it.

    The answer takes evaluating every call of a module that hopcheck cannot read, so ask it last.
    """
    eksctl_boundary: Value = UNSET
    """The permissions boundary of a role that eksctl makes, which has no declaration."""


class Network(Struct, frozen=True, kw_only=True):
    overlay: Note | None = None
    overlay_likely: bool = False
    has_cni_settings: bool = False
    prefix_delegation: bool | None = None
    """None if it is unknown, or the VPC CNI's configuration was not found."""
    prefix_note: Note | None = None
    custom_networking: bool = False
    reserved_enis: int = 0
