"""hopcheck: which pods lose the EC2 metadata service, why, and the patch that prevents it."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Unpack

from checker.version import __version__

if TYPE_CHECKING:
    from checker.engine.request import Options, StrPath
    from checker.result import Result

__all__ = ["__version__", "check"]


def check(paths: StrPath | Sequence[StrPath] = ".", **options: Unpack[Options]) -> Result:
    """Checks plans, states, folders and files together, as `hopcheck check` does.

    Bad input raises nothing: it is in `Result.problems`, and makes `Result.exit_code` 2.
    """
    from checker.engine import checking
    from checker.engine.request import Request

    return checking.check(Request(paths=[paths] if isinstance(paths, str | PathLike) else paths, **options))
