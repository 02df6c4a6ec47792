"""HCL, in native and JSON syntax, as the tree of `nodes`."""

from __future__ import annotations

from collections.abc import Collection

from checker.graph import SourceFile, Span
from checker.terraform.syntax import json_body, outline
from checker.terraform.syntax.nodes import Block, Body
from checker.terraform.syntax.parser import parse_expression, parse_template
from checker.terraform.syntax.queries import HclSyntax

__all__ = ["attribute_names", "parse_expression", "parse_file", "parse_part", "parse_template", "peek_attribute"]


def parse_file(source: SourceFile) -> Body:
    """The attributes and blocks of a file. An error inside a block may be raised only when its body is read."""
    return parse_part(source.whole)


def parse_part(text: Span) -> Body:
    """A whole file, or a heredoc that holds one. The tree is kept on the file, so an edited copy is parsed anew."""
    source = text.file
    if not isinstance(source.syntax, HclSyntax):
        source.syntax = HclSyntax()
    bodies = source.syntax.bodies
    if text not in bodies:
        bodies[text] = json_body.parse_file(source) if source.is_json else outline.parse_outline(text)
    return bodies[text]


def peek_attribute(block: Block, name: str) -> str | None:
    return block.literal(name)


def attribute_names(block: Block) -> Collection[str]:
    return block.attribute_names
