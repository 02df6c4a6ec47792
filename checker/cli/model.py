"""`hopcheck model`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from checker.cli import console
from checker.cli.options import input_options, run_analysis
from checker.engine.reporting.failures import problems_of
from checker.engine.reporting.results import selected_model
from checker.engine.reporting.secrets import Secrets
from checker.policy.disclosure import as_json
from checker.policy.query import Hit
from checker.reports.json import dump
from checker.reports.text import one_line


@click.command()
@input_options
@click.option("--type", "types", multiple=True, metavar="TYPE", help="Also show the resources of this Terraform type.")
def model(types: Sequence[str], **options: Any) -> None:
    """Print the model that rules see, as JSON. Secrets are withheld."""
    analysis = run_analysis(**options)
    sections = {
        section: [as_json(Hit(subject.facts)) for subject in subjects]
        for section, subjects in selected_model(analysis, types).items()
    }
    secrets = Secrets(analysis)
    console.emit(dump(secrets.shown(sections)))
    for gap in dict.fromkeys(secrets.shown(list(analysis.unchecked))):
        console.tell(one_line(f"unchecked: {gap.address} in {gap.root}: {gap.reason}"))
    console.fail_on_problems(secrets.shown(problems_of(analysis.problems)))
