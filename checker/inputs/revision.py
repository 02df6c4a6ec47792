"""A git revision as a tree of files, at the paths that it would have if it were checked out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from checker.graph import InputError
from checker.inputs import limits
from checker.inputs.commit import Commit
from checker.inputs.disk import DISK, JoinedTree, Listing, Tree
from checker.inputs.files import DOWNLOAD_FOLDERS, PACKAGE
from checker.inputs.git import Git, GitEntry


class Revision(JoinedTree):
    """What git does not track cannot be part of a change, so it is read from the disk: downloads and ignored files."""

    def __init__(self, git: Git, commit: str, untracked_inputs: Iterable[Path] = ()) -> None:
        """Any of `untracked_inputs` that git does not know, such as a variable file made by CI, counts as ignored."""
        self.commit = commit
        self.unread_submodules: dict[Path, str] = {}
        """Submodules that the change moves and that cannot be compared, each with the reason.

        Both sides read the disk.
        """
        self._top = git.repository
        self._tracked = Commit(git, commit, self._top)
        self._staged: dict[Path, GitEntry] = {}
        self._on_disk = {PACKAGE} - self._tracked.entries.keys()
        self._take_repository(git, dict(self._tracked.entries))
        self._on_disk.update(p for p in untracked_inputs if not self._is_known_to_git(p))

    def holds(self, path: Path, data: bytes) -> bool:
        """Whether a file had these bytes. Only its object id is compared, so nothing is read."""
        return self._is_on_disk(self._tracked.resolved(path)) or self._tracked.holds(path, data)

    def is_tracked(self, path: Path) -> bool:
        """Whether it is read from git, so that a change can add or edit it."""
        return not self._is_on_disk(self._tracked.resolved(path))

    def vanished(self) -> Iterator[Path]:
        """The revision's files that are gone from the working tree."""
        return (path for path in self._tracked.entries if not os.path.lexists(path))

    def edited(self, suffixes: tuple[str, ...]) -> Iterator[Path]:
        """The tracked files that are new or differ. An edit that is not staged is seen only under these suffixes."""
        for path, entry in self._staged.items():
            if entry != self._tracked.entries.get(path):
                yield path
            elif path.name.endswith(suffixes) and not entry.is_link:
                with suppress(InputError):  # it is gone, or too large to be written by hand
                    yield from () if self.holds(path, DISK.read(path, limits.SOURCE_BYTES)) else [path]

    def listing(self, folder: Path) -> Listing:
        target = self._tracked.resolved(folder)
        if self._is_on_disk(target):
            return DISK.listing(target)
        now = DISK.listing(target)
        untracked = (name for name in (*now.files, *now.folders) if self._is_on_disk(target / name))
        paths = [target / name for name in sorted({*self._tracked.names(target), *untracked})]
        folders = [path for path in paths if self.is_folder(path)]
        return Listing(
            [path.name for path in paths if path not in folders],
            [path.name for path in folders if self._tracked.resolved(path) == path],
        )

    def head(self, path: Path, size: int) -> bytes:
        tree, target = self._locate(path)
        is_staged = target in self._staged and self._staged[target] == self._tracked.entries.get(target)
        return (DISK if is_staged and DISK.is_file(target) else tree).head(target, size)

    def _take_repository(self, git: Git, entries: Mapping[Path, GitEntry]) -> None:
        """The checkout or a submodule, with the entries that it had."""
        staged = {git.repository / name: entry for name, entry in git.staged().items()}
        self._staged |= staged
        self._on_disk |= {git.repository / name for name in git.ignored()} - entries.keys()
        before, after = _submodules(entries), _submodules(staged)
        for folder in sorted({*before, *after}):
            self._take_submodule(folder, before.get(folder), after.get(folder))

    def _take_submodule(self, folder: Path, before: str | None, staged: str | None) -> None:
        git = Git(folder) if os.path.lexists(folder / ".git") else None
        checked_out = git.commit("HEAD") if git else None
        if git and before and checked_out not in (None, before) and git.commit(before):
            self._take_repository(git, self._tracked.add(git, before, folder))
            return
        if before:
            self._on_disk.add(folder)
        if staged and staged != before and checked_out is None and DISK.listing(folder) == Listing():
            self.unread_submodules[folder] = "it is not checked out; run `git submodule update --init`"
        elif staged and staged != before and checked_out == before is not None:
            self.unread_submodules[folder] = "its new commit is not checked out; run `git submodule update`"
        elif before and before != (checked_out or staged) and DISK.is_folder(folder):
            self.unread_submodules[folder] = f"this clone lacks its old commit; fetch {before} in the submodule"

    def _is_known_to_git(self, path: Path) -> bool:
        return self._tracked.tracks(path) or any(staged.is_relative_to(path) for staged in self._staged)

    def _locate(self, path: Path) -> tuple[Tree, Path]:
        target = self._tracked.resolved(path)
        return DISK if self._is_on_disk(target) else self._tracked, target

    def _is_on_disk(self, path: Path) -> bool:
        if not path.is_relative_to(self._top):
            return True
        if not self._on_disk.isdisjoint((path, *path.parents)):
            return True
        return not self._tracked.tracks(path) and not DOWNLOAD_FOLDERS.isdisjoint(path.relative_to(self._top).parts)


def _submodules(entries: Mapping[Path, GitEntry]) -> dict[Path, str]:
    """The commit of each."""
    return {path: entry.object_id for path, entry in entries.items() if entry.is_submodule}
