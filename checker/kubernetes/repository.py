"""The files of the checkout that releases and overlays refer to."""

from __future__ import annotations

from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from checker.common.patterns import regex
from checker.graph import UNSET, InputError, Span, Value, unknown
from checker.graph.span import display_path
from checker.inputs.checkout import Checkouts
from checker.inputs.files import Files, absolute, with_parents
from checker.inputs.yaml_text import documents, file_text, once_per_span
from checker.kubernetes.values import parsed

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_PINNED = regex(r"(?:refs/tags/)?v?\d+\.\d+.*|[0-9a-f]{7,40}")
_UNRESOLVED_PATH = regex(r"[*?[$]|:/")
"""A pattern, a variable or a URL."""


class RepositoryPath(Struct, frozen=True):
    """A path of a Git repository, in the checkout."""

    top: Path
    path: Path
    doubt: str = ""
    """A clause that says why the checkout's copy may not be the one that is deployed."""


class Repository:
    """The paths come from files that are not trusted, so nothing outside the checked tree is read."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.referenced: set[Path] = set()
        """The files of values and patches that a release or an overlay has asked for."""
        self.chart_values: dict[Path, list[Value]] = {}
        """For each local chart that is not rendered, the values that its releases give it."""
        self.revisions: dict[Path, set[tuple[Span | None, str]]] = {}
        """For each path that Argo CD or Flux deploys, the revisions that they ask for, and where."""
        self._checkouts = Checkouts()

    def has_file(self, path: Path) -> bool:
        return self.files.contains(path) and self.files.is_file(path)

    def has_folder(self, path: Path) -> bool:
        return self.files.contains(path) and self.files.is_folder(path)

    def text(self, path: Path, mention: Span | None = None) -> Value:
        """The text of a file; unknown, with the reason, if it cannot be read."""
        self.referenced.add(path)
        if not self.has_file(path):
            name = "a file at a URL" if ":/" in str(path) else display_path(path)  # a URL may hold a token
            return unknown(f"{name} is not in the checkout", mention)
        try:
            return file_text(self.files.source(path))
        except InputError as error:
            return unknown(f"{display_path(path)} cannot be read: {error.cause}", mention)

    def values(self, path: Path, mention: Span | None = None) -> Value:
        """A file of Helm values, as one layer."""
        text = self.text(path, mention)
        return _values(text.span) if text.span and not text.is_unknown else text

    def value_files(self, path: Path, *, may_be_missing: bool) -> list[Path]:
        """Expands a pattern in the file's name to the matching files, sorted by name."""
        if self.has_file(path):
            return [path]
        folder = path.parent
        names = self.files.names(folder) if self.has_folder(folder) else ()
        found = [folder / name for name in names if fnmatchcase(name, path.name)]
        is_surely_missing = not ("$" in path.name or _UNRESOLVED_PATH.search(str(folder)))
        return found or ([] if may_be_missing and is_surely_missing else [path])

    def documents(self, path: Path) -> list[Value]:
        """The documents of a YAML file. One that cannot be read is a single unknown document."""
        try:
            text = self.text(path)
            return _documents(text.span) if text.span and not text.is_unknown else [text]
        except InputError as error:
            return [unknown(f"{error.span or display_path(path)} is {error.cause}", error.span)]

    def document(self, path: Path) -> Value:
        return next(iter(self.documents(path)), UNSET)

    def locate(self, url: Value, revision: Value, path: str, near: Path) -> RepositoryPath | None:
        """Where a path in the repository at `url` is, if the folder `near` is in a checkout of that repository."""
        if found := self._place(url, revision, path, near):
            self.revisions.setdefault(found.path, set()).add((revision.span, revision.text or ""))
        return found

    def _place(self, url: Value, revision: Value, path: str, near: Path) -> RepositoryPath | None:
        checkout, path = self._checkouts.around(near), path.lstrip("/")
        if checkout and checkout.is_at(url.known_text):
            is_pinned = _PINNED.fullmatch(revision.text or "")
            doubt = f"it is deployed from {revision.text}, which the checkout may differ from" if is_pinned else ""
            return RepositoryPath(checkout.top, absolute(checkout.top / path), doubt)
        if checkout and checkout.remotes and url.text:
            return None
        # The URL or the checkout's remote is unknown, so go by whether the path exists.
        for top in [checkout.top] if checkout else with_parents(near):
            target = absolute(top / path)
            if target != top and (self.has_file(target) or self.has_folder(target)):
                return RepositoryPath(top, target, "its Git repository is assumed to be this checkout")
        return None


@once_per_span
def _values(whole: Span) -> Value:
    return parsed(file_text(whole.file), f"the values in {whole.file.name}")


@once_per_span
def _documents(whole: Span) -> list[Value]:
    return documents(file_text(whole.file))


def kustomization_in(repository: Repository, folder: Path) -> Path | None:
    return next((folder / name for name in KUSTOMIZATION_NAMES if repository.has_file(folder / name)), None)
