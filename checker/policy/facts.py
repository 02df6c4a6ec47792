"""The names that a rule may use, by section of the model. The table in docs/policies.md is generated from it."""

import re

_EVERYWHERE = {"root": "The folder or plan file that it comes from.", "address": "Its address in findings."}

FACTS: dict[str, dict[str, str]] = {
    "clusters": {
        **_EVERYWHERE,
        "name": "Its name in AWS.",
        "kubernetes_version": "Of the control plane.",
        "auto_mode": "Whether EKS Auto Mode is on.",
    },
    "nodes": {
        **_EVERYWHERE,
        "kind": "`managed`, `self-managed`, `karpenter`, `auto-mode`, `kops` or `eksctl`.",
        "cluster": "The name of its cluster.",
        "change": "`new`, `changed` or `existing`; unset without a plan.",
        "ami_family": "Such as `AL2`, `AL2023`, `Bottlerocket` or `Windows`.",
        "ami_type": "Of a managed group, such as `AL2023_x86_64_STANDARD`.",
        "kubernetes_version": "Of the nodes.",
        "hop_limit": "The effective hop limit.",
        "http_tokens": "`required` or `optional`.",
        "http_endpoint": "`enabled` or `disabled`.",
        "origin": "Whether the hop limit is `chosen` or a `default`.",
        "tokens_origin": "The same for `http_tokens`.",
        "set_by": "Who sets the hop limit, such as `EKS` or `launch template`.",
        "pods_reach_imds": "Whether a pod outside the host network reaches IMDS.",
        "before": "Its IMDS settings before the change; unset when it is new or there is no plan.",
        "template": "The address of its launch template.",
        "workloads": "The addresses of the workloads that rely on IMDS and can run there.",
        "verdict": "`disabled`, `workload-breaks`, `access-lost`, `undetermined`, `blocked-by-default`, `closed` "
        "or `reachable`. Always known.",
        "victims": "For messages: a phrase that names the workloads.",
        "loss": "For messages: what they lose, such as `its VPC id`.",
        "open_question": "For messages: what the inputs leave open.",
        "template_conflict": "Flag: EKS would refuse the group with its template.",
        "stale_template_version": "Flag: the group stays on an older version of a changed template.",
        "overlay_too_far": "Flag: the overlay network needs a higher hop limit.",
        "max_pods_mismatch": "Flag: Karpenter's `maxPods` does not fit the nodes' addresses.",
        "open_unneeded": "Flag: pods reach IMDS, and no workload in sight needs it.",
        "imdsv1_chosen": "Flag: tokens are optional by choice.",
        "runs_al2": "Flag: the nodes run Amazon Linux 2.",
        "al2_unsupported": "Flag: they run it above Kubernetes 1.32.",
        "summary": "For messages: one line for each flag that is true, as in `summary.runs_al2`.",
    },
    "workloads": {
        **_EVERYWHERE,
        "id": "Its entry in the catalogue.",
        "title": "For messages, such as `the EBS CSI controller`.",
        "cluster": "The name of its cluster.",
        "namespace": "Its namespace.",
        "service_account": "The name of its service account.",
        "reliance": "`relies`, `degrades`, `none` or `undetermined`.",
        "needs": "What it takes from IMDS, such as `credentials` or `region`.",
        "agent_missing": "Flag: it has a Pod Identity association, and no agent is in sight.",
        "drain_toleration": "Flag: it must outlive a drain, and does not tolerate Karpenter's disruption taint.",
    },
    "resources": {
        **_EVERYWHERE,
        "type": "Such as `aws_launch_template`. A data source's type starts with `data.`.",
        "name": "The second label of its block.",
        "module": "The address of its module instance; unset in the root.",
        "action": "`create`, `update`, `replace` or `keep`; unset without a plan.",
        "values": "Its evaluated arguments.",
    },
}

INNER_FACTS = {
    "before": ("ami_family", "hop_limit", "http_tokens", "http_endpoint", "pods_reach_imds"),
    "summary": tuple(name for name, meaning in FACTS["nodes"].items() if meaning.startswith("Flag")),
}
CHOICES = {
    name: tuple(re.findall(r"`([a-z-]+)`", meaning))
    for facts in FACTS.values()
    for name, meaning in facts.items()
    if name in ("kind", "change", "origin", "http_tokens", "http_endpoint", "verdict", "reliance")
}
"""Every value that some facts take."""
