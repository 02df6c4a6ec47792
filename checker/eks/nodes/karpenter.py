"""Karpenter node classes, with the pools that use them."""

from __future__ import annotations

from collections import defaultdict

from msgspec.structs import replace

from checker.account.observations import ClusterEvidence
from checker.eks.clusters import Clusters
from checker.eks.model import Boot, Cluster, Imds, Infrastructure, NodeShape, NodeSource, NodeTraits, Pool
from checker.eks.nodes import images, options
from checker.eks.nodes.account import account_layer
from checker.eks.nodes.documents import field, metadata_options, of_known_versions
from checker.eks.nodes.options import KUBERNETES_NAMES
from checker.eks.nodes.provenance import change_of, module_notes
from checker.eks.nodes.shapes import Labels, one_of, shape
from checker.graph import InputError, Note, Value
from checker.kubernetes.manifests import Manifest, counts_for
from checker.kubernetes.values import first_given, may_equal

KARPENTER = NodeTraits(
    kind="karpenter",
    label_prefixes=("karpenter.sh/", "karpenter.k8s.aws/"),
    settings_path=("spec", "metadataOptions"),
    roll_out="Karpenter sees the nodes as drifted and replaces them, within the pool's disruption budgets.",
    has_pools=True,
)
_VERSIONS = {
    "EC2NodeClass": ("karpenter.k8s.aws/v1", "karpenter.k8s.aws/v1beta1"),
    "AWSNodeTemplate": ("karpenter.k8s.aws/v1alpha1",),
    "NodePool": ("karpenter.sh/v1", "karpenter.sh/v1beta1"),
    "Provisioner": ("karpenter.sh/v1alpha5",),
}
KARPENTER_KINDS = tuple(_VERSIONS)
_POOL_KINDS = ("NodePool", "Provisioner")
_CLOSED_LABELS = {
    "kubernetes.io/arch": frozenset({"amd64", "arm64"}),
    "karpenter.sh/capacity-type": frozenset({"on-demand", "spot", "reserved"}),
}
_OTHER_OPTIONS = ("httpProtocolIPv6", "instanceMetadataTags")


def node_classes(infrastructure: Infrastructure, clusters: Clusters) -> list[NodeSource]:
    found = of_known_versions((*infrastructure.manifests, *infrastructure.departing), _VERSIONS, infrastructure)
    pools: dict[tuple[str, str | None], list[tuple[Cluster | None, Pool]]] = defaultdict(list)
    applied: dict[tuple[Cluster | None, str, str], list[Manifest]] = defaultdict(list)
    nodes = []
    # Pools come before their classes. Resources come before files, since a file may be what a resource applies.
    for manifest in sorted(found, key=lambda manifest: (manifest.kind not in _POOL_KINDS, manifest.resource is None)):
        try:
            cluster = clusters.of_manifest(manifest)
            namesakes = applied[cluster, manifest.kind, manifest.name]
            is_leaving = manifest in infrastructure.departing
            if is_leaving and namesakes and manifest.kind in _POOL_KINDS:
                continue
            if not is_leaving and any(_repeats(manifest, other) for other in namesakes):
                continue
            if manifest.resource and not is_leaving:
                namesakes.append(manifest)
            if manifest.kind in _POOL_KINDS:
                pools[_class_of(manifest)].append((cluster, _pool(manifest)))
            else:
                users = (*pools[manifest.kind, manifest.name], *pools[manifest.kind, None])
                in_cluster = [pool for home, pool in users if home is cluster or None in (home, cluster)]
                in_root = [pool for _, pool in users if pool.manifest.root == manifest.root]
                nodes.append(_node(infrastructure, clusters, manifest, cluster, in_cluster or in_root))
        except InputError as error:
            infrastructure.problems.append(error)
    return _handed_over(nodes)


def _repeats(manifest: Manifest, applied: Manifest) -> bool:
    """Whether a manifest only repeats an object of the same name that a resource applies."""
    own, theirs = manifest.body.at("spec"), applied.body.at("spec")
    if manifest.api_version != applied.api_version:
        return False
    if manifest.resource is None:
        return may_equal(own, theirs)  # it may be the resource's template
    return "?" not in manifest.name and bool(own.plain() == theirs.plain())


