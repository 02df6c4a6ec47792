"""Replaces a group without an outage: its successor is created first, under a name of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from checker.common.patterns import regex
from checker.edits import NoPatchError
from checker.edits.expressions import operand
from checker.edits.operations import Operation, Put, Remove, Rename, entry_of, slot_of
from checker.edits.values import Code, NewValue
from checker.eks.model import NodeSource
from checker.eks.nodes.running import kept_image
from checker.fixes.context import Candidate, FixContext
from checker.fixes.nodes.conditions import AmiTypes, block_condition, either, replace_condition, siblings
from checker.fixes.nodes.name_users import name_user
from checker.fixes.nodes.snippets import BUDGETS, GROUP_TYPES, SPREADS, SUFFIX, GroupType, may_be_named, prefix_of
from checker.terraform.source.lifecycle import Lifecycle
from checker.terraform.source.slots import Site, Slot
from checker.terraform.syntax.nodes import Conditional, Expression, Literal, Template, walk

_DEFAULT_IMAGE = regex(r"(?i)al2023.x86_64.standard")
"""What a new group gets without `ami_type`."""
_BY_HAND = "To avoid downtime, add the new group under another name, drain the old one, and then remove it."
_SIZE = "The new group starts at the size in your code, so raise that to the present size first."
_OTHERS = "The other groups of this block keep their fixed names, so each needs a prefix before it is next replaced."


class _ObstacleError(NoPatchError):
    """The new group cannot be created before the old one is destroyed."""


def reordered(context: FixContext, node: NodeSource) -> Candidate:
    """Creates the successor first, for a group that the change under review replaces."""
    group = node.resource
    assert group is not None
    site = context.site(node.graph, group)
    if group.type not in GROUP_TYPES:
        raise NoPatchError(f"{group.type} does not take a name prefix")
    replaced = [other for other in _sharing(context, node, site) if _is_replaced(other)]
    return _for_block(context, site, None, _Successor(context, node, site, replaced or [node], {}).first)


def succession(context: FixContext, node: NodeSource, ami_types: AmiTypes | None = None) -> Candidate:
    """The edits and costs to add to a patch that replaces the group, and the other fixed groups of its block."""
    assert node.resource is not None
    if node.change == "new":
        return Candidate([])
    site = context.site(node.graph, node.resource)
    if Lifecycle(site.block).is_set("prevent_destroy"):
        raise NoPatchError("the edit replaces the group, which has prevent_destroy")
    if ami_types is None and (kept := kept_image(node)) and not _DEFAULT_IMAGE.search(kept):
        reason = f"the edit replaces the group, and without ami_type its successor would not run {kept}"
        raise NoPatchError(f"{reason}; write its ami_type first")

    def find() -> Candidate:
        # The lifecycle serves the whole block, so a group that the change itself replaces needs a prefix too.
        renamed = [other for other in _sharing(context, node, site) if other in context.affected or _is_replaced(other)]
        try:
            return _Successor(context, node, site, renamed, ami_types or {}).first()
        except _ObstacleError as obstacle:
            if Lifecycle(site.block).is_set("create_before_destroy"):
                reason = f"create_before_destroy cannot replace a group that has a fixed name, and {obstacle}"
                raise NoPatchError(reason) from None
            cost = f"Terraform destroys the group and then creates it again, since {obstacle}."
            return Candidate([], costs=[cost, _BY_HAND])

    return _for_block(context, site, ami_types, find)


def creating_first(site: Site) -> Put:
    for lifecycle in site.block.body.blocks_of("lifecycle"):
        return Put(slot_of(lifecycle, "create_before_destroy", site.frame), True)
    return Put(Slot(site.block, ("lifecycle", 0, "create_before_destroy"), frame=site.frame), True)


def _for_block(context: FixContext, site: Site, ami_types: AmiTypes | None, find: Callable[[], Candidate]) -> Candidate:
    """The groups of a block share its edits, unless each is edited through the arguments of its module."""
    if not site.block.span.file.owned or (site.instance.caller and "name_prefix" in site.block.span.text):
        return find()
    return context.once((_for_block, site.block, tuple((ami_types or {}).values())), find)


def _sharing(context: FixContext, node: NodeSource, site: Site) -> list[NodeSource]:
    """The groups that an edit of the block reaches. A downloaded module's block is never edited."""
    return siblings(context, site) if site.block.span.file.owned else [node]


