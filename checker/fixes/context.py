"""What a strategy works with when it writes a patch. A run on a plan alone never imports this."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from msgspec import Struct

from checker.common.caching import grouped
from checker.edits import NoPatchError
from checker.edits.operations import Operation
from checker.eks import awscc
from checker.eks.model import Cluster, NodeSource
from checker.eks.verdicts import Assessment
from checker.fixes.intents import Intent
from checker.fixes.proposals import NO_SOURCE, FixCase
from checker.graph import Graph, InputError, Resource, Span
from checker.kubernetes.manifests import CARRIERS, Manifest
from checker.terraform.source.graph import SourceGraph
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.lifecycle import Lifecycle
from checker.terraform.source.module import Module
from checker.terraform.source.slots import Site, Slot, Steps, data_slot
from checker.terraform.source.tracer import Tracer

_Result = TypeVar("_Result")
if TYPE_CHECKING:
    from checker.terraform.roots import TerraformGraph


class Candidate(Struct, frozen=True):
    """One way to make the change that a proposal describes."""

    operations: Sequence[Operation]
    title: str = ""
    impact: str = ""
    costs: Sequence[str] = ()
    """When they are given, `title`, `impact` and `costs` replace the proposal's."""
    more_costs: Sequence[str] = ()
    """Always added to the proposal's."""
    intent: Intent = Intent()
    """What it may change beyond the proposal's intent."""
    left: Sequence[str] = ()
    """For a partial fix, each workload that it does not fix, as "TITLE: why". The finding may then remain."""
    copies_template: bool = False
    """The group gets a copy of today's launch template, which lacks the edits of other operations."""


def stale(contradiction: str) -> str:
    return f"{contradiction}; plan again from this source"


class FixContext:
    """Shared by the fixes that are made together. Only the nodes of `cases` may change."""

    def __init__(
        self, assessment: Assessment, cases: Sequence[FixCase], outside: Callable[[], Assessment | None]
    ) -> None:
        self.assessment = assessment
        self.affected = {case.verdict.node for case in cases if case.verdict}
        self.affected |= {node for case in cases for node in case.nodes}
        relying = (workload for case in cases if case.verdict for workload in case.verdict.relying)
        self.workloads = {*relying, *(case.workload for case in cases if case.workload)}
        """The workloads that the findings are about."""
        self.index = AssessmentIndex(assessment, outside)
        self._results: dict[Hashable, Any] = {}
        self._new_names: dict[tuple[Module, str], dict[Hashable, str]] = defaultdict(dict)

    def once(self, key: Hashable, compute: Callable[[], _Result]) -> _Result:
        """For work that the fixes of many findings share. A refusal is remembered too."""
        if key not in self._results:
            try:
                self._results[key] = compute()
            except NoPatchError as error:
                self._results[key] = error
        if isinstance(self._results[key], NoPatchError):
            raise NoPatchError(*self._results[key].args)
        return cast("_Result", self._results[key])

    def free_name(self, module: Module, type_name: str, wanted: str, purpose: Hashable) -> str:
        """A resource name that the module does not have yet. The same purpose always gets the same name."""
        given = self._new_names[module, type_name]
        if purpose not in given:
            stem = re.sub(r"[^\w-]|^(?=[\d-])", "_", wanted, flags=re.ASCII)
            taken = {*module.resources.get(type_name, {}), *given.values()}
            names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
            given[purpose] = next(name for name in names if name not in taken)
        return given[purpose]

    def tracer(self, graph: Graph | None) -> Tracer:
        source = source_of(graph) if graph else None
        if source is None:
            raise NoPatchError(NO_SOURCE)
        return self.once((Tracer, source), lambda: Tracer(source))

    def site(self, graph: Graph | None, resource: Resource) -> Site:
        if awscc.is_translated(resource):
            raise NoPatchError("hopcheck writes patches for the aws provider's resources, and this one is awscc's")
        site = self.tracer(graph).site(resource)
        if resource.contradiction:
            raise NoPatchError(stale(resource.contradiction))
        if site is None:
            raise NoPatchError(f"the source of {resource.address} was not found; run `terraform init`")
        return site

    def refuse_ignored(self, graph: Graph | None, resource: Resource, *arguments: str) -> None:
        """Terraform would plan no change, so the patch would only hide the finding."""
        for argument in filter(Lifecycle(self.site(graph, resource).block).ignores, arguments):
            raise NoPatchError(
                f"ignore_changes on {resource.address} makes Terraform ignore an edit of {argument}; remove that first"
            )

    def slots(self, graph: Graph | None, resource: Resource, path: Steps) -> list[Slot]:
        return self.tracer(graph).slots(self.site(graph, resource), path)

    def manifest_slots(self, manifest: Manifest, path: Steps) -> list[Slot]:
        """Where a field of a manifest can be set: in its YAML, or in the HCL object that it is made from."""
        if manifest.chart:
            raise NoPatchError(f"it is rendered from the chart {manifest.chart}; change its template or values")
        resource = manifest.resource
        if resource:
            self.refuse_ignored(manifest.graph, resource, CARRIERS[resource.type])
        traced = self.slots(manifest.graph, resource, (CARRIERS[resource.type], *path)) if resource else []
        setting = (layer for layer in reversed(manifest.layers) if layer.at(*path[:2]).is_given)
        written = data_slot(next(setting, (*manifest.layers, manifest.body)[0]), path)
        if not (written and written.span and written.span.file.owned):
            return traced
        if resource and (instance := self.site(manifest.graph, resource).instance).caller:
            for name, block in instance.module.variables.items():
                default = block.body.attributes.get("default") if block.span.covers(written.span) else None
                if default and default.expression.span == written.span:
                    return self.tracer(manifest.graph).variable_slots(instance, name)
        return [written]


