"""A string that can be cut without losing track of where each piece was written."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate

from checker.graph.span import Span
from checker.graph.value import Value


class Rope:
    def __init__(self, whole: Value, text_of: Callable[[Value], str]) -> None:
        """`text_of` must give an unknown piece exactly one character, so that no cut splits it."""
        self.pieces = [piece for piece in whole.pieces() if text_of(piece)]
        self._texts = list(map(text_of, self.pieces))
        self._starts = list(accumulate(map(len, self._texts), initial=0))
        self._verbatim = [
            span if (span := piece.span) and span.end - span.start == len(text) and span.text == text else None
            for piece, text in zip(self.pieces, self._texts, strict=True)
        ]
        """The span of each piece that its file spells exactly, so that a part of it has an exact span too."""
        self.string = "".join(self._texts)

    def pieces_in(self, start: int, end: int) -> list[Value]:
        """The pieces of `string[start:end]`."""
        pieces = []
        position = self._position(start)
        end = min(end, len(self.string))
        while start < end and position < len(self.pieces) and (offset := self._starts[position]) < end:
            pieces.append(self._slice(position, max(start - offset, 0), end - offset))
            position += 1
        return pieces

    def between(self, separator: str) -> Iterator[list[Value]]:
        """The pieces of each stretch between separators."""
        start = 0
        while (end := self.string.find(separator, start)) >= 0:
            yield self.pieces_in(start, end)
            start = end + len(separator)
        yield self.pieces_in(start, len(self.string))

    def _position(self, offset: int) -> int:
        return max(min(bisect_right(self._starts, offset), len(self.pieces)) - 1, 0)

    def _slice(self, position: int, start: int, end: int) -> Value:
        piece, text, written = self.pieces[position], self._texts[position], self._verbatim[position]
        end = min(end, len(text))
        if piece.is_unknown or end - start == len(text):
            return piece
        span = Span(written.file, written.start + start, written.start + end) if written else piece.span
        return Value(text[start:end], span, piece.default_of, piece.refs, piece.sensitive)
