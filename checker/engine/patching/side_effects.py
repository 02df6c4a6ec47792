"""What else an edit would change, by way of the locals, variables and outputs that it changes.

The edit is followed from the values that it changes to every block that mentions them, and only those are evaluated.
"""

from __future__ import annotations

from collections.abc import Collection, Container, Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from checker.engine.patching.reads import FILE_FUNCTIONS, Read, Scopes, names_in, same
from checker.graph import Resource, SourceFile, Unknown, Value
from checker.terraform.addresses import within
from checker.terraform.language import evaluate
from checker.terraform.source.finder import Callee
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.syntax import parse_file
from checker.terraform.syntax.nodes import Block, Call, Expression

_PASSES_VALUES_ON = ("locals", "variable", "data", "module")


class Purpose(Struct, frozen=True):
    """What an edit is meant to change in one root."""

    files: Container[Path]
    """Those that it edits, and the links to them."""
    edits_data: bool
    """Whether one is a variable file, a template or any other file that is not a module's code."""
    blocks: Container[str]
    """The addresses of the resource blocks and module calls that it is about."""
    followed: Container[Expression]
    """The expressions through which it is meant to reach them."""

    def edits(self, source: SourceFile) -> bool:
        return source.path in self.files


def blocks_of(resource: Resource) -> list[str]:
    """The addresses of a resource's block, and of the calls that lead to it."""
    return [within(resource.module, f"{resource.type}.{resource.name}"), *(call.address for call in resource.calls)]


def side_effects(before: SourceGraph, after: SourceGraph, intent: Purpose) -> Iterator[str]:
    """Each as a clause, such as "the edit would also change aws_instance.bastion, which reads var.size"."""
    given = before.top.module.variables if intent.edits_data else ()
    top = _Comparison(before.top, after.top, intent, given)
    if _is_users(before.top.callee):
        yield from top.side_effects()
    elif before.unit and after.unit:
        if top.variables and top.before.address not in intent.blocks:
            yield f"the edit would also change the inputs of {before.root}"
        for (inputs, unit), (_, edited) in zip(
            before.unit.input_expressions(), after.unit.input_expressions(), strict=False
        ):
            reads = list(Scopes(unit.scope, edited.scope, names_in(inputs.span.text)).reads(inputs))
            yield from _told(f"the inputs of {before.root}", _strays(reads, intent))


