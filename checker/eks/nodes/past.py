"""What a change does to a node source, worked out from the base revision when there is no plan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from checker.eks.clusters import Clusters
from checker.eks.model import BaseNodes, NodeSource
from checker.eks.nodes.images import family_of
from checker.graph import Resource, Value

# The provider's ForceNew arguments. When one is left out, EKS's default stays: the value here, if known.
_KEPT_WHEN_LEFT_OUT: dict[str, Any] = {
    "capacity_type": "ON_DEMAND",
    "disk_size": 20,
    "instance_types": ["t3.medium"],
    "node_group_name": None,
    "node_group_name_prefix": None,
}
_ALWAYS_WRITTEN = ("cluster_name", "node_role_arn", "subnet_ids")
REPLACING_ARGUMENTS = dict.fromkeys(("ami_type", "remote_access", *_ALWAYS_WRITTEN)) | _KEPT_WHEN_LEFT_OUT


def with_past(nodes: Sequence[NodeSource], past: BaseNodes, clusters: Clusters) -> list[NodeSource]:
    """Sets `before` and `change`, and adds the node sources of deleted files and roots as leaving."""
    matched = set()
    for node in nodes:
        earlier = past.counterpart(node)
        matched.add(earlier)
        if (node.resource and node.resource.is_planned) or (node.root, node.environment) in past.unknown:
            continue
        node.before = earlier.imds if earlier else None
        node.boot_before = earlier.boot if earlier else None
        node.change = "new" if earlier is None else "existing" if _is_unchanged(node, earlier) else "changed"
    # A deleted resource keeps its old address, even if a `moved` block or a new `count` would have changed it.
    leaving = {(node.root, node.environment, node.address) for node in nodes if node.is_leaving}
    unmatched = (node for node in dict.fromkeys(past.nodes.values()) if node not in matched)
    gone = (node for node in unmatched if (node.root, node.environment, node.address) not in leaving)
    return [*nodes, *(_leaving(node, clusters) for node in gone)]


def _is_unchanged(node: NodeSource, earlier: NodeSource) -> bool:
    if node.imds.values != earlier.imds.values:
        return False
    if node.resource:
        return node.resource.action in ("keep", "forget") and not (node.template and node.template.action == "update")
    return bool(node.entry.plain() == earlier.entry.plain())


def _leaving(node: NodeSource, clusters: Clusters) -> NodeSource:
    home = node.cluster
    same = (
        cluster
        for cluster in clusters.all
        if home and (cluster.root, cluster.environment, cluster.name) == (home.root, home.environment, home.name)
    )
    cluster = next(same, None) or next(iter(clusters.named(home.name) if home and home.name else ()), None)
    return replace(
        node,
        cluster=cluster,
        former_cluster=home,
        before=node.imds,
        boot_before=node.boot,
        is_leaving=True,
        resource=None,
    )


def is_replaced(group: Resource, template: Resource | None, earlier: NodeSource) -> bool:
    """Only what is known on both sides counts."""
    before, after = group.before, group.values
    if group.action != "update" and not (template and template.action == "create"):
        return False
    return (
        _changes_ami_type(after.at("ami_type"), earlier)
        or _changes_template(group, template)
        or _differs(before.block("remote_access"), after.block("remote_access"))
        # A stand-in does not model all of them, and the other revision may have the real module.
        or any(_differs(before.at(name), after.at(name)) for name in _ALWAYS_WRITTEN if name in before.entries)
        or any(
            _differs(before.at(name), after.at(name), default)
            for name, default in _KEPT_WHEN_LEFT_OUT.items()
            if after.at(name).is_given
        )
    )


def _changes_ami_type(written: Value, earlier: NodeSource) -> bool:
    if written.text is None:
        return False
    if earlier.ami_type:
        return written.text != earlier.ami_type
    return earlier.imds.ami_family not in (None, family_of(written.text))


def _changes_template(group: Resource, template: Resource | None) -> bool:
    """EKS lets a group move to another version of its template, but not to another template."""
    before, after = group.before.block("launch_template"), group.values.block("launch_template")
    if before.is_unknown or after.is_unknown:
        return False
    if before.is_given != after.is_given:
        return True
    return template is not None and template.action == "create" and not template.type.startswith("data.")


def _differs(before: Value, after: Value, default: Any = None) -> bool:
    if any(value.is_unknown for side in (before, after) for value in side.walk()):
        return False
    return _comparable(before.plain() or default) != _comparable(after.plain())


def _comparable(data: Any) -> object:
    """Terraform converts numbers to text, and the order of subnets means nothing."""
    if isinstance(data, list):
        return sorted(map(str, data)) or None
    if isinstance(data, dict):
        return {name: _comparable(entry) for name, entry in data.items() if entry} or None
    return str(data) if data else None
