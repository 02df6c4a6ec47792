"""Text files and places in them."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path

from msgspec import Struct


def display_path(path: Path) -> str:
    """A path as the user would type it from the working directory."""
    return relative_path(path, os.getcwd())  # noqa: PTH109


@lru_cache(maxsize=4096)
def relative_path(path: Path, start: Path | str) -> str:
    """With forward slashes on every system."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:  # on another Windows drive
        return path.as_posix()


class SourceFile:
    """A decoded file. The text keeps its line ends, so `encode` gives back the bytes that were read."""

    def __init__(self, path: Path, text: str, *, encoding: str = "utf-8", bom: bytes = b"", owned: bool = True) -> None:
        self.path = path
        self.text = text
        self.encoding = encoding
        self.bom = bom
        self.owned = owned
        """False for downloaded modules and stand-ins: never blamed and never edited."""
        self.syntax = Syntax()

    def __repr__(self) -> str:
        return f"SourceFile({self.name!r})"

    @cached_property
    def name(self) -> str:
        return display_path(self.path)

    @cached_property
    def is_json(self) -> bool:
        return self.path.name.endswith(".json")

    @property
    def whole(self) -> Span:
        return Span(self, 0, len(self.text))

    @cached_property
    def newline(self) -> str:
        return "\r\n" if self.text.count("\r\n") * 2 > self.text.count("\n") else "\n"

    @cached_property
    def line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.text.split("\n")[:-1]), initial=0))

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both from 1."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        """The offset just past the line break that ends the line of `offset`."""
        return self.text.find("\n", offset) + 1 or len(self.text)

    def line_text(self, number: int) -> str:
        """With its line break. Lines are counted from 0."""
        start = self.line_starts[number]
        return self.text[start : self.line_end(start)]

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.encoding, "surrogateescape")


class Span(Struct, frozen=True):
    """Characters `start` up to `end` of a file."""

    file: SourceFile
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.file.position(self.start)[0]

    def covers(self, other: Span) -> bool:
        return self.file is other.file and self.start <= other.start and other.end <= self.end

    def __str__(self) -> str:
        return f"{self.file.name}:{self.line}"


def if_owned(span: Span | None) -> Span | None:
    """None for a span in a downloaded module or a stand-in, which is never blamed and never edited."""
    return span if span and span.file.owned else None


class WrittenKey(Struct, frozen=True):
    """The name of an argument or a nested block, or a key of an object."""

    name: str
    span: Span
    """Without quotes."""
    entry: Span
    """The key with its value."""
    depth: int
    """How many blocks and keys of its file lie around it."""


class WrittenReference(Struct, frozen=True):
    name: str
    """Dotted and without indexes, such as `module.eks.cluster_name`."""
    span: Span


class Syntax:
    """What the HCL parser knows of a file, for stages that do not import it. A file that is not HCL has no answers."""

    def keys(self, within: Span) -> Sequence[WrittenKey]:
        """The outermost first."""
        return ()

    def key_of(self, value: Span) -> WrittenKey | None:
        """The key whose value starts at a span."""
        return None

    def references(self, within: Span) -> Sequence[WrittenReference]:
        return ()

    def reads(self, within: Span, key: str) -> Sequence[Span]:
        """The expressions that may read a key of some object, as `group.key` and `lookup(group, "key")` do."""
        return ()

    def declares_variable(self, name: str) -> bool:
        return False
