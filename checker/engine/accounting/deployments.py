"""Changes to what Argo CD or Flux deploys. The files are judged the same, so these bring no new finding."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from checker.common.caching import grouped
from checker.eks.model import NodeSource
from checker.eks.workloads import Workload
from checker.engine.analysis import Analysis
from checker.graph import Unchecked
from checker.graph.span import display_path
from checker.inputs.files import absolute, repository_of
from checker.kubernetes.manifests import Manifest
from checker.kubernetes.repository import KUSTOMIZATION_NAMES

_DEFAULT_BRANCHES = ("", "HEAD", "main", "master")


def moved_pins(now: Analysis, then: Analysis) -> Iterator[Unchecked]:
    """Folders that are now deployed from another git revision, which may differ from the checked files."""
    old_revisions = _revisions(then)
    for path, revisions in _revisions(now).items():
        old = old_revisions.get(path, revisions)
        if not (revisions - old and old - revisions):
            continue
        unread = (absolute(entry.root) for entry in now.unchecked if entry.may_hold_nodes)
        has_unread = any(each.is_relative_to(path) for each in unread)
        own_nodes = [node for node in now.assessment.nodes if _is_in(node, path)]
        beside_blocked = list(_beside_blocked_nodes(now))
        workloads = [each for each in beside_blocked if _is_in(each, path)]
        exposed = beside_blocked if own_nodes else workloads
        folders = {path}.union(*map(_folders_of, own_nodes), *map(_folders_of, workloads))
        is_sound = not (has_unread or any(each.may_rely for each in exposed))
        if is_sound and (not (own_nodes or workloads) or _are_as_checked(folders, revisions - old, now)):
            continue
        moved = f"from {min(old - revisions)} to {min(revisions - old)}"
        reason = f"this change moves the revision of this folder {moved}; check that revision"
        has_nodes = has_unread or bool(own_nodes)
        yield Unchecked(display_path(path.parent), path.name, reason, None, has_nodes, may_break_workloads=True)


def _are_as_checked(folders: Iterable[Path], revisions: Collection[str], now: Analysis) -> bool:
    """Whether git holds the revisions, and the folders are the same there as in the checkout."""
    return all(
        (top := repository_of(folder))
        and now.inputs.files.folder_at_ref(top, folder.relative_to(top).as_posix(), [revision]) == folder
        for folder in folders
        for revision in revisions
    )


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
    before, after = (each.assessment.infrastructure.manifests for each in (then, now))
    had_appliers = any(each.kind in ("Application", "Kustomization") or appliers_of(each) for each in before)
    old = grouped((_identity(each), each) for each in before)
    found: set[Manifest] = set()
    for manifest in (each for each in after if not _is_idle(each)):
        earlier = old.get(_identity(manifest), [])
        # A first Application, or a new overlay, more likely takes over what was applied by hand.
        is_deployed = manifest.resource or (had_appliers and appliers_of(manifest)) or _includer(manifest) in overlays
        if all(_is_idle(each) or (is_deployed and _is_loose(each)) for each in earlier):
            found.update(earlier)
    return found


def _is_idle(manifest: Manifest) -> bool:
    """Nothing lists it, or Flux is told not to apply it."""
    appliers = _appliers(manifest)
    return manifest.is_unlisted or _is_suspended(manifest) or (bool(appliers) and all(map(_is_suspended, appliers)))


def _is_suspended(manifest: Manifest) -> bool:
    return manifest.group.endswith(".fluxcd.io") and bool(manifest.body.at("spec", "suspend").boolean)


def _is_loose(manifest: Manifest) -> bool:
    return not (manifest.resource or appliers_of(manifest) or _includer(manifest))


def _identity(manifest: Manifest) -> object:
    return _original_file(manifest), manifest.kind, manifest.all_names[0]


def _includer(manifest: Manifest) -> Path | None:
    """The folder of the overlay that takes an object from elsewhere."""
    path = _original_file(manifest)
    folder = manifest.overlay.directory if manifest.overlay else None
    return folder if folder and path and not path.is_relative_to(folder) else None


def _original_file(manifest: Manifest) -> Path | None:
    """The file that defines an object, and not one that patches it."""
    span = (manifest.layers or [manifest.body])[0].span
    return span.file.path if span else None


def appliers_of(manifest: Manifest) -> set[tuple[str, str]]:
    """The kinds and names of the Applications and Flux Kustomizations that deploy an object."""
    return {(each.kind, each.name) for each in _appliers(manifest)}


def _appliers(manifest: Manifest) -> list[Manifest]:
    appliers = (*manifest.appliers, *(manifest.overlay.appliers if manifest.overlay else ()))
    return [each for each in appliers if not each.is_unlisted]


def _deployed_files(analysis: Analysis) -> dict[Path, set[tuple[str, str]]]:
    found: dict[Path, set[tuple[str, str]]] = {}
    for manifest in analysis.file_manifests:
        if appliers := appliers_of(manifest):
            for span in filter(None, (body.span for body in (manifest.body, *manifest.layers))):
                found.setdefault(span.file.path, set()).update(appliers)
    return found


def _beside_blocked_nodes(now: Analysis) -> Iterator[Workload]:
    """With no known cluster, any will do."""
    blocking = {node.cluster for node in now.assessment.nodes if not node.imds.pods_reach}
    for workload in now.assessment.survey.workloads if blocking else ():
        if workload.cluster in blocking or workload.cluster is None or None in blocking:
            yield workload


def _revisions(analysis: Analysis) -> dict[Path, Counter[str]]:
    return {
        path: Counter("HEAD" if text in _DEFAULT_BRANCHES else text for _, text in mentions)
        for path, mentions in analysis.assessment.infrastructure.repository.revisions.items()
    }


def _is_in(subject: NodeSource | Workload, path: Path) -> bool:
    return any(folder.is_relative_to(path) for folder in _folders_of(subject))


def _folders_of(subject: NodeSource | Workload) -> list[Path]:
    layers = subject.layers if isinstance(subject, Workload) else ()
    folders = [span.file.path.parent for span in (subject.span, *(layer.span for layer in layers)) if span]
    return folders + ([subject.manifest.directory] if subject.manifest else [])
