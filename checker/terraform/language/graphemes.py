"""Characters as Terraform counts them: a letter with its accents is one, and so is a composed emoji."""

from __future__ import annotations

from collections.abc import Sequence


def graphemes(text: str) -> Sequence[str]:
    if text.isascii() and "\r\n" not in text:
        return text
    import regex  # type: ignore[import-untyped]

    clusters: list[str] = regex.findall(r"\X", text)
    return clusters
