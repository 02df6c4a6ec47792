"""One pass from the inputs to the findings, which can be repeated over edited files."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec.structs import asdict, replace

from checker.config import Config
from checker.eks.model import BaseNodes, NodeSource
from checker.eks.nodes import NODE_TYPES
from checker.eks.verdicts import Verdict
from checker.eks.workloads import RESOURCE_TYPES, Workload
from checker.engine.accounting.user_data import swapped_user_data, unreadable_user_data
from checker.engine.findings import Findings, RunContext, find, resource_types_of
from checker.engine.loading.graphs import EarlierPass, OpenRoot, open_roots
from checker.engine.loading.inputs import Inputs
from checker.engine.loading.manifests import read_manifest_files
from checker.engine.reporting.across_environments import Environments
from checker.engine.reporting.selection import EnvironmentSelection, Guesses
from checker.engine.request import Request
from checker.graph import InputError, Subject, Unchecked
from checker.kubernetes.manifests import CARRIERS, Manifest
from checker.kubernetes.repository import Repository
from checker.policy import FilteredFindings, Judgement, Rule
from checker.result import Base, Severity, WithoutBefore
from checker.topology.clusters.stated import StatedClusters
from checker.topology.targets import Target

if TYPE_CHECKING:
    from checker.terraform.roots import TerraformGraph


class BaseRevision(Protocol):
    """What the stages ask about the base revision. `engine/base` implements it."""

    base: Base
    past: BaseNodes
    then: Analysis
    without_before: list[WithoutBefore]

    def with_before(self, position: int, root: OpenRoot) -> OpenRoot:
        """The root with the values that each resource had at the base."""

    def marked(self, judgement: Judgement) -> Judgement:
        """The judgement with `introduced` set."""

    def accounted(self, entries: Collection[Unchecked]) -> list[Unchecked]:
        """The entries of a run and of the change, each marked with whether the change touches it."""


class Analysis(Findings, eq=False, kw_only=True, dict=True):
    request: Request
    config: Config
    rules: Sequence[Rule]
    inputs: Inputs
    unedited: Mapping[int, OpenRoot]
    """The roots before any fix was tried on them."""
    file_manifests: list[Manifest]
    problems: list[InputError]
    unchecked: list[Unchecked]
    comparison: BaseRevision | None
    weakenings: Callable[[FilteredFindings], list[Judgement]] | None = None
    """With `--base`, finds what the change hides by editing the settings. It takes what is still reported."""

    def again(
        self, inputs: Inputs, reusable: Mapping[int, OpenRoot], unedited: Mapping[int, OpenRoot] | None = None
    ) -> Analysis:
        """The same check of other inputs. The `reusable` roots are not evaluated again."""
        earlier = EarlierPass(reusable=reusable, unedited=unedited or {})
        request = replace(self.request, progress=None)
        return run_stages(request, self.config, self.rules, inputs, earlier, self.comparison)

    def with_edits(self, texts: Mapping[Path, str]) -> Analysis:
        """The same check, as if the files had this text. A root that reads none of them is not evaluated again."""
        inputs = self.inputs.with_edits(texts)
        readers = self.readers_of(texts)
        others = {position: root for position, root in self.roots.items() if position not in readers}
        return self.again(inputs, others, self.unedited)

    def restricted(self, positions: Collection[int], manifest_files: Collection[Path]) -> Analysis:
        """The same check of only some targets and manifest files. The targets keep their positions."""
        kept = {position: self.roots[position] for position in positions}
        targets = [target if position in kept else Target(None) for position, target in enumerate(self.inputs.targets)]
        named = {path: self.inputs.manifest_files[path] for path in manifest_files}
        return self.again(replace(self.inputs, targets=targets, manifest_files=named), kept, self.unedited)

    def readers_of(self, paths: Collection[Path]) -> set[int]:
        """The positions of the roots that read some files."""
        asked_for = self.inputs.as_requested(paths)
        return {position for position, root in self.roots.items() if not root.reads.isdisjoint(asked_for)}

    @property
    def fail_on(self) -> Severity:
        return self.request.fail_on or self.config.fail_on or "error"

    @property
    def fail_on_unchecked(self) -> bool:
        return self.request.fail_on_unchecked or self.config.fail_on_unchecked

    @property
    def eks_subjects(self) -> list[Subject]:
        return [subject for section in ("clusters", "nodes", "workloads") for subject in self.model[section]]

    @property
    def is_empty(self) -> bool:
        return not (self.inputs.targets or self.file_manifests or self.unchecked or self.assessment.removed)

    @cached_property
    def selection(self) -> EnvironmentSelection:
        return EnvironmentSelection(self.request.environment, self.inputs.targets)

    @cached_property
    def guesses(self) -> Guesses:
        return Guesses(self.inputs.targets)

    @cached_property
    def graphs(self) -> dict[int, TerraformGraph]:
        return {position: root.graph for position, root in self.roots.items()}

    @cached_property
    def verdict_of(self) -> dict[Subject, Verdict]:
        return dict(zip(self.model["nodes"], self.assessment.verdicts, strict=True))

    @cached_property
    def workload_of(self) -> dict[Subject, Workload]:
        return dict(zip(self.model["workloads"], self.assessment.survey.workloads, strict=True))


def relevant_types(rules: Sequence[Rule]) -> frozenset[str]:
    """The resource types that can affect a verdict or a rule."""
    return RESOURCE_TYPES.union(NODE_TYPES, CARRIERS, ["aws_launch_template"], resource_types_of(rules))


def run_stages(
    request: Request,
    config: Config,
    rules: Sequence[Rule],
    inputs: Inputs,
    earlier: EarlierPass,
    comparison: BaseRevision | None = None,
) -> Analysis:
    log, repository = inputs.log.copy(), Repository(inputs.files)
    context = RunContext(
        repository=repository,
        config=config,
        stated=StatedClusters(config, inputs.files),
        rules=rules,
        past=comparison.past if comparison else None,
        survey_at_base=comparison.then.assessment.survey if comparison else None,
        observations=inputs.observations,
        environment=request.environment,
        unused_modules={each.root.directory for each in inputs.targets if each.root and each.root.is_unused_module},
    )
    roots = open_roots(inputs, earlier, log, request.progress, comparison.with_before if comparison else None)
    manifests = read_manifest_files(inputs, roots.values(), context, log, render=request.render)
    found = find(roots, manifests, context, log)
    judgements = list(map(Guesses(inputs.targets).marked, found.judgements))
    judgements = Environments(inputs.targets, found.model).with_baseline_names(judgements)
    if comparison:
        judgements = list(map(comparison.marked, judgements))
        log.unchecked += swapped_user_data(found.assessment)
    log.unchecked += found.assessment.infrastructure.unchecked
    log.unchecked += _unjudged([root.graph for root in found.roots.values()], found.assessment.nodes, rules)
    log.problems += found.assessment.infrastructure.problems
    return Analysis(
        **asdict(replace(found, judgements=judgements)),
        request=request,
        config=config,
        rules=rules,
        inputs=inputs,
        unedited=earlier.unedited or found.roots,
        file_manifests=manifests,
        problems=log.problems,
        unchecked=comparison.accounted(log.unchecked) if comparison else log.unchecked,
        comparison=comparison,
    )


def _unjudged(graphs: Sequence[TerraformGraph], nodes: Sequence[NodeSource], rules: Sequence[Rule]) -> list[Unchecked]:
    found = list(unreadable_user_data(nodes))
    for graph in (graph for graph in graphs if graph.plan):
        found += (replace(gap, environment=graph.environment) for gap in graph.unchecked(()))
    if sources := [graph.source for graph in graphs if graph.source and not graph.plan]:
        from checker.engine.accounting.declarations import unjudged_declarations  # only source needs it

        found += unjudged_declarations(sources, nodes, resource_types_of(rules))
    return found
