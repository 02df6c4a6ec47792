"""Makes a node for each rule of python-hcl2's grammar, as the parser reduces it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec.structs import astuple

from checker.graph import SourceFile, Span
from checker.inputs import limits
from checker.terraform.syntax import errors, literals, nodes, templates, traversals
from checker.terraform.syntax.lexer import Token
from checker.terraform.syntax.nodes import Attribute, Block, Body, Expression
from checker.terraform.syntax.templates import Tag
from checker.terraform.syntax.traversals import Step

Parts = list[Any]
Reducer = Callable[["Builder", Parts], Any]

_WRAPPER_RULES = frozenset(
    {"_attribute_name", "identifier", "keyword", "literal_value", "string_part", "object_elem_key", "index"}
    | {"expression", "or_expr", "and_expr", "eq_expr", "rel_expr", "add_expr", "mul_expr", "unary_expr"}
    | {"binary_operator", "float_lit", "heredoc_template", "heredoc_template_trim"}
)
"""Rules that only pass their single child through. The lexer never gives the terminals of the last three."""
_EXPRESSIONS = frozenset(Expression.__subclasses__())


class GrammarError(Exception):
    """The installed python-hcl2 has a grammar that this parser was not written for."""

    def __init__(self, rule: str, parts: list[str]) -> None:
        super().__init__(
            f"python-hcl2's grammar has a rule that hopcheck does not know ({rule}: {' '.join(parts)}); "
            "install the version of python-hcl2 that hopcheck requires"
        )


def reducer_for(rule: str, parts: list[str]) -> Reducer | None:
    """None for a rule that only passes its child through. Lark starts the names of `*` and `+` rules with `__`."""
    if rule.startswith("__"):
        return _extend if parts[0] == rule else _keep
    if rule == "expr_term" and parts[0] == "LPAR":
        return Builder.parentheses
    if rule == "expr_term" and parts == ["identifier"]:
        return Builder.name
    if (rule == "expr_term" or rule in _WRAPPER_RULES) and len(parts) == 1:
        return None
    reduce: Reducer | None = vars(Builder).get(rule)
    if reduce is None:
        raise GrammarError(rule, parts)
    for at, part in enumerate(parts):
        if part.startswith("__"):
            return lambda builder, values: reduce(builder, [*values[:at], *values[at], *values[at + 1 :]])
    return reduce


def _keep(_: Builder, parts: Parts) -> Parts:
    return parts


def _extend(_: Builder, parts: Parts) -> Any:
    parts[0] += parts[1:]
    return parts[0]


def check_depth(expression: Expression) -> None:
    """Chains such as `a + a + ...` make a deep tree without brackets, and trees are evaluated by recursion."""
    if expression.span.end - expression.span.start <= limits.NESTING:
        return
    level = [expression]
    for _ in range(limits.NESTING + 1):
        fields = [field for node in level for field in astuple(node)]
        for field in fields:
            if type(field) is tuple:
                fields += field
        if not (level := [field for field in fields if type(field) in _EXPRESSIONS]):
            return
    raise errors.too_deep(level[0].span)


def body_of(attributes: list[Attribute], blocks: list[Block]) -> Body:
    named: dict[str, Attribute] = {}
    for attribute in attributes:
        if (first := named.setdefault(attribute.name, attribute)) is not attribute:
            raise errors.set_twice(attribute.name, first.span, attribute.span)
    return Body(named, blocks)


class Builder:
    """A method has the name of its rule and gets the rule's parts, punctuation included."""

    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._splats: dict[Span, tuple[Expression, list[Step]]] = {}

    def _span(self, first: Token | Span, last: Token | Span) -> Span:
        return Span(self._source, first.start, last.end)

    def body(self, parts: Parts) -> Body:
        attributes = [part for part in parts if type(part) is Attribute]
        return body_of(attributes, [part for part in parts if type(part) is Block])

    def attribute(self, parts: Parts) -> Attribute:
        name, _, expression = parts
        check_depth(expression)
        return Attribute(name.value, expression, self._span(name, expression.span))

    def block(self, parts: Parts) -> Block:
        kind, *labels, _, body, closer = parts
        for label in labels:
            if not isinstance(label, Token):
                raise errors.invalid(label.span, "a block's label cannot be a template")
        return Block(kind.value, tuple(label.value for label in labels), self._span(kind, closer), lambda: body)

    def name(self, parts: Parts) -> Expression:
        token = parts[0]
        span = Span(self._source, token.start, token.end)
        if token.value in literals.CONSTANTS:
            return nodes.Literal(span, literals.CONSTANTS[token.value])
        return nodes.Name(span, token.value)

    def int_lit(self, parts: Parts) -> Expression:
        """Every number comes as this terminal."""
        span = self._span(parts[0], parts[0])
        return nodes.Literal(span, literals.number(parts[0].value, span))

    def template_string(self, parts: Parts) -> Expression:
        """A string with nothing interpolated comes as this one terminal."""
        return nodes.Literal(self._span(parts[0], parts[0]), parts[0].value)

    def parentheses(self, parts: Parts) -> Expression:
        return nodes.Parentheses(self._span(parts[0], parts[2]), parts[1])

    def conditional(self, parts: Parts) -> Expression:
        condition, _, then, _, otherwise = parts
        return nodes.Conditional(self._span(condition.span, otherwise.span), condition, then, otherwise)

    def binary_op(self, parts: Parts) -> Expression:
        left, (operator, right) = parts
        return nodes.Binary(self._span(left.span, right.span), operator.value, left, right)

    def unary_op(self, parts: Parts) -> Expression:
        run = parts[0]
        operand: Expression = parts[1]
        for start, operator in reversed(list(enumerate(run.value, run.start))):
            if operator in "!-":
                operand = nodes.Unary(Span(self._source, start, operand.span.end), operator, operand)
        return operand

    def tuple(self, parts: Parts) -> Expression:
        return nodes.Tuple(self._span(parts[0], parts[-1]), tuple(parts[1:-1:2]))

    def object(self, parts: Parts) -> Expression:
        for separator in parts[2:-1:2]:
            if type(separator) is not Token:
                raise errors.invalid(separator[0].span, "a comma or a new line is missing before this key")
        return nodes.Object(self._span(parts[0], parts[-1]), tuple(parts[1:-1:2]))

    def object_elem(self, parts: Parts) -> Any:
        key, _, value = parts
        if type(key) is nodes.Name:
            key = nodes.Literal(key.span, key.name)
        elif type(key) is nodes.Literal and key.span.text in literals.CONSTANTS:
            key = nodes.Literal(key.span, key.span.text)
        return key, value

    def arguments(self, parts: Parts) -> Parts:
        return parts

    binary_term = arguments

    def function_call(self, parts: Parts) -> Expression:
        name, arguments = parts[0], parts[2] if len(parts) == 4 else []
        expands = any(mark.kind == "ELLIPSIS" for mark in arguments[1::2])
        return nodes.Call(self._span(name, parts[-1]), name.value, tuple(arguments[::2]), expands)

    def get_attr(self, parts: Parts) -> Step:
        return Step(".", parts[1].value, parts[1].end)

    def short_index(self, parts: Parts) -> Step:
        return Step(".", self.int_lit(parts[1:]), parts[1].end)

    def braces_index(self, parts: Parts) -> Step:
        return Step("[", parts[1], parts[2].end)

    def get_attr_expr_term(self, parts: Parts) -> Expression:
        return traversals.take(parts[0], parts[1])

    index_expr_term = get_attr_expr_term

    def attr_splat(self, parts: Parts) -> list[Step]:
        return [Step(".*", "", parts[0].end), *parts[1:]]

    def full_splat(self, parts: Parts) -> list[Step]:
        return [Step("[*]", "", parts[0].end), *parts[1:]]

    def full_splat_expr_term(self, parts: Parts) -> Expression:
        """The grammar ends a splat at the next one, where HCL nests them, so the earlier steps are taken again."""
        target, earlier = self._splats.pop(parts[0].span, (parts[0], []))
        steps = earlier + parts[1]
        if len(steps) > limits.NESTING:
            raise errors.too_deep(target.span)
        expression = traversals.follow(target, steps)
        self._splats[expression.span] = target, steps
        return expression

    attr_splat_expr_term = full_splat_expr_term

    def for_intro(self, parts: Parts) -> Any:
        """`for key, value in collection` and one more token."""
        return parts[1].value if len(parts) == 7 else None, parts[-4].value, parts[-2]

    def for_cond(self, parts: Parts) -> Any:
        return parts[1]

    def for_tuple_expr(self, parts: Parts) -> Expression:
        opener, (key_name, value_name, collection), value, *rest, closer = parts
        condition = rest[0] if rest else None
        return nodes.For(self._span(opener, closer), key_name, value_name, collection, None, value, condition)

    def for_object_expr(self, parts: Parts) -> Expression:
        opener, (key_name, value_name, collection), key, _, value, *rest, closer = parts
        condition = rest.pop() if rest and isinstance(rest[-1], Expression) else None
        return nodes.For(
            self._span(opener, closer), key_name, value_name, collection, key, value, condition, bool(rest)
        )

    def string(self, parts: Parts) -> Expression:
        return templates.assemble(self._span(parts[0], parts[-1]), parts[0].value, parts[1:-1])

    def _tag(self, parts: Parts, keyword: str, *content: Any) -> Tag:
        opener, closer = parts[0], parts[-1]
        return Tag(keyword, self._span(opener, closer), "~" in opener.value, "~" in closer.value, *content)

    def interpolation(self, parts: Parts) -> Tag:
        return self._tag(parts, "", parts[1])

    def template_if_start(self, parts: Parts) -> Tag:
        return self._tag(parts, "if", parts[2])

    def template_for_start(self, parts: Parts) -> Tag:
        key_name, value_name, collection = self.for_intro(parts[1:])
        return self._tag(parts, "for", collection, key_name, value_name)

    def template_else(self, parts: Parts) -> Tag:
        return self._tag(parts, parts[1].value)

    template_endif = template_endfor = template_else
