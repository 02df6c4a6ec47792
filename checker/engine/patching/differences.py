"""Everything that Terraform would see differently in one root after an edit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal

from msgspec import Struct

from checker.engine.patching.suspects import FILES, blocks_in, names_in, rewritten, suspects
from checker.engine.patching.values import ValueComparison
from checker.graph import UNSET, Unknown, Value, unknown
from checker.graph.resource import instance_address
from checker.inputs.files import is_in_package
from checker.terraform.addresses import Key, within
from checker.terraform.language import Scope, evaluate, unknown_from
from checker.terraform.source.bodies import arguments
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.module import block_name
from checker.terraform.source.slots import Steps
from checker.terraform.syntax.nodes import Block

_REPETITION = frozenset({"count", "for_each"})
_ADDRESSES = frozenset({"depends_on", "provider", "providers", "ignore_changes", "replace_triggered_by", "from", "to"})
"""These arguments name blocks, so their text counts and not their value."""


class Difference(Struct, frozen=True, kw_only=True):
    action: Literal["add", "remove", "change", "reject"]
    """With `reject`, a variable's type or validation no longer takes its value."""
    type: str
    """A resource type, or the kind of another block, such as `module`, `output` or `provider`."""
    address: str
    module: str
    """The address of the module instance that holds it."""
    block: Block | None = None
    path: Steps = ()
    """From the block to what changes."""
    before: Value = UNSET
    after: Value = UNSET
    is_idle: bool = False
    """The block has no instance here, but may have one with other variables."""


def differences(before: SourceGraph, after: SourceGraph, *, edits_data: bool) -> Iterator[Difference]:
    """`edits_data` says that an edited file is not a module's code, as with variable files and templates."""
    # Every trial evaluates `before` again, which must not use up its limit on steps.
    context, steps = before.evaluation.context, before.evaluation.context.steps
    try:
        yield from _differences(before, after, edits_data=edits_data)
    finally:
        context.steps = steps


def _differences(before: SourceGraph, after: SourceGraph, *, edits_data: bool) -> Iterator[Difference]:
    values = ValueComparison(before, after)
    code = before.top.callee
    if before.unit and after.unit and (code.stand_in or not (code.module.variables or code.module.declarations())):
        for path, old, new in values.differences(before.unit.inputs, after.unit.inputs):
            yield Difference(action="change", type="module", address="", module="", path=path, before=old, after=new)
    given = list(after.top.module.variables) if edits_data or before.unit else []
    yield from _ModulePair(before.top, after.top, values, given, edits_data=edits_data).differences()


