"""Follows user data back through encoders, locals and variables, to the one string or file in which it is written."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from checker.edits import NoPatchError
from checker.edits.alignment import aligned
from checker.edits.changes import Edit, indentation
from checker.edits.operations import Operation, Put
from checker.edits.values import Code, NewValue, hcl, inline
from checker.fixes.bootstrap.written_text import NOT_IN_ONE_PIECE, WrittenText
from checker.graph import Span, Value
from checker.terraform.language import evaluate
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.slots import Frame, Site, Slot
from checker.terraform.source.tracer import Tracer
from checker.terraform.syntax import nodes, parse_template
from checker.terraform.syntax.nodes import Expression

_WRAPPERS = ("base64encode", "base64gzip", "textencodebase64", "trimspace", "chomp", "sensitive", "nonsensitive")
_MOST_STEPS = 8


def argument_text(tracer: Tracer, site: Site, name: str) -> WrittenText:
    attribute = site.block.body.attributes.get(name)
    if attribute is None:
        raise NoPatchError(NOT_IN_ONE_PIECE)
    return written_text(tracer, attribute.expression, site.frame)


def encoded_object(tracer: Tracer, expression: Expression, frame: Frame) -> tuple[Expression, Frame] | None:
    """The argument of `yamlencode` or `jsonencode`, where user data is written that way."""
    for _ in range(_MOST_STEPS):
        match expression:
            case nodes.Call(name="yamlencode" | "jsonencode", arguments=(inner,)):
                return inner, frame
            case nodes.Call(name=name, arguments=(inner, *_)) if name in _WRAPPERS:
                expression = inner
            case _:
                value = evaluate(expression, frame.scope)
                behind = (slot for slot in tracer.slots_behind(expression, frame) if gives(slot, value))
                slot = next((slot for slot in behind if slot.current is not expression), None)
                if slot is None or slot.frame is None or not isinstance(slot.current, Expression):
                    return None
                expression, frame = slot.current, slot.frame
    return None


def written_text(tracer: Tracer, expression: Expression, frame: Frame) -> WrittenText:
    found = _follow(tracer, expression, frame, _MOST_STEPS)
    if found is None or not found.span.file.owned or found.span.file.is_json:
        raise NoPatchError(NOT_IN_ONE_PIECE)
    return found


def _follow(tracer: Tracer, expression: Expression, frame: Frame, steps: int) -> WrittenText | None:
    if not steps:
        return None
    match expression:
        case nodes.Literal(value=str()):
            return WrittenText.of_expression(expression, frame)
        case nodes.Template(parts=parts) if len(parts) != 1 or isinstance(parts[0], nodes.Text):
            return WrittenText.of_expression(expression, frame)
        case nodes.Parentheses(inner=inner) | nodes.Template(parts=(inner,)):
            return _follow(tracer, inner, frame, steps - 1)
        case nodes.Call(name=name, arguments=(inner, *_)) if name in _WRAPPERS:
            return _follow(tracer, inner, frame, steps - 1)
        case nodes.Call(name="templatefile", arguments=(path, variables)):
            return _template_file(_file(path, frame), variables, frame)
        case nodes.Call(name="file" | "filebase64", arguments=(path,)):
            return _plain_file(expression, path, frame)
        case nodes.Conditional(condition=condition, then=then, otherwise=otherwise):
            taken = evaluate(condition, frame.scope).boolean
            return None if taken is None else _follow(tracer, then if taken else otherwise, frame, steps - 1)
    value = evaluate(expression, frame.scope)
    # Tracing also follows branches that were not taken, so only a place that gives the same text counts.
    for slot in tracer.slots_behind(expression, frame):
        if not (isinstance(slot.current, Expression) and slot.frame and gives(slot, value)):
            continue
        if found := _follow(tracer, slot.current, slot.frame, steps - 1):
            return found
    return _rendered_by_data_source(tracer, value, steps)


def gives(slot: Slot, value: Value) -> bool:
    """Whether a value comes from what is written in a slot."""
    if not (isinstance(slot.current, Expression) and slot.frame):
        return False
    written = evaluate(slot.current, slot.frame.scope)
    return (written.span, written.known_text) == (value.span, value.known_text)


def _file(path: Expression, frame: Frame) -> Span | None:
    content = evaluate(nodes.Call(path.span, "file", (path,)), frame.scope)
    return content.span if content.text is not None else None


def _template_file(file: Span | None, variables: Expression, frame: Frame) -> WrittenText | None:
    if file is None:
        return None
    scope = frame.scope.bind(dict(evaluate(variables, frame.scope).entries))
    text = WrittenText.of_template(parse_template(file.file), frame, lambda part: evaluate(part, scope))
    text.pass_variables = partial(_pass_variables, variables, frame)
    if isinstance(variables, nodes.Object):
        text.passed = {key.span.text.strip('"'): value for key, value in variables.items}
    return text


def _pass_variables(variables: Expression, frame: Frame, wanted: Mapping[str, NewValue]) -> list[Operation]:
    given = evaluate(variables, frame.scope).entries
    if isinstance(variables, nodes.Object):
        written = {key.span.text.strip('"'): value.span.text for key, value in variables.items}
        wanted = {name: value for name, value in wanted.items() if written.get(name) != inline(value)}
    if taken := [name for name in wanted if name in given]:
        raise NoPatchError(f"its template already has a variable {taken[0]}, with another meaning")
    if isinstance(variables, nodes.Object):
        return [Put(Slot(variables, (name,), frame=frame), value) for name, value in wanted.items()]
    merged = f"merge({variables.span.text}, {hcl(wanted, indentation(variables.span))})"
    return [Put(Slot(None, (), variables, frame), Code(merged))]


def _plain_file(call: nodes.Call, path: Expression, frame: Frame) -> WrittenText | None:
    def as_template(variables: Mapping[str, NewValue]) -> list[Operation]:
        text = f"templatefile({path.span.text}, {aligned(hcl(variables, indentation(call.span)))})"
        return [Edit(call.span, f"base64encode({text})" if call.name == "filebase64" else text, is_hcl=True)]

    file = _file(path, frame)
    if file is None:
        return None
    text = WrittenText.of_file(file, frame)
    text.pass_variables = as_template
    return text


def _rendered_by_data_source(tracer: Tracer, value: Value, steps: int) -> WrittenText | None:
    """By the `template_file` of older configurations."""
    source = tracer.graph.get(value.refs[0].address) if value.refs else None
    site = tracer.site(source) if source and source.type == "data.template_file" else None
    if site is None or not isinstance(site.frame.owner, ModuleInstance):
        return None
    attributes = site.block.body.attributes
    inner = (
        _follow(tracer, attributes["template"].expression, site.frame, steps - 1) if "template" in attributes else None
    )
    if inner is None or inner.pass_variables is None or inner.sources or "vars" not in attributes:
        return inner if "vars" not in attributes and inner and not inner.pass_variables else None
    return _template_file(inner.span, attributes["vars"].expression, site.frame)
