"""Auto Scaling groups whose instances join a cluster, those that kOps generates among them."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from checker.community import aws_eks
from checker.eks.bootstrap.registration import registration_of
from checker.eks.clusters import Clusters
from checker.eks.model import Boot, Imds, Infrastructure, NodeShape, NodeSource, NodeTraits, Registration, Taint
from checker.eks.nodes import images, options
from checker.eks.nodes.account import account_layer
from checker.eks.nodes.boot import template_boot, user_data_of
from checker.eks.nodes.kops import KOPS, role_taints
from checker.eks.nodes.provenance import change_of, module_notes
from checker.eks.nodes.running import running_group
from checker.eks.nodes.shapes import one_of, shape
from checker.eks.nodes.templates import Choice, TemplateInUse, Templates, launch_of
from checker.graph import UNSET, Graph, Note, Resource, Unchecked, Unknown, Value
from checker.graph.value import HOLE

SELF_MANAGED = NodeTraits(
    kind="self-managed",
    roll_out="Only new instances get the settings: start an instance refresh, or drain and replace each node.",
)
_CLUSTER_PREFIX = "kubernetes.io/cluster/"
_CLUSTER_TAGS = ("eks:cluster-name", "KubernetesCluster")
_KOPS_GROUP = "kops.k8s.io/instancegroup"
_NODE_TAGS = frozenset({_KOPS_GROUP, "k8s.io/cluster-autoscaler/enabled"})
_BASTION = "k8s.io/role/bastion"
_NODE_TEMPLATE = "k8s.io/cluster-autoscaler/node-template/"

_Tags = dict[str, tuple[Value, Value]]


def self_managed_groups(infrastructure: Infrastructure, clusters: Clusters) -> Iterator[NodeSource]:
    for graph in infrastructure.graphs:
        templates = Templates(graph, clusters.accounts)
        for group in graph.of_type("aws_autoscaling_group"):
            if node := _node(infrastructure, clusters, graph, templates, group):
                yield node


def cluster_joined_by(graph: Graph, templates: Templates, group: Resource) -> Value | None:
    """The name of the cluster that the instances join, which may be unset; None if they are no nodes."""
    used = templates.after(group, *_choice(group.values))
    template = used.template.values if used.template else UNSET
    return _joined(group, _tags(group.values, template), _registration(graph, user_data_of(template)))


def _joined(group: Resource, tags: _Tags, joining: Registration) -> Value | None:
    name = _cluster_name(tags)
    is_node = name or not _NODE_TAGS.isdisjoint(tags) or joining.is_node or _is_in_node_module(group)
    return name or Value(joining.cluster_name) if is_node and _BASTION not in tags else None


def _node(
    infrastructure: Infrastructure, clusters: Clusters, graph: Graph, templates: Templates, group: Resource
) -> NodeSource | None:
    used = templates.after(group, *_choice(group.values))
    template = used.template.values if used.template else UNSET
    tags, joining = _tags(group.values, template), _registration(graph, user_data_of(template))
    if _joined(group, tags, joining) is None:
        has_hidden_tags = HOLE in tags or group.values.at("tag").is_unknown
        if _BASTION not in tags and has_hidden_tags and group.remains and graph.of_type("aws_eks_cluster"):
            reason = "its tags are unknown, and may make it a group of cluster nodes"
            gap = Unchecked(graph.root, group.address, reason, graph.environment, may_hold_workloads=False)
            infrastructure.unchecked.append(gap)
        return None
    cluster = clusters.of_resource(graph, group)
    evidence = infrastructure.evidence_of(cluster)
    choice = _choice(group.values)[0]
    used = templates.with_evidence(used, group, choice, evidence)
    image = images.image_of(graph, (used.values or template).at("image_id"), evidence)
    version = image.version or (cluster.version.text if cluster else None)

    def imds(use: TemplateInUse, *, before: bool, successor: images.Image | None = None) -> Imds:
        place = use.lacking(group)
        own_image = successor or (images.image_of(graph, use.values.at("image_id"), evidence) if use.values else image)
        if use.template and use.template.type == "aws_launch_configuration":
            beneath = [options.default("launch-configuration", by="Auto Scaling", place=place)]
        else:
            account = account_layer(infrastructure, clusters, graph, group, evidence=evidence, before=before)
            beneath = [account, images.image_layer(own_image, version, place)]
        return options.resolve([use.layer(group), *beneath], own_image.family)

    # An instance type may have a template of its own, and pods can land on any.
    overriding = (
        templates.with_evidence(templates.after(group, own), group, own, evidence) for own in _overrides(group.values)
    )
    used = next((use for use in (used, *overriding) if imds(use, before=False).pods_reach is False), used)
    notes = list(module_notes(group))
    if _KOPS_GROUP in tags:
        instance_group = tags[_KOPS_GROUP][1].known_text
        notes.append(Note(f"kOps generates this file: set spec.instanceMetadata in InstanceGroup {instance_group}"))
    profile = template.block("iam_instance_profile")
    earlier = None if group.before.is_unset else templates.before(*_choice(group.before))
    earlier = earlier and templates.with_evidence(earlier, group, _choice(group.before)[0], evidence)
    merged_by = "kOps" if _KOPS_GROUP in tags else ""
    node = NodeSource(
        root=graph.root,
        address=group.address,
        traits=KOPS if _KOPS_GROUP in tags else SELF_MANAGED,
        cluster=cluster,
        imds=imds(used, before=False),
        before=imds(earlier, before=True) if earlier else None,
        boot=replace(template_boot(graph, used, evidence), merged_by=merged_by),
        boot_before=replace(template_boot(graph, earlier, evidence, is_before=True), merged_by=merged_by)
        if earlier
        else None,
        running=running_group(evidence, "scaling_group", graph, group),
        launch=launch_of(used, choice),
        version=version,
        shapes=(_shape(tags, joining, image),),
        role=next((value for name in ("name", "arn") if (value := profile.entries.get(name, UNSET)).is_given), profile),
        span=group.blame,
        image_span=image.span or group.blame,
        notes=tuple(notes),
        stale_template=used.stale,
        graph=graph,
        resource=group,
        template=used.template,
        template_blocks=_template_blocks(group.values),
        is_leaving=not group.remains,
        entry=tags[_KOPS_GROUP][1] if _KOPS_GROUP in tags else UNSET,
    )
    node.change = change_of(group, node)
    if node.imds.ami_family == "AL2":
        node.on_al2023 = imds(used, before=False, successor=images.Image(family="AL2023"))
    return node


def _registration(graph: Graph, user_data: Value) -> Registration:
    if not user_data.is_given:
        return Registration()
    return registration_of(Boot(user_data=user_data, graph=graph))


def _template_blocks(group: Value) -> tuple[str, ...]:
    """The nested blocks in which a group names its launch template."""
    mixed = ("mixed_instances_policy", "launch_template", "launch_template_specification")
    return mixed if group.block(*mixed).entries else ("launch_template",)


def _choice(group: Value) -> tuple[Choice, str]:
    if group.at("launch_configuration").is_given:
        return Choice(name=group.at("launch_configuration")), "aws_launch_configuration"
    path = _template_blocks(group)
    return Choice.of(group.block(*path), "launch_template_" if path[1:] else ""), "aws_launch_template"


def _overrides(group: Value) -> Iterator[Choice]:
    for override in group.block("mixed_instances_policy", "launch_template").at("override").elements:
        if (own := override.block("launch_template_specification")).entries:
            yield Choice.of(own, "launch_template_")


def _is_in_node_module(group: Resource) -> bool:
    """A plan hides the tags that the community module writes, until the cluster exists."""
    return any(aws_eks.submodule_of(call) == "self-managed" for call in group.calls)


def _tags(group: Value, template: Value) -> _Tags:
    """The key and value of each tag that instances get, by the known text of the key."""
    pairs = [(tag.at("key"), tag.at("value")) for name in ("tag", "tags") for tag in group.at(name).elements]
    for specification in template.at("tag_specifications").elements:
        tags = specification.at("tags")
        if isinstance(tags.data, Unknown):
            pairs += tags.data.entries
        else:
            pairs += ((Value(key), value) for key, value in tags.entries.items())
    return {key.known_text: (key, value) for key, value in pairs}


def _cluster_name(tags: _Tags) -> Value | None:
    for text, (key, value) in tags.items():
        if text.startswith(_CLUSTER_PREFIX):
            return key if key.is_unknown else replace(key, data=text.removeprefix(_CLUSTER_PREFIX), parts=())
        if text in _CLUSTER_TAGS:
            return value
        if key.is_unknown and any("aws_eks_cluster." in ref.address for ref in key.refs):
            return key
    return None


def _shape(tags: _Tags, joining: Registration, image: images.Image) -> NodeShape:
    def declared(kind: str) -> Value:
        prefix = f"{_NODE_TEMPLATE}{kind}/"
        return Value({text.removeprefix(prefix): value for text, (_, value) in tags.items() if text.startswith(prefix)})

    built_in = {"kubernetes.io/arch": one_of(image.architecture)}
    built_in |= {key: None if HOLE in text else frozenset({text}) for key, text in joining.labels.items()}
    found = shape(declared("label"), declared("taint"), family=image.family, built_in=built_in)
    roles = (text.removeprefix("k8s.io/role/") for text in tags if text.startswith("k8s.io/role/"))
    taints: list[Taint] = [*found.taints, *joining.taints, *(t for role in roles for t in role_taints(role))]
    return replace(found, taints=tuple(dict.fromkeys(taints)), labels_known=not joining.is_hidden)
