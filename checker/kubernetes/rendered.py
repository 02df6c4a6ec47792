"""Renders a local chart with Helm, and maps its objects back to lines in the chart's templates."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import json
from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import HOLE, InputError, Span, Unknown, Value
from checker.graph.merge import is_map
from checker.graph.paths import put
from checker.graph.span import display_path
from checker.inputs.yaml_text import documents, substituted
from checker.kubernetes.chart_copies import ChartCopy
from checker.kubernetes.charts import LocalChart
from checker.kubernetes.helm import Helm, HelmJob
from checker.kubernetes.kustomize_patches import with_unknown_changes
from checker.kubernetes.manifests import IRRELEVANT_KIND, objects_in
from checker.kubernetes.releases import Release, patched
from checker.kubernetes.values import map_leaves

_PLACEHOLDER = regex(r"hopcheck(\d+)value")
_SEPARATOR = regex(r"^---[ \t]*\r?$", re.MULTILINE)
_SOURCE = regex(r"^# Source: [^/\n]*/(.*?)\r?$", re.MULTILINE)
_NAME = regex(r"[a-z0-9](?:[a-z0-9.-]{0,51}[a-z0-9])?")


class _Placeholders:
    """Replaces each unknown or secret value with a placeholder for Helm, and restores it in the output."""

    def __init__(self, *, omits_unknowns: bool) -> None:
        self.originals: list[Value] = []
        self.incomplete: Unknown | None = None
        """Why there may be more values than Helm was given."""
        self._omits_unknowns = omits_unknowns

    @property
    def guessed(self) -> list[Value]:
        """The unknown values that may be null or not strings, although Helm was given a string."""
        return [value for value in self.originals if value.is_unknown and not value.is_surely_given]

    def values(self, given: Value) -> dict[str, Any]:
        if isinstance(given.data, Unknown):
            self.incomplete = self.incomplete or given.data
        plain = {}
        for name, entry in given.entries.items():
            if self._omits_unknowns and isinstance(entry.data, Unknown) and not entry.is_surely_given:
                self.incomplete = self.incomplete or entry.data
            else:
                plain[name] = self._plain(entry)
        return plain

    def _plain(self, value: Value) -> Any:
        data = value.data
        if isinstance(data, list):
            return [self._plain(element) for element in data]
        if is_map(value):
            return self.values(value)
        if isinstance(data, Unknown) or (value.sensitive and isinstance(data, str) and data):
            self.originals.append(value)
            return f"hopcheck{len(self.originals) - 1}value"
        return data.encode(errors="replace").decode() if isinstance(data, str) else data

    def name(self, value: Value, default: str) -> str:
        if isinstance(value.data, Unknown):
            return str(self._plain(replace(value, data=replace(value.data, present=True, entries=()))))
        return value.text if value.text and _NAME.fullmatch(value.text) else default

    def restored(self, value: Value) -> Value:
        """A scalar of Helm's output, with the original values in place of the placeholders."""
        if not (isinstance(value.data, str) and _PLACEHOLDER.search(value.data)):
            return value
        if word := _PLACEHOLDER.fullmatch(value.data):
            return self._original(word)
        text = substituted(Value(value.data), _PLACEHOLDER, self._original)
        refs = tuple(ref for part in text.parts for ref in part.refs)
        return replace(text, refs=refs, sensitive=any(part.sensitive for part in text.parts))

    def _original(self, word: re.Match[str]) -> Value:
        position = int(word[1][:9])
        return self.originals[position] if position < len(self.originals) else Value(word[0])


def render(helm: Helm, chart: LocalChart, release: Release) -> tuple[list[Value], str]:
    """The objects, and a clause on why they may differ from the real ones. Raises InputError if Helm fails."""
    if isinstance(release.installed, Unknown):
        release = patched(release, release.installed)  # so that its objects do not count as certain
    copy, given = ChartCopy(chart), release.read_values().merged
    # A placeholder fails where the chart wants a list or a map, so the second try uses the chart's default.
    for omits_unknowns in (False, True):
        placeholders = _Placeholders(omits_unknowns=omits_unknowns)
        values = json.encode(placeholders.values(given))
        name, namespace = (
            placeholders.name(release.name, "release-name"),
            placeholders.name(release.namespace, "default"),
        )
        output = helm.template(HelmJob(tuple(copy.files.items()), values, name, namespace))
        if not (output.failure and placeholders.guessed):
            break
    if output.failure:
        raise InputError(display_path(chart.folder), f"Helm {output.failure}")
    bodies = []
    for origin, written in _objects(output.text):
        body = _placed(map_leaves(written, placeholders.restored), _template_of(written, origin, chart, copy))
        if written.at("metadata", "namespace").text in (None, namespace):
            body = put(body, ("metadata", "namespace"), release.namespace)
        bodies.append(with_unknown_changes(body, placeholders.incomplete) if placeholders.incomplete else body)
    if placeholders.guessed:
        return (
            bodies,
            f"it was rendered without a value that is unknown because {placeholders.guessed[0].unknown_reason}",
        )
    return bodies, "it was rendered without its sensitive values" if given.sensitive else ""


def _objects(output: str) -> Iterator[tuple[str, Value]]:
    """Each with the path of its template within the chart."""
    origin = ""
    for text in _SEPARATOR.split(output):
        origin = source[1] if (source := _SOURCE.search(text)) else origin
        if not IRRELEVANT_KIND.search(text):
            yield from ((origin, body) for body in objects_in(documents(Value(text))))


def _template_of(body: Value, origin: str, chart: LocalChart, copy: ChartCopy) -> Span:
    """The document in the template that produced an object. For a packed dependency, the parent's Chart.yaml."""
    repository = chart.repository
    prefix = max((prefix for prefix in copy.folders if origin.startswith(prefix)), key=len)
    path = copy.folders[prefix] / origin.removeprefix(prefix)
    if origin not in copy.files or not repository.has_file(path):
        path = chart.file
    source = repository.files.source(path)
    kind = re.search(rf"""^kind: *["']?{re.escape(body.at("kind").text or HOLE)}\b""", source.text, re.MULTILINE)
    if kind is None:
        return source.whole
    cuts = [0, *(separator.end() + 1 for separator in _SEPARATOR.finditer(source.text)), len(source.text)]
    start = max(cut for cut in cuts if cut <= kind.start())
    return Span(source, start, min(cut for cut in cuts if cut > kind.start()))


def _placed(value: Value, document: Span, place: Span | None = None) -> Value:
    """Points each field at the next template line with its key. `key` is cleared, so that no fix edits it."""
    place, data = place or document, value.data
    if isinstance(data, list):
        data = [_placed(element, document, place) for element in data]
    elif isinstance(data, Mapping):
        data = {name: _placed(entry, document, _line_of(name, document, place)) for name, entry in data.items()}
    return replace(value, data=data, span=place, key=None)


def _line_of(key: str, document: Span, after: Span) -> Span:
    source = document.file
    start = source.text.find(f"\n{key}:" if after is document else f" {key}:", max(after.start - 1, 0), document.end)
    if start < 0:
        return Span(source, after.start, min(after.end, source.line_end(after.start)))
    return Span(source, start + 1, start + 1 + len(source.text[start + 1 : source.line_end(start + 1)].rstrip()))