def _handed_over(nodes: list[NodeSource]) -> list[NodeSource]:
    """A class that one resource stops applying lives on if another resource, or a file, declares it."""
    leaving = {(node.cluster, node.address): node for node in nodes if node.is_leaving}
    continued = []
    for node in nodes:
        if not node.is_leaving and (earlier := leaving.get((node.cluster, node.address))):
            continued.append(earlier)
            if node.before is None and earlier.before:
                node.before, node.boot_before = earlier.before, earlier.boot_before
                node.change = "existing" if node.imds.values == earlier.before.values else "changed"
    return [node for node in nodes if node not in continued]


def _class_of(pool: Manifest) -> tuple[str, str | None]:
    spec = pool.body.at("spec")
    reference = spec.at("providerRef") if pool.kind == "Provisioner" else spec.at("template", "spec", "nodeClassRef")
    kind = reference.at("kind").text or ("AWSNodeTemplate" if pool.kind == "Provisioner" else "EC2NodeClass")
    return kind, None if reference.at("name").is_unknown else reference.at("name").text or ""


def _pool(manifest: Manifest) -> Pool:
    is_old = manifest.kind == "Provisioner"
    path = ("spec",) if is_old else ("spec", "template", "spec")
    labels_path = ("spec", "labels") if is_old else ("spec", "template", "metadata", "labels")
    return Pool(
        manifest=manifest,
        requirements=field(manifest, *path, "requirements", kind=list),
        taints=field(manifest, *path, "taints", kind=list),
        labels=field(manifest, *labels_path),
        kubelet_path=(*path, "kubeletConfiguration" if is_old else "kubelet"),
    )


def _node(
    infrastructure: Infrastructure, clusters: Clusters, manifest: Manifest, cluster: Cluster | None, pools: list[Pool]
) -> NodeSource:
    written = metadata_options(manifest, *KARPENTER.settings_path)
    spec, resource = manifest.body.at("spec"), manifest.resource
    family, named_by = _family(manifest.body)
    version = cluster.version.text if cluster else None
    notes = [
        Note(f"Karpenter has no setting spec.metadataOptions.{name}", manifest.place(value))
        for name, value in written.entries.items()
        if name not in (*KUBERNETES_NAMES.values(), *_OTHER_OPTIONS)
    ]
    if resource:
        notes += [Note(f"it is applied by {resource.address}", resource.blame), *module_notes(resource)]
    evidence = infrastructure.evidence_of(cluster)
    node = NodeSource(
        root=manifest.root,
        address=f"{manifest.kind}/{manifest.name}",
        traits=KARPENTER,
        cluster=cluster,
        imds=_imds(infrastructure, clusters, manifest, cluster),
        boot=_boot(manifest, evidence),
        version=version,
        shapes=_shapes(manifest, pools, family),
        role=spec.at("role") if spec.at("role").is_given else spec.at("instanceProfile"),
        span=manifest.span,
        image_span=manifest.place(named_by),
        notes=tuple(notes),
        graph=manifest.graph,
        resource=resource,
        manifest=manifest,
        entry=spec,
        pools=tuple(pools),
        is_leaving=manifest in infrastructure.departing,
    )
    if not manifest.before.is_unset:
        earlier = replace(manifest, body=manifest.before)
        node.before = _imds(infrastructure, clusters, earlier, cluster)
        node.boot_before = replace(_boot(earlier, evidence), is_before=True)
    node.change = change_of(resource, node)
    return node


def _family(body: Value) -> tuple[str | None, Value]:
    spec = body.at("spec")
    alias = spec.at("amiSelectorTerms", 0, "alias")
    named_by = spec.at("amiFamily") if spec.at("amiFamily").is_given else alias
    if named_by.text == "Custom":
        return "Custom", named_by
    if named_by.is_unset and body.at("kind").text == "AWSNodeTemplate":
        return "AL2", named_by
    return images.family_of(named_by.known_text), named_by


