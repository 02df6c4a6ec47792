"""The verdict of a whole run, and what it did and did not check."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from checker.common.words import count, listed
from checker.reports.groups import Topic, topics
from checker.reports.names import full_name, some_environments
from checker.result import SEVERITIES, Checked, Result, Unchecked

_SUPPRESSED_BY = {
    "comment": "by a comment",
    "configuration": "by the configuration",
    "baseline": "in the baseline",
    "changed-only": "not from this change",
    "min-confidence": "below the minimum confidence",
}


def tally(found: Sequence[Topic]) -> str:
    """Such as "1 error (in 3 places) and 2 notes". It counts headings, as the reader will."""
    parts = []
    for severity in SEVERITIES:
        if own := [topic for topic in found if topic.first.severity == severity]:
            places = len(
                {(each.rule, each.root, each.address, each.location) for topic in own for each in topic.findings}
            )
            parts.append(count(len(own), severity) + (f" (in {places} places)" if places > len(own) else ""))
    return listed(parts)


def listed_unchecked(result: Result) -> list[Unchecked]:
    """With --changed-only, an entry that the change does not touch is only counted, unless it fails the check."""
    return [
        entry
        for entry in result.unchecked
        if not result.changed_only or entry.touched is not False or (result.fail_on_unchecked and entry.may_hold_nodes)
    ]


def is_serious_gap(entry: Unchecked) -> bool:
    return entry.may_hold_nodes or entry.may_break_workloads


def serious_gaps(result: Result) -> list[Unchecked]:
    """The unchecked entries that keep the verdict from being a pass."""
    return list(filter(is_serious_gap, listed_unchecked(result)))


def needs_attention(result: Result) -> bool:
    """False for a clean pass. A run with only notes is clean, unless notes fail the check."""
    has_findings = any(finding.severity != "note" for finding in result.findings)
    return bool(result.exit_code or serious_gaps(result)) or has_findings


def verdict(result: Result) -> str:
    """The outcome in a few words. It never reads as a pass when something that matters was not looked at."""
    found = tally(topics(result.findings))
    if result.problems:
        so_far = f"; {found} in the rest" if found else ""
        return f"Check incomplete: {count(len(result.problems), 'problem')} with the inputs{so_far}"
    if entries := serious_gaps(result):
        gaps = count(_distinct(entries), "item")
        lead = "Check incomplete" if result.fail_on_unchecked and result.may_miss_nodes else "Not fully checked"
        held = "nodes" if any(entry.may_hold_nodes for entry in entries) else "workloads"
        return f"{lead}: {gaps} may hold {held}; {found or 'no findings'} in the rest"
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
        where += f" ({some_environments(checked.environments)})"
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
    # The verdict has counted the serious gaps already, unless it reports problems in their place.
    shown = listed_unchecked(result)
    if unchecked := _distinct(item for item in shown if result.problems or not is_serious_gap(item)):
        noun = "other item" if serious_gaps(result) and not result.problems else "item"
        sentences.append(f"Could not look at {count(unchecked, noun)}.")
    if untouched := _distinct(result.unchecked) - _distinct(shown):
        sentences.append(f"This change does not touch {count(untouched, 'unchecked item')}.")
    if result.suppressed:
        reasons = Counter(_SUPPRESSED_BY[item.by] for item in result.suppressed)
        sentences.append(f"Suppressed: {', '.join(f'{number} {reason}' for reason, number in reasons.items())}.")
    return " ".join(sentences)


def verdict_and_coverage(result: Result) -> str:
    return f"{verdict(result)}. {coverage(result)}".rstrip()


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


def _distinct(items: Iterable[Unchecked]) -> int:
    return len({(item.root, item.address) for item in items})


def _inputs(checked: Checked) -> str:
    """The roots of a result include folders of manifests and charts, so they are counted as folders."""
    folders = max(len(checked.roots) - len(checked.plans), 0)
    if len(checked.plans) + folders == 1:
        name = (checked.plans or checked.roots)[0]
        return "the source" if name == "." else name
    numbers = {"plan": len(checked.plans), "folder": folders}
    return listed([count(number, noun) for noun, number in numbers.items() if number])
