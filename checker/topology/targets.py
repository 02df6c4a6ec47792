"""What is checked as one unit: a root in one environment, a plan, or a plan with its root."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from checker.terraform.plan.graph import PlanGraph
    from checker.terraform.roots import Root


class EnvironmentFlags(Struct, frozen=True, kw_only=True):
    """The flags that choose an environment."""

    name: str | None = None
    files: tuple[Path, ...] = ()
    workspace: str | None = None


class Target(Struct, frozen=True):
    root: Root | None
    plan: PlanGraph | None = None
    is_guessed: bool = False
    """The environment was guessed, and not named by the configuration or a flag."""
    reason: str = ""
    """Why the root is judged in this environment, as a sentence. Empty if it has none."""
    tried: tuple[str, ...] = ()
    """The variables that have no value, and are given a trial value in `root.given.assumed`."""
    split_from: str | None = None
    """With `tried`, its environment before the trial values split it."""

    @property
    def environment(self) -> str | None:
        return self.root.given.environment if self.root else self.plan.environment if self.plan else None

    @property
    def name(self) -> str:
        either = self.root or self.plan
        return either.name if either else ""
