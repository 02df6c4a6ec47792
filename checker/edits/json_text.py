"""Edits in Terraform's JSON syntax, laid out as the text around them is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from checker.edits import NoPatchError
from checker.edits.changes import Edit, indentation, starts_line
from checker.edits.values import NewValue, as_json, quoted
from checker.graph import InputError, SourceFile, Span, Value
from checker.inputs.yaml_text import documents, file_text
from checker.terraform.syntax.nodes import Block, Object, Tuple

ItemWriter = Callable[[str | None, str], list[str]]
"""The new items, given their indentation (None on one line) and one level of it."""


def insert(container: Span, write_items: ItemWriter) -> Edit:
    """Adds items at the end of a bracketed map or list."""
    source = container.file
    closing = Span(source, container.end - 1, container.end)
    last = container.start + len(source.text[container.start : closing.start].rstrip())
    comma = "" if source.text[last - 1] in "{[," else ","
    if not starts_line(closing):
        return Edit(Span(source, last, last), (", " if comma else "") + ", ".join(write_items(None, "")))
    outer = indentation(closing)
    inner = indentation(Span(source, last, last)) if comma else outer + "  "
    lines = ",\n".join(inner + item for item in write_items(inner, inner.removeprefix(outer) or "  "))
    return Edit(Span(source, last, last), f"{comma}\n{lines}")


def entry_items(entries: Mapping[str, NewValue], *, templates: bool) -> ItemWriter:
    return lambda indent, unit: [
        f"{quoted(name)}: {as_json(value, indent, unit, templates=templates)}" for name, value in entries.items()
    ]


def _has_templates(span: Span) -> bool:
    return not span.file.path.name.endswith(".tfvars.json")


def add(holder: Block | Object, entries: Mapping[str, NewValue]) -> list[Edit]:
    return [insert(holder.span, entry_items(entries, templates=_has_templates(holder.span)))]


def append(target: Tuple, values: Sequence[NewValue]) -> list[Edit]:
    templates = _has_templates(target.span)
    return [insert(target.span, lambda indent, unit: [as_json(v, indent, unit, templates=templates) for v in values])]


def replace(span: Span, value: NewValue) -> Edit:
    return Edit(span, as_json(value, None, templates=_has_templates(span)))


def remove(span: Span) -> Edit:
    """With the comma before it, or after it if it is the first."""
    source = span.file
    if span.text.startswith('"') and span.text.split(":", 1)[-1].lstrip()[:1] == "[" and not span.text.endswith("]"):
        closing = re.compile(r"\s*\]").match(source.text, span.end)  # a block written as a list of one
        span = Span(source, span.start, closing.end() if closing else span.end)
    start = span.start
    while start and source.text[start - 1].isspace():
        start -= 1
    if source.text[start - 1] == ",":
        return Edit(Span(source, start - 1, span.end), "")
    comma = re.compile(r"\s*,").match(source.text, span.end)
    return Edit(Span(source, start, comma.end() if comma else span.end), "")


def declare(source: SourceFile, blocks: Mapping[str, NewValue]) -> Iterator[Edit]:
    try:
        (document,) = documents(file_text(source))
    except (InputError, ValueError):
        raise NoPatchError("hopcheck cannot edit JSON that is laid out like this file") from None
    yield from _merge_into(document, blocks)


def _merge_into(mapping: Value, entries: Mapping[str, NewValue]) -> Iterator[Edit]:
    mapping = mapping.elements[-1] if mapping.elements else mapping
    for name, value in entries.items():
        if name in mapping.entries and isinstance(value, Mapping):
            yield from _merge_into(mapping.at(name), value)
    missing = {name: value for name, value in entries.items() if name not in mapping.entries}
    if missing and mapping.span:
        yield insert(mapping.span, entry_items(missing, templates=True))
