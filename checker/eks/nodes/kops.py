"""kOps InstanceGroup documents."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from checker.eks.clusters import Clusters
from checker.eks.model import Boot, Infrastructure, NodeSource, NodeTraits, Taint
from checker.eks.nodes import images, options
from checker.eks.nodes.documents import field, metadata_options, of_known_versions
from checker.eks.nodes.options import KUBERNETES_NAMES
from checker.eks.nodes.shapes import one_of, shape
from checker.eks.versions import since
from checker.graph import InputError
from checker.kubernetes.manifests import Manifest

KOPS = NodeTraits(
    kind="kops",
    label_prefixes=("kops.k8s.io/", "node-role.kubernetes.io/node"),
    settings_path=("spec", "instanceMetadata"),
    has_endpoint_option=False,
    roll_out=(
        "Then run `kops update cluster` and `kops rolling-update cluster`, which replaces the nodes one at a time."
    ),
    bootstrap_program="nodeup",
)
_VERSIONS = {"InstanceGroup": ("kops.k8s.io/v1alpha2", "kops.k8s.io/v1alpha3")}


def role_taints(role: str) -> tuple[Taint, ...]:
    is_control_plane = role.lower().replace("-", "") in ("master", "controlplane")
    return (Taint("node-role.kubernetes.io/control-plane", "", "NoSchedule"),) if is_control_plane else ()


def instance_groups(infrastructure: Infrastructure, clusters: Clusters) -> Iterator[NodeSource]:
    for manifest in of_known_versions(infrastructure.manifests, _VERSIONS, infrastructure):
        if manifest.body.at("spec", "role").text != "Bastion":
            try:
                yield _node(manifest, clusters)
            except InputError as error:
                infrastructure.problems.append(error)


def _node(manifest: Manifest, clusters: Clusters) -> NodeSource:
    written = metadata_options(manifest, *KOPS.settings_path)
    spec, place = manifest.body.at("spec"), manifest.place(written)
    cluster = clusters.of_manifest(manifest)
    version = cluster.version.text if cluster else None
    minor = images.minor_version(version)
    name = "kops-1.26" if minor and minor < since("kubernetes-where-kops-requires-tokens").minor else "kops"
    layers = [
        options.written(written, KUBERNETES_NAMES, by="instance group", subject="spec.instanceMetadata", place=place),
        options.default(name, by="kOps", place=place, likely=minor is None),
    ]
    built_in = {"kops.k8s.io/instancegroup": one_of(manifest.name)}
    labels, taints = field(manifest, "spec", "nodeLabels"), field(manifest, "spec", "taints", kind=list)
    found = shape(labels, taints, family=None, built_in=built_in)
    family = images.family_of(spec.at("image").known_text)
    parts = tuple((part.at("type"), part.at("content")) for part in spec.at("additionalUserData").elements)
    return NodeSource(
        root=manifest.root,
        address=f"InstanceGroup/{manifest.name}",
        traits=KOPS,
        cluster=cluster,
        imds=options.resolve(layers, family),
        boot=Boot(parts=parts, merged_by="kOps", family=family),
        version=version,
        shapes=(replace(found, taints=found.taints + role_taints(spec.at("role").known_text)),),
        span=manifest.span,
        image_span=manifest.place(spec.at("image")),
        manifest=manifest,
        entry=spec,
    )
