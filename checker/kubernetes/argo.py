"""The releases of an Argo CD Application, with the value files that the checkout has."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import HOLE, UNSET, Unknown, Value, unknown
from checker.graph.merge import merged
from checker.graph.paths import put
from checker.inputs.files import absolute
from checker.inputs.yaml_text import substituted
from checker.kubernetes.charts import is_chart
from checker.kubernetes.releases import IN_OTHER_REPOSITORY, UNKNOWN_CHART, Release, Values, patched, with_settings
from checker.kubernetes.repository import Repository, RepositoryPath
from checker.kubernetes.values import assigned, first_given, parsed, with_holes_filled

GROUP = "argoproj.io"
_OWN_PLACEHOLDER = regex(r"\$\{ARGOCD_APP_\w+\}")
_VARIABLE = regex(r"\$(?:\$|\{(\w+)\}|([A-Za-z_]\w*))")


def sources_of(application: Value) -> list[Value]:
    """With a source hydrator, Argo CD uses only its dry source."""
    spec = application.at("spec")
    if (dry := spec.at("sourceHydrator", "drySource")).entries:
        return [dry]
    return spec.at("sources").elements or [spec.at("source")]


def _is_packaged(source: Value) -> bool:
    return source.at("chart").is_given or source.at("repoURL").known_text.startswith("oci://")


def location_of(source: Value, repository: Repository, near: Path) -> RepositoryPath | None:
    """The folder of a source that is a path in this repository."""
    path = source.at("path").text
    if path is None or _is_packaged(source):
        return None
    return repository.locate(source.at("repoURL"), source.at("targetRevision"), path, near)


def effective_source(source: Value, application: Value, folder: Path | None, repository: Repository) -> Value:
    """A source with its `.argocd-source` overrides merged in, and its build variables filled in."""
    name, namespace = (application.at("metadata", field).known_text for field in ("name", "namespace"))
    # For an Application outside Argo CD's namespace, the file's name includes the namespace.
    files = (f".argocd-source{suffix}.yaml" for suffix in ("", f"-{name}", f"-{namespace}_{name}"))
    paths = [absolute(folder / file) for file in files] if folder else []
    if overrides := [repository.values(path) for path in paths if repository.has_file(path)]:
        tools = {tool: merged([each.at(tool) for each in (source, *overrides)]) for tool in ("helm", "kustomize")}
        source = replace(source, data={**source.entries, **tools})
    return _with_variables(source, application)


def argo_releases(application: Value, repository: Repository, near: Path) -> Iterator[Release]:
    """`near` is a folder of the checkout in which the Application is declared."""
    for source in sources_of(application):
        helm, chart = source.at("helm"), source.at("chart")
        local = location_of(source, repository, near)
        # Argo CD recognises a chart by its files, so a folder that is not in the checkout may be a chart.
        path = source.at("path").text
        is_missing = path and not (local or repository.locate(UNSET, UNSET, path, near))
        if local and not is_chart(repository, local.path):
            local = None
        if not (_is_packaged(source) or helm.is_given or local or is_missing):
            continue
        source = effective_source(source, application, local.path if local else None, repository)
        helm = source.at("helm")
        name = first_given(chart, source.at("path")).known_text.strip("./")
        doubt = ""
        if name.endswith(HOLE):
            title = first_given(helm.at("releaseName"), application.at("metadata", "name"))
            name, doubt = max(title.known_fragments, key=len).strip("-"), UNKNOWN_CHART
        value_files = _ValueFiles(application, source, local, repository, near)
        release = Release(
            chart=f"{source.at('repoURL').known_text.rstrip('/')}/{name}".rstrip("/"),
            version=(source.at("targetRevision").text or "") if _is_packaged(source) else "",
            name=first_given(helm.at("releaseName"), application.at("metadata", "name")),
            namespace=first_given(helm.at("namespace"), application.at("spec", "destination", "namespace")),
            read_values=partial(_values, source, value_files),
            folder=local.path if local else None,
            doubt=local.doubt if local else doubt or value_files.doubt(),
        )
        has_plugin = not source.at("plugin").is_unset
        yield patched(release, Unknown("a plugin of Argo CD renders its chart")) if has_plugin else release


class _ValueFiles:
    def __init__(
        self, application: Value, source: Value, chart: RepositoryPath | None, repository: Repository, near: Path
    ) -> None:
        self.chart = chart
        self._source = source
        self._repository = repository
        self._near = near
        self._refs = {f"${other.at('ref').text}": other for other in sources_of(application)}
        self._listed = source.at("helm", "valueFiles")

    def doubt(self) -> str:
        places = (self._locate(entry.text) for entry in self._listed.elements if entry.text)
        return next((place.doubt for place in places if place and place.doubt), "")

    def layers(self) -> Iterator[Value]:
        if self._listed.is_unknown:
            yield self._listed
        may_be_missing = bool(self._source.at("helm", "ignoreMissingValueFiles").boolean)
        for entry in self._listed.elements:
            if entry.text == "values.yaml" and _is_packaged(self._source):
                continue  # the published chart's own defaults
            place = self._locate(entry.text) if entry.text else None
            if place is None:
                yield unknown(entry.unknown_reason or self._why_missing(entry.known_text), entry.span)
                continue
            for path in self._repository.value_files(place.path, may_be_missing=may_be_missing):
                yield self._repository.values(path, entry.span)

    def _why_missing(self, name: str) -> str:
        if name.partition("/")[0] in self._refs:
            return "its valueFiles are in a Git repository that is not a remote of this checkout"
        return "its valueFiles were not found"

    def _locate(self, name: str) -> RepositoryPath | None:
        ref, _, rest = name.partition("/")
        if ref in self._refs:
            source = self._refs[ref]
            return self._repository.locate(source.at("repoURL"), source.at("targetRevision"), rest, self._near)
        if self.chart is None or ref.startswith("$") or "://" in name:
            return None
        top = self.chart.top
        return RepositoryPath(top, absolute(top / rest if name.startswith("/") else self.chart.path / name))


def _values(source: Value, files: _ValueFiles) -> Values:
    helm, layers = source.at("helm"), []
    if source.at("path").is_given and not _is_packaged(source) and files.chart is None:
        layers.append(unknown(IN_OTHER_REPOSITORY, source.at("path").span))
    layers += files.layers()
    # Argo CD ignores `values` when `valuesObject` is set.
    if not helm.at("valuesObject").is_unset:
        layers.append(helm.at("valuesObject"))
    elif helm.at("values").is_given:
        layers.append(helm.at("values") if helm.at("values").entries else parsed(helm.at("values")))
    values = with_settings(Values.of(layers), helm.at("parameters"))
    result = values.merged
    for parameter in helm.at("fileParameters").elements:
        content = unknown("it comes from a file parameter", parameter.span, present=True)
        result = assigned(result, parameter.at("name"), content)
    return Values(result, values.layers)


def _with_variables(source: Value, application: Value) -> Value:
    """Fills Argo CD's build variables into Helm parameters, value files and Kustomize images."""
    spec = application.at("spec")
    known = {
        "ARGOCD_APP_NAME": application.at("metadata", "name"),
        "ARGOCD_APP_NAMESPACE": spec.at("destination", "namespace"),
        "ARGOCD_APP_PROJECT_NAME": spec.at("project"),
        "ARGOCD_APP_SOURCE_PATH": source.at("path"),
        "ARGOCD_APP_SOURCE_REPO_URL": source.at("repoURL"),
        "ARGOCD_APP_SOURCE_TARGET_REVISION": source.at("targetRevision"),
    }

    def filling(variable: re.Match[str]) -> Value:
        name = variable[1] or variable[2]
        if name is None:
            return Value("$")
        if name in known and not known[name].is_unknown:
            return Value(known[name].known_text)
        # Argo CD blanks an unknown variable, but envsubst has usually filled it in by then.
        return unknown("it is a variable that is filled in later", present=True)

    def file_filling(variable: re.Match[str]) -> Value:
        """A path may start with `$name` for another source."""
        return filling(variable) if (variable[1] or variable[2]) in known else Value(variable[0])

    for path, field, fill in (
        (("helm", "parameters"), ("value",), filling),
        (("helm", "valueFiles"), (), file_filling),
        (("kustomize", "images"), (), filling),
    ):
        if entries := source.at(*path).elements:
            filled = [put(entry, field, _expanded(entry.at(*field), fill)) for entry in entries]
            source = put(source, path, replace(source.at(*path), data=filled))
    return source


def _expanded(text: Value, filling: Callable[[re.Match[str]], Value]) -> Value:
    """The file reader turned each `${NAME}` into an unknown, so first restore Argo CD's own variables."""
    text = with_holes_filled(text, _OWN_PLACEHOLDER, lambda placeholder: Value(placeholder[0]))
    return substituted(text, _VARIABLE, filling) if "$" in text.known_text else text
