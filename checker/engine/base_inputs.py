"""The inputs of a run as they were at the base revision."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from checker.config import Config
from checker.engine.configuration import named_paths
from checker.engine.inputs import Inputs
from checker.engine.log import InputLog
from checker.engine.request import Request
from checker.graph import InputError
from checker.graph.span import display_path
from checker.inputs.files import Files
from checker.inputs.revision import Revision
from checker.inputs.scanner import TERRAFORM_SUFFIXES, TERRAGRUNT_FILE, TERRAGRUNT_FILES, terraform_files
from checker.terraform.roots import Root, root_folders
from checker.terraform.source.finder import Modules
from checker.terraform.source.variables import VARIABLE_FILE_SUFFIXES
from checker.topology.environments.finder import EnvironmentFinder
from checker.topology.stages import stages_in, words_in
from checker.topology.targets import Target

_LEAST_SHARED_LINES = 0.5
"""The share of their lines that two folders must have in common to be one that was renamed."""


class BaseInputs:
    def __init__(
        self, now: Inputs, revision: Revision, request: Request, config: Config, types: Collection[str]
    ) -> None:
        self.files = now.files.over(revision)
        self.changed: set[Path] = set()
        """The files that the run has read and that were different at the base."""
        for source in now.files.sources():
            if revision.holds(source.path, source.encode(source.text)):
                self.files.keep(source)  # with all that is parsed of it
            else:
                self.changed.add(source.path)
        self._now = now
        self._config = config
        self._named_folders = [path for path in named_paths(request) if now.files.is_folder(path)]
        self._modules = Modules(self.files, config.stand_ins)
        self._environments = EnvironmentFinder(self._modules, config, request.environment_flags, types)
        self._vanished = list(revision.vanished())
        self._renamed_from: dict[Path, Path] = {}
        self._differs = cache(self._path_differs)
        self.new: dict[int, str] = {}
        """By position, why a target has no counterpart."""

    def is_untouched(self, reads: Iterable[Path]) -> bool:
        """Whether all that a root has read was the same at the base."""
        return not any(map(self._differs, reads))

    def inputs(self) -> Inputs:
        """Each target keeps its position and its name. The roots that the change deletes follow."""
        targets = [self._counterpart(position, target) for position, target in enumerate(self._now.targets)]
        manifest_files = {path: named for path, named in self._now.manifest_files.items() if self._was_there(path)}
        deleted = [path for path in self._vanished if self._would_be_found(path)]
        manifest_files |= {path: False for path in deleted if _may_be_manifest(path)}
        return replace(
            self._now,
            files=self.files,
            modules=self._modules,
            targets=[*targets, *self._deleted_roots(deleted, targets)],
            manifest_files=manifest_files,
            log=InputLog(),
        )

    def unnamed_environments(self, reads: Mapping[int, Iterable[Path]]) -> Iterator[Target]:
        """A stage that loses its last setting of its own still runs, now with the defaults of the bare root."""
        has_other_values = any(path.name.endswith(VARIABLE_FILE_SUFFIXES) for path in self.changed)
        for position, paths in reads.items():
            bare = self._now.targets[position]
            root = None if bare.plan or bare.environment else bare.root
            if root is None or (not has_other_values and self.is_untouched(list(paths))):
                continue
            earlier, current = self._earlier_environments(root), self._current_environments(root)
            if current <= {None, *earlier}:  # otherwise it may have been renamed
                for name, target in earlier.items():
                    is_kept = target.root and all(map(self._now.files.is_file, target.root.given.files))
                    if name not in current and stages_in([name]) and is_kept:
                        yield target

    def _earlier_environments(self, root: Root) -> dict[str | None, Target]:
        try:
            return self._environments.guessed_targets(root)
        except (InputError, RecursionError):
            return {}  # reported when the root is judged

    def _current_environments(self, root: Root) -> set[str | None]:
        return {target.environment for target in self._now.targets if target.name == root.name}

    def _path_differs(self, path: Path) -> bool:
        now = self._now.files
        if path in self.changed or path in self._folders_with_changed_code:
            return True
        try:
            if now.is_folder(path):
                return (now.names(path), now.folders(path)) != (self.files.names(path), self.files.folders(path))
            return now.is_file(path) != self.files.is_file(path) or self.files.is_folder(path)
        except InputError:
            return True

    @cached_property
    def _folders_with_changed_code(self) -> set[Path]:
        """A module is read once for all roots, so most of them have only asked for its folder."""
        return {path.parent for path in self.changed if path.name.endswith(TERRAFORM_SUFFIXES)}

    def _was_there(self, path: Path) -> bool:
        try:
            return self.files.is_file(path)
        except InputError:
            return False

    def _counterpart(self, position: int, target: Target) -> Target:
        root = target.root
        if root is None or target.plan:
            return target
        try:
            root = self._as_it_was_run(root)
            directory = root.directory if self._has_code(root, root.directory) else self._old_folder(root)
        except InputError as error:
            self.new[position] = f"it cannot be read there: {error}"
            return Target(None)
        if directory is None:
            self.new[position] = "it is new"
            return Target(None)
        files = [self._old_variable_file(path, root.directory, directory) for path in root.given.files]
        lost_files = target.is_guessed and any(path.name.endswith(VARIABLE_FILE_SUFFIXES) for path in self._vanished)
        if (None in files or lost_files) and (earlier := self._old_environment(root, directory)):
            # A file that is still there and that the user has not named is no part of a stated environment.
            own = earlier.given.files
            if target.is_guessed or (own and all(path in files or path in self._vanished for path in own)):
                files = list(own)
        if files and files[-1] is None:
            self.new[position] = f"{display_path(root.given.files[-1])} is new"
            return Target(None)
        given = replace(root.given, files=tuple(filter(None, files)))
        return replace(target, root=replace(root, directory=directory, given=given))

    def _as_it_was_run(self, root: Root) -> Root:
        """The change may be the one that adopts Terragrunt in this folder, or drops it."""
        if root.file or root.stack:
            return root
        names = self.files.names(root.directory)
        was_unit = any(name in names for name in TERRAGRUNT_FILES)
        return replace(root, is_unit=was_unit) if was_unit or terraform_files(names) else root

    def _has_code(self, root: Root, folder: Path) -> bool:
        if root.file:
            return self.files.is_file(root.file)
        if root.stack:
            from checker.terraform.source.terragrunt.stacks import stack_unit

            return stack_unit(self._modules, root.stack, root.given.terragrunt_env) is not None
        names = self.files.names(folder)
        return any(name in names for name in TERRAGRUNT_FILES) if root.is_unit else bool(terraform_files(names))

    def _old_folder(self, root: Root) -> Path | None:
        """Of the folders whose code is gone, the one most like the root. Between copies, the name decides."""
        if root.directory not in self._renamed_from and not root.file:
            lines, words = _lines_in(self._now.files, root.directory), set(words_in(root.directory.as_posix()))
            rated = []
            for folder in self._emptied_folders:
                if folder not in self._renamed_from.values() and self._has_code(root, folder):
                    old_lines = _lines_in(self.files, folder)
                    shared = len(lines & old_lines) / max(len(lines), len(old_lines), 1)
                    if shared >= _LEAST_SHARED_LINES:
                        rated.append((len(words.intersection(words_in(folder.as_posix()))), shared, folder))
            if rated:
                self._renamed_from[root.directory] = max(rated)[2]
        return self._renamed_from.get(root.directory)

    @cached_property
    def _emptied_folders(self) -> list[Path]:
        folders = dict.fromkeys(path.parent for path in self._vanished if _is_code(path.name))
        return [folder for folder in folders if not any(map(_is_code, self._now.files.names(folder)))]

    def _old_environment(self, root: Root, old_directory: Path) -> Root | None:
        """The root in the environment of the same name, else in the one that is gone and that this one replaces."""
        earlier = self._earlier_environments(replace(root, directory=old_directory))
        name = root.given.environment
        if name in earlier:
            return earlier[name].root
        current = self._current_environments(root)
        gone, added = earlier.keys() - current, current - earlier.keys()
        fitting = [old for old in gone if stages_in([old]) and stages_in([old]) == stages_in([name])]
        if not fitting and len(added) == 1:
            # A name that speaks of another stage is another environment.
            fitting = [old for old in gone if not (stages_in([old]) and stages_in([name]))]
        return earlier[fitting[0]].root if len(fitting) == 1 else None

    def _old_variable_file(self, path: Path, directory: Path, old_directory: Path) -> Path | None:
        if self._was_there(path):
            return path
        if path.is_relative_to(directory) and self._was_there(moved := old_directory / path.relative_to(directory)):
            return moved
        namesakes = [old for old in self._vanished if old.name == path.name]
        if len(namesakes) > 1:
            namesakes = [old for old in namesakes if old.parent.name == path.parent.name]
        return namesakes[0] if len(namesakes) == 1 else None

    def _would_be_found(self, path: Path) -> bool:
        for folder in self._named_folders:
            if path.is_relative_to(folder) and not any(part[0] == "." for part in path.relative_to(folder).parts):
                return not self._config.excludes(path)
        return False

    def _deleted_roots(self, deleted: Collection[Path], kept: Iterable[Target]) -> list[Target]:
        """They may have held the role of a workload, or the nodes that its pods ran on."""
        folders = {path.parent for path in deleted}.intersection(self._emptied_folders)
        folders -= set(self._renamed_from.values())
        if not folders:
            return []
        roots = {
            folder: Root(
                name=display_path(folder), directory=folder, is_unit=self.files.exists(folder / TERRAGRUNT_FILE)
            )
            for folder in sorted(folders)
        }
        callers = [target.root for target in kept if target.root and not target.root.is_unit]
        uncalled = set(root_folders([*callers, *roots.values()], self._modules, ()))
        return [Target(root) for folder, root in roots.items() if folder in uncalled]


def _is_code(name: str) -> bool:
    return name in TERRAGRUNT_FILES or bool(terraform_files([name]))


def _may_be_manifest(path: Path) -> bool:
    return path.suffix in (".yaml", ".yml", ".json") and not path.name.endswith(TERRAFORM_SUFFIXES)


def _lines_in(files: Files, folder: Path) -> set[str]:
    names = (name for name in files.names(folder) if _is_code(name) or name.endswith(VARIABLE_FILE_SUFFIXES))
    return {" ".join(line.split()) for name in names for line in files.source(folder / name).text.splitlines()}
