"""What a change does to which nodes, with one entry for all nodes that change in the same way."""

from __future__ import annotations

from collections import defaultdict

from msgspec import Struct

from checker.common.patterns import regex
from checker.reports.names import NamedSubject
from checker.result import Cause, Node, Result

_EFFECTS = ("removed", "replaced", "rolled", "new", "changed", "upgraded", "not upgraded")
"""The most disruptive first."""
_IMDS_SETTINGS = {
    "hop_limit": ("hop limit", regex(r"(?i)hop_?limit\Z")),
    "http_tokens": ("tokens", regex(r"(?i)http_?tokens\Z")),
    "http_endpoint": ("endpoint", regex(r"(?i)http_?endpoint\Z")),
}
"""The label of each setting, and a pattern for the causes that would only repeat it."""
_VERSION_SETTINGS = ("version", "cluster_version", "kubernetes_version")
_MOST_DETAILS = 7


class NodeChange(Struct, frozen=True):
    effect: str
    details: tuple[str, ...]
    """Such as "Kubernetes 1.33 → 1.34"."""
    subjects: list[NamedSubject]


def changes(result: Result) -> list[NodeChange]:
    alike: dict[tuple[str, tuple[str, ...]], list[NamedSubject]] = defaultdict(list)
    for removed in result.removed:
        alike["removed", ()].append(removed)
    for upgrade in result.upgrades:
        details = (f"control plane {upgrade.version_before} → {upgrade.version}",)
        alike["upgraded", details].append(upgrade)
    left_versions = {(upgrade.cluster, upgrade.version_before) for upgrade in result.upgrades}
    upgraded = {(upgrade.cluster, upgrade.environment) for upgrade in result.upgrades}
    for node in result.nodes:
        if node.change == "new":
            alike["new", _description(node)].append(node)
        elif (differences := _differences(node)) or node.effect:
            alike[node.effect or "changed", differences].append(node)
        is_behind = (node.cluster, node.version) in left_versions and (node.cluster, node.environment) in upgraded
        if is_behind and node.change == "existing":
            alike["not upgraded", (f"still on Kubernetes {node.version}",)].append(node)
    found = (NodeChange(effect, details, subjects) for (effect, details), subjects in alike.items())
    return sorted(found, key=lambda change: _EFFECTS.index(change.effect))


def _description(node: Node) -> tuple[str, ...]:
    parts = (
        node.version and f"Kubernetes {node.version}",
        node.ami_family,
        node.hop_limit is not None and f"hop limit {node.hop_limit}",
    )
    return tuple(part for part in parts if part)


def _differences(node: Node) -> tuple[str, ...]:
    if node.change != "changed":
        return ()
    details, causes = [], list(node.causes)
    if node.version_before and node.version and node.version_before != node.version:
        details.append(f"Kubernetes {node.version_before} → {node.version}")
        causes = [cause for cause in causes if cause.setting not in _VERSION_SETTINGS]
    has_ami_type = any(cause.setting == "ami_type" and cause.before and cause.after for cause in causes)
    if (family := _transition(node, "ami_family")) and not has_ami_type:
        details.append(family)
    for setting, (words, same) in _IMDS_SETTINGS.items():
        if transition := _transition(node, setting):
            details.append(f"{words} {transition}")
            causes = [cause for cause in causes if not same.search(cause.setting)]
    details += dict.fromkeys(map(_cause_text, causes))
    if len(details) > _MOST_DETAILS:
        details[_MOST_DETAILS - 1 :] = [f"{len(details) - _MOST_DETAILS + 1} more settings"]
    return tuple(details)


def _transition(node: Node, setting: str) -> str:
    before, after = getattr(node.before, setting, None), getattr(node, setting)
    return "" if before in (None, after) else f"{before} → {'unknown' if after is None else after}"


def _cause_text(cause: Cause) -> str:
    values = f"{cause.before} → {cause.after}" if cause.before and cause.after else cause.after
    return " ".join(filter(None, (cause.setting, values, cause.default_of and "(the module's default)")))
