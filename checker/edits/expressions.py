"""Reads HCL expressions that a fix copies, and fits them into new code."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from checker.edits.hcl_text import moved
from checker.edits.values import Code
from checker.graph import SourceFile
from checker.terraform.syntax import parse_expression
from checker.terraform.syntax.nodes import Block, Conditional, Expression, dotted_name, uses_name, walk


def parse_code(text: str) -> Expression:
    return parse_expression(SourceFile(Path(), f"{text}\n"))  # a heredoc needs its last line to end


def is_per_instance(expression: Expression) -> bool:
    """Whether it is valid only inside a block with `count` or `for_each`."""
    return uses_name(expression, "each", "count")


def with_references(code: str, new_names: Mapping[str, str]) -> str:
    """The code with some references, such as `each.key`, replaced."""
    for each in sorted(walk(parse_code(code)), key=lambda each: -each.span.start):
        if new := new_names.get(dotted_name(each)):
            code = code[: each.span.start] + new + code[each.span.end :]
    return code


def copied(block: Block, name: str) -> Code | None:
    """An argument's expression as it is written, without its comments."""
    attribute = block.body.attributes.get(name)
    return replace(moved(attribute.span, attribute.expression.span), above=(), beside="") if attribute else None


def operand(expression: Expression, text: str = "") -> str:
    """Its text, in parentheses if a comparison or a conditional would otherwise split it."""
    text = text or expression.span.text
    return f"({text})" if isinstance(expression, Conditional) else text


def loop_source(collection: str) -> str:
    """The `in` clause of a loop. `terraform fmt` takes `in` before a parenthesis for a function's name."""
    return f"in{collection}" if collection.startswith("(") else f"in {collection}"
