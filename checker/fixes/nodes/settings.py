"""Writes IMDS settings where a node source already has a place for them."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from checker.community.aws_eks import AwsEksGroup
from checker.edits import NoPatchError
from checker.edits.changes import Edit
from checker.edits.expressions import operand
from checker.edits.operations import Operation, Put
from checker.edits.values import Code, NewBlock, NewValue, inline, nest
from checker.eks.model import Imds, NodeSource
from checker.eks.nodes.options import KUBERNETES_NAMES, TERRAFORM_NAMES, Option, Wanted
from checker.fixes.context import Candidate, FixContext
from checker.fixes.nodes.conditions import added_block, dynamic_blocks, selecting_condition, slot_users
from checker.fixes.nodes.snippets import metadata_options
from checker.fixes.nodes.template_use import CONFIGURATION, ec2_users, follow_template, own_copy
from checker.graph import Resource, Span, Value
from checker.terraform.source.module import block_name
from checker.terraform.source.slots import Slot
from checker.terraform.syntax import parse_part
from checker.terraform.syntax.nodes import (
    Block,
    Body,
    Conditional,
    Expression,
    GetAttribute,
    Index,
    Object,
    dotted_name,
    references_to,
    walk,
    walk_body,
)

_UNPINNED = "The nodes now follow the template's latest version, so they also get any other change that they lacked."


class OptionSlots(Struct, frozen=True):
    """The settings to write, and the places where each could go."""

    wanted: Wanted
    slots: Mapping[Option, Sequence[Slot]]
    wrong: Sequence[Option]
    """The options that now have another value than the wanted one."""
    defaulted: Sequence[Option] = ()
    """The wrong options that nothing in the code sets."""

    @property
    def leads(self) -> Sequence[Slot]:
        """The places for the hop limit, or else for the first wrong option. The other options go beside it."""
        if "hop_limit" in self.wanted and ("hop_limit" in self.wrong or not self.wrong):
            return self.slots["hop_limit"]
        return self.slots[self.wrong[0]]

    def puts(self, lead: Slot) -> list[Put]:
        places = {option: self._place(option, lead) for option in self.wanted}
        names = {slot.path[-1] for slot in places.values() if slot and slot.path}
        return [Put(_repeating_all_but(slot, names), self.wanted[option]) for option, slot in places.items() if slot]

    def _place(self, option: Option, lead: Slot) -> Slot | None:
        """A setting that is wrong is written. One that is merely left out is written if it belongs beside `lead`."""
        slots = self.slots[option]
        if lead in slots:
            return lead
        beside = [slot for slot in slots if _is_beside(slot, lead)]
        if option in self.wrong:
            starts_a_map = len(lead.path) > 1
            # Where a default is in effect, any literal is in a map that the group overrules.
            best = beside if starts_a_map or option in self.defaulted else [slot for slot in slots if slot.is_literal]
            return next(iter((*best, *beside, *slots)), None)
        if beside and (beside[0].current is None or len(beside[0].path) > 1):
            return beside[0]
        return None


def _repeating_all_but(slot: Slot, names: Container[object]) -> Slot:
    """A new map repeats the entries of the default that it replaces, except the options that are being set."""
    kept = {name: value for name, value in slot.hidden.entries.items() if name not in names}
    return replace(slot, hidden=Value(kept)) if slot.hidden.entries else slot


def _is_beside(slot: Slot, lead: Slot) -> bool:
    return bool(slot.path) and slot.holder is lead.holder and slot.path[:-1] == lead.path[:-1]


def _option_slots(context: FixContext, node: NodeSource, option: Option) -> list[Slot]:
    if node.manifest:
        return context.manifest_slots(node.manifest, (*node.traits.settings_path, KUBERNETES_NAMES[option]))
    assert node.template is not None
    site = context.site(node.graph, node.template)
    return context.tracer(node.graph).slots(site, ("metadata_options", 0, TERRAFORM_NAMES[option]), merges=True)


def _hop_limit_slots(context: FixContext, node: NodeSource) -> list[Slot]:
    return _option_slots(context, node, "hop_limit") if node.template or node.traits.has_pools else []


def settings_candidates(context: FixContext, node: NodeSource, wanted: Wanted, now: Imds) -> Iterator[Candidate]:
    """`now` are the settings that the nodes get without these edits."""
    if other_user := _other_user(context, node):
        if node.traits.is_managed_group:
            yield from own_copy(context, node, wanted)
        raise NoPatchError(f"{other_user.address} uses the same template, and would change too")
    slots = {option: _option_slots(context, node, option) for option in wanted}
    wrong = [option for option, value in wanted.items() if getattr(now, option).value != value]
    options = OptionSlots(wanted, slots, wrong, [option for option in wrong if getattr(now, option).is_assumed])
    following = follow_template(context, node) if node.template else []
    unpins = following and node.template and node.template.type != CONFIGURATION
    if node.template:
        context.refuse_ignored(node.graph, node.template, "metadata_options")
    idle = _idle_blocks(context, node)

    def candidate(*operations: Operation) -> Candidate:
        return Candidate([*operations, *following], more_costs=[_UNPINNED] if unpins else [])

    # An edit has no effect inside a dynamic block that makes nothing.
    leads = [slot for slot in options.leads if not any(slot.lies_in(block) or _reads_more(block) for block in idle)]

    for flip in _flipped_switches(context, node):
        yield candidate(flip)
    users = slot_users(context, node, _hop_limit_slots)
    shared = [slot for slot in leads if not context.affected.issuperset(users[slot.identity])]
    # A shared slot is tried without a condition too, since its other users may have values of their own.
    for slot in sorted(leads, key=shared.__contains__):
        yield candidate(*options.puts(slot))
    for slot in (slot for slot in shared if slot.takes_expressions):
        condition = context.once((_condition, slot.identity), partial(_condition, context, users[slot.identity]))
        if condition and (operations := list(_conditional(node, options.puts(slot), condition))):
            yield candidate(*operations)
    if idle:
        for block in _blocks_beside_idle(context, node, wanted):
            yield candidate(block)
    if shared and node.template and node.traits.is_managed_group:
        yield from own_copy(context, node, wanted)


def _condition(context: FixContext, users: Mapping[NodeSource, Slot]) -> str | None:
    frames = {user: own.frame for user, own in users.items() if own.frame}
    return selecting_condition(frames, [user for user in frames if user in context.affected])


def _other_user(context: FixContext, node: NodeSource) -> Resource | None:
    """A group or instance that uses the template and is not a node source. No verdict would show a change to it."""
    groups = (user for user in ec2_users(node) if user.action != "delete")
    return next((user for user in groups if user.span not in context.index.nodes_by_block), None)


def _idle_blocks(context: FixContext, node: NodeSource) -> list[Block]:
    """The user's dynamic `metadata_options`, when they make no block for this template."""
    if node.template is None or node.template.values.at("metadata_options").is_given:
        return []
    block = context.site(node.graph, node.template).block
    return dynamic_blocks(block, "metadata_options") if block.span.file.owned else []


