"""The inputs of a run as they were at the base revision, each paired with what it is now."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from checker.engine.analysis import Analysis, relevant_types
from checker.engine.base.changed_files import ChangedFiles
from checker.engine.base.settings import BaseSettings
from checker.engine.loading.configuration import named_paths
from checker.engine.loading.graphs import OpenRoot
from checker.engine.loading.inputs import Inputs
from checker.engine.loading.log import InputLog
from checker.engine.loading.roots import RootFinder
from checker.engine.request import Request
from checker.graph import InputError
from checker.graph.span import display_path
from checker.inputs.files import Files
from checker.inputs.scanner import TERRAGRUNT_FILES, VARIABLE_FILE_SUFFIXES, component_files, terraform_files
from checker.terraform.roots import Root
from checker.terraform.source.components import Deployments
from checker.terraform.source.terragrunt.stacks import stack_unit
from checker.terraform.source.variables import automatic_files
from checker.topology.environments.finder import EnvironmentFinder
from checker.topology.renames import may_be_same_cluster, renamed_environment
from checker.topology.stages import words_in
from checker.topology.targets import Target

_LEAST_SHARED_LINES = 0.5
"""The share of their lines that two folders must have in common to count as a rename."""
_Environments = dict[str | None, Target]


class _IsNew(Exception):
    """A target has no counterpart at the base. The text says why."""


class BaseInputs:
    """Finds the roots and environments of the base with the base's own configuration."""

    def __init__(self, now: Analysis, settings: BaseSettings, change: ChangedFiles) -> None:
        request, types = now.request, relevant_types(now.rules)
        self._request = request
        self._config = now.config
        self._settings = settings
        self._change = change
        self._files = change.before
        self._root_finder = RootFinder(request, settings.config, self._files, types, InputLog())
        self._modules = self._root_finder.modules
        self._environment_finder = EnvironmentFinder(self._modules, settings.config, request.environment_flags, types)
        self._environments: dict[Path, _Environments] = {}
        self._renamed_from: dict[Path, Path] = {}
        self._roots: dict[Path, list[Root]] = {}
        self._data_files: list[Path] = []
        for folder in dict.fromkeys(filter(self._files.is_folder, named_paths(request))):
            found = self._root_finder.scan(folder)
            self._data_files += found.data_files
            for root in self._root_finder.roots_in(found):
                self._roots.setdefault(root.directory, []).append(root)

    def pair(self, analysis: Analysis) -> Pairing:
        now, opened = analysis.inputs, analysis.roots
        pairing = Pairing(now, self._change)
        by_folder: dict[Path, list[int]] = {}
        for position, target in enumerate(now.targets):
            if target.root:
                by_folder.setdefault(target.root.directory, []).append(position)
        for positions in by_folder.values():
            if not self._is_as_before(positions, now, opened):
                self._pair_folder(positions, pairing)
        taken = {*by_folder, *self._renamed_from.values()}
        if self._request.source is None:  # otherwise only the roots of the plans are checked
            for folder in self._roots.keys() - taken:
                pairing.unpaired += self._environments_of(folder, self._roots[folder]).values()
        pairing.unpaired.sort(key=lambda target: (target.name, target.environment or ""))
        return pairing

    def inputs(self, now: Inputs, pairing: Pairing) -> Inputs:
        """Each target keeps its position and its name. Targets that only the base has come last."""
        kept = {path: is_named for path, is_named in now.manifest_files.items() if self._change.had_file(path)}
        found = dict.fromkeys(self._data_files if self._request.source is None else (), False)
        return Inputs(
            files=self._files,
            finder=lambda: self._root_finder,
            targets=[*pairing.counterparts, *pairing.unpaired],
            manifest_files=found | kept,
            observations=now.observations,
            log=InputLog(),
        )

    def _is_as_before(self, positions: Collection[int], now: Inputs, opened: Mapping[int, OpenRoot]) -> bool:
        """Whether a folder's environments need not be found again. A plan has its own prior state."""
        if any(now.targets[position].plan for position in positions):
            return True
        if self._settings.edited or self._has_other_values:
            return False
        return all(position in opened and not self._change.touches(opened[position].reads) for position in positions)

    @cached_property
    def _has_other_values(self) -> bool:
        paths = (*self._change.edited, *self._change.vanished)
        return any(path.name.endswith(VARIABLE_FILE_SUFFIXES) for path in paths)

    def _pair_folder(self, positions: list[int], pairing: Pairing) -> None:
        targets = {position: pairing.counterparts[position] for position in positions}
        names = [target.environment for target in targets.values()]
        earlier: _Environments = {}
        used = []
        for position, target in targets.items():
            assert target.root is not None
            try:
                old_root = self._old_root(target.root, pairing)
                earlier = self._environments_of(old_root.directory, self._roots.get(old_root.directory) or [old_root])
                old = self._old_environment(target, old_root, earlier, names, pairing)
            except _IsNew as reason:
                pairing.counterparts[position], pairing.new[position] = Target(None), str(reason)
            except InputError as error:
                pairing.counterparts[position] = Target(None)
                pairing.new[position] = f"it cannot be read there: {error}"
            else:
                used.append(values_of(old))
                given = replace(old.given, environment=target.environment)
                pairing.counterparts[position] = replace(target, root=replace(old, name=target.name, given=given))
        for old_target in earlier.values():
            assert old_target.root is not None
            if old_target.environment not in names and values_of(old_target.root) not in used:
                pairing.unpaired.append(old_target)

    def _environments_of(self, folder: Path, roots: list[Root]) -> _Environments:
        if folder not in self._environments:
            targets = self._environment_finder.complete(self._environment_finder.assign(list(map(Target, roots))))
            self._environments[folder] = {target.environment: target for target in targets}
        return self._environments[folder]

    def _old_root(self, root: Root, pairing: Pairing) -> Root:
        """The root in the folder that it had, in no environment."""
        if found := self._roots.get(root.directory):
            same = [old for old in found if old.deployment == root.deployment]
            if not same and root.deployment is not None:
                raise _IsNew("it is new")
            return (same or found)[0]
        # The base's configuration may leave it out, or the user has named one of its files.
        root = self._as_it_was_run(root)
        folder = root.directory if self._has_code(root, root.directory) else self._old_folder(root, pairing)
        if folder is None:
            raise _IsNew("it is new")
        given = replace(self._root_finder.given(folder), environment=root.deployment or None)
        return replace(root, directory=folder, name=display_path(folder), given=given)

    def _as_it_was_run(self, root: Root) -> Root:
        """The change may be the one that adopts Terragrunt in this folder, or drops it."""
        if root.file or root.stack:
            return root
        names = self._files.names(root.directory)
        was_unit = any(name in names for name in TERRAGRUNT_FILES)
        return replace(root, is_unit=was_unit) if was_unit or terraform_files(names) else root

    def _has_code(self, root: Root, folder: Path) -> bool:
        if root.file:
            return self._files.is_file(root.file)
        if root.stack:
            return stack_unit(self._modules, root.stack, root.given.terragrunt_env) is not None
        names = self._files.names(folder)
        return any(name in names for name in TERRAGRUNT_FILES) if root.is_unit else any(map(_is_code, names))

    def _old_folder(self, root: Root, pairing: Pairing) -> Path | None:
        """The deleted folder that is most like the root. If several are identical, the name decides."""
        if root.directory not in self._renamed_from and not root.file:
            lines, words = _lines_in(self._change.now, root.directory), set(words_in(root.directory.as_posix()))
            rated = []
            for folder in self._emptied_folders:
                if folder not in self._renamed_from.values() and self._has_code(root, folder):
                    old_lines = _lines_in(self._files, folder)
                    shared = len(lines & old_lines) / max(len(lines), len(old_lines), 1)
                    if shared >= _LEAST_SHARED_LINES and self._is_rename(self._moved_to(root, folder), root, pairing):
                        rated.append((len(words.intersection(words_in(folder.as_posix()))), shared, folder))
            if rated:
                self._renamed_from[root.directory] = max(rated)[2]
        return self._renamed_from.get(root.directory)

    def _moved_to(self, root: Root, folder: Path) -> Root:
        """The root in another folder, with each of its variable files where that was at the base."""
        files = (self._old_variable_file(path, root.directory, folder) for path in root.given.files)
        given = replace(root.given, files=tuple(filter(None, files)))
        return replace(root, directory=folder, name=display_path(folder), given=given)

    def _is_rename(self, old: Root, new: Root, pairing: Pairing) -> bool:
        with suppress(InputError, RecursionError):  # reported when the root is judged
            graphs = old.source_graph(self._modules), new.source_graph(pairing.now.modules)
            return may_be_same_cluster(graphs[0], old.name, graphs[1], new.name)
        return True

    @cached_property
    def _emptied_folders(self) -> list[Path]:
        folders = dict.fromkeys(path.parent for path in self._change.vanished if _is_code(path.name))
        return [folder for folder in folders if not any(map(_is_code, self._change.now.names(folder)))]

    def _old_environment(
        self, target: Target, old_root: Root, earlier: _Environments, names: Collection[str | None], pairing: Pairing
    ) -> Root:
        """`names` are the environments that the root has now."""
        root, same = target.root, earlier.get(target.environment)
        assert root is not None
        if target.tried and not same and (parent := earlier.get(target.split_from)) and parent.root:
            return replace(parent.root, given=replace(parent.root.given, assumed=root.given.assumed))
        moved = replace(self._moved_to(root, old_root.directory), is_unit=old_root.is_unit)
        has_its_files = len(moved.given.files) == len(root.given.files)
        # Today's configuration describes the base better than a guess does.
        is_stated_only_now = not target.is_guessed and same is not None and same.is_guessed
        if same and same.root and self._has_files(same.root) and not (is_stated_only_now and has_its_files):
            return same.root
        gone = (earlier[name] for name in renamed_environment(target.environment, earlier, names))
        roots = (old.root for old in gone if not has_its_files or self._may_be_renamed_to(old, target, pairing))
        renamed = [old for old in roots if old and self._has_files(old) and self._is_rename(old, root, pairing)]
        if len(renamed) == 1:
            return renamed[0]
        if _is_stated(earlier, self._request) and _is_listed(target) and same is None:
            raise _IsNew("it is new")
        if root.given.files and not self._old_variable_file(root.given.files[-1], root.directory, old_root.directory):
            if old := self._predecessor_of_flags(root, old_root):
                return old
            raise _IsNew(f"{display_path(root.given.files[-1])} is new")
        if old_layers := self._settings.config.var_files_for(old_root.directory):
            layers = self._config.var_files_for(root.directory)
            files = (*old_layers, *(path for path in moved.given.files if path not in (*layers, *old_layers)))
            return replace(moved, given=replace(moved.given, files=files))
        return moved

    def _may_be_renamed_to(self, old: Target, new: Target, pairing: Pairing) -> bool:
        """Whether `old` may have been renamed to `new`, although the base already had the values of `new`."""
        assert new.root is not None
        if old.tried or new.tried or old.environment is None:
            return False
        if new.environment:
            return True
        # Its values may have moved into a file that Terraform loads automatically.
        automatic = (new.root.directory / name for name in automatic_files(self._change.now.names(new.root.directory)))
        return not pairing.still_exists(old) and not self._change.edited.isdisjoint(automatic)

    def _predecessor_of_flags(self, root: Root, old_root: Root) -> Root | None:
        """A file named by --var-file may be new and replace others. The base's guessed environment lists them."""
        if not self._request.var_files:
            return None
        old = self._environment_finder.guessed_targets(old_root).get(root.given.environment)
        files = old.root.given.files if old and old.root else ()
        is_replaced = files and all(path in root.given.files or path in self._change.vanished for path in files)
        return old.root if old and is_replaced else None

    def _has_files(self, root: Root) -> bool:
        return all(map(self._change.had_file, root.given.files))

    def _old_variable_file(self, path: Path, directory: Path, old_directory: Path) -> Path | None:
        had_file = self._change.had_file
        if had_file(path):
            return path
        if path.is_relative_to(directory) and had_file(moved := old_directory / path.relative_to(directory)):
            return moved
        namesakes = [old for old in self._change.vanished if old.name == path.name]
        if len(namesakes) > 1:
            namesakes = [old for old in namesakes if old.parent.name == path.parent.name]
        return namesakes[0] if len(namesakes) == 1 else None


