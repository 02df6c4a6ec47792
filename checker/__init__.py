"""hopcheck: which pods lose the EC2 metadata service, why, and the patch that prevents it."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import Unpack

from checker.engine.request import Options, Request, StrPath
from checker.result import (
    Cause,
    ClusterUpgrade,
    Evidence,
    Finding,
    Fix,
    Location,
    Node,
    Problem,
    RemovedNode,
    Result,
    Unchecked,
)
from checker.version import __version__

__all__ = [
    "Cause",
    "ClusterUpgrade",
    "Evidence",
    "Finding",
    "Fix",
    "Location",
    "Node",
    "Options",
    "Problem",
    "RemovedNode",
    "Result",
    "Unchecked",
    "__version__",
    "check",
    "render",
]


def check(paths: StrPath | Sequence[StrPath] = ".", **options: Unpack[Options]) -> Result:
    """Checks plans, states, folders and files together, as `hopcheck check` does.

    Bad input raises nothing: it is in `Result.problems`, and makes `Result.exit_code` 2.
    """
    from checker.engine.reporting import results

    return results.check(Request(paths=[paths] if isinstance(paths, str | PathLike) else paths, **options))


def render(result: Result, format_name: str = "terminal") -> str:
    """The report that `hopcheck check --format` prints, without colour."""
    from checker import reports

    return reports.render(result, format_name)
