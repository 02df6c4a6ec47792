"""From graphs and manifests to verdicts, and from those to what the rules find."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field

from checker.account.observations import Observations
from checker.config import Config
from checker.eks.facts import resource_subject, subjects
from checker.eks.facts.nodes import removed_subject
from checker.eks.model import BaseNodes, Infrastructure
from checker.eks.verdicts import Assessment, assess
from checker.eks.workloads import Survey
from checker.engine.loading.graphs import OpenRoot
from checker.engine.loading.log import InputLog, as_problem, with_exclude_advice
from checker.graph import Graph, InputError, Resource, Subject
from checker.inputs.files import absolute, repository_of
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.repository import Repository
from checker.policy import Judgement, Rule, judge
from checker.topology.clusters.map import ClusterMap
from checker.topology.clusters.stated import StatedClusters
from checker.topology.clusters.unjudged import kept_apart
from checker.topology.evidence import attach_evidence

if TYPE_CHECKING:
    from checker.terraform.roots import TerraformGraph


class Findings(Struct, eq=False, kw_only=True):
    roots: dict[int, OpenRoot]
    """The roots that could be judged, by position among the targets."""
    clusters: ClusterMap
    assessment: Assessment
    model: dict[str, list[Subject]]
    resources: dict[Subject, tuple[Graph, Resource]]
    """The resources that a rule judges directly."""
    judgements: list[Judgement]


class RunContext(Struct, frozen=True, kw_only=True):
    """What every root is judged with."""

    repository: Repository
    config: Config
    stated: StatedClusters
    rules: Sequence[Rule]
    past: BaseNodes | None = None
    survey_at_base: Survey | None = None
    observations: Observations = field(default_factory=Observations)
    environment: str | None = None
    """The value of `--environment`."""
    unused_modules: Collection[Path] = ()


def find(roots: dict[int, OpenRoot], manifests: Sequence[Manifest], context: RunContext, log: InputLog) -> Findings:
    """Roots are evaluated as they are read, so a fault in one may show only now. The others are still judged."""
    while True:
        try:
            return _judge(roots, manifests, context)
        except (InputError, RecursionError) as error:
            faults = {position: error for position, root in roots.items() if _came_out_of(root.graph, error)}
            faults = faults or _faults_alone(roots, context)
            if not faults:
                raise as_problem(error, ".") from None
        for position, fault in faults.items():
            graph = roots[position].graph
            log.problems.append(with_exclude_advice(as_problem(fault, graph.root), graph.directory, context.config))
        roots = {position: root for position, root in roots.items() if position not in faults}


def _came_out_of(graph: TerraformGraph, error: Exception) -> bool:
    return graph.source is not None and graph.source.evaluation.context.fault is error


def _faults_alone(roots: dict[int, OpenRoot], context: RunContext) -> dict[int, InputError | RecursionError]:
    faults: dict[int, InputError | RecursionError] = {}
    for position, root in roots.items():
        try:
            _judge({position: root}, [], context)
        except (InputError, RecursionError) as error:
            faults[position] = error
    return faults


def _judge(roots: dict[int, OpenRoot], manifests: Sequence[Manifest], context: RunContext) -> Findings:
    config, rules = context.config, context.rules
    infrastructure = Infrastructure(
        graphs=[root.graph for root in roots.values()],
        manifests=[*(manifest for root in roots.values() for manifest in root.applied), *manifests],
        repository=context.repository,
        past=context.past,
        observations=context.observations,
        departing=[manifest for root in roots.values() for manifest in root.departing],
        unused_modules=context.unused_modules,
        assumptions=config.assumptions,
    )
    clusters = ClusterMap(infrastructure, config, context.stated)
    attach_evidence(clusters.infrastructure, clusters, context.environment)
    assessment = assess(clusters.infrastructure, clusters, context.survey_at_base)
    assessment.infrastructure.unchecked += kept_apart(assessment, clusters)
    judged_directly = infrastructure.resources(*resource_types_of(rules))
    resources = {resource_subject(graph, resource): (graph, resource) for graph, resource in judged_directly}
    model = {**subjects(assessment), "resources": list(resources)}
    judgements = judge(rules, model, anchor_of(config))
    # Removed nodes have no settings left, so the other rules skip them.
    downtime_rules = [rule for rule in rules if "destroyed_first" in rule.facts]
    removed = (removed_subject(verdict, assessment) for verdict in assessment.verdicts_on_removed())
    last_nodes = [subject for subject in removed if subject.explain("destroyed_first")]
    judgements += judge(downtime_rules, {"nodes": last_nodes}, anchor_of(config))
    judgements.sort(key=lambda judgement: judgement.rank)
    return Findings(
        roots=roots, clusters=clusters, assessment=assessment, model=model, resources=resources, judgements=judgements
    )


def anchor_of(config: Config) -> Path:
    """The folder to which the roots in fingerprints are relative."""
    here = absolute(".")
    return config.path.parent if config.path else repository_of(here) or here


def resource_types_of(rules: Iterable[Rule]) -> list[str]:
    return sorted({type_name for rule in rules for type_name in rule.resource_types})
