"""What to check, and how."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict

from msgspec import Struct

from checker.inputs.files import absolute
from checker.result import SEVERITIES, Confidence, Severity
from checker.topology.targets import EnvironmentFlags

StrPath = str | os.PathLike[str]
Progress = Callable[[int, int, str], None]


class Options(TypedDict, total=False):
    """The keyword arguments of `checker.check`. Each means what the flag of that name does."""

    source: StrPath | None
    var_files: Sequence[StrPath]
    variables: Mapping[str, str]
    workspace: str | None
    terragrunt_env: Mapping[str, str]
    environment: str | None
    base: str | None
    observed: Sequence[StrPath]
    render: bool
    config: StrPath | None
    policies: Sequence[StrPath]
    baseline: StrPath | None
    fail_on: Severity | None
    fail_on_unchecked: bool
    min_confidence: Confidence | None
    changed_only: bool


class Request(Struct, frozen=True, kw_only=True):
    paths: Sequence[StrPath] = ()
    source: StrPath | None = None
    var_files: Sequence[StrPath] = ()
    variables: Mapping[str, str] = {}
    workspace: str | None = None
    terragrunt_env: Mapping[str, str] = {}
    environment: str | None = None
    base: str | None = None
    observed: Sequence[StrPath] = ()
    render: bool = False
    config: StrPath | None = None
    policies: Sequence[StrPath] = ()
    baseline: StrPath | None = None
    fail_on: Severity | None = None
    fail_on_unchecked: bool = False
    min_confidence: Confidence | None = None
    changed_only: bool = False
    use_baseline: bool = True
    """Off while a baseline is written, which must hold the findings that the old one hides."""
    progress: Progress | None = None
    """Called with the number of roots done, their total, and the name of the next."""

    @property
    def environment_flags(self) -> EnvironmentFlags:
        workspace = self.workspace or os.environ.get("TF_WORKSPACE")
        return EnvironmentFlags(name=self.environment, files=tuple(map(absolute, self.var_files)), workspace=workspace)

    def __post_init__(self) -> None:
        if self.fail_on not in (None, *SEVERITIES):
            raise ValueError(f"fail_on must be one of {', '.join(SEVERITIES)}")
        if self.min_confidence not in (None, "certain", "likely"):
            raise ValueError("min_confidence must be certain or likely")
        if any(isinstance(paths, str) for paths in (self.var_files, self.policies, self.observed)):
            raise TypeError("var_files, policies and observed take a list of paths")
