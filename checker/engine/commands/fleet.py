"""Groups the node sources of an analysis by cluster, for `hopcheck nodes`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from checker.common.caching import grouped
from checker.eks.model import Cluster
from checker.eks.verdicts import Verdict
from checker.engine.analysis import Analysis
from checker.engine.patching.cases import place_of
from checker.engine.patching.obstacles import Obstacles
from checker.engine.patching.open_nodes import obstacles_by_node
from checker.engine.patching.other_roots import OtherRoots
from checker.engine.places import RootKey, root_key
from checker.engine.reporting.failures import problem_of
from checker.engine.reporting.results import result_of, selected_verdicts
from checker.engine.reporting.secrets import Secrets
from checker.engine.request import Request
from checker.engine.run import analyse
from checker.fleet import Counts, Fleet, FleetCluster, Obstacle
from checker.result import Evidence, Location, Node, Result, Unchecked

_Home = Cluster | RootKey
"""A cluster, or the root and environment of something whose cluster is not known."""


class _Member(NamedTuple):
    node: Node
    obstacles: Sequence[Obstacle]
    hints: Sequence[Evidence]


def fleet(request: Request) -> Fleet:
    """Like `check`, it never raises."""
    try:
        return _fleet_of(analyse(request))
    except Exception as error:
        return Fleet(result=Result(problems=(problem_of(error),)))


def _fleet_of(analysis: Analysis) -> Fleet:
    result, obstacles, secrets = result_of(analysis, with_fixes=False), Obstacles(analysis), Secrets(analysis)
    members: dict[_Home, list[_Member]] = {
        cluster: [] for cluster in analysis.clusters.all if cluster.is_declared and analysis.selection.covers(cluster)
    }
    by_place = obstacles_by_node(analysis, OtherRoots(analysis).whole_repository())
    places = {verdict.node: place_of(subject) for subject, verdict in analysis.verdict_of.items()}
    for node, verdict in zip(result.nodes, selected_verdicts(analysis), strict=True):
        left = [] if node.pods_reach_imds is False else by_place.get(places[verdict.node], [])
        member = _Member(node, secrets.shown(left), secrets.shown(_hints(verdict)))
        members.setdefault(_home(verdict), []).append(member)
    gaps: dict[_Home, list[Unchecked]] = defaultdict(list)
    for cluster, own in obstacles.gaps.items():
        for gap in own:
            home = cluster or root_key(gap)
            gaps[home].append(secrets.shown(gap))
            if gap.may_hold_nodes and cluster is None:
                members.setdefault(home, [])
    clusters = [_cluster(secrets.shown(_named(home)), own, gaps[home]) for home, own in members.items()]
    clusters.sort(key=lambda each: (each.name is None, each.name or "", each.root, each.environment or ""))
    everyone = [member for own in members.values() for member in own]
    return Fleet(result=result, clusters=tuple(clusters), totals=_counts(everyone, result.unchecked))


def _hints(verdict: Verdict) -> list[Evidence]:
    if verdict.node.imds.pods_reach is False or verdict.needs_no_imds:
        return []
    return [Evidence(note.text, Location.of(note.span)) for note in verdict.survey.hints(verdict.node)]


def _home(verdict: Verdict) -> _Home:
    return verdict.node.cluster or root_key(verdict.node)


def _named(home: _Home) -> FleetCluster:
    if isinstance(home, Cluster):
        return FleetCluster(name=home.name, root=home.root, environment=home.environment)
    return FleetCluster(name=None, root=home[0], environment=home[1])


def _cluster(named: FleetCluster, members: Sequence[_Member], gaps: Sequence[Unchecked]) -> FleetCluster:
    kept_open = grouped((obstacle, node.address) for node, obstacles, _ in members for obstacle in obstacles)
    return replace(
        named,
        counts=_counts(members, gaps),
        nodes=tuple(member.node for member in members),
        hints=tuple(dict.fromkeys(hint for member in members for hint in member.hints)),
        obstacles=tuple(replace(obstacle, nodes=tuple(addresses)) for obstacle, addresses in kept_open.items()),
        unchecked=tuple(gaps),
    )


def _counts(members: Sequence[_Member], gaps: Sequence[Unchecked]) -> Counts:
    reach = [member.node.pods_reach_imds for member in members]
    return Counts(
        open=reach.count(True),
        closed=reach.count(False),
        undetermined=reach.count(None),
        unchecked=len({(gap.root, gap.address) for gap in gaps}),
        al2=sum(member.node.ami_family == "AL2" for member in members),
        ready_to_close=sum(each.node.pods_reach_imds is not False and not each.obstacles for each in members),
    )
