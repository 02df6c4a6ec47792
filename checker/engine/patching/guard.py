"""Compares the analyses before and after an edit, and refuses every difference that the fix did not declare."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from checker.common.strategies import Strategy
from checker.eks.model import NodeSource
from checker.eks.verdicts import Verdict
from checker.engine.analysis import Analysis
from checker.engine.patching.allowance import AllowedChanges
from checker.engine.patching.cases import FindingKey, SubjectKey, case_of, has_outcome, key_of, place_of
from checker.engine.patching.differences import Difference, differences
from checker.engine.patching.open_nodes import OPEN_NODES
from checker.engine.patching.replaced import broken_readers, is_replaced
from checker.engine.patching.values import ValueComparison
from checker.fixes.intents import Intent
from checker.fixes.nodes.snippets import disk_and_key
from checker.fixes.proposals import FixCase
from checker.graph import UNSET, Resource, Value, wrap
from checker.inputs.scanner import TERRAFORM_SUFFIXES
from checker.kubernetes.manifests import Manifest

_SAY_CLOSED = frozenset({"access_closed", "role_unreachable"})
"""A finding on these facts only reports that nodes are closed, which is what `close` means to do."""


class SideEffect(NamedTuple):
    root: str | None
    """The root that it occurs in; None if that is not known."""
    clause: str
    subject: SubjectKey | None = None
    """What would get a new finding."""


class BeforeAndAfter(NamedTuple):
    """The same check, before and after an edit."""

    before: Analysis
    after: Analysis


class EditPurpose(NamedTuple):
    """What one strategy's edit is for."""

    strategy: Strategy
    intent: Intent
    cases: Sequence[FixCase]
    nodes: Collection[SubjectKey]
    """The node sources that may change."""


