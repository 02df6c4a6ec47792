"""Finds the outputs of unread modules on which nodes or their workloads depend."""

from __future__ import annotations

from collections.abc import Iterator

from checker.common.patterns import regex
from checker.eks.nodes import NODE_TYPES
from checker.eks.workloads import RESOURCE_TYPES
from checker.graph import Ref, Value
from checker.kubernetes.manifests import CARRIERS
from checker.terraform.addresses import split_modules, within
from checker.terraform.source.bodies import arguments
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.standins import likely_contents, mentions_kubernetes
from checker.terraform.standins.suspects import Contents

_NODE_TYPES = NODE_TYPES | {"aws_launch_template", "aws_launch_configuration"}
_WORKLOAD_TYPES = frozenset(CARRIERS).union(
    name for name in RESOURCE_TYPES if name.startswith(("aws_eks_", "helm_", "kubernetes_"))
)
_DATA_TYPES = ("data.", "cloudinit_", "template_", "terraform_data")
"""Their attributes are computed from their arguments."""
_HARMLESS_OUTPUT = regex(
    r"(?i)(?<![a-z])(vpc|subnets?|security.?groups?|sg|cidrs?|azs|zones?|kms|key.(name|pair|arn|id)|tags|certificate"
    r"|domain|bucket)(?![a-z])"
)
"""No verdict depends on an output with such a name."""
_HARMLESS_ARGUMENT = regex(
    r"(?i)\w*(subnet_?ids?|subnets|security_?group\w*|kms_key\w*|key_name|tags)|vpc_(id|config|zone_identifier)"
    r"|(subnet|securityGroup)SelectorTerms|network_interfaces|remote_access|encryption_config|tag_specifications"
)
_WORKLOAD_SETTINGS = regex(r"(?i)iam|irsa|role|identity|values|manifest|yaml|settings|version")
_NODE_CLASS = regex(r"(?i)karpenter|node.?class")


def may_decide(output: str, module: str, contents: Contents, *, is_for_nodes: bool) -> bool:
    """Whether an output that nodes or workloads read may decide a verdict. `module` is its module's name and source."""
    if _HARMLESS_OUTPUT.search(output) and "role" not in output:
        return False
    # A workload is also given the addresses of its databases and queues, on which no verdict rests.
    return is_for_nodes or contents != "neither" or bool(_WORKLOAD_SETTINGS.search(f"{module} {output}"))


def contents_of(instance: ModuleInstance, name: str) -> Contents:
    """What a call's module may hold, going by the way it is called."""
    call = instance.call_source(name)
    return likely_contents(call.source.display_text, call.arguments, name, instance.module.calls[name].span.text)


def has_to_do_with_kubernetes(graph: SourceGraph) -> bool:
    texts = (text.text for callee in graph.callees() for text in callee.module.texts.values())
    has_signs = graph.declares(["helm_release", "kubectl_manifest"]) or bool(graph.unchecked(()))
    return has_signs or any(map(mentions_kubernetes, texts))


class OutputTracer:
    """Follows the references that unknown values keep, back from nodes and workloads."""

    def __init__(self, graph: SourceGraph) -> None:
        self.outputs: dict[str, str] = {}
        """For each call, by its dotted name, one output that matters. An empty name means all its outputs."""
        self._graph = graph
        self._unseen: dict[str, list[tuple[ModuleInstance, str]]] = {}
        self._followed: set[tuple[Ref, bool]] = set()
        if has_to_do_with_kubernetes(graph):
            for value, is_for_nodes in list(self._settings(graph.top)):
                self._follow(value, is_for_nodes)

    def _settings(self, instance: ModuleInstance) -> Iterator[tuple[Value, bool]]:
        """The values that can affect a verdict, each with whether it is about nodes."""
        for type_name, blocks in list(instance.module.resources.items()):
            if type_name in _NODE_TYPES or type_name in _WORKLOAD_TYPES:
                for name, block in blocks.items():
                    is_for_nodes = type_name in _NODE_TYPES or bool(_NODE_CLASS.search(block.span.text))
                    if gap := instance.expansion(f"{type_name}.{name}", block).gap:
                        yield gap, is_for_nodes
                    yield from ((each.values, is_for_nodes) for each in instance.resources(type_name, name).values())
        for name, block in instance.module.calls.items():
            if instance.is_switched_off(name):
                continue
            is_seen = instance.callee_of(name) is not None
            if not is_seen:
                self._unseen.setdefault(within(instance.key, name), []).append((instance, name))
            contents = contents_of(instance, name)
            if contents != "neither" and (gap := instance.expansion(f"module.{name}", block).gap):
                yield gap, True
            if is_seen:
                for child in instance.children(name).values():
                    yield from self._settings(child)
            elif contents in ("nodes", "workloads"):
                yield from ((value, contents == "nodes") for value in _arguments_of(instance, name))

    def _follow(self, value: Value, is_for_nodes: bool) -> None:
        for ref in _references(value):
            if (ref, is_for_nodes) in self._followed:
                continue
            self._followed.add((ref, is_for_nodes))
            calls, resource = split_modules(ref.address)
            if not resource:
                self._follow_output(".".join(name for name, _ in calls), ref.attribute, is_for_nodes)
            elif resource.startswith(_DATA_TYPES) and (found := self._graph.get(ref.address)):
                self._follow(found.values, is_for_nodes)

    def _follow_output(self, key: str, output: str, is_for_nodes: bool) -> None:
        for instance, name in self._unseen.get(key, ()):
            module = f"{name} {instance.call_source(name).source.display_text}"
            if may_decide(output, module, contents_of(instance, name), is_for_nodes=is_for_nodes):
                self.outputs[key] = self.outputs.get(key) or output
                for value in _arguments_of(instance, name):
                    self._follow(value, is_for_nodes)


def _arguments_of(instance: ModuleInstance, name: str) -> list[Value]:
    block = instance.module.calls[name]
    return [arguments(block, scope) for scope in instance.expansion(f"module.{name}", block).scopes.values()]


def _references(value: Value) -> Iterator[Ref]:
    # A reference to an output also keeps one to the whole module.
    with_output = {ref.address for ref in value.refs if ref.attribute}
    yield from (ref for ref in value.refs if ref.attribute or ref.address not in with_output)
    entries = (value.entries[name] for name in value.entries if not _HARMLESS_ARGUMENT.fullmatch(name))
    for inner in (*entries, *value.elements, *value.parts, *filter(None, [value.encodes])):
        yield from _references(inner)
