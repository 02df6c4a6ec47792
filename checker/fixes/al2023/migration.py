"""Puts a migration together: the image, the user data, pods' access to IMDS, and the order of replacement."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from checker.edits import NoPatchError
from checker.edits.operations import Put
from checker.eks.model import NodeSource
from checker.eks.nodes.options import Wanted
from checker.eks.verdicts import Verdict
from checker.eks.versions import since
from checker.fixes.al2023.advice import options_to_keep_access, replaces_group, starts_requiring_tokens, why_not_yet
from checker.fixes.al2023.images import Edits, image_edits, successor
from checker.fixes.al2023.variants import has_eks_image
from checker.fixes.bootstrap.translation import to_nodeadm
from checker.fixes.context import Candidate, FixContext, once_per_context
from checker.fixes.nodes.advice import ends_imdsv1, options_proposal
from checker.fixes.nodes.conditions import AmiTypes, siblings
from checker.fixes.nodes.patches import set_options
from checker.fixes.nodes.replacement import succession
from checker.fixes.proposals import FixCase
from checker.fixes.providers import provider_held_below
from checker.graph import InputError

_MOST_WAYS = 3
"""How many places to try for the image, and how many for the IMDS options."""
_UNTESTED = (
    "AL2023 has cgroup v2 and different packages, which hopcheck cannot check: try your workloads on one group first."
)
_KEEPS_ACCESS = "Hop limit {} keeps IMDS open to pods, as it is today. Checkov's CKV_AWS_341 objects, so skip it here."


class _MigrationEdits(Struct, frozen=True):
    images: Sequence[Edits]
    user_data: Candidate


def al2023(context: FixContext, case: FixCase) -> Iterator[Candidate]:
    """Combines each way to set the image with each way to set the IMDS options, the best first."""
    verdict = case.verdict
    assert verdict is not None
    parts = _prepare(context)[verdict.node]
    if isinstance(parts, str):
        raise NoPatchError(parts)
    node, wanted = verdict.node, options_to_keep_access(verdict)
    roll_out = Candidate([], costs=[] if node.change == "new" else [node.traits.roll_out])
    # A copy of a shared template would lack the edits to its image and its user data.
    may_copy = has_eks_image(node) and not parts.user_data.operations
    found = []
    refusal: NoPatchError | None = None
    for image_rank, image in enumerate(parts.images):
        try:
            ami_types = _ami_types(context, node, image)
            order = succession(context, node, ami_types=ami_types) if replaces_group(node) else roll_out
            for imds_rank, imds in enumerate(_imds_edits(context, node, wanted, ami_types, may_copy=may_copy)):
                operations = [*image, *parts.user_data.operations, *imds.operations, *order.operations]
                costs = [
                    *order.costs,
                    *imds.costs,
                    *_imds_costs(verdict, wanted),
                    *parts.user_data.more_costs,
                    _UNTESTED,
                ]
                rank = max(image_rank, imds_rank), abs(image_rank - imds_rank)
                found.append((rank, Candidate(operations, costs=list(dict.fromkeys(costs)))))
        except NoPatchError as error:
            refusal = refusal or error
    yield from (candidate for _, candidate in sorted(found, key=lambda pair: pair[0]))
    if refusal:
        raise refusal


def _refuse_obstacles(context: FixContext, verdict: Verdict) -> None:
    node, first_provider = verdict.node, since("provider-with-al2023")
    if reason := why_not_yet(verdict):
        raise NoPatchError(reason)
    if node.template:
        context.refuse_ignored(node.graph, node.template, "image_id")
    if node.resource and has_eks_image(node):
        context.refuse_ignored(node.graph, node.resource, "ami_type")
        if held := provider_held_below(context.tracer(node.graph).graph, first_provider):
            raise NoPatchError(f"AL2023 needs AWS provider {first_provider} or later, and {held}")


@once_per_context
def _prepare(context: FixContext) -> dict[NodeSource, _MigrationEdits | str]:
    """For each node source, its edits or the reason why it stays.

    A node source that cannot move leaves `context.affected`, so that no other edit reaches it. That can block another,
    such as a group with the same user data, so this repeats until none drops out.
    """
    found: dict[NodeSource, _MigrationEdits | str] = {}
    verdicts = {verdict.node: verdict for verdict in context.assessment.verdicts if verdict.node in context.affected}
    while True:
        for node in (node for node in verdicts if node in context.affected):
            try:
                _refuse_obstacles(context, verdicts[node])
                found[node] = _MigrationEdits(image_edits(context, node)[:_MOST_WAYS], _user_data(context, node))
            except (NoPatchError, InputError) as error:
                found[node] = str(error)
        staying = {node for node in context.affected if isinstance(found[node], str)}
        if not staying:
            return found
        context.affected -= staying


def _user_data(context: FixContext, node: NodeSource) -> Candidate:
    group = node.module_group
    if node.boot.merged_by and not (node.boot.has_user_data or (group and group.may_drop_arguments)):
        return Candidate([])
    return to_nodeadm(context, node)


def _ami_types(context: FixContext, node: NodeSource, image: Edits) -> AmiTypes:
    """What the group's `ami_type` expression gives after the edit, since a condition may test it."""
    if node.resource is None or not has_eks_image(node):
        return {}
    site = context.site(node.graph, node.resource)
    if not site.block.span.file.owned:
        return {}
    is_rewritten = any(isinstance(edit, Put) and edit.slot.lies_in(site.block) for edit in image)

    def of_block() -> AmiTypes:
        moving = (other for other in siblings(context, site) if other in context.affected)
        return {other: None if is_rewritten else successor(context, other).ami_type for other in moving}

    return context.once(("new AMI types", site.block, is_rewritten), of_block)


def _imds_edits(
    context: FixContext, node: NodeSource, wanted: Wanted, ami_types: AmiTypes, *, may_copy: bool
) -> list[Candidate]:
    if not wanted:
        return [Candidate([])]
    proposal = options_proposal(node, wanted)
    if proposal.refusal:
        raise NoPatchError(proposal.refusal)
    candidates = set_options(context, node, wanted, node.on_al2023 or node.imds, ami_types)
    ways = (way for way in candidates if may_copy or not way.copies_template)
    found = list(islice(ways, 1))
    with suppress(NoPatchError):
        for way in islice(ways, _MOST_WAYS):
            found.append(way)
    if not found:
        raise NoPatchError("AL2023 would change its hop limit, and hopcheck found no place in your files that sets it")
    return [Candidate(way.operations, costs=[*proposal.more_costs, *way.more_costs]) for way in found]


def _imds_costs(verdict: Verdict, wanted: Wanted) -> Iterator[str]:
    if wanted and verdict.node.imds.pods_reach:
        yield _KEEPS_ACCESS.format(wanted["hop_limit"])
    if starts_requiring_tokens(verdict):
        yield ends_imdsv1(verdict.node)
