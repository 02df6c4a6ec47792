"""Running nodes that let pods reach IMDS, although what they were launched from says closed."""

from __future__ import annotations

from collections.abc import Sequence

from checker.account.snapshot import ObservedInstance
from checker.common.words import count, listed
from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.model import NodeSource
from checker.eks.nodes.running import imds_of, instance_kinds, launch_key, running_family, template_of
from checker.eks.reasons import describe
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import Note


@node_check("drifted", "Observed nodes let pods reach IMDS, against their template or the base.")
def drifted(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node = verdict.node
    running = node.running
    if node.imds.pods_reach:
        return None  # their replacements will be open too
    kinds = instance_kinds(running)
    opened = [each for each in kinds if imds_of(running, each, at_launch=False).pods_reach]
    proven = [each for each in opened if imds_of(running, each, at_launch=True).pods_reach is False]
    unproven = [each for each in opened if template_of(running, each) is None]
    if proven:
        drifted, against = proven, "the launch template version from which they started keeps pods from IMDS"
    elif unproven and _was_closed(node):
        drifted, against = unproven, "the code was closed before this change, though that may not be rolled out yet"
    elif node.imds.pods_reach is False and (drifted := _unlike_their_siblings(node, opened)):
        against = "other nodes of the same launch template version and image keep pods from IMDS"
    else:
        return None
    drifted = [each for kind in drifted for each in kinds[kind]]
    today = imds_of(running, drifted[0], at_launch=False)
    state = "optional tokens" if today.hop_limit.value == 1 else f"hop limit {today.hop_limit.value}"
    ids = listed((each.id for each in drifted), most=3)
    notes = [
        Note(f"{state} {'were' if today.hop_limit.value == 1 else 'was'} {running.evidence.label} on {ids}"),
        Note(against),
        Note("the next replacement of these nodes undoes the edit, and pods that use IMDS there will lose it"),
    ]
    return Fault(
        severity="warning",
        summary=f"pods reach IMDS on {len(drifted)} of {count(len(running.instances), 'running node')}, "
        "which seem to have been opened by hand",
        span=node.imds.hop_limit.span,
        caption=describe("hop limit", node.imds.hop_limit, None),
        notes=tuple(notes),
        likely=not proven,
        introduced=node.introduced,
    )


def _was_closed(node: NodeSource) -> bool:
    """Shown by a plan or the base revision. An assumed default does not count."""
    before = node.before
    if node.change is None or before is None:
        return False
    if any(
        running_family(node.running, each) not in (None, before.ami_family) for each in instance_kinds(node.running)
    ):
        return False  # the nodes are from an earlier version of the code
    return before.pods_reach is False and not (before.hop_limit.likely or before.tokens.likely)


def _unlike_their_siblings(node: NodeSource, opened: Sequence[ObservedInstance]) -> list[ObservedInstance]:
    running = node.running
    closed = (each for each in instance_kinds(running) if imds_of(running, each, at_launch=False).pods_reach is False)
    launches = set(map(launch_key, closed))
    return [each for each in opened if launch_key(each) in launches]
