"""The part of an analysis that an edit can reach, so that checking a fix does not judge every root again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Set
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from checker.eks.model import Cluster
from checker.eks.verdicts import Assessment
from checker.engine.analysis import Analysis
from checker.engine.patching.cases import place_of
from checker.engine.patching.other_roots import OtherRoots, note_readers
from checker.graph import Subject
from checker.inputs.files import absolute, with_parents

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")


class EditScope:
    def __init__(self, analysis: Analysis, others: OtherRoots) -> None:
        self.analysis = analysis
        self._others = others
        self._terraform_roots = {graph.root for graph in analysis.graphs.values()}
        self._readers: dict[Path, frozenset[str | None]] = {}
        self._parts: dict[frozenset[str], Analysis] = {}

    def roots(self, edited: Collection[Path], subject: Subject) -> frozenset[str | None]:
        """The roots that a fix of the subject can affect. None means all the roots that are not independent."""
        for path in edited:
            if path not in self._readers:
                self._readers[path] = frozenset(map(self.group_of, self._roots_that_read(path)))
        return frozenset({self.group_of(subject.root)}).union(*(self._readers[path] for path in edited))

    def outside(self, edited: Collection[Path]) -> Analysis | None:
        """The roots that read some files, and are not among those that the user named."""
        return self._others.reading(self.analysis, edited)

    def sharing_code(self) -> Assessment | None:
        return self._others.sharing_code(self.analysis)

    def _roots_that_read(self, path: Path) -> set[str]:
        """The readers of a values file or a Kustomize patch are not tracked, so such a file reaches every root."""
        note_readers(self.analysis, [path])
        roots = {self.analysis.graphs[position].root for position in self.analysis.readers_of([path])}
        for link in self.analysis.inputs.files.with_links([path]):
            roots |= self._roots_by_manifest_file.get(link, set())
        return roots or self._terraform_roots

    @cached_property
    def _roots_by_manifest_file(self) -> dict[Path, set[str]]:
        found: dict[Path, set[str]] = defaultdict(set)
        for manifest in self.analysis.file_manifests:
            if manifest.span:
                found[manifest.span.file.path].add(manifest.root)
        return found

    def group_of(self, root: str) -> str | None:
        """The independent root that a root, or a folder of manifests, belongs to."""
        owner = root if root in self._terraform_roots else _nearest(absolute(root), self._owners)
        return owner if owner in self._independent else None

    def part(self, roots: Collection[str | None]) -> Analysis:
        """The analysis of some roots, and of all those that are not independent."""
        analysis = self.analysis
        left_out = frozenset(self._independent.keys() - set(roots))
        if left_out not in self._parts:
            self._parts[left_out] = self._without(left_out) if left_out else analysis
        return self._parts[left_out]

    @cached_property
    def _independent(self) -> dict[str, Path]:
        """The folder of each root that declares its clusters, and shares them with no other root."""
        analysis = self.analysis
        graphs = [cluster.graph for cluster in analysis.assessment.clusters.all if cluster.graph and cluster.resource]
        declaring = {graph.root: graph.directory for graph in graphs}
        owners = {folder: root for root, folder in declaring.items()}
        if len(owners) < len(declaring):
            return {}  # several plans of one folder
        users: dict[Cluster | None, set[str | None]] = defaultdict(set)
        for root, cluster in self._members():
            users[cluster].add(root if root in declaring else _nearest(absolute(root), owners))
        for cluster, roots in users.items():
            if cluster is None or roots != {cluster.root}:
                for shared in (*roots, cluster and cluster.root):
                    declaring.pop(shared or "", None)
        return declaring

    def _members(self) -> Iterator[tuple[str, Cluster | None]]:
        assessment = self.analysis.assessment
        yield from ((node.root, node.cluster) for node in assessment.nodes)
        yield from ((workload.root, workload.cluster) for workload in assessment.survey.workloads)

    @cached_property
    def _owners(self) -> dict[Path, str]:
        return {graph.directory: graph.root for graph in self.analysis.graphs.values()}

    def _without(self, roots: Collection[str]) -> Analysis:
        """Leaving clusters out can change assignments, so the part is used only if it gives the same verdicts."""
        analysis = self.analysis
        positions = [position for position, graph in analysis.graphs.items() if graph.root not in roots]
        files = [path for path in analysis.inputs.manifest_files if _nearest(path, self._owners) not in roots]
        part = analysis.restricted(positions, files)

        named = {subject.root for subjects in analysis.model.values() for subject in subjects}
        kept = {root for root in named if self.group_of(root) not in roots}
        return part if _summary(part, None) == _summary(analysis, kept) else analysis


def _nearest(path: Path, owners: dict[Path, str]) -> str | None:
    return next((owners[folder] for folder in with_parents(path) if folder in owners), None)


def _summary(analysis: Analysis, roots: Collection[str] | None) -> set[object]:
    """The verdicts and findings of some roots, or of all."""
    found: list[tuple[Subject, object]] = [
        *((subject, (verdict.outcome, verdict.node.imds.values)) for subject, verdict in analysis.verdict_of.items()),
        *((each.subject, (each.rule.id, each.severity, each.affected)) for each in analysis.judgements),
    ]
    return {(place_of(subject), what) for subject, what in found if roots is None or subject.root in roots}


def overlapping(items: Iterable[_Item], keys_of: Callable[[_Item], Set[_Key]]) -> dict[frozenset[_Key], list[_Item]]:
    """Groups the items that share a key, directly or through other items."""
    groups: dict[frozenset[_Key], list[_Item]] = {}
    group_of: dict[_Key, frozenset[_Key]] = {}
    for item in items:
        own = frozenset(keys_of(item))
        joined = dict.fromkeys(group_of[key] for key in own if key in group_of)
        keys = own.union(*joined)
        groups[keys] = [*(member for each in joined for member in groups.pop(each)), item]
        group_of |= dict.fromkeys(keys, keys)
    return groups
