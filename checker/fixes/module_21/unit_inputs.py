"""The inputs that a Terragrunt unit merges in from elsewhere, as through `read_terragrunt_config`.

Other units read those files too, so they stay as they are. The unit passes each value on under its new name.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from checker.edits import hcl_text
from checker.edits.changes import Edit, spliced
from checker.edits.expressions import parse_code
from checker.edits.values import Code
from checker.fixes.module_21.calls import OLD, WrittenCall
from checker.fixes.module_21.text import additions, entries_of, object_text, operand, rewrite, text_of
from checker.graph import Span
from checker.terraform.language import evaluate
from checker.terraform.source.terragrunt import Unit
from checker.terraform.syntax.nodes import Call, Expression, Object, dotted_name, walk

_COMMENT = ("# The shared settings have this input of version 20, which 21 does not take.",)


def imported_inputs(call: WrittenCall) -> Object | None:
    """An object that refers to each such input, so that the usual edits can be made in it."""
    use = call.uses[0]
    unit = use.graph.unit
    if call.block or unit is None or "inputs" not in unit.body.attributes:
        return None
    origins: dict[str, str | None] = {}
    for expression, layer in unit.input_expressions():
        for merged in reversed(_merged(expression)):
            origin = operand(merged) if layer is unit else _inputs_of(unit, layer)
            for piece in reversed(call.pieces(merged, only_own=False)):
                for name in evaluate(piece, layer.scope).entries:
                    origins.setdefault(name, None if isinstance(piece, Object) else origin)
    old = use.inputs(OLD)
    found = {name: Code(f"{origin}.{name}") for name, origin in origins.items() if origin and old.taken("", name)}
    return _parsed(object_text(found)) if found else None


def changed_inputs(call: WrittenCall, imported: Object, edits: Sequence[Edit]) -> dict[str, Code]:
    """The entries that the edits change in the object, and a null for each input that is gone."""
    before = entries_of(imported) or {}
    found = {}
    for name, entry in (entries_of(_parsed(spliced(imported.span, edits))) or {}).items():
        if name not in before or before[name].value.span.text != entry.value.span.text:
            found[name] = replace(hcl_text.moved(entry.span, entry.value.span), text=text_of(entry.value))
    return found | {name: Code("null", above=_COMMENT) for name in before if not call.position.new_path(name)}


def last_object(unit: Unit) -> Object | None:
    """The object that ends the unit's inputs, and so overrules all others."""
    last = _merged(unit.body.attributes["inputs"].expression)[-1]
    return last if isinstance(last, Object) else None


def merging(unit: Unit, entries: dict[str, Code]) -> list[Edit]:
    """Ends the unit's inputs with a new object."""
    inputs = unit.body.attributes["inputs"].expression
    last = _merged(inputs)[-1].span
    end, added = Span(last.file, last.end, last.end), f", {object_text(entries)}"
    if last != inputs.span:
        return [rewrite(end, added)]
    return [Edit(Span(last.file, last.start, last.start), "merge("), rewrite(end, f"{added})")]


def exposing(unit: Unit, entries: dict[str, Code]) -> Iterator[Edit]:
    """Only an exposed file can be referred to."""
    read = {dotted_name(each) for code in entries.values() for each in walk(parse_code(code.text))}
    for block in unit.body.blocks_of("include"):
        if ".".join(("include", *block.labels, "inputs")) in read:
            present = block.body.attributes.get("expose")
            yield from (
                [rewrite(present.expression.span, "true")] if present else additions(block, {"expose": Code("true")})
            )


def _merged(inputs: Expression) -> Sequence[Expression]:
    if isinstance(inputs, Call) and inputs.name == "merge" and inputs.arguments and not inputs.expand_last:
        return inputs.arguments
    return [inputs]


def _inputs_of(unit: Unit, layer: Unit) -> str | None:
    labels = (label for label, (included, _) in unit.includes.items() if included is layer)
    return next((f"include.{label}.inputs" if label else "include.inputs" for label in labels), None)


def _parsed(text: str) -> Object:
    written = parse_code(text)
    assert isinstance(written, Object)
    return written
