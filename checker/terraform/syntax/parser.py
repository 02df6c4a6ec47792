"""Runs python-hcl2's grammar over the lexer's tokens."""

from __future__ import annotations

from functools import cache
from typing import Any

from checker.graph import SourceFile, Span
from checker.terraform.syntax import errors, grammar
from checker.terraform.syntax.builder import Builder, Reducer, check_depth, reducer_for
from checker.terraform.syntax.lexer import Lexer, Token
from checker.terraform.syntax.nodes import Body, Expression

_KEYWORDS = {word: word.upper() for word in ("for", "in", "if", "else", "endif", "endfor")}


def parse_body(span: Span, depth: int = 0) -> Body:
    """`depth` counts the braces around it."""
    lexer = Lexer(span.file, span.end)
    lexer.body(span.start, depth)
    body: Body = _parse(span, lexer.tokens, "body")
    return body


def expression_tokens(source: SourceFile) -> list[Token]:
    lexer = Lexer(source, len(source.text))
    lexer.expression(0)
    return lexer.tokens


def template_tokens(source: SourceFile) -> list[Token]:
    lexer = Lexer(source, len(source.text))
    lexer.template(0, "", 0)
    return lexer.tokens


def expression_from(span: Span, tokens: list[Token]) -> Expression:
    expression: Expression = _parse(span, tokens, "expression")
    check_depth(expression)
    return expression


@cache
def _machine() -> tuple[grammar.Tables, list[tuple[str, int, Reducer | None]]]:
    tables = grammar.load()
    return tables, [(symbol, len(parts), reducer_for(name, parts)) for symbol, name, parts in tables["rules"]]


@cache
def _past_renamings(below: int, symbol: str, kind: str) -> int:
    """The state after all the rules that only rename a value. An operand passes one for each level of precedence."""
    tables, rules = _machine()
    while True:
        state = tables["states"][below][symbol]
        action = tables["states"][state].get(kind, 0)
        if action >= 0 or rules[~action][2] is not None:
            return state
        symbol = rules[~action][0]


def _parse(span: Span, tokens: list[Token], start: str) -> Any:
    """The usual shift-reduce loop. Lark's own would need lark imported, which takes longer than most parses."""
    tables, rules = _machine()
    rows = tables["states"]
    state, last_state = tables["starts"][start]
    builder = Builder(span.file)
    states = [state]
    values: list[Any] = []
    for token in (*tokens, Token("$END", span.end, span.end)):
        kind = token.kind
        if ends_line := kind == "END_OF_LINE":
            kind = "NAME"  # the grammar has no line ends, so this is read as the name that begins the next statement
        while True:
            action = rows[state].get(kind)
            if action is None:
                if kind == "$END" and state == last_state:
                    return values[0]
                if kind != "NAME" or token.value not in _KEYWORDS:
                    raise errors.unexpected(Span(span.file, token.start, token.end))
                kind = _KEYWORDS[token.value]
            elif action >= 0:
                break
            else:
                symbol, size, reduce = rules[~action]
                if reduce is None:
                    state = states[-1] = _past_renamings(states[-2], symbol, kind)
                    continue
                if size == 1:
                    values[-1] = reduce(builder, values[-1:])
                    state = states[-1] = rows[states[-2]][symbol]
                    continue
                first = len(values) - size
                values[first:] = (reduce(builder, values[first:]),)
                state = rows[states[first]][symbol]
                states[first + 1 :] = (state,)
        if not ends_line:
            states.append(state := action)
            values.append(token)
        elif "attribute" not in rows[state]:
            raise errors.unexpected(Span(span.file, token.start, token.end))
    raise AssertionError("the end of the text is never shifted")
