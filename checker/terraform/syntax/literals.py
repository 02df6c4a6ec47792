"""How names, numbers, strings and comments are spelled."""

import math
from decimal import Decimal

from checker.common.patterns import regex
from checker.graph import LimitError, Span
from checker.terraform.syntax import errors

# Repeats are possessive, so that no text makes a pattern backtrack. A group repeated that way must be atomic,
# `(?>...)*+`, or Python before 3.11.5 keeps what its last, failed round consumed.

# Every character beyond ASCII matches, because `re` has no class for identifiers. `check_name` narrows it.
NAME = r"[^\x00-@\[-^`{-\x7f][^\x00-,./:-@\[-^`{-\x7f]*+"
LINE_COMMENT = r"(?:\#|//)[^\n]*+"
BLANK_LINES = rf"(?>[ \t\r]*+(?>{LINE_COMMENT})?+\n)*+"
BLOCK_COMMENT = r"/\*(?>[^*]++|\*(?!/))*+\*/"
GAP = rf"[ \t\r]*+(?>{BLOCK_COMMENT}[ \t\r]*+)*+"
"""What may stand between two tokens of a line."""
LITERAL_STRING = r'"(?>[^"\\\n$%]++|\\.|\$\$\{|%%\{|[$%](?!\{))*+"'
ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|\$\$\{|%%\{"
WHITESPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
"""What Terraform trims, which is a little less than `str.strip` does."""

CONSTANTS = {"true": True, "false": False, "null": None}

_ESCAPE = regex(ESCAPE)
_ESCAPED = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"', r"\\": "\\", "$${": "${", "%%{": "%{"}


def check_name(span: Span) -> None:
    for offset, character in enumerate(span.text, span.start):
        if not (character.isascii() or (character if offset == span.start else f"_{character}").isidentifier()):
            raise errors.unexpected(Span(span.file, offset, offset + 1))


def number(text: str, span: Span) -> int | float:
    """A whole number is an `int` however it is written, as Terraform has one type for both."""
    if len(text) < 20 and text.isdigit():
        return int(text)
    value = float(text)
    if math.isinf(value):
        raise LimitError(span, "this number is too large")
    if not value.is_integer():
        return value
    if abs(value) < 2**53:
        return int(value)
    return int(Decimal(text))


def escaped(span: Span) -> str:
    """The character or text of one escape sequence."""
    text = span.text
    if text in _ESCAPED:
        return _ESCAPED[text]
    if len(text) > 2 and (code := int(text[2:], 16)) <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
        return chr(code)
    raise errors.invalid(span, r"this string has an invalid escape sequence (a backslash is written \\)")


def string(span: Span) -> str:
    """The value of a `LITERAL_STRING`."""
    start = span.start + 1
    text = span.file.text[start : span.end - 1]
    if "\\" not in text and "{" not in text:
        return text
    return _ESCAPE.sub(lambda match: escaped(Span(span.file, start + match.start(), start + match.end())), text)
