"""A label that kubelet may not put on its own node, and with which it refuses to start."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.eks.bootstrap.kubelet import labels_of
from checker.eks.bootstrap.start import NodeStartup, faults_in_user_data
from checker.eks.faults import Fault, node_check
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import Span

# From kubelet's reference for --node-labels.
_RESERVED = regex(r"(?:[a-z0-9-]+\.)*(?:kubernetes|k8s)\.io/[\w.-]+")
_ALLOWED = regex(
    r"(?:.*\.)?(?:kubelet|node)\.kubernetes\.io/.*"
    r"|kubernetes\.io/(?:arch|hostname|os)|beta\.kubernetes\.io/(?:arch|instance-type|os)"
    r"|(?:topology|failure-domain\.beta)\.kubernetes\.io/(?:region|zone)"
)


@node_check("cannot_join", "kubelet gets a label that is reserved for Kubernetes.")
def reserved_label(verdict: Verdict, assessment: Assessment) -> Iterator[Fault]:
    node = verdict.node
    yield from faults_in_user_data(node, assessment, _in_user_data)
    # EKS hands a group's labels to kubelet, unless the group has its own image.
    if (group := node.resource) and node.traits.is_managed_group and node.boot.merged_by:
        for name, value in group.values.at("labels").entries.items():
            if _is_reserved(name) and not value.is_unset:
                fault = _fault(name, group.place(value), is_sure=True)
                is_new = group.action and name not in group.before.at("labels").entries
                yield replace(fault, name=f"labels {name}", introduced=is_new)


def _in_user_data(start: NodeStartup) -> Iterator[Fault]:
    reserved = (label for label in labels_of(start) if _is_reserved(label.name))
    return (_fault(label.name, label.place(start), is_sure=label.is_sure) for label in reserved)


def _is_reserved(label: str) -> bool:
    return bool(_RESERVED.fullmatch(label)) and not _ALLOWED.fullmatch(label)


def _fault(label: str, span: Span | None, *, is_sure: bool) -> Fault:
    prefix = label.partition("/")[0]
    return Fault(
        severity="error" if is_sure else "warning",
        summary=f"these nodes cannot join the cluster: kubelet refuses a label under {prefix}",
        span=span,
        caption="use a prefix of your own, or node.kubernetes.io",
        symptoms=(symptom_text("reserved-label"),),
        likely=not is_sure,
        grounds=(label,),
    )
