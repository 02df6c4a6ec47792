"""An override that gets a workload evicted from Karpenter's nodes before the pods that need it."""

from __future__ import annotations

from functools import partial

from checker.eks.checks import workload_check
from checker.eks.faults import Fault
from checker.eks.model import Taint
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment
from checker.eks.workloads import Workload
from checker.eks.workloads.charts import pod_path
from checker.eks.workloads.placement import tolerates
from checker.eks.workloads.reliance import ImdsUse
from checker.graph import Note
from checker.graph.span import if_owned
from checker.kubernetes.values import steps

_DISRUPTED = Taint("karpenter.sh/disrupted", "", "NoSchedule")
_OLD_KEY = "karpenter.sh/disruption"


@workload_check("drain_toleration", "It must outlive a drain, and does not tolerate Karpenter's disruption taint.")
def drain_toleration(workload: Workload, assessment: Assessment) -> Fault | None:
    classes = [node.manifest for node in assessment.survey.nodes_of(workload.cluster) if node.traits.has_pools]
    if not classes:
        return None
    is_v1 = any(each and each.version == "v1" for each in classes)
    return assessment.survey.once_per_release(workload, partial(_evicted_early, is_v1=is_v1))


def _evicted_early(use: ImdsUse, *, is_v1: bool) -> Fault | None:
    sighting = use.sighting
    origin, tolerations = sighting.origin, sighting.pod.tolerations
    if not sighting.entry.outlives_drain or tolerates(sighting.pod, _DISRUPTED) is not False:
        return None
    if not is_v1 and tolerates(sighting.pod, Taint(_OLD_KEY, "disrupting", "NoSchedule")):
        return None
    paths = filter(None, (pod_path(sighting.entry, "tolerations"), sighting.entry.paths.tolerate_all))
    if sighting.has_chart and all(sighting.given.merged.at(*steps(path)).is_unset for path in paths):
        return None
    if any(toleration.at("key").text == _OLD_KEY for toleration in tolerations.elements):
        cause = f"tolerates only the old key {_OLD_KEY}, which Karpenter v1 renamed to {_DISRUPTED.key}"
    else:
        cause = f"replaces the tolerations of {sighting.entry.title} with ones that lack {_DISRUPTED.key}:NoSchedule"
    written = tolerations.key or tolerations.span
    span = if_owned(written) or origin.span
    return Fault(
        severity="warning",
        span=span,
        caption=f"does not tolerate {_DISRUPTED.key}",
        notes=(Note(f"{origin.address} {cause}", span),),
        symptoms=(symptom_text("volumes-stay"),),
    )
