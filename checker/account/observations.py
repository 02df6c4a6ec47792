"""Look-ups in snapshots. Start with `Observations.of_cluster`, which selects the snapshots of one cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from checker.account.snapshot import (
    MetadataOptions,
    ObservedAddon,
    ObservedAssociation,
    ObservedGroup,
    ObservedImage,
    ObservedInstance,
    ObservedPolicy,
    ObservedTemplate,
    ServiceUse,
    Snapshot,
    name_in,
)
from checker.common.caching import cached_method
from checker.common.patterns import regex

_NUMBER = regex(r"[0-9]{1,9}")
Membership = Literal["group", "scaling_group", "node_class"]
_Item = TypeVar("_Item")


class ObservedFile(Struct, frozen=True, eq=False):
    path: Path
    snapshots: tuple[Snapshot, ...]

    def clusters(self) -> list[tuple[str, str]]:
        """The name of each cluster in it, with its account and Region as text."""
        parts = (_IndexedSnapshot(self, snapshot) for snapshot in self.snapshots)
        return sorted({(name, ", ".join(filter(None, part.place))) for part in parts for name in part.clusters})


class _IndexedSnapshot(Struct, eq=False, dict=True):
    file: ObservedFile
    snapshot: Snapshot

    @property
    def place(self) -> tuple[str | None, str | None]:
        return self.snapshot.account, self.snapshot.region

    def records(self, section: str, **wanted: object) -> Sequence[Any]:
        """The records of a section whose fields have these values."""
        return self._index(section, *wanted).get(tuple(wanted.values()), ())

    @cached_method
    def _index(self, section: str, *fields: str) -> dict[tuple[object, ...], list[Any]]:
        index = defaultdict(list)
        for record in getattr(self.snapshot, section):
            index[tuple(getattr(record, field) for field in fields)].append(record)
        return index

    @cached_property
    def clusters(self) -> set[str]:
        it = self.snapshot
        sections = it.groups, it.addons, it.associations, it.instances
        return {cluster.name for cluster in it.clusters} | {each.cluster for section in sections for each in section}


class ClusterEvidence(Struct, frozen=True, eq=False, dict=True):
    """What was observed of one cluster, and of its account. An empty answer means "not seen", never "not there"."""

    cluster: str | None = None
    _parts: Sequence[_IndexedSnapshot] = ()
    """The latest first."""
    _all_parts: Sequence[_IndexedSnapshot] = ()
    """Also includes other clusters' snapshots, for look-ups by a unique id."""
    _matched: set[ObservedFile] = set()
    _accounts: Collection[str] = ()
    """The accounts that the cluster may be in; empty if unknown."""

    @property
    def files(self) -> set[ObservedFile]:
        return {part.file for part in self._parts}

    @property
    def place(self) -> tuple[str | None, str | None] | None:
        """The account and Region in which the cluster was seen; None if it was not."""
        places = [part.place for part in self._parts if self.cluster in part.clusters]
        return max(places, key=all, default=None)

    @cached_property
    def label(self) -> str:
        """For sentences, such as "observed 2026-03-10"."""
        return f"observed {self.date}" if self.date else "observed"

    @property
    def date(self) -> date | None:
        """None for the CLI's answers, which have no time."""
        return next((part.snapshot.time.date() for part in self._parts if part.snapshot.time), None)

    def version(self) -> str | None:
        """Of the control plane."""
        return _first(each.version for each in self._find("clusters", name=self.cluster))

    def group(self, name: str) -> ObservedGroup | None:
        return _first(self._find("groups", cluster=self.cluster, name=name))

    def names(self, membership: Membership) -> set[str]:
        """The names of the cluster's groups, Auto Scaling groups or node classes."""
        groups: list[ObservedGroup] = self._find("groups", cluster=self.cluster) if membership == "group" else []
        return {*self._members(membership), *(group.name for group in groups)}

    def instances(self, membership: Membership, name: str) -> Sequence[ObservedInstance]:
        return self._members(membership).get(name, ())

    def addon(self, name: str) -> ObservedAddon | None:
        return _first(self._find("addons", cluster=self.cluster, name=name))

    def associations(self) -> list[ObservedAssociation]:
        return self._find("associations", cluster=self.cluster)

    def image(self, image_id: str | None) -> ObservedImage | None:
        return _first(self._find("images", self._all_parts, id=image_id))

    def template(self, id_or_name: str, version: str | None) -> ObservedTemplate | None:
        """`version` is a number, `$Latest` or `$Default`. Without one, the default is meant."""
        if version and _NUMBER.fullmatch(version) and id_or_name.startswith("lt-"):
            return _first(self._find("templates", self._all_parts, id=id_or_name, version=int(version)))
        versions: list[ObservedTemplate] = self._find("templates", self._all_parts, id=id_or_name)
        versions = versions or self._find("templates", name=id_or_name)
        if len({each.id for each in versions}) > 1:
            return None
        if version == "$Latest":
            # The CLI does not mark the latest, and a lone version may have been asked for by its number.
            highest = max(versions, key=lambda each: each.version, default=None)
            return highest and replace(highest, is_latest=highest.is_latest or len(versions) > 1)
        if version in (None, "$Default"):
            return _first(each for each in versions if each.is_default)
        return _first(each for each in versions if str(each.version) == version)

    def defaults(self) -> MetadataOptions | None:
        """The account's IMDS defaults. None if they were not read, or if files disagree."""
        parts = [part for part in self._parts if part.snapshot.defaults]
        parts = [part for part in parts if part.snapshot.time][:1] or parts
        if len({part.snapshot.defaults for part in parts}) != 1:
            return None
        self._matched.update(part.file for part in parts)
        return parts[0].snapshot.defaults

    def role_of_profile(self, profile: str) -> str | None:
        found = _first(self._find("profiles", name=name_in(profile)))
        return found.role if found else None

    def policies(self, role: str) -> list[ObservedPolicy]:
        """`role` is a name or an ARN."""
        return self._find("policies", role=name_in(role))

    def service_uses(self, role: str) -> list[ServiceUse]:
        return self._find("service_uses", role=name_in(role))

    def service_uses_in_account(self) -> list[ServiceUse]:
        """The service uses of every role, including those in files that could not be matched to the cluster."""
        accounts = [self.place[0]] if self.place and self.place[0] else self._accounts
        parts = (part for part in self._all_parts if _may_be_in(part.snapshot, accounts, ()))
        return [use for part in parts for use in part.snapshot.service_uses]

    def tokenless_calls(self, instances: Iterable[ObservedInstance]) -> dict[str, int]:
        """The IMDSv1 calls of each instance for which any count was read."""
        found = (_first(self._find("tokenless_calls", instance=instance.id)) for instance in instances)
        return {each.instance: each.count for each in found if each}

    def mark_as_matched(self, instances: Sequence[ObservedInstance], role: str | None) -> None:
        """Marks the files about these nodes, their account or their role as matched, even if no verdict reads them."""
        self.defaults()
        self.tokenless_calls(instances)
        profiles = {instance.profile for instance in instances if instance.profile}
        for name in filter(None, (role, *map(self.role_of_profile, profiles))):
            self.policies(name)
            self.service_uses(name)

    @cached_method
    def _members(self, membership: Membership) -> dict[str, list[ObservedInstance]]:
        latest = {each.id: each for each in reversed(self._find("instances", cluster=self.cluster))}
        by_name = defaultdict(list)
        for instance in reversed(latest.values()):
            if name := getattr(instance, membership):
                by_name[name].append(instance)
        return by_name

    def _find(self, section: str, parts: Sequence[_IndexedSnapshot] = (), /, **wanted: object) -> list[Any]:
        found: list[Any] = []
        for part in parts or self._parts:
            if records := part.records(section, **wanted):
                self._matched.add(part.file)
                found += records
        return found


