"""Keeps text from the inputs inert in terminals and CI logs."""

from __future__ import annotations

import re

# Control characters other than tab and line feed, line separators, bidi controls, surrogates and non-characters.
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
# GitHub's runner obeys `::` at the start of a line and `##[` anywhere; Azure Pipelines obeys `##vso[`.
_COMMAND = r"(?im)(^[^\S\n]*:|##(?:vso)?)((?<=:):|(?<!:)\[)"


def printable(text: str) -> str:
    """Text that cannot move the cursor, reorder a line or issue a workflow command. Tabs and line feeds stay."""
    text = visible(text)
    return re.sub(_COMMAND, r"\1\\\2", text) if "::" in text or "##" in text else text


def visible(text: str) -> str:
    """Unprintable characters as backslash escapes. Tabs and line feeds stay."""
    if text.replace("\n", "").isprintable():  # a usual run then never compiles the pattern
        return text
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    """As `visible`, for a name or a sentence, which must not forge a line of its own."""
    return visible(text).replace("\n", "\\n").replace("\t", " ")


def lines_of(code: str) -> list[str]:
    """The visible lines of a patch or snippet, whichever line ends it has."""
    return visible(code.replace("\r\n", "\n")).removesuffix("\n").split("\n")


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def words(text: str) -> list[str]:
    """The words of `one_line(text)`. A `command` and an address with an ["instance key"] count as one."""
    return re.findall(r'(?:`[^`]*`|\["[^"]*"\]|[^ ])+', one_line(text))


def wrap(text: str, width: int) -> list[str]:
    """Lines of at most `width`, but for words that are longer."""
    lines: list[str] = []
    for word in words(text):
        if lines and len(lines[-1]) + 1 + len(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines or [""]
