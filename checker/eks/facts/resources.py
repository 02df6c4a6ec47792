"""The facts of a Terraform resource that a rule judges directly."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from checker.eks.facts.declarations import ADDRESS, ENVIRONMENT, ROOT, Fact, Facts, FactSheet
from checker.graph import Graph, Resource, Subject


class _Instance(Struct, frozen=True):
    graph: Graph
    resource: Resource


RESOURCE_FACTS: Facts[_Instance] = {
    "root": Fact(ROOT, lambda it: it.graph.root),
    "environment": Fact(ENVIRONMENT, lambda it: it.graph.environment),
    "address": Fact(ADDRESS, lambda it: it.resource.address),
    "type": Fact(
        "Such as `aws_launch_template`. A data source's type starts with `data.`.", lambda it: it.resource.type
    ),
    "name": Fact("The second label of its block.", lambda it: it.resource.name),
    "module": Fact("The address of its module instance; unset in the root.", lambda it: it.resource.module),
    "action": Fact(
        "`create`, `update`, `replace` or `keep`; unset without a plan or a base revision.",
        lambda it: it.resource.action,
    ),
    "values": Fact("Its evaluated arguments.", lambda it: it.resource.values),
}


def resource_subject(graph: Graph, resource: Resource) -> Subject:
    sheet = FactSheet(RESOURCE_FACTS, _Instance(graph, resource))
    subject = sheet.subject(resource.blame, resource.scopes, resource.action and resource.action != "keep")
    if not resource.before.is_unset:
        as_it_was = replace(resource, action="keep", values=resource.before)
        subject.earlier = FactSheet(RESOURCE_FACTS, _Instance(graph, as_it_was)).values
    return subject
