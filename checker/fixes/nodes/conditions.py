"""Finds the nodes and environments that share a piece of code, and a condition that limits an edit to some of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from msgspec import Struct

from checker.common.patterns import regex
from checker.edits import NoPatchError
from checker.edits.expressions import operand, parse_code
from checker.edits.operations import Put
from checker.edits.values import Code, is_one_of
from checker.eks.model import NodeSource
from checker.fixes.context import FixContext
from checker.terraform.addresses import Key
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.slots import Frame, Site, Slot
from checker.terraform.syntax.nodes import Binary, Call, Expression, Literal, Tuple, dotted_name

AmiTypes = Mapping[NodeSource, str | None]
"""What the `ami_type` expression of some groups gives once the same patch has changed it; None if it is rewritten."""
SlotUsers = dict[object, dict[NodeSource, Slot]]
"""By the identity of a slot, the node sources that it may reach, each with its own view of the slot."""
SlotsOf = Callable[[FixContext, NodeSource], Sequence[Slot]]
"""The places for one setting of a node source."""
_User = TypeVar("_User", bound=Hashable)
"""One of the things that share some code, such as a node source or a release."""
_Discriminator = tuple[str, Callable[[_User], Key]]
"""An expression, and its value for each user of the code; None if that is not known."""

_NAMING_VARIABLE = regex(r"(?:^|_)(?:(env|environment|stage|workspace)|name)$")


def siblings(context: FixContext, site: Site) -> list[NodeSource]:
    """Every node source that the block makes, in any root."""
    return context.index.nodes_by_block[site.block.span]


def block_condition(
    context: FixContext,
    site: Site,
    chosen: Sequence[NodeSource],
    others: Sequence[NodeSource],
    ami_types: AmiTypes | None = None,
) -> str:
    """A condition, valid inside a block, that is true for `chosen` and false for `others`."""
    if not others:
        return ""
    frames = {node: context.site(node.graph, node.resource).frame for node in (*chosen, *others) if node.resource}
    discriminators: list[_Discriminator[NodeSource]] = []
    if written := site.block.body.attributes.get("ami_type"):
        discriminators.append((operand(written.expression), lambda node: (ami_types or {}).get(node, node.ami_type)))
    found = selecting_condition(frames, chosen, discriminators)
    if found is None:
        raise NoPatchError(
            f"its block also makes {address_in_context(others[0], chosen[0])}, which is not part of this fix"
        )
    return found


def address_in_context(other: NodeSource, beside: NodeSource) -> str:
    """Its address, with enough context to tell it from another node source with the same address."""
    if other.environment:
        return f"{other.address} in the environment {other.environment}"
    return other.address if other.root == beside.root else f"{other.address} in {other.root}"


def selecting_condition(
    frames: Mapping[_User, Frame], chosen: Sequence[_User], preferred: Sequence[_Discriminator[_User]] = ()
) -> str | None:
    """A condition that is true only in the frames of `chosen`: one test if that is enough, else several."""
    others = frames.keys() - set(chosen)
    tests = {}
    for subject, value_of in _discriminators(frames, frames[chosen[0]], preferred):
        values = list(dict.fromkeys(map(value_of, chosen)))
        if None not in values:
            undecided = {None, *values}
            tests[is_one_of(subject, values)] = {user for user in others if value_of(user) not in undecided}
    needed = []
    while others:
        best = max(tests, key=lambda test: len(tests[test] & others), default=None)
        if best is None or others.isdisjoint(tests[best]):
            return None
        needed.append(best)
        others -= tests[best]
    return " && ".join(needed)


def _discriminators(
    frames: Mapping[_User, Frame], sample: Frame, more: Sequence[_Discriminator[_User]]
) -> Iterator[_Discriminator[_User]]:
    """The expressions that could tell them apart, the most readable first."""

    def key_of(user: _User) -> Key:
        selector = frames[user].selector
        return selector[1] if selector else None

    def variable(name: str) -> Callable[[_User], Key]:
        def value_of(user: _User) -> Key:
            instance = _instance_of(frames[user])
            value = instance.variable(name) if instance else None
            return value.data if value and isinstance(value.data, str) and not value.sensitive else None

        return value_of

    def workspace(user: _User) -> Key:
        instance = _instance_of(frames[user])
        return instance.evaluation.workspace if instance else None

    if sample.selector:
        yield sample.selector[0], key_of
    yield from more
    if own := _instance_of(sample):
        yield "terraform.workspace", workspace
        matches = filter(None, map(_NAMING_VARIABLE.search, own.module.variables))
        for match in sorted(matches, key=lambda match: match[1] is None):
            yield f"var.{match.string}", variable(match.string)


def _instance_of(frame: Frame) -> ModuleInstance | None:
    return frame.owner if isinstance(frame.owner, ModuleInstance) else None


def either(first: Expression, second: str) -> str:
    """A condition that holds where one of two does. Two tests of one subject become one test."""
    (subject, keys), (other_subject, other_keys) = read_test(first), read_test(parse_code(second))
    if subject and subject == other_subject:
        return is_one_of(subject, list(dict.fromkeys((*keys, *other_keys))))
    return f"{first.span.text} || {second}"


def is_generated(test: Expression) -> bool:
    """Whether a condition has the form that `selecting_condition` and `either` write."""
    if isinstance(test, Binary) and test.operator in ("&&", "||"):
        return is_generated(test.left) and is_generated(test.right)
    return bool(read_test(test)[0]) and not test.span.file.is_json


def read_test(test: Expression) -> tuple[str, list[Key]]:
    """The subject of a test that `is_one_of` writes, and the values that pass it. Empty for any other expression."""
    keys: Sequence[Expression]
    match test:
        case Binary(operator="==", left=subject, right=key):
            keys = [key]
        case Call(name="contains", arguments=(Tuple(elements=keys), subject)):
            pass
        case _:
            return "", []
    values: list[Key] = [key.value for key in keys if isinstance(key, Literal) and isinstance(key.value, str | int)]
    return (dotted_name(subject), values) if len(values) == len(keys) else ("", [])


def replace_condition(within: Iterable[Expression], old: str, new: str, frame: Frame) -> Iterator[Put]:
    return (Put(Slot(None, (), each, frame), Code(new)) for each in within if each.span.text == old)


def all_hold(*conditions: str) -> str:
    given = [condition for condition in conditions if condition]
    if len(given) == 1:
        return given[0]
    return " && ".join(f"({text})" if "||" in text or " ? " in text else text for text in given)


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
