"""JSON as literal nodes with exact spans, and its strings as the HCL that they hold."""

from __future__ import annotations

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

from checker.common.patterns import regex
from checker.graph import InputError, SourceFile, Span
from checker.inputs import limits
from checker.terraform.syntax import errors, literals, parser
from checker.terraform.syntax.lexer import Token
from checker.terraform.syntax.nodes import Expression, Literal, Object, Template, Text, Tuple

_TOKEN = regex(
    r"""[ \t\r\n]*+(?:
      (?P<string>"(?>[^"\\\n]++|\\.)*+")
    | (?P<number>-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?)
    | (?P<constant>true|false|null)
    | (?P<mark>.|)
    )""",
    re.VERBOSE,
)
_ESCAPE = regex(r"\\ud[89ab]..\\ud[c-f]..|\\u....|\\.", re.IGNORECASE)

_StringReader = Callable[[Span, str], Expression]


def read(source: SourceFile) -> Expression:
    """Keys may repeat, as Terraform's JSON syntax allows for blocks."""
    reader = _Reader(source)
    value = reader.value(reader.next(), 0)
    if (rest := reader.next()).value:
        raise errors.unexpected(reader.span(rest))
    return value


class _Reader:
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._matches = _TOKEN.finditer(source.text)

    def next(self) -> Token:
        match = next(self._matches)
        kind = match.lastgroup or ""
        return Token(kind, match.start(kind), match.end(), match[kind])

    def span(self, token: Token) -> Span:
        return Span(self._source, token.start, token.end)

    def value(self, token: Token, depth: int) -> Expression:
        span = self.span(token)
        if token.kind == "string":
            return Literal(span, _string(token.value, span))
        if token.kind == "number":
            return Literal(span, literals.number(token.value, span))
        if token.kind == "constant":
            return Literal(span, literals.CONSTANTS[token.value])
        if token.value not in ("[", "{"):
            raise errors.never_closed(span, "string") if token.value == '"' else errors.unexpected(span)
        if depth >= limits.NESTING:
            raise errors.too_deep(span)
        return self._collection(token, depth + 1)

    def _collection(self, opener: Token, depth: int) -> Expression:
        closer = "]" if opener.value == "[" else "}"
        keys: list[Expression] = []
        values: list[Expression] = []
        token = self._next_within(opener)
        while token.value != closer:
            if values:
                token = self._after(",", token, opener)
            if closer == "}":
                if not token.value.startswith('"'):
                    raise errors.unexpected(self.span(token), "expected a key in double quotes")
                keys.append(self.value(token, depth))
                token = self._after(":", self._next_within(opener), opener)
            values.append(self.value(token, depth))
            token = self._next_within(opener)
        span = Span(self._source, opener.start, token.end)
        return Tuple(span, tuple(values)) if closer == "]" else Object(span, tuple(zip(keys, values, strict=True)))

    def _next_within(self, opener: Token) -> Token:
        if not (token := self.next()).value:
            raise errors.never_closed(self.span(opener))
        return token

    def _after(self, mark: str, token: Token, opener: Token) -> Token:
        if token.value != mark:
            raise errors.unexpected(self.span(token), f'expected "{mark}"')
        return self._next_within(opener)


def _string(text: str, span: Span) -> str:
    if "\\" not in text:
        return text[1:-1]
    try:
        value: str = json.loads(text, strict=False)
    except ValueError:
        raise errors.invalid(span, "this string has an invalid escape sequence") from None
    # Half a surrogate pair could not be printed. Terraform replaces it too.
    return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_templates(value: Expression) -> Expression:
    """Every string in a value, keys included, read as a template."""
    return _with_strings(_template, _template, value)


def as_expressions(value: Expression) -> Expression:
    """Every string in a value read as an expression, as for a type or a reference."""
    return _with_strings(_expression, Literal, value)


def _with_strings(read_value: _StringReader, read_key: _StringReader, value: Expression) -> Expression:
    inner = partial(_with_strings, read_value, read_key)
    if isinstance(value, Tuple):
        return Tuple(value.span, tuple(map(inner, value.elements)))
    if isinstance(value, Object):
        keys = [_with_strings(read_key, read_key, key) for key, _ in value.items]
        return Object(value.span, tuple(zip(keys, map(inner, [item for _, item in value.items]), strict=True)))
    return read_value(value.span, value.value) if isinstance(value, Literal) and isinstance(value.value, str) else value


def _expression(span: Span, text: str) -> Expression:
    """Some generators wrap a reference in `${ }` even where it needs none."""
    return _template(span, text) if text.startswith("${") else _parse(span, text, parser.expression_tokens)


def _template(span: Span, text: str) -> Expression:
    if "${" not in text and "%{" not in text:
        return Literal(span, text)
    template = _parse(span, text, parser.template_tokens)
    assert isinstance(template, Template)
    texts = [part.value for part in template.parts if isinstance(part, Text)]
    return Literal(span, "".join(texts)) if len(texts) == len(template.parts) else Template(span, template.parts)


def _parse(string: Span, text: str, tokenize: Callable[[SourceFile], list[Token]]) -> Expression:
    """The decoded text is lexed, and the tokens are moved to where they stand in the file."""
    offsets = _Offsets(string)
    try:
        tokens = tokenize(SourceFile(string.file.path, text))
    except InputError as error:
        raise type(error)(string, error.cause, hint=error.hint) from None
    moved = [piece for token in tokens for piece in offsets.move(token)]
    return parser.expression_from(Span(string.file, string.start + 1, string.end - 1), moved)


class _Offsets:
    """Where each character of a decoded string stands in the file."""

    def __init__(self, string: Span) -> None:
        self._escapes: list[int] = []
        self._shifts = [string.start + 1]
        for match in _ESCAPE.finditer(string.file.text, string.start, string.end):
            self._escapes.append(match.start() - self._shifts[-1])
            self._shifts.append(self._shifts[-1] + len(match[0]) - 1)

    def _in_file(self, offset: int) -> int:
        return offset + self._shifts[bisect_left(self._escapes, offset)]

    def move(self, token: Token) -> Iterator[Token]:
        """Text is split at escapes, so that the rest of it stays verbatim."""
        if token.kind != "STRING_CHARS" or len(token.value) != token.end - token.start:
            yield Token(token.kind, self._in_file(token.start), self._in_file(token.end), token.value)
            return
        escapes = self._escapes[bisect_left(self._escapes, token.start) : bisect_right(self._escapes, token.end - 1)]
        for start, end in pairwise(sorted({token.start, token.end, *escapes, *(at + 1 for at in escapes)})):
            value = token.value[start - token.start : end - token.start]
            yield Token(token.kind, self._in_file(start), self._in_file(end), value)
