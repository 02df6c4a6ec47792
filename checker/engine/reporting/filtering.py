"""The findings that remain after suppressions, the baseline and `--environment`."""

from __future__ import annotations

from msgspec.structs import replace

from checker.engine.analysis import Analysis
from checker.engine.reporting.selection import EnvironmentSelection
from checker.inputs.files import absolute
from checker.policy import FilteredFindings, apply_suppressions
from checker.policy.baseline import Baseline
from checker.policy.comments import IgnoreComments
from checker.result import SEVERITIES


def filtered(analysis: Analysis) -> FilteredFindings:
    request = analysis.request
    found = _with_suppressions(analysis, changed_only=request.changed_only)
    if analysis.comparison and request.use_baseline:
        from checker.engine.accounting.weakening import weakenings  # only --base needs it

        # These come after the suppressions, so that nothing in the request can set them aside.
        warnings = weakenings(analysis, analysis.comparison, _with_suppressions(analysis, changed_only=False))
        found = replace(found, kept=sorted([*warnings, *found.kept], key=lambda each: SEVERITIES.index(each.severity)))
    selected = EnvironmentSelection(request.environment, analysis.inputs.targets)
    # Selecting comes last, since a suppression that another environment needs is not unused.
    return FilteredFindings(
        kept=[each for each in found.kept if selected.covers(each.subject.root, each.subject.environment)],
        unchecked=[
            each for each in found.unchecked if not each.environment or selected.covers(each.root, each.environment)
        ],
        set_aside=[each for each in found.set_aside if selected.covers(each.record.root, each.record.environment)],
        unused=found.unused,
    )


def _with_suppressions(analysis: Analysis, *, changed_only: bool) -> FilteredFindings:
    request, config = analysis.request, analysis.config
    baseline = absolute(request.baseline) if request.baseline else config.baseline
    return apply_suppressions(
        analysis.judgements,
        analysis.unchecked,
        config=config,
        rules=analysis.rules,
        comments=IgnoreComments(analysis.inputs.files.sources()),
        baseline=Baseline(baseline) if baseline and request.use_baseline else None,
        changed_only=changed_only,
        min_confidence=request.min_confidence or config.min_confidence,
    )
