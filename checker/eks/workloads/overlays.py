"""Judges workloads under each overlay that a cluster may run. If the results differ, the workload is undetermined."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from checker.common.words import listed
from checker.eks.model import Cluster, NodeSource
from checker.eks.workloads import placement
from checker.eks.workloads.identity import Identities
from checker.eks.workloads.model import Workload
from checker.eks.workloads.objects import Objects
from checker.eks.workloads.reliance import ImdsUse
from checker.graph import Unknown
from checker.graph.span import display_path
from checker.kubernetes.manifests import Overlay
from checker.kubernetes.pods import Pod

Judge = Callable[[Objects, Identities], Iterable[ImdsUse]]


class OverlayChoices:
    def __init__(self, objects: Objects, identities: Identities, nodes: Sequence[NodeSource]) -> None:
        self._objects = objects
        self._identities = identities
        self._nodes = nodes
        self._rivals = objects.clusters.rivals
        self._pods: dict[int, list[list[Pod]]] = {}
        """By a pod's `id`, its workload's pods under each choice of overlays."""

    def uses(self, judge: Judge) -> list[ImdsUse]:
        if not self._rivals:
            return list(judge(self._objects, self._identities))
        choices = [
            _Choice(self._objects, chosen, self._rivals, judge) for chosen in self._objects.clusters.overlay_choices()
        ]
        found = []
        for key in dict.fromkeys(key for choice in choices for key in choice.uses):
            possible = [choice for choice in choices if self._is_possible(choice, key[0])]
            found += self._combined(key, possible or choices)
        return found

    def doubt(self, workload: Workload, node: NodeSource, *, runs: bool) -> str:
        """Why it is undetermined whether a workload runs on these nodes, when that depends on the overlay."""
        for pods in self._pods.get(id(workload.pod), ()):
            if any(placement.may_run(pod, node) for pod in pods) != runs:
                return "the overlays place it differently, and nothing says which the cluster runs"
        rivals = self._rivals.get(node.manifest.overlay, ()) if node.manifest and node.manifest.overlay else ()
        if runs and rivals and node.imds.pods_reach is False:
            for other in self._nodes:
                is_rival = other.manifest and other.manifest.overlay in rivals and other.address == node.address
                if is_rival and other.imds.pods_reach:
                    return f"{other.root} opens these nodes, and nothing says which overlay the cluster runs"
        return ""

    def _is_possible(self, choice: _Choice, cluster: Cluster | None) -> bool:
        """An overlay that is not assigned to a cluster cannot displace one that is."""
        clusters_of = self._objects.clusters.of_overlay
        displaced = (
            rival for each in choice.chosen if cluster not in clusters_of(each) for rival in self._rivals[each]
        )
        return cluster is None or not any(cluster in clusters_of(rival) for rival in displaced)

    def _combined(self, key: _Key, choices: list[_Choice]) -> list[ImdsUse]:
        found = [choice.uses.get(key, []) for choice in choices]
        relying = [any(use.reliance == "relies" for use in uses) for uses in found]
        if all(relying):
            pods = [[use.sighting.pod for use in uses if use.reliance == "relies"] for uses in found]
            self._pods |= {id(pod): pods for own in pods for pod in own}
            return [use for uses in found for use in uses]
        if not any(relying):
            return max(found, key=lambda uses: (any(v.reliance != "none" for v in uses), len(uses)))
        worst, best = choices[relying.index(True)], choices[relying.index(False)]
        cause = Unknown(self._disagreement(worst, best, worst.uses[key] + best.uses.get(key, [])))
        return [worst.with_doubt(use, cause) for use in worst.uses[key]]

    def _disagreement(self, worst: _Choice, best: _Choice, uses: list[ImdsUse]) -> str:
        differing = [each for each in worst.chosen if each not in best.chosen]
        own = [manifest.overlay for use in uses if (manifest := use.sighting.origin.manifest)]
        ours = [each for each in differing if each in own] or differing
        theirs = [rival for each in ours for rival in self._rivals[each] if rival in best.chosen]
        return (
            f"it needs IMDS with {_named(ours)} but not with {_named(theirs)}, and nothing says which overlay the "
            "cluster runs; list that one in [[clusters]] paths"
        )


_Key = tuple[Cluster | None, str, tuple[str, str] | None]
"""A workload's cluster, its entry, and its root and address unless overlays decide those."""


class _Choice:
    """The objects that remain when some overlays run and their alternatives do not."""

    def __init__(
        self, objects: Objects, chosen: dict[Overlay, None], contested: Iterable[Overlay], judge: Judge
    ) -> None:
        hidden, infrastructure = set(contested).difference(chosen), objects.infrastructure
        manifests = [manifest for manifest in infrastructure.manifests if manifest.overlay not in hidden]
        self.chosen = chosen
        self._objects = Objects(replace(infrastructure, manifests=manifests), objects.clusters, objects.at_base)
        self._identities = Identities(self._objects)
        self.uses: dict[_Key, list[ImdsUse]] = defaultdict(list)
        for use in judge(self._objects, self._identities):
            origin = use.sighting.origin
            is_contested = origin.manifest is not None and origin.manifest.overlay in chosen
            place = None if is_contested else (origin.root, origin.address)
            self.uses[origin.cluster, use.sighting.entry.name, place].append(use)

    def with_doubt(self, use: ImdsUse, cause: Unknown) -> ImdsUse:
        return ImdsUse(replace(use.sighting, applies=cause), self._objects, self._identities)


def _named(overlays: Iterable[Overlay]) -> str:
    return listed((display_path(overlay.directory) for overlay in overlays), most=3)
