"""Phrases about one node, finding or fix that several formats share."""

from __future__ import annotations

from checker.result import Evidence, Finding, Fix, Location, Node, Problem, UnusedSuppression

HEALTHY_VERDICTS = ("reachable", "closed")
BROKEN_VERDICTS = ("access-lost", "workload-breaks", "disabled")


def transition(node: Node, setting: str) -> str:
    """A setting as "2 → 1" where the change alters it."""
    after = getattr(node, setting)
    before = getattr(node.before, setting, None)
    shown = "?" if after is None else str(after)
    return shown if before in (None, after) else f"{before} → {shown}"


def origin(node: Node) -> str:
    """Who decides the hop limit."""
    return ": ".join(filter(None, (node.origin, node.set_by))) or "?"


def node_verdict(node: Node) -> str:
    return node.verdict + (" (likely)" if node.confidence == "likely" else "")


def message(finding: Finding) -> str:
    return finding.message + (" (likely)" if finding.confidence == "likely" else "")


def marks_beside(finding: Finding, first: Finding) -> str:
    """Such as " (likely)", if a finding is less sure or older than the first of its group."""
    marks: list[str] = []
    if finding.confidence != first.confidence:
        marks.append(finding.confidence)
    if first.introduced and finding.introduced is False:
        marks.append("not from this change")
    return f" ({', '.join(marks)})" if marks else ""


def new_place(evidence: Evidence, finding: Finding) -> Location | None:
    """Where a piece of evidence lies, unless its text or the finding names that place already."""
    place = str(evidence.location)
    return None if place in evidence.text or place == str(finding.location) else evidence.location


def cause(evidence: Evidence, finding: Finding) -> str:
    place = new_place(evidence, finding)
    return f"{evidence.text} ({place})" if place else evidence.text


def fix_title(fix: Fix) -> str:
    return f"{fix.title} ({fix.impact})" if fix.impact else fix.title


def remarks_on_edit(fix: Fix, *, is_one_of_many: bool) -> list[str]:
    """What the reader must know before using the patch or snippet that follows."""
    remarks = []
    if fix.masked_patch:
        remarks.append("Text that may be secret is masked here, so git cannot apply this. The command makes the edit.")
    elif fix.no_patch_reason and not fix.patch:
        remarks.append(f"No patch: {fix.no_patch_reason}")
    if is_one_of_many:
        others = "The command covers them all." if fix.diff else "Each of the others needs its own."
        remarks.append(f"The edit below is for the first place. {others}")
    return remarks


def problem_text(problem: Problem) -> str:
    return f"{problem.message} (hint: {problem.hint})" if problem.hint else problem.message


def unused_text(unused: UnusedSuppression) -> str:
    return f"{unused.rule}{f' at {unused.location}' if unused.location else ''}: {unused.reason}"


def main_fix(finding: Finding) -> Fix | None:
    """The fix to show in full. A patch that needs `--strategy` is only named, so that no report seems to urge it."""
    preferred = next((fix for fix in finding.fixes if fix.preferred), None)
    if preferred or any(fix.diff for fix in finding.fixes):
        return preferred
    return next(iter(finding.fixes), None)
