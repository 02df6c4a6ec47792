"""What the fields of a kustomization, other than its patches, add to its objects or change in them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import Lazy, Value, unknown, wrap
from checker.graph.span import display_path
from checker.inputs.files import absolute
from checker.kubernetes import pods
from checker.kubernetes.kustomize_patches import get, put, selects
from checker.kubernetes.manifests import Manifest, release_manifest
from checker.kubernetes.releases import Release, Values
from checker.kubernetes.repository import Repository

_FIELD_STEP = regex(r"\[([^\]]*)\]|((?:\\.|[^.\\])+)")
_GENERATORS = {"configMapGenerator": ("ConfigMap", "data"), "secretGenerator": ("Secret", "stringData")}


def helm_charts(body: Value, folder: Path, repository: Repository) -> Iterator[Manifest]:
    home = folder / (body.at("helmGlobals", "chartHome").text or "charts")
    paths = (absolute(folder / name.known_text) for name in body.at("generators").elements)
    generators = (document for path in paths for document in repository.documents(path))
    inflators = [each for each in generators if each.at("kind").text == "HelmChartInflationGenerator"]
    for entry in (*body.at("helmCharts").elements, *inflators):
        name, url = entry.at("name"), entry.at("repo")
        release = Release(
            chart=f"{url.known_text.rstrip('/')}/{name.known_text}",
            version=entry.at("version").text or "",
            name=entry.at("releaseName") if entry.at("releaseName").is_given else Value("release-name"),
            namespace=entry.at("namespace"),
            read_values=partial(_chart_values, entry, folder, repository),
            folder=None if url.is_given else absolute(home / name.known_text),
        )
        title = release.name if entry.at("releaseName").is_given else name
        yield release_manifest("HelmChart", release, entry, title, folder)


def _chart_values(entry: Value, folder: Path, repository: Repository) -> Values:
    def read(name: Value) -> Value:
        if "://" in name.known_text:
            return unknown("its values are fetched from a URL", name.span)
        return repository.values(absolute(folder / name.known_text), name.span)

    layers = [read(entry.at("valuesFile"))] if entry.at("valuesFile").is_given else []
    if (inline := entry.at("valuesInline")).is_given:
        way = entry.at("valuesMerge").text or "override"
        layers = {"merge": [inline, *layers], "replace": [inline]}.get(way, [*layers, inline])
    return Values.of([*layers, *map(read, entry.at("additionalValuesFiles").elements)])


def with_generated(found: list[Manifest], body: Value, folder: Path, repository: Repository) -> list[Manifest]:
    """With the ConfigMaps and Secrets that it generates. Their names get no hash, and nor do the references to them."""
    for field, (kind, home) in _GENERATORS.items():
        for entry in body.at(field).elements:
            namesakes = [each for each in found if (each.kind, each.name) == (kind, entry.at("name").text)]
            behavior = entry.at("behavior").text
            kept = namesakes[0].body.at(home) if namesakes and behavior == "merge" else Value({})
            if behavior in ("merge", "replace"):
                found = [each for each in found if each not in namesakes]
            data = _generated_data(entry, kept, folder, repository, is_secret=kind == "Secret")
            metadata = {"name": entry.at("name"), "namespace": entry.at("namespace")}
            made = wrap({"apiVersion": "v1", "kind": kind, "metadata": metadata, home: data}, entry.span)
            found = [*found, Manifest(body=made, root=display_path(folder), directory=folder)]
    return found


def _generated_data(entry: Value, kept: Value, folder: Path, repository: Repository, *, is_secret: bool) -> Value:
    pairs = [literal.known_text for literal in entry.at("literals").elements]
    for name in entry.at("envs").elements:
        text = repository.text(absolute(folder / name.known_text), name.span)
        if text.is_unknown:
            return text
        pairs += text.known_text.splitlines()
    texts = {key.strip(): text for key, sign, text in (pair.partition("=") for pair in pairs) if sign}
    paths = {}
    for listed in entry.at("files").elements:
        key, _, path = listed.known_text.rpartition("=")
        paths[key or path.rpartition("/")[2]] = absolute(folder / path)

    def read(key: str) -> Value:
        if key not in paths and key not in texts:
            return kept.at(key)
        value = repository.text(paths[key], entry.span) if key in paths else Value(texts[key], entry.span)
        return replace(value, sensitive=is_secret)

    return Value(Lazy(dict.fromkeys([*kept.entries, *texts, *paths]), read), entry.span)


def transformed(found: list[Manifest], body: Value) -> list[Manifest]:
    """After `namespace`, `namePrefix`, `nameSuffix`, common labels and annotations, `replicas` and `images`."""
    affixes = body.at("namePrefix").known_text, body.at("nameSuffix").known_text
    # Only a service account's name bears on a verdict, since a Pod Identity association must match it.
    renamed = {each.name: each.name.join(affixes) for each in found if each.kind == "ServiceAccount" and any(affixes)}
    results = []
    for manifest in found:
        changed = manifest.body
        for path, value in _changes(manifest, body, renamed):
            changed = put(changed, path, value)
        if changed is not manifest.body:
            manifest = replace(manifest, body=changed, layers=manifest.layers or (manifest.body,))
        if manifest.release and body.at("namespace").is_given:
            manifest = replace(manifest, release=replace(manifest.release, namespace=body.at("namespace")))
        results.append(manifest)
    return results


def _changes(manifest: Manifest, body: Value, renamed: dict[str, str]) -> Iterator[tuple[tuple[str, ...], Value]]:
    if body.at("namespace").is_given:
        yield ("metadata", "namespace"), body.at("namespace")
    if manifest.kind == "ServiceAccount" and manifest.name in renamed:
        yield ("metadata", "name"), replace(manifest.body.at("metadata", "name"), data=renamed[manifest.name])
    for name, value in body.at("commonAnnotations").entries.items():
        yield ("metadata", "annotations", name), value
    for labels in (body.at("commonLabels"), *(entry.at("pairs") for entry in body.at("labels").elements)):
        yield from ((("metadata", "labels", name), value) for name, value in labels.entries.items())
    if manifest.kind not in pods.TEMPLATE_PATHS:
        return
    spec = (*pods.TEMPLATE_PATHS[manifest.kind], "spec")
    account = manifest.body.at(*spec, "serviceAccountName")
    if account.text in renamed:
        yield (*spec, "serviceAccountName"), replace(account, data=renamed[account.text])
    for entry in body.at("replicas").elements:
        if entry.at("name").text == manifest.name:
            yield ("spec", "replicas"), entry.at("count")
    for position, image in enumerate(pods.images_of(manifest.body)):
        for entry in body.at("images").elements:
            # A base often names a placeholder. A mirror's name would only hide what the image is.
            if entry.at("name").text == image and "/" not in image and entry.at("newName").is_given:
                yield (*spec, "containers", str(position), "image"), entry.at("newName")


def with_replacement(found: list[Manifest], replacement: Value) -> list[Manifest]:
    """After one entry of `replacements`, which copies a field of one object into others."""
    source = replacement.at("source")
    origin = next((each for each in found if selects(source, each)), None) if source.is_given else None
    value = get(origin.body, _field_path(source.at("fieldPath").text or "metadata.name")) if origin else None
    opaque = unknown("a Kustomize replacement fills it in", replacement.span, present=True)
    if value is None or value.is_unset or source.at("options").is_given:
        value = opaque
    results = []
    for manifest in found:
        for target in replacement.at("targets").elements:
            is_rejected = any(selects(selector, manifest) for selector in target.at("reject").elements)
            if selects(target.at("select"), manifest) and not is_rejected:
                filling = opaque if target.at("options", "delimiter").is_given else replace(value, key=None)
                manifest = _with_fields(manifest, target, filling)
        results.append(manifest)
    return results


def _with_fields(manifest: Manifest, target: Value, value: Value) -> Manifest:
    body = manifest.body
    for path in (_field_path(each.known_text) for each in target.at("fieldPaths").elements):
        if path and (target.at("options", "create").boolean or not get(body, path).is_unset):
            body = put(body, path, value)
    return replace(manifest, body=body, layers=manifest.layers or (manifest.body,))


def _field_path(text: str) -> list[str]:
    return [bracketed or plain.replace("\\", "") for bracketed, plain in _FIELD_STEP.findall(text)]
