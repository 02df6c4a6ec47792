"""Which node sources an edit in one place would reach."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct

from checker.edits import NoPatchError
from checker.eks.model import NodeSource
from checker.fixes.context import FixContext
from checker.fixes.nodes.conditions import selecting_condition
from checker.terraform.source.slots import Slot

SlotUsers = dict[object, dict[NodeSource, Slot]]
"""By the identity of a slot, the node sources that it may reach, each with its own view of the slot."""
SlotsOf = Callable[[FixContext, NodeSource], Sequence[Slot]]
"""The places for one setting of a node source."""


class EditPlace(Struct, frozen=True):
    slot: Slot
    condition: str = ""
    """What keeps an edit there from the node sources that are not being fixed."""
    is_shared: bool = False


def places(context: FixContext, node: NodeSource, slots: Sequence[Slot], slots_of: SlotsOf) -> Iterator[EditPlace]:
    """First where only this fix's nodes are reached, then the shared slots, then those under a condition.

    A shared slot is tried as it is, since the others may have a value of their own that overrules it.
    """
    users = slot_users(context, node, slots_of)
    shared = [slot for slot in slots if not context.affected.issuperset(users[slot.identity])]
    yield from (EditPlace(slot) for slot in slots if slot not in shared)
    yield from (EditPlace(slot, is_shared=True) for slot in shared)
    for slot in shared:
        key = "condition", slots_of, slot.identity
        if slot.takes_expressions and (condition := context.once(key, partial(_condition, context, users, slot))):
            yield EditPlace(slot, condition, is_shared=True)


def _condition(context: FixContext, users: SlotUsers, slot: Slot) -> str | None:
    frames = {user: own.frame for user, own in users[slot.identity].items() if own.frame}
    chosen = [user for user in frames if user in context.affected]
    return selecting_condition(frames, chosen) if chosen else None


def slot_users(context: FixContext, node: NodeSource, slots_of: SlotsOf, *, always: bool = False) -> SlotUsers:
    """Unless `always` is set, it is empty when all the neighbours are being fixed, so nothing has to be traced."""

    def trace() -> SlotUsers:
        users: SlotUsers = defaultdict(dict)
        neighbours = _neighbours(context, node)
        if not always and context.affected.issuperset(neighbours):
            return users
        for other in neighbours:
            with suppress(NoPatchError):
                for slot in slots_of(context, other):
                    users[slot.identity][other] = slot
        return users

    return context.once((slots_of, node.graph.directory if node.graph else None, always), trace)


def _neighbours(context: FixContext, node: NodeSource) -> list[NodeSource]:
    """The node sources of the same folder in every environment, and those of other roots that use its modules."""
    if node.graph is None:
        return []
    directory = node.graph.directory
    near = [
        other
        for nodes in context.index.nodes_by_graph.values()
        if nodes[0].graph and nodes[0].graph.directory == directory
        for other in nodes
    ]
    blocks = dict.fromkeys(span for other in near if other.resource for span in other.resource.scopes)
    far = (other for block in blocks for other in context.index.nodes_by_own_code[block])
    return list(dict.fromkeys((*near, *far)))
