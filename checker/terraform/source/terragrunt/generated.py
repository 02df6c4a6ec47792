"""The Terraform and variable files that a unit's `generate` blocks write."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from itertools import pairwise

from checker.common.patterns import regex
from checker.graph import InputError, LimitError, SourceFile, Span, Value
from checker.inputs.scanner import TERRAFORM_SUFFIXES, VARIABLE_FILE_SUFFIXES
from checker.terraform.language.values import failure
from checker.terraform.source.terragrunt.unit import Unit
from checker.terraform.syntax import parse_part

UNKNOWN_PIECE = "terragrunt::unknown"
"""In generated text, a call of this function replaces each unknown piece."""
_HEREDOC = regex(r"<<-?(\w+)\r?\n(?s:.*?)(?:^[ \t]*\1[ \t]*\r?$|(?P<open>\Z))", re.MULTILINE)
_QUOTE = regex(r'(?<!\\)"')


class GeneratedFiles:
    def __init__(self, unit: Unit, existing: Collection[str]) -> None:
        """`existing` are the names of the files that are in the working folder already."""
        self.texts: dict[str, Span] = {}
        self.unreadable: dict[str, str] = {}
        """By name, why it is not known what a file will hold."""
        self._unit = unit
        self._unknown_pieces: list[Value] = []
        for label, settings in unit.generate.entries.items():
            path = settings.at("path")
            name = posixpath.normpath(path.display_text or label)
            if "/" in name or not name.endswith((*TERRAFORM_SUFFIXES, *VARIABLE_FILE_SUFFIXES)):
                continue
            if settings.at("disable").boolean or (name in existing and settings.at("if_exists").text == "skip"):
                continue
            self._generate(name, settings)

    def unknown_piece(self, given: list[Value]) -> Value:
        number = given[0].integer if given else None
        if number is None or not 0 <= number < len(self._unknown_pieces):
            return failure(f"there is no function {UNKNOWN_PIECE}()")
        return self._unknown_pieces[number]

    def _generate(self, name: str, settings: Value) -> None:
        contents = settings.at("contents")
        if (disable := settings.at("disable")).is_unknown:
            self.unreadable[name] = f"it is not known whether it is generated: {disable.unknown_reason}"
            return
        text = _as_written(name, contents)
        if text is None:
            text = SourceFile(self._unit.directory / name, self._filled(contents), owned=False).whole
        try:
            for block in parse_part(text).blocks:
                _ = block.body
        except InputError as error:
            if isinstance(error, LimitError):
                raise
            if not contents.is_unknown:
                raise InputError(contents.span or text, f"in the generated {name}: {error.cause}") from None
            self.unreadable[name] = f"its text is unknown: {contents.unknown_reason}"
        else:
            self.texts[name] = text

    def _filled(self, contents: Value) -> str:
        """The text, with a call in place of each unknown piece, so that only what uses that piece is unknown."""
        text = ""
        for piece in contents.pieces():
            if piece.is_unknown or piece.sensitive:
                call = f"{UNKNOWN_PIECE}({len(self._unknown_pieces)})"
                self._unknown_pieces.append(piece)
                self._unit.site.reserve(len(text))
                text += f"${{{call}}}" if _ends_in_template(text) else call
            else:
                text += piece.text or ""
        return text


def _ends_in_template(text: str) -> bool:
    is_in_string = len(_QUOTE.findall(text.rpartition("\n")[2])) % 2 == 1
    return is_in_string or any(heredoc["open"] is not None for heredoc in _HEREDOC.finditer(text))


def _as_written(name: str, contents: Value) -> Span | None:
    """Where the text appears unchanged in one of the user's files, so that findings and patches can point into it."""
    pieces = [piece for piece in contents.pieces() if piece.text != ""]
    spans = [piece.span for piece in pieces if piece.span and piece.span.text == piece.text]
    if not spans or len(spans) < len(pieces) or spans[0].file.is_json != name.endswith(".json"):
        return None
    source = spans[0].file
    # In an indented heredoc, the text between two pieces is indentation.
    for before, after in pairwise(spans):
        if after.file is not source or after.start < before.end or source.text[before.end : after.start].strip(" \t"):
            return None
    text = Span(source, spans[0].start, spans[-1].end)
    return None if source.is_json and text != source.whole else text
