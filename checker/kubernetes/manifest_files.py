"""Kubernetes objects in YAML and JSON files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec import Struct

from checker.common.patterns import regex
from checker.graph import InputError, LimitError, SourceFile, Span, Unchecked, Value, unknown
from checker.graph.span import display_path
from checker.inputs.files import Files
from checker.inputs.yaml_text import documents, once_per_span, substituted
from checker.kubernetes.dumps import is_pod_dump, without_other_pods
from checker.kubernetes.interest import Interest
from checker.kubernetes.manifests import IRRELEVANT_KIND, Manifest, nested_objects, objects_in

DATA_SUFFIXES = (".yaml", ".yml", ".json")
_SEPARATOR = regex(r"^\ufeff?---(?=\s|$)", re.MULTILINE)
_PLACEHOLDER = regex(r"\$\{[^{}\n]*\}")
_TEMPLATE_SYNTAX = regex(r"\{\{|\{%|%\{|\$\{")
_LIST_KIND = regex(r'kind"?: *"?\w*List\b')
_HEAD_BYTES = 1 << 20
"""How many bytes are searched in a file that cannot be read as text."""


class _JsonKeys(Struct):
    kind: msgspec.Raw = msgspec.Raw()


def read_named(source: SourceFile, interest: Interest) -> list[Manifest]:
    """A file that the user named: it must be valid, and hold at least one object."""
    try:
        found = [manifest for piece in _pieces(source) for manifest in _objects(piece, interest)]
    except InputError as error:
        if "{{" in source.text and not isinstance(error, LimitError):
            hint = "render it first, with `helm template`, or check its chart's folder with --render"
            raise InputError(error.span or source.name, "this is a template, not YAML", hint=hint) from None
        raise
    if not found and not (IRRELEVANT_KIND.search(source.text) or _LIST_KIND.search(source.text)):
        raise InputError(source.name, "no Kubernetes object is in this file", hint="each needs `apiVersion` and `kind`")
    return found


class FileObjects(Struct):
    """The objects and the problems of one file."""

    manifests: list[Manifest] = []
    unchecked: list[Unchecked] = []
    problems: list[InputError] = []


def read_found(source: SourceFile, interest: Interest) -> FileObjects:
    """A broken document is an error if it declares nodes, unchecked if it names a workload, and otherwise ignored."""
    found = FileObjects()
    if not source.path.name.endswith(DATA_SUFFIXES):
        for piece in _pieces(source):
            found.unchecked += _template_gaps(source.path, piece.text, interest)
    elif not source.is_json or _may_be_json_object(source.text):
        for piece in _pieces(source):
            _read_piece(piece, interest, found)
    return found


def file_gap(path: Path, reason: str, *, may_hold_nodes: bool) -> Unchecked:
    return Unchecked(display_path(path.parent), path.name, reason, may_hold_nodes=may_hold_nodes)


def _may_be_json_object(text: str) -> bool:
    """Large JSON files are common, and skipping through one costs far less than building its values."""
    if not _may_hold_object(text):
        return False
    try:
        keys = msgspec.json.decode(text, type=_JsonKeys | list[_JsonKeys])
    except msgspec.ValidationError:
        return False
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return True
    return any(each.kind for each in (keys if isinstance(keys, list) else [keys]))


def _read_piece(piece: Span, interest: Interest, found: FileObjects) -> None:
    path = piece.file.path
    try:
        objects = _objects(piece, interest)
    except InputError as error:
        _note_fault(path, piece.text, error, interest, found)
        return
    if not objects and (kind := interest.nodes.kind_in(piece.text)):
        # Chart values and playbooks hold whole objects under keys of their own.
        nested = (body for document in _documents(piece, interest) for body in nested_objects(document))
        objects = _manifests(piece, (body for body in nested if body.at("kind").text in interest.nodes.kinds))
        if not objects and interest.nodes.top_kind_in(piece.text):
            reason = f"it names an {kind}, but not as an object with `apiVersion` and `kind`"
            found.unchecked.append(file_gap(path, reason, may_hold_nodes=True))
    found.manifests += objects


def report_unreadable(files: Files, path: Path, error: InputError, interest: Interest) -> FileObjects:
    """For a file that is too large or cannot be decoded. Its first bytes show whether it matters."""
    try:
        # Dropping the zero bytes makes damaged UTF-16 searchable too.
        text = files.head(path, _HEAD_BYTES).replace(b"\0", b"").decode("ascii", "ignore")
    except InputError:
        return FileObjects(unchecked=[file_gap(path, f"it {error.cause}", may_hold_nodes=True)])
    found = FileObjects()
    if isinstance(error, LimitError) and _LIST_KIND.search(text) and "apiVersion" in text:
        found.problems.append(error)
    elif "apiVersion" in text:
        _note_fault(path, text, error, interest, found)
    return found


def _note_fault(path: Path, text: str, error: InputError, interest: Interest, found: FileObjects) -> None:
    if _TEMPLATE_SYNTAX.search(text) and not isinstance(error, LimitError):
        found.unchecked += _template_gaps(path, text, interest)
    elif interest.nodes.have_version_in(text) or interest.nodes.kind_in(text):
        found.problems.append(error)
    elif workload := interest.workload_in(text):
        line = f" at line {error.span.line}" if error.span else ""
        reason = f"it names {workload}, but cannot be read{line}: {error.cause}"
        found.unchecked.append(file_gap(path, reason, may_hold_nodes=True))


def _template_gaps(path: Path, text: str, interest: Interest) -> Iterator[Unchecked]:
    advice = "render it, and check the output"
    if kind := interest.nodes.kind_in(text):
        yield file_gap(path, f"it is a template of an {kind}; {advice}", may_hold_nodes=True)
    elif interest.nodes.have_version_in(text):
        if re.search(r"^kind: *(?:ClusterConfig|InstanceGroup)\b", text, re.MULTILINE):
            yield file_gap(path, f"it is a template that declares nodes; {advice}", may_hold_nodes=True)
    elif re.search(r"\b(?:containers|chart)\"?:", text) and (workload := interest.workload_in(text)):
        yield file_gap(path, f"it is a template that names {workload}; {advice}", may_hold_nodes=False)


def _pieces(source: SourceFile) -> list[Span]:
    """One document at a time, so that a fault in one does not hide the others."""
    return _split(source.whole) if _may_hold_object(source.text) else []


@once_per_span
def _split(whole: Span) -> list[Span]:
    source = whole.file
    starts = [0, *(separator.end() - 3 for separator in _SEPARATOR.finditer(source.text)), len(source.text)]
    pieces = (Span(source, start, end) for start, end in pairwise(starts))
    return [piece for piece in pieces if _may_hold_object(piece.text) and not _is_irrelevant(piece.text)]


def _may_hold_object(text: str) -> bool:
    """Either word is enough, since a damaged object may have lost the other."""
    return "kind" in text or "apiVersion" in text


def _is_irrelevant(text: str) -> bool:
    """A second `kind` is another object whose separator is missing."""
    return bool(IRRELEVANT_KIND.search(text)) and text.count("\nkind:") + text.startswith("kind:") == 1


@once_per_span
def _documents(piece: Span, interest: Interest) -> list[Value]:
    """`${NAME}` is filled in by envsubst, Flux or Terraform before the file is applied."""
    text = without_other_pods(piece, interest.pod_words) if is_pod_dump(piece.text) else Value(piece.text, piece)
    if "${" in piece.text and not piece.text.lstrip().startswith("{"):
        placeholder = unknown("it is a placeholder that is filled in later", present=True)
        found = documents(substituted(text, _PLACEHOLDER, lambda match: placeholder))
        if not any(document.is_unknown and not document.entries for document in found):
            return found
    return documents(text)  # this also reports a syntax error that the placeholders hid


@once_per_span
def _objects(piece: Span, interest: Interest) -> list[Manifest]:
    return _manifests(piece, objects_in(_documents(piece, interest)))


def _manifests(piece: Span, bodies: Iterator[Value]) -> list[Manifest]:
    folder = piece.file.path.parent
    root = display_path(folder)
    return [Manifest(body=body, root=root, directory=folder) for body in bodies]
