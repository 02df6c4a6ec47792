"""The tree of files that a check reads by default."""

from __future__ import annotations

import os
import stat
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from checker.graph import InputError, LimitError
from checker.graph.span import display_path


class Listing(Struct, frozen=True):
    """The sorted names in one folder."""

    files: list[str] = []
    """All but the folders, dangling links included."""
    folders: list[str] = []
    """Without the links to folders, which a walk does not follow."""


class Tree(Protocol):
    """Where `Files` gets its bytes: the disk, or a git revision."""

    def listing(self, folder: Path) -> Listing:
        """Empty if there is no such folder."""

    def is_file(self, path: Path) -> bool: ...

    def is_folder(self, path: Path) -> bool: ...

    def read(self, path: Path, limit: int) -> bytes: ...

    def head(self, path: Path, size: int) -> bytes: ...


class Disk:
    def listing(self, folder: Path) -> Listing:
        try:
            with os.scandir(folder) as scanned:
                entries = sorted(scanned, key=lambda entry: entry.name)
            folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return Listing()
        except OSError as error:
            raise _unreadable(folder, error) from None
        return Listing([entry.name for entry in entries if not _leads_to_folder(entry)], folders)

    # Unlike Path's methods, these answer False for a name that the system refuses.
    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path)  # noqa: PTH113

    def is_folder(self, path: Path) -> bool:
        return os.path.isdir(path)  # noqa: PTH112

    def read(self, path: Path, limit: int) -> bytes:
        return read_bytes(path, limit)

    def head(self, path: Path, size: int) -> bytes:
        try:
            with path.open("rb") as file:
                return file.read(size)
        except OSError as error:
            raise _unreadable(path, error) from None


DISK = Disk()


class JoinedTree(ABC):
    """A tree that takes each path from one of several others."""

    @abstractmethod
    def _locate(self, path: Path) -> tuple[Tree, Path]: ...

    def listing(self, folder: Path) -> Listing:
        tree, target = self._locate(folder)
        return tree.listing(target)

    def is_file(self, path: Path) -> bool:
        tree, target = self._locate(path)
        return tree.is_file(target)

    def is_folder(self, path: Path) -> bool:
        tree, target = self._locate(path)
        return tree.is_folder(target)

    def read(self, path: Path, limit: int) -> bytes:
        tree, target = self._locate(path)
        return tree.read(target, limit)

    def head(self, path: Path, size: int) -> bytes:
        tree, target = self._locate(path)
        return tree.head(target, size)


def exists(path: Path, tree: Tree = DISK) -> bool:
    """A link to nothing counts, so that reading it names the fault."""
    return tree.is_file(path) or tree.is_folder(path) or os.path.islink(path)  # noqa: PTH114


def read_bytes(path: Path, limit: int, *, pipes: bool = False) -> bytes:
    """With `pipes`, a named pipe is read too, as `<(terraform show -json)` needs."""
    try:
        status = path.stat()
        if not (stat.S_ISREG(status.st_mode) or (pipes and stat.S_ISFIFO(status.st_mode))):
            raise InputError(display_path(path), "this is not a regular file")
        data = b""
        if status.st_size <= limit:
            with path.open("rb") as file:
                data = file.read() if status.st_size else file.read(limit + 1)
    except FileNotFoundError:
        raise no_such_file(path) from None
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    if max(status.st_size, len(data)) > limit:
        raise too_large(display_path(path), limit)
    return data


def no_such_file(path: Path) -> InputError:
    return InputError(display_path(path), "no such file or folder", hint="check the path")


def too_large(name: str, limit: int) -> LimitError:
    return LimitError(name, f"the file is larger than the limit of {limit >> 20} MiB")


def _unreadable(path: Path, error: OSError | ValueError) -> InputError:
    return InputError(display_path(path), f"cannot be read: {getattr(error, 'strerror', None) or error}")


def _leads_to_folder(entry: os.DirEntry[str]) -> bool:
    return DISK.is_folder(Path(entry.path)) if entry.is_symlink() else entry.is_dir()
