"""`hopcheck nodes`."""

from __future__ import annotations

from typing import Any

import click

from checker.cli import console
from checker.cli.options import input_options
from checker.engine.commands.fleet import fleet
from checker.engine.request import Request
from checker.reports.fleet import FORMATS
from checker.reports.nodes import render_nodes


@click.command(short_help="List each cluster's nodes, and what keeps IMDS open.")
@input_options
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["terminal", "json", "markdown", "csv"]),
    default="terminal",
    help="csv has a row for each cluster. [default: terminal]",
)
def nodes(format_name: str, **options: Any) -> None:
    """List each cluster with its node sources, their IMDS settings and verdicts, and what keeps them open."""
    with console.progress_bar() as progress:
        found = fleet(Request(progress=progress, **options))
    if format_name == "terminal":
        console.emit(render_nodes(found, color=console.wants_color(), width=console.width()))
    else:
        console.emit(FORMATS[format_name](found))
    console.fail_on_problems(found.result.problems)
