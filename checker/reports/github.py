"""Annotations and the step summary of GitHub Actions."""

from __future__ import annotations

import os
from pathlib import Path

from msgspec.structs import replace

from checker.graph import InputError
from checker.reports import markdown, summary
from checker.reports.diagnostics import Diagnostic, finding_diagnostic, incomplete_diagnostic, incomplete_diagnostics
from checker.reports.groups import by_line, unchecked_by_reason
from checker.reports.names import full_name, name_of
from checker.reports.paths import from_repository_root
from checker.reports.text import clipped, one_line, printable
from checker.result import SEVERITIES, Location, Result

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_MOST_OF_A_LEVEL = 10  # the runner keeps no more from one step
_LONGEST_MESSAGE = 4096
_SUMMARY_BYTES = 1 << 20  # a larger summary is dropped whole


def render(result: Result) -> str:
    result = from_repository_root(result)
    items = _one_for_each_line(result)
    lines = []
    for severity in SEVERITIES:
        of_level = [item for item in items if item.severity == severity]
        lines += [_annotation(item) for item in of_level[:_MOST_OF_A_LEVEL]]
        lines += [_plain(f"{severity}: {item.location}: {item.headline}") for item in of_level[_MOST_OF_A_LEVEL:]]
    lines += [_plain(f"removed: {name_of(result, node)}") for node in result.removed]
    for reason, names in unchecked_by_reason(result, summary.listed_unchecked(result)).items():
        lines += [_plain(f"unchecked: {name}: {reason}") for name in names]
    lines += [_plain(f"not compared: {text}") for text in summary.without_before(result)]
    lines.append(_plain(summary.verdict_and_coverage(result)))
    return "\n".join(lines) + "\n"


def append_step_summary(result: Result) -> None:
    """Add the Markdown report to the summary of the running step. Outside GitHub Actions this does nothing."""
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    try:
        with Path(name).open("ab") as file:
            room = _SUMMARY_BYTES - file.tell() - 1
            report = markdown.render(result, limit=room).encode()
            if len(report) <= room:
                file.write(b"\n" + report)
    except OSError as error:
        raise InputError(name, f"the step summary cannot be written: {error.strerror}") from None


def _one_for_each_line(result: Result) -> list[Diagnostic]:
    """The runner keeps few annotations, so the instances and environments of one block share one."""
    items = incomplete_diagnostics(result)
    if summary.serious_gaps(result) and not items:
        gap = incomplete_diagnostic(f"{summary.verdict(result)}. The summary has the reasons.", Location(".", 1))
        items.append(replace(gap, severity="warning"))
    for first, *others in by_line(result.findings):
        item = finding_diagnostic(result, first.finding, first.environments)
        if others:
            names = (full_name(result, "", place.finding.address, place.environments) for place in others)
            item = replace(item, details=(*item.details, one_line(f"Also: {', '.join(names)}")))
        items.append(item)
    return items


def _annotation(diagnostic: Diagnostic) -> str:
    location = diagnostic.location
    properties = {"file": location.file, "line": str(location.line), "endLine": str(location.line)}
    if location.file == ".":
        properties = {}
    properties["title"] = f"hopcheck: {diagnostic.rule}"
    written = ",".join(
        f"{name}={_escaped(printable(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    message = clipped(printable(diagnostic.text), _LONGEST_MESSAGE)
    return f"::{_LEVELS[diagnostic.severity]} {written}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")


def _plain(text: str) -> str:
    return printable(one_line(text))
