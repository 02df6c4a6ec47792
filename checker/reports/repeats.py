"""Keeps a report from saying anything twice."""

from __future__ import annotations

from collections.abc import Hashable

from checker.reports import sentences
from checker.reports.groups import Group
from checker.result import Evidence, Finding, Fix


class RepeatFilter:
    """What a report holds so far. Each `new_` method gives only what is new, and records it."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, None] = {}
        self._fixed_by: dict[str, str] = {}
        """By fingerprint, the rule of the finding whose patch also fixes it."""

    def mark(self) -> tuple[int, int]:
        return len(self._seen), len(self._fixed_by)

    def forget_since(self, mark: tuple[int, int]) -> None:
        """Forgets a part that was written and then did not fit into the report."""
        while len(self._seen) > mark[0]:
            self._seen.popitem()
        while len(self._fixed_by) > mark[1]:
            self._fixed_by.popitem()

    def add(self, *key: Hashable) -> None:
        self._seen[key] = None

    def has(self, *key: Hashable) -> bool:
        return key in self._seen

    def is_new(self, *key: Hashable) -> bool:
        is_new = not self.has(*key)
        self.add(*key)
        return is_new

    def new_evidence(self, finding: Finding) -> list[Evidence]:
        """Evidence without a line, such as "no other nodes keep running", is repeated under another rule."""
        return [each for each in finding.evidence if self.is_new(each.text, each.location or finding.rule)]

    def new_symptoms(self, finding: Finding) -> list[str]:
        return [symptom for symptom in finding.symptoms if self.is_new("symptom", symptom)]

    def is_new_source(self, finding: Finding) -> bool:
        return bool(finding.location and finding.source_line) and self.is_new(finding.location, finding.source_line)

    def new_costs(self, fix: Fix) -> list[str]:
        costs = [cost for cost in fix.costs if self.is_new("cost", cost)]
        if len(costs) == len(set(fix.costs)):
            return costs
        return [*costs, "Its other costs are listed above." if costs else "The same as above."]

    def record_fixes(self, group: Group) -> None:
        """Records which other findings the group's preferred fixes also end."""
        for finding in group.findings:
            if (fix := sentences.main_fix(finding)) and fix.preferred:
                for fingerprint in fix.settles:
                    self._fixed_by.setdefault(fingerprint, finding.rule)

    def earlier_fix(self, group: Group) -> str:
        """Points to an earlier patch that fixes the whole group. Empty if there is none."""
        if not all(finding.fingerprint in self._fixed_by for finding in group.findings):
            return ""
        return f"the patch for `{self._fixed_by[group.first.fingerprint]}`, above, fixes this too"
