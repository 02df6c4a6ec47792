"""The objects that Helm renders from a local chart, placed in the chart's own files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import json
from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import HOLE, InputError, SourceFile, Span, Unknown, Value
from checker.graph.merge import is_map
from checker.graph.paths import put
from checker.graph.span import display_path
from checker.inputs.yaml_text import documents, substituted
from checker.kubernetes.chart_copies import ChartCopy
from checker.kubernetes.charts import LocalChart
from checker.kubernetes.helm import Helm, Job
from checker.kubernetes.kustomize_patches import with_unknown_changes
from checker.kubernetes.manifests import IRRELEVANT_KIND, objects_in
from checker.kubernetes.releases import Release, patched

_STAND_IN = regex(r"hopcheck(\d+)value")
_SEPARATOR = regex(r"^---[ \t]*\r?$", re.MULTILINE)
_SOURCE = regex(r"^# Source: [^/\n]*/(.*?)\r?$", re.MULTILINE)
_NAME = regex(r"[a-z0-9](?:[a-z0-9.-]{0,51}[a-z0-9])?")


class _StandIns:
    """Helm gets a word in place of each value that is unknown or secret, and the word is traced back in its output."""

    def __init__(self, *, omits_unknowns: bool) -> None:
        self.hidden: list[Value] = []
        self.open: Unknown | None = None
        """Why there may be more values than Helm was given."""
        self._omits_unknowns = omits_unknowns

    @property
    def guessed(self) -> list[Value]:
        """The unknown values that may not be the strings that Helm took them for."""
        return [value for value in self.hidden if value.is_unknown and not value.is_surely_given]

    def values(self, given: Value) -> dict[str, Any]:
        if isinstance(given.data, Unknown):
            self.open = self.open or given.data
        plain = {}
        for name, entry in given.entries.items():
            if self._omits_unknowns and isinstance(entry.data, Unknown) and not entry.is_surely_given:
                self.open = self.open or entry.data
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
            self.hidden.append(value)
            return f"hopcheck{len(self.hidden) - 1}value"
        return data.encode(errors="replace").decode() if isinstance(data, str) else data

    def name(self, value: Value, default: str) -> str:
        if isinstance(value.data, Unknown):
            return str(self._plain(replace(value, data=replace(value.data, present=True, entries=()))))
        return value.text if value.text and _NAME.fullmatch(value.text) else default

    def restored(self, value: Value) -> Value:
        """A part of Helm's output, with each word replaced by what it stood for."""
        data = value.data
        if isinstance(data, list):
            return replace(value, data=[self.restored(element) for element in data])
        if isinstance(data, Mapping):
            return replace(value, data={name: self.restored(entry) for name, entry in data.items()})
        if not (isinstance(data, str) and _STAND_IN.search(data)):
            return value
        if word := _STAND_IN.fullmatch(data):
            return self._meaning(word)
        text = substituted(Value(data), _STAND_IN, self._meaning)
        refs = tuple(ref for part in text.parts for ref in part.refs)
        return replace(text, refs=refs, sensitive=any(part.sensitive for part in text.parts))

    def _meaning(self, word: re.Match[str]) -> Value:
        position = int(word[1][:9])
        return self.hidden[position] if position < len(self.hidden) else Value(word[0])


def render(helm: Helm, chart: LocalChart, release: Release) -> tuple[list[Value], str]:
    """The objects, and a clause on why they may differ from the real ones. Raises InputError if Helm fails."""
    if isinstance(release.installed, Unknown):
        release = patched(release, release.installed)  # so that its objects are not taken as sure to run
    copy, given = ChartCopy(chart), release.read_values().merged
    # A word fails where the chart wants a list or a map. The second try leaves that value to the chart's default.
    for omits_unknowns in (False, True):
        stand_ins = _StandIns(omits_unknowns=omits_unknowns)
        values = json.encode(stand_ins.values(given))
        name, namespace = stand_ins.name(release.name, "release-name"), stand_ins.name(release.namespace, "default")
        output = helm.template(Job(tuple(copy.files.items()), values, name, namespace))
        if not (output.failure and stand_ins.guessed):
            break
    if output.failure:
        raise InputError(display_path(chart.folder), f"Helm {output.failure}")
    bodies = []
    for origin, written in _objects(output.text):
        body = _placed(stand_ins.restored(written), _template_of(written, origin, chart, copy))
        if written.at("metadata", "namespace").text in (None, namespace):
            body = put(body, ("metadata", "namespace"), release.namespace)
        bodies.append(with_unknown_changes(body, stand_ins.open) if stand_ins.open else body)
    if stand_ins.guessed:
        return bodies, f"it was rendered without a value that is unknown because {stand_ins.guessed[0].unknown_reason}"
    return bodies, "it was rendered without its values' text, which is sensitive" if given.sensitive else ""


def _objects(output: str) -> Iterator[tuple[str, Value]]:
    """Each with the path of its template within the chart."""
    origin = ""
    for text in _SEPARATOR.split(output):
        origin = source[1] if (source := _SOURCE.search(text)) else origin
        if not IRRELEVANT_KIND.search(text):
            yield from ((origin, body) for body in objects_in(documents(Value(text))))


def _template_of(body: Value, origin: str, chart: LocalChart, copy: ChartCopy) -> Span:
    """The document of the template that Helm names. A packed dependency has none, so it is the chart's own file."""
    repository = chart.repository
    prefix = max((prefix for prefix in copy.folders if origin.startswith(prefix)), key=len)
    path = copy.folders[prefix] / origin.removeprefix(prefix)
    if origin not in copy.files or not repository.has_file(path):
        path = chart.file
    source: SourceFile = repository.files.source(path)
    kind = re.search(rf"""^kind: *["']?{re.escape(body.at("kind").text or HOLE)}\b""", source.text, re.MULTILINE)
    if kind is None:
        return Span(source, 0, len(source.text))
    cuts = [0, *(separator.end() + 1 for separator in _SEPARATOR.finditer(source.text)), len(source.text)]
    start = max(cut for cut in cuts if cut <= kind.start())
    return Span(source, start, min(cut for cut in cuts if cut > kind.start()))


def _placed(value: Value, document: Span, place: Span | None = None) -> Value:
    """Each field points at the next line of the template that has its key. It keeps no key, so no fix edits it."""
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
