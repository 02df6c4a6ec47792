"""The report for reviewers: a pull request comment or a step summary.

Its first screen holds the verdict, what changes and what to do. The rest is folded away.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from textwrap import indent

from checker.common.words import count, listed
from checker.reports import sentences, summary
from checker.reports.groups import Topic, topics, unchecked_by_reason
from checker.reports.markdown_findings import ICONS, FindingWriter
from checker.reports.markdown_nodes import NodeWriter
from checker.reports.markup import bullets, code, folded, prose, sentence
from checker.reports.names import OwnerNames
from checker.reports.paths import from_repository_root
from checker.reports.text import clipped, printable
from checker.result import SEVERITIES, Result

_OPEN_FINDINGS = 3
_FEWER_GROUPS = (30, 10, 3, 1)  # how many of a topic's groups to try, when all of them do not fit
_OPEN_ITEMS = 3
_FOLDED_ITEMS = 30
_MOST_NAMES = 5
_LONGEST_LINE = 300
_FRAME_BYTES = 500  # for the folds round the findings, and the sentence that says that the rest does not fit


def render(
    result: Result,
    *,
    limit: int = sys.maxsize,
    project: str = "",
    commit: str = "",
    files_url: str = "",
    resolved: bool = False,
    notice: str = "",
) -> str:
    """The report in at most `limit` bytes. Whole parts are left out to fit, so no fence is ever left open.

    `files_url` is where the files of `commit` can be browsed. `resolved` says that earlier findings are gone.
    `notice` is a warning from whoever started the check.
    """
    result = from_repository_root(result)
    head = printable(_heading(result, project, resolved=resolved, has_notice=bool(notice)))
    foot = printable(_footer(result, commit))
    room = _ByteBudget(limit - len((head + foot).encode()) - _FRAME_BYTES)
    notices = room.take(notice and f"> **{sentence(notice)}**")
    problems = room.take(*(f"- {prose(sentences.problem_text(problem))}" for problem in result.problems))
    serious_gaps, unchecked = _unchecked(result)
    gaps = room.take(bullets([*serious_gaps, *_not_compared(result)]), share=4)
    names = OwnerNames(result)
    nodes = NodeWriter(result, names)
    table = room.take(nodes.changes(), share=4)
    asides = room.take(nodes.addresses(), unchecked, _unused_suppressions(result), share=4)
    findings = _findings(result, FindingWriter(result, names, files_url), room)
    blocks = [head, *notices, "\n".join(problems), *gaps, *table, *findings, *asides]
    if room.is_short:
        blocks.append("**The rest does not fit here.** Run `hopcheck check` to see it all.")
    return "\n\n".join(filter(None, (*blocks, foot))) + "\n"


def commit_note(commit: str) -> str:
    return f"Commit {code(commit[:7])}."


class _ByteBudget:
    """The bytes that are left."""

    def __init__(self, size: int) -> None:
        self.left = size
        self.is_short = False

    def take(self, *blocks: str, share: int = 1) -> list[str]:
        """The blocks that fit. With `share=4`, each may take a quarter of what is left."""
        taken = []
        for block in map(printable, filter(None, blocks)):
            if (size := len(block.encode()) + 2) <= self.left // share:
                self.left -= size
                taken.append(block)
            else:
                self.is_short = True
        return taken


def _heading(result: Result, project: str, *, resolved: bool, has_notice: bool) -> str:
    if result.exit_code:
        icon = ICONS["error"]
    elif has_notice or summary.needs_attention(result):
        icon = ICONS["warning"]
    else:
        icon = "✅"
    verdict = summary.verdict(result)
    verdict = verdict[0].lower() + verdict[1:]
    where = f" in {code(clipped(project, _LONGEST_LINE))}" if project not in ("", ".") else ""
    return f"### {icon} hopcheck{where}: {'resolved, ' if resolved else ''}{verdict}"


def _footer(result: Result, commit: str) -> str:
    coverage = prose(clipped(summary.coverage(result), 2 * _LONGEST_LINE))
    text = " ".join(filter(None, (coverage, commit and commit_note(commit))))
    return text and f"<sub>{text}</sub>"


def _findings(result: Result, writer: FindingWriter, room: _ByteBudget) -> list[str]:
    """Each topic in full if it fits, else with fewer groups in its fold, else as one line."""

    def fitted(write: Callable[[], str], share: int = 1) -> list[str]:
        mark = writer.repeats.mark()
        if not (taken := room.take(write(), share=share)):
            writer.repeats.forget_since(mark)
        return taken

    def fullest(topic: Topic) -> list[str]:
        for most_groups in (None, *(most for most in _FEWER_GROUPS if most < len(topic.groups))):
            if taken := fitted(partial(writer.full, topic, most_groups), share=2):
                return taken
        return room.take(writer.brief(topic))

    found = topics(result.findings)
    serious = _by_priority([topic for topic in found if topic.first.severity != "note"])
    notes = [topic for topic in found if topic.first.severity == "note"]
    written = [fullest(topic) for topic in serious]
    blocks = [block for taken in written[:_OPEN_FINDINGS] for block in taken]
    if later := serious[_OPEN_FINDINGS:]:
        label = f"{ICONS[later[0].first.severity]} Also found: {summary.tally(later)}"
        blocks.append(folded(label, [block for taken in written[_OPEN_FINDINGS:] for block in taken]))
    if blocks:
        blocks.append("---")
    if notes:
        texts = (fitted(partial(writer.note, topic)) or room.take(writer.brief(topic)) for topic in notes)
        blocks.append(folded(summary.tally(notes), [block for taken in texts for block in taken]))
    return blocks


def _by_priority(found: list[Topic]) -> list[Topic]:
    """Within a severity, what this change brings comes first, and each rule has a turn before any has a second."""
    turns: Counter[tuple[str, str]] = Counter()
    ranked = []
    for topic in found:
        finding = topic.first
        turns[finding.rule, finding.severity] += 1
        rank = SEVERITIES.index(finding.severity), not finding.introduced, turns[finding.rule, finding.severity]
        ranked.append((rank, topic))
    return [topic for _, topic in sorted(ranked, key=lambda pair: pair[0])]


def _unchecked(result: Result) -> tuple[list[str], str]:
    """The first entries that keep the verdict from being a pass, and a fold with all the others."""
    reasons = list(unchecked_by_reason(result, summary.serious_gaps(result)).items())
    lines = []
    for reason, names in reasons[:_OPEN_ITEMS]:
        shown = list(map(prose, names))
        lines.append(f"**Not checked:** {listed(shown, most=_MOST_NAMES)}: {prose(reason)}")
        if len(shown) > _MOST_NAMES:
            rest = shown[_MOST_NAMES - 1 :]
            lines[-1] += "\n\n" + indent(folded(f"The other {len(rest)}", [bullets(rest, _FOLDED_ITEMS)]), "  ") + "\n"
    harmless = (entry for entry in summary.listed_unchecked(result) if not summary.is_serious_gap(entry))
    items = [
        f"{sentence(reason)}\n{indent(bullets([prose(name) for name in names], _FOLDED_ITEMS), '  ')}"
        for reason, names in (*reasons[_OPEN_ITEMS:], *unchecked_by_reason(result, harmless).items())
    ]
    return lines, folded("Also not checked" if lines else "Not checked", [bullets(items, _FOLDED_ITEMS)])


def _not_compared(result: Result) -> list[str]:
    texts = summary.without_before(result, most=_MOST_NAMES)
    return [f"**Not compared:** {prose(text)}" for text in texts[:_OPEN_ITEMS]]


def _unused_suppressions(result: Result) -> str:
    unused = [prose(sentences.unused_text(unused)) for unused in result.unused_suppressions]
    return folded(count(len(unused), "unused suppression"), [bullets(unused, _FOLDED_ITEMS)])
