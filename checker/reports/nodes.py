"""The table of `hopcheck nodes`."""

from __future__ import annotations

import io
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from checker.reports import wording
from checker.reports.page import Page
from checker.reports.terminal import write_unchecked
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
_WRAPPED_FIRST = ("ORIGIN", "TOKENS", "ENDPOINT", "KIND", "VERDICT", "AMI")


def render_nodes(result: Result, *, color: bool = False, width: int = 80) -> str:
    """Where a row does not fit in `width`, its address goes on a line of its own, so that it is never broken."""
    page = Page(width)
    if result.nodes:
        _write_table(page, result)
    write_unchecked(page, result)
    page.gap()
    incomplete = f"{wording.verdict(result)}. " if result.problems else ""
    page.line(one_line(incomplete + wording.coverage(result)).rstrip())
    return page.text(color=color)


def _write_table(page: Page, result: Result) -> None:
    endpoint = any(wording.transition(node, "http_endpoint") not in ("enabled", "?") for node in result.nodes)
    rows = [_cells(node, endpoint=endpoint) for node in result.nodes]
    widths = {title: max(len(title), *(cell_len(row[title]) for row in rows)) for title in rows[0]}
    stacked = _total(widths) > page.width
    if stacked:
        widths[_ADDRESS] = 0
        _narrow(widths, rows, page.width)
    console = Console(file=io.StringIO(), width=_total(widths))
    _write_row(page, console, widths, {title: Text(title, "bold") for title in widths})
    places: dict[tuple[str, str | None], list[tuple[Node, dict[str, str]]]] = {}
    for node, row in zip(result.nodes, rows, strict=True):
        places.setdefault((node.root, node.cluster), []).append((node, row))
    for (root, cluster), members in places.items():
        if len(places) > 1:
            page.gap()
            page.line((one_line(f"{root}: cluster {cluster}" if cluster else root), "bold underline"))
        for node, row in members:
            if stacked:
                page.line((row[_ADDRESS], "cyan"))
            styles = {_ADDRESS: "cyan", "VERDICT": _VERDICT_STYLES.get(node.verdict, "yellow")}
            _write_row(page, console, widths, {title: Text(row[title], styles.get(title, "")) for title in row})


def _cells(node: Node, *, endpoint: bool) -> dict[str, str]:
    cells = {
        _ADDRESS: node.address,
        "KIND": node.kind + (" (new)" if node.change == "new" else ""),
        "AMI": wording.transition(node, "ami_family"),
        "HOPS": wording.transition(node, "hop_limit"),
        "TOKENS": wording.transition(node, "http_tokens"),
        **({"ENDPOINT": wording.transition(node, "http_endpoint")} if endpoint else {}),
        "ORIGIN": wording.origin(node),
        "VERDICT": wording.node_verdict(node),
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


def _write_row(page: Page, console: Console, widths: dict[str, int], cells: dict[str, Text]) -> None:
    """Each row is a table of its own, as rich has no cell that spans columns."""
    table = Table.grid()
    row: list[Text] = []
    for title, width in widths.items():
        if title != _ADDRESS:
            table.add_column(width=_GAP)
            row.append(Text())
        if width:
            table.add_column(width=width, overflow="fold")
            row.append(cells[title])
    table.add_row(*row)
    for segments in console.render_lines(table, pad=False):
        pieces = [(segment.text, str(segment.style) if segment.style else "") for segment in segments]
        while pieces and not pieces[-1][0].strip():
            pieces.pop()
        page.line(*pieces[:-1], *((text.rstrip(), style) for text, style in pieces[-1:]))
