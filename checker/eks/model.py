"""The EKS model: clusters, node sources and their IMDS settings."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

from checker.account.observations import ClusterEvidence, Membership, Observations
from checker.account.snapshot import ObservedGroup, ObservedInstance
from checker.community import group_made_by
from checker.community.groups import ModuleGroup
from checker.eks import awscc
from checker.graph import UNSET, Explanation, Graph, InputError, Note, Resource, Span, Unchecked, Value
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.repository import Repository

if TYPE_CHECKING:
    from checker.eks.bootstrap.user_data import UserData

NodeKind = Literal["managed", "self-managed", "karpenter", "auto-mode", "kops", "eksctl"]
Change = Literal["new", "changed", "existing"]


class AccountDefaults(Struct, frozen=True, kw_only=True):
    """The account's IMDS defaults, where they are set outside the checked roots."""

    hop_limit: int | None = None
    http_tokens: str | None = None
    http_endpoint: str | None = None


class Assumptions(Struct, frozen=True, kw_only=True):
    """What the user states and the inputs cannot show."""

    account: AccountDefaults = AccountDefaults()
    workloads: tuple[Value, ...] = ()
    """The team's own workloads and catalogue entries, as written in the configuration."""


class BaseNodes(Struct, frozen=True, kw_only=True):
    """The node sources at a base revision, under the names that they have now."""

    nodes: Mapping[tuple[str | None, str | None, str], NodeSource]
    """By root, environment and address. The root is None for a manifest whose folder is gone: it may have moved."""
    unknown: Container[tuple[str, str | None]]
    """The roots and environments that could not be judged at the base."""
    namesakes: Mapping[tuple[str | None, str | None, str], Sequence[NodeSource]] = {}
    """The objects that share a key, since several files of one folder give them one name."""

    def counterpart(self, node: NodeSource) -> NodeSource | None:
        key, path = (node.root, node.environment, node.address), node.span and node.span.file.path
        in_its_file = (each for each in self.namesakes.get(key, ()) if each.span and each.span.file.path == path)
        return next(in_its_file, None) or self.node(*key)

    def node(self, root: str, environment: str | None, address: str) -> NodeSource | None:
        return self.nodes.get((root, environment, address)) or self.nodes.get((None, environment, address))


class Infrastructure(Struct, eq=False, kw_only=True):
    """Everything that is checked together."""

    graphs: Sequence[Graph]
    manifests: Sequence[Manifest]
    """From files and from resources."""
    repository: Repository
    """The charts and value files that releases refer to."""
    departing: Sequence[Manifest] = ()
    """The objects that a plan removes."""
    unused_modules: Container[Path] = ()
    """The folders of the graphs that are modules which nothing calls."""
    assumptions: Assumptions = Assumptions()
    past: BaseNodes | None = None
    observations: Observations = field(default_factory=Observations)
    unchecked: list[Unchecked] = []
    problems: list[InputError] = []

    def resources(self, *types: str) -> Iterator[tuple[Graph, Resource]]:
        """The instances that exist after the change."""
        for graph in self.graphs:
            for type_name in types:
                for resource in awscc.of_type(graph, type_name):
                    if resource.remains:
                        yield graph, resource

    def at_base(self, node: NodeSource) -> NodeSource | None:
        return self.past.counterpart(node) if self.past else None

    def evidence_of(self, cluster: Cluster | None) -> ClusterEvidence:
        return cluster.evidence if cluster else self.observations.of_no_cluster()


class Cluster(Struct, eq=False, kw_only=True):
    """There is one object for each cluster, also for one that is only named, so compare with `is`."""

    name: str | None
    root: str
    directory: Path
    resource: Resource | None = None
    graph: Graph | None = None
    manifest: Manifest | None = None
    """The eksctl or kOps document that declares it."""
    version: Value = UNSET
    auto_mode: bool = False
    evidence: ClusterEvidence = field(default_factory=ClusterEvidence)
    """What was observed of it."""

    @property
    def environment(self) -> str | None:
        return self.graph.environment if self.graph else None

    @property
    def is_declared(self) -> bool:
        """False for a cluster that the checked files only name or imply."""
        return bool(self.resource or self.manifest)


def environment_of(graph: Graph | None, manifest: Manifest | None, cluster: Cluster | None) -> str | None:
    """An object with no environment of its own takes its cluster's."""
    while manifest and manifest.installer and not manifest.environment:
        manifest = manifest.installer
    holders = (graph, manifest, manifest and manifest.graph, cluster)
    return next((holder.environment for holder in holders if holder and holder.environment), None)


