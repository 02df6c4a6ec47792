"""Which Kustomize overlays are alternatives, of which a cluster runs one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import permutations

from msgspec.structs import replace

from checker.graph import Span
from checker.graph.span import display_path
from checker.kubernetes.manifests import INSTALLER_KINDS, Manifest, Overlay
from checker.kubernetes.pods import TEMPLATE_PATHS
from checker.topology.stages import STAGE_WORD

# Overlays of different applications also share bases, but only for such things as a namespace or a chart repository.
_DEFINING_KINDS = {*TEMPLATE_PATHS, *INSTALLER_KINDS, "EC2NodeClass", "AWSNodeTemplate", "NodePool", "Provisioner"}


def rival_overlays(manifests: Iterable[Manifest]) -> dict[Overlay, list[Overlay]]:
    """Overlays are rivals if they build the same workload or nodes, or if only an environment tells them apart."""
    by_document: dict[Span | None, dict[Overlay, None]] = defaultdict(dict)
    overlays: dict[Overlay, None] = {}
    for manifest in manifests:
        if manifest.overlay:
            overlays[manifest.overlay] = None
            if manifest.kind in _DEFINING_KINDS and manifest.installer is None:
                by_document[manifest.span][manifest.overlay] = None
    by_path: dict[str, list[Overlay]] = defaultdict(list)
    for overlay in overlays:
        by_path[STAGE_WORD.sub("*", overlay.directory.as_posix().lower())].append(overlay)
    rivals: dict[Overlay, dict[Overlay, None]] = defaultdict(dict)
    for group in dict.fromkeys(map(tuple, by_document.values())):
        for one, other in permutations(group, 2):
            rivals[one][other] = None
    for siblings in by_path.values():
        for one, other in permutations(siblings, 2):
            if one.directory != other.directory:
                rivals[one][other] = None
    return {overlay: list(others) for overlay, others in rivals.items()}


def once_in_each_cluster(manifests: Iterable[Manifest], cluster_of: Callable[[Manifest], object]) -> Iterator[Manifest]:
    """An object that several overlays leave alike counts once in a cluster. In several, its overlays name it."""
    copies: dict[object, dict[object, Manifest]] = defaultdict(dict)
    for manifest in manifests:
        if manifest.overlay is None:
            copies[manifest][None] = manifest
        else:
            likeness = manifest.span, manifest.root, repr(manifest.body.at("spec").plain()), manifest.name
            copies[likeness].setdefault(cluster_of(manifest), manifest)
    for placed in copies.values():
        for manifest in placed.values():
            yield replace(manifest, root=display_path(manifest.directory)) if len(placed) > 1 else manifest
