"""The cluster's name, endpoint, certificate and service range, for nodes that do not get them from EKS or Karpenter."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from checker.edits import NoPatchError
from checker.edits.expressions import is_per_instance
from checker.edits.operations import Operation
from checker.edits.values import Code, NewValue
from checker.eks.model import NodeSource
from checker.fixes.bootstrap.advice import cluster_network, fact_for
from checker.fixes.bootstrap.documents import INSERT
from checker.fixes.bootstrap.flags import NodeSettings
from checker.fixes.bootstrap.written_text import WrittenText
from checker.fixes.context import FixContext
from checker.fixes.workloads.cluster_facts import NAME, VARIABLES, facts_of
from checker.fixes.workloads.cluster_references import declaration_of, insertion_points
from checker.fixes.workloads.cluster_values import detail_expression
from checker.graph import UNSET, Value
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.slots import Frame
from checker.terraform.syntax.nodes import GetAttribute

_CANNOT_REFER = "its user data cannot refer to the cluster, whose endpoint, certificate and service range it needs"


def add_cluster_details(
    context: FixContext, node: NodeSource, text: WrittenText, settings: NodeSettings, fields: Collection[str]
) -> list[Operation]:
    """Fills in `fields`, and gives what the references need. What the script interpolates already is kept."""
    support: list[Operation] = []
    named, name = _cluster_in_name(text, settings, node), _written_name(text, settings)
    for field in fields:
        given, fact = settings.fields.get(field), fact_for(field, node, settings)
        if isinstance(given, str) and INSERT.search(given):
            continue
        try:
            expression = facts_of(named)[fact] if named else reference(context, node, text.frame, fact, support, name)
        except NoPatchError:
            literal = given or _known(node, fact)
            if not literal:
                raise
            expression = literal
        is_text = isinstance(expression, str)
        settings.fields[field] = expression if is_text else text.reference(VARIABLES[fact][0], expression)
    return support


def reference(
    context: FixContext,
    node: NodeSource,
    frame: Frame | None,
    fact: str,
    support: list[Operation],
    name: Code | None = None,
) -> NewValue:
    """An expression that is valid in `frame`. What it needs is added to `support`.

    `name` is how the user data names the cluster. A lookup takes that over the text that it gives with today's inputs.
    """
    instance = frame.owner if frame else None
    resource = node.manifest.resource if node.manifest else node.template or node.resource
    graph = node.manifest.graph if node.manifest else node.graph
    if not (isinstance(instance, ModuleInstance) and resource and node.cluster):
        raise NoPatchError(_CANNOT_REFER)
    chain = _callers(instance)
    above = [point for point in insertion_points(context, node.cluster, graph, resource) if point.instance in chain]
    if not above:
        raise NoPatchError(_CANNOT_REFER)
    for point in above:
        declared = declaration_of(node.cluster, graph, point.instance)
        clusters = {
            each.cluster for each in context.index.nodes_by_block[node.resource.span if node.resource else None]
        }
        if declared and declared.key is not None and sum(bool(each and each.graph is graph) for each in clusters) > 1:
            raise NoPatchError("its user data serves several clusters, and does not refer to a cluster resource")
    if name and above[0].instance is instance and isinstance(above[0].facts[NAME], str):
        above[0] = replace(above[0], facts={**above[0].facts, NAME: name})
    return detail_expression(context, node.cluster, fact, instance, above, support)


def _callers(instance: ModuleInstance) -> Sequence[ModuleInstance]:
    return [instance, *_callers(instance.caller.instance)] if instance.caller else [instance]


def _cluster_in_name(text: WrittenText, settings: NodeSettings, node: NodeSource) -> str | None:
    """How the script refers to the cluster's resource, as `aws_eks_cluster.this[each.key]`, if it does."""
    name = text.expressions.get(str(settings.fields.get("cluster.name")))
    if isinstance(name, GetAttribute) and node.cluster and not text.pass_variables:
        written = name.target.span.text
        if written.removeprefix("data.").startswith("aws_eks_cluster."):
            return written
    return None


def _written_name(text: WrittenText, settings: NodeSettings) -> Code | None:
    """The cluster's name as the script interpolates it, if that is valid outside the script's own block."""
    name = str(settings.fields.get("cluster.name", ""))
    inserts = {insert: text.expressions.get(insert) for insert in INSERT.findall(name)}
    if text.pass_variables:
        inserts = {insert: written and text.passed.get(written.span.text) for insert, written in inserts.items()}
    codes = {insert: written.span.text for insert, written in inserts.items() if written}
    if not codes or len(codes) < len(inserts) or any(map(is_per_instance, filter(None, inserts.values()))):
        return None
    return Code(codes.get(name) or INSERT.sub(lambda found: f"${{{codes[found[0]]}}}", f'"{name}"'))


def _known(node: NodeSource, fact: str) -> str | None:
    """As text, where the configuration or a plan has it."""
    values = node.cluster.resource.values if node.cluster and node.cluster.resource else UNSET
    found = {
        NAME: Value(node.cluster.name if node.cluster else None),
        "endpoint": values.at("endpoint"),
        "certificate-authority": values.block("certificate_authority").at("data"),
        "service-cidr": cluster_network(node).at("service_ipv4_cidr"),
        "service-ipv6-cidr": cluster_network(node).at("service_ipv6_cidr"),
    }[fact]
    return None if found.sensitive else found.text or None
