"""The objects that a release adds, either rendered from its chart or written in its values."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import UNSET, InputError, Unchecked, Unknown, Value
from checker.inputs.yaml_text import documents
from checker.kubernetes.charts import LocalChart, is_chart
from checker.kubernetes.go_templates import filled
from checker.kubernetes.interest import NODES_NAME, Interest
from checker.kubernetes.kustomize_names import rendered_through
from checker.kubernetes.manifest_files import file_gap
from checker.kubernetes.manifests import UNINSTALLED_CHART, Manifest, nested_objects, objects_in
from checker.kubernetes.releases import LOCAL_COPY, Release
from checker.kubernetes.repository import Repository

_ADVICE = "pass --render to judge what it renders"
_INSTALLS = regex(r"containers:|kind: *(?:Application|HelmRelease)|\b(?:include|toYaml) ")
_RENDERED_PARTS = ("templates", "charts", "values.yaml")
_KIND_LINE = regex(r"^kind:.*", re.MULTILINE)
_TEMPLATED = Unknown("its chart fills it in from a template")
Renderer = Callable[[LocalChart, Release], tuple[list[Value], str]]
"""Gives the objects of a chart, and a clause on why they may differ from the real ones."""


class ChartObjects(Struct):
    manifests: list[Manifest] = []
    unchecked: list[Unchecked] = []
    rendered: list[Path] = []
    """The files and folders that Helm rendered, which must not also be judged as plain manifests."""
    value_files: set[Path] = set()


def objects_of(
    installer: Manifest, release: Release, repository: Repository, interest: Interest, render: Renderer | None
) -> ChartObjects:
    """Without `render`, local charts are left unrendered."""
    values = release.read_values()
    found = ChartObjects(value_files=_value_files(values.layers, installer))
    chart = LocalChart(repository, release.folder) if release.folder and is_chart(repository, release.folder) else None
    if chart and render and (chart.templates or chart.dependencies) and not chart.is_library:
        try:
            found.manifests = _rendered(installer, release, chart, render)
            found.rendered = [*found.value_files, *(chart.folder / name for name in _RENDERED_PARTS)]
            return found
        except InputError as error:
            found.unchecked.append(file_gap(chart.file, error.cause, may_hold_nodes=True))
    elif chart:
        repository.chart_values.setdefault(chart.folder, []).append(values.merged)
        found.unchecked += _unrendered_gaps(chart, release, interest)
    given = values.merged
    bodies = [*nested_objects(given), *(body for text in _object_texts(given) for body in _parsed(text))]
    found.manifests = [_installed(body, installer, "", "") for body in bodies]
    has_nodes = any(each.kind in interest.nodes.kinds for each in found.manifests)
    is_reported = any(gap.may_hold_nodes for gap in found.unchecked)
    is_described = not (has_nodes or is_reported) and any(
        _describes_nodes(each, interest) for each in (given, _defaults(chart))
    )
    if is_described or (not (has_nodes or chart) and any(map(NODES_NAME.search, release.chart.split("/")[-2:]))):
        sign = "its values describe a node class" if is_described else "its name suggests node classes"
        advice = _ADVICE if chart else "its chart is not in the checkout, so check what it renders"
        address = installer.resource.address if installer.resource else f"{installer.kind}/{installer.name}"
        found.unchecked.append(Unchecked(installer.root, address, f"{sign}; {advice}"))
    return found


def _value_files(layers: Iterable[Value], installer: Manifest) -> set[Path]:
    own = installer.span.file if installer.span else None
    return {layer.span.file.path for layer in layers if layer.span and layer.span.file is not own}


def _defaults(chart: LocalChart | None) -> Value:
    """Empty if the chart's values.yaml holds whole objects, because those are judged when the file is read."""
    return chart.defaults if chart and not any(nested_objects(chart.defaults)) else UNSET


def _rendered(installer: Manifest, release: Release, chart: LocalChart, render: Renderer) -> list[Manifest]:
    is_installed = installer.kind != UNINSTALLED_CHART
    bodies, doubt = render(chart, release if is_installed else replace(release, name=Value(chart.name)))
    if not is_installed:
        doubt = "no checked file installs its chart, so it was rendered with the chart's own values"
    elif release.doubt != LOCAL_COPY:
        doubt = doubt or release.doubt
    return rendered_through(release, [_installed(body, installer, chart.name, doubt) for body in bodies])


def _installed(body: Value, installer: Manifest, chart: str, doubt: str) -> Manifest:
    return Manifest(
        body=body,
        root=installer.root,
        directory=installer.directory,
        overlay=installer.overlay,
        environment=installer.graph.environment if installer.graph else None,
        installer=installer,
        chart=chart,
        doubt=doubt or installer.doubt,
    )


def _object_texts(values: Value) -> Iterator[Value]:
    """Some charts take each extra object as a string in a list."""
    for listed in values.walk():
        yield from (text for text in listed.elements if re.search(r"^apiVersion:", text.known_text, re.MULTILINE))


def _parsed(text: Value) -> list[Value]:
    try:
        return list(objects_in(documents(filled(text, {}, _TEMPLATED))))
    except InputError:
        return []


def _describes_nodes(values: Value, interest: Interest) -> bool:
    for value in values.walk():
        if "\n" in value.known_text and interest.nodes.kind_in(value.known_text):
            return True
        entries = value.entries
        if len(entries) > 3 and value.at("kind").text in interest.nodes.kinds and "group" not in entries:
            return True  # more than a reference to a class
        for entry in (entries[name] for name in filter(interest.nodes.value_keys.fullmatch, entries)):
            if (entry.entries or entry.elements) and entry.at("enabled").boolean is not False:
                return True
    return False


def _unrendered_gaps(chart: LocalChart, release: Release, interest: Interest) -> Iterator[Unchecked]:
    if chart.is_library:
        return
    if chart.description.is_unknown and (named := interest.workload_in(chart.repository.text(chart.file).known_text)):
        yield file_gap(chart.file, f"it names {named}, but {chart.description.unknown_reason}", may_hold_nodes=True)
    # A template with no action in it is read as any other file is.
    templates = {path: text for path, text in chart.templates.items() if "{{" in text}
    for path, text in templates.items():
        if kind := interest.nodes.kind_in(text):
            yield file_gap(path, f"it is a template of an {kind}; {_ADVICE}", may_hold_nodes=True)
    others = (text for text in templates.values() if not interest.nodes.have_version_in(text))
    texts = [
        text for text in others if _INSTALLS.search(text) or interest.marker_in("\n".join(_KIND_LINE.findall(text)))
    ]
    if not texts:
        return
    if not chart.is_wrapper:
        texts.append(f"/{chart.name}")
    dependencies = {each.at(key).text for each in chart.dependencies for key in ("name", "alias")}
    for values in (chart.defaults, release.read_values().merged):
        texts += _lines(Value({name: entry for name, entry in values.entries.items() if name not in dependencies}))
    if workload := interest.workload_in("\n".join(texts)):
        sign = f"mentions {workload}" if interest.marker_in(workload) else f"may run {workload}"
        reason = f"this chart {sign}; {_ADVICE}"
        yield file_gap(chart.file, reason, may_hold_nodes=False)


def _lines(values: Value) -> Iterator[str]:
    """The strings among some values, each after its key as in YAML."""
    for value in values.walk():
        yield from (f"{name}: {entry.known_text}" for name, entry in value.entries.items())
        yield from (element.known_text for element in value.elements)
