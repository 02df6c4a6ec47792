"""Aligns `=` signs and trailing comments as `terraform fmt` does, and changes nothing else."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby

from msgspec import Struct

from checker.common.patterns import regex

_CODE_TOKEN = regex(r'"|[][(){}]|#|//|/\*|<<-?(\w[\w-]*)\r?\n|[=!<>]=|=>|=|\n')
_STRING_TOKEN = regex(r'\\.|\$\$\{|%%\{|[$%]\{|"|\n')
_OPENING_ASSIGNMENT = regex(r'^([ \t]*(?:[\w-]+|"[^"\n]*")) +=(?![=>])')


class AlignedRow(Struct):
    """One line as the formatter sees it. A heredoc or a block comment is part of the line that it starts on."""

    lead: str
    assignment: str = ""
    """From the `=` on, if the value ends on this line."""
    comment: str = ""
    end: str = ""

    @property
    def text(self) -> str:
        return self.lead + self.assignment + self.comment + self.end

    @property
    def width(self) -> int:
        return len((self.lead + self.assignment).rpartition("\n")[2])


@lru_cache(maxsize=1024)  # clusters that are alike get the same snippets
def aligned(text: str) -> str:
    rows = list(rows_of(text))
    for row in rows:
        if not row.assignment:
            row.lead = _OPENING_ASSIGNMENT.sub(r"\1 =", row.lead)
    for chain in _chains(rows, lambda row: row.assignment):
        width = max(len(row.lead.rstrip()) for row in chain)
        for row in chain:
            row.lead = row.lead.rstrip().ljust(width + 1)
    for chain in _chains(rows, lambda row: row.comment):
        for row in chain:
            if row.assignment:
                row.assignment = row.assignment.rstrip()
            else:
                row.lead = row.lead.rstrip()
        width = max(row.width for row in chain)
        for row in chain:
            row.comment = " " * (width - row.width + 1) + row.comment
    return "".join(row.text for row in rows)


def _chains(rows: list[AlignedRow], cell: Callable[[AlignedRow], str]) -> list[list[AlignedRow]]:
    return [list(chain) for has_cell, chain in groupby(rows, lambda row: bool(cell(row))) if has_cell]


def rows_of(text: str) -> Iterator[AlignedRow]:
    start = 0
    while start < len(text):
        end, equals, comment = _scan_line(text, start)
        content_end = start + len(text[start:end].rstrip("\r\n"))
        comment = comment if comment is not None and text[start:comment].strip() else content_end
        equals = comment if equals is None else equals
        yield AlignedRow(text[start:equals], text[equals:comment], text[comment:content_end], text[content_end:end])
        start = end


def _scan_line(text: str, position: int) -> tuple[int, int | None, int | None]:
    """Where the line ends, where its assignment starts, and where its comment does."""
    equals = comment = None
    depth = 0
    templates: list[int] = []  # the depth at which each open interpolation began
    in_string = False
    while token := (_STRING_TOKEN if in_string else _CODE_TOKEN).search(text, position):
        word, position = token[0], token.end()
        if word == "\n":
            break
        if word == '"':
            in_string = not in_string
        elif word in ("${", "%{"):
            templates.append(depth)
            in_string = False
        elif in_string:
            continue
        elif word == "}" and templates and templates[-1] == depth:
            templates.pop()
            in_string = True
        elif word in ("#", "//"):
            comment, position = token.start(), text.find("\n", position) + 1 or len(text)
            break
        elif word == "/*":
            position = text.find("*/", position) + 2 if "*/" in text[position:] else len(text)
        elif word.startswith("<<"):
            closing = re.compile(rf"^[ \t]*{re.escape(token[1])}[ \t\r]*$", re.MULTILINE).search(text, position)
            position = closing.end() if closing else len(text)
        elif word == "=" and equals is None:
            equals, depth = token.start(), 0
        elif word in "[({])}":
            depth += 1 if word in "[({" else -1
    else:
        position = len(text)
    return position, equals if depth == 0 else None, comment
