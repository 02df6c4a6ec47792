"""Auto Scaling groups whose instances join a cluster, including the groups that kOps generates."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from checker.account.snapshot import CLUSTER_TAG_PREFIX
from checker.common.patterns import regex
from checker.community import aws_eks
from checker.eks.clusters import Clusters
from checker.eks.model import Boot, Imds, Infrastructure, NodeShape, NodeSource, NodeTraits, Taint
from checker.eks.nodes import images, options
from checker.eks.nodes.account import account_layer
from checker.eks.nodes.kops import KOPS, role_taints
from checker.eks.nodes.provenance import change_of, module_notes
from checker.eks.nodes.running import running_group
from checker.eks.nodes.shapes import one_of, shape
from checker.eks.nodes.templates import (
    TemplateInUse,
    TemplateReference,
    Templates,
    launch_of,
    template_boot,
    user_data_of,
)
from checker.graph import HOLE, UNSET, Graph, Note, Resource, Unchecked, Value

SELF_MANAGED = NodeTraits(
    kind="self-managed",
    roll_out=(
        "Only new instances get the settings. With instance_refresh, which the EKS module sets by default, the apply "
        "replaces the running ones. Otherwise start an instance refresh, or drain and replace each node."
    ),
)
_CLUSTER_TAGS = ("eks:cluster-name", "KubernetesCluster")
_KOPS_GROUP = "kops.k8s.io/instancegroup"
_NODE_TAGS = frozenset({_KOPS_GROUP, "k8s.io/cluster-autoscaler/enabled"})
_BASTION = "k8s.io/role/bastion"
_NODE_TEMPLATE = "k8s.io/cluster-autoscaler/node-template/"

_Tags = dict[str, tuple[Value, Value]]
_BOOTSTRAP = regex(r"/etc/eks/bootstrap\.sh|node\.eks\.aws/v1|nodeadm init|settings\.kubernetes|Start-EKSBootstrap")
_CLUSTER_IN_SCRIPT = regex(
    rf"""(?:bootstrap\.sh +|cluster-name"? *= *|-EKSClusterName +|cluster:\s+name: *)["']?(\w[\w-]*)(?![\w{HOLE}-])"""
)
_FLAG = r"""--{}[= ]+["']?([^\s"']+)"""
_TABLE = r"\[settings\.kubernetes\.{}\]([^\[]*(?:\[\"[^\[]*)*)"
_PAIR = regex(r'^\s*"?([^\s"=]+)"?\s*=\s*\[?"([^"]*)"', re.MULTILINE)


class _Registration(Struct, frozen=True, kw_only=True):
    """What user data says of the cluster that the instances join, and of their labels and taints."""

    is_node: bool = False
    cluster_name: str | None = None
    labels: dict[str, str] = {}
    taints: tuple[Taint, ...] = ()
    is_hidden: bool = False
    """None of the user data is known."""


def self_managed_groups(infrastructure: Infrastructure, clusters: Clusters) -> Iterator[NodeSource]:
    for graph in infrastructure.graphs:
        templates = Templates(graph, clusters.accounts)
        for group in graph.of_type("aws_autoscaling_group"):
            if node := _node(infrastructure, clusters, graph, templates, group):
                yield node


def cluster_joined_by(graph: Graph, templates: Templates, group: Resource) -> Value | None:
    """The name of the cluster that the instances join, which may be unset; None if they are not nodes."""
    in_use = templates.after(group, *_reference(group.values))
    template = in_use.template.values if in_use.template else UNSET
    return _joined(group, _tags(group.values, template), _registration_of(graph, user_data_of(template)))


def _joined(group: Resource, tags: _Tags, registration: _Registration) -> Value | None:
    name = _cluster_name(tags)
    is_node = name or not _NODE_TAGS.isdisjoint(tags) or registration.is_node or _is_in_node_module(group)
    return name or Value(registration.cluster_name) if is_node and _BASTION not in tags else None


