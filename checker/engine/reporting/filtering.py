"""The findings that remain after suppressions, the baseline, `--changed-only` and `--environment`."""

from __future__ import annotations

from checker.engine.analysis import Analysis
from checker.inputs.files import absolute
from checker.policy import FilteredFindings, Judgement, apply_suppressions
from checker.policy.baseline import Baseline
from checker.policy.comments import IgnoreComments
from checker.policy.suppressions import SetAside
from checker.result import SEVERITIES, Location, Suppressed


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
    kept, set_aside = found.kept, found.set_aside
    if request.changed_only:
        set_aside = [*set_aside, *(_as_old(each) for each in kept if each.explanation.introduced is False)]
        kept = [each for each in kept if each.explanation.introduced is not False]
    if analysis.weakenings and request.use_baseline:
        # These come after the suppressions, so that a pull request cannot suppress them.
        kept = sorted([*analysis.weakenings(found), *kept], key=lambda each: SEVERITIES.index(each.severity))
    # Selecting comes last, since a suppression that another environment needs is not unused.
    is_selected = analysis.selection.covers
    return FilteredFindings(
        kept=[each for each in kept if is_selected(each.subject)],
        unchecked=[each for each in found.unchecked if not each.environment or is_selected(each)],
        set_aside=[each for each in set_aside if is_selected(each.record)],
        unused=found.unused,
    )


def _as_old(judgement: Judgement) -> SetAside:
    subject = judgement.subject
    record = Suppressed(
        rule=judgement.rule.id,
        root=subject.root,
        environment=subject.environment,
        address=subject.address,
        location=Location.of(judgement.explanation.span),
        by="changed-only",
    )
    return SetAside(record)
