"""The findings of the Markdown report."""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import quote

from checker.common.caching import grouped
from checker.common.words import count, listed
from checker.reports import sentences
from checker.reports.groups import Group, Place, Topic
from checker.reports.markup import bullets, code, fenced, folded, headline, prose, sentence
from checker.reports.names import OwnerNames, full_name, name_of, root_and_environments, root_to_name
from checker.reports.paths import repository_path
from checker.reports.repeats import RepeatFilter
from checker.reports.text import clipped, lines_of, one_line
from checker.result import Evidence, Finding, Location, Node, Result

ICONS = {"error": "❌", "warning": "⚠️", "note": "\N{INFORMATION SOURCE}\N{VARIATION SELECTOR-16}"}
_MOST_PLACES = 40
_MOST_NAMES = 6
_MOST_COMMANDS = 4
_OPEN_LINES = 4
_LONGEST_LINE = 300
_LANGUAGES = {"yaml": "yaml", "yml": "yaml", "json": "json"}


class FindingWriter:
    def __init__(self, result: Result, names: OwnerNames, files_url: str) -> None:
        self.repeats = RepeatFilter()
        self._result = result
        self._names = names
        self._files_url = files_url
        self._folder = repository_path(".")

    def full(self, topic: Topic, most_groups: int | None = None) -> str:
        """What breaks, where, why and what to do, over a fold with the rest."""
        finding = topic.first
        title = f"#### {ICONS[finding.severity]} {headline(sentences.message(finding))}"
        caption = finding.caption if all(each.first.caption == finding.caption for each in topic.groups) else None
        lead = " ".join(filter(None, (caption and sentence(caption), self._leading_evidence(finding))))
        earlier_fixes = [self.repeats.earlier_fix(group) for group in topic.groups]
        wheres = (self._where(group, finding.message, with_caption=not caption) for group in topic.groups)
        lines = [
            *_few(list(filter(None, wheres))),
            *_few(self._other_messages(topic)),
            *_few(self._advice(topic, earlier_fixes)),
        ]
        details = []
        for group, earlier_fix in list(zip(topic.groups, earlier_fixes, strict=True))[:most_groups]:
            details += [self._first_place(topic, group), *self._details(group, is_fixed_above=bool(earlier_fix))]
        has_command = not all(earlier_fixes) and any(fix.command for fix in finding.fixes)
        hint = " The command prints the patch; add `--write` to apply it." if has_command else ""
        details.append(f"Rule {code(finding.rule)}.{hint}")
        lists_places = len(topic.groups) > 1 or not self._is_one_shared_line(topic.groups[0].places)
        fold = folded(_contents(topic, is_fixed_above=all(earlier_fixes), lists_places=lists_places), details)
        return "\n\n".join(filter(None, (title, lead, bullets(lines), fold)))

    def brief(self, topic: Topic) -> str:
        finding = topic.first
        places = [place for group in topic.groups for place in group.places]
        message = sentence(sentences.message(finding))
        return f"{ICONS[finding.severity]} {message} {self._summary_of(places)} · {code(finding.rule)}"

    def note(self, topic: Topic) -> str:
        blocks = [self.brief(topic)]
        for group in topic.groups:
            blocks += [self._first_place(topic, group), bullets(self._evidence(group.first))]
            blocks += self._other_places(group)
        return "\n\n".join(filter(None, blocks))

    def _leading_evidence(self, finding: Finding) -> str:
        """Evidence above the fold, if no caption gives the reason or the reason is a new workload on old nodes."""
        nodes = self._names.nodes_of([finding])
        are_unchanged = nodes and all(isinstance(node, Node) and node.change == "existing" for node in nodes)
        is_needed = not finding.caption or (finding.introduced and are_unchanged)
        if not (is_needed and finding.evidence and finding.evidence[0].location):
            return ""
        evidence = finding.evidence[0]
        return self._cited(evidence, finding) if self.repeats.is_new(evidence.text, evidence.location) else ""

    def _where(self, group: Group, message: str, *, with_caption: bool) -> str:
        """Names the places that have the heading's message. `_other_messages` names the rest."""
        if not (places := [place for place in group.places if place.finding.message == message]):
            return ""
        caption = group.first.caption if with_caption else None
        return f"**Where:** {self._summary_of(places)}" + (f". {sentence(caption)}" if caption else "")

    def _who(self, findings: Sequence[Finding]) -> str:
        names = self._names.within(self._names.nodes_of(findings), _MOST_NAMES)
        names = names or [name_of(self._result, each) for each in findings]
        return listed(map(prose, names), most=_MOST_NAMES)

    def _summary_of(self, places: Sequence[Place]) -> str:
        first, *others = places
        findings = [finding for place in places for finding in place.findings]
        if all(self._names.nodes_of([finding]) for finding in findings):
            where = " · ".join(filter(None, (self._who(findings), self._link(first.finding.location))))
        elif self._is_one_shared_line(places):
            roots = (full_name(self._result, each.finding.root, "", each.environments) for each in places)
            where = f"{self._link(first.finding.location)}, as used by {listed(map(prose, roots))}"
        else:
            where = self._place(first)
            if others:
                where += f", and **{count(len(others), 'more place')}**"
            if any(environments := [name for place in others for name in place.environments]):
                where += f" {prose(root_and_environments(self._result, '', environments))}"
        if all(finding.introduced is False for finding in findings):
            where += " · not from this change"
        return where

    def _is_one_shared_line(self, places: Sequence[Place]) -> bool:
        """Whether a few roots meet the same fault on one line of a module that they share."""
        findings = [place.finding for place in places]
        if not 1 < len(findings) <= _MOST_NAMES or len({each.root for each in findings}) < len(findings):
            return False
        statements = {(each.location, each.message, each.confidence, each.introduced) for each in findings}
        return len(statements) == 1 and findings[0].location is not None and not self._names.nodes_of(findings)

    def _other_messages(self, topic: Topic) -> list[str]:
        """One cause may break other things in other places."""
        others = grouped((finding.message, finding) for finding in topic.findings)
        named_above = self._who(others.pop(topic.first.message))
        for message in _few(list(others)):
            self.repeats.add("message", message)
        lines = []
        for message, findings in others.items():
            who = self._who(findings)
            lines.append(f"{'**Also:**' if who == named_above else f'**Also** on {who}:'} {prose(message)}.")
        return lines

    def _advice(self, topic: Topic, earlier_fixes: Sequence[str]) -> list[str]:
        """If the groups need different fixes, each line names the nodes that it is for."""
        advised: dict[tuple[str, str], list[Finding]] = {}
        for group, earlier_fix in zip(topic.groups, earlier_fixes, strict=True):
            if earlier_fix:
                advised.setdefault(("To fix", f"{prose(earlier_fix)}."), []).extend(group.findings)
                continue
            self.repeats.record_fixes(group)
            for index, label in _advised(group.first).items():
                text = f"{prose(sentences.fix_title(group.first.fixes[index]))}.{self._run(group, index)}"
                advised.setdefault((label, text), []).extend(group.findings)
        everywhere = len(topic.findings)
        return [
            f"**{label}:** {text}" if len(findings) == everywhere else f"**{label}** for {self._who(findings)}: {text}"
            for (label, text), findings in advised.items()
        ]

    def _details(self, group: Group, *, is_fixed_above: bool) -> list[str]:
        finding = group.first
        causes = self._evidence(finding)
        causes += [
            f"**You would see:** {prose(text).removesuffix('.')}." for text in self.repeats.new_symptoms(finding)
        ]
        details = [
            _source(finding) if self.repeats.is_new_source(finding) else "",
            bullets(causes),
            *self._other_places(group),
        ]
        for index in range(0 if is_fixed_above else len(finding.fixes)):
            details += self._fix(group, index)
        return details

    def _first_place(self, topic: Topic, group: Group) -> str:
        """Empty if the line above the fold has the address already."""
        is_needed = len(topic.groups) > 1 or self._names.nodes_of([group.first])
        return self._place(group.places[0]) if is_needed else ""

    def _place(self, place: Place) -> str:
        finding = place.finding
        owners = self._names.of(self._names.nodes_of(place.findings))
        name = "" if finding.address in "".join(owners) else listed(map(prose, owners), most=_MOST_NAMES)
        root = root_to_name(finding) if finding.address else ""  # without an address it is about the whole root
        where = root_and_environments(self._result, root, [] if name else place.environments)
        address = f"{code(finding.address or finding.root)} {prose(where)}".rstrip()
        return " · ".join(filter(None, (name, address, self._link(finding.location))))

    def _other_places(self, group: Group) -> list[str]:
        """Each variant's places, followed by how they differ from the first."""
        first = group.places[0]
        items, number = [], 0
        for variant in group.variants:
            places = [place for place in variant.places if place is not first]
            if not self._is_one_shared_line(variant.places):
                lines = [self._place(place) + sentences.marks_beside(place.finding, group.first) for place in places]
            elif variant is group.variants[0]:
                continue  # the line above the fold names them all
            else:
                lines = [self._summary_of(places)]
            items += lines
            number += len(places)
            # A message that differs from the heading may be above the fold already.
            if remarks := [remark for remark in variant.remarks if not self.repeats.has("message", remark)]:
                lead = "" if len(lines) == 1 else f"For these {len(places)}: "
                items[-1] += "".join(f"\n  - {lead}{sentence(remark)}" for remark in remarks)
        return [f"**The same cause in {count(number, 'more place')}:**", bullets(items, _MOST_PLACES)] if items else []

    def _evidence(self, finding: Finding) -> list[str]:
        return [self._cited(evidence, finding) for evidence in self.repeats.new_evidence(finding)]

    def _cited(self, evidence: Evidence, finding: Finding) -> str:
        link = self._link(sentences.new_place(evidence, finding))
        return f"{headline(evidence.text).removesuffix('.')} ({link})." if link else sentence(evidence.text)

    def _link(self, location: Location | None) -> str:
        if location is None:
            return ""
        if not self._files_url or location.file.startswith("../"):
            return code(str(location))
        path = quote(location.file, errors="surrogateescape")
        return f"[{code(str(location))}]({self._files_url}/{path}#L{location.line})"

    def _run(self, group: Group, index: int) -> str:
        if not (commands := group.commands(index)):
            return ""
        folder = "" if self._folder == "." else f" in {code(self._folder)}"
        remark = prose(group.remark_on_command(index))
        return f" Run {listed(map(code, commands), most=_MOST_COMMANDS)}{folder}. {remark}".rstrip()

    def _fix(self, group: Group, index: int) -> list[str]:
        """Leaves out the impact and the command if they are above the fold already."""
        finding = group.first
        fix, main = finding.fixes[index], sentences.main_fix(finding)
        title = f"**Fix {index + 1}: {prose(fix.title)}**"
        if index not in _advised(finding):
            title += f"{f' ({prose(fix.impact)})' if fix.impact else ''}.{self._run(group, index)}"
        # One patch is enough to read, and the command prints any other.
        is_left_to_command = fix is not main and fix.command and main and main.diff
        text = "" if is_left_to_command else fix.diff or fix.snippet
        is_new = self.repeats.is_new(fix.title, *group.commands(index), text, fix.no_patch_reason)
        if not is_new and all(self.repeats.has("cost", cost) for cost in fix.costs):
            return []
        details = []
        if text and not self.repeats.is_new("edit", text):
            details.append(f"The {'patch' if fix.diff else 'snippet'} is the same as above.")
        elif not is_left_to_command:
            remarks = sentences.remarks_on_edit(fix, is_one_of_many=group.has_other_edits(index))
            details += [prose(remark) for remark in remarks if self.repeats.is_new(finding.fingerprint, remark)]
            details.append(fenced(lines_of(text), "diff" if fix.diff else fix.language) if text else "")
        details.append(bullets([f"**Cost:** {prose(cost)}" for cost in self.repeats.new_costs(fix)]))
        if fix is main or len(finding.fixes) == 1 or not text:
            return [title, *details]
        return [title, folded("Patch" if fix.diff else "Details", details)]


