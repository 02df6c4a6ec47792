"""A fix is applied in memory and checked again before it is offered."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from functools import cache, reduce
from itertools import chain
from operator import or_

from msgspec import Struct

from checker.common.caching import grouped
from checker.common.strategies import STRATEGIES
from checker.edits import NoPatchError
from checker.edits.changes import Changes, applied, changes_of, key_of_changes
from checker.edits.operations import edits_of
from checker.engine.analysis import Analysis
from checker.engine.patching.cases import FindingKey, SubjectKey, place_of
from checker.engine.patching.edit_scope import EditScope, overlapping
from checker.engine.patching.editable import EditableFiles
from checker.engine.patching.guard import BeforeAndAfter, EditPurpose, Guard
from checker.fixes.context import Candidate, FixContext, stale
from checker.fixes.placeholders import safe_for_placeholders
from checker.fixes.proposals import FixCase, Proposal
from checker.fixes.strategies import load, propose
from checker.graph import InputError

_MOST_CANDIDATES = 12
_NO_PLACE = "hopcheck found no place in your files that sets this value"
_NOT_SOLVED = "hopcheck tried an edit, but could not confirm that it solves the problem"


class Attempt(Struct, eq=False):
    """One strategy for one finding. It ends with a candidate that passes, or with the reason why none does."""

    case: FixCase
    proposal: Proposal
    candidates: Iterator[Candidate]
    candidate: Candidate | None = None
    changes: Changes = {}
    spread: Mapping[str, Sequence[str]] = {}
    """By argument, the other instances that the candidate changes too, as its intent allows."""
    settles: Sequence[FindingKey] = ()
    """The other findings that were gone when the candidate was tried."""
    side_effect: str = ""
    """The first side effect that any candidate had.

    Later candidates are fallbacks, whose effects would hide the cause.
    """
    refusal: str = ""
    """Why a candidate could not be written, or did not help."""
    is_held_back: bool = False
    """A candidate failed only for the sake of another finding that shares its edit."""
    tried: int = 0

    @property
    def why_no_patch(self) -> str:
        return "" if self.candidate else self.side_effect or self.refusal


def attempts(scope: EditScope, strategy: str, cases: Sequence[FixCase]) -> list[Attempt]:
    """The fixes of several findings are tried together, so that the work grows with their number and not its square."""
    # The fixes of a batch may all change each other's nodes, so different cures must be tried apart.
    alike = grouped((case.cure.title if case.cure else "", case) for case in cases)
    found = []
    for batch in alike.values():
        # The nodes of a finding that has no proposal must stay as they are.
        offers = [(case, offer) for case in batch if (offer := propose(strategy, scope.analysis.assessment, case))]
        found += _tried_together(scope, strategy, offers)
    return found


def _tried_together(scope: EditScope, strategy: str, offers: Sequence[tuple[FixCase, Proposal]]) -> list[Attempt]:
    trial = _Trial(scope, strategy, [case for case, offer in offers if not offer.refusal])
    found = pending = [
        Attempt(case, offer, _candidates(strategy, trial.context, case, offer)) for case, offer in offers
    ]
    while pending := [attempt for attempt in pending if trial.advance(attempt)]:
        pending = trial.failures(pending)
    # The nodes of a refused fix must stay as they are too, so the fixes that can reach them are tried again without it.
    again: list[Attempt] = []
    for group in overlapping((each for each in found if not each.proposal.refusal), trial.roots_reached).values():
        if len(rest := [attempt for attempt in group if attempt.candidate or attempt.is_held_back]) < len(group):
            again += rest
    if not again:
        return found
    later = _tried_together(scope, strategy, [(attempt.case, attempt.proposal) for attempt in again])
    replaced = dict(zip(again, later, strict=True))
    return [replaced.get(attempt, attempt) for attempt in found]


def _candidates(strategy: str, context: FixContext, case: FixCase, proposal: Proposal) -> Iterator[Candidate]:
    if proposal.refusal:
        raise NoPatchError(proposal.refusal)
    yield from safe_for_placeholders(load(STRATEGIES[strategy].patches)(context, case), case)


def combined(chosen: Sequence[Attempt]) -> Changes:
    candidates = (attempt.candidate for attempt in chosen if attempt.candidate)
    distinct = {id(operation): operation for candidate in candidates for operation in candidate.operations}
    return changes_of(edits_of(distinct.values()))


def after(analysis: Analysis, changes: Changes) -> Analysis:
    return analysis.with_edits({source.path: applied(source, hunks) for source, hunks in changes.items()})


class _Trial:
    def __init__(self, scope: EditScope, strategy: str, cases: Sequence[FixCase]) -> None:
        analysis = scope.analysis
        self.context = FixContext(analysis.assessment, cases, scope.sharing_code)
        self._scope = scope
        self._strategy = STRATEGIES[strategy]
        self._cases = cases
        self._editable = cache(EditableFiles)
        self._written: dict[tuple[int, ...], tuple[Candidate, Changes]] = {}
        """By the identity of the operations. The candidate is held so that no other object takes their ids."""

    def advance(self, attempt: Attempt) -> bool:
        """Moves on to the next candidate that can be written; False when there is none."""
        attempt.candidate, attempt.changes, attempt.settles = None, {}, ()
        if contradiction := attempt.case.contradiction:
            attempt.refusal = stale(contradiction)
            return False
        while attempt.tried < _MOST_CANDIDATES:
            attempt.tried += 1
            try:
                candidate = next(attempt.candidates, None)
                if candidate is None:
                    break
                changes = self._changes_of(candidate)
            except (NoPatchError, InputError) as error:
                attempt.refusal = attempt.refusal or str(error)
                continue
            if changes:
                attempt.candidate, attempt.changes = candidate, changes
                return True
        attempt.refusal = attempt.refusal or _NO_PLACE
        return False

    def _changes_of(self, candidate: Candidate) -> Changes:
        """Many findings may share one fix, as when a workload breaks on every group, so it is written out once."""
        key = tuple(map(id, candidate.operations))
        if key not in self._written:
            changes = changes_of(edits_of(candidate.operations))
            for source in changes:
                for analysis in filter(None, (self._scope.analysis, self._scope.outside([source.path]))):
                    if reason := self._editable(analysis).why_not(source):
                        raise NoPatchError(reason)
            self._written[key] = candidate, changes
        return self._written[key][1]

    def failures(self, batch: Sequence[Attempt]) -> list[Attempt]:
        """The attempts whose candidate fails.

        A side effect in a root is blamed on the fixes that edit that root. If there are several, each half is retried.
        """
        groups = overlapping(batch, self.roots_reached)
        reached = {root for roots in groups for root in roots}
        try:
            guard = self._guard(batch, reached)
            side_effects = guard.side_effects()
        except (NoPatchError, InputError) as error:
            return self._bisect(batch, str(error))
        for side_effect in side_effects:
            if side_effect.root is None or self._scope.group_of(side_effect.root) not in reached:
                return self._bisect(batch, side_effect.clause)
        failed = []
        # When several edits are tried together, each is credited only with findings removed from its own subject.
        is_one_edit = len({key_of_changes(attempt.changes) for attempt in batch}) == 1
        all_removed = list(chain.from_iterable(guard.removed_findings.values()))
        for roots, group in groups.items():
            if own := [each for each in side_effects if each.root and self._scope.group_of(each.root) in roots]:
                failed += self._bisect(group, own[0].clause, {each.subject for each in own})
                continue
            for attempt in group:
                attempt.spread = guard.spread_from([source.path for source in attempt.changes])
                place = place_of(attempt.case.judgement.subject)
                attempt.settles = all_removed if is_one_edit else guard.removed_findings.get(place, ())
                if not guard.is_solved(attempt.case, is_partial=bool(attempt.candidate and attempt.candidate.left)):
                    attempt.refusal = attempt.refusal or _NOT_SOLVED
                    failed.append(attempt)
        return failed

    def _bisect(
        self, suspects: Sequence[Attempt], side_effect: str, harmed: Set[SubjectKey | None] = frozenset()
    ) -> list[Attempt]:
        """Halves the batch to find the edit at fault. Attempts that make the same edit pass or fail together."""
        alike = grouped((key_of_changes(attempt.changes), attempt) for attempt in suspects)
        edits = list(alike.values())
        if len(edits) > 1:
            halves = edits[: len(edits) // 2], edits[len(edits) // 2 :]
            return [attempt for half in halves for attempt in self.failures(list(chain.from_iterable(half)))]
        places = {attempt: place_of(attempt.case.judgement.subject) for attempt in suspects}
        is_among_them = bool(harmed) and harmed <= set(places.values())
        for attempt, place in places.items():
            attempt.side_effect = attempt.side_effect or side_effect
            attempt.is_held_back |= is_among_them and place not in harmed
        return list(suspects)

    def roots_reached(self, attempt: Attempt) -> frozenset[str | None]:
        return self._scope.roots([source.path for source in attempt.changes], attempt.case.judgement.subject)

    def _guard(self, batch: Sequence[Attempt], roots: Collection[str | None]) -> Guard:
        changes, verdicts = combined(batch), self._scope.analysis.verdict_of
        edited = [source.path for source in changes]
        nodes = {place_of(subject) for subject, verdict in verdicts.items() if verdict.node in self.context.affected}
        intents = {attempt.proposal.intent for attempt in batch}
        intent = reduce(or_, intents | {attempt.candidate.intent for attempt in batch if attempt.candidate})
        checked, others = self._scope.part(roots), self._scope.outside(edited)
        return Guard(
            EditPurpose(self._strategy, intent, self._cases, nodes),
            edited,
            BeforeAndAfter(checked, after(checked, changes)),
            BeforeAndAfter(others, after(others, changes)) if others else None,
        )
