"""A tree of reasons, for a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from checker.reports.page import Page
from checker.reports.text import one_line
from checker.result import Reason


def write_reasons(page: Page, reasons: Sequence[Reason]) -> None:
    for reason in reasons:
        page.gap()
        page.line((one_line(reason.text), "bold"))
        _write_branches(page, reason.children, "")


def _write_branches(page: Page, reasons: Sequence[Reason], indent: str) -> None:
    for number, reason in enumerate(reasons, 1):
        branch, below = ("└── ", "    ") if number == len(reasons) else ("├── ", "│   ")
        text = f"{reason.text} ({reason.location})" if reason.location else reason.text
        page.paragraph((indent + branch, "dim"), text, hang=(indent + below, "dim"))
        _write_branches(page, reason.children, indent + below)
