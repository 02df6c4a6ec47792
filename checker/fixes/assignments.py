"""The `set` strategy: sets the arguments that a policy names."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import reduce

from checker.edits.changes import NoSoundEditError
from checker.edits.operations import Put
from checker.edits.values import NewValue, inline, merged, nest
from checker.fixes.intents import Intent
from checker.fixes.proposals import Candidate, FixCase, FixContext, Proposal, hcl_snippet
from checker.graph import InputError, Resource

_MOST_PLACES = 4


def assign(context: FixContext, case: FixCase) -> Proposal | None:
    assignments, resource = case.judgement.rule.assignments, case.resource
    if resource is None or not assignments:
        return None

    def candidates() -> Iterator[Candidate]:
        wrong = [(path, value) for path, value in assignments if resource.values.at(*path).plain() != value]
        found = [(context.slots(case.graph, resource, path), value) for path, value in wrong]
        if not all(slots for slots, _ in found):
            return
        for attempt in range(_MOST_PLACES):
            yield Candidate([Put(slots[min(attempt, len(slots) - 1)], value) for slots, value in found])

    empty: NewValue = {}
    entries = reduce(merged, (nest(path, value, blocks=True) for path, value in assignments), empty)
    return Proposal(
        title="set " + ", ".join(f"{path[-1]} = {inline(value)}" for path, value in assignments),
        costs=["Read the next plan for what this replaces."],
        snippet=hcl_snippet(entries if isinstance(entries, dict) else {}),
        intent=_intent(context, case, resource),
        candidates=candidates(),
    )


def _intent(context: FixContext, case: FixCase, resource: Resource) -> Intent:
    """The arguments themselves, and the inputs of a module that lead to them."""
    paths = [path for path, _ in case.judgement.rule.assignments]
    inputs: list[str] = []
    with suppress(NoSoundEditError, InputError):  # the candidates give the reason
        slots = (slot for path in paths for slot in context.slots(case.graph, resource, path))
        inputs = [str(step) for slot in slots for step in slot.path]
    return Intent(changes=tuple(f"{resource.type}.{path[0]}" for path in paths), inputs=tuple(inputs))
