"""The strategies that a rule can name."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce

from checker.fixes.identity import identity
from checker.fixes.karpenter import max_pods, toleration
from checker.fixes.launch_template import launch_template, pin
from checker.fixes.operations import Put
from checker.fixes.proposals import Candidate, Case, Proposal, Workshop, hcl_snippet
from checker.fixes.values import New, inline, merged, nest

_MOST_PLACES = 4


def assign(shop: Workshop, case: Case) -> Proposal | None:
    """Sets the attributes that a policy names."""
    assignments, resource = case.judgement.rule.assignments, case.resource
    if resource is None or not assignments:
        return None

    def candidates() -> Iterator[Candidate]:
        wrong = [(path, value) for path, value in assignments if resource.values.at(*path).plain() != value]
        found = [(shop.slots(case.graph, resource, path), value) for path, value in wrong]
        for attempt in range(_MOST_PLACES) if all(slots for slots, _ in found) else ():
            yield Candidate([Put(slots[min(attempt, len(slots) - 1)], value) for slots, value in found])

    empty: New = {}
    entries = reduce(merged, (nest(path, value, blocks=True) for path, value in assignments), empty)
    return Proposal(
        title="set " + ", ".join(f"{path[-1]} = {inline(value)}" for path, value in assignments),
        costs=["Read the next plan for what this replaces."],
        snippet=hcl_snippet(entries if isinstance(entries, dict) else {}),
        candidates=candidates(),
    )


STRATEGIES: dict[str, Callable[[Workshop, Case], Proposal | None]] = {
    "launch-template": launch_template,
    "identity": identity,
    "pin": pin,
    "max-pods": max_pods,
    "toleration": toleration,
    "set": assign,
}


def strategies_for(case: Case) -> Sequence[str]:
    rule = case.judgement.rule
    return (*rule.strategies, *["set"] * bool(rule.assignments))


def preferred_strategy(case: Case) -> str | None:
    """A block that was chosen is respected, and IMDS is not opened on a mere warning."""
    offered, verdict = strategies_for(case), case.verdict
    if verdict and case.judgement.rule.explain == "verdict":
        if verdict.outcome == "blocked-by-default":
            return None
        if verdict.node.imds.hop_limit.chosen and "identity" in offered:
            return "identity"
    return offered[0] if offered else None
