"""Every read goes through here, so that edited text or a git revision can replace what is on disk."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path

from checker.graph import InputError, SourceFile
from checker.graph.span import display_path
from checker.inputs import limits
from checker.inputs.disk import DISK, Listing, Tree

DOWNLOAD_FOLDERS = frozenset({".terraform", ".terragrunt-cache", ".terragrunt-stack", ".external_modules"})
HCL_SUFFIXES = (".tf", ".tofu", ".tfvars", ".hcl")
PACKAGE = Path(__file__).resolve().parent.parent


_path = lru_cache(maxsize=8192)(Path)
"""Paths are slow to make, hash and compare, so equal ones share one object."""


def absolute(path: str | os.PathLike[str]) -> Path:
    """Symlinks are kept, since Terraform reads a linked file as part of the folder that holds the link."""
    return _path(os.path.abspath(path))  # noqa: PTH100


def real(path: Path) -> Path:
    return _path(os.path.realpath(path))


@lru_cache(maxsize=8192)
def with_parents(path: Path) -> tuple[Path, ...]:
    """The path, then each folder above it. `Path.parents` makes them anew each time."""
    return (path,) if path.parent == path else (path, *with_parents(path.parent))


def repository_of(path: Path) -> Path | None:
    return next((folder for folder in with_parents(path) if os.path.lexists(f"{folder}/.git")), None)


def is_in_package(path: Path) -> bool:
    return path.parts[: len(PACKAGE.parts)] == PACKAGE.parts


def _read(tree: Tree, path: Path, *, owned: bool = True) -> SourceFile:
    limit = limits.HCL_BYTES if set(HCL_SUFFIXES).intersection(path.suffixes) else limits.SOURCE_BYTES
    return decode(path, tree.read(path, limit), owned=owned and DOWNLOAD_FOLDERS.isdisjoint(path.parts))


@cache
def _stand_in_file(path: Path) -> SourceFile:
    """The package's own files never change, so a program that checks many times parses them once."""
    return _read(DISK, path, owned=False)


