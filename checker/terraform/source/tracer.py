"""From an argument back to the places where a user could set it.

Tracing also follows branches that were not taken, so only evaluating an edit shows that its slot works.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from checker.common.caching import cached_method
from checker.graph import UNSET, Resource, Value
from checker.terraform.addresses import Key, Step
from checker.terraform.language import evaluate
from checker.terraform.language.evaluator import parse_type
from checker.terraform.language.maps import sure_pairs
from checker.terraform.language.scope import Scope
from checker.terraform.language.types import Type
from checker.terraform.source.bodies import Content, contents
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.module import block_name
from checker.terraform.source.slots import Frame, Loop, Merge, Site, Slot, Steps, data_slot
from checker.terraform.syntax import nodes
from checker.terraform.syntax.nodes import Block, Expression

if TYPE_CHECKING:
    from checker.terraform.source.terragrunt import Unit

_MOST_STEPS = 3000
_PASS_THROUGH = {"tomap", "tolist", "toset", "tonumber", "tostring", "tobool", "sensitive", "nonsensitive"}
_ENCODERS = {"yamlencode", "jsonencode"}
_DECODERS = ("yamldecode", "jsondecode", "manifest_decode", "manifest_decode_multi")


class Tracer:
    def __init__(self, graph: SourceGraph) -> None:
        self.graph = graph
        self._steps = 0
        self._wants_merges = False
        self._merges: dict[tuple[Expression, Frame, Steps], Merge] = {}
        self._frames: dict[object, Frame] = {}

    def site(self, resource: Resource) -> Site | None:
        located = self.graph.locate(resource.address)
        return self.site_in(*located) if located else None

    def site_in(self, instance: ModuleInstance, type_name: str, name: str, key: Key) -> Site:
        """The instance need not exist."""
        block = instance.module.resources[type_name][name]
        scope = instance.expansion(f"{type_name}.{name}", block).scopes.get(key, instance.scope)
        return Site(block, self._repeated(instance, block, scope, key), instance)

    def slots(self, site: Site, path: Steps, *, merges: bool = False) -> list[Slot]:
        """The best first: the caller before the module, and what is written before what is left out.

        With `merges`, a map that is defined elsewhere also has a slot where it is used.
        """
        return self._ranked(self._in_block(site.block, site.frame, path), merges=merges)

    def collections(self, site: Site, block_kind: str) -> list[Slot]:
        """The slots of what a `dynamic` block is made from."""
        return self._ranked(
            slot for loop in _loops(site.block, block_kind) for slot in self._trace(loop, site.frame, ())
        )

    def switches(self, site: Site, name: str) -> list[Slot]:
        """The slots of the conditions on which a `dynamic` block is made, or an argument is chosen."""
        argument = site.block.body.attributes.get(name)
        choices = [argument.expression] if argument else _loops(site.block, name)
        conditions = (choice.condition for choice in choices if isinstance(choice, nodes.Conditional))
        return self._ranked(slot for condition in conditions for slot in self._trace(condition, site.frame, ()))

    def slots_behind(self, expression: Expression, frame: Frame, path: Steps = ()) -> list[Slot]:
        return self._ranked(self._trace(expression, frame, path))

    def variable_slots(
        self, instance: ModuleInstance, name: str, path: Steps = (), *, merges: bool = False
    ) -> list[Slot]:
        return self._ranked(self._variable(instance, name, path), merges=merges)

    def _ranked(self, slots: Iterator[Slot], *, merges: bool = False) -> list[Slot]:
        """Runs one trace, which `slots` has not yet started."""
        self._steps, self._wants_merges = 0, merges
        owned = {slot.identity: slot for slot in slots if slot.span and slot.span.file.owned}

        def rank(slot: Slot) -> tuple[int, int]:
            depth = slot.frame.depth if slot.frame else 0
            if slot.is_literal:
                return depth, 0
            if isinstance(slot.holder, Merge):
                return depth, 3
            return depth, 1 if slot.current is None else 2

        return sorted(owned.values(), key=rank)

    @cached_property
    def _static(self) -> Frame:
        return Frame(Scope(self.graph.evaluation.context))

    def frame(self, owner: ModuleInstance | Unit) -> Frame:
        if owner not in self._frames:
            depth = len(owner.calls) if isinstance(owner, ModuleInstance) else 0
            self._frames[owner] = Frame(owner.scope, owner, depth)
        return self._frames[owner]

    def _repeated(self, instance: ModuleInstance, block: Block, scope: Scope, key: Key) -> Frame:
        if (instance, block, key) not in self._frames:
            frame, for_each = self.frame(instance), block.body.attributes.get("for_each")
            loops = {"each": Loop(for_each.expression, frame, key, ("value",))} if for_each and key is not None else {}
            selector = None if key is None else ("each.key" if for_each else "count.index", key)
            self._frames[instance, block, key] = replace(frame, scope=scope, loops=loops, selector=selector)
        return self._frames[instance, block, key]

    def _in_block(self, block: Block, frame: Frame, path: Steps) -> Iterator[Slot]:
        name = str(path[0])
        if name in block.body.attributes:
            yield from self._entry(block, name, block.body.attributes[name].expression, frame, path[1:])
            return
        written = [nested for nested in block.body.blocks if block_name(nested) == name]
        if not written:
            yield Slot(block, path, frame=frame)
        if len(path) < 3:
            return
        made = [(nested, content) for nested in written for content in contents(nested, frame.scope)]
        found = [(nested, content) for nested, content in made if isinstance(content, Content)]
        if not found:  # a dynamic block that makes nothing now may do so after an edit
            bodies = ((nested, body) for nested in written for body in nested.body.blocks_of("content"))
            found = [(nested, Content(body, frame.scope, name, Value(0))) for nested, body in bodies]
        position = path[1] if isinstance(path[1], int) else 0
        for nested, content in found[position : position + 1]:
            inner = frame
            if content.key is not None and "for_each" in nested.body.attributes:
                source = Loop(nested.body.attributes["for_each"].expression, frame, _step(content.key), ("value",))
                inner = replace(frame, scope=content.scope, loops={**frame.loops, content.iterator: source})
            yield from self._in_block(content.block, inner, path[2:])

    def _entry(
        self, holder: Block | nodes.Object, name: str, value: Expression, frame: Frame, path: Steps
    ) -> Iterator[Slot]:
        is_null = isinstance(value, nodes.Literal) and value.value is None
        if not isinstance(value, nodes.Literal):
            yield from self._trace(value, frame, path)
        if not path or is_null:
            yield Slot(holder, (name, *path), value, frame)
        elif self._wants_merges and (slot := self._merge_slot(value, frame, path)):
            yield slot

    @cached_method
    def _value(self, expression: Expression, frame: Frame) -> Value:
        """Tracing passes the same expression for each setting of each node, and it may decode a large file."""
        return evaluate(expression, frame.scope)

    @cached_method
    def _items(self, expression: Expression, frame: Frame) -> dict[Step, tuple[Expression, Frame]]:
        return dict(_items(expression, frame))

    def _merge_slot(self, expression: Expression, frame: Frame, path: Steps) -> Slot | None:
        source = expression.span.file
        if isinstance(expression, nodes.Literal | nodes.Object | nodes.Tuple) or frame.owner is None:
            return None
        if source.is_json or not source.owned or not all(isinstance(step, str) for step in path):
            return None
        value = self._value(expression, frame)
        if not (value.is_unset or isinstance(value.data, Mapping)):
            return None
        depth = 0
        while depth < len(path) - 1 and isinstance(value.at(*path[: depth + 1]).data, Mapping):
            depth += 1
        holder = self._merges.setdefault((expression, frame, path[:depth]), Merge(expression, value, path[:depth]))
        return Slot(holder, path[depth:], frame=frame)

    def _trace(self, expression: Expression, frame: Frame, path: Steps) -> Iterator[Slot]:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            return
        match expression:
            case nodes.Literal() if not path:
                yield Slot(None, (), expression, frame)
            case nodes.Parentheses(inner=inner) | nodes.Template(parts=(inner,)):
                yield from self._trace(inner, frame, path)
            case nodes.GetAttribute(target=target, name=name):
                yield from self._trace(target, frame, (name, *path))
            case nodes.Index(target=target, key=key):
                yield from self._trace(target, frame, (_step(self._value(key, frame)), *path))
            case nodes.Splat(target=target, steps=()) if path[:1] == (0,):  # null, or one value, as a list
                yield from self._trace(target, frame, path[1:])
            case nodes.Name(name=name):
                yield from self._name(name, frame, path)
            case nodes.Conditional(condition=condition, then=then, otherwise=otherwise):
                branches = (then, otherwise) if self._value(condition, frame).boolean else (otherwise, then)
                yield from (slot for branch in branches for slot in self._trace(branch, frame, path))
            case nodes.Binary(operator="&&" | "||", left=left, right=right):
                yield from (slot for side in (left, right) for slot in self._trace(side, frame, path))
            case nodes.Call():
                yield from self._hiding(self._call(expression, frame, path), expression, frame, path)
            case nodes.Object() | nodes.Tuple() | nodes.For() if path:
                yield from self._collection(expression, frame, path)

    def _collection(self, expression: Expression, frame: Frame, path: Steps) -> Iterator[Slot]:
        found = self._items(expression, frame).get(path[0])
        if isinstance(expression, nodes.Object):
            if found:
                yield from self._entry(expression, str(path[0]), found[0], frame, path[1:])
            else:
                yield Slot(expression, path, frame=frame)
        elif found:
            yield from self._trace(*found, path[1:])

    def _call(self, call: nodes.Call, frame: Frame, path: Steps) -> Iterator[Slot]:
        name, arguments = call.name, call.arguments
        if name.endswith(_DECODERS) and path:
            yield from filter(None, [data_slot(self._value(call, frame), path)])
        elif name in ("try", "coalesce") or name in _PASS_THROUGH or (name in _ENCODERS and path):
            yield from (slot for argument in arguments for slot in self._trace(argument, frame, path))
        elif name == "concat" and not path:
            yield from (slot for argument in reversed(arguments) for slot in self._trace(argument, frame, path))
        elif name == "lookup" and len(arguments) > 1:
            yield from self._trace(arguments[0], frame, (_step(self._value(arguments[1], frame)), *path))
            yield from (slot for fallback in arguments[2:] for slot in self._trace(fallback, frame, path))
        elif name == "merge" and path:
            yield from self._merged(call, frame, path)
        elif name.endswith("::mergo") and path:
            yield from (slot for argument in reversed(arguments) for slot in self._trace(argument, frame, path))
        elif name == "read_terragrunt_config" and path and arguments and (unit := _unit_of(frame)):
            other = unit.other_path(self._value(arguments[0], frame))
            if isinstance(other, Path):
                yield from self._in_unit(unit.read(other), str(path[0]), path[1:])

    def _merged(self, call: nodes.Call, frame: Frame, path: Steps) -> Iterator[Slot]:
        """The arguments from the last back to the one that supplies the key."""
        maps: list[tuple[Expression, Steps, Value]] = [(a, (), self._value(a, frame)) for a in call.arguments]
        if call.expand_last:
            last, _, value = maps.pop()
            maps += ((last, (position,), element) for position, element in enumerate(value.elements))
        for argument, prefix, value in reversed(maps):
            yield from self._trace(argument, frame, (*prefix, *path))
            if path[0] in value.entries:
                return

    def _hiding(self, slots: Iterator[Slot], fallback: Expression, frame: Frame, path: Steps) -> Iterator[Slot]:
        """A new map takes the place of the whole map that was in effect, so it must repeat the user's entries."""
        for slot in slots:
            level = len(path) - len(slot.path) + 1
            if len(slot.path) < 2 or level < 0 or not slot.hidden.is_unset:
                yield slot
                continue
            hidden = self._value(fallback, frame).at(*path[:level])
            own = {name: v for name, v in hidden.entries.items() if v.span and v.span.file.owned and not v.is_unset}
            if not own:
                yield slot
            elif len(slot.path) == 2 and all(value.text is not None and not value.sensitive for value in own.values()):
                yield replace(slot, hidden=Value(own))

    def _name(self, name: str, frame: Frame, path: Steps) -> Iterator[Slot]:
        owner = frame.owner
        if loop := frame.loops.get(name):
            if path[: len(loop.via)] == loop.via:
                yield from self._trace(loop.collection, loop.frame, (loop.key, *path[len(loop.via) :]))
        elif unit := _unit_of(frame):
            yield from self._in_unit(unit, name, path)
        elif name == "local" and path and isinstance(owner, ModuleInstance):
            if local := owner.module.local(str(path[0])):
                yield from self._whole(local.expression, self.frame(owner), path[1:])
        elif name == "var" and path and isinstance(owner, ModuleInstance) and path[0] in owner.module.variables:
            yield from self._variable(owner, str(path[0]), path[1:])
        elif name == "module" and len(path) > 1 and isinstance(owner, ModuleInstance) and path[0] in owner.module.calls:
            yield from self._output(owner, str(path[0]), path[1:])

    def _in_unit(self, unit: Unit, name: str, path: Steps) -> Iterator[Slot]:
        for expression, holder, taken in unit.definitions(name, path):
            yield from self._whole(expression, self.frame(holder), path[taken:])

    def _output(self, caller: ModuleInstance, call: str, path: Steps) -> Iterator[Slot]:
        """For a repeated call, `path` starts with the key of the instance."""
        children = caller.children(call)
        child, rest = (children[None], path) if None in children else (children.get(path[0]), path[1:])
        output = child.module.outputs.get(str(rest[0])) if child and rest else None
        if child and output:
            yield from self._in_block(output, self.frame(child), ("value", *rest[1:]))

    def _whole(self, expression: Expression, frame: Frame, path: Steps) -> Iterator[Slot]:
        """The value of a local, a variable file's entry or a default."""
        if not isinstance(expression, nodes.Literal):
            yield from self._trace(expression, frame, path)
        if not path:
            yield Slot(UNSET, (), expression, frame)
        elif isinstance(expression, nodes.Literal) and expression.value is None:
            yield Slot(UNSET, ("", *path), expression, frame)  # "" is the step for the null itself

    def _variable(self, instance: ModuleInstance, name: str, path: Steps) -> Iterator[Slot]:
        block, caller = instance.module.variables[name], instance.caller
        if path and "type" in block.body.attributes:
            declared = parse_type(block.body.attributes["type"].expression, self._static.scope)
            if not _has_place(declared, path):
                return
        default = block.body.attributes.get("default")
        static = replace(self._static, depth=len(instance.calls))
        given: Iterator[Slot]
        if caller:
            frame = self._repeated(caller.instance, caller.block, caller.scope, caller.key)
            within = ("inputs",) if caller.block.kind == "component" else ()
            given = self._in_block(caller.block, frame, (*within, name, *path))
            is_given = name in instance.calls[-1].arguments.entries
        elif assigned := self.graph.assignments.find(name, block):
            given, is_given = self._whole(assigned, static, path), True
        else:
            inputs = list(self.graph.unit.input_expressions()) if self.graph.unit else []
            given = (slot for written, unit in inputs for slot in self._trace(written, self.frame(unit), (name, *path)))
            is_given = bool(self.graph.unit and self.graph.unit.input(name))
        if is_given or default is None:
            yield from given
        else:
            yield from self._hiding(given, default.expression, static, path)
            yield from self._whole(default.expression, static, path)


