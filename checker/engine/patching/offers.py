"""The fixes that findings carry."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from checker.common.strategies import STRATEGIES
from checker.common.words import listed
from checker.edits.changes import Changes, key_of_changes
from checker.engine.analysis import Analysis
from checker.engine.patching.cases import FindingKey, case_of, key_of
from checker.engine.patching.diffs import Diff, diff_of
from checker.engine.patching.fix_command import FixCommand
from checker.engine.patching.other_roots import OtherRoots
from checker.engine.patching.reach import Reach
from checker.engine.patching.trials import Attempt, attempts
from checker.engine.reporting.secrets import Secrets
from checker.fixes.proposals import Candidate, FixCase
from checker.fixes.strategies import preferred_strategy, strategies_for
from checker.graph import Resource
from checker.policy import Judgement
from checker.result import Fix


def offers(analysis: Analysis, judgements: Sequence[Judgement], secrets: Secrets) -> list[tuple[Fix, ...]]:
    """For each finding, a fix for every strategy that applies."""
    cases = [case_of(analysis, judgement) for judgement in judgements]
    batches: dict[tuple[str, bool], list[FixCase]] = defaultdict(list)
    for case in cases:
        if not case.judgement.undetermined:
            preferred = preferred_strategy(case)
            for strategy in strategies_for(case):
                if not (STRATEGIES[strategy].skips_notes and case.judgement.severity == "note"):
                    batches[strategy, strategy == preferred].append(case)
    writer, reach = FixWriter(analysis, secrets), Reach(analysis, OtherRoots(analysis))
    fingerprints: dict[FindingKey, list[str]] = defaultdict(list)
    for judgement in judgements:
        fingerprints[key_of(judgement)].append(judgement.fingerprint)
    fixes = {
        (attempt.case, strategy): replace(
            writer.fix_of(attempt, strategy, is_preferred=is_preferred),
            settles=tuple(sorted(each for key in attempt.settles for each in fingerprints[key])),
        )
        for (strategy, is_preferred), batch in batches.items()
        for attempt in attempts(reach, strategy, batch)
    }
    found = ([fixes[case, s] for s in strategies_for(case) if (case, s) in fixes] for case in cases)
    return [tuple(sorted(own, key=lambda fix: not fix.preferred)) for own in found]


class FixWriter:
    """Turns attempts into fixes that are safe to print."""

    def __init__(self, analysis: Analysis, secrets: Secrets) -> None:
        self._secrets = secrets
        self._command = FixCommand(analysis, secrets)
        self._diffs: dict[object, Diff] = {}
        self._snippets: dict[str, str] = {}

    def fix_of(self, attempt: Attempt, strategy: str, *, is_preferred: bool) -> Fix:
        proposal, candidate = attempt.proposal, attempt.candidate
        if proposal.snippet not in self._snippets:
            is_hcl = proposal.language == "hcl"
            self._snippets[proposal.snippet] = self._secrets.shown_snippet(proposal.snippet, is_hcl=is_hcl)
        fix = Fix(
            strategy=strategy,
            title=proposal.title,
            snippet=_without_reason(self._snippets[proposal.snippet], attempt) or None,
            language=proposal.language,
            no_patch_reason=attempt.harm or attempt.refusal,
            impact=proposal.impact or None,
            costs=tuple(proposal.costs),
            preferred=is_preferred,
        )
        if candidate is None:
            return fix
        diff = self._diff_of(attempt.changes)
        reason = diff.why_not_in_reports
        root, title = attempt.case.judgement.subject.root, candidate.title or fix.title
        return replace(
            fix,
            title=f"{title}, as a partial fix" if candidate.left else title,
            patch=None if reason else diff.patch,
            masked_patch=diff.masked if reason else None,
            no_patch_reason=reason or None,
            impact=candidate.impact or fix.impact,
            costs=(
                *_what_is_left(candidate),
                *(candidate.costs or fix.costs),
                *candidate.more_costs,
                *_spread(attempt),
                *_unreleased(attempt),
                *self._command.reminders,
            ),
            command=self._command.text(
                root, strategy, is_preferred=is_preferred, must_write=bool(diff.why_not_printable)
            ),
            replacements=diff.replacements,
        )

    def _diff_of(self, changes: Changes) -> Diff:
        """Many findings may share one fix."""
        key = key_of_changes(changes)
        if key not in self._diffs:
            self._diffs[key] = diff_of(changes, self._secrets)
        return self._diffs[key]


def _without_reason(snippet: str, attempt: Attempt) -> str:
    """A part of a snippet may be only a comment on why there is no patch, which the fix says already."""
    reason = "" if attempt.candidate else attempt.harm or attempt.refusal

    def is_said(part: str) -> bool:
        text = " ".join(word for word in part.split() if word != "#")
        return part.startswith("#") and text.removesuffix(".") in reason

    return "\n\n".join(part for part in snippet.split("\n\n") if not is_said(part))


def _what_is_left(candidate: Candidate) -> list[str]:
    return [f"This patch is partial, and leaves {entry.removesuffix('.')}." for entry in candidate.left]


def _spread(attempt: Attempt) -> list[str]:
    return [
        f"{argument} cannot be conditional, so it is also set on {listed(places, most=4)}. That replaces nothing."
        for argument, places in attempt.spread.items()
    ]


def _unreleased(attempt: Attempt) -> list[str]:
    """A module that is called by this repository's own URL is judged, and edited, as it is in the checkout."""
    case = attempt.case
    resources = [case.resource, case.workload and case.workload.resource]
    if case.verdict:
        resources += [case.verdict.node.resource, *(workload.resource for workload in case.verdict.relying)]
    edited = {source.path.parent for source in attempt.changes}
    if not any(edited.intersection(_folders_in_own_copy(each)) for each in resources if each):
        return []
    return ["The module is called by its URL, so this takes effect once the call names a revision that has it."]


def _folders_in_own_copy(resource: Resource) -> list[Path]:
    """The folders of the calls and the block beneath such a call."""
    spans = [*(call.span for call in resource.calls), resource.span]
    first = next((depth for depth, call in enumerate(resource.calls) if call.is_own_copy), len(spans))
    return [span.file.path.parent for span in spans[first + 1 :] if span]
