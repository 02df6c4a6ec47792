"""Groups findings, so that a report explains each cause once."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping

from msgspec import Struct

from checker.common.caching import grouped
from checker.common.words import count
from checker.graph.resource import without_keys
from checker.reports import sentences
from checker.reports.names import environments_of, unchecked_name
from checker.result import Finding, Fix, Location, Result, Unchecked

_MOST_INSTANCES = 2

_Reach = Mapping[tuple[str, str], set[tuple[str, str]]]
"""The roots and addresses that a strategy changes, by the strategy and the inputs of its command."""


class Place(Struct, frozen=True):
    """One address at one line, with a finding for each environment in which it has the fault."""

    findings: list[Finding]

    @property
    def finding(self) -> Finding:
        return self.findings[0]

    @property
    def environments(self) -> list[str | None]:
        return [name for finding in self.findings for name in environments_of(finding)]


class FindingVariant(Struct, frozen=True):
    """The places of a group that differ from its first finding in the same way."""

    places: list[Place]
    remarks: tuple[str, ...]
    """The differences, such as one more piece of evidence."""


class Group(Struct, frozen=True):
    """Findings of one rule and one cause. A report explains the first in full, and lists the others."""

    findings: list[Finding]
    variants: list[FindingVariant]
    """The first holds the first finding, and has no remarks."""
    reach: _Reach

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def places(self) -> list[Place]:
        return [place for variant in self.variants for place in variant.places]

    @property
    def is_introduced(self) -> bool:
        return any(finding.introduced for finding in self.findings)

    def commands(self, fix_index: int) -> list[str]:
        """The commands that apply one of the fixes in every place."""
        commands = (finding.fixes[fix_index].command for finding in self.findings)
        return list(dict.fromkeys(filter(None, commands)))

    def remark_on_command(self, fix_index: int) -> str:
        """Warns that `--strategy` also fixes findings outside this group."""
        fixes = [finding.fixes[fix_index] for finding in self.findings]
        runs = {_run_of(fix) for fix in fixes if fix.command and not fix.preferred}
        others = {place for run in runs for place in self.reach[run]}
        others -= {(finding.root, finding.address) for finding in self.findings}
        if not others:
            return ""
        return f"This also changes {count(len(others), 'other place')}, unless you add --address."

    def has_other_edits(self, fix_index: int) -> bool:
        """Whether some places need another patch or snippet than the first."""
        fixes = (finding.fixes[fix_index] for finding in self.findings)
        return len({fix.diff or fix.snippet for fix in fixes}) > 1


class Topic(Struct, frozen=True):
    """What a report puts under one heading: the groups of a rule that have one cause, or break the same thing."""

    groups: list[Group]

    @property
    def first(self) -> Finding:
        return self.groups[0].first

    @property
    def findings(self) -> list[Finding]:
        return [finding for group in self.groups for finding in group.findings]


def topics(findings: Iterable[Finding]) -> list[Topic]:
    """In the order of their first findings. Within each, what the change brings comes first."""
    found: list[list[Group]] = []
    by_key: dict[Hashable, list[Group]] = {}
    for group in by_cause(findings):
        first = group.first
        keys = [(first.rule, first.severity, "message", finding.message) for finding in group.findings]
        keys.append((first.rule, first.severity, "cause", first.cause or first.message))
        members = next((by_key[key] for key in keys if key in by_key), [])
        if not members:
            found.append(members)
        members.append(group)
        for key in keys:
            by_key.setdefault(key, members)
    return [Topic(sorted(groups, key=lambda group: not group.is_introduced)) for groups in found]


def by_cause(findings: Iterable[Finding]) -> list[Group]:
    """The groups, in the order of their first findings."""
    members: dict[Hashable, list[Finding]] = {}
    reach: dict[tuple[str, str], set[tuple[str, str]]] = {}
    for finding in findings:
        members.setdefault(_cause(finding), []).append(finding)
        for fix in finding.fixes:
            if fix.command:
                reach.setdefault(_run_of(fix), set()).add((finding.root, finding.address))
    return [_group(alike, reach) for alike in members.values()]


def by_line(findings: Iterable[Finding]) -> list[list[Place]]:
    """The places, grouped by the line of source on which one annotation can cover them."""
    lines: list[list[Place]] = []
    for group in by_cause(findings):
        for variant in group.variants:
            places: dict[tuple[str, Location | str], list[Place]] = {}
            for place in variant.places:
                finding = place.finding
                places.setdefault((finding.root, finding.location or _without_keys(finding.address)), []).append(place)
            lines += places.values()
    return lines


def unchecked_by_reason(result: Result, items: Iterable[Unchecked]) -> dict[str, list[str]]:
    """The names of the items under each reason. Environments, and the instances of one block, share a name."""
    blocks = grouped(((_without_keys(item.reason), item.root, _without_keys(item.address)), item) for item in items)
    names: dict[str, list[str]] = {}
    for (_, root, block), members in blocks.items():
        instances = grouped(((item.reason, item.address), item.environment) for item in members)
        if len(instances) > _MOST_INSTANCES:
            environments = [item.environment for item in members]
            name = unchecked_name(result, root, f"{len(instances)} instances of {block}", environments)
            names.setdefault(members[0].reason, []).append(name)
            continue
        for (reason, address), environments in instances.items():
            names.setdefault(reason, []).append(unchecked_name(result, root, address, environments))
    return names


def _cause(finding: Finding) -> Hashable:
    """Findings with the same key get one explanation and one set of fixes."""
    fixes = tuple((fix.strategy, fix.impact, fix.preferred, bool(fix.diff)) for fix in finding.fixes)
    # A stored report of an earlier release names no cause.
    return finding.rule, finding.severity, finding.cause or (finding.message, finding.caption), fixes


def _run_of(fix: Fix) -> tuple[str, str]:
    """The strategy, and the command without it. A preferred fix leaves `--strategy` out of its command."""
    return fix.strategy, (fix.command or "").replace(f" --strategy {fix.strategy}", "").replace(" --write", "")


def _outline(finding: Finding) -> Hashable:
    """Resource names differ between environments, so evidence is compared by its lines and not by its words."""
    fixes = tuple((fix.title, len(fix.costs)) for fix in finding.fixes)
    return finding.message, tuple(evidence.location for evidence in finding.evidence), finding.symptoms, fixes


def _without_keys(text: str) -> str:
    return without_keys(text, "[*]")


def _group(findings: list[Finding], reach: _Reach) -> Group:
    findings = sorted(findings, key=lambda finding: (not finding.introduced, finding.confidence != "certain"))
    first_statements = _statements(findings[0])
    variants: dict[tuple[str, ...], FindingVariant] = {}
    places: dict[Hashable, Place] = {}
    for finding in findings:
        statements = _statements(finding)
        key = finding.root, finding.address, finding.location, _outline(finding)
        if key not in places:
            places[key] = Place([])
            remarks = {gist: text for gist, text in statements.items() if gist not in first_statements}
            variant = variants.setdefault(tuple(remarks), FindingVariant([], tuple(remarks.values())))
            variant.places.append(places[key])
        places[key].findings.append(finding)
    return Group(findings, list(variants.values()), reach)


def _statements(finding: Finding) -> dict[str, str]:
    """Each sentence about a finding, keyed by its text without addresses and instance keys, for comparing findings."""
    texts = {text: text for text in (finding.message, finding.caption) if text}
    texts |= {evidence.text: sentences.cause(evidence, finding) for evidence in finding.evidence}
    if finding.severity != "note":
        texts |= {symptom: f"you would see: {symptom}" for symptom in finding.symptoms}
        for number, fix in enumerate(finding.fixes, 1):
            texts[fix.title] = f"fix {number}: {fix.title}"
            if fix is sentences.main_fix(finding):
                texts |= {cost: f"cost: {cost}" for cost in fix.costs}
                if fix.no_patch_reason:
                    texts[fix.no_patch_reason] = f"no patch: {fix.no_patch_reason}"
    return {_without_keys(text.replace(finding.address, "")): shown for text, shown in texts.items()}
