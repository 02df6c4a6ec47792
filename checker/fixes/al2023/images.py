"""The edits that give a node source an AL2023 image."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from checker.edits import NoPatchError
from checker.edits.changes import Edit
from checker.edits.expressions import operand
from checker.edits.operations import Operation, Put
from checker.edits.values import Code, inline
from checker.eks.model import NodeSource
from checker.eks.nodes.images import family_of, names_behind, why_not_stock
from checker.eks.nodes.running import kept_image
from checker.fixes.al2023.variants import (
    STANDARD,
    ImageVariant,
    check_build,
    has_eks_image,
    renamed,
    renamings,
    variant_of,
)
from checker.fixes.context import FixContext
from checker.fixes.nodes.conditions import address_in_context, selecting_condition, slot_users
from checker.fixes.nodes.template_use import follow_template
from checker.graph import UNSET, Span, Value
from checker.kubernetes.manifests import Manifest
from checker.terraform.source.slots import Slot, Steps, data_slot
from checker.terraform.syntax.nodes import Expression

Edits = Sequence[Operation]
_NAME = "ami_type"


def image_edits(context: FixContext, node: NodeSource) -> list[Edits]:
    """The ways to change the image, the best first."""
    if node.manifest and node.traits.has_pools:
        return [_node_class(context, node, node.manifest)]
    if node.traits.family_field:
        return [_in_entry(node)]
    if node.resource is None or node.traits.settings_path:
        raise NoPatchError("its image is not one that EKS publishes, so it has no AL2023 successor")
    if has_eks_image(node):
        return _with_ami_type(context, node, _release_lookup(context, node))
    if node.template is None:
        raise NoPatchError("its launch template is not declared in this root; edit it where it is declared")
    following = follow_template(context, node)
    if not _takes_ami_type(context, node):
        return [[*_own_image(context, node), *following]]
    ways: list[Edits] = []
    if not any(_is_in_lookup(node, name) for name in _image_names(node)):
        ways = _with_ami_type(context, node, following)[:2]  # a table of paths may follow ami_type by itself
    try:
        return [*ways, *_with_ami_type(context, node, [*_own_image(context, node), *following])]
    except NoPatchError:
        if not ways:
            raise
        return ways


def _is_in_lookup(node: NodeSource, name: Value) -> bool:
    """Whether the user wrote a name in the data source itself or in the template, and not in a table of names."""
    assert node.graph is not None
    blocks = (*node.graph.of_type("data.aws_ssm_parameter"), *node.graph.of_type("data.aws_ami"), node.template)
    written = name.own_span
    return written is not None and any(block and block.span and block.span.covers(written) for block in blocks)


def _image_names(node: NodeSource) -> list[Value]:
    assert node.graph is not None and node.template is not None
    names = names_behind(node.graph, node.template.values.at("image_id"))
    return [name for name in names if family_of(name.known_text) == "AL2"]


def _with_ami_type(context: FixContext, node: NodeSource, others: Edits) -> list[Edits]:
    ways: list[Edits] = [[put, *others] for put in _ami_type_edits(context, node)]
    if not ways:
        other = _staying_beside(context, node)
        served = address_in_context(other, node) if other else "a group"
        raise NoPatchError(
            f"its ami_type also serves {served}, which is not being moved, and no condition can separate the two"
        )
    return ways


def _release_lookup(context: FixContext, node: NodeSource) -> Edits:
    """A group may take its `release_version` from a parameter of its family."""
    assert node.resource is not None and node.graph is not None
    release = node.resource.values.at("release_version")
    if "release_version" not in node.resource.configured:
        return []
    names = [name for name in names_behind(node.graph, release) if name is not release]
    if not names:
        check_build(release.known_text, successor(context, node))
    edits = [edit for name in names if _is_in_lookup(node, name) for edit in _rewritten(node, name)]
    addresses = {ref.address for ref in release.refs}
    if not edits:
        return []
    for other in context.index.nodes_by_graph[node.graph]:
        theirs = other.resource.values.at("release_version").refs if other.resource else ()
        if other not in context.affected and any(ref.address in addresses for ref in theirs):
            return []  # both families have the same releases, so the lookup can serve both until all have moved
    return edits


def _own_image(context: FixContext, node: NodeSource) -> Edits:
    names = _image_names(node)
    if not names and node.launch.image:
        raise NoPatchError("its image is given by id; look up the id of the AL2023 image in your account")
    if not any(name.own_span for name in names):
        raise NoPatchError("its module looks the AL2 image up by itself; upgrade the module")
    if not node.boot.is_stock_image:
        assert node.graph is not None and node.template is not None
        raise NoPatchError(why_not_stock(node.graph, node.template.values.at("image_id")))
    edits = [edit for name in names for edit in _rewritten(node, name)]
    if not edits:
        raise NoPatchError("the name of its image is computed, and must be changed by hand")
    for other in context.assessment.nodes:
        is_shared = other.image_span and any(other.image_span.covers(edit.span) for edit in edits)
        if is_shared and other not in context.affected and other.imds.ami_family == "AL2":
            raise NoPatchError(f"{other.address} takes its image from the same place, so the two must move together")
    return edits


def _rewritten(node: NodeSource, name: Value) -> Iterator[Edit]:
    """Changes the words in place, so that what the name interpolates stays."""
    spans = dict.fromkeys(piece.own_span for piece in name.pieces() if piece.text or not name.parts)
    for span in filter(None, spans):
        for found, new, variant in renamings(node, span.text):
            check_build(name.known_text, variant)
            yield Edit(Span(span.file, span.start + found.start(), span.start + found.end()), new)


def _node_class(context: FixContext, node: NodeSource, manifest: Manifest) -> Edits:
    if manifest.version == "v1alpha1":
        raise NoPatchError("an AWSNodeTemplate cannot name AL2023; upgrade Karpenter first")
    edits: list[Operation] = []
    if node.entry.at("amiFamily").is_given:
        edits.append(_put(context, manifest, ("spec", "amiFamily"), "AL2023"))
    terms = node.entry.at("amiSelectorTerms")
    if terms.is_unknown:
        raise NoPatchError(f"its amiSelectorTerms are unknown: {terms.unknown_reason}")
    for position, term in enumerate(terms.elements):
        key = next((key for key in ("alias", "name", "ssmParameter") if term.at(key).is_given), None)
        name = term.at(key or "")
        if key is None or not (found := list(renamings(node, name.known_text))):
            raise NoPatchError("it selects its images by id, by tags or by a name of your own; choose the new ones")
        check_build(name.known_text, found[0][2])
        if in_place := list(_rewritten(node, name)):
            edits += in_place
        elif name.text:
            edits.append(_put(context, manifest, ("spec", "amiSelectorTerms", position, key), renamed(node, name.text)))
    return edits


def _put(context: FixContext, manifest: Manifest, path: Steps, value: str) -> Put:
    for slot in context.manifest_slots(manifest, path):
        return Put(slot, value)
    raise NoPatchError(f"its {path[-1]} is not written in your files")


def _in_entry(node: NodeSource) -> Edits:
    if node.entry.at("ami").text not in (None, "auto", "auto-ssm"):
        raise NoPatchError("it names its image by id; choose the new one")
    check_build(node.entry.at("releaseVersion").known_text, STANDARD)
    slot = data_slot(node.entry, (node.traits.family_field,))
    if slot is None:
        raise NoPatchError(f"its {node.traits.family_field} is not written in your files")
    return [Put(slot, "AmazonLinux2023")]


def _takes_ami_type(context: FixContext, node: NodeSource) -> bool:
    return has_eks_image(node) or _is_module_argument(context, node)


def _is_module_argument(context: FixContext, node: NodeSource) -> bool:
    """A module may pick the image's path or the format of its user data by a variable of that name."""
    if node.resource is None or node.manifest:
        return False
    instance = context.site(node.graph, node.resource).instance
    if _NAME not in instance.module.variables:
        return False
    return node.module_group is not None or family_of(instance.variable(_NAME).known_text) == "AL2"


def _present(context: FixContext, node: NodeSource) -> Value:
    if node.resource is None or not _takes_ami_type(context, node):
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
    if node.resource is None or not _takes_ami_type(context, node):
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


def _ami_type_edits(context: FixContext, node: NodeSource) -> list[Put]:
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


def _staying_beside(context: FixContext, node: NodeSource) -> NodeSource | None:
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
        condition = selecting_condition(frames, chosen)
        if not condition:
            return None
        code = f"{condition} ? {inline(target)} : {f'({code})' if position else code}"
    return code
