"""`hopcheck rules`."""

from __future__ import annotations

from typing import Any

from checker.cli import console
from checker.cli.options import add_configuration, configured_rules
from checker.cli.parser import Parser
from checker.policy.rule import severity_phrase
from checker.reports.page import Page
from checker.result import SEVERITIES

_COLORS = {"error": "red", "warning": "yellow", "note": "cyan"}


def declare(hopcheck: Parser) -> None:
    summary = "List the rules, built-in and your own."
    add_configuration(hopcheck.add_command("rules", rules, summary, "Each is shown as it is configured here."))


def rules(**options: Any) -> int:
    _, found = configured_rules(options)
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
    return 0
