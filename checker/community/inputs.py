"""The inputs that each release of a community module takes, from `inputs.tsv`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from checker.common.caching import grouped
from checker.common.versions import Constraint, Version


class Input(Struct, frozen=True):
    """An argument, or a key within one, in a range of releases that declare it the same way."""

    since: Version
    last: Version
    kind: str
    """`map`, `list` or `object`. Empty for any other type, and where none is declared."""
    is_required: bool


class ModuleInputs(Struct, frozen=True, dict=True):
    """The inputs of the releases that a call allows. A name is accepted if any of those releases accepts it.

    A holder is the dotted path of an object, with `*` for each entry of a collection. The top level is "".
    """

    module: str
    subfolder: str
    allowed: Constraint

    @property
    def may_be_newer(self) -> bool:
        """Whether the call allows a release beyond the table, which may take more."""
        major, minor, patch = newest_release(self.module)
        later = (self.allowed.floor, Version(major, minor, patch + 1), Version(major, minor + 1))
        return any(release > (major, minor, patch) and self.allowed.allows(release) for release in later)

    @cache  # noqa: B019  # equal instances share it, and there are few
    def lists(self, holder: str) -> bool:
        """Whether the table has all the keys of an object. The keys of most untyped objects are not known."""
        floor = self._floor
        return any(each.since <= floor <= each.last for runs in self._holder(holder).values() for each in runs)

    @cache  # noqa: B019
    def names(self, holder: str) -> Sequence[str]:
        return [name for name in self._holder(holder) if self.taken(holder, name)]

    @cache  # noqa: B019
    def required(self, holder: str) -> Sequence[str]:
        """The names that are required in every allowed release that has them."""
        return [name for name in self.names(holder) if all(each.is_required for each in self.taken(holder, name))]

    @cache  # noqa: B019
    def taken(self, holder: str, name: str) -> Sequence[Input]:
        runs, floor = self.history(holder, name), self._floor
        return [each for each in runs if each.since <= floor <= each.last or self.allowed.allows(each.since)]

    def history(self, holder: str, name: str) -> Sequence[Input]:
        """In every release, the oldest first."""
        return self._holder(holder).get(name, ())

    @cached_property
    def _floor(self) -> Version:
        """A release beyond the table is assumed to take the same inputs as the newest one of its major version."""
        floor, newest = self.allowed.floor, newest_release(self.module)
        return min(floor, newest) if floor.major == newest.major else floor

    def _holder(self, holder: str) -> Mapping[str, Sequence[Input]]:
        return _inputs(self.module, self.subfolder, holder)


def count_refused(module: str, subfolder: str, major: int, arguments: Collection[str]) -> int:
    """How many of the arguments other major versions take, and this one does not."""
    known = _inputs(module, subfolder, "")
    runs = (known[name] for name in arguments if name in known)
    return sum(not any(each.since.major <= major <= each.last.major for each in run) for run in runs)


@cache
def newest_release(module: str) -> Version:
    return max(Version.parse(last) for _, last, _ in _rows()[module, "", ""])


@cache
def _inputs(module: str, subfolder: str, holder: str) -> Mapping[str, Sequence[Input]]:
    found = defaultdict(list)
    for since, last, names in _rows().get((module, subfolder, holder), ()):
        for written in names.split():
            name, _, kind = written.removesuffix("!").partition(":")
            found[name].append(Input(Version.parse(since), Version.parse(last), kind, written.endswith("!")))
    return dict(found)


@cache
def _rows() -> Mapping[tuple[str, ...], list[list[str]]]:
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as lines:
        rows = (line.split("\t") for line in lines)
        return dict(grouped((tuple(row[:3]), row[3:]) for row in rows))
