"""The tree of reasons behind the verdict on one address."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checker.eks.model import Imds, NodeSource
from checker.eks.node_names import own_name
from checker.eks.nodes.provenance import call_notes
from checker.eks.reasons import describe, is_likely
from checker.eks.verdicts import Verdict
from checker.eks.workloads import Presence, Workload
from checker.engine.analysis import Analysis
from checker.engine.places import address_key
from checker.graph import Note, Span, Subject
from checker.graph.resource import address_matches
from checker.policy import Judgement
from checker.result import Location, Reason

_OUTCOMES = {
    "reachable": "pods reach IMDS",
    "closed": "pods cannot reach IMDS, on purpose, and no known workload needs it",
    "blocked-by-default": "pods cannot reach IMDS, through a default",
    "access-lost": "pods lose IMDS in this change, through a default",
    "workload-breaks": "pods cannot reach IMDS, and a workload relies on it",
    "behind-overlay": "pods probably cannot reach IMDS, since an overlay network needs hop limit 3",
    "disabled": "the endpoint is off, so nodes cannot join",
    "undetermined": "the inputs do not show enough for a verdict",
}
_RELIANCE = {
    "relies": "relies on IMDS",
    "degrades": "works without IMDS, though less well",
    "none": "does not need IMDS",
    "undetermined": "may rely on IMDS",
}


def addresses(analysis: Analysis) -> list[str]:
    return [subject.address for section in ("nodes", "workloads") for subject in analysis.model[section]]


def explain(analysis: Analysis, pattern: str) -> list[Reason]:
    """A tree for each node source or workload that has the address, or the name that reports give it."""

    def is_meant(subject: Subject, *names: str) -> bool:
        return (pattern in names or address_matches(pattern, subject.address)) and analysis.selection.covers(subject)

    verdicts = analysis.verdict_of.items()
    trees = [_node(analysis, each, verdict) for each, verdict in verdicts if is_meant(each, _owner_name(verdict.node))]
    return trees or [
        _workload(analysis, each, workload) for each, workload in analysis.workload_of.items() if is_meant(each)
    ]


def _owner_name(node: NodeSource) -> str:
    return f"{(node.cluster and node.cluster.name) or node.root}/{own_name(node)}"


def _name(subject: Subject) -> str:
    return f"{subject.address} in {subject.environment}" if subject.environment else subject.address


def _reason(text: str, span: Span | None = None, *children: Reason) -> Reason:
    return Reason(text, Location.of(span), children)


def _notes(*notes: Note) -> Iterator[Reason]:
    return (_reason(note.text, note.span) for note in notes)


def _node(analysis: Analysis, subject: Subject, verdict: Verdict) -> Reason:
    node, survey = verdict.node, analysis.assessment.survey
    cluster = node.cluster.name or "whose name is not known" if node.cluster else "that is not clear"
    traits = [node.kind, node.imds.ami_family, node.version and f"Kubernetes {node.version}", node.change]
    about = f"{', '.join(filter(None, traits))}; of the cluster {cluster}"
    if node.root != ".":
        about += f", in {node.root}"
    branches = [_reason(about, node.span, *_notes(*call_notes(node), *node.notes)), _settings(node)]
    if node.before and node.before.values != node.imds.values:
        branches.append(_reason("before this change", None, *_each_setting(node.before, with_lines=False)))
    if verdict.network.overlay:
        branches.append(_reason("an overlay network costs one more hop", None, *_notes(verdict.network.overlay)))
    counted = [_presence(presence, verdict) for presence in verdict.presences]
    branches.append(_reason("workloads" if counted else "hopcheck found no workload that it knows", None, *counted))
    if hints := survey.hints(node):
        branches.append(_reason("the node role", None, *_notes(*hints)))
    if verdict.needs_no_imds:
        branches.append(_reason("hopcheck.toml states that no pod on these nodes needs IMDS"))
    heading = f"{_name(subject)}: {_OUTCOMES[verdict.outcome]}"
    if is_likely(node) or analysis.guesses.covers(node):
        heading += " (likely)"
    return _reason(heading, None, *branches, *_findings(analysis, subject))


def _settings(node: NodeSource) -> Reason:
    template = f", with {node.template.address}" if node.template else ""
    return _reason(f"IMDS settings{template}", None, *_each_setting(node.imds, with_lines=True))


def _each_setting(imds: Imds, *, with_lines: bool) -> Iterator[Reason]:
    for name, setting in (("hop limit", imds.hop_limit), ("tokens", imds.tokens), ("endpoint", imds.endpoint)):
        text = describe(name, setting, None) if setting.value else f"{name} unknown: {setting.reason}"
        source = [_reason(setting.source)] if setting.source else []
        yield _reason(text, setting.span if with_lines else None, *source)


def _presence(presence: Presence, verdict: Verdict) -> Reason:
    workload = presence.workload
    if presence.runs is False:
        status = "cannot run here"
    elif workload in verdict.relying:
        effect = {True: "reaches it", False: "breaks", None: "may break"}[verdict.node.imds.pods_reach]
        status = f"relies on IMDS, and {effect}"
    else:
        status = _RELIANCE[workload.reliance]
    placement = [_reason(presence.reason)] if presence.reason else []
    return _reason(f"{workload.title} {status}", None, *_notes(*workload.notes), *placement)


def _workload(analysis: Analysis, subject: Subject, workload: Workload) -> Reason:
    places = [
        _reason(f"{verdict.node.address}: {_OUTCOMES[verdict.outcome]}", verdict.node.span, _reason(presence.reason))
        for verdict in analysis.assessment.verdicts
        for presence in verdict.presences
        if presence.workload is workload
    ]
    nodes = _reason("the nodes of its cluster" if places else "no nodes of its cluster were found", None, *places)
    heading = f"{_name(subject)}: {workload.title} {_RELIANCE[workload.reliance]}"
    # A workload's failure is reported on its nodes.
    broken_on = {node for node, verdict in analysis.verdict_of.items() if workload in verdict.relying}
    on_nodes = [
        j
        for j in analysis.judgements
        if j.subject in broken_on and j.rule.affects and "workloads" in j.rule.affects.facts
    ]
    return _reason(heading, None, *_notes(*workload.notes), nodes, *_findings(analysis, subject, on_nodes))


def _findings(analysis: Analysis, subject: Subject, others: Sequence[Judgement] = ()) -> list[Reason]:
    """Includes the findings of rules that judge its resource directly."""
    own = (
        j
        for j in analysis.judgements
        if j.subject is subject or (j.rule.resource_types and address_key(j.subject) == address_key(subject))
    )
    found = [_reason(f"{j.severity}[{j.rule.id}]: {j.message}", j.explanation.span) for j in (*own, *others)]
    return [_reason("findings, before suppressions" if found else "no rule has a finding", None, *found)]
