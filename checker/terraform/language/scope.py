"""What an expression can see while it is evaluated."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from checker.graph import InputError, LimitError, Span, Value
from checker.inputs import limits
from checker.inputs.files import Files

Functions = Mapping[str, Callable[[list[Value]], Value]]
Measure = tuple[int, int, Value | None]
"""A value's size, its depth, and the first part of it that has failed."""


class Context(Struct, eq=False):
    """What all the scopes of one root share."""

    files: Files
    directory: Path
    """Where relative paths start."""
    functions: Functions = {}
    """Functions beyond Terraform's, such as Terragrunt's."""
    locate: Callable[[Path], Path] = lambda path: path
    """Maps a path to the file that Terragrunt would copy there."""
    fault: InputError | None = None
    """The last error that came out of this root."""
    steps: int = 0
    measured: dict[int, tuple[object, Measure]] = {}
    """The measures of large collections, by `id`. Each collection is kept alive so that its `id` is not reused."""

    def spend(self, steps: int, span: Span) -> None:
        self.steps += steps
        if self.steps > limits.EVALUATION_STEPS:
            raise too_many_steps(span)


def too_many_steps(span: Span) -> LimitError:
    return LimitError(span, f"evaluation takes more than the limit of {limits.EVALUATION_STEPS:,} steps")


def _no_names(name: str) -> None:
    return None


class Scope(Struct, frozen=True, eq=False):
    context: Context
    resolve: Callable[[str], Value | None] = _no_names
    """The value of a reference's first word, such as `var` or `aws_iam_role`. Maps are `Lazy`."""
    default_of: str = ""
    """In somebody else's module, its call. Values made here get it as their `default_of`."""
    bindings: Mapping[str, Value] = {}
    """Loop variables, `each` and `count`."""
    trying: bool = False
    """Inside `try` or `can`, where one bad element fails the whole collection."""
    template_depth: int = 0

    @property
    def is_constant(self) -> bool:
        """Whether nothing may be referred to, as in a variable's value. A bare word there may be a secret."""
        return self.resolve is _no_names

    def bind(self, names: Mapping[str, Value]) -> Scope:
        return replace(self, bindings={**self.bindings, **names})
