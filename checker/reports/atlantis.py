"""Text for Atlantis, which shows it inside a `diff` fence and reads the verdict from its words."""

from __future__ import annotations

import re

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.common.words import count
from checker.reports import sentences, summary
from checker.reports.diagnostics import incomplete_diagnostics
from checker.reports.page import Page
from checker.reports.paths import from_repository_root
from checker.reports.terminal import write_details
from checker.reports.text import one_line
from checker.result import Fix, Result

_WIDTH = 100
_MOST_NAMES = 20
_MOST_BYTES = 30_000  # Bitbucket Server, the strictest host, splits comments at 32,768
_BLOCKING_WORD = regex("(?i)(fa)(il)")  # up to Atlantis 0.38, these letters block even inside a word


def render(result: Result) -> str:
    result = from_repository_root(result)
    if failures := len(incomplete_diagnostics(result)) + len(result.blocking):
        return _report(result, f"FAIL hopcheck: {count(failures, 'failure')}")
    findings = tuple(
        replace(finding, fixes=tuple(map(_without_blocking_code, finding.fixes))) for finding in result.findings
    )
    verdict = "UNCHECKED hopcheck: some nodes may have been missed" if summary.serious_gaps(result) else "PASS hopcheck"
    report, breaks = _BLOCKING_WORD.subn(r"\1·\2", _report(replace(result, findings=findings), verdict))
    return report + ("A dot (·) was put into each word that Atlantis would take for a verdict.\n" if breaks else "")


def _without_blocking_code(fix: Fix) -> Fix:
    """A dot inside a patch would break it, so a patch that contains the blocking word is left out."""
    if _BLOCKING_WORD.search(fix.diff or fix.snippet or ""):
        return replace(fix, patch=None, masked_patch=None, snippet=None, no_patch_reason=None)
    return fix


def _report(result: Result, verdict: str) -> str:
    page = Page(_WIDTH)
    page.line(verdict)
    page.line(one_line(summary.verdict_and_coverage(result)))
    for problem in result.problems:
        page.gap()
        page.paragraph(("problem: ", ""), sentences.problem_text(problem), hang=("  ", ""))
    # The fence colours a line that starts with + or -.
    write_details(page, result, patch_indent="", most_names=_MOST_NAMES)
    report = re.sub("`{3,}", lambda run: "\\`" * len(run[0]), page.text())
    if len(encoded := report.encode()) <= _MOST_BYTES:
        return report
    kept = encoded[:_MOST_BYTES].decode(errors="ignore")
    # Cut at a blank line. A patch has none, so it is never shown in part.
    kept = kept.rpartition("\n\n")[0] or verdict
    return f"{kept}\n\nThe rest is too long for a comment. Run hopcheck check to see it all.\n"
