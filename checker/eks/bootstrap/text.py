"""A string of user data that knows where each character was written."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import HOLE, Span, Value
from checker.graph.rope import Rope
from checker.graph.span import if_owned

_SURROGATE = regex("[\ud800-\udfff]")
_HOLE_STARTS_LINE = regex(rf"^[ \t]*({HOLE})", re.MULTILINE)
_NAME_BEFORE = regex(r"""([\w-]+)["']?[ \t]*[=:][ \t]*(?:[\w.]+\(|\[)*["']?\Z""")
_LONGEST_NAME = 200


class PlacedText(Rope):
    """In `string`, each unknown piece is one `HOLE`."""

    def __init__(self, whole: Value) -> None:
        self.whole = whole
        super().__init__(whole, lambda piece: _SURROGATE.sub("?", piece.known_text))

    @cached_property
    def open_holes(self) -> list[Value]:
        """The unknown pieces that start a line. These may hold whole lines; other unknowns count as one word."""
        return [self.piece_at(found.start(1)) for found in _HOLE_STARTS_LINE.finditer(self.string)]

    def piece_at(self, offset: int) -> Value:
        return self.pieces[self._position(offset)]

    def cut(self, start: int, end: int) -> Value:
        """A stretch as a string of its own, whose pieces keep their places."""
        return joined(self.pieces_in(start, end), self.whole)

    def span(self, start: int, end: int) -> Span | None:
        """Where the user wrote a word, if they did."""
        if not self.pieces:
            return None
        position = self._position(start)
        offset, piece = self._starts[position], self.pieces[position]
        if self._verbatim[position]:
            return if_owned(self._slice(position, start - offset, end - offset).span)
        # Escapes, YAML's folding and a plan's values lose exact places, so look for the word nearby.
        around = if_owned(piece.span or self.whole.span)
        if around is None:
            return None
        word = self.string[start:end]
        skipped = self.string.count(word, offset if piece.span else 0, start)
        text = around.file.text
        uses = re.compile(re.escape(word)).finditer(text, around.start, around.end if piece.span else len(text))
        found = next(islice(uses, skipped, None), None)
        return Span(around.file, *found.span()) if found else None


def joined(pieces: Iterable[Value], like: Value) -> Value:
    """One string from its pieces, with the place and sensitivity of `like`."""
    parts = tuple(pieces)
    gap = next((piece for piece in parts if piece.is_unknown), None)
    data = gap.data if gap else "".join(piece.known_text for piece in parts)
    return replace(like, data=data, parts=parts, encodes=None)


def name_span(span: Span | None) -> Span | None:
    """The name of the argument or key that holds a value. It can be shown where the value cannot."""
    if (span := if_owned(span)) is None:
        return None
    start = max(span.file.line_start(span.start), span.start - _LONGEST_NAME)
    found = _NAME_BEFORE.search(span.file.text, start, span.start)
    return Span(span.file, *found.span(1)) if found else Span(span.file, span.start, span.start)
