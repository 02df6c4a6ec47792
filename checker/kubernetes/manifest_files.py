"""Kubernetes objects in YAML and JSON files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from checker.graph import InputError, LimitError, SourceFile, Span, Unchecked, Unknown, Value, unknown, wrap
from checker.graph.span import display_path
from checker.inputs.files import Files
from checker.inputs.yaml_text import documents, file_text
from checker.kubernetes.manifests import NODE_API, UMBRELLA, Manifest, objects_in

_CHART_FILE = "Chart.yaml"
_SEPARATOR = re.compile(r"^---(?=\s|$)", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\$\{[^{}\n]*\}")
_TEMPLATE_SYNTAX = re.compile(r"\{\{|\{%|%\{|\$\{")
# Often most of a repository's YAML, and never of interest.
_IRRELEVANT_KIND = re.compile(
    r"^kind: *(?:CustomResourceDefinition|(?:Cluster)?Role(?:Binding)?|\w+WebhookConfiguration|PrometheusRule)\s*$",
    re.MULTILINE,
)
_NODE_CLASS = re.compile(r"^kind: *(EC2NodeClass|AWSNodeTemplate)\b", re.MULTILINE)
_LIST_KIND = re.compile(r'kind"?: *"?\w*List\b')


def read_named(source: SourceFile) -> list[Manifest]:
    """A file that the user named: it must be valid, and hold at least one object."""
    try:
        found = [manifest for piece in _pieces(source) for manifest in _objects(piece)]
    except InputError as error:
        if "{{" in source.text and not isinstance(error, LimitError):
            hint = "render it first, with `helm template`"
            raise InputError(error.span or source.name, "this is a template, not YAML", hint=hint) from None
        raise
    if not found and not (_IRRELEVANT_KIND.search(source.text) or _LIST_KIND.search(source.text)):
        raise InputError(source.name, "no Kubernetes object is in this file", hint="each needs `apiVersion` and `kind`")
    return found


def read_found(files: Files, path: Path, unchecked: list[Unchecked]) -> list[Manifest]:
    """A file met in a folder: what is not Kubernetes, or is an unrendered template, is passed over.

    A template that declares nodes is listed in `unchecked`.
    """
    if not path.is_file() or (path.suffix == ".json" and b"apiVersion" not in _head(path).replace(b"\0", b"")):
        return []
    source = files.source(path)
    if path.name == _CHART_FILE:
        return _umbrella_chart(files, source)
    if "apiVersion" not in source.text:
        return []
    if "{{" in source.text and _is_chart_template(files, path):
        unchecked += _unrendered(source, source.text)
        return []
    found = []
    for piece in _pieces(source):
        try:
            found += _objects(piece)
        except InputError as error:
            if isinstance(error, LimitError) or (
                NODE_API.search(piece.text) and not _TEMPLATE_SYNTAX.search(piece.text)
            ):
                raise
            unchecked += _unrendered(source, piece.text)
    return found


def _unrendered(source: SourceFile, text: str) -> Iterator[Unchecked]:
    if node_class := _NODE_CLASS.search(text):
        reason = f"it is a template of an {node_class[1]}; render it, and check the output"
        yield Unchecked(display_path(source.path.parent), source.path.name, reason)


def _umbrella_chart(files: Files, source: SourceFile) -> list[Manifest]:
    """A chart that has dependencies, as an object of the kind UMBRELLA with its own values."""
    folder = source.path.parent
    try:
        chart = next(iter(documents(file_text(source)) if "dependencies" in source.text else ()), Value({}))
    except InputError:
        return []
    if not (dependencies := chart.at("dependencies")).elements:
        return []
    values = file_text(files.source(folder / "values.yaml")) if files.exists(folder / "values.yaml") else Value(None)
    body = {
        "kind": Value(UMBRELLA, chart.at("name").span),
        "metadata": {"name": chart.at("name")},
        "dependencies": dependencies,
        "values": values,
    }
    return [Manifest(body=wrap(body), root=display_path(folder), directory=folder)]


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(1024)
    except OSError as error:
        raise InputError(display_path(path), f"cannot be read: {error.strerror}") from None


def _is_chart_template(files: Files, path: Path) -> bool:
    return any(folder.name == "templates" and files.exists(folder.parent / _CHART_FILE) for folder in path.parents)


def _pieces(source: SourceFile) -> Iterator[Span]:
    """One document at a time, so that a fault in one does not hide the others."""
    starts = [0, *(separator.start() for separator in _SEPARATOR.finditer(source.text)), len(source.text)]
    for start, end in pairwise(starts):
        text = source.text[start:end]
        if "apiVersion" in text and not _IRRELEVANT_KIND.search(text):
            yield Span(source, start, end)


def _objects(piece: Span) -> list[Manifest]:
    folder = piece.file.path.parent
    root = display_path(folder)
    found = documents(_with_holes(piece))
    if any(document.is_unknown and not document.entries for document in found):
        found = documents(Value(piece.text, piece))  # names the fault that the placeholders hid
    return [Manifest(body=body, root=root, directory=folder) for body in objects_in(found)]


def _with_holes(piece: Span) -> Value:
    """`${NAME}` is filled in by envsubst, Flux or Terraform before the file is applied."""
    source, position = piece.file, piece.start
    parts = []
    for hole in _PLACEHOLDER.finditer(source.text, piece.start, piece.end):
        parts.append(Value(source.text[position : hole.start()], Span(source, position, hole.start())))
        parts.append(unknown("it is a placeholder that is filled in later", Span(source, *hole.span()), present=True))
        position = hole.end()
    rest = Value(source.text[position : piece.end], Span(source, position, piece.end))
    if not parts or source.text[piece.start : piece.end].lstrip().startswith("{"):
        return Value(piece.text, piece)
    return Value(Unknown("it holds placeholders"), piece, parts=(*parts, rest))
