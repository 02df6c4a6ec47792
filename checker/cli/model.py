"""`hopcheck model`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from checker.cli import console
from checker.cli.options import REPEATED, add_inputs, run_analysis
from checker.cli.parser import Parser
from checker.engine.reporting.failures import problems_of
from checker.engine.reporting.results import selected_model
from checker.engine.reporting.secrets import Secrets
from checker.policy.disclosure import as_json
from checker.policy.query import Hit
from checker.reports.json import dump
from checker.reports.text import one_line


def declare(hopcheck: Parser) -> None:
    summary = "Print the model that rules see, as JSON."
    parser = hopcheck.add_command("model [PATH]...", model, summary, "Secrets are withheld.")
    add_inputs(parser)
    parser.add_argument(
        "--type", **REPEATED, dest="types", metavar="TYPE", help="Also show the resources of this Terraform type."
    )


def model(types: Sequence[str], **options: Any) -> int:
    analysis = run_analysis(**options)
    sections = {
        section: [as_json(Hit(subject.facts)) for subject in subjects]
        for section, subjects in selected_model(analysis, types).items()
    }
    secrets = Secrets(analysis)
    console.emit(dump(secrets.shown(sections)))
    for gap in dict.fromkeys(secrets.shown(list(analysis.unchecked))):
        console.tell(one_line(f"unchecked: {gap.address} in {gap.root}: {gap.reason}"))
    return console.report_problems(secrets.shown(problems_of(analysis.problems)))
