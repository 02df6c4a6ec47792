"""An overlay network costs one more hop than the hop limit allows."""

from __future__ import annotations

from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.reasons import (
    has_doubtful_victims,
    is_likely,
    losses_of,
    symptoms_of,
)
from checker.eks.verdicts import Assessment, Verdict


@node_check("overlay_too_far", "The overlay network needs a higher hop limit.")
def overlay_too_far(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, network = verdict.node, verdict.network
    if not (verdict.relying and node.imds.falls_short and node.imds.tokens.value == "required"):
        return None
    notes = [network.overlay, *(note for workload in verdict.relying for note in workload.notes), *node.notes]
    resources = (presence.workload.resource for presence in verdict.presences)
    changes_workloads = any(resource and resource.is_changed for resource in resources)
    return Fault(
        severity="warning",
        span=node.imds.hop_limit.span,
        caption="a tunnel is reported to cost one more hop, so this must be 3",
        cause=tuple(losses_of(verdict)),
        notes=tuple(filter(None, notes)),
        symptoms=symptoms_of(verdict),
        likely=network.overlay_likely or is_likely(node) or has_doubtful_victims(verdict),
        introduced=node.change and (node.introduced or changes_workloads),
    )
