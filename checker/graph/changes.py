"""The settings in which two revisions of a value differ."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from msgspec import Struct

from checker.graph.value import UNSET, Value


class ChangedSetting(Struct, frozen=True):
    path: tuple[str, ...]
    before: Value
    after: Value
    default_of: str = ""
    """The module whose default the new value is."""


def changed_settings(
    before: Value,
    after: Value,
    path: tuple[str, ...] = (),
    is_read_anew: Callable[[Value], bool] = lambda value: False,
    *,
    shared_only: bool = False,
) -> Iterator[ChangedSetting]:
    """Two unknowns are equal unless `is_read_anew` is true of the later. `shared_only` skips one-sided names."""
    before, after = (_unwrapped(each) for each in (before, after))

    def within(old: Value, new: Value, steps: tuple[str, ...]) -> Iterator[ChangedSetting]:
        return changed_settings(old, new, steps, is_read_anew, shared_only=shared_only)

    if (before.entries or after.entries) and not any(each.is_unknown or each.elements for each in (before, after)):
        for name in dict.fromkeys((*after.entries, *before.entries)):
            is_one_sided = before.entries and after.entries and (name in before.entries) != (name in after.entries)
            if not (shared_only and is_one_sided):
                yield from within(before.at(name), after.at(name), (*path, name))
    elif before.elements or after.elements:
        old, new = (sorted(each.elements, key=lambda element: element.text or "") for each in (before, after))
        if len(old) != len(new) or any(any(within(*pair, path)) for pair in zip(old, new, strict=True)):
            yield ChangedSetting(path, before, after)
    elif _text(before) != _text(after) or (after.is_unknown and is_read_anew(after)):
        yield ChangedSetting(path, before, after)


def _unwrapped(value: Value) -> Value:
    """A nested block is a list of one object."""
    return value.elements[0] if len(value.elements) == 1 and value.elements[0].entries else value


def _text(value: Value) -> str:
    if value.is_unknown and value.encodes is not None:
        return "".join(each.known_text for each in value.encodes.walk())
    return (value if value.is_given else UNSET).known_text
