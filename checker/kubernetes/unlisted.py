"""Objects in the folder of a kustomization that nothing lists or applies.

Somebody may apply them by hand, so they are still judged. But they cannot give a role or settings to a listed object.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import Path

from checker.kubernetes.manifests import INSTALLER_KINDS, UNLISTED, Manifest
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


def _unapplied_path(manifest: Manifest) -> Path | None:
    """The file or kustomization that it comes from, or None if something applies that."""
    if manifest.overlay:
        return None if manifest.overlay.appliers else manifest.overlay.directory
    if manifest.resource or manifest.release or manifest.appliers or manifest.span is None:
        return None
    return manifest.span.file.path
