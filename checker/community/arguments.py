"""A module call's arguments and the objects in them, each with the keys that `inputs.tsv` allows there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from checker.common.words import nearest
from checker.community import aws_eks
from checker.community.calls import PublishedCall
from checker.community.inputs import ModuleInputs
from checker.graph import Span, Value
from checker.graph.span import WrittenKey


class PassedArguments(Struct, frozen=True):
    """The arguments themselves, or an object within them, such as one group."""

    call: PublishedCall
    inputs: ModuleInputs
    value: Value
    path: tuple[str | int, ...] = ()
    holder: str = ""
    """Its path in `inputs.tsv`, such as `eks_managed_node_groups.*`."""
    part: aws_eks.Part | None = None
    """The kind of object that it is, or that contains it."""
    within: str = ""
    """Its dotted path in that part, with a final dot. Empty for the part itself."""

    def name_of(self, key: str) -> str:
        return ".".join(map(str, (*self.path, key)))

    def change_of(self, key: str) -> tuple[int, str, str] | None:
        """The major version that dropped a key, its new name if it has one, and else what to do."""
        name = self.within + key
        for major in aws_eks.upgrades():
            changes = aws_eks.changes(major, self.part)
            if major <= self.inputs.allowed.floor.major and (name in changes.renamed or name in changes.removed):
                return major, changes.renamed.get(name, "").removeprefix(self.within), changes.removed.get(name, "")
        return None

    def first_release_of(self, key: str) -> str:
        """For a key that only later releases take, the first of them."""
        later = (each.since for each in self.inputs.history(self.holder, key))
        return next((str(since) for since in later if since > self.inputs.allowed.floor), "")

    def nearest_to(self, key: str) -> str:
        """The valid key that this one probably misspells."""
        names = self.inputs.names(self.holder)
        # In a short key, two swapped letters fall below the cutoff.
        reordered = (name for name in names if sorted(name) == sorted(key))
        return nearest(key, names, cutoff=0.88) or next(reordered, "")

    def key_span(self, key: str) -> Span | None:
        """None if it is not in the user's files. A value's own span may lie far from its key, as in a variable."""
        holder, value = self.value.span, self.value.at(key)
        is_literal = holder is not None and (holder.text.startswith("{") or holder == self.call.call.span)
        keys = _keys_in(holder)
        if is_literal and (own := [each for each in keys if each.name == key and each.depth == keys[0].depth]):
            return own[-1].span
        if value.key and value.key.file.owned:
            return value.key
        before = value.own_span and value.own_span.file.syntax.key_of(value.own_span)
        others = (before, *keys, *_keys_in(self.call.call.span))
        return next((each.span for each in others if each and each.name == key), None)


def _keys_in(span: Span | None) -> Sequence[WrittenKey]:
    return span.file.syntax.keys(span) if span and span.file.owned else ()


def passed_objects(call: PublishedCall) -> Iterator[PassedArguments]:
    """Yields nothing for a call in third-party code, or for a release that is missing from the table."""
    inputs, written = call.inputs, call.call
    is_users = written.span.file.owned if written.span else len(call.instance.calls) == 1
    if inputs and is_users and inputs.lists(""):
        part = aws_eks.SUBMODULES.get(inputs.subfolder) if inputs.module == aws_eks.NAME else None
        yield from _with_inner(PassedArguments(call, inputs, written.arguments, part=part))


def _with_inner(outer: PassedArguments) -> Iterator[PassedArguments]:
    """Only the arguments that hold such objects are evaluated."""
    yield outer
    for key in outer.value.entries:
        holder = f"{outer.holder}.{key}".lstrip(".")
        part = aws_eks.COLLECTIONS.get(aws_eks.SHARED_DEFAULTS.get(key, key))
        inner: list[tuple[tuple[str | int, ...], Value]] = []
        if outer.inputs.lists(holder):
            inner = [((key,), outer.value.at(key))]
        elif outer.inputs.lists(holder := f"{holder}.*"):
            collection = outer.value.at(key)
            inner = [((key, name), each) for name, each in collection.entries.items()]
            inner += [((key, index), each) for index, each in enumerate(collection.elements)]
        within = "" if part else f"{outer.within}{key}."
        for steps, value in inner:
            if not value.elements and (value.entries or value.data == {}):
                path = (*outer.path, *steps)
                yield from _with_inner(
                    PassedArguments(outer.call, outer.inputs, value, path, holder, part or outer.part, within)
                )
