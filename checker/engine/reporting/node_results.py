"""What a result says of node sources and clusters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from checker.eks.model import Imds, NodeSource
from checker.eks.node_names import own_name
from checker.eks.nodes.images import minor_version
from checker.eks.reasons import is_likely
from checker.eks.rollout import rollout_of, shown_value
from checker.eks.upgrades import cluster_minor, earlier_minor
from checker.eks.verdicts import Assessment, Verdict
from checker.engine.reporting.selection import Guesses
from checker.graph.changes import ChangedSetting
from checker.result import Cause, ClusterUpgrade, ImdsState, Location, Node, RemovedNode


def _state(imds: Imds) -> dict[str, Any]:
    return {
        "ami_family": imds.ami_family,
        "hop_limit": imds.hop_limit.value,
        "http_tokens": imds.tokens.value,
        "http_endpoint": imds.endpoint.value,
        "pods_reach_imds": imds.pods_reach,
    }


def node_result(verdict: Verdict, guesses: Guesses, assessment: Assessment) -> Node:
    node = verdict.node
    earlier = assessment.infrastructure.at_base(node)
    rollout = rollout_of(node, earlier)
    version_before, version = (f"1.{minor}" if minor else None for minor in _versions(node, earlier, assessment))
    hops = node.imds.hop_limit
    return Node(
        root=node.root,
        environment=node.environment,
        address=node.address,
        kind=node.kind,
        cluster=node.cluster.name if node.cluster else None,
        change="changed" if rollout.effect else node.change,
        effect=rollout.effect,
        causes=tuple(map(_cause, rollout.causes)),
        name=own_name(node),
        version=version,
        version_before=version_before,
        origin=hops.origin,
        set_by=None if hops.value is None else hops.set_by,
        confidence="likely" if is_likely(node) or guesses.covers(node) else "certain",
        verdict=verdict.outcome,
        before=ImdsState(**_state(node.before)) if node.before else None,
        location=Location.of(node.span),
        **_state(node.imds),
    )


def _cause(change: ChangedSetting) -> Cause:
    return Cause(
        setting=".".join(change.path),
        before=shown_value(change, change.before),
        after=shown_value(change, change.after),
        default_of=change.default_of or None,
        location=Location.of(change.after.own_span),
    )


def removed_result(node: NodeSource, assessment: Assessment) -> RemovedNode:
    cluster = node.former_cluster or node.cluster
    return RemovedNode(
        root=node.root,
        environment=node.environment,
        address=node.address,
        kind=node.kind,
        cluster=cluster.name if cluster else None,
        name=own_name(assessment.infrastructure.at_base(node) or node),
    )


def upgrades(assessment: Assessment) -> Iterator[ClusterUpgrade]:
    for cluster in assessment.clusters.all:
        before, after = earlier_minor(cluster, assessment), cluster_minor(cluster)
        if before and after and before != after:
            yield ClusterUpgrade(
                root=cluster.root,
                environment=cluster.environment,
                cluster=cluster.name,
                version_before=f"1.{before}",
                version=f"1.{after}",
            )


def _versions(node: NodeSource, earlier: NodeSource | None, assessment: Assessment) -> tuple[int | None, int | None]:
    """The minor version of Kubernetes before and after the change."""
    terms = node.entry.at("amiSelectorTerms").elements
    if terms and not any(term.at("alias").is_given for term in terms):
        return None, None  # only an alias makes Karpenter follow the cluster's version
    before = None
    if node.traits.is_managed_group and node.resource and node.resource.is_planned:
        before = minor_version(node.resource.before.at("version").text)
    elif earlier:
        before = minor_version(earlier.version)
    elif node.cluster and node.before and (node.traits.has_pools or node.traits.is_locked):
        before = earlier_minor(node.cluster, assessment)
    return before, minor_version(node.version)
