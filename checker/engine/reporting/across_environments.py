"""Findings as they relate to the other environments of their root."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set

from msgspec.structs import replace

from checker.engine.places import root_key
from checker.graph import Subject
from checker.graph.value import OtherThan
from checker.policy import Judgement
from checker.policy.fingerprints import without_environment
from checker.result import Evidence, Finding, Fix
from checker.topology.targets import Target

_Name = str | None


class Environments:
    def __init__(self, targets: Sequence[Target], model: Mapping[str, Iterable[Subject]]) -> None:
        self._tried = {root_key(target): target for target in targets if target.tried}
        self._split = {
            (each.name, each.split_from) for each in self._tried.values() if each.environment != each.split_from
        }
        self._of_root: dict[str, set[_Name]] = defaultdict(set)
        for subject in (subject for subjects in model.values() for subject in subjects):
            self._of_root[subject.root].add(subject.environment)
        for target in targets:
            self._of_root[target.name].add(target.environment)

    def with_baseline_names(self, judgements: Sequence[Judgement]) -> list[Judgement]:
        """A baseline entry must still apply after its root is divided into other environments."""
        found_in: dict[object, set[_Name]] = defaultdict(set)
        for judgement in judgements:
            found_in[_identity(judgement)].add(judgement.subject.environment)
        return [
            replace(each, baseline_names=self._names(each.subject, found_in[_identity(each)])) for each in judgements
        ]

    def _names(self, subject: Subject, found_in: Set[_Name]) -> tuple[_Name, ...]:
        name, everywhere = subject.environment, self._of_root[subject.root]
        # The "any other value" case has its own name, so that its entries do not apply to the named values.
        other = f"{name}/(other)" if name else "(other)"
        names = [other, name] if (subject.root, name) in self._split else [name, other]
        if target := self._tried.get((subject.root, name)):
            names.append(target.split_from)  # it was accepted while the variable was unknown, so for every value
        if len(everywhere) > 1 and found_in == everywhere and None not in everywhere:
            names.append(None)  # it was accepted before the root's environments were found
        return tuple(names)

    def reported(self, findings: Iterable[Finding]) -> list[Finding]:
        """A finding that is the same in every environment of its root is reported once, with no environment."""
        groups: dict[object, list[Finding]] = defaultdict(list)
        findings = list(findings)
        for finding in findings:
            groups[_statement(finding)].append(finding)
        reported = []
        renamed: dict[str, str] = {}
        for finding in findings:
            group = groups[_statement(finding)]
            names = {each.environment for each in group}
            if not 1 < len(group) == len(names) or names != self._of_root[finding.root]:
                reported.append(replace(finding, evidence=(*finding.evidence, *self._tried_values(finding))))
            elif finding is min(group, key=lambda each: each.confidence != "certain"):
                once = replace(finding, environment=None, environments=tuple(each.environment for each in group))
                fingerprint = without_environment(finding.fingerprint)
                renamed |= {each.fingerprint: fingerprint for each in group}
                reported.append(replace(once, fingerprint=fingerprint, fixes=_settling_in_all(group, finding)))
        return [_with_renamed(finding, renamed) for finding in reported]

    def _tried_values(self, finding: Finding) -> Iterable[Evidence]:
        target = self._tried.get(root_key(finding))
        for variable in target.tried if target else ():
            value = target.root.given.assumed[variable] if target and target.root else None
            shown = "a value that the code does not name" if isinstance(value, OtherThan) else f'"{value}"'
            yield Evidence(f"var.{variable} has no value, so this was checked with {shown}", None)


def _settling_in_all(alike: Sequence[Finding], finding: Finding) -> tuple[Fix, ...]:
    """The finding's fixes, each with the findings that it resolves in any environment."""
    return tuple(
        replace(fix, settles=tuple(settled for each in alike for settled in each.fixes[index].settles))
        for index, fix in enumerate(finding.fixes)
    )


def _with_renamed(finding: Finding, fingerprints: Mapping[str, str]) -> Finding:
    """A finding in every environment is resolved only by a fix that covers every environment."""
    fixes = []
    for fix in finding.fixes:
        settled = (each for each in fix.settles if finding.environments or each not in fingerprints)
        fixes.append(replace(fix, settles=tuple(sorted({fingerprints.get(each, each) for each in settled}))))
    return replace(finding, fixes=tuple(fixes))


def _identity(judgement: Judgement) -> object:
    return judgement.subject.root, judgement.severity, without_environment(judgement.fingerprint)


def _statement(finding: Finding) -> object:
    """Everything that a finding says, except its environment and its confidence."""
    fixes = tuple((fix.strategy, fix.patch, fix.snippet) for fix in finding.fixes)
    said = finding.severity, finding.message, finding.location, finding.caption, finding.evidence
    return finding.root, without_environment(finding.fingerprint), finding.introduced, said, fixes
