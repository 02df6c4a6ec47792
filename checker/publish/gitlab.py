"""A merge request on GitLab."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from urllib.parse import quote

from msgspec import Struct

from checker.publish.api import Api
from checker.publish.request import Comment, HeadCommit, InlineComment, PublishError
from checker.publish.target import Destination
from checker.reports.markup import fenced

_DIFFS_PER_PAGE = 20  # older GitLab answers 500 to more than 30


class _GitLabUser(Struct):
    id: int


class _Note(Struct):
    id: int
    body: str | None = None
    author: _GitLabUser | None = None


class _Discussion(Struct):
    notes: list[_Note] = []


class _Details(Struct):
    sha: str | None = None
    web_url: str = ""


class _DiffVersion(Struct):
    base_commit_sha: str | None
    start_commit_sha: str | None
    head_commit_sha: str | None


class _Diff(Struct):
    old_path: str
    new_path: str
    diff: str | None = None


class MergeRequest:
    most_bytes = 1_000_000
    suggests_across_deletions = True

    def __init__(self, target: Destination, token: str) -> None:
        self._api = Api(target.api_url, token, headers={"PRIVATE-TOKEN": token})
        self._path = f"/projects/{quote(target.repository, safe='')}/merge_requests/{target.number}"

    def head(self) -> HeadCommit:
        project_url = self._details.web_url.rpartition("/-/merge_requests/")[0]
        return HeadCommit(self._details.sha or "", project_url and f"{project_url}/-/blob")

    def own_comments(self) -> Iterator[Comment]:
        return self._own(self._api.pages(f"{self._path}/notes", list[_Note]))

    def own_inline_comments(self) -> Iterator[Comment]:
        discussions = self._api.pages(f"{self._path}/discussions", list[_Discussion])
        return self._own(note for discussion in discussions for note in discussion.notes)

    def create(self, body: str) -> None:
        self._api.send("POST", f"{self._path}/notes", {"body": body}, _Note)

    def update(self, comment: Comment, body: str) -> None:
        self._api.send("PUT", f"{self._path}/notes/{comment.id}", {"body": body}, _Note)

    def patches(self) -> Mapping[str, str]:
        return {path: diff.diff for path, diff in self._diffs.items() if diff.diff}

    def suggest(self, inlines: Sequence[InlineComment]) -> None:
        version = next(iter(self._api.get(f"{self._path}/versions", list[_DiffVersion])), None)
        if version is None or version.head_commit_sha != self._details.sha:
            raise PublishError("GitLab has no diff of the checked commit")
        for inline in inlines:
            position: dict[str, object] = {
                "position_type": "text",
                "base_sha": version.base_commit_sha,
                "start_sha": version.start_commit_sha,
                "head_sha": version.head_commit_sha,
                "old_path": self._diffs[inline.path].old_path,
                "new_path": inline.path,
                "new_line": inline.last.new,
            }
            if inline.last.old is not None:
                position["old_line"] = inline.last.old
            suggestion = fenced(inline.lines, f"suggestion:-{inline.last.new - inline.first.new}+0")
            discussion = {"body": f"{inline.introduction}\n\n{suggestion}", "position": position}
            self._api.send("POST", f"{self._path}/discussions", discussion, object)

    @cached_property
    def _details(self) -> _Details:
        return self._api.get(self._path, _Details)

    @cached_property
    def _diffs(self) -> dict[str, _Diff]:
        diffs = self._api.pages(f"{self._path}/diffs", list[_Diff], size=_DIFFS_PER_PAGE)
        return {diff.new_path: diff for diff in diffs}

    @cached_property
    def _user(self) -> _GitLabUser:
        return self._api.get("/user", _GitLabUser)

    def _own(self, notes: Iterable[_Note]) -> Iterator[Comment]:
        return (Comment(note.id, note.body or "") for note in notes if note.author == self._user)
