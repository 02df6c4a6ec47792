"""The resources of a root, from its source alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from checker.common.words import listed
from checker.community.sources import parse_source
from checker.graph import CallInstance, InputError, Resource, SourceFile, Unchecked, Unknown, Value
from checker.graph.resource import instance_address
from checker.terraform.addresses import is_local, split_modules, steps, within
from checker.terraform.language import evaluate
from checker.terraform.language.scope import Context, Scope
from checker.terraform.plan.graph import PlanGraph
from checker.terraform.source.bodies import Expansion, arguments
from checker.terraform.source.evaluation import Evaluation
from checker.terraform.source.finder import Callee, Finder, ModuleContents, Modules, missing_module_reason
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.module import Module
from checker.terraform.source.variables import Assignments, RootInputs
from checker.terraform.standins import likely_contents
from checker.terraform.syntax import parse_file
from checker.terraform.syntax.nodes import Block, Expression

if TYPE_CHECKING:
    from checker.terraform.source.terragrunt.working_folder import WorkingFolder

_MISSING = "missing module"
"""A marker among a module's resource types, for a call whose code cannot be read."""
_UNREAD = "unread module"
_CALL_OF = "call of "
"""Followed by a published module's name, it marks a call of that module."""


class RepeatedBlock(Struct, frozen=True):
    """A resource or a module call with `count`, `for_each` or `enabled`."""

    instance: ModuleInstance
    address: str
    """Within that module instance."""
    block: Block
    expansion: Expansion


