"""Edits in HCL's native syntax, laid out as the text around them is."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from checker.common.patterns import regex
from checker.edits.alignment import aligned
from checker.edits.changes import Edit, indentation, spliced, starts_line
from checker.edits.values import Code, NewBlock, NewValue, hcl, hcl_key, hcl_lines, inline
from checker.graph import Span
from checker.terraform.syntax.nodes import Block, Object, Tuple

_LONGEST_INLINE = 100
_COMMENT_LINE = regex(r"[ \t]*((?:#|//).*?|/\*.*\*/)[ \t\r]*\n")
_TRAILING = regex(r"[ \t]*,?[ \t]*((?:#|//)[^\n]*?|/\*[^\n]*\*/)?[ \t\r]*(?:\n|\Z)")
_CLOSING_BLOCKS = ("lifecycle", "timeouts")


def _at(span: Span, offset: int) -> Span:
    return Span(span.file, offset, offset)


def _items(holder: Block | Object | Tuple) -> list[Span]:
    if isinstance(holder, Block):
        spans = [*(item.span for item in holder.body.attributes.values()), *(b.span for b in holder.body.blocks)]
        return sorted(filter(holder.span.covers, spans), key=lambda span: span.start)
    if isinstance(holder, Tuple):
        return [element.span for element in holder.elements]
    return [Span(key.span.file, key.span.start, value.span.end) for key, value in holder.items]


def _indents(holder: Span, items: Sequence[Span]) -> tuple[str, str]:
    """The indentation of the items, and that of one level."""
    outer = indentation(holder)
    inner = next((indentation(item) for item in items if starts_line(item)), outer + ("\t" if "\t" in outer else "  "))
    return inner, inner.removeprefix(outer) or "  "


def inner_indentation(holder: Block | Object) -> str:
    return _indents(holder.span, _items(holder))[0]


def _closes_alone(holder: Span) -> bool:
    return starts_line(_at(holder, holder.end - 1)) and "\n" in holder.text


def comments_above(span: Span) -> tuple[int, tuple[str, ...]]:
    """The comment lines directly above an item, and where they start."""
    source, comments = span.file, []
    start = source.line_start(span.start)
    while start and starts_line(span):
        comment = _COMMENT_LINE.fullmatch(source.text, source.line_start(start - 1), start)
        if comment is None:
            break
        comments.append(comment[1])
        start = comment.start()
    return start, tuple(reversed(comments))


def comment_beside(span: Span) -> str:
    rest = _TRAILING.match(span.file.text, span.end)
    return rest[1] or "" if rest else ""


def moved(item: Span, value: Span) -> Code:
    """An argument's expression as it is written, with the comments that describe it."""
    if item.file.is_json:
        return Code(value.text.removeprefix('"${').removesuffix('}"'), json=value.text)
    return Code(value.text, above=comments_above(item)[1], beside=comment_beside(item))


def add(holder: Block | Object, entries: Mapping[str, NewValue], others: Sequence[Edit]) -> list[Edit]:
    """A holder on one line may be rewritten whole. The edit then includes those of `others` that lie inside it."""
    if not _closes_alone(holder.span):
        return [_add_inline(holder, entries, others)]
    blocks = {name: value for name, value in entries.items() if isinstance(value, NewBlock)}
    arguments = {name: value for name, value in entries.items() if name not in blocks}
    edits = []
    if arguments:
        edits.append(_add_arguments(holder, arguments))
    if blocks:
        edits.append(_add_blocks(holder, blocks, follows_new_arguments=bool(arguments)))
    return edits


def _nested_blocks(holder: Block | Object) -> list[Block]:
    if isinstance(holder, Object):
        return []
    return [block for block in holder.body.blocks if holder.span.covers(block.span)]


def _add_arguments(holder: Block | Object, arguments: Mapping[str, NewValue]) -> Edit:
    """After the arguments that come before the first nested block."""
    span, items, nested = holder.span, _items(holder), _nested_blocks(holder)
    lines = aligned("".join(hcl_lines(arguments, *_indents(span, items))))
    if nested:
        items = [item for item in items if item.end <= nested[0].span.start]
        offset = span.file.line_end(items[-1].end if items else span.start)
    else:
        offset = span.file.line_start(span.end - 1)
    if items:
        is_set_apart = "\n" in items[-1].text or any(map(_is_long, arguments.values()))
        if is_set_apart and not _follows_blank(span, offset):
            lines = "\n" + lines
    elif nested:
        lines += "\n"
    return Edit(_at(span, offset), lines, is_hcl=True)


def _add_blocks(holder: Block | Object, blocks: Mapping[str, NewValue], *, follows_new_arguments: bool) -> Edit:
    """At the end, but before `lifecycle` and `timeouts`, which come last by convention."""
    span, items = holder.span, _items(holder)
    lines = aligned("".join(hcl_lines(blocks, *_indents(span, items))))
    for block in _nested_blocks(holder):
        if block.kind in _CLOSING_BLOCKS and starts_line(block.span):
            return Edit(_at(span, comments_above(block.span)[0]), lines + "\n", is_hcl=True)
    end = span.file.line_start(span.end - 1)
    if follows_new_arguments or (items and not _follows_blank(span, end)):
        lines = "\n" + lines
    return Edit(_at(span, end), lines, is_hcl=True)


def _follows_blank(span: Span, line_start: int) -> bool:
    return not span.file.text[span.file.line_start(line_start - 1) : line_start].strip()


