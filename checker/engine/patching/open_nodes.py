"""Open nodes have no finding, so this makes one up for `--strategy identity` and `--strategy close`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from checker.eks.reasons import explain_verdict
from checker.engine.analysis import Analysis
from checker.engine.patching.cases import SubjectKey, place_of
from checker.engine.patching.left_out import SkippedSubject
from checker.engine.patching.obstacles import Obstacles
from checker.fleet import Obstacle
from checker.policy import Judgement, Rule
from checker.policy.query import AnyOf
from checker.result import Location

OPEN_NODES = Rule(
    id="use of the node role",  # `hopcheck fix` prints this where it would print the id of a rule
    severity="note",
    title="Pods can use the node role",
    description="",
    enabled=False,
    built_in=True,
    path=Path(),
    span=None,
    sections=("nodes",),
    selects=AnyOf(()),
    facts=frozenset(),
    resource_types=frozenset(),
    requirements=(),
    unknown="pass",
    message=(),
    explain=None,
    escalation=None,
    affects=None,
    strategies=("identity", "close"),
    assignments=(),
)
"""It is in no list of rules, so no check reports it."""


def open_nodes(analysis: Analysis, strategy: str | None) -> list[Judgement]:
    """A finding for each node source on which pods may reach IMDS. Empty for any other strategy."""
    if strategy not in OPEN_NODES.strategies:
        return []
    return [
        Judgement(rule=OPEN_NODES, subject=subject, severity="note", message="", explanation=explain_verdict(verdict))
        for subject, verdict in analysis.verdict_of.items()
        if verdict.node.imds.pods_reach is not False and analysis.selection.covers(subject)
    ]


def obstacles_by_node(analysis: Analysis, repository: Analysis | None) -> dict[SubjectKey, list[Obstacle]]:
    """For each open node source, what keeps it open. `repository` is the analysis of the whole repository."""
    obstacles = Obstacles(analysis)
    elsewhere = list(_relying_elsewhere(analysis, repository)) if repository else []
    # Several clusters may run one Karpenter class. An obstacle in any of them keeps it open.
    found: dict[SubjectKey, list[Obstacle]] = defaultdict(list)
    for judgement in open_nodes(analysis, "close"):
        found[place_of(judgement.subject)] += obstacles.of(analysis.verdict_of[judgement.subject])
    for place, own in found.items():
        own += (each for at, each in elsewhere if place in (at, replace(at, environment=None)))
    return {place: list(dict.fromkeys(own)) for place, own in found.items()}


def kept_open(analysis: Analysis, repository: Analysis | None) -> Iterator[SkippedSubject]:
    """The open node sources that `close` must leave as they are."""
    environment = analysis.request.environment
    for place, own in obstacles_by_node(analysis, repository).items():
        if environment and place.environment is None:
            yield SkippedSubject(
                place, f"It may serve other environments than {environment}. To close it, leave out --environment."
            )
        elif own:
            yield SkippedSubject(place, "IMDS cannot be closed yet:", tuple(own))


def doubtful_workloads(analysis: Analysis) -> Iterator[SkippedSubject]:
    """On open nodes no finding names the workloads that `identity` cannot judge."""
    for place, own in obstacles_by_node(analysis, None).items():
        if doubts := tuple(each for each in own if each.kind == "undetermined"):
            yield SkippedSubject(place, "These workloads could not be judged, so they may still need a role:", doubts)


def _relying_elsewhere(analysis: Analysis, repository: Analysis) -> Iterator[tuple[SubjectKey, Obstacle]]:
    """A cluster's workloads often lie outside the path that names its nodes."""
    obstacles = Obstacles(repository)
    judged = {Location.of(workload.span) for workload in analysis.assessment.survey.workloads}
    for subject, verdict in repository.verdict_of.items():
        relying = (each for each in obstacles.of(verdict) if each.kind == "workload")
        yield from ((place_of(subject), each) for each in relying if each.location not in judged)