def once_per_context(function: Callable[[FixContext], _Result]) -> Callable[[FixContext], _Result]:
    return lambda context: context.once(function, lambda: function(context))


class AssessmentIndex:
    """The graphs and node sources that an edit could reach."""

    def __init__(self, assessment: Assessment, outside: Callable[[], Assessment | None]) -> None:
        """`outside` assesses the unchecked roots that share code with a checked one. They are indexed too."""
        self._assessment = assessment
        self._outside = outside

    @cached_property
    def _assessments(self) -> list[Assessment]:
        return [self._assessment, *filter(None, [self._outside()])]

    @cached_property
    def nodes(self) -> list[NodeSource]:
        return [node for assessment in self._assessments for node in assessment.nodes]

    def resources(self, type_name: str) -> Iterator[tuple[Graph, Resource]]:
        for assessment in self._assessments:
            yield from assessment.infrastructure.resources(type_name)

    @cached_property
    def instances_by_folder(self) -> dict[Path, list[tuple[Graph, ModuleInstance]]]:
        """Every instance of each root and of each of the user's modules."""
        found = defaultdict(list)
        for graph in (graph for assessment in self._assessments for graph in assessment.infrastructure.graphs):
            source = source_of(graph)
            for instance in _own_instances(source.top) if source else ():
                found[instance.module.directory].append((graph, instance))
        return found

    @cached_property
    def nodes_by_cluster(self) -> dict[Cluster | None, list[NodeSource]]:
        return grouped((node.cluster, node) for node in self.nodes)

    @cached_property
    def nodes_by_graph(self) -> dict[Graph | None, list[NodeSource]]:
        return grouped((node.graph, node) for node in self.nodes)

    @cached_property
    def nodes_by_folder(self) -> dict[Path | None, list[NodeSource]]:
        return grouped((node.graph.directory if node.graph else None, node) for node in self.nodes)

    @cached_property
    def nodes_by_block(self) -> dict[Span | None, list[NodeSource]]:
        """The nodes that each block declares, across all roots, since one module may serve several."""
        return grouped((node.resource.span if node.resource else None, node) for node in self.nodes)

    @cached_property
    def nodes_by_own_code(self) -> dict[Span, list[NodeSource]]:
        """The nodes that each of the user's blocks and module calls leads to."""
        return grouped((span, node) for node in self.nodes for span in (node.resource.scopes if node.resource else ()))


def source_of(graph: Graph) -> SourceGraph | None:
    return cast("TerraformGraph", graph).source


def _own_instances(instance: ModuleInstance) -> Iterator[ModuleInstance]:
    yield instance
    for name in () if instance.callee.is_remote else instance.module.calls:
        with suppress(InputError):  # the guard refuses an edit that reaches such a call
            callee = instance.callee_of(name)
            for child in instance.children(name).values() if callee and not callee.is_remote else ():
                yield from _own_instances(child)
