"""Which folders are roots, and the graph of each."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from checker.graph import InputError
from checker.inputs.files import with_parents
from checker.inputs.scanner import terraform_files
from checker.terraform.join import JoinedGraph, overruled_variables
from checker.terraform.plan.graph import PlanGraph
from checker.terraform.source.components import Components, DeploymentGraph
from checker.terraform.source.finder import Callee, Modules, local_folder
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.module import Module
from checker.terraform.source.terragrunt.stacks import StackPlace, root_folder
from checker.terraform.source.terragrunt.working_folder import WorkingFolder
from checker.terraform.source.variables import RootInputs, read_variable_file, variable_files

TerraformGraph = PlanGraph | SourceGraph | JoinedGraph
"""Each has a `plan` and a `source`, either of which may be itself or None."""

_SAMPLE_FOLDERS = frozenset(
    {"example", "examples", "sample", "samples", "docs", "test", "tests", "testing", "testdata", "e2e", "fixtures"}
)


class Root(Struct, frozen=True, kw_only=True):
    """Source that Terraform can be run on."""

    name: str
    directory: Path
    given: RootInputs = RootInputs()
    is_unit: bool = False
    stack: StackPlace | None = None
    """For a Terragrunt unit that a stack generates."""
    file: Path | None = None
    """The one file that it consists of, when that is not named as Terraform files are."""
    deployment: str | None = None
    """For a Terraform Stack, the name of one deployment. Empty if the Stack has none."""
    is_unused_module: bool = False
    """It lies among the modules of other roots, and nothing calls or applies it."""

    def working_folder(self, modules: Modules) -> WorkingFolder:
        """Only for a Terragrunt unit."""
        folder = root_folder(modules, self.directory, self.stack, self.given.terragrunt_env)
        if folder is None:
            raise InputError(self.name, "its stack does not generate it")
        return folder

    def code(self, modules: Modules) -> tuple[Callee, WorkingFolder | None]:
        if self.is_unit:
            folder = self.working_folder(modules)
            return folder.callee, folder
        if self.deployment is not None:
            return Callee(Components.read(modules.files, self.directory)), None
        if self.file:
            return Callee(Module(self.directory, {self.file.name: modules.files.source(self.file).whole})), None
        return Callee(modules.at(self.directory) or Module(self.directory, {})), None

    def source_graph(self, modules: Modules, plan: PlanGraph | None = None) -> SourceGraph:
        if self.deployment is not None:
            return DeploymentGraph(
                modules, root=self.name, directory=self.directory, given=self.given, deployment=self.deployment
            )
        callee, folder = self.code(modules)
        return SourceGraph(
            modules, callee, root=self.name, directory=self.directory, given=self.given, folder=folder, planned=plan
        )

    def graph(
        self, modules: Modules, plan: PlanGraph | None = None, *, unedited: SourceGraph | None = None
    ) -> TerraformGraph:
        """`unedited` is the source as it was planned, when `modules` reads the text of a fix."""
        source = self.source_graph(modules, plan)
        if plan is None:
            return source
        source.pinned = unedited.pinned if unedited else overruled_variables(plan, source)
        return JoinedGraph(plan, unedited, source) if unedited else JoinedGraph(plan, source)


def root_folders(candidates: Collection[Root], modules: Modules, run_by_units: Collection[Path]) -> Iterator[Path]:
    """The folders that nothing calls as a module, and the modules that have a backend or variable files.

    In a cycle of calls, the first folder is taken.
    """
    callees: dict[Path, set[Path | None]] = {root.directory: _callees(root, modules) for root in candidates}
    if any(None in found for found in callees.values()):
        # A source that is made from a module's variable is known only to the roots above that module.
        for root in candidates:
            callees[root.directory] |= _folders_beneath(root, modules)
    for caller, found in callees.items():
        found -= {folder for folder in found if folder and _is_called_by_example(folder, caller, modules)}
    called = {*run_by_units, *(callee for found in callees.values() for callee in found)}
    reached = set(run_by_units)
    pending = list(reached)
    for folder in sorted(callees, key=lambda folder: folder in called):
        while pending:
            fresh = set(filter(None, callees.get(pending.pop(), ()))) - reached
            reached |= fresh
            pending += fresh
        if folder not in reached or (folder not in run_by_units and _is_applied_by_itself(folder, modules)):
            reached.add(folder)
            pending.append(folder)
            yield folder


def is_unused_module(root: Root, roots: Collection[Root], named: Collection[Path], modules: Modules) -> bool:
    """A module that the change edits does not count, since its callers may pin an older tag."""
    library = next((folder for folder in root.directory.parents if folder.name == "modules"), None)
    if library is None or root.is_unit or root.deployment is not None or root.given.files:
        return False
    if any(path.is_relative_to(library) for path in named):
        return False
    if all(other.directory.is_relative_to(library) for other in roots) or modules.is_edited(root.directory):
        return False
    try:
        module = modules.at(root.directory)
    except InputError:
        return False  # reported when the folder is checked
    return bool(module and not module.providers) and not _is_applied_by_itself(root.directory, modules)


def folders_used_by(root: Root, modules: Modules) -> set[Path]:
    """Its own folder and those of the modules that it calls itself or runs."""
    used = {root.directory, *filter(None, _callees(root, modules))}
    if root.is_unit and (folder := root.working_folder(modules).module_folder):
        used.add(folder)
    return used


def _callees(root: Root, modules: Modules) -> set[Path | None]:
    """The folders of the checkout that a folder calls, and None for a source that is unknown."""
    folder = root.directory
    try:
        module = (modules.at(folder) or Module(folder, {})) if root.deployment is None else root.code(modules)[0].module
        sources = {name: block.literal("source") for name, block in module.calls.items()}
        if None in sources.values():
            top = root.source_graph(modules).top
            sources = {name: top.call_source(name).source.text for name in sources}
    except (InputError, RecursionError):
        return set()  # reported when the folder is checked
    called: set[Path | None] = set()
    for name, source in sources.items():
        if source is None:
            called.add(None)
        elif callee := local_folder(source, folder):
            called.add(callee)
        elif own := modules.own_folder(source, folder):
            read = modules.at_revision(source, module.calls[name].literal("version") or "", folder)
            if not is_edited_behind_a_ref(own, read or own, modules):
                called.add(own)
    return called - {folder}


def is_edited_behind_a_ref(own: Path, read: Path, modules: Modules) -> bool:
    """Whether the change edits a module whose caller reads another revision, so that the caller shows none of it."""
    if read == own:
        return False
    folders = [own]
    for folder in folders:
        if modules.is_edited(folder):
            return True
        with suppress(InputError):  # reported when the folder is checked
            module = modules.at(folder) or Module(folder, {})
            called = {local_folder(block.literal("source") or "", folder) for block in module.calls.values()}
            folders += (each for each in called if each and each not in folders and modules.files.contains(each))
    return False


def _is_called_by_example(folder: Path, caller: Path, modules: Modules) -> bool:
    """Whether the caller is a test or an example, and the folder can be applied as it is."""
    own_steps = (parent.name.lower() for parent in with_parents(caller) if not folder.is_relative_to(parent))
    if _SAMPLE_FOLDERS.isdisjoint(own_steps):
        return False
    try:
        module = modules.at(folder)
    except InputError:
        return False  # reported by the root that calls it
    return bool(module and (module.providers or all("default" in b.attribute_names for b in module.variables.values())))


def _folders_beneath(root: Root, modules: Modules) -> set[Path]:
    try:
        return {callee.module.directory for callee in root.source_graph(modules).callees()} - {root.directory}
    except (InputError, RecursionError):
        return set()


def _is_applied_by_itself(folder: Path, modules: Modules) -> bool:
    """Whether it has a backend or variable files of its own, which a module that is only called has no use for."""
    files = modules.files

    def is_own(path: Path) -> bool:
        between = [parent for parent in path.parents if folder in parent.parents]
        is_anothers = any(each.name in _SAMPLE_FOLDERS or terraform_files(files.names(each)) for each in between)
        if is_anothers:
            return False
        variables = read_variable_file(files, path)
        return bool(variables.attributes or variables.unreadable)

    try:
        module = modules.at(folder)
        return bool(module and module.has_backend) or any(map(is_own, variable_files(files, folder)))
    except InputError:
        return False  # reported by the root that calls it
