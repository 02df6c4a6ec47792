"""Finds the variable files that Terraform does not load by itself, and that may be meant for a root."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from checker.common.patterns import regex
from checker.graph import InputError
from checker.inputs.files import Files
from checker.inputs.scanner import TERRAGRUNT_FILE, terraform_files
from checker.terraform.source.variables import VARIABLE_FILE_SUFFIXES, automatic_files, read_variable_file
from checker.topology.stages import stages_in, words_in

_MOST_FOLDERS_DOWN = 4
_MOST_FOLDERS_UP = 3
# A file may set a few variables that were since removed. Far from the root, it may as well be another root's.
_LEAST_DECLARED_NEARBY = 0.5
_LEAST_DECLARED_ELSEWHERE = 0.75
_SETTINGS_FILES = frozenset({"backend.tf", "provider.tf", "providers.tf", "versions.tf"})
_SAMPLE_WORDS = frozenset({"example", "examples", "sample", "samples", "template", "tests", "fixtures", "testdata"})
_NODE_VARIABLE = regex(
    r"(?<![a-z])(ami|hops?|imds|karpenter|metadata|nodes?|(cluster|eks|k8s|kubernetes)_version)(?![a-z])"
)
_HIDDEN_FOLDER = regex(r"\.(?!(envs?|environments?|(tf)?vars)$)")
"""Those that are named for variable files are searched all the same."""


class VariableFile(Struct, frozen=True, eq=False):
    path: Path
    settings: Mapping[str, str] = {}
    """The text of each variable's value."""
    fault: str = ""
    """Why it cannot be read."""

    @property
    def stem(self) -> str:
        return stem_of(self.path)


def stem_of(path: Path) -> str:
    return path.name.removesuffix(".json").removesuffix(".tfvars").removesuffix(".auto")


class VariableFiles:
    """Each folder is searched once, however many roots lie near it."""

    def __init__(self, files: Files, excludes: Callable[[Path], bool]) -> None:
        self._files = files
        self._excludes = excludes
        self._beneath: dict[Path, list[VariableFile]] = {}

    def meant_for(self, root: Path, declared: Collection[str], required: Collection[str]) -> list[VariableFile]:
        """Those in the root or beneath it, and those in the nearest folders beside it. Some may have a `fault`."""
        found = self._fitting(root, declared) or self._shared_with_other_roots(root, declared, required)
        if not found and self._files.contains(root.parent):  # all of them may be encrypted
            found = [file for file in self._in_subfolders(root.parent) if file.fault and _names_a_stage(root, file)]
        found = [file for file in found if not _configures_backend(file, declared)]
        applied = [file for file in found if _SAMPLE_WORDS.isdisjoint(_words_from(root, file))]
        # A sample is better than no values at all.
        return applied if applied or automatic_files(self._files.names(root)) else found

    def _shared_with_other_roots(
        self, root: Path, declared: Collection[str], required: Collection[str]
    ) -> list[VariableFile]:
        """One file for each stage may serve several roots, each of which declares few of its variables."""
        for folder in filter(self._files.contains, root.parents[:_MOST_FOLDERS_UP]):
            staged = [file for file in self._in_subfolders(folder) if _is_for_a_stage(file, root, declared)]
            if complete := [file for file in staged if required and all(name in file.settings for name in required)]:
                return _named_for(root, folder, complete)
            staged = [file for file in staged if not self._is_another_roots(file, root)]
            if any(_sets_up_nodes(file, declared) for file in staged):
                return _named_for(root, folder, staged)
        return []

    def _fitting(self, root: Path, declared: Collection[str]) -> list[VariableFile]:
        own = [file for file in self._in(root) if not automatic_files([file.path.name])] + self._in_subfolders(root)
        found = [
            file
            for file in own
            if file.fault
            or _declared_share(file, declared) >= _LEAST_DECLARED_NEARBY
            or _is_for_a_stage(file, root, declared)
        ]
        for parent in filter(self._files.contains, root.parents[:_MOST_FOLDERS_UP]):
            beside = [file for file in self._in_subfolders(parent) if root not in file.path.parents]
            beside = [file for file in beside if not self._is_another_roots(file, root)]
            fitting = [file for file in beside if _declared_share(file, declared) >= _LEAST_DECLARED_ELSEWHERE]
            if fitting:
                near = [file for file in beside if file not in fitting and _is_among(file, fitting)]
                fitting += (file for file in near if _sets_up_nodes(file, declared))
                return found + _named_for(root, parent, fitting) + [file for file in near if file.fault]
        return found

    def _is_another_roots(self, file: VariableFile, root: Path) -> bool:
        """`nodes.tfvars` beside a folder `nodes` with Terraform code is for that folder."""
        namesake = file.path.parent / file.stem
        if root.is_relative_to(namesake) or not self._files.is_folder(namesake):
            return False
        return bool(terraform_files(self._files.names(namesake)))

    def read(self, path: Path) -> VariableFile:
        try:
            read = read_variable_file(self._files, path)
        except InputError as error:
            return VariableFile(path, fault=f"it cannot be read: {error.cause}")
        settings = {name: entry.expression.span.text for name, entry in read.attributes.items()}
        return VariableFile(path, settings, read.unreadable)

    def _in(self, folder: Path) -> Iterator[VariableFile]:
        for name in self._files.names(folder):
            if name.endswith(VARIABLE_FILE_SUFFIXES):
                path = folder / name
                if self._files.contains(path) and not self._excludes(path):
                    yield self.read(path)

    def _in_subfolders(self, top: Path) -> list[VariableFile]:
        """A folder with Terraform code keeps its variable files to itself, unless that only picks a backend."""

        def enters(folder: Path) -> bool:
            is_near = len(folder.parts) - len(top.parts) <= _MOST_FOLDERS_DOWN
            if not is_near or _HIDDEN_FOLDER.match(folder.name) or folder.name == "node_modules":
                return False
            if self._excludes(folder):
                return False
            try:
                names = self._files.names(folder)
            except InputError:
                return False
            return _SETTINGS_FILES.issuperset(terraform_files(names)) and TERRAGRUNT_FILE not in names

        if top not in self._beneath:
            # Any other folder's own files are found from the folder above it.
            with_own = not self._files.contains(top.parent) and not terraform_files(self._files.names(top))
            folders = (folder for folder, _ in self._files.walk(top, enters) if with_own or folder != top)
            self._beneath[top] = [file for folder in folders for file in self._in(folder)]
        return self._beneath[top]


