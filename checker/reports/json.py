"""The report for programs. `docs/schemas/report.schema.json` describes it."""

from __future__ import annotations

import json
import re
from typing import Any

from msgspec import to_builtins
from msgspec.structs import asdict

from checker.result import SEVERITIES, Result
from checker.version import __version__

SCHEMA_VERSION = 1
_STATUSES = ("passed", "failed", "incomplete")


def render(result: Result) -> str:
    fields = asdict(result)
    del fields["rules"], fields["edited_files"]
    counts = {severity: sum(finding.severity == severity for finding in result.findings) for severity in SEVERITIES}
    head = {"schema_version": SCHEMA_VERSION, "version": __version__, "status": _STATUSES[result.exit_code]}
    return dump({**head, "counts": counts, **fields})


def dump(document: Any) -> str:
    """JSON in ASCII that is as safe in a CI log as in a file, and reads back unchanged."""
    text = json.dumps(to_builtins(document), indent=2, ensure_ascii=False)
    if not text.isascii() or "\x7f" in text:
        text = re.sub(r"[^\x00-\x7e]", _escape, text)
    return text.replace("##", "#\\u0023") + "\n"


def _escape(match: re.Match[str]) -> str:
    """A lone surrogate comes from a byte that was not UTF-8, and strict parsers refuse it."""
    return json.dumps("\ufffd" if "\ud800" <= match[0] <= "\udfff" else match[0])[1:-1]
