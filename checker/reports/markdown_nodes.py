"""The node sources of the Markdown report."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from checker.common.words import count, listed
from checker.reports import sentences
from checker.reports.changes import NodeChange, changes
from checker.reports.markup import code, folded, prose, table_row
from checker.reports.names import NamedSubject, OwnerNames, root_and_environments
from checker.reports.sentences import BROKEN_VERDICTS, HEALTHY_VERDICTS
from checker.reports.summary import serious_gaps
from checker.result import ClusterUpgrade, Node, RemovedNode, Result, Suppressed

_SETTINGS = ("ami_family", "hop_limit", "http_tokens")
_CHANGE_TITLES = ("Nodes", "Effect", "What changes", "IMDS")
_ADDRESS_TITLES = ("Nodes", "Address", "AMI", "Hop&nbsp;limit", "Tokens", "Set by", "IMDS")
_OPEN_ROWS = 5
_FOLDED_ROWS = 30
_MOST_NAMES = 8
_WIDEST_CELL = 44

_Row = tuple[str, ...]
_Key = tuple[str, str | None, str]


class NodeWriter:
    def __init__(self, result: Result, names: OwnerNames) -> None:
        self._result = result
        self._names = names
        self._changes = changes(result)
        self._found = {_key(node) for node in names.nodes_of(result.findings)}
        self._ranks: dict[_Key, int] = {}
        """For each node with an error or a warning, the index of its most severe finding."""
        for rank, finding in enumerate(result.findings):
            for node in names.nodes_of([finding]) if finding.severity != "note" else ():
                self._ranks.setdefault(_key(node), rank)
        self._accepted = set(map(_key, result.suppressed)) - set(self._ranks)

    def changes(self) -> str:
        """The table of what the change does to which nodes, with the gravest finding on top."""
        result = self._result
        is_all_known = not (result.problems or serious_gaps(result))
        if (
            self._ranks
            and is_all_known
            and not self._changes
            and {node.change for node in result.nodes} == {"existing"}
        ):
            return "No nodes are added, replaced, rolled or removed."
        ranked = sorted((row for change in self._changes for row in self._rows(change)), key=lambda row: row[0])
        rows = [row for _, row in ranked]
        rest = folded(count(len(rows) - _OPEN_ROWS, "more change"), [_table(_CHANGE_TITLES, rows[_OPEN_ROWS:])])
        return "\n\n".join(filter(None, (_table(_CHANGE_TITLES, rows[:_OPEN_ROWS]), rest)))

    def addresses(self) -> str:
        """A fold with the nodes that change, and those with a fault that no finding names. The rest are counted."""
        result = self._result
        subjects = (subject for change in self._changes for subject in change.subjects)
        changing = {_key(subject) for subject in subjects if not isinstance(subject, ClusterUpgrade)}
        nodes: list[Node | RemovedNode] = [*result.removed]
        healthy: list[Node] = []
        for node in sorted(result.nodes, key=self._rank):
            if _key(node) in changing or (node.verdict not in HEALTHY_VERDICTS and _key(node) not in self._found):
                nodes.append(node)
            elif node.verdict in HEALTHY_VERDICTS and _key(node) not in self._ranks:
                healthy.append(node)
        blocks = []
        if rows := self._address_rows(nodes):
            has_older = any(_key(node) not in changing for node in nodes)
            summary = f"Addresses and settings of {count(len(nodes), 'node source')}"
            summary += f" with {'changes or faults' if changing else 'faults'}" if has_older else ""
            blocks.append(folded(summary, [_table(_ADDRESS_TITLES, rows)]))
        if healthy:
            subject = count(len(healthy), "node source" if len(healthy) == len(result.nodes) else "other node source")
            state = "healthy and unchanged" if all(node.change == "existing" for node in healthy) else "healthy"
            blocks.append(f"{subject} {'is' if len(healthy) == 1 else 'are'} {state}.")
        return "\n\n".join(blocks)

    def _rank(self, subject: NamedSubject) -> int:
        last = len(self._result.findings)
        return last if isinstance(subject, ClusterUpgrade) else self._ranks.get(_key(subject), last)

    def _rows(self, change: NodeChange) -> Iterator[tuple[int, _Row]]:
        """A row, with its rank, for the healthy nodes and for each other verdict."""
        by_verdict: dict[str, list[NamedSubject]] = {}
        for subject in change.subjects:
            is_healthy = isinstance(subject, Node) and subject.verdict in HEALTHY_VERDICTS
            by_verdict.setdefault("healthy" if is_healthy else self._verdict(subject), []).append(subject)
        effect, details = f"**{change.effect.replace(' ', '&nbsp;')}**", "<br>".join(map(prose, change.details))
        for shared, subjects in by_verdict.items():
            verdict, *others = set(map(self._verdict, subjects))
            yield min(map(self._rank, subjects)), (self._who(subjects), effect, details, shared if others else verdict)

    def _who(self, subjects: Sequence[NamedSubject]) -> str:
        names = self._names.within(subjects, _MOST_NAMES)
        return listed((prose(name) if " " in name else code(name) for name in names), most=_MOST_NAMES)

    def _verdict(self, node: NamedSubject) -> str:
        if not isinstance(node, Node):
            return ""
        verdict = prose(sentences.node_verdict(node).replace("-", " "))
        if node.verdict in HEALTHY_VERDICTS:
            return verdict
        if _key(node) in self._accepted:
            return f"{verdict}, suppressed"
        return f"{'❌' if node.verdict in BROKEN_VERDICTS else '⚠️'}&nbsp;{verdict}"

    def _address_rows(self, nodes: Sequence[Node | RemovedNode]) -> list[_Row]:
        """The environments in which a node is alike share a row."""
        alike: dict[tuple[str, ...], list[Node | RemovedNode]] = {}
        for node in nodes:
            cells = ["", "", "", "", ""]
            if isinstance(node, Node):
                settings = (sentences.transition(node, name) for name in _SETTINGS)
                cells = [*map(prose, (*settings, sentences.origin(node))), self._verdict(node)]
            where = prose(root_and_environments(self._result, node.root, []))
            alike.setdefault(("<br>".join(filter(None, (_narrow(node.address), where))), *cells), []).append(node)
        return [(self._who(members), *cells) for cells, members in alike.items()]


def _key(item: Node | RemovedNode | Suppressed) -> _Key:
    return item.root, item.environment, item.address


def _table(titles: _Row, rows: Sequence[_Row]) -> str:
    """Without the columns that are empty."""
    if not rows:
        return ""
    shown = [titles, ("---",) * len(titles), *rows[:_FOLDED_ROWS]]
    if len(rows) > _FOLDED_ROWS:
        shown.append((f"and {len(rows) - _FOLDED_ROWS} more", *("" for _ in titles[1:])))
    columns = [column for column in zip(*shown, strict=True) if any(column[2:])]
    return "\n".join(table_row(*cells) for cells in zip(*columns, strict=True))


def _narrow(address: str) -> str:
    """A module's address on one line would make the table scroll sideways."""
    lines = [""]
    for step in re.split(r"(?<=\.)(?=module\.|aws_)", address):
        if lines[-1] and len(lines[-1] + step) > _WIDEST_CELL:
            lines.append("")
        lines[-1] += step
    return "<br>".join(map(code, lines))
