"""reviewdog's diagnostic format."""

from __future__ import annotations

from typing import Any

from checker.reports.diagnostics import Diagnostic, change_diagnostics, diagnostics
from checker.reports.json import dump
from checker.reports.markup import prose
from checker.reports.paths import from_repository_root
from checker.reports.suggestions import Suggestion, suggestions
from checker.result import Result

_SEVERITIES = {"error": "ERROR", "warning": "WARNING", "note": "INFO"}


def render(result: Result) -> str:
    rooted = from_repository_root(result)
    items = [*change_diagnostics(rooted), *diagnostics(rooted)]
    before_findings = len(items) - len(result.findings)
    suggested = suggestions(result)
    entries = [_entry(item, suggested.get(index)) for index, item in enumerate(items, -before_findings)]
    return dump({"source": {"name": "hopcheck"}, "diagnostics": entries})


def _entry(diagnostic: Diagnostic, suggestion: Suggestion | None) -> dict[str, Any]:
    location = diagnostic.location
    # reviewdog posts the message as Markdown.
    message = "\n".join((prose(diagnostic.headline), *(f"- {prose(line)}" for line in diagnostic.details)))
    entry: dict[str, Any] = {
        "message": message,
        "severity": _SEVERITIES[diagnostic.severity],
        "code": {"value": diagnostic.rule},
        "location": {"path": location.file, "range": _lines(location.line, location.line)},
    }
    if suggestion and suggestion.path == location.file:  # a suggestion has no path of its own
        lines = _lines(suggestion.start_line, suggestion.end_line)
        entry["suggestions"] = [{"range": lines, "text": "\n".join(suggestion.lines)}]
    return entry


def _lines(start: int, end: int) -> dict[str, Any]:
    return {"start": {"line": start}, "end": {"line": end}}
