"""Edits in YAML or plain JSON, in a file, a template or a heredoc."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from checker.common.patterns import regex
from checker.edits import NoPatchError, json_text
from checker.edits.changes import Edit, indentation, starts_line
from checker.edits.values import NewValue, as_json, yaml_inline, yaml_lines
from checker.graph import Span, Value

_NOT_IN_ONE_PIECE = "the YAML is put together from several pieces, or is inside a quoted string"
_ENTRY = regex(r"""-(?:\s|$)|["']?[^\s"'#]+["']?[ \t]*:(?:\s|$)""")


def _span(value: Value) -> Span:
    if value.span is None:
        raise NoPatchError(_NOT_IN_ONE_PIECE)
    return value.span


def _is_bracketed(span: Span) -> bool:
    return span.text[:1] + span.text[-1:] in ("{}", "[]")


def _column(span: Span) -> int:
    return span.start - span.file.line_start(span.start)


def replace(name: str, current: Value, value: NewValue) -> Edit:
    span = _span(current)
    # Where YAML is not in the file letter for letter, as in a string with escapes, each part has the string's span.
    if current.key and (current.key.text.strip("\"'") != name or span.covers(current.key)):
        raise NoPatchError(_NOT_IN_ONE_PIECE)
    if isinstance(value, Mapping | list) and current.key and not current.key.file.is_json:
        colon = span.file.text.find(":", current.key.end) + 1
        if span.file is not current.key.file or not 0 < colon <= span.start:
            raise NoPatchError(_NOT_IN_ONE_PIECE)
        if _ends_line(span):
            lines = "".join(yaml_lines(value, " " * (_column(current.key) + 2)))
            return Edit(Span(span.file, colon, span.end), "\n" + lines.rstrip("\n"))
    if span.file.is_json or (isinstance(value, str) and span.text.startswith('"')):
        return Edit(span, as_json(value, None, templates=False))
    text = yaml_inline(value)
    return Edit(span, text if span.text else f" {text}")  # an empty value starts right after its colon


def _ends_line(span: Span) -> bool:
    return not span.file.text[span.end : span.file.line_end(span.end)].strip()


def add(mapping: Value, entries: Mapping[str, NewValue]) -> list[Edit]:
    span = _span(mapping)
    keys = [entry.key for entry in mapping.entries.values() if entry.key and span.start <= entry.key.start]
    if _is_bracketed(span):
        if span.file.is_json or (keys and keys[0].text.startswith('"')):
            return [json_text.insert(span, json_text.entry_items(entries, templates=False))]
        items = [f"{yaml_inline(name)}: {yaml_inline(value)}" for name, value in entries.items()]
        return [json_text.insert(span, lambda indent, unit: items)]
    first = min((key for key in keys if key.file is span.file), key=lambda key: key.start, default=None)
    if first is None:
        raise NoPatchError(_NOT_IN_ONE_PIECE)
    step = _column(first) - _column(mapping.key) if mapping.key and mapping.key.file is span.file else 2
    return [_after_block(first, "".join(yaml_lines(entries, _margin(first), " " * max(step, 2))), is_list=False)]


def append(sequence: Value, values: Sequence[NewValue]) -> list[Edit]:
    span = _span(sequence)
    if _is_bracketed(span):
        is_json = span.file.is_json or '":' in span.text
        items = [as_json(value, None, templates=False) if is_json else yaml_inline(value) for value in values]
        return [json_text.insert(span, lambda indent, unit: items)]
    if not span.text.startswith("-"):
        raise NoPatchError(_NOT_IN_ONE_PIECE)
    return [_after_block(span, "".join(yaml_lines(list(values), _margin(span))), is_list=True)]


def _margin(first: Span) -> str:
    """The indentation of a block's entries, the first of which may follow a dash."""
    return indentation(first).ljust(_column(first))


def _after_block(first: Span, lines: str, *, is_list: bool) -> Edit:
    """After the last line of the block that `first` opens, and never inside one of its template directives."""
    source, column = first.file, _column(first)
    end = position = source.line_end(first.start)
    open_directives = 0
    while position < len(source.text):
        following = source.line_end(position)
        line = source.text[position:following]
        content = line.strip()
        depth = len(line) - len(line.lstrip())
        is_directive = content.startswith("%{")
        is_own = depth > column or (depth == column and _ENTRY.match(content) and (content[0] == "-" or not is_list))
        if content and not (is_own or is_directive or content[0] == "#"):
            break
        open_directives += len(re.findall(r"%\{~?\s*(?:if|for)\b", line)) - len(re.findall(r"%\{~?\s*end", line))
        if open_directives < 0 or (open_directives == 0 and re.search(r"%\{~?\s*else", line) and "endif" not in line):
            break
        if open_directives == 0 and content and (is_own or is_directive):
            end = following
        position = following
    if not is_list and starts_line(first) and source.text[first.start : end].rstrip().endswith("~}"):
        end = source.line_start(first.start)  # the directive would strip the indentation of what follows it
    has_line_end = source.text[end - 1] == "\n"
    return Edit(Span(source, end, end), lines if has_line_end else "\n" + lines.rstrip("\n"))
