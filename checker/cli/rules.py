"""`hopcheck rules`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

import click

from checker.cli import console
from checker.config import load_config
from checker.policy import Rule, all_rules
from checker.policy.pages import severity_phrase
from checker.reports.text import printable
from checker.result import SEVERITIES

_PATH = click.Path(readable=False, path_type=Path)
_COLORS = {"error": "red", "warning": "yellow", "note": "cyan"}


@click.command(short_help="List the rules, built-in and your own.")
@click.option("--config", type=_PATH, metavar="FILE", help="Use this in place of the nearest hopcheck.toml.")
@click.option("--policies", multiple=True, type=_PATH, metavar="DIR", help="A folder of your own policies.")
def rules(config: Path | None, policies: Sequence[Path]) -> None:
    """List the rules, built-in and your own, as they are configured here."""
    found = all_rules(load_config(Path(), config), policies)
    found.sort(key=lambda rule: (not rule.built_in, not rule.enabled, SEVERITIES.index(rule.severity), rule.id))
    id_width = max(len(rule.id) for rule in found)
    text = "".join(_entry(rule, id_width) for rule in found) + "\n`hopcheck explain RULE` prints a rule's page.\n"
    console.emit(text if console.wants_color() else click.unstyle(text))


def _entry(rule: Rule, id_width: int) -> str:
    severity = click.style(severity_phrase(rule), _COLORS[rule.severity]) if rule.enabled else "off"
    title = fill(printable(rule.title), console.width(), initial_indent="  ", subsequent_indent="  ")
    return f"{click.style(rule.id.ljust(id_width), bold=True)}  {severity}\n{title}\n"
