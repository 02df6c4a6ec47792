"""A fault in a node's user data."""

from __future__ import annotations

from typing import Literal

from checker.eks.faults import Fault
from checker.graph import Span

Effect = Literal["cannot_join", "setting_dropped", "user_data_hazard"]


def boot_fault(
    effect: Effect,
    kind: str,
    word: str,
    span: Span | None,
    summary: str,
    advice: str,
    symptom: str,
    *,
    likely: bool = False,
    is_lost_now: bool = False,
    is_in_user_data: bool = True,
) -> Fault:
    """`word` is the argument, field, path or command at fault. It comes from our tables, never from the user data.

    `is_lost_now` is for a setting that took effect before this change.
    """
    return Fault(
        fact=effect,
        kind=kind,
        name=word,
        severity="error" if is_lost_now or effect == "cannot_join" else "warning",
        summary=summary,
        caption=advice,
        symptoms=(symptom,),
        span=span,
        shows_only_span=is_in_user_data,
        likely=likely,
    )
