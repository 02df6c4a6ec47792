"""PyYAML's events as values. Each unknown piece of the text, a hole, is parsed as a placeholder word."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import lru_cache
from itertools import islice
from typing import Any

import yaml
from msgspec.structs import replace
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from checker.common.patterns import regex
from checker.graph import HOLE, InputError, LimitError, Span, Unknown, Value
from checker.inputs import limits

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_HOLE = regex(r"hopcheck(\d+)unknown_{0,2}")
_HOLE_LINE = regex(r"^([ \t]*)(hopcheck\d+unknown)__(?=[ \t]*\r?$)", re.MULTILINE)
_LINE_START = regex(r"^([ \t]*)(?=[^\s#])(- )?", re.MULTILINE)
_UNPRINTABLE = regex("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_LEADING_MARK = regex("^\ufeff", re.MULTILINE)
"""A byte order mark may start any document. A line break in its place keeps every offset."""
_WORDS: dict[str, bool | None] = {
    spelling: meaning
    for words, meaning in ((("true", "yes", "on"), True), (("false", "no", "off"), False), (("null", "~", ""), None))
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = regex(r"[-+]?(?:0|[1-9][0-9]{0,30})")
_FLOAT = regex(r"[-+]?(?:[0-9]{1,30}\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")


class YamlReader:
    def __init__(self, whole: Value) -> None:
        self.whole = whole
        self.pieces = [piece for piece in whole.pieces() if piece.text != ""] or [whole]
        texts = [f"hopcheck{n}unknown__" if p.is_unknown else p.text or "" for n, p in enumerate(self.pieces)]
        self.starts = [0]
        for text in texts:
            self.starts.append(self.starts[-1] + len(text))
        self.verbatim = [
            bool(piece.span and piece.span.text == text) for piece, text in zip(self.pieces, texts, strict=True)
        ]
        self.text = _UNPRINTABLE.sub(HOLE, _LEADING_MARK.sub("\n", "".join(texts)))
        only = self.pieces[0]
        # Nearly all text is one stretch of one file, where a place needs no search among the pieces.
        self.stretch = only.span if self.verbatim == [True] and not (only.refs or whole.is_unknown) else None
        if self.text.lstrip()[:1] in ("{", "["):
            self.text = self.text.replace("\t", " ")  # JSON may be indented with tabs

    def with_holes_as_keys(self) -> str:
        return _HOLE_LINE.sub(r"\1\2: ", self.text)

    def with_holes_as_items(self) -> str:
        """Unknown lines that are indented like neighbouring list items become items. The others become keys."""
        indents = [(line.start(), line[1], bool(line[2])) for line in _LINE_START.finditer(self.text)]

        def filling(hole: re.Match[str]) -> str:
            position, indent = bisect_right(indents, hole.start(), key=lambda line: line[0]), hole[1]
            above = (line for line in reversed(indents[: position - 1]) if len(line[1]) <= len(indent))
            beside = [*islice(above, 1), *indents[position : position + 1]]
            is_item = any(starts_item and own == indent for _, own, starts_item in beside)
            return f"{indent}- {hole[2]}" if is_item else f"{indent}{hole[2]}: "

        return _HOLE_LINE.sub(filling, self.text)

    def piece_at(self, offset: int) -> int:
        return min(bisect_right(self.starts, offset), len(self.pieces)) - 1

    def span(self, start: int, end: int) -> Span | None:
        if stretch := self.stretch:
            return Span(stretch.file, stretch.start + start, stretch.start + end)
        first, last = self.piece_at(start), self.piece_at(max(start, end - 1))
        opening, closing = self.pieces[first].span, self.pieces[last].span
        if opening is None or not self.verbatim[first]:
            return opening or self.whole.span
        begin = opening.start + start - self.starts[first]
        if closing and self.verbatim[last] and closing.file is opening.file and closing.start >= opening.start:
            return Span(opening.file, begin, max(begin, closing.start + end - self.starts[last]))
        return Span(opening.file, begin, opening.end)

    def error(self, offset: int, cause: str, kind: type[InputError] = InputError) -> InputError:
        return kind(self.span(offset, offset + 1) or "", cause)

    def too_deep(self, offset: int) -> InputError:
        return self.error(offset, f"nested deeper than the limit of {limits.NESTING} levels", LimitError)

    def read(self, text: str) -> list[Value]:
        self.loader = _Loader(text)
        self.anchors: dict[str, tuple[Value, int]] = {}
        self.nodes = self.aliased = self.end = 0
        found = []
        try:
            while self.loader.check_event():
                if isinstance(self.loader.get_event(), yaml.DocumentStartEvent):
                    found.append(self.node(self.loader.get_event(), 0))
        except yaml.MarkedYAMLError as error:
            offset = error.problem_mark.index if error.problem_mark else 0
            if "nesting depth" in str(error.problem):  # newer parsers look ahead, and meet a limit of their own first
                raise self.too_deep(offset) from None
            raise self.error(offset, f"not valid YAML: {error.problem}") from None
        except (yaml.YAMLError, UnicodeError):
            raise self.error(0, "not valid YAML: it holds characters that YAML forbids") from None
        finally:
            self.loader.dispose()
        return [document for document in found if not document.is_unset]

    def node(self, event: Any, depth: int, key: Span | None = None) -> Value:
        """The value that starts with an event. `key` is where its key is written."""
        start, before, self.end = event.start_mark.index, self.nodes, event.end_mark.index
        if depth > limits.NESTING:
            raise self.too_deep(start)
        if type(event) is AliasEvent:
            return replace(self.alias(str(event.anchor), start), key=key)
        self.nodes += 1
        if type(event) is ScalarEvent:
            value = self.scalar(event, key)
        else:
            data = self.mapping(depth) if type(event) is MappingStartEvent else self.sequence(depth)
            if event.flow_style:
                self.end = self.closing.end_mark.index
            value = self.placed(data, start, self.end, key)
        if event.anchor:
            self.anchors[event.anchor] = value, self.nodes - before
        return value

    def alias(self, anchor: str, start: int) -> Value:
        if anchor not in self.anchors:
            raise self.error(start, "not valid YAML: an alias has no anchor before it")
        value, size = self.anchors[anchor]
        self.nodes += size
        self.aliased += size
        if self.aliased > limits.YAML_ALIAS_NODES:
            raise self.error(start, f"aliases expand past the limit of {limits.YAML_ALIAS_NODES:,} nodes", LimitError)
        return value

    def placed(self, data: Any, start: int, end: int, key: Span | None = None) -> Value:
        piece = self.pieces[0 if self.stretch else self.piece_at(start)]
        return Value(data, self.span(start, end), piece.default_of, sensitive=self.whole.sensitive, key=key)

    def sequence(self, depth: int) -> list[Value]:
        elements = []
        while type(event := self.loader.get_event()) is not SequenceEndEvent:
            elements.append(self.node(event, depth + 1))
        self.closing: Any = event
        return elements

    def mapping(self, depth: int) -> dict[str, Value] | Unknown:
        inherited: dict[str, Value] = {}
        own: dict[str, Value] = {}
        open_pairs = []
        next_event = self.loader.get_event
        while type(event := next_event()) is not MappingEndEvent:
            name, key = self.key(event, depth + 1)
            value = self.node(next_event(), depth + 1, key)
            if isinstance(name, Value):
                open_pairs.append((name, value))
            elif name == "<<":
                for base in reversed(value.elements or [value]):
                    inherited.update(base.entries)
            elif depth == 0 and name == "kind" and name in own and "apiVersion" in own:
                raise InputError(
                    key or "", "not valid YAML: `kind` is given twice; is a `---` missing before this object?"
                )
            else:
                own[name] = value
        self.closing = event
        entries = inherited | own if inherited else own
        if not open_pairs:
            return entries
        known = tuple((Value(name), value) for name, value in entries.items())
        return _causes(tuple(name for name, _ in open_pairs), entries=known + tuple(open_pairs))

    def key(self, event: Any, depth: int) -> tuple[str | Value, Span | None]:
        """Its name, or an unknown value, and its place."""
        start, end = event.start_mark.index, event.end_mark.index
        if type(event) is ScalarEvent and not event.anchor and (self.stretch or not self.has_holes(event.value)):
            self.nodes += 1
            return event.value, self.span(start, end)
        key = self.node(event, depth)
        if isinstance(key.data, list | dict):
            raise self.error(start, "not valid YAML: a key is itself a list or a mapping")
        return key if key.is_unknown else key.text or "", key.span

    def has_holes(self, text: str) -> bool:
        return self.whole.is_unknown and bool(_HOLE.search(text))

    def scalar(self, event: Any, key: Span | None) -> Value:
        start, end, text = event.start_mark.index, event.end_mark.index, event.value
        if not self.stretch and self.has_holes(text):
            return replace(self.with_holes(text, start, end), key=key)
        if event.style in ("|", ">"):
            return replace(self.placed(text, start, end, key), parts=self.block_lines(text, start, end))
        is_text = event.style or (event.tag and event.tag.endswith(":str"))
        value = self.placed(text if is_text else _plain_scalar(text), start, end, key)
        if self.stretch:
            return value
        first, last = self.piece_at(start), self.piece_at(max(start, end - 1))
        refs = tuple(ref for piece in self.pieces[first : last + 1] for ref in piece.refs)
        return replace(value, refs=refs) if refs else value

    def block_lines(self, text: str, start: int, end: int) -> tuple[Value, ...]:
        """The lines of a block scalar with their places, since it often holds YAML of its own."""
        lines, offset = [], self.text.find("\n", start, end) + 1
        for line in text.splitlines(keepends=True):
            content = line.rstrip("\n")
            if (offset := self.text.find(content, offset, end)) < 0:
                return ()
            lines.append(self.placed(line, offset, offset + len(line)))
            offset += len(content)
        return tuple(lines)

    def with_holes(self, text: str, start: int, end: int) -> Value:
        fragments = _HOLE.split(text)
        parts = tuple(
            self.pieces[min(int(fragment), len(self.pieces) - 1)] if position % 2 else Value(fragment)
            for position, fragment in enumerate(fragments)
            if fragment
        )
        if len(parts) == 1:
            return replace(parts[0], span=self.span(start, end), sensitive=self.whole.sensitive)
        refs = tuple(ref for part in parts for ref in part.refs)
        return replace(self.placed(_causes(parts, present=True), start, end), parts=parts, refs=refs)


def _causes(values: tuple[Value, ...], **fields: Any) -> Unknown:
    causes = [value.data for value in values if isinstance(value.data, Unknown)] or [Unknown("it is not known")]
    return Unknown(causes[0].reason, frozenset().union(*(cause.variables for cause in causes)), **fields)


@lru_cache(maxsize=4096)
def _plain_scalar(text: str) -> bool | int | float | str | None:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text
