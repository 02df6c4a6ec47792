"""Writes the text of a `hopcheck.toml`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from textwrap import wrap

Written = str | int | bool | Sequence["Written"] | Mapping[str, "Written"]
_WIDTH = 100


def comment(*sentences: str) -> str:
    lines = (line for text in sentences for line in wrap(_escaped(text), _WIDTH - 2, break_on_hyphens=False))
    return "".join(f"# {line}\n" for line in lines)


def table(name: str, reasons: Iterable[str], entries: Mapping[str, Written | None]) -> str:
    """One entry of an array of tables, under its reasons. A key without a value is left out."""
    lines = (f"{key} = {_value(value)}\n" for key, value in entries.items() if value is not None)
    return f"{comment(*reasons)}[[{name}]]\n{''.join(lines)}"


def commented_list(key: str, reasons: Mapping[str, str]) -> str:
    """A list of texts, each on a line with its reason."""
    lines = (f"  {_value(text)}, # {_escaped(reason)}\n" for text, reason in reasons.items())
    return f"{key} = [\n{''.join(lines)}]\n" if reasons else ""


def _value(value: Written) -> str:
    if isinstance(value, str):
        quoted = value.replace("\\", "\\\\").replace('"', '\\"')
        return f'"{_escaped(quoted)}"'
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_key(key)} = {_value(each)}' for key, each in value.items())} }}"
    return f"[{', '.join(map(_value, value))}]"


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _escaped(text: str) -> str:
    """No character may end a line, move a terminal's cursor, or start a command to a CI runner."""
    text = "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)
    return text.replace("##", "#\\u0023")
