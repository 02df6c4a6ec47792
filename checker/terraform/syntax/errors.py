"""The wording of syntax errors. Names, numbers and strings are not quoted, since any may be part of a secret."""

from checker.graph import InputError, LimitError, Span
from checker.inputs import limits


def invalid(span: Span, cause: str) -> InputError:
    return InputError(span, cause, hint="correct the syntax; `terraform validate` explains it further")


def unexpected(span: Span, detail: str = "") -> InputError:
    return invalid(span, f"unexpected {_describe(span.text)}" + (f": {detail}" if detail else ""))


def never_closed(opener: Span, what: str = "") -> InputError:
    return invalid(opener, f"this {what or _describe(opener.text)} is never closed")


def wrongly_closed(opener: Span, closer: Span) -> InputError:
    """`closer` is what stands where the closing bracket should, and is empty at the end of the text."""
    if not closer.text:
        return never_closed(opener)
    return unexpected(closer, f"the {_describe(opener.text)} on line {opener.line} is still open")


def set_twice(name: str, first: Span, second: Span) -> InputError:
    return InputError(second, f'"{name}" is already set on line {first.line}', hint="remove one of the two")


def too_deep(span: Span) -> LimitError:
    cause = f"this is nested or chained deeper than the limit of {limits.NESTING} levels"
    return LimitError(span, cause, hint="split it into smaller parts")


def _describe(text: str) -> str:
    if not text:
        return "end of file"
    first = text[0]
    if first in "\r\n":
        return "end of line"
    if first == '"':
        return "string"
    if text.startswith("<<"):
        return "heredoc"
    if first.isdigit():
        return "number"
    if first.isidentifier():
        return "name"
    if not (first.isascii() and first.isprintable()):
        return f"character U+{ord(first):04X}"
    return "text" if first == "\\" and len(text) > 1 else f'"{text}"'  # an escape in JSON may begin a string