class Setting(Struct, frozen=True, kw_only=True):
    """One effective IMDS option."""

    value: int | str | None
    """None when it is unknown."""
    set_by: str
    """Such as "EKS", "launch template" or "module.eks"."""
    reason: str
    """Where the value comes from, as in "the default of module.eks"; or a clause that says why it is not known."""
    chosen: bool = False
    likely: bool = False
    span: Span | None = None
    source: str = ""
    """For a default, how sure it is and where it is documented."""
    neighbour: Path | None = None
    """The folder of the other root that it comes from."""
    is_assumed: bool = False
    """Nothing in the code sets it, so a value observed on running nodes may replace it."""
    observed: bool = False

    @property
    def origin(self) -> Literal["chosen", "default", "observed"] | None:
        if self.value is None:
            return None
        return "observed" if self.observed else "chosen" if self.chosen else "default"


class Imds(Struct, frozen=True, kw_only=True):
    hop_limit: Setting
    tokens: Setting
    endpoint: Setting
    ami_family: str | None = None
    behind_overlay: bool = False
    """The cluster's pod network runs through a tunnel."""

    @property
    def falls_short(self) -> bool:
        """Whether only the overlay's extra hop keeps pods from IMDS. That hop is reported, not documented."""
        hops, tokens, endpoint = self.values
        return self.behind_overlay and hops == 2 and tokens != "optional" and endpoint == "enabled"

    @property
    def values(self) -> tuple[int | str | None, ...]:
        return self.hop_limit.value, self.tokens.value, self.endpoint.value

    @property
    def pods_reach(self) -> bool | None:
        """The hop limit binds only the token reply, so IMDSv1 gets through at any limit."""
        hops = self.hop_limit.value
        if self.endpoint.value == "disabled":
            return False
        if self.falls_short:
            return None
        if (isinstance(hops, int) and hops >= 2) or self.tokens.value == "optional":
            return True if self.endpoint.value else None
        return False if hops and self.tokens.value else None


class Taint(Struct, frozen=True):
    key: str
    value: str
    effect: str
    """As Kubernetes spells it, such as `NoSchedule`."""

    @property
    def keeps_pods_off(self) -> bool:
        """Cilium and the CSI drivers take their own taint off a node once they run there."""
        return self.effect != "PreferNoSchedule" and not self.key.endswith("/agent-not-ready")


class NodeShape(Struct, frozen=True, kw_only=True):
    """How the nodes of a source look to the scheduler. A Karpenter class has one shape for each pool."""

    labels: dict[str, frozenset[str] | None] = {}
    """The values that each label may take; None for any or unknown. It has the OS and, if known, the architecture."""
    taints: tuple[Taint, ...] = ()
    labels_known: bool = True
    """False when there may be more labels than these."""
    taints_known: bool = True


class Pool(Struct, frozen=True, kw_only=True):
    """A Karpenter NodePool or Provisioner."""

    manifest: Manifest
    requirements: Value
    taints: Value
    labels: Value
    kubelet_path: tuple[str, ...]
    """Where it holds kubelet settings, in the API versions before v1."""


class Conflict(Struct, frozen=True):
    """An argument that makes EKS refuse a group."""

    owner: Resource
    path: tuple[str, ...]
    summary: str
    advice: str
    likely: bool = False

    @property
    def value(self) -> Value:
        return self.owner.values.block(*self.path[:-1]).at(self.path[-1])


class Boot(Struct, frozen=True, kw_only=True, dict=True):
    """What the instances of a node source start from. `eks/bootstrap` reads and judges it."""

    user_data: Value = UNSET
    """As it is written: plain, base64 or gzip."""
    parts: tuple[tuple[Value, Value], ...] = ()
    """The content type and content of each part, for a kind that lists them in place of `user_data`."""
    merged_by: str = ""
    """Who adds the cluster's details to the user data, such as "EKS". Empty if nobody does."""
    family: str | None = None
    """The family that `merged_by` writes for, or else that of the image."""
    is_family_assumed: bool = False
    named_family: str | None = None
    """For an image that is chosen by its name, the family in that name."""
    alias_family: str | None = None
    """The family of a Karpenter alias, which has to agree with `family`."""
    is_stock_image: bool = False
    """The name of the image is one of AWS's EKS images, so nothing else is baked in."""
    image_span: Span | None = None
    graph: Graph | None = None
    """Where to look up what `user_data` refers to."""
    is_before: bool = False
    """It describes the nodes before the change."""

    @property
    def has_user_data(self) -> bool:
        return self.user_data.is_given or bool(self.parts)

    @cached_property
    def content(self) -> UserData:
        """The user data, decoded and cut into its parts."""
        from checker.eks.bootstrap.user_data import read_user_data

        return read_user_data(self)


