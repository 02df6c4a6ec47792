"""Objects in the folder of a kustomization that nothing lists or applies.

Somebody may apply them by hand, so they are still judged. But they cannot give a role or settings to a listed object.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from checker.inputs.files import with_parents
from checker.kubernetes import argo
from checker.kubernetes.flux import KUSTOMIZE_GROUP
from checker.kubernetes.manifests import INSTALLER_KINDS, UNLISTED, UNUSED_BASE, Manifest
from checker.kubernetes.pods import TEMPLATE_PATHS


def mark_unlisted(
    present: Sequence[Manifest], built: Mapping[Path, Sequence[Manifest]], exempt: Collection[Path]
) -> list[Manifest]:
    """Returns the objects with the unlisted ones last, and drops unlisted copies of listed workloads.

    `built` has the objects of each kustomization. The files and folders in `exempt` are in use in some other way.
    """

    @cache
    def owner_of(path: Path) -> Path | None:
        if path in exempt or path == path.parent:
            return None
        return path.parent if path.parent in built else owner_of(path.parent)

    @cache
    def workloads_of(folder: Path) -> set[tuple[str, str]]:
        workloads = (each for each in built[folder] if each.kind in (*TEMPLATE_PATHS, *INSTALLER_KINDS))
        return {(each.kind, name) for each in workloads for name in each.all_names}

    above = {parent for folder in built for parent in folder.parents}

    def is_shared_patch(path: Path) -> bool:
        """Flux lets overlays take patches from a folder beside them, which has no kustomization."""
        return path.parent.name == "patches" and path.parent.parent in above and path not in exempt

    for manifest in _unused_bases(present):
        manifest.doubt = manifest.doubt or UNUSED_BASE
    superseded = set()
    for manifest in present:  # an installer comes before what it installs
        if manifest.installer:
            manifest.is_unlisted = manifest.installer.is_unlisted
            if manifest.installer in superseded:
                superseded.add(manifest)
        elif path := _unapplied_path(manifest):
            owner = owner_of(path)
            manifest.is_unlisted = owner is not None or is_shared_patch(path)
            if owner and not manifest.overlay and (manifest.kind, manifest.name) in workloads_of(owner):
                superseded.add(manifest)
        if manifest.is_unlisted:
            manifest.doubt = manifest.doubt or UNLISTED
    return sorted((each for each in present if each not in superseded), key=lambda each: each.is_unlisted)


def _unused_bases(present: Sequence[Manifest]) -> Iterator[Manifest]:
    """The objects of bases that lie among those which Flux applies, and that nothing includes."""
    groups = {each.group for each in present}
    if KUSTOMIZE_GROUP not in groups or argo.GROUP in groups:
        return  # Applications are often kept in another repository
    built = [(each, each.overlay, each.span.file.path) for each in present if each.overlay and each.span]
    applied = {overlay.directory for _, overlay, _ in built if overlay.appliers}
    above = {folder for directory in applied for folder in with_parents(directory)}
    taken = {path.parent for _, overlay, path in built if overlay.appliers}
    libraries = {folder for base in taken if applied.isdisjoint(with_parents(base)) for folder in base.parents} - above
    # A Kustomization may apply a folder through a source or a variable that could not be followed.
    paths = (each.body.at("spec", "path").text or "" for each in present if each.group == KUSTOMIZE_GROUP)
    named = {f"/{path.strip('./')}/".replace("//", "/") for path in paths}
    for manifest, overlay, path in built:
        is_base = path.is_relative_to(overlay.directory) and not libraries.isdisjoint(overlay.directory.parents)
        if is_base and not (overlay.appliers or any(name in path.as_posix() for name in named)):
            yield manifest


def _unapplied_path(manifest: Manifest) -> Path | None:
    """The file or kustomization that it comes from, or None if something applies that."""
    if manifest.overlay:
        return None if manifest.overlay.appliers else manifest.overlay.directory
    if manifest.resource or manifest.release or manifest.appliers or manifest.span is None:
        return None
    return manifest.span.file.path