def _reads_more(dynamic: Block) -> bool:
    """Whether it would fail on an object that holds only the three options."""
    arguments = (item for content in dynamic.body.blocks_of("content") for item in content.body.attributes.values())
    others = (item.expression for item in arguments if item.name not in TERRAFORM_NAMES.values())
    return any(isinstance(expression, GetAttribute | Index) for expression in others)


def _blocks_beside_idle(context: FixContext, node: NodeSource, wanted: Wanted) -> Iterator[Operation]:
    assert node.template is not None
    site, entries = context.site(node.graph, node.template), metadata_options(wanted)
    yield added_block(site, "metadata_options", entries)
    frames = {
        other: context.site(other.graph, other.template).frame
        for other in context.index.nodes
        if other.template and other.template.span == node.template.span
    }
    if condition := selecting_condition(frames, [other for other in frames if other in context.affected]):
        yield added_block(site, "metadata_options", entries, condition)


def _flipped_switches(context: FixContext, node: NodeSource) -> Iterator[Put]:
    """Sets a boolean variable the other way, where it serves the template's metadata options and nothing else."""
    if node.template is None:
        return
    site = context.site(node.graph, node.template)
    blocks = [block for block in site.block.body.blocks if block_name(block) == "metadata_options"]
    options = Body({}, [block for block in blocks if block.span.file.owned])
    for name in dict.fromkeys(_condition_variables(options)):
        files = map(parse_part, site.instance.module.texts.values())
        in_module = sum(len(references_to(body, f"var.{name}")) for body in files)
        in_options = len(references_to(options, f"var.{name}"))
        value = site.instance.variable(name).data
        if isinstance(value, bool) and in_module == in_options:
            slots = context.tracer(node.graph).variable_slots(site.instance, name)
            if slots and (slots[0].current is None or slots[0].is_literal):
                yield Put(slots[0], not value)


def _condition_variables(body: Body) -> Iterator[str]:
    """The variables that end a condition, as in `var.strict ? 1 : 2` or `!var.strict ? 2 : 1`."""
    for condition in (each.condition for each in walk_body(body, "var.") if isinstance(each, Conditional)):
        for last in (each for each in walk(condition) if each.span.end == condition.span.end):
            if isinstance(last, GetAttribute) and dotted_name(last.target) == "var":
                yield last.name


def _conditional(node: NodeSource, plain: Sequence[Put], condition: str) -> Iterator[Operation]:
    """The same settings for some instances only."""
    first = plain[0].slot
    if len(first.path) > 1 and first.holder is not None:
        entries: dict[str, NewValue] = {
            str(put.slot.path[-1]): put.value for put in plain if _is_beside(put.slot, first)
        }
        if isinstance(first.holder, Block) and isinstance(first.path[1], int):
            loop: dict[str, NewValue] = {"for_each": Code(f"{condition} ? [1] : []"), "content": NewBlock(entries)}
            yield Put(replace(first, path=("dynamic",)), NewBlock(loop, (str(first.path[0]),)))
        elif not _refuses_null(node):
            yield Put(replace(first, path=first.path[:-1]), Code(f"{condition} ? {inline(entries)} : null"))
        elif isinstance(first.holder, Object):
            repeated = {name: value.plain() for name, value in first.hidden.entries.items()}
            added = inline(nest(first.path[:-1], repeated | entries))
            span = first.holder.span
            yield Edit(Span(span.file, span.start, span.start), "merge(")
            yield Edit(Span(span.file, span.end, span.end), f", {condition} ? {added} : {{}})")
        return
    for put in plain:
        current = put.slot.current
        otherwise = operand(current) if isinstance(current, Expression) else "null"
        yield Put(put.slot, Code(f"{condition} ? {inline(put.value)} : {otherwise}"))


def _refuses_null(node: NodeSource) -> bool:
    """Before version 21, the community module takes the length of `metadata_options`, so null fails the plan."""
    group = node.module_group
    return isinstance(group, AwsEksGroup) and group.major < 21
