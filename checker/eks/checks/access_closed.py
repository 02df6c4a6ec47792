"""A change that takes IMDS from running pods on purpose, while no known workload is sure to break."""

from __future__ import annotations

from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.reasons import (
    describe,
    is_likely,
    peers_note,
)
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import Note


@node_check("access_closed", "The change takes IMDS from running pods, by choice.")
def access_closed(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    imds, before = node.imds, node.before
    if not verdict.had_access or imds.pods_reach is not False or verdict.needs_no_imds:
        return None
    # The other outcomes are errors of their own.
    if verdict.outcome not in ("closed", "undetermined"):
        return None
    if before and before.hop_limit.value == imds.hop_limit.value:
        span, caption = imds.tokens.span, describe("tokens", imds.tokens, before.tokens)
    else:
        span, caption = imds.hop_limit.span, describe("hop limit", imds.hop_limit, before.hop_limit if before else None)
    notes = list(verdict.survey.hints(node))
    if not (notes or any(presence.workload.uses_node_role for presence in verdict.doubtful)):
        notes.append(Note("hopcheck found no policy that suggests that a pod uses the node role"))
    if verdict.reachable_peers:
        notes.insert(0, peers_note(verdict))
    notes.append(Note("if no pod here needs IMDS, say so with no_imds_needed in hopcheck.toml"))
    return Fault(
        severity="warning", span=span, caption=caption, notes=tuple(notes), likely=is_likely(node), introduced=True
    )
