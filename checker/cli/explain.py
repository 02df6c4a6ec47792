"""`hopcheck explain`."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from checker.cli import console
from checker.cli.options import add_inputs, configured_rules, run_analysis
from checker.cli.parser import Parser
from checker.common.words import nearest
from checker.config import load_config
from checker.engine.commands import explanations
from checker.engine.commands.troubleshooting import Diagnosis, diagnose
from checker.engine.reporting.failures import problems_of
from checker.engine.reporting.secrets import Secrets
from checker.graph import InputError
from checker.inputs.files import decode
from checker.policy import all_rules
from checker.policy.rule import rule_page
from checker.reports.page import Page
from checker.reports.reasons import write_reasons

_ONE_NAME = re.compile(r'(?:[^\s={"]|"[^"]*"(?=\]))+')
"""A rule id or an address, which has spaces only within a key. Other text may be secret, so it is not printed."""
_UNKNOWN_ERROR = (
    "it knows errors about IMDS and credentials, nodes that do not join, and versions that do not fit. "
    "Give it the whole log (`kubectl logs POD | hopcheck explain -`), describe what you see "
    '(`hopcheck explain "pods Pending"`), or run `hopcheck check` on the Terraform'
)
_EXAMPLES = """\
  hopcheck explain imds-workload-breaks
  hopcheck explain aws_eks_node_group.general
  hopcheck explain prod-use1/general
  hopcheck explain "no EC2 IMDS role found"
  kubectl logs POD | hopcheck explain -"""


def declare(hopcheck: Parser) -> None:
    summary = "Explain a rule, a verdict, or an error from a log."
    parser = hopcheck.add_command("explain TOPIC [PATH]...", explain, summary, _EXAMPLES)
    topic = parser.add_argument("topic", metavar="TOPIC", help="A rule's id, an address, or an error.")
    topic.completer = _rule_titles  # type: ignore[attr-defined]  # argcomplete looks for this name
    add_inputs(parser)


def _rule_titles(**context: object) -> dict[str, str]:
    try:
        return {rule.id: rule.title for rule in all_rules(load_config(Path()))}
    except InputError:
        return {}


def explain(topic: str, **options: Any) -> int:
    config, found = configured_rules(options)
    rules = {rule.id: rule for rule in found}
    if topic in rules:
        console.emit(rule_page(rules[topic]))
        return 0
    is_name = topic != "-" and _ONE_NAME.fullmatch(topic)
    is_address = is_name and set(topic) & set("./*")
    diagnoses = [] if is_address and "[" in topic else diagnose(_pasted(topic, options["paths"]), config)
    # An exception's dotted name looks like an address.
    if any(each.is_likely or not is_address for each in diagnoses):
        console.show(_diagnoses_page(diagnoses))
        return 0
    if not is_address:
        if is_name and not options["paths"]:
            raise InputError(topic, "no rule has this id", hint=f"did you mean {nearest(topic, rules, cutoff=0)}?")
        raise InputError("", "this holds no error that hopcheck knows", hint=_UNKNOWN_ERROR)
    analysis = run_analysis(**options)
    secrets = Secrets(analysis)
    reasons = secrets.shown(explanations.explain(analysis, topic))
    page = Page(console.width())
    write_reasons(page, reasons)
    console.show(page)
    if not (reasons or analysis.problems):
        guess = nearest(topic, secrets.shown(explanations.addresses(analysis)), cutoff=0.5)
        hint = f"did you mean {guess}?" if guess else "`hopcheck nodes` lists the addresses"
        raise InputError(topic, "no node source or workload has this address", hint=hint)
    return console.report_problems(secrets.shown(problems_of(analysis.problems)))


def _pasted(first: str, others: Sequence[str]) -> str:
    """Without quotes around it, a line arrives as several arguments."""
    return decode(Path("-"), sys.stdin.buffer.read()).text if first == "-" else " ".join((first, *others))


def _diagnoses_page(diagnoses: Sequence[Diagnosis]) -> Page:
    page = Page(console.width())
    for each in diagnoses:
        problem = each.problem
        page.gap()
        page.paragraph((f"{'likely' if each.is_likely else 'possible'} cause: ", "bold yellow"), problem.title, "bold")
        source = f", from {' or '.join(each.workloads)}" if each.workloads else ""
        page.paragraph(("  matches: ", "cyan"), each.phrase + source)
        page.paragraph(("  why:     ", "cyan"), problem.cause)
        page.line(("  confirm:", "cyan"))
        for command in problem.confirm:
            page.line(f"    {command}")
        if problem.remedy:
            page.paragraph(("  remedy:  ", "cyan"), problem.remedy)
        page.paragraph(("  rules:   ", "cyan"), ", ".join(problem.rules))
    page.gap()
    page.line("`hopcheck check` finds the line at fault, and `hopcheck explain RULE` has more.")
    return page
