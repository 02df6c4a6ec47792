"""Kubernetes objects in YAML and JSON files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from checker.graph import InputError, LimitError, SourceFile, Span, Unknown, Value, unknown
from checker.graph.span import display_path
from checker.inputs.files import Files
from checker.inputs.yaml_text import documents
from checker.kubernetes.manifests import NODE_API, Manifest, objects_in

_SEPARATOR = re.compile(r"^---(?=\s|$)", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\$\{[^{}\n]*\}")
_TEMPLATE_SYNTAX = re.compile(r"\{\{|\{%|%\{|\$\{")
# Often most of a repository's YAML, and never of interest.
_IRRELEVANT_KIND = re.compile(
    r"^kind: *(?:CustomResourceDefinition|(?:Cluster)?Role(?:Binding)?|\w+WebhookConfiguration|PrometheusRule)\s*$",
    re.MULTILINE,
)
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


def read_found(files: Files, path: Path) -> list[Manifest]:
    """A file met in a folder: what is not Kubernetes, or is an unrendered template, is passed over."""
    if not path.is_file() or (path.suffix == ".json" and b"apiVersion" not in _head(path).replace(b"\0", b"")):
        return []
    source = files.source(path)
    if "apiVersion" not in source.text or ("{{" in source.text and _is_chart_template(files, path)):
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
    return found


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(1024)
    except OSError as error:
        raise InputError(display_path(path), f"cannot be read: {error.strerror}") from None


def _is_chart_template(files: Files, path: Path) -> bool:
    return any(folder.name == "templates" and files.exists(folder.parent / "Chart.yaml") for folder in path.parents)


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
