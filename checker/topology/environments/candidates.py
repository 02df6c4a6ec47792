"""Finds the variable files that Terraform does not load by itself, and that may be meant for a root."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.common.caching import cached_method
from checker.common.patterns import regex
from checker.graph import InputError
from checker.graph.span import relative_path
from checker.inputs.scanner import TERRAGRUNT_FILE, VARIABLE_FILE_SUFFIXES, terraform_files
from checker.terraform.roots import Root
from checker.terraform.source.finder import Modules
from checker.terraform.source.variables import automatic_files, read_variable_file
from checker.topology.environments.outlines import Outline, node_outline
from checker.topology.stages import stages_in, words_in

_MOST_FOLDERS_DOWN = 4
_MOST_FOLDERS_UP = 3
# The share of a file's variables that the root must declare. Some may be obsolete, but a distant file needs
# a closer match, since it may belong to another root.
_LEAST_DECLARED_NEARBY = 0.5
_LEAST_DECLARED_ELSEWHERE = 0.75
_SAMPLE_WORDS = frozenset({"example", "examples", "sample", "samples", "template", "tests", "fixtures", "testdata"})
_HIDDEN_FOLDER = regex(r"\.(?!(envs?|environments?|(tf)?vars)$)")
"""Hidden folders are skipped, except those such as `.envs` and `.tfvars`."""


class VariableFile(Struct, frozen=True, eq=False, dict=True):
    path: Path
    settings: Mapping[str, str] = {}
    """The text of each variable's value."""
    fault: str = ""
    """Why it cannot be read."""

    @cached_property
    def folder(self) -> Path:
        return self.path.parent

    @cached_property
    def stem(self) -> str:
        return stem_of(self.path)


def stem_of(path: Path) -> str:
    return path.name.removesuffix(".json").removesuffix(".tfvars").removesuffix(".auto")


class _FileEffects:
    """What a variable file would do to one root."""

    def __init__(self, root: Root, modules: Modules, declared: Collection[str]) -> None:
        self.declared = declared
        self._root = root
        self._modules = modules

    def changes_nodes(self, file: VariableFile) -> bool:
        """Many roots have a `region`, but a file that changes this root's nodes is very likely meant for it."""
        if not any(name in self.declared for name in file.settings) or self._outline() is None:
            return False
        return self._outline(file.path) not in (None, self._outline())

    @cached_method
    def _outline(self, *paths: Path) -> Outline | None:
        given = self._root.given
        try:
            graph = replace(self._root, given=replace(given, files=(*given.files, *paths))).source_graph(self._modules)
            return node_outline(graph)
        except (InputError, RecursionError):
            return None  # reported when the root is checked


