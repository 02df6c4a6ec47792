"""Functions that read files. The code under check is not trusted, so they read nothing outside its repository."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from checker.graph import InputError, LimitError, SourceFile, Value, unknown
from checker.graph.span import display_path
from checker.inputs.files import absolute
from checker.inputs.stored_forms import stored_form
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.evaluator import evaluate
from checker.terraform.language.functions.patterns import find_matches
from checker.terraform.language.functions.signature import from_data, on_data, on_values
from checker.terraform.language.scalars import string_of
from checker.terraform.language.scope import Scope
from checker.terraform.language.strings import concatenate, rope_of
from checker.terraform.language.types import ANY, STRING
from checker.terraform.language.values import Invalid, is_known_map, kind_of, unknown_from
from checker.terraform.syntax import parse_template

_TEMPLATE_DEPTH = 16
_GLOB_TOKEN = r"(?s)(?<![^/])\*\*(?:/|\Z)|\*+|\\.|\[[^\]]+\]|."
_GLOB_MEANING = {"**/": "(?:[^/]+/)*", "?": "[^/]", "{": "(?:", "}": ")"}


def _locate(site: CallSite, written: str) -> Path | None:
    """None if the path leads out of the checked tree."""
    context = site.scope.context
    site.spend(len(written))
    if written.startswith("~"):
        return None
    try:
        path = context.locate(absolute(context.directory / written))
        return path if context.files.contains(path) else None
    except (OSError, ValueError):
        return None


def _outside(site: CallSite, *operands: Value) -> Value:
    return site.unknown(unknown("it is read from outside the repository being checked"), *operands)


def read(site: CallSite, path: Value) -> SourceFile | Value:
    """The file, or an unknown value that says why it cannot be read."""
    if (located := _locate(site, string_of(path))) is None:
        return _outside(site, path)
    files = site.scope.context.files
    if not files.exists(located):
        raise Invalid("the file is missing")
    # Where Terraform runs the file is readable, so these are no errors that `try` would catch.
    if form := stored_form(files, located):
        return site.unknown(unknown(f"{display_path(located)} is {form}"), path)
    try:
        return files.source(located)
    except LimitError:
        raise
    except InputError:
        return site.unknown(unknown(f"{display_path(located)} cannot be read"), path)


@on_values("file", STRING)
def _file(site: CallSite, path: Value) -> Value:
    if isinstance(source := read(site, path), Value):
        return source
    site.reserve(len(source.text))
    return Value(source.text, source.whole, site.origin((path,)))


@on_values("fileexists", STRING)
def _fileexists(site: CallSite, path: Value) -> Value:
    if (located := _locate(site, string_of(path))) is None:
        return _outside(site, path)
    files = site.scope.context.files
    if files.is_folder(located):
        raise Invalid("the path is a folder")
    return site.computed(files.is_file(located), (path,))


@on_values("fileset", STRING, STRING)
def _fileset(site: CallSite, base: Value, pattern: Value) -> Value:
    glob = posixpath.normpath(string_of(pattern).lstrip("/"))
    fixed = re.split(r"[*?[{\\]", glob, maxsplit=1)[0].rpartition("/")[0]
    rest = glob[len(fixed) :].lstrip("/")
    if (folder := _locate(site, posixpath.join(string_of(base), fixed))) is None:
        return _outside(site, base, pattern)
    translated, names = _translate_glob(rest), []
    for path in _candidates(site, folder, deep="/" in rest or "**" in rest):
        if find_matches(site, translated, name := path.relative_to(folder).as_posix()):
            names.append(posixpath.join(fixed, name))
    return replace(from_data(site, sorted(names), site.computed(None, (base, pattern))), shape="set")


def _candidates(site: CallSite, folder: Path, *, deep: bool) -> Iterable[Path]:
    files = site.scope.context.files
    return files.beneath(folder) if deep else filter(files.contains, (folder / name for name in files.names(folder)))


def _translate_glob(glob: str) -> str:
    pieces, braces = [], 0
    for token in re.finditer(_GLOB_TOKEN, glob):
        text = token[0]
        braces += (text == "{") - (text == "}")
        if text in _GLOB_MEANING:
            pieces.append(_GLOB_MEANING[text])
        elif text.startswith("*"):
            whole_segment = text == "**" and token.end() == len(glob) and glob[: token.start()][-1:] in ("", "/")
            pieces.append(".*" if whole_segment else "[^/]*")
        elif text.startswith("["):
            pieces.append(text)
        else:
            pieces.append("|" if text == "," and braces else re.escape(text[-1]))
    return rf"(?s)\A{''.join(pieces)}\z"


def _render(site: CallSite, source: SourceFile, variables: Value) -> Value:
    scope = site.scope
    if not (is_known_map(variables) or variables.is_unknown):
        raise Invalid(f"the variables must be a map, not {kind_of(variables)}")
    if scope.template_depth >= _TEMPLATE_DEPTH:
        raise LimitError(site.span, f"templates are nested deeper than the limit of {_TEMPLATE_DEPTH} levels")
    try:
        template = parse_template(source)
    except LimitError:
        raise
    except InputError as error:
        raise Invalid(f"the template has a syntax error at {error.span or source.name}") from None
    entries, rest = variables.entries, unknown_from(variables) if variables.is_unknown else None
    inner = Scope(
        scope.context,
        lambda name: entries.get(name, rest),
        scope.default_of,
        trying=scope.trying,
        template_depth=scope.template_depth + 1,
    )
    return evaluate(template, inner)


@on_values("templatefile", STRING, ANY, unknowns=True)
def _templatefile(site: CallSite, path: Value, variables: Value) -> Value:
    if path.is_unknown:
        return site.unknown(path, variables)
    source = read(site, path)
    return source if isinstance(source, Value) else _render(site, source, variables)


@on_values("templatestring", STRING, ANY, unknowns=True)
def _templatestring(site: CallSite, template: Value, variables: Value) -> Value:
    if template.is_unknown:
        return site.unknown(template, variables)
    text, written = string_of(template), template.span or site.span
    if text == written.file.text:
        return _render(site, written.file, variables)
    site.spend(len(text) * 4)  # for parsing it
    source = SourceFile(written.file.path, text, owned=False)

    def placed(piece: Value) -> Value:
        return replace(piece, span=written) if piece.span and piece.span.file is source else piece

    if not (result := _render(site, source, variables)).parts:
        return placed(result)
    rope = rope_of(site, result)
    return concatenate(site, [placed(piece) for piece in rope.pieces_in(0, len(rope.string))], (template, result))


@on_values("abspath", STRING)
def _abspath(site: CallSite, path: Value) -> Value:
    joined = posixpath.join(site.scope.context.directory.as_posix(), string_of(path))
    return site.computed(_clean(joined), (path,))


@on_values("pathexpand", STRING)
def _pathexpand(site: CallSite, path: Value) -> Value:
    if string_of(path).startswith("~"):
        return site.unknown(unknown("pathexpand() depends on the home folder"), path, present=True)
    return path


def _clean(path: str) -> str:
    return posixpath.normpath(re.sub("^/+", "/", path))


@on_data("dirname", STRING, keeps_present=True)
def _dirname(path: str) -> str:
    return _clean(posixpath.dirname(path))


@on_data("basename", STRING, keeps_present=True)
def _basename(path: str) -> str:
    return posixpath.basename(path.rstrip("/")) or ("/" if path else ".")
