"""What the readers of nodes and workloads ask about clusters and accounts. `topology` gives the answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from checker.eks.model import Cluster, NodeSource
from checker.graph import Graph, Resource
from checker.kubernetes.manifests import Manifest, Overlay


class Assignment(Struct, frozen=True):
    clusters: tuple[Cluster, ...]
    """It runs in each of them. Empty when several clusters could be meant and nothing says which."""
    reason: str
    is_guess: bool = False
    basis: Literal["name", "statement", "applier", "place"] = "place"
    """What decided it: a cluster name in it, `[[clusters]]`, the Application that deploys it, or only its folder."""
    is_open: bool = False
    """It also runs in some cluster that nothing names."""

    @property
    def cluster(self) -> Cluster | None:
        return self.clusters[0] if len(self.clusters) == 1 else None


class Neighbour(Struct, frozen=True):
    """A resource of another root, in the same account and Region."""

    graph: Graph
    resource: Resource
    is_guess: bool


class Accounts(Protocol):
    def neighbours(
        self, graph: Graph, user: Resource | None, type_name: str, name: str | None = None
    ) -> list[Neighbour]:
        """The resources of a type and name that are likeliest to be in the account and Region of `user`."""

    def ids_of(self, cluster: Cluster) -> set[str]:
        """The accounts that the code names for a cluster. Empty if it names none."""


class Clusters(Protocol):
    @property
    def all(self) -> Sequence[Cluster]: ...

    @property
    def accounts(self) -> Accounts: ...

    @property
    def rivals(self) -> Mapping[Overlay, Sequence[Overlay]]:
        """For each overlay, the overlays that its cluster may run instead."""

    def overlay_choices(self) -> list[dict[Overlay, None]]:
        """Sets of `rivals` that can run together."""

    def assignment(self, graph: Graph | None, resource: Resource | None, manifest: Manifest | None) -> Assignment:
        """The manifest's assignment, or else the resource's."""

    def of_resource(self, graph: Graph, resource: Resource) -> Cluster | None:
        """None unless it is assigned to exactly one cluster."""

    def of_manifest(self, manifest: Manifest) -> Cluster | None: ...

    def of_overlay(self, overlay: Overlay) -> Sequence[Cluster]: ...

    def named(self, name: str) -> Sequence[Cluster]:
        """By their name in AWS or in the configuration."""

    def is_stated(self, name: str) -> bool:
        """Whether the configuration has a cluster of this name, even if no checked file declares it."""

    def are_apart(self, one: str | None, other: str | None) -> bool:
        """Whether two environments differ by more than spelling, as `prod` and `production` do not."""

    def needs_no_imds(self, node: NodeSource) -> bool:
        """Whether the user states that no pod there needs IMDS."""