class VariableFiles:
    """Each folder is searched once, however many roots lie near it."""

    def __init__(self, modules: Modules, excludes: Callable[[Path], bool]) -> None:
        self._modules = modules
        self._files = modules.files
        self._excludes = excludes

    def meant_for(self, root: Root, declared: Collection[str], required: Collection[str]) -> list[VariableFile]:
        """The variable files in or beneath the root, and in the nearest folders beside it. Some may have a `fault`."""
        folder, effect = root.directory, _FileEffects(root, self._modules, declared)
        found = self._fitting(folder, effect) or self._shared_with_other_roots(folder, effect, required)
        if not found and self._files.contains(folder.parent):  # all of them may be encrypted
            nearby = self._unclaimed(folder.parent, folder, effect)
            found = [file for file in nearby if file.fault and _names_a_stage(folder, file)]
        found = [file for file in found if not _configures_backend(file, effect)]
        applied = [file for file in found if not _is_sample(folder, file)]
        # A sample is better than no values at all.
        return applied if applied or automatic_files(self._files.names(folder)) else found

    def _shared_with_other_roots(
        self, root: Path, effect: _FileEffects, required: Collection[str]
    ) -> list[VariableFile]:
        """One file for each environment may serve several roots, each of which declares few of its variables."""
        for folder in filter(self._files.contains, root.parents[:_MOST_FOLDERS_UP]):
            nearby = self._unclaimed(folder, root, effect)
            staged = [file for file in nearby if _is_for_a_stage(file, root, effect.declared)]
            if complete := [file for file in staged if required and all(name in file.settings for name in required)]:
                return _named_for(root, folder, complete)
            nearby = [file for file in nearby if not self._is_another_roots(file, root)]
            if deciding := list(filter(effect.changes_nodes, nearby)):
                alike = (
                    file for file in nearby if file in deciding or (file in staged and _is_placed_like(file, deciding))
                )
                return _named_for(root, folder, list(alike))
        return []

    def _fitting(self, root: Path, effect: _FileEffects) -> list[VariableFile]:
        declared = effect.declared
        own = [file for file in self._in_folder(root) if not automatic_files([file.path.name])]
        own += (file for file in self._unclaimed(root, root, effect) if file.path.parent != root)
        found = [
            file
            for file in own
            if file.fault
            or _declared_share(file, declared) >= _LEAST_DECLARED_NEARBY
            or _is_for_a_stage(file, root, declared)
            or effect.changes_nodes(file)
        ]
        for parent in filter(self._files.contains, root.parents[:_MOST_FOLDERS_UP]):
            beside = [file for file in self._unclaimed(parent, root, effect) if not self._is_another_roots(file, root)]
            fitting = [file for file in beside if _declared_share(file, declared) >= _LEAST_DECLARED_ELSEWHERE]
            if fitting:
                near = [file for file in beside if file not in fitting and _is_placed_like(file, fitting)]
                fitting += filter(effect.changes_nodes, near)
                return found + _named_for(root, parent, fitting) + [file for file in near if file.fault]
        return found

    def _unclaimed(self, top: Path, root: Path, effect: _FileEffects) -> list[VariableFile]:
        """The variable files beneath `top` that belong to no other code. Above the root, its own files are left out."""
        root_and_above = {root, *root.parents}
        found = []
        for file in self._in_subfolders(top):
            if file.fault or not file.settings.keys().isdisjoint(effect.declared):
                code = self._nearest_code(file.folder)
                is_with_other_code = code not in (None, root) and (code == file.folder or code not in root_and_above)
                if code and is_with_other_code and self._belongs_to_other_code(code, file, effect):
                    continue
                found += [file] if top == root or not file.path.is_relative_to(root) else []
        return found

    def _belongs_to_other_code(self, code: Path, file: VariableFile, effect: _FileEffects) -> bool:
        """A file beside other code belongs to it, unless it changes this root's nodes through other variables."""
        theirs = self._variables_in(code) or ()
        if not any(name in effect.declared and name not in theirs for name in file.settings):
            return True
        is_loaded_there = code == file.folder and automatic_files([file.path.name])
        return bool(is_loaded_there) or _is_sample(code, file) or not effect.changes_nodes(file)

    @cached_method
    def _nearest_code(self, folder: Path) -> Path | None:
        """The nearest folder, from this one upwards, that declares resources or module calls."""
        if not self._files.contains(folder):
            return None
        if self._variables_in(folder) is not None:
            return folder
        return self._nearest_code(folder.parent) if folder.parent != folder else None

    @cached_method
    def _variables_in(self, folder: Path) -> Collection[str] | None:
        """None for a folder with no resources or module calls, such as one with only a backend."""
        try:
            module = self._modules.at(folder)
        except InputError:
            return ()
        return module.variables if module and (module.calls or any(module.resources.values())) else None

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

    def _in_folder(self, folder: Path) -> Iterator[VariableFile]:
        for name in self._files.names(folder):
            if name.endswith(VARIABLE_FILE_SUFFIXES):
                path = folder / name
                if self._files.contains(path) and not self._excludes(path):
                    yield self.read(path)

    @cached_method
    def _in_subfolders(self, top: Path) -> list[VariableFile]:
        def enters(folder: Path) -> bool:
            is_near = len(folder.parts) - len(top.parts) <= _MOST_FOLDERS_DOWN
            if not is_near or _HIDDEN_FOLDER.match(folder.name) or folder.name == "node_modules":
                return False
            try:
                return not self._excludes(folder) and TERRAGRUNT_FILE not in self._files.names(folder)
            except InputError:
                return False

        # The files directly in a folder are found by searching its parent, if that is in the checked tree.
        with_own = not self._files.contains(top.parent)
        folders = (folder for folder, _ in self._files.walk(top, enters) if with_own or folder != top)
        return [file for folder in folders for file in self._in_folder(folder)]


def _declared_share(file: VariableFile, declared: Collection[str]) -> float:
    return sum(name in declared for name in file.settings) / max(len(file.settings), 1)


def _is_for_a_stage(file: VariableFile, root: Path, declared: Collection[str]) -> bool:
    return any(name in declared for name in file.settings) and _names_a_stage(root, file)


def _is_sample(root: Path, file: VariableFile) -> bool:
    return not _SAMPLE_WORDS.isdisjoint(_words_from(root, file))


def _names_a_stage(root: Path, file: VariableFile) -> bool:
    return bool(stages_in(_words_from(root, file)))


def _is_placed_like(file: VariableFile, others: list[VariableFile]) -> bool:
    """Whether the file is placed like the others: in the same folder, or with the same name in a sibling folder."""
    path = file.path
    return any(
        other.path.parent == path.parent
        or (other.path.name == path.name and other.path.parent.parent == path.parent.parent)
        for other in others
    )


def _words_from(root: Path, file: VariableFile) -> list[str]:
    """The words in the path from the root to the file."""
    return words_in(relative_path(file.path, root))


def _configures_backend(file: VariableFile, effect: _FileEffects) -> bool:
    """A file for `init -backend-config` often sets `region`, which is a variable too."""
    is_named_so = "backend" in words_in(f"{file.path.parent.name}/{file.stem}")
    signs = [name in file.settings and name not in effect.declared for name in ("bucket", "key")]
    return any(signs) if is_named_so else all(signs) and not effect.changes_nodes(file)


def _named_for(root: Path, parent: Path, files: list[VariableFile]) -> list[VariableFile]:
    """A folder that several roots share tends to name each file after its root, as in `vars/prod/eks.tfvars`."""
    own_words = set(words_in(root.relative_to(parent).as_posix())) - {"terraform", "tf"}

    def likeness(file: VariableFile) -> int:
        return len(own_words.intersection(words_in(file.path.relative_to(parent).as_posix())))

    best = max(map(likeness, files))
    named = [file for file in files if likeness(file) == best]
    taken = {name for file in named for name in file.settings}
    return [file for file in files if file in named or taken.isdisjoint(file.settings)]
