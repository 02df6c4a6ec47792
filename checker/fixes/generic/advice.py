"""The title, costs and snippet of a check's cure, or of the arguments that a policy sets."""

from __future__ import annotations

from checker.edits.values import Code, NewValue, inline, merge_all, nest, yaml
from checker.eks.faults import Cure
from checker.eks.verdicts import Assessment
from checker.fixes.intents import MANIFEST, SUCCESSION, TEMPLATE_VERSION, USER_DATA, WORKLOAD_SETTINGS, Intent
from checker.fixes.nodes.snippets import REPLACES
from checker.fixes.proposals import FixCase, Proposal, hcl_snippet, no_node_impact
from checker.kubernetes.values import steps


def edit(assessment: Assessment, case: FixCase) -> Proposal | None:
    if (cure := case.cure) is None:
        return None
    impact, costs = no_node_impact(case), list(cure.costs)
    if (node := case.node) and node.change != "new":
        if cure.replaces_group:
            impact = REPLACES if cure.rolls_nodes else f"{REPLACES}, if that exists"
        elif cure.rolls_nodes:
            impact, costs = node.traits.roll_out_impact, [node.traits.roll_out, *costs]
    return Proposal(
        title=cure.title,
        impact=impact,
        costs=costs,
        snippet=_snippet(cure),
        language="yaml" if cure.manifest or cure.chart_value else "hcl",
        intent=_intent(cure),
    )


def value_of(cure: Cure) -> NewValue:
    value: NewValue = Code(cure.code) if cure.code else cure.value
    return value


def _snippet(cure: Cure) -> str:
    if cure.chart_value or (cure.manifest and cure.path):
        return yaml(nest(cure.path or steps(cure.chart_value), cure.value))
    entries = nest(cure.path, value_of(cure), blocks=True) if cure.path else None
    return hcl_snippet(entries) if isinstance(entries, dict) else f"# {cure.title}\n"


def _intent(cure: Cure) -> Intent:
    intent = Intent(cure.changes, cure.inputs, cure.adds) | MANIFEST | TEMPLATE_VERSION
    if cure.resource and cure.path:
        intent |= Intent(changes=(f"{cure.resource.type}.{cure.path[0]}",))
    if cure.resource and cure.module_input:
        moved = (cure.resource.type,)
        intent |= Intent(inputs=cure.module_input[-1:], adds=moved, removes=moved)
    if cure.is_in_user_data:
        intent |= USER_DATA
    if cure.chart_value:
        intent |= WORKLOAD_SETTINGS
    return intent | SUCCESSION if cure.replaces_group else intent


def assign(assessment: Assessment, case: FixCase) -> Proposal | None:
    assignments, resource = case.judgement.rule.assignments, case.resource
    if resource is None or not assignments:
        return None
    entries = merge_all(nest(path, value, blocks=True) for path, value in assignments)
    return Proposal(
        title="set " + ", ".join(f"{path[-1]} = {inline(value)}" for path, value in assignments),
        costs=["Read the next plan for what this replaces."],
        snippet=hcl_snippet(entries),
        intent=Intent(changes=tuple(f"{resource.type}.{path[0]}" for path, _ in assignments)),
    )
