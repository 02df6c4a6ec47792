"""Adds a nested block where a `dynamic` one makes none, as when a null variable feeds it."""

from __future__ import annotations

from collections.abc import Mapping

from checker.edits.operations import Declare, Operation, Put
from checker.edits.values import Code, NewBlock, NewValue
from checker.fixes.nodes.conditions import all_hold
from checker.terraform.source.module import block_name
from checker.terraform.source.slots import Site, Slot
from checker.terraform.syntax.nodes import Binary, Block, Call, Conditional, Expression, GetAttribute, Splat, Tuple

_OPPOSITES = {"!=": "==", "==": "!=", ">": "<=", "<": ">=", ">=": "<", "<=": ">"}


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
