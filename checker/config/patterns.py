"""Path patterns in the configuration."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Generic, TypeVar

from msgspec import Struct

from checker.common.caching import cached_method
from checker.inputs.files import Files, absolute, real

T = TypeVar("T")


class PathPattern(Struct, frozen=True):
    """`*` and `?` match within one name, and `**` matches any number of folders."""

    folder: Path
    """What the pattern is relative to."""
    text: str

    def matches(self, path: Path, *, beneath: bool = False) -> bool:
        """With `beneath`, everything in a matching folder matches too."""
        pattern = PurePosixPath(self.text).parts + (("**",) if beneath else ())
        names = self._names(path)
        return names is not None and _matches(pattern, names)

    def expanded(self, files: Files) -> list[Path]:
        """The files and folders that match. As in a scan, no wildcard leads into a hidden folder."""
        found = [self.folder]
        for part in PurePosixPath(self.text).parts:
            found = list(dict.fromkeys(path for folder in found for path in _step(files, folder, part)))
        return found

    def _names(self, path: Path) -> tuple[str, ...] | None:
        depth = len(self.folder.parts)
        if path.parts[:depth] == self.folder.parts:
            return path.parts[depth:]
        try:  # a link may lie on the way to either, as /tmp does on macOS
            return Path(os.path.relpath(real(path), real(self.folder))).parts
        except ValueError:  # on another Windows drive
            return None


class PatternIndex(Generic[T]):
    """Finds the entries whose patterns match a path. Patterns without wildcards are looked up by name."""

    def __init__(self, entries: Iterable[tuple[PathPattern, T]]) -> None:
        self._by_ending: dict[tuple[str, ...], list[tuple[int, PathPattern, T]]] = defaultdict(list)
        for position, (pattern, entry) in enumerate(entries):
            parts = PurePosixPath(pattern.text).parts
            ending = () if has_wildcard(pattern.text) or ".." in parts else parts
            self._by_ending[ending].append((position, pattern, entry))

    @cached_method
    def matching(self, path: Path) -> list[T]:
        endings = {parts[start:] for parts in (path.parts, real(path).parts) for start in range(len(parts) + 1)}
        found = sorted(each for ending in endings for each in self._by_ending.get(ending, ()))
        return [entry for _, pattern, entry in found if pattern.matches(path)]


def has_wildcard(text: str) -> bool:
    return not {"*", "?", "["}.isdisjoint(text)


def _step(files: Files, folder: Path, part: str) -> list[Path]:
    if not files.is_folder(folder):
        return []
    if part == "**":
        return [inner for inner, _ in files.walk(folder, lambda inner: not inner.name.startswith("."))]
    if not has_wildcard(part):
        path = absolute(folder / part)
        return [path] if files.is_folder(path) or files.is_file(path) else []
    names = (name for name in (*files.folders(folder), *files.names(folder)) if not name.startswith("."))
    return [folder / name for name in names if _name_matches(name, part)]


def _matches(pattern: tuple[str, ...], names: tuple[str, ...]) -> bool:
    reached = {0}
    for part in pattern:
        if part == "**":
            ends = range(min(reached), len(names) + 1)
            reached = {end for end in ends if ".." not in names[ends.start : end]}
        else:
            reached = {index + 1 for index in reached if index < len(names) and _name_matches(names[index], part)}
        if not reached:
            return False
    return len(names) in reached


def _name_matches(name: str, part: str) -> bool:
    """No wildcard leads out of the folder."""
    return name == part or (name != ".." and fnmatchcase(name, part))