class _ModulePair:
    """One module instance, before and after the edit. `given` are the variables that may get another value."""

    def __init__(
        self, old: ModuleInstance, new: ModuleInstance, values: ValueComparison, given: list[str], *, edits_data: bool
    ) -> None:
        self._old = old
        self._new = new
        self._values = values
        self._given = given
        self._edits_data = edits_data

    def differences(self) -> Iterator[Difference]:
        old, new = blocks_in(self._old.module), blocks_in(self._new.module)
        for name, block in {**old, **new}.items():
            # A data source or a module's output counts only where something reads it.
            if name not in self._suspects or block.kind == "data" or (block.kind == "output" and self._new.caller):
                continue
            if block.kind == "variable":
                yield from self._rejections(block)
            else:
                yield from self._of_block(name, old.get(name), new.get(name))

    @cached_property
    def _suspects(self) -> frozenset[str]:
        old, new = self._old, self._new
        edited = rewritten(old.module, new.module)
        declared = (name for name in old.module.variables if name in new.module.variables)
        variables = [name for name in declared if name in self._given or f"var.{name}" in edited]
        changed = {f"var.{name}" for name in variables if not self._values.same(old.variable(name), new.variable(name))}
        changed.update(name for name in edited if not name.startswith("var."))
        changed.update(f"module.{name}" for name in old.module.calls if self._holds_edit(old, new, name))
        return suspects(new.module, frozenset(changed | {FILES} if self._edits_data else changed))

    def _holds_edit(self, old: ModuleInstance, new: ModuleInstance, call: str) -> bool:
        """Whether a called module, or one beneath it, has edited code or may read an edited file."""
        if call not in new.module.calls:
            return True
        earlier, later = old.unexpanded_child(call), new.unexpanded_child(call)
        if earlier is None or later is None:
            return earlier is not later
        if self._edits_data or rewritten(earlier.module, later.module):
            return True
        calls = () if earlier.callee.is_remote else earlier.module.calls
        return any(self._holds_edit(earlier, later, inner) for inner in calls)

    def _rejections(self, variable: Block) -> Iterator[Difference]:
        name = variable.labels[0]
        if name not in self._old.module.variables or name not in self._new.module.variables:
            return
        faults = [sum(map(_is_fault, instance.variable(name).walk())) for instance in (self._old, self._new)]
        rules = ["type"] if faults[1] > faults[0] else []
        for validation in variable.body.blocks_of("validation"):
            if condition := validation.body.attributes.get("condition"):
                old, new = (evaluate(condition.expression, instance.scope) for instance in (self._old, self._new))
                if new.boolean is not True and not self._values.same(old, new):
                    rules.append("validation")
        for rule in rules:
            address, module = within(self._new.address, f"var.{name}"), self._new.address
            yield Difference(action="reject", type="variable", address=address, module=module, path=(rule,))

    def _of_block(self, name: str, old: Block | None, new: Block | None) -> Iterator[Difference]:
        before, after = _instances(self._old, name, old), _instances(self._new, name, new)
        for key in {**before, **after}:
            if old and new and key in before and key in after:
                yield from self._of_instance(name, key, (old, before[key]), (new, after[key]))
            elif new and key in after:
                yield from _whole_instance("add", self._new, name, key, new)
            elif old:
                yield from _whole_instance("remove", self._old, name, key, old)
        # A published module is full of blocks that are switched off, and its inputs are there to switch them.
        is_hidden = old and new and _is_open(self._new, name, new)
        if old and new and not (before or after) and (new.span.file.owned or is_hidden):
            scopes = [_any_instance(block, each) for block, each in ((old, self._old), (new, self._new))]
            yield from self._changes(name, None, (old, scopes[0]), (new, scopes[1]), is_idle=True)
        if old and new and _is_open(self._old, name, old) | _is_open(self._new, name, new):
            yield from self._changes(name, None, (old, self._old.scope), (new, self._new.scope), only=_REPETITION)

    def _of_instance(
        self, name: str, key: Key, old: tuple[Block, Scope], new: tuple[Block, Scope]
    ) -> Iterator[Difference]:
        if not name.startswith("module."):
            yield from self._changes(name, key, old, new)
            return
        call = name.removeprefix("module.")
        earlier, later = self._old.children(call).get(key), self._new.children(call).get(key)
        if not self._new.module.is_built_in:
            seen = _judged_by_effect(earlier) | _judged_by_effect(later)
            yield from self._changes(name, key, old, new, skip=seen)
        if earlier and later:
            is_direct = later.module.is_built_in and new[0].kind == "module"
            given = self._arguments(old[0], new[0]) if is_direct else list(later.module.variables)
            yield from _ModulePair(earlier, later, self._values, given, edits_data=self._edits_data).differences()

    def _changes(
        self,
        name: str,
        key: Key,
        old: tuple[Block, Scope],
        new: tuple[Block, Scope],
        *,
        only: frozenset[str] | None = None,
        skip: frozenset[str] = frozenset(),
        is_idle: bool = False,
    ) -> Iterator[Difference]:
        block, module = new[0], self._new.address
        for argument in only or self._arguments(old[0], block):
            if argument in skip:
                continue
            pair = _argument(*old, argument), _argument(*new, argument)
            start = () if (block.kind, argument) == ("component", "inputs") else (argument,)
            for path, before, after in self._values.differences(*pair, start):
                yield Difference(
                    action="change",
                    type=_type_of(name, block),
                    address=within(module, instance_address(name, key)),
                    module=module,
                    block=block,
                    path=path,
                    before=before,
                    after=after,
                    is_idle=is_idle,
                )

    def _arguments(self, old: Block, new: Block) -> list[str]:
        """The arguments that are rewritten, or that mention something which may have changed."""
        before, after = _argument_texts(old), _argument_texts(new)
        names = self._suspects
        if not names.isdisjoint(names_in(after.get("for_each", ""))) or before.get("for_each") != after.get("for_each"):
            names |= {"each.value"}
        return [
            name
            for name, text in {**before, **after}.items()
            if name not in _REPETITION and (before.get(name) != after.get(name) or not names.isdisjoint(names_in(text)))
        ]


