"""The Applications that an Argo CD ApplicationSet generates."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice, product
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import InputError, Unknown, Value
from checker.graph.paths import put
from checker.inputs import limits
from checker.inputs.yaml_text import documents
from checker.kubernetes.go_templates import filled
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.releases import Release, patched
from checker.kubernetes.repository import Repository, RepositoryPath
from checker.kubernetes.values import map_leaves

_UNKNOWN_VALUES = Unknown("an ApplicationSet's generators may add to its values")
_UNKNOWN_CLUSTERS = Unknown("an ApplicationSet's generators decide which clusters get it")
_UNKNOWN_PARAMETER = Unknown("it is filled in by an ApplicationSet's template")


class _Row(Struct, frozen=True):
    """The parameters of one Application, by their dotted names."""

    parameters: Mapping[str, Value] = {}
    is_complete: bool = True


_UNKNOWN_ROW = _Row(is_complete=False)


def generated(application_set: Manifest, repository: Repository) -> list[Manifest]:
    """An Application for each row that is fully known. Other rows stay an ApplicationSet, partly filled in."""
    body = application_set.body
    spec = body.at("spec")
    generators = _Generators(repository, application_set.directory)
    rows = [row for generator in spec.at("generators").elements for row in generators.rows(generator)]
    if not spec.at("generators").elements or len(rows) > limits.GENERATED_APPLICATIONS:
        rows = [_UNKNOWN_ROW]
    found = []
    for row in rows:
        template = map_leaves(spec.at("template"), partial(filled, parameters=row.parameters, cause=_UNKNOWN_PARAMETER))
        if row.is_complete and not spec.at("templatePatch").is_given:
            metadata = {"namespace": body.at("metadata", "namespace"), **template.at("metadata").entries}
            fields = {
                "kind": replace(body.at("kind"), data="Application"),
                "metadata": Value(metadata, template.at("metadata").span),
                "spec": template.at("spec"),
            }
        else:
            fields = {"spec": put(spec, ("template",), template)}
        found.append(replace(application_set, body=replace(body, data={**body.entries, **fields})))
    return found


def release_of_unexpanded_set(application_set: Manifest, release: Release) -> Release:
    """The template's values are reliable, unless the set or one of its generators patches the template."""
    spec = application_set.body.at("spec")
    overrides = (part.entries.get("template") for part in spec.at("generators").walk())
    if spec.at("templatePatch").is_given or any(overrides):
        return patched(release, _UNKNOWN_VALUES)
    return replace(release, installed=_UNKNOWN_CLUSTERS)


