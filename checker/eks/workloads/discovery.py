"""Finds the catalogue's workloads, wherever they are declared."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from checker.common.versions import Version
from checker.eks.model import Cluster
from checker.eks.workloads import charts, eksctl
from checker.eks.workloads.catalogue import Catalogue, at_version
from checker.eks.workloads.metadata_calls import caller_in
from checker.eks.workloads.model import Form, Origin, ResourceUse
from checker.eks.workloads.objects import ByCluster, Objects
from checker.eks.workloads.releases import releases_in
from checker.eks.workloads.schema import WorkloadEntry
from checker.graph import UNSET, Note, Resource, Unknown, Value
from checker.graph.logic import Answer, all_of
from checker.kubernetes import pods
from checker.kubernetes.manifests import UNUSED_BASE, Manifest
from checker.kubernetes.releases import Release, Values
from checker.kubernetes.values import first_given, gives, parsed, steps, switched_on

ImageMatch = tuple[WorkloadEntry, str]
"""An entry, and the image that matched it; empty if something else did."""
_OPERATED = {
    "OpenTelemetryCollector": ("opentelemetry-collector", "{name}-collector"),
    "AmazonCloudWatchAgent": ("cloudwatch-observability", "{name}"),
    "Prometheus": ("thanos-sidecar", "default"),
}
"""The custom resources from which an operator makes pods, each with its catalogue entry and default service account."""


class Sighting(Struct, frozen=True, kw_only=True):
    """One declaration of a workload, before it is judged."""

    entry: WorkloadEntry
    origin: Origin
    form: Form
    product: str = ""
    version: str = ""
    pod: pods.Pod
    given: Values = Values()
    values: Value = UNSET
    """With the chart's defaults. For an operator's custom resource, the object; otherwise unset."""
    role: Answer = False
    """Whether the declaration itself passes an IRSA role."""
    role_arn: Value = UNSET
    declares_account: bool = True
    doubt: str = ""
    notes: tuple[Note, ...] = ()
    """Evidence that the catalogue does not have."""
    uses: tuple[ResourceUse, ...] = ()
    applies: Answer = True
    """Unknown if something else in the cluster may change what the entry says."""

    @property
    def has_chart(self) -> bool:
        return self.form in ("addon", "release")

    @property
    def is_running(self) -> bool:
        """Whether it is a pod from a dump, which shows what the pod was given when it started."""
        return self.origin.manifest is not None and pods.is_running(self.origin.manifest.body)


def sightings(objects: Objects, catalogue: Catalogue) -> Iterator[Sighting]:
    readers = _addons, _eksctl_addons, _releases, _objects, _from_operators, _configured
    found = _without_rendered_releases([each for reader in readers for each in reader(objects, catalogue)])
    proxies = ByCluster((each.origin.cluster, each) for each in found if each.entry.proxies_imds)
    for sighting in found:
        entry, cluster = sighting.entry, sighting.origin.cluster
        applies = _is_named(objects, cluster, entry.cluster) if entry.cluster else True
        if applies is True and not entry.proxies_imds and (around := proxies.around(cluster)):
            applies = Unknown(f"{around[0].origin.address} may answer its calls to IMDS")
        if applies is True and sighting.doubt == UNUSED_BASE:
            applies = Unknown(UNUSED_BASE)
        if applies is not False:
            yield replace(sighting, applies=all_of((sighting.applies, applies)))


def _addons(objects: Objects, catalogue: Catalogue) -> Iterator[Sighting]:
    unconfigured: dict[object, list[Sighting]] = {}  # these are the same in every cluster
    for graph, resource, values in objects.resources("aws_eks_addon"):
        name = values.at("addon_name").text or ""
        if entries := catalogue.named("addons", name):
            origin, release = objects.origin_of_resource(graph, resource), _addon_release(name, resource, values)
            role = values.at("service_account_role_arn")
            if role.is_given or _argument(resource, values, "configuration_values").is_given:
                yield from _addon(entries, origin, release, role, has_role=role.is_given)
                continue
            key = name, release.version, release.namespace.text
            if key not in unconfigured:
                unconfigured[key] = list(_addon(entries, origin, release, UNSET, has_role=False))
            yield from (replace(sighting, origin=origin) for sighting in unconfigured[key])


def _addon_release(name: str, resource: Resource, values: Value) -> Release:
    return Release(
        chart=name,
        version=values.at("addon_version").text or "",
        name=Value(name),
        namespace=Value(values.at("namespace_config").at(0, "namespace").text),
        read_values=partial(_configuration, _argument(resource, values, "configuration_values")),
    )


def _argument(resource: Resource, values: Value, name: str) -> Value:
    """A plan shows a computed argument as unknown when a module passes null, so that counts as unset."""
    value = values.at(name)
    return UNSET if resource.action and value.is_unknown and not (value.refs or value.parts) else value


def _eksctl_addons(objects: Objects, catalogue: Catalogue) -> Iterator[Sighting]:
    for origin, config, addon in eksctl.addons(objects):
        name = addon.at("name").text or ""
        release = Release(
            chart=name,
            version=addon.at("version").text or "",
            name=Value(name),
            read_values=partial(_configuration, addon.at("configurationValues")),
        )
        entries, role = catalogue.named("addons", name), addon.at("serviceAccountRoleARN")
        yield from _addon(entries, origin, release, role, has_role=eksctl.has_role(config, addon))


def _configuration(text: Value) -> Values:
    layer = parsed(text)
    return Values(layer, (layer,)) if text.is_given else Values()


def _addon(
    entries: Sequence[WorkloadEntry], origin: Origin, release: Release, role: Value, *, has_role: bool
) -> Iterator[Sighting]:
    for sighting in _components(entries, origin, release, "addon"):
        namespace = release.namespace if release.namespace.is_given else Value(sighting.entry.namespace or None)
        # EKS annotates only the account of the component that calls AWS.
        arn = role if role.is_given and sighting.entry.actions else sighting.role_arn
        pod = replace(sighting.pod, namespace=namespace)
        yield replace(sighting, pod=pod, role=has_role or sighting.role, role_arn=arn)


def _releases(objects: Objects, catalogue: Catalogue) -> Iterator[Sighting]:
    for origin, release in releases_in(objects):
        yield from _components(catalogue.named("charts", release.chart), origin, release, "release")


def _without_rendered_releases(found: list[Sighting]) -> list[Sighting]:
    """Drops the catalogue's prediction for a release whose real objects Helm has rendered."""
    manifests = ((each.origin.manifest, each.entry.name) for each in found)
    rendered = {(_declaration(m.installer), name) for m, name in manifests if m and m.chart and m.installer}
    return [
        each for each in found if (_declaration(each.origin.manifest or each.origin), each.entry.name) not in rendered
    ]


