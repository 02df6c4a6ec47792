"""Fixes every selected finding, one strategy after another, so that the edits compose."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.common.strategies import STRATEGIES
from checker.common.words import nearest
from checker.edits import NoPatchError
from checker.edits.changes import Changes, Hunk, applied, difference
from checker.edits.writer import write_all
from checker.engine.analysis import Analysis
from checker.engine.patching.cases import FindingKey, SubjectKey, case_of, has_outcome, key_of, place_of
from checker.engine.patching.diffs import Diff, diff_of
from checker.engine.patching.left_out import SkippedSubject, left_out
from checker.engine.patching.offers import AdviceWriter
from checker.engine.patching.open_nodes import doubtful_workloads, kept_open, open_nodes
from checker.engine.patching.other_roots import OtherRoots
from checker.engine.patching.patch_writer import PatchWriter
from checker.engine.patching.trials import Attempt, after, combined
from checker.engine.reporting.filtering import filtered
from checker.engine.reporting.secrets import Secrets
from checker.fixes.proposals import FixCase
from checker.fixes.strategies import preferred_strategy, strategies_for, why_no_default
from checker.graph import InputError, SourceFile
from checker.graph.resource import address_matches
from checker.inputs.files import real
from checker.result import Fix

_MOST_ROUNDS = 8


class Selection(Struct, frozen=True, kw_only=True):
    strategy: str | None = None
    rules: Sequence[str] = ()
    addresses: Sequence[str] = ()
    refused: Container[SubjectKey] = ()
    """The subjects that the strategy must leave as they are."""

    def has_address(self, address: str) -> bool:
        return not self.addresses or any(address_matches(pattern, address) for pattern in self.addresses)


class FixOutcome(Struct, frozen=True):
    """A finding that was fixed, or left with a reason."""

    rule: str
    place: SubjectKey
    fix: Fix | None
    """None when each of its strategies must be asked for by name."""
    is_fixed: bool = False
    is_partial: bool = False
    """The patch leaves some of its workloads."""
    strategies: Sequence[str] = ()
    why_no_default: str = ""


class Repair(Struct, frozen=True):
    analysis: Analysis
    changes: Changes
    """Against the files as they are on disk."""
    handled: list[FixOutcome]
    left_out: list[SkippedSubject]

    def diff(self) -> Diff:
        return diff_of(self.changes, Secrets(self.analysis))

    def write(self) -> None:
        write_all({source: applied(source, hunks) for source, hunks in self.changes.items()})


def repair(analysis: Analysis, selection: Selection) -> Repair:
    _check(analysis, selection)
    closes = selection.strategy is not None and STRATEGIES[selection.strategy].closes_nodes
    current, others = analysis, OtherRoots(analysis)
    refusals = list(kept_open(analysis, others.whole_repository())) if closes else []
    selection = replace(selection, refused={entry.place for entry in refusals})
    total: dict[Path, tuple[SourceFile, list[Hunk]]] = {}
    handled: dict[FindingKey, FixOutcome] = {}
    for _ in range(_MOST_ROUNDS):
        made = _round(current, others, selection, handled)
        if not made:
            break
        changes = combined(made)
        current = after(current, changes)
        for source, hunks in changes.items():
            saved = current.inputs.files.saved(source.path)
            whole = hunks if source is saved else list(difference(saved.text, applied(source, hunks)))
            total[real(source.path)] = saved, whole
    left = {key_of(judgement) for judgement in (*current.judgements, *open_nodes(current, selection.strategy))}
    told = [entry for key, entry in handled.items() if entry.is_fixed or key in left]
    by_family = selection.strategy is not None and STRATEGIES[selection.strategy].needs_family
    doubts = doubtful_workloads(current) if selection.strategy == "identity" else ()
    errors = _errors_without_strategy(current, selection) if selection.strategy is None else ()
    unseen = dict.fromkeys((*refusals, *doubts, *errors, *left_out(analysis, by_family=by_family)))
    return Repair(analysis, dict(total.values()), told, [e for e in unseen if selection.has_address(e.place.address)])


def _errors_without_strategy(analysis: Analysis, selection: Selection) -> Iterator[SkippedSubject]:
    for case in _selected(analysis, selection):
        judgement = case.judgement
        if judgement.severity == "error" and not strategies_for(case):
            reason = f"There is no patch for {judgement.rule.id}: {judgement.message}."
            yield SkippedSubject(place_of(judgement.subject), reason)


def _check(analysis: Analysis, selection: Selection) -> None:
    known = {rule.id for rule in analysis.rules}
    for rule in selection.rules:
        if rule not in known:
            raise InputError(
                "--rule", f"no rule is named {rule}", hint=f"did you mean {nearest(rule, known, cutoff=0)}?"
            )
    addresses = [subject.address for subjects in analysis.model.values() for subject in subjects]
    addresses += (gap.address for gap in analysis.unchecked)
    for pattern in selection.addresses:
        if not any(address_matches(pattern, address) for address in addresses):
            raise InputError(
                "--address", f"nothing has the address {pattern}", hint="`hopcheck nodes` lists the addresses"
            )


def _selected(analysis: Analysis, selection: Selection) -> Iterator[FixCase]:
    for judgement in (*filtered(analysis).kept, *open_nodes(analysis, selection.strategy)):
        by_rule = not selection.rules or judgement.rule.id in selection.rules
        place = place_of(judgement.subject)
        by_place = selection.has_address(place.address) and place not in selection.refused
        if by_rule and by_place and not judgement.undetermined:
            yield case_of(analysis, judgement)


def _round(
    analysis: Analysis, others: OtherRoots, selection: Selection, handled: dict[FindingKey, FixOutcome]
) -> list[Attempt]:
    """The fixes of the first strategy that has any. What they leave is for the next round."""
    cases = _still_to_fix(_selected(analysis, selection), handled)
    for case in cases:
        if selection.strategy is None and strategies_for(case) and preferred_strategy(case) is None:
            key = key_of(case.judgement)
            handled[key] = FixOutcome(*key, None, strategies=strategies_for(case), why_no_default=why_no_default(case))
    secrets = Secrets(analysis)
    advisor, patcher = AdviceWriter(secrets), PatchWriter(analysis, secrets, others)
    for strategy in STRATEGIES:
        batch = [case for case in cases if strategy == (selection.strategy or preferred_strategy(case))]
        tried = patcher.attempts(strategy, [case for case in batch if strategy in strategies_for(case)])
        made = _composable([attempt for attempt in tried if attempt.candidate])
        for attempt in tried:
            key = key_of(attempt.case.judgement)
            is_preferred = strategy == preferred_strategy(attempt.case)
            fix = advisor.fix_of(attempt.proposal, strategy, attempt.why_no_patch, is_preferred=is_preferred)
            fix = patcher.with_patch(fix, attempt)
            if STRATEGIES[strategy].closes_nodes and attempt.side_effect:
                fix = replace(fix, snippet=None)  # made by hand, the edit would do the same damage
            handled[key] = FixOutcome(*key, fix, attempt in made, bool(attempt.candidate and attempt.candidate.left))
        if made:
            return list(made)
    return []


def _still_to_fix(cases: Iterable[FixCase], handled: dict[FindingKey, FixOutcome]) -> list[FixCase]:
    """After a fix that leaves the nodes closed, their loss of access is intended, so it is not fixed in turn."""
    fixed = {key: entry.fix for key, entry in handled.items() if entry.is_fixed and entry.fix}
    left_closed = {key[1] for key, fix in fixed.items() if STRATEGIES[fix.strategy].leaves_nodes_closed}
    found = []
    for case in cases:
        key = key_of(case.judgement)
        if key not in fixed and not (has_outcome(case, "access-lost") and key[1] in left_closed):
            found.append(case)
    return found


def _composable(made: list[Attempt]) -> dict[Attempt, None]:
    try:
        combined(made)
    except NoPatchError:
        return _composable(made[: len(made) // 2])
    return dict.fromkeys(made)
