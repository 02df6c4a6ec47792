"""The syntax trees of one file, and the keys and references that they show."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from checker.graph import InputError, SourceFile, Span
from checker.graph.span import Syntax, WrittenKey, WrittenReference
from checker.terraform.syntax import json_body, nodes, outline, parser
from checker.terraform.syntax.nodes import Attribute, Body, Expression, Statement


def syntax_of(source: SourceFile) -> HclSyntax:
    """It is kept on the file, so an edited copy is parsed anew."""
    if not isinstance(source.syntax, HclSyntax):
        source.syntax = HclSyntax(source)
    return source.syntax


class HclSyntax(Syntax):
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._bodies: dict[Span, Body] = {}
        """The whole file's, and that of each heredoc from which Terragrunt generates a file."""
        self._keys: dict[Statement, dict[int, WrittenKey]] = {}
        """For each top-level statement, its keys by the offset of their values."""

    def body(self, text: Span) -> Body:
        if text not in self._bodies:
            self._bodies[text] = json_body.parse_file(text.file) if text.file.is_json else outline.parse_outline(text)
        return self._bodies[text]

    @cached_property
    def template(self) -> nodes.Template:
        template = parser.expression_from(self._source.whole, parser.template_tokens(self._source))
        assert isinstance(template, nodes.Template)
        return template

    def keys(self, within: Span) -> list[WrittenKey]:
        found = (key for keys in self._keys_near(within) for key in keys.values() if within.covers(key.span))
        return sorted(found, key=lambda key: (key.depth, key.span.start))

    def key_of(self, value: Span) -> WrittenKey | None:
        return next((keys[value.start] for keys in self._keys_near(value) if value.start in keys), None)

    def references(self, within: Span) -> list[WrittenReference]:
        longest: dict[int, WrittenReference] = {}
        for expression in self._expressions(within, ""):
            if name := _reference_name(expression):
                longest.setdefault(expression.span.start, WrittenReference(name, expression.span))
        return list(longest.values())

    def reads(self, within: Span, key: str) -> list[Span]:
        return [expression.span for expression in self._expressions(within, key) if _may_read(expression, key)]

    def declares_variable(self, name: str) -> bool:
        return any(block.labels == (name,) for body in self._bodies.values() for block in body.blocks_of("variable"))

    def _expressions(self, within: Span, word: str) -> Iterator[Expression]:
        for statement in self._statements(within):
            yield from (each for each in nodes.walk_statement(statement, word) if within.covers(each.span))

    def _keys_near(self, span: Span) -> Iterator[dict[int, WrittenKey]]:
        for statement in self._statements(span):
            if statement not in self._keys:
                self._keys[statement] = dict(_keys_of(statement, 0))
            yield self._keys[statement]

    def _statements(self, span: Span) -> Iterator[Statement]:
        """The top-level statements that overlap a span. No other block is parsed."""
        for statements in (body.statements for body in self._bodies.values()):
            first = bisect_right(statements, span.start, key=lambda each: each.span.end)
            yield from statements[first : bisect_left(statements, span.end, key=lambda each: each.span.start)]


def _keys_of(statement: Statement, depth: int) -> Iterator[tuple[int, WrittenKey]]:
    if isinstance(statement, Attribute):
        yield _key(statement.name, statement.span, statement.expression.span, depth)
        yield from _keys_in(statement.expression, depth + 1)
        return
    if depth and not statement.labels:
        yield _key(statement.kind, statement.span, statement.span, depth)
    with suppress(InputError):  # a broken block has no keys
        for inner in statement.body.statements:
            yield from _keys_of(inner, depth + 1)


def _keys_in(expression: Expression, depth: int) -> Iterator[tuple[int, WrittenKey]]:
    if isinstance(expression, nodes.Object):
        for key, value in expression.items:
            yield _key(str(key.value) if isinstance(key, nodes.Literal) else "", key.span, value.span, depth)
            yield from _keys_in(value, depth + 1)
    elif not isinstance(expression, nodes.Literal):
        for child in nodes.children(expression):
            yield from _keys_in(child, depth)


def _key(name: str, written: Span, value: Span, depth: int) -> tuple[int, WrittenKey]:
    file = written.file
    start = written.start + file.text.startswith('"', written.start)
    entry = Span(file, written.start, value.end)
    return value.start, WrittenKey(name, Span(file, start, start + len(name)), entry, depth)


def _reference_name(expression: Expression) -> str:
    match expression:
        case nodes.Name(name=name):
            return name
        case nodes.Index(target=target):
            return _reference_name(target)
        case nodes.GetAttribute(target=target, name=name) if start := _reference_name(target):
            return f"{start}.{name}"
    return ""


def _may_read(expression: Expression, key: str) -> bool:
    match expression:
        case nodes.GetAttribute(target=target, name=name):
            return name == key and nodes.dotted_name(target) not in ("var", "local")
        case nodes.Splat(steps=steps):
            return any(getattr(step, "value", step) == key for step in steps)
        case nodes.Index() | nodes.Call() | nodes.Tuple():
            return any(isinstance(each, nodes.Literal) and each.value == key for each in nodes.children(expression))
    return False
