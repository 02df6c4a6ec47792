"""Writes a check's cure, or the arguments that a policy sets, where each value comes from."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from checker.edits.changes import Edit
from checker.edits.operations import Put, Rename
from checker.eks.faults import Cure
from checker.fixes.context import Candidate, FixContext
from checker.fixes.generic.advice import value_of
from checker.fixes.intents import Intent
from checker.fixes.nodes.replacement import succession
from checker.fixes.proposals import FixCase
from checker.fixes.workloads.helm_values import ways_to_set
from checker.terraform.source.slots import Slot

_MOST_PLACES = 4


def edit(context: FixContext, case: FixCase) -> Iterator[Candidate]:
    cure, node = case.cure, case.node
    assert cure is not None
    for way in _ways(context, case, cure):
        order = succession(context, node) if node and cure.rolls_nodes and cure.replaces_group else Candidate([])
        yield replace(way, operations=[*way.operations, *order.operations], more_costs=order.costs)


def _ways(context: FixContext, case: FixCase, cure: Cure) -> Iterator[Candidate]:
    if cure.key:
        yield Candidate([Rename(cure.key, cure.new_name)])
    elif cure.text:
        yield Candidate([Edit(cure.text, cure.value)])
    elif cure.chart_value and case.workload:
        yield from map(Candidate, ways_to_set(context, case.workload, {cure.chart_value: cure.value}))
    else:
        if cure.resource and cure.path and not cure.manifest:
            context.refuse_ignored(cure.graph or case.home, cure.resource, str(cure.path[0]))
        slots = _slots(context, case, cure)
        # The module inputs that lead to the argument may change with it.
        inputs = tuple(str(slot.path[-1]) for slot in slots if slot.path and cure.resource and cure.path)
        yield from (Candidate([Put(slot, value_of(cure))], intent=Intent(inputs=inputs)) for slot in slots)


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
    # An expression is valid only in the resource's own block.
    return [slot for slot in slots if slot.lies_in(site.block)] if cure.code else slots


def assign(context: FixContext, case: FixCase) -> Iterator[Candidate]:
    resource = case.resource
    assert resource is not None
    slots = {path: context.slots(case.graph, resource, path) for path, _ in case.judgement.rule.assignments}
    intent = Intent(inputs=tuple(str(step) for own in slots.values() for slot in own for step in slot.path))
    wrong = [
        (slots[path], value)
        for path, value in case.judgement.rule.assignments
        if resource.values.at(*path).plain() != value
    ]
    if all(own for own, _ in wrong):
        for rank in range(_MOST_PLACES):
            yield Candidate([Put(own[min(rank, len(own) - 1)], value) for own, value in wrong], intent=intent)
