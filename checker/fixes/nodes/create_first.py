"""The `create-first` strategy, and how each type of group is named. `replacement` writes the edits."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from checker.edits.values import Code, New, NewBlock
from checker.fixes.intents import SUCCESSION
from checker.fixes.proposals import NO_MORE_NODES, Candidate, FixCase, FixContext, Proposal, hcl_snippet, refusing
from checker.graph import Resource

REPLACES = "replaces the group"
WITHOUT_PATCH = (
    "Terraform destroys a group before it creates the next, unless it has create_before_destroy and a name prefix.",
)
"""The cost of a replacement that is shown only as a snippet."""
SUFFIX = "The group's name gains a suffix, so that the old and the new one can exist together."
SPREADS = "Terraform spreads create_before_destroy to what the group depends on, such as its role and its subnets."
BUDGETS = "Terraform creates the new group before it destroys the old. Pods still need disruption budgets."
_NO_DRAIN = "Auto Scaling does not drain the old nodes by itself, so run the Node Termination Handler."


class GroupType(Struct, frozen=True):
    name: str
    """The argument that names it. With `_prefix`, it is the argument for a prefix."""
    longest_prefix: int
    """The longest name, less the 26 characters that the provider adds."""
    size: str
    costs: tuple[str, ...] = ()


GROUP_TYPES = {
    "aws_eks_node_group": GroupType("node_group_name", 63 - 26, "scaling_config"),
    "aws_autoscaling_group": GroupType("name", 255 - 26, "desired_capacity", (_NO_DRAIN,)),
}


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
        context.tracer(node.graph)  # a plan alone ends here, before the code that writes patches is imported
        from checker.fixes.nodes.replacement import reordered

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


def snippet_entries(group: Resource) -> dict[str, New]:
    kind = GROUP_TYPES.get(group.type)
    entries: dict[str, New] = {}
    if kind and kind.name in group.configured:
        name = group.values.at(kind.name)
        entries[f"{kind.name}_prefix"] = prefix_of(name.text if name.text and not name.sensitive else group.name, kind)
    return entries | {"lifecycle": NewBlock({"create_before_destroy": True})}


def prefix_of(name: str, kind: GroupType) -> str:
    return name[: kind.longest_prefix - 1].rstrip("-") + "-"