def _node(
    infrastructure: Infrastructure, clusters: Clusters, graph: Graph, templates: Templates, group: Resource
) -> NodeSource | None:
    in_use = templates.after(group, *_reference(group.values))
    template = in_use.template.values if in_use.template else UNSET
    tags, registration = _tags(group.values, template), _registration_of(graph, user_data_of(template))
    if _joined(group, tags, registration) is None:
        has_hidden_tags = HOLE in tags or group.values.at("tag").is_unknown
        if _BASTION not in tags and has_hidden_tags and group.remains and graph.of_type("aws_eks_cluster"):
            reason = "its tags are unknown, and may make it a group of cluster nodes"
            gap = Unchecked(graph.root, group.address, reason, graph.environment, may_hold_workloads=False)
            infrastructure.unchecked.append(gap)
        return None
    cluster = clusters.of_resource(graph, group)
    evidence = infrastructure.evidence_of(cluster)
    reference = _reference(group.values)[0]
    in_use = templates.with_evidence(in_use, group, reference, evidence)
    image = images.image_of(graph, (in_use.values or template).at("image_id"), evidence)
    version = image.version or (cluster.version.text if cluster else None)

    def imds(each: TemplateInUse, *, before: bool, successor: images.Image | None = None) -> Imds:
        place = each.options_span(group)
        own_image = successor or (
            images.image_of(graph, each.values.at("image_id"), evidence) if each.values else image
        )
        if each.template and each.template.type == "aws_launch_configuration":
            beneath = [options.default("launch-configuration", by="Auto Scaling", place=place)]
        else:
            account = account_layer(infrastructure, clusters, graph, group, evidence=evidence, before=before)
            beneath = [account, images.image_layer(own_image, version, place)]
        return options.resolve([each.layer(group), *beneath], own_image.family)

    # An instance type may have a template of its own, and pods can land on any.
    overriding = (
        templates.with_evidence(templates.after(group, own), group, own, evidence) for own in _overrides(group.values)
    )
    in_use = next((each for each in (in_use, *overriding) if imds(each, before=False).pods_reach is False), in_use)
    notes = list(module_notes(group))
    if _KOPS_GROUP in tags:
        instance_group = tags[_KOPS_GROUP][1].known_text
        notes.append(Note(f"kOps generates this file: set spec.instanceMetadata in InstanceGroup {instance_group}"))
    profile = template.block("iam_instance_profile")
    merged_by = "kOps" if _KOPS_GROUP in tags else ""
    node = NodeSource(
        root=graph.root,
        address=group.address,
        traits=KOPS if _KOPS_GROUP in tags else SELF_MANAGED,
        cluster=cluster,
        imds=imds(in_use, before=False),
        boot=replace(template_boot(graph, in_use, evidence), merged_by=merged_by),
        running=running_group(evidence, "scaling_group", graph, group),
        launch=launch_of(in_use, reference),
        version=version,
        shapes=(_shape(tags, registration, image),),
        role=next((value for name in ("name", "arn") if (value := profile.entries.get(name, UNSET)).is_given), profile),
        span=group.blame,
        image_span=image.span or group.blame,
        notes=tuple(notes),
        stale_template=in_use.stale,
        graph=graph,
        resource=group,
        template=in_use.template,
        template_blocks=_template_blocks(group.values),
        is_leaving=not group.remains,
        entry=tags[_KOPS_GROUP][1] if _KOPS_GROUP in tags else UNSET,
    )
    if not group.before.is_unset:
        old_reference, type_name = _reference(group.before)
        earlier = templates.with_evidence(templates.before(old_reference, type_name), group, old_reference, evidence)
        node.before = imds(earlier, before=True)
        node.boot_before = replace(template_boot(graph, earlier, evidence, is_before=True), merged_by=merged_by)
    node.change = change_of(group, node)
    if node.imds.ami_family == "AL2":
        node.on_al2023 = imds(in_use, before=False, successor=images.Image(family="AL2023"))
    return node


def _template_blocks(group: Value) -> tuple[str, ...]:
    """The nested blocks in which a group names its launch template."""
    mixed = ("mixed_instances_policy", "launch_template", "launch_template_specification")
    return mixed if group.block(*mixed).entries else ("launch_template",)


