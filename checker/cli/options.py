"""The arguments and flags that several commands share."""

from __future__ import annotations

from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from checker.cli.console import progress_bar
from checker.cli.parser import Parser
from checker.config import Config, load_config
from checker.engine.analysis import Analysis
from checker.engine.reporting.results import check
from checker.engine.request import Progress, Request
from checker.engine.run import analyse
from checker.policy import Rule, all_rules
from checker.result import SEVERITIES, Result

REPEATED: dict[str, Any] = {"action": "append", "default": []}
"""The settings of a flag that may be given several times."""


def add_inputs(parser: Parser) -> None:
    add = parser.add_argument
    paths = "A plan or state from `terraform show -json`, a folder, a Terraform or YAML file, or - for standard input."
    add("paths", nargs="*", default=[], metavar="PATH", help=f"{paths} [default: the working directory]")
    add("--source", metavar="DIR", help="The source that a plan was made from.")
    add("--var-file", **REPEATED, dest="var_files", metavar="FILE", help="A Terraform variable file.")
    add("--var", **REPEATED, dest="variables", type=_assignment, metavar="NAME=VALUE", help="A Terraform variable.")
    add("--workspace", metavar="NAME", help="The value of terraform.workspace.")
    add(
        "--terragrunt-env",
        **REPEATED,
        type=_assignment,
        metavar="NAME=VALUE",
        help="A value for Terragrunt's get_env, which never sees the real environment.",
    )
    add("--environment", metavar="NAME", help="Report only this environment of the roots that have several.")
    add("--base", metavar="REF", help="Compare with the commit at which HEAD left this git ref.")
    add(
        "--observed",
        **REPEATED,
        metavar="FILE",
        help="What runs in your account: a snapshot of `hopcheck observe`, or the AWS CLI's JSON.",
    )
    add("--render", action="store_true", help="Render local charts with `helm template`, and check the output.")
    add_configuration(parser)


def add_configuration(parser: Parser) -> None:
    parser.add_argument("--config", metavar="FILE", help="Use this in place of the nearest hopcheck.toml.")
    parser.add_argument("--policies", **REPEATED, metavar="DIR", help="A folder of your own policies.")


def add_failures(parser: Parser) -> None:
    add = parser.add_argument
    add("--fail-on", choices=SEVERITIES, help="The lowest severity that exits 1. [default: error]")
    add("--fail-on-unchecked", action="store_true", help="Exit 2 if anything that may hold nodes is unchecked.")


def add_filters(parser: Parser) -> None:
    add = parser.add_argument
    add("--min-confidence", choices=("likely", "certain"), help="Leave out less sure findings.")
    add("--changed-only", action="store_true", help="Leave out findings that the change does not introduce.")
    add("--baseline", metavar="FILE", help="Leave out the findings that this baseline holds.")


def _assignment(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not has_value:
        raise ArgumentTypeError("write it as NAME=VALUE")
    return name, value


def configured_rules(options: dict[str, Any]) -> tuple[Config, list[Rule]]:
    config = load_config(Path(), Path(options["config"]) if options["config"] else None)
    return config, all_rules(config, [Path(folder) for folder in options["policies"]])


def request_of(options: dict[str, Any], progress: Progress | None) -> Request:
    mappings: dict[str, Any] = {name: dict(options[name]) for name in ("variables", "terragrunt_env")}
    return Request(**options | mappings, progress=progress)


def run_analysis(**options: Any) -> Analysis:
    with progress_bar() as progress:
        return analyse(request_of(options, progress))


def run_check(**options: Any) -> Result:
    with progress_bar() as progress:
        return check(request_of(options, progress))
