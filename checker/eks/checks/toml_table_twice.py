"""Bottlerocket settings that open a table twice, which is not TOML."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator

from checker.common.patterns import regex
from checker.eks.bootstrap.start import Start, faults_in_user_data
from checker.eks.faults import Cure, Fault, node_check
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import HOLE, Span

_TWICE = regex(r"Cannot declare .* twice \(at line (\d+)")
_HEADING = regex(r"(?m)^[ \t]*(\[.*\])")


@node_check("template_conflict", "Bottlerocket's TOML has a table twice.")
def toml_table_twice(verdict: Verdict, assessment: Assessment) -> list[Fault]:
    return faults_in_user_data(verdict.node, assessment, _faults)


def _faults(start: Start) -> Iterator[Fault]:
    text = start.user_data.text
    if start.user_data.format != "toml" or start.boot.family not in ("Bottlerocket", None):
        return
    line = _line_of_second_heading(text.string)
    headings = list(_HEADING.finditer("\n".join(text.string.split("\n")[:line])))
    if not headings or HOLE in headings[-1][1]:
        return
    second = headings[-1]
    table = second[1] if re.fullmatch(r"\[settings[a-z.-]*\]", second[1]) and not text.whole.sensitive else "a table"
    span = start.place(text, *second.span(1))
    follows_first = len(headings) > 1 and headings[-2][1] == second[1]
    yield Fault(
        severity="error",
        summary=f"Bottlerocket's settings open {table} twice, which is not valid TOML",
        span=span,
        caption="drop this heading" if follows_first else "move these settings under the first heading",
        symptoms=(symptom_text("invalid-toml"),),
        cure=_without(span) if follows_first and span and span.text == second[1] else None,
    )


def _line_of_second_heading(text: str) -> int:
    """0 if there is none. An unknown piece is left out where it starts a line, and is a word elsewhere."""
    try:
        tomllib.loads(re.sub(rf"(?m)^[ \t]*{HOLE}.*", "", text).replace(HOLE, "0") + "\n")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        if found := _TWICE.match(str(error)):
            return int(found[1])
    return 0


def _without(heading: Span) -> Cure | None:
    file = heading.file
    line = Span(file, file.line_start(heading.start), file.line_end(heading.start))
    is_alone = line.text.strip() == heading.text
    return Cure(title=f"drop the second {heading.text}", text=line, value="", rolls_nodes=True) if is_alone else None
