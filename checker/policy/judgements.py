"""Applies rules to the subjects of the model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import Explanation, Note, Subject, Unknown
from checker.policy.disclosure import as_text
from checker.policy.fingerprints import Fingerprints, digest
from checker.policy.query import Hit, Query
from checker.policy.rule import Requirement, Rule
from checker.result import SEVERITIES, Confidence, Severity

Model = Mapping[str, Sequence[Subject]]
_LONGEST_CAPTION = 40
_Failure = tuple[Requirement, Hit]


class Judgement(Struct, frozen=True, kw_only=True):
    """A finding, before it has fixes."""

    rule: Rule
    subject: Subject
    severity: Severity
    message: str
    explanation: Explanation
    fingerprint: str = ""
    undetermined: bool = False
    """Whether the rule is broken depends on an unknown value."""
    affected: tuple[str, ...] = ()
    """Broken workloads or failed requirements. If this grows, the finding counts as new."""
    baseline_names: tuple[str | None, ...] = ()
    """A baseline entry for any of these environments accepts it. New entries use the first."""

    @property
    def kind(self) -> tuple[str, str]:
        """The rule and the fault. A subject has at most one finding of a kind."""
        return self.rule.id, self.explanation.name

    @property
    def rank(self) -> int:
        """Lower for a more severe finding."""
        return SEVERITIES.index(self.severity)

    @property
    def confidence(self) -> Confidence:
        return "likely" if self.explanation.likely else "certain"

    @property
    def cause(self) -> str:
        failed = sorted(self.affected) if self.rule.requirements else []
        name, stated = self.explanation.name, self.explanation.cause
        # A fault's name starts with its check's. Faults of one check that state the same cause are explained together.
        return digest(repr((self.undetermined, name.partition(" ")[0] if stated else name, stated, failed)), 4)


def judge(rules: Sequence[Rule], model: Model, anchor: Path = Path()) -> list[Judgement]:
    """The most severe first. Fingerprints name each root by its path from `anchor`."""
    fingerprints = Fingerprints(anchor, (subject for subjects in model.values() for subject in subjects))
    judgements = []
    for section, subjects in model.items():
        applicable = [rule for rule in rules if section in rule.sections]
        for subject in subjects:
            for found in (found for rule in applicable for found in _judge_each_fault(rule, subject)):
                name = " ".join(found.kind) if found.explanation.is_named_in_baselines else found.rule.id
                fingerprint = fingerprints.take(name, subject, found.affected)
                explanation = (
                    replace(found.explanation, introduced=False) if _existed_before(found) else found.explanation
                )
                judgements.append(replace(found, fingerprint=fingerprint, explanation=explanation))
    return sorted(judgements, key=lambda judgement: judgement.rank)


def _judge_each_fault(rule: Rule, subject: Subject) -> Iterator[Judgement]:
    views = [replace(subject, facts=facts, explain=explain) for facts, explain in subject.views(rule.explain or "")]
    for view in views or [subject]:
        if found := _judge(rule, view, Hit(view.facts)):
            yield replace(found, subject=subject)


def _existed_before(found: Judgement) -> bool:
    """Whether the subject broke the rule as badly before the plan."""
    subject = found.subject
    earlier = _judge(found.rule, subject, Hit(subject.earlier)) if subject.earlier and subject.introduced else None
    return bool(earlier and earlier.severity == found.severity and set(found.affected) <= set(earlier.affected))


def _judge(rule: Rule, subject: Subject, start: Hit) -> Judgement | None:
    selected = rule.selects.decide(start)
    if selected.holds is False:
        return None
    failed, unknowns = _failures(rule, start)
    if rule.requirements and not (failed or unknowns):
        return None
    if isinstance(selected.holds, Unknown) and selected.witness:
        return _undetermined(rule, subject, start, selected.witness)
    if unknowns and not failed:
        return _undetermined(rule, subject, start, unknowns[0][1])
    return Judgement(
        rule=rule,
        subject=subject,
        severity=_severity(rule, start),
        message="".join(_text(piece, start) for piece in rule.message),
        explanation=_explanation(rule, subject, failed[0][1] if failed else selected.witness, failed),
        affected=(*_affected(rule, start), *(requirement.path for requirement, _ in failed)),
    )


def _failures(rule: Rule, start: Hit) -> tuple[list[_Failure], list[_Failure]]:
    """The values that fail a requirement, and the values that are unknown."""
    failed: list[_Failure] = []
    unknowns: list[_Failure] = []
    for requirement in rule.requirements:
        for hit in requirement.query.find(start):
            passes = requirement.passes(hit.value)
            if passes is False:
                failed.append((requirement, hit))
            elif isinstance(passes, Unknown):
                unknowns.append((requirement, hit))
    return failed, unknowns


def _undetermined(rule: Rule, subject: Subject, start: Hit, hit: Hit) -> Judgement | None:
    if rule.unknown == "pass":
        return None
    severity = _severity(rule, start)
    name = "a sensitive value" if hit.sensitive else ".".join(hit.names)
    return Judgement(
        rule=rule,
        subject=subject,
        severity="warning" if severity == "error" and rule.unknown == "report" else severity,
        message=f'cannot check "{rule.title}": {name} is unknown',
        explanation=Explanation(
            span=hit.place or subject.span,
            caption="unknown" if hit.place else "",
            notes=(Note(f"{name} is unknown because {hit.value.unknown_reason}"),),
            introduced=subject.introduced,
        ),
        undetermined=True,
        affected=(f"{name} is unknown",),
    )


def _severity(rule: Rule, start: Hit) -> Severity:
    if rule.escalation and rule.escalation[0].decide(start).holds is True:
        return rule.escalation[1]
    return rule.severity


def _text(piece: str | Query, start: Hit) -> str:
    return piece if isinstance(piece, str) else ", ".join(map(as_text, piece.find(start))) or "none"


def _affected(rule: Rule, start: Hit) -> Iterator[str]:
    if rule.affects is None:
        return
    for hit in rule.affects.find(start):
        yield from (as_text(element) for element in hit.children() or [hit] if element.value.is_given)


def _explanation(rule: Rule, subject: Subject, witness: Hit | None, failed: list[_Failure]) -> Explanation:
    notes = tuple(
        dict.fromkeys(Note(f"{need.path} is {as_text(hit)}; it must {need.wanted}", hit.place) for need, hit in failed)
    )
    # The values may be secret, and are only compared.
    grounds = tuple(f"{need.path} {digest(hit.value.text or '', 8)}" for need, hit in failed)
    if given := subject.explain(rule.explain or ""):
        return replace(
            given, span=given.span or subject.span, notes=notes + given.notes, grounds=grounds + given.grounds
        )
    place = witness.place if witness else None
    reasons = subject.explain(witness.names[0] if witness and witness.names else "") or Explanation()
    return Explanation(
        span=place or reasons.span or subject.span,
        caption=_caption(*failed[0]) if failed else "",
        notes=notes + reasons.notes,
        likely=reasons.likely,
        grounds=grounds + reasons.grounds,
        introduced=subject.introduced,
    )


def _caption(requirement: Requirement, hit: Hit) -> str:
    """Shown only under the failing value itself, and only if short, since the note says the same."""
    caption = f"must {requirement.wanted}"
    return caption if hit.place and hit.place == hit.value.span and len(caption) <= _LONGEST_CAPTION else ""
