"""A fault in a node's user data, and the kinds of such faults."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from checker.graph import Span

Effect = Literal["cannot_join", "setting_dropped", "user_data_hazard"]
FaultKind = Literal[
    "no-bootstrap",
    "no-node-config",
    "missing-field",
    "undecodable",
    "broken-mime",
    "wrong-family",
    "reserved-cpus",
    "calls-bootstrap",
    "configures-bootstrap",
    "ignored-argument",
    "unread-part",
    "overridden",
    "removed",
    "containerd-folder",
    "no-token",
    "vpc-range",
    "proxy",
    "second-init",
    "no-interpreter",
    "no-startup-taint",
]


class BootFault(Struct, frozen=True, kw_only=True):
    effect: Effect
    kind: FaultKind
    word: str
    """The argument, field, path or command at fault. It comes from hopcheck's own tables, never from the user data."""
    summary: str
    cause: str = ""
    """For a fault that keeps nodes from joining, the clause of the summary that says why."""
    advice: str
    symptom: str
    span: Span | None
    is_in_user_data: bool = True
    """The rest of its line may hold a secret."""
    likely: bool = False
    is_lost_now: bool = False
    """The setting took effect before this change."""
    is_new: bool | None = None
    """Whether this change brings the fault about; None without a plan or a base revision."""