def _is_replaced(node: NodeSource) -> bool:
    return node.resource is not None and node.resource.action == "replace"


def _is_renamed_by_module(node: NodeSource, kind: GroupType) -> bool:
    """A published module may end the name with a random word that it draws anew for each successor."""
    if node.resource is None or node.graph is None:
        return False
    parts = filter(None, (node.graph.get(ref.address) for ref in node.resource.values.at(kind.name).refs))
    return any(
        part.type.startswith("random_") and "keepers" in part.configured and part.span and not part.span.file.owned
        for part in parts
    )


class _Successor(Struct, frozen=True):
    context: FixContext
    node: NodeSource
    site: Site
    replaced: Sequence[NodeSource]
    ami_types: AmiTypes

    @property
    def _kind(self) -> GroupType:
        assert self.node.resource is not None
        return GROUP_TYPES[self.node.resource.type]

    def first(self) -> Candidate:
        block = self.site.block
        named = [group for group in self.replaced if self._has_fixed_name(group)]
        for group in named:
            self._check_name(group)
        operations: list[Operation] = []
        costs = [BUDGETS, *self._kind.costs]
        if named:
            operations += self._through_arguments() or self._in_block(named)
            costs.append(SUFFIX)
        if not Lifecycle(block).is_set("create_before_destroy"):
            operations.append(self._lifecycle())
            costs.append(SPREADS)
            if self._keeping_names(named):
                costs.append(_OTHERS)
        if Lifecycle(block).ignores(self._kind.size):
            costs.append(_SIZE)
        return Candidate(operations, costs=costs)

    def _has_fixed_name(self, node: NodeSource) -> bool:
        group = node.resource
        return group is not None and may_be_named(group, self._kind) and not _is_renamed_by_module(node, self._kind)

    def _name(self, node: NodeSource) -> str | None:
        return node.resource.values.at(self._kind.name).text if node.resource else None

    def _keeping_names(self, named: Sequence[NodeSource]) -> list[NodeSource]:
        renamed, others = set(named), siblings(self.context, self.site)
        return [other for other in others if other not in renamed and self._has_fixed_name(other)]

    def _check_name(self, node: NodeSource) -> None:
        if node.traits.is_managed_group and (user := name_user(self.context, node, self._name(node))):
            raise _ObstacleError(f"{user} relies on its name (select by a label of your own instead)")

    def _lifecycle(self) -> Put:
        block, group, graph = self.site.block, self.node.resource, self.node.graph
        assert group is not None and graph is not None
        if not block.span.file.owned:
            raise _ObstacleError("its module does not set create_before_destroy on it")
        for ref in (ref for value in group.values.walk() for ref in value.refs):
            needed = graph.get(ref.address)
            if needed and needed.action == "replace" and not needed.creates_first and "name" in needed.configured:
                raise _ObstacleError(f"create_before_destroy would spread to {needed.address}, which has a fixed name")
        return creating_first(self.site)

    def _through_arguments(self) -> list[Operation]:
        """A module may offer a switch such as `use_name_prefix`, or a `name_prefix` beside `name`."""
        kind, site = self._kind, self.site
        if site.instance.caller is None or not self._has_fixed_name(self.node):
            return []
        if f"{kind.name}_prefix" not in site.block.body.attributes:
            return []
        found = list(islice(self._argument_edits(), 1))
        if found and len(self._name(self.node) or "") >= kind.longest_prefix:
            raise _ObstacleError(f"a prefix holds only {kind.longest_prefix} characters, and its name is longer")
        return found

    def _argument_edits(self) -> Iterator[Operation]:
        tracer, site, name = self.context.tracer(self.node.graph), self.site, self._kind.name
        for slot in tracer.switches(site, name):
            if slot.path and "prefix" in str(slot.path[-1]) and not slot.lies_in(site.block):
                yield Put(slot, True)
        recipients = [slot.holder for slot in tracer.slots(site, (f"{name}_prefix",)) if slot.path == ("name_prefix",)]
        for slot in tracer.slots(site, (name,)):
            entry = entry_of(slot.holder, "name")
            if entry and slot.path == ("name",) and any(holder is slot.holder for holder in recipients):
                yield Rename(entry.span, "name_prefix")

    def _in_block(self, named: Sequence[NodeSource]) -> Iterator[Operation]:
        kind, block, frame = self._kind, self.site.block, self.site.frame
        name, prefix = entry_of(block, kind.name), entry_of(block, f"{kind.name}_prefix")
        if name is None or not block.span.file.owned:
            raise _ObstacleError("its fixed name is set in code that is not yours")
        others = self._keeping_names(named)
        try:
            condition = block_condition(self.context, self.site, named, others, self.ami_types)
        except NoPatchError as error:
            raise _ObstacleError(str(error)) from None
        name_slot, prefix_slot = slot_of(block, kind.name, frame), slot_of(block, f"{kind.name}_prefix", frame)
        if prefix and (earlier := _earlier_condition(name.value, prefix.value)):
            assert isinstance(prefix.value, Conditional)
            if condition:
                both = (*walk(name.value), *walk(prefix.value))
                yield from replace_condition(both, earlier.span.text, either(earlier, condition), frame)
            else:
                yield from (Remove(name.span), Put(prefix_slot, Code(prefix.value.then.span.text)))
        elif prefix and not _is_null(prefix.value):
            raise _ObstacleError(
                f"its block chooses between {kind.name} and a prefix with logic that hopcheck cannot edit"
            )
        elif condition:
            yield Put(name_slot, Code(f"{condition} ? null : {operand(name.value, _code(name.value))}"))
            yield Put(prefix_slot, Code(f"{condition} ? {self._prefix_code(name.value, named)} : null"))
        else:
            if prefix:
                yield Remove(prefix.span)
            yield Rename(name.span, f"{kind.name}_prefix")
            yield Put(name_slot, self._prefix_value(name.value, named))

    def _prefix_value(self, name: Expression, named: Sequence[NodeSource]) -> NewValue:
        if isinstance(name, Literal):
            return prefix_of(str(name.value), self._kind)
        code = self._prefix_code(name, named)
        is_extended = code.startswith(_code(name)[:-1])
        return Code(code, json=f'{name.span.text[:-1]}-"' if name.span.file.is_json and is_extended else "")

    def _prefix_code(self, name: Expression, named: Sequence[NodeSource]) -> str:
        longest, code = self._kind.longest_prefix - 1, _code(name)
        if not all((text := self._name(node)) and len(text) <= longest for node in named):
            prefix = f'"${{substr({code}, 0, {longest})}}-"'
            may_be_null = any(node.resource and self._kind.name not in node.resource.configured for node in named)
            return f"try({prefix}, null)" if may_be_null else prefix
        if isinstance(name, Literal | Template) and code.startswith('"'):
            return f'{code[:-1]}-"'
        return f'"${{{code}}}-"'


def _code(expression: Expression) -> str:
    return expression.span.text.replace('\\"', '"') if expression.span.file.is_json else expression.span.text


def _is_null(expression: Expression) -> bool:
    return isinstance(expression, Literal) and expression.value is None


def _earlier_condition(name: Expression, prefix: Expression) -> Expression | None:
    """The condition under which some instances have a prefix already, as an earlier patch leaves it."""
    if not (isinstance(name, Conditional) and isinstance(prefix, Conditional)):
        return None
    condition = name.condition.span.text
    is_pair = condition == prefix.condition.span.text and _is_null(name.then) and _is_null(prefix.otherwise)
    return name.condition if is_pair else None
