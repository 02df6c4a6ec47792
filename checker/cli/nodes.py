"""`hopcheck nodes`."""

from __future__ import annotations

from typing import Any

import click

from checker.cli import console
from checker.cli.options import input_options, run_check


@click.command(short_help="List every node source with its IMDS settings and verdict.")
@input_options
@click.pass_context
def nodes(ctx: click.Context, /, **options: Any) -> None:
    """List every node source with its IMDS settings, their origin and the verdict."""
    from checker.reports.nodes import render_nodes

    result = run_check(with_fixes=False, **options)
    console.emit(render_nodes(result, color=console.wants_color(), width=console.width()))
    console.report_problems(result.problems)
    ctx.exit(2 if result.problems else 0)
