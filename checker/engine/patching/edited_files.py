"""The text that suggestions are placed in, so that no report has to read a checked file itself."""

from __future__ import annotations

from collections.abc import Iterable

from checker.engine.reporting.secrets import Secrets
from checker.inputs.files import Files, absolute
from checker.result import Fix


def edited_files(fixes: Iterable[Fix], files: Files, secrets: Secrets) -> dict[str, tuple[str | None, ...]]:
    """The lines of each file that a preferred fix edits, with None for those that may hold a secret."""
    names = {files.real(absolute(edit.file)): edit.file for fix in fixes if fix.preferred for edit in fix.replacements}
    if not names:
        return {}
    found = {}
    for source in files.sources():
        if name := names.get(files.real(source.path)):
            withheld = secrets.lines(source)
            lines = source.text.replace("\r\n", "\n").removesuffix("\n").split("\n")
            found[name] = tuple(None if number in withheld else line for number, line in enumerate(lines, 1))
    return found