class _Comparison:
    """One module instance, before and after the edit. `given` are the variables that may get another value."""

    def __init__(self, before: ModuleInstance, after: ModuleInstance, intent: Purpose, given: Collection[str]) -> None:
        self.before = before
        self.after = after
        self._intent = intent
        self._given = given

    @cached_property
    def variables(self) -> list[str]:
        """Those whose value changes."""
        declared = self.after.module.variables
        return [
            name
            for name, block in self.before.module.variables.items()
            if name in declared
            and (name in self._given or _differ(block, declared[name]))
            and not same(self.before.variable(name), self.after.variable(name))
        ]

    @cached_property
    def names(self) -> set[str]:
        """The named values that the edit may change."""
        module, edited = self.before.module, self.after.module
        names = {f"var.{name}" for name in self.variables}
        definitions: dict[str, str] = {}
        if names or self._intent.edits_data or self._has_edited_values() or self._edited_calls:
            for name in module.local_names:
                old, new = module.local(name), edited.local(name)
                if old and new:
                    definitions[f"local.{name}"] = old.span.text
                    if old.span.text != new.span.text:
                        names.add(f"local.{name}")
            for type_name, blocks in module.resources.items():
                if type_name.startswith("data."):
                    definitions |= {f"{type_name}.{name}": block.span.text for name, block in blocks.items()}
                    now = edited.resources.get(type_name, {})
                    names |= {
                        f"{type_name}.{name}" for name in blocks if _differ(blocks[name], now.get(name, blocks[name]))
                    }
        if self._intent.edits_data:
            names |= FILE_FUNCTIONS
        while True:
            found = {
                name for name, text in definitions.items() if name not in names and self._passes_on(name, text, names)
            }
            found |= {f"module.{name}" for name in module.calls if self._changes_outputs(name, names)} - names
            if not found:
                return names
            names |= found

    def _has_edited_values(self) -> bool:
        def texts(instance: ModuleInstance) -> list[str]:
            sources = filter(self._intent.edits, instance.module.sources)
            blocks = (block for source in sources for block in parse_file(source).blocks)
            return [block.span.text for block in blocks if block.kind in ("locals", "data")]

        return texts(self.before) != texts(self.after)

    def _passes_on(self, name: str, text: str, names: set[str]) -> bool:
        if names.isdisjoint(names_in(text)):
            return False
        if name.startswith("local."):
            return True
        type_name, _, label = name.rpartition(".")
        return any(self._reads_of_instances(name, self.before.module.resources[type_name][label], names))

    @cached_property
    def _edited_calls(self) -> set[str]:
        """The calls of the user's own modules in which something is edited, however deep."""
        return {name for name in self.before.module.calls if self._is_edited(self.before, name)}

    def _is_edited(self, instance: ModuleInstance, call: str) -> bool:
        callee = instance.callee_of(call)
        if callee is None or not _is_users(callee):
            return False
        if self._intent.edits_data or any(map(self._intent.edits, callee.module.sources)):
            return True
        children = instance.children(call).values() if callee.module.calls else ()
        return any(self._is_edited(child, name) for child in children for name in child.module.calls)

    def _children(self, call: str, names: set[str]) -> Iterator[_Comparison]:
        """The instances of a call that the edit may reach."""
        old, new = self.before.module.calls[call], self.after.module.calls.get(call)
        mentions = not names.isdisjoint(names_in(old.span.text))
        if new is None or not (mentions or _differ(old, new) or call in self._edited_calls):
            return
        given = set(old.body.attributes).symmetric_difference(new.body.attributes)
        for name, argument in old.body.attributes.items():
            is_rewritten = name in new.body.attributes and argument.span.text != new.body.attributes[name].span.text
            if is_rewritten or (mentions and not names_in(argument.span.text).isdisjoint({*names, "each.value"})):
                given.add(name)
        edited = self.after.children(call)
        for key, child in self.before.children(call).items():
            if key in edited:
                yield _Comparison(child, edited[key], self._intent, given)

    def _changes_outputs(self, call: str, names: set[str]) -> bool:
        callee = self.before.callee_of(call)
        if callee is None or not _is_users(callee):
            return False
        for child in self._children(call, names):
            for name, block in child.before.module.outputs.items():
                if _differ(block, child.after.module.outputs.get(name, block)) or any(_reads(block, child._scopes)):
                    return True
        return False

    @cached_property
    def _scopes(self) -> Scopes:
        return Scopes(self.before.scope, self.after.scope, self.names)

    def side_effects(self) -> Iterator[str]:
        yield from self._refused_values()
        for name in self.before.module.calls:
            yield from self._of_call(name)
        if not self.names:
            return
        for name in self.before.module.local_names:
            local = self.before.module.local(name)
            if local and local.expression in self._intent.followed:
                reads = list(self._scopes.reads(local.expression))
                yield from _told(f"another part of local.{name}", _strays(reads, self._intent))
        for source in self.before.module.sources:
            for block in parse_file(source).blocks:
                if block.kind not in _PASSES_VALUES_ON and not self.names.isdisjoint(names_in(block.span.text)):
                    yield from self._of_block(block)

    def _of_block(self, block: Block) -> Iterator[str]:
        if block.kind == "resource":
            name = ".".join(block.labels)
            address = within(self.before.address, name)
            yield from self._of_instances(name, block, is_meant=address in self._intent.blocks)
        elif block.kind != "output" or self.before.caller is None:
            address = within(self.before.address, ".".join((block.kind, *block.labels)))
            yield from _told(address, list(_reads(block, self._scopes)))

    def _of_call(self, name: str) -> Iterator[str]:
        block, callee = self.before.module.calls[name], self.before.callee_of(name)
        is_users = callee is not None and _is_users(callee)
        if not self.names.isdisjoint(names_in(block.span.text)):
            instances = self.before.children(name).values()
            is_meant = any(child.address in self._intent.blocks for child in instances)
            if not (is_users and instances and self._has_same_instances(f"module.{name}", block)):
                yield from self._of_instances(f"module.{name}", block, is_meant=is_meant)
        if callee and not callee.stand_in:
            for child in self._children(name, self.names):
                yield from child.side_effects() if is_users else child._refused_values()

    def _of_instances(self, name: str, block: Block, *, is_meant: bool) -> Iterator[str]:
        reads = list(self._reads_of_instances(name, block, self.names, with_count=not is_meant))
        yield from _told(within(self.before.address, name), _strays(reads, self._intent) if is_meant else reads)

    def _edited_block(self, name: str, block: Block) -> Block:
        type_name, _, label = name.rpartition(".")
        module = self.after.module
        return (module.calls if type_name == "module" else module.resources.get(type_name, {})).get(label, block)

    def _has_same_instances(self, name: str, block: Block) -> bool:
        old, new = self.before.expansion(name, block), self.after.expansion(name, self._edited_block(name, block))
        return old.gap is None and old.scopes.keys() == new.scopes.keys()

    def _reads_of_instances(
        self, name: str, block: Block, names: set[str], *, with_count: bool = True
    ) -> Iterator[Read]:
        """A `for_each` that keeps its keys is read only where `each.value` is."""
        outer = Scopes(self.before.scope, self.after.scope, names)
        count, for_each = block.body.attributes.get("count"), block.body.attributes.get("for_each")
        if count and with_count:
            yield from outer.reads(count.expression)
        if for_each and with_count and not self._has_same_instances(name, block):
            yield from outer.reads(for_each.expression)
        if for_each and not names.isdisjoint(names_in(for_each.span.text)):
            names = {*names, "each.value"}
        old, new = self.before.expansion(name, block), self.after.expansion(name, self._edited_block(name, block))
        instances = [Scopes(scope, new.scopes[key], names) for key, scope in old.scopes.items() if key in new.scopes]
        for scopes in instances or [outer]:
            yield from _reads(block, scopes, but=("count", "for_each"))

    def _refused_values(self) -> Iterator[str]:
        changed = {f"var.{name}" for name in self.variables}
        for name in self.variables:
            faults = [sum(map(_is_fault, instance.variable(name).walk())) for instance in (self.before, self.after)]
            if faults[1] > faults[0]:
                yield f"the type of {within(self.before.address, f'var.{name}')} would refuse the new value"
        for name, block in self.after.module.variables.items():
            if changed.isdisjoint(names_in(block.span.text)):
                continue
            for validation in block.body.blocks_of("validation"):
                condition = validation.body.attributes.get("condition")
                if condition and self._may_refuse(condition.expression, changed):
                    yield f"the validation of {within(self.before.address, f'var.{name}')} would refuse the new value"

    def _may_refuse(self, condition: Expression, changed: set[str]) -> bool:
        """A condition that cannot be worked out is taken to refuse a change to what it reads."""
        holds = evaluate(condition, self.after.scope).boolean
        if holds is None:
            return any(Scopes(self.before.scope, self.after.scope, changed).reads(condition))
        return not holds


