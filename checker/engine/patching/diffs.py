"""A fix's changes as text: the patch that git applies, and what a report may show of it."""

from __future__ import annotations

from msgspec import Struct

from checker.common.patterns import regex
from checker.edits.changes import Changes, Hunk
from checker.edits.patches import Row, Section, patch_of, replacements_of, sections_of
from checker.engine.reporting.secrets import Secrets
from checker.graph import SourceFile
from checker.result import Replacement

_NOT_UTF8 = regex("[\udc80-\udcff]")


class Diff(Struct, frozen=True, kw_only=True):
    patch: str
    """It holds the lines that git needs, whatever is in them."""
    masked: str
    """The same with possible secrets masked. It equals `patch` when that is safe in a report."""
    replacements: tuple[Replacement, ...]
    """Empty unless they are all safe in a report."""
    why_not_printable: str
    """Why not even `hopcheck fix` prints the patch, so that only `--write` makes the change."""

    @property
    def why_not_in_reports(self) -> str:
        if self.why_not_printable:
            return f"{self.why_not_printable}; --write makes the edit"
        if self.masked != self.patch:
            return "it repeats text that may be secret, so only `hopcheck fix` prints it whole"
        if _NOT_UTF8.search(self.patch):
            return "its lines are not UTF-8; `hopcheck fix` prints them as they are"
        return ""


def diff_of(changes: Changes, secrets: Secrets) -> Diff:
    diffs = [_of_file(source, changes[source], secrets) for source in sorted(changes, key=lambda source: source.path)]
    has_replacements = all(diff.replacements for diff in diffs)
    return Diff(
        patch="".join(diff.patch for diff in diffs),
        masked="".join(diff.masked for diff in diffs),
        replacements=tuple(each for diff in diffs for each in diff.replacements) if has_replacements else (),
        why_not_printable=next((diff.why_not_printable for diff in diffs if diff.why_not_printable), ""),
    )


def _of_file(source: SourceFile, hunks: list[Hunk], secrets: Secrets) -> Diff:
    sections = sections_of(source, hunks, lambda number: secrets.is_plain_structure(source, number))
    additions = list(secrets.shown_additions(source, hunks))
    added = (line for lines in additions for line in lines)

    def masked(row: Row) -> Row:
        return row._replace(text=next(added) if row.sign == "+" else secrets.shown_line(source, row.number))

    replacements = []
    if source.encoding == "utf-8" and additions == [list(hunk.new) for hunk in hunks]:
        replacements = replacements_of(source, hunks, lambda number: not secrets.has_mask(source, number))
    return Diff(
        patch=patch_of(source, sections),
        masked=patch_of(source, [Section(start, list(map(masked, rows))) for start, rows in sections]),
        replacements=() if any(_NOT_UTF8.search(each.text) for each in replacements) else tuple(replacements),
        why_not_printable=_why_not_printable(source, sections, secrets),
    )


def _why_not_printable(source: SourceFile, sections: list[Section], secrets: Secrets) -> str:
    if source.encoding != "utf-8":
        return f"git cannot patch {source.name}, which is {source.encoding.upper()}"
    for row in (row for section in sections for row in section.rows):
        if secrets.holds_sensitive_value(row.text) if row.sign == "+" else secrets.is_sensitive(source, row.number):
            return f"it would print the value of a sensitive variable in {source.name}"
    return ""