class Observations:
    def __init__(self, files: Sequence[ObservedFile] = ()) -> None:
        self.files = files
        self.matched: set[ObservedFile] = set()
        """The files that have answered a look-up."""
        parts = [_IndexedSnapshot(file, snapshot) for file in files for snapshot in file.snapshots]
        self._parts = sorted(parts, key=lambda part: -part.snapshot.time.timestamp() if part.snapshot.time else 0)

    def __bool__(self) -> bool:
        return bool(self.files)

    def of_cluster(
        self, name: str | None, accounts: Collection[str] = (), regions: Collection[str] = ()
    ) -> ClusterEvidence:
        """`accounts` and `regions` say where the cluster may be. They are empty if unknown."""
        return ClusterEvidence(name, self._parts_about(name, accounts, regions), self._parts, self.matched, accounts)

    def of_no_cluster(self) -> ClusterEvidence:
        """Evidence that can only look up images and launch templates by id."""
        return ClusterEvidence(None, (), self._parts, self.matched)

    def _parts_about(
        self, name: str | None, accounts: Collection[str], regions: Collection[str]
    ) -> list[_IndexedSnapshot]:
        possible = [part for part in self._parts if _may_be_in(part.snapshot, accounts, regions)]
        own = [part for part in possible if name in part.clusters]
        seen_accounts = {part.snapshot.account for part in own if part.snapshot.account}
        seen_regions = {part.snapshot.region for part in own if part.snapshot.region}
        if len(seen_accounts) > 1 or len(seen_regions) > 1:
            return []  # several clusters have this name, and it is not known which is meant
        accounts, regions = seen_accounts or accounts, seen_regions or regions
        # The nodes of an older snapshot may be gone, so only the latest one counts.
        outdated = [part for part in own if part.snapshot.time][1:]
        is_located = len(accounts) == len(regions) == 1
        return [
            part
            for part in possible
            if _may_be_in(part.snapshot, accounts, regions)
            and part not in outdated
            and (part in own or is_located or not part.snapshot.time)
        ]


def _may_be_in(snapshot: Snapshot, accounts: Collection[str], regions: Collection[str]) -> bool:
    pairs = (snapshot.account, accounts), (snapshot.region, regions)
    return all(seen in stated for seen, stated in pairs if seen and stated)


def _first(items: Iterable[_Item]) -> _Item | None:
    return next(iter(items), None)
