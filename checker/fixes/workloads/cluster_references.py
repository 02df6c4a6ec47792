"""How the code in one module can refer to a cluster."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from checker.common.versions import Version
from checker.community.aws_eks import FIRST_WITH_CIDR
from checker.edits import NoPatchError
from checker.edits.expressions import is_per_instance
from checker.edits.hcl_text import moved
from checker.edits.values import Code, NewValue
from checker.eks.model import Cluster
from checker.fixes.context import FixContext, source_of
from checker.fixes.workloads.cluster_facts import NAME, VARIABLES, ClusterFacts, facts_in_arn, facts_of
from checker.graph import Graph, Ref, Resource
from checker.graph.resource import instance_address
from checker.terraform.addresses import Key, split_modules
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.syntax.nodes import Block, Literal

_NODE_FACTS = ("endpoint", "certificate-authority", "service-cidr", "service-ipv6-cidr")


class InsertionPoint(Struct, frozen=True):
    """A module of the user's in which the cluster can be named, and the block after which new ones go."""

    graph: Graph | None
    instance: ModuleInstance
    after: Block
    facts: ClusterFacts


class ClusterDeclaration(Struct, frozen=True):
    """The block in a module that makes a cluster: the resource itself, or the call that leads to it."""

    block: Block
    address: str
    """Within the module, and without the key."""
    key: Key


def insertion_points(
    context: FixContext, cluster: Cluster | None, graph: Graph | None, resource: Resource
) -> Iterator[InsertionPoint]:
    """After a resource, and after each module call that leads to it, the innermost first."""
    site, is_unit = context.site(graph, resource), context.tracer(graph).graph.unit is not None
    instance, block = site.instance, site.block
    while True:
        facts = dict(_declared_facts(cluster, graph, instance))
        named = block.body.attributes.get("cluster_name")
        if NAME not in facts and named and not is_per_instance(named.expression):
            written = named.expression
            facts[NAME] = written.value if isinstance(written, Literal) else Code(written.span.text)
        if NAME not in facts and cluster:
            # A module may serve several clusters, so only a root may spell the name out.
            literal = cluster.name if instance.caller is None and not is_unit else None
            facts[NAME] = _name_variable(cluster, graph, instance) or literal
        if block.span.file.owned and facts.get(NAME):
            yield InsertionPoint(graph, instance, block, facts)
        if instance.caller is None:
            return
        block, instance = instance.caller.block, instance.caller.instance


def no_insertion_point(cluster: Cluster | None) -> NoPatchError:
    source = source_of(cluster.graph) if cluster and cluster.graph else None
    if source and source.unit and not any(each.owned for each in source.top.module.sources):
        return NoPatchError(
            "the cluster's Terragrunt unit runs a downloaded module, and has no Terraform code of yours to add to; "
            "make the change by hand, in a unit that depends on it"
        )
    return NoPatchError("no checked Terraform module can refer to the cluster; also check the folder that declares it")


def customary_variable(instance: ModuleInstance, fact: str) -> str | None:
    declared = (name for name in VARIABLES[fact] if name in instance.module.variables)
    return next((name for name in declared if instance.variable(name).is_given), None)


def _name_variable(cluster: Cluster, graph: Graph | None, instance: ModuleInstance) -> Code | None:
    if (name := customary_variable(instance, NAME)) is None:
        return None
    value = instance.variable(name)
    if cluster.resource and cluster.graph is graph:  # only a reference makes Terraform create the cluster first
        fits = any(ref.address == cluster.resource.address for ref in value.refs)
    else:
        fits = None in (value.text, cluster.name) or value.text == cluster.name
    return Code(f"var.{name}") if fits else None


def declaration_of(cluster: Cluster | None, graph: Graph | None, instance: ModuleInstance) -> ClusterDeclaration | None:
    """None unless the cluster is made in this module, or in one that it calls."""
    resource = cluster.resource if cluster and cluster.graph is graph else None
    if resource is None:
        return None
    if resource.module == instance.address:
        block = instance.module.resources.get(resource.type, {}).get(resource.name)
        return ClusterDeclaration(block, f"{resource.type}.{resource.name}", resource.key) if block else None
    own, calls = split_modules(instance.address)[0], split_modules(resource.module)[0]
    if calls[: len(own)] != own or calls[len(own)][0] not in instance.module.calls:
        return None
    call, key = calls[len(own)]
    return ClusterDeclaration(instance.module.calls[call], f"module.{call}", key)


def _declared_facts(cluster: Cluster | None, graph: Graph | None, instance: ModuleInstance) -> ClusterFacts:
    declared = declaration_of(cluster, graph, instance)
    if declared is None or cluster is None or cluster.resource is None:
        return {}
    written = instance_address(declared.address, declared.key)
    if declared.block.kind != "module":
        return facts_of(written)
    child = instance.children(declared.block.labels[0]).get(declared.key)
    if child is None:
        return {}
    facts: dict[str, NewValue] = {}
    if arn := _output_for(child, cluster.resource, "arn"):
        facts |= facts_in_arn(f"{written}.{arn}")
    if name := _output_for(child, cluster.resource, "name"):
        facts[NAME] = Code(f"{written}.{name}")
    for fact in _NODE_FACTS:
        if output := _output_named(child, fact):
            facts[fact] = Code(f"{written}.{output}")
    vpc = declared.block.body.attributes.get("vpc_id")
    if vpc and not is_per_instance(vpc.expression):
        facts["vpc-id"] = Code(moved(vpc.span, vpc.expression.span).text)
    return facts


def _output_named(child: ModuleInstance, fact: str) -> str | None:
    release = Version.leading(child.callee.version) if child.callee.stand_in else None
    if "cidr" in fact and release and release < FIRST_WITH_CIDR:
        return None
    return next((name for name in VARIABLES[fact] if name in child.module.outputs), None)


def _output_for(child: ModuleInstance, cluster: Resource, attribute: str) -> str | None:
    """The output of a module that gives an attribute of its cluster. A cluster's id is its name."""
    named = (name for name in child.module.outputs if attribute in name or name.endswith("_id"))
    wanted = [Ref(cluster.address, attribute)]
    if attribute == "name" and not child.callee.is_remote:
        wanted.append(Ref(cluster.address, "id"))
    for name in sorted(named, key=lambda name: name != f"cluster_{attribute}"):
        if any(ref in wanted for ref in child.outputs.at(name).refs[:1]):
            return name
    return None
