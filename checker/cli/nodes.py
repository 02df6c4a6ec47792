"""`hopcheck nodes`."""

from __future__ import annotations

from typing import Any

from checker.cli import console
from checker.cli.options import add_inputs, request_of
from checker.cli.parser import Parser
from checker.engine.commands.fleet import fleet
from checker.reports.fleet import FORMATS
from checker.reports.nodes import render_nodes


def declare(hopcheck: Parser) -> None:
    parser = hopcheck.add_command("nodes [PATH]...", nodes, "List each cluster's nodes, and what keeps IMDS open.")
    add_inputs(parser)
    parser.add_argument(
        "--format",
        dest="format_name",
        choices=("terminal", "json", "markdown", "csv"),
        default="terminal",
        help="csv has a row for each cluster. [default: terminal]",
    )


def nodes(format_name: str, **options: Any) -> int:
    with console.progress_bar() as progress:
        found = fleet(request_of(options, progress))
    if format_name == "terminal":
        console.emit(render_nodes(found, color=console.wants_color(), width=console.width()))
    else:
        console.emit(FORMATS[format_name](found))
    return console.report_problems(found.result.problems)
