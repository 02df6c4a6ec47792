"""Reports the findings that a pull request hides by editing the settings or the suppressions.

The files as they are now are judged a second time, with the base's settings, and the two reports are compared.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.common.words import listed
from checker.config import FILE_NAME
from checker.config.finder import read_source
from checker.engine.analysis import Analysis
from checker.engine.base.changed_files import ChangedFiles
from checker.engine.base.comparison import BaseComparison
from checker.engine.base.inputs import values_of
from checker.engine.base.settings import BaseSettings
from checker.engine.findings import anchor_of
from checker.engine.places import AddressKey, AtAddress, RootKey, address_key, root_key
from checker.graph import Explanation, Note, SourceFile, Span, Unchecked
from checker.graph.span import display_path
from checker.inputs.disk import DISK
from checker.inputs.files import absolute
from checker.policy import FilteredFindings, Judgement, apply_suppressions, judge
from checker.policy.comments import IgnoreComment, IgnoreComments
from checker.policy.sections import HiddenKind, Weakening, weakening_subject
from checker.policy.suppressions import UNCHECKED, SuppressedEntry
from checker.result import SEVERITIES

_SETTING_KEY = regex(r"\s*(?!version\b)([\w-]+)\s*[=:]")
_AFTER_KEY = regex(r"[=:{#].*")
_Key = tuple[str, str, str | None, str]
"""A rule, a root, an environment and an address."""


def weakenings(
    now: Analysis, strict: Analysis, comparison: BaseComparison, settings: BaseSettings, filtered: FilteredFindings
) -> list[Judgement]:
    """`strict` is today's files with the base's `settings`. `filtered` is what `now` reports, old findings included."""
    found = _Weakenings(now, strict, comparison, settings, filtered)
    subjects = [weakening_subject(each) for each in found.all()]
    return judge(settings.rules, {"weakenings": subjects}, anchor_of(now.config))


class _Weakenings:
    def __init__(
        self,
        now: Analysis,
        strict: Analysis,
        comparison: BaseComparison,
        settings: BaseSettings,
        filtered: FilteredFindings,
    ) -> None:
        self._now = now
        self._strict = strict
        self._comparison = comparison
        self._settings = settings
        self._filtered = filtered
        self._renamed = _renamed_environments(strict, now)
        self._suppressed = {(each.record.rule, *address_key(each.record)): each for each in filtered.suppressed}

    def all(self) -> Iterator[Weakening]:
        comments = _OldComments(self._strict.inputs.files.sources(), self._comparison.change)
        strict = self._filter(self._strict, comments)
        findings = [each for each in self._hidden_findings(strict) if not self._was_accepted(each)]
        places = self._hidden_places({root_key(each.subject) for each in findings})
        for place in places:
            yield self._of_place(place, [each for each in findings if root_key(each.subject) == place])
        yield from (self._of_finding(each) for each in findings if root_key(each.subject) not in places)
        entries = (each for each in self._hidden_entries(strict) if root_key(each) not in places)
        yield from map(self._of_entry, entries)

    def _filter(self, analysis: Analysis, comments: IgnoreComments) -> FilteredFindings:
        settings = self._settings
        return apply_suppressions(
            analysis.judgements,
            analysis.unchecked,
            config=settings.config,
            rules=settings.rules,
            comments=comments,
            baseline=settings.baseline(),
            min_confidence=analysis.request.min_confidence or settings.config.min_confidence,
        )

    def _key(self, rule: str, item: AtAddress) -> _Key:
        """With the name that the item's environment has now."""
        return rule, item.root, self._renamed.get(item.environment, item.environment), item.address

    def _hidden_findings(self, strict: FilteredFindings) -> Iterator[Judgement]:
        for judgement in (each for each in strict.kept if not self._only_lacks_new_paths(each)):
            kept = self._still_reported(judgement)
            is_as_severe = kept and kept.rank <= judgement.rank
            if not (kept and is_as_severe and _fails(kept, self._now) >= _fails(judgement, self._strict)):
                yield judgement

    def _only_lacks_new_paths(self, judgement: Judgement) -> bool:
        """The base's `[[clusters]]` cannot list a new or moved folder, so the doubt about its cluster hides nothing."""
        verdict = self._strict.verdict_of.get(judgement.subject)
        if judgement.rule.id != "imds-undetermined" or verdict is None or verdict.node.imds.pods_reach is None:
            return False
        return bool(verdict.doubtful) and all(
            workload.cluster is None
            and address_key(workload) in self._placed_workloads
            and workload.span
            and not self._comparison.change.had_file(workload.span.file.path)
            for workload in (each.workload for each in verdict.doubtful)
        )

    @cached_property
    def _placed_workloads(self) -> set[AddressKey]:
        return {address_key(each) for each in self._now.assessment.survey.workloads if each.cluster}

    def _still_reported(self, judgement: Judgement) -> Judgement | None:
        return self._kept.get((*self._key(judgement.rule.id, judgement.subject), judgement.explanation.name))

    @cached_property
    def _kept(self) -> dict[tuple[str | None, ...], Judgement]:
        kept = reversed(self._filtered.kept)
        return {(each.rule.id, *address_key(each.subject), each.explanation.name): each for each in kept}

    def _was_accepted(self, judgement: Judgement) -> bool:
        """A suppression that follows its finding to a new address or folder hides nothing more."""
        old = self._comparison.old_finding(judgement)
        return old is not None and id(old) not in self._reported_at_base

    @cached_property
    def _reported_at_base(self) -> set[int]:
        then = self._comparison.then
        # The base's findings use today's root names, but its suppressions use the old ones.
        old_names = {graph.root: display_path(graph.directory) for graph in then.graphs.values() if not graph.plan}
        renamed = [
            replace(each, subject=replace(each.subject, root=old_names.get(each.subject.root, each.subject.root)))
            for each in then.judgements
        ]
        comments = IgnoreComments(self._comparison.change.old_sources())
        kept = set(map(id, self._filter(replace(then, judgements=renamed), comments).kept))
        return {id(each) for each, as_named in zip(then.judgements, renamed, strict=True) if id(as_named) in kept}

    def _hidden_entries(self, strict: FilteredFindings) -> Iterator[Unchecked]:
        kept = {(UNCHECKED, *address_key(each)) for each in self._filtered.unchecked}
        stops_failing = self._strict.fail_on_unchecked and not self._now.fail_on_unchecked
        for entry in strict.unchecked:
            if self._key(UNCHECKED, entry) in kept:
                if stops_failing and entry.may_hold_nodes:
                    yield entry
            elif absolute(Path(entry.root, entry.address)) in self._variable_files:
                continue  # the change lists it, so it is checked now
            elif (
                entry.may_hold_nodes or self._suppressed_entry(entry) or self._now.config.excludes(absolute(entry.root))
            ):
                yield entry

    @cached_property
    def _variable_files(self) -> set[Path]:
        return {path for each in self._now.inputs.targets if each.root for path in each.root.given.files}

    def _suppressed_entry(self, entry: Unchecked) -> SuppressedEntry | None:
        return self._suppressed.get(self._key(UNCHECKED, entry))

    def _hidden_places(self, with_findings: set[RootKey]) -> list[RootKey]:
        """The roots and environments with nodes or workloads that only the base's settings judge.

        For a new or moved root, those settings guess environments that never ran. They count only with findings.
        """
        assert self._now.comparison is not None
        counted = with_findings.union(map(root_key, self._now.comparison.then.eks_subjects))
        judged = {root_key(graph) for graph in self._now.graphs.values()}
        judged |= {root_key(each) for each in self._now.eks_subjects}
        roots, terraform_roots = {root for root, _ in judged}, {graph.root for graph in self._strict.graphs.values()}
        places = dict.fromkeys(root_key(each) for each in self._strict.eks_subjects)
        return [
            (root, environment)
            for root, environment in places
            if root not in roots
            or (
                root in terraform_roots
                and (root, environment) in counted
                and (root, self._renamed.get(environment, environment)) not in judged
            )
        ]

    def _of_place(self, place: RootKey, findings: list[Judgement]) -> Weakening:
        root, environment = place
        is_environment = any(graph.root == root for graph in self._now.graphs.values())
        name = "this root" if root == "." else root
        if is_environment:
            name = f"the environment {environment or 'default'} of {name}"
        notes = [
            Note(f"it hides {_name(each)} on {each.subject.address}: {each.message}", each.explanation.span)
            for each in findings
        ]
        summary = f"this change's edit of {self._edited_files} takes {name} out of the check"
        return self._weakening(
            "environment" if is_environment else "root", place, "", summary, self._edited_line, notes
        )

    def _of_finding(self, judgement: Judgement) -> Weakening:
        kept = self._still_reported(judgement)
        suppressed = self._suppressed.get(self._key(judgement.rule.id, judgement.subject))
        effect = f"hides {_name(judgement)}"
        if kept:
            is_milder = kept.severity != judgement.severity
            effect = f"makes {_name(judgement)} a {kept.severity}" if is_milder else f"lets {_name(judgement)} pass"
        notes = [Note(f"the finding: {judgement.message}", judgement.explanation.span)]
        return self._of_item("finding", judgement.subject, effect, suppressed, notes)

    def _of_entry(self, entry: Unchecked) -> Weakening:
        is_listed = entry in self._filtered.unchecked
        effect = "lets an unchecked entry pass" if is_listed else "hides an unchecked entry"
        notes = [Note(f"it is unchecked because {entry.reason}")]
        return self._of_item("unchecked", entry, effect, self._suppressed_entry(entry), notes)

    def _of_item(
        self, hidden: HiddenKind, item: AtAddress, effect: str, suppressed: SuppressedEntry | None, notes: list[Note]
    ) -> Weakening:
        span, edit = self._edited_line, f"this change's edit of {self._edited_files}"
        if suppressed and suppressed.span:
            span, edit = suppressed.span, "a suppression from this change"
            reason = suppressed.record.reason
            notes.append(Note(f"the reason given: {reason}" if reason else "no reason is given"))
        elif suppressed and suppressed.record.by == "baseline":
            span, edit = None, "this change's baseline"
        return self._weakening(hidden, root_key(item), item.address, f"{edit} {effect}", span, notes)

    def _weakening(
        self, hidden: HiddenKind, place: RootKey, address: str, summary: str, span: Span | None, notes: list[Note]
    ) -> Weakening:
        is_key = span is not None and span is self._edited_line
        explanation = Explanation(
            summary=summary, span=span, shows_only_span=is_key, notes=tuple(notes), introduced=True
        )
        return Weakening(root=place[0], environment=place[1], address=address, hidden=hidden, explanation=explanation)

    @property
    def _edited_files(self) -> str:
        return listed(map(display_path, self._settings.edited), most=3) or FILE_NAME

    @cached_property
    def _edited_line(self) -> Span | None:
        """The key of the first setting that the change adds to the edited files."""
        for path in filter(DISK.is_file, self._settings.edited):
            source, old_lines = read_source(path), self._comparison.change.old_text(path).splitlines()
            for start, line in zip(source.line_starts, source.text.split("\n"), strict=False):
                if line.rstrip("\r") not in old_lines and (key := _SETTING_KEY.match(line)):
                    return Span(source, start + key.start(1), start + key.end(1))
        return None


