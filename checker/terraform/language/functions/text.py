"""Functions of strings. Those that only cut and paste keep the pieces, known or not."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from checker.graph import HOLE, Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.functions.patterns import replace_matches
from checker.terraform.language.functions.signature import from_data, on_data, on_values, regrouped
from checker.terraform.language.scalars import Number, integer_of, string_of, whole
from checker.terraform.language.strings import concatenate, graphemes, rope_of
from checker.terraform.language.types import NUMBER, STRING, STRINGS
from checker.terraform.language.values import Invalid, is_none_of

_SPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def _is_opaque(string: Value, *others: Value) -> bool:
    """Whether nothing is known of the string, or something is unknown about what to do with it."""
    return (string.is_unknown and not string.parts) or any(other.is_unknown for other in others)


def _interleaved(stretches: Iterable[list[Value]], separator: Value) -> list[Value]:
    return [piece for stretch in stretches for piece in (separator, *stretch)][1:]


@on_values("join", STRING, STRINGS, rest=STRINGS)
def _join(site: CallSite, separator: Value, *lists: Value) -> Value:
    elements = [element for each in lists for element in each.elements]
    if len(elements) == 1 and not elements[0].is_unset:
        return elements[0]
    pieces = _interleaved(([element] for element in elements), separator)
    return concatenate(site, pieces, (separator, *lists, *elements))


@on_values("split", STRING, STRING, unknowns=True)
def _split(site: CallSite, separator: Value, string: Value) -> Value:
    operands = (string, separator)
    if _is_opaque(string, separator):
        return site.unknown(*operands)
    mark = string_of(separator)
    # An unknown piece may well hold a comma or a slash, but hardly the line between two YAML documents.
    if string.is_unknown and "---" not in mark:
        return site.unknown(*operands)
    if not mark:
        site.spend(len(string_of(string)))
        return from_data(site, list(string_of(string)), site.computed(None, operands))
    rope = rope_of(site, string)
    site.spend(rope.string.count(mark) * 2)
    return regrouped(site, [concatenate(site, pieces, operands) for pieces in rope.between(mark)], operands, "list")


def _substitute(site: CallSite, string: Value, old: str, new: Value, operands: tuple[Value, ...]) -> Value:
    rope = rope_of(site, string)
    if not (count := rope.string.count(old)) and not string.is_unknown:
        return string
    site.spend(count * 2)
    if not old:
        return concatenate(
            site, _interleaved([[], *(rope.pieces_in(n, n + 1) for n in range(count - 1)), []], new), operands
        )
    return concatenate(site, _interleaved(rope.between(old), new), operands)


@on_values("replace", STRING, STRING, STRING, unknowns=True)
def _replace(site: CallSite, string: Value, old: Value, new: Value) -> Value:
    operands = (string, old, new)
    if _is_opaque(string, old):
        return site.unknown(*operands)
    search = string_of(old)
    if len(search) < 2 or not search[0] == search[-1] == "/":
        return _substitute(site, string, search, new, operands)
    if string.is_unknown or new.is_unknown:
        return site.unknown(*operands)
    return concatenate(site, replace_matches(site, rope_of(site, string), search[1:-1], new), operands)


@on_values("indent", NUMBER, STRING, unknowns=True)
def _indent(site: CallSite, width: Value, string: Value) -> Value:
    if _is_opaque(string, width):
        return site.unknown(string, width)
    if (spaces := integer_of(width)) < 0:
        raise Invalid("the width is negative")
    site.reserve(spaces)
    return _substitute(site, string, "\n", site.computed("\n" + " " * spaces, (string,)), (string, width))


def _trimmer(name: str, bounds: Callable[..., tuple[int, int]], arity: int) -> None:
    @on_values(name, *[STRING] * arity, unknowns=True)
    def trim(site: CallSite, string: Value, *others: Value) -> Value:
        if _is_opaque(string, *others):
            return site.unknown(string, *others)
        rope = rope_of(site, string)
        start, end = bounds(rope.string, *map(string_of, others))
        if end - start == len(rope.string):
            return string
        return concatenate(site, rope.pieces_in(start, end), (string, *others))


def _stripped(text: str, characters: str = _SPACE) -> tuple[int, int]:
    return len(text) - len(text.lstrip(characters)), len(text.rstrip(characters))


_trimmer("trimspace", _stripped, 1)
_trimmer("trim", _stripped, 2)
_trimmer("chomp", lambda text: (0, len(text.rstrip("\r\n"))), 1)
_trimmer("trimprefix", lambda text, prefix: (len(text) - len(text.removeprefix(prefix)), len(text)), 2)
_trimmer("trimsuffix", lambda text, suffix: (0, len(text.removesuffix(suffix))), 2)


def _tester(name: str, test: Callable[[str, str], bool], edge: int | None) -> None:
    """`edge` is the index of the known fragment that can rule out a match: the first or the last."""

    @on_values(name, STRING, STRING, unknowns=True)
    def check(site: CallSite, string: Value, sought: Value) -> Value:
        if sought.text is not None and is_none_of(string, [sought.text]):
            return site.computed(False, (string, sought))
        if _is_opaque(string, sought):
            return site.unknown(string, sought)
        text, wanted = string.known_text, string_of(sought)
        found = test(text, wanted)
        if string.is_unknown and not found and (edge is None or test(wanted, text.split(HOLE)[edge])):
            return site.unknown(string, sought)
        return site.computed(found, (string, sought))


_tester("startswith", str.startswith, 0)
_tester("endswith", str.endswith, -1)
_tester("strcontains", str.__contains__, None)


def _recased(text: str, change: Callable[[str], str]) -> str:
    """Go changes one character for one, where Python makes two of some."""
    if text.isascii():
        return change(text)
    return text.translate({ord(old): new for old in set(text) if len(new := change(old)) == 1})


@on_data("lower", STRING, keeps_present=True)
def _lower(text: str) -> str:
    return _recased(text, str.lower)


@on_data("upper", STRING, keeps_present=True)
def _upper(text: str) -> str:
    return _recased(text, str.upper)


@on_data("title", STRING, keeps_present=True)
def _title(text: str) -> str:
    return re.sub(r"(?<!\w)\w", lambda match: _recased(match[0], str.title), text)


@on_data("strrev", STRING, keeps_present=True)
def _strrev(text: str) -> str:
    return "".join(graphemes(text)[::-1])


@on_data("substr", STRING, NUMBER, NUMBER)
def _substr(text: str, offset: Number, length: Number) -> str:
    rest = graphemes(text)[whole(offset) :]
    return "".join(rest if whole(length) < 0 else rest[: whole(length)])
