"""What a strategy proposes for a finding, and what it has to work with."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, cast

from msgspec import Struct

from checker.edits.alignment import aligned
from checker.edits.changes import NoSoundEditError
from checker.edits.operations import Operation
from checker.edits.values import NewValue, hcl_lines
from checker.eks import awscc
from checker.eks.faults import Cure, Fault
from checker.eks.model import NodeSource
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import Workload
from checker.fixes.index import AssessmentIndex
from checker.fixes.intents import Intent
from checker.fixes.memo import Memo
from checker.fixes.names import NewNames
from checker.graph import Graph, Resource
from checker.kubernetes.manifests import CARRIERS, Manifest
from checker.policy import Judgement
from checker.terraform.source.lifecycle import Lifecycle
from checker.terraform.source.slots import Site, Slot, Steps, data_slot

if TYPE_CHECKING:
    from checker.terraform.roots import TerraformGraph
    from checker.terraform.source.tracer import Tracer


NO_MORE_NODES = "replaces no more nodes than the change itself does"


class FixCase(Struct, frozen=True, eq=False, kw_only=True):
    """A finding, with the thing in the model that it is about."""

    judgement: Judgement
    verdict: Verdict | None = None
    workload: Workload | None = None
    graph: Graph | None = None
    resource: Resource | None = None
    nodes: Sequence[NodeSource] = ()
    """Those whose group or launch template `resource` is."""

    @property
    def cure(self) -> Cure | None:
        fault = self.judgement.explanation
        return fault.cure if isinstance(fault, Fault) else None

    @property
    def home(self) -> Graph | None:
        """The root of the subject."""
        subject = self.verdict.node if self.verdict else self.workload
        return subject.graph if subject else self.graph

    def is_about(self, fact: str) -> bool:
        """Whether the rule's `select` or `require` reads a fact. Strategies test that, and never a rule's id."""
        return fact in self.judgement.rule.facts

    @property
    def contradiction(self) -> str:
        """How the source differs from what was planned, for the resources of this finding. Empty if it does not."""
        resources = [self.resource, self.workload and self.workload.resource]
        if verdict := self.verdict:
            resources += [verdict.node.resource, verdict.node.template, *(each.resource for each in verdict.relying)]
        return next((r.contradiction for r in resources if r and r.contradiction), "")


class Candidate(Struct, frozen=True):
    operations: Sequence[Operation]
    title: str = ""
    impact: str = ""
    costs: Sequence[str] = ()
    """When they are given, `title`, `impact` and `costs` replace those of the proposal."""
    more_costs: Sequence[str] = ()
    """Added to the costs."""
    left: Sequence[str] = ()
    """For a partial fix, each workload that it leaves as it is, as "TITLE: why". The finding may then remain."""
    copies_template: bool = False
    """The group gets a copy of its launch template as that is today, without the edits of other operations."""


class Proposal(Struct, frozen=True, kw_only=True):
    title: str
    impact: str = ""
    costs: Sequence[str] = ()
    snippet: str = ""
    language: Literal["hcl", "yaml"] = "hcl"
    intent: Intent = Intent()
    """What its candidates may change. The guard refuses one that changes more."""
    candidates: Iterator[Candidate]
    """Ways to make the change, the best first. It raises NoSoundEditError when it knows why there is none."""


def refusing(reason: str) -> Iterator[Candidate]:
    """The candidates of a proposal that has no patch."""
    yield from ()
    raise NoSoundEditError(reason)


def no_node_impact(case: FixCase) -> str:
    """The impact of a fix that leaves the nodes alone. It must not hide what the change under review does to them."""
    node = case.verdict.node if case.verdict else None
    if node is None or node.before is None:
        return "changes no node"
    is_replaced = node.resource is not None and node.resource.action == "replace"
    if is_replaced or node.before.values != node.imds.values:
        return NO_MORE_NODES
    return "changes no node"


def stale(contradiction: str) -> str:
    return f"{contradiction}; plan again from this source"


def hcl_snippet(entries: dict[str, NewValue], comment: str = "") -> str:
    return (f"# {' '.join(comment.split())}\n" if comment else "") + aligned("".join(hcl_lines(entries, "")))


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
        """Those that the findings are about."""
        self.index = AssessmentIndex(assessment, outside)
        self.names = NewNames()
        self.once = Memo()
        """A strategy also keeps its own state here, as `context.once(State, State)`."""

    def tracer(self, graph: Graph | None) -> Tracer:
        source = cast("TerraformGraph", graph).source if graph else None
        if source is None:
            raise NoSoundEditError("a plan has no source to patch; add --source DIR")
        from checker.terraform.source.tracer import Tracer

        return self.once((Tracer, source), lambda: Tracer(source))

    def site(self, graph: Graph | None, resource: Resource) -> Site:
        if awscc.is_translated(resource):
            raise NoSoundEditError("hopcheck writes patches for the aws provider's resources, and this one is awscc's")
        site = self.tracer(graph).site(resource)
        if resource.contradiction:
            raise NoSoundEditError(stale(resource.contradiction))
        if site is None:
            raise NoSoundEditError(f"the source of {resource.address} was not found; run `terraform init`")
        return site

    def refuse_ignored(self, graph: Graph | None, resource: Resource, *arguments: str) -> None:
        """Terraform would plan no change, so the patch would only hide the finding."""
        if any(map(Lifecycle(self.site(graph, resource).block).ignores, arguments)):
            raise NoSoundEditError(
                f"ignore_changes on {resource.address} would stop the edit from reaching the cluster"
            )

    def slots(self, graph: Graph | None, resource: Resource, path: Steps) -> list[Slot]:
        return self.tracer(graph).slots(self.site(graph, resource), path)

    def manifest_slots(self, manifest: Manifest, path: Steps) -> list[Slot]:
        """Where a field of a manifest can be set: in its YAML, or in the HCL object that it is made from."""
        if manifest.chart:
            raise NoSoundEditError(f"it is rendered from the chart {manifest.chart}; change its template or values")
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
