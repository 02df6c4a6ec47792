"""A new cluster whose nodes wait for a pod network that comes only after them, or never."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from checker.common.words import listed
from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.model import Cluster
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import Graph, Note, Resource
from checker.graph.resource import address_matches, unknown_counts

_OTHER_CNIS = {"cilium-agent", "calico"}


@node_check("cannot_join", "Their cluster starts without a CNI, and gets one only after its nodes or not at all.")
def cni_after_nodes(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, cluster = verdict.node, verdict.node.cluster
    if not (cluster and cluster.resource and node.resource and node.traits.is_managed_group):
        return None
    is_new = _is_new(cluster, cluster.resource, assessment)
    if is_new is False or cluster.resource.values.at("bootstrap_self_managed_addons").boolean is not False:
        return None
    # Terraform waits for the nodes of a managed group to be Ready. Only the first group gets the finding.
    groups = [each for each in assessment.survey.nodes_of(cluster) if each.traits.is_managed_group]
    installed = {presence.workload.id: presence.workload for presence in verdict.presences}
    cni = installed.get("vpc-cni")
    addon = cni.resource if cni and cni.cluster is cluster else None
    waited_for = [each for each in groups if addon and each.resource and _waits_for(addon, each.resource)]
    if not (cni and addon and waited_for):
        is_reported = is_new and node is groups[0] and not verdict.survey.unknown_addon(cluster)
        return _missing_addons(cluster, installed) if is_reported else None
    if node is not waited_for[0]:
        return None
    is_sure = is_new and not (cluster.auto_mode or _OTHER_CNIS & set(installed) or addon.placeholder_for)
    is_from_module = _is_in_module_with(addon, node.resource)
    subject = "these nodes cannot become Ready" if is_new else "on a new cluster these nodes cannot become Ready"
    return Fault(
        severity="error" if is_sure else "warning",
        summary=f"{subject}: the VPC CNI is installed only after them",
        span=cni.span,
        caption="set before_compute = true" if is_from_module else "take the nodes out of its depends_on",
        notes=(Note("the cluster starts without a CNI of its own", cluster.resource.blame),),
        symptoms=(symptom_text("no-cni"),),
        likely=not is_sure,
        introduced=is_new,
        cure=_before_compute(cni.graph, addon) if is_from_module and is_new and addon.calls else None,
    )


def _is_new(cluster: Cluster, declared: Resource, assessment: Assessment) -> bool | None:
    """None when nothing shows what runs today. A root that the base lacks may have come from another repository."""
    if not declared.is_planned and (cluster.evidence.place or _comes_from_another_root(cluster, assessment)):
        return False
    return declared.is_created if declared.action else None


def _comes_from_another_root(cluster: Cluster, assessment: Assessment) -> bool:
    """The change moves its code: a cluster of the same name leaves another root."""
    past = assessment.infrastructure.past
    if past is None or not cluster.name:
        return False
    homes = (node.cluster for node in past.nodes.values())
    before = {each.root for each in homes if each and each.resource and each.name == cluster.name}
    now = {each.root for each in assessment.clusters.named(cluster.name) if each.resource and each.resource.remains}
    return bool(before - now)


def _missing_addons(cluster: Cluster, installed: Collection[str]) -> Fault | None:
    assert cluster.resource and cluster.graph
    lacking = [name for name in ("vpc-cni", "kube-proxy") if name not in installed]
    if unknown_counts(cluster.graph, ["aws_eks_addon"]) or not lacking or _OTHER_CNIS & set(installed):
        return None
    return Fault(
        severity="warning",
        name="missing",
        summary=f"the new cluster starts without {listed(lacking)}, which no checked file adds",
        span=cluster.resource.blame,
        caption="declare the add-ons, with before_compute = true for vpc-cni in a module",
        symptoms=(symptom_text("no-cni"),),
        likely=True,
        introduced=True,
    )


def _is_in_module_with(addon: Resource, group: Resource) -> bool:
    """terraform-aws-modules/eks makes its add-ons wait for its groups, except those marked `before_compute`."""
    return group.address.startswith(f"{addon.module}.module.eks_managed_node_group[".lstrip("."))


def _waits_for(addon: Resource, group: Resource) -> bool:
    if _is_in_module_with(addon, group):
        return addon.name == "this"
    return any(address_matches(address, group.address) for address in _dependencies(addon))


def _dependencies(resource: Resource) -> Iterator[str]:
    """The addresses in the `depends_on` of a resource and of the calls that lead to it."""
    yield from resource.depends_on
    modules = ("", *(call.address for call in resource.calls))
    for module, span in zip(modules, (*(call.span for call in resource.calls), resource.span), strict=True):
        keys = span.file.syntax.keys(span) if span else ()
        for key in (key for key in keys if key.name == "depends_on" and key.depth == keys[0].depth):
            references = key.entry.file.syntax.references(key.entry)
            yield from (".".join([module, *each.name.split(".")[:2]]).lstrip(".") for each in references)


def _before_compute(graph: Graph | None, addon: Resource) -> Cure:
    name = "addons" if addon.calls[-1].arguments.at("addons").is_given else "cluster_addons"
    path = (name, str(addon.key), "before_compute")
    return Cure(
        title="set before_compute = true on vpc-cni", graph=graph, resource=addon, module_input=path, value=True
    )
