"""Gives a managed group that has no launch template one, and moves its disk size and SSH key there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from checker.edits import NoPatchError
from checker.edits.expressions import copied, loop_source, operand, with_references
from checker.edits.hcl_text import comments_above, moved
from checker.edits.operations import Declare, Operation, Put, Remove, slot_of
from checker.edits.values import Code, NewBlock, NewValue
from checker.eks.model import NodeSource
from checker.eks.nodes.managed import IMAGINED_ARGUMENT
from checker.eks.nodes.options import Wanted
from checker.fixes.context import Candidate, FixContext
from checker.fixes.nodes.conditions import (
    AmiTypes,
    added_block,
    all_hold,
    block_condition,
    dynamic_blocks,
    either,
    is_generated,
    lacking,
    read_test,
    replace_condition,
    siblings,
)
from checker.fixes.nodes.module_template import switched_on
from checker.fixes.nodes.snippets import (
    disk,
    disk_device,
    lacks_template,
    metadata_options,
    template_prefix,
    template_reference,
)
from checker.graph import Resource
from checker.terraform.source.module import block_name
from checker.terraform.source.slots import Site
from checker.terraform.syntax.nodes import (
    Block,
    Body,
    Conditional,
    GetAttribute,
    Literal,
    Template,
    Tuple,
    dotted_name,
    references_to,
    walk,
    walk_body,
)

_TYPE = "aws_launch_template"


def refuse_source_groups(group: Resource) -> None:
    if group.values.block("remote_access").at("source_security_group_ids").is_given:
        raise NoPatchError(
            "source_security_group_ids has no equivalent in a launch template: a security group there takes the place "
            "of the cluster's, so the SSH rule needs writing by hand"
        )


def new_template_candidates(
    context: FixContext, node: NodeSource, wanted: Wanted, ami_types: AmiTypes | None = None
) -> Iterator[Candidate]:
    """A new template replaces the group. The caller adds the edits that create its successor first."""
    group = node.resource
    assert group is not None
    site = context.site(node.graph, group)
    refuse_source_groups(group)
    context.refuse_ignored(node.graph, group, "launch_template")
    is_dynamic = bool(dynamic_blocks(site.block, "launch_template"))
    is_owned = site.block.span.file.owned
    if is_dynamic:
        yield from switched_on(context, node, site, wanted)
    if not is_owned:
        offered = (
            "no argument was found that turns its launch template on" if is_dynamic else "it offers no launch template"
        )
        raise NoPatchError(f"the group is in a downloaded module, and {offered}")
    key = _in_block, site.block, tuple((ami_types or {}).values()), disk_device(node), tuple(wanted.items())
    yield from context.once(key, lambda: list(_in_block(context, node, site, wanted, ami_types)))


def _in_block(
    context: FixContext, node: NodeSource, site: Site, wanted: Wanted, ami_types: AmiTypes | None
) -> Iterator[Candidate]:
    bare = [other for other in siblings(context, site) if lacks_template(other)]
    chosen = [other for other in bare if other in context.affected]
    others = [other for other in bare if other not in context.affected]
    if _follows_ami_type(site, chosen, ami_types or {}):
        yield Candidate([])
        return
    if widened := list(_widened(context, site, chosen, others, ami_types)):
        yield Candidate(widened)
    condition = block_condition(context, site, chosen, others, ami_types)
    yield Candidate(_Addition(context, node, site, condition).operations(wanted))


def _follows_ami_type(site: Site, chosen: Sequence[NodeSource], ami_types: AmiTypes) -> bool:
    """Whether the new AMI types switch a template on by themselves, as after the move of another environment."""
    written, uses = site.block.body.attributes.get("ami_type"), dynamic_blocks(site.block, "launch_template")
    loop = uses[0].body.attributes["for_each"].expression if uses else None
    if not (written and isinstance(loop, Conditional)):
        return False
    subject, types = read_test(loop.condition)
    return subject == written.expression.span.text and all(ami_types.get(node) in types for node in chosen)


def _widened(
    context: FixContext,
    site: Site,
    chosen: Sequence[NodeSource],
    others: Sequence[NodeSource],
    ami_types: AmiTypes | None,
) -> Iterator[Operation]:
    """If an earlier patch gave some groups of a block a template, these groups are added to it."""
    uses = dynamic_blocks(site.block, "launch_template")
    loop = uses[0].body.attributes["for_each"].expression if len(uses) == 1 else None
    if not (isinstance(loop, Conditional) and is_generated(loop.condition)):
        return
    templates = site.instance.module.resources.get(_TYPE, {})
    template = next((each for name, each in templates.items() if references_to(uses[0].body, f"{_TYPE}.{name}")), None)
    if template is None:
        return
    old = loop.condition.span.text
    added = block_condition(context, site, chosen, others, ami_types)
    if not added:  # the last groups are named too, so that every condition stays as it is written
        added = block_condition(
            context, site, chosen, [other for other in siblings(context, site) if not lacks_template(other)]
        )
    new = either(loop.condition, added)
    disk_size = {name: each for name, each in site.block.body.attributes.items() if name == "disk_size"}
    in_group = Body(disk_size, [*uses, *dynamic_blocks(site.block, "remote_access")])
    yield from replace_condition(walk_body(in_group, old), old, new, site.frame)
    yield from replace_condition(walk_body(template.body, ""), _in_loop(old), _in_loop(new), site.frame)


def _in_loop(condition: str) -> str:
    """A condition on `each`, for a `for` over the same collection."""
    return with_references(condition, {"each.key": "key", "each.value": "value"})


def _invalid_imds_arguments(group: Block) -> list[Operation]:
    named = [
        *((a.name, a.span) for a in group.body.attributes.values()),
        *((block_name(b), b.span) for b in group.body.blocks),
    ]
    return [Remove(span) for name, span in named if IMAGINED_ARGUMENT.search(name)]


class _Addition(Struct, frozen=True):
    context: FixContext
    node: NodeSource
    site: Site
    chosen: str
    """The condition that picks the instances that get the template; empty when all do."""

    @property
    def _condition(self) -> str:
        """Groups that get a template from a dynamic block keep that one."""
        return all_hold(self.chosen, lacking(self.site.block, "launch_template"))

    def operations(self, wanted: Wanted) -> list[Operation]:
        block = self.site.block
        name = self.context.free_name(self.site.instance.module, _TYPE, block.labels[1], block)
        entries, index = self._repetition()
        entries |= {name: code for name in ("provider", "region") if (code := copied(block, name))}
        entries["name_prefix"] = self._name_prefix()
        changes = [*self._move_key(entries), *self._move_disk(entries)]
        entries["metadata_options"] = NewBlock(metadata_options(wanted))
        changes += _invalid_imds_arguments(block)
        uses = added_block(self.site, "launch_template", template_reference(f"{_TYPE}.{name}{index}"), self.chosen)
        return [*changes, uses, Declare(block, "resource", NewBlock(entries, (_TYPE, name)))]

    def _name_prefix(self) -> NewValue:
        """Made from the group's name, so that the two are easy to match in the console."""
        attribute, group = self.site.block.body.attributes.get("node_group_name"), self.node.resource
        written = attribute.expression if attribute else None
        if isinstance(written, Literal) and isinstance(written.value, str):
            return template_prefix(written.value)
        if group and "node_group_name" in group.configured and written and not written.span.file.is_json:
            if isinstance(written, GetAttribute):
                return Code(f'"eks-${{{written.span.text}}}-"')
            if isinstance(written, Template) and written.span.text.startswith('"'):
                return Code(f'"eks-{written.span.text[1:-1]}-"')
        return template_prefix(self.site.block.labels[1])

    def _repetition(self) -> tuple[dict[str, NewValue], str]:
        """The template's `count` or `for_each`, and the index by which the group picks its own."""
        block = self.site.block
        if loop := copied(block, "for_each"):
            if self.chosen and "\n" not in loop.text:
                collection = loop_source(operand(block.body.attributes["for_each"].expression, loop.text))
                loop = Code(f"{{ for key, value {collection} : key => value if {_in_loop(self.chosen)} }}")
            return {"for_each": loop}, "[each.key]"
        if count := copied(block, "count"):
            return {"count": count}, "[count.index]"
        return ({"count": Code(f"{self.chosen} ? 1 : 0")}, "[0]") if self.chosen else ({}, "")

    def _move_disk(self, entries: dict[str, NewValue]) -> Iterator[Operation]:
        block = self.site.block
        attribute, size = block.body.attributes.get("disk_size"), copied(block, "disk_size")
        if attribute is None or size is None:
            return
        written = attribute.expression
        if not self._condition:
            entries["block_device_mappings"] = disk(self.node, moved(attribute.span, written.span))
            yield Remove(attribute.span)
            return
        entries["block_device_mappings"] = disk(self.node, size)
        otherwise = operand(written, size.text)
        yield Put(slot_of(block, "disk_size", self.site.frame), Code(f"{self._condition} ? null : {otherwise}"))

    def _move_key(self, entries: dict[str, NewValue]) -> Iterator[Operation]:
        for block in self.site.block.body.blocks:
            if block_name(block) == "remote_access":
                key = ssh_key(block)
                if key is not None:
                    entries["key_name"] = key
                if not self._condition:
                    yield Remove(block.span)
                else:
                    yield from self._keep_for_others(block)

    def _keep_for_others(self, block: Block) -> Iterator[Operation]:
        condition = self._condition
        if loop := block.body.attributes.get("for_each"):
            kept = f"[for value {loop_source(operand(loop.expression))} : value if !({condition})]"
            yield Put(slot_of(block, "for_each", self.site.frame), Code(kept))
            return
        content = {name: moved(item.span, item.expression.span) for name, item in block.body.attributes.items()}
        dynamic: dict[str, NewValue] = {"for_each": Code(f"{condition} ? [] : [1]"), "content": NewBlock(content)}
        yield Declare(block, "dynamic", NewBlock(dynamic, ("remote_access",), comments_above(block.span)[1]))
        yield Remove(block.span)


