"""Which of the Terragrunt files that were found are units to check."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from checker.common.caching import cached_method
from checker.engine.loading.log import as_problem
from checker.graph import InputError, Unchecked
from checker.inputs.scanner import GENERATED_STACK, STACK_FILE, TERRAGRUNT_FILES, Scan, terraform_files
from checker.terraform.roots import Root, is_edited_behind_a_ref
from checker.terraform.source.finder import Modules
from checker.terraform.source.terragrunt.stacks import StackContents, StackPlace, stack_contents


class Units:
    def __init__(self, found: Scan, modules: Modules, unit_root: Callable[[Path], Root]) -> None:
        """`unit_root` makes the root of a unit's folder."""
        self.used_folders: set[Path] = set()
        """The folders whose Terraform files a unit runs."""
        self.unchecked: list[Unchecked] = []
        self.problems: list[tuple[Path, InputError]] = []
        """Each with the folder of the unit or stack."""
        self._modules = modules
        self._unit_root = unit_root
        self._included: set[Path] = set()
        self._including: set[Path] = set()
        self.roots = self._roots(found)

    def _roots(self, found: Scan) -> list[Root]:
        stacks = {folder: self._stack(folder) for folder in found.stacks}
        # A stack's templates and their generated copies are judged only as that stack's units.
        covered = {folder for stack in stacks.values() for folder in (*stack.originals, *stack.generated)}
        roots: dict[Path, Root] = {}
        for folder, stack in stacks.items():
            if folder not in covered or folder in stack.originals:  # a stack that copies itself is a fault to report
                self.unchecked += stack.unchecked
                self.problems += ((folder, error) for error in stack.problems)
                roots |= {directory: self._stack_root(directory, place) for directory, place in stack.units.items()}
        for folder in found.terragrunt:
            if folder not in covered:
                roots[folder] = self._generated_root(folder) or self._unit_root(folder)
        self.used_folders |= covered
        faults = {directory: self._follow(root) for directory, root in roots.items()}
        units = [root for root in roots.values() if not self._is_only_included(root.directory)]
        self.problems += ((root.directory, fault) for root in units if (fault := faults[root.directory]))
        return [root for root in units if not faults[root.directory]]

    def _is_only_included(self, folder: Path) -> bool:
        """A file that others include is still a unit if it has Terraform files beside it, or includes one itself."""
        if self._included.isdisjoint(folder / name for name in TERRAGRUNT_FILES):
            return False
        return folder not in self._including and not terraform_files(self._modules.files.names(folder))

    @cached_method
    def _stack(self, folder: Path) -> StackContents:
        return stack_contents(self._modules, folder, self._unit_root(folder).given.terragrunt_env)

    def _stack_root(self, directory: Path, place: StackPlace) -> Root:
        return replace(self._unit_root(directory), stack=place)

    def _generated_root(self, folder: Path) -> Root | None:
        """A generated unit that is named by itself is read from its stack, since a patch to the copy is lost."""
        if GENERATED_STACK not in folder.parts:
            return None
        top = Path(*folder.parts[: folder.parts.index(GENERATED_STACK)])
        if not self._modules.files.exists(top / STACK_FILE):
            return None
        place = self._stack(top).units.get(folder)
        return self._stack_root(folder, place) if place else None

    def _follow(self, root: Root) -> InputError | None:
        """Records the files that a unit includes and the folders that it runs. Returns the error, if that fails."""
        self.used_folders.add(root.directory)
        try:
            folder = root.working_folder(self._modules)
            if folder.unit.includes:
                self._including.add(root.directory)
            self._included.update(unit.path for unit in folder.unit.included_files)
            self.used_folders.add(folder.own_folder)
            own = folder.module_folder
            if own and not is_edited_behind_a_ref(own, folder.folder_read or own, self._modules):
                self.used_folders.add(own)
        except (InputError, RecursionError) as error:
            return as_problem(error, root.name)
        return None
