"""Applies `namespace`, `namePrefix` and `nameSuffix`, and updates references to renamed service accounts."""

from __future__ import annotations

from collections import defaultdict
from itertools import chain

from msgspec.structs import replace

from checker.graph import Value
from checker.graph.paths import put
from checker.kubernetes import pods
from checker.kubernetes.kustomize_build import Build
from checker.kubernetes.kustomize_images import ImageChanges
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.releases import KustomizeChange, Release
from checker.kubernetes.values import may_share

_WITHOUT_AFFIXES = ("Namespace", "CustomResourceDefinition", "APIService")


def set_namespace(build: Build, namespace: Value) -> None:
    """Since Kustomize 5.8 a chart keeps the first namespace that it is given: its own, or the nearest one above it."""
    for slot, manifest in list(build.objects.items()):
        if not manifest.is_presumed:
            build.store(slot, in_namespace(manifest, namespace))
    for slot, chart in build.charts.items():
        assert chart.release is not None
        if not chart.release.namespace.is_given:
            release = replace(chart.release, namespace=namespace)
            build.charts[slot] = replace(in_namespace(chart, namespace), release=release)
        elif not may_share(chart.release.namespace, namespace):
            doubt = f"Kustomize before 5.8 moves it to the namespace {namespace.display_text}"
            build.charts[slot] = replace(chart, release=replace(chart.release, doubt=doubt))


def in_namespace(manifest: Manifest, namespace: Value) -> Manifest:
    return manifest.with_body(put(manifest.body, ("metadata", "namespace"), namespace))


def add_affixes(build: Build, prefix: str, suffix: str) -> None:
    """Reports keep an object's written name. A service account is really renamed, since roles are bound by name."""
    for slot, manifest in list(build.objects.items()):
        if manifest.kind not in _WITHOUT_AFFIXES:
            build.store(slot, renamed(manifest, f"{prefix}{manifest.built_name}{suffix}"))
    change_charts(build, KustomizeChange(prefix=prefix, suffix=suffix))


def renamed(manifest: Manifest, name: str) -> Manifest:
    manifest = replace(manifest, names=(*manifest.all_names, name))
    return manifest.with_body(manifest.built_body) if manifest.kind == "ServiceAccount" else manifest


def change_charts(build: Build, change: KustomizeChange) -> None:
    for slot, chart in build.charts.items():
        assert chart.release is not None
        release = replace(chart.release, kustomized=(*chart.release.kustomized, change))
        build.charts[slot] = replace(chart, release=release)


def follow_accounts(build: Build) -> None:
    """Updates each pod that refers to a service account by an earlier name."""
    accounts = [account for _, account in build.of_kind("ServiceAccount")]
    if not any(account.names for account in accounts):
        return
    by_name: dict[str, dict[str | None, list[Manifest]]] = defaultdict(lambda: defaultdict(list))
    for account in accounts:
        for name in set(account.all_names):
            by_name[name][account.body.at("metadata", "namespace").text].append(account)

    def current_name(name: str, namespace: str | None) -> str:
        spaces = by_name.get(name, {})
        matching = spaces.get(namespace) or (spaces.get(None) if namespace else chain.from_iterable(spaces.values()))
        names = {account.built_name for account in matching or ()}
        return names.pop() if len(names) == 1 else name

    for slot, manifest in build.of_kind(*pods.TEMPLATE_PATHS):
        path = (*pods.TEMPLATE_PATHS[manifest.kind], "spec", "serviceAccountName")
        old, namespace = manifest.body.at(*path), manifest.body.at("metadata", "namespace").text
        if old.text and (new := current_name(old.text, namespace)) != old.text:
            build.store(slot, manifest.with_body(put(manifest.body, path, replace(old, data=new, parts=()))))
    if build.charts:
        change_charts(build, KustomizeChange(accounts={name: current_name(name, None) for name in by_name}))


def rendered_through(release: Release, manifests: list[Manifest]) -> list[Manifest]:
    """Applies the kustomizations' changes of names and images to what Helm rendered."""
    if not release.kustomized:
        return manifests
    own = {manifest.name for manifest in manifests if manifest.kind == "ServiceAccount"}
    images = ImageChanges([entry for change in release.kustomized for entry in change.images])
    results = []
    for manifest in manifests:
        path: tuple[str, ...] = ("metadata", "name") if manifest.kind == "ServiceAccount" else ()
        if manifest.kind in pods.TEMPLATE_PATHS:
            manifest = images.applied(manifest)
            path = (*pods.TEMPLATE_PATHS[manifest.kind], "spec", "serviceAccountName")
        if path and (name := manifest.body.at(*path)).text:
            manifest = manifest.with_body(put(manifest.body, path, release.account_name(name, is_own=name.text in own)))
        results.append(manifest)
    return results