class Pairing:
    def __init__(self, now: Inputs, change: ChangedFiles) -> None:
        self.now = now
        self.counterparts = list(now.targets)
        """By position, each target as it was. A new target's counterpart is empty."""
        self.new: dict[int, str] = {}
        """By position, why a target has no counterpart."""
        self.unpaired: list[Target] = []
        """The targets that only the base has."""
        self._change = change

    def still_exists(self, target: Target) -> bool:
        """Whether the code and the variable files of an unpaired target are still there."""
        root, files = target.root, self._change.now
        assert root is not None
        with suppress(InputError):  # reported when the Stack is checked
            if root.deployment and root.deployment not in Deployments(files, root.directory).names:
                return False
        return any(map(_is_code, files.names(root.directory))) and all(map(files.is_file, root.given.files))

    def lost_guesses(self) -> Iterator[Target]:
        """Environments that were guessed from a setting which the change removes. They still run, on the defaults."""
        targets = self.now.targets
        guessed = {each.name for each in targets} - {each.name for each in targets if _is_listed(each)}
        unsplit = {(each.name, each.split_from if each.tried else each.environment) for each in targets}
        for old in self.unpaired:
            is_lost = (old.is_guessed and old.name in guessed) or (old.tried and (old.name, old.split_from) in unsplit)
            if is_lost and self.still_exists(old):
                yield old


def _is_code(name: str) -> bool:
    return name in TERRAGRUNT_FILES or bool(terraform_files([name]) or component_files([name]))


def _is_stated(environments: _Environments, request: Request) -> bool:
    """Whether the configuration or a Stack lists the environments."""
    return not (request.var_files or request.workspace) and any(map(_is_listed, environments.values()))


def _is_listed(target: Target) -> bool:
    return bool(target.environment) and not target.is_guessed


def values_of(root: Root) -> object:
    """Everything that distinguishes the environments of a root, except their names."""
    return repr(replace(root.given, environment=None, files=tuple(root.given.files))), root.deployment


def _lines_in(files: Files, folder: Path) -> set[str]:
    names = (name for name in files.names(folder) if _is_code(name) or name.endswith(VARIABLE_FILE_SUFFIXES))
    return {" ".join(line.split()) for name in names for line in files.source(folder / name).text.splitlines()}
