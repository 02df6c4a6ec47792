"""A plan and its source as one graph: the plan's values, with the source's lines and references."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial

from msgspec.structs import replace

from checker.common.caching import cached_method
from checker.graph import UNSET, CallInstance, Lazy, Resource, Unchecked, Value
from checker.terraform.plan.graph import PlanGraph
from checker.terraform.reconcile import reconcile
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.lifecycle import Lifecycle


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
        self.environment = source.environment
        self.plan = plan
        self.source = edited or source
        self._base = source

    def unchecked(self, types: Collection[str]) -> list[Unchecked]:
        return [replace(gap, root=self.root) for gap in self.plan.unchecked(types)]

    def of_type(self, type_name: str) -> Sequence[Resource]:
        candidates = list(self.plan.of_type(type_name))
        if self.source is not self._base:
            candidates += self.source.of_type(type_name)  # an edit may add resources
        found = map(self.get, dict.fromkeys(resource.address for resource in candidates))
        return [resource for resource in found if resource]

    def get(self, address: str) -> Resource | None:
        return self._join(address)

    def calls_of(self, modules: Collection[str]) -> Sequence[CallInstance]:
        return self.source.calls_of(modules)

    def unread_call_arguments(self) -> Mapping[str, Value]:
        return self.plan.unread_call_arguments()

    def providers(self) -> Mapping[str, Value]:
        return self.source.providers()

    @cached_method
    def _join(self, address: str) -> Resource | None:
        planned, base, written = self.plan.get(address), self._base.get(address), self.source.get(address)
        if planned is None:
            return replace(written, action="create", is_planned=True) if written and base is None else None
        if planned.action in ("delete", "forget"):
            return planned
        if written is None:
            return replace(planned, action="delete") if base else self._without_source(planned)
        return self._reconciled(planned, base, written)

    def _reconciled(self, planned: Resource, base: Resource | None, written: Resource) -> Resource:
        """`base` is the resource in the source as it was planned, and `written` the same after any edits."""
        address = written.address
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
            return reconcile(value, written.values.at(argument), partial(dispute, argument))

        names = {**dict.fromkeys(planned.values.entries), **dict.fromkeys(written.values.entries)}
        changes = planned.action == "keep" and base is not written and any(map(is_edited, names))
        creates_first = written.creates_first
        if planned.action == "replace":
            is_added_by_edit = creates_first and base is not None and not base.creates_first
            creates_first = planned.creates_first or is_added_by_edit
        joined: Resource = replace(
            written,
            values=Value(Lazy(names, value_of), written.span),
            is_planned=True,
            before=planned.before,
            creates_first=creates_first,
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
