"""The model as rules see it. Each fact is declared once, with its meaning and how to compute it.

The compiler of rules checks names against `FACTS`, and the table in docs/policies.md is generated from it.
"""

from __future__ import annotations

from typing import Any

from checker.community.calls import published_calls
from checker.eks.facts.clusters import CLUSTER_FACTS, cluster_subject
from checker.eks.facts.declarations import Facts
from checker.eks.facts.nodes import NODE_FACTS, node_subject
from checker.eks.facts.terraform import MODULE_FACTS, RESOURCE_FACTS, module_subject, resource_subject
from checker.eks.facts.workloads import WORKLOAD_FACTS, workload_subject
from checker.eks.verdicts import Assessment
from checker.graph import Subject

__all__ = ["FACTS", "resource_subject", "subjects"]

FACTS: dict[str, Facts[Any]] = {
    "clusters": CLUSTER_FACTS,
    "nodes": NODE_FACTS,
    "workloads": WORKLOAD_FACTS,
    "modules": MODULE_FACTS,
    "resources": RESOURCE_FACTS,
}


def subjects(assessment: Assessment) -> dict[str, list[Subject]]:
    """`nodes` and `workloads` are in the order of the assessment's verdicts and workloads."""
    return {
        "clusters": [
            cluster_subject(each, assessment) for each in assessment.clusters.all if each.name or each.resource
        ],
        "nodes": [node_subject(verdict, assessment) for verdict in assessment.verdicts],
        "workloads": [workload_subject(workload, assessment) for workload in assessment.survey.workloads],
        "modules": [module_subject(call, assessment) for call in published_calls(assessment.infrastructure.graphs)],
    }
