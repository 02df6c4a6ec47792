"""The files of observations that a run is given, and what in them it could not use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from checker.account.observations import Membership, Observations, ObservedFile
from checker.common.caching import grouped
from checker.common.words import listed
from checker.config import Config
from checker.eks.verdicts import Assessment
from checker.engine.request import Request
from checker.graph import Unchecked
from checker.graph.span import display_path
from checker.inputs import limits
from checker.inputs.disk import read_bytes
from checker.inputs.files import absolute
from checker.result import Observed

_NOUNS: dict[Membership, str] = {"group": "group", "scaling_group": "Auto Scaling group", "node_class": "node class"}


def observed_content(request: Request, config: Config) -> dict[Path, bytes]:
    """Only a flag may name a pipe: a pull request could name one in hopcheck.toml to hang the check."""
    may_be_pipe = dict.fromkeys(config.observed, False) | dict.fromkeys(map(absolute, request.observed), True)
    return {path: read_bytes(path, limits.PLAN_BYTES, pipes=pipes) for path, pipes in may_be_pipe.items()}


def summaries(observations: Observations) -> Iterator[Observed]:
    for file in observations.files:
        for account, region, time in dict.fromkeys((it.account, it.region, it.time) for it in file.snapshots):
            when = time.isoformat() if time else None
            yield Observed(file=display_path(file.path), account=account, region=region, time=when)


def unused_evidence(assessment: Assessment) -> Iterator[Unchecked]:
    """The gaps in each file, and what it shows that the checked files do not have."""
    nodes = [*assessment.nodes, *assessment.removed]
    claimed = {(node.running.evidence.cluster, *name) for node in nodes for name in node.running.names}
    evidence = [cluster.evidence for cluster in assessment.clusters.all]
    for node in nodes:
        node.running.evidence.mark_as_matched(node.running.instances, node.role.text)
    for file in assessment.infrastructure.observations.files:
        matched = {each.cluster for each in evidence if each.place and file in each.files}
        reasons = [*_gaps(file)]
        if others := _other_clusters(file, matched):
            reasons.append(f"no cluster in the checked files matches {listed(others, 'or', most=4)}")
            if {each.name for each in assessment.clusters.all} & {name for name, _ in file.clusters()} - matched:
                reasons[-1] += (
                    "; a cluster of that name is in another account or Region, or several clusters have that name"
                )
        elif not matched and file not in assessment.infrastructure.observations.matched:
            reasons.append("nothing in the checked files matches what it shows")
        if groups := sorted(_other_groups(file, matched, claimed)):
            reasons.append(f"no node source in the checked files matches {listed(groups, 'or', most=4)}")
        for reason in reasons:
            yield Unchecked(
                display_path(file.path.parent), file.path.name, reason, may_hold_nodes=False, may_hold_workloads=False
            )


def _gaps(file: ObservedFile) -> Iterator[str]:
    calls = grouped((gap.reason, gap.call) for snapshot in file.snapshots for gap in snapshot.gaps)
    return (f"the snapshot lacks the answer to {listed(names, most=4)}: {reason}" for reason, names in calls.items())


def _other_clusters(file: ObservedFile, matched: set[str | None]) -> Sequence[str]:
    return [f"{name} ({place})" if place else name for name, place in file.clusters() if name not in matched]


def _other_groups(file: ObservedFile, clusters: set[str | None], claimed: Iterable[object]) -> set[str]:
    homes: set[tuple[tuple[str, Membership, str], ...]] = set()
    for snapshot in file.snapshots:
        homes.update(((group.cluster, "group", group.name),) for group in snapshot.groups)
        for each in snapshot.instances:
            homes.add(tuple((each.cluster, kind, name) for kind in _NOUNS if (name := getattr(each, kind))))
    firsts = (names[0] for names in homes if names and names[0][0] in clusters and set(names).isdisjoint(claimed))
    return {f"the {_NOUNS[kind]} {cluster}/{name}" for cluster, kind, name in firsts}
