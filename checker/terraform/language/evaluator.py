"""From an expression to its value."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from checker.graph import InputError, Lazy, LimitError, Span, Unknown, Value
from checker.inputs import limits
from checker.terraform.language import access, branches, operators
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.conversion import convert, read_type
from checker.terraform.language.functions.signature import call
from checker.terraform.language.maps import (
    Pair,
    any_part,
    build_map,
    lists_every_entry,
    open_list,
    possible_pairs,
    sure_pairs,
    with_possible,
)
from checker.terraform.language.scalars import normal, string_of
from checker.terraform.language.scope import Scope, too_many_steps
from checker.terraform.language.strings import concatenate
from checker.terraform.language.types import Type
from checker.terraform.language.values import (
    LEAF_TYPES,
    Invalid,
    failure,
    is_failed,
    is_known_map,
    is_open,
    is_present,
    kind_of,
    refined,
    refs_of,
    taken_from,
    unknown_from,
)
from checker.terraform.syntax import nodes

_NOT_CONSTANT = "the value of a variable cannot refer to anything; put text in quotes"


def evaluate(expression: nodes.Expression, scope: Scope) -> Value:
    """An error of the language is a failed unknown at the point where it happens. Only InputError is raised."""
    context = scope.context
    context.steps += 1
    try:
        # Most expressions are of these two kinds, which need no site. The expression around them checks the limit.
        if type(expression) is nodes.GetAttribute:
            return _attribute(scope, expression)
        if type(expression) is nodes.Literal and type(expression.value) is not float:
            return Value(expression.value, expression.span, scope.default_of)
        if context.steps > limits.EVALUATION_STEPS:
            raise too_many_steps(expression.span)
        return _FORMS[type(expression)](CallSite(scope, expression.span), expression)
    except Invalid as error:
        return Value(Unknown(str(error), failed=True), expression.span, scope.default_of)
    except InputError as error:
        context.fault = error
        raise
    except RecursionError:
        raise LimitError(expression.span, "expressions and references are nested too deeply") from None


def evaluate_declared(expression: nodes.Expression, scope: Scope) -> Value:
    """The value of a local, an argument or an output, as the expressions that refer to it see it."""
    return uncatchable(evaluate(expression, scope), scope, expression.span)


def uncatchable(value: Value, scope: Scope, span: Span) -> Value:
    """The value with each failure in it turned into a plain unknown.

    `try` catches only the errors of its own arguments. If it caught one from a local or a variable, it would put a
    default in the place of a value that could not be read.
    """
    data = value.data
    if type(data) in LEAF_TYPES or not (data or value.parts) or CallSite(scope, span).failed_part(value) is None:
        return value
    inner = partial(uncatchable, scope=scope, span=span)
    if isinstance(data, list):
        data = list(map(inner, data))
    elif isinstance(data, dict):
        data = {name: inner(entry) for name, entry in data.items()}
    elif type(data) is Unknown:
        data = replace(data, failed=False, entries=tuple((inner(key), inner(entry)) for key, entry in data.entries))
    return replace(value, data=data, parts=tuple(map(inner, value.parts)))


def skipped(expressions: Sequence[nodes.Expression], scope: Scope) -> Value:
    """The references in code that an unknown keeps from running. They become an operand, and are read on demand."""

    def references(_: str) -> Value:
        return Value([evaluate(each, scope) for expression in expressions for each in _references(expression)])

    return Value(Lazy(("references",), references))


def _references(part: nodes.Expression) -> Iterator[nodes.Expression]:
    start = part
    while isinstance(start, nodes.GetAttribute):
        start = start.target
    if isinstance(start, nodes.Name):
        yield part
    else:
        for inner in nodes.children(part):
            yield from _references(inner)


def _built(site: CallSite, collection: Value) -> Value:
    site.bounded(collection)
    return (site.scope.trying and site.failed_part(collection)) or collection


def _literal(site: CallSite, node: nodes.Literal | nodes.Text) -> Value:
    data = node.value
    return Value(normal(data) if isinstance(data, float) else data, node.span, site.scope.default_of)


def _name(site: CallSite, node: nodes.Name) -> Value:
    scope = site.scope
    if (value := scope.bindings.get(node.name) or scope.resolve(node.name)) is None:
        raise Invalid(_NOT_CONSTANT if scope.is_constant else f"{node.name} is not declared")
    return value


def _parentheses(site: CallSite, node: nodes.Parentheses) -> Value:
    return evaluate(node.inner, site.scope)


def _attribute(scope: Scope, node: nodes.GetAttribute) -> Value:
    inner = node.target
    if type(inner) is nodes.Name:
        target = scope.bindings.get(inner.name) or scope.resolve(inner.name) or _name(CallSite(scope, node.span), inner)
    elif type(inner) is nodes.GetAttribute:
        target = _attribute(scope, inner)
    else:
        target = evaluate(inner, scope)
    return access.attribute(target, node.name, node.span, scope.default_of)


def _index(site: CallSite, node: nodes.Index) -> Value:
    return access.index(site, evaluate(node.target, site.scope), evaluate(node.key, site.scope))


def _splat(site: CallSite, node: nodes.Splat) -> Value:
    target = evaluate(node.target, site.scope)
    if target.is_unknown:
        steps = (Value(step) if isinstance(step, str) else skipped([step], site.scope) for step in node.steps)
        return unknown_from(target, *steps, span=site.span)
    elements = target.data if isinstance(target.data, list) else [] if target.is_unset else [target]
    for step in node.steps:
        site.spend(len(elements))
        key = step if isinstance(step, str) else evaluate(step, site.scope)
        elements = [_step(site, element, key) for element in elements]
    shape = "list" if target.shape in ("list", "set") else ""
    return _built(site, taken_from(site.collection(elements, shape), target))


def _step(site: CallSite, element: Value, key: str | Value) -> Value:
    if isinstance(key, str):
        return access.attribute(element, key, site.span)
    try:
        return access.index(site, element, key)
    except Invalid as error:
        return failure(str(error), site.span)


def _unary(site: CallSite, node: nodes.Unary) -> Value:
    return operators.unary(site, node.operator, evaluate(node.operand, site.scope))


def _binary(site: CallSite, node: nodes.Binary) -> Value:
    left = evaluate(node.left, site.scope)
    if node.operator in ("&&", "||"):
        return operators.logical(site, node.operator, left, lambda: evaluate(node.right, site.scope))
    return operators.binary(site, node.operator, left, evaluate(node.right, site.scope))


def _conditional(site: CallSite, node: nodes.Conditional) -> Value:
    scope = site.scope
    condition = operators.truth(evaluate(node.condition, scope))
    if type(condition.data) is Unknown:
        if is_failed(condition):
            return condition
        return branches.either(site, condition, evaluate(node.then, scope), evaluate(node.otherwise, scope))
    return branches.taken(site, node, condition, evaluate(node.then if condition.data else node.otherwise, scope))


def _tuple(site: CallSite, node: nodes.Tuple) -> Value:
    return _built(site, site.collection([evaluate(element, site.scope) for element in node.elements]))


def _object(site: CallSite, node: nodes.Object) -> Value:
    pairs = [(evaluate(key, site.scope), evaluate(item, site.scope)) for key, item in node.items]
    return _built(site, build_map(site, pairs))


def _rounds(site: CallSite, node: nodes.For | nodes.TemplateFor, collection: Value) -> Iterator[Scope]:
    """A scope for each element that the collection is sure to hold."""
    if not (collection.is_unknown or is_known_map(collection) or isinstance(collection.data, list)):
        raise Invalid(f"`for` needs a collection, not {kind_of(collection)}")
    for pair in sure_pairs(collection):
        yield _round(site, node, pair)


def _round(site: CallSite, node: nodes.For | nodes.TemplateFor, pair: Pair) -> Scope:
    site.spend(1)
    return site.scope.bind({node.key_name or node.value_name: pair[0], node.value_name: pair[1]})


def _for(site: CallSite, node: nodes.For) -> Value:
    collection = evaluate(node.collection, site.scope)
    complete = not (collection.is_unknown or is_open(collection)) or (node.key and lists_every_entry(collection))
    maybe = [] if complete else list(_possible_rounds(site, node, collection))
    # A condition that fails whatever the element is, as `if var.create` may, leaves nothing in doubt.
    doubts = [unknown_from(collection, skipped([node], site.scope))] if maybe or is_failed(collection) else []
    keys, elements, marks, size = [], [], [collection], 0
    for scope in _rounds(site, node, collection):
        if node.condition:
            marks.append(condition := operators.truth(evaluate(node.condition, scope)))
            if condition.is_unknown:
                doubts += [condition, _possible(site, evaluate(node.value, scope))]
                maybe.append(scope)
            if condition.data is not True:
                continue
        if node.key:
            keys.append(evaluate(node.key, scope))
        elements.append(evaluate(node.value, scope))
        site.allow(size := size + site.size(elements[-1]))
    if node.key is None:
        result = site.unknown(*doubts, *elements) if doubts else site.collection(elements)
    else:
        result = build_map(site, _keyed(site, keys, elements, doubts, grouped=node.grouped), doubts)
    if maybe and node.key is None:
        result = open_list(result, [*elements, *(evaluate(node.value, scope) for scope in maybe)])
    elif maybe and node.key and not node.grouped:
        result = with_possible(result, [(evaluate(node.key, scope), evaluate(node.value, scope)) for scope in maybe])
    return taken_from(_built(site, result), *marks)


def _possible_rounds(site: CallSite, node: nodes.For, collection: Value) -> Iterator[Scope]:
    """A scope for each further element that an unknown collection may hold, and that may pass the condition."""
    pairs = possible_pairs(collection) or [(any_part(collection), any_part(collection))]
    for pair in uncatchable_pairs(pairs, site.scope, site.span):
        scope = _round(site, node, pair)
        if node.condition is None or operators.truth(evaluate(node.condition, scope)).data is not False:
            yield scope


def uncatchable_pairs(pairs: Sequence[Pair], scope: Scope, span: Span) -> list[Pair]:
    """Possible pairs are not searched for failures when they are made, so `try` could catch those later."""
    return [(uncatchable(key, scope, span), uncatchable(entry, scope, span)) for key, entry in pairs]


def _possible(site: CallSite, element: Value) -> Value:
    """An element that may be filtered out still adds its refs. Its failure is ignored: the condition avoids it."""
    return Value(None, refs=refs_of(site.contents([element])))


def _keyed(
    site: CallSite, keys: list[Value], elements: list[Value], doubts: list[Value], *, grouped: bool
) -> list[Pair]:
    groups: dict[str | int, tuple[Value, list[Value]]] = {}
    for position, (key, element) in enumerate(zip(keys, elements, strict=True)):
        groups.setdefault(position if key.is_unknown else string_of(key), (key, []))[1].append(element)
    if not grouped:
        if len(groups) < len(keys):
            raise Invalid("`for` gives the same key twice")
        return list(zip(keys, elements, strict=True))
    if joiners := doubts + [key for key in keys if key.is_unknown]:
        cause = unknown_from(*joiners)
        return [(key, site.unknown(cause, *group)) for key, group in groups.values()]
    return [(key, site.collection(group)) for key, group in groups.values()]


def _template(site: CallSite, node: nodes.Template) -> Value:
    if len(node.parts) == 1 and not isinstance(node.parts[0], nodes.Text):
        return evaluate(node.parts[0], site.scope)
    return concatenate(site, _pieces(node.parts, site.scope))


def _pieces(parts: Sequence[nodes.Expression], scope: Scope) -> list[Value]:
    return [evaluate(part, scope) for part in parts]


def _template_if(site: CallSite, node: nodes.TemplateIf) -> Value:
    condition = operators.truth(evaluate(node.condition, site.scope))
    if condition.is_unknown:
        return site.unknown(unknown_from(condition, skipped([node], site.scope)))
    pieces = _pieces(node.then if condition.data else node.otherwise, site.scope)
    return taken_from(concatenate(site, pieces), condition)


def _template_for(site: CallSite, node: nodes.TemplateFor) -> Value:
    collection = evaluate(node.collection, site.scope)
    if collection.is_unknown or is_open(collection):
        return site.unknown(unknown_from(collection, skipped([node], site.scope)))
    pieces = [piece for scope in _rounds(site, node, collection) for piece in _pieces(node.body, scope)]
    return taken_from(concatenate(site, pieces), collection)


def _call(site: CallSite, node: nodes.Call) -> Value:
    name = node.name.removeprefix("core::")
    if name in SPECIAL_FUNCTIONS and not node.expand_last:
        return SPECIAL_FUNCTIONS[name](site, node.arguments)
    arguments = [evaluate(argument, site.scope) for argument in node.arguments]
    if node.expand_last and arguments:
        last = arguments.pop()
        if last.is_unknown:
            if name != "merge":  # merge() keeps the known keys of its other arguments
                return site.unknown(last, *arguments)
            arguments.append(last)
        elif isinstance(last.data, list):
            site.spend(len(last.data))
            arguments += last.data
        else:
            raise Invalid(f"`...` needs a list, not {kind_of(last)}")
    return _built(site, call(site, name, arguments))


def _try(site: CallSite, expressions: Sequence[nodes.Expression]) -> Value:
    """The first value that has no failure in it, else the last failure."""
    scope = site.scope if site.scope.trying else replace(site.scope, trying=True)
    failed = None
    for expression in expressions:
        value = evaluate(expression, scope)
        if type(data := value.data) is Unknown and data.failed:
            failed = value
        elif type(data) in LEAF_TYPES or (failed := site.failed_part(value)) is None:
            return value
    return failed or failure("try() needs an argument", site.span)


def _can(site: CallSite, attempts: Sequence[nodes.Expression]) -> Value:
    if len(attempts) != 1:
        raise Invalid("can() takes one argument")
    value = _try(site, attempts)
    if value.is_unknown and not is_failed(value) and not is_present(value):
        return refined(site.unknown(value), present=True)
    return site.computed(not is_failed(value), () if is_failed(value) else (value,))


def parse_type(expression: nodes.Expression, scope: Scope) -> Type:
    return read_type(expression, lambda default: evaluate(default, scope))


def _convert(site: CallSite, arguments: Sequence[nodes.Expression]) -> Value:
    if len(arguments) != 2:
        raise Invalid("convert() takes two arguments")
    value = evaluate(arguments[0], site.scope)
    site.spend(site.size(value))
    return _built(site, convert(value, parse_type(arguments[1], site.scope)))


SPECIAL_FUNCTIONS = {"try": _try, "can": _can, "convert": _convert}
"""These functions take unevaluated expressions."""

_FORMS: dict[type[nodes.Expression], Callable[[CallSite, Any], Value]] = {
    nodes.Literal: _literal,
    nodes.Text: _literal,
    nodes.Name: _name,
    nodes.Parentheses: _parentheses,
    nodes.Index: _index,
    nodes.Splat: _splat,
    nodes.Unary: _unary,
    nodes.Binary: _binary,
    nodes.Conditional: _conditional,
    nodes.Tuple: _tuple,
    nodes.Object: _object,
    nodes.For: _for,
    nodes.Template: _template,
    nodes.TemplateIf: _template_if,
    nodes.TemplateFor: _template_for,
    nodes.Call: _call,
}
