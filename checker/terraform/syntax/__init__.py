"""HCL, in native and JSON syntax, as the tree of `nodes`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import wraps
from typing import TypeVar

from checker.graph import SourceFile, Span
from checker.terraform.syntax import json_body, outline, parser
from checker.terraform.syntax.nodes import Block, Body, Expression, Literal, Template

__all__ = ["attribute_names", "parse_expression", "parse_file", "parse_part", "parse_template", "peek_attribute"]

_Tree = TypeVar("_Tree")


def _once_per_source(parse: Callable[[SourceFile], _Tree]) -> Callable[[SourceFile], _Tree]:
    """The tree is kept on the file itself, so an edited file, being a new object, is parsed anew."""
    key = f"_{parse.__name__}"

    @wraps(parse)
    def cached(source: SourceFile) -> _Tree:
        if (tree := getattr(source, key, None)) is None:
            setattr(source, key, tree := parse(source))
        return tree

    return cached


@_once_per_source
def parse_file(source: SourceFile) -> Body:
    """The attributes and blocks of a file. An error inside a block may be raised only when its body is read."""
    if source.is_json:
        return json_body.parse_file(source)
    return outline.parse_outline(Span(source, 0, len(source.text)))


def parse_part(text: Span) -> Body:
    """A whole file, or a file's text that stands inside another, as in a heredoc."""
    if (text.start, text.end) == (0, len(text.file.text)):
        return parse_file(text.file)
    return outline.parse_outline(text)


@_once_per_source
def parse_template(source: SourceFile) -> Template:
    """A whole file as `templatefile` reads it."""
    return parser.parse_template(source)


def parse_expression(source: SourceFile) -> Expression:
    """A text that is one expression, such as the value of `--var`."""
    return parser.parse_expression(source)


def peek_attribute(block: Block, name: str) -> str | None:
    """The value of a block's own attribute if it is a literal string, without parsing the block."""
    if block.span.file.is_json:
        attribute = block.body.attributes.get(name)
        literal = attribute.expression if attribute else None
        return literal.value if isinstance(literal, Literal) and isinstance(literal.value, str) else None
    return outline.peek_attribute(block, name)


def attribute_names(block: Block) -> Collection[str]:
    """The names of a block's own attributes, in order, without parsing the block."""
    if block.attribute_starts is not None:
        return block.attribute_starts.keys()
    if block.span.file.is_json:
        return block.body.attributes.keys()
    return outline.attribute_starts(block).keys()
