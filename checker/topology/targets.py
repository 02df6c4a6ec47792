"""What is judged as one: a root in one environment, a plan, or the two together."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from checker.terraform.plan.graph import PlanGraph
    from checker.terraform.roots import Root


class Target(Struct, frozen=True):
    root: Root | None
    plan: PlanGraph | None = None
    is_guessed: bool = False
    """Nobody has stated that the root is applied in this environment."""
    reason: str = ""
    """Why the root is judged in this environment, as a sentence. Empty if it has none."""
    tried: tuple[str, ...] = ()
    """The variables that have no value, and take one of those in `root.given.assumed`."""
    split_from: str | None = None
    """With `tried`, the environment that it would be in without them."""

    @property
    def environment(self) -> str | None:
        return self.root.given.environment if self.root else self.plan.environment if self.plan else None

    @property
    def name(self) -> str:
        either = self.root or self.plan
        return either.name if either else ""