class SourceGraph:
    plan = None

    def __init__(
        self,
        modules: Modules,
        callee: Callee,
        *,
        root: str,
        directory: Path,
        given: RootInputs,
        folder: WorkingFolder | None = None,
        planned: PlanGraph | None = None,
    ) -> None:
        """`folder` is given for a Terragrunt unit."""
        self.root = root
        self.directory = directory
        self.environment = given.environment
        self.unit = folder.unit if folder else None
        self.assignments = Assignments(modules.files, directory, given, folder.variables if folder else None)
        context = Context(modules.files, directory if callee.is_remote else callee.module.directory)
        if folder:
            context.functions, context.locate = folder.functions, folder.locate
        self.evaluation = Evaluation(
            context=context,
            finder=Finder(modules, directory, context.locate),
            workspace=given.workspace,
            root_variable=self._variable,
            planned=planned,
            own_files=folder.own_files if folder else (),
        )
        self.top = ModuleInstance(self.evaluation, callee)
        if folder:
            self.top.outer_calls = (folder.as_call(Scope(context)),)
        self.pinned: Callable[[str], Value | None] = lambda name: None
        """The value of each variable on which a plan overrules the source."""
        self._folder = folder
        self._modules = modules
        self._contents: dict[tuple[str, Module], ModuleContents] = {}
        """Also by module, since a faulty root may have two calls of one name."""
        self._by_type: dict[str, list[Resource]] = {}
        self._gaps: dict[str, list[Unchecked]] = defaultdict(list)
        self._repeated: dict[str, list[RepeatedBlock]] = defaultdict(list)
        self._verified: set[SourceFile] = set()

    @property
    def source(self) -> SourceGraph:
        return self

    def unchecked(self, types: Collection[str]) -> list[Unchecked]:
        gaps = [gap for type_name in sorted(types) for gap in self._gaps.get(type_name, ())]
        return list(dict.fromkeys((*self._missing_code, *gaps)))

    def repeated_blocks(self, type_name: str) -> Sequence[RepeatedBlock]:
        """The resources of a type, and the module calls that lead to one."""
        self.of_type(type_name)
        return self._repeated[type_name]

    def repeated_missing_calls(self) -> Sequence[RepeatedBlock]:
        """The repeated calls of missing modules that may hold nodes, and of modules that call a missing one."""
        self.unchecked(())
        return self._repeated[_MISSING]

    def declares(self, types: Collection[str]) -> bool:
        """Whether the root or a module beneath it has a block of one of the types, with instances or not."""
        return not self._contents_of(self.top).types.isdisjoint(types)

    def callees(self) -> list[Callee]:
        """The code of the root and of the modules beneath it. Modules within a stand-in may be left out."""
        self._contents_of(self.top)
        return [self.top.callee, *filter(None, self.evaluation.finder.found.values())]

    def of_type(self, type_name: str) -> Sequence[Resource]:
        if type_name not in self._by_type:
            found: list[Resource] = []
            with self.evaluation.noting_fault():
                for instance in self._instances(self.top, type_name):
                    for name, block in instance.module.resources.get(type_name, {}).items():
                        self._verify(block.span.file)
                        found += instance.resources(type_name, name).values()
                        self._note_expansion(instance, f"{type_name}.{name}", block, type_name)
            self._by_type[type_name] = found
        return self._by_type[type_name]

    def get(self, address: str) -> Resource | None:
        with self.evaluation.noting_fault():
            found = self.locate(address)
            return found[0].resources(found[1], found[2]).get(found[3]) if found else None

    def locate(self, address: str) -> tuple[ModuleInstance, str, str, int | str | None] | None:
        """The module instance, type, name and key of an address, if the source declares its block."""
        calls, rest = split_modules(address)
        instance = self.top
        for name, key in calls:
            child = instance.children(name).get(key) if name in instance.module.calls else None
            if child is None:
                return None
            instance = child
        path = steps(rest)
        size = 2 if path[:1] == ["data"] else 1
        type_name, name = ".".join(map(str, path[:size])), str(path[size]) if path[size:] else ""
        if name not in instance.module.resources.get(type_name, {}):
            return None
        return instance, type_name, name, path[size + 1] if path[size + 1 :] else None

    def calls_of(self, modules: Collection[str]) -> Sequence[CallInstance]:
        with self.evaluation.noting_fault():
            found = [self.top] if self.unit and _published_name(self.top.callee) in modules else []
            for module in modules:
                for instance in self._instances(self.top, _CALL_OF + module):
                    for name, block in instance.module.calls.items():
                        if _published_name(instance.callee_of(name)) == module:
                            self._verify(block.span.file)
                            found += instance.children(name).values()
            files = {file for callee in self.callees() for file in callee.module.sources if file.owned} if found else ()
            return [CallInstance(instance.calls, files) for instance in found]

    def unread_call_arguments(self) -> Mapping[str, Value]:
        passed: dict[str, Value] = {}
        with self.evaluation.noting_fault():
            for instance in self._instances(self.top, _UNREAD):
                for name, block in instance.module.calls.items():
                    if instance.callee_of(name) is None:
                        with suppress(InputError):  # a broken call that holds no nodes must not stop the check
                            call = within(instance.address, f"module.{name}")
                            for key, scope in instance.expansion(f"module.{name}", block).scopes.items():
                                passed[instance_address(call, key)] = arguments(block, scope)
        return passed

    def providers(self) -> Mapping[str, Value]:
        return self._providers

    @cached_property
    def _providers(self) -> dict[str, Value]:
        found = {}
        with self.evaluation.noting_fault():
            for block in self.top.module.providers:
                settings = arguments(block, self.top.scope)
                alias = settings.at("alias").text
                found[f"{block.labels[0]}.{alias}" if alias else block.labels[0]] = settings
        return found

    def own_variable(self, name: str) -> Value:
        """What the source and its variable files make of a root variable."""
        assigned = self.assignments.assigned(name, self.top.module.variables[name])
        if isinstance(assigned, Expression):
            assigned = evaluate(assigned, Scope(self.evaluation.context))
        if assigned is None and self.unit:
            assigned = self.unit.input(name)
        return self.top.typed(name, assigned)

    def sensitive_variables(self) -> list[Value]:
        """The root's variables, whether or not anything reads them, and the module variables that were read."""
        declared = (name for name, block in self.top.module.variables.items() if "sensitive" in block.span.text)
        return [
            *(self.own_variable(name) for name in declared if self.top.is_sensitive(name)),
            *self.evaluation.secrets,
        ]

    def _variable(self, name: str, block: Block) -> Value:
        value = self.pinned(name) or self.own_variable(name)
        if isinstance(value.data, Unknown) and value.data.variables == {name}:
            setters = self.assignments.setters(name)
            advice = f"pass --var-file with {listed(setters, 'or', most=4)}" if setters else f"pass --var {name}=…"
            return Value(replace(value.data, reason=f"var.{name} has no value ({advice})"), value.span or block.span)
        return value

    def _instances(self, instance: ModuleInstance, type_name: str) -> Iterator[ModuleInstance]:
        """The module instances that may hold a type. No other call is expanded."""
        held = self._contents_of(instance)
        if type_name not in held.types:
            return
        yield instance
        for name, types in held.by_call.items():
            if type_name in types and not instance.is_switched_off(name):
                block = instance.module.calls[name]
                self._verify(block.span.file)
                for child in instance.children(name).values():
                    yield from self._instances(child, type_name)
                self._note_expansion(instance, f"module.{name}", block, type_name)

    def _contents_of(self, instance: ModuleInstance) -> ModuleContents:
        key = instance.key, instance.module
        if key not in self._contents:
            held = self._modules.stand_in_contents.get(instance.module) or self._gather_contents(instance)
            if instance.module.is_built_in:  # what it calls is the same in every root
                self._modules.stand_in_contents[instance.module] = held
            self._contents[key] = held
        return self._contents[key]

    def _gather_contents(self, instance: ModuleInstance) -> ModuleContents:
        types = {type_name for type_name, blocks in instance.module.resources.items() if blocks}
        by_call = {}
        for name, block in instance.module.calls.items():
            child = instance.unexpanded_child(name)
            self.evaluation.context.spend(100, block.span)
            if child and any(child.module is above.module for above in instance.lineage):
                raise InputError(block.span, f"these modules call each other in a cycle: {child.key}")
            by_call[name] = self._contents_of(child).types if child else frozenset()
            types |= by_call[name] if child else {_UNREAD}
            if published := _published_name(child.callee if child else None):
                types.add(_CALL_OF + published)
            if _missing_contents(instance, name):
                types.add(_MISSING)
        return ModuleContents(frozenset(types), by_call)

    @cached_property
    def _missing_code(self) -> list[Unchecked]:
        found = list(self._folder.unchecked(self.root)) if self._folder else []
        for instance in self._instances(self.top, _MISSING):
            for name, block in instance.module.calls.items():
                if contents := _missing_contents(instance, name):
                    address = f"module.{name}"
                    expansion = instance.expansion(address, block)
                    if expansion.scopes:
                        may_hold_nodes = contents == "nodes"
                        reason = missing_module_reason(instance.call_source(name).source, may_hold_nodes=may_hold_nodes)
                        full = within(instance.address, address)
                        found.append(Unchecked(self.root, full, reason, may_hold_nodes=may_hold_nodes))
                    if contents == "nodes" and expansion.by:
                        self._repeated[_MISSING].append(RepeatedBlock(instance, address, block, expansion))
        return found

    def _note_expansion(self, instance: ModuleInstance, address: str, block: Block, type_name: str) -> None:
        expansion = instance.expansion(address, block)
        if expansion.gap is not None:
            self._gaps[type_name].append(Unchecked(self.root, within(instance.address, address), expansion.doubt))
        if expansion.by:
            self._repeated[type_name].append(RepeatedBlock(instance, address, block, expansion))

    def _verify(self, source: SourceFile) -> None:
        """A file of the user's that bears on a verdict is parsed whole, so that no fault in it goes unreported."""
        if source.owned and source not in self._verified:
            sound = self._modules.parsed_blocks
            for block in parse_file(source).blocks:
                if source.is_json or block.span.text not in sound:
                    _ = block.body
                    sound.add(block.span.text)
            self._verified.add(source)


def _published_name(callee: Callee | None) -> str:
    return parse_source(callee.source).name if callee and callee.is_remote else ""


def _is_for_another_cloud(module: Module) -> bool:
    names = [
        *(name for name, blocks in module.resources.items() if blocks),
        *(each.labels[0] for each in module.providers),
    ]
    providers = {name.removeprefix("data.").partition("_")[0] for name in names}
    return providers.isdisjoint(("aws", "awscc")) and not providers.isdisjoint(("azurerm", "google"))


def _missing_contents(instance: ModuleInstance, name: str) -> Literal["nodes", "workloads", ""]:
    """What a call may contain when its module cannot be read."""
    if instance.callee_of(name):
        return ""
    call, block = instance.call_source(name), instance.module.calls[name]
    contents = likely_contents(call.source.display_text, call.arguments, name, block.span.text)
    if contents == "unclear":
        # A folder of the user's own that is empty, or a source that is unknown, may hold anything.
        is_open = call.source.text is None or is_local(call.source.text)
        return "nodes" if is_open and not _is_for_another_cloud(instance.module) else ""
    return "" if contents == "neither" else contents
