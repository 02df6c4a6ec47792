"""What a fix does, apart from how the text is laid out. Operations of several fixes compose."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from checker.common.patterns import regex
from checker.edits import NoPatchError, hcl_text, json_text, yaml_text
from checker.edits.changes import Edit
from checker.edits.expressions import add_by_merge
from checker.edits.values import NewBlock, NewValue, has_code, merged, nest
from checker.graph import SourceFile, Span, Value
from checker.terraform.source.slots import Frame, Merge, Slot
from checker.terraform.syntax.nodes import Block, Expression, Literal, Object, Tuple

_NAME = regex(r"[\w-]+")


class Put(Struct, frozen=True):
    slot: Slot
    value: NewValue


class Remove(Struct, frozen=True):
    """Takes an argument, an entry or a nested block out, with its comments."""

    span: Span


class Rename(Struct, frozen=True):
    """Gives an argument or an entry another name, in its place."""

    span: Span
    name: str


class Append(Struct, frozen=True):
    """Adds an element to a list."""

    target: Tuple | Value
    value: NewValue


class Declare(Struct, frozen=True):
    """Adds a block after another, at the same level. With `text`, the block is that text."""

    after: Block
    kind: str
    body: NewBlock
    text: str = ""


Operation = Put | Remove | Rename | Edit | Append | Declare
Holder = Block | Object | Value | Merge


class Entry(Struct, frozen=True):
    """An argument of a block, or an entry of an object."""

    span: Span
    value: Expression


def entry_of(holder: object, name: str) -> Entry | None:
    if isinstance(holder, Block) and (attribute := holder.body.attributes.get(name)):
        return Entry(attribute.span, attribute.expression)
    if isinstance(holder, Object):
        for key, value in holder.items:
            if isinstance(key, Literal) and key.value == name:
                return Entry(Span(key.span.file, key.span.start, value.span.end), value)
    return None


def slot_of(holder: Block | Object, name: str, frame: Frame | None) -> Slot:
    """The place of an argument or an entry, whether or not it is written yet."""
    entry = entry_of(holder, name)
    return Slot(holder, (name,), entry.value if entry else None, frame)


def edits_of(operations: Iterable[Operation]) -> list[Edit]:
    """Additions to one block, map or list become one edit, and what is asked for twice is done once."""
    operations = list(operations)
    puts = [operation for operation in operations if isinstance(operation, Put)]
    edits = _removals([operation.span for operation in operations if isinstance(operation, Remove)])
    edits += (_replace(slot, value) for slot, value in _by_place(put for put in puts if put.slot.current is not None))
    edits += dict.fromkeys(_rename(operation) for operation in operations if isinstance(operation, Rename))
    edits += dict.fromkeys(operation for operation in operations if isinstance(operation, Edit))
    edits += _appends([operation for operation in operations if isinstance(operation, Append)])
    additions = _by_place(put for put in puts if put.slot.current is None)
    # The innermost comes first, since an addition to a one-line holder rewrites it with the edits inside it.
    for slot, entries in sorted(additions, key=lambda pair: len(pair[0].span.text) if pair[0].span else 0):
        if slot.holder is None:
            continue
        edits = with_additions(slot.holder, entries if isinstance(entries, Mapping) else {}, edits)
    return [*edits, *_declare([operation for operation in operations if isinstance(operation, Declare)])]


def with_additions(holder: Holder, entries: Mapping[str, NewValue], edits: list[Edit]) -> list[Edit]:
    """The edits, and those that add entries to a holder."""
    added = _add(holder, entries, edits)
    for rewritten in (edit.span for edit in added if edit.is_hcl and edit.span.text):
        edits = [edit for edit in edits if not rewritten.covers(edit.span)]
    return [*edits, *(_clear_of_removals(edit, edits) for edit in added)]


def _clear_of_removals(addition: Edit, others: Sequence[Edit]) -> Edit:
    """An addition inside removed text moves to the start of that text."""
    span = addition.span
    for removed in (edit.span for edit in others if not edit.text):
        if removed.file is span.file and removed.start < span.start == span.end < removed.end:
            return Edit(Span(span.file, removed.start, removed.start), addition.text, addition.is_hcl)
    return addition


def _by_place(puts: Iterable[Put]) -> list[tuple[Slot, NewValue]]:
    """One slot for each place, with everything that is put there."""
    found: dict[Span | None, tuple[Slot, NewValue]] = {}
    for put in puts:
        span = put.slot.span
        earlier = found[span][1] if span in found else None
        found[span] = put.slot, merged(earlier, _placed(put))
    return list(found.values())


def _rename(rename: Rename) -> Edit:
    span = rename.span
    name = _NAME.search(span.file.text, span.start, span.end)
    assert name is not None
    return Edit(Span(span.file, *name.span()), rename.name, is_hcl=not span.file.is_json)


def _appends(appends: Iterable[Append]) -> Iterator[Edit]:
    by_list: dict[Span | None, tuple[Tuple | Value, list[NewValue]]] = {}
    for append in appends:
        _, values = by_list.setdefault(append.target.span, (append.target, []))
        if append.value not in values:
            values.append(append.value)
    for target, values in by_list.values():
        if isinstance(target, Value):
            yield from yaml_text.append(target, values)
        else:
            yield from _syntax(target.span).append(target, values)


def _removals(spans: Iterable[Span]) -> list[Edit]:
    """Removals that touch are joined, since both may take the blank line or the comma between them."""
    removals = [_syntax(span).remove(span) for span in spans]
    found: list[Edit] = []
    for edit in sorted(removals, key=lambda edit: (edit.span.file.path, edit.span.start)):
        span = edit.span
        if found and found[-1].span.file is span.file and span.start <= found[-1].span.end:
            earlier = found.pop().span
            span = Span(span.file, earlier.start, max(earlier.end, span.end))
        found.append(Edit(span, "", edit.is_hcl))
    return [hcl_text.without_stray_blank(edit) if edit.is_hcl else edit for edit in found]


def _placed(put: Put) -> NewValue:
    """The value, nested in the maps and blocks that the slot's path still lacks."""
    slot = put.slot
    if has_code(put.value) and not slot.takes_expressions:
        raise NoPatchError("the value needs a Terraform expression, and this kind of file cannot hold one")
    path = slot.path if slot.current is None else slot.path[1:]
    repeated = nest(path[:-1], slot.hidden.plain()) if slot.hidden.entries else None
    takes_blocks = isinstance(slot.holder, Block) and slot.holder.kind != "module"
    placed = merged(repeated, nest(path, put.value, blocks=takes_blocks))
    return nest(slot.holder.within, placed) if isinstance(slot.holder, Merge) else placed


