"""Whether a change destroys a running group while its pods have nowhere else to go."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from checker.common.words import listed
from checker.eks.admission import Admissions, authentication_mode
from checker.eks.checks import node_check
from checker.eks.faults import Fault
from checker.eks.model import Cluster, NodeShape, NodeSource
from checker.eks.nodes import GROUP_TYPES
from checker.eks.nodes.past import REPLACING_ARGUMENTS
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads.placement import schedulable
from checker.graph import Note, Resource, Span, Value
from checker.kubernetes.pods import TEMPLATE_PATHS, Pod, pod_of

_LOCKED_OUT = "shares the group's role, which EKS removes from aws-auth, so its nodes turn NotReady"
_PLATFORM_LABELS = {"kubernetes.io/os": "operating system", "kubernetes.io/arch": "architecture"}
_ACCELERATORS = ("GPU", "NVIDIA", "NEURON")


@node_check(
    "destroyed_first",
    "The change destroys a running group before its successor exists, and no other nodes can take its pods.",
)
def destroyed_first(verdict: Verdict, assessment: Assessment) -> Fault | None:
    node, downtime = verdict.node, _Downtime(assessment)
    if node.is_leaving:
        fault = assessment.once(_Downtime, lambda: dict(downtime.of_last_nodes())).get(node)
    else:
        fault = downtime.of(node)
    return fault or downtime.of_shared_role(node)


class _Downtime(Struct, frozen=True):
    assessment: Assessment

    def of(self, node: NodeSource) -> Fault | None:
        """For a group that is replaced, or for new nodes that are created while another group is destroyed."""
        cluster = node.cluster_resource
        if cluster and cluster.action in ("create", "replace", "delete"):
            return None
        if _is_destroyed(node):
            return self._explain(node, node)
        if node.change != "new":
            return None
        removed = (other for other in self._peers(node) if other.is_leaving and _is_destroyed(other))
        return next(filter(None, (self._explain(old, node) for old in removed if not _misfit(old, node))), None)

    def of_last_nodes(self) -> Iterator[tuple[NodeSource, Fault]]:
        """The first node source of each cluster that loses all its nodes and is not itself deleted."""
        leaving: dict[Cluster, list[NodeSource]] = {}
        for node in self.assessment.sources:
            if node.is_leaving and node.cluster and (node.resource is None or _is_destroyed(node)):
                leaving.setdefault(node.cluster, []).append(node)
        for cluster, nodes in leaving.items():
            declared = cluster.resource
            stays = declared.action in (None, "keep", "update") if declared else cluster.manifest is not None
            if stays and all(peer in nodes for peer in self._peers(nodes[0])):
                hidden = cluster.graph.unchecked(()) if cluster.graph else []
                if not any(entry.may_hold_nodes for entry in hidden):
                    yield nodes[0], _explain_last_nodes(cluster, nodes)

    def of_shared_role(self, node: NodeSource) -> Fault | None:
        """For a group whose removal also removes the aws-auth row that other nodes depend on."""
        cluster = node.cluster_resource
        if (cluster and cluster.action in ("replace", "delete")) or not (others := self._locked_out_by(node)):
            return None
        return Fault(
            severity="warning",
            summary=f"this change destroys {node.address}, and EKS then removes its role from aws-auth",
            span=others[0].span,
            caption="these nodes share that role; give them their own, or an access entry",
            symptoms=(symptom_text("locked-out"),),
            introduced=True,
        )

    def _locked_out_by(self, old: NodeSource) -> list[NodeSource]:
        """EKS removes a role from aws-auth with the last managed group that has it."""
        mode = authentication_mode(old.cluster)
        if not old.traits.is_managed_group or mode == "API" or not (old.is_leaving or _is_destroyed(old)):
            return []
        admissions = Admissions.of(self.assessment)
        if any(not _is_destroyed(group) for group in admissions.managed_groups_sharing(old)):
            return []

        def needs_row(peer: NodeSource) -> bool:
            are_rows = {each.is_row for each, _ in admissions.matching(peer) if each.is_for_nodes}
            # With access entries on, EKS creates one for a managed group, and does not document when it is removed.
            return are_rows == {True} if mode == "API_AND_CONFIG_MAP" else False not in are_rows

        role = admissions.role_of(old)
        peers = (peer for peer in self._peers(old) if _stays(peer) and not peer.traits.is_managed_group)
        return [peer for peer in peers if admissions.role_of(peer).is_same(role) and needs_row(peer)]

    def _peers(self, node: NodeSource) -> list[NodeSource]:
        def may_share_cluster(other: NodeSource) -> bool:
            return other.cluster is node.cluster or other.cluster is None or node.cluster is None

        return [other for other in self.assessment.sources if other is not node and may_share_cluster(other)]

    def _explain(self, old: NodeSource, successor: NodeSource) -> Fault | None:
        assert old.resource is not None
        locked_out = self._locked_out_by(old)
        staying = [peer for peer in self._peers(old) if _stays(peer) and peer not in locked_out]
        fitting = [peer for peer in staying if not _misfit(old, peer)]
        notes = [Note(f"{peer.address} {_misfit(old, peer)}", peer.span) for peer in staying if peer not in fitting]
        if fitting:
            notes = list(self._stranded(old, fitting))
            if not notes:
                return None
        elif not staying:
            notes = [Note("no other nodes of its cluster keep running")]
        notes += (Note(f"{peer.address} {_LOCKED_OUT}", peer.span) for peer in locked_out)
        is_cluster_declared = old.cluster_resource is not None
        if not is_cluster_declared:
            notes.append(Note("its cluster is made elsewhere, and may have nodes outside the checked files"))
        if old is successor:
            changed = _changed_arguments(old.resource)
            summary = "this change destroys the group before its successor exists"
            span = old.resource.place(*(old.resource.values.at(name) for name in changed))
            caption = f"changing {listed(changed)} replaces the group" if changed else "the group is replaced"
        else:
            summary = f"this change destroys {old.address} without waiting for these nodes"
            span, caption = successor.span, "created while the old group is destroyed"
        return Fault(
            severity="warning",
            summary=f"{summary}, and no other nodes can take its pods",
            span=span,
            caption=caption,
            cause=(old is successor,),
            notes=tuple(notes[:4]),
            symptoms=(symptom_text("pending-between"),),
            likely=not is_cluster_declared or (bool(staying) and not fitting),
            introduced=True,
        )

    def _stranded(self, old: NodeSource, peers: Sequence[NodeSource]) -> Iterator[Note]:
        """The known workloads that run on the group, and can run on none of its peers."""
        pods: dict[str, tuple[Pod, Span | None]] = {}
        for presence in self.assessment.survey.on(old):
            if presence.runs:
                pods[presence.workload.address] = presence.workload.pod, presence.workload.span
        for manifest in self.assessment.infrastructure.manifests:
            if manifest.kind in TEMPLATE_PATHS and self.assessment.clusters.of_manifest(manifest) is old.cluster:
                namespace = manifest.body.at("metadata", "namespace").display_text or "default"
                pods.setdefault(f"{manifest.kind}/{namespace}/{manifest.name}", (pod_of(manifest.body), manifest.span))
        for address, (pod, span) in pods.items():
            if pod.daemon or pod.stopped or not schedulable(pod, old)[0]:
                continue
            elsewhere = [schedulable(pod, peer) for peer in peers]
            if all(runs is False for runs, _ in elsewhere):
                yield Note(f"{address} cannot move to {peers[0].address}: {elsewhere[0][1]}", span)


def _explain_last_nodes(cluster: Cluster, nodes: Sequence[NodeSource]) -> Fault:
    declared = cluster.resource.blame if cluster.resource else cluster.manifest.span if cluster.manifest else None
    return Fault(
        severity="warning",
        summary=f"this change deletes the last nodes of the cluster {cluster.name or ''}".rstrip(),
        span=declared,
        caption="the cluster stays",
        notes=(Note(f"it deletes {listed((node.address for node in nodes), most=4)}"),),
        symptoms=(symptom_text("pending-for-good"),),
        introduced=True,
    )


def _size(values: Value, in_scaling_config: str, on_group: str) -> int | None:
    managed = values.block("scaling_config").at(in_scaling_config)
    return (values.at(on_group) if managed.is_unset else managed).integer


def _is_destroyed(node: NodeSource) -> bool:
    """Whether it is a group with running nodes that does not wait for a successor."""
    group = node.resource
    if group is None or group.type not in GROUP_TYPES:
        return False
    goes = group.action == "delete" or (group.action == "replace" and not group.creates_first)
    return goes and _size(group.before, "desired_size", "desired_capacity") != 0


def _stays(node: NodeSource) -> bool:
    """Whether it has nodes, or can make them, all through the change."""
    if node.is_leaving or node.change == "new" or _is_destroyed(node):
        return False
    return node.resource is None or _size(node.resource.values, "max_size", "max_size") != 0


def _misfit(old: NodeSource, other: NodeSource) -> str:
    """Why the pods of `old` may be unable to move to `other`; empty if they can."""
    if _has_accelerators(old) and other.ami_type not in (None, "CUSTOM") and not _has_accelerators(other):
        return "has no accelerators"
    own = old.shapes[0] if old.shapes else NodeShape()
    reasons = [_shape_misfit(own, shape) for shape in other.shapes]
    return reasons[0] if reasons and all(reasons) else ""


def _has_accelerators(node: NodeSource) -> bool:
    return any(word in (node.ami_type or "") for word in _ACCELERATORS)


def _shape_misfit(own: NodeShape, other: NodeShape) -> str:
    for label, name in _PLATFORM_LABELS.items():
        mine, theirs = own.labels.get(label), other.labels.get(label)
        if mine and theirs and mine.isdisjoint(theirs):
            return f"has another {name}"
    for taint in other.taints:
        if own.taints_known and taint not in own.taints and taint.keeps_pods_off:
            return f"has the taint {taint.key}"
    return ""


def _changed_arguments(group: Resource) -> list[str]:
    def differs(name: str) -> bool:
        now = group.values.at(name)
        return now.is_given and not now.is_unknown and now.plain() != group.before.at(name).plain()

    changed = [name for name in (*REPLACING_ARGUMENTS, "name") if name in group.configured and differs(name)]
    if group.values.at("launch_template").is_given != group.before.at("launch_template").is_given:
        changed.append("launch_template")
    return changed
