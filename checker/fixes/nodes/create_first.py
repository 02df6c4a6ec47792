"""The `create-first` strategy. `replacement` writes the edits."""

from __future__ import annotations

from collections.abc import Iterator

from checker.edits.values import Code, NewBlock
from checker.fixes.intents import SUCCESSION
from checker.fixes.nodes.replacement import (
    BUDGETS,
    SPREADS,
    SUFFIX,
    reordered,
    snippet_entries,
)
from checker.fixes.proposals import NO_MORE_NODES, Candidate, FixCase, FixContext, Proposal, hcl_snippet, refusing


def create_first(context: FixContext, case: FixCase) -> Proposal | None:
    """The strategy, for a change that replaces the group already."""
    node = case.verdict.node if case.verdict else None
    if node is None or node.resource is None or node.manifest:
        return None
    group = node.resource
    if node.change == "new":
        return Proposal(
            title="remove the old group in a later change",
            snippet="# If only its address changed:\n"
            + hcl_snippet({"moved": NewBlock({"from": Code("OLD_ADDRESS"), "to": Code(group.address)})}),
            candidates=refusing("Terraform does not order two different resources; apply the new one first"),
        )

    def candidates() -> Iterator[Candidate]:
        context.tracer(node.graph)  # a plan without source is refused here
        found = reordered(context, node)
        yield Candidate(found.operations, costs=found.costs)

    return Proposal(
        title="create the new group before the old one is destroyed",
        impact=NO_MORE_NODES,
        costs=(BUDGETS, SUFFIX, SPREADS),
        snippet=hcl_snippet(snippet_entries(group), f"In {group.address}, in the place of a fixed name:"),
        intent=SUCCESSION,
        candidates=candidates(),
    )
