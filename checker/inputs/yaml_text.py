"""YAML and JSON text as values that know their lines, also when the text came out of a template."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Concatenate, ParamSpec, TypeVar

from msgspec.structs import replace

from checker.graph import InputError, LimitError, SourceFile, Span, Unknown, Value

_Others = ParamSpec("_Others")
_Result = TypeVar("_Result")


def once_per_span(
    read: Callable[Concatenate[Span, _Others], _Result],
) -> Callable[Concatenate[Span, _Others], _Result]:
    """The result is kept on the file itself, so that trying a fix parses only the files that it edits.

    The other arguments must be the same throughout a run.
    """

    def cached(span: Span, /, *others: _Others.args, **named: _Others.kwargs) -> _Result:
        results: dict[object, _Result] = vars(span.file).setdefault("_yaml_results", {})
        if (key := (read, span.start, span.end)) not in results:
            results[key] = read(span, *others, **named)
        return results[key]

    return cached


def file_text(source: SourceFile) -> Value:
    return Value(source.text, source.whole)


def substituted(text: Value, pattern: re.Pattern[str], filling: Callable[[re.Match[str]], Value]) -> Value:
    """A string with each match filled in. The rest keeps its places, and an unknown filling becomes a hole."""
    parts: list[Value] = []
    for piece in text.pieces():
        written, span, position = piece.text or "", piece.span, 0
        is_verbatim = span is not None and span.text == written

        def place(start: int, end: int, span: Span | None = span, is_verbatim: bool = is_verbatim) -> Span | None:
            return Span(span.file, span.start + start, span.start + end) if span and is_verbatim else span

        for match in pattern.finditer(written):
            parts.append(Value(written[position : match.start()], place(position, match.start())))
            parts.append(replace(filling(match), span=place(*match.span()), parts=()))
            position = match.end()
        parts.append(Value(written[position:], place(position, len(written))) if position else piece)
    parts = [part for part in parts if part.text != ""]
    cause = next((part.data for part in parts if isinstance(part.data, Unknown)), None)
    return replace(text, data=cause or "".join(part.known_text for part in parts), parts=tuple(parts))


def documents(text: Value) -> list[Value]:
    """The documents in a string of YAML or JSON. Unknown pieces of the string become unknown values.

    Raises InputError if it is not valid YAML. The message never quotes the text, which may be secret.
    """
    if text.encodes is not None:
        inner = text.encodes.marked(sensitive=True) if text.sensitive else text.encodes
        return documents(inner) if inner.text is not None or inner.parts else [inner]
    if text.data in (None, "") or (text.is_unknown and not text.parts):
        return [text] if text.is_unknown else []
    if text.span is None:
        return _read(text)
    # Every environment of a root, and every fix that is tried, renders the same templates to the same text.
    results: dict[object, list[Value]] = vars(text.span.file).setdefault("_yaml_documents", {})
    key = text, text.known_text
    try:
        is_new = key not in results
    except TypeError:  # a piece of it encodes a map or a list, which has no hash
        return _read(text)
    if is_new:
        results[key] = _read(text)
    return list(results[key])


def _read(text: Value) -> list[Value]:
    from checker.inputs.yaml_reader import YamlReader  # many runs meet no YAML, and PyYAML is slow to import

    reader = YamlReader(text)
    try:
        return reader.read(reader.text)
    except LimitError:
        raise
    except InputError:
        if not text.is_unknown:
            raise
    # An unknown piece on a line of its own may be any number of entries.
    for reading in (reader.with_holes_as_keys, reader.with_holes_as_items):
        with suppress(InputError):
            return reader.read(reading())
    return [replace(text, parts=())]
