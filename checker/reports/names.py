"""What reports call things: an address with its root and environments, or the owners' name, as in `prod/general`."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence

from checker.common.words import listed
from checker.result import ClusterUpgrade, Finding, Node, RemovedNode, Result, Unchecked

NamedSubject = Node | RemovedNode | ClusterUpgrade
_MOST_ENVIRONMENTS = 5
_MOST_IN_BRACES = 3


def environments_of(finding: Finding) -> tuple[str | None, ...]:
    return finding.environments or (finding.environment,)


def name_of(result: Result, item: Finding | Node | RemovedNode | Unchecked) -> str:
    return full_name(result, item.root, item.address, [item.environment])


def full_name(result: Result, root: str, address: str, environments: Sequence[str | None]) -> str:
    """The address, with its root and environments if there are several. An empty address means the whole root."""
    if not address:
        return f"{root} {root_and_environments(result, '', environments)}".rstrip()
    return f"{address} {root_and_environments(result, root, environments)}".rstrip()


def unchecked_name(result: Result, root: str, address: str, environments: Sequence[str | None]) -> str:
    """Unlike a finding, an unchecked entry may be a file, whose folder is named even if it is no root."""
    if not address:
        return full_name(result, root, address, environments)
    if any(posixpath.basename(each.file) == address for each in result.checked.observed):
        return posixpath.normpath(posixpath.join(root, address))
    parts = [address]
    is_plain = len(result.checked.roots) <= 1 and root in (*result.checked.roots, *result.checked.plans)
    if root not in ("", ".") and not is_plain and not address.startswith(f"{root}/"):
        parts.append(f"in {root}")
    if any(environments):
        parts.append(f"({some_environments(sorted(environments, key=lambda name: name or ''))})")
    return " ".join(parts)


def root_and_environments(result: Result, root: str, environments: Sequence[str | None]) -> str:
    """Such as "in live (environments dev and prod)"; empty where there is only one of each."""
    parts = []
    if root and len(result.checked.roots) > 1:
        parts.append(f"in {root}")
    if _are_many_and_all(result, set(environments)):
        parts.append(f"(all {len(set(environments))} environments)")
    elif any(environments):
        parts.append(f"({some_environments(environments, most=None)})")
    return " ".join(parts)


def _are_many_and_all(result: Result, environments: set[str | None]) -> bool:
    """If any environment is spared, the others are listed by name, so that the reader can tell which."""
    if len(environments) <= _MOST_ENVIRONMENTS:
        return False
    return environments == {*result.checked.environments, *(node.environment for node in result.nodes)}


def root_to_name(finding: Finding) -> str:
    """Its root, unless the file that is shown beside it lies there."""
    if finding.location and (finding.root == "." or finding.location.file.startswith(f"{finding.root}/")):
        return ""
    return finding.root


def some_environments(environments: Sequence[str | None], most: int | None = _MOST_ENVIRONMENTS) -> str:
    names = [name or "default" for name in environments]
    return f"{'environment' if len(set(names)) == 1 else 'environments'} {listed(names, most=most)}"


class OwnerNames:
    """Names node sources as their owners do, and adds the root or address only where two names would clash."""

    def __init__(self, result: Result) -> None:
        self._result = result
        nodes: list[Node | RemovedNode] = [*result.removed, *result.nodes]
        self._nodes = {(node.root, node.environment, node.address): node for node in nodes}
        self._addresses: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        """The addresses that share a name, by that name and their root."""
        for node in nodes:
            self._addresses[_short_name(node)][node.root].add(node.address)

    def nodes_of(self, findings: Iterable[Finding]) -> list[Node | RemovedNode]:
        """Empty for findings about workloads, clusters and other resources."""
        keys = ((each.root, name, each.address) for each in findings for name in environments_of(each))
        return [self._nodes[key] for key in keys if key in self._nodes]

    def of(self, items: Iterable[NamedSubject]) -> list[str]:
        """Each name once, followed by its environments unless it contains them, as `shop-prod/general` does."""
        environments: dict[str, list[str | None]] = defaultdict(list)
        for item in items:
            environments[self._distinct_name(item)].append(item.environment)
        names = []
        for name, own in environments.items():
            is_evident = len(set(own)) == 1 and (own[0] or "") in name
            where = "" if is_evident else root_and_environments(self._result, "", list(dict.fromkeys(own)))
            names.append(f"{name} {where}".rstrip())
        return names

    def within(self, items: Iterable[NamedSubject], most: int) -> list[str]:
        """If there are more than `most` names, one for each cluster, so that the list hides no cluster."""
        names = self.of(items)
        groups: dict[str, list[str]] = defaultdict(list)
        for name in names:
            cluster, _, own = name.rpartition("/")
            groups[cluster].append(own)
        if len(names) <= most or len(groups) < 2 or "" in groups or any(" " in name for name in names):
            return names
        return [_of_one_cluster(cluster, own) for cluster, own in groups.items()]

    def _distinct_name(self, item: NamedSubject) -> str:
        name = _short_name(item)
        if isinstance(item, ClusterUpgrade):
            return name
        roots = self._addresses[name]
        if len(roots[item.root]) > 1:
            name += f" ({item.address})"
        return f"{name} in {item.root}" if len(roots) > 1 else name


def _of_one_cluster(cluster: str, names: Sequence[str]) -> str:
    if len(names) > _MOST_IN_BRACES:
        return f"{cluster} ({len(names)} node sources)"
    return f"{cluster}/{{{','.join(sorted(names))}}}" if len(names) > 1 else f"{cluster}/{names[0]}"


def _short_name(item: NamedSubject) -> str:
    """The folder is used if the cluster's name is unknown."""
    cluster = item.cluster or ("" if item.root == "." else item.root)
    if isinstance(item, ClusterUpgrade):
        return cluster or "the cluster"
    if not item.name:
        return item.address
    return f"{cluster}/{item.name}" if cluster else item.name
