"""What posting needs of a pull or merge request, whichever site it is on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from checker.publish.diff import DiffLine


class PublishError(Exception):
    """Why a result was not posted. The text never holds a token."""


class RefusedError(PublishError):
    """The token may not do this, as on a pull request from a fork."""


class Comment(Struct, frozen=True):
    id: int
    body: str


class HeadCommit(Struct, frozen=True):
    commit: str
    files_url: str
    """Add a commit and a path to browse a file."""


class InlineComment(Struct, frozen=True, kw_only=True):
    """A comment that suggests new text for some lines of the diff."""

    path: str
    first: DiffLine
    last: DiffLine
    introduction: str
    lines: tuple[str, ...]

    def overlaps(self, other: InlineComment) -> bool:
        return self.path == other.path and self.first.new <= other.last.new and other.first.new <= self.last.new


class ChangeRequest(Protocol):
    most_bytes: int
    """The size limit of a comment."""
    suggests_across_deletions: bool
    """Whether the lines of a suggestion may have a deleted line of the diff between them."""

    def head(self) -> HeadCommit: ...

    def own_comments(self) -> Iterator[Comment]:
        """The comments by the token's user. Anyone can write a marker, so the author is checked too."""

    def create(self, body: str) -> None: ...

    def update(self, comment: Comment, body: str) -> None: ...

    def patches(self) -> Mapping[str, str]:
        """The hunks of each changed file for which the site gives them."""

    def own_inline_comments(self) -> Iterator[Comment]: ...

    def suggest(self, inlines: Sequence[InlineComment]) -> None: ...
