"""Terraform addresses and references, taken apart."""

from __future__ import annotations

from functools import lru_cache

import msgspec

from checker.common.patterns import regex

Step = int | str
Key = int | str | None

_STEP = regex(r'\[(\d{1,18})\]|\[("(?:[^"\\]|\\.)*")\]|([^.\[]+)')
_MODULE = regex(r'module\.([^.\[]+)(\[(?:\d{1,18}|"(?:[^"\\]|\\.)*")\])?(?:\.|$)')


def steps(reference: str) -> list[Step]:
    """`a.b["c"][0]` is a, b, c and 0."""
    return [
        int(number) if number else _unquote(text) if text else name for number, text, name in _STEP.findall(reference)
    ]


@lru_cache(maxsize=4096)
def split_modules(address: str) -> tuple[tuple[tuple[str, Key], ...], str]:
    """The name and key of each module call at the start of an address, and what follows them."""
    calls: list[tuple[str, Key]] = []
    position = 0
    while call := _MODULE.match(address, position):
        calls.append((call[1], steps(call[2])[0] if call[2] else None))
        position = call.end()
    return tuple(calls), address[position:]


def within(module: str, address: str) -> str:
    return f"{module}.{address}" if module else address


def is_local(source: str) -> bool:
    """Whether a module's source is a folder beside its caller."""
    return source.startswith(("./", "../", ".\\", "..\\")) or source in (".", "..")


def _unquote(text: str) -> str:
    try:
        return msgspec.json.decode(text, type=str).replace("$${", "${").replace("%%{", "%{")
    except (msgspec.DecodeError, UnicodeError):
        return text[1:-1]
