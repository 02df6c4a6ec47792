"""The files of a git commit, as a tree that is laid out under a folder."""

from __future__ import annotations

import hashlib
import os
from collections import defaultdict
from pathlib import Path

from checker.common.caching import cached_method
from checker.graph.span import display_path
from checker.inputs.disk import Listing, no_such_file, too_large
from checker.inputs.files import absolute
from checker.inputs.git import Git, GitEntry

_MOST_LINKS = 40
_SHA1_DIGITS = 40


class Commit:
    """It never reads the disk, not even through a link."""

    def __init__(self, git: Git, commit: str, top: Path) -> None:
        self.entries: dict[Path, GitEntry] = {}
        """Every file, link and submodule."""
        self._top = top
        self._repositories: dict[Path, Git] = {}
        self._children: dict[Path, set[str]] = defaultdict(set)
        self.add(git, commit, top)

    def add(self, git: Git, commit: str, folder: Path) -> dict[Path, GitEntry]:
        """Lays out a commit under a folder, as for a submodule, and returns its entries."""
        added = {folder / name: entry for name, entry in git.entries(commit).items()}
        self.entries.pop(folder, None)
        self.entries |= added
        self._repositories[folder] = git
        for path in added:
            self._add_to_parents(path)
        return added

    def tracks(self, path: Path) -> bool:
        return path in self.entries or path in self._children

    def names(self, folder: Path) -> set[str]:
        """The names of the files and of the folders in a folder."""
        return self._children.get(self.resolved(folder), set())

    def holds(self, path: Path, data: bytes) -> bool:
        """Whether a file has these bytes. Only its object id is compared, so nothing is read."""
        entry = self.entries.get(self.resolved(path))
        return entry is not None and entry.object_id == _object_id(data, len(entry.object_id))

    def listing(self, folder: Path) -> Listing:
        target = self.resolved(folder)
        names = sorted(self.names(target))
        return Listing(
            [name for name in names if not self.is_folder(target / name)],
            [name for name in names if self.is_folder(target / name) and self.resolved(target / name) == target / name],
        )

    def is_file(self, path: Path) -> bool:
        entry = self.entries.get(self.resolved(path))
        return entry is not None and not (entry.is_submodule or entry.is_link)

    def is_folder(self, path: Path) -> bool:
        target = self.resolved(path)
        return target in self._children or (target in self.entries and self.entries[target].is_submodule)

    def read(self, path: Path, limit: int) -> bytes:
        target = self.resolved(path)
        if not self.is_file(target):
            raise no_such_file(path)
        if self._git_of(target).size(self.entries[target].object_id, display_path(path)) > limit:
            raise too_large(display_path(path), limit)
        return self._blob(target)

    def head(self, path: Path, size: int) -> bytes:
        return self._blob(self.resolved(path))[:size] if self.is_file(path) else b""

    def resolved(self, path: Path) -> Path:
        """With the commit's own links followed."""
        for _ in range(_MOST_LINKS):
            found = next((step for step in (*reversed(path.parents), path) if step in self.entries), None)
            if found is None or not self.entries[found].is_link:
                break
            path = absolute(found.parent / os.fsdecode(self._blob(found)) / path.relative_to(found))
        return path

    def _add_to_parents(self, path: Path) -> None:
        while path != self._top and path.name not in self._children[path.parent]:
            self._children[path.parent].add(path.name)
            path = path.parent

    def _git_of(self, path: Path) -> Git:
        return next(self._repositories[folder] for folder in path.parents if folder in self._repositories)

    @cached_method
    def _blob(self, path: Path) -> bytes:
        return self._git_of(path).blob(self.entries[path].object_id, display_path(path))


def _object_id(data: bytes, digits: int) -> str:
    algorithm = "sha1" if digits == _SHA1_DIGITS else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
