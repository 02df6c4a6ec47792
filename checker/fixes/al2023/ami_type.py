"""Sets `ami_type`, on a group or in the arguments of its module, for the groups that move and for no other."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from checker.edits.expressions import operand
from checker.edits.operations import Put
from checker.edits.values import Code, inline
from checker.eks.model import NodeSource
from checker.eks.module_groups import module_group
from checker.eks.nodes.images import family_of
from checker.eks.nodes.running import kept_image
from checker.fixes.al2023.variants import ImageVariant, has_eks_image, variant_of
from checker.fixes.context import FixContext
from checker.fixes.nodes.conditions import selecting_condition, slot_users
from checker.graph import UNSET, Value
from checker.terraform.source.slots import Slot
from checker.terraform.syntax.nodes import Expression

_NAME = "ami_type"


def takes_ami_type(context: FixContext, node: NodeSource) -> bool:
    return has_eks_image(node) or _is_module_argument(context, node)


def _is_module_argument(context: FixContext, node: NodeSource) -> bool:
    """A module may pick the image's path or the format of its user data by a variable of that name."""
    if node.resource is None or node.manifest:
        return False
    instance = context.site(node.graph, node.resource).instance
    if _NAME not in instance.module.variables:
        return False
    return module_group(node) is not None or family_of(instance.variable(_NAME).known_text) == "AL2"


def _present(context: FixContext, node: NodeSource) -> Value:
    if node.resource is None or not takes_ami_type(context, node):
        return UNSET
    if has_eks_image(node):
        return node.resource.values.at(_NAME)
    return context.site(node.graph, node.resource).instance.variable(_NAME)


def successor(context: FixContext, node: NodeSource) -> ImageVariant:
    written = _present(context, node).text or kept_image(node)
    image = node.image_span.text if node.image_span and not has_eks_image(node) else ""
    hints = [word for word in ("-gpu", "-arm64") if word in image]
    return variant_of(node, hints[0] if hints else written.removeprefix("CUSTOM"))


def _slots(context: FixContext, node: NodeSource) -> Sequence[Slot]:
    """Leaves out the literals that are not in effect, such as a default that the group overrules."""
    if node.resource is None or not takes_ami_type(context, node):
        return []
    tracer, site = context.tracer(node.graph), context.site(node.graph, node.resource)
    if has_eks_image(node):
        slots = tracer.slots(site, (_NAME,), merges=True)
    else:
        slots = tracer.variable_slots(site.instance, _NAME, merges=True)
    present = _present(context, node)
    if present.is_unset or not any(slot.is_literal and slot.span == present.span for slot in slots):
        return slots
    return [slot for slot in slots if not slot.is_literal or slot.span == present.span]


def ami_type_edits(context: FixContext, node: NodeSource) -> list[Put]:
    """First where every group that is reached gets the same type, then under conditions."""
    users = slot_users(context, node, _slots, always=True)
    puts = []
    for slot in _slots(context, node):
        reached = users[slot.identity] or {node: slot}
        if value := context.once(
            (_NAME, slot.identity, len(context.affected)), partial(_value, context, slot, reached)
        ):
            puts.append(Put(slot, value))
    return sorted(puts, key=lambda put: isinstance(put.value, Code))


def staying_beside(context: FixContext, node: NodeSource) -> NodeSource | None:
    """A group that is not being moved, and takes its type from the same place."""
    users = slot_users(context, node, _slots, always=True)
    sharing = (user for slot in _slots(context, node) for user in users[slot.identity])
    return next((user for user in sharing if user not in context.affected), None)


def _value(context: FixContext, slot: Slot, reached: dict[NodeSource, Slot]) -> str | Code | None:
    targets = {user: successor(context, user).ami_type for user in reached if user in context.affected}
    if len(targets) == len(reached) and len(set(targets.values())) == 1:
        return next(iter(targets.values()))
    code = _conditional(slot, reached, targets) if slot.takes_expressions else None
    return Code(code) if code else None


def _conditional(slot: Slot, reached: dict[NodeSource, Slot], targets: dict[NodeSource, str]) -> str | None:
    frames = {user: own.frame for user, own in reached.items() if own.frame}
    code = operand(slot.current) if isinstance(slot.current, Expression) else "null"
    for position, target in enumerate(dict.fromkeys(targets.values())):
        chosen = [user for user in frames if targets.get(user) == target]
        condition = selecting_condition(frames, chosen) if chosen else None
        if not condition:
            return None
        code = f"{condition} ? {inline(target)} : {f'({code})' if position else code}"
    return code
