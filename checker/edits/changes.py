"""Turns edits of characters into changes of whole lines."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.common.caching import grouped
from checker.common.patterns import regex
from checker.edits import NoPatchError
from checker.edits.alignment import aligned, rows_of
from checker.graph import SourceFile, Span
from checker.inputs.files import real

_LINE = regex(r"[^\n]*\n|[^\n]+")
_HEREDOC_END = regex(r"[ \t]*(\w[\w-]*)[ \t\r]*\n")


class Edit(Struct, frozen=True):
    """Replaces a span with text. Every other operation becomes some of these."""

    span: Span
    text: str
    """With `\\n` for the line ends that it adds."""
    is_hcl: bool = False
    """The arguments around it may need aligning again."""


class Hunk(Struct, frozen=True):
    line: int
    """Where `old` starts, counted from 0."""
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def end(self) -> int:
        return self.line + len(self.old)


Changes = dict[SourceFile, list[Hunk]]


def lines_of(text: str) -> list[str]:
    return _LINE.findall(text)


def indentation(span: Span) -> str:
    """Of the line on which a span starts."""
    line = span.file.text[span.file.line_start(span.start) : span.start]
    return line[: len(line) - len(line.lstrip(" \t"))]


def starts_line(span: Span) -> bool:
    return len(indentation(span)) == span.start - span.file.line_start(span.start)


def spliced(span: Span, edits: Iterable[Edit]) -> str:
    """The text of a span after the edits within it."""
    source, position, pieces = span.file, span.start, []
    for edit in sorted(edits, key=lambda edit: (edit.span.start, edit.span.end)):
        if edit.span.start < position:
            raise NoPatchError("two parts of the patch would edit the same text")
        pieces += [source.text[position : edit.span.start], re.sub(r"\r?\n", source.newline, edit.text)]
        position = edit.span.end
    return "".join(pieces) + source.text[position : span.end]


def changes_of(edits: Iterable[Edit]) -> Changes:
    """A file that is also read through a link is edited once, under the first of its names."""
    files: dict[Path, SourceFile] = {}

    def in_first_copy(edit: Edit) -> Edit:
        span = edit.span
        first = files.setdefault(real(span.file.path), span.file)
        return replace(edit, span=Span(first, span.start, span.end)) if first.path != span.file.path else edit

    by_file = grouped((edit.span.file, edit) for edit in dict.fromkeys(map(in_first_copy, edits)))
    return {source: hunks for source, own in by_file.items() if (hunks := list(_hunks(own)))}


def key_of_changes(changes: Changes) -> Hashable:
    """Equal for equal changes."""
    return tuple((source, *hunks) for source, hunks in changes.items())


def applied(source: SourceFile, hunks: Sequence[Hunk]) -> str:
    lines = lines_of(source.text)
    for hunk in reversed(hunks):
        lines[hunk.line : hunk.end] = hunk.new
    return "".join(lines)


def difference(old: str, new: str, first_line: int = 0) -> Iterator[Hunk]:
    before, after = lines_of(old), lines_of(new)
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            yield Hunk(first_line + start, tuple(before[start:end]), tuple(after[new_start:new_end]))


def _hunks(edits: list[Edit]) -> Iterator[Hunk]:
    groups: list[tuple[Span, list[Edit]]] = []
    for window, edit in sorted(((_window(edit), edit) for edit in edits), key=lambda pair: pair[0].start):
        if groups and window.start <= groups[-1][0].end:
            earlier, own = groups.pop()
            groups.append((Span(window.file, earlier.start, max(earlier.end, window.end)), [*own, edit]))
        else:
            groups.append((window, [edit]))
    for window, own in groups:
        text = spliced(window, own)
        # Neighbouring lines are realigned only where the user kept them aligned.
        if all(edit.is_hcl for edit in own) and aligned(window.text) == window.text:
            text = aligned(text)
        yield from difference(window.text, text, window.line - 1)


def _window(edit: Edit) -> Span:
    """The lines of an edit, and in HCL the run of assignments that is aligned with them."""
    source = edit.span.file
    start, end = source.line_start(edit.span.start), source.line_end(edit.span.end)
    if edit.is_hcl:
        start = _row_start(source, start)
        while start and _is_aligned(source, earlier := _row_start(source, source.line_start(start - 1)), start):
            start = earlier
        end = start
        while end < len(source.text):
            following = _row_end(source, end)
            if end > edit.span.end and not _is_aligned(source, end, following):
                break
            end = following
    return Span(source, start, end)


def _row_start(source: SourceFile, line_start: int) -> int:
    """From the last line of a heredoc, back to its first."""
    marker = _HEREDOC_END.fullmatch(source.text, line_start, source.line_end(line_start))
    if marker is None:
        return line_start
    opening = max(source.text.rfind(f"{sign}{marker[1]}{source.newline}", 0, line_start) for sign in ("<<", "<<-"))
    return line_start if opening < 0 else source.line_start(opening)


def _row_end(source: SourceFile, start: int) -> int:
    end = source.line_end(start)
    if "<<" in source.text[start:end] or "/*" in source.text[start:end]:
        return start + len(next(rows_of(source.text[start:])).text)
    return end


def _is_aligned(source: SourceFile, start: int, end: int) -> bool:
    row = next(rows_of(source.text[start:end]))
    return bool(row.assignment or row.comment)
