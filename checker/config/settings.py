"""The configuration as the other stages use it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from checker.config.patterns import PathPattern, PatternIndex
from checker.eks.model import Assumptions
from checker.graph import Span
from checker.graph.resource import address_matches
from checker.graph.value import Assumed
from checker.inputs.files import absolute
from checker.result import Confidence, Severity

FIXTURES = "tests"
"""The folder, beside some policies, of their test cases."""
EXPECT_FILE = "expect.yaml"


class RuleSetting(Struct, frozen=True, kw_only=True):
    rule: str
    enabled: bool
    severity: Severity | None = None
    span: Span | None = None


class Ignore(Struct, frozen=True, kw_only=True):
    rule: str
    address: str
    reason: str
    root: PathPattern | None = None
    expires: date | None = None
    span: Span | None = None

    def applies_in(self, root: Path) -> bool:
        return self.root is None or self.root.matches(root, beneath=True)

    def covers(self, root: str, address: str) -> bool:
        return address_matches(self.address, address) and self.applies_in(absolute(root))


class RootSetting(Struct, frozen=True, kw_only=True):
    """One entry of `[[roots]]`."""

    roots: PathPattern
    var_files: tuple[str, ...]
    environment: str | None = None
    """Empty for the environment that has no name, and None for an entry that applies to all."""
    workspace: str | None = None
    variables: Mapping[str, Assumed] = {}

    def files_of(self, root: Path) -> tuple[Path, ...]:
        return tuple(absolute(root / name) for name in self.var_files)


class ClosedRoot(Struct, frozen=True, kw_only=True):
    """The `no_imds_needed` of one entry of `[[roots]]`."""

    roots: PathPattern
    environment: str | None
    addresses: tuple[str, ...]


class ClusterSetting(Struct, frozen=True, eq=False, kw_only=True):
    """The entries of `[[clusters]]` that have one name and environment."""

    name: str
    environment: str | None = None
    paths: tuple[PathPattern, ...] = ()
    no_imds_needed: tuple[str, ...] = ()

    def allows(self, environment: str | None) -> bool:
        return None in (self.environment, environment) or self.environment == environment


class Config(Struct, frozen=True, kw_only=True, dict=True):
    """Every path is absolute. A setting that the file leaves out is None."""

    path: Path | None = None
    fail_on: Severity | None = None
    fail_on_unchecked: bool = False
    min_confidence: Confidence | None = None
    baseline: Path | None = None
    policies: tuple[Path, ...] = ()
    observed: tuple[Path, ...] = ()
    rules: tuple[RuleSetting, ...] = ()
    exclude: tuple[PathPattern, ...] = ()
    roots: tuple[RootSetting, ...] = ()
    clusters: tuple[ClusterSetting, ...] = ()
    no_imds_needed: tuple[str, ...] = ()
    """Address patterns of node sources, in every cluster, on which no pod needs IMDS."""
    closed_roots: tuple[ClosedRoot, ...] = ()
    stand_ins: Mapping[str, Path] = {}
    """By the pattern of a module's source."""
    ignores: tuple[Ignore, ...] = ()
    assumptions: Assumptions = Assumptions()

    def excludes(self, path: Path) -> bool:
        """Stand-ins and the test cases of policies are never deployed, so they are left out as well."""
        if path.is_absolute() and not (self.stand_ins or self.exclude or FIXTURES in path.parts):
            return False
        path = absolute(path)
        return (
            (FIXTURES in path.parts and os.path.lexists(path / EXPECT_FILE))
            or any(map(path.is_relative_to, self.stand_ins.values()))
            or any(pattern.matches(path, beneath=True) for pattern in self.exclude)
        )

    def var_files_for(self, root: Path) -> tuple[Path, ...]:
        """Only from entries that apply in every environment."""
        layers = (entry for entry in self.settings_for(root) if entry.environment is None)
        return tuple(path for entry in layers for path in entry.files_of(root))

    def variables_for(self, root: Path) -> dict[str, Assumed]:
        """Only from entries that apply in every environment."""
        layers = (entry for entry in self.settings_for(root) if entry.environment is None)
        return {name: value for entry in layers for name, value in entry.variables.items()}

    def settings_for(self, root: Path) -> list[RootSetting]:
        return self._roots_by_path.matching(absolute(root)) if self.roots else []

    @cached_property
    def _roots_by_path(self) -> PatternIndex[RootSetting]:
        return PatternIndex((entry.roots, entry) for entry in self.roots)
