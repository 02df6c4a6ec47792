"""The inputs that a Terragrunt unit merges in from elsewhere, as through `read_terragrunt_config`.

Other units read those files too, so they stay as they are. The unit passes each value on under its new name.
"""

from __future__ import annotations

from collections.abc import Sequence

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
from checker.terraform.syntax.nodes import Call, Expression, Object

_COMMENT = ("# Shared inputs that version 21 no longer takes.",)


def imported_inputs(call: WrittenCall) -> Object | None:
    """An object that refers to each such input, so that the usual edits can be made in it."""
    use = call.uses[0]
    unit = use.graph.unit
    if call.block or unit is None:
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
    gone = (name for name in before if not call.position.new_path(name))
    return found | {name: Code("null", above=() if index else _COMMENT) for index, name in enumerate(gone)}


def last_object(unit: Unit) -> Object | None:
    """The object that ends the unit's inputs, and so overrules all others."""
    inputs = unit.body.attributes.get("inputs")
    last = _merged(inputs.expression)[-1] if inputs else None
    return last if isinstance(last, Object) else None


def merging(unit: Unit, entries: dict[str, Code]) -> list[Edit]:
    """Ends the unit's inputs with a new object."""
    if "inputs" not in unit.body.attributes:
        length = len(unit.file.text)
        return [Edit(Span(unit.file, length, length), f"\ninputs = {object_text(entries)}\n", is_hcl=True)]
    inputs = unit.body.attributes["inputs"].expression
    last = _merged(inputs)[-1].span
    end, added = Span(last.file, last.end, last.end), f", {object_text(entries)}"
    if last != inputs.span:
        return [rewrite(end, added)]
    return [Edit(Span(last.file, last.start, last.start), "merge("), rewrite(end, f"{added})")]


def exposing(unit: Unit, edits: Sequence[Edit]) -> list[Edit]:
    """The edits may refer to an included file only if it is exposed."""
    found, text = [], "".join(edit.text for edit in edits if edit.span.file is unit.file)
    for block in unit.body.blocks_of("include"):
        if ".".join(("include", *block.labels, "inputs")) not in text:
            continue
        if present := block.body.attributes.get("expose"):
            found.append(rewrite(present.expression.span, "true"))
        else:
            found += additions(block, {"expose": Code("true")})
    return found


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
