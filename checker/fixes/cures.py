"""The `edit` strategy: writes the cure that a check states as data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from checker.edits.changes import NoSoundEditError
from checker.edits.operations import Operation, Put, Rename, Rewrite
from checker.edits.values import Code, NewValue, nest, yaml_lines
from checker.eks.faults import Cure
from checker.eks.model import NodeSource
from checker.fixes.intents import MANIFEST, SUCCESSION, TEMPLATE_VERSION, USER_DATA, WORKLOAD_SETTINGS, Intent
from checker.fixes.nodes.replacement import REPLACES, succession
from checker.fixes.proposals import Candidate, FixCase, FixContext, Proposal, hcl_snippet, no_node_impact
from checker.fixes.workloads.helm_values import ways_to_set
from checker.graph import InputError
from checker.kubernetes.values import steps
from checker.terraform.source.slots import Slot


def edit(context: FixContext, case: FixCase) -> Proposal | None:
    if (cure := case.cure) is None:
        return None
    node = case.verdict.node if case.verdict else None
    running = node if node and cure.rolls_nodes and node.change != "new" else None

    def candidates() -> Iterator[Candidate]:
        for operations in _ways(context, case, cure):
            yield (
                _with_succession(context, running, operations)
                if running and cure.replaces_group
                else Candidate(operations)
            )

    impact, costs = no_node_impact(case), list(cure.costs)
    if running and not cure.replaces_group:
        impact, costs = running.traits.roll_out_impact, [running.traits.roll_out, *costs]
    elif cure.replaces_group and node and node.change != "new":
        impact = REPLACES if running else f"{REPLACES}, if that exists"
    return Proposal(
        title=cure.title,
        impact=impact,
        costs=costs,
        snippet=_snippet(cure),
        language="yaml" if cure.manifest or cure.chart_value else "hcl",
        intent=_intent(context, case, cure),
        candidates=candidates(),
    )


def _ways(context: FixContext, case: FixCase, cure: Cure) -> Iterator[Sequence[Operation]]:
    if cure.key:
        yield [Rename(cure.key, cure.new_name)]
    elif cure.text:
        yield [Rewrite(cure.text, cure.value)]
    elif cure.chart_value and case.workload:
        yield from ways_to_set(context, case.workload, {cure.chart_value: cure.value})
    else:
        if cure.resource and cure.path and not cure.manifest:
            context.refuse_ignored(cure.graph or case.home, cure.resource, str(cure.path[0]))
        yield from ([Put(slot, _value(cure))] for slot in _slots(context, case, cure))


def _slots(context: FixContext, case: FixCase, cure: Cure) -> list[Slot]:
    if cure.manifest:
        return context.manifest_slots(cure.manifest, cure.path)
    if cure.resource is None or not (cure.path or cure.module_input):
        return []
    graph = cure.graph or case.home
    site = context.site(graph, cure.resource)
    if cure.module_input:
        name, *path = cure.module_input
        return context.tracer(graph).variable_slots(site.instance, name, tuple(path))
    slots = context.tracer(graph).slots(site, cure.path, merges=True)
    # An expression means what it should only beside the resource.
    return [slot for slot in slots if slot.lies_in(site.block)] if cure.code else slots


def _with_succession(context: FixContext, node: NodeSource, operations: Sequence[Operation]) -> Candidate:
    found = succession(context, node)
    return Candidate([*operations, *found.operations], more_costs=found.costs)


def _value(cure: Cure) -> NewValue:
    value: NewValue = Code(cure.code) if cure.code else cure.value
    return value


def _snippet(cure: Cure) -> str:
    if cure.chart_value or (cure.manifest and cure.path):
        return "".join(yaml_lines(nest(cure.path or steps(cure.chart_value), cure.value), ""))
    entries = nest(cure.path, _value(cure), blocks=True) if cure.path else None
    return hcl_snippet(entries) if isinstance(entries, dict) else f"# {cure.title}\n"


def _intent(context: FixContext, case: FixCase, cure: Cure) -> Intent:
    """The cure may change what it lists, the argument itself, and the module inputs that lead to the argument."""
    changes, inputs = list(cure.changes), [*cure.inputs]
    if cure.resource and cure.path:
        changes.append(f"{cure.resource.type}.{cure.path[0]}")
        with suppress(NoSoundEditError, InputError):  # the candidates give the reason
            inputs += (str(step) for slot in _slots(context, case, cure) for step in slot.path[-1:])
    intent = Intent(tuple(changes), tuple(inputs), cure.adds) | MANIFEST | TEMPLATE_VERSION
    if cure.resource and cure.module_input:
        moved = (cure.resource.type,)
        intent |= Intent(inputs=cure.module_input[-1:], adds=moved, removes=moved)
    if cure.is_in_user_data:
        intent |= USER_DATA
    if cure.chart_value:
        intent |= WORKLOAD_SETTINGS
    return intent | SUCCESSION if cure.replaces_group else intent
