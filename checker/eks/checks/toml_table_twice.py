"""Bottlerocket settings that open a table twice, which is not TOML."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from checker.common.patterns import regex
from checker.eks.checks import node_check
from checker.eks.faults import Cure, Fault
from checker.eks.startups import faults_in_user_data
from checker.eks.symptoms import symptom_text
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import HOLE, Span

if TYPE_CHECKING:
    from checker.eks.bootstrap.start import NodeStartup

_TWICE = regex(r"Cannot declare .* twice \(at line (\d+)")


@node_check("template_conflict", "Bottlerocket's TOML has a table twice.")
def toml_table_twice(verdict: Verdict, assessment: Assessment) -> list[Fault]:
    return faults_in_user_data(verdict.node, assessment, _repeated_table)


def _repeated_table(startup: NodeStartup) -> Iterator[Fault]:
    text = startup.user_data.text
    if startup.user_data.format != "toml" or startup.boot.family not in ("Bottlerocket", None):
        return
    lines = text.string.split("\n")
    found = _TWICE.match(_parse_error(lines))
    second = int(found[1]) - 1 if found else None
    if second is None or HOLE in (heading := lines[second].partition("#")[0].strip()):
        return
    offset = len("".join(lines[:second])) + second + lines[second].index(heading)
    span = startup.place(text, offset, offset + len(heading))
    table = heading if re.fullmatch(r"\[settings[a-z.-]*\]", heading) and not text.whole.sensitive else "a table"
    yield Fault(
        severity="error",
        summary=f"Bottlerocket's settings open {table} twice, which is not valid TOML",
        span=span,
        caption="put these settings under the first heading",
        symptoms=(symptom_text("invalid-toml"),),
        cure=_merge(lines, second, span) if span and span.text == lines[second].strip() else None,
    )


def _parse_error(lines: Sequence[str]) -> str:
    """An unknown piece is left out where it starts a line, and is a word elsewhere."""
    import tomllib

    known = ("" if line.lstrip().startswith(HOLE) else line.replace(HOLE, "0") for line in lines)
    try:
        tomllib.loads("\n".join(known) + "\n")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        return str(error)
    return ""


def _merge(lines: list[str], second: int, heading: Span) -> Cure | None:
    """Drops the second heading, and moves its settings above the tables between the two."""
    headings = [number for number, line in enumerate(lines) if line.lstrip().startswith("[")]
    first = next((number for number in headings if lines[number].strip() == heading.text), second)
    if first == second:
        return None
    top = headings[headings.index(first) + 1]
    end = second + 1 if top == second else next((number for number in headings if number > second), len(lines))
    while not lines[end - 1].strip():
        end -= 1
    order = [*range(second + 1, end), *range(top, second)]
    file, shift = heading.file, heading.line - 1 - second
    written = dict(enumerate(file.text.splitlines(keepends=True), -shift))
    # A line can be moved only if the file has it exactly as the node receives it.
    if any(written.get(number, HOLE).strip() != lines[number].strip() for number in range(top, end)):
        return None
    if _parse_error([*lines[:top], *(lines[number] for number in order), *lines[end:]]):
        return None
    span = Span(file, file.line_starts[top + shift], file.line_end(file.line_starts[end - 1 + shift]))
    value = "".join(written[number].rstrip("\r\n") + file.newline for number in order)
    return Cure(title="merge the two tables", text=span, value=value, rolls_nodes=True)
