"""Changes to what Argo CD or Flux deploys. The files are judged the same, so these bring no new finding."""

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
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.repository import KUSTOMIZATION_NAMES

_DEFAULT_BRANCHES = ("", "HEAD", "main", "master")


def moved_pins(now: Analysis, then: Analysis) -> Iterator[Unchecked]:
    old_revisions = _revisions(then)
    nodes = [verdict.node for verdict in now.assessment.verdicts]
    for path, revisions in _revisions(now).items():
        old = old_revisions.get(path, revisions)
        if not (revisions - old and old - revisions):
            continue
        unread = (absolute(entry.root) for entry in now.unchecked if entry.may_hold_nodes)
        has_nodes = any(_is_in(node, path) for node in nodes) or any(each.is_relative_to(path) for each in unread)
        if has_nodes or any(_is_in(each, path) for each in _beside_blocked_nodes(now)):
            moved = f"from {min(old - revisions)} to {min(revisions - old)}"
            reason = f"this change moves the revision that is deployed {moved}; check that revision"
            yield Unchecked(display_path(path.parent), path.name, reason, None, has_nodes, may_break_workloads=True)


def undeployed_roles(now: Analysis, then: Analysis) -> Iterator[Unchecked]:
    """Files that still give a workload its role here, though nothing deploys them any more."""
    deployed, old = _deployed_files(now), _deployed_files(then)
    if not (dropped := old.keys() - deployed.keys()):
        return
    names = {(each.kind, each.name) for each in now.file_manifests if not each.is_unlisted}
    found = {}
    for workload in _beside_blocked_nodes(now):
        span = workload.role_origin.span if workload.role_origin else None
        if span and (path := span.file.path) in dropped:
            is_retired = workload.span and workload.span.file.path in dropped and names.isdisjoint(old[path])
            if not is_retired:
                reason = f"it gives {workload.title} its role, and this change stops deploying it"
                found[path] = Unchecked(
                    display_path(path.parent), path.name, reason, None, False, may_break_workloads=True
                )
    yield from found.values()


def newly_deployed(now: Analysis, then: Analysis) -> set[Manifest]:
    """The base's objects that nothing deployed, and that this change starts to deploy. They have no past."""
    overlays = {path.parent for path in then.inputs.manifest_files if path.name in KUSTOMIZATION_NAMES}
    had_appliers = any(
        each.kind in ("Application", "Kustomization") or appliers_of(each) for each in then.file_manifests
    )
    old: dict[object, list[Manifest]] = {}
    for manifest in then.file_manifests:
        old.setdefault(_identity(manifest), []).append(manifest)
    found: set[Manifest] = set()
    for manifest in (each for each in now.file_manifests if not each.is_unlisted):
        earlier = old.get(_identity(manifest), [])
        # A first Application, or a new overlay, more likely takes over what was applied by hand.
        is_deployed = (had_appliers and appliers_of(manifest)) or _includer(manifest) in overlays
        if all(each.is_unlisted or (is_deployed and not (appliers_of(each) or _includer(each))) for each in earlier):
            found.update(earlier)
    return found


def _identity(manifest: Manifest) -> object:
    span = (manifest.layers or [manifest.body])[0].span
    return span and span.file.path, manifest.kind, manifest.all_names[0]


def _includer(manifest: Manifest) -> Path | None:
    """The folder of the overlay that takes an object from elsewhere."""
    span = (manifest.layers or [manifest.body])[0].span
    folder = manifest.overlay.directory if manifest.overlay else None
    return folder if folder and span and not span.file.path.is_relative_to(folder) else None


def appliers_of(manifest: Manifest) -> set[tuple[str, str]]:
    """The kinds and names of the Applications and Flux Kustomizations that deploy an object."""
    appliers = (*manifest.appliers, *(manifest.overlay.appliers if manifest.overlay else ()))
    return {(each.kind, each.name) for each in appliers if not each.is_unlisted}


def _deployed_files(analysis: Analysis) -> dict[Path, set[tuple[str, str]]]:
    found: dict[Path, set[tuple[str, str]]] = {}
    for manifest in analysis.file_manifests:
        if appliers := appliers_of(manifest):
            for span in filter(None, (body.span for body in (manifest.body, *manifest.layers))):
                found.setdefault(span.file.path, set()).update(appliers)
    return found


def _beside_blocked_nodes(now: Analysis) -> Iterator[Workload]:
    """With no known cluster, any will do."""
    blocking = {each.node.cluster for each in now.assessment.verdicts if not each.node.imds.pods_reach}
    for workload in now.assessment.survey.workloads if blocking else ():
        if workload.cluster in blocking or workload.cluster is None or None in blocking:
            yield workload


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
