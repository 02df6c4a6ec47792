"""`hopcheck explain`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from checker.cli import console
from checker.cli.options import input_options, run_analysis
from checker.config import load_config
from checker.config.validation import nearest
from checker.engine.failures import problems_of
from checker.graph import InputError
from checker.policy import all_rules
from checker.policy.pages import rule_page


def _rule_ids(ctx: click.Context, param: click.Parameter, start: str) -> list[CompletionItem]:
    try:
        rules = all_rules(load_config(Path()))
    except InputError:
        return []
    return [CompletionItem(rule.id, help=rule.title) for rule in rules if rule.id.startswith(start)]


@click.command(short_help="Print a rule's page, or the reasons behind a verdict.")
@click.argument("topic", metavar="RULE|ADDRESS", shell_complete=_rule_ids)
@input_options
@click.pass_context
def explain(ctx: click.Context, /, topic: str, **options: Any) -> None:
    """Print a rule's page, or the reasons behind the verdict on a node source or workload."""
    from checker.engine import explanations
    from checker.engine.secrets import Secrets
    from checker.reports.reasons import render_reasons

    config = load_config(Path(), Path(options["config"]) if options["config"] else None)
    rules = {rule.id: rule for rule in all_rules(config, [Path(folder) for folder in options["policies"]])}
    if topic in rules:
        console.emit(rule_page(rules[topic]))
        return
    if not set(topic) & set("./*"):
        raise InputError(topic, "no rule has this id", hint=f"did you mean {nearest(topic, rules, cutoff=0)}?")
    analysis = run_analysis(**options)
    secrets = Secrets(analysis)
    reasons = secrets.shown(explanations.explain(analysis, topic))
    console.emit(render_reasons(reasons, color=console.wants_color(), width=console.width()))
    console.report_problems(secrets.shown(problems_of(analysis.problems)))
    if analysis.problems:
        ctx.exit(2)
    if not reasons:
        guess = nearest(topic, secrets.shown(explanations.addresses(analysis)), cutoff=0.5)
        hint = f"did you mean {guess}?" if guess else "`hopcheck nodes` lists the addresses"
        raise InputError(topic, "no node source or workload has this address", hint=hint)
