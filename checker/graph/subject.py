"""What a rule judges: facts about one thing, and the reasons behind them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from checker.graph.span import Span
from checker.graph.value import Value

Severity = Literal["error", "warning", "note"]


class Note(Struct, frozen=True):
    """One link in a chain of cause. It holds names and judged settings, never other values."""

    text: str
    span: Span | None = None


class Explanation(Struct, frozen=True, kw_only=True):
    """Why one fact holds."""

    span: Span | None = None
    """The line that the user should look at."""
    summary: str = ""
    """For a flag, one line that can be a finding's message."""
    caption: str = ""
    """A few words to print under that line."""
    cause: tuple[object, ...] = ()
    """Identifies this cause among the fact's causes. Reports explain the findings of one cause once."""
    shows_only_span: bool = False
    """The rest of that line may hold a secret, as in user data."""
    notes: tuple[Note, ...] = ()
    symptoms: tuple[str, ...] = ()
    """What the user would meet after applying."""
    likely: bool = False
    grounds: tuple[str, ...] = ()
    """The values that decide it. They are never shown, only compared with those at the base."""
    introduced: bool | None = None
    """Whether this change brings it about; None without a plan or a base revision."""
    name: str = ""
    """Identifies the fault when one check finds several in the same subject."""
    is_named_in_baselines: bool = False


View = tuple[Value, Callable[[str], Explanation | None]]
"""The facts of a subject, and the function that explains each."""


class Subject(Struct, eq=False, kw_only=True):
    """A cluster, node source, workload or Terraform resource."""

    root: str
    environment: str | None = None
    address: str
    facts: Value
    earlier: Value | None = None
    """Its facts before the plan, where all of them are known."""
    span: Span | None = None
    """The block, entry or call that declares it."""
    scopes: tuple[Span, ...] = ()
    """The blocks, calls and documents that it is made from. A suppression on one of them covers it."""
    explain: Callable[[str], Explanation | None] = lambda name: None
    """Takes the name of a fact, and says why it holds."""
    views: Callable[[str], Sequence[View]] = lambda name: ()
    """If a fact has several faults, one copy of the subject for each, so that each becomes a finding."""
    introduced: bool | None = None
    """Whether this plan creates or changes it; None without a plan."""
