"""EKS managed node groups."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from checker.account.observations import ClusterEvidence
from checker.common.patterns import regex
from checker.eks import awscc
from checker.eks.clusters import Clusters
from checker.eks.model import (
    Boot,
    Cluster,
    Imds,
    Infrastructure,
    NodeShape,
    NodeSource,
    NodeTraits,
    RunningNodes,
    environment_of,
)
from checker.eks.nodes import images, options
from checker.eks.nodes.account import account_layer
from checker.eks.nodes.conflicts import conflicts
from checker.eks.nodes.options import Layer
from checker.eks.nodes.past import is_replaced
from checker.eks.nodes.provenance import change_of, module_notes, unapplied_notes
from checker.eks.nodes.running import running_family, running_group
from checker.eks.nodes.shapes import one_of, shape
from checker.eks.nodes.templates import (
    TemplateInUse,
    TemplateReference,
    Templates,
    caller_of,
    launch_of,
    observed_template,
    template_boot,
)
from checker.eks.versions import since
from checker.graph import UNSET, Graph, Note, Resource, Span, Value

MANAGED = NodeTraits(
    kind="managed",
    label_prefixes=("eks.amazonaws.com/capacityType", "eks.amazonaws.com/nodegroup", "eks.amazonaws.com/sourceLaunch"),
    roll_out="EKS replaces the nodes a few at a time, within update_config and pods' disruption budgets.",
    is_managed_group=True,
)
IMAGINED_ARGUMENT = regex(r"metadata|hop_limit|http_tokens|imds")
"""People write these on a node group, which has no such argument."""


class _Ami(Struct, frozen=True, kw_only=True):
    type: str | None = None
    family: str | None = None
    custom: images.Image | None = None
    assumption: str = ""
    observation: str = ""
    """A note on the family that was observed in the account."""
    gap: str = ""
    """Why the family is not known."""
    cause: Value = UNSET
    """The value behind the gap."""


def managed_groups(infrastructure: Infrastructure, clusters: Clusters) -> Iterator[NodeSource]:
    for graph in infrastructure.graphs:
        templates = Templates(graph, clusters.accounts)
        for group in awscc.of_type(graph, "aws_eks_node_group"):
            evidence = infrastructure.evidence_of(clusters.of_resource(graph, group))
            yield _GroupReader(infrastructure, clusters, graph, group, evidence).node(templates)


def _observed_ami(running: RunningNodes) -> _Ami | None:
    """For a group that leaves `ami_type` out, and so keeps the one that it has."""
    ami_type = running.group.ami_type if running.group else None
    families = {running_family(running, each) for each in running.instances} or {images.family_of(ami_type or "")}
    if ami_type == "CUSTOM" or len(families) > 1 or (family := families.pop()) is None:
        return None
    observation = f"ami_type is left out, so the group keeps the {family} that was {running.evidence.label}"
    return _Ami(type=ami_type, family=family, observation=observation)


class _GroupReader(Struct, frozen=True):
    infrastructure: Infrastructure
    clusters: Clusters
    graph: Graph
    group: Resource
    evidence: ClusterEvidence

    def node(self, templates: Templates) -> NodeSource:
        group, values = self.group, self.group.values
        cluster = self.clusters.of_resource(self.graph, group)
        version = values.at("version") if values.at("version").text or not cluster else cluster.version
        block = values.block("launch_template")
        reference = TemplateReference.of(block)
        in_use = templates.after(group, reference) if block.is_given else None
        in_use = in_use and templates.with_evidence(in_use, group, reference, self.evidence)
        earlier = self._keeps_running(cluster, in_use)
        running = running_group(self.evidence, "group", self.graph, group)
        kept = self._kept_nodes(running, in_use)
        own_version = (kept.group and kept.group.version) or (earlier and earlier.version)
        if own_version and values.at("version").is_unset:
            version = Value(own_version)  # a group keeps its own version when its cluster is upgraded
        ami = self._ami(values, in_use, version, cluster, earlier, kept)
        before, boot_before = self._before(templates) if group.action else (self._observed_before(running), None)
        node = NodeSource(
            root=self.graph.root,
            address=group.address,
            traits=MANAGED,
            cluster=cluster,
            imds=self._imds(ami, in_use, version.text),
            before=before,
            boot=self._boot(ami, in_use),
            boot_before=boot_before,
            running=running,
            launch=launch_of(in_use, reference),
            ami_type=ami.type,
            version=(ami.custom and ami.custom.version) or version.text,
            shapes=(self._shape(ami, in_use),),
            role=values.at("node_role_arn"),
            span=group.blame,
            image_span=(ami.custom and ami.custom.span) or self._place(values.at("ami_type")),
            notes=tuple(self._notes(ami, in_use)),
            graph=self.graph,
            resource=group,
            template=in_use.template if in_use else None,
            stale_template=in_use.stale if in_use else None,
            is_leaving=not group.remains,
        )
        if ami.gap:
            node.launch = replace(node.launch, is_image_unknown=True)
        node.change = change_of(group, node)
        node.notes += tuple(unapplied_notes(group, node))
        if ami.family == "AL2":
            successor = _Ami(family="AL2023", custom=ami.custom and images.Image(family="AL2023"))
            node.on_al2023 = self._imds(successor, in_use, version.text)
        if in_use:
            node.conflicts = tuple(conflicts(group, in_use, node.boot))
        return node

    def _keeps_running(self, cluster: Cluster | None, in_use: TemplateInUse | None) -> NodeSource | None:
        """The group as it was at the base revision, unless the change replaces it."""
        past, group = self.infrastructure.past, self.group
        if past is None or group.is_planned or group.before.is_unset:
            return None
        earlier = past.node(self.graph.root, environment_of(self.graph, None, cluster), group.address)
        if earlier and is_replaced(group, in_use.template if in_use else None, earlier):
            group.action = "replace"
            return None
        return earlier

    def _kept_nodes(self, running: RunningNodes, in_use: TemplateInUse | None) -> RunningNodes:
        """The running nodes, unless the change replaces the group. Adding or removing a launch template does."""
        is_other = running.group and bool(running.group.template) != bool(in_use)
        return RunningNodes() if is_other or self.group.is_created else running

    def _observed_before(self, running: RunningNodes) -> Imds | None:
        seen = running.group
        if seen is None or not seen.ami_type:
            return None
        in_use = None
        if seen.template:
            in_use = observed_template(self.evidence, seen.template, seen.template_version, None)
            in_use = in_use or TemplateInUse(gap="its launch template was not observed")
        ami = self._ami(Value({"ami_type": Value(seen.ami_type)}), in_use, Value(seen.version), None)
        return self._imds(ami, in_use, seen.version, before=True)

    def _before(self, templates: Templates) -> tuple[Imds | None, Boot | None]:
        values = self.group.before
        if values.is_unset or not self.group.is_planned:
            return None, None
        block = values.block("launch_template")
        in_use = templates.before(TemplateReference.of(block)) if block.is_given else None
        in_use = in_use and templates.with_evidence(in_use, self.group, TemplateReference.of(block), self.evidence)
        version = values.at("version")
        ami = self._ami(values, in_use, version, None)
        return self._imds(ami, in_use, version.text, before=True), self._boot(ami, in_use, before=True)

    def _boot(self, ami: _Ami, in_use: TemplateInUse | None, *, before: bool = False) -> Boot:
        boot = template_boot(self.graph, in_use, self.evidence, is_before=before) if in_use else Boot()
        if ami.custom:
            return boot
        return replace(boot, merged_by="EKS", family=ami.family, is_family_assumed=bool(ami.assumption))

    def _ami(
        self,
        values: Value,
        in_use: TemplateInUse | None,
        version: Value,
        cluster: Cluster | None,
        earlier: NodeSource | None = None,
        observed: RunningNodes | None = None,
    ) -> _Ami:
        image_id = in_use.values.at("image_id") if in_use and in_use.values else UNSET
        ami_type = values.at("ami_type")
        if image_id.is_given:
            image = images.image_of(self.graph, image_id, self.evidence)
            return _Ami(type="CUSTOM", family=image.family, custom=image)
        if ami_type.text:
            family = images.family_of(ami_type.text)
            return _Ami(
                type=ami_type.text, family=family, gap="" if family else "hopcheck does not know its AMI family"
            )
        if family := images.family_of(ami_type.known_prefix.rpartition("_")[0]):
            return _Ami(family=family)
        # A plan alone shows a null that came through a module as unknown. With no reference behind it, it is null.
        if ami_type.is_unknown and (ami_type.refs or self.group.span):
            return _Ami(gap=f"its ami_type is unknown: {ami_type.unknown_reason}", cause=ami_type)
        if observed and (seen := _observed_ami(observed)):
            return seen
        if in_use and in_use.values is None:
            return _Ami()
        if earlier and earlier.imds.ami_family and earlier.ami_type != "CUSTOM":
            family = earlier.imds.ami_family
            kept = f"ami_type is left out, so the group keeps the {family} that it had at the base revision"
            return _Ami(type=earlier.ami_type, family=family, assumption="" if earlier.ami_type else kept)
        minor = images.minor_version(version.text)
        if minor is None and not (version.is_unset and cluster and cluster.resource):
            why = version.unknown_reason or "its cluster is not in the checked files"
            return _Ami(gap=f"ami_type is left out, so the Kubernetes version decides it, and {why}", cause=version)
        family = "AL2" if minor and minor < since("kubernetes-defaulting-to-al2023").minor else "AL2023"
        on = f"Kubernetes 1.{minor}" if minor else "the newest Kubernetes"
        assumption = f"ami_type is left out, and a group created now on {on} gets {family}"
        if self.group.action != "create" and not self.group.is_planned and family == "AL2023":
            assumption += "; one created before 1.30 still runs AL2, which a plan would show"
        return _Ami(family=family, assumption=assumption)

    def _imds(self, ami: _Ami, in_use: TemplateInUse | None, version: str | None, *, before: bool = False) -> Imds:
        group = self.group
        place = in_use.options_span(group) if in_use else self._place(*self._switches(), group.values.at("ami_type"))
        layers: list[Layer] = [in_use.layer(group)] if in_use else []
        if ami.custom:
            layers.append(
                account_layer(
                    self.infrastructure, self.clusters, self.graph, group, evidence=self.evidence, before=before
                )
            )
            if ami.family == "AL2":
                layers.append(options.default("managed-image/AL2", by="EKS", place=place))
            layers.append(images.image_layer(ami.custom, version, place))
        elif ami.family:
            if in_use and in_use.requires_tokens and ami.family != "AL2023":
                layers.append(options.default("managed-template/tokens-required", by="EKS", place=place))
            name = f"{'managed-template' if in_use else 'managed'}/{images.default_name(ami.family, version)}"
            layer = options.default(name, by="EKS", place=place, likely=bool(ami.assumption))
            layers.append(options.marked_observed(layer) if ami.observation else layer)
        else:
            layers.append(options.undetermined(ami.gap, by="EKS", place=self._place(ami.cause)))
        return options.resolve(layers, ami.family)

    def _place(self, *values: Value) -> Span | None:
        by_module = all(value.default_of or value.is_unset for value in values) and any(v.default_of for v in values)
        return caller_of(self.group) if by_module else self.group.place(*values)

    def _passed(self) -> Iterator[tuple[str, Value]]:
        """The user's arguments to the module that holds the group that may concern its template."""
        passed = self.group.calls[-1].arguments.entries if self.group.calls else {}
        for name in passed:
            if "metadata" in name or "launch_template" in name:
                value = passed[name]
                if not (value.is_unset or value.is_unknown or value.default_of or value.data in ({}, [])):
                    yield name, value

    def _switches(self) -> list[Value]:
        """The arguments that turn the module's launch template off."""
        return [value for name, value in self._passed() if "launch_template" in name and value.boolean is False]

    def _notes(self, ami: _Ami, in_use: TemplateInUse | None) -> Iterator[Note]:
        group = self.group
        if ami.assumption or ami.observation:
            yield Note(ami.assumption or ami.observation)
        for name in filter(IMAGINED_ARGUMENT.search, group.values.entries):
            text = f"{name} is not an argument of aws_eks_node_group: only a launch template sets IMDS options"
            yield Note(text, group.place(group.values.at(name)))
        for name, value in self._passed():
            if "metadata" in name and in_use is None:
                yield Note(f"the module ignores {name}, because this group has no launch template", value.span)
        yield from module_notes(group)

    def _shape(self, ami: _Ami, in_use: TemplateInUse | None) -> NodeShape:
        values = self.group.values
        architecture = ami.custom.architecture if ami.custom else images.architecture_of(ami.type or "")
        in_template = in_use.values.at("instance_type") if in_use and in_use.values else UNSET
        types = [
            kind.text for kind in ([in_template] if in_template.is_given else values.at("instance_types").elements)
        ]
        built_in = {
            "kubernetes.io/arch": one_of(architecture) or images.architectures_of(types),
            "eks.amazonaws.com/nodegroup": one_of(values.at("node_group_name").text),
            "eks.amazonaws.com/capacityType": one_of(values.at("capacity_type").text or "ON_DEMAND"),
            "node.kubernetes.io/instance-type": one_of(*types),
        }
        return shape(values.at("labels"), values.at("taint"), family=ami.family, built_in=built_in)
