"""Where a value differs after an edit, and what an unknown value is made from."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from checker.graph import UNSET, Ref, Resource, Unknown, Value
from checker.terraform.source.attributes import local_result
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.slots import Steps


class ValueComparison:
    """Two unknowns are the same only if all that went into them is, the arguments of a data source included."""

    def __init__(self, before: SourceGraph | None = None, after: SourceGraph | None = None) -> None:
        """Values from YAML belong to no graph."""
        self._graphs = (before, after) if before and after else None
        self._lookups: dict[Ref, bool] = {}
        self._unknowns: dict[tuple[int, int], tuple[bool, Value, Value]] = {}
        """By identity. The values are held so that no other object takes their ids."""

    def same(self, old: Value, new: Value) -> bool:
        return next(self.differences(old, new), None) is None

    def differences(self, old: Value, new: Value, path: Steps = ()) -> Iterator[tuple[Steps, Value, Value]]:
        """The innermost parts that differ. An empty collection is the same as none."""
        if old is new:
            return
        if self._is_looked_up_anew(new):
            yield path, old, new
        elif within := self._in_known_entries(old, new, path):
            yield from within
        elif not (_is_collection(old) and _is_collection(new)):
            if not self._same_leaf(old, new):
                yield path, old, new
        else:
            for name in dict.fromkeys((*old.entries, *new.entries)):
                yield from self.differences(_entry(old, name), _entry(new, name), (*path, name))
            for position, pair in enumerate(zip_longest(old.elements, new.elements, fillvalue=UNSET)):
                yield from self.differences(*pair, (*path, position))

    def _in_known_entries(self, old: Value, new: Value, path: Steps) -> list[tuple[Steps, Value, Value]]:
        """For a map that is known in part, the differences in that part, if its unknown part stays the same."""
        if not (old.is_unknown and new.is_unknown):
            return []
        before, after = _known_entries(old), _known_entries(new)
        found = [
            difference
            for key in {**before, **after}
            for difference in self.differences(before.get(key, UNSET), after.get(key, UNSET), (*path, key))
        ]
        return found if found and _unknown_reasons(old) == _unknown_reasons(new) else []

    def _same_leaf(self, old: Value, new: Value) -> bool:
        if (old.is_unknown, old.is_unset, old.known_text) != (new.is_unknown, new.is_unset, new.known_text):
            return False
        if not old.is_unknown:
            return _is_collection(old) == _is_collection(new)
        key = id(old), id(new)
        if key not in self._unknowns:
            self._unknowns[key] = self._same_unknown(old, new), old, new
        return self._unknowns[key][0]

    def _same_unknown(self, old: Value, new: Value) -> bool:
        if old.parts and new.parts:  # the known text is the same, however it is divided
            ours, theirs = ([piece for piece in each.pieces() if piece.is_unknown] for each in (old, new))
        else:
            ours, theirs = _made_from(old), _made_from(new)
        if not (ours or theirs):
            return (old.unknown_reason, old.refs) == (new.unknown_reason, new.refs)
        return len(ours) == len(theirs) and all(map(self.same, ours, theirs))

    def _is_looked_up_anew(self, value: Value) -> bool:
        """Only a provider knows a data source's result, so other arguments are taken to give another result."""
        for ref in value.refs:
            if ref not in self._lookups:
                self._lookups[ref] = False  # its own arguments may lead back here
                self._lookups[ref] = self._has_other_arguments(ref)
        return any(self._lookups[ref] for ref in value.refs)

    def _has_other_arguments(self, ref: Ref) -> bool:
        if self._graphs is None or not ref.attribute:
            return False
        old, new = (_data_source(graph, ref) for graph in self._graphs)
        if not (old and new) or self.same(old.values, new.values):
            return False
        return local_result(new.type, ref.attribute, new.values, self._graphs[1].evaluation.context) is None


def _is_collection(value: Value) -> bool:
    return not value.is_unknown and value.text is None


def _entry(collection: Value, name: str) -> Value:
    return collection.entries.get(name) or UNSET


def _known_entries(value: Value) -> dict[str, Value]:
    pairs = value.data.entries if isinstance(value.data, Unknown) else ()
    return {key.text or f"{key.display_text}#{position}": entry for position, (key, entry) in enumerate(pairs)}


def _unknown_reasons(value: Value) -> set[str]:
    operands = value.data.operands if isinstance(value.data, Unknown) else ()
    return {operand.unknown_reason for operand in (value, *operands) if operand.is_unknown}


def _made_from(value: Value) -> list[Value]:
    if not isinstance(value.data, Unknown):
        return []
    entries = (each for pair in value.data.entries for each in pair)
    return [*value.data.operands, *entries, *value.parts, *filter(None, [value.encodes])]


def _data_source(graph: SourceGraph, ref: Ref) -> Resource | None:
    found = graph.locate(ref.address) if "data." in ref.address else None
    if found is None or not found[1].startswith("data."):
        return None
    instance, type_name, name, key = found
    return instance.resources(type_name, name).get(key)


def origins(graph: SourceGraph, value: Value) -> Iterator[Value]:
    """The unknowns in a value, and those that went into them, through data sources too."""
    pending, seen = [value], {}
    while pending:
        each = pending.pop()
        if id(each) in seen:
            continue
        seen[id(each)] = each
        if each.is_unknown:
            yield each
            pending += _made_from(each)
            pending += (found.values for ref in each.refs if (found := _data_source(graph, ref)))
        else:
            pending += (*each.elements, *each.entries.values())
