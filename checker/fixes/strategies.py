"""Which strategies a finding offers, and which of them is its default."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from msgspec.structs import replace

from checker.common import strategies
from checker.common.strategies import Strategy
from checker.eks.verdicts import Assessment
from checker.fixes.proposals import FixCase, Proposal
from checker.fixes.workloads.choice import is_better_left_closed

_OPENING_IS_A_CHOICE = "This is only a warning, and whether pods should reach IMDS is your choice."
_EDIT = "edit"
"""`edit` handles the faults that state their own cure, and those need no other strategy."""
_CLOSING_IS_A_CHOICE = "Find what makes those calls, and give it a role. Whether to open IMDS again is your choice."
_IN_PLACE = ("tags", "tag", "labels", "taint", "scaling_config", "update_config", "node_repair_config")
"""The arguments of a group that change without new nodes."""


def propose(name: str, assessment: Assessment, case: FixCase) -> Proposal | None:
    """None when the strategy has nothing to do with this finding."""
    proposal: Proposal | None = load(strategies.STRATEGIES[name].advice)(assessment, case)
    return proposal


def load(function: str) -> Any:
    """A strategy's function, from its `module:name`."""
    module, _, name = function.partition(":")
    return getattr(import_module(f"checker.fixes.{module}"), name)


def strategies_for(case: FixCase) -> Sequence[str]:
    return [strategy.name for strategy in _offered(case)]


def _offered(case: FixCase) -> list[Strategy]:
    rule = case.judgement.rule
    if rule.assignments:
        return [strategy for strategy in strategies.STRATEGIES.values() if strategy.is_for_resources]
    if case.cure and _EDIT in rule.strategies:
        return [replace(strategies.STRATEGIES[_EDIT], rolls_nodes=case.cure.rolls_nodes)]
    # The rule's other strategies serve the check that is named after its fact.
    if _EDIT in rule.strategies and case.judgement.explanation.name not in ("", *rule.facts):
        return []
    return [strategies.STRATEGIES[name] for name in rule.strategies if name != _EDIT]


def why_no_default(case: FixCase) -> str:
    """A sentence, when the finding has strategies and each must be asked for by name."""
    offered = _offered(case)
    if offered and all(strategy.only_by_name for strategy in offered):
        return offered[0].only_by_name
    if case.verdict and case.is_about("verdict") and case.verdict.outcome == "blocked-by-default":
        return _OPENING_IS_A_CHOICE
    if case.verdict and case.verdict.outcome == "access-lost" and case.verdict.node.imds.hop_limit.chosen:
        return _CLOSING_IS_A_CHOICE if case.is_about("verdict") else ""
    severity = case.judgement.severity
    if (
        severity != "error"
        and offered
        and all(strategy.rolls_nodes for strategy in offered)
        and _has_running_nodes(case)
    ):
        return f"This is only a {severity}, and its fix rolls the nodes."
    return ""


def _has_running_nodes(case: FixCase) -> bool:
    """Whether an edit would reach running nodes that the change under review does not replace."""
    nodes = [case.verdict.node] if case.verdict else case.nodes
    if case.resource and not case.cure and all(path[0] in _IN_PLACE for path, _ in case.judgement.rule.assignments):
        nodes = [node for node in nodes if node.template is case.resource]  # any edit makes a new version of that
    return any(node.change != "new" and not (node.resource and node.resource.action == "replace") for node in nodes)


def preferred_strategy(case: FixCase) -> str | None:
    """The rule's first strategy, unless another spares running nodes or is the better cure."""
    allowed = [strategy for strategy in _offered(case) if not strategy.only_by_name]
    if not allowed or why_no_default(case):
        return None
    if case.judgement.severity != "error" and _has_running_nodes(case):
        allowed.sort(key=lambda strategy: strategy.rolls_nodes)
    elif case.verdict and case.is_about("verdict") and is_better_left_closed(case.verdict):
        allowed.sort(key=lambda strategy: not strategy.leaves_nodes_closed)
    return allowed[0].name