def ssh_key(remote_access: Block) -> Code | None:
    """The key's expression, with the comments of the block that it leaves."""
    body = remote_access.body
    content = (
        body.blocks_of("content")[0].body if remote_access.kind == "dynamic" and body.blocks_of("content") else body
    )
    if "ec2_ssh_key" not in content.attributes:
        return None
    attribute = content.attributes["ec2_ssh_key"]
    key = moved(attribute.span, attribute.expression.span)
    key = replace(key, above=(*comments_above(remote_access.span)[1], *key.above))
    if content is body or "for_each" not in body.attributes:
        return key
    iterator = body.attributes["iterator"].expression.span.text if "iterator" in body.attributes else "remote_access"
    element, names = f"{iterator}.value", set(map(dotted_name, walk(attribute.expression)))
    if f"{iterator}.key" in names:
        raise NoPatchError("the SSH key is chosen inside a dynamic block")
    loop = body.attributes["for_each"].expression
    if isinstance(loop, Conditional) and isinstance(loop.then, Tuple) and isinstance(loop.otherwise, Tuple):
        sides = [side.elements for side in (loop.then, loop.otherwise)]
        if sorted(map(len, sides)) == [0, 1] and (key.text == element or element not in names):
            then, otherwise = (
                (side[0].span.text if key.text == element else key.text) if side else "null" for side in sides
            )
            return replace(key, text=f"{loop.condition.span.text} ? {then} : {otherwise}", json="")
    value = with_references(key.text, {element: "access"})
    return replace(key, text=f"one([for access {loop_source(operand(loop))} : {value}])", json="")
