"""The model as rules see it."""

from __future__ import annotations

from typing import Any

from checker.eks import reasons
from checker.eks.model import Cluster, Imds, NodeSource, Setting
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import Survey, Workload
from checker.graph import UNSET, Explanation, Span, Subject, Unknown, Value, unknown, wrap

_NODE_FLAGS = (
    "template_conflict",
    "stale_template_version",
    "overlay_too_far",
    "max_pods_mismatch",
    "open_unneeded",
    "imdsv1_chosen",
    "runs_al2",
)
_WORKLOAD_FLAGS = ("agent_missing", "drain_toleration")


def subjects(assessment: Assessment) -> dict[str, list[Subject]]:
    """`nodes` and `workloads` are in the order of the assessment's verdicts and workloads."""
    return {
        "clusters": [_cluster(cluster) for cluster in assessment.clusters.all if cluster.name or cluster.resource],
        "nodes": [_node(verdict, assessment.survey) for verdict in assessment.verdicts],
        "workloads": [_workload(workload) for workload in assessment.survey.workloads],
    }


def origin(setting: Setting) -> str | None:
    return None if setting.value is None else "chosen" if setting.chosen else "default"


def _cluster(cluster: Cluster) -> Subject:
    resource, manifest = cluster.resource, cluster.manifest
    address = resource.address if resource else f"{manifest.kind if manifest else 'cluster'}/{cluster.name}"
    facts = {
        "root": cluster.root,
        "address": address,
        "name": _cluster_name(cluster),
        "kubernetes_version": cluster.version if resource or manifest else unknown("the cluster is not in sight"),
        "auto_mode": cluster.auto_mode,
    }
    return Subject(
        root=cluster.root,
        address=address,
        facts=wrap(facts),
        span=resource.blame if resource else manifest.span if manifest else None,
        scopes=resource.scopes if resource else (),
        introduced=resource.action and resource.action != "keep" if resource else None,
    )


def _cluster_name(cluster: Cluster | None) -> Value:
    return Value(cluster.name) if cluster and cluster.name else unknown("the name of its cluster is not in sight")


def _setting(setting: Setting, data: Any = UNSET) -> Value:
    if setting.value is None:
        return Value(Unknown(setting.reason), setting.span)
    return Value(setting.value if data is UNSET else data, setting.span)


def _imds_facts(imds: Imds) -> dict[str, Value]:
    gap = next((s.reason for s in (imds.hop_limit, imds.tokens, imds.endpoint) if s.value is None), "")
    return {
        "ami_family": Value(imds.ami_family) if imds.ami_family else unknown("the image is not a known one"),
        "hop_limit": _setting(imds.hop_limit),
        "http_tokens": _setting(imds.tokens),
        "http_endpoint": _setting(imds.endpoint),
        "pods_reach_imds": unknown(gap) if imds.pods_reach is None else Value(imds.pods_reach, imds.hop_limit.span),
    }


def _concerns(verdict: Verdict, survey: Survey) -> tuple[dict[str, Explanation], dict[str, str]]:
    """The flags that hold, each with its explanation, and a summary for some."""
    node = verdict.node
    found, summaries = dict(node.concerns), {}
    if node.conflicts:
        summaries["template_conflict"] = f"EKS will refuse {node.conflicts[0].summary}"
    if verdict.is_short_for_overlay:
        found["overlay_too_far"] = reasons.explain_overlay(verdict)
    if verdict.max_pods:
        summaries["max_pods_mismatch"], found["max_pods_mismatch"] = (
            verdict.max_pods.summary,
            verdict.max_pods.explanation,
        )
    if node.imds.tokens.value == "optional" and node.imds.tokens.chosen:
        found["imdsv1_chosen"] = reasons.explain_setting(node, "tokens")
    if node.imds.ami_family == "AL2":
        summaries["runs_al2"], found["runs_al2"] = reasons.explain_al2(verdict)
    if node.imds.pods_reach and not (verdict.relying or verdict.doubtful or survey.hints(node)):
        found["open_unneeded"] = reasons.explain_setting(node, "hop_limit")
    return found, summaries


def _node(verdict: Verdict, survey: Survey) -> Subject:
    node = verdict.node
    imds = node.imds
    explanations, summaries = _concerns(verdict, survey)
    ami_type = Value(node.ami_type, node.image_span)
    if node.kind == "managed" and node.ami_type is None:
        ami_type = unknown("ami_type is left out or not known", node.image_span)
    facts = {
        "root": node.root,
        "address": node.address,
        "kind": node.kind,
        "cluster": _cluster_name(node.cluster),
        "change": node.change,
        **_imds_facts(imds),
        "ami_type": ami_type,
        "kubernetes_version": node.version or unknown("the version is not in sight"),
        "origin": _setting(imds.hop_limit, origin(imds.hop_limit)),
        "tokens_origin": _setting(imds.tokens, origin(imds.tokens)),
        "set_by": imds.hop_limit.set_by,
        "before": node.before and _imds_facts(node.before),
        "template": node.template and node.template.address,
        "workloads": list(dict.fromkeys(workload.address for workload in verdict.relying)),
        "verdict": verdict.outcome,
        "victims": reasons.listing([workload.title for workload in verdict.relying]),
        "loss": reasons.loss(verdict.relying) if verdict.relying else "",
        "open_question": reasons.open_question(verdict) if verdict.outcome == "undetermined" else "",
        **{flag: flag in explanations for flag in _NODE_FLAGS},
        "al2_unsupported": reasons.is_al2_unsupported(node),
        "summary": summaries,
    }
    if imds.ami_family:
        facts["ami_family"] = Value(imds.ami_family, node.image_span)
    return Subject(
        root=node.root,
        address=node.address,
        facts=wrap(facts),
        span=node.span,
        scopes=_scopes(node),
        explanations={
            "verdict": reasons.explain_verdict(verdict, survey),
            **dict.fromkeys(("hop_limit", "origin", "pods_reach_imds"), reasons.explain_setting(node, "hop_limit")),
            "http_tokens": reasons.explain_setting(node, "tokens"),
            **explanations,
        },
        introduced=node.change and node.change != "existing",
    )


def _scopes(node: NodeSource) -> tuple[Span, ...]:
    documents = [node.entry.span, node.manifest.body.span] if node.manifest else []
    if node.kind != "eksctl":
        documents = documents[1:]
    blocks = (span for resource in (node.resource, node.template) if resource for span in resource.scopes)
    return tuple(dict.fromkeys(span for span in (*documents, *blocks) if span))


def _workload(workload: Workload) -> Subject:
    facts = {
        "root": workload.root,
        "address": workload.address,
        "id": workload.id,
        "title": workload.title,
        "cluster": _cluster_name(workload.cluster),
        "namespace": workload.namespace or unknown("its namespace is not known"),
        "service_account": workload.service_account or unknown("its service account is not known"),
        "reliance": workload.reliance,
        "needs": [lack.id for lack in workload.needs],
        **{flag: flag in workload.concerns for flag in _WORKLOAD_FLAGS},
    }
    reliance = Explanation(
        span=workload.span, notes=workload.notes, likely=workload.likely, introduced=workload.introduced
    )
    return Subject(
        root=workload.root,
        address=workload.address,
        facts=wrap(facts),
        span=workload.span,
        scopes=workload.scopes,
        explanations={"reliance": reliance, **workload.concerns},
        introduced=workload.introduced,
    )
