"""The resources of a plan or state."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from checker.common.caching import cached_method
from checker.community.sources import parse_source
from checker.graph import UNSET, Action, CallInstance, InputError, Lazy, Resource, Unchecked, Value, wrap
from checker.graph.resource import instance_address
from checker.terraform.addresses import Key, split_modules, within
from checker.terraform.plan.configuration import ExpressionSite, ModuleConfiguration
from checker.terraform.plan.document import (
    Change,
    Configuration,
    Document,
    ResourceChange,
    StateResource,
    decode,
)
from checker.terraform.plan.values import PlannedArguments, provider_settings, stored, texts_in

_ACTIONS: dict[frozenset[str], Action] = {
    frozenset({"no-op"}): "keep",
    frozenset({"read"}): "keep",
    frozenset({"create"}): "create",
    frozenset({"update"}): "update",
    frozenset({"delete"}): "delete",
    frozenset({"forget"}): "forget",
    frozenset({"create", "delete"}): "replace",
    frozenset({"create", "forget"}): "replace",
}


def _type_of(entry: ResourceChange | StateResource) -> str:
    return entry.type if entry.mode == "managed" else f"{entry.mode}.{entry.type}"


class PlanGraph:
    source = None

    def __init__(self, document: Document, *, name: str, root: str, directory: Path) -> None:
        self.name = name
        self.root = root
        self.directory = directory
        self.environment: str | None = None
        self.variables = {name: variable.value for name, variable in document.variables.items()}
        self._configuration = document.configuration or Configuration()
        self._module = ModuleConfiguration(self._configuration.root_module, self.variables, self.keys_of)
        self._changes: list[Change] = []

        # What a targeted plan leaves out, and the data sources that it read, are only in the prior state.
        changes = [change for change in document.resource_changes or () if not change.deposed]
        moved = {change.previous_address for change in changes if change.previous_address}
        self._entries: dict[str, ResourceChange | StateResource] = {
            entry.address: entry for entry in document.state.walk() if not (entry.deposed_key or entry.address in moved)
        }
        self._entries.update((change.address, change) for change in changes)
        self._by_type: dict[str, list[str]] = defaultdict(list)
        for address, entry in self._entries.items():
            self._by_type[_type_of(entry)].append(address)
        self._deferred = document.deferred_changes
        self._is_targeted = not document.complete and not self._deferred

    @property
    def plan(self) -> PlanGraph:
        return self

    def unchecked(self, types: Collection[str]) -> list[Unchecked]:
        if self._is_targeted:
            return [Unchecked(self.root, self.name, "the plan is targeted, so it leaves out other changes")]
        return [
            Unchecked(self.root, deferred.resource_change.address, f"Terraform deferred it ({deferred.reason})")
            for deferred in self._deferred
        ]

    def of_type(self, type_name: str) -> Sequence[Resource]:
        return [self._resource(address) for address in self._by_type.get(type_name, ())]

    def get(self, address: str) -> Resource | None:
        return self._resource(address) if address in self._entries else None

    def calls_of(self, modules: Collection[str]) -> Sequence[CallInstance]:
        called = self._modules_beneath(self._module)
        return [CallInstance(module.calls) for module in called if parse_source(module.call.source).name in modules]

    def _modules_beneath(self, parent: ModuleConfiguration) -> Iterator[ModuleConfiguration]:
        for name in parent.module.module_calls:
            for key in self._module_keys[within(parent.address, f"module.{name}")]:
                yield (child := parent.child(name, key))
                yield from self._modules_beneath(child)

    def unread_call_arguments(self) -> Mapping[str, Value]:
        return {}  # a plan shows what every module makes

    def providers(self) -> Mapping[str, Value]:
        found = self._configuration.provider_config
        place = ExpressionSite(self._module)
        return Lazy(found, lambda key: UNSET if found[key].module_address else provider_settings(found[key], place))

    def keys_of(self, address: str) -> Sequence[Key]:
        """The instance keys of a resource or module call."""
        block = split_modules(address)[1]
        return (
            self._resource_keys(block.rpartition(".")[0]).get(address, []) if block else [*self._module_keys[address]]
        )

    def is_written(self, address: str, argument: str) -> bool:
        """Whether the configuration that was planned spells out an argument."""
        arguments = self._resource(address).configured
        return isinstance(arguments, PlannedArguments) and argument in (arguments.expressions or ())

    def variable(self, name: str) -> Value | None:
        return wrap(self.variables[name]) if name in self.variables else None

    def sensitive_variables(self) -> list[Value]:
        declared = self._configuration.root_module.variables
        return [wrap(value) for name, value in self.variables.items() if name in declared and declared[name].sensitive]

    def marked_texts(self) -> set[str]:
        """The sensitive strings of the resources read so far, except any that also appears unmarked."""
        sides = [
            side
            for change in self._changes
            for side in ((change.before, change.before_sensitive), (change.after, change.after_sensitive))
        ]
        marked = {text for data, mask in sides for text in texts_in(data, mask, marked=True)}
        if marked:
            marked -= {text for data, mask in sides for text in texts_in(data, mask, marked=False)}
        return marked

    @cached_property
    def declarations(self) -> Collection[str]:
        """The managed resources and module calls of the root, by which its source is recognised."""
        module = self._configuration.root_module
        found = {resource.address for resource in module.resources} | {f"module.{name}" for name in module.module_calls}
        found = found or {".".join(address.partition("[")[0].split(".")[:2]) for address in self._entries}
        return {address for address in found if not address.startswith(("data.", "ephemeral."))}

    @cached_method
    def _resource_keys(self, type_name: str) -> dict[str, list[Key]]:
        keys = defaultdict(list)
        for resource in self.of_type(type_name):
            if resource.remains:
                keys[within(resource.module, f"{type_name}.{resource.name}")].append(resource.key)
        return keys

    @cached_property
    def _module_keys(self) -> dict[str, dict[Key, None]]:
        keys: dict[str, dict[Key, None]] = defaultdict(dict)
        inside = ((address, entry) for address, entry in self._entries.items() if address.startswith("module."))
        for module in dict.fromkeys(address[: address.rfind(f"{e.type}.{e.name}")] for address, e in inside):
            parent = ""
            for name, key in split_modules(module)[0]:
                call = within(parent, f"module.{name}")
                keys[call][key] = None
                parent = instance_address(call, key)
        return keys

    @cached_method
    def _resource(self, address: str) -> Resource:
        entry = self._entries[address]
        module = self._module
        for name, key in split_modules(entry.address)[0]:
            module = module.child(name, key)
        type_name = _type_of(entry)
        block = module.resources.get(f"{type_name}.{entry.name}")
        change = self._change(entry)
        self._changes.append(change)
        action = _ACTIONS.get(frozenset(change.actions))
        if action is None:
            cause = f"{entry.address} has an action that hopcheck does not know"
            raise InputError(self.name, cause, hint="upgrade hopcheck")
        if change.after is None and action not in ("delete", "forget"):
            raise InputError(self.name, f"{entry.address} has no planned values", hint="write the plan again")
        waits_for = block.depends_on if block else ()
        before = stored(change.before, change.before_sensitive)
        arguments = PlannedArguments(
            type_name,
            change,
            self._object(block.expressions) if block else None,
            ExpressionSite(module, entry.index, block.for_each_expression if block else None),
        )
        return Resource(
            address=entry.address,
            type=type_name,
            name=entry.name,
            key=entry.index,
            module=module.address,
            values=before if action in ("delete", "forget") else arguments.values,
            before=before,
            action=action,
            is_planned=True,
            creates_first=action == "replace" and change.actions[0] == "create",
            configured=arguments,
            depends_on=(*module.depends_on, *(within(module.address, each) for each in waits_for)),
            provider=block.provider_config_key if block else "",
            calls=module.calls,
        )

    def _change(self, entry: ResourceChange | StateResource) -> Change:
        if isinstance(entry, ResourceChange):
            return decode(self.name, entry.change, Change)
        values, mask = self._object(entry.values), self._object(entry.sensitive_values)
        return Change(["no-op"], values, values, None, mask, mask)

    def _object(self, raw: Any) -> dict[str, Any]:
        return {} if len(raw) == len(b"null") else decode(self.name, raw, dict[str, Any])