class Guard:
    def __init__(
        self, purpose: EditPurpose, edited: Collection[Path], checked: BeforeAndAfter, others: BeforeAndAfter | None
    ) -> None:
        """`others` are the roots that read an edited file and lie outside the paths that were named."""
        self._purpose = purpose
        self._edits_data = any(not path.name.endswith(TERRAFORM_SUFFIXES) for path in edited)
        self._checked = checked
        self._versions = [checked, *filter(None, [others])]
        self._before, self._after = map(_verdicts, checked)
        self._fixed = [place for place in self._before if place in purpose.nodes]
        self._spread: list[tuple[Difference, SubjectKey]] = []

    def side_effects(self) -> list[SideEffect]:
        """The most serious first."""
        if any(len(after.problems) > len(before.problems) for before, after in self._versions):
            return [SideEffect(None, "hopcheck tried an edit, and could not read the result")]
        if self._after.keys() != self._before.keys():
            return [SideEffect(None, "the edit would add or remove nodes")]
        checks = (
            self._newly_unchecked,
            self._in_terraform,
            self._in_subjects,
            self._lost_settings,
            self._broken_readers,
            self._new_findings,
        )
        return [harm for check in checks for harm in check()]

    def is_solved(self, case: FixCase, *, is_partial: bool) -> bool:
        """A finding also goes away when an edit makes a value unknown, and that does not count."""
        if case.verdict is None or place_of(case.judgement.subject) not in self._after:
            return key_of(case.judgement) not in self._remaining
        earlier, later = case.verdict, self._after[place_of(case.judgement.subject)]
        if self._purpose.strategy.closes_nodes:
            return later.node.imds.values == (1, "required", "enabled")
        # No edit gives a role to a pod that is running.
        before, after = (sum(not each.must_be_replaced for each in it.relying) for it in (earlier, later))
        is_progress = after < before and (is_partial or not after)
        remains = case.judgement.rule is OPEN_NODES or key_of(case.judgement) in self._remaining
        if remains and not is_progress:
            return False
        if len(later.doubtful) > len(earlier.doubtful):
            return False
        if earlier.node.imds.pods_reach is not None and later.node.imds.pods_reach is None:
            return False
        return _is_user_data_whole(later.node) or not _is_user_data_whole(earlier.node)

    @cached_property
    def removed_findings(self) -> dict[SubjectKey, list[FindingKey]]:
        """By subject, the findings that the edit removes although it was made for other findings."""
        own = {key_of(case.judgement) for case in self._purpose.cases}
        found = defaultdict(list)
        for rule, place in set(map(key_of, self._checked.before.judgements)) - self._remaining - own:
            found[place].append((rule, place))
        return found

    def spread_from(self, files: Collection[Path]) -> dict[str, list[str]]:
        """By argument, the other instances that the edits of some files reach. It is known after `side_effects`."""
        found = defaultdict(list)
        for difference, place in self._spread:
            if difference.block and difference.block.span.file.path in files:
                found[str(difference.path[-1])].append(self._describe(place))
        return found

    @cached_property
    def _remaining(self) -> set[FindingKey]:
        return set(map(key_of, self._checked.after.judgements))

    @cached_property
    def _allowance(self) -> AllowedChanges:
        fixed = [(self._before[place], self._after[place].node) for place in self._fixed]
        others = (verdict.node for place, verdict in self._before.items() if place not in self._purpose.nodes)
        return AllowedChanges(self._purpose.intent, self._purpose.cases, fixed, others)

    def _describe(self, place: SubjectKey) -> str:
        if place.environment:
            return f"{place.address} in the environment {place.environment}"
        subjects = [case.judgement.subject for case in self._purpose.cases]
        if all(subject.environment and subject.root == place.root for subject in subjects):
            return f"{place.address} in the other environments"
        is_elsewhere = any(subject.root != place.root for subject in subjects)
        return f"{place.address} in {place.root}" if is_elsewhere else place.address

    def _newly_unchecked(self) -> Iterator[SideEffect]:
        before, after = (Counter(gap.root for gap in each.unchecked) for each in self._checked)
        for root in after - before:
            yield SideEffect(root, "hopcheck tried an edit, and could no longer check part of the source")

    def _in_terraform(self) -> Iterator[SideEffect]:
        for versions in self._versions:
            for position, graph in versions.after.graphs.items():
                before, after = versions.before.graphs.get(position, graph).source, graph.source
                if not (before and after) or before is after:
                    continue
                for difference in differences(before, after, edits_data=self._edits_data):
                    if self._allowance.allows(graph, difference):
                        continue
                    place = SubjectKey(graph.root, graph.environment, difference.address or "the inputs")
                    if self._allowance.lets_spread(difference):
                        self._spread.append((difference, place))
                        continue
                    yield SideEffect(
                        graph.root,
                        _clause(difference, self._describe(place), self._allowance.other_user(graph, difference)),
                    )
                    break

    def _in_subjects(self) -> Iterator[SideEffect]:
        """Changes to other node sources and workloads that come from YAML or the account's defaults."""
        meant = {*self._purpose.nodes, *self._own_workloads()}
        yield from self._changed_subjects(self._checked, meant)
        for others in self._versions[1:]:
            # Their analysis holds the manifests that were named as well, perhaps under other roots.
            homes = {manifest.home for manifest in self._checked.before.file_manifests}
            named = {place for place, manifest in _manifests(others.before) if manifest.home in homes}
            yield from self._changed_subjects(others, named)

    def _changed_subjects(self, versions: BeforeAndAfter, exempt: Collection[SubjectKey]) -> Iterator[SideEffect]:
        before, after = map(_settings, versions)
        for place, old in before.items():
            if place not in exempt and not ValueComparison().same(old, after.get(place, old)):
                yield SideEffect(
                    place.root, f"the edit would also change {self._describe(place)}, which is not part of this fix"
                )

    def _own_workloads(self) -> Iterator[SubjectKey]:
        """A manifest may hold several workloads, and a release may come with the objects that it renders."""
        own = self._allowance.workloads
        places = {(each.root, each.environment, each.address) for each in own}
        manifests = {each.manifest for each in own if each.manifest}
        for subject, workload in self._checked.before.workload_of.items():
            sources = (workload.manifest, workload.manifest and workload.manifest.installer)
            if (workload.root, workload.environment, workload.address) in places or not manifests.isdisjoint(sources):
                yield place_of(subject)

    def _lost_settings(self) -> Iterator[SideEffect]:
        """A group's disk size and SSH key must survive their move into a launch template."""
        for place in self._fixed:
            earlier, later = self._before[place].node, self._after[place].node
            if not earlier.traits.is_managed_group or earlier.template or not later.template:
                continue
            kept = disk_and_key(later)
            for name, value in disk_and_key(earlier).items():
                if value.text and value.text != kept[name].text:
                    yield SideEffect(place.root, f"the edit would change the {name} of {self._describe(place)}")

    def _broken_readers(self) -> Iterator[SideEffect]:
        replaced: dict[int, list[tuple[Resource, Resource]]] = defaultdict(list)
        for place in self._fixed:
            earlier, later = self._before[place].node, self._after[place].node
            if earlier.resource and later.resource and is_replaced(earlier, later):
                replaced[id(later.graph)].append((earlier.resource, later.resource))
        inputs = self._checked.after.inputs
        for position, graph in self._checked.after.graphs.items():
            source, root = graph.source, inputs.targets[position].root
            if source is None or root is None or id(graph) not in replaced:
                continue
            if graph.plan:  # it knows the attributes of the old group
                pinned, source = source.pinned, root.source_graph(inputs.modules)
                source.pinned = pinned
            if clause := next(broken_readers(source, replaced[id(graph)]), None):
                yield SideEffect(graph.root, clause)

    def _new_findings(self) -> Iterator[SideEffect]:
        earlier, later = self._checked
        known = {(key_of(judgement), judgement.severity) for judgement in earlier.judgements}
        for judgement in later.judgements:
            counts = judgement.severity == "error" or self._purpose.strategy.brings_no_finding
            is_new = (key_of(judgement), judgement.severity) not in known
            is_meant = self._purpose.strategy.closes_nodes and not _SAY_CLOSED.isdisjoint(judgement.rule.facts)
            if counts and is_new and not is_meant and not self._was_hidden(case_of(later, judgement)):
                what = f"{judgement.rule.id} on {self._describe(place_of(judgement.subject))}"
                yield SideEffect(
                    judgement.subject.root,
                    f"the edit would bring a new {judgement.severity}, {what}: {judgement.message}",
                    place_of(judgement.subject),
                )

    def _was_hidden(self, case: FixCase) -> bool:
        """Only the first verdict that applies is reported, so fixing the workloads can reveal a lost-access finding."""
        return (
            has_outcome(case, "access-lost")
            and self._before[place_of(case.judgement.subject)].outcome == "workload-breaks"
        )


