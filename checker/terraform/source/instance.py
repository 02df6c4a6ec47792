"""One instance of a module: what each reference in it means."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, lru_cache, partial

from msgspec import Struct
from msgspec.structs import replace

from checker.community.aws_eks import former_name
from checker.graph import (
    UNSET,
    InputError,
    Lazy,
    LimitError,
    ModuleCall,
    Ref,
    Resource,
    Span,
    Unknown,
    Value,
    unknown,
    wrap,
)
from checker.graph.resource import instance_address
from checker.graph.span import relative_path
from checker.inputs import limits
from checker.terraform.addresses import Key, within
from checker.terraform.language import convert, evaluate, evaluate_declared, parse_type
from checker.terraform.language.evaluator import uncatchable
from checker.terraform.language.scope import Scope
from checker.terraform.source.attributes import attributes_of
from checker.terraform.source.bodies import META_ARGUMENTS, Expansion, arguments, collected, entry_span, expand
from checker.terraform.source.evaluation import Evaluation
from checker.terraform.source.finder import Callee, CallSource
from checker.terraform.source.lifecycle import Lifecycle
from checker.terraform.standins import StandIn
from checker.terraform.syntax.nodes import Block

_CALL_META_ARGUMENTS = META_ARGUMENTS | {"source", "version"}


class CallingBlock(Struct, frozen=True):
    instance: ModuleInstance
    block: Block
    scope: Scope
    key: Key
    placeholder_for: str = ""
    """As `Resource.placeholder_for`. It applies to everything in the module."""


class _Names(dict[str, Value | None]):
    """Caches what the first word of a reference means. `functools.cache` is too slow to set up for every instance."""

    def __init__(self, meaning: Callable[[str], Value | None]) -> None:
        self._meaning = meaning

    def __missing__(self, name: str) -> Value | None:
        return self.setdefault(name, self._meaning(name))


class ModuleInstance:
    def __init__(self, evaluation: Evaluation, callee: Callee, caller: CallingBlock | None = None) -> None:
        self.evaluation = evaluation
        self.callee = callee
        self.module = callee.module
        self.caller = caller
        self.address = self.key = ""
        vendor = ""
        if caller:
            name, parent = caller.block.labels[0], caller.instance
            self.address = within(parent.address, instance_address(f"module.{name}", caller.key))
            self.key = within(parent.key, name)
            vendor = caller.scope.default_of
        self._prefix = within(self.address, "")
        vendor = vendor or ((self.address or callee.source) if callee.is_remote else "")
        self.scope: Scope = Scope(evaluation.context, _Names(self._namespace).__getitem__, vendor)
        self.outer_calls: tuple[ModuleCall, ...] = ()
        self.variables_read: dict[str, Value] = {}
        self._expansions: dict[str, Expansion] = {}
        self._switched_off: dict[str, bool] = {}
        self._children: dict[str, dict[Key, ModuleInstance]] = {}
        self._resources: dict[str, dict[Key, Resource]] = {}

    @cached_property
    def calls(self) -> tuple[ModuleCall, ...]:
        if (caller := self.caller) is None:
            return self.outer_calls
        call = ModuleCall(
            self.address,
            self.callee.source,
            self.callee.version,
            span=caller.block.span,
            entry=entry_span(caller.scope),
            arguments=self._arguments,
            doubt=self.callee.doubt,
            is_own_copy=self.callee.is_own_copy,
            constraint=self.callee.constraint,
        )
        return (*caller.instance.calls, call)

    def callee_of(self, name: str) -> Callee | None:
        finder, key = self.evaluation.finder, within(self.key, name)
        if key not in finder.found:
            finder.found[key] = finder.find(key, self.call_source(name), self.lineage)
        return finder.found[key]

    @property
    def lineage(self) -> list[Callee]:
        """Its own code, then that of each module above it."""
        return [self.callee, *self.caller.instance.lineage] if self.caller else [self.callee]

    def call_source(self, name: str) -> CallSource:
        block = self.module.calls[name]
        if "source" not in block.attribute_names:
            raise InputError(block.span, f"module {name} has no source")
        source, version = self._static_argument(block, "source"), self._static_argument(block, "version")
        return CallSource(source, version.text or "", _argument_names(block))

    def _static_argument(self, block: Block, name: str) -> Value:
        """OpenTofu, and Terraform from 1.15, take an expression for `source` and `version`."""
        if (text := block.literal(name)) is not None:
            return Value(text)
        if name not in block.attribute_names:
            return UNSET
        with self.evaluation.working_on(within(self.address, f"module.{block.labels[0]}.{name}"), block.span):
            return evaluate(block.body.attributes[name].expression, self.scope_at(block.span))

    def is_switched_off(self, name: str) -> bool:
        """A stand-in calls a module for each add-on that it offers, and passes most of them `create = false`."""
        if not self.module.is_built_in:
            return False
        if name not in self._switched_off:
            attributes = self.module.calls[name].body.attributes
            switch = None if "for_each" in attributes else attributes.get("create")
            self._switched_off[name] = bool(switch and evaluate(switch.expression, self.scope).data is False)
        return self._switched_off[name]

    def unexpanded_child(self, name: str) -> ModuleInstance | None:
        """A called module without `count` or `each`, which is enough to find what it calls in turn."""
        block, callee = self.module.calls[name], self.callee_of(name)
        if callee is None:
            return None
        return ModuleInstance(self.evaluation, callee, CallingBlock(self, block, self.scope_at(block.span), None))

    def scope_at(self, span: Span) -> Scope:
        """What the user adds to somebody else's module is no default of that module."""
        is_added = self.caller is None and span.file in self.evaluation.own_files
        return replace(self.scope, default_of="") if is_added else self.scope

    def expansion(self, address: str, block: Block) -> Expansion:
        """The instances of a resource or call in this module, such as `module.eks`."""
        if address not in self._expansions:
            evaluation, full = self.evaluation, self._prefix + address
            known = partial(evaluation.planned.keys_of, full) if evaluation.planned else None
            with evaluation.working_on(full, block.span):
                found = self._expansions[address] = expand(block, self.scope_at(block.span), known)
            evaluation.instances += len(found.scopes)
            if evaluation.instances > limits.INSTANCES:
                raise LimitError(block.span, f"the root has more than the limit of {limits.INSTANCES:,} instances")
        return self._expansions[address]

    def children(self, name: str) -> Mapping[Key, ModuleInstance]:
        if name not in self._children:
            block, callee = self.module.calls[name], self.callee_of(name)
            if self.key.count(".") >= limits.MODULE_DEPTH:
                raise LimitError(block.span, f"modules are nested deeper than the limit of {limits.MODULE_DEPTH}")
            expansion = self.expansion(f"module.{name}", block)
            self._children[name] = {
                key: ModuleInstance(
                    self.evaluation, callee, CallingBlock(self, block, scope, key, self._doubt(expansion, key))
                )
                for key, scope in expansion.scopes.items()
                if callee
            }
        return self._children[name]

    def _doubt(self, expansion: Expansion, key: Key) -> str:
        inherited = self.caller.placeholder_for if self.caller else ""
        return inherited or (expansion.doubt if key in expansion.placeholders else "")

    def resources(self, type_name: str, name: str) -> Mapping[Key, Resource]:
        address = f"{type_name}.{name}"
        if address not in self._resources:
            block = self.module.resources[type_name][name]
            scopes = self.expansion(address, block).scopes
            self._resources[address] = {key: self._resource(type_name, block, key, s) for key, s in scopes.items()}
        return self._resources[address]

    def _resource(self, type_name: str, block: Block, key: Key, scope: Scope) -> Resource:
        name = block.labels[1]
        address = within(self.address, instance_address(f"{type_name}.{name}", key))
        written = arguments(block, scope).entries

        def argument(argument_name: str) -> Value:
            with self.evaluation.working_on(f"{address}.{argument_name}", block.span):
                return written[argument_name]

        values = Value(Lazy(written, argument), block.span)
        provider = block.body.attributes.get("provider")
        own_provider = provider.expression.span.text.strip('"') if provider else block.labels[0].partition("_")[0]
        lifecycle = Lifecycle(block)
        return Resource(
            address=address,
            type=type_name,
            name=name,
            key=key,
            module=self.address,
            values=values,
            creates_first=lifecycle.is_set("create_before_destroy"),
            ignores=lifecycle.ignores,
            configured=_ConfiguredArguments(values),
            provider=self._provider_key(own_provider),
            span=block.span,
            entry=entry_span(scope),
            calls=self.calls,
            placeholder_for=self._doubt(self.expansion(f"{type_name}.{name}", block), key),
        )

    def _provider_key(self, name: str) -> str:
        if self.caller is None:
            return name
        passed = self.caller.block.body.attributes.get("providers")
        for inner, outer in getattr(passed and passed.expression, "items", ()):
            if inner.span.text.strip('"') == name:
                return self.caller.instance._provider_key(outer.span.text.strip('"'))
        return self.caller.instance._provider_key(name)

    @cached_property
    def _arguments(self) -> Value:
        if self.caller is None:
            return Value({})
        written = arguments(self.caller.block, self.caller.scope, _CALL_META_ARGUMENTS)
        return written if self.caller.block.kind == "module" else written.at("inputs")  # a Stack's component

    def _namespace(self, name: str) -> Value | None:
        module, evaluation = self.module, self.evaluation
        match name:
            case "var":
                return self._declared("var", module.variables, self._variable)
            case "local":
                return self._declared("local", module.local_names, self._local)
            case "module" | "component":
                return self._declared(name, module.calls, self._call)
            case "data":
                return Value(Lazy((), self._local, lambda kind: self._of_type(f"data.{kind}")))
            case "stack":
                return unknown("it comes from another Stack's configuration")
            case "ephemeral":
                return unknown("it is an ephemeral value")
            case "path":
                directory = evaluation.context.directory
                here = relative_path(module.directory, directory)
                return wrap({"module": here, "root": ".", "cwd": directory.as_posix()})
            case "terraform" | "tofu":
                return wrap({"workspace": evaluation.workspace, "applying": False})
            case "standin" if stand_in := self.callee.stand_in:
                return _stand_in_facts(stand_in, self.scope.default_of)
        return self._of_type(name) if "_" in name else None

    def _declared(self, prefix: str, names: Collection[str], compute: Callable[[str], Value]) -> Value:
        """An undeclared name is unknown, not an error that `try` may catch: Terraform would refuse the module."""
        return Value(Lazy(names, compute, lambda name: unknown(f"{prefix}.{name} is not declared")))

    def _of_type(self, type_name: str) -> Value:
        return self._declared(type_name, self.module.resources.get(type_name, {}), partial(self._instances, type_name))

    def variable(self, name: str) -> Value:
        return (self.scope.resolve("var") or UNSET).at(name)

    def _variable(self, name: str) -> Value:
        block = self.module.variables[name]
        with self.evaluation.working_on(f"{self._prefix}var.{name}", block.span):
            if self.caller is None:
                value = self.evaluation.root_variable(name, block)
            else:
                given = self._arguments
                # An old name is already a finding. Dropping its value too would add false ones.
                key = former_name(self.calls[-1], name, given.entries) if self.callee.is_remote else name
                value = self.typed(name, given.at(key) if given.is_unknown else given.entries.get(key))
        if "sensitive" in block.body.attributes and self.is_sensitive(name):
            value = value.marked(sensitive=True)
            self.evaluation.secrets.append(value)
        self.variables_read[name] = value
        return value

    def is_sensitive(self, variable: str) -> bool:
        flag = self.module.variables[variable].body.attributes.get("sensitive")
        return bool(flag and evaluate(flag.expression, self.scope).boolean)

    def typed(self, name: str, given: Value | None) -> Value:
        """A variable's value from what was given for it, with its default and its type applied."""
        block = self.module.variables[name]
        attributes = block.body.attributes
        scope = Scope(self.evaluation.context, default_of=self.scope_at(block.span).default_of or self.address)
        if given is not None and given.is_unset and "nullable" in attributes:
            given = given if evaluate(attributes["nullable"].expression, scope).boolean else None
        if given is None and "default" in attributes:
            given = evaluate(attributes["default"].expression, scope)
        if given is None:
            missing = frozenset() if self.caller else frozenset({name})
            return Value(Unknown(f"{within(self.address, 'var')}.{name} has no value", missing), block.span)
        if "type" in attributes:
            given = convert(given, parse_type(attributes["type"].expression, scope))
        return uncatchable(given, scope, block.span)

    def _local(self, name: str) -> Value:
        attribute = self.module.local(name)
        if attribute is None:
            return unknown(f"local.{name} is not declared")
        with self.evaluation.working_on(f"{self._prefix}local.{name}", attribute.span):
            return evaluate_declared(attribute.expression, self.scope_at(attribute.span))

    def _call(self, name: str) -> Value:
        address = f"module.{name}"
        children = self.children(name)

        def outputs(key: Key) -> Value:
            if key in children:
                return children[key].outputs
            hidden = within(self.address, instance_address(address, key))
            return Value(Lazy((), self._local, partial(_hidden_output, hidden)), refs=(Ref(hidden),))

        return collected(self.expansion(address, self.module.calls[name]), outputs)

    @cached_property
    def outputs(self) -> Value:
        def output(name: str) -> Value:
            block = self.module.outputs[name]
            if "value" not in block.body.attributes:
                return unknown(f"output {name} has no value")
            with self.evaluation.working_on(f"{self.address}.{name}", block.span):
                return evaluate_declared(block.body.attributes["value"].expression, self.scope)

        missing = partial(_hidden_output, self.address) if self.callee.stand_in else None
        return Value(Lazy(self.module.outputs, output, missing))

    def _instances(self, type_name: str, name: str) -> Value:
        resources = self.resources(type_name, name)
        expansion = self.expansion(f"{type_name}.{name}", self.module.resources[type_name][name])
        return collected(expansion, lambda key: attributes_of(self.evaluation, resources[key]))


def _argument_names(call: Block) -> Collection[str]:
    if call.kind == "module":
        return call.attribute_names
    inputs = call.body.attributes.get("inputs")
    return [key.span.text.strip('"') for key, _ in getattr(inputs and inputs.expression, "items", ())]


@lru_cache(maxsize=256)
def _stand_in_facts(stand_in: StandIn, default_of: str) -> Value:
    """What a stand-in's code reads as `standin`."""

    def since(version: str) -> Value:
        return Value(stand_in.since(version), None, default_of)

    return Value({"since": Value(Lazy((), since, since))})


class _ConfiguredArguments(Struct, frozen=True):
    values: Value

    def __contains__(self, name: object) -> bool:
        value = self.values.at(str(name))
        return value.data.present if isinstance(value.data, Unknown) else value.is_given


def _hidden_output(module: str, name: str) -> Value:
    return unknown(f"{module}.{name} comes from a module that is not downloaded", refs=(Ref(module, name),))
