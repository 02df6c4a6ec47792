"""Flux's HelmReleases, and the folders that its Kustomizations apply."""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import UNSET, Unknown, Value, unknown
from checker.graph.merge import merged
from checker.inputs.files import absolute
from checker.kubernetes.charts import is_chart
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.releases import IN_OTHER_REPOSITORY, POST_RENDERED, Release, Values, patched
from checker.kubernetes.repository import Repository, RepositoryPath
from checker.kubernetes.values import assigned, first_given, joined, parsed

KUSTOMIZE_GROUP = "kustomize.toolkit.fluxcd.io"

_LONGEST_NAME, _HASH_LENGTH = 53, 12
_AVOIDS_IMDS = regex(r"role-arn|hostNetwork|AWS_|--aws-")
"""Words in a patch that may remove a pod's need for IMDS."""


class ObjectFinder(Protocol):
    def __call__(self, kind: str, name: str, namespace: Value = UNSET) -> Value:
        """The body of an object; unset if it is not in the checked files."""


def names_chart(helm_release: Value) -> bool:
    spec = helm_release.at("spec")
    return spec.at("chart", "spec", "chart").is_given or spec.at("chartRef", "name").is_given


def location_in(
    source_ref: Value, path: str, find: ObjectFinder, repository: Repository, near: Path
) -> RepositoryPath | None:
    """Where a path in the GitRepository that `source_ref` names is in the checkout."""
    if source_ref.at("kind").text != "GitRepository":
        return None
    spec = find("GitRepository", source_ref.at("name").text or "").at("spec")
    revision = first_given(*(spec.at("ref", name) for name in ("commit", "name", "semver", "tag", "branch")))
    return repository.locate(spec.at("url"), revision, path, near)


def flux_release(
    manifest: Manifest, find: ObjectFinder, repository: Repository, patches: Sequence[Value] = ()
) -> Release | None:
    """`patches` are HelmReleases of the same name that have no chart, and that no checked kustomization lists."""
    body = manifest.built_body
    spec, name = body.at("spec"), body.at("metadata", "name")
    chart, version = _chart(spec, find)
    if not chart:
        return None
    written = spec.at("chart", "spec")
    local = location_in(written.at("sourceRef"), written.at("chart").known_text, find, repository, manifest.directory)
    if local and not is_chart(repository, local.path):
        local = None
    target = spec.at("targetNamespace")
    prefixed = joined(target, Value("-"), name) if target.is_given else name
    doubt = POST_RENDERED if spec.at("postRenderers").is_given else ""
    release = Release(
        chart=chart,
        version=version.text or "",
        name=_shortened(first_given(spec.at("releaseName"), prefixed)),
        namespace=first_given(target, body.at("metadata", "namespace")),
        read_values=lambda: _values(manifest, patches, find, _chart_files(written, local, repository)),
        folder=local.path if local else None,
        doubt=doubt or (local.doubt if local else ""),
        has_defaults=not (written.at("valuesFiles").is_given or written.at("valuesFile").is_given),
    )
    if any(_AVOIDS_IMDS.search(part.known_text) for part in spec.at("postRenderers").walk()):
        return patched(release, Unknown("its postRenderers patch what its chart renders"))
    return release


def _shortened(name: Value) -> Value:
    """Flux truncates a name that is too long for Helm, and appends part of its hash."""
    if name.text is None or len(name.text) <= _LONGEST_NAME:
        return name
    digest = sha256(name.text.encode(errors="replace")).hexdigest()[:_HASH_LENGTH]
    return Value(f"{name.text[: _LONGEST_NAME - _HASH_LENGTH - 1]}-{digest}", name.span)


def _chart(spec: Value, find: ObjectFinder) -> tuple[str, Value]:
    reference, chart = spec.at("chartRef"), spec.at("chart", "spec")
    if name := reference.at("name").text:
        origin = find(reference.at("kind").text or "", name).at("spec")
        location = origin.at("url").text or origin.at("chart").text or name
        return location, first_given(origin.at("ref", "tag"), origin.at("ref", "semver"), origin.at("version"))
    if not chart.at("chart").text:
        return "", UNSET
    repository = find("HelmRepository", chart.at("sourceRef", "name").text or "").at("spec", "url")
    return f"{repository.known_text.rstrip('/')}/{chart.at('chart').known_text.rstrip('/')}", chart.at("version")


def _chart_files(chart: Value, local: RepositoryPath | None, repository: Repository) -> list[Value]:
    listed = first_given(chart.at("valuesFiles"), chart.at("valuesFile"))
    if local is None and chart.at("sourceRef", "kind").text == "GitRepository":
        return [unknown(IN_OTHER_REPOSITORY, chart.at("chart").span)]
    if not listed.is_given:
        return []
    if local is None:
        return [unknown("its valuesFiles were not found", listed.span)]
    paths = [absolute(local.top / entry.known_text) for entry in listed.elements or [listed]]
    may_be_missing = chart.at("ignoreMissingValuesFiles").boolean
    return [repository.values(path, listed.span) for path in paths if not may_be_missing or repository.has_file(path)]


def _values(manifest: Manifest, patches: Sequence[Value], find: ObjectFinder, files: list[Value]) -> Values:
    specs = [body.at("spec") for body in (manifest.body, *patches)]
    references = [reference for spec in specs for reference in spec.at("valuesFrom").elements]
    namespace = manifest.body.at("metadata", "namespace")
    lower = [*files, *(_referred(each, namespace, find) for each in references if not each.at("targetPath").is_given)]
    result = merged([*lower, *(spec.at("values") for spec in specs)])
    for reference in references:
        if (path := reference.at("targetPath")).is_given:
            result = assigned(result, path, unknown("it comes from valuesFrom", path.span, present=True))
    # A patched body mixes several files, so a fix must edit one of its layers.
    written = (body.at("spec", "values") for body in (*(manifest.layers or [manifest.body]), *patches))
    return Values(result, (*lower, *(values for values in written if values.is_given)))


def _referred(reference: Value, namespace: Value, find: ObjectFinder) -> Value:
    kind, name = reference.at("kind").text or "", reference.at("name").text or ""
    key = reference.at("valuesKey").text or "values.yaml"
    text = find(kind, name, namespace).at("stringData" if kind == "Secret" else "data", key)
    if text.is_unset:
        return unknown(f"the values in its {kind} {name} are not in the checked files", reference.span)
    return parsed(replace(text, sensitive=True) if kind == "Secret" else text)
