"""The configuration as the other stages use it."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from pathlib import Path

from msgspec import Struct

from checker.config.patterns import PathPattern, address_matches
from checker.eks.model import Assumptions
from checker.graph import Span
from checker.inputs.files import absolute
from checker.result import Confidence, Severity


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

    def covers(self, root: str, address: str) -> bool:
        return address_matches(self.address, address) and (
            self.root is None or self.root.matches(absolute(root), beneath=True)
        )


class Config(Struct, frozen=True, kw_only=True):
    """Every path is absolute. None stands for a setting that the file leaves out."""

    path: Path | None = None
    fail_on: Severity | None = None
    min_confidence: Confidence | None = None
    baseline: Path | None = None
    policies: tuple[Path, ...] = ()
    rules: tuple[RuleSetting, ...] = ()
    exclude: tuple[PathPattern, ...] = ()
    var_files: tuple[tuple[PathPattern, tuple[str, ...]], ...] = ()
    stand_ins: Mapping[str, Path] = {}
    """By the pattern of a module's source."""
    ignores: tuple[Ignore, ...] = ()
    assumptions: Assumptions = Assumptions()

    def excludes(self, path: Path) -> bool:
        """Stand-ins and the fixtures of policies are never deployed, so they are left out as well."""
        path = absolute(path)
        unused = (*(folder / "tests" for folder in self.policies), *self.stand_ins.values())
        return any(map(path.is_relative_to, unused)) or any(
            pattern.matches(path, beneath=True) for pattern in self.exclude
        )

    def var_files_for(self, root: Path) -> tuple[Path, ...]:
        root = absolute(root)
        return tuple(
            absolute(root / name) for pattern, names in self.var_files if pattern.matches(root) for name in names
        )
