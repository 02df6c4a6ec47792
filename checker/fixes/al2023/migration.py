"""Puts a migration together: the image, the user data, pods' access to IMDS, and the order of replacement."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from checker.edits.changes import NoSoundEditError
from checker.edits.operations import Put
from checker.eks.model import NodeSource
from checker.eks.module_groups import module_group
from checker.eks.nodes.options import Wanted
from checker.eks.verdicts import Verdict
from checker.fixes.al2023.ami_type import has_eks_image, successor
from checker.fixes.al2023.images import Edits, image_edits
from checker.fixes.al2023.obstacles import refuse_obstacles
from checker.fixes.al2023.snippets import snippet
from checker.fixes.bootstrap.translation import to_nodeadm
from checker.fixes.intents import IMAGE, IMDS_OPTIONS, NEW_TEMPLATE, SUCCESSION, USER_DATA
from checker.fixes.nodes import instances
from checker.fixes.nodes.instances import AmiTypes
from checker.fixes.nodes.launch_template import ends_imdsv1, set_options
from checker.fixes.nodes.replacement import REPLACES, Succession, succession
from checker.fixes.nodes.snippets import lacks_template
from checker.fixes.proposals import Candidate, FixCase, FixContext, Proposal, refusing
from checker.fixes.workloads.choice import calling_without_token, needs_token
from checker.graph import InputError

_MOST_WAYS = 3
"""The limit for each of the two parts that can be written in several places."""
_UNSEEN = (
    "AL2023 has cgroup v2 and different packages, which hopcheck cannot check: try your workloads on one group first."
)
_KEEPS_ACCESS = "Hop limit {} keeps IMDS open to pods, as it is today. Checkov's CKV_AWS_341 objects, so skip it here."


class _Parts(Struct, frozen=True):
    images: Sequence[Edits]
    user_data: Candidate


def al2023(context: FixContext, case: FixCase) -> Proposal | None:
    verdict = case.verdict
    if verdict is None or verdict.node.imds.ami_family != "AL2":
        return None
    node = verdict.node
    parts = context.once("migration", lambda: _prepare(context))[node]
    impact = REPLACES if _is_replaced(node) else node.traits.roll_out_impact
    return Proposal(
        title="move these nodes to AL2023",
        impact="" if node.change == "new" else impact,
        snippet=snippet(node, _settings(verdict)),
        language="yaml" if node.manifest else "hcl",
        intent=IMAGE | USER_DATA | IMDS_OPTIONS | NEW_TEMPLATE | SUCCESSION,
        candidates=refusing(parts) if isinstance(parts, str) else _candidates(context, verdict, parts),
    )


def _is_replaced(node: NodeSource) -> bool:
    """Cloud Posse names an image only to call bootstrap.sh. On AL2023 it lets EKS pick one, which takes a new group."""
    group = module_group(node)
    return has_eks_image(node) or bool(group and group.is_cloud_posse and not group.argument("ami_image_id").is_given)


def _prepare(context: FixContext) -> dict[NodeSource, _Parts | str]:
    """For each node source, its edits or the reason why it stays.

    One that stays leaves `context.affected`, so that no edit for another reaches it. That can hold back a further one,
    such as a group with the same user data, so this repeats until none drops out.
    """
    found: dict[NodeSource, _Parts | str] = {}
    verdicts = {verdict.node: verdict for verdict in context.assessment.verdicts if verdict.node in context.affected}
    while True:
        for node in (node for node in verdicts if node in context.affected):
            try:
                refuse_obstacles(context, node)
                if (tokenless := calling_without_token(verdicts[node])) and _ends_imdsv1(verdicts[node]):
                    raise NoSoundEditError(f"{needs_token(tokenless)}, as they are on AL2023")
                found[node] = _Parts(image_edits(context, node)[:_MOST_WAYS], _user_data(context, node))
            except (NoSoundEditError, InputError) as error:
                found[node] = str(error)
        staying = {node for node in context.affected if isinstance(found[node], str)}
        if not staying:
            return found
        context.affected -= staying


def _user_data(context: FixContext, node: NodeSource) -> Candidate:
    group = module_group(node)
    if node.boot.merged_by and not (node.boot.has_user_data or (group and group.may_drop_arguments)):
        return Candidate([])
    translation = to_nodeadm(context, node)
    return Candidate(translation.operations, costs=translation.costs)


def _candidates(context: FixContext, verdict: Verdict, parts: _Parts) -> Iterator[Candidate]:
    """The pairs of a way to set the image and a way to set IMDS, with the best of both first."""
    node, wanted = verdict.node, _settings(verdict)
    # A copy of a shared template would lack the edits to its image and its user data.
    may_copy = has_eks_image(node) and not parts.user_data.operations
    found = []
    refusal: NoSoundEditError | None = None
    for image_rank, image in enumerate(parts.images):
        try:
            ami_types = _ami_types(context, node, image)
            order = succession(context, node, ami_types=ami_types) if _is_replaced(node) else _roll_out(node)
            for imds_rank, imds in enumerate(_imds_edits(context, node, wanted, ami_types, may_copy=may_copy)):
                operations = [*image, *parts.user_data.operations, *imds.operations, *order.operations]
                costs = [*order.costs, *imds.costs, *_imds_costs(verdict, wanted), *parts.user_data.costs, _UNSEEN]
                rank = max(image_rank, imds_rank), abs(image_rank - imds_rank)
                found.append((rank, Candidate(operations, costs=list(dict.fromkeys(costs)))))
        except NoSoundEditError as error:
            refusal = refusal or error
    yield from (candidate for _, candidate in sorted(found, key=lambda pair: pair[0]))
    if refusal:
        raise refusal


def _roll_out(node: NodeSource) -> Succession:
    return Succession(costs=[] if node.change == "new" else [node.traits.roll_out])


def _ami_types(context: FixContext, node: NodeSource, image: Edits) -> AmiTypes:
    """What the group's `ami_type` expression gives after the edit, since a condition may test it."""
    if node.resource is None or not has_eks_image(node):
        return {}
    site = context.site(node.graph, node.resource)
    if not site.block.span.file.owned:
        return {}
    is_rewritten = any(isinstance(edit, Put) and edit.slot.lies_in(site.block) for edit in image)

    def of_block() -> AmiTypes:
        moving = (other for other in instances.siblings(context, site) if other in context.affected)
        return {other: None if is_rewritten else successor(context, other).ami_type for other in moving}

    return context.once(("new AMI types", site.block, is_rewritten), of_block)