def _declaration(declared: Manifest | Origin) -> object:
    """A key that is equal for the per-environment copies of a manifest."""
    return declared.resource or (declared.span, declared.root)


def _components(entries: Sequence[WorkloadEntry], origin: Origin, release: Release, form: Form) -> Iterator[Sighting]:
    given = release.read_values() if entries else Values()
    for general in entries:
        entry = at_version(general, release.version, addon=form == "addon")
        values = charts.with_defaults(entry, given.merged)
        declares_account = charts.creates_account(entry, values)
        yield Sighting(
            entry=entry,
            origin=origin,
            form=form,
            product=release.chart_name,
            version=release.version,
            pod=charts.rendered_pod(entry, release, values),
            given=given,
            values=values,
            role=declares_account and charts.annotated(entry, values),
            role_arn=values.at(*steps(charts.role_path(entry))),
            declares_account=declares_account,
            doubt=release.doubt or (origin.manifest.doubt if origin.manifest else ""),
            applies=release.installed,
        )


def _objects(objects: Objects, catalogue: Catalogue) -> Iterator[Sighting]:
    for manifest in objects.with_pods():
        if found := recognised(manifest, catalogue):
            yield from object_sightings(objects, manifest, found)
        if caller := caller_in(manifest.body, partial(_config_maps, objects, manifest)):
            for sighting in object_sightings(objects, manifest, [(caller.entry, "")]):
                yield replace(sighting, product=caller.entry.title, notes=caller.notes)


def _config_maps(objects: Objects, user: Manifest, name: Value) -> list[Value]:
    found = objects.named("ConfigMap", name, user.body.at("metadata", "namespace"), objects.cluster_of(user))
    return [manifest.body for manifest in found]


def recognised(manifest: Manifest, catalogue: Catalogue) -> list[ImageMatch]:
    images = pods.images_of(manifest.body)
    if not any(images) or pods.helm_hook(manifest.body):
        return []
    labels = pods.template_of(manifest.body).at("metadata", "labels")
    found = {entry.name: (entry, "") for entry in catalogue.labelled(labels)}
    if manifest.chart:
        # An entry with no images or labels can match rendered pods only by their chart.
        entries = catalogue.named("charts", manifest.chart)
        found |= {e.name: (e, "") for e in entries if e.match and not (e.match.images or e.match.labels)}
    for image in images:
        # Kustomize may have renamed the image for a mirror, so also try its original name.
        original = manifest.former_images.get(image, image)
        entries = catalogue.named("images", image) or catalogue.named("images", original)
        found |= {entry.name: (entry, image) for entry in entries}
    return list(found.values())


