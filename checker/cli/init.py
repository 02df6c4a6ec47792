"""`hopcheck init`."""

from __future__ import annotations

from checker.cli import console
from checker.cli.parser import Parser
from checker.engine.commands.init import draft_for, refuse_existing, save
from checker.engine.reporting.failures import problems_of

_DETAILS = """\
It gives the reason for each root, environment, cluster and folder. The file
changes no verdict, but findings that were `likely` only because of a guess
become certain."""


def declare(hopcheck: Parser) -> None:
    summary = "Print a hopcheck.toml with the clusters and environments found."
    add = hopcheck.add_command("init [DIR]", init, summary, _DETAILS).add_argument
    add("folder", nargs="?", default=".", metavar="DIR", help="[default: the working directory]")
    add("--write", action="store_true", help="Save it as DIR/hopcheck.toml. An existing file is never overwritten.")


def init(folder: str, write: bool) -> int:
    if write:
        refuse_existing(folder)
    with console.progress_bar() as progress:
        draft = draft_for(folder, progress)
    if draft.text and write:
        console.tell(f"Wrote {save(draft, folder)}. Read its comments, and correct what is wrong.")
    elif draft.text:
        console.emit(draft.text)
        if draft.existing:
            console.tell("note: this has only roots and clusters; keep the other settings of your hopcheck.toml")
    return console.report_problems(problems_of(draft.problems))
