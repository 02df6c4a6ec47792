"""Regular expressions in Go's syntax, run with a timeout since this engine backtracks and Go's does not."""

from __future__ import annotations

import re
import time
from functools import lru_cache
from typing import Any

from checker.common import patterns
from checker.graph import LimitError, Value
from checker.graph.rope import Rope
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.functions.signature import from_data, on_values
from checker.terraform.language.scalars import string_of
from checker.terraform.language.strings import rope_of
from checker.terraform.language.types import STRING
from checker.terraform.language.values import Invalid

_SECONDS = 1.0
_STEPS_PER_SECOND = 500_000
_MOST_REPEATS = 1000
_LONGEST_PATTERN = 20_000

_TOKEN = patterns.regex(
    r"\\Q.*?(?:\\E|\Z)|\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*+\]|\{[0-9]{1,9}(?:,[0-9]{0,9})?\}[?+]?"
    r"|\(\?P?<\w+>|\(\?[imsU-]*[:)]|\(\?|[*+?][?+]?|.",
    re.DOTALL,
)
_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": r"\t\n\f\r "}
_MEANING = {r"\z": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", "{": r"\{"}
_MEANING |= {f"\\{name}": f"[{members}]" for name, members in _CLASSES.items()}
_MEANING |= {f"\\{name.upper()}": f"[^{members}]" for name, members in _CLASSES.items()}
_NOT_IN_GO = patterns.regex(r"\(\?|\\[1-9GKLMNRUXZghkmu]|[*+?{].*\+")
_INVALID = "the regular expression is not valid"


def _translate(token: str, *, multiline: bool) -> str:
    if _NOT_IN_GO.fullmatch(token):
        raise Invalid(_INVALID)
    if token == "$" and not multiline:
        return r"\Z"
    if token.startswith(r"\Q"):
        return re.escape(token[2:].removesuffix(r"\E"))
    if token.startswith(("[", r"\x{")):
        token = re.sub(r"\\x\{([0-9A-Fa-f]+)\}", lambda match: rf"\U{match[1]:0>8}", token)
        return re.sub(r"\\(.)", lambda match: _CLASSES.get(match[1], match[0]), token)
    return _MEANING.get(token, token)


def _check_repeats(tokens: list[str]) -> None:
    """Go refuses large counts, also nested ones. Here they would exhaust memory."""
    groups, last = [1], 1
    for token in tokens:
        if token.startswith("(") and not token.endswith(")"):
            groups.append(1)
        elif token == ")" and len(groups) > 1:
            last = groups.pop()
        elif token.startswith("{") and len(token) > 1:
            last *= max(1, *map(int, re.findall("[0-9]+", token)))
        elif token[0] not in "*+?":
            last = 1
        groups[-1] = max(groups[-1], last)
        if last > _MOST_REPEATS:
            raise Invalid(_INVALID)


@lru_cache(maxsize=256)
def _compile(pattern: str) -> Any:
    import regex  # type: ignore[import-untyped]  # slow to import

    tokens = _TOKEN.findall(pattern)
    _check_repeats(tokens)
    multiline = any(re.match(r"\(\?[isU]*m", token) for token in tokens)
    try:
        return regex.compile("".join(_translate(token, multiline=multiline) for token in tokens), cache_pattern=False)
    except (regex.error, ValueError, OverflowError):
        raise Invalid(_INVALID) from None


def find_matches(site: CallSite, pattern: str, text: str, *, first: bool = False) -> list[Any]:
    if len(pattern) > _LONGEST_PATTERN:
        raise LimitError(site.span, f"a pattern is longer than the limit of {_LONGEST_PATTERN:,} characters")
    found: list[Any] = []
    started = time.process_time()
    try:
        for match in _compile(pattern).finditer(text, timeout=_SECONDS):
            site.spend(1)
            # Go takes no empty match right after another match, and no second match at one place.
            if not found or (match.end() > found[-1].end() and match.start() > found[-1].start()):
                found.append(match)
            if first:
                break
    except TimeoutError:
        raise LimitError(site.span, f"matching a pattern takes more than the limit of {_SECONDS:g} s") from None
    site.spend(1 + int((time.process_time() - started) * _STEPS_PER_SECOND))
    return found


def _captures(site: CallSite, pattern: Value, text: Value, *, first: bool) -> list[Any]:
    matches = find_matches(site, string_of(pattern), string_of(text), first=first)
    compiled = _compile(string_of(pattern))
    if 0 < len(compiled.groupindex) < compiled.groups:
        raise Invalid("named and unnamed groups are mixed")
    site.reserve(sum(end - start for match in matches for start, end in match.regs))
    return [match.groupdict() or match.groups() or match[0] for match in matches]


@on_values("regex", STRING, STRING)
def _regex(site: CallSite, pattern: Value, text: Value) -> Value:
    if not (found := _captures(site, pattern, text, first=True)):
        raise Invalid("the pattern does not match")
    return from_data(site, found[0], site.computed(None, (pattern, text)))


@on_values("regexall", STRING, STRING)
def _regexall(site: CallSite, pattern: Value, text: Value) -> Value:
    return from_data(site, _captures(site, pattern, text, first=False), site.computed(None, (pattern, text)))


def replace_matches(site: CallSite, rope: Rope, pattern: str, replacement: Value) -> list[Value]:
    """The pieces of a string after each match is replaced. `$1` and `${name}` refer to groups."""
    template = rope_of(site, replacement)
    references = list(re.finditer(r"\$(?:\$|\{(\w+)\}|(\w+))", template.string))
    pieces: list[Value] = []
    offset = 0
    for match in find_matches(site, pattern, rope.string):
        before, written = len(pieces), 0
        pieces += rope.pieces_in(offset, match.start())
        for reference in references:
            name = reference[1] or reference[2]
            pieces += template.pieces_in(written, reference.start() + (name is None))
            if name:
                pieces += rope.pieces_in(*_group_span(match, name))
            written = reference.end()
        pieces += template.pieces_in(written, len(template.string))
        site.spend(len(pieces) - before + len(references) + sum(map(site.size, pieces[before:])))
        offset = match.end()
    return pieces + rope.pieces_in(offset, len(rope.string))


def _group_span(match: Any, name: str) -> tuple[int, int]:
    try:
        start, end = match.span(int(name) if name.isdecimal() and len(name) < 9 else name)
    except IndexError:
        return 0, 0
    return start, end