def object_sightings(objects: Objects, manifest: Manifest, found: Iterable[ImageMatch]) -> Iterator[Sighting]:
    pod, cluster = pods.pod_of(manifest.body), objects.cluster_of(manifest)
    # A running pod already has the variables that IRSA or Pod Identity injects, and all patches applied.
    running = pods.is_running(manifest.body)
    if not running and (cause := _patch_on(objects, manifest, cluster)):
        pod = pods.patched(pod, cause)
    for entry, image in found:
        if entry.daemon_set in (None, pod.daemon):
            yield Sighting(
                entry=entry,
                origin=Origin.of_manifest(manifest, cluster),
                form="pod" if manifest.kind == "Pod" else "object",
                product=image.rpartition("/")[2] or entry.name,
                version=_image_tag(manifest, image),
                pod=pod,
                declares_account=running or pod.service_account.text == "default",
                doubt=manifest.doubt,
            )


def _image_tag(manifest: Manifest, repository: str) -> str:
    containers = pods.template_of(manifest.body).at("spec", "containers").elements
    for image in (container.at("image") for container in containers):
        if (image.text or "").startswith(f"{repository}:"):
            tag = image.known_text.partition("@")[0].removeprefix(f"{repository}:")
            # The tag is shown, and of a sensitive one only a version is sure to be no secret.
            return tag if Version.leading(tag) or not image.sensitive else ""
    return ""


def _patch_on(objects: Objects, manifest: Manifest, cluster: Cluster | None) -> Unknown | None:
    """An object of the same name with a pod template but no image is a Kustomize patch."""
    for other in objects.namesakes(manifest, cluster):
        if pods.template_of(other.body).at("spec").is_given and not any(pods.images_of(other.body)):
            return Unknown(f"{other.span} patches it")
    return objects.patch_on(manifest, cluster)


def _from_operators(objects: Objects, catalogue: Catalogue) -> Iterator[Sighting]:
    for kind, (name, default_account) in _OPERATED.items():
        for manifest in objects.everywhere(kind):
            body = manifest.body
            # A sidecar runs in other applications' pods, with their identities.
            if body.at("spec", "mode").text == "sidecar":
                continue
            cluster, pod = objects.cluster_of(manifest), _operated_pod(body, default_account)
            if cause := objects.patch_on(manifest, cluster):
                pod = pods.patched(pod, cause)
            # If the object names no account, the operator creates one and copies the object's annotations to it.
            makes_account = not _named_account(body).is_given
            yield Sighting(
                entry=next(entry for entry in catalogue.entries if entry.name == name),
                origin=Origin.of_manifest(manifest, cluster),
                form="object",
                product=name,
                pod=pod,
                values=body,
                role=makes_account and gives(body, "metadata", "annotations", charts.ROLE_ANNOTATION),
                declares_account=makes_account,
                doubt=manifest.doubt,
            )


def _configured(objects: Objects, catalogue: Catalogue) -> Iterator[Sighting]:
    for entry, span in catalogue.own:
        if entry.match:
            continue
        address, scopes = f"Workload/{entry.namespace or 'default'}/{entry.name}", (span,) if span else ()
        for cluster in objects.clusters.all:
            origin = Origin(root=cluster.root, address=address, cluster=cluster, span=span, scopes=scopes)
            yield Sighting(entry=entry, origin=origin, form="statement", pod=charts.stated_pod(entry))


def _is_named(objects: Objects, cluster: Cluster | None, name: str) -> Answer:
    named = objects.clusters.named(name)
    if cluster in named:
        return True
    if cluster and (cluster.name or named or objects.clusters.is_stated(name)):
        return False
    return Unknown(f"nothing says whether this cluster is {name}")


def _named_account(body: Value) -> Value:
    spec = body.at("spec")
    return first_given(spec.at("serviceAccountName"), spec.at("serviceAccount"))


def _operated_pod(body: Value, default_account: str) -> pods.Pod:
    spec, account = body.at("spec"), _named_account(body)
    if not account.is_given:
        account = Value(default_account.format(name=body.at("metadata", "name").display_text))
    return pods.Pod(
        namespace=body.at("metadata", "namespace"),
        service_account=account,
        daemon=spec.at("mode").text == "daemonset",
        stopped=spec.at("replicas").integer == 0,
        host_network=switched_on(spec.at("hostNetwork")),
        node_selector=spec.at("nodeSelector"),
        affinity=spec.at("affinity"),
        tolerations=spec.at("tolerations"),
        env=pods.environment([spec.at("env")]),
        env_from=tuple(spec.at("envFrom").elements),
    )
