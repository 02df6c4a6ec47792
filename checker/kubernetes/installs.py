"""The Helm releases that an Argo CD, Flux, Kustomize or helmfile object installs."""

from __future__ import annotations

from collections.abc import Sequence

from checker.graph import Unknown, Value
from checker.kubernetes import argo
from checker.kubernetes.application_sets import release_of_unexpanded_set
from checker.kubernetes.charts import with_dependencies
from checker.kubernetes.flux import ObjectFinder, flux_release
from checker.kubernetes.manifests import UNINSTALLED_CHART, Manifest
from checker.kubernetes.releases import Release, patched
from checker.kubernetes.repository import Repository


def declared_releases(
    manifest: Manifest, find: ObjectFinder, repository: Repository, patches: Sequence[Value] = ()
) -> list[Release]:
    """As they are written, with an umbrella chart as one release."""
    if manifest.release:
        return [manifest.release]
    if manifest.kind == "HelmRelease":
        release = flux_release(manifest, find, repository, patches)
        return [release] if release else []
    if manifest.group != argo.GROUP:
        return []
    if manifest.kind == "ApplicationSet":
        releases = argo.argo_releases(manifest.body.at("spec", "template"), repository, manifest.directory)
        return [release_of_unexpanded_set(manifest, release) for release in releases]
    return list(argo.argo_releases(manifest.built_body, repository, manifest.directory))


def running_releases(
    manifest: Manifest, find: ObjectFinder, repository: Repository, patches: Sequence[Value] = ()
) -> list[Release]:
    """With each umbrella chart replaced by its dependencies."""
    declared = declared_releases(manifest, find, repository, patches)
    releases = [inner for release in declared for inner in with_dependencies(release, repository)]
    if manifest.kind != UNINSTALLED_CHART:
        return releases
    cause = Unknown("whoever installs the umbrella chart may add to its values")
    return [patched(release, cause) for release in releases if release.folder != manifest.directory]
