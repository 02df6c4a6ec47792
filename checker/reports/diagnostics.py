"""Findings and problems as the flat list of marked lines that most CI formats want."""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from checker.reports import sentences
from checker.reports.names import full_name, name_of
from checker.reports.text import one_line
from checker.result import Finding, Location, Result, RuleInfo, Severity, Unchecked

INCOMPLETE = RuleInfo(
    id="check-incomplete",
    severity="error",
    title="An input could not be checked",
    description="hopcheck could not use one of its inputs, so the lack of other findings proves nothing.",
)


class Diagnostic(Struct, frozen=True, kw_only=True):
    rule: str
    severity: Severity
    location: Location
    headline: str
    """One line."""
    details: tuple[str, ...] = ()
    """More lines."""
    fingerprint: str
    finding: Finding | None = None

    @property
    def text(self) -> str:
        return "\n".join((self.headline, *self.details))


def diagnostics(result: Result) -> list[Diagnostic]:
    return incomplete_diagnostics(result) + [
        finding_diagnostic(result, finding, [finding.environment]) for finding in result.findings
    ]


def change_diagnostics(result: Result) -> list[Diagnostic]:
    """What the change removes or leaves unchecked, for the formats that have no other place for it."""
    remarks: list[tuple[str, Severity, str, str]] = [
        ("node-source-removed", "note", node.root, f"{name_of(result, node)} is removed") for node in result.removed
    ]
    if not result.fail_on_unchecked:  # otherwise they are errors already
        remarks += (
            ("unchecked", "warning", item.root, _unchecked_text(result, item))
            for item in result.unchecked
            if item.touched and item.may_hold_nodes
        )
    return [
        replace(incomplete_diagnostic(text, _fallback_location(result, root or ".")), rule=rule, severity=severity)
        for rule, severity, root, text in dict.fromkeys(remarks)
    ]


def _unchecked_text(result: Result, item: Unchecked) -> str:
    return f"{name_of(result, item)} was not checked: {item.reason}"


def incomplete_diagnostics(result: Result) -> list[Diagnostic]:
    """What makes the check incomplete, as errors, so that it cannot look clean."""
    gaps = [
        incomplete_diagnostic(sentences.problem_text(problem), problem.location or _fallback_location(result, "."))
        for problem in result.problems
    ]
    for item in result.unchecked:
        if result.fail_on_unchecked and item.may_hold_nodes:
            gaps.append(
                incomplete_diagnostic(_unchecked_text(result, item), _fallback_location(result, item.root or "."))
            )
    return list(dict.fromkeys(gaps))


def incomplete_diagnostic(text: str, location: Location) -> Diagnostic:
    return Diagnostic(
        rule=INCOMPLETE.id,
        severity=INCOMPLETE.severity,
        location=location,
        headline=one_line(text),
        fingerprint=_digest(text, str(location)),
    )


def finding_diagnostic(result: Result, finding: Finding, environments: Sequence[str | None]) -> Diagnostic:
    name = full_name(result, finding.root, finding.address, environments)
    details = [finding.caption] if finding.caption else []
    details += [sentences.cause(evidence, finding) for evidence in finding.evidence]
    details += [f"You would see: {symptom}" for symptom in finding.symptoms]
    for number, fix in enumerate(finding.fixes, 1):
        details.append(f"Fix {number}: {sentences.fix_title(fix)}" + (f": `{fix.command}`" if fix.command else ""))
    return Diagnostic(
        rule=finding.rule,
        severity=finding.severity,
        location=finding.location or _fallback_location(result, finding.root),
        headline=one_line(f"{name}: {sentences.message(finding)}"),
        details=tuple(map(one_line, details)),
        fingerprint=finding.fingerprint or _digest(finding.rule, finding.root, name, finding.message),
        finding=finding,
    )


def _fallback_location(result: Result, root: str) -> Location:
    """These formats drop what has no place, so a finding from a plan alone is put on the plan."""
    plans = result.checked.plans
    return Location(plans[0] if len(plans) == 1 else root, 1)


def _digest(*parts: str) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]
