"""A fix is applied in memory and checked again before it is offered."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain

from msgspec import Struct

from checker.common.strategies import STRATEGIES
from checker.edits.changes import Changes, NoSoundEditError, applied, changes_of, key_of_changes
from checker.edits.operations import edits_of
from checker.engine.analysis import Analysis
from checker.engine.patching.cases import place_of
from checker.engine.patching.editable import Editable
from checker.engine.patching.guards import Guards
from checker.engine.patching.reach import Reach
from checker.fixes.proposals import Candidate, FixCase, FixContext, Proposal, stale
from checker.fixes.strategies import propose
from checker.graph import InputError

_MOST_CANDIDATES = 12
_NO_PLACE = "no argument in your files leads to this setting"
_NOT_SETTLED = "the edit that leads to this setting would not settle the finding"


class Attempt(Struct, eq=False):
    """One strategy for one finding. It ends with a candidate that works, or with the reason why none does."""

    case: FixCase
    proposal: Proposal
    candidate: Candidate | None = None
    changes: Changes = {}
    other_environments: Sequence[str] = ()
    """Those whose workloads the candidate changes too."""
    harm: str = ""
    """That of the first candidate that did any. Later ones are fallbacks, and their harm would hide the cause."""
    refusal: str = ""
    """Why a candidate could not be written, or did not help."""
    tried: int = 0


def attempts(reach: Reach, strategy: str, cases: Sequence[FixCase]) -> list[Attempt]:
    """The fixes of several findings are tried together, so that the work grows with their number and not its square."""
    trial = _Trial(reach, strategy, cases)
    found = [Attempt(case, proposal) for case in cases if (proposal := propose(strategy, trial.context, case))]
    pending = found
    while pending := [attempt for attempt in pending if trial.advance(attempt)]:
        pending = trial.failures(pending)
    return found


def combined(chosen: Sequence[Attempt]) -> Changes:
    candidates = (attempt.candidate for attempt in chosen if attempt.candidate)
    distinct = {id(operation): operation for candidate in candidates for operation in candidate.operations}
    return changes_of(edits_of(distinct.values()))


def after(analysis: Analysis, changes: Changes) -> Analysis:
    return analysis.with_edits({source.path: applied(source, hunks) for source, hunks in changes.items()})


class _Trial:
    def __init__(self, reach: Reach, strategy: str, cases: Sequence[FixCase]) -> None:
        analysis = reach.analysis
        self.context = FixContext(analysis.assessment, cases)
        self._affected = {
            place_of(subject)
            for subject, verdict in analysis.verdict_of.items()
            if verdict.node in self.context.affected
        }
        self._reach = reach
        self._strategy = STRATEGIES[strategy]
        self._cases = cases
        self._editable = Editable(analysis)
        self._written: dict[tuple[int, ...], tuple[Candidate, Changes]] = {}
        """By the identity of the operations. The candidate is held so that no other object takes their ids."""

    def advance(self, attempt: Attempt) -> bool:
        """Moves on to the next candidate that can be written; False when there is none."""
        attempt.candidate, attempt.changes = None, {}
        if contradiction := attempt.case.contradiction:
            attempt.refusal = stale(contradiction)
            return False
        while attempt.tried < _MOST_CANDIDATES:
            attempt.tried += 1
            try:
                candidate = next(attempt.proposal.candidates, None)
                if candidate is None:
                    break
                changes = self._changes_of(candidate)
            except (NoSoundEditError, InputError) as error:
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
                if reason := self._editable.why_not(source):
                    raise NoSoundEditError(reason)
            self._written[key] = candidate, changes
        return self._written[key][1]

    def failures(self, batch: Sequence[Attempt]) -> list[Attempt]:
        """The attempts whose candidate fails.

        Harm is laid on the fixes that reach the root in which it is done. Among several, each half is tried again.
        """
        groups = self._groups(batch)
        reached = {root for roots in groups for root in roots}
        try:
            guards = self._guards(batch, reached)
            harms = guards.harms()
        except (NoSoundEditError, InputError) as error:
            return self._at_fault(batch, str(error))
        for harm in harms:
            if harm.root is None or self._reach.group_of(harm.root) not in reached:
                return self._at_fault(batch, harm.clause)
        failed = []
        for roots, group in groups.items():
            if own := [harm.clause for harm in harms if harm.root and self._reach.group_of(harm.root) in roots]:
                failed += self._at_fault(group, own[0])
                continue
            for attempt in group:
                attempt.other_environments = guards.other_environments(attempt.case)
                if not guards.is_settled(attempt.case):
                    attempt.refusal = attempt.refusal or _NOT_SETTLED
                    failed.append(attempt)
        return failed

    def _at_fault(self, suspects: Sequence[Attempt], harm: str) -> list[Attempt]:
        """Attempts that make the same edit, as in a module that they share, stand or fall together."""
        alike: dict[object, list[Attempt]] = defaultdict(list)
        for attempt in suspects:
            alike[key_of_changes(attempt.changes)].append(attempt)
        edits = list(alike.values())
        if len(edits) > 1:
            halves = edits[: len(edits) // 2], edits[len(edits) // 2 :]
            return [attempt for half in halves for attempt in self.failures(list(chain.from_iterable(half)))]
        for attempt in suspects:
            attempt.harm = attempt.harm or harm
        return list(suspects)

    def _groups(self, batch: Sequence[Attempt]) -> dict[frozenset[str | None], list[Attempt]]:
        """The attempts by the roots that they reach. No two groups share a root."""
        groups: dict[frozenset[str | None], list[Attempt]] = {}
        group_of: dict[str | None, frozenset[str | None]] = {}
        for attempt in batch:
            roots = self._reach.roots([source.path for source in attempt.changes], attempt.case.judgement.subject)
            joined = dict.fromkeys(group_of[root] for root in roots if root in group_of)
            roots = roots.union(*joined)
            groups[roots] = [*(member for key in joined for member in groups.pop(key)), attempt]
            group_of |= dict.fromkeys(roots, roots)
        return groups

    def _guards(self, batch: Sequence[Attempt], roots: Collection[str | None]) -> Guards:
        changes, earlier = combined(batch), self._reach.part(roots)
        return Guards(
            earlier,
            after(earlier, changes),
            earlier.inputs.files.with_links(source.path for source in changes),
            strategy=self._strategy,
            context=self.context,
            cases=self._cases,
            affected=self._affected,
        )