def _is_fault(value: Value) -> bool:
    """A value that does not convert is unknown, and unlike other unknowns it waits for no resource or variable."""
    return isinstance(value.data, Unknown) and not (value.refs or value.data.variables)


def _is_users(callee: Callee) -> bool:
    return not callee.stand_in and all(source.owned for source in callee.module.sources)


def _differ(block: Block, edited: Block) -> bool:
    return block is not edited and block.span.text != edited.span.text


def _reads(block: Block, scopes: Scopes, but: Container[str] = ()) -> Iterator[Read]:
    for name, argument in block.body.attributes.items():
        if name not in but:
            yield from scopes.reads(argument.expression)
    for nested in block.body.blocks:
        yield from _reads(nested, scopes)


def _strays(reads: list[Read], intent: Purpose) -> list[Read]:
    """In a block that the edit is about, the reads that it is not meant for.

    A document, a script or a lookup is edited where its text stands. No expression is followed to it, so it is never
    a stray.
    """
    if not any(read.entry in intent.followed for read in reads):
        return []
    return [read for read in reads if read.entry not in intent.followed and not _is_edited_in_place(read)]


def _is_edited_in_place(read: Read) -> bool:
    is_lookup = read.value.is_unknown and bool(read.value.refs)
    return is_lookup or isinstance(read.reference, Call) or "\n" in read.value.known_text


def _told(reader: str, reads: list[Read]) -> Iterator[str]:
    for read in reads[:1]:
        text = read.reference.span.text
        name = "the same file" if isinstance(read.reference, Call) else min(names_in(text), key=text.index)
        yield f"the edit would also change {reader}, which reads {name} at {read.reference.span}"
