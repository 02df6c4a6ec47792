"""The workloads that hopcheck knows, and how each is recognised."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from checker.common.caching import cached_method
from checker.common.versions import Constraint, newest_allowed
from checker.eks.workloads.schema import Need, WorkloadEntry
from checker.graph import InputError, Value
from checker.inputs import package_data


@cache
def built_in() -> tuple[WorkloadEntry, ...]:
    return msgspec.convert(package_data.load(Path(__file__).with_name("catalogue.yaml")), tuple[WorkloadEntry, ...])


class Catalogue:
    """The built-in entries and the user's. A user's entry with a `match` replaces the built-in one of that name."""

    def __init__(self, stated: Sequence[Value]) -> None:
        self.own = [(_entry(value), value.span) for value in stated]
        self.matched: set[str] = set()
        """The names of the entries that have matched something so far."""

    @cached_property
    def entries(self) -> list[WorkloadEntry]:
        own = [entry for entry, _ in self.own if entry.match]
        replaced = {entry.name for entry in own}
        return own + [entry for entry in built_in() if entry.name not in replaced]

    @cached_method
    def named(self, field: str, name: str) -> list[WorkloadEntry]:
        """The entries whose `charts`, `addons` or `images` have a pattern that matches the end of `name`."""
        found = [entry for entry in self.entries if _ends(name, getattr(entry.match, field))]
        self.matched.update(entry.name for entry in found)
        return found

    def labelled(self, labels: Value) -> list[WorkloadEntry]:
        """The entries that match a pod's labels, or whose chart is named in `app.kubernetes.io/name`."""
        found = [entry for entry, wanted in self._labels if all(labels.at(k).text == v for k, v in wanted.items())]
        self.matched.update(entry.name for entry in found)
        return found + self.named("charts", labels.at("app.kubernetes.io/name").text or "")

    @cached_property
    def _labels(self) -> list[tuple[WorkloadEntry, dict[str, str]]]:
        return [(entry, entry.match.labels) for entry in self.entries if entry.match and entry.match.labels]


def needs_of(entry: WorkloadEntry) -> list[Need]:
    return [Need(need) if isinstance(need, str) else need for need in entry.needs]


def policy_names(entry: WorkloadEntry) -> tuple[str, ...]:
    return tuple(policy.rpartition("/")[2] for policy in entry.policies)


def at_version(entry: WorkloadEntry, version: str, *, addon: bool) -> WorkloadEntry:
    """The entry with the overrides for the newest version that `version` allows."""
    for variant in entry.versions:
        bounds = Constraint.parse((variant.addon if addon else variant.chart).rstrip(", "))
        if bounds and bounds.allows(newest_allowed(version)):
            entry = replace(
                entry,
                host_network=entry.host_network if variant.host_network is None else variant.host_network,
                tolerations=entry.tolerations if variant.tolerations is None else variant.tolerations,
                paths=variant.paths or entry.paths,
                defaults=entry.defaults | variant.defaults,
            )
    return entry


def _entry(value: Value) -> WorkloadEntry:
    try:
        return msgspec.convert(value.plain(), WorkloadEntry)
    except msgspec.ValidationError as error:
        raise InputError(value.span or "workloads", f"not a valid workload: {error}") from None


def _ends(name: str, patterns: Iterable[str]) -> bool:
    for pattern in patterns:
        if "*" not in pattern:
            if f"/{name}".endswith(f"/{pattern}"):
                return True
        elif fnmatchcase("/".join(name.split("/")[-1 - pattern.count("/") :]), pattern):
            return True
    return False
