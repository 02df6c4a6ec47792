"""A root's source at the base revision and its source now, as one graph."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from checker.graph import CallInstance, InputError, Lazy, Resource, Span, Value
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.lifecycle import Lifecycle
from checker.terraform.source.moves import Moves


class ComparedGraph(SourceGraph):
    """Gives resources the `action` and `before` that a plan would. A replacement shows as an update."""

    def __init__(self, earlier: SourceGraph, source: SourceGraph) -> None:
        """For a root that the change does not touch, the two are the same graph."""
        vars(self).update(vars(source))  # so nothing is evaluated twice
        self._now = source
        self._earlier = earlier
        self._moves = Moves(source.top)
        self._compared: dict[str, list[Resource]] = {}
        self._by_address: dict[str, Resource] = {}

    def new_address(self, address: str) -> str:
        return address if self._earlier is self._now else self._moves.new_address(address)

    def is_edited(self, span: Span) -> bool:
        """Whether the change writes this text, which its file did not have at the base. Spacing does not count."""
        if self._earlier is self._now:
            return False
        files = self._earlier.evaluation.context.files
        try:
            earlier = files.source(span.file.path).text
        except InputError:
            return True
        return "".join(span.text.split()) not in "".join(earlier.split())

    def of_type(self, type_name: str) -> Sequence[Resource]:
        """With the instances that the change deletes."""
        if type_name not in self._compared:
            self._compared[type_name] = self._compare(type_name)
            self._by_address.update((resource.address, resource) for resource in self._compared[type_name])
        return self._compared[type_name]

    def get(self, address: str) -> Resource | None:
        """A value of the base may refer to a resource that has since moved or gone."""
        written = self._now.get(address) or self._earlier.get(address)
        if written is None:
            return None
        self.of_type(written.type)
        return self._by_address.get(address) or self._by_address.get(self.new_address(address))

    def calls_of(self, modules: Collection[str]) -> Sequence[CallInstance]:
        current = self._now.calls_of(modules)
        try:
            old = [each.calls[-1] for each in self._earlier.calls_of(modules)] if current else []
        except (InputError, RecursionError):
            return current
        earlier = {call.address and self.new_address(call.address): call for call in old}
        return [replace(each, before=earlier.get(each.calls[-1].address)) for each in current]

    def _compare(self, type_name: str) -> list[Resource]:
        current = self._now.of_type(type_name)
        try:
            earlier = {self.new_address(old.address): old for old in self._earlier.of_type(type_name)}
        except (InputError, RecursionError):
            return list(current)  # the base is broken, so what ran before is not known
        compared = [self._with_past(resource, earlier.pop(resource.address, None)) for resource in current]
        if earlier and self._now.unchecked([type_name]):
            return compared  # the missing ones may be in a module that cannot be read
        for gone in earlier.values():
            is_forgotten = self._moves.is_forgotten(gone.address)
            compared.append(replace(gone, before=gone.values, action="forget" if is_forgotten else "delete"))
        return compared

    def _with_past(self, resource: Resource, old: Resource | None) -> Resource:
        if old is None:
            # An imported resource runs already, and nothing shows how it differs from the code.
            return resource if self._moves.is_imported(resource.address) else replace(resource, action="create")
        if old is resource or self._is_same(old.values, resource.values):
            return replace(resource, before=old.values, action="keep")
        # If anything else changes, the resource may be replaced, and then the ignored arguments count after all.
        kept = self._with_ignored_values(resource, old)
        if kept and self._is_same(old.values, kept):
            return replace(resource, values=kept, before=old.values, action="keep")
        return replace(resource, before=old.values, action="update")

    def _with_ignored_values(self, resource: Resource, old: Resource) -> Value | None:
        """Its values, with the old one in place of each simple argument that `ignore_changes` names."""
        located = self._now.locate(resource.address)
        if located is None:
            return None
        instance, type_name, name, _ = located
        values = resource.values
        ignored = filter(Lifecycle(instance.module.resources[type_name][name]).ignores, values.entries)
        kept = {each: replace(values.at(each), data=text) for each in ignored if (text := old.values.at(each).text)}
        if not kept:
            return None
        return replace(values, data=Lazy(values.entries, lambda each: kept.get(each) or values.at(each)))

    def _is_same(self, old: Value, new: Value) -> bool:
        try:
            return self._outline(old, moved=True) == self._outline(new, moved=False)
        except (InputError, RecursionError):
            return False

    def _outline(self, value: Value, *, moved: bool) -> object:
        """All that is known of a value, with each unknown piece as the attributes that it is read from."""
        if value.encodes is not None:
            return self._outline(value.encodes, moved=moved)
        if value.entries:
            inner = ((name, self._outline(entry, moved=moved)) for name, entry in value.entries.items())
            return {name: outline for name, outline in inner if outline is not None}
        if value.elements:
            return [self._outline(element, moved=moved) for element in value.elements]
        if not value.is_unknown:
            return value.text
        refs = {(self.new_address(ref.address) if moved else ref.address, ref.attribute) for ref in value.refs}
        return value.known_text, refs
