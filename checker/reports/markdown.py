"""The report for reviewers: a pull request comment or a step summary.

Its first screen holds the verdict, what changes and what to do. The rest is folded away.
"""

from __future__ import annotations

import sys
from collections import Counter
from textwrap import indent

from checker.common.words import count
from checker.reports import sentences
from checker.reports.groups import Group, by_cause, unchecked_by_reason
from checker.reports.markdown_findings import ICONS, FindingWriter
from checker.reports.markdown_nodes import node_sections
from checker.reports.markup import bullets, code, folded, prose, sentence
from checker.reports.paths import from_repository_root
from checker.reports.text import clipped, printable
from checker.result import SEVERITIES, Result

_OPEN_FINDINGS = 3
_OPEN_ITEMS = 3
_FOLDED_ITEMS = 30
_MOST_NAMES = 5
_LONGEST_LINE = 300
_FRAME_BYTES = 500  # for the folds round the findings, and the sentence that says that the rest does not fit


def render(result: Result) -> str:
    return compose(result)


def compose(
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
    room = _Room(limit - len((head + foot).encode()) - _FRAME_BYTES)
    notices = room.take(notice and f"> **{sentence(notice)}**")
    problems = room.take(*(f"- {prose(sentences.problem_text(problem))}" for problem in result.problems))
    gaps = room.take(_gaps(result), share=4)
    changes, other_nodes = node_sections(result)
    table = room.take(changes, _effects(result), share=4)
    asides = room.take(other_nodes, *_asides(result), share=4)
    findings = _findings(result, FindingWriter(result, files_url), room)
    blocks = [head, *notices, "\n".join(problems), *gaps, *table, *findings, *asides]
    if room.is_short:
        blocks.append("**The rest does not fit here.** Run `hopcheck check` to see it all.")
    return "\n\n".join(filter(None, (*blocks, foot))) + "\n"


def commit_note(commit: str) -> str:
    return f"Commit {code(commit[:7])}."


class _Room:
    """The bytes that are left."""

    def __init__(self, size: int) -> None:
        self.left = size
        self.is_short = False

    def take(self, *blocks: str, share: int = 1) -> list[str]:
        """Those blocks that fit, each in at most one part in `share` of what is left."""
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
    elif has_notice or sentences.needs_attention(result):
        icon = ICONS["warning"]
    else:
        icon = "✅"
    verdict = sentences.verdict(result)
    verdict = verdict[0].lower() + verdict[1:]
    where = f" in {code(clipped(project, _LONGEST_LINE))}" if project not in ("", ".") else ""
    return f"### {icon} hopcheck{where}: {'resolved, ' if resolved else ''}{verdict}"


def _footer(result: Result, commit: str) -> str:
    coverage = prose(clipped(sentences.coverage(result), 2 * _LONGEST_LINE))
    text = " ".join(filter(None, (coverage, commit and commit_note(commit))))
    return text and f"<sub>{text}</sub>"


def _findings(result: Result, writer: FindingWriter, room: _Room) -> list[str]:
    """Each cause in full while that leaves room for the others, and then in one line."""
    groups = by_cause(result.findings)
    serious = _most_telling_first([group for group in groups if group.first.severity != "note"])
    notes = [group for group in groups if group.first.severity == "note"]
    written = [room.take(writer.full(group), share=2) or room.take(writer.brief(group)) for group in serious]
    blocks = [block for taken in written[:_OPEN_FINDINGS] for block in taken]
    if later := [finding for group in serious[_OPEN_FINDINGS:] for finding in group.findings]:
        summary = f"{ICONS[later[0].severity]} Also found: {sentences.tally(later)}"
        blocks.append(folded(summary, [block for taken in written[_OPEN_FINDINGS:] for block in taken]))
    if blocks:
        blocks.append("---")
    if notes:
        summary = sentences.tally([finding for group in notes for finding in group.findings])
        blocks.append(folded(summary, room.take(*map(writer.note, notes))))
    return blocks


def _most_telling_first(groups: list[Group]) -> list[Group]:
    """Within a severity, what this change brings comes first, and each rule has a turn before any has a second."""
    turns: Counter[tuple[str, str]] = Counter()
    ranked = []
    for group in groups:
        finding = group.first
        turns[finding.rule, finding.severity] += 1
        rank = SEVERITIES.index(finding.severity), not group.is_introduced, turns[finding.rule, finding.severity]
        ranked.append((rank, group))
    return [group for _, group in sorted(ranked, key=lambda pair: pair[0])]


def _gaps(result: Result) -> str:
    """What the reviewer must know before trusting the verdict."""
    unseen = unchecked_by_reason(result, sentences.unseen_nodes(result))
    lines = []
    for reason, (first, *others) in list(unseen.items())[:_OPEN_ITEMS]:
        more = f" and {len(others)} more" if others else ""
        lines.append(f"**Not checked:** {prose(first)}{more}: {prose(reason)}")
    lines += [
        f"**Not compared:** {prose(text)}" for text in sentences.without_before(result, most=_MOST_NAMES)[:_OPEN_ITEMS]
    ]
    return bullets(lines)


def _effects(result: Result) -> str:
    effects = [*(("removed", name) for name in sentences.removed(result)), *sentences.rollouts(result)]
    lines = [f"**{effect.capitalize()}:** {prose(text)}" for effect, text in effects]
    rest = lines[_MOST_NAMES:]
    more = folded(f"{len(rest)} more removed, replaced or rolled", [bullets(rest, _FOLDED_ITEMS)])
    return "\n\n".join(filter(None, (bullets(lines[:_MOST_NAMES]), more)))


def _asides(result: Result) -> list[str]:
    unchecked = [
        f"{sentence(reason)}\n{indent(bullets([prose(name) for name in names], _FOLDED_ITEMS), '  ')}"
        for reason, names in unchecked_by_reason(result, sentences.listed_unchecked(result)).items()
    ]
    unused = [prose(sentences.unused_text(unused)) for unused in result.unused_suppressions]
    return [
        folded("All that was not checked", [bullets(unchecked, _FOLDED_ITEMS)]),
        folded(count(len(unused), "unused suppression"), [bullets(unused, _FOLDED_ITEMS)]),
    ]
