"""The harm that an edit must not do, found by comparing the analyses before and after it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from checker.common.strategies import Strategy
from checker.eks.model import NodeSource
from checker.eks.verdicts import Verdict
from checker.engine.analysis import Analysis
from checker.engine.patching.cases import FindingKey, SubjectKey, case_of, has_outcome, key_of, place_of
from checker.fixes.nodes.disks import disk_and_key
from checker.fixes.proposals import FixCase, FixContext
from checker.graph import UNSET, Graph, Resource, Value
from checker.inputs.scanner import TERRAFORM_SUFFIXES


class Harm(NamedTuple):
    root: str | None
    """Where it is done; None if that is not known."""
    clause: str


class Guards:
    """For one strategy's fixes of some findings, made as one edit of `files`. Only `affected` nodes may change."""

    def __init__(
        self,
        earlier: Analysis,
        later: Analysis,
        files: Collection[Path],
        *,
        strategy: Strategy,
        context: FixContext,
        cases: Sequence[FixCase],
        affected: Container[SubjectKey],
    ) -> None:
        self._earlier = earlier
        self._later = later
        self._files = files
        self._strategy = strategy
        self._context = context
        self._cases = cases
        self._affected = affected
        self._before = _verdicts(earlier)
        self._after = _verdicts(later)

    def harms(self) -> list[Harm]:
        """The gravest first."""
        if len(self._later.problems) > len(self._earlier.problems):
            return [Harm(None, "the edited source could not be checked")]
        if self._after.keys() != self._before.keys():
            return [Harm(None, "the edit would add or remove nodes")]
        checks = (self._lost_sight, self._other_nodes, self._lost_settings, self._other_readers, self._new_findings)
        return [harm for check in checks for harm in check()]

    def is_settled(self, case: FixCase) -> bool:
        """A finding also goes away when an edit makes a value unknown, and that does not count."""
        if key_of(case.judgement) in self._remaining:
            return False
        if case.verdict is None:
            return True
        earlier, later = case.verdict.node, self._after[place_of(case.judgement.subject)].node
        if earlier.imds.pods_reach is not None and later.imds.pods_reach is None:
            return False
        return _is_user_data_whole(later) or not _is_user_data_whole(earlier)

    def other_environments(self, case: FixCase) -> list[str]:
        """Those of the finding's root in which the edit changes a workload, though the fix is not for them."""
        return sorted(self._changed_environments[case.judgement.subject.root])

    @cached_property
    def _changed_environments(self) -> dict[str, set[str]]:
        meant = {(case.judgement.subject.root, case.judgement.subject.environment) for case in self._cases}
        found: dict[str, set[str]] = defaultdict(set)
        for place, *_ in _workloads(self._earlier) - _workloads(self._later):
            if place.environment and (place.root, place.environment) not in meant:
                found[place.root].add(place.environment)
        return found

    @cached_property
    def _remaining(self) -> set[FindingKey]:
        return set(map(key_of, self._later.judgements))

    def _lost_sight(self) -> Iterator[Harm]:
        before, after = (Counter(gap.root for gap in each.unchecked) for each in (self._earlier, self._later))
        for root in after - before:
            yield Harm(root, "the edit would hide a part of the source from the check")

    def _other_nodes(self) -> Iterator[Harm]:
        for place, verdict in self._before.items():
            if place not in self._affected and _outline(verdict.node) != _outline(self._after[place].node):
                yield Harm(place.root, f"the edit would also change {self._describe(place)}, which this fix is not for")

    def _lost_settings(self) -> Iterator[Harm]:
        """A group's disk size and SSH key must survive their move into a launch template."""
        for place in (place for place in self._before if place in self._affected):
            earlier, later = self._before[place].node, self._after[place].node
            if not earlier.traits.is_managed_group or earlier.template or not later.template:
                continue
            kept = disk_and_key(later)
            for name, value in disk_and_key(earlier).items():
                if value.text and value.text != kept[name].text:
                    yield Harm(place.root, f"the edit would change the {name} of {self._describe(place)}")

    def _describe(self, place: SubjectKey) -> str:
        if place.environment:
            return f"{place.address} in the environment {place.environment}"
        is_elsewhere = any(case.judgement.subject.root != place.root for case in self._cases)
        return f"{place.address} in {place.root}" if is_elsewhere else place.address

    def _other_readers(self) -> Iterator[Harm]:
        """Whatever else reads an edited local or variable, in every root."""
        from checker.engine.patching.side_effects import Purpose, blocks_of, side_effects

        meant: dict[tuple[str, str | None], set[str]] = defaultdict(set)
        for graph, resource in self._meant_resources():
            if graph and resource:
                meant[graph.root, graph.environment].update(blocks_of(resource))
        edits_data = any(not path.name.endswith(TERRAFORM_SUFFIXES) for path in self._files)
        for position, graph in self._later.graphs.items():
            original = self._earlier.graphs.get(position, graph)
            before, after = original.source, graph.source
            if before and after and before is not after:
                blocks = meant[graph.root, graph.environment]
                intent = Purpose(self._files, edits_data, blocks, self._context.tracer(original).followed)
                yield from (Harm(graph.root, clause) for clause in islice(side_effects(before, after, intent), 1))

    def _meant_resources(self) -> Iterator[tuple[Graph | None, Resource | None]]:
        workloads = [case.workload for case in self._cases if case.workload]
        yield from ((case.graph, case.resource) for case in self._cases)
        for place, verdict in self._before.items():
            if place not in self._affected:
                continue
            if self._strategy.leaves_nodes_closed:
                workloads += verdict.relying
                continue
            for node in (verdict.node, self._after[place].node):  # the edit may switch a template on
                yield from ((node.graph, resource) for resource in (node.resource, node.template))
                manifests = filter(None, (node.manifest, *(pool.manifest for pool in node.pools)))
                yield from ((manifest.graph, manifest.resource) for manifest in manifests)
        yield from ((workload.graph, workload.resource) for workload in dict.fromkeys(workloads))

    def _new_findings(self) -> Iterator[Harm]:
        known = {(key_of(judgement), judgement.severity) for judgement in self._earlier.judgements}
        for judgement in self._later.judgements:
            counts = judgement.severity == "error" or self._strategy.brings_no_finding
            is_new = (key_of(judgement), judgement.severity) not in known
            if counts and is_new and not self._was_hidden(case_of(self._later, judgement)):
                what = f"{judgement.rule.id} on {self._describe(place_of(judgement.subject))}"
                yield Harm(
                    judgement.subject.root,
                    f"the edit would bring a new {judgement.severity}, {what}: {judgement.message}",
                )

    def _was_hidden(self, case: FixCase) -> bool:
        """Only the first verdict that applies is reported, so curing the workloads can bring lost access into view."""
        return (
            has_outcome(case, "access-lost")
            and self._before[place_of(case.judgement.subject)].outcome == "workload-breaks"
        )


