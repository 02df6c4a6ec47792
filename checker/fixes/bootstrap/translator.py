"""Collects what the scripts of one node source tell bootstrap.sh, and what it takes to move that to nodeadm."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from msgspec.structs import replace

from checker.common.words import listed
from checker.edits import NoPatchError
from checker.edits.expressions import is_per_instance
from checker.edits.operations import Operation
from checker.edits.values import Code, NewValue, inline
from checker.eks.bootstrap.bootstrap_call import BOOTSTRAP_SCRIPT
from checker.eks.bootstrap.layers import decoded
from checker.eks.model import NodeSource
from checker.fixes.bootstrap import documents
from checker.fixes.bootstrap.advice import cluster_network, fact_for
from checker.fixes.bootstrap.documents import CLUSTER_FIELDS, INSERT
from checker.fixes.bootstrap.flags import NodeSettings, keep_startup_taint
from checker.fixes.bootstrap.reading import place_of_call
from checker.fixes.bootstrap.scripts import ScriptTranslation, translate_script
from checker.fixes.bootstrap.written_text import WrittenText
from checker.fixes.context import Candidate, FixContext, once_per_context
from checker.fixes.workloads.cluster_facts import NAME, VARIABLES, facts_of
from checker.fixes.workloads.cluster_references import declaration_of, insertion_points
from checker.fixes.workloads.cluster_values import detail_expression
from checker.graph import UNSET, SourceFile, Span, Value
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.slots import Frame
from checker.terraform.syntax.nodes import GetAttribute, Literal

RUN_EARLIER = (
    "Scripts now run before kubelet starts, also the lines that came after bootstrap.sh; check that none needs it."
)
_RUN_FIRST = "Scripts run before kubelet starts, and one that fails no longer keeps a node from joining."
_IDLE_EXPORTS = "On AL2 the script's exports never reached bootstrap.sh. Now those settings take effect."
_CANNOT_REFER = "its user data cannot refer to the cluster, whose endpoint, certificate and service range it needs"


class Translator:
    def __init__(self, context: FixContext, node: NodeSource) -> None:
        self.context = context
        self.node = node
        self.operations: list[Operation] = []
        self.costs: list[str] = []

    def candidate(self) -> Candidate:
        return Candidate(self.operations, more_costs=list(dict.fromkeys(self.costs)))

    def script(self, text: WrittenText, string: str, *, is_merged: bool) -> ScriptTranslation:
        """Translates a script that lies in `text`. It raises if any of it would be lost."""
        found = translate_script(string, is_merged=is_merged, expand=partial(self._expanded, text))
        settings = found.settings
        for field, value in settings.fields.items():
            for inserted in text.inserts_in(inline(value)):
                if set(inserted.known_text) & set("\"'\\$`\n"):
                    settings.left.append(f"{field} would get text that only the shell can expand")
        # bootstrap.sh ignored an empty value and split a list, but a NodeConfig reads either as one address.
        if any(each.text == "" or "," in each.known_text for each in text.inserts_in(found.dns_addresses)):
            settings.left.append("--dns-cluster-ip gets an empty value or a list from Terraform")
        if any("--" in inserted.known_text.partition(" ")[2] for inserted in text.inserts_in(found.cluster_name)):
            settings.left.append("some flags of bootstrap.sh are computed by Terraform")
        if settings.left:
            raise NoPatchError(f"{listed(settings.left)} ({place_of_call(self.node) or text.span})")
        if self.node.traits.has_pools:
            keep_startup_taint(settings)
        if found.is_changed and found.rest:
            self.note_scripts(had_later_commands=found.has_later_commands)
        is_alone = self.node.boot.merged_by and BOOTSTRAP_SCRIPT not in string
        if is_alone and settings.fields and self.node.imds.ami_family == "AL2":
            self.costs.append(_IDLE_EXPORTS)
        return found

    def note_scripts(self, *, had_later_commands: bool) -> None:
        self.costs.append(RUN_EARLIER if had_later_commands else _RUN_FIRST)

    def add_cluster(self, text: WrittenText, settings: NodeSettings, fields: Sequence[str]) -> None:
        """`fields` are those that no NodeConfig has yet."""
        for field in set(CLUSTER_FIELDS) - set(fields):
            settings.fields.pop(field, None)
        self.operations += _add_cluster_details(self.context, self.node, text, settings, fields)

    def rewrite(self, text: WrittenText, string: str) -> None:
        for other in self.sharing(text.span):
            if other not in self.context.affected or other.boot.merged_by != self.node.boot.merged_by:
                raise NoPatchError(f"{other.address} shares this user data, and would break if it changed")
        self.operations += text.rewritten(string)

    def sharing(self, span: Span) -> list[NodeSource]:
        """The node sources whose user data is written, at least in part, within a span."""
        places = _places(self.context).get(span.file, ())
        return list(dict.fromkeys(node for place, node in places if span.covers(place)))

    def _expanded(self, text: WrittenText, insert: str) -> str | None:
        """Flags from an interpolation are written out only if they are the same for every node source."""
        value, expression = text.values.get(insert), text.expressions.get(insert)
        if value is None or expression is None or value.text is None or value.sensitive:
            return None
        is_literal = isinstance(text.passed.get(expression.span.text), Literal) and value.text.lstrip().startswith("--")
        if (value.text.strip() and not is_literal) or len(set(map(_flags_passed, self.sharing(text.span)))) > 1:
            return None
        self.costs.append(
            f"The user data no longer reads {expression.span.text}; put further settings in its NodeConfig."
        )
        return value.text


def _flags_passed(node: NodeSource) -> str:
    """What its calls ask for, apart from the cluster's details."""
    scripts = (shell.text.string for shell in node.boot.content.shells)
    return repr([translate_script(script, is_merged=True).settings for script in scripts])


@once_per_context
def _places(context: FixContext) -> dict[SourceFile, list[tuple[Span, NodeSource]]]:
    found: dict[SourceFile, list[tuple[Span, NodeSource]]] = {}
    for verdict in context.assessment.verdicts:
        if verdict.node.boot.has_user_data:
            for piece in verdict.node.boot.content.text.pieces:
                if piece.span:
                    found.setdefault(piece.span.file, []).append((piece.span, verdict.node))
    return found


def refuse_encoded(string: str) -> None:
    if decoded(Value(string)).text != string:
        raise NoPatchError("its user data is written in base64; write it as text, within base64encode()")


def completed_config(translator: Translator, text: WrittenText, document: str, missing: list[str]) -> str:
    """The user's own NodeConfig, with the cluster's details that it lacks."""
    settings = NodeSettings()
    translator.add_cluster(text, settings, missing)
    completed = documents.with_cluster_fields(document, settings.fields) if missing else document
    if completed is None:
        raise NoPatchError("its NodeConfig is not written as block YAML")
    return completed


def _add_cluster_details(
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
