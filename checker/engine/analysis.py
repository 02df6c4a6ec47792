"""One pass from the inputs to the findings, which can be repeated over edited files."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from checker.account.observations import Observations
from checker.config import Config
from checker.eks.nodes import NODE_TYPES
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import RESOURCE_TYPES, Workload
from checker.engine.accounting.declarations import unjudged_declarations
from checker.engine.accounting.user_data import swapped_user_data
from checker.engine.findings import RunContext, find, resource_types_of
from checker.engine.loading.configuration import check_configuration_fits, configuration
from checker.engine.loading.graphs import EarlierPass, OpenRoot, open_roots
from checker.engine.loading.inputs import Inputs, gather, nothing_found
from checker.engine.loading.log import InputLog
from checker.engine.loading.manifests import read_manifest_files
from checker.engine.loading.observed import unused_evidence
from checker.engine.reporting.across_environments import Environments
from checker.engine.reporting.selection import Guesses, check_environment_exists
from checker.engine.request import Request
from checker.graph import Graph, InputError, Resource, Subject, Unchecked
from checker.inputs.files import absolute
from checker.inputs.scanner import TERRAFORM_SUFFIXES
from checker.kubernetes.manifests import CARRIERS, Manifest
from checker.kubernetes.repository import Repository
from checker.policy import Judgement, Rule, load_rules
from checker.result import Severity
from checker.topology.clusters.map import ClusterMap
from checker.topology.clusters.roots import in_environments_of_clusters
from checker.topology.clusters.stated import StatedClusters
from checker.topology.targets import Target

if TYPE_CHECKING:
    from checker.engine.base.comparison import BaseComparison
    from checker.terraform.roots import TerraformGraph

_RECURSION_LIMIT = 6000
"""A value may pass through hundreds of locals and modules, each a dozen frames deep."""


class Analysis(Struct, eq=False, kw_only=True, dict=True):
    request: Request
    config: Config
    rules: Sequence[Rule]
    inputs: Inputs
    roots: dict[int, OpenRoot]
    """By position among the targets."""
    unedited: Mapping[int, OpenRoot]
    """The same roots before any fix was tried on them."""
    file_manifests: list[Manifest]
    clusters: ClusterMap
    assessment: Assessment
    model: dict[str, list[Subject]]
    resources: dict[Subject, tuple[Graph, Resource]]
    judgements: list[Judgement]
    problems: list[InputError]
    unchecked: list[Unchecked]
    comparison: BaseComparison | None
    """With `--base`, what the base revision had."""
    with_base_settings: Analysis | None = None
    """Where the change edits the configuration or a policy, the same files judged without those edits."""

    def again(
        self, inputs: Inputs, reusable: Mapping[int, OpenRoot], unedited: Mapping[int, OpenRoot] | None = None
    ) -> Analysis:
        """The same check of other inputs. The `reusable` roots are taken as they are."""
        earlier = EarlierPass(reusable=reusable, unedited=unedited or {})
        request = replace(self.request, progress=None)
        return run_stages(request, self.config, self.rules, inputs, earlier, self.comparison)

    def with_edits(self, texts: Mapping[Path, str]) -> Analysis:
        """The same check, as if the files had this text. A root that reads none of them is not evaluated again."""
        files = self.inputs.files.with_edits(texts)
        inputs = replace(self.inputs, files=files, modules=self.inputs.modules.over(files))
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
        asked_for = self.inputs.files.with_links(paths)
        # A module is read once for all roots, so most of them have only asked for its folder.
        asked_for |= {path.parent for path in asked_for if path.name.endswith(TERRAFORM_SUFFIXES)}
        return {position for position, root in self.roots.items() if not root.reads.isdisjoint(asked_for)}

    @property
    def fail_on(self) -> Severity:
        return self.request.fail_on or self.config.fail_on or "error"

    @property
    def fail_on_unchecked(self) -> bool:
        return self.request.fail_on_unchecked or self.config.fail_on_unchecked

    @property
    def resource_types(self) -> frozenset[str]:
        return _resource_types(self.rules)

    @property
    def subjects_of_eks(self) -> list[Subject]:
        return [subject for section in ("clusters", "nodes", "workloads") for subject in self.model[section]]

    @property
    def is_empty(self) -> bool:
        return not (self.inputs.targets or self.file_manifests or self.unchecked or self.assessment.removed)

    @cached_property
    def graphs(self) -> dict[int, TerraformGraph]:
        return {position: root.graph for position, root in self.roots.items()}

    @cached_property
    def verdict_of(self) -> dict[Subject, Verdict]:
        return dict(zip(self.model["nodes"], self.assessment.verdicts, strict=True))

    @cached_property
    def workload_of(self) -> dict[Subject, Workload]:
        return dict(zip(self.model["workloads"], self.assessment.survey.workloads, strict=True))


def analyse(request: Request) -> Analysis:
    """Raises InputError for a fault in the configuration or the rules. Those of single inputs are collected."""
    config = configuration(request)
    rules = load_rules(config, [absolute(folder) for folder in request.policies])
    analysis = analyse_with(request, config, rules)
    log = InputLog(analysis.problems, analysis.unchecked)
    if analysis.inputs.observations:
        log.unchecked += unused_evidence(analysis.assessment)
    check_configuration_fits(request, config, analysis.inputs.targets, analysis.clusters, log)
    return analysis


def analyse_with(request: Request, config: Config, rules: Sequence[Rule]) -> Analysis:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    analysis = _of_working_tree(request, config, rules)
    check_environment_exists(request.environment, analysis.inputs.targets)
    if request.base:
        analysis = _compared_with_base(request.base, analysis)
    if analysis.is_empty and not analysis.problems:
        analysis.problems.append(nothing_found(request.paths))
    return analysis


def _resource_types(rules: Sequence[Rule]) -> frozenset[str]:
    """Those that bear on a verdict."""
    return RESOURCE_TYPES.union(NODE_TYPES, CARRIERS, ["aws_launch_template"], resource_types_of(rules))


def _of_working_tree(
    request: Request, config: Config, rules: Sequence[Rule], observations: Observations | None = None
) -> Analysis:
    """`observations` take the place of the files that the request and the configuration name."""
    types = _resource_types(rules)
    if observations is None:
        inputs = gather(request, config, types)
    else:
        inputs = gather(replace(request, observed=()), replace(config, observed=()), types)
        inputs.observations = observations
    for path in request.var_files:
        inputs.files.source(absolute(path))  # a missing one is one fault, and not one for each root
    inputs, opened = _in_environments(inputs, request, config, types)
    return run_stages(request, config, rules, inputs, EarlierPass(reusable=opened))


def _in_environments(
    inputs: Inputs, request: Request, config: Config, types: Collection[str]
) -> tuple[Inputs, dict[int, OpenRoot]]:
    """A target for each environment, and the roots that had to be opened to find them all."""
    if not (request.environment or any(target.root for target in inputs.targets)):
        return inputs, {}
    from checker.topology.environments.finder import EnvironmentFinder  # a plan alone has no variable files

    finder = EnvironmentFinder(inputs.modules, config, request.environment_flags, types)
    inputs = replace(inputs, targets=finder.assign(inputs.targets))
    opened: dict[int, OpenRoot] = {}
    if any(target.environment for target in inputs.targets):
        opened = open_roots(inputs, EarlierPass(), InputLog(), request.progress)
    graphs = {position: root.graph for position, root in opened.items()}
    targets = finder.complete(in_environments_of_clusters(inputs.targets, graphs, inputs.files, config))
    inputs.log.unchecked += finder.unchecked
    kept = {position: root for position, root in opened.items() if targets[position] is inputs.targets[position]}
    return replace(inputs, targets=targets), kept


def _compared_with_base(ref: str, now: Analysis) -> Analysis:
    from checker.engine.base import comparison  # its imports are slow

    settings = comparison.settings_at(ref, now)
    compared = comparison.compare(ref, now, settings)
    if settings.edited:
        strict = _of_working_tree(
            replace(now.request, progress=None), settings.config, settings.rules, settings.observations
        )
        compared.with_base_settings = comparison.compare(ref, strict, replace(settings, edited=[]))
    return compared


def run_stages(
    request: Request,
    config: Config,
    rules: Sequence[Rule],
    inputs: Inputs,
    earlier: EarlierPass,
    comparison: BaseComparison | None = None,
) -> Analysis:
    log, repository = inputs.log.copy(), Repository(inputs.files)
    around = RunContext(
        repository=repository,
        config=config,
        stated=StatedClusters(config, inputs.files),
        rules=rules,
        past=comparison.past if comparison else None,
        observations=inputs.observations,
        environment=request.environment,
    )
    roots = open_roots(inputs, replace(earlier, at_base=comparison.graphs if comparison else {}), log, request.progress)
    manifests = read_manifest_files(inputs, roots.values(), around, log, render=request.render)
    found = find(roots, manifests, around, log)
    guesses = Guesses(inputs.targets)
    judgements = list(map(guesses.marked, found.judgements))
    judgements = Environments(inputs.targets, found.model).with_baseline_names(judgements)
    if comparison:
        judgements = list(map(comparison.marked, judgements))
        log.unchecked += swapped_user_data(found.assessment, comparison.past)
    log.unchecked += found.assessment.infrastructure.unchecked
    graphs = [root.graph for root in found.roots.values()]
    log.unchecked += unjudged_declarations(graphs, found.assessment.verdicts, resource_types_of(rules))
    log.problems += found.assessment.infrastructure.problems
    return Analysis(
        request=request,
        config=config,
        rules=rules,
        inputs=inputs,
        roots=found.roots,
        unedited=earlier.unedited or found.roots,
        file_manifests=manifests,
        clusters=found.clusters,
        assessment=found.assessment,
        model=found.model,
        resources=found.resources,
        judgements=judgements,
        problems=log.problems,
        unchecked=comparison.accounted(log.unchecked) if comparison else log.unchecked,
        comparison=comparison,
    )
