"""From an analysis to the result that users see."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from checker.eks.facts import resource_subject
from checker.eks.verdicts import Verdict
from checker.engine.analysis import Analysis
from checker.engine.findings import resource_types_of
from checker.engine.loading.observed import summaries
from checker.engine.patching.offers import offers
from checker.engine.places import address_key
from checker.engine.reporting.across_environments import Environments
from checker.engine.reporting.failures import problem_of, problems_of
from checker.engine.reporting.filtering import filtered
from checker.engine.reporting.node_results import node_result, removed_result, upgrades
from checker.engine.reporting.secrets import Secrets
from checker.engine.request import Request
from checker.engine.run import analyse
from checker.graph import Explanation, Subject
from checker.inputs.files import Files, absolute
from checker.policy import Judgement
from checker.result import Checked, Evidence, Finding, Fix, Location, Result, RuleInfo, UnusedSuppression


def check(request: Request) -> Result:
    """Never raises: every failure is a problem in the result, so that each format can say that the check failed."""
    try:
        return result_of(analyse(request))
    except Exception as error:
        return Result(problems=(problem_of(error),))


def selected_model(analysis: Analysis, types: Iterable[str]) -> dict[str, list[Subject]]:
    """What rules see, with the resources of some more types."""
    named = sorted({*types, *resource_types_of(analysis.rules)})
    resources = [resource_subject(*found) for found in analysis.assessment.infrastructure.resources(*named)]
    return {
        section: [subject for subject in subjects if analysis.selection.covers(subject)]
        for section, subjects in (analysis.model | {"resources": resources}).items()
    }


def selected_verdicts(analysis: Analysis) -> list[Verdict]:
    """In the order of `Result.nodes`."""
    return [each for each in analysis.assessment.verdicts if analysis.selection.covers(each.node)]


def result_of(analysis: Analysis, *, with_fixes: bool = True) -> Result:
    found, secrets = filtered(analysis), Secrets(analysis)
    fixes: Sequence[tuple[Fix, ...]] = [()] * len(found.kept)
    if with_fixes and any(judgement.rule.strategies or judgement.rule.assignments for judgement in found.kept):
        fixes = offers(analysis, found.kept, secrets)
    request = analysis.request
    assessment, is_selected = analysis.assessment, analysis.selection.covers
    verdicts = selected_verdicts(analysis)
    findings = [_finding(judgement, own, secrets) for judgement, own in zip(found.kept, fixes, strict=True)]
    if request.use_baseline:
        findings = Environments(analysis.inputs.targets, analysis.model).reported(findings)
    else:  # a baseline is being written, which has an entry for each environment
        pairs = zip(findings, found.kept, strict=True)
        findings = [replace(finding, environment=judgement.baseline_names[0]) for finding, judgement in pairs]
    result = Result(
        nodes=tuple(node_result(verdict, analysis.guesses, assessment) for verdict in verdicts),
        removed=tuple(removed_result(node, assessment) for node in assessment.removed if is_selected(node)),
        upgrades=tuple(filter(is_selected, upgrades(assessment))),
        unchecked=tuple(found.unchecked),
        findings=tuple(findings),
        problems=problems_of(analysis.problems),
        suppressed=tuple(each.record for each in found.suppressed),
        unused_suppressions=(*found.unused, *_idle_workloads(analysis)),
        checked=_checked(analysis, verdicts),
        rules=tuple(
            RuleInfo(id=rule.id, severity=rule.severity, title=rule.title, description=rule.description)
            for rule in analysis.rules
        ),
        fail_on=analysis.fail_on,
        fail_on_unchecked=analysis.fail_on_unchecked,
        changed_only=request.changed_only,
        edited_files=edited_files((fix for own in fixes for fix in own), analysis.inputs.files, secrets),
    )
    return secrets.shown(result)


def _checked(analysis: Analysis, verdicts: Sequence[Verdict]) -> Checked:
    graphs = [graph for graph in analysis.graphs.values() if analysis.selection.covers(graph)]
    roots = (*(graph.root for graph in graphs), *(manifest.root for manifest in analysis.file_manifests))
    workloads = {address_key(each) for each in analysis.model["workloads"] if analysis.selection.covers(each)}
    comparison = analysis.comparison
    without_before = comparison.without_before if comparison else []
    return Checked(
        roots=tuple(dict.fromkeys(roots)),
        plans=tuple(plan.name for position in analysis.graphs if (plan := analysis.inputs.targets[position].plan)),
        clusters=len({verdict.node.cluster for verdict in verdicts if verdict.node.cluster}),
        workloads=len(workloads),
        environments=tuple(dict.fromkeys(graph.environment for graph in graphs if graph.environment)),
        observed=tuple(summaries(analysis.inputs.observations)),
        base=comparison.base if comparison else None,
        without_before=tuple(each for each in without_before if analysis.selection.covers(each)),
    )


def _idle_workloads(analysis: Analysis) -> list[UnusedSuppression]:
    notes = analysis.assessment.survey.idle_entries()
    return [UnusedSuppression(rule="[[workloads]]", reason=n.text, location=Location.of(n.span)) for n in notes]


def _source_line(explanation: Explanation, location: Location, secrets: Secrets) -> str | None:
    if (span := explanation.span) is None:
        return None
    if not explanation.shows_only_span:
        return secrets.line(span)
    # The message names the word too, so it needs no mask. Blanks keep it in its column.
    word = span.text[: location.end_column - location.column]
    return f"{' ' * (location.column - 1)}{word} …" if word else None


def _finding(judgement: Judgement, fixes: tuple[Fix, ...], secrets: Secrets) -> Finding:
    explanation = judgement.explanation
    location = Location.of(explanation.span)
    return Finding(
        rule=judgement.rule.id,
        severity=judgement.severity,
        confidence=judgement.confidence,
        root=judgement.subject.root,
        environment=judgement.subject.environment,
        address=judgement.subject.address,
        message=judgement.message,
        location=location,
        source_line=_source_line(explanation, location, secrets) if location else None,
        caption=explanation.caption or None,
        evidence=tuple(Evidence(note.text, Location.of(note.span)) for note in explanation.notes),
        symptoms=explanation.symptoms,
        fixes=fixes,
        introduced=explanation.introduced,
        fingerprint=judgement.fingerprint,
        cause=judgement.cause,
    )


def edited_files(fixes: Iterable[Fix], files: Files, secrets: Secrets) -> dict[str, tuple[str | None, ...]]:
    """The lines of each file that a preferred fix edits, with None for those that may hold a secret."""
    names = {files.real(absolute(edit.file)): edit.file for fix in fixes if fix.preferred for edit in fix.replacements}
    if not names:
        return {}
    found = {}
    for source in files.sources():
        if name := names.get(files.real(source.path)):
            withheld = secrets.lines(source)
            lines = source.text.replace("\r\n", "\n").removesuffix("\n").split("\n")
            found[name] = tuple(None if number in withheld else line for number, line in enumerate(lines, 1))
    return found
