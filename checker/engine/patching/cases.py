"""Makes a FixCase of a finding, and the keys by which a finding is recognised after an edit."""

from msgspec import Struct
from msgspec.structs import replace

from checker.eks.faults import Fault
from checker.eks.verdicts import Outcome
from checker.engine.analysis import Analysis
from checker.fixes.proposals import FixCase
from checker.graph import Subject
from checker.policy import Judgement


class SubjectKey(Struct, frozen=True):
    root: str
    environment: str | None
    address: str
    fault: str = ""
    """In the key of a finding, the name of its fault. A subject may have several."""


FindingKey = tuple[str, SubjectKey]


def place_of(subject: Subject) -> SubjectKey:
    return SubjectKey(subject.root, subject.environment, subject.address)


def key_of(judgement: Judgement) -> FindingKey:
    return judgement.rule.id, replace(place_of(judgement.subject), fault=judgement.explanation.name)


def case_of(analysis: Analysis, judgement: Judgement) -> FixCase:
    subject = judgement.subject
    graph, resource = analysis.resources.get(subject, (None, None))
    verdict, workload = analysis.verdict_of.get(subject), analysis.workload_of.get(subject)
    fault = judgement.explanation
    if not (verdict or workload or resource) and isinstance(fault, Fault) and fault.cure:
        # For a finding on a module call, the fix edits the one group or add-on that is at fault.
        graph, resource = fault.cure.graph, fault.cure.resource
        verdict = next(
            (each for each in analysis.assessment.verdicts if resource and each.node.resource is resource), None
        )
    everywhere = analysis.assessment.nodes if resource else ()
    nodes = [node for node in everywhere if resource in (node.resource, node.template)]
    return FixCase(judgement=judgement, verdict=verdict, workload=workload, graph=graph, resource=resource, nodes=nodes)


def has_outcome(case: FixCase, outcome: Outcome) -> bool:
    """Whether the finding reports this verdict on a node source."""
    return case.verdict is not None and case.is_about("verdict") and case.verdict.outcome == outcome
