"""The findings of the Markdown report."""

from __future__ import annotations

from urllib.parse import quote

from checker.common.words import count, listed
from checker.reports import sentences
from checker.reports.groups import Group, Place
from checker.reports.markup import bullets, code, fenced, folded, headline, prose, sentence
from checker.reports.paths import repository_path
from checker.reports.text import clipped, lines_of, one_line
from checker.result import Finding, Location, Result

ICONS = {"error": "❌", "warning": "⚠️", "note": "\N{INFORMATION SOURCE}\N{VARIATION SELECTOR-16}"}
_MOST_PLACES = 40
_MOST_COMMANDS = 4
_LONGEST_LINE = 300
_LANGUAGES = {"yaml": "yaml", "yml": "yaml", "json": "json"}


class FindingWriter:
    def __init__(self, result: Result, files_url: str) -> None:
        self._result = result
        self._files_url = files_url
        self._folder = repository_path(".")

    def full(self, group: Group) -> str:
        """What is wrong, where, why and what to do, over a fold with the rest."""
        finding = group.first
        caption = sentence(finding.caption) if finding.caption else ""
        lines = [f"**Where:** {self._where(group)}", *self._advice(group)]
        causes = self._causes(finding)
        causes += [f"**You would see:** {prose(symptom).removesuffix('.')}." for symptom in finding.symptoms]
        details = [_source(finding), bullets(causes), *self._other_places(group)]
        for index in range(len(finding.fixes)):
            details += self._fix(group, index)
        hint = " The command prints the patch; add `--write` to apply it." if _has_command(finding) else ""
        details.append(f"Rule {code(finding.rule)}.{hint}")
        title = f"#### {ICONS[finding.severity]} {headline(sentences.message(finding))}"
        return "\n\n".join(filter(None, (title, caption, bullets(lines), folded(_contents(group), details))))

    def brief(self, group: Group) -> str:
        finding = group.first
        message = sentence(sentences.message(finding))
        return f"{ICONS[finding.severity]} {message} {self._where(group)} · {code(finding.rule)}"

    def note(self, group: Group) -> str:
        return "\n\n".join(
            filter(None, (self.brief(group), bullets(self._causes(group.first)), *self._other_places(group)))
        )

    def _advice(self, group: Group) -> list[str]:
        """The preferred fix. Where none is preferred the reader has a choice to make, and gets the first two."""
        fixes = group.first.fixes
        labels = {index: "To fix" for index, fix in enumerate(fixes) if fix.preferred or len(fixes) == 1}
        if not labels:
            labels = dict(zip(range(len(fixes)), ("One way", "Another"), strict=False))
        return [
            f"**{label}:** {prose(sentences.fix_title(fixes[index]))}.{self._run(group, index)}"
            for index, label in labels.items()
        ]

    def _where(self, group: Group) -> str:
        first, *others = group.places
        where = self._place(first)
        if others:
            environments = [name for place in others for name in place.environments]
            where += f", and **{count(len(others), 'more place')}**"
            if any(environments):
                where += f" {prose(sentences.whereabouts(self._result, '', environments))}"
        if all(finding.introduced is False for finding in group.findings):
            where += " · not from this change"
        return where

    def _place(self, place: Place) -> str:
        finding = place.finding
        where = sentences.whereabouts(self._result, sentences.root_to_name(finding), place.environments)
        if not finding.address:  # it is about the whole root
            where = sentences.whereabouts(self._result, "", place.environments)
        name = f"{code(finding.address or finding.root)} {prose(where)}"
        return " · ".join(filter(None, (name.rstrip(), self._link(finding.location))))

    def _other_places(self, group: Group) -> list[str]:
        """Under the last of some places stands what is said of those alone."""
        first, *others = group.places
        if not others:
            return []
        items = []
        for variant in group.variants:
            places = [place for place in variant.places if place is not first]
            items += [self._place(place) + sentences.contrast(place.finding, group.first) for place in places]
            if variant.remarks:
                lead = "" if len(places) == 1 else f"For these {len(places)}: "
                items[-1] += "".join(f"\n  - {lead}{sentence(remark)}" for remark in variant.remarks)
        return [f"**The same cause in {count(len(others), 'more place')}:**", bullets(items, _MOST_PLACES)]

    def _causes(self, finding: Finding) -> list[str]:
        causes = []
        for evidence in finding.evidence:
            link = self._link(sentences.new_place(evidence, finding))
            causes.append(f"{headline(evidence.text).removesuffix('.')} ({link})." if link else sentence(evidence.text))
        return causes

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
        fix = group.first.fixes[index]
        impact = f" ({prose(fix.impact)})" if fix.impact else ""
        title = f"**Fix {index + 1}: {prose(fix.title)}**{impact}.{self._run(group, index)}"
        details = [prose(text) for text in sentences.remarks_on_edit(fix, is_one_of_many=group.has_other_edits(index))]
        if text := fix.diff or fix.snippet:
            details.append(fenced(lines_of(text), "diff" if fix.diff else fix.language))
        details.append(bullets([f"**Cost:** {prose(cost)}" for cost in fix.costs]))
        if fix is sentences.main_fix(group.first) or len(group.first.fixes) == 1:
            return [title, *details]
        return [title, folded("Patch" if fix.diff else "Details", details)]


def _has_command(finding: Finding) -> bool:
    return any(fix.command for fix in finding.fixes)


def _contents(group: Group) -> str:
    """The label of a finding's fold."""
    parts = ["Evidence"]
    if len(group.places) > 1:
        parts.append(f"all {len(group.places)} places")
    if any(fix.diff for fix in group.first.fixes):
        parts.append("the patch")
    elif group.first.fixes:
        parts.append("what to change")
    return listed(parts)


def _source(finding: Finding) -> str:
    if not (finding.location and finding.source_line):
        return ""
    language = _LANGUAGES.get(finding.location.file.rpartition(".")[2], "hcl")
    return fenced([one_line(clipped(finding.source_line.strip(), _LONGEST_LINE))], language)
