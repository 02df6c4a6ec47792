"""Finds heredocs and YAML block scalars, because a `#` inside them does not start a comment."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checker.common.patterns import regex

_QUOTED = r'"(?:\\.|[^"\\])*+"'
_HEREDOC = regex(rf'(?:{_QUOTED}|[^"#/]|/(?!/))*?<<-?([\w-]+)\r?$')
_KEY = r"[ \t]*(?:- +)*(?:[^\s#].*?:[ \t]+)?(?:[&!]\S+[ \t]+)*"
_BLOCK_SCALAR = regex(rf"""{_KEY}(?:[|>][-+\d]*[ \t]*(?:#.*)?|"(?:\\.|[^"\\])*+\\?|'(?:''|[^'])*+)\r?$""")
_LONGEST_OPENER = 1000


def long_strings(lines: Sequence[str], *, is_hcl: bool) -> Iterator[range]:
    """The line indexes of each string. A nested string comes after the outer one."""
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
