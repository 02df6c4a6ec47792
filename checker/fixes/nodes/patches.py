"""The patches for what `advice.py` and `max_pods.py` propose."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from checker.edits import NoPatchError
from checker.edits.operations import Append, Operation, Put
from checker.edits.values import NewValue
from checker.eks.checks.max_pods_mismatch import Mismatch, max_pods_mismatch
from checker.eks.instance_types import allowed_by
from checker.eks.model import Imds, NodeSource, Pool
from checker.eks.nodes.options import Wanted
from checker.fixes.context import Candidate, FixContext
from checker.fixes.nodes.advice import CLOSED, conflicts_replace_group, opening_options, pinned_options
from checker.fixes.nodes.conditions import AmiTypes
from checker.fixes.nodes.conflicts import resolve_conflicts
from checker.fixes.nodes.max_pods import excluding, short_of_addresses
from checker.fixes.nodes.new_template import new_template_candidates
from checker.fixes.nodes.replacement import reordered, succession
from checker.fixes.nodes.settings import settings_candidates
from checker.fixes.nodes.snippets import lacks_template
from checker.fixes.nodes.template_use import follow_template
from checker.fixes.proposals import FixCase
from checker.terraform.source.slots import data_slot, tuple_at


def launch_template(context: FixContext, case: FixCase) -> Iterator[Candidate]:
    assert case.verdict is not None
    node = case.verdict.node
    if case.is_about("template_conflict") and node.conflicts:
        candidates = resolve_conflicts(context, node)
        yield from _successor_first(context, node, candidates) if conflicts_replace_group(node) else candidates
    elif case.is_about("stale_template_version") and node.stale_template:
        yield Candidate(follow_template(context, node))
    else:
        yield from _change_options(context, node, opening_options(case.verdict))


def close(context: FixContext, case: FixCase) -> Iterator[Candidate]:
    assert case.node is not None
    return _change_options(context, case.node, CLOSED)


def pin(context: FixContext, case: FixCase) -> Iterator[Candidate]:
    assert case.node is not None
    return set_options(context, case.node, pinned_options(case.node), case.node.imds)


def create_first(context: FixContext, case: FixCase) -> Iterator[Candidate]:
    assert case.node is not None
    yield reordered(context, case.node)


def _change_options(context: FixContext, node: NodeSource, wanted: Wanted) -> Iterator[Candidate]:
    candidates = set_options(context, node, wanted, node.imds)
    return _successor_first(context, node, candidates) if lacks_template(node) else candidates


def _successor_first(context: FixContext, node: NodeSource, candidates: Iterator[Candidate]) -> Iterator[Candidate]:
    """For edits that replace the group."""
    successor = succession(context, node)
    for each in candidates:
        yield replace(each, operations=[*each.operations, *successor.operations], costs=successor.costs)


def set_options(
    context: FixContext, node: NodeSource, wanted: Wanted, now: Imds, ami_types: AmiTypes | None = None
) -> Iterator[Candidate]:
    """`now` are the present settings. A group that gets its first template is replaced; the caller must handle that."""
    if lacks_template(node):
        yield from new_template_candidates(context, node, wanted, ami_types)
    elif switch := node.traits.closing_switch:
        if slot := data_slot(node.entry, (switch,)):
            yield Candidate([Put(slot, wanted.get("hop_limit") == 1)])
    else:
        yield from settings_candidates(context, node, wanted, now)


def max_pods(context: FixContext, case: FixCase) -> Iterator[Candidate]:
    mismatch = case.verdict and max_pods_mismatch.find(case.verdict, context.assessment)
    assert isinstance(mismatch, Mismatch)
    if mismatch.most_today <= mismatch.fitting:
        for slot in context.manifest_slots(mismatch.holder, mismatch.path):
            yield Candidate([Put(slot, mismatch.fitting)])
        return
    operations: list[Operation] = []
    faulty = short_of_addresses(mismatch, mismatch.written or 0)
    for pool in mismatch.pools:
        kinds = allowed_by(pool.requirements.elements)[0]
        own = [kind for kind in kinds if kind in faulty]
        if len(own) == len(kinds):
            raise NoPatchError(f"every type of {pool.manifest.name} has too few addresses; give it its own class")
        operations += _require(context, pool, excluding(own))
    yield Candidate(operations)


def _require(context: FixContext, pool: Pool, requirements: list[NewValue]) -> list[Operation]:
    written = pool.requirements
    if not requirements:
        return []
    if written.is_unset:
        slots = context.manifest_slots(pool.manifest, (*pool.kubelet_path[:-1], "requirements"))
        return [Put(slot, requirements) for slot in slots[:1]]
    in_hcl = tuple_at(written.span) if written.span else None
    target = written if written.key else in_hcl
    if target is None:
        raise NoPatchError(f"the requirements of {pool.manifest.name} are not written as a list in your files")
    return [Append(target, requirement) for requirement in requirements]
