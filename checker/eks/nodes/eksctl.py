"""The node groups of an eksctl ClusterConfig."""

from __future__ import annotations

from collections.abc import Iterator

from checker.eks.clusters import Clusters
from checker.eks.model import Boot, Cluster, Infrastructure, NodeSource, NodeTraits, Setting
from checker.eks.nodes import images, options
from checker.eks.nodes.documents import field, malformed, of_known_versions
from checker.eks.nodes.options import Layer, Option
from checker.eks.nodes.shapes import one_of, shape
from checker.eks.nodes.templates import observed_template
from checker.graph import InputError, Value
from checker.kubernetes.manifests import Manifest

EKSCTL = NodeTraits(
    kind="eksctl",
    label_prefixes=("alpha.eksctl.io/",),
    closing_switch="disablePodIMDS",
    family_field="amiFamily",
    roll_out="eksctl cannot change a running group: create one under a new name, drain the old one, and delete it.",
    roll_out_impact="replaces the group",
)
_VERSIONS = {"ClusterConfig": ("eksctl.io/v1alpha5",)}
# A switch, its non-default value, and what eksctl then writes.
_SWITCHES: tuple[tuple[str, bool, dict[Option, int | str]], ...] = (
    ("disablePodIMDS", True, {"hop_limit": 1, "tokens": "required"}),
    ("disableIMDSv1", False, {"tokens": "optional"}),
)


def eksctl_groups(infrastructure: Infrastructure, clusters: Clusters) -> Iterator[NodeSource]:
    for manifest in of_known_versions(infrastructure.manifests, _VERSIONS, infrastructure):
        try:
            for section in ("managedNodeGroups", "nodeGroups"):
                for group in field(manifest, section, kind=list).elements:
                    if not group.entries:
                        raise malformed(manifest, f"each entry of {section}", group, "a mapping")
                    yield _node(manifest, clusters.of_manifest(manifest), group)
        except InputError as error:
            infrastructure.problems.append(error)


def _node(manifest: Manifest, cluster: Cluster | None, group: Value) -> NodeSource:
    name, place = group.at("name").display_text, manifest.place(group.at("name"))
    family = images.family_of(group.at("amiFamily").known_text)
    layers = [_switch(manifest, group, *switch) for switch in _SWITCHES]
    if (template := group.at("launchTemplate")).is_given:
        reason = "it uses a launch template that is made outside this file"
        layers = [options.undetermined(reason, by="launch template", place=manifest.place(template))]
        version = template.at("version").text
        seen = cluster and observed_template(
            cluster.evidence, template.at("id").known_text, version, manifest.place(template)
        )
        if seen and seen.observed:
            layers.insert(0, seen.observed)
    built_in = {"alpha.eksctl.io/nodegroup-name": one_of(name), "eks.amazonaws.com/nodegroup": one_of(name)}
    return NodeSource(
        root=manifest.root,
        address=f"ClusterConfig/{manifest.name}/{name}",
        traits=EKSCTL,
        cluster=cluster,
        imds=options.resolve([*layers, options.default("eksctl", by="eksctl", place=place)], family),
        boot=_boot(group, family),
        version=cluster.version.text if cluster else None,
        shapes=(shape(group.at("labels"), group.at("taints"), family=family, built_in=built_in),),
        role=group.at("iam", "instanceRoleARN"),
        span=place,
        image_span=manifest.place(group.at("amiFamily"), group.at("name")),
        manifest=manifest,
        entry=group,
        entry_span=group.span,
        iam=group.at("iam"),
    )


def _boot(group: Value, family: str | None) -> Boot:
    """eksctl turns each command into a MIME part. On AL2023 it reads the override command as a NodeConfig."""
    script = Value("text/x-shellscript")
    parts = [(script, command) for command in group.at("preBootstrapCommands").elements]
    if (override := group.at("overrideBootstrapCommand")).is_given:
        parts.append((Value("application/node.eks.aws") if family == "AL2023" else script, override))
    return Boot(parts=tuple(parts), merged_by="eksctl", family=family)


def _switch(manifest: Manifest, group: Value, name: str, departs: bool, effects: dict[Option, int | str]) -> Layer:
    value, span = group.at(name), manifest.place(group.at(name))
    if value.boolean is None and not (value.is_unset or value.is_unknown):
        raise malformed(manifest, name, value, "true or false")

    def layer(option: Option) -> Setting | None:
        if option in effects and value.is_unknown:
            return Setting(value=None, set_by=name, reason=f"{name} is unknown: {value.unknown_reason}", span=span)
        if option in effects and value.boolean is departs:
            reason = f"set by {name}"
            return Setting(value=effects[option], set_by=name, reason=reason, chosen=True, span=span)
        return None

    return layer
