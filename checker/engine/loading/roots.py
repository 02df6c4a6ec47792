"""Which of the folders that were found are roots to check, and what the command line gives each."""

from __future__ import annotations

import copy
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from checker.common.words import nearest
from checker.config import Config
from checker.engine.loading.broken_files import BrokenFolders
from checker.engine.loading.log import InputLog
from checker.engine.loading.units import Units
from checker.engine.request import Request
from checker.graph import InputError, Unchecked
from checker.graph.span import display_path
from checker.inputs.files import Files, absolute
from checker.inputs.scanner import Scan, scan
from checker.terraform.roots import Root, folders_used_by, is_unused_module, root_folders
from checker.terraform.source.components import Components, Deployments
from checker.terraform.source.finder import Modules
from checker.terraform.source.variables import RootInputs


class RootFinder:
    def __init__(
        self,
        request: Request,
        config: Config,
        files: Files,
        types: Collection[str],
        log: InputLog,
        named_folders: Collection[Path] = (),
    ) -> None:
        self.modules = Modules(files, config.stand_ins)
        self.broken = BrokenFolders(files, config, types, named_folders)
        self._request = request
        self._config = config
        self._log = log

    def over(self, files: Files) -> RootFinder:
        """The same finder for edited files."""
        finder = copy.copy(self)
        finder.modules = self.modules.over(files)
        return finder

    def scan(self, folder: Path) -> Scan:
        return scan(self.modules.files, folder, self._config.excludes)

    def roots_in(self, found: Scan) -> list[Root]:
        roots: list[Root] = []
        run_by_units: set[Path] = set()
        if found.terragrunt or found.stacks:
            units = self.units_in(found)
            roots, run_by_units = units.roots, units.used_folders
            self._log.unchecked += units.unchecked
            for folder, error in units.problems:
                self._log.problems += self.broken.problems(error, folder)
        for root in self._deployments_in(found):
            roots.append(root)
            run_by_units |= folders_used_by(root, self.modules)
        candidates = {folder: self.root(folder) for folder in found.terraform}
        roots += (candidates[folder] for folder in root_folders(candidates.values(), self.modules, run_by_units))
        named = [absolute(path) for path in self._request.paths]
        roots = [replace(root, is_unused_module=is_unused_module(root, roots, named, self.modules)) for root in roots]
        return sorted(roots, key=lambda root: root.directory)

    def _deployments_in(self, found: Scan) -> Iterator[Root]:
        """A root for each deployment of each Terraform Stack."""
        for path in found.stack_json_files:
            reason = "hopcheck reads the files of a Terraform Stack only in HCL"
            self._log.unchecked.append(Unchecked(display_path(path.parent), path.name, reason))
        for folder in dict.fromkeys(found.components):
            root = self.root(folder)
            try:
                names = Deployments(self.modules.files, folder).names
                stacks = Components.read(self.modules.files, folder).stacks
            except InputError as error:
                self._log.problems += self.broken.problems(error, folder)
                continue
            reason = "it brings another Stack's components, which hopcheck does not read from here"
            self._log.unchecked += (Unchecked(root.name, f"stack.{name}", reason) for name in stacks)
            for name in names or [""]:
                yield replace(root, deployment=name, given=replace(root.given, environment=name or None))

    def note_hidden(self, folders: Iterable[Path], checked: Sequence[Root]) -> None:
        """A hidden folder is checked only if it is named. If it may hold nodes, it is reported as unchecked."""
        for hidden in folders:
            found = self.scan(hidden)
            inside = [*found.terraform, *found.terragrunt, *found.stacks, *found.components]
            if any(map(self.broken.may_hold_nodes, inside)) and not self._is_used(hidden, checked):
                reason = f"it is a hidden folder with Terraform in it; to check it, name {display_path(hidden)}"
                self._log.unchecked.append(Unchecked(display_path(hidden.parent), hidden.name, reason))

    def _is_used(self, folder: Path, checked: Sequence[Root]) -> bool:
        used = (each for root in checked for each in folders_used_by(root, self.modules))
        return any(each.is_relative_to(folder) for each in used)

    def units_in(self, found: Scan) -> Units:
        return Units(found, self.modules, partial(self.root, is_unit=True))

    def root(self, directory: Path, *, is_unit: bool = False) -> Root:
        return Root(name=display_path(directory), directory=directory, given=self.given(directory), is_unit=is_unit)

    def given(self, directory: Path) -> RootInputs:
        request = self._request
        return RootInputs(
            files=(*self._config.var_files_for(directory), *map(absolute, request.var_files)),
            variables=request.variables,
            workspace=request.workspace or os.environ.get("TF_WORKSPACE") or "default",
            terragrunt_env=request.terragrunt_env,
        )

    def check_variables(self, roots: Sequence[Root]) -> None:
        """Terraform refuses a --var that is not declared. Here one root that declares it is enough."""
        if not (self._request.variables and roots):
            return
        try:
            callees = [root.code(self.modules)[0] for root in roots]
        except InputError:
            return  # reported when that root is checked
        if any(callee.stand_in for callee in callees):
            return  # a stand-in declares only the variables that it uses
        declared = {name for callee in callees for name in callee.module.variables}
        for name in self._request.variables:
            if name not in declared:
                hint = f"did you mean {meant}?" if (meant := nearest(name, declared)) else "leave it out"
                raise InputError("--var", f"no root declares a variable named {name}", hint=hint)
