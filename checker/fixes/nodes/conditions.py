"""Finds the nodes and environments that share a piece of code, and a condition that limits an edit to some of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from checker.common.patterns import regex
from checker.edits import NoPatchError
from checker.edits.expressions import operand, parse_code
from checker.edits.operations import Declare, Operation, Put
from checker.edits.values import Code, NewBlock, NewValue, is_one_of
from checker.eks.model import NodeSource
from checker.fixes.context import FixContext
from checker.terraform.addresses import Key
from checker.terraform.source.instance import ModuleInstance
from checker.terraform.source.module import block_name
from checker.terraform.source.slots import Frame, Site, Slot
from checker.terraform.syntax.nodes import (
    Binary,
    Block,
    Call,
    Conditional,
    Expression,
    GetAttribute,
    Literal,
    Splat,
    Tuple,
    dotted_name,
)

AmiTypes = Mapping[NodeSource, str | None]
"""What the `ami_type` expression of some groups gives once the same patch has changed it; None if it is rewritten."""
SlotUsers = dict[object, dict[NodeSource, Slot]]
"""By the identity of a slot, the node sources that it may reach, each with its own view of the slot."""
SlotsOf = Callable[[FixContext, NodeSource], Sequence[Slot]]
"""The places for one setting of a node source."""
_User = TypeVar("_User", bound=Hashable)
"""One of the things that share some code, such as a node source or a release."""

_NAMING_VARIABLE = regex(r"(?:^|_)(?:(env|environment|stage|workspace)|name)$")
_OPPOSITES = {"!=": "==", "==": "!=", ">": "<=", "<": ">=", ">=": "<", "<=": ">"}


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
    written = site.block.body.attributes.get("ami_type")

    def ami_type(node: NodeSource) -> dict[str, Key]:
        return {operand(written.expression): (ami_types or {}).get(node, node.ami_type)} if written else {}

    if found := selecting_condition(frames, chosen, ami_type):
        return found
    other = address_in_context(others[0], chosen[0])
    raise NoPatchError(f"its block also makes {other}, which is not part of this fix")


def address_in_context(other: NodeSource, beside: NodeSource) -> str:
    """Its address, with enough context to tell it from another node source with the same address."""
    if other.environment:
        return f"{other.address} in the environment {other.environment}"
    return other.address if other.root == beside.root else f"{other.address} in {other.root}"


def selecting_condition(
    frames: Mapping[_User, Frame], chosen: Sequence[_User], more: Callable[[_User], dict[str, Key]] = lambda _: {}
) -> str | None:
    """A condition that is true only in the frames of `chosen`. `more` gives further expressions that it may test."""
    if not chosen:
        return None
    others = frames.keys() - set(chosen)
    known = {user: _testable(frame, more(user)) for user, frame in frames.items()}
    tests = {}
    for subject in known[chosen[0]]:
        values = list(dict.fromkeys(known[user].get(subject) for user in chosen))
        if None not in values:
            undecided = {None, *values}
            tests[is_one_of(subject, values)] = {user for user in others if known[user].get(subject) not in undecided}
    needed = []
    while others:
        best = max(tests, key=lambda test: len(tests[test] & others), default=None)
        if best is None or others.isdisjoint(tests[best]):
            return None
        needed.append(best)
        others -= tests[best]
    return " && ".join(needed)


def _testable(frame: Frame, more: dict[str, Key]) -> dict[str, Key]:
    """The expressions that could tell a frame from others, the most readable first. A value is None if unknown."""
    found = dict([frame.selector] if frame.selector else []) | more
    if isinstance(instance := frame.owner, ModuleInstance):
        found["terraform.workspace"] = instance.evaluation.workspace
        matches = filter(None, map(_NAMING_VARIABLE.search, instance.module.variables))
        for match in sorted(matches, key=lambda match: match[1] is None):
            value = instance.variable(match.string)
            is_usable = isinstance(value.data, str) and not value.sensitive
            found.setdefault(f"var.{match.string}", value.text if is_usable else None)
    return found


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
    near = context.index.nodes_by_folder[node.graph.directory]
    blocks = dict.fromkeys(span for other in near if other.resource for span in other.resource.scopes)
    far = (other for block in blocks for other in context.index.nodes_by_own_code[block])
    return list(dict.fromkeys((*near, *far)))


def dynamic_blocks(block: Block, name: str) -> list[Block]:
    return [b for b in block.body.blocks_of("dynamic") if block_name(b) == name and "for_each" in b.body.attributes]


def added_block(site: Site, name: str, entries: Mapping[str, NewValue], condition: str = "") -> Operation:
    """A block for the instances that meet a condition, and that get none from the dynamic blocks of that name."""
    written = dynamic_blocks(site.block, name)
    both = all_hold(condition, lacking(site.block, name))
    if not both:
        return Put(Slot(site.block, (name,), frame=site.frame), NewBlock(entries))
    loop = NewBlock({"for_each": Code(f"{both} ? [1] : []"), "content": NewBlock(entries)}, (name,))
    if written and not site.block.span.file.is_json:
        return Declare(written[-1], "dynamic", loop)
    return Put(Slot(site.block, ("dynamic",), frame=site.frame), loop)


def lacking(block: Block, name: str) -> str:
    """The condition under which the dynamic blocks of a name make nothing; empty if there are none."""
    return all_hold(*(_is_empty(b.body.attributes["for_each"].expression) for b in dynamic_blocks(block, name)))


def _is_empty(loop: Expression) -> str:
    match loop:
        case Conditional(condition=condition, then=Tuple(elements=[]), otherwise=Tuple(elements=[_, *_])):
            return condition.span.text
        case Conditional(condition=condition, then=Tuple(elements=[_, *_]), otherwise=Tuple(elements=[])):
            return _negated(condition)
        case Splat(target=target, steps=[]):
            return f"length({target.span.text}[*]) == 0"
    return f"length({loop.span.text}) == 0"


def _negated(condition: Expression) -> str:
    if isinstance(condition, Binary) and condition.operator in _OPPOSITES:
        return f"{condition.left.span.text} {_OPPOSITES[condition.operator]} {condition.right.span.text}"
    return f"!{condition.span.text}" if isinstance(condition, GetAttribute | Call) else f"!({condition.span.text})"