def _boot(manifest: Manifest, evidence: ClusterEvidence) -> Boot:
    """The family decides what Karpenter writes into the user data, whichever image the terms select."""
    spec = manifest.body.at("spec")
    family = _family(manifest.body)[0]
    terms = spec.at("amiSelectorTerms").elements
    names = [_image_name(term, evidence) for term in terms]
    families = {images.family_of(name.known_text) for name in names}
    named_family = families.pop() if len(families) == 1 else None
    is_stock = all(images.is_stock(name, term.at("owner")) for name, term in zip(names, terms, strict=True))
    return Boot(
        user_data=spec.at("userData"),
        merged_by="" if family == "Custom" else "Karpenter",
        family=named_family if family == "Custom" else family,
        named_family=named_family,
        alias_family=images.family_of(spec.at("amiSelectorTerms", 0, "alias").known_prefix),
        is_stock_image=bool(named_family) and is_stock,
        image_span=names[0].own_span if names else None,
        graph=manifest.graph,
    )


def _image_name(term: Value, evidence: ClusterEvidence) -> Value:
    if images.observed_image(evidence, term.at("id").text).is_stock and (seen := evidence.image(term.at("id").text)):
        return replace(term.at("id"), data=seen.name, parts=())
    return first_given(term.at("name"), term.at("ssmParameter"))


def _imds(infrastructure: Infrastructure, clusters: Clusters, manifest: Manifest, cluster: Cluster | None) -> Imds:
    version = cluster.version.text if cluster else None
    written = manifest.body.at(*KARPENTER.settings_path)
    family, place = _family(manifest.body)[0], manifest.place(written)
    api = manifest.version
    if api == "v1beta1" and written.is_unset and _runs_release_1_0(infrastructure, clusters, manifest, cluster):
        api = "v1beta1-on-1.0"
    own = options.written(written, KUBERNETES_NAMES, by="node class", subject="the node class", place=place)
    if api == "v1alpha1" and not written.is_unset:
        graph = manifest.graph or (cluster.graph if cluster else None)
        beneath = [
            account_layer(infrastructure, clusters, graph, evidence=infrastructure.evidence_of(cluster)),
            images.image_layer(images.Image(family=family), version, place),
        ]
    else:
        beneath = [options.default(f"karpenter/{api}", by="Karpenter", place=place)]
    return options.resolve([own, *beneath], family)


def _runs_release_1_0(
    infrastructure: Infrastructure, clusters: Clusters, manifest: Manifest, cluster: Cluster | None
) -> bool:
    """For a class in the prior state, whether the release in the prior state was 1.0."""
    for graph in infrastructure.graphs:
        for release in graph.of_type("helm_release"):
            values = release.before if manifest.body is manifest.before else release.values
            is_karpenter = values.at("chart").known_text.rpartition("/")[2] in ("karpenter", "karpenter-crd")
            if is_karpenter and clusters.of_resource(graph, release) is cluster:
                return values.at("version").known_text.removeprefix("v").startswith("1.0.")
    return False


def _shapes(node_class: Manifest, pools: list[Pool], family: str | None) -> tuple[NodeShape, ...]:
    """Without a pool that is sure to be applied, any pod may run on the class's nodes."""
    shapes = tuple(_shape(pool, family) for pool in pools)
    has_pool = any(counts_for(pool.manifest, node_class) for pool in pools)
    return shapes if has_pool else (*shapes, _shape(None, family))


def _shape(pool: Pool | None, family: str | None) -> NodeShape:
    name = one_of(pool.manifest.body.at("metadata", "name").text if pool else None)
    is_old = pool is not None and pool.manifest.kind == "Provisioner"
    built_in: Labels = {"karpenter.sh/provisioner-name" if is_old else "karpenter.sh/nodepool": name}
    built_in["karpenter.sh/capacity-type"] = None
    if pool is None:
        return replace(shape(Value({}), Value([]), family=family, built_in=built_in), labels_known=False)
    for requirement in pool.requirements.elements:
        key, operator = requirement.at("key").text, requirement.at("operator").text
        listed = one_of(*(value.text for value in requirement.at("values").elements))
        if key and operator != "DoesNotExist":
            possible = built_in.get(key) or _CLOSED_LABELS.get(key)
            rest = possible - listed if operator == "NotIn" and possible and listed else None
            built_in[key] = (listed if operator == "In" else rest) or built_in.get(key)
    types = built_in.get("node.kubernetes.io/instance-type") or built_in.get("karpenter.k8s.aws/instance-family")
    built_in["kubernetes.io/arch"] = built_in.get("kubernetes.io/arch") or images.architectures_of(types or ())
    found = shape(pool.labels, pool.taints, family=family, built_in=built_in)
    return replace(found, labels_known=found.labels_known and not pool.requirements.is_unknown)
