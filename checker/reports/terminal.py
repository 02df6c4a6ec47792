"""The report for a terminal, laid out like a compiler's."""

from __future__ import annotations

from msgspec import Struct

from checker.common.caching import grouped
from checker.common.words import count, listed
from checker.reports import sentences, summary
from checker.reports.changes import NodeChange, changes
from checker.reports.groups import Group, Place, topics, unchecked_by_reason
from checker.reports.names import OwnerNames, full_name, root_to_name
from checker.reports.page import Page
from checker.reports.repeats import RepeatFilter
from checker.reports.text import lines_of, one_line
from checker.result import Finding, Fix, Location, RemovedNode, Result

_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_PATCH_STYLES = {"+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}
_FRAME = "blue"
_LONGEST_SOURCE_LINE = 200
_MOST_CHANGED_NAMES = 8


def render(result: Result, *, color: bool = False, width: int = 80) -> str:
    page = Page(width)
    write_details(page, result)
    page.gap()
    verdict, coverage = f"{summary.verdict(result)}.", one_line(summary.coverage(result))
    if (result.findings or summary.needs_attention(result)) and len(f"{verdict} {coverage}") > width and coverage:
        page.paragraph(("", ""), coverage)
        coverage = ""
    page.line((verdict, _verdict_style(result)), f" {coverage}".rstrip())
    return page.text(color=color)


def write_details(page: Page, result: Result, *, patch_indent: str = "    ", most_names: int | None = None) -> None:
    """Everything but the verdict. `most_names` limits the places that one finding lists."""
    repeats, names = RepeatFilter(), OwnerNames(result)
    for topic in topics(result.findings):
        page.gap()
        _write_heading(page, topic.first)
        for group in topic.groups:
            if group is not topic.groups[0]:
                page.gap()
            if sentences.message(group.first) != sentences.message(topic.first):
                page.paragraph(("  ", ""), sentences.message(group.first), "bold")
            _write_finding(page, _PlaceNames(result, names, group), repeats, most_names)
            if earlier_fix := repeats.earlier_fix(group):
                page.gap()
                page.paragraph(("  fix    ", "bold green"), earlier_fix.replace("`", ""))
                continue
            repeats.record_fixes(group)
            _write_fixes(page, group)
            if fix := _printed_fix(group.first):
                _write_remedy(page, group, fix, repeats, patch_indent)
    write_changes_and_gaps(page, result)
    if result.unused_suppressions:
        page.gap()
    for unused in result.unused_suppressions:
        page.paragraph(("unused suppression: ", "bold"), sentences.unused_text(unused), hang=("  ", ""))


def write_changes_and_gaps(page: Page, result: Result) -> None:
    """What the change does to running nodes, what was not looked at, and what was not compared."""
    # New nodes disturb nothing that runs, so a pass keeps quiet about them.
    is_pass = all(finding.severity == "note" for finding in result.findings)
    shown = [each for each in changes(result) if not is_pass or each.effect not in ("new", "changed")]
    if shown:
        page.gap()
    owners = OwnerNames(result)
    for change in shown:
        for text in _change_texts(change, owners):
            page.paragraph((f"{change.effect}: ", "bold magenta"), text, hang=("  ", ""))
    for reason, names in unchecked_by_reason(result, summary.listed_unchecked(result)).items():
        page.gap()
        page.paragraph(("unchecked: ", "bold magenta"), reason, hang=("  ", ""))
        for name in names:
            page.line(("  ─ ", _FRAME), one_line(name))
    if result.checked.without_before:
        page.gap()
    for text in summary.without_before(result):
        page.paragraph(("not compared: ", "bold magenta"), text, hang=("  ", ""))


def _change_texts(change: NodeChange, owners: OwnerNames) -> list[str]:
    """Each removed node source has a line with its address, since no later command can show that."""
    removed: dict[tuple[str, str], list[RemovedNode]] = {}
    for node in change.subjects:
        if isinstance(node, RemovedNode):
            removed.setdefault((node.root, node.address), []).append(node)
    if removed:
        return [f"{listed(owners.of(nodes))} ({address})" for (_, address), nodes in removed.items()]
    who = listed(owners.of(change.subjects), most=_MOST_CHANGED_NAMES)
    return [f"{who}: {listed(change.details)}" if change.details else who]


def _verdict_style(result: Result) -> str:
    if result.exit_code:
        return "bold red"
    return "bold yellow" if summary.listed_unchecked(result) or result.findings else "bold green"


class _PlaceNames(Struct, frozen=True):
    result: Result
    owners: OwnerNames
    group: Group

    def address(self, place: Place) -> str:
        finding = place.finding
        return full_name(self.result, root_to_name(finding), finding.address, place.environments)

    def name(self, place: Place) -> str:
        name = listed(self.owners.of(self.owners.nodes_of(place.findings))) or self.address(place)
        return name + sentences.marks_beside(place.finding, self.group.first)


def _write_finding(page: Page, places: _PlaceNames, repeats: RepeatFilter, most_names: int | None) -> None:
    group = places.group
    finding = group.first
    location = finding.location
    quoted = finding.severity != "note" and repeats.is_new_source(finding)
    margin = " " * (len(str(location.line)) + 1 if location and quoted else 2)
    here = [place for place in group.variants[0].places if place.finding.location == location]
    names = [places.name(place) for place in here[:most_names]]
    if len(here) > len(names):
        names.append(f"and {len(here) - len(names)} more")
    if finding.address not in names[0]:  # the address is what `--address` and `hopcheck explain` take
        together = f"{names[0]}  ({finding.address})"
        names[:1] = [together] if len(margin) + 3 + len(together) <= page.width else [names[0], f"  {finding.address}"]
    _write_place(page, margin, location, names)
    if location and quoted:
        _write_source(page, margin, finding, location)
    elif finding.caption:
        bar = f"{margin}│  ", _FRAME
        page.paragraph(bar, finding.caption, _SEVERITY_STYLES[finding.severity], hang=bar)
    bullet = f"{margin}= ", _FRAME
    for evidence in repeats.new_evidence(finding):
        page.paragraph(bullet, sentences.cause(evidence, finding))
    if finding.severity != "note":
        for symptom in repeats.new_symptoms(finding):
            page.paragraph(bullet, f"you would see: {symptom}")
    if elsewhere := len(group.places) - len(here):
        page.line(bullet, (f"the same cause in {count(elsewhere, 'more place')}:", "bold"))
        _write_other_places(page, places, f"{margin}  ", most_names or elsewhere)


def _write_other_places(page: Page, names: _PlaceNames, indent: str, most: int) -> None:
    """Each variant's places, followed by how they differ from the first."""
    group, left = names.group, most
    for variant in group.variants:
        places = [
            place for place in variant.places if variant.remarks or place.finding.location != group.first.location
        ]
        by_line = grouped((place.finding.location, names.name(place)) for place in places[: max(left, 0)])
        entries = [[name] for name in by_line.pop(None, [])] + [[str(line), *named] for line, named in by_line.items()]
        for parts in entries:
            if len(parts) == 2 and len(indent) + 2 + len("  ".join(parts)) <= page.width:
                parts = ["  ".join(parts)]
            page.line((f"{indent}─ ", _FRAME), one_line(parts[0]))
            for part in parts[1:]:
                page.line(f"{indent}  ", one_line(part))
        if left > 0:
            lead = "" if len(entries) == 1 else f"for these {len(places)}: "
            for remark in variant.remarks:
                page.paragraph((f"{indent}  = ", _FRAME), lead + remark)
        left -= len(places)
    if left < 0:
        page.line((f"{indent}─ ", _FRAME), f"and {-left} more")


def _write_heading(page: Page, finding: Finding) -> None:
    """A message that does not fit beside its rule starts on the next line, so that it is seldom wrapped."""
    label, message = f"{finding.severity}[{one_line(finding.rule)}]:", one_line(sentences.message(finding))
    if len(f"{label} {message}") <= page.width:
        page.line((label, _SEVERITY_STYLES[finding.severity]), " ", (message, "bold"))
    else:
        page.line((label, _SEVERITY_STYLES[finding.severity]))
        page.paragraph(("  ", ""), message, "bold")


def _write_place(page: Page, margin: str, location: Location | None, addresses: list[str]) -> None:
    names = [one_line(address) for address in addresses]
    if location:
        place = one_line(str(location))
        together = f"{place}  {names[0]}"
        fits = len(names) == 1 and len(margin) + 3 + len(together) <= page.width
        names = [together] if fits else [place, *names]
    for index, name in enumerate(names):
        page.line((margin + ("│  " if index else "┌─ "), _FRAME), name)


def _write_source(page: Page, margin: str, finding: Finding, location: Location) -> None:
    line = (finding.source_line or "").rstrip()
    start, end = location.column - 1, location.end_column - 1
    before, marked, after = one_line(line[:start]), one_line(line[start:end]), one_line(line[max(start, end) :])
    if len(line) > _LONGEST_SOURCE_LINE:  # as in a generated .tf.json of one line
        before = before if len(before) <= 20 else f"…{before[-20:]}"
        rest = marked + after
        marked, after = marked[:50], rest[len(marked[:50]) : 50] + ("…" if len(rest) > 50 else "")
    style = _SEVERITY_STYLES[finding.severity]
    bar = f"{margin}│ "
    page.line((f"{location.line} │ ", _FRAME), before + marked + after)
    under = bar + " " * len(before)
    carets, caption = "^" * len(marked), one_line(finding.caption or "")
    if carets and len(f"{under}{carets} {caption}") <= page.width:
        page.line((under, _FRAME), (f"{carets} {caption}".rstrip(), style))
        return
    if carets:
        page.line((under, _FRAME), (carets, style))
    if caption:
        lead = (under if len(under + caption) <= page.width else f"{bar}  "), _FRAME
        page.paragraph(lead, caption, style, hang=lead)


def _write_fixes(page: Page, group: Group) -> None:
    finding = group.first
    if finding.fixes and finding.severity != "note":
        page.gap()
    printed = _printed_fix(finding)
    reason_below = printed and printed.no_patch_reason
    for index, fix in enumerate(finding.fixes):
        page.paragraph((f"  fix {index + 1}  ", "bold green"), sentences.fix_title(fix))
        commands = group.commands(index)
        for command in commands:
            page.line(("         $ ", "dim"), (one_line(command), "cyan"))
        lead = " " * 9, ""
        if remark := group.remark_on_command(index):
            page.paragraph(lead, remark)
        if not commands and fix.no_patch_reason not in (None, reason_below):
            page.paragraph(lead, f"no patch: {fix.no_patch_reason}")


def _printed_fix(finding: Finding) -> Fix | None:
    """The fix whose patch or snippet is printed."""
    return None if finding.severity == "note" else sentences.main_fix(finding)


def _write_remedy(page: Page, group: Group, fix: Fix, repeats: RepeatFilter, indent: str) -> None:
    """A fix's patch or snippet, and its costs."""
    index = group.first.fixes.index(fix)
    name = f"fix {index + 1}"
    code = fix.diff or fix.snippet
    is_one_of_many = group.has_other_edits(index)
    remarks = sentences.remarks_on_edit(fix, is_one_of_many=is_one_of_many)
    lead = "  ", ""
    if code or remarks:
        page.gap()
    if code and not repeats.is_new("edit", code):
        page.paragraph(lead, f"The {'patch' if fix.diff else 'snippet'} for {name} is the same as above.")
        code, remarks = None, []
    for remark in remarks:
        page.paragraph(lead, remark)
    if code:
        page.line("  ", (f"Patch for {name}:" if fix.diff else f"To apply {name} by hand:", "bold"))
        page.gap()
        if fix.diff:
            _write_patch(page, fix.diff, indent)
        else:
            for line in lines_of(code):
                page.line(f"    {line}".rstrip())
    if fix.costs:
        page.gap()
    for cost in repeats.new_costs(fix):
        page.paragraph(("  cost   ", "bold yellow"), cost)


def _write_patch(page: Page, patch: str, indent: str) -> None:
    for line in lines_of(patch):
        if not line.startswith("diff --git "):  # the next two lines name the file again
            style = next((style for mark, style in _PATCH_STYLES.items() if line.startswith(mark)), "")
            page.line((indent + line, style))
