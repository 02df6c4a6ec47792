"""`hopcheck rules`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from checker.cli import console
from checker.config import load_config
from checker.policy import all_rules
from checker.policy.pages import severity_phrase
from checker.reports.page import Page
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
    page = Page(console.width())
    for rule in found:
        severity = (severity_phrase(rule), _COLORS[rule.severity]) if rule.enabled else "off"
        page.line((rule.id.ljust(id_width), "bold"), "  ", severity)
        page.paragraph(("  ", ""), rule.title)
    page.gap()
    page.line("`hopcheck explain RULE` prints a rule's page.")
    console.show(page)
