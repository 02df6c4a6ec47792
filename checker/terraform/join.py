"""A plan and its source as one graph: the plan's values, with the source's lines and references."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from checker.graph import UNSET, InputError, Lazy, Resource, Unchecked, Value
from checker.inputs.yaml_text import documents
from checker.terraform.plan.graph import PlanGraph
from checker.terraform.source.lifecycle import Lifecycle

if TYPE_CHECKING:
    from checker.terraform.source.graph import SourceGraph

Dispute = Callable[[Value], None]


def matches(planned: Collection[str], declared: Collection[str]) -> bool:
    """Whether a folder is the source of a plan. A few blocks may have come or gone since."""
    shared = sum(address in declared for address in planned)
    return shared > 0 and shared * 2 > len(planned) + len(declared) - shared


def overruled_variables(plan: PlanGraph, source: SourceGraph) -> Callable[[str], Value | None]:
    """The plan's value for each variable on which the source and its variable files do not agree with it."""

    @cache
    def overruled(name: str) -> Value | None:
        planned = plan.variable(name)
        if planned is None or name not in source.top.module.variables:
            return None
        planned, own = source.top.typed(name, planned), source.own_variable(name)
        return None if not own.is_unknown and own.plain() == planned.plain() else planned

    return overruled


class JoinedGraph:
    """With `edited`, the plan as it would be after those edits to `source`."""

    def __init__(self, plan: PlanGraph, source: SourceGraph, edited: SourceGraph | None = None) -> None:
        self.root = source.root
        self.directory = source.directory
        self.plan = plan
        self.source = edited or source
        self._base = source
        self._resources: dict[str, Resource | None] = {}

    def unchecked(self, types: Collection[str]) -> list[Unchecked]:
        return [replace(gap, root=self.root) for gap in self.plan.unchecked(types)]

    def of_type(self, type_name: str) -> Sequence[Resource]:
        planned = self.plan.of_type(type_name)
        added = self.source.of_type(type_name) if self.source is not self._base else ()
        found = map(self.get, dict.fromkeys(resource.address for resource in (*planned, *added)))
        return [resource for resource in found if resource]

    def get(self, address: str) -> Resource | None:
        if address not in self._resources:
            self._resources[address] = self._join(address)
        return self._resources[address]

    def providers(self) -> Mapping[str, Value]:
        return self.source.providers()

    def _join(self, address: str) -> Resource | None:
        planned, base, written = self.plan.get(address), self._base.get(address), self.source.get(address)
        if planned is None:
            return replace(written, action="create") if written and base is None else None
        if planned.action in ("delete", "forget"):
            return planned
        if written is None:
            return replace(planned, action="delete") if base else self._without_source(planned)
        located = self.source.locate(address)
        assert located is not None
        instance, type_name, name, _ = located
        modelled_only = instance.callee.stand_in is not None
        ignored = Lifecycle(instance.module.resources[type_name][name]).ignores

        def is_edited(argument: str) -> bool:
            return (
                base is not None
                and base is not written
                and not _same(base.values.at(argument), written.values.at(argument))
            )

        def dispute(argument: str, value: Value) -> None:
            if not ignored(argument) and (not modelled_only or (value.span and value.span.file.owned)):
                joined.contradiction = (
                    joined.contradiction or f"the plan and the source disagree on {argument} of {address}"
                )

        def value_of(argument: str) -> Value:
            if is_edited(argument):
                return written.values.at(argument)
            value = planned.values.at(argument)
            if argument not in written.values.entries:
                if modelled_only:
                    return value
                if self.plan.is_written(address, argument):
                    dispute(argument, UNSET)
            return merge(value, written.values.at(argument), partial(dispute, argument))

        names = {**dict.fromkeys(planned.values.entries), **dict.fromkeys(written.values.entries)}
        changes = planned.action == "keep" and base is not written and any(map(is_edited, names))
        joined: Resource = replace(
            written,
            values=Value(Lazy(names, value_of), written.span),
            before=planned.before,
            action="update" if changes else planned.action,
        )
        return joined

    def _without_source(self, planned: Resource) -> Resource:
        """Such as a resource in a module that is not downloaded: the call is the nearest line."""
        top = self.source.top
        calls = list(planned.calls)
        name = calls[0].address.removeprefix("module.").partition("[")[0] if calls else ""
        if name in top.module.calls:
            calls[0] = replace(calls[0], span=top.module.calls[name].span)
            return replace(planned, calls=tuple(calls))
        if planned.type.startswith("data."):
            return planned
        return replace(planned, contradiction=f"the plan has {planned.address} and the source does not")


