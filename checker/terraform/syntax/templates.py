"""The flat parts of a template as a tree, after strip markers and heredoc indentation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from checker.graph import Span
from checker.inputs import limits
from checker.terraform.syntax import errors
from checker.terraform.syntax.lexer import Token
from checker.terraform.syntax.literals import WHITESPACE
from checker.terraform.syntax.nodes import Expression, Template, TemplateFor, TemplateIf, Text


class Tag(Struct):
    """A `%{ keyword }` or, with no keyword, a `${ }`."""

    keyword: str
    span: Span
    strips_before: bool
    strips_after: bool
    expression: Expression | None = None
    key_name: str | None = None
    value_name: str = ""


Part = Token | Tag


def assemble(span: Span, opener: str, parts: Sequence[Part]) -> Template:
    """A text token holds one line at most, and an escape sequence is a token of its own."""
    for at, part in enumerate(parts):
        if isinstance(part, Tag):
            if part.strips_before:
                _strip_before(parts, at, by_line=opener != '"')
            if part.strips_after:
                _strip_after(parts, at, by_line=opener != '"')
    if opener.startswith("<<-"):
        _remove_indentation(parts)
    nested, stray = _nest(span, iter(parts), 0)
    if stray:
        raise _out_of_place(stray)
    if len(nested) == 1 and len(parts) > 1 and not isinstance(nested[0], Text | TemplateIf | TemplateFor):
        # An interpolation beside text that was stripped away still yields a string.
        nested += (Text(Span(span.file, span.end, span.end), ""),)
    return Template(span, nested)


def _strip_before(parts: Sequence[Part], tag: int, *, by_line: bool) -> None:
    """Outside quotes, Terraform strips no further than one line of text."""
    for at in reversed(range(tag)):
        text = parts[at]
        if isinstance(text, Tag) or (by_line and at < tag - 1 and text.value.endswith("\n")):
            return
        kept = text.value.rstrip(WHITESPACE)
        text.end -= len(text.value) - len(kept)
        text.value = kept
        if kept:
            return


def _strip_after(parts: Sequence[Part], tag: int, *, by_line: bool) -> None:
    for at in range(tag + 1, len(parts)):
        text = parts[at]
        if isinstance(text, Tag):
            return
        ends_line = by_line and text.value.endswith("\n")
        _cut(text, _indentation(text))
        if text.value or ends_line:
            return


def _remove_indentation(parts: Sequence[Part]) -> None:
    """Blank lines neither count nor change. A line whose break was stripped is part of the line before."""
    indented = []
    starts_line = True
    for part in parts:
        if isinstance(part, Tag):
            if starts_line:
                return
            continue
        ends_line = part.value.endswith("\n")
        if starts_line and not (ends_line and _indentation(part) == len(part.value)):
            indented.append(part)
        starts_line = ends_line
    width = min(map(_indentation, indented), default=0)
    for text in indented:
        _cut(text, width)


def _indentation(text: Token) -> int:
    return len(text.value) - len(text.value.lstrip(WHITESPACE))


def _cut(text: Token, width: int) -> None:
    text.start += width
    text.value = text.value[width:]


def _nest(template: Span, parts: Iterator[Part], depth: int) -> tuple[tuple[Expression, ...], Tag | None]:
    """The nodes up to the next `else`, `endif` or `endfor` of this level, and that tag."""
    nested: list[Expression] = []
    for part in parts:
        if isinstance(part, Token):
            if part.value:
                nested.append(Text(Span(template.file, part.start, part.end), part.value))
        elif part.expression is None:
            return tuple(nested), part
        elif part.keyword:
            nested.append(_directive(part, part.expression, parts, depth + 1))
        else:
            nested.append(part.expression)
    return tuple(nested), None


def _directive(opener: Tag, expression: Expression, parts: Iterator[Part], depth: int) -> Expression:
    if depth > limits.NESTING:
        raise errors.too_deep(opener.span)
    body, closer = _nest(opener.span, parts, depth)
    otherwise: tuple[Expression, ...] = ()
    if closer and (opener.keyword, closer.keyword) == ("if", "else"):
        otherwise, closer = _nest(opener.span, parts, depth)
    if closer is None:
        raise errors.never_closed(opener.span, f'"%{{ {opener.keyword} }}"')
    if closer.keyword != f"end{opener.keyword}":
        raise _out_of_place(closer)
    span = Span(opener.span.file, opener.span.start, closer.span.end)
    if opener.keyword == "if":
        return TemplateIf(span, expression, body, otherwise)
    return TemplateFor(span, opener.key_name, opener.value_name, expression, body)


def _out_of_place(tag: Tag) -> Exception:
    return errors.invalid(tag.span, f'unexpected "%{{ {tag.keyword} }}"')