def _has_place(declared: Type, path: Steps) -> bool:
    """Terraform silently drops an attribute that an object's type does not list."""
    for step in path:
        if declared.kind == "object":
            if step not in declared.attributes:
                return False
            declared = declared.attributes[str(step)]
        elif declared.kind in ("map", "list", "set"):
            declared = declared.members[0]
        else:
            break
    return True


def _loops(block: Block, kind: str) -> Iterator[Expression]:
    for nested in block.body.blocks_of("dynamic"):
        if block_name(nested) == kind and "for_each" in nested.body.attributes:
            yield nested.body.attributes["for_each"].expression


def _step(key: Value) -> Step:
    return key.data if isinstance(key.data, int) else key.display_text


def _items(expression: Expression, frame: Frame) -> Iterator[tuple[Step, tuple[Expression, Frame]]]:
    """The expression behind each key of a collection."""
    if isinstance(expression, nodes.Object):
        yield from ((evaluate(key, frame.scope).display_text, (value, frame)) for key, value in expression.items)
    elif isinstance(expression, nodes.Tuple):
        yield from ((position, (element, frame)) for position, element in enumerate(expression.elements))
    elif isinstance(expression, nodes.For) and not expression.grouped:
        position = 0
        for key, element in sure_pairs(evaluate(expression.collection, frame.scope)):
            names = {expression.value_name: element} | ({expression.key_name: key} if expression.key_name else {})
            scope = frame.scope.bind(names)
            if expression.condition is None or evaluate(expression.condition, scope).boolean:
                loops = {**frame.loops, expression.value_name: Loop(expression.collection, frame, _step(key))}
                own_key = evaluate(expression.key, scope).display_text if expression.key else position
                selector = (expression.key.span.text, own_key) if expression.key else None
                yield own_key, (expression.value, replace(frame, scope=scope, loops=loops, selector=selector))
                position += 1


def _unit_of(frame: Frame) -> Unit | None:
    return None if isinstance(frame.owner, ModuleInstance) else frame.owner
