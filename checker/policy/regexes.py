"""Regular expressions that cannot hang a run."""

from __future__ import annotations

import re
from collections.abc import Callable
from math import prod

from checker.graph import InputError, LimitError, Span, Unknown, Value
from checker.graph.logic import Answer

MATCH_SECONDS = 1.0
REPEATS = 100_000
"""The limit on the product of a pattern's minimum counts, as in `a{10}`, because the compiler unrolls them."""


def searcher(pattern: str, where: Span | str) -> Callable[[Value], Answer]:
    """Whether the pattern is found in a value's text."""
    import regex  # type: ignore[import-untyped]  # unlike re, it takes a timeout

    if prod(int(count) or 1 for count in re.findall(r"\{\s*0*(\d{1,9})", pattern)) > REPEATS:
        raise LimitError(where, "the counts in this regular expression are too large")
    try:
        compiled = regex.compile(pattern)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise InputError(where, f"not a valid regular expression: {error}") from None

    def search(value: Value) -> Answer:
        if isinstance(value.data, Unknown):
            return value.data
        try:
            return bool(value.text and compiled.search(value.text, timeout=MATCH_SECONDS))
        except (TimeoutError, MemoryError):
            hint = "simplify it; a repeat inside a repeat is the usual cause"
            raise LimitError(where, "this regular expression takes too long", hint=hint) from None

    return search