class _OldComments(IgnoreComments):
    """The ignore comments, without those that the change adds, moves to another block, or gives a later expiry."""

    def __init__(self, sources: list[SourceFile], change: ChangedFiles) -> None:
        super().__init__(sources)
        self._new: set[IgnoreComment] = set()
        old: dict[Path, Counter[object]] = {}
        for comment in self.all:
            if (path := comment.span.file.path) in change.edited:
                if path not in old:
                    old[path] = Counter(map(_identity, IgnoreComments(change.predecessors(path)).all))
                old[path][_identity(comment)] -= 1
                if old[path][_identity(comment)] < 0:
                    self._new.add(comment)

    def on(self, judgement: Judgement) -> Iterator[IgnoreComment]:
        return (comment for comment in super().on(judgement) if comment not in self._new)


def _identity(comment: IgnoreComment) -> object:
    """What a comment accepts, and the keys of its line and of the blocks around that. Line numbers may change."""
    keys, indent = [], None
    for line in reversed(comment.span.file.text.split("\n")[: comment.line]):
        depth = len(line) - len(line.lstrip())
        if line.strip() and (indent is None or depth < indent):
            keys.append(_AFTER_KEY.sub("", line).strip())
            indent = depth
    return comment.rule, comment.expires, comment.fault, tuple(keys)


def _renamed_environments(strict: Analysis, now: Analysis) -> dict[str | None, str | None]:
    """From a name in the base's configuration to the name that the same values have now."""
    names = {(each.name, values_of(each.root)): each.environment for each in now.inputs.targets if each.root}
    known = {root_key(each) for each in now.inputs.targets}
    return {
        each.environment: names[key]
        for each in strict.inputs.targets
        if each.root and root_key(each) not in known and (key := (each.name, values_of(each.root))) in names
    }


def _name(judgement: Judgement) -> str:
    return f"the {judgement.severity} {judgement.rule.id}"


def _fails(judgement: Judgement, analysis: Analysis) -> bool:
    return judgement.rank <= SEVERITIES.index(analysis.fail_on)
