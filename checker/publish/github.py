"""A pull request on GitHub or GitHub Enterprise Server."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from checker.publish.api import Api
from checker.publish.request import Comment, HeadCommit, InlineComment, RefusedError
from checker.publish.target import Destination
from checker.reports.markup import fenced

_ACTIONS_USER = "github-actions[bot]"


class _GitHubUser(Struct):
    login: str


class _Comment(Struct):
    id: int
    body: str | None = None
    user: _GitHubUser | None = None


class _Branch(Struct):
    sha: str


class _Pull(Struct):
    head: _Branch
    html_url: str = ""


class _File(Struct):
    filename: str
    patch: str | None = None


class PullRequest:
    most_bytes = 65_536
    suggests_across_deletions = False  # GitHub shows such a suggestion, and then refuses to commit it

    def __init__(self, target: Destination, token: str, *, author: str = "", warn: Callable[[str], None]) -> None:
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
        self._api = Api(target.api_url, token, headers=headers)
        self._issues = f"/repos/{target.repository}/issues"
        self._comments = f"{self._issues}/{target.number}/comments"
        self._pull = f"/repos/{target.repository}/pulls/{target.number}"
        self._given_author = author
        self._warn = warn

    def head(self) -> HeadCommit:
        repository_url = self._details.html_url.rpartition("/pull/")[0]
        return HeadCommit(self._details.head.sha, repository_url and f"{repository_url}/blob")

    def own_comments(self) -> Iterator[Comment]:
        return self._own(self._comments)

    def own_inline_comments(self) -> Iterator[Comment]:
        return self._own(f"{self._pull}/comments")

    def create(self, body: str) -> None:
        user = self._api.send("POST", self._comments, {"body": body}, _Comment).user
        if user and user.login.lower() != self._author:
            self._warn(f"this token posts as {user.login}; pass --author '{user.login}', or each run adds a comment")

    def update(self, comment: Comment, body: str) -> None:
        self._api.send("PATCH", f"{self._issues}/comments/{comment.id}", {"body": body}, _Comment)

    def patches(self) -> Mapping[str, str]:
        return {file.filename: file.patch for file in self._api.pages(f"{self._pull}/files", list[_File]) if file.patch}

    def suggest(self, inlines: Sequence[InlineComment]) -> None:
        review = {
            "commit_id": self._details.head.sha,
            "event": "COMMENT",
            "body": "hopcheck has fixes for lines that this pull request touches. Each suggestion is a whole fix.",
            "comments": [_review_comment(inline) for inline in inlines],
        }
        self._api.send("POST", f"{self._pull}/reviews", review, object)

    @cached_property
    def _details(self) -> _Pull:
        return self._api.get(self._pull, _Pull)

    @cached_property
    def _author(self) -> str:
        try:
            return (self._given_author or self._api.get("/user", _GitHubUser).login).lower()
        except RefusedError:  # an app's token, such as that of Actions, may not read /user
            return _ACTIONS_USER

    def _own(self, path: str) -> Iterator[Comment]:
        for comment in self._api.pages(path, list[_Comment]):
            if comment.user and comment.user.login.lower() == self._author:
                yield Comment(comment.id, comment.body or "")


def _review_comment(inline: InlineComment) -> dict[str, Any]:
    body = f"{inline.introduction}\n\n{fenced(inline.lines, 'suggestion')}"
    comment = {"path": inline.path, "body": body, "line": inline.last.new, "side": "RIGHT"}
    if inline.first != inline.last:
        comment |= {"start_line": inline.first.new, "start_side": "RIGHT"}
    return comment
