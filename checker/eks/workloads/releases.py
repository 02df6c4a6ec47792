"""The Helm releases of every cluster, whichever tool installs them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from checker.eks.model import Cluster
from checker.eks.workloads.catalogue import Catalogue
from checker.eks.workloads.model import Origin
from checker.eks.workloads.objects import Objects
from checker.graph import UNSET, Value
from checker.kubernetes.charts import LocalChart, with_dependencies
from checker.kubernetes.manifests import INSTALLER_KINDS, UNINSTALLED_CHART, Manifest, counts_for
from checker.kubernetes.pods import repository as image_repository
from checker.kubernetes.releases import Release, patched, terraform_release


def releases_in(objects: Objects) -> Iterator[tuple[Origin, Release]]:
    repository = objects.infrastructure.repository
    for graph, resource, values in objects.resources("helm_release"):
        origin = objects.origin_of_resource(graph, resource)
        for release in with_dependencies(terraform_release(values, graph.directory), repository):
            yield origin, release
    if installers := [manifest for kind in INSTALLER_KINDS for manifest in objects.everywhere(kind)]:
        yield from _installed_by(installers, objects)


def _installed_by(installers: list[Manifest], objects: Objects) -> Iterator[tuple[Origin, Release]]:
    # Most plans have no GitOps objects, and so need none of their readers.
    from checker.kubernetes.flux import names_chart
    from checker.kubernetes.installs import running_releases

    repository = objects.infrastructure.repository
    for manifest in installers:
        cluster, patches, cause = objects.cluster_of(manifest), [], None
        if manifest.kind == "HelmRelease":
            namesakes = (other for other in objects.namesakes(manifest, cluster) if counts_for(other, manifest))
            patches = [other.body for other in namesakes if not names_chart(other.body)]
            cause = None if patches else objects.patch_on(manifest, cluster)
        for release in running_releases(manifest, partial(_find, objects, cluster, manifest), repository, patches):
            yield Origin.of_manifest(manifest, cluster), patched(release, cause) if cause else release


def entries_in_unrendered_charts(objects: Objects, catalogue: Catalogue) -> set[str]:
    """The entries that a local chart may run, going by its name and by the images among its own values."""
    rendered = {manifest.chart for manifest in objects.infrastructure.manifests}
    folders = [release.folder for _, release in releases_in(objects)]
    folders += (manifest.directory for manifest in objects.everywhere(UNINSTALLED_CHART))
    found = []
    for chart in (LocalChart(objects.infrastructure.repository, folder) for folder in dict.fromkeys(folders) if folder):
        if chart.name not in rendered:
            images = (image_repository(value.text) for value in chart.defaults.walk() if value.text)
            found += catalogue.named("charts", chart.name)
            found += (entry for image in images for entry in catalogue.named("images", image))
    return {entry.name for entry in found}


def _find(
    objects: Objects, cluster: Cluster | None, asker: Manifest, kind: str, name: str, namespace: Value = UNSET
) -> Value:
    found = [each for each in objects.named(kind, Value(name), namespace, cluster) if counts_for(each, asker)]
    return found[0].body if len({each.body.span or each for each in found}) == 1 else UNSET
