"""Skips the irrelevant pods in a cluster dump before it is parsed, since a dump may hold thousands."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import pairwise

from checker.common.patterns import regex
from checker.graph import Span, Value

_FIRST_ITEM = regex(r"^items:[ \t]*\r?\n( *)- ", re.MULTILINE)
_INDIRECT = regex(r"[-:] [&*]\w|\\(?:[uUx]|\r?\n)")
"""An anchor, an alias or an escape, which can hide a word from a text search."""
_FEWEST_PODS = 100
"""A smaller list is parsed whole, which also finds any fault in it."""


def is_pod_dump(text: str) -> bool:
    return text.count(" kind: Pod") >= _FEWEST_PODS and bool(_FIRST_ITEM.search(text))


def without_other_pods(piece: Span, words: Collection[str]) -> Value:
    """The text of a YAML list of objects, without the pods that have none of the words. The first item always stays."""
    text = piece.text
    first = _FIRST_ITEM.search(text)
    assert first is not None
    indent, lowered = first[1], text.lower()
    present = [word for word in words if word in lowered]
    item_start = re.compile(rf"\n(?={indent}- |[^\s#-])")
    pod_kind = re.compile(rf"^{indent}[- ] kind: Pod\r?$", re.MULTILINE)
    starts = [found.end() for found in item_start.finditer(text, first.end())]
    kept, position = [], 0
    for start, end in pairwise([*starts, len(text)]):
        item = text[start:end]
        if not item.startswith(f"{indent}- "):
            break
        if pod_kind.search(item) and not _INDIRECT.search(item) and not _has_any(item.lower(), present):
            kept.append((position, start))
            position = end
    kept.append((position, len(text)))
    spans = [Span(piece.file, piece.start + start, piece.start + end) for start, end in kept if start < end]
    return Value("".join(span.text for span in spans), piece, parts=tuple(Value(span.text, span) for span in spans))


def _has_any(text: str, words: list[str]) -> bool:
    return any(word in text for word in words)
