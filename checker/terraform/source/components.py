"""Terraform Stacks: a component is read as a module call, and a deployment gives the variables their values."""

from __future__ import annotations

from pathlib import Path

from checker.graph import UNSET, InputError, Value, unknown
from checker.inputs.files import Files
from checker.inputs.scanner import component_files, deployment_files
from checker.terraform.language.scope import Context, Scope
from checker.terraform.source.bodies import arguments, local_values, locals_in
from checker.terraform.source.finder import Callee, Modules
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.module import Module
from checker.terraform.source.variables import RootInputs
from checker.terraform.syntax import parse_file
from checker.terraform.syntax.nodes import Block

_CALL_ARGUMENTS = ("source", "version", "inputs", "providers", "for_each", "depends_on")
_TERRAFORM_ONLY = ("resource", "data", "module")


class Components(Module):
    """The component files of a Stack, as its root module."""

    @classmethod
    def read(cls, files: Files, directory: Path) -> Components:
        names = component_files(files.names(directory))
        return cls(directory, {name: files.source(directory / name).whole for name in names})

    @property
    def stacks(self) -> list[str]:
        """The names of the `stack` blocks, each of which brings a whole configuration from elsewhere."""
        blocks = (block for source in self.sources for block in parse_file(source).blocks_of("stack"))
        return ["".join(block.labels) for block in blocks]

    def _take(self, block: Block, overrides: bool) -> None:
        if block.kind in _TERRAFORM_ONLY:
            raise InputError(block.span, f"a Stack has no {block.kind} blocks", hint="move it into a component")
        if block.kind == "component":
            if len(block.labels) != 1:
                raise InputError(block.span, f"a component block takes 1 label, not {len(block.labels)}")
            if earlier := self.calls.get(block.labels[0]):
                raise InputError(block.span, f"component {block.labels[0]} is already declared at {earlier.span}")
            for name in block.attribute_names:
                if name not in _CALL_ARGUMENTS:
                    raise InputError(block.span, f'a component has no argument "{name}"', hint="put it in `inputs`")
            self.calls[block.labels[0]] = block
        elif block.kind in ("variable", "locals"):
            self._declare(block, False)


class Deployments:
    """The deployment files of a Stack."""

    def __init__(self, files: Files, directory: Path) -> None:
        names = deployment_files(files.names(directory))
        blocks = [block for name in names for block in parse_file(files.source(directory / name)).blocks]
        scope = Scope(Context(files, directory), self._resolve)
        self._locals = local_values(locals_in(blocks), scope)
        deployments = {"".join(block.labels): block for block in blocks if block.kind == "deployment"}
        self._settings = {name: arguments(block, scope) for name, block in deployments.items()}

    @property
    def names(self) -> list[str]:
        """Without the deployments that are being destroyed."""
        return [name for name, settings in self._settings.items() if not settings.at("destroy").boolean]

    def inputs(self, deployment: str) -> Value:
        return self._settings[deployment].at("inputs")

    def _resolve(self, name: str) -> Value:
        if name == "local":
            return self._locals
        return unknown(f"it comes from the Stack's {name}, which only HCP Terraform has")


class DeploymentGraph(SourceGraph):
    """A Stack in one deployment. One that has no deployments is judged as a module that nobody calls."""

    def __init__(self, modules: Modules, *, root: str, directory: Path, given: RootInputs, deployment: str) -> None:
        callee = Callee(Components.read(modules.files, directory))
        super().__init__(modules, callee, root=root, directory=directory, given=given)
        deployments = Deployments(modules.files, directory)
        if deployment and deployment not in deployments.names:
            raise InputError(root, f"the Stack has no deployment named {deployment}")
        self._inputs = deployments.inputs(deployment) if deployment else UNSET

    def own_variable(self, name: str) -> Value:
        inputs = self._inputs
        return self.top.typed(name, inputs.at(name) if inputs.is_unknown else inputs.entries.get(name))
