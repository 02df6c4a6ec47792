"""The node sources of the Markdown report."""

from __future__ import annotations

import re
from collections.abc import Sequence

from msgspec.structs import replace

from checker.common.words import count
from checker.reports import sentences
from checker.reports.groups import environments_of
from checker.reports.markup import code, folded, prose, table_row
from checker.result import Node, Result, Suppressed

_HEALTHY = ("reachable", "closed")
BROKEN = ("access-lost", "workload-breaks", "disabled")
_SETTINGS = ("ami_family", "hop_limit", "http_tokens")
_TITLES = ("Node source", "AMI", "Hop&nbsp;limit", "Tokens", "Set by", "Verdict")
_OPEN_ROWS = 4
_FOLDED_ROWS = 30
_WIDEST_CELL = 44

_Key = tuple[str, str | None, str]


def node_sections(result: Result) -> tuple[str, str]:
    """The table of what changes, the worst on top, and a fold with the other nodes that have a fault.

    Healthy nodes that do not change are only counted.
    """
    ranks: dict[_Key, int] = {}
    for rank, finding in enumerate(result.findings):
        if finding.severity != "note":
            for environment in environments_of(finding):
                ranks.setdefault((finding.root, environment, finding.address), rank)
    accepted = set(map(_key, result.suppressed)) - set(ranks)
    changing, faulty, healthy = [], [], 0
    for node in sorted(result.nodes, key=lambda node: ranks.get(_key(node), len(result.findings))):
        if node.change in ("new", "changed"):
            changing.append(node)
        elif node.verdict not in _HEALTHY or _key(node) in ranks:
            faulty.append(node)
        else:
            healthy += 1
    changes = _rows(result, changing, accepted)
    others = changes[_OPEN_ROWS:] + _rows(result, faulty, accepted)
    below = []
    if others:
        noun = "more node source" if changes else "node source"
        summary = count(len(others), noun) + (" with changes or faults" if changes[_OPEN_ROWS:] else " with faults")
        below.append(folded(summary, [_table(others)]))
    if healthy:
        subject = count(healthy, "other node source" if changes or others else "node source")
        state = "healthy and unchanged" if any(node.change for node in result.nodes) else "healthy"
        below.append(f"{subject} {'is' if healthy == 1 else 'are'} {state}.")
    return _table(changes[:_OPEN_ROWS]), "\n\n".join(below)


def _key(item: Node | Suppressed) -> _Key:
    return item.root, item.environment, item.address


def _table(rows: Sequence[str]) -> str:
    if not rows:
        return ""
    lines = [table_row(*_TITLES), table_row(*("---" for _ in _TITLES)), *rows[:_FOLDED_ROWS]]
    if len(rows) > _FOLDED_ROWS:
        lines.append(table_row(f"and {len(rows) - _FOLDED_ROWS} more", *("" for _ in _TITLES[1:])))
    return "\n".join(lines)


def _rows(result: Result, nodes: Sequence[Node], accepted: set[_Key]) -> list[str]:
    """The environments in which a node is alike share a row, which is only likely if it is in all of them."""
    alike: dict[tuple[Node, bool], list[Node]] = {}
    for node in nodes:
        settings = replace(node, environment=None, cluster=None, confidence="certain", location=None)
        alike.setdefault((settings, _key(node) in accepted), []).append(node)
    rows = []
    for (_, is_accepted), members in alike.items():
        node = min(members, key=lambda member: member.confidence != "certain")
        name = _narrow(node.address) + (" (new)" if node.change == "new" else "")
        if where := sentences.whereabouts(result, node.root, [member.environment for member in members]):
            name += f"<br>{prose(where)}"
        rows.append(table_row(name, *_cells(node, is_accepted=is_accepted)))
    return rows


def _cells(node: Node, *, is_accepted: bool) -> tuple[str, ...]:
    settings = [prose(sentences.transition(node, name)) for name in _SETTINGS]
    verdict = prose(sentences.node_verdict(node).replace("-", " "))
    if node.verdict not in _HEALTHY:
        icon = "❌" if node.verdict in BROKEN else "⚠️"
        verdict = f"{verdict}, suppressed" if is_accepted else f"{icon}&nbsp;{verdict}"
    return *(f"**{text}**" if "→" in text else text for text in settings), prose(sentences.origin(node)), verdict


def _narrow(address: str) -> str:
    """A module's address on one line would push the verdict out of sight."""
    lines = [""]
    for step in re.split(r"(?<=\.)(?=module\.|aws_)", address):
        if lines[-1] and len(lines[-1] + step) > _WIDEST_CELL:
            lines.append("")
        lines[-1] += step
    return "<br>".join(map(code, lines))
