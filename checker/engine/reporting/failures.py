"""Failures as users see them."""

from __future__ import annotations

import os
from collections.abc import Iterable

from checker.common.masks import with_masks
from checker.common.secrecy import credentials_in
from checker.graph import InputError
from checker.result import Location, Problem


def problem_of(error: Exception) -> Problem:
    if isinstance(error, InputError):
        return Problem(_shown(str(error)), _shown(error.hint) or None, Location.of(error.span))
    if os.environ.get("HOPCHECK_DEBUG"):
        raise error
    if isinstance(error, MemoryError):
        return Problem("there is not enough memory for this check", "check fewer inputs at a time")
    if isinstance(error, OSError):
        return Problem(f"{error.filename or 'input or output'}: {error.strerror}")
    # The text of an unforeseen error may quote a secret.
    hint = "this is a fault in hopcheck; please report it, with the traceback that HOPCHECK_DEBUG=1 prints"
    return Problem(f"internal error ({type(error).__name__})", hint)


def _shown(text: str) -> str:
    """Only credentials are masked here, since a failure can come before any sensitive value is known."""
    return with_masks(text, credentials_in(text))


def problems_of(errors: Iterable[Exception]) -> tuple[Problem, ...]:
    """Each once, since several roots may meet the same fault."""
    return tuple(dict.fromkeys(map(problem_of, errors)))
