"""The sentences that several formats share."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence

from checker.common.words import count, listed
from checker.result import (
    SEVERITIES,
    Checked,
    Evidence,
    Finding,
    Fix,
    Location,
    Node,
    Problem,
    RemovedNode,
    Result,
    Unchecked,
    UnusedSuppression,
)

_MOST_ENVIRONMENTS = 5
_SUPPRESSED_BY = {
    "comment": "by a comment",
    "configuration": "by the configuration",
    "baseline": "in the baseline",
    "changed-only": "not from this change",
    "min-confidence": "below the minimum confidence",
}


def tally(findings: Iterable[Finding]) -> str:
    """Such as "1 error and 2 notes"; empty without findings. One that several environments share counts once."""
    distinct = {(item.severity, item.rule, item.root, item.address, item.location, item.message) for item in findings}
    counts = Counter(severity for severity, *_ in distinct)
    return listed([count(counts[severity], severity) for severity in SEVERITIES if counts[severity]])


def listed_unchecked(result: Result) -> list[Unchecked]:
    """The entries that a reader is shown. The others are only counted: the change cannot touch them, and they pass."""

    def is_listed(entry: Unchecked) -> bool:
        fails = result.fail_on_unchecked and entry.may_hold_nodes
        return fails or not result.changed_only or entry.touched is not False

    return list(filter(is_listed, result.unchecked))


def is_unseen(entry: Unchecked) -> bool:
    return entry.may_hold_nodes or entry.may_break_workloads


def unseen_nodes(result: Result) -> list[Unchecked]:
    """The entries that keep the verdict from being a pass."""
    return [entry for entry in listed_unchecked(result) if is_unseen(entry)]


def needs_attention(result: Result) -> bool:
    """Whether it is less than a clean pass. Notes alone are one, unless they fail the check."""
    has_findings = any(finding.severity != "note" for finding in result.findings)
    return bool(result.exit_code or unseen_nodes(result)) or has_findings


def verdict(result: Result) -> str:
    """The outcome in a few words. It never reads as a pass when something that matters was not looked at."""
    found = tally(result.findings)
    if result.problems:
        so_far = f"; {found} in the rest" if found else ""
        return f"Check incomplete: {count(len(result.problems), 'problem')} with the inputs{so_far}"
    if entries := unseen_nodes(result):
        unseen = count(_distinct(entries), "item")
        lead = "Check incomplete" if result.fail_on_unchecked and result.may_miss_nodes else "Not fully checked"
        held = "nodes" if any(entry.may_hold_nodes for entry in entries) else "workloads"
        return f"{lead}: {unseen} may hold {held}; {found or 'no findings'} in the rest"
    return found or "No findings"


def coverage(result: Result) -> str:
    """What was and was not checked, as sentences; empty if nothing could be read."""
    checked = result.checked
    if result.problems and not (result.nodes or result.findings):
        return ""
    seen = {"cluster": checked.clusters, "node source": len(result.nodes), "workload": checked.workloads}
    things = listed([count(number, noun) for noun, number in seen.items() if number])
    where = f" in {_inputs(checked)}" if checked.roots or checked.plans else ""
    if checked.environments:
        where += f" ({_environments(checked.environments, most=_MOST_ENVIRONMENTS)})"
    sentences = [f"Checked {things}{where}." if result.nodes else f"No EKS nodes were found{where}."]
    if base := checked.base:
        name = base.commit if base.ref.startswith(base.commit) else f"{base.ref} at {base.commit}"
        sentences.append(f"Compared with {name}.")
    if dates := sorted({each.time[:10] for each in checked.observed if each.time}):
        sentences.append(f"The account was observed on {listed(dates, most=3)}.")
    if undated := {each.file for each in checked.observed if not each.time}:
        sentences.append(f"Read {count(len(undated), 'undated file')} of the AWS CLI.")
    if checked.workloads and not result.nodes:
        sentences.append(f"To judge {count(checked.workloads, 'workload')}, add the root or plan that has the nodes.")
    # The verdict has counted those that keep it from being a pass, unless it is about problems.
    shown = listed_unchecked(result)
    if unchecked := _distinct(item for item in shown if result.problems or not is_unseen(item)):
        noun = "other item" if unseen_nodes(result) and not result.problems else "item"
        sentences.append(f"Could not look at {count(unchecked, noun)}.")
    if untouched := _distinct(result.unchecked) - _distinct(shown):
        sentences.append(f"This change does not touch {count(untouched, 'unchecked item')}.")
    if result.suppressed:
        reasons = Counter(_SUPPRESSED_BY[item.by] for item in result.suppressed)
        sentences.append(f"Suppressed: {', '.join(f'{number} {reason}' for reason, number in reasons.items())}.")
    return " ".join(sentences)


def _distinct(items: Iterable[Unchecked]) -> int:
    return len({(item.root, item.address) for item in items})


def without_before(result: Result, *, most: int | None = None) -> list[str]:
    """For each reason, the roots that have nothing to be compared with. `most` limits the roots of a reason."""
    roots: dict[str, dict[str, list[str | None]]] = {}
    for item in result.checked.without_before:
        roots.setdefault(item.reason, {}).setdefault(item.root, []).append(item.environment)
    texts = []
    for reason, environments in roots.items():
        names = (full_name(result, "this root" if root == "." else root, "", own) for root, own in environments.items())
        texts.append(f'no "before" for {listed(names, most=most)}: {reason}')
    return texts


def removed(result: Result) -> list[str]:
    """The name of each node source that the change removes. The environments that lose the same one share it."""
    places: dict[tuple[str, str], list[RemovedNode]] = {}
    for node in result.removed:
        places.setdefault((node.root, node.address), []).append(node)
    names = []
    for (root, address), nodes in places.items():
        name = unchecked_name(result, root, address, [node.environment for node in nodes])
        clusters = list(dict.fromkeys(node.cluster for node in nodes if node.cluster))
        noun = "cluster" if len(clusters) == 1 else "clusters"
        names.append(f"{name}, of the {noun} {listed(clusters, most=_MOST_ENVIRONMENTS)}" if clusters else name)
    return names


def _inputs(checked: Checked) -> str:
    """The roots of a result include folders of manifests and charts, so they are counted as folders."""
    folders = max(len(checked.roots) - len(checked.plans), 0)
    if len(checked.plans) + folders == 1:
        name = (checked.plans or checked.roots)[0]
        return "the source" if name == "." else name
    numbers = {"plan": len(checked.plans), "folder": folders}
    return listed([count(number, noun) for noun, number in numbers.items() if number])


def summary(result: Result) -> str:
    return f"{verdict(result)}. {coverage(result)}".rstrip()


def environments_of(finding: Finding) -> tuple[str | None, ...]:
    return finding.environments or (finding.environment,)


def name_of(result: Result, item: Finding | Node | RemovedNode | Unchecked) -> str:
    return full_name(result, item.root, item.address, [item.environment])


def full_name(result: Result, root: str, address: str, environments: Sequence[str | None]) -> str:
    """An address, with its root and environments where it could mean several things. Without one, the root."""
    if not address:
        return f"{root} {whereabouts(result, '', environments)}".rstrip()
    return f"{address} {whereabouts(result, root, environments)}".rstrip()


def unchecked_name(result: Result, root: str, address: str, environments: Sequence[str | None]) -> str:
    """A file may lie in a folder that is no root, or name its root by itself. Many environments are cut short."""
    if not address:
        return full_name(result, root, address, environments)
    if any(posixpath.basename(each.file) == address for each in result.checked.observed):
        return posixpath.normpath(posixpath.join(root, address))
    parts = [address]
    is_plain = len(result.checked.roots) <= 1 and root in (".", *result.checked.roots, *result.checked.plans)
    if root and not is_plain and not address.startswith(f"{root}/"):
        parts.append(f"in {root}")
    if any(environments):
        names = [name or "default" for name in sorted(environments, key=lambda name: name or "")]
        parts.append(f"({_environments(names, most=5)})")
    return " ".join(parts)


def whereabouts(result: Result, root: str, environments: Sequence[str | None]) -> str:
    """Such as "in live (environments dev and prod)"; empty where there is only one of each."""
    parts = []
    if root and len(result.checked.roots) > 1:
        parts.append(f"in {root}")
    if _are_many_and_all(result, set(environments)):
        parts.append(f"(all {len(set(environments))} environments)")
    elif any(environments):
        parts.append(f"({_environments([name or 'default' for name in environments])})")
    return " ".join(parts)


def _are_many_and_all(result: Result, environments: set[str | None]) -> bool:
    """A list that leaves out any environment is spelled out, since the reader needs to know which."""
    if len(environments) <= _MOST_ENVIRONMENTS:
        return False
    return environments == {*result.checked.environments, *(node.environment for node in result.nodes)}


def root_to_name(finding: Finding) -> str:
    """Its root, unless the file that is shown beside it lies there."""
    if finding.location and (finding.root == "." or finding.location.file.startswith(f"{finding.root}/")):
        return ""
    return finding.root


def _environments(names: Sequence[str], most: int | None = None) -> str:
    return f"{'environment' if len(set(names)) == 1 else 'environments'} {listed(names, most=most)}"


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


def contrast(finding: Finding, first: Finding) -> str:
    """How a finding differs from the one that stands for it, in being sure and in being new."""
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
    """The fix to spell out. A patch that must be asked for is not, so that no report seems to urge it."""
    preferred = next((fix for fix in finding.fixes if fix.preferred), None)
    if preferred or any(fix.diff for fix in finding.fixes):
        return preferred
    return next(iter(finding.fixes), None)
