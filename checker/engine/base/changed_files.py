"""Which files differ between the base revision and the working tree."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from checker.common.caching import cached_method
from checker.graph import InputError, SourceFile
from checker.inputs.files import Files
from checker.inputs.git import GitError
from checker.inputs.revision import Revision
from checker.inputs.scanner import TERRAFORM_SUFFIXES

_HAND_EDITED = (*TERRAFORM_SUFFIXES, ".tfvars", ".hcl", ".yaml", ".yml", ".json", ".sh", ".tpl", ".tftpl", ".env")
"""Finding an unstaged edit means reading the file, so only these files are searched."""


class ChangedFiles:
    def __init__(self, now: Files, revision: Revision) -> None:
        self.revision = revision
        self.now = now
        self.before = now.over(revision)
        self.edited: set[Path] = set()
        """The files that the run has read, and that are new or were different."""
        for source in now.sources():
            if revision.holds(source.path, source.encode(source.text)):
                self.before.keep(source)  # so that it is not parsed again
            else:
                self.edited.add(source.path)
        self.vanished = list(revision.vanished())

    def touches(self, reads: Iterable[Path]) -> bool:
        """Whether any of the files and folders that a root has asked for was different at the base."""
        return any(map(self._differs, list(reads)))

    def had_file(self, path: Path) -> bool:
        try:
            return self.before.is_file(path)
        except InputError:
            return False

    @cached_property
    def paths(self) -> list[Path]:
        """Every file that the change adds, edits or deletes, whether or not the run has read it."""
        return sorted({*self.edited, *self.vanished, *self.tracked})

    @cached_property
    def tracked(self) -> list[Path]:
        """The new and edited files that git tracks. Files that CI leaves in the folder are not part of the change."""
        return sorted(self.revision.edited(_HAND_EDITED))

    def old_text(self, path: Path) -> str:
        """Empty for a file that is new."""
        return "".join(source.text for source in self._old_sources([path]))

    def predecessors(self, path: Path) -> list[SourceFile]:
        """The file as it was. For a new file, the deleted files of the same name."""
        return self._old_sources([path]) or self._old_sources(old for old in self.vanished if old.name == path.name)

    def old_sources(self) -> list[SourceFile]:
        """The base's version of each file that was read on either side."""
        return self._old_sources({*self.edited, *(source.path for source in self.before.sources())})

    def _old_sources(self, paths: Iterable[Path]) -> list[SourceFile]:
        found = []
        for path in filter(self.had_file, paths):
            try:
                found.append(self.before.source(path))
            except GitError:
                raise
            except InputError:
                continue  # it was not text
        return found

    @cached_method
    def _differs(self, path: Path) -> bool:
        now, before = self.now, self.before
        if path in self.edited or path in self._folders_with_edited_code:
            return True
        try:
            if now.is_folder(path):
                return (now.names(path), now.folders(path)) != (before.names(path), before.folders(path))
            return now.is_file(path) != before.is_file(path) or before.is_folder(path)
        except InputError:
            return True

    @cached_property
    def _folders_with_edited_code(self) -> set[Path]:
        """A module is read once for all roots, so most of them have only asked for its folder."""
        return {path.parent for path in self.edited if path.name.endswith(TERRAFORM_SUFFIXES)}
