"""Turns each root into one target for each environment in which it is applied."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from checker.common.words import listed
from checker.config import Config
from checker.config.settings import RootSetting
from checker.eks.nodes import NODE_TYPES
from checker.graph import InputError, Unchecked
from checker.graph.span import display_path
from checker.graph.value import Assumed
from checker.terraform.roots import Root
from checker.terraform.source.finder import Modules, local_folder
from checker.terraform.source.module import Module
from checker.terraform.source.variables import Assignments, automatic_files
from checker.topology.environments.candidates import VariableFile, VariableFiles
from checker.topology.environments.comparisons import WORKSPACE, comparisons_of
from checker.topology.environments.file_sets import are_alternatives, file_sets, has_shared_name, name_of
from checker.topology.environments.splitting import Splitter
from checker.topology.environments.variable_cases import with_assumed
from checker.topology.stages import matching_name, stages_in
from checker.topology.targets import EnvironmentFlags, Target

if TYPE_CHECKING:  # a run on source alone never loads the plan reader
    from checker.terraform.plan.graph import PlanGraph


_CONFIGURED = "The configuration names it under [[roots]]."
_DEPLOYED = "The Stack has a deployment of this name."
_PLANNED = "The plan was made with the values in its variable files."


class Environment(Struct, frozen=True, kw_only=True):
    name: str
    files: tuple[Path, ...] = ()
    workspace: str | None = None
    variables: Mapping[str, Assumed] = {}
    is_guessed: bool = False
    reason: str


class EnvironmentFinder:
    """It reads only through `modules`, so the same stage serves the checkout and the base revision."""

    def __init__(self, modules: Modules, config: Config, flags: EnvironmentFlags, types: Collection[str]) -> None:
        """`types` are the resource types that can affect a verdict."""
        self._modules = modules
        self._files = modules.files
        self._config = config
        self._flags = flags
        self._types = types
        self._variable_files = VariableFiles(modules, config.excludes)
        self.unchecked: list[Unchecked] = []
        """Possible environments that are not judged."""
        self._splitter = Splitter(modules, self.unchecked)

    def assign(self, targets: Sequence[Target]) -> list[Target]:
        """The first step, which finds the environments of the roots that declare clusters."""
        found = [each for target in targets for each in self.targets_of(target)]
        return found if self._is_exact else self._splitter.split_clusters(found)

    def complete(self, targets: Sequence[Target]) -> list[Target]:
        """The last step, once other roots have taken their clusters' environments. Each target keeps its position."""
        return list(targets) if self._is_exact else self._splitter.split_others(targets)

    @property
    def _is_exact(self) -> bool:
        """With `--var-file` or `--workspace`, only that one environment is checked."""
        return bool(self._flags.files or self._flags.workspace)

    def targets_of(self, target: Target) -> list[Target]:
        root, plan = target.root, target.plan
        if root is None:
            if plan:
                plan.environment = self._flags.name
            return [target]
        if root.deployment is not None:
            return [replace(target, reason=_DEPLOYED if root.deployment else "")]
        root = with_assumed(root, self._config.variables_for(root.directory))
        try:
            if self._is_exact:
                environments = [self._named_by_flags(root)]
            elif plan:
                environments = [self._of_plan(root, plan)]
            else:
                environments = self._configured(root) or self._guessed(root)
            self._report_undeclared(root)
        except (InputError, RecursionError):
            return [target]  # reported when the root is checked
        return [self._target(root, plan, environment) for environment in environments]

    def guessed_targets(self, root: Root) -> dict[str | None, Target]:
        """The guessed environments of a root by name, ignoring the one that `root` is in now."""
        if root.deployment is not None:
            return {}
        files, assumed = self._config.var_files_for(root.directory), self._config.variables_for(root.directory)
        given = replace(root.given, files=files, assumed=assumed, workspace="default", environment=None)
        bare = replace(root, given=given)
        targets = (self._target(bare, None, each) for each in self._guessed(bare, report_faults=False))
        return {target.environment: target for target in targets}

    def _target(self, root: Root, plan: PlanGraph | None, environment: Environment | None) -> Target:
        if environment is None:
            return Target(root, plan)
        given = replace(
            root.given,
            files=(*self._config.var_files_for(root.directory), *environment.files, *self._flags.files),
            workspace=self._flags.workspace or environment.workspace or "default",
            assumed={**root.given.assumed, **environment.variables},
            environment=environment.name or None,
        )
        return Target(replace(root, given=given), plan, is_guessed=environment.is_guessed, reason=environment.reason)

    def _named_by_flags(self, root: Root) -> Environment | None:
        """The environment keeps the name that it would have without the flags, so that one baseline serves both."""
        configured = self._configured(root)
        if name := self._flags.name:
            return next((each for each in configured if each and each.name == name), _from_flags(name))
        if not self._flags.files:
            name = self._flags.workspace or "default"
            return None if name == "default" else _from_flags(name)
        for known in filter(None, configured or self._guessed(root, report_faults=False)):
            if known.files and known.files[-1] in self._flags.files:
                return self._named_for_its_workspace(known.name)
        last = self._flags.files[-1]
        beside = {last.with_name(name) for name in self._files.names(last.parent) if name.endswith(last.suffix)}
        name = name_of(self._flags.files, root.directory, is_only_set_of_folder=beside <= set(self._flags.files))
        return self._named_for_its_workspace(name)

    def _named_for_its_workspace(self, name: str) -> Environment:
        """One file may serve every stage, and then only the workspace tells them apart."""
        workspace = self._flags.workspace
        return _from_flags(workspace if workspace and stages_in([workspace]) and not stages_in([name]) else name)

    def _of_plan(self, root: Root, plan: PlanGraph) -> Environment | None:
        """The environment whose variable files hold the values that the plan was made with."""
        known = [each for each in self._configured(root) or self._guessed(root, report_faults=False) if each]
        fitting = [each for each in known if each.files and self._was_planned_with(each, root, plan)]
        found = replace(fitting[0], is_guessed=False, reason=_PLANNED) if len(fitting) == 1 else None
        if name := self._flags.name:
            return replace(found, name=name) if found else _from_flags(name)
        return found

    def _was_planned_with(self, environment: Environment, root: Root, plan: PlanGraph) -> bool:
        with_files = self._target(root, None, environment).root
        assert with_files is not None
        source = with_files.source_graph(self._modules)
        assigned = {name for path in environment.files for name in self._variable_files.read(path).settings}
        planned = {name: plan.variable(name) for name in assigned if name in source.top.module.variables}
        return bool(planned) and all(
            value is not None and source.own_variable(name).plain() == source.top.typed(name, value).plain()
            for name, value in planned.items()
        )

    def _configured(self, root: Root) -> list[Environment | None]:
        entries: dict[str, list[RootSetting]] = {}
        for entry in self._config.settings_for(root.directory):
            if entry.environment is not None:
                entries.setdefault(entry.environment, []).append(entry)
        workspaces = self._workspaces(root)[0] if entries else []
        return [
            self._in_its_workspace(
                root,
                Environment(
                    name=name,
                    files=tuple(path for entry in own for path in entry.files_of(root.directory)),
                    workspace=next(filter(None, (entry.workspace for entry in reversed(own))), None),
                    variables={name: value for entry in own for name, value in entry.variables.items()},
                    reason=_CONFIGURED,
                ),
                workspaces,
            )
            for name, own in entries.items()
        ]

    def _in_its_workspace(self, root: Root, environment: Environment, workspaces: Sequence[str]) -> Environment:
        """The code may look the workspace up in a map that comes from the environment's own files."""
        workspace = environment.workspace or matching_name(environment.name, workspaces)
        if workspace is None and environment.files:
            own, default_fails = self._workspaces(self._target(root, None, environment).root or root)
            only = own[0] if default_fails and len(own) == 1 else None
            workspace = matching_name(environment.name, own) or only
        return replace(environment, workspace=workspace)

    def _guessed(self, root: Root, *, report_faults: bool = True) -> list[Environment | None]:
        """None means the root without an environment."""
        module = None if root.is_unit or root.file else self._modules.at(root.directory)
        if module is None or not (module.calls or any(module.resources.get(name) for name in self._types)):
            return [None]
        candidates = self._candidates(root, module)
        if report_faults:
            self._report_faults(root, [file for file in candidates if file.fault])
        workspaces, default_fails = self._workspaces(root)
        found = [
            self._in_its_workspace(root, _of_files(name, paths), workspaces)
            for name, paths in file_sets([file for file in candidates if not file.fault], root.directory).items()
        ]
        paired = {environment.workspace for environment in found}
        found += (_of_workspace(name) for name in workspaces if name not in paired)
        if found and (default_fails or not self._has_required_variables(root, module, found)):
            return list(found)
        return [None, *found]

    def _candidates(self, root: Root, module: Module) -> list[VariableFile]:
        """The root's variable files, except alternatives to a file that the configuration already passes."""
        if not module.variables:
            return []
        chosen = [self._variable_files.read(path) for path in self._config.var_files_for(root.directory)]
        required = [name for name, block in module.variables.items() if "default" not in block.attribute_names]
        return [
            file
            for file in self._variable_files.meant_for(root, module.variables, required)
            if not any(
                file.path == other.path or (not has_shared_name(other) and are_alternatives(file, other))
                for other in chosen
            )
        ]

    def _workspaces(self, root: Root) -> tuple[list[str], bool]:
        """The workspaces that the code names, and whether it fails in the default workspace."""
        module = self._modules.at(root.directory)
        if module is None or not self._reads_workspace(module, set()):
            return [], False
        found = comparisons_of(root.source_graph(self._modules).top, WORKSPACE)
        default_fails = any("default" not in keys for keys in found.required_keys)
        return [name for name in found.literals if name != "default"], default_fails

    def _reads_workspace(self, module: Module, seen: set[Module]) -> bool:
        """Whether the module, or a local module that it calls at any depth, reads the workspace."""
        seen.add(module)
        if any(".workspace" in source.text for source in module.sources):
            return True
        for block in module.calls.values():
            folder = local_folder(block.literal("source") or "", module.directory)
            called = self._modules.at(folder) if folder else None
            if called and called not in seen and self._reads_workspace(called, seen):
                return True
        return False

    def _has_required_variables(self, root: Root, module: Module, found: Sequence[Environment]) -> bool:
        """Whether the root can be applied without any environment's files.

        If it loads files by itself, a variable that no environment sets either, such as a secret, does not count.
        """
        files = [self._variable_files.read(path) for environment in found for path in environment.files]
        if not files:
            return True  # a workspace supplies no more than the root has by itself
        needed = set(module.variables)
        if automatic_files(self._files.names(root.directory)):
            needed &= {name for file in files for name in file.settings}
        assignments = Assignments(self._files, root.directory, root.given)
        return all(
            "default" in block.attribute_names or assignments.assigned(name, block) is not None
            for name, block in module.variables.items()
            if name in needed
        )

    def _report_undeclared(self, root: Root) -> None:
        """A misspelt variable would leave the real one at its default. A pattern may cover roots that lack it."""
        entries = (entry for entry in self._config.settings_for(root.directory) if "*" not in entry.roots.text)
        for name in dict.fromkeys(name for entry in entries for name in entry.variables):
            callee = root.code(self._modules)[0]
            if not callee.stand_in and name not in callee.module.variables:
                reason = "[[roots]] gives it a value, but the root declares no such variable"
                self.unchecked.append(Unchecked(root.name, f"var.{name}", reason))

    def _report_faults(self, root: Root, unreadable: Sequence[VariableFile]) -> None:
        if not unreadable:
            return
        graph = root.source_graph(self._modules)
        if any(graph.of_type(name) for name in NODE_TYPES) or graph.unchecked(NODE_TYPES):
            for file in unreadable:
                reason = f"it may be an environment of this root, but {file.fault}"
                self.unchecked.append(Unchecked(root.name, display_path(file.path), reason))


def _from_flags(name: str) -> Environment:
    return Environment(name=name, reason="The command line names it.")


def _of_files(name: str, paths: Sequence[Path]) -> Environment:
    files = listed([display_path(path) for path in paths])
    reason = f"The root's variables are set in {files}, which Terraform does not load by itself."
    return Environment(name=name, files=tuple(paths), is_guessed=True, reason=reason)


def _of_workspace(name: str) -> Environment:
    reason = f"The code treats the workspace {name} differently from others."
    return Environment(name=name, workspace=name, is_guessed=True, reason=reason)
