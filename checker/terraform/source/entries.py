"""The entries that are written for a `for_each` or a `count`, and the conditions that leave some of them out."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import Span, Value
from checker.terraform.language import evaluate
from checker.terraform.language.maps import sure_pairs
from checker.terraform.language.scope import Scope
from checker.terraform.language.values import is_known_map, is_none_of, is_open
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.syntax import nodes
from checker.terraform.syntax.nodes import Expression

_Steps = tuple[str, ...]
_KEEP_ENTRIES = (
    "merge",
    "concat",
    "flatten",
    "tomap",
    "tolist",
    "toset",
    "try",
    "coalesce",
    "length",
    "keys",
    "values",
)


class PlacedCode(Struct, frozen=True, eq=False):
    """An expression with its module instance and scope."""

    expression: Expression
    instance: ModuleInstance
    scope: Scope

    def part(self, expression: Expression) -> PlacedCode:
        return replace(self, expression=expression)

    @property
    def value(self) -> Value:
        return evaluate(self.expression, self.scope)


class WrittenEntry(Struct, frozen=True):
    """An object in a map or a list, in the user's own files."""

    key: str | None
    """None in a list."""
    span: Span
    left_out_by: PlacedCode | None
    """The condition or look-up key that leaves it out. None if it is included."""


def conditional_entries(expression: Expression, instance: ModuleInstance) -> list[WrittenEntry]:
    """An entry is listed once for each condition on its way to the expression."""
    return list(_Search().entries(PlacedCode(expression, instance, instance.scope_at(expression.span)), ()))


class _Search:
    def __init__(self) -> None:
        self._seen: set[tuple[Expression, ModuleInstance, _Steps]] = set()

    def entries(self, code: PlacedCode, steps: _Steps) -> Iterator[WrittenEntry]:
        """The entries of the collection at `steps` in the code's value."""
        if (code.expression, code.instance, steps) in self._seen:
            return
        self._seen.add((code.expression, code.instance, steps))
        match code.expression:
            case nodes.Conditional(condition=condition, then=then, otherwise=otherwise):
                holds = code.part(condition).value.boolean
                yield from self._branch(code.part(then), steps, code.part(condition) if holds is False else None)
                yield from self._branch(code.part(otherwise), steps, code.part(condition) if holds else None)
            case nodes.For() as loop if not steps:
                yield from self._filtered(code, loop)
            case nodes.Index(target=table, key=key) | nodes.Call(name="lookup", arguments=(table, key, *_)):
                yield from self._selected(code.part(table), code.part(key), steps)
            case nodes.Object(items=items) if steps:
                for name, item in items:
                    if code.part(name).value.text == steps[0]:
                        yield from self.entries(code.part(item), steps[1:])
            case _:
                for source, further in _sources(code, steps):
                    yield from self.entries(source, further)

    def _branch(self, branch: PlacedCode, steps: _Steps, left_out_by: PlacedCode | None) -> Iterator[WrittenEntry]:
        yield from _in(branch.value.at(*steps), left_out_by)
        for inner in self.entries(branch, steps):
            yield replace(inner, left_out_by=left_out_by or inner.left_out_by)

    def _filtered(self, code: PlacedCode, loop: nodes.For) -> Iterator[WrittenEntry]:
        collection = code.part(loop.collection)
        yield from self.entries(collection, ())
        if loop.condition:
            for key, element in sure_pairs(collection.value):
                scope = code.scope.bind({loop.key_name or loop.value_name: key, loop.value_name: element})
                condition = PlacedCode(loop.condition, code.instance, scope)
                yield from _entry(key, element, condition if condition.value.boolean is False else None)

    def _selected(self, table: PlacedCode, key: PlacedCode, steps: _Steps) -> Iterator[WrittenEntry]:
        chosen = key.value.text
        if chosen is not None:
            yield from self.entries(table, (chosen, *steps))
        if not isinstance(key.expression, nodes.Literal) and (chosen is not None or is_none_of(key.value, ())):
            for name, option in table.value.entries.items():
                yield from _in(option.at(*steps), None if name == chosen else key)


def _sources(code: PlacedCode, steps: _Steps) -> Iterator[tuple[PlacedCode, _Steps]]:
    """The code from which an expression takes its entries as they are."""
    instance = code.instance
    match code.expression:
        case nodes.GetAttribute(target=nodes.Name(name="var"), name=name):
            if (caller := instance.caller) and (passed := caller.block.body.attributes.get(name)):
                yield PlacedCode(passed.expression, caller.instance, caller.scope), steps
        case nodes.GetAttribute(target=nodes.Name(name="local"), name=name):
            if local := instance.module.local(name):
                yield PlacedCode(local.expression, instance, instance.scope_at(local.span)), steps
        case nodes.GetAttribute(target=nodes.Name(name="module"), name=name) if name in instance.module.calls and steps:
            child = instance.children(name).get(None)
            output = child.module.outputs.get(steps[0]) if child else None
            if child and output and (value := output.body.attributes.get("value")):
                yield PlacedCode(value.expression, child, child.scope), steps[1:]
        case nodes.GetAttribute(target=target, name=name):
            yield code.part(target), (name, *steps)
        case nodes.Parentheses(inner=inner) | nodes.Template(parts=(inner,)):
            yield code.part(inner), steps
        case nodes.Call(name=name, arguments=parts) if name in _KEEP_ENTRIES:
            yield from ((code.part(part), steps) for part in parts)
        case nodes.Tuple(elements=parts) if not steps:  # as in `merge([...]...)` and `flatten([...])`
            yield from ((code.part(part), steps) for part in parts if not isinstance(part, nodes.Object))


def _in(collection: Value, left_out_by: PlacedCode | None) -> Iterator[WrittenEntry]:
    for key, element in sure_pairs(collection):
        yield from _entry(key, element, left_out_by)


def _entry(key: Value, element: Value, left_out_by: PlacedCode | None) -> Iterator[WrittenEntry]:
    """A plain element, such as a zone, only repeats the block, and so does another resource. Neither declares nodes."""
    if is_known_map(element) and not is_open(element) and element.span and element.span.file.owned:
        name = None if type(key.data) is int or key.sensitive or is_known_map(key) else key.display_text
        yield WrittenEntry(name, element.span, left_out_by)
