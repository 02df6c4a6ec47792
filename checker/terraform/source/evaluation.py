"""The state of evaluating one root."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from msgspec import Struct

from checker.graph import InputError, SourceFile, Span, Value
from checker.terraform.language.scope import Context
from checker.terraform.plan.graph import PlanGraph
from checker.terraform.source.finder import Finder
from checker.terraform.syntax.nodes import Block


class _CycleGuard(Struct, gc=False):
    """A class, since `contextmanager` costs more than most of the values that it would guard."""

    trail: dict[str, None]
    what: str

    def __enter__(self) -> None:
        self.trail[self.what] = None

    def __exit__(self, *_: object) -> None:
        del self.trail[self.what]


class Evaluation(Struct, eq=False, kw_only=True):
    """What all the module instances of one root share."""

    context: Context
    finder: Finder
    workspace: str
    root_variable: Callable[[str, Block], Value]
    planned: PlanGraph | None = None
    own_files: Collection[SourceFile] = ()
    """The user's files that Terragrunt adds to the module at the top."""
    secrets: list[Value] = []
    instances: int = 0
    underway: dict[str, None] = {}

    def working_on(self, what: str, span: Span) -> _CycleGuard:
        """Use it in `with`. A value that is asked for again while it is worked out is in a cycle."""
        if what in self.underway:
            trail = list(self.underway)
            cycle = " → ".join([*trail[trail.index(what) :], what])
            raise InputError(span, f"these refer to each other in a cycle: {cycle}")
        return _CycleGuard(self.underway, what)

    @contextmanager
    def noting_fault(self) -> Iterator[None]:
        """Roots are judged together, so an error must say which of them it came out of."""
        try:
            yield
        except InputError as error:
            self.context.fault = error
            raise
