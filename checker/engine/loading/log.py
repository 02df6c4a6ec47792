"""The inputs that a run could not read or could not check."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from checker.config import FILE_NAME, Config
from checker.graph import InputError, LimitError, Unchecked
from checker.inputs.files import absolute


class InputLog(Struct):
    problems: list[InputError] = []
    unchecked: list[Unchecked] = []

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """A fault in one input is recorded, so that the others are still checked."""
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


def with_exclude_advice(error: InputError, folder: Path, config: Config) -> InputError:
    base = config.path.parent if config.path else absolute(".")
    if base in folder.parents and FILE_NAME not in error.hint:
        advice = f'if it is never applied, put `exclude = ["{folder.relative_to(base).as_posix()}"]` in {FILE_NAME}'
        error.hint = f"{error.hint}. Or, {advice}" if error.hint else advice
    return error