def _verdicts(analysis: Analysis) -> dict[SubjectKey, Verdict]:
    return {place_of(subject): verdict for subject, verdict in analysis.verdict_of.items()}


def _workloads(analysis: Analysis) -> set[tuple[SubjectKey, str, frozenset[str]]]:
    return {
        (place_of(subject), workload.reliance, frozenset(lack.id for lack in workload.needs))
        for subject, workload in analysis.workload_of.items()
    }


def _is_user_data_whole(node: NodeSource) -> bool:
    if not node.boot.has_user_data:
        return True
    from checker.eks.bootstrap.user_data import read_user_data  # its imports are slow

    return read_user_data(node.boot).is_whole


def _outline(node: NodeSource) -> tuple[object, ...]:
    """What a fix may change, so that the nodes would be rolled or replaced."""
    values = node.resource.values if node.resource else UNSET
    return (
        node.imds.values,
        node.imds.ami_family,
        node.ami_type,
        node.template and (node.template.address, _written(node.template.values.block("metadata_options"))),
        [values.at(name).plain() or None for name in node.traits.replacing_arguments],
        (node.boot.user_data.encodes or node.boot.user_data).known_text,
        node.manifest and node.entry.plain(),
    )


def _written(options: Value) -> dict[str, str]:
    return {name: value.text for name, value in options.entries.items() if value.text and value.is_given}
