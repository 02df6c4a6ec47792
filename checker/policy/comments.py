"""Finds `hopcheck:ignore` comments, and the findings that each applies to.

It reads only text and indentation, so it works for both HCL and YAML. A comment inside a string applies only to a
manifest in that string.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from operator import attrgetter
from pathlib import Path

from msgspec import Struct

from checker.common.patterns import regex
from checker.graph import SourceFile, Span, Subject
from checker.inputs.files import HCL_SUFFIXES
from checker.policy.judgements import Judgement

_MARKER = "hopcheck:ignore"
# Strings are matched only to skip the markers inside them.
_BRACES = r"\{(?>[^{}]|\{(?>[^{}]|\{[^{}]*+\})*+\})*+\}"
_STRING = rf'"(?>\\.|\${_BRACES}|[^"\\])*+"'
_IN_HCL = regex(rf"{_STRING}|(?:#|//|/\*)[ \t]*{_MARKER}\b:?(?P<text>.*)")
_IN_YAML = regex(rf"{_STRING}|(?<![^\s\[{{,])'(?:''|[^'])*+'|(?<!\S)#[ \t]*{_MARKER}\b:?(?P<text>.*)")
# After a comma and a space, only a word with a hyphen is one more rule; any other begins the reason.
_RULES = regex(r"\s*(?P<rules>[\w.-]*(?:,[\w.-]+|\s*,\s*\w+-[\w.-]+)*)(?P<reason>.*)")
_EXPIRY = regex(r"\b(?:expires|until)(?:=(\S*)|:?\s*(\d+[-/.]\d+[-/.]\d+))", re.IGNORECASE)
_COMMENT_OR_SEPARATOR = regex(r"\s*(?:#|//|/\*.*\*/\s*$|---\s*$)")
_INDENT = regex(r"[ \t]*(?:- +)*")
_line = attrgetter("line")
_QUOTED = r'"(?:\\.|[^"\\])*+"'
_HEREDOC = regex(rf'(?:{_QUOTED}|[^"#/]|/(?!/))*?<<-?([\w-]+)\r?$')
_KEY = r"[ \t]*(?:- +)*(?:[^\s#].*?:[ \t]+)?(?:[&!]\S+[ \t]+)*"
_BLOCK_SCALAR = regex(rf"""{_KEY}(?:[|>][-+\d]*[ \t]*(?:#.*)?|"(?:\\.|[^"\\])*+\\?|'(?:''|[^'])*+)\r?$""")
_LONGEST_OPENER = 1000


class IgnoreComment(Struct, eq=False, kw_only=True):
    """One rule named in one comment."""

    rule: str
    reason: str
    expires: date | None
    fault: str
    """Why it cannot be used."""
    span: Span
    line: int
    """The line that it applies to: its own, or the one directly below it."""
    indent: int
    string: range | None = None
    """The lines of the heredoc or block scalar that contains it."""

    def can_apply_to(self, subject: Subject) -> bool:
        file, lines = self.span.file, self.string
        return lines is None or any(scope.file.path == file.path and scope.line in lines for scope in subject.scopes)


class IgnoreComments:
    def __init__(self, sources: Collection[SourceFile]) -> None:
        self.folders = {source.path.parent for source in sources}
        """The folders that were searched."""
        marked = {source.path: source for source in sources if source.owned and _MARKER in source.text}
        self.all = [comment for source in marked.values() for comment in _comments(source)]
        self._by_rule: dict[tuple[Path, str], list[IgnoreComment]] = {}
        self._body_indents: dict[Span, int] = {}
        for comment in self.all:
            self._by_rule.setdefault((comment.span.file.path, comment.rule), []).append(comment)

    def on(self, judgement: Judgement) -> Iterator[IgnoreComment]:
        """The comments that name a finding's rule and are on its line or its subject, the nearest first."""
        return (comment for comment in self._near(judgement) if comment.can_apply_to(judgement.subject))

    def _near(self, judgement: Judgement) -> Iterator[IgnoreComment]:
        if not self.all:
            return
        subject, rule = judgement.subject, judgement.rule.id
        if span := judgement.explanation.span:
            yield from self._between(span.file, rule, span.line, span.line)
        scopes = subject.scopes or ((subject.span,) if subject.span else ())
        for scope in scopes:
            for comment in self._between(scope.file, rule, scope.line, _last_line(scope)):
                if (
                    comment.line == scope.line
                    or not _is_shared(scope, scopes, subject.address)
                    or self._is_top_level(comment, scope)
                ):
                    yield comment

    def _between(self, file: SourceFile, rule: str, first: int, last: int) -> list[IgnoreComment]:
        comments = self._by_rule.get((file.path, rule), [])
        return comments[bisect_left(comments, first, key=_line) : bisect_right(comments, last, key=_line)]

    def _is_top_level(self, comment: IgnoreComment, scope: Span) -> bool:
        """Whether the comment is among the block's own arguments, and not in or above one entry of a map."""
        if scope not in self._body_indents:
            body = [
                line
                for line in scope.text.split("\n")[1:]
                if line.strip(" \t\r}") and not _COMMENT_OR_SEPARATOR.match(line)
            ]
            indents = set(map(_indent, body))
            # Without indentation nothing tells the entries apart.
            self._body_indents[scope] = min(indents) if len(indents) > 1 or scope.text.count("{") < 2 else -1
        return comment.indent <= self._body_indents[scope]


def _last_line(span: Span) -> int:
    return span.file.position(max(span.start, span.end - 1))[0]


def _indent(line: str) -> int:
    """The dash of a YAML list counts, since such a list need not be indented."""
    return match.end() if (match := _INDENT.match(line)) else 0


def _is_shared(scope: Span, scopes: tuple[Span, ...], address: str) -> bool:
    """Whether a scope may hold the entries of other subjects."""
    is_call = scope.file.text.startswith(("module ", 'module"'), scope.start)
    return (is_call and '["' in address) or any(other != scope and scope.covers(other) for other in scopes)


def _comments(source: SourceFile) -> Iterator[IgnoreComment]:
    lines = source.text.split("\n")
    is_hcl = source.path.name.endswith(HCL_SUFFIXES)
    strings = {index: body for body in _long_strings(lines, is_hcl=is_hcl) for index in body}
    below = 0
    for index, text in enumerate(lines):
        if _MARKER not in text:
            continue
        pattern = _IN_HCL if is_hcl and index not in strings else _IN_YAML
        found = next((match for match in pattern.finditer(text) if match["text"] is not None), None)
        if found is None:
            continue
        target = index
        if _COMMENT_OR_SEPARATOR.match(text):
            below = max(below, index)
            while below < len(lines) and _COMMENT_OR_SEPARATOR.match(lines[below]):
                below += 1
            target = below if below < len(lines) and lines[below].strip() else below - 1
        start = source.line_starts[index]
        span = Span(source, start + found.start(), start + len(text.rstrip()))
        for comment in _read(found["text"], span, target + 1, max(_indent(text), _indent(lines[target]))):
            if body := strings.get(index):
                comment.string = range(body.start + 1, body.stop + 1)
            yield comment


def _read(text: str, span: Span, line: int, indent: int) -> Iterator[IgnoreComment]:
    expires, fault = None, ""
    if expiry := _EXPIRY.search(text):
        text = f"{text[: expiry.start()]} {text[expiry.end() :]}"
        try:
            expires = date.fromisoformat((expiry[1] or expiry[2] or "").rstrip(",;:.)"))
        except ValueError:
            fault = "its expiry is not a date such as 2030-01-31"
    parts = _RULES.match(text.strip().removesuffix("*/"))
    assert parts  # every part of the pattern is optional
    reason = " ".join(parts["reason"].split()).strip(" :,-")
    for rule in dict.fromkeys(name.strip().rstrip(".") for name in parts["rules"].split(",")):
        yield IgnoreComment(rule=rule, reason=reason, expires=expires, fault=fault, span=span, line=line, indent=indent)


def _long_strings(lines: Sequence[str], *, is_hcl: bool) -> Iterator[range]:
    """The line indexes of each heredoc and block scalar, where `#` starts no comment. Outer strings come first."""
    if not is_hcl:
        yield from _block_scalars(lines, range(len(lines)))
        return
    index = 0
    while index < len(lines):
        opener = _HEREDOC.match(lines[index]) if "<<" in lines[index] else None
        index += 1
        if opener:
            ends = (end for end in range(index, len(lines)) if lines[end].strip() == opener[1])
            body = range(index, next(ends, len(lines)))
            yield body
            yield from _block_scalars(lines, body)
            index = body.stop


def _block_scalars(lines: Sequence[str], within: range) -> Iterator[range]:
    """Also a quoted string that runs over several lines. Either ends with the first line that is indented no deeper."""
    index = within.start
    while index < within.stop:
        opener = lines[index]
        index += 1
        if len(opener) <= _LONGEST_OPENER and _BLOCK_SCALAR.match(opener):
            depth = len(opener) - len(opener.lstrip(" -" if ":" in opener else " "))
            ends = (end for end in range(index, within.stop) if lines[end][: depth + 1].strip())
            body = range(index, next(ends, within.stop))
            yield body
            index = body.stop
