"""One workload may be in sight as a release, as a dump of its objects, and as a dump of its pods."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from checker.eks.workloads.reliance import ImdsUse
from checker.kubernetes.values import may_share

_DISTANCES = {"object": 1, "pod": 2}
"""How far a form is from what the user declares."""


def distinct(verdicts: Iterable[ImdsUse]) -> list[ImdsUse]:
    """Each workload once, in the form nearest to what the user declares. A form with a verdict beats one without."""
    groups: dict[object, dict[object, ImdsUse]] = defaultdict(dict)
    for verdict in verdicts:
        sighting = verdict.sighting
        origin, pod = sighting.origin, sighting.pod
        application = sighting.entry.name, sighting.entry.title
        group = (
            origin.cluster or (origin.root, origin.environment),
            application,
            pod.service_account.text or origin.address,
        )
        where = (pod.namespace.known_text, verdict.reliance) if sighting.form == "pod" else origin.address
        root = None if origin.manifest else origin.root
        # Copies of one base that differ in their prefix share an address.
        name = origin.manifest.built_name if origin.manifest and origin.manifest.names else None
        groups[group].setdefault((root, origin.environment, sighting.form, where, name), verdict)
    return [verdict for group in groups.values() for verdict in _nearest(list(group.values()))]


def _nearest(verdicts: list[ImdsUse]) -> list[ImdsUse]:
    if len(set(map(_distance, verdicts))) == 1:
        return verdicts
    for pod in (each for each in verdicts if each.sighting.is_running):
        declared = [each for each in verdicts if _distance(each) < _distance(pod) and _may_be_same(each, pod)]
        if any(map(_needs_no_role, declared)):
            verdicts = [each for each in verdicts if each is not pod]
        else:
            pod.declared_role = next((each.sighting.origin for each in declared if each.role is True), None)
    # A pod that started without the role that is declared for it still has none.
    stale = [each for each in verdicts if each.declared_role and each.awaited]
    return [each for each in verdicts if each in stale or not any(_stands_for(other, each) for other in verdicts)]


def _needs_no_role(declared: ImdsUse) -> bool:
    """Unlike a role, these are in the pod's template, so applying them replaces the pod."""
    pod = declared.sighting.pod
    return declared.has_keys or pod.host_network is True or pod.stopped


def _may_be_same(one: ImdsUse, other: ImdsUse) -> bool:
    return may_share(one.sighting.pod.namespace, other.sighting.pod.namespace)


def _stands_for(one: ImdsUse, other: ImdsUse) -> bool:
    return _distance(one) != _distance(other) and _may_be_same(one, other) and _rank(one) < _rank(other)


def _distance(verdict: ImdsUse) -> int:
    return _DISTANCES.get(verdict.sighting.form, 0)


def _rank(verdict: ImdsUse) -> tuple[bool, int]:
    return verdict.reliance == "undetermined", _distance(verdict)
