"""`hopcheck nodes` in a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size

from checker.fleet import Fleet, FleetCluster
from checker.reports import fleet as words
from checker.reports.page import Page
from checker.reports.sentences import BROKEN_VERDICTS, HEALTHY_VERDICTS
from checker.reports.terminal import write_changes_and_gaps
from checker.reports.text import one_line, wrap
from checker.result import Node

_VERDICT_STYLES = dict.fromkeys(HEALTHY_VERDICTS, "green") | dict.fromkeys(BROKEN_VERDICTS, "bold red")
_STATUS_STYLES = {"closed": "green", "ready to close": "bold green", "closed, with errors": "bold red"}
_GAP = 2
_ADDRESS = "NODE SOURCE"
_WRAPPED_FIRST = ("ORIGIN", "TOKENS", "ENDPOINT", "VERDICT", "AMI")


def render_nodes(fleet: Fleet, *, color: bool = False, width: int = 80) -> str:
    """The overview comes last, so that it stays on the screen."""
    page = Page(width)
    if fleet.result.nodes:
        _write_clusters(page, fleet)
    write_changes_and_gaps(page, fleet.result)
    page.gap()
    if fleet.clusters:
        _write_overview(page, fleet)
        page.gap()
    page.paragraph(("", ""), words.final_summary(fleet))
    return page.text(color=color)


def _write_clusters(page: Page, fleet: Fleet) -> None:
    """Where a row does not fit the page, its address goes on the line above, so that it is never broken."""
    with_endpoint = words.shows_endpoint(fleet.result)
    tables = [[_cells(cluster, node, with_endpoint) for node in cluster.nodes] for cluster in fleet.clusters]
    rows = [row for table in tables for row in table]
    widths = {title: max(len(title), *(cell_len(row[title]) for row in rows)) for title in rows[0]}
    room = widths[_ADDRESS] - (_total(widths) - page.width)
    widths[_ADDRESS] = max([len(_ADDRESS), *(size for row in rows if (size := cell_len(row[_ADDRESS])) <= room)])
    stacked = _total(widths) > page.width
    if stacked:
        del widths[_ADDRESS], widths["KIND"]
        _narrow(widths, rows, page.width - _GAP)
        page.line((f"{_ADDRESS}  KIND", "bold"))
    indent = " " * _GAP if stacked else ""
    _write_row(page, indent, {title: title for title in widths}, widths, dict.fromkeys(widths, "bold"))
    for cluster, table in zip(fleet.clusters, tables, strict=True):
        if table and (len(fleet.clusters) > 1 or cluster.environment):
            page.gap()
            page.line((one_line(words.name(fleet.result, cluster)), "bold underline"))
        for node, row in zip(cluster.nodes, table, strict=True):
            if stacked:
                page.line((row[_ADDRESS], "cyan"), "  ", (row["KIND"], "dim"))
            elif cell_len(row[_ADDRESS]) > widths[_ADDRESS]:
                page.line((row[_ADDRESS], "cyan"))
                row[_ADDRESS] = ""
            styles = {_ADDRESS: "cyan", "VERDICT": _VERDICT_STYLES.get(node.verdict, "yellow")}
            _write_row(page, indent, row, widths, styles)
        _write_closing_advice(page, cluster)


def _cells(cluster: FleetCluster, node: Node, with_endpoint: bool) -> dict[str, str]:
    cells = words.node_cells(cluster, node, with_endpoint=with_endpoint)
    return {title.upper(): one_line(text) for title, text in cells.items()}


def _write_closing_advice(page: Page, cluster: FleetCluster) -> None:
    for heading, items in words.closing_advice(cluster):
        page.paragraph(("  ", ""), f"{heading}:", "yellow")
        for advice, texts in items.items():
            for text in texts:
                page.paragraph(("  ─ ", "dim"), text)
            page.paragraph(("    → ", "green"), advice)


def _write_overview(page: Page, fleet: Fleet) -> None:
    names = map(one_line, words.short_names(fleet))
    rows = [(name, each.counts, words.status(each)) for name, each in zip(names, fleet.clusters, strict=True)]
    if len(rows) > 1:
        rows.append(("total", fleet.totals, ""))
    titles = [f"  {title.upper()}" for title in words.COUNT_TITLES]
    width = max(len("CLUSTER"), *(cell_len(name) for name, _, _ in rows))
    page.line((f"{'CLUSTER':{width}}{''.join(titles)}  STATUS", "bold"))
    for name, counts, status in rows:
        numbers = zip(words.numbers(counts), titles, strict=True)
        cells = [(f"{number:>{len(title)}}", "" if number else "dim") for number, title in numbers]
        ending = [(f"  {status}", _STATUS_STYLES.get(status, "yellow"))] if status else []
        page.line((set_cell_size(name, width), "cyan" if status else "bold"), *cells, *ending)


def _total(widths: dict[str, int]) -> int:
    return sum(widths.values()) + _GAP * (len(widths) - 1)


def _narrow(widths: dict[str, int], rows: Sequence[dict[str, str]], limit: int) -> None:
    """Let columns wrap, one after another, until the table fits. No word is broken."""
    for title in _WRAPPED_FIRST:
        if title in widths and (excess := _total(widths) - limit) > 0:
            longest_word = max(len(word) for row in rows for word in wrap(row[title], 1))
            widths[title] = max(widths[title] - excess, len(title), longest_word)


def _write_row(page: Page, indent: str, row: dict[str, str], widths: dict[str, int], styles: dict[str, str]) -> None:
    for cells in zip_longest(*(wrap(row[title], width) for title, width in widths.items()), fillvalue=""):
        padded = [set_cell_size(cell, width + _GAP) for cell, width in zip(cells, widths.values(), strict=True)]
        while not padded[-1].strip():
            padded.pop()
        padded[-1] = padded[-1].rstrip()
        page.line(indent, *((cell, styles.get(title, "")) for cell, title in zip(padded, widths, strict=False)))
