"""What `hopcheck nodes` reports: each cluster, and how far it is from closed IMDS."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from checker.result import Evidence, Location, Node, Result, Unchecked

ObstacleKind = Literal[
    "workload", "running-pod", "undetermined", "node-role-used", "imdsv1-call", "settings", "unchecked"
]


class Obstacle(Struct, frozen=True, kw_only=True):
    """Something that keeps `hopcheck fix --strategy close` from closing nodes."""

    kind: ObstacleKind
    summary: str
    """A few words, for a table."""
    message: str
    advice: str
    location: Location | None = None
    nodes: tuple[str, ...] = ()
    """The addresses of the node sources that it keeps open."""


def by_advice(obstacles: Iterable[Obstacle]) -> dict[str, list[str]]:
    """The obstacles' texts under their advice, so that each piece of advice is given once."""
    groups: dict[str, list[str]] = {}
    for obstacle in obstacles:
        place = f" ({obstacle.location})" if obstacle.location else ""
        groups.setdefault(obstacle.advice, []).append(obstacle.message + place)
    return groups


class Counts(Struct, frozen=True, kw_only=True):
    open: int = 0
    closed: int = 0
    undetermined: int = 0
    """Each node source is open, closed or undetermined."""
    unchecked: int = 0
    """The entries that could not be looked at."""
    al2: int = 0
    ready_to_close: int = 0


class FleetCluster(Struct, frozen=True, kw_only=True):
    name: str | None
    root: str
    """Where it is declared, or else where it is first named."""
    environment: str | None = None
    counts: Counts = Counts()
    nodes: tuple[Node, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    hints: tuple[Evidence, ...] = ()
    """Rights on the role of open nodes that no known workload explains. They stop no patch."""
    unchecked: tuple[Unchecked, ...] = ()


class Fleet(Struct, frozen=True, kw_only=True):
    result: Result
    clusters: tuple[FleetCluster, ...] = ()
    totals: Counts = Counts()
