"""`hopcheck test`."""

from __future__ import annotations

import os
from pathlib import Path

from checker.cli import console
from checker.cli.parser import Parser
from checker.common.words import count
from checker.config import FILE_NAME, Config, load_config
from checker.engine.analysis import Analysis
from checker.engine.loading.inputs import nothing_found
from checker.engine.reporting.failures import problems_of
from checker.engine.reporting.filtering import filtered
from checker.engine.request import Request
from checker.engine.run import analyse_with
from checker.graph import InputError
from checker.graph.span import display_path
from checker.inputs.files import absolute, real
from checker.policy import Rule, all_rules
from checker.policy.cases import PolicyCase, find_cases
from checker.reports.page import Page
from checker.reports.text import one_line

_COLORS = {"ok": "green", "FAIL": "red", "ERROR": "red"}
_DETAILS = """\
A case is a folder of inputs with an expect.yaml that lists every finding.
A missing or an extra finding exits 1."""


def declare(hopcheck: Parser) -> None:
    summary = "Test a folder of policies against the cases in DIR/tests."
    parser = hopcheck.add_command("test DIR", test, summary, _DETAILS)
    parser.add_argument("folder", type=Path, metavar="DIR", help="The folder of policies.")


def test(folder: Path) -> int:
    # A case has no base revision, so nothing in it can weaken the check.
    untested = {rule.id for rule in _rules_in(folder, Config()) if "weakenings" not in rule.sections}
    outcomes = []
    for case in find_cases(folder):
        outcome, details = _outcome(case, folder)
        outcomes.append(outcome)
        untested -= {expected.rule for expected in case.expect.findings}
        page = Page(console.width())
        page.line((f"{outcome:5}", _COLORS[outcome]), " ", one_line(display_path(case.folder)))
        console.show(page)
        console.emit("".join(f"      {one_line(detail)}\n" for detail in details))
    if untested:
        console.emit(f"\nNo case expects a finding from: {', '.join(sorted(untested))}\n")
    console.emit(f"\n{outcomes.count('ok')} of {count(len(outcomes), 'case')} passed\n")
    return 2 if "ERROR" in outcomes else 1 if "FAIL" in outcomes else 0


def _rules_in(folder: Path, config: Config) -> list[Rule]:
    """The folder may be a checkout's copy of the built-in rules, tested with an installed hopcheck."""
    top = real(folder)
    return [rule for rule in all_rules(config, [folder], shadowing=True) if real(rule.path.parent).is_relative_to(top)]


def _outcome(case: PolicyCase, folder: Path) -> tuple[str, list[str]]:
    try:
        analysis = _analyse(case, folder)
        problems, faults = analysis.problems, list(case.faults(filtered(analysis).kept))
    except InputError as error:
        problems = [error]
    if problems:
        console.report_problems(problems_of(problems))
        return "ERROR", []
    return "FAIL" if faults else "ok", faults + [
        f"unchecked: {gap.address}: {gap.reason}" for gap in analysis.unchecked
    ]


def _analyse(case: PolicyCase, folder: Path) -> Analysis:
    """Neither the repository's configuration nor the shell's workspace may change what a case gives."""
    own_config = case.folder / FILE_NAME
    config = load_config(case.folder, own_config) if os.path.lexists(own_config) else Config()
    rules = case.rules(_rules_in(absolute(folder), config))
    analysis = analyse_with(Request(paths=case.paths, workspace="default"), config, rules)
    if analysis.is_empty and not analysis.inputs.log.problems:
        hint = "to check a plan, name it in expect.yaml: `check: [plan.json]`"
        raise InputError(display_path(case.folder), nothing_found(()).cause, hint=hint)
    return analysis
