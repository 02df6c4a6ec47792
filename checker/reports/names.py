"""Node sources under the names that their owners use, such as `prod-use1/general`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from checker.reports import sentences
from checker.result import ClusterUpgrade, Finding, Node, RemovedNode, Result

Named = Node | RemovedNode | ClusterUpgrade


class OwnerNames:
    def __init__(self, result: Result) -> None:
        self._result = result
        nodes: list[Node | RemovedNode] = [*result.removed, *result.nodes]
        self._nodes = {(node.root, node.environment, node.address): node for node in nodes}
        self._addresses: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        """By name and root, the addresses that go by that name."""
        for node in nodes:
            self._addresses[_short_name(node)][node.root].add(node.address)

    def nodes_of(self, findings: Iterable[Finding]) -> list[Node | RemovedNode]:
        """Empty for findings about workloads, clusters and other resources."""
        keys = ((each.root, name, each.address) for each in findings for name in sentences.environments_of(each))
        return [self._nodes[key] for key in keys if key in self._nodes]

    def of(self, items: Iterable[Named]) -> list[str]:
        """Environments share a name if their clusters do. They are spelled out unless the name holds them."""
        environments: dict[str, list[str | None]] = defaultdict(list)
        for item in items:
            environments[self._distinct_name(item)].append(item.environment)
        names = []
        for name, own in environments.items():
            is_evident = len(set(own)) == 1 and (own[0] or "") in name
            where = "" if is_evident else sentences.whereabouts(self._result, "", list(dict.fromkeys(own)))
            names.append(f"{name} {where}".rstrip())
        return names

    def _distinct_name(self, item: Named) -> str:
        name = _short_name(item)
        if isinstance(item, ClusterUpgrade):
            return name
        roots = self._addresses[name]
        if len(roots[item.root]) > 1:
            name += f" ({item.address})"
        return f"{name} in {item.root}" if len(roots) > 1 else name


def _short_name(item: Named) -> str:
    """The folder stands in for a cluster whose name is not known."""
    cluster = item.cluster or ("" if item.root == "." else item.root)
    if isinstance(item, ClusterUpgrade):
        return cluster or "the cluster"
    if not item.name:
        return item.address
    return f"{cluster}/{item.name}" if cluster else item.name
