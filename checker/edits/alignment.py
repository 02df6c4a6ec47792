"""Aligns `=` signs and trailing comments, and indents lines, as `terraform fmt` does."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby

from msgspec import Struct

from checker.common.patterns import regex

_CODE_TOKEN = regex(r'"|[][(){}]|#|//|/\*|<<-?(\w[\w-]*)\r?\n|[=!<>]=|=>|=|\n')
_STRING_TOKEN = regex(r'\\.|\$\$\{|%%\{|[$%]\{|"|\n')
_OPENING_ASSIGNMENT = regex(r'^([ \t]*(?:[\w-]+|"[^"\n]*"|\([^"#\n]*\))) +=(?![=>])')


class AlignedRow(Struct):
    """One line as the formatter sees it. A heredoc or a block comment is part of the line that it starts on."""

    lead: str
    assignment: str = ""
    """From the `=` on, if the value ends on this line."""
    comment: str = ""
    end: str = ""
    opened: int = 0
    """How many more brackets it opens than it closes."""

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


def indented(text: str) -> str:
    """Of a whole file. A line that opens several brackets adds one level, which ends when they are all closed."""
    levels: list[int] = []  # the brackets that are still open at each level
    lines = []
    for row in rows_of(text):
        closed = -row.opened
        while levels and closed >= levels[-1]:
            closed -= levels.pop()
        if levels and closed > 0:
            levels[-1] -= closed
        lines.append("  " * len(levels) + row.text.lstrip(" \t") if row.text.strip() else row.text)
        levels += [row.opened] * (row.opened > 0)
    return "".join(lines)


def _chains(rows: list[AlignedRow], cell: Callable[[AlignedRow], str]) -> list[list[AlignedRow]]:
    return [list(chain) for has_cell, chain in groupby(rows, lambda row: bool(cell(row))) if has_cell]


def rows_of(text: str) -> Iterator[AlignedRow]:
    start = 0
    while start < len(text):
        end, equals, comment, opened = _scan_line(text, start)
        content_end = start + len(text[start:end].rstrip("\r\n"))
        comment = comment if comment is not None and text[start:comment].strip() else content_end
        equals = comment if equals is None else equals
        cells = text[start:equals], text[equals:comment], text[comment:content_end], text[content_end:end]
        yield AlignedRow(*cells, opened)
        start = end


def _scan_line(text: str, position: int) -> tuple[int, int | None, int | None, int]:
    """Where the line ends, where its assignment and its comment start, and how many brackets it leaves open."""
    equals = comment = None
    depth = depth_at_equals = 0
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
            equals, depth_at_equals = token.start(), depth
        elif word in "[({])}":
            depth += 1 if word in "[({" else -1
    else:
        position = len(text)
    return position, equals if depth == depth_at_equals else None, comment, depth
