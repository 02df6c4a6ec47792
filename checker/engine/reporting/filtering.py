"""The findings that remain after suppressions, the baseline, `--changed-only` and `--environment`."""

from __future__ import annotations

from checker.engine.analysis import Analysis
from checker.inputs.files import absolute
from checker.policy import FilteredFindings, apply_suppressions
from checker.policy.baseline import Baseline
from checker.policy.comments import IgnoreComments


def filtered(analysis: Analysis) -> FilteredFindings:
    request, config = analysis.request, analysis.config
    baseline = absolute(request.baseline) if request.baseline else config.baseline
    found = apply_suppressions(
        analysis.judgements,
        analysis.unchecked,
        config=config,
        rules=analysis.rules,
        comments=IgnoreComments(analysis.inputs.files.sources()),
        baseline=Baseline(baseline) if baseline and request.use_baseline else None,
        min_confidence=request.min_confidence or config.min_confidence,
    )
    # These come after the suppressions, so that a pull request cannot suppress them.
    weakenings = analysis.weakenings(found) if analysis.weakenings and request.use_baseline else []
    if request.changed_only:
        found = found.without_old()
    kept = sorted([*weakenings, *found.kept], key=lambda each: each.rank)
    # Selecting comes last, since a suppression that another environment needs is not unused.
    is_selected = analysis.selection.covers
    return FilteredFindings(
        kept=[each for each in kept if is_selected(each.subject)],
        unchecked=[each for each in found.unchecked if not each.environment or is_selected(each)],
        suppressed=[each for each in found.suppressed if is_selected(each.record)],
        unused=found.unused,
    )