def _same(first: Value, second: Value) -> bool:
    def outline(value: Value) -> list[object]:
        return [(v.text or v.known_text, v.refs, [*v.entries], v.encodes and outline(v.encodes)) for v in value.walk()]

    return outline(first) == outline(second)


def merge(planned: Value, written: Value, dispute: Dispute) -> Value:
    """What the plan knows wins. The source adds where it is written, and what lies behind an unknown."""
    if planned.is_unknown or (planned.is_unset and written.is_unknown):
        if planned.is_unset and not written.refs:
            return replace(UNSET, span=written.span)
        found = replace(written, refs=written.refs or planned.refs) if written.is_unknown else written
        return found.marked(sensitive=True) if planned.sensitive else found
    if not written.is_given and not (planned.is_given and written.text is not None):
        # Left out, so the provider filled it in or kept it from before.
        return planned if planned.is_given or written.is_unset else replace(planned, span=written.span)
    if not planned.is_given and planned.text != written.text and not written.is_unknown:
        dispute(written)
    secret = planned.sensitive or written.sensitive
    placed = replace(planned, span=written.span or planned.span, refs=written.refs or planned.refs, sensitive=secret)
    if written.is_unknown and planned.text is None:
        return placed
    if isinstance(planned.data, list):
        pairs = _pair(planned.data, written.elements or [written])
        nested = dispute if len(pairs) == 1 else _never
        return replace(placed, data=[merge(mine, theirs, nested) if theirs else mine for mine, theirs in pairs])
    if planned.entries:
        entries = {name: merge(entry, written.at(name), dispute) for name, entry in planned.entries.items()}
        return replace(placed, data=entries, default_of=written.default_of, key=written.key)
    if planned.text is None:
        return placed
    if planned.text == written.text:
        return replace(written, data=planned.data, sensitive=secret)
    return _merge_text(placed, written, dispute)


def _never(_: Value) -> None:
    """The elements of a set come in any order, so a difference among them proves nothing."""


def _pair(planned: list[Value], written: list[Value]) -> list[tuple[Value, Value | None]]:
    for label in ("name", "key"):
        named = {element.at(label).text: element for element in written}
        if len(written) > 1 and len(named) == len(written) and None not in named:
            return [(element, named.get(element.at(label).text)) for element in planned]
    if len(planned) == len(written):
        return list(zip(planned, written, strict=True))
    return [(element, None) for element in planned]


def _merge_text(planned: Value, written: Value, dispute: Dispute) -> Value:
    text = planned.text or ""
    if written.encodes is not None and written.encodes.entries:
        try:
            decoded = documents(Value(text, sensitive=planned.sensitive))
        except InputError:
            decoded = []
        if len(decoded) == 1:
            return replace(planned, encodes=merge(decoded[0], written.encodes, dispute))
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
            following = pieces[number + 1].text if pieces[number + 1 :] else None
            end = text.find(following, position) if following else len(text) if number == len(pieces) - 1 else position
            if end < 0:
                return None
            piece = replace(piece, data=text[position:end], encodes=None)
        elif not text.startswith(piece.text, position):
            return None
        filled.append(piece)
        position += len(piece.text or "")
    return tuple(filled) if position == len(text) and written.parts else None
