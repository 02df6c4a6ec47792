"""`hopcheck init`."""

from __future__ import annotations

import click

from checker.cli import console
from checker.engine.commands.init import draft_for, refuse_existing, save
from checker.engine.reporting.failures import problems_of


@click.command(short_help="Print a hopcheck.toml with the clusters and environments found.")
@click.argument("folder", default=".", type=click.Path(readable=False), metavar="[DIR]")
@click.option("--write", is_flag=True, help="Save it as DIR/hopcheck.toml. An existing file is never overwritten.")
def init(folder: str, write: bool) -> None:
    """Print a hopcheck.toml with the roots, environments, clusters and folders in DIR, each with its reason.

    The file changes no verdict, but findings that were `likely` only because of a guess become certain.
    """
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
    console.fail_on_problems(problems_of(draft.problems))
