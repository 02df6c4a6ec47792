"""What the stages of one run could not use, or could not look into."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from checker.graph import InputError, LimitError, Unchecked


class InputLog(Struct):
    problems: list[InputError] = []
    unchecked: list[Unchecked] = []

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """A fault in one input is noted, so that the others are still checked."""
        try:
            yield
        except InputError as error:
            self.problems.append(error)

    def copy(self) -> InputLog:
        return InputLog(list(self.problems), list(self.unchecked))


def as_problem(error: InputError | RecursionError, root: str) -> InputError:
    if isinstance(error, InputError):
        return error
    return LimitError(root, "values are nested, or refer to each other, more deeply than can be followed")
