"""The expression being evaluated. It gives new values their span and origin, and counts steps toward the limit."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import LimitError, Span, Unknown, Value
from checker.inputs import limits
from checker.terraform.language.scope import Measure, Scope
from checker.terraform.language.values import LEAF_TYPES, is_known_map, is_open, key_of, refined, refs_of, unknown_from

_CHARACTERS_PER_STEP = 64
_WORTH_REMEMBERING = 8
_SHARE_OF_STEPS = 5
"""One value may be as large as this fraction of the steps, since later stages walk it several times."""
_HOLDERS = frozenset({list, dict, tuple, Unknown})


def _children(value: Value) -> Collection[Value]:
    data = value.data
    if type(data) is list:
        return data
    if type(data) is dict:
        return data.values()
    if type(data) is Unknown and data.entries:
        return [side for pair in data.entries for side in pair]
    return ()


class CallSite(Struct, frozen=True, eq=False):
    scope: Scope
    span: Span

    def spend(self, steps: int) -> None:
        self.scope.context.spend(steps, self.span)

    def reserve(self, characters: int) -> None:
        """Charge for a string before it is built."""
        if characters > limits.STRING_CHARACTERS:
            raise LimitError(self.span, f"a string is longer than the limit of {limits.STRING_CHARACTERS:,} characters")
        self.spend(max(characters, 0) // _CHARACTERS_PER_STEP)

    def size(self, value: Value) -> int:
        """How many values a walk would meet, lazy maps aside. Shared parts count each time they are met."""
        return self._measure(value)[0]

    def _measure(self, value: Value) -> Measure:
        data = value.data
        size, depth = 1 + len(data) // _CHARACTERS_PER_STEP if type(data) is str else 1, 0
        holder = value.parts or data
        if type(holder) not in _HOLDERS:
            return size, depth, None
        if known := self.scope.context.measured.get(id(holder)):
            return known[1]
        failed = value if type(data) is Unknown and data.failed else None
        for child in value.parts or _children(value):
            if type(inner := child.data) in LEAF_TYPES or (
                type(inner) is str and len(inner) < _CHARACTERS_PER_STEP and not child.parts
            ):
                size, depth = size + 1, depth or 1
                continue
            child_size, child_depth, child_failed = self._measure(child)
            size += child_size
            if child_depth >= depth:
                depth = child_depth + 1
            failed = failed or child_failed
        if size > _WORTH_REMEMBERING:
            self.scope.context.measured[id(holder)] = holder, (size, depth, failed)
        return size, depth, failed

    def allow(self, size: int) -> None:
        if size > (limit := limits.EVALUATION_STEPS // _SHARE_OF_STEPS):
            raise LimitError(self.span, f"a value is larger than the limit of {limit:,} elements")

    def bounded(self, value: Value) -> Value:
        """The value, if it is safe to walk. `[a, a]` doubles a value's size in one step."""
        size, depth, _ = self._measure(value)
        self.allow(size)
        if depth > limits.NESTING:
            raise LimitError(self.span, f"a value is nested deeper than the limit of {limits.NESTING} levels")
        return value

    def contents(self, values: Iterable[Value]) -> list[Value]:
        """The values and everything in them, without reading lazy maps."""
        found = list(values)
        self.spend(sum(map(self.size, found)))
        for value in found:
            found.extend(_children(value))
        return found

    def failed_part(self, value: Value) -> Value | None:
        data = value.data
        if not value.parts:
            if type(data) is Unknown and not data.entries:
                return value if data.failed else None
            if not (type(data) in _HOLDERS and data):
                return None
        return self._measure(value)[2]

    def forced(self, value: Value) -> Value:
        """The value with every lazy map in it read. One whose keys cannot be listed becomes unknown."""
        self.spend(1)
        data = value.data
        if isinstance(data, list):
            return replace(value, data=[self.forced(element) for element in data])
        if not is_known_map(value):
            return value
        entries = {name: self.forced(entry) for name, entry in value.entries.items()}
        if is_open(value):
            pairs = tuple((key_of(name, entry, value), entry) for name, entry in entries.items())
            return refined(unknown_from(value, span=value.span), entries=pairs)
        return replace(value, data=entries)

    def origin(self, operands: Iterable[Value]) -> str:
        """The `default_of` of a value computed here. It is empty if the user chose any operand."""
        own, found = self.scope.default_of, None
        for operand in operands:
            if operand.span is None:
                if operand.data is None:  # an attribute that was left out is nobody's choice
                    continue
            elif operand.default_of == own and self.span.covers(operand.span):
                continue
            if not operand.default_of:
                return ""
            found = found or operand.default_of
        return found or own

    def computed(self, data: Any, operands: Sequence[Value]) -> Value:
        sensitive = has_refs = False
        for operand in operands:
            sensitive = sensitive or operand.sensitive
            has_refs = has_refs or bool(operand.refs)
        return Value(data, self.span, self.origin(operands), refs_of(operands) if has_refs else (), sensitive)

    def unknown(self, *operands: Value, present: bool = False) -> Value:
        """An unknown that depends on the operands and on everything in them."""
        value = replace(unknown_from(*self.contents(operands), span=self.span), default_of=self.origin(operands))
        return refined(value, present=True) if present else value

    def collection(self, data: Any, shape: Any = "") -> Value:
        """A list or map written here, around values that stay as they are."""
        return Value(data, self.span, self.scope.default_of, shape=shape)
