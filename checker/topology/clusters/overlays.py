"""Finds Kustomize overlays that are alternatives, such as `dev` and `prod`, and which of them a cluster runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import permutations, product
from pathlib import Path

from checker.common.caching import grouped
from checker.eks.clusters import Assignment
from checker.eks.model import Cluster
from checker.eks.nodes.karpenter import KARPENTER_KINDS
from checker.graph import Span
from checker.graph.span import display_path
from checker.kubernetes.manifests import INSTALLER_KINDS, Manifest, Overlay
from checker.kubernetes.pods import TEMPLATE_PATHS
from checker.topology.stages import STAGE_WORD, stages_in

# Overlays of different applications also share bases, but only for such things as a namespace or a chart repository.
_DEFINING_KINDS = {*TEMPLATE_PATHS, *INSTALLER_KINDS, *KARPENTER_KINDS}


class Claim(Assignment, frozen=True, kw_only=True):
    """The clusters that an overlay would be assigned to if it had no rivals."""

    is_stated: bool
    applied_in: frozenset[Cluster]
    """The clusters in which an Application or a Flux Kustomization applies it."""
    surely_applied_in: frozenset[Cluster]

    def strength(self, overlay: Overlay, cluster: Cluster) -> tuple[bool, ...]:
        words = (*Path(display_path(cluster.directory)).parts, cluster.name, cluster.environment)
        is_alike = cluster.name == overlay.directory.name or bool(_stages_of(overlay) & stages_in(words))
        return self.is_stated or cluster in self.surely_applied_in, is_alike, cluster in self.applied_in


class OverlayContest:
    """A cluster runs the overlay with the strongest claim on it. If claims are equal, any of them may run."""

    def __init__(self, manifests: Iterable[Manifest], claim_of: Callable[[Overlay], Claim]) -> None:
        self.displaced: dict[tuple[Overlay, Cluster], Overlay] = {}
        """For an overlay and a cluster, the rival that the cluster runs instead."""
        groups = [{overlay: claim_of(overlay) for overlay in group} for group in _rival_groups(manifests)]
        for group in groups:
            for cluster, rivals in _by_cluster(group).items():
                strengths = {overlay: group[overlay].strength(overlay, cluster) for overlay in rivals}
                best = max(strengths, key=strengths.__getitem__)
                for overlay in rivals:
                    if strengths[overlay] < strengths[best] and cluster not in group[overlay].surely_applied_in:
                        self.displaced[overlay, cluster] = best
        contenders: dict[Overlay, dict[Overlay, None]] = defaultdict(dict)
        for group in groups:
            for one, other in self._contending(group):
                contenders[one][other] = contenders[other][one] = None
        self.contenders = {overlay: list(others) for overlay, others in contenders.items()}
        """The rivals of each overlay that may be for the same cluster."""

    def _contending(self, group: Mapping[Overlay, Claim]) -> Iterator[tuple[Overlay, Overlay]]:
        unplaced = [overlay for overlay, claim in group.items() if not claim.clusters]
        yield from ((one, other) for one, other in product(unplaced, group) if one is not other)
        for cluster, rivals in _by_cluster(group).items():
            for one, other in permutations([each for each in rivals if (each, cluster) not in self.displaced], 2):
                if not all(cluster in group[each].surely_applied_in for each in (one, other)):
                    yield one, other


def choices_among(contenders: Mapping[Overlay, Sequence[Overlay]]) -> list[dict[Overlay, None]]:
    """Sets of overlays that can run together, covering every overlay. Matching stages are paired: dev with dev."""
    choices: list[dict[Overlay, None]] = []
    for first in contenders:
        if any(first in chosen for chosen in choices):
            continue
        chosen, ruled_out = {first: None}, set(contenders[first])
        ranks = {each: (*_difference(first, each), any(each in c for c in choices)) for each in contenders}
        for overlay in sorted(ranks, key=ranks.__getitem__):
            if overlay not in ruled_out:
                chosen[overlay] = None
                ruled_out.update(contenders[overlay])
        choices.append(chosen)
    return choices


def _rival_groups(manifests: Iterable[Manifest]) -> list[tuple[Overlay, ...]]:
    """Overlays are rivals if they build the same workload or nodes, or if their paths differ only by stage."""
    by_document: dict[Span | None, dict[Overlay, None]] = defaultdict(dict)
    overlays: dict[Overlay, None] = {}
    for manifest in manifests:
        if manifest.overlay:
            overlays[manifest.overlay] = None
            if manifest.kind in _DEFINING_KINDS and manifest.installer is None:
                by_document[manifest.span][manifest.overlay] = None
    by_path = grouped((STAGE_WORD.sub("*", overlay.directory.as_posix().lower()), overlay) for overlay in overlays)
    siblings = [group for group in by_path.values() if len({overlay.directory for overlay in group}) > 1]
    return [group for group in dict.fromkeys(map(tuple, (*by_document.values(), *siblings))) if len(group) > 1]


def _by_cluster(group: Mapping[Overlay, Claim]) -> dict[Cluster, list[Overlay]]:
    return grouped((cluster, overlay) for overlay, claim in group.items() for cluster in claim.clusters)


def _stages_of(overlay: Overlay) -> set[str]:
    return stages_in(Path(display_path(overlay.directory)).parts)


def _difference(one: Overlay, other: Overlay) -> tuple[bool, bool]:
    return _stages_of(one) != _stages_of(other), one.directory.name != other.directory.name
