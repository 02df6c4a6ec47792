"""The syntax tree of HCL, the same for native and JSON syntax. Every span is exact."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property

from msgspec import Struct
from msgspec.structs import astuple

from checker.graph import InputError, Span


class Expression(Struct, frozen=True, eq=False):
    span: Span


class Literal(Expression, frozen=True, eq=False):
    """A number, boolean or null, a one-line quoted string with nothing interpolated, or a bare object key."""

    value: bool | int | float | str | None


class Text(Expression, frozen=True, eq=False):
    """Literal text in a template, after escapes, strip markers and heredoc indentation.

    Wherever it can, `span.text == value`, so YAML in a template maps back to its lines. An indented heredoc
    therefore has one node for each line.
    """

    value: str


class Template(Expression, frozen=True, eq=False):
    """A quoted string, heredoc or template file. A lone interpolation yields its value unconverted."""

    parts: tuple[Expression, ...]


class TemplateIf(Expression, frozen=True, eq=False):
    condition: Expression
    then: tuple[Expression, ...]
    otherwise: tuple[Expression, ...]


class TemplateFor(Expression, frozen=True, eq=False):
    key_name: str | None
    value_name: str
    collection: Expression
    body: tuple[Expression, ...]


class Name(Expression, frozen=True, eq=False):
    name: str


class GetAttribute(Expression, frozen=True, eq=False):
    target: Expression
    name: str


class Index(Expression, frozen=True, eq=False):
    """`target[key]`, and the old form `target.0`."""

    target: Expression
    key: Expression


class Splat(Expression, frozen=True, eq=False):
    """`steps` are applied to each element: a string is an attribute, an expression an index."""

    target: Expression
    steps: tuple[str | Expression, ...]


class Call(Expression, frozen=True, eq=False):
    name: str
    """With its namespace, as in `provider::kubernetes::manifest_decode`."""
    arguments: tuple[Expression, ...]
    expand_last: bool = False


class Unary(Expression, frozen=True, eq=False):
    operator: str
    operand: Expression


class Binary(Expression, frozen=True, eq=False):
    operator: str
    left: Expression
    right: Expression


class Conditional(Expression, frozen=True, eq=False):
    condition: Expression
    then: Expression
    otherwise: Expression


class Parentheses(Expression, frozen=True, eq=False):
    inner: Expression


class Tuple(Expression, frozen=True, eq=False):
    elements: tuple[Expression, ...]


class Object(Expression, frozen=True, eq=False):
    items: tuple[tuple[Expression, Expression], ...]


class For(Expression, frozen=True, eq=False):
    """It makes an object when it has a `key`, else a tuple."""

    key_name: str | None
    value_name: str
    collection: Expression
    key: Expression | None
    value: Expression
    condition: Expression | None
    grouped: bool = False


class Attribute(Struct, frozen=True, eq=False):
    name: str
    expression: Expression
    span: Span
    """From its name to the end of its expression. A heredoc ends with its closing marker."""


class Body(Struct, frozen=True, eq=False, dict=True):
    attributes: dict[str, Attribute]
    blocks: list[Block]

    @cached_property
    def statements(self) -> list[Statement]:
        """In the order of the file."""
        statements: list[Statement] = [*self.attributes.values(), *self.blocks]
        return sorted(statements, key=lambda statement: statement.span.start)

    def blocks_of(self, kind: str) -> list[Block]:
        return [block for block in self.blocks if block.kind == kind]


class Block:
    """A block whose body is parsed when it is first read."""

    def __init__(self, kind: str, labels: tuple[str, ...], span: Span, parse: Callable[[], Body]) -> None:
        self.kind = kind
        self.labels = labels
        self.span = span
        """From its first word (in JSON, its last label) to just past its closing brace."""
        self._parse = parse

    @cached_property
    def body(self) -> Body:
        return self._parse()

    @property
    def attribute_names(self) -> Collection[str]:
        return self.body.attributes.keys()

    def literal(self, name: str) -> str | None:
        """The value of an attribute, if it is a literal string."""
        written = self.body.attributes[name].expression if name in self.body.attributes else None
        return written.value if isinstance(written, Literal) and isinstance(written.value, str) else None


Statement = Attribute | Block


def children(expression: Expression) -> list[Expression]:
    """The expressions directly inside one, in the order of its fields."""
    return list(_expressions_in(astuple(expression)))


def _expressions_in(fields: tuple[object, ...]) -> Iterator[Expression]:
    for field in fields:
        if isinstance(field, Expression):
            yield field
        elif isinstance(field, tuple):
            yield from _expressions_in(field)


def walk(expression: Expression) -> Iterator[Expression]:
    """An expression and all those inside it, parents first."""
    pending = [expression]
    while pending:
        yield (current := pending.pop())
        pending += reversed(children(current))


def walk_body(body: Body, word: str) -> Iterator[Expression]:
    """The expressions of the attributes that mention a word, as they come in the file. No other block is parsed."""
    for statement in body.statements:
        yield from walk_statement(statement, word)


def walk_statement(statement: Statement, word: str) -> Iterator[Expression]:
    if word not in statement.span.text:
        return
    if isinstance(statement, Attribute):
        yield from walk(statement.expression)
    else:
        with suppress(InputError):  # a broken block refers to nothing
            yield from walk_body(statement.body, word)


def dotted_name(expression: Expression) -> str:
    """Such as `var.size`. Empty for anything but a name and its attributes."""
    if isinstance(expression, GetAttribute):
        target = dotted_name(expression.target)
        return target and f"{target}.{expression.name}"
    return expression.name if isinstance(expression, Name) else ""


def references_to(body: Body, name: str) -> list[Expression]:
    """Each use of a dotted name, also as the start of a longer one."""
    return [each for each in walk_body(body, name) if dotted_name(each) == name]


def uses_name(expression: Expression, *names: str) -> bool:
    """Whether it holds a reference that starts with one of the names, such as `each` or `var`."""
    return any(isinstance(each, Name) and each.name in names for each in walk(expression))


def calls(expression: Expression, *functions: str) -> bool:
    return isinstance(expression, Call) and expression.name in functions


def enclosing(body: Body, span: Span) -> Iterator[Block | Attribute | Expression]:
    """The blocks, attributes and expressions that cover a span, the outermost first. No other block is parsed."""
    for attribute in body.attributes.values():
        if attribute.span.covers(span):
            yield attribute
            yield from (inner for inner in walk(attribute.expression) if inner.span.covers(span))
    for block in body.blocks:
        if block.span.covers(span):
            yield block
            yield from enclosing(block.body, span)
