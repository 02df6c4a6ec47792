"""Keeps a report from saying anything twice."""

from __future__ import annotations

from collections.abc import Hashable

from checker.common.words import listed
from checker.reports import sentences
from checker.reports.groups import Group
from checker.reports.text import words
from checker.result import Evidence, Finding, Fix

_OPENING_WORDS = 6


class Said:
    """What a report holds so far. Each `new_` method gives only what is new, and records it."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, None] = {}
        self._settled_by: dict[str, str] = {}
        """By fingerprint, the rule of the finding whose fix settles it."""

    def mark(self) -> tuple[int, int]:
        return len(self._seen), len(self._settled_by)

    def forget_since(self, mark: tuple[int, int]) -> None:
        """For a part that did not fit into the report after all."""
        while len(self._seen) > mark[0]:
            self._seen.popitem()
        while len(self._settled_by) > mark[1]:
            self._settled_by.popitem()

    def add(self, *key: Hashable) -> None:
        self._seen[key] = None

    def has(self, *key: Hashable) -> bool:
        return key in self._seen

    def is_new(self, *key: Hashable) -> bool:
        is_new = not self.has(*key)
        self.add(*key)
        return is_new

    def new_evidence(self, finding: Finding) -> list[Evidence]:
        """Evidence without a place speaks of its own finding, so it may mean something else under another rule."""
        return [each for each in finding.evidence if self.is_new(each.text, each.location or finding.rule)]

    def new_symptoms(self, finding: Finding) -> list[str]:
        return [symptom for symptom in finding.symptoms if self.is_new("symptom", symptom)]

    def is_new_source(self, finding: Finding) -> bool:
        return bool(finding.location and finding.source_line) and self.is_new(finding.location, finding.source_line)

    def new_costs(self, fix: Fix) -> list[str]:
        """Those that are spelled out above are recalled by their first words."""
        costs = [cost for cost in fix.costs if self.is_new("cost", cost)]
        above = [
            f'"{" ".join(words(cost)[:_OPENING_WORDS]).rstrip(",.:")} …"' for cost in fix.costs if cost not in costs
        ]
        return [*costs, f"As above: {listed(above)}."] if above else costs

    def offer(self, group: Group) -> None:
        """Records what the fixes that `hopcheck fix` applies to a group settle besides."""
        for finding in group.findings:
            if (fix := sentences.main_fix(finding)) and fix.preferred:
                for fingerprint in fix.settles:
                    self._settled_by.setdefault(fingerprint, finding.rule)

    def settlement(self, group: Group) -> str:
        """The words that stand for a group's own fixes, if an earlier fix settles it in every place."""
        if not all(finding.fingerprint in self._settled_by for finding in group.findings):
            return ""
        return f"the patch for `{self._settled_by[group.first.fingerprint]}`, above, settles this too"
