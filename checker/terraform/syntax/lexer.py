"""Text to the terminals of python-hcl2's grammar.

Its own lexer misreads some valid HCL and leaves heredocs unparsed. Here, line ends and comments never reach the
parser, every word is a name until the parser needs a keyword, and a heredoc is spelled like a quoted string.
"""

from __future__ import annotations

import re

from msgspec import Struct

from checker.common.patterns import regex
from checker.graph import SourceFile, Span
from checker.inputs import limits
from checker.terraform.syntax import errors, literals
from checker.terraform.syntax.literals import BLANK_LINES, ESCAPE, GAP, LINE_COMMENT, LITERAL_STRING, NAME, WHITESPACE


class Token(Struct, gc=False):
    kind: str
    start: int
    end: int
    value: str = ""


_OPERATORS = {
    "==": "DOUBLE_EQ", "!=": "NEQ", "<": "LT", ">": "GT", "<=": "LEQ", ">=": "GEQ",
    "&&": "DOUBLE_AMP", "||": "DOUBLE_PIPE", "!": "NOT", "?": "QMARK", ":": "COLON",
    "+": "PLUS", "-": "MINUS", "*": "ASTERISK", "/": "SLASH", "%": "PERCENT",
    "=": "EQ", ",": "COMMA", ".": "DOT", "=>": "FOR_OBJECT_ARROW", "...": "ELLIPSIS", "::": "COLONS",
}  # fmt: skip
_BRACKETS = {"(": "LPAR", ")": "RPAR", "[": "LSQB", "]": "RSQB", "{": "LBRACE", "}": "RBRACE", "~}": "RBRACE"}
_CLOSERS = {"(": (")",), "[": ("]",), "{": ("}",), "$": ("}", "~}"), "%": ("}", "~}")}
_OPERAND_ENDS = frozenset(
    {"NAME", "INT_LITERAL", "TEMPLATE_STRING", "DBLQUOTE",
     "RPAR", "RSQB", "RBRACE", "ATTR_SPLAT", "FULL_SPLAT_START"}
)  # fmt: skip

_CODE = regex(
    rf"""{GAP}(?>{LINE_COMMENT})?+(?:
      (?P<name>{NAME})
    | (?P<newline>\n){BLANK_LINES}
    | (?P<string>{LITERAL_STRING})
    | (?P<template>"|<<-?{NAME}\r?\n)
    | (?P<operator>\.\.\.|=>|::|[=!<>]=?|&&|\|\||[-+*%?:,.]|/(?!\*))
    | (?P<open>[(\[{{])
    | (?P<close>[)\]}}]|~\}}|\Z)
    | (?P<number>(?:(?<=\.)[0-9]+|[0-9]+(?:\.[0-9]+|\.(?=[eE][-+]?[0-9]))?)(?:[eE][-+]?[0-9]+)?)
    | (?P<stray>/\*|.)
    )""",
    re.VERBOSE,
)
_QUOTED = regex(
    rf'(?P<escape>{ESCAPE})|(?P<open>[$%]\{{~?)|(?P<text>(?>[^"\\\n$%]++|\$(?!\$?\{{)|%(?!%?\{{))++)|(?P<close>")'
)
_UNQUOTED = regex(r"(?P<escape>\$\$\{|%%\{)|(?P<open>[$%]\{~?)|(?P<text>(?>[^\n$%]++|\$(?!\$?\{)|%(?!%?\{))++\n?|\n)")

# Where the lexer is: in the words that begin a statement, in the rest of it, in an object, or between other
# brackets. A line end ends a statement, separates the items of an object, and means nothing elsewhere.
_HEADER, _STATEMENT, _OBJECT, _FREE = range(4)
_ENDED_BY_LINE = (_STATEMENT, _OBJECT)


