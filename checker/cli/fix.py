"""`hopcheck fix`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from checker.cli import console
from checker.cli.options import REPEATED, add_filters, add_inputs, run_analysis
from checker.cli.parser import Parser
from checker.common.caching import grouped
from checker.common.strategies import MODULE_UPGRADE, STRATEGIES
from checker.common.words import listed
from checker.engine.patching.cases import SubjectKey
from checker.engine.patching.diffs import Diff
from checker.engine.patching.left_out import SkippedSubject
from checker.engine.patching.repair import FixOutcome, Selection, repair
from checker.engine.patching.upgrade import upgrade
from checker.engine.reporting.failures import problems_of
from checker.engine.reporting.secrets import Secrets
from checker.fleet import by_advice
from checker.graph import InputError
from checker.reports.page import Page

_DETAILS = """\
Each fix is checked before it is offered. Standard error says which nodes it
replaces or rolls."""


def declare(hopcheck: Parser) -> None:
    parser = hopcheck.add_command("fix [PATH]...", fix, "Print a patch for `git apply`, or edit the files.", _DETAILS)
    add_inputs(parser)
    add_filters(parser)
    add = parser.add_argument
    add(
        "--strategy",
        choices=[*STRATEGIES, MODULE_UPGRADE],
        metavar="NAME",
        help="Apply only this strategy, to every finding that offers it: %(choices)s. "
        "identity and close also work on open nodes.",
    )
    add("--rule", **REPEATED, dest="rules", metavar="RULE", help="Fix only the findings of this rule.")
    add("--address", **REPEATED, dest="addresses", metavar="ADDRESS", help="Fix only this address; * is any text.")
    add("--write", action="store_true", help="Edit the files, in place of printing a patch.")


def fix(strategy: str | None, rules: Sequence[str], addresses: Sequence[str], write: bool, **options: Any) -> int:
    analysis = run_analysis(**options)
    secrets = Secrets(analysis)
    if any(problem.is_about_a_flag for problem in analysis.problems):
        console.report_problems(secrets.shown(problems_of(analysis.problems)))
        console.tell("nothing was fixed, because an input that you named could not be used")
        return 2
    selection = Selection(strategy=strategy, rules=rules, addresses=addresses)
    done = upgrade(analysis, selection) if strategy == MODULE_UPGRADE else repair(analysis, selection)
    if write:
        done.write()
    else:
        _print(done.diff())
    several_roots = len({each.place.root for each in done.handled} | {each.place.root for each in done.left_out}) > 1
    page = Page(console.width())
    _write_outcomes(page, secrets.shown(done.handled), "fixed" if write else "fixes", several_roots=several_roots)
    _write_left_out(page, secrets.shown(done.left_out), several_roots=several_roots)
    print(page.text(), end="", file=sys.stderr)
    if write and done.changes:
        console.tell(f"edited {', '.join(sorted(source.name for source in done.changes))}")
    elif not (done.handled or done.left_out or analysis.problems):
        console.tell("nothing to fix")
    return console.report_problems(secrets.shown(problems_of(analysis.problems)))


def _print(diff: Diff) -> None:
    if diff.why_not_printable:
        raise InputError("", f"the patch cannot be printed: {diff.why_not_printable}", hint="--write makes the edit")
    console.emit(diff.patch.encode(errors="surrogateescape"))
    if diff.masked != diff.patch:
        console.tell("note: the patch repeats text that may be secret, so keep it out of logs, or use --write")


def _write_outcomes(page: Page, handled: Sequence[FixOutcome], verb: str, *, several_roots: bool) -> None:
    """Findings with the same outcome share one explanation."""
    groups = grouped(((entry.rule, *_paragraphs(entry)), entry) for entry in handled)
    for (rule, *paragraphs), entries in groups.items():
        for entry in entries:
            place = _named(entry.place, several_roots=several_roots)
            outcome = "left" if not entry.is_fixed else f"partly {verb}" if entry.is_partial else verb
            page.line(f"{outcome} {rule}: {place}")
        for paragraph in paragraphs:
            page.paragraph(("  ", ""), paragraph)
        first = entries[0]
        if first.fix and first.fix.snippet and not first.is_fixed:
            for line in first.fix.snippet.splitlines():
                page.line(f"    {line}".rstrip())
            if any(entry.fix and entry.fix.snippet != first.fix.snippet for entry in entries):
                page.paragraph(("  ", ""), "That edit is for the first of these. Pass --address to see another's.")


def _write_left_out(page: Page, entries: Sequence[SkippedSubject], *, several_roots: bool) -> None:
    places = grouped(((entry.reason, entry.obstacles), entry.place) for entry in entries)
    for (reason, obstacles), alike in places.items():
        for place in alike:
            page.line(f"left {_named(place, several_roots=several_roots)}")
        first, *points = reason.split("\n")
        page.paragraph(("  ", ""), first)
        for point in points:
            page.paragraph(("  ─ ", ""), point)
        for advice, texts in by_advice(obstacles).items():
            for text in texts:
                page.paragraph(("  ─ ", ""), text)
            page.paragraph(("    → ", ""), advice)


def _named(place: SubjectKey, *, several_roots: bool) -> str:
    where = f" in {place.root}" if several_roots and place.root != "." else ""
    return f"{place.address}{where} ({place.environment})" if place.environment else f"{place.address}{where}"


def _paragraphs(entry: FixOutcome) -> tuple[str, ...]:
    fix = entry.fix
    if fix is None:
        ways = listed((f"--strategy {name}" for name in entry.strategies), "or")
        return (f"{entry.why_no_default.removesuffix('.')}: pass {ways}.",)
    title = fix.title[0].upper() + fix.title[1:]
    if not entry.is_fixed and not fix.snippet:
        return (f"There is no patch: {fix.no_patch_reason}.",)
    if not entry.is_fixed:
        return (f"There is no patch: {fix.no_patch_reason}.", f"{title} by hand:")
    return (f"{title}{f'; this {fix.impact}' if fix.impact else ''}.", *fix.costs)
