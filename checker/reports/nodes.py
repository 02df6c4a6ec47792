"""The table of `hopcheck nodes`."""

from __future__ import annotations

import io
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from checker.reports import sentences
from checker.reports.page import Page
from checker.reports.terminal import write_gaps
from checker.reports.text import one_line
from checker.result import Node, Result

_VERDICT_STYLES = {
    "reachable": "green",
    "closed": "green",
    "access-lost": "bold red",
    "workload-breaks": "bold red",
    "disabled": "bold red",
}
_GAP = 2
_ADDRESS = "NODE SOURCE"
_WRAPPED_FIRST = ("ORIGIN", "TOKENS", "ENDPOINT", "VERDICT", "AMI")


def render_nodes(result: Result, *, color: bool = False, width: int = 80) -> str:
    """Where a row does not fit in `width`, its address goes on the line above, so that it is never broken."""
    page = Page(width)
    if result.nodes:
        _write_table(page, result)
    write_gaps(page, result)
    page.gap()
    incomplete = f"{sentences.verdict(result)}. " if result.problems or sentences.unseen_nodes(result) else ""
    page.line(one_line(incomplete + sentences.coverage(result)).rstrip())
    return page.text(color=color)


def _write_table(page: Page, result: Result) -> None:
    endpoint = any(sentences.transition(node, "http_endpoint") not in ("enabled", "?") for node in result.nodes)
    rows = [_cells(node, endpoint=endpoint) for node in result.nodes]
    widths = {title: max(len(title), *(cell_len(row[title]) for row in rows)) for title in rows[0]}
    stacked = _total(widths) > page.width
    if stacked:
        del widths[_ADDRESS], widths["KIND"]
        _narrow(widths, rows, page.width - _GAP)
        page.line((f"{_ADDRESS}  KIND", "bold"))
    console = Console(file=io.StringIO(), width=_total(widths) + _GAP)
    indent = " " * _GAP if stacked else ""
    _write_row(page, console, indent, {title: Text(title, "bold") for title in widths}, widths)
    places: dict[tuple[str, str | None, str | None], list[tuple[Node, dict[str, str]]]] = {}
    for node, row in zip(result.nodes, rows, strict=True):
        places.setdefault((node.root, node.environment, node.cluster), []).append((node, row))
    for (root, environment, cluster), members in places.items():
        if len(places) > 1 or environment:
            page.gap()
            name = f"cluster {cluster}" if cluster else "unnamed cluster"
            page.line((one_line(sentences.full_name(result, root, name, [environment])), "bold underline"))
        for node, row in members:
            if stacked:
                page.line((row[_ADDRESS], "cyan"), "  ", (row["KIND"], "dim"))
            styles = {_ADDRESS: "cyan", "VERDICT": _VERDICT_STYLES.get(node.verdict, "yellow")}
            _write_row(page, console, indent, {title: Text(row[title], styles.get(title, "")) for title in row}, widths)


def _cells(node: Node, *, endpoint: bool) -> dict[str, str]:
    cells = {
        _ADDRESS: node.address,
        "KIND": node.kind + (" (new)" if node.change == "new" else ""),
        "AMI": sentences.transition(node, "ami_family"),
        "HOPS": sentences.transition(node, "hop_limit"),
        "TOKENS": sentences.transition(node, "http_tokens"),
        **({"ENDPOINT": sentences.transition(node, "http_endpoint")} if endpoint else {}),
        "ORIGIN": sentences.origin(node),
        "VERDICT": sentences.node_verdict(node),
    }
    return {title: one_line(text) for title, text in cells.items()}


def _total(widths: dict[str, int]) -> int:
    return sum(widths.values()) + _GAP * (len(widths) - 1)


def _narrow(widths: dict[str, int], rows: Sequence[dict[str, str]], limit: int) -> None:
    """Let columns wrap, one after another, until the table fits. No word is broken."""
    for title in _WRAPPED_FIRST:
        if title in widths and (excess := _total(widths) - limit) > 0:
            words = (word for row in rows for word in row[title].replace(" →", "_→").split())
            widths[title] = max(widths[title] - excess, len(title), *map(cell_len, words))


def _write_row(page: Page, console: Console, indent: str, cells: dict[str, Text], widths: dict[str, int]) -> None:
    """Each row is a table of its own, as rich has no cell that spans columns."""
    columns = (Column(width=width + _GAP, overflow="fold") for width in widths.values())
    table = Table.grid(*columns)
    table.add_row(*(Padding(cells[title], (0, _GAP, 0, 0)) for title in widths))
    for segments in console.render_lines(table, pad=False):
        pieces = [(segment.text, str(segment.style) if segment.style else "") for segment in segments]
        while pieces and not pieces[-1][0].strip():
            pieces.pop()
        page.line(indent, *pieces[:-1], *((text.rstrip(), style) for text, style in pieces[-1:]))