class NodeTraits(Struct, frozen=True, kw_only=True):
    """What holds for every node source of one kind. Each reader supplies its own."""

    kind: NodeKind
    label_prefixes: tuple[str, ...] = ()
    """The prefixes of labels that the nodes' provisioner may add to the declared ones."""
    settings_path: tuple[str, ...] = ()
    """The mapping of its manifest that holds the IMDS options, under their Kubernetes names."""
    has_endpoint_option: bool = True
    closing_switch: str = ""
    """The boolean in its entry that keeps pods from IMDS, for a kind that has no options of its own."""
    family_field: str = ""
    """The field of its entry that alone names the AMI family."""
    roll_out: str = ""
    """How new settings get to running nodes, as a sentence."""
    roll_out_impact: str = "rolls the nodes"
    bootstrap_program: str = ""
    """What joins an instance to the cluster, if the image does not decide that."""
    is_managed_group: bool = False
    """EKS makes the nodes from `ami_type` and the group's other arguments, so a launch template is optional."""
    is_locked: bool = False
    """AWS fixes the IMDS settings, and keeps the node role for itself."""
    has_pools: bool = False
    """Karpenter makes the nodes for the pools that name it."""


class RunningNodes(Struct, frozen=True, kw_only=True):
    """What was observed of one node source."""

    evidence: ClusterEvidence = field(default_factory=ClusterEvidence)
    names: tuple[tuple[Membership, str], ...] = ()
    """Its names in the AWS account."""
    group: ObservedGroup | None = None
    instances: tuple[ObservedInstance, ...] = ()


class Launch(Struct, frozen=True, kw_only=True):
    """What the code starts a group's nodes from, to compare with what the running ones were started from."""

    image: str | None = None
    has_template: bool = False
    template_id: str | None = None
    template_version: str | None = None
    """A number."""
    is_unread: bool = False
    """The template's settings could not be read."""
    is_image_unknown: bool = False
    """An unknown value chooses the AMI, and the change may alter that value."""


class NodeSource(Struct, eq=False, kw_only=True):
    root: str
    address: str
    traits: NodeTraits
    cluster: Cluster | None
    """None when it could belong to any of several clusters."""
    imds: Imds
    before: Imds | None = None
    """Its settings before the change; None if it did not run then, or that is not known."""
    boot: Boot = Boot(merged_by="EKS")
    boot_before: Boot | None = None
    change: Change | None = None
    """None without a plan, a state or a base revision."""
    running: RunningNodes = field(default_factory=RunningNodes)
    launch: Launch = Launch()
    ami_type: str | None = None
    version: str | None = None
    """Of Kubernetes."""
    shapes: tuple[NodeShape, ...] = ()
    role: Value = UNSET
    """The name or ARN of the node role, or of the instance profile that holds it."""
    span: Span | None = None
    """The block, entry or call that declares it."""
    image_span: Span | None = None
    """Where its AMI family is chosen."""
    notes: tuple[Note, ...] = ()
    """What the user should know beside any verdict on it: assumptions, ignored arguments."""
    stale_template: Explanation | None = None
    """Why it stays on an older version of its launch template, if it does."""
    on_al2023: Imds | None = None
    """For AL2 nodes, their settings if only the AMI family changed."""
    conflicts: tuple[Conflict, ...] = ()
    pools: tuple[Pool, ...] = ()
    is_leaving: bool = False
    """The change removes it. It is kept to tell what ran before."""
    former_cluster: Cluster | None = None
    """For a node source that exists only at the base revision, its cluster there."""
    graph: Graph | None = None
    resource: Resource | None = None
    template: Resource | None = None
    """Its launch template or launch configuration."""
    manifest: Manifest | None = None
    entry: Value = UNSET
    """The part of `manifest` that describes it."""
    entry_span: Span | None = None
    """Its own part of a manifest that declares several node sources."""
    iam: Value = UNSET
    """The policies that its entry asks eksctl to give the node role."""
    template_blocks: tuple[str, ...] = ("launch_template",)
    """The nested blocks in which `resource` names its launch template."""

    @property
    def environment(self) -> str | None:
        return environment_of(self.graph, self.manifest, self.cluster)

    @property
    def cluster_resource(self) -> Resource | None:
        return self.cluster.resource if self.cluster else None

    @property
    def home_graph(self) -> Graph | None:
        """Where to look up what it names: in its own root, or for a manifest file in its cluster's."""
        return self.graph or (self.cluster.graph if self.cluster else None)

    @property
    def kind(self) -> NodeKind:
        """The name that reports and rules use."""
        return self.traits.kind

    @property
    def module_group(self) -> ModuleGroup | None:
        """What the user passes for these nodes to the community module that makes them."""
        return group_made_by(self.resource.calls) if self.resource and not self.manifest else None

    @property
    def introduced(self) -> bool | None:
        """Whether the change creates or alters it; None without a plan or a base revision."""
        return self.change and self.change != "existing"

    @property
    def scopes(self) -> tuple[Span, ...]:
        """The places in which a comment may suppress a finding on it, the nearest first."""
        spans = [self.entry_span, self.manifest.body.span if self.manifest else None]
        for resource in (self.resource, self.template):
            if resource:
                spans += resource.scopes
        return tuple(dict.fromkeys(span for span in spans if span))
