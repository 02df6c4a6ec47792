"""Reconciles a planned value with the same value in the source, and reports where the two disagree."""

from __future__ import annotations

from collections.abc import Callable

from msgspec.structs import replace

from checker.graph import UNSET, InputError, Value
from checker.inputs.yaml_text import documents

Dispute = Callable[[Value], None]
"""Called with a value of the source that the plan contradicts."""


def reconcile(planned: Value, written: Value, dispute: Dispute) -> Value:
    """What the plan knows wins. The source adds where it is written, and what lies behind an unknown."""
    if planned.is_unknown or (planned.is_unset and written.is_unknown):
        return _from_source(planned, written)
    if not written.is_given and not (planned.is_given and written.text is not None):
        # The source leaves it out, so the provider filled it in or kept it from before.
        return planned if planned.is_given or written.is_unset else replace(planned, span=written.span)
    if not planned.is_given and planned.text != written.text and not written.is_unknown:
        dispute(written)
    located = replace(
        planned,
        span=written.span or planned.span,
        refs=written.refs or planned.refs,
        sensitive=planned.sensitive or written.sensitive,
    )
    if planned.text is None:
        return located if written.is_unknown else _reconcile_collection(located, written, dispute)
    if planned.text == written.text:
        return replace(written, data=planned.data, sensitive=located.sensitive)
    return _reconcile_text(located, written, dispute)


def _from_source(planned: Value, written: Value) -> Value:
    """For a value that the plan does not know."""
    if planned.is_unset and not written.refs:
        return replace(UNSET, span=written.span)
    if written.is_unknown:
        written = replace(written, refs=written.refs or planned.refs)
    return written.marked(sensitive=True) if planned.sensitive else written


def _reconcile_collection(planned: Value, written: Value, dispute: Dispute) -> Value:
    if isinstance(planned.data, list):
        pairs = _pair(planned.data, written.elements or [written])
        nested = dispute if len(pairs) == 1 else _ignore
        return replace(planned, data=[reconcile(mine, theirs, nested) if theirs else mine for mine, theirs in pairs])
    if planned.entries:
        entries = {name: reconcile(entry, written.at(name), dispute) for name, entry in planned.entries.items()}
        return replace(planned, data=entries, default_of=written.default_of, key=written.key)
    return planned


def _ignore(_: Value) -> None:
    """The elements of a set come in any order, so a difference among them proves nothing."""


def _pair(planned: list[Value], written: list[Value]) -> list[tuple[Value, Value | None]]:
    for label in ("name", "key"):
        named = {element.at(label).text: element for element in written}
        if len(written) > 1 and len(named) == len(written) and None not in named:
            return [(element, named.get(element.at(label).text)) for element in planned]
    if len(planned) == len(written):
        return list(zip(planned, written, strict=True))
    return [(element, None) for element in planned]


def _reconcile_text(planned: Value, written: Value, dispute: Dispute) -> Value:
    text = planned.text or ""
    if written.encodes is not None and written.encodes.entries:
        try:
            decoded = documents(Value(text, sensitive=planned.sensitive))
        except InputError:
            decoded = []
        if len(decoded) == 1:
            return replace(planned, encodes=reconcile(decoded[0], written.encodes, dispute))
    if written.is_unknown:
        return replace(planned, parts=_filled(text, written) or ())
    if written.encodes is None and _squeezed(text) != _squeezed(written.text or ""):
        dispute(written)
    return planned


def _squeezed(text: str) -> list[str]:
    """Providers reorder and respace JSON, and write numbers in their own way."""
    return sorted("".join(text.removesuffix(".0").split())) if text.lstrip().startswith("{") else text.lower().split()


def _filled(text: str, written: Value) -> tuple[Value, ...] | None:
    """The pieces of a template, with each unknown one cut from the text that the plan shows."""
    pieces = [piece for piece in written.pieces() if piece.text != ""]
    filled, position = [], 0
    for number, piece in enumerate(pieces):
        if piece.text is None:
            is_last = number == len(pieces) - 1
            end = len(text) if is_last else text.find(pieces[number + 1].text or "", position)
            if end < 0:
                return None
            piece = replace(piece, data=text[position:end], encodes=None)
        elif not text.startswith(piece.text, position):
            return None
        filled.append(piece)
        position += len(piece.text or "")
    return tuple(filled) if position == len(text) and written.parts else None
