"""HCL as text that can be moved and nested. Its lines are indented as if it began at the left margin."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from checker.edits import hcl_text
from checker.edits.alignment import aligned, rows_of
from checker.edits.changes import Edit, indentation, spliced
from checker.edits.expressions import loop_source
from checker.edits.operations import Entry, Operation, edits_of, entry_of, with_additions
from checker.edits.values import Code, hcl_lines
from checker.graph import Span
from checker.terraform.syntax import nodes
from checker.terraform.syntax.nodes import Block, Expression, Object

UNIT = "  "
ExpressionOrText = Expression | str
"""An expression in the user's file, or the text of one that the patch makes."""


def shifted(text: str, old: str = "", new: str = "") -> str:
    """Changes the indentation of all lines but the first. What lies in a heredoc stays as it is."""
    first, *rest = [row.text for row in rows_of(text)] or [""]
    return first + "".join(new + row.removeprefix(old) if row.strip() else row for row in rest)


def text_of(written: ExpressionOrText, edits: Iterable[Edit] = ()) -> str:
    if isinstance(written, str):
        return written
    return shifted(spliced(written.span, edits), old=indentation(written.span))


def operand(written: ExpressionOrText) -> str:
    """In parentheses where an operator or a loop would otherwise take it apart."""
    text = text_of(written)
    return f"({text})" if isinstance(written, nodes.Conditional | nodes.Binary) else text


def rewrite(span: Span, text: str) -> Edit:
    return Edit(span, shifted(text, new=indentation(span)), is_hcl=True)


def additions(holder: Block | Object, entries: Mapping[str, Code], others: Iterable[Operation] = ()) -> list[Edit]:
    """The edits of some operations within a block or an object, and those that add entries to it."""
    edits, indent = edits_of(others), hcl_text.inner_indentation(holder)
    placed = {name: replace(code, text=shifted(code.text, new=indent)) for name, code in entries.items()}
    return with_additions(holder, placed, edits) if entries else edits


def object_text(entries: Mapping[str, Code]) -> str:
    nested = {name: replace(code, text=shifted(code.text, new=UNIT)) for name, code in entries.items()}
    return aligned("{\n" + "".join(hcl_lines(nested, UNIT)) + "}")


def merge_text(*maps: str) -> str:
    if len(maps) == 1:
        return maps[0]
    if not any("\n" in text for text in maps[:-1]) and sum(len(text.partition("\n")[0]) for text in maps) < 60:
        return f"merge({', '.join(maps)})"
    return "merge(\n" + "".join(f"{UNIT}{shifted(text, new=UNIT)},\n" for text in maps) + ")"


def loop_text(head: str, body: str, brackets: str = "{}") -> str:
    names, _, collection = head.partition(" in ")
    line = f"for {names} {loop_source(collection)} : {body}"
    if "\n" in line:
        return f"{brackets[0]}\n{UNIT}{shifted(line, new=UNIT)}\n{brackets[1]}"
    return f"{{ {line} }}" if brackets == "{}" else f"[{line}]"


def entries_of(holder: ExpressionOrText | Block) -> dict[str, Entry] | None:
    """None unless it is a block, or an object whose keys are all written out."""
    if isinstance(holder, Block):
        names = list(holder.body.attributes)
    elif isinstance(holder, Object) and all(isinstance(key, nodes.Literal) for key, _ in holder.items):
        names = [str(key.value) for key, _ in holder.items if isinstance(key, nodes.Literal)]
    else:
        return None
    return {name: entry for name in names if (entry := entry_of(holder, name))}


def extended(written: ExpressionOrText, entries: Mapping[str, Code]) -> str:
    """A map with more entries, which win over its own."""
    present = entries_of(written)
    if isinstance(written, Object) and present is not None and present.keys().isdisjoint(entries):
        return text_of(written, additions(written, entries))
    return merge_text(text_of(written), object_text(entries))


def keeping(text: str, consequence: str) -> Code:
    """A value that keeps the behaviour of version 20, under a comment that says so."""
    return Code(text, above=(f"# Deleting this {consequence}.",))
