"""Values as JSON and YAML text, in pieces that keep each value's place. An unknown is a piece of its own."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator

from checker.graph import Value
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.scalars import string_of
from checker.terraform.language.strings import rope_of

_JSON_EXTRA = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}
_YAML_NAMED = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\u2028\u2029', '0abtnvfre"\\NLP', strict=True))
_YAML_ESCAPED = '[\0-\x1f"\\\\\x7f-\x9f\u2028\u2029\ufeff\ufffe-\U0010ffff]'
_NO_BLOCK = "[\0-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe-\U0010ffff]| \n| \\Z"
_YAML_WIDTH = 80


def _piece(text: str, source: Value) -> Value:
    return Value(text, source.key or source.span, source.default_of, sensitive=source.sensitive)


def _scalar(text: str, source: Value) -> Value:
    return Value(text, source.span, source.default_of, source.refs, source.sensitive)


def _bare(value: Value) -> Value:
    return _scalar("null" if value.is_unset else string_of(value), value)


def _vague(site: CallSite, value: Value, quote: Callable[[str], str]) -> Iterator[Value]:
    """An unknown, or a quoted string around its unknown pieces."""
    if not value.parts:
        yield value
        return
    rope = rope_of(site, value)
    yield _scalar('"', value)
    for leaf in rope.pieces_in(0, len(rope.string)):
        yield leaf if leaf.is_unknown else _scalar(quote(string_of(leaf))[1:-1], leaf)
    yield _scalar('"', value)


def json_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).translate(_JSON_EXTRA)


def json_pieces(site: CallSite, value: Value) -> list[Value]:
    site.spend(site.size(site.bounded(value)))
    return list(_json(site, value))


def _json(site: CallSite, value: Value) -> Iterator[Value]:
    data = value.data
    if isinstance(data, list):
        yield _piece("[", value)
        for position, element in enumerate(data):
            if position:
                yield _piece(",", value)
            yield from _json(site, element)
        yield _piece("]", value)
    elif isinstance(data, dict):
        yield _piece("{", value)
        for position, name in enumerate(sorted(data)):
            site.reserve(len(name))
            yield _piece(f"{',' * bool(position)}{json_string(name)}:", data[name])
            yield from _json(site, data[name])
        yield _piece("}", value)
    elif value.is_unknown:
        yield from _vague(site, value, json_string)
    else:
        yield _scalar(json_string(data), value) if isinstance(data, str) else _bare(value)


def yaml_pieces(site: CallSite, value: Value) -> list[Value]:
    site.spend(site.size(site.bounded(value)))
    pieces = list(_yaml(site, value, indent=0, column=0))
    if value.is_unset or isinstance(value.data, int | float):
        pieces.append(_piece("...\n", value))
    return pieces


def _yaml(site: CallSite, value: Value, *, indent: int, column: int) -> Iterator[Value]:
    """From the cursor, which is at `column`, to the end of the value's last line."""
    data, margin = value.data, " " * indent
    if isinstance(data, list) and data:
        for position, element in enumerate(data):
            yield _piece(f"{margin * bool(position)}- ", element)
            yield from _yaml(site, element, indent=indent + 2, column=indent + 2)
    elif isinstance(data, dict) and data:
        for position, name in enumerate(sorted(data)):
            site.reserve(len(name))
            entry, key = data[name], _yaml_string(name) + ":"
            inner = indent if entry.elements else indent + 2
            gap = "\n" + " " * inner if isinstance(entry.data, list | dict) and entry.data else " "
            yield _piece(margin * bool(position) + key + gap, entry)
            yield from _yaml(site, entry, indent=inner, column=indent + len(key) + 1)
    elif isinstance(data, str) and "\n" in data and not re.search(_NO_BLOCK, data):
        yield from _block(site, value, " " * max(indent, 2))
    else:
        if isinstance(data, list | dict):
            yield _piece(str(data), value)
        elif isinstance(data, str):
            yield _scalar(_folded(site, _yaml_string(data), max(indent, 2), column), value)
        else:
            yield from _vague(site, value, _yaml_string) if value.is_unknown else (_bare(value),)
        yield _piece("\n", value)


def _yaml_string(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        numeric = f"x{code:02X}" if code < 0x100 else f"u{code:04X}" if code < 0x10000 else f"U{code:08X}"
        return "\\" + _YAML_NAMED.get(match[0], numeric)

    return '"' + re.sub(_YAML_ESCAPED, escape, text) + '"'


def _folded(site: CallSite, quoted: str, indent: int, column: int) -> str:
    """A quoted string, broken at the first space past the width of each line."""
    lines, start = [], 0
    for space in re.finditer('(?<=[^ ]) (?!"\\Z)', quoted):
        if space.start() > 1 and column + space.start() - start > _YAML_WIDTH:
            site.spend(1 + indent // 64)
            guard = "\\" if quoted[space.end()] == " " else ""
            lines.append(f"{quoted[start : space.start()]}\n{' ' * indent}{guard}")
            start, column = space.end(), indent + len(guard)
    return "".join(lines) + quoted[start:]


def _block(site: CallSite, value: Value, margin: str) -> Iterator[Value]:
    rope = rope_of(site, value)
    text = rope.string
    site.spend(text.count("\n"))
    chomping = "-" if not text.endswith("\n") else "+" if text == "\n" or text.endswith("\n\n") else ""
    indentation = "2" if text[0] in " \n" else ""
    yield _scalar(f"|{indentation}{chomping}\n", value)
    for line in re.finditer(".+\n?|\n", text):
        if line[0] != "\n":
            yield _piece(margin, value)
        yield from rope.pieces_in(*line.span())
    if chomping == "-":
        yield _piece("\n", value)