def _settings(verdict: Verdict) -> Wanted:
    """What must be written for pods to reach IMDS exactly if they do today. The defaults differ in both directions."""
    today = verdict.node.imds
    future = verdict.node.on_al2023 or today
    if future.values == today.values or today.endpoint.value == "disabled":
        return {}
    if today.pods_reach is False:
        return {} if future.pods_reach is False else {"tokens": "required", "hop_limit": 1}
    hops = future.hop_limit.value
    if today.pods_reach is None or (future.pods_reach and isinstance(hops, int) and hops >= verdict.hops_needed):
        return {}
    if future.tokens.value == "optional" and future.tokens.chosen:
        return {}
    return {"endpoint": "enabled", "tokens": "required", "hop_limit": verdict.hops_needed}


def _imds_edits(
    context: FixContext, node: NodeSource, wanted: Wanted, ami_types: AmiTypes, *, may_copy: bool
) -> list[Candidate]:
    if not wanted:
        return [Candidate([])]
    proposal = set_options(context, node, wanted, node.on_al2023 or node.imds, ami_types)
    ways = (way for way in proposal.candidates if may_copy or not way.copies_template)
    found = list(islice(ways, 1))
    with suppress(NoSoundEditError):
        for way in islice(ways, _MOST_WAYS):
            found.append(way)
    if not found:
        raise NoSoundEditError("AL2023 would change its hop limit, and that cannot be set from your files")
    own_costs = proposal.costs if lacks_template(node) else []  # the migration states its own roll-out
    return [Candidate(way.operations, costs=[*own_costs, *way.more_costs]) for way in found]


def _imds_costs(verdict: Verdict, wanted: Wanted) -> Iterator[str]:
    if wanted and verdict.node.imds.pods_reach:
        yield _KEEPS_ACCESS.format(wanted["hop_limit"])
    if _ends_imdsv1(verdict):
        yield ends_imdsv1(verdict.node)


def _ends_imdsv1(verdict: Verdict) -> bool:
    node = verdict.node
    future = _settings(verdict).get("tokens") or (node.on_al2023 or node.imds).tokens.value
    return node.imds.tokens.value == "optional" and future == "required"
