"""Strings made of pieces, each of which knows where it was written. Some pieces may be unknown."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from checker.graph import HOLE, Value
from checker.graph.rope import Rope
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


def rope_of(site: CallSite, string: Value) -> Rope:
    site.spend(site.size(string))
    return Rope(string, lambda piece: HOLE if piece.is_unknown else string_of(piece))


def graphemes(text: str) -> Sequence[str]:
    """Characters as Terraform counts them: a letter with its accents is one, and so is a composed emoji."""
    if text.isascii() and "\r\n" not in text:
        return text
    import regex  # type: ignore[import-untyped]

    clusters: list[str] = regex.findall(r"\X", text)
    return clusters
