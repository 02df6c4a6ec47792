"""The facts of Terraform resources, and of the calls of community modules."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from checker.community.calls import PublishedCall
from checker.eks.facts.declarations import ADDRESS, ENVIRONMENT, ROOT, Fact, Facts, FactSheet, OfFaults, flags_of
from checker.eks.verdicts import Assessment
from checker.graph import Graph, Resource, Subject, Value, unknown


def _version(call: PublishedCall) -> Value:
    return Value(str(call.release)) if call.release else unknown("a plan shows only the range of versions")


MODULE_FACTS: Facts[PublishedCall] = {
    "root": Fact(ROOT, lambda it: it.graph.root),
    "environment": Fact(ENVIRONMENT, lambda it: it.graph.environment),
    "address": Fact(f"{ADDRESS} That of a Terragrunt unit is `inputs`.", lambda it: it.address),
    "module": Fact(
        "`terraform-aws-modules/eks`, `cloudposse/eks-node-group` or `cloudposse/eks-cluster`; no other is listed.",
        lambda it: it.source.name,
    ),
    "submodule": Fact(
        "Such as `modules/karpenter`; unset for the module itself.", lambda it: it.source.subfolder or None
    ),
    "version": Fact("The release that is downloaded, or else the newest known one that the call allows.", _version),
    "arguments": Fact("Its evaluated arguments, or a Terragrunt unit's inputs.", lambda it: it.call.arguments),
    **flags_of("modules"),
    "dropped_settings": OfFaults(
        "The keys that it ignores.", "setting_dropped", lambda faults: [word for it in faults for word in it.words]
    ),
}


def module_subject(call: PublishedCall, assessment: Assessment) -> Subject:
    span = call.call.span if call.call.span in call.scopes else next(iter(call.scopes), None)
    return FactSheet(MODULE_FACTS, call, assessment).subject(span, call.scopes)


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
    subject = sheet.subject(resource.blame, resource.scopes, resource.is_changed)
    if not resource.before.is_unset:
        as_it_was = replace(resource, action="keep", values=resource.before)
        subject.earlier = FactSheet(RESOURCE_FACTS, _Instance(graph, as_it_was)).values
    return subject
