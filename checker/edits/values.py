"""What a fix writes, and its spelling in HCL, JSON and YAML. Names from the input stay text in each."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import TypeAlias, cast

from msgspec import Struct

from checker.common.patterns import regex
from checker.terraform.addresses import Key, Step

_IDENTIFIER = regex(r"[A-Za-z_][A-Za-z0-9_-]*")
_PLAIN_YAML = regex(r"[A-Za-z_][\w./-]*", re.ASCII)
_YAML_WORDS = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))}
"""Control characters, line separators and bidi controls, which JSON leaves as they are."""


class Code(Struct, frozen=True):
    """An HCL expression."""

    text: str
    json: str = ""
    """Its spelling in JSON syntax, when it was copied from there."""
    above: tuple[str, ...] = ()
    beside: str = ""
    """The comments above and beside it, which move with it."""


class NewBlock(Struct, frozen=True):
    """A block to write, with the comment lines above it."""

    entries: Mapping[str, NewValue]
    labels: tuple[str, ...] = ()
    above: tuple[str, ...] = ()


NewValue: TypeAlias = "bool | int | float | str | Code | NewBlock | Sequence[NewValue] | Mapping[str, NewValue] | None"


def nest(path: Sequence[Step], value: NewValue, *, blocks: bool = False) -> NewValue:
    """`value` at `path` in otherwise empty maps. With `blocks`, a name before a number is a block."""
    for position in reversed(range(len(path))):
        step = path[position]
        if isinstance(step, str):
            value = {step: value}
        else:
            value = NewBlock(value) if blocks and isinstance(value, Mapping) else [value]
    return value


def merged(first: NewValue, second: NewValue) -> NewValue:
    if (
        isinstance(first, NewBlock)
        and isinstance(second, NewBlock)
        and isinstance(both := merged(first.entries, second.entries), dict)
    ):
        return NewBlock(both, first.labels, first.above)
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return {**first, **{name: merged(first.get(name), value) for name, value in second.items()}}
    return second


def merge_all(maps: Iterable[NewValue]) -> dict[str, NewValue]:
    whole = reduce(merged, maps, cast("NewValue", {}))
    return whole if isinstance(whole, dict) else {}


def has_code(value: NewValue) -> bool:
    if isinstance(value, Mapping):
        return any(map(has_code, value.values()))
    return isinstance(value, Code) or (isinstance(value, list) and any(map(has_code, value)))


def quoted(text: str) -> str:
    """A JSON string, which YAML and, but for templates, HCL read the same way."""
    escaped = json.dumps(text, ensure_ascii=False).replace("\\\\", "\0")
    escaped = escaped.replace("\\b", "\\u0008").replace("\\f", "\\u000c").replace("\0", "\\\\")
    return escaped.translate(_ESCAPES)


def escape_templates(text: str) -> str:
    return text.replace("${", "$${").replace("%{", "%%{")


def is_one_of(selector: str, keys: Sequence[Key]) -> str:
    """The condition that picks some instances."""
    return f"{selector} == {inline(keys[0])}" if len(keys) == 1 else f"contains({inline(list(keys))}, {selector})"


def hcl_key(name: str) -> str:
    return name if _IDENTIFIER.fullmatch(name) and name not in ("for", "null", "true", "false") else inline(name)


def inline(value: NewValue) -> str:
    """HCL on one line."""
    if isinstance(value, Code):
        return value.text
    if isinstance(value, str):
        return escape_templates(quoted(value))
    if isinstance(value, NewBlock | Mapping):
        entries = value.entries if isinstance(value, NewBlock) else value
        return "{ " + ", ".join(f"{hcl_key(k)} = {inline(v)}" for k, v in entries.items()) + " }" if entries else "{}"
    return f"[{', '.join(map(inline, value))}]" if isinstance(value, Sequence) else json.dumps(value)


def hcl(value: NewValue, indent: str, unit: str = "  ") -> str:
    """HCL that starts in the middle of a line with this indentation. `=` signs are aligned later."""
    if isinstance(value, Mapping) and value:
        return "{\n" + "".join(hcl_lines(value, indent + unit, unit)) + indent + "}"
    if isinstance(value, list) and any(isinstance(element, Mapping) for element in value):
        return "[\n" + "".join(f"{indent}{unit}{inline(element)},\n" for element in value) + indent + "]"
    return inline(value)


def hcl_lines(entries: Mapping[str, NewValue], indent: str, unit: str = "  ") -> Iterator[str]:
    """Arguments and blocks, with a blank line around each block."""
    previous: NewValue = None
    for position, (name, value) in enumerate(entries.items()):
        if position and (isinstance(value, NewBlock) or isinstance(previous, NewBlock) or _is_meta(entries, position)):
            yield "\n"
        previous = value
        yield from (f"{indent}{comment}\n" for comment in getattr(value, "above", ()))
        if isinstance(value, NewBlock):
            header = " ".join((name, *map(inline, value.labels)))
            yield f"{indent}{header} {{\n{''.join(hcl_lines(value.entries, indent + unit, unit))}{indent}}}\n"
        else:
            beside = f" {value.beside}" if isinstance(value, Code) and value.beside else ""
            yield f"{indent}{hcl_key(name)} = {hcl(value, indent, unit)}{beside}\n"


def _is_meta(entries: Mapping[str, NewValue], position: int) -> bool:
    """Whether the meta-arguments end just before this entry."""
    names = list(entries)
    return names[position - 1] in _META and names[position] not in _META


_META = ("count", "for_each", "provider")


def as_json(value: NewValue, indent: str | None, unit: str = "  ", *, templates: bool = True) -> str:
    """JSON, on one line if `indent` is None. With `templates` it is Terraform's, whose strings are templates."""
    if isinstance(value, Code):
        return value.json or quoted(f"${{{inline(value)}}}")
    if isinstance(value, NewBlock):
        return as_json(nest(value.labels, value.entries), indent, unit)
    if isinstance(value, str):
        return quoted(escape_templates(value) if templates else value)
    if not isinstance(value, Mapping | Sequence):
        return json.dumps(value)
    deeper = None if indent is None else indent + unit
    if isinstance(value, Mapping):
        brackets = "{}"
        items = [f"{quoted(name)}: {as_json(v, deeper, unit, templates=templates)}" for name, v in value.items()]
    else:
        brackets, items = "[]", [as_json(element, deeper, unit, templates=templates) for element in value]
    if indent is None or not items:
        return brackets[0] + ", ".join(items) + brackets[1]
    return brackets[0] + "\n" + ",\n".join(f"{deeper}{item}" for item in items) + f"\n{indent}{brackets[1]}"


def yaml_inline(value: NewValue) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{yaml_inline(name)}: {yaml_inline(entry)}" for name, entry in value.items()) + "}"
    if isinstance(value, str):
        return value if _PLAIN_YAML.fullmatch(value) and value.lower() not in _YAML_WORDS else quoted(value)
    if isinstance(value, Sequence):
        return f"[{', '.join(map(yaml_inline, value))}]"
    return json.dumps(value)


def yaml_lines(value: NewValue, indent: str, unit: str = "  ") -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, entry in value.items():
            if isinstance(entry, Mapping | list) and entry:
                yield f"{indent}{yaml_inline(name)}:\n"
                yield from yaml_lines(entry, indent + unit, unit)
            else:
                yield f"{indent}{yaml_inline(name)}: {yaml_inline(entry)}\n"
    elif isinstance(value, list):
        for element in value:
            yield f"{indent}- " + "".join(yaml_lines(element, indent + "  ", unit)).lstrip()
    else:
        yield f"{indent}{yaml_inline(value)}\n"


def yaml(value: NewValue, indent: str = "") -> str:
    return "".join(yaml_lines(value, indent))
