"""Filters out the findings that the user has accepted, and reports unused suppressions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from checker.common.words import nearest
from checker.config import Config, Ignore
from checker.graph import Span, Unchecked
from checker.inputs.files import absolute
from checker.policy.baseline import Baseline
from checker.policy.comments import IgnoreComment, IgnoreComments
from checker.policy.judgements import Judgement
from checker.policy.rule import Rule
from checker.result import Confidence, Location, Suppressed, UnusedSuppression

UNCHECKED = "unchecked"
"""The name to give as the rule in `[[ignores]]` to accept an unchecked entry."""
_Suppression = IgnoreComment | Ignore
_By = Literal["comment", "configuration", "baseline", "changed-only", "min-confidence"]


class SuppressedEntry(Struct, frozen=True):
    record: Suppressed
    span: Span | None = None
    """The comment or the entry of `[[ignores]]` that accepts it."""


class FilteredFindings(Struct, frozen=True, kw_only=True):
    kept: list[Judgement]
    unchecked: list[Unchecked]
    suppressed: list[SuppressedEntry]
    unused: list[UnusedSuppression]

    def without_old(self) -> FilteredFindings:
        """For `--changed-only`."""
        old = [
            SuppressedEntry(_record(each, "changed-only")) for each in self.kept if each.explanation.introduced is False
        ]
        kept = [each for each in self.kept if each.explanation.introduced is not False]
        return replace(self, kept=kept, suppressed=[*self.suppressed, *old])


def _record(judgement: Judgement, by: _By, reason: str | None = None) -> Suppressed:
    subject = judgement.subject
    return Suppressed(
        rule=judgement.rule.id,
        root=subject.root,
        environment=subject.environment,
        address=subject.address,
        location=Location.of(judgement.explanation.span),
        by=by,
        reason=reason,
    )


def apply_suppressions(
    judgements: Sequence[Judgement],
    unchecked: Iterable[Unchecked],
    *,
    config: Config,
    rules: Sequence[Rule],
    comments: IgnoreComments,
    baseline: Baseline | None = None,
    min_confidence: Confidence | None = None,
) -> FilteredFindings:
    suppressions = _Suppressions(config.ignores, comments)
    kept, suppressed = [], []
    for judgement in judgements:
        if found := suppressions.on_finding(judgement):
            by: _By = "comment" if isinstance(found, IgnoreComment) else "configuration"
            suppressed.append(SuppressedEntry(_record(judgement, by, found.reason or None), found.span))
        elif baseline and baseline.accepts(judgement):
            suppressed.append(SuppressedEntry(_record(judgement, "baseline")))
        elif min_confidence == "certain" and judgement.confidence != "certain":
            suppressed.append(SuppressedEntry(_record(judgement, "min-confidence")))
        else:
            kept.append(judgement)
    still_unchecked = []
    for entry in dict.fromkeys(unchecked):
        if found := suppressions.on_unchecked(entry):
            record = partial(Suppressed, root=entry.root, environment=entry.environment, address=entry.address)
            suppressed.append(
                SuppressedEntry(record(rule=UNCHECKED, by="configuration", reason=found.reason), found.span)
            )
        else:
            still_unchecked.append(entry)
    places = comments.folders | {absolute(found.subject.root) for found in judgements}
    unused = list(suppressions.unused({rule.id for rule in rules}, places))
    return FilteredFindings(kept=kept, unchecked=still_unchecked, suppressed=suppressed, unused=unused)


class _Suppressions:
    def __init__(self, ignores: Sequence[Ignore], comments: IgnoreComments) -> None:
        self._ignores = ignores
        self._by_prefix: dict[tuple[str, str], list[int]] = defaultdict(list)
        """The positions of the ignores, by rule and by the start of the address, up to its first `*`."""
        for position, ignore in enumerate(ignores):
            self._by_prefix[ignore.rule, ignore.address.partition("*")[0]].append(position)
        self._prefix_lengths = {len(prefix) for _, prefix in self._by_prefix}
        self._comments = comments
        self._used: set[int] = set()
        self._today = date.today()

    def on_finding(self, judgement: Judgement) -> _Suppression | None:
        subject = judgement.subject
        ignores = self._ignores_on(judgement.rule.id, subject.root, subject.address)
        return self._use([*self._comments.on(judgement), *ignores])

    def on_unchecked(self, entry: Unchecked) -> _Suppression | None:
        return self._use(self._ignores_on(UNCHECKED, entry.root, entry.address))

    def _use(self, candidates: Sequence[_Suppression]) -> _Suppression | None:
        """The nearest valid suppression. All the valid ones count as used."""
        valid = [suppression for suppression in candidates if not self._fault(suppression)]
        self._used.update(map(id, valid))
        return valid[0] if valid else None

    def _ignores_on(self, rule: str, root: str, address: str) -> list[Ignore]:
        keys = {(rule, address[:length]) for length in self._prefix_lengths}
        positions = sorted(position for key in keys for position in self._by_prefix.get(key, ()))
        ignores = (self._ignores[position] for position in positions)
        return [ignore for ignore in ignores if ignore.covers(root, address)]

    def unused(self, rules: set[str], places: set[Path]) -> Iterator[UnusedSuppression]:
        """An ignore for a root outside the checked `places` is not reported, since it may be in use there."""
        everything: list[_Suppression] = [*self._comments.all, *self._ignores]
        for unused in (suppression for suppression in everything if id(suppression) not in self._used):
            if isinstance(unused, IgnoreComment) or unused.root is None or any(map(unused.applies_in, places)):
                reason = self._fault(unused) or _why_unused(unused, rules)
                yield UnusedSuppression(rule=unused.rule, reason=reason, location=Location.of(unused.span))

    def _fault(self, suppression: _Suppression) -> str:
        if suppression.expires and suppression.expires < self._today:
            return f"it expired on {suppression.expires}"
        return suppression.fault if isinstance(suppression, IgnoreComment) else ""


def _why_unused(suppression: _Suppression, rules: set[str]) -> str:
    rule = suppression.rule
    if not rule:
        return "it names no rule"
    if rule == UNCHECKED and isinstance(suppression, IgnoreComment):
        return "an unchecked entry is accepted under [[ignores]] in hopcheck.toml, and not by a comment"
    if rule == UNCHECKED:
        return "it covers no unchecked entry"
    if rule in rules and isinstance(suppression, IgnoreComment) and suppression.string:
        return "it is inside a string that holds no manifest, so it covers nothing"
    if rule in rules:
        return "it covers no finding"
    guess = nearest(rule, rules, cutoff=0.8)
    reason = "no rule of this name is turned on"
    return f"{reason}; did you mean {guess}?" if guess else reason
