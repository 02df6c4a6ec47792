"""Splits native syntax into its attributes and blocks without parsing them, since most blocks are never read."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import cached_property, partial

from msgspec import Struct

from checker.common.patterns import regex
from checker.graph import SourceFile, Span
from checker.inputs import limits
from checker.terraform.syntax import errors, literals
from checker.terraform.syntax.builder import body_of
from checker.terraform.syntax.lexer import Lexer
from checker.terraform.syntax.literals import BLOCK_COMMENT, GAP, LINE_COMMENT, LITERAL_STRING, NAME
from checker.terraform.syntax.nodes import Attribute, Block, Body
from checker.terraform.syntax.parser import parse_body

_CLOSERS = {"(": ")", "[": "]", "{": "}"}

# A string whose interpolations hold no string, brace, comment or heredoc. Any other is left to the lexer.
_SIMPLE_STRING = r'"(?>[^"\\\n$%]++|\\.|\$\$\{|%%\{|[$%](?:\{[^"{}#/<]*+\}|(?!\{)))*+"'
_SKIPPED = rf"{_SIMPLE_STRING}|{LINE_COMMENT}|{BLOCK_COMMENT}|/(?!\*)|<(?!<)"
_FLAT = r'(?>[^"#/<()\[\]{}]++|"[^"\\\n$%]*+")*+'
_FLAT_BRACKETS = rf"\({_FLAT}\)|\[{_FLAT}\]|\{{{_FLAT}\}}"
"""Most brackets hold no others, and are passed over whole."""
_MARK = rf"(<<-?{NAME}\r?\n|/\*|.|)"
_NEXT_MARK = regex(rf'(?>[^"#/<()\[\]{{}}]++|{_FLAT_BRACKETS}|{_SKIPPED})*+{_MARK}')
_NEXT_MARK_OF_LINE = regex(rf'(?>[^"#/<()\[\]{{}}\n]++|{_SKIPPED})*+{_MARK}')
_BLANK = regex(rf"(?>[ \t\r\n]++|{LINE_COMMENT}|{BLOCK_COMMENT})*+")
_HEADER_PART = regex(rf"{GAP}(?:(?P<name>{NAME})|(?P<string>{LITERAL_STRING})|(?P<mark>==|/\*|(?s:.)|))")
_REST_OF_LINE = regex(rf"{GAP}(?>{LINE_COMMENT})?+(?:\n|\Z)")
_LONE_STRING = regex(rf"{GAP}({LITERAL_STRING}){GAP}(?:[\n#}}]|//)")


class _Statement(Struct, gc=False):
    words: tuple[str, ...]
    """An attribute's name, or a block's kind and labels."""
    is_block: bool
    start: int
    content: int
    """Just past the `=` or the `{`."""
    end: int


class _OutlinedBlock(Block):
    """A top-level block. Its attribute names and literal strings are read without parsing its body."""

    def __init__(self, source: SourceFile, statement: _Statement) -> None:
        self._inside = Span(source, statement.content, statement.end - 1)
        span = Span(source, statement.start, statement.end)
        super().__init__(statement.words[0], statement.words[1:], span, partial(parse_body, self._inside, 1))

    @cached_property
    def _value_starts(self) -> dict[str, int]:
        statements = _statements(self.span.file, self._inside.start, self._inside.end)
        return {found.words[0]: found.content for found in statements if not found.is_block}

    @property
    def attribute_names(self) -> Collection[str]:
        return self._value_starts.keys()

    def literal(self, name: str) -> str | None:
        source, start = self.span.file, self._value_starts.get(name)
        match = None if start is None else _LONE_STRING.match(source.text, start)
        return literals.string(Span(source, *match.span(1))) if match else None


def parse_outline(text: Span) -> Body:
    attributes: list[Attribute] = []
    blocks: list[Block] = []
    for statement in _statements(text.file, text.start, text.end):
        if statement.is_block:
            blocks.append(_OutlinedBlock(text.file, statement))
        else:
            attributes += parse_body(Span(text.file, statement.start, statement.end)).attributes.values()
    return body_of(attributes, blocks)


def _match(pattern: re.Pattern[str], source: SourceFile, start: int, end: int) -> re.Match[str]:
    match = pattern.match(source.text, start, end)
    assert match, "these patterns also match nothing"
    return match


def _statements(source: SourceFile, position: int, limit: int) -> Iterator[_Statement]:
    while (start := _match(_BLANK, source, position, limit).end()) < limit:
        words, content = _header(source, start, limit)
        is_block = source.text[content - 1] == "{"
        position = _skip(source, content, limit, [content - 1] if is_block else [])
        if is_block and not _REST_OF_LINE.match(source.text, position, limit):
            raise _stray(source, _match(_HEADER_PART, source, position, limit))
        yield _Statement(words, is_block, start, content, position)


def _header(source: SourceFile, position: int, limit: int) -> tuple[tuple[str, ...], int]:
    """The words that begin a statement, and the offset past the `=` or `{` after them."""
    words: list[str] = []
    while True:
        match = _match(_HEADER_PART, source, position, limit)
        position = match.end()
        if name := match["name"]:
            if not name.isascii():
                literals.check_name(Span(source, *match.span("name")))
            words.append(name)
        elif words and match["string"]:
            words.append(literals.string(Span(source, *match.span("string"))))
        elif (match["mark"] == "{" and words) or (match["mark"] == "=" and len(words) == 1):
            return tuple(words), position
        else:
            raise _stray(source, match, 'expected "=" or "{"' if len(words) == 1 else 'expected "{"' if words else "")


def _stray(source: SourceFile, match: re.Match[str], detail: str = "") -> Exception:
    span = Span(source, *match.span(match.lastgroup or 0))
    return errors.never_closed(span, "comment") if span.text == "/*" else errors.unexpected(span, detail)


def _skip(source: SourceFile, position: int, limit: int, openers: list[int]) -> int:
    """The offset past the bracket that closes `openers` or, given none, past the line end of an attribute."""
    text = source.text
    in_block = bool(openers)
    while True:
        match = (_NEXT_MARK if openers else _NEXT_MARK_OF_LINE).match(text, position, limit)
        assert match
        mark = match[1]
        position = match.end()
        if mark in _CLOSERS:
            openers.append(position - 1)
            if len(openers) > limits.NESTING:
                raise errors.too_deep(Span(source, position - 1, position))
        elif openers and mark == _CLOSERS[text[openers[-1]]]:
            openers.pop()
            if in_block and not openers:
                return position
        elif mark == '"' or mark.startswith("<<"):
            position = Lexer(source, limit).template(match.start(1), mark, len(openers))
        elif not (mark or openers):
            return min(position + 1, limit)
        else:
            raise _misplaced(Span(source, *match.span(1)), openers)


def _misplaced(mark: Span, openers: list[int]) -> Exception:
    if mark.text == "/*":
        return errors.never_closed(mark, "comment")
    if mark.text == "<":
        return errors.invalid(mark, 'a heredoc starts with "<<", a name and the end of the line')
    if openers:
        return errors.wrongly_closed(Span(mark.file, openers[-1], openers[-1] + 1), mark)
    return errors.unexpected(mark)
