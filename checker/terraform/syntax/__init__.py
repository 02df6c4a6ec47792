"""HCL, in native and JSON syntax, as the tree of `nodes`."""

from __future__ import annotations

from checker.graph import SourceFile, Span
from checker.terraform.syntax.nodes import Body, Expression, Template
from checker.terraform.syntax.parser import expression_from, expression_tokens
from checker.terraform.syntax.queries import syntax_of


def parse_file(source: SourceFile) -> Body:
    """The attributes and blocks of a file. An error inside a block may be raised only when its body is read."""
    return parse_part(source.whole)


def parse_part(text: Span) -> Body:
    """A whole file, or a heredoc that holds one."""
    return syntax_of(text.file).body(text)


def parse_template(source: SourceFile) -> Template:
    """A whole file as `templatefile` reads it."""
    return syntax_of(source).template


def parse_expression(source: SourceFile) -> Expression:
    """A text that is one expression, such as the value of `--var`."""
    return expression_from(source.whole, expression_tokens(source))
