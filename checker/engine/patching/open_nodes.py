"""Open nodes have no finding. The steps that close them are asked for by name, and are tried like any other fix."""

from __future__ import annotations

from pathlib import Path

from checker.eks.reasons import explain_verdict
from checker.engine.analysis import Analysis
from checker.engine.selection import Selected
from checker.policy import Judgement, Rule
from checker.policy.query import AnyOf

OPEN_NODES = Rule(
    id="imds-open",
    severity="note",
    title="Pods can use the node role",
    description="",
    enabled=False,
    built_in=True,
    path=Path(),
    span=None,
    sections=("nodes",),
    selects=AnyOf(()),
    facts=frozenset(),
    resource_types=frozenset(),
    requirements=(),
    unknown="pass",
    message=(),
    explain=None,
    escalation=None,
    affects=None,
    strategies=("identity",),
    assignments=(),
)
"""It is in no list of rules, so no check reports it."""


def open_nodes(analysis: Analysis, strategy: str | None) -> list[Judgement]:
    """Each node source on which pods reach IMDS, or may, if the strategy is one of the steps."""
    if strategy not in OPEN_NODES.strategies:
        return []
    selected = Selected(analysis.request.environment, analysis.inputs.targets)
    return [
        Judgement(rule=OPEN_NODES, subject=subject, severity="note", message="", explanation=explain_verdict(verdict))
        for subject, verdict in analysis.verdict_of.items()
        if verdict.node.imds.pods_reach is not False and selected.covers(subject.root, subject.environment)
    ]
