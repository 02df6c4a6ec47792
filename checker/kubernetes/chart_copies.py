"""Copies a local chart for Helm. It is read through `Files`, so no link can lead out of the checkout."""

from __future__ import annotations

import gzip
import io
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from msgspec import json

from checker.graph import InputError, LimitError
from checker.graph.span import display_path
from checker.inputs import limits
from checker.kubernetes.charts import CHART_FILE, LocalChart, is_chart

_SCHEMA_FILE = "values.schema.json"
"""It is left out, since Helm would fetch the URLs that it refers to."""
_REWRITTEN = (CHART_FILE, "Chart.lock", "requirements.yaml", "requirements.lock")


class ChartCopy:
    def __init__(self, chart: LocalChart) -> None:
        """Raises InputError if a file cannot be read, or the chart is past a limit."""
        self.files: dict[str, bytes] = {}
        self.folders: dict[str, Path] = {}
        """For the chart and each dependency that is unpacked in the checkout, its folder, by its path in the copy."""
        self._chart = chart
        self._size = 0
        self._add_chart(chart, "", frozenset())

    def _add_chart(self, chart: LocalChart, prefix: str, above: frozenset[Path]) -> None:
        self.folders[prefix] = chart.folder
        files, inner = chart.repository.files, chart.folder / "charts"
        for folder, names in files.walk(chart.folder, lambda each: each != inner and not each.name.startswith(".")):
            for path in (folder / name for name in names):
                name = path.relative_to(chart.folder).as_posix()
                if name not in _REWRITTEN and chart.repository.has_file(path):
                    self._add(prefix + name, self._bytes(path))
        present = set()
        for dependency in _unpacked_dependencies(chart):
            if dependency.folder not in above | {chart.folder} and dependency.name not in present:
                present.add(dependency.name)
                self._add_chart(dependency, f"{prefix}charts/{dependency.name}/", above | {chart.folder})
        for path in (inner / name for name in files.names(inner) if name.endswith(".tgz")):
            if chart.repository.has_file(path):
                present |= self._add_archive(self._bytes(path), f"{prefix}charts/", present)
        # Dependencies are never downloaded. A missing one is judged by its values instead.
        kept = [each.plain() for each in chart.dependencies if each.at("name").text in present]
        if not chart.description.entries:
            raise InputError(display_path(chart.folder), chart.description.unknown_reason or "it describes no chart")
        self._add(prefix + CHART_FILE, json.encode(_description(chart) | {"dependencies": kept}))

    def _add_archive(self, packed: bytes, prefix: str, present: set[str], depth: int = 0) -> set[str]:
        """Unpacks an archive within the size limits, and returns its charts' names. A damaged one counts as missing."""
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(limits.HELM_BYTES + 1)
            self._count(len(data))
            with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
                members = (member for member in archive if member.isfile() and not member.issparse())
                files = {each.name: data[each.offset_data : each.offset_data + each.size] for each in members}
        except (tarfile.TarError, zlib.error, EOFError, OSError):
            return set()
        names = {name.partition("/")[0] for name in files} - present
        for name, content in files.items():
            if name.partition("/")[0] not in names:
                continue
            if not name.endswith(".tgz"):
                self._add(prefix + name, content)
            elif depth < limits.MODULE_DEPTH:
                self._add_archive(content, f"{prefix}{name.rpartition('/')[0]}/", set(), depth + 1)
        return names

    def _bytes(self, path: Path) -> bytes:
        files = self._chart.repository.files
        if path.suffix in (".yaml", ".yml", ".tpl"):  # a fix that is being tried may have edited it
            return files.source(path).text.encode(errors="surrogateescape")
        return files.head(path, limits.HELM_BYTES + 1)

    def _add(self, name: str, data: bytes) -> None:
        self._count(len(data))
        steps = name.split("/")
        if steps[-1] != _SCHEMA_FILE and not any(step in ("", "..") or "\\" in step or ":" in step for step in steps):
            self.files[name] = data

    def _count(self, size: int) -> None:
        self._size += size + tarfile.BLOCKSIZE  # so that a flood of empty files counts too
        if self._size > limits.HELM_BYTES:
            cause = f"it is larger than the limit of {limits.HELM_BYTES >> 20} MiB"
            raise LimitError(display_path(self._chart.folder), cause)


def _description(chart: LocalChart) -> dict[str, object]:
    """Scalars become text, since YAML reads `version: 1.0` as a number. There is no cluster to match `kubeVersion`."""
    fields = {name: value for name, value in chart.description.entries.items() if name != "kubeVersion"}
    plain = {name: value.plain() if value.text is None else value.text for name, value in fields.items()}
    return plain | {"deprecated": plain.get("deprecated") == "true"}


def _unpacked_dependencies(chart: LocalChart) -> Iterator[LocalChart]:
    inner = chart.folder / "charts"
    named = [chart.folder_of(dependency) for dependency in chart.dependencies]
    for folder in (*named, *(inner / name for name in chart.repository.files.folders(inner))):
        if folder and is_chart(chart.repository, folder):
            yield LocalChart(chart.repository, folder)
