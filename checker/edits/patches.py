"""Renders changes as a patch for `git apply`, and as whole-line replacements for review comments."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from checker.edits.changes import Hunk
from checker.graph import SourceFile
from checker.graph.span import display_path, relative_path
from checker.inputs.files import absolute, real, repository_of
from checker.result import Replacement

_CONTEXT = 3


class Row(NamedTuple):
    sign: str
    """`+`, `-`, or a space for context."""
    text: str
    number: int = -1
    """The line's number in the original file, counted from 0. An added line has none."""


class Section(NamedTuple):
    """One `@@` part of a patch."""

    start: int
    rows: list[Row]


def sections_of(source: SourceFile, hunks: Sequence[Hunk], is_context: Callable[[int], bool]) -> list[Section]:
    """Context stops at a line that fails `is_context`, except for the one line that git needs after a change."""
    count = len(source.line_starts) - (source.line_starts[-1] == len(source.text))

    def context(start: int, step: int) -> int:
        numbers = range(start, start + step * _CONTEXT, step)
        return len(list(takewhile(lambda number: 0 <= number < count and is_context(number), numbers)))

    def end_of(hunk: Hunk) -> int:
        # Git takes a change with no line after it to be at the end of the file.
        return min(hunk.end + max(context(hunk.end, 1), 1), count)

    sections: list[Section] = []
    done = end = 0
    for hunk in hunks:
        start = hunk.line - context(hunk.line - 1, -1)
        if not sections or start > end:
            if sections:
                sections[-1].rows.extend(_unchanged(source, done, end))
            sections.append(Section(start, []))
            done = start
        rows = sections[-1].rows
        rows += _unchanged(source, done, hunk.line)
        rows += (Row("-", line, number) for number, line in enumerate(hunk.old, hunk.line))
        rows += (Row("+", line) for line in hunk.new)
        done, end = hunk.end, end_of(hunk)
    if sections:
        sections[-1].rows.extend(_unchanged(source, done, end))
    return sections


def patch_of(source: SourceFile, sections: Sequence[Section]) -> str:
    path = _patch_path(source.path)
    old, new = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    tab = "\t" if " " in old else ""
    pieces, shift = [f"diff --git {old} {new}\n--- {old}{tab}\n+++ {new}{tab}\n"], 0
    for start, rows in sections:
        before, after = (sum(row.sign != other for row in rows) for other in "+-")
        pieces.append(f"@@ -{_range(start, before)} +{_range(start + shift, after)} @@\n")
        pieces += _body(rows, has_mark=start == 0 and bool(source.bom))
        shift += after - before
    return "".join(pieces)


def _unchanged(source: SourceFile, start: int, end: int) -> list[Row]:
    return [Row(" ", source.line_text(number), number) for number in range(start, end)]


def _body(rows: Sequence[Row], *, has_mark: bool) -> Iterator[str]:
    """To git, a byte order mark is part of the first line on each side."""
    marked = set()
    if has_mark:
        marked = {next(index for index, row in enumerate(rows) if row.sign != other) for other in "+-"}
    for index, (sign, line, _) in enumerate(rows):
        mark = "\ufeff" if index in marked else ""
        yield f"{sign}{mark}{line}" if line.endswith("\n") else f"{sign}{mark}{line}\n\\ No newline at end of file\n"


def _range(start: int, length: int) -> str:
    return f"{start + bool(length)},{length}"


def _patch_path(path: Path) -> str:
    """Git wants the file itself, not a link to it, and counts from the top of the repository."""
    here, target = real(absolute(".")), real(path)
    top = repository_of(here)
    if top is None or not target.is_relative_to(top):
        top = repository_of(target) or top or here
    return relative_path(target, top)


def _quoted(name: str) -> str:
    data = os.fsencode(name)
    if all(32 <= byte < 127 and byte not in b'"\\' for byte in data):
        return name
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in data) + '"'


def replacements_of(source: SourceFile, hunks: Sequence[Hunk], is_shown: Callable[[int], bool]) -> list[Replacement]:
    """An insertion repeats the line above it, or else the line below. Empty if neither passes `is_shown`."""
    name = display_path(real(source.path)) if source.path.is_symlink() else source.name
    found: list[Replacement] = []
    for hunk in hunks:
        start, end, text = hunk.line + 1, hunk.end, "".join(hunk.new)
        if not hunk.old:
            if hunk.line and is_shown(hunk.line - 1):
                start, text = hunk.line, source.line_text(hunk.line - 1) + text
            elif hunk.line < len(source.line_starts) and source.line_text(hunk.line) and is_shown(hunk.line):
                end, text = start, text + source.line_text(hunk.line)
            else:
                return []
        if found and start <= found[-1].end_line:
            earlier = found.pop()
            start, text = earlier.start_line, earlier.text + text.partition("\n")[2]
        found.append(Replacement(name, start, end, text))
    return found
