"""The fixes that findings carry: advice always, and patches if there is source to edit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from checker.common.caching import grouped
from checker.common.strategies import STRATEGIES
from checker.engine.analysis import Analysis
from checker.engine.patching.cases import case_of, key_of
from checker.engine.reporting.secrets import Secrets
from checker.fixes.proposals import NO_SOURCE, FixCase, Proposal
from checker.fixes.strategies import preferred_strategy, propose, strategies_for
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
    advisor = AdviceWriter(secrets)
    fixes: dict[tuple[FixCase, str], Fix] = {}
    if analysis.inputs.manifest_files or any(graph.source for graph in analysis.graphs.values()):
        from checker.engine.patching.patch_writer import PatchWriter

        patcher = PatchWriter(analysis, secrets)
        fingerprints = grouped((key_of(judgement), judgement.fingerprint) for judgement in judgements)
        for (strategy, is_preferred), batch in batches.items():
            for attempt in patcher.attempts(strategy, batch):
                fix = advisor.fix_of(attempt.proposal, strategy, attempt.why_no_patch, is_preferred=is_preferred)
                settles = tuple(sorted(each for key in attempt.settles for each in fingerprints[key]))
                fixes[attempt.case, strategy] = replace(patcher.with_patch(fix, attempt), settles=settles)
    else:
        for (strategy, is_preferred), batch in batches.items():
            for case in batch:
                if proposal := propose(strategy, analysis.assessment, case):
                    reason = proposal.refusal or NO_SOURCE
                    fixes[case, strategy] = advisor.fix_of(proposal, strategy, reason, is_preferred=is_preferred)
    found = ([fixes[case, s] for s in strategies_for(case) if (case, s) in fixes] for case in cases)
    return [tuple(sorted(own, key=lambda fix: not fix.preferred)) for own in found]


class AdviceWriter:
    """Turns a proposal into a fix that has no patch yet, and is safe to print."""

    def __init__(self, secrets: Secrets) -> None:
        self._masked = cache(secrets.shown_snippet)  # many findings may share one snippet

    def fix_of(self, proposal: Proposal, strategy: str, why_no_patch: str, *, is_preferred: bool) -> Fix:
        parts = self._masked(proposal.snippet, is_hcl=proposal.language == "hcl").split("\n\n")
        return Fix(
            strategy=strategy,
            title=proposal.title,
            snippet="\n\n".join(part for part in parts if not _only_repeats(part, why_no_patch)) or None,
            language=proposal.language,
            no_patch_reason=why_no_patch or None,
            impact=proposal.impact or None,
            costs=(*proposal.costs, *proposal.more_costs),
            preferred=is_preferred,
        )


def _only_repeats(part: str, reason: str) -> bool:
    """Whether a part of a snippet is just a comment with the reason why there is no patch."""
    text = " ".join(word for word in part.split() if word != "#")
    return part.startswith("#") and text.removesuffix(".") in reason
