"""The releases of a helmfile, as far as they need no templating."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import HOLE, UNSET, InputError, SourceFile, Span, Unknown, Value, unknown
from checker.graph.merge import is_map, merged
from checker.graph.span import display_path
from checker.inputs import limits
from checker.inputs.files import absolute
from checker.inputs.yaml_text import documents, file_text, substituted
from checker.kubernetes.go_templates import ACTION, CONTROL, code_of, filled
from checker.kubernetes.manifests import Manifest, release_manifest
from checker.kubernetes.releases import (
    POST_RENDERED,
    UNKNOWN_CHART,
    Release,
    Values,
    chart_and_version,
    patched,
    with_settings,
)
from checker.kubernetes.repository import Repository
from checker.kubernetes.values import assigned, first_given, one_or_many, parsed, with_holes_filled

_RELEASES = regex(r"^releases:", re.MULTILINE)
_TEMPLATED = Unknown("helmfile fills it in from a template")
_SILENT_ACTION = regex(r"/\*|\$\w+\s*:?=")
"""Comments and assignments, which leave no text."""
_RELEASE_FIELD = regex(r"(?:\{\{ ?`)?\{\{-? *\.Release\.(Name|Namespace) *-?\}\}(?:` ?\}\})?")
"""It may be wrapped in backticks, which protect it when the whole file is rendered."""
_NON_HELMFILE_KEYS = ("enabled", "id", "repo", "repository", "repoURL", "url")
_SHARED_KEYS = ("namespace", "missingFileHandler", "defaultInherit")
_SWITCH_KEYS = ("condition", "conditionTemplate", "installedTemplate")
_PATCH_KEYS = ("strategicMergePatches", "jsonPatches", "transformers")
_VALUE_FLAG = regex(r"(?<!\S)(?:--set|--values|-f)\b")


def is_helmfile(source: SourceFile) -> bool:
    return "releases:" in source.text and "chart:" in source.text and bool(_RELEASES.search(source.text))


def helmfile_releases(source: SourceFile, repository: Repository) -> list[Manifest]:
    """Raises InputError if it is not YAML even with its templating left out."""
    own = _parts(file_text(source))
    if any(part.is_unknown and not part.entries for part in own):
        raise InputError(source.name, "it is not YAML until helmfile has rendered it")
    folder, conditional = source.path.parent, list(_conditional_spans(source))
    parts = [each for part in own for each in (*_bases(part, folder, repository), part)]
    urls = {
        entry.at("name").text: entry.at("url").known_text.rstrip("/")
        for part in parts
        for entry in part.at("repositories").elements
    }
    templates = {name: template for part in parts for name, template in part.at("templates").entries.items()}
    shared = {key: part.at(key) for part in parts for key in _SHARED_KEYS if part.at(key).is_given}
    defaults = _helm_defaults(parts)
    found = []
    for written in _listed_releases(own, conditional):
        entry = _with_inherited(written, templates, shared)
        entry = with_holes_filled(entry, _RELEASE_FIELD, partial(_release_field, entry))
        if entry.at("installed").boolean is False or not _is_release(entry):
            continue
        release = _release(entry, defaults, urls, folder, repository)
        conditions = [condition for condition in conditional if written.span and _overlap(condition, written.span)]
        if any(written.span and written.span.start < condition.start for condition in conditions):
            # A role that is set under a condition must not count as set.
            release = replace(release, read_values=partial(Values.of, [Value(_TEMPLATED, written.span)]))
        elif conditions or entry.at("installed").is_unknown or any(entry.at(key).is_given for key in _SWITCH_KEYS):
            release = replace(release, installed=Unknown("whether helmfile installs it depends on the environment"))
        found.append(release_manifest("Release", release, written, entry.at("name"), folder))
    return found


def _parts(text: Value) -> list[Value]:
    return documents(substituted(text, ACTION, _filling))


def _bases(part: Value, folder: Path, repository: Repository) -> Iterator[Value]:
    """The bases that are in the checkout and have no conditions. Any other template counts as unknown."""
    for name in part.at("bases").elements:
        text = repository.text(absolute(folder / name.known_text), name.span)
        if text.text is not None and not CONTROL.search(text.text):
            with suppress(InputError):
                yield from (base for base in _parts(text) if not base.is_unknown)


def _listed_releases(parts: list[Value], conditional: list[Span]) -> list[Value]:
    """The list of a later part replaces the earlier ones, unless a condition may leave it out."""
    found: list[Value] = []
    for listed in (part.at("releases") for part in parts):
        sure = (each for each in listed.elements if each.span and not any(_overlap(s, each.span) for s in conditional))
        found = listed.elements if any(sure) else [*found, *listed.elements]
    return found


def _release_field(entry: Value, action: re.Match[str]) -> Value:
    value = entry.at(action[1].lower())
    return Value(_TEMPLATED if value.text is None else value.text)


def _helm_defaults(parts: list[Value]) -> Value:
    """Drops `kubeContext` if an environment, here or in a base, may override it."""
    defaults = merged([part.at("helmDefaults") for part in parts])
    environments = (each for part in parts for each in part.at("environments").entries.values())
    has_bases = any(part.at("bases").is_given for part in parts)
    if has_bases or any(each.at("kubeContext").is_given for each in environments):
        return merged([defaults, Value({"kubeContext": UNSET})])
    return defaults


def _is_release(entry: Value) -> bool:
    """Some teams keep lists of releases for Terraform to read. They have keys that helmfile would refuse."""
    is_foreign = any(key in _NON_HELMFILE_KEYS or "_" in key for key in entry.entries)
    return entry.at("chart").is_given and entry.at("name").is_given and not is_foreign


def _filling(action: re.Match[str]) -> Value:
    return Value("" if CONTROL.match(action[0]) or _SILENT_ACTION.match(code_of(action)) else _TEMPLATED)


def _conditional_spans(source: SourceFile) -> Iterator[Span]:
    """From each condition or loop to its end."""
    starts: list[int] = []
    for control in CONTROL.finditer(source.text):
        if control[1] == "end" and starts:
            yield Span(source, starts.pop(), control.end())
        elif control[1] not in ("else", "end"):
            starts.append(control.start())


def _overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


def _with_inherited(entry: Value, templates: dict[str, Value], shared: dict[str, Value]) -> Value:
    """Lists are joined, the release's own entries last. The namespace of the whole file wins over the release's."""
    defaults = one_or_many(shared.get("defaultInherit", UNSET))
    parents = [*(Value({"template": name}) for name in defaults), *one_or_many(entry.at("inherit"))]
    fields = dict(shared)
    for name, value in (*_inherited(parents, templates, set()), *entry.entries.items()):
        earlier = fields.get(name, UNSET).elements
        fields[name] = Value([*earlier, *one_or_many(value)], value.span) if earlier else value
    if "namespace" in shared:
        fields["namespace"] = shared["namespace"]
    if entry.is_unknown:
        fields["values"] = Value([*one_or_many(fields.get("values", UNSET)), Value(_TEMPLATED, entry.span)])
    return replace(entry, data=fields)


def _inherited(parents: list[Value], templates: dict[str, Value], seen: set[str]) -> Iterator[tuple[str, Value]]:
    for parent in parents:
        name, left_out = parent.at("template").known_text, {each.text for each in parent.at("except").elements}
        if name not in templates or len(seen) > limits.MODULE_DEPTH:
            yield "values", Value([unknown("it inherits a template from another file", parent.span)])
        elif name not in seen:
            seen.add(name)
            above = _inherited(one_or_many(templates[name].at("inherit")), templates, seen)
            yield from (field for field in (*above, *templates[name].entries.items()) if field[0] not in left_out)


def _release(
    entry: Value, defaults: Value, urls: dict[str | None, str], folder: Path, repository: Repository
) -> Release:
    chart, version = chart_and_version(entry.at("chart").known_text)
    doubt = POST_RENDERED if any(each.at("postRenderer").is_given for each in (entry, defaults)) else ""
    if chart.endswith(HOLE):
        chart, doubt = chart.removesuffix(HOLE) + entry.at("name").known_text, UNKNOWN_CHART
    alias, _, name = chart.partition("/")
    is_remote = alias in urls or "://" in chart
    release = Release(
        chart=f"{urls[alias]}/{name}" if alias in urls else chart,
        version=entry.at("version").text or version,
        name=entry.at("name"),
        namespace=entry.at("namespace"),
        read_values=partial(_values, entry, folder, repository),
        folder=None if is_remote else absolute(folder / chart),
        doubt=doubt,
        kube_context=first_given(entry.at("kubeContext"), defaults.at("kubeContext")).text or "",
    )
    if any(_VALUE_FLAG.search(word.known_text) for key in ("args", "syncArgs") for word in defaults.at(key).elements):
        return patched(release, Unknown("helmDefaults passes it values as arguments"))
    if any(entry.at(key).is_given for key in _PATCH_KEYS):
        return patched(release, Unknown("helmfile patches what its chart renders"))
    return release


def _values(entry: Value, folder: Path, repository: Repository) -> Values:
    layers, prefix = [], entry.at("valuesPathPrefix").known_text
    may_be_missing = entry.at("missingFileHandler").text in ("Warn", "Info", "Debug")
    for listed in (entry.at("valuesTemplate"), entry.at("values")):
        for item in [listed] if listed.is_unknown else listed.elements:
            if is_map(item) or item.text is None:
                layers.append(item)
                continue
            paths = repository.value_files(absolute(folder / (prefix + item.text)), may_be_missing=may_be_missing)
            layers += (_file_values(path, item.span, entry, repository) for path in paths)
    if entry.at("secrets").is_given:
        layers.append(unknown("its secrets are encrypted", entry.at("secrets").span))
    values = Values.of(layers)
    for key in ("setTemplate", "set", "setString"):
        values = with_settings(values, entry.at(key), as_text=key == "setString")
        for setting in entry.at(key).elements:
            if (other := first_given(setting.at("values"), setting.at("file"))).is_given:
                values = replace(values, merged=assigned(values.merged, setting.at("name"), other))
    return values


def _file_values(path: Path, mention: Span | None, entry: Value, repository: Repository) -> Value:
    if path.suffix != ".gotmpl":
        return repository.values(path, mention)
    fields = {"Release.Name": entry.at("name"), "Release.Namespace": entry.at("namespace")}
    return parsed(filled(repository.text(path, mention), fields, _TEMPLATED), f"the values in {display_path(path)}")
