"""With `--base`: the other revisions of the checkout that its module calls ask for by `?ref=`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import quote

from checker.inputs import limits
from checker.inputs.commit import Commit
from checker.inputs.disk import Listing, Tree
from checker.inputs.files import Files
from checker.inputs.git import Git
from checker.inputs.scanner import terraform_files

_FOLDER = ".terraform/refs"
"""Where the revisions appear. Nothing is written there, and like any download they are never blamed or edited."""
_TRUNKS = ("", "main", "master", "HEAD")
_COMMIT_ID = re.compile("[0-9a-f]{7,64}")
_PLAIN_NAME = re.compile(r"[\w./+-]+")
"""Git would take `v1^` or `v1@{1}` as a way to another commit."""


class History:
    def __init__(self, base: str) -> None:
        self._base = base
        self._commits: dict[Path, Commit] = {}
        """By the folder in which each appears."""
        self._git = cache(Git)
        self._at_base = cache(self._read_base)
        self.folder_of = cache(self._lay_out)

    def over(self, tree: Tree) -> Tree:
        return _WithCommits(tree, self._commits)

    def is_same(self, files: Files, folder: Path, revision: Path, subfolder: str) -> bool:
        """Whether a folder can be read in place of a subfolder of a revision, which `folder_of` gave."""
        if not _holds_folder(self._commits[revision], revision / subfolder, files, folder):
            return False
        # What it calls or reads outside the folder may differ.
        code = (path for path in _files_under(files, folder) if terraform_files([path.name]))
        return not any(b"../" in files.head(path, limits.HCL_BYTES) for path in code)

    def is_edited(self, files: Files, top: Path, folder: Path) -> bool:
        """Whether the files under a folder of a checkout differ from the base's."""
        return not _holds_folder(self._at_base(top), folder, files, folder)

    def _read_base(self, top: Path) -> Commit:
        git = self._git(top)
        return Commit(git, git.merge_base(self._base), top)

    def _lay_out(self, top: Path, ref: str) -> Path | None:
        """Where a revision appears. That is `top` for the branch that the change is for, and None if git lacks it."""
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
        self._commits[folder] = Commit(git, commit, folder)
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


class _WithCommits:
    """A tree in which some folders hold commits."""

    def __init__(self, tree: Tree, commits: dict[Path, Commit]) -> None:
        self._tree = tree
        self._commits = commits

    def listing(self, folder: Path) -> Listing:
        return self._tree_of(folder).listing(folder)

    def is_file(self, path: Path) -> bool:
        return self._tree_of(path).is_file(path)

    def is_folder(self, path: Path) -> bool:
        return self._tree_of(path).is_folder(path)

    def read(self, path: Path, limit: int) -> bytes:
        return self._tree_of(path).read(path, limit)

    def head(self, path: Path, size: int) -> bytes:
        return self._tree_of(path).head(path, size)

    def _tree_of(self, path: Path) -> Tree:
        return next((commit for folder, commit in self._commits.items() if path.is_relative_to(folder)), self._tree)
