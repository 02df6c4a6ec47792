"""The `nodeadm` strategy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import get_args

from checker.common.words import listed
from checker.eks.bootstrap.faults import boot_faults
from checker.eks.bootstrap.model import Effect
from checker.eks.faults import Fault
from checker.eks.model import NodeSource
from checker.eks.module_groups import ModuleGroup, module_group
from checker.fixes.bootstrap.advice import node_config_advice
from checker.fixes.bootstrap.translation import repair
from checker.fixes.intents import IGNORED_INPUTS, USER_DATA
from checker.fixes.proposals import Candidate, FixCase, FixContext, Proposal


def nodeadm(context: FixContext, case: FixCase) -> Proposal | None:
    if case.verdict is None:
        return None
    node, group = case.verdict.node, module_group(case.verdict.node)

    found = boot_faults(node, context.assessment)
    faults = [fault for fault in found if case.is_about(fault.fact)] or found
    is_of_another_check = case.judgement.explanation.name not in ("", *get_args(Effect))
    if not faults or (is_of_another_check and any(map(case.is_about, get_args(Effect)))):
        return None

    def candidates() -> Iterator[Candidate]:
        translation = repair(context, node, faults)
        yield Candidate(translation.operations, more_costs=translation.costs)

    is_new = node.change == "new"
    return Proposal(
        title=_title(node, group, faults),
        impact="" if is_new else node.traits.roll_out_impact,
        costs=[] if is_new else [node.traits.roll_out],
        snippet=_snippet(node, faults),
        language="yaml",
        intent=USER_DATA | IGNORED_INPUTS,
        candidates=candidates(),
    )


def _title(node: NodeSource, group: ModuleGroup | None, faults: Sequence[Fault]) -> str:
    if all(fault.kind == "ignored-argument" for fault in faults):
        return f"make {listed((fault.name for fault in faults), most=3)} take effect"
    if node.boot.family != "AL2023":
        return "make the user data fit the image"
    return "have the module write user data for nodeadm" if group else "write the user data for nodeadm"


def _snippet(node: NodeSource, faults: Sequence[Fault]) -> str:
    comments = dict.fromkeys(f"# {fault.name}: {fault.caption}.\n" for fault in faults if fault.name)
    return "".join(comments) + (node_config_advice(node) if node.boot.family == "AL2023" else "")