class _Syntax(Protocol):
    def append(self, target: Tuple, values: Sequence[NewValue]) -> list[Edit]: ...

    def replace(self, span: Span, value: NewValue) -> Edit: ...

    def remove(self, span: Span) -> Edit: ...


def _syntax(span: Span) -> _Syntax:
    return json_text if span.file.is_json else hcl_text


def _replace(slot: Slot, value: NewValue) -> Edit:
    current = slot.current
    if isinstance(current, Value):
        return yaml_text.replace(str(slot.path[0]), current, value)
    assert current is not None
    return _syntax(current.span).replace(current.span, value)


def _add(holder: Holder, entries: Mapping[str, NewValue], others: Sequence[Edit]) -> list[Edit]:
    if isinstance(holder, Value):
        return yaml_text.add(holder, entries)
    if isinstance(holder, Merge):
        return [add_by_merge(holder, entries)]
    return json_text.add(holder, entries) if holder.span.file.is_json else hcl_text.add(holder, entries, others)


def _declare(declarations: list[Declare]) -> Iterator[Edit]:
    distinct: dict[tuple[object, ...], Declare] = {}
    for new in declarations:
        is_resource = new.kind in ("resource", "data")
        place = new.after.span.file.path.parent if is_resource else (new.after, repr(new.body))
        distinct.setdefault((place, new.kind, new.body.labels), new)
    in_json: dict[SourceFile, dict[str, NewValue]] = defaultdict(dict)
    for new in distinct.values():
        if not new.after.span.file.is_json:
            yield hcl_text.declare(new.after, new.kind, new.body, new.text)
        elif new.text or new.kind not in ("resource", "data"):
            raise NoPatchError("hopcheck cannot add this kind of block to a .tf.json file")
        else:
            blocks = in_json[new.after.span.file]
            blocks[new.kind] = merged(blocks.get(new.kind), nest(new.body.labels, new.body.entries))
    for source, blocks in in_json.items():
        yield from json_text.declare(source, blocks)