def _declared_share(file: VariableFile, declared: Collection[str]) -> float:
    return sum(name in declared for name in file.settings) / max(len(file.settings), 1)


def _is_for_a_stage(file: VariableFile, root: Path, declared: Collection[str]) -> bool:
    return any(name in declared for name in file.settings) and _names_a_stage(root, file)


def _names_a_stage(root: Path, file: VariableFile) -> bool:
    return bool(stages_in(_words_from(root, file)))


def _sets_up_nodes(file: VariableFile, declared: Collection[str]) -> bool:
    """Many roots have a `region`, but a file that sets this root's `ami_type` is hardly for others alone."""
    return any(name in declared and _NODE_VARIABLE.search(name) for name in file.settings)


def _is_among(file: VariableFile, others: list[VariableFile]) -> bool:
    """Whether it lies where they do: in the folder of one, or under its name in the next folder."""
    path = file.path
    return any(
        other.path.parent == path.parent
        or (other.path.name == path.name and other.path.parent.parent == path.parent.parent)
        for other in others
    )


def _words_from(root: Path, file: VariableFile) -> list[str]:
    """Those of the way from the root to the file."""
    return words_in(Path(os.path.relpath(file.path, root)).as_posix())


def _configures_backend(file: VariableFile, declared: Collection[str]) -> bool:
    """A file for `init -backend-config` often sets `region`, which is a variable too."""
    is_named_so = "backend" in words_in(f"{file.path.parent.name}/{file.stem}")
    signs = [name in file.settings and name not in declared for name in ("bucket", "key")]
    return any(signs) if is_named_so else all(signs) and not _sets_up_nodes(file, declared)


def _named_for(root: Path, parent: Path, files: list[VariableFile]) -> list[VariableFile]:
    """A folder that several roots share tends to name each file after its root, as in `vars/prod/eks.tfvars`."""
    own_words = set(words_in(root.relative_to(parent).as_posix())) - {"terraform", "tf"}

    def likeness(file: VariableFile) -> int:
        return len(own_words.intersection(words_in(file.path.relative_to(parent).as_posix())))

    best = max(map(likeness, files))
    named = [file for file in files if likeness(file) == best]
    taken = {name for file in named for name in file.settings}
    return [file for file in files if file in named or taken.isdisjoint(file.settings)]