def _clause(difference: Difference, place: str, other_user: str | None) -> str:
    if difference.action == "reject":
        return f"the {difference.path[0]} of {place} would refuse the new value"
    # A module's inputs are nested, by group and then by name.
    is_nested = difference.type == "module" and not (difference.before.sensitive or difference.after.sensitive)
    if difference.path[:2] in (("lifecycle", "precondition"), ("lifecycle", "postcondition")):
        return f"a {difference.path[1]} of {place} would give a different result"
    argument = ".".join(map(str, difference.path[: 3 if is_nested else 1]))
    what = f"{argument} of {place}" if argument and difference.type != "output" else place
    if other_user:
        what += f", and with it {other_user}"
    return f"the edit would also {difference.action} {what}, which is not part of this fix"


def _verdicts(analysis: Analysis) -> dict[SubjectKey, Verdict]:
    return {place_of(subject): verdict for subject, verdict in analysis.verdict_of.items()}


def _manifests(analysis: Analysis) -> Iterator[tuple[SubjectKey, Manifest]]:
    nodes = ((subject, verdict.node.manifest) for subject, verdict in analysis.verdict_of.items())
    workloads = ((subject, workload.manifest) for subject, workload in analysis.workload_of.items())
    return ((place_of(subject), manifest) for subject, manifest in (*nodes, *workloads) if manifest)


def _settings(analysis: Analysis) -> dict[SubjectKey, Value]:
    """Leaves out what Terraform declares, which `differences` compares."""
    found: dict[SubjectKey, list[object]] = defaultdict(list)
    for subject, verdict in analysis.verdict_of.items():
        node = verdict.node
        pools = [pool.manifest.body for pool in node.pools]
        found[place_of(subject)] += (*node.imds.values, node.imds.ami_family, node.manifest and node.entry, pools)
    for subject, workload in analysis.workload_of.items():
        if workload.resource is None:
            found[place_of(subject)] += (workload.values, workload.manifest.body if workload.manifest else UNSET)
    return {place: wrap(values) for place, values in found.items()}


def _is_user_data_whole(node: NodeSource) -> bool:
    if not node.boot.has_user_data:
        return True
    return node.boot.content.is_whole
