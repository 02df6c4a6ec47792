"""The parts of a MIME archive, and what keeps nodeadm from reading it."""

from __future__ import annotations

from collections.abc import Iterator
from email import errors
from email.message import Message
from email.parser import Parser

from msgspec import Struct

from checker.eks.symptoms import symptom_text
from checker.graph import HOLE


class Defect(Struct, frozen=True):
    cause: str
    """Completes "the MIME archive ..."."""
    error: str
    """What nodeadm logs, in quotes."""
    word: str
    """The word of the archive to point at."""
    offset: int = 0
    """From where to look for that word."""


class MimeSection(Struct, frozen=True):
    content_type: str
    start: int
    end: int
    is_nested: bool


class Archive(Struct, frozen=True):
    sections: tuple[MimeSection, ...]
    defect: Defect | None = None


def read_archive(text: str) -> Archive:
    message = Parser().parsestr(text)
    if not message.is_multipart():
        return Archive((), _why_no_parts(text, message))
    sections, defect, position = [], None, 0
    for part, boundary, is_nested in _leaves(message, is_nested=False):
        # The parser keeps no offsets, but it gives each body as it was written.
        opening = max(text.find(f"--{boundary}", position), position)
        body = str(part.get_payload())
        start = max(text.find(body, opening + len(boundary) + 2), opening)
        position = start + len(body)
        sections.append(MimeSection(part.get_content_type(), start, position, is_nested))
        lacks_blank_line = _has(part, errors.MissingHeaderBodySeparatorDefect) or "apiversion" in part
        if lacks_blank_line and not (defect or is_nested or body.startswith(HOLE)):
            cause = "lacks the blank line after the headers of a part"
            defect = Defect(cause, symptom_text("malformed-header"), "Content-Type", opening)
    if _has(message, errors.MissingHeaderBodySeparatorDefect):
        defect = Defect("lacks the blank line after its headers", symptom_text("undecodable"), "Content-Type")
    # Go's reader takes the end of the text, just after a boundary, for the end of the archive.
    if _has(message, errors.CloseBoundaryNotFoundDefect) and not text.rstrip().endswith(f"--{message.get_boundary()}"):
        cause = "is never closed: its last boundary needs two more dashes after it"
        defect = defect or Defect(cause, symptom_text("unclosed-archive"), "boundary")
    return Archive(tuple(sections), defect)


def _leaves(message: Message, *, is_nested: bool) -> Iterator[tuple[Message, str, bool]]:
    for part in message.get_payload():
        if isinstance(part, Message) and part.is_multipart():
            yield from _leaves(part, is_nested=True)
        elif isinstance(part, Message):
            yield part, message.get_boundary(""), is_nested


def _why_no_parts(text: str, message: Message) -> Defect | None:
    if message.get_content_maintype() != "multipart":
        cause = "is indented" if text[:1] in " \t" else "does not start with its headers"
        return Defect(cause, symptom_text("undecodable"), "Content-Type")
    if str(message.get_payload()).strip() in ("", f"--{message.get_boundary()}--"):
        return None  # an archive with no part
    return Defect("has no line that holds just its boundary", symptom_text("no-boundary"), "boundary")


def _has(message: Message, kind: type[errors.MessageDefect]) -> bool:
    return any(isinstance(defect, kind) for defect in message.defects)