class _Generators:
    def __init__(self, repository: Repository, near: Path) -> None:
        self._repository = repository
        self._near = near

    def rows(self, generator: Value) -> list[_Row]:
        listed, git, matrix = (generator.at(name) for name in ("list", "git", "matrix"))
        if listed.entries:
            rows = _listed_rows(listed)
        elif git.entries:
            rows = self._git_rows(git)
        elif factors := matrix.at("generators").elements:
            combinations = islice(product(*map(self.rows, factors[:2])), limits.GENERATED_APPLICATIONS + 1)
            rows = [_combined(combination) for combination in combinations]
        elif merged := generator.at("merge", "generators").elements:
            # The later generators only override parameters of the first one's rows.
            overridden = {name for later in merged[1:] for row in self.rows(later) for name in row.parameters}
            overridden -= {key.text for key in generator.at("merge", "mergeKeys").elements}
            kept = ({n: v for n, v in row.parameters.items() if n not in overridden} for row in self.rows(merged[0]))
            rows = [_Row(parameters, is_complete=False) for parameters in kept]
        else:
            # Rows from clusters, pull requests and plugins are unknown, but the values added to each row are known.
            added = (pair for own in generator.entries.values() for pair in _flattened(own.at("values"), "values."))
            rows = [_Row({name: filled(value, {}, _UNKNOWN_PARAMETER) for name, value in added}, is_complete=False)]
        # A selector drops rows, and a generator's own template overrides the set's.
        if generator.at("selector").is_given or any(own.at("template").is_given for own in (listed, git, matrix)):
            return [replace(row, is_complete=False) for row in rows]
        return rows

    def _git_rows(self, git: Value) -> list[_Row]:
        entries = git.at("directories").elements or git.at("files").elements
        patterns = [entry.at("path").text for entry in entries if not entry.at("exclude").boolean]
        left_out = [entry.at("path").known_text for entry in entries if entry.at("exclude").boolean]
        prefix = f"{git.at('pathParamPrefix').text}." if git.at("pathParamPrefix").text else ""
        values = dict(_flattened(git.at("values"), "values."))
        rows = []
        for pattern in patterns:
            fixed = re.split(r"[*?[]", pattern or "")[0].rpartition("/")[0]
            place = self._repository.locate(git.at("repoURL"), git.at("revision"), fixed, self._near)
            if not pattern or "{{" in pattern or place is None or not self._repository.has_folder(place.path):
                return [_UNKNOWN_ROW]
            wants_files = not git.at("directories").elements
            for path in self._matching(place, pattern, left_out, wants_files):
                own = _path_parameters(path.relative_to(place.top), prefix, wants_files)
                content = self._repository.documents(path)[:1] if wants_files else [Value({})]
                for entry in (entry for document in content for entry in document.elements or [document]):
                    rows.append(_Row(dict(_flattened(entry)) | own | values, is_complete=not entry.is_unknown))
        return rows

    def _matching(self, place: RepositoryPath, pattern: str, left_out: list[str], wants_files: bool) -> Iterator[Path]:
        """As in Argo CD, `*` crosses folders in a pattern of files, and not in one of directories."""
        for folder, names in self._repository.files.walk(place.path, lambda inner: not inner.name.startswith(".")):
            for path in [folder / name for name in names] if wants_files else [folder]:
                if not path.is_relative_to(place.top):
                    continue
                name = path.relative_to(place.top).as_posix()
                is_level = wants_files or name.count("/") == pattern.count("/")
                if is_level and fnmatchcase(name, pattern) and not any(fnmatchcase(name, each) for each in left_out):
                    yield path


def _listed_rows(listed: Value) -> list[_Row]:
    try:
        written = [listed.at("elements"), *documents(listed.at("elementsYaml"))]
    except InputError:
        return [_UNKNOWN_ROW]
    if any(elements.is_given and not elements.elements for elements in written):
        return [_UNKNOWN_ROW]
    return [_Row(dict(_flattened(element))) for elements in written for element in elements.elements]


def _combined(rows: tuple[_Row, ...]) -> _Row:
    parameters = {name: value for row in rows for name, value in row.parameters.items()}
    # A later generator may refer to the parameters of an earlier one.
    parameters = {name: filled(value, parameters, _UNKNOWN_PARAMETER) for name, value in parameters.items()}
    return _Row(parameters, all(row.is_complete for row in rows))


def _flattened(value: Value, prefix: str = "") -> Iterator[tuple[str, Value]]:
    for name, entry in value.entries.items():
        yield prefix + name, entry
        yield from _flattened(entry, f"{prefix}{name}.")


def _path_parameters(path: Path, prefix: str, is_file: bool) -> dict[str, Value]:
    """Named for both of Argo CD's template syntaxes."""
    folder = path.parent if is_file else path
    texts = {"path": folder.as_posix(), "path.path": folder.as_posix(), "path.basename": folder.name}
    texts["path.basenameNormalized"] = re.sub(r"[^a-z0-9.-]", "-", folder.name.lower()).strip("-.")
    if is_file:
        texts["path.filename"] = path.name
    named = {prefix + name: text for name, text in texts.items()}
    for position, segment in enumerate(folder.parts):
        named[f"{prefix}path[{position}]"] = named[f"index .{prefix}path.segments {position}"] = segment
    return {name: Value(text) for name, text in named.items()}
