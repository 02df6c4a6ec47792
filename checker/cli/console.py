"""Results go to standard output; progress and errors go to standard error."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from checker.engine.request import Progress
from checker.graph import InputError
from checker.reports.page import Page
from checker.reports.text import printable
from checker.result import Problem

_FEWEST_ROOTS_FOR_PROGRESS = 5


def wants_color() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")


def width() -> int:
    try:
        columns = int(os.environ.get("COLUMNS") or os.get_terminal_size().columns)
    except (OSError, ValueError):
        return 80
    return min(max(columns, 60), 120)


def emit(text: str | bytes) -> None:
    """As UTF-8 whatever the locale, and with its line ends as they are."""
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(errors="replace") if isinstance(text, str) else text)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes once more on the way out, which would print a complaint of its own.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise InputError("standard output", f"cannot be written: {error.strerror}") from None


def show(page: Page) -> None:
    emit(page.text(color=wants_color()))


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def report_problems(problems: Sequence[Problem]) -> int:
    """Gives the exit status that they call for."""
    for problem in problems:
        tell(f"error: {problem.message}")
        if problem.hint:
            tell(f"  help: {problem.hint}")
    return 2 if problems else 0


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """On a terminal, and only once there turn out to be many roots."""
    if not sys.stderr.isatty():
        yield None
        return
    bars: list[Any] = []

    def advance(done: int, total: int, name: str) -> None:
        if total < _FEWEST_ROOTS_FOR_PROGRESS:
            return
        if not bars:
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

            columns = (BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False))
            bars.append(Progress(*columns, console=Console(stderr=True), transient=True))
            bars[0].add_task("", total=total)
            bars[0].start()
        bars[0].update(bars[0].task_ids[0], completed=done, description=printable(name))

    try:
        yield advance
    finally:
        for bar in bars:
            bar.stop()
