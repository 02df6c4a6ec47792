"""Folders that Argo CD or Flux starts to deploy from another revision. Only the checkout's copy was judged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from checker.eks.model import NodeSource
from checker.eks.workloads import Workload
from checker.engine.analysis import Analysis
from checker.graph import Unchecked
from checker.graph.span import display_path
from checker.inputs.files import absolute

_DEFAULT_BRANCHES = ("", "HEAD", "main", "master")


def moved_pins(now: Analysis, then: Analysis) -> Iterator[Unchecked]:
    old_revisions = _revisions(then)
    nodes = [verdict.node for verdict in now.assessment.verdicts]
    blocking = {node.cluster for node in nodes if not node.imds.pods_reach}
    for path, revisions in _revisions(now).items():
        old = old_revisions.get(path, revisions)
        if not (revisions - old and old - revisions):
            continue
        unread = (absolute(entry.root) for entry in now.unchecked if entry.may_hold_nodes)
        has_nodes = any(_is_in(node, path) for node in nodes) or any(each.is_relative_to(path) for each in unread)
        clusters = {each.cluster for each in now.assessment.survey.workloads if _is_in(each, path)}
        if has_nodes or (blocking and clusters and (None in clusters | blocking or clusters & blocking)):
            moved = f"from {min(old - revisions)} to {min(revisions - old)}"
            reason = f"this change moves the revision that is deployed {moved}; check that revision"
            yield Unchecked(display_path(path.parent), path.name, reason, None, has_nodes, may_break_workloads=True)


def _revisions(analysis: Analysis) -> dict[Path, Counter[str]]:
    return {
        path: Counter("HEAD" if text in _DEFAULT_BRANCHES else text for _, text in mentions)
        for path, mentions in analysis.assessment.infrastructure.repository.revisions.items()
    }


def _is_in(subject: NodeSource | Workload, path: Path) -> bool:
    layers = subject.layers if isinstance(subject, Workload) else ()
    places = [span.file.path for span in (subject.span, *(layer.span for layer in layers)) if span]
    places += [subject.manifest.directory] if subject.manifest else []
    return any(place.is_relative_to(path) for place in places)
