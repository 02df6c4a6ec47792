"""Strings made of pieces, each of which knows where it was written. Some pieces may be unknown."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace

from checker.graph import HOLE, Span, Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.scalars import string_of
from checker.terraform.language.values import is_present, refined, unknown_from


def concatenate(site: CallSite, pieces: Sequence[Value], operands: Sequence[Value] | None = None) -> Value:
    """The pieces as one string. Its provenance is that of `operands`, or else of the pieces."""
    texts = [string_of(piece) for piece in pieces if not piece.is_unknown]
    site.reserve(sum(map(len, texts)))
    site.spend(len(pieces))
    result = site.computed("", pieces if operands is None else operands)
    if len(texts) == len(pieces):
        return site.bounded(replace(result, data="".join(texts), parts=tuple(pieces)))
    cause = refined(unknown_from(*pieces), present=any(map(is_present, pieces)))
    return site.bounded(replace(result, data=cause.data, parts=tuple(pieces)))


class Rope:
    """A string that can be cut without losing its pieces. In `text`, each unknown piece is one `HOLE`."""

    def __init__(self, site: CallSite, string: Value) -> None:
        site.spend(site.size(string))
        self._leaves = [leaf for leaf in string.pieces() if leaf.data != ""]
        self._texts = [HOLE if leaf.is_unknown else string_of(leaf) for leaf in self._leaves]
        self._starts = list(accumulate(map(len, self._texts), initial=0))
        self._verbatim = [
            leaf.span if leaf.span and leaf.span.end - leaf.span.start == len(text) and leaf.span.text == text else None
            for leaf, text in zip(self._leaves, self._texts, strict=True)
        ]
        self.text = "".join(self._texts)

    def cut(self, start: int, end: int) -> list[Value]:
        """The pieces of `text[start:end]`."""
        pieces = []
        position = bisect_right(self._starts, start) - 1
        while start < end and position < len(self._leaves) and (offset := self._starts[position]) < end:
            pieces.append(self._slice(position, max(start - offset, 0), end - offset))
            position += 1
        return pieces

    def _slice(self, position: int, start: int, end: int) -> Value:
        leaf, text = self._leaves[position], self._texts[position]
        end = min(end, len(text))
        if end - start == len(text):
            return leaf
        written = self._verbatim[position]
        span = Span(written.file, written.start + start, written.start + end) if written else leaf.span
        return Value(text[start:end], span, leaf.default_of, leaf.refs, leaf.sensitive)

    def between(self, separator: str) -> Iterator[list[Value]]:
        """The pieces of each stretch between separators."""
        start = 0
        while (end := self.text.find(separator, start)) >= 0:
            yield self.cut(start, end)
            start = end + len(separator)
        yield self.cut(start, len(self.text))


def graphemes(text: str) -> Sequence[str]:
    """Characters as Terraform counts them: a letter with its accents is one, and so is a composed emoji."""
    if text.isascii() and "\r\n" not in text:
        return text
    import regex  # type: ignore[import-untyped]

    clusters: list[str] = regex.findall(r"\X", text)
    return clusters
