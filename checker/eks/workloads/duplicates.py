"""Keeps one form of a workload that is found as several: as a release, as dumped objects and as dumped pods."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from checker.eks.workloads.reliance import ImdsUse
from checker.kubernetes.values import may_share

_DISTANCES = {"object": 1, "pod": 2}
"""How far a form is from what the user declares."""


def distinct(uses: Iterable[ImdsUse]) -> list[ImdsUse]:
    """Each workload once, in the form nearest to what the user declares. An undetermined form comes last."""
    groups: dict[object, dict[object, ImdsUse]] = defaultdict(dict)
    for use in uses:
        sighting = use.sighting
        origin, pod = sighting.origin, sighting.pod
        application = sighting.entry.name, sighting.entry.title
        group = (
            origin.cluster or (origin.root, origin.environment),
            application,
            pod.service_account.text or origin.address,
        )
        where = (pod.namespace.known_text, use.reliance) if sighting.form == "pod" else origin.address
        root = None if origin.manifest else origin.root
        # Copies of one base that differ in their prefix share an address.
        name = origin.manifest.built_name if origin.manifest and origin.manifest.names else None
        groups[group].setdefault((root, origin.environment, sighting.form, where, name), use)
    return [use for group in groups.values() for use in _nearest(list(group.values()))]


def _nearest(uses: list[ImdsUse]) -> list[ImdsUse]:
    if len(set(map(_distance, uses))) == 1:
        return uses
    for pod in (each for each in uses if each.sighting.is_running):
        declared = [each for each in uses if _distance(each) < _distance(pod) and _may_be_same(each, pod)]
        if any(map(_needs_no_role, declared)):
            uses = [each for each in uses if each is not pod]
        else:
            pod.declared_role = next((each.sighting.origin for each in declared if each.role is True), None)
    # A pod that started without the role that is declared for it still has none.
    stale = [each for each in uses if each.declared_role and each.pending_role]
    return [each for each in uses if each in stale or not any(_supersedes(other, each) for other in uses)]


def _needs_no_role(declared: ImdsUse) -> bool:
    """Unlike a role, these settings are in the pod's template, so applying them replaces the running pod."""
    pod = declared.sighting.pod
    return declared.has_keys or pod.host_network is True or pod.stopped


def _may_be_same(one: ImdsUse, other: ImdsUse) -> bool:
    return may_share(one.sighting.pod.namespace, other.sighting.pod.namespace)


def _supersedes(one: ImdsUse, other: ImdsUse) -> bool:
    return _distance(one) != _distance(other) and _may_be_same(one, other) and _rank(one) < _rank(other)


def _distance(use: ImdsUse) -> int:
    return _DISTANCES.get(use.sighting.form, 0)


def _rank(use: ImdsUse) -> tuple[bool, int]:
    return use.reliance == "undetermined", _distance(use)
