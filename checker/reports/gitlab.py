"""GitLab's Code Quality report."""

from __future__ import annotations

from checker.reports.diagnostics import change_diagnostics, diagnostics
from checker.reports.json import dump
from checker.reports.paths import from_repository_root
from checker.result import Result

_SEVERITIES = {"error": "critical", "warning": "minor", "note": "info"}


def render(result: Result) -> str:
    result = from_repository_root(result)
    return dump(
        [
            {
                "description": diagnostic.headline,
                "check_name": diagnostic.rule,
                "fingerprint": diagnostic.fingerprint,
                "severity": _SEVERITIES[diagnostic.severity],
                "location": {"path": diagnostic.location.file, "lines": {"begin": diagnostic.location.line}},
                "content": {"body": diagnostic.text},
            }
            for diagnostic in (*change_diagnostics(result), *diagnostics(result))
        ]
    )
