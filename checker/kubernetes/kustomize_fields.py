"""Applies the fields of a kustomization other than its patches."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import UNSET, Lazy, Unknown, Value, unknown, wrap
from checker.graph.paths import put
from checker.graph.span import display_path
from checker.inputs.files import absolute
from checker.kubernetes import pods
from checker.kubernetes.go_templates import filled
from checker.kubernetes.kustomize_build import Build
from checker.kubernetes.kustomize_images import ImageChanges
from checker.kubernetes.kustomize_names import change_charts
from checker.kubernetes.kustomize_patches import field_at, selects, with_field
from checker.kubernetes.manifests import Manifest, release_manifest
from checker.kubernetes.releases import KustomizeChange, Release, Values
from checker.kubernetes.repository import Repository
from checker.kubernetes.values import first_given

_FIELD_STEP = regex(r"\[([^\]]*)\]|((?:\\.|[^.\\])+)")
_TEMPLATED_NAME = Unknown("Helm makes the name of its release from a template")
_SCALED_KINDS = ("Deployment", "StatefulSet", "Rollout")
_GENERATORS = {"configMapGenerator": ("ConfigMap", "data"), "secretGenerator": ("Secret", "stringData")}


def helm_charts(body: Value, folder: Path, repository: Repository) -> Iterator[Manifest]:
    home = folder / (body.at("helmGlobals", "chartHome").text or "charts")
    paths = (absolute(folder / name.known_text) for name in body.at("generators").elements)
    generators = (document for path in paths for document in repository.documents(path))
    inflators = [each for each in generators if each.at("kind").text == "HelmChartInflationGenerator"]
    for entry in (*body.at("helmCharts").elements, *inflators):
        name, url = entry.at("name"), entry.at("repo")
        local = None if url.is_given else absolute(home / name.known_text)
        release = Release(
            chart=f"{url.known_text.rstrip('/')}/{name.known_text}",
            version=entry.at("version").text or "",
            name=first_given(
                entry.at("releaseName"), filled(entry.at("nameTemplate"), {}, _TEMPLATED_NAME), Value("release-name")
            ),
            namespace=entry.at("namespace"),
            read_values=partial(_chart_values, entry, folder, local, repository),
            folder=local,
        )
        title = release.name if entry.at("releaseName").is_given else name
        yield release_manifest("HelmChart", release, entry, title, folder)


def _chart_values(entry: Value, folder: Path, chart: Path | None, repository: Repository) -> Values:
    def read(name: Value) -> Value:
        if "://" in name.known_text:
            return unknown("its values are fetched from a URL", name.span)
        return repository.values(absolute(folder / name.known_text), name.span)

    layers = [read(entry.at("valuesFile"))] if entry.at("valuesFile").is_given else []
    if (inline := entry.at("valuesInline")).is_given:
        way = entry.at("valuesMerge").text or "override"
        if way == "merge" and not layers:
            # The chart's own values.yaml is then used as the file, and wins over the inline values.
            hidden = unknown("with `valuesMerge: merge`, the chart's defaults win over valuesInline", inline.span)
            layers = [repository.values(chart / "values.yaml", inline.span) if chart else hidden]
            inline = inline if chart else UNSET
        layers = {"merge": [inline, *layers], "replace": [inline]}.get(way, [*layers, inline])
    return Values.of([*layers, *map(read, entry.at("additionalValuesFiles").elements)])


def generate(build: Build, body: Value, folder: Path, repository: Repository) -> None:
    """Adds the generated ConfigMaps and Secrets. The hash suffix is left off both names and references."""
    for field, (kind, home) in _GENERATORS.items():
        for entry in body.at(field).elements:
            name, kept = entry.at("name"), Value({})
            if name.text and entry.at("behavior").text in ("merge", "replace"):
                for slot, earlier in build.selected(wrap({"kind": kind, "name": name})):
                    del build.objects[slot]
                    name = earlier.body.at("metadata", "name")
                    kept = earlier.body.at(home) if entry.at("behavior").text == "merge" else kept
            data = _generated_data(entry, kept, folder, repository, is_secret=kind == "Secret")
            metadata = {"name": name, "namespace": entry.at("namespace")}
            made = wrap({"apiVersion": "v1", "kind": kind, "metadata": metadata, home: data}, entry.span)
            build.add(Manifest(body=made, root=display_path(folder), directory=folder))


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


def add_metadata(build: Build, body: Value) -> None:
    """Adds the common annotations and labels. Some labels also go on the pods."""
    own = [(("metadata", "annotations", name), value) for name, value in body.at("commonAnnotations").entries.items()]
    of_pods = []
    for entry in (*body.at("labels").elements, wrap({"pairs": body.at("commonLabels"), "includeTemplates": True})):
        labels = [(("metadata", "labels", name), value) for name, value in entry.at("pairs").entries.items()]
        own += labels
        if entry.at("includeSelectors").boolean or entry.at("includeTemplates").boolean:
            of_pods += labels
    if not own:
        return
    for slot, manifest in list(build.objects.items()):
        changed, template = manifest.body, pods.TEMPLATE_PATHS.get(manifest.kind)
        for path, value in own:
            changed = with_field(changed, path, value)
        for path, value in of_pods:
            changed = with_field(changed, (*template, *path), value) if template else changed
        build.store(slot, manifest.with_body(changed))


def set_replicas(build: Build, entry: Value) -> bool:
    """Applies one entry of `replicas`, and says whether it found a workload."""
    named = build.selected(Value({"name": entry.at("name")})) if entry.at("name").text else []
    workloads = [(slot, manifest) for slot, manifest in named if manifest.kind in _SCALED_KINDS]
    for slot, manifest in workloads:
        build.store(slot, manifest.with_body(put(manifest.body, ("spec", "replicas"), entry.at("count"))))
    return bool(workloads)


def set_images(build: Build, entries: list[Value]) -> None:
    changes = ImageChanges(entries)
    for slot, manifest in build.of_kind(*pods.TEMPLATE_PATHS):
        build.store(slot, changes.applied(manifest))
    change_charts(build, KustomizeChange(images=entries))


def copy_field(build: Build, replacement: Value) -> None:
    """Applies one entry of `replacements`, which copies a field of one object into others."""
    source = replacement.at("source")
    origins = build.selected(source) if source.is_given else []
    path = _field_path(source.at("fieldPath").text or "metadata.name")
    body = origins[0][1].built_body if origins else UNSET
    value = field_at(body, path)
    opaque = unknown("a Kustomize replacement fills it in", replacement.span, present=True)
    if value.is_unset or source.at("options").is_given:
        value = opaque
    for target in replacement.at("targets").elements:
        filling = opaque if target.at("options", "delimiter").is_given else replace(value, key=None)
        for slot, manifest in build.selected(target.at("select")):
            if not any(selects(selector, manifest) for selector in target.at("reject").elements):
                build.store(slot, _with_fields(manifest, target, filling))


def _with_fields(manifest: Manifest, target: Value, value: Value) -> Manifest:
    body = manifest.body
    for path in (_field_path(each.known_text) for each in target.at("fieldPaths").elements):
        if path and (target.at("options", "create").boolean or not field_at(body, path).is_unset):
            body = with_field(body, path, value)
    return manifest.with_body(body)


def _field_path(text: str) -> list[str]:
    return [bracketed or plain.replace("\\", "") for bracketed, plain in _FIELD_STEP.findall(text)]