def _advised(finding: Finding) -> dict[int, str]:
    """The preferred fix, with its label. Where none is preferred the reader has a choice, and gets the first two."""
    fixes = finding.fixes
    preferred = {index: "To fix" for index, fix in enumerate(fixes) if fix.preferred or len(fixes) == 1}
    return preferred or dict(zip(range(len(fixes)), ("One way", "Another"), strict=False))


def _few(lines: list[str]) -> list[str]:
    if len(lines) <= _OPEN_LINES:
        return lines
    return [*lines[: _OPEN_LINES - 1], f"and {len(lines) - _OPEN_LINES + 1} more"]


def _contents(topic: Topic, *, is_fixed_above: bool, lists_places: bool) -> str:
    """The label of a finding's fold."""
    parts = ["Evidence"]
    if (places := sum(len(group.places) for group in topic.groups)) > 1 and lists_places:
        parts.append("both places" if places == 2 else f"all {places} places")
    if not is_fixed_above and (fixes := topic.first.fixes):
        parts.append("the patch" if any(fix.diff for fix in fixes) else "what to change")
    return listed(parts)


def _source(finding: Finding) -> str:
    if not (finding.location and finding.source_line):
        return ""
    language = _LANGUAGES.get(finding.location.file.rpartition(".")[2], "hcl")
    return fenced([one_line(clipped(finding.source_line.strip(), _LONGEST_LINE))], language)
