"""Lists what `hopcheck fix` could not examine, so that no output is never mistaken for "nothing to fix"."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from checker.eks.model import NodeSource
from checker.engine.analysis import Analysis
from checker.engine.patching.cases import SubjectKey, place_of
from checker.engine.reporting.filtering import filtered
from checker.fleet import Obstacle
from checker.graph import Unchecked

_UNKNOWN_IMAGE = (
    "There is no patch: the AMI family is unknown, as it is for a literal AMI id, a custom image or a variable without "
    "a value. If these nodes run AL2, name the image by EKS's SSM parameter or give the value, and run this again."
)
_ASSUMED_IMAGE = (
    "There is no patch: ami_type is left out, so AL2023 is only assumed. A group that was created before Kubernetes "
    "1.30 still runs AL2. Pass a plan to find out, or write the ami_type that the group has, and run this again."
)


class SkippedSubject(Struct, frozen=True):
    place: SubjectKey
    reason: str
    """In whole sentences."""
    obstacles: tuple[Obstacle, ...] = ()


def left_out(analysis: Analysis, *, by_family: bool) -> Iterator[SkippedSubject]:
    """`by_family` says that the strategy is meant for all the nodes of one AMI family."""
    found = filtered(analysis)
    for gap in found.unchecked:
        if gap.may_hold_nodes or not by_family:
            yield not_checked(gap)
    if by_family:
        for subject, verdict in analysis.verdict_of.items():
            if analysis.selection.covers(subject) and (reason := _doubt_about_family(verdict.node)):
                yield SkippedSubject(place_of(subject), reason)
        return
    for judgement in found.kept:
        judged = analysis.verdict_of.get(judgement.subject)
        is_open = judged is not None and "verdict" in judgement.rule.facts and judged.outcome == "undetermined"
        if is_open or judgement.undetermined:
            yield SkippedSubject(place_of(judgement.subject), f"It could not be judged: {judgement.message}.")


def _doubt_about_family(node: NodeSource) -> str:
    if node.imds.ami_family is None:
        return _UNKNOWN_IMAGE
    is_assumed = node.boot.is_family_assumed and node.imds.ami_family == "AL2023" and node.change != "new"
    return _ASSUMED_IMAGE if is_assumed else ""


def not_checked(gap: Unchecked) -> SkippedSubject:
    return SkippedSubject(SubjectKey(gap.root, gap.environment, gap.address), f"It was not checked: {gap.reason}.")