class Files:
    """The disk as one run sees it: each file is read once, and edited text takes the place of the saved."""

    def __init__(self, tops: Iterable[Path], tree: Tree = DISK) -> None:
        self._tree = tree
        self._tops = {real(top) for top in tops}
        self._sources: dict[Path, SourceFile] = {}
        self._listings: dict[Path, Listing] = {}
        self._edits: dict[Path, str] = {}
        self._edited: dict[Path, SourceFile] = {}
        self._reads: set[Path] = set()
        self._targets: dict[Path, Path] = {}
        self._by_target: dict[Path, list[Path]] = {}
        self._unindexed: list[Path] = []
        """The files that were read since `_by_target` was last needed."""

    def recording(self, reads: set[Path]) -> Files:
        """A view that adds each file and folder that is asked for to `reads`, to tell what a change can reach."""
        view = copy.copy(self)
        view._reads = reads
        return view

    def over(self, tree: Tree) -> Files:
        """The same checked folders in another tree."""
        return Files(self._tops, tree)

    def folder_at_ref(self, top: Path, subfolder: str, refs: Iterable[str]) -> Path | None:
        """Where to read a folder of a checkout at the first of some git refs. Only `--base` can tell."""
        return None

    def is_edited(self, top: Path, folder: Path) -> bool:
        """Whether the files under a folder of a checkout differ from the base's. Only `--base` can tell."""
        return False

    def with_edits(self, texts: Mapping[Path, str]) -> Files:
        """A view in which each path, and every link to it, has the given text."""
        view = copy.copy(self)
        view._edits = self._edits | {self.real(path): text for path, text in texts.items()}
        view._edited = {}
        return view

    def real(self, path: Path) -> Path:
        """The path with its links followed. Each folder on the way is looked at once."""
        if (target := self._targets.get(path)) is None:
            if path.name in ("", "..") or os.path.islink(path):  # noqa: PTH114
                target = real(path)
            else:
                folder = self.real(path.parent)
                target = path if folder == path.parent else folder / path.name
            self._targets[path] = target
        return target

    def with_links(self, paths: Iterable[Path]) -> set[Path]:
        """Every path read so far that leads to the same file as one of these."""
        for path in self._unindexed:
            self._by_target.setdefault(self.real(path), []).append(path)
        self._unindexed.clear()
        return {link for path in paths for link in self._by_target.get(self.real(path), ())}

    def admit(self, folder: Path) -> None:
        """Count a folder as part of the checked tree."""
        self._tops.add(real(folder))

    def contains(self, path: Path) -> bool:
        """Whether a path, with its links followed, lies in the checked tree. `.git` holds tokens, so it does not."""
        try:
            target = self.real(path)
        except ValueError:
            return False
        return ".git" not in target.parts and not self._tops.isdisjoint(with_parents(target))

    def saved(self, path: Path) -> SourceFile:
        """The file as it was on disk when first read."""
        self._reads.add(path)
        if (source := self._sources.get(path)) is None:
            source = _stand_in_file(path) if is_in_package(path) else _read(self._tree, path)
            self.keep(source)
        return source

    def keep(self, source: SourceFile) -> SourceFile:
        """Takes in a file that is already read, as standard input is."""
        if source.path not in self._sources:
            self._unindexed.append(source.path)
        return self._sources.setdefault(source.path, source)

    def source(self, path: Path) -> SourceFile:
        saved = self.saved(path)
        if not self._edits:
            return saved
        if path not in self._edited:
            text = self._edits.get(self.real(path))
            if text is None:
                self._edited[path] = saved
            else:
                self._edited[path] = SourceFile(path, text, encoding=saved.encoding, bom=saved.bom)
        return self._edited[path]

    def sources(self) -> list[SourceFile]:
        """Every file read so far."""
        return [self.source(path) for path in self._sources]

    def head(self, path: Path, size: int) -> bytes:
        """The first bytes of a file as it is saved, to tell whether the rest is worth reading."""
        return self._tree.head(path, size)

    def names(self, folder: Path) -> list[str]:
        """The sorted names of all but the folders in a folder; none if there is no such folder."""
        return self._listing(folder).files

    def folders(self, folder: Path) -> list[str]:
        """The sorted names of the folders in a folder, without links to folders."""
        return self._listing(folder).folders

    def exists(self, path: Path) -> bool:
        """Whether its folder has a file or a link of this name. The link may dangle."""
        return path.name in self.names(path.parent)

    def is_file(self, path: Path) -> bool:
        """Whether it is a regular file, or a link to one."""
        self._reads.add(path)
        return self._tree.is_file(path)

    def is_folder(self, path: Path) -> bool:
        self._reads.add(path)
        return self._tree.is_folder(path)

    def walk(
        self, top: Path, enters: Callable[[Path], bool], errors: list[InputError] | None = None
    ) -> Iterator[tuple[Path, list[str]]]:
        """Each folder with its `names`, from the top down. One that cannot be read is added to `errors`."""
        pending = [top]
        while pending:
            folder = pending.pop()
            try:
                listing = self._listing(folder)
            except InputError as error:
                if errors is not None:
                    errors.append(error)
                continue
            yield folder, listing.files
            pending += filter(enters, (folder / name for name in reversed(listing.folders)))

    def beneath(self, folder: Path) -> Iterator[Path]:
        """Every file of the checked tree under a folder. Links to folders are not followed."""
        if self.contains(folder):
            for parent, names in self.walk(folder, lambda inner: inner.name != ".git"):
                yield from filter(self.contains, (parent / name for name in names))

    def _listing(self, folder: Path) -> Listing:
        self._reads.add(folder)
        if (listing := self._listings.get(folder)) is None:
            listing = self._listings[folder] = self._tree.listing(folder)
        return listing


def decode(path: Path, data: bytes, *, owned: bool = True) -> SourceFile:
    """Bytes that are not UTF-8, such as a Latin-1 comment, pass through and are written back as they were."""
    detected = json.detect_encoding(data)
    # A fix writes the same byte order mark back, so it is kept apart from the text.
    bom = data[: len("".encode(detected))]
    encoding = detected.removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-be" if bom.endswith(b"\xff") else "-le"
    try:
        text = data[len(bom) :].decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
    except UnicodeDecodeError:
        cause = f"the file starts as {encoding.upper()} text but is cut off or damaged"
        raise InputError(display_path(path), cause, hint="save it again, as UTF-8") from None
    return SourceFile(path, text, encoding=encoding, bom=bom, owned=owned)