def _reference(group: Value) -> tuple[TemplateReference, str]:
    if group.at("launch_configuration").is_given:
        return TemplateReference(name=group.at("launch_configuration")), "aws_launch_configuration"
    path = _template_blocks(group)
    return TemplateReference.of(group.block(*path), "launch_template_" if path[1:] else ""), "aws_launch_template"


def _overrides(group: Value) -> Iterator[TemplateReference]:
    for override in group.block("mixed_instances_policy", "launch_template").at("override").elements:
        if (own := override.block("launch_template_specification")).entries:
            yield TemplateReference.of(own, "launch_template_")


def _is_in_node_module(group: Resource) -> bool:
    """A plan hides the tags that the community module writes, until the cluster exists."""
    return any(aws_eks.submodule_of(call) == "self-managed" for call in group.calls)


def _tags(group: Value, template: Value) -> _Tags:
    """The key and value of each tag that instances get, by the known text of the key."""
    pairs = [(tag.at("key"), tag.at("value")) for name in ("tag", "tags") for tag in group.at(name).elements]
    for specification in template.at("tag_specifications").elements:
        pairs += specification.at("tags").pairs
    return {key.known_text: (key, value) for key, value in pairs}


def _cluster_name(tags: _Tags) -> Value | None:
    for text, (key, value) in tags.items():
        if text.startswith(CLUSTER_TAG_PREFIX):
            return key if key.is_unknown else replace(key, data=text.removeprefix(CLUSTER_TAG_PREFIX), parts=())
        if text in _CLUSTER_TAGS:
            return value
        if key.is_unknown and any("aws_eks_cluster." in ref.address for ref in key.refs):
            return key
    return None


def _shape(tags: _Tags, registration: _Registration, image: images.Image) -> NodeShape:
    def declared(kind: str) -> Value:
        prefix = f"{_NODE_TEMPLATE}{kind}/"
        return Value({text.removeprefix(prefix): value for text, (_, value) in tags.items() if text.startswith(prefix)})

    built_in = {"kubernetes.io/arch": one_of(image.architecture)}
    built_in |= {key: None if HOLE in text else frozenset({text}) for key, text in registration.labels.items()}
    found = shape(declared("label"), declared("taint"), family=image.family, built_in=built_in)
    roles = (text.removeprefix("k8s.io/role/") for text in tags if text.startswith("k8s.io/role/"))
    taints: list[Taint] = [*found.taints, *registration.taints, *(t for role in roles for t in role_taints(role))]
    return replace(found, taints=tuple(dict.fromkeys(taints)), labels_known=not registration.is_hidden)


def _registration_of(graph: Graph, written: Value) -> _Registration:
    if not written.is_given:
        return _Registration()
    user_data = Boot(user_data=written, graph=graph).content
    text = "\n".join(part.text.string for part in user_data.parts) or user_data.text.string
    cluster = _CLUSTER_IN_SCRIPT.search(text)
    return _Registration(
        is_node=bool(_BOOTSTRAP.search(text)),
        cluster_name=cluster[1] if cluster else None,
        labels=dict(_kubelet_pairs(text, "node-labels", "node-labels")),
        taints=tuple(_registered_taints(text)),
        is_hidden=text.strip() == HOLE,
    )


def _registered_taints(script: str) -> list[Taint]:
    found = []
    for key, rest in _kubelet_pairs(script, "register-with-taints", "node-taints"):
        value, _, effect = rest.rpartition(":")
        key, _, bare_effect = key.partition(":")
        found.append(Taint(key, value, effect or bare_effect))
    return found


def _kubelet_pairs(script: str, flag: str, table: str) -> list[tuple[str, str]]:
    """From a kubelet flag, or from a table of Bottlerocket's settings."""
    items = (item.partition("=") for listed in re.findall(_FLAG.format(flag), script) for item in listed.split(","))
    entries = (pair for body in re.findall(_TABLE.format(table), script) for pair in _PAIR.findall(body))
    return [*((key, value) for key, _, value in items if key), *entries]
