"""With `--base`: the other revisions of the checkout that its module calls ask for by `?ref=`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from urllib.parse import quote

from checker.common.caching import cached_method
from checker.inputs import limits
from checker.inputs.commit import Commit
from checker.inputs.disk import DISK, JoinedTree, Tree
from checker.inputs.files import Files
from checker.inputs.git import Git
from checker.inputs.scanner import terraform_files

_FOLDER = ".terraform/refs"
"""The virtual folder of the revisions. Nothing is written there. Like downloads, they are never blamed or edited."""
_TRUNKS = ("", "main", "master", "HEAD")
_COMMIT_ID = re.compile("[0-9a-f]{7,64}")
_PLAIN_NAME = re.compile(r"[\w./+-]+")
"""Git would take `v1^` or `v1@{1}` as a way to another commit."""


class FilesWithHistory(Files):
    def __init__(self, tops: Iterable[Path], history: History, tree: Tree = DISK) -> None:
        super().__init__(tops, _WithCommits(tree, history.commits))
        self._history = history

    def over(self, tree: Tree) -> Files:
        return FilesWithHistory(self._tops, self._history, tree)

    def folder_at_ref(self, top: Path, subfolder: str, refs: Iterable[str]) -> Path | None:
        revision = next(filter(None, (self._history.folder_of(top, ref) for ref in refs)), None)
        if revision is None:
            return None
        own = top / subfolder
        # Where the two are the same, the checkout's copy lets a finding point at its line.
        is_same = revision == top or (
            _holds_folder(self._history.commits[revision], revision / subfolder, self, own) and not self._leaves(own)
        )
        return own if is_same else revision / subfolder

    def is_edited(self, top: Path, folder: Path) -> bool:
        return not _holds_folder(self._history.at_base(top), folder, self, folder)

    def _leaves(self, folder: Path) -> bool:
        """Whether its code may call or read something outside it, which may differ between revisions."""
        code = (path for path in _files_under(self, folder) if terraform_files([path.name]))
        return any(b"../" in self.head(path, limits.HCL_BYTES) for path in code)


class History:
    def __init__(self, base: str) -> None:
        self._base = base
        self.commits: dict[Path, Commit] = {}
        """By the folder in which each appears."""
        self._git = cache(Git)

    @cached_method
    def at_base(self, top: Path) -> Commit:
        git = self._git(top)
        return Commit(git, git.merge_base(self._base), top)

    @cached_method
    def folder_of(self, top: Path, ref: str) -> Path | None:
        """The folder in which a ref appears: `top` for the change's target branch, and None if git lacks the ref."""
        git, branch = self._git(top), ref.removeprefix("heads/")
        if branch in _TRUNKS or f"/{self._base}".endswith(f"/{branch}"):
            return top
        if not _PLAIN_NAME.fullmatch(ref):
            return None
        commit = git.commit(f"refs/tags/{ref}") or (git.commit(ref) if _COMMIT_ID.fullmatch(ref) else None)
        if commit is None:
            commit = git.commit(f"refs/remotes/origin/{branch}") or git.commit(f"refs/heads/{branch}")
            if commit is None:
                return None
            if commit in (git.commit(self._base), git.commit("HEAD")):
                return top
        folder = top / _FOLDER / quote(ref, safe="")
        self.commits[folder] = Commit(git, commit, folder)
        return folder


def _holds_folder(commit: Commit, tracked: Path, files: Files, folder: Path) -> bool:
    """Hidden files are left out: Terraform reads none, and `terraform init` adds some."""
    inside = (path.relative_to(tracked) for path in commit.entries if path.is_relative_to(tracked))
    names = {path for path in inside if not any(part.startswith(".") for part in path.parts)}
    return names == {path.relative_to(folder) for path in _files_under(files, folder)} and all(
        files.is_file(folder / name) and commit.holds(tracked / name, files.head(folder / name, limits.HCL_BYTES))
        for name in names
    )


def _files_under(files: Files, folder: Path) -> Iterator[Path]:
    for parent, names in files.walk(folder, lambda inner: not inner.name.startswith(".")):
        yield from (parent / name for name in names if not name.startswith("."))


class _WithCommits(JoinedTree):
    """A tree in which some folders hold commits."""

    def __init__(self, tree: Tree, commits: dict[Path, Commit]) -> None:
        self._tree = tree
        self._commits = commits

    def _locate(self, path: Path) -> tuple[Tree, Path]:
        return next((each for folder, each in self._commits.items() if path.is_relative_to(folder)), self._tree), path
