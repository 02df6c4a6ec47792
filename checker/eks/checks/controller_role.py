"""A Karpenter class that gives its nodes the role of the controller."""

from __future__ import annotations

from checker.eks.admission import Admissions
from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import Resource, Span
from checker.graph.resource import without_keys

_CONTROLLER_OUTPUTS = {"controller": ("iam_role_name", "node_iam_role_name"), "irsa": ("irsa_name", "role_name")}
"""For each name of the controller's role in the Karpenter submodule: its output, and the node role's output."""


@node_check("cannot_join", "Their role is that of Karpenter's controller.")
def controller_role(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    role = Admissions.of(assessment).role_of(node).resource if node.traits.has_pools else None
    if not (role and role.name in _CONTROLLER_OUTPUTS and role.calls and "modules/karpenter" in role.calls[-1].source):
        return None
    wrong, right = _CONTROLLER_OUTPUTS[role.name]
    written = _only_use(node.resource, role, wrong)
    return Fault(
        severity="error",
        summary="these nodes cannot start: their role is that of Karpenter's controller",
        span=written or node.role.own_span or node.span,
        caption=f"use the module's {right}",
        symptoms=(symptom_text("pass-role"),),
        introduced=node.introduced,
        cure=Cure(title=f"use {right}", text=written, value=right, rolls_nodes=True) if written else None,
    )


def _only_use(manifest: Resource | None, role: Resource, output: str) -> Span | None:
    """Where the resource that applies the class names the output, if it does so once."""
    block = manifest.span if manifest else None
    if not (block and block.file.owned):
        return None
    name = f"module.{without_keys(role.module).rpartition('.')[2]}.{output}"
    uses = [each.span for each in block.file.syntax.references(block) if each.name == name]
    return Span(block.file, uses[0].end - len(output), uses[0].end) if len(uses) == 1 else None
