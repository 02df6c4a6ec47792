"""Which variables leave a block without instances."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from checker.graph import Span, Value
from checker.graph.resource import without_keys
from checker.terraform.addresses import within
from checker.terraform.language import evaluate, iterate
from checker.terraform.language.maps import possible_pairs
from checker.terraform.language.scope import Scope
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.syntax import nodes, parse_file
from checker.terraform.syntax.nodes import Expression


class Switch(Struct, frozen=True):
    name: str
    """Such as `var.enabled`, `local.enabled` or `module.nodes.var.create`."""
    is_root_variable: bool


def switches(
    expression: Expression, instance: ModuleInstance, scope: Scope, *, with_empty: bool = True
) -> list[Switch]:
    """The variables that decide the value of a `count`, a `for_each` or an `enabled` in a module instance.

    With `with_empty`, a variable that is only an empty collection counts too.
    """
    return list(dict.fromkeys(_Search(with_empty).deciding(expression, instance, scope)))


class _Search:
    def __init__(self, with_empty: bool) -> None:
        self._with_empty = with_empty
        self._followed: dict[Expression, list[Switch]] = {}

    @cached_property
    def _for_flag(self) -> _Search:
        """An empty variable that decides a flag is a switch, as in `create = try(var.spot.enabled, false)`."""
        return self if self._with_empty else _Search(with_empty=True)

    def deciding(self, expression: Expression, instance: ModuleInstance, scope: Scope) -> Iterator[Switch]:
        if not self._with_empty and _is_empty_input(expression, instance, scope):
            return
        match expression:
            case nodes.GetAttribute(target=nodes.Name(name="var"), name=name) if name in instance.module.variables:
                yield from self._variable(name, instance)
            case nodes.GetAttribute(target=nodes.Name(name="local"), name=name):
                if local := instance.module.local(name):
                    above = self._follow(local.expression, instance, instance.scope)
                    yield from above or _inner_switch(f"local.{name}", local.span, instance)
            case nodes.GetAttribute() | nodes.Index() if origins := self._origins(
                evaluate(expression, scope), instance
            ):
                yield from origins
            case nodes.For(collection=collection, condition=condition) if condition:
                whole = evaluate(collection, scope)
                if pairs := iterate(whole) or possible_pairs(whole):
                    names = {expression.key_name or "": pairs[0][0], expression.value_name: pairs[0][1]}
                    yield from self.deciding(condition, instance, scope.bind(names))
                else:
                    yield from self.deciding(collection, instance, scope)
            case _:
                for part in _deciding_parts(expression, scope):
                    yield from self.deciding(part, instance, scope)

    def _origins(self, value: Value, instance: ModuleInstance) -> list[Switch]:
        """The switches behind a value that was handed down in a collection, as through `each.value.create`."""
        if variable := _root_variable(value, instance):
            return [variable]
        span, writer = value.own_span, instance
        while span and span.file not in writer.module.sources and writer.caller:
            writer = writer.caller.instance
        if not span or span.file not in writer.module.sources or value.text is None:
            return []
        written = _entry_around(span)
        return self._for_flag._follow(written, writer, writer.scope) if written else []

    def _follow(self, expression: Expression, instance: ModuleInstance, scope: Scope) -> list[Switch]:
        if expression not in self._followed:
            self._followed[expression] = []
            self._followed[expression] = list(dict.fromkeys(self.deciding(expression, instance, scope)))
        return self._followed[expression]

    def _variable(self, name: str, instance: ModuleInstance) -> list[Switch]:
        caller = instance.caller
        if caller is None:
            return [Switch(f"var.{name}", True)] if _is_set_by_user(name, instance) else []
        passed = caller.block.body.attributes.get(name)
        is_flag = caller.block.span.file.owned and instance.variable(name).boolean is not None
        search = self._for_flag if is_flag else self
        above = search._follow(passed.expression, caller.instance, caller.scope) if passed else []
        return above or _inner_switch(f"var.{name}", instance.module.variables[name].span, instance)


def _is_empty_input(expression: Expression, instance: ModuleInstance, scope: Scope) -> bool:
    """A root variable, or a part of any variable, that is null or has no elements."""
    start, steps = expression, 0
    while isinstance(start, nodes.GetAttribute | nodes.Index):
        start, steps = start.target, steps + 1
    if not (isinstance(start, nodes.Name) and start.name == "var"):
        return False
    if instance.caller and steps == 1:
        return False  # the caller's expression says why it is empty
    value = evaluate(expression, scope)
    return value.is_unset or iterate(value) == []


def _inner_switch(name: str, declared: Span, instance: ModuleInstance) -> list[Switch]:
    """A local or a module's variable that no root variable feeds. Only the user's own are worth naming."""
    return [Switch(without_keys(within(instance.address, name)), False)] if declared.file.owned else []


def _is_set_by_user(name: str, top: ModuleInstance) -> bool:
    """A Terragrunt unit may run somebody else's module, most of whose variables it leaves alone."""
    return not top.variable(name).default_of


def _root_variable(value: Value, instance: ModuleInstance) -> Switch | None:
    """The root variable whose value has been handed down unchanged."""
    top = instance
    while top.caller:
        top = top.caller.instance
    if value.span and value.span.file.owned:
        for name, variable in top.variables_read.items():
            if variable.span and variable.span.covers(value.span):
                return Switch(f"var.{name}", True)
    return None


def _entry_around(span: Span) -> Expression | None:
    """The whole value of the innermost argument or entry. A `try` or a conditional gives the span of one part."""
    values: list[Expression] = []
    for node in nodes.enclosing(parse_file(span.file), span):
        if isinstance(node, nodes.Attribute):
            values.append(node.expression)
        elif isinstance(node, nodes.Object):
            values += (item for _, item in node.items if item.span.covers(span))
    return values[-1] if values else None


def _deciding_parts(expression: Expression, scope: Scope) -> list[Expression]:
    match expression:
        case nodes.Conditional(condition=condition, then=then, otherwise=otherwise):
            taken = then if evaluate(condition, scope).boolean else otherwise
            return [taken] if _has_reference(taken) else [condition]
        case nodes.Binary(operator="&&" | "||", left=left, right=right):
            result = evaluate(expression, scope).boolean
            return [side for side in (left, right) if evaluate(side, scope).boolean is result]
        case nodes.For(collection=collection):
            return [collection]
    return nodes.children(expression)


def _has_reference(expression: Expression) -> bool:
    return any(isinstance(inner, nodes.Name) for inner in nodes.walk(expression))
