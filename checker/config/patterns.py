"""Path patterns in the configuration."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from msgspec import Struct

from checker.inputs.files import real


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

    def _names(self, path: Path) -> tuple[str, ...] | None:
        depth = len(self.folder.parts)
        if path.parts[:depth] == self.folder.parts:
            return path.parts[depth:]
        try:  # a link may lie on the way to either, as /tmp does on macOS
            return Path(os.path.relpath(real(path), real(self.folder))).parts
        except ValueError:  # on another Windows drive
            return None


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
