"""From a request to its analysis: the configuration, the inputs, their environments, and the base revision."""

from __future__ import annotations

import sys
from collections.abc import Collection, Sequence
from functools import partial

from msgspec.structs import replace

from checker.account.observations import Observations
from checker.config import Config
from checker.engine.analysis import Analysis, relevant_types, run_stages
from checker.engine.loading.configuration import check_configuration_fits, configuration
from checker.engine.loading.graphs import EarlierPass, OpenRoot, open_roots
from checker.engine.loading.inputs import Inputs, gather, nothing_found
from checker.engine.loading.log import InputLog
from checker.engine.loading.observed import unused_evidence
from checker.engine.reporting.selection import check_environment_exists
from checker.engine.request import Request
from checker.inputs.files import absolute
from checker.policy import Rule, load_rules
from checker.topology.clusters.roots import in_environments_of_clusters

_RECURSION_LIMIT = 6000
"""A value may pass through hundreds of locals and modules, each a dozen frames deep."""


def analyse(request: Request) -> Analysis:
    """Raises InputError for a fault in the configuration or the rules. Faults in single inputs are collected."""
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


def _of_working_tree(
    request: Request, config: Config, rules: Sequence[Rule], observations: Observations | None = None
) -> Analysis:
    """`observations` replace the files that the request and the configuration name."""
    types = relevant_types(rules)
    if observations is None:
        inputs = gather(request, config, types)
    else:
        inputs = gather(replace(request, observed=()), replace(config, observed=()), types)
        inputs.observations = observations
    for path in request.var_files:
        inputs.files.source(absolute(path))  # report a missing file once, not for each root
    inputs, opened = _in_environments(inputs, request, config, types)
    return run_stages(request, config, rules, inputs, EarlierPass(reusable=opened))


def _in_environments(
    inputs: Inputs, request: Request, config: Config, types: Collection[str]
) -> tuple[Inputs, dict[int, OpenRoot]]:
    """A target for each environment, and the roots that had to be opened to find them all."""
    if not (request.environment or any(target.root for target in inputs.targets)):
        return inputs, {}
    from checker.topology.environments.finder import EnvironmentFinder  # only source has environments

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
    from checker.engine.accounting.weakening import weakenings  # only --base needs these
    from checker.engine.base.comparison import compare, settings_at

    settings = settings_at(ref, now)
    analysis, comparison = compare(ref, now, settings)
    strict = analysis
    if settings.edited:
        request = replace(now.request, progress=None)
        strict = _of_working_tree(request, settings.config, settings.rules, settings.observations)
        strict, comparison = compare(ref, strict, replace(settings, edited=[]))
    analysis.weakenings = partial(weakenings, analysis, strict, comparison, settings)
    return analysis
