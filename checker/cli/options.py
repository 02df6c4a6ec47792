"""The arguments and flags that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import click

from checker.cli.console import progress_bar
from checker.engine.analysis import Analysis
from checker.engine.reporting.results import check
from checker.engine.request import Request
from checker.engine.run import analyse
from checker.result import SEVERITIES, Result

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
# The engine, not click, reports an unreadable path, so that it appears in every format.
_FILE = click.Path(readable=False)


def _assignments(ctx: click.Context, param: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    if any("=" not in pair for pair in pairs):
        raise click.BadParameter("write it as NAME=VALUE")
    return {name: value for name, _, value in (pair.partition("=") for pair in pairs)}


_INPUTS: list[Decorator] = [
    click.argument("paths", nargs=-1, type=click.Path(readable=False, allow_dash=True), metavar="[PATH]..."),
    click.option("--source", type=_FILE, metavar="DIR", help="The source that a plan was made from."),
    click.option(
        "--var-file", "var_files", multiple=True, type=_FILE, metavar="FILE", help="A Terraform variable file."
    ),
    click.option(
        "--var", "variables", multiple=True, callback=_assignments, metavar="NAME=VALUE", help="A Terraform variable."
    ),
    click.option("--workspace", metavar="NAME", help="The value of terraform.workspace."),
    click.option(
        "--terragrunt-env",
        multiple=True,
        callback=_assignments,
        metavar="NAME=VALUE",
        help="A value for Terragrunt's get_env, which never sees the real environment.",
    ),
    click.option("--environment", metavar="NAME", help="Report only this environment of the roots that have several."),
    click.option("--base", metavar="REF", help="Compare with the commit at which HEAD left this git ref."),
    click.option(
        "--observed",
        multiple=True,
        type=_FILE,
        metavar="FILE",
        help="What runs in your account: a snapshot of `hopcheck observe`, or the AWS CLI's JSON.",
    ),
    click.option("--render", is_flag=True, help="Render local charts with `helm template`, and check the output."),
    click.option("--config", type=_FILE, metavar="FILE", help="Use this in place of the nearest hopcheck.toml."),
    click.option("--policies", multiple=True, type=_FILE, metavar="DIR", help="A folder of your own policies."),
]
_FILTERS: list[Decorator] = [
    click.option("--min-confidence", type=click.Choice(["likely", "certain"]), help="Leave out less sure findings."),
    click.option("--changed-only", is_flag=True, help="Leave out findings that the change does not introduce."),
    click.option("--baseline", type=_FILE, metavar="FILE", help="Leave out the findings that this baseline holds."),
]
_FAILURES: list[Decorator] = [
    click.option("--fail-on", type=click.Choice(SEVERITIES), help="The lowest severity that exits 1. [default: error]"),
    click.option("--fail-on-unchecked", is_flag=True, help="Exit 2 if anything that may hold nodes is unchecked."),
]


def all_of(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, decorator: decorator(inner), reversed(decorators), command)


input_options = all_of(*_INPUTS)
finding_options = all_of(*_INPUTS, *_FILTERS)
check_options = all_of(*_INPUTS, *_FAILURES, *_FILTERS)


def run_analysis(**options: Any) -> Analysis:
    with progress_bar() as progress:
        return analyse(Request(progress=progress, **options))


def run_check(**options: Any) -> Result:
    with progress_bar() as progress:
        return check(Request(progress=progress, **options))