class Lexer:
    """Each method appends the tokens of one construct and returns the offset after it."""

    def __init__(self, source: SourceFile, end: int) -> None:
        self.tokens: list[Token] = []
        self._source = source
        self._text = source.text
        self._end = end

    def body(self, start: int, depth: int) -> int:
        return self._code(start, _HEADER, None, depth)

    def expression(self, start: int) -> int:
        return self._code(start, _FREE, None, 0)

    def template(self, start: int, opener: str, depth: int) -> int:
        """A quoted string, a heredoc or, with no `opener`, all the remaining text."""
        position = start + len(opener)
        self.tokens.append(Token("DBLQUOTE", start, position, opener))
        pattern = _QUOTED if opener == '"' else _UNQUOTED
        marker = opener.lstrip('"<-').rstrip()
        while match := pattern.match(self._text, position, self._end):
            if match.lastgroup == "close":
                return self._close_template(position, match.end())
            if marker and self._is_line_of(marker, match):
                return self._close_template(position, position + len(match[0].rstrip(WHITESPACE)))
            position = self._template_part(match, depth)
        if opener:
            what = "heredoc" if marker else "string"
            raise errors.never_closed(Span(self._source, start, start + len(opener.rstrip())), what)
        return self._close_template(position, position)

    def _is_line_of(self, marker: str, match: re.Match[str]) -> bool:
        return (
            match[0].strip(WHITESPACE) == marker
            and self._text[match.start() - 1] == "\n"
            and (match[0][-1] == "\n" or match.end() == self._end)
        )

    def _close_template(self, start: int, end: int) -> int:
        self.tokens.append(Token("DBLQUOTE", start, end))
        return end

    def _template_part(self, match: re.Match[str], depth: int) -> int:
        start, end = match.span()
        text = match[0]
        if match.lastgroup == "open":
            opener = Token("INTERP_START" if text[0] == "$" else "DIRECTIVE_START", start, end, text)
            return self._brackets(opener, _FREE, depth + 1)
        if match.lastgroup == "escape":
            text = literals.escaped(Span(self._source, start, end))
            start += match[0][0] != "\\"  # `$${` ends with its own value
        self.tokens.append(Token("STRING_CHARS", start, end, text))
        return end

    def _brackets(self, opener: Token, mode: int, depth: int) -> int:
        if depth > limits.NESTING:
            raise errors.too_deep(self._span(opener))
        self.tokens.append(opener)
        return self._code(opener.end, mode, opener, depth)

    def _code(self, position: int, mode: int, opener: Token | None, depth: int) -> int:
        """Everything up to the bracket that closes `opener`. This is the hot loop, so common tokens are inline."""
        text, limit, tokens, next_match = self._text, self._end, self.tokens, _CODE.match
        statement = len(tokens)
        while True:
            match = next_match(text, position, limit)
            assert match and match.lastgroup
            group = match.lastgroup
            start, position = match.span(group)
            value = text[start:position]
            if group == "name":
                if value == "for" and mode != _HEADER and opener and opener.value in "[{" and tokens[-1] is opener:
                    mode = _FREE
                    tokens.append(Token("FOR", start, position, value))
                    continue
                if mode in _ENDED_BY_LINE and tokens[-1].kind in _OPERAND_ENDS:
                    raise errors.unexpected(Span(self._source, start, position), "expected a new line")
                if not value.isascii():
                    literals.check_name(Span(self._source, start, position))
                tokens.append(Token("NAME", start, position, value))
            elif group == "operator":
                if mode == _HEADER and value == "=":
                    mode = _STATEMENT
                append = self._operator if value in "*!-" else tokens.append
                append(Token(_OPERATORS[value], start, position, value))
            elif group == "newline":
                if mode == _OBJECT:
                    if tokens[-1].kind not in ("LBRACE", "COMMA"):
                        tokens.append(Token("COMMA", start, position))
                    position = match.end()
                elif mode != _FREE:
                    # The grammar has no terminal for this, so the parser only checks that a statement can end here.
                    if len(tokens) > statement:
                        tokens.append(Token("END_OF_LINE", start, position))
                    position = match.end()
                    mode, statement = _HEADER, len(tokens)
            elif group == "string":
                kind = "NAME" if mode == _HEADER and len(tokens) > statement else "TEMPLATE_STRING"
                tokens.append(Token(kind, start, position, literals.string(Span(self._source, start, position))))
            elif group == "open":
                if value == "(":
                    self._join_namespaces()
                inner = _FREE if value != "{" else _HEADER if mode == _HEADER else _OBJECT
                position = self._brackets(Token(_BRACKETS[value], start, position, value), inner, depth + 1)
                mode = _STATEMENT if mode == _HEADER else mode
            elif group == "close":
                self._close(opener, Token(_BRACKETS.get(value, "$END"), start, position, value))
                return position
            elif group == "number":
                tokens.append(Token("INT_LITERAL", start, position, value))
            elif group == "template":
                position = self.template(start, value, depth + 1)
            elif value == "/*":
                raise errors.never_closed(Span(self._source, start, position), "comment")
            else:
                raise errors.unexpected(Span(self._source, start, position))

    def _join_namespaces(self) -> None:
        """The grammar wants two namespaces or none, so a function's whole name travels as one token."""
        tokens = self.tokens
        first = len(tokens) - 1
        while (
            first > 1 and tokens[first - 1].kind == "COLONS" and tokens[first - 2].kind == tokens[first].kind == "NAME"
        ):
            first -= 2
        if first < len(tokens) - 1:
            name = "".join(token.value for token in tokens[first:])
            tokens[first:] = [Token("NAME", tokens[first].start, tokens[-1].end, name)]

    def _operator(self, token: Token) -> None:
        """One that may join the token before it."""
        tokens = self.tokens
        if token.kind == "ASTERISK" and tokens and tokens[-1].kind == "DOT":
            tokens[-1] = Token("ATTR_SPLAT", tokens[-1].start, token.end)
        elif token.kind in ("NOT", "MINUS") and self._after_prefix_operator():
            # The grammar allows one prefix operator, so a run such as `!!` travels as one token.
            run = tokens[-1]
            run.value = run.value.ljust(token.start - run.start) + token.value
            run.end = token.end
            if len(run.value) - run.value.count(" ") > limits.NESTING:
                raise errors.too_deep(self._span(token))
        else:
            tokens.append(token)

    def _after_prefix_operator(self) -> bool:
        kinds = [token.kind for token in self.tokens[-2:]]
        return bool(kinds) and (kinds[-1] == "NOT" or (kinds[-1] == "MINUS" and kinds[0] not in _OPERAND_ENDS))

    def _close(self, opener: Token | None, closer: Token) -> None:
        tokens = self.tokens
        if opener is None:
            if closer.value:
                raise errors.unexpected(self._span(closer))
        elif closer.value not in _CLOSERS[opener.value[0]]:
            raise errors.wrongly_closed(self._span(opener), self._span(closer))
        elif closer.value == "]" and tokens[-1].kind == "ASTERISK" and tokens[-2] is opener:
            tokens[-2:] = [Token("FULL_SPLAT_START", opener.start, closer.end)]
        else:
            tokens.append(closer)

    def _span(self, token: Token) -> Span:
        return Span(self._source, token.start, token.end)
