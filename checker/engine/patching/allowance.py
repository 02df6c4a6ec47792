"""Decides which differences a fix may cause: the arguments that its intent names, on the finding's own resources."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from checker.eks.model import NodeSource
from checker.eks.verdicts import Verdict
from checker.eks.workloads import Workload
from checker.engine.patching.differences import Difference
from checker.engine.places import AddressKey
from checker.fixes.intents import Intent
from checker.fixes.nodes.template_use import ec2_users
from checker.fixes.proposals import FixCase
from checker.graph import Graph, Resource
from checker.terraform.addresses import split_modules
from checker.terraform.syntax.nodes import references_to

_NAME_ARGUMENTS = ("node_group_name", "name")
_HELPER_TYPES = ("null_resource", "terraform_data", "random_", "time_")
"""They exist only in Terraform's state. Published modules use them to check inputs and to order a replacement."""

_ResourceInGraph = tuple[Graph | None, Resource | None]


class _FixTargets:
    """The resources and modules that the fixes target in one root and environment."""

    def __init__(self) -> None:
        self.resources: set[str] = set()
        self.modules: set[str] = set()
        """The module instances that hold the resources, and their parents."""
        self.folders: set[Path] = set()
        """Where the code of those modules is."""

    def add_neighbourhood(self, resource: Resource) -> None:
        self.modules.update(("", *(call.address for call in resource.calls)))
        spans = (resource.span, *(call.span for call in resource.calls))
        self.folders.update(span.file.path.parent for span in spans if span)


class AllowedChanges:
    def __init__(
        self,
        intent: Intent,
        cases: Sequence[FixCase],
        fixed: Collection[tuple[Verdict, NodeSource]],
        other_nodes: Iterable[NodeSource],
    ) -> None:
        """`fixed` are the verdicts that the fixes are for, each with its node source as it is after the edit."""
        self._intent = intent
        self.workloads: list[Workload] = [
            *(case.workload for case in cases if case.workload),
            *(workload for verdict, _ in fixed for workload in verdict.relying),
        ]
        nodes = [node for verdict, later in fixed for node in (verdict.node, later)]
        other_nodes = list(other_nodes)
        self._others = {key for node in other_nodes if (key := _key(node.graph, node.resource))}
        self._template_users = _other_template_users(nodes, other_nodes, cases)
        self._own: dict[tuple[str, str | None], _FixTargets] = defaultdict(_FixTargets)
        for graph, resource in (
            *((case.graph, case.resource) for case in cases),
            *((case.cure.graph, case.cure.resource) for case in cases if case.cure),
            *(placed for node in nodes for placed in _resources_of(node)),
            *((workload.graph, workload.resource) for workload in self.workloads),
            *(placed for verdict, _ in fixed for placed in _policies_of(verdict)),
        ):
            if graph and resource:
                self._own[graph.root, graph.environment].resources.add(resource.address)
                self._own[graph.root, graph.environment].add_neighbourhood(resource)
        # New resources may also be added beside the cluster.
        for cluster in {*(node.cluster for node in nodes), *(workload.cluster for workload in self.workloads)}:
            if cluster and cluster.graph and cluster.resource:
                self._own[cluster.graph.root, cluster.graph.environment].add_neighbourhood(cluster.resource)

    def allows(self, graph: Graph, difference: Difference) -> bool:
        intent, own = self._intent, self._own.get((graph.root, graph.environment))
        if difference.is_idle and intent.allows_change(difference.type, difference.path):
            return True
        if own is None or difference.action == "reject":
            return False
        if (graph.root, graph.environment, difference.address) in self._others or self.other_user(graph, difference):
            return False
        if difference.block and not difference.block.span.file.owned and difference.type.startswith(_HELPER_TYPES):
            return difference.module in own.modules or difference.module.rpartition(".module.")[0] in own.modules
        if difference.action == "add":
            is_near = difference.module in own.modules or _folder_of(difference) not in own.folders
            return is_near and intent.allows_new(difference.type)
        if difference.action == "remove":
            return difference.module in own.modules and intent.allows_removal(difference.type)
        if difference.type.startswith(("terraform", "provider")):
            is_own = difference.module in own.modules
        else:
            is_own = difference.address in (own.modules if difference.type == "module" else own.resources)
        return (is_own and intent.allows_change(difference.type, difference.path)) or _follows(difference, own)

    def other_user(self, graph: Graph, difference: Difference) -> str | None:
        """For a launch template, the address of a group or instance that uses it and is not being fixed."""
        return self._template_users.get((graph.root, graph.environment, difference.address))

    def lets_spread(self, difference: Difference) -> bool:
        """Whether the intent lets this difference reach other resources too."""
        return difference.action == "change" and self._intent.lets_spread(difference.type, difference.path)


def _key(graph: Graph | None, resource: Resource | None) -> AddressKey | None:
    return (graph.root, graph.environment, resource.address) if graph and resource else None


def _other_template_users(
    nodes: Sequence[NodeSource], other_nodes: Sequence[NodeSource], cases: Sequence[FixCase]
) -> dict[AddressKey | None, str]:
    """A policy that judges a template itself is meant for all that the template launches."""
    users = {_key(node.graph, node.template): node.address for node in other_nodes}
    own = {_key(node.graph, node.resource) for node in nodes}
    judged = {_key(case.graph, case.resource) for case in cases}
    for key, node in {_key(node.graph, node.template): node for node in nodes}.items():
        other = next((user for user in ec2_users(node) if _key(node.graph, user) not in own), None)
        if other and key not in judged:
            users[key] = other.address
    return users


def _resources_of(node: NodeSource) -> Iterator[_ResourceInGraph]:
    yield from ((node.graph, resource) for resource in (node.resource, node.template))
    for manifest in filter(None, (node.manifest, *(pool.manifest for pool in node.pools))):
        yield manifest.graph, manifest.resource


def _policies_of(verdict: Verdict) -> Iterator[_ResourceInGraph]:
    return ((policy.origin.graph, policy.resource) for policy in verdict.survey.role_policies(verdict.node))


def _folder_of(difference: Difference) -> Path | None:
    return difference.block.span.file.path.parent if difference.block else None


def _follows(difference: Difference, own: _FixTargets) -> bool:
    """A reference to a replaced group's name may change, and so may an output that reports a changed value."""
    refs = [ref for value in (difference.before, difference.after) for ref in value.refs]
    refs = [ref for ref in refs if ref.address in own.resources]
    if difference.type != "output" or difference.block is None:
        return difference.after.is_unknown and any(ref.attribute in _NAME_ARGUMENTS for ref in refs)
    calls = {name for module in own.modules for name, _ in split_modules(module)[0][:1]}
    names = (f"{kind}.{name}" for kind in ("module", "component") for name in calls)
    return bool(refs) or any(references_to(difference.block.body, name) for name in names)