def _instances(instance: ModuleInstance, name: str, block: Block | None) -> Mapping[Key, Scope]:
    if block is None or (name.startswith("module.") and instance.is_switched_off(name.removeprefix("module."))):
        return {}
    return instance.expansion(name, block).scopes


def _is_open(instance: ModuleInstance, name: str, block: Block) -> bool:
    """Whether an unknown `count` or `for_each` hides some instances."""
    return instance.expansion(name, block).gap is not None


def _any_instance(block: Block, instance: ModuleInstance) -> Scope:
    scope, loop = instance.scope_at(block.span), block.body.attributes.get("for_each")
    key = unknown("the block has no instance")
    element = unknown_from(key, evaluate(loop.expression, scope)) if loop else key
    return scope.bind({"each": Value({"key": key, "value": element}), "count": Value({"index": key})})


def _whole_instance(
    action: Literal["add", "remove"], instance: ModuleInstance, name: str, key: Key, block: Block
) -> Iterator[Difference]:
    """An instance that comes or goes. For a module that can be read, that is each resource in it."""
    child = instance.children(name.removeprefix("module.")).get(key) if name.startswith("module.") else None
    if child is None:
        address = within(instance.address, instance_address(name, key))
        yield Difference(
            action=action, type=_type_of(name, block), address=address, module=instance.address, block=block
        )
        return
    for inner_name, inner in blocks_in(child.module).items():
        if inner.kind in ("resource", "module"):
            for inner_key in _instances(child, inner_name, inner):
                yield from _whole_instance(action, child, inner_name, inner_key, inner)


def _type_of(name: str, block: Block) -> str:
    return block.labels[0] if block.kind == "resource" else name.partition(".")[0].partition(" ")[0]


def _judged_by_effect(callee: ModuleInstance | None) -> frozenset[str]:
    """The inputs whose effects are all known. A built-in stand-in models only some effects of its inputs."""
    stand_in = callee.callee.stand_in if callee else None
    if callee is None or (stand_in and is_in_package(stand_in.directory)):
        return frozenset()
    return frozenset({*callee.module.variables, "inputs"})  # a Stack's component passes them all as `inputs`


def _argument_texts(block: Block) -> dict[str, str]:
    texts = {name: attribute.expression.span.text for name, attribute in block.body.attributes.items()}
    for nested in block.body.blocks:
        texts[block_name(nested)] = texts.get(block_name(nested), "") + nested.span.text
    return texts


def _argument(block: Block, scope: Scope, name: str) -> Value:
    attribute = block.body.attributes.get(name)
    if attribute and name in _ADDRESSES:
        return Value("".join(attribute.expression.span.text.split()))
    if name in ("precondition", "postcondition"):  # they make nothing, so only a failure counts
        checks = arguments(block, scope, frozenset()).at(name).elements
        return Value([Value(check.at("condition").boolean is False) for check in checks])
    if name == "lifecycle":
        settings = ((nested, each) for nested in block.body.blocks_of(name) for each in _argument_texts(nested))
        return Value({each: _argument(nested, scope, each) for nested, each in settings})
    return arguments(block, scope, frozenset()).at(name)


def _is_fault(value: Value) -> bool:
    """Whether a type conversion failed. That gives an unknown which depends on no resource or variable."""
    return isinstance(value.data, Unknown) and not (value.refs or value.data.variables)
