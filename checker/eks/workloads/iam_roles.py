"""Finds the declaration of a role or an instance profile from its name or its ARN."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import product

from checker.common.caching import cached_method
from checker.eks.clusters import Clusters
from checker.graph import Graph, Resource, Value

ROLE, PROFILE = "aws_iam_role", "aws_iam_instance_profile"


class RoleIndex:
    def __init__(self, graphs: Sequence[Graph], clusters: Clusters) -> None:
        self._clusters = clusters
        self._graphs = graphs

    def declared(self, graph: Graph | None, name: Value, type_name: str = ROLE) -> list[tuple[Graph, Resource]]:
        """The roles or profiles that a name or an ARN refers to: by its references, or else by its text."""
        if graph and (found := referred(graph, name, type_name)):
            return [(graph, resource) for resource in found]
        if not (text := role_name(graph, name)):
            return []
        if graph and (own := self._named_in(graph, type_name).get(text)):
            return [(graph, own)]
        namesakes = self._by_name.get((type_name, text), {})
        environment = graph.environment if graph else None
        others = [
            (home, role)
            for home, role in namesakes.items()
            if not self._clusters.are_apart(home.environment, environment)
        ]
        return others if len(others) == 1 else []

    @cached_method
    def _named_in(self, graph: Graph, type_name: str) -> dict[str, Resource]:
        return {name: it for it in graph.of_type(type_name) if it.remains and (name := it.values.at("name").text)}

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], dict[Graph, Resource]]:
        found: dict[tuple[str, str], dict[Graph, Resource]] = defaultdict(dict)
        for graph, type_name in product(self._graphs, (ROLE, PROFILE)):
            for name, resource in self._named_in(graph, type_name).items():
                found[type_name, name][graph] = resource
        return found


def referred(graph: Graph, value: Value, type_name: str) -> list[Resource]:
    found = (graph.get(ref.address) for ref in value.refs if f"{type_name}." in ref.address)
    return [resource for resource in found if resource and resource.type == type_name]


def role_name(graph: Graph | None, role: Value) -> str:
    looked_up = (each.values.at("name").text for each in (referred(graph, role, f"data.{ROLE}") if graph else ()))
    return (role.text or next(looked_up, None) or "").rpartition("/")[2]
