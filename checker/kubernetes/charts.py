"""Helm charts in the checkout, and the releases of their dependencies."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import UNSET, Value
from checker.graph.merge import is_map, merged
from checker.inputs import limits
from checker.inputs.files import absolute
from checker.kubernetes.releases import LOCAL_COPY, Release, Values
from checker.kubernetes.repository import Repository
from checker.kubernetes.values import first_given

CHART_FILE = "Chart.yaml"

_MAY_RUN_PODS = regex(r"containers:|kind: *(?:Deployment|DaemonSet|StatefulSet)|^\{\{-? *(?:include|template)", re.M)


def is_chart(repository: Repository, folder: Path) -> bool:
    return repository.has_file(folder / CHART_FILE)


class LocalChart:
    def __init__(self, repository: Repository, folder: Path) -> None:
        self.repository = repository
        self.folder = folder
        self.file = folder / CHART_FILE
        self.description = repository.document(self.file)
        self.name = self.description.at("name").text or folder.name

    @cached_property
    def dependencies(self) -> list[Value]:
        if self.repository.has_file(older := self.folder / "requirements.yaml"):
            return self.repository.document(older).at("dependencies").elements
        return self.description.at("dependencies").elements

    @cached_property
    def defaults(self) -> Value:
        path = self.folder / "values.yaml"
        return self.repository.values(path) if self.repository.has_file(path) else Value({})

    @cached_property
    def templates(self) -> dict[Path, str]:
        paths = self.repository.files.beneath(self.folder / "templates")
        return {path: self.repository.text(path).text or "" for path in paths}

    @property
    def is_library(self) -> bool:
        return self.description.at("type").text == "library"

    @property
    def is_wrapper(self) -> bool:
        """Whether all its pods come from its dependencies. Its own name then does not identify a workload."""
        if any(dependency.at("name").text == self.name for dependency in self.dependencies):
            return True
        has_pods = any(_MAY_RUN_PODS.search(text) for text in self.templates.values())
        return not has_pods and bool(self.dependencies or self.templates)

    def folder_of(self, dependency: Value) -> Path | None:
        """The folder of a dependency, if it is unpacked in the checkout."""
        url = dependency.at("repository").known_text
        places = [self.folder / "charts" / dependency.at("name").known_text]
        if url.startswith("file://"):
            places.insert(0, self.folder / url.removeprefix("file://"))
        return next((folder for folder in map(absolute, places) if is_chart(self.repository, folder)), None)


def with_dependencies(release: Release, repository: Repository) -> list[Release]:
    """The release itself and, for a chart in the checkout, its dependencies. A wrapper is left out."""
    found: list[Release] = []
    pending = [(release, frozenset[Path]())]
    for each, above in pending:
        if each.folder is None or not is_chart(repository, each.folder):
            found.append(replace(each, folder=None))
        elif each.folder not in above and len(pending) <= limits.CHART_DEPENDENCIES:
            chart = LocalChart(repository, each.folder)
            read_values = cache(partial(_over_defaults, chart, each))
            if not chart.is_wrapper:
                name, version = f"{each.chart.rpartition('/')[0]}/{chart.name}", chart.description.at("version").text
                doubt = each.doubt or LOCAL_COPY
                found.append(replace(each, chart=name, version=version or "", read_values=read_values, doubt=doubt))
            pending += ((inner, above | {chart.folder}) for inner in _dependencies(chart, each, read_values))
    return found


def _over_defaults(chart: LocalChart, release: Release) -> Values:
    given = release.read_values()
    if not release.has_defaults:
        return given
    # A fix may edit a wrapper's values.yaml, but not that of a vendored chart.
    layers = (chart.defaults, *given.layers) if chart.is_wrapper else given.layers
    return replace(given, merged=merged([chart.defaults, given.merged]), layers=layers)


def _dependencies(chart: LocalChart, release: Release, read_values: Callable[[], Values]) -> Iterator[Release]:
    for dependency in chart.dependencies:
        switch = _enabled_by(dependency, read_values().merged)
        if switch.boolean is False:
            continue
        key = first_given(dependency.at("alias"), dependency.at("name")).known_text
        doubt = "" if release.doubt == LOCAL_COPY else release.doubt
        yield replace(
            release,
            chart=f"{dependency.at('repository').known_text.rstrip('/')}/{dependency.at('name').known_text}",
            version=dependency.at("version").text or "",
            read_values=partial(_dependency_values, read_values, key),
            folder=chart.folder_of(dependency),
            has_defaults=True,
            doubt="it is not known whether its umbrella chart installs it" if switch.is_unknown else doubt,
        )


def _enabled_by(dependency: Value, values: Value) -> Value:
    """As in Helm, the first condition that is set decides. Without one, any enabled tag does."""
    paths = (path.strip() for path in dependency.at("condition").known_text.split(","))
    for condition in (values.at(*path.split(".")) for path in paths if path):
        if not condition.is_unset:
            return condition
    tags = [values.at("tags", tag.known_text) for tag in dependency.at("tags").elements]
    return max((tag for tag in tags if not tag.is_unset), key=lambda tag: tag.is_given, default=UNSET)


def _dependency_values(read_values: Callable[[], Values], key: str) -> Values:
    whole = read_values()
    own = [whole.merged.at(key)]
    if "global" in whole.merged.entries:
        own.append(Value({"global": whole.merged.at("global")}, own[0].span))
    layers = (layer.at(key) for layer in whole.layers)
    return Values(merged(own), tuple(filter(is_map, layers)), (*whole.prefix, key))