def _add_inline(holder: Block | Object, entries: Mapping[str, NewValue], others: Sequence[Edit]) -> Edit:
    """A short map stays on its line. Anything else gets a line for each item, as a one-line block may hold only one."""
    span, items = holder.span, _items(holder)
    source = span.file
    opening = source.text.rindex("{", span.start, items[0].start if items else span.end) + 1
    inside = Span(source, opening, span.end - 1)
    has_comments = _has_comments(inside, items)
    inner = [edit for edit in others if span.covers(edit.span)]
    remaining = [item for item in items if not any(edit.span.covers(item) and not edit.text for edit in inner)]

    if isinstance(holder, Object) and remaining:
        added = ", ".join(f"{hcl_key(name)} = {inline(value)}" for name, value in entries.items())
        line_length = source.line_end(inside.end) - source.line_start(inside.end) + len(added)
        is_flat = not any(map(_needs_lines, entries.values()))
        if (is_flat and line_length <= _LONGEST_INLINE) or "\n" in span.text or has_comments:
            return Edit(_at(span, items[-1].end), f", {added}", is_hcl=True)

    indent, unit = _indents(span, ())
    lines = []
    for piece in [inside] if has_comments else remaining:
        text = spliced(piece, (edit for edit in inner if piece.covers(edit.span))).strip()
        if "\n" not in span.text:
            text = text.replace("\n", f"\n{unit}")
        lines.append(f"{indent}{text}\n")
    if lines and any(isinstance(value, NewBlock) for value in entries.values()):
        lines.append("\n")
    lines += hcl_lines(entries, indent, unit)
    return Edit(inside, f"\n{aligned(''.join(lines))}{indentation(span)}", is_hcl=True)


def _is_long(value: NewValue) -> bool:
    return isinstance(value, Mapping | NewBlock | list) or (isinstance(value, Code) and "\n" in value.text)


def _needs_lines(value: NewValue) -> bool:
    return _is_long(value) or (isinstance(value, Code) and bool(value.above or value.beside))


def _has_comments(inside: Span, items: Sequence[Span]) -> bool:
    """Whether anything but commas and space lies between the items."""
    starts = [inside.start, *(item.end for item in items)]
    ends = [*(item.start for item in items), inside.end]
    return any(inside.file.text[start:end].strip(" \t\r\n,") for start, end in zip(starts, ends, strict=True))


def append(target: Tuple, values: Sequence[NewValue]) -> list[Edit]:
    span, items = target.span, _items(target)
    if not (items and _closes_alone(span)):
        added = ", ".join(map(inline, values))
        if items:
            return [Edit(_at(span, items[-1].end), f", {added}", is_hcl=True)]
        return [Edit(_at(span, span.end - 1), added, is_hcl=True)]
    indent, unit = _indents(span, items)
    last = items[-1]
    written = (hcl(value, indent, unit) if "\n" in last.text else inline(value) for value in values)
    lines = "".join(f"{indent}{text},\n" for text in written)
    end = span.file.line_start(span.end - 1)
    if re.match(r"(?>\s|#.*|//.*)*+,", span.file.text[last.end : span.end]):
        return [Edit(_at(span, end), aligned(lines), is_hcl=True)]
    if last.text.startswith("<<"):  # nothing may follow a heredoc's marker on its line
        return [Edit(_at(span, end), f"{indent},\n{aligned(lines)}", is_hcl=True)]
    return [Edit(_at(span, last.end), ",", is_hcl=True), Edit(_at(span, end), aligned(lines), is_hcl=True)]


def replace(span: Span, value: NewValue) -> Edit:
    return Edit(span, aligned(hcl(value, indentation(span))), is_hcl=True)


def remove(span: Span) -> Edit:
    source = span.file
    rest = _TRAILING.match(source.text, span.end)
    if rest and starts_line(span):
        return Edit(Span(source, comments_above(span)[0], rest.end()), "", is_hcl=True)
    if comma := re.compile(r"[ \t]*,[ \t]*").match(source.text, span.end):
        return Edit(Span(source, span.start, comma.end()), "", is_hcl=True)
    start = source.line_start(span.start)
    return Edit(Span(source, start + len(source.text[start : span.start].rstrip(" \t,")), span.end), "", is_hcl=True)


def without_stray_blank(removal: Edit) -> Edit:
    """When a whole paragraph is removed, one of the blank lines around it is removed too."""
    span = removal.span
    source = span.file
    if span.start != source.line_start(span.start) or not span.start:
        return removal
    previous, following = source.line_start(span.start - 1), source.line_end(span.end)
    above, below = source.text[previous : span.start].strip(), source.text[span.end : following].strip()
    if not above and below[:1] in ("", "}"):
        span = Span(source, previous, span.end)
    elif above.endswith("{") and not below:
        span = Span(source, span.start, following)
    return Edit(span, "", is_hcl=True)


def declare(after: Block, kind: str, body: NewBlock, text: str) -> Edit:
    span = after.span
    indent, unit = indentation(span), _indents(span, _items(after))[1]
    end = span.file.line_end(span.end)
    lines = text or aligned("".join(hcl_lines({kind: body}, indent, unit)))
    has_line_end = span.file.text[end - 1] == "\n"
    return Edit(_at(span, end), f"\n{lines}" if has_line_end else "\n\n" + lines.rstrip("\n"), is_hcl=True)
