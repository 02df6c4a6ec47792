"""Values as they may be printed. A rule can test a secret, but nothing shows it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from checker.common.patterns import regex
from checker.common.secrecy import is_secret_name, reads_as_a_name
from checker.policy.query import Hit, is_set

_FREE_TEXT = regex(
    r"user_?data|_body|base64|^(?:values?|configuration_values|set|set_list|manifest|object|content|env|environment"
    r"|variables|args|command|rendered|template|vars|result|input)$",
    re.IGNORECASE,
)
"""Arguments that hold documents or scripts, which may contain secrets that are not marked as sensitive."""


def _reason_to_hide(hit: Hit) -> str | None:
    data = hit.value.data
    if hit.sensitive:
        return "sensitive"
    if "user_data" in hit.names[:2] and isinstance(data, str) and not reads_as_a_name(data):
        return "withheld"  # a line of a script that was taken for a command
    if hit.names[:1] != ("values",) or isinstance(data, bool) or not is_set(hit.value):
        return None
    return None if _may_show(hit.names[1:], data if isinstance(data, str) else "") else "withheld"


def _may_show(names: Sequence[str], text: str) -> bool:
    """The user asked for this argument by its path, so it is shown unless it looks like a secret or a document."""
    if any(is_secret_name(name) or _FREE_TEXT.search(name) for name in names):
        return False
    is_document = "\n" in text or text.startswith(("{", "["))
    return not is_document and reads_as_a_name(text)


def as_text(hit: Hit) -> str:
    """For a message."""
    value = hit.value
    if value.is_unknown:
        return "unknown"
    if reason := _reason_to_hide(hit):
        return f"({reason})"
    if not is_set(value):
        return "unset"
    if value.elements:
        return ", ".join(map(as_text, hit.children()))
    if value.entries:
        return "{" + ", ".join(f"{child.names[-1]} = {as_text(child)}" for child in hit.children()) + "}"
    return value.text or ""


def as_json(hit: Hit) -> Any:
    """For `hopcheck model`."""
    value = hit.value
    if value.is_unknown:
        return {"$unknown": value.unknown_reason}
    if reason := _reason_to_hide(hit):
        return f"({reason})"
    if not is_set(value):
        return [] if isinstance(value.data, list) and hit.names[:1] != ("values",) else None
    if value.elements:
        return [as_json(child) for child in hit.children()]
    if value.entries:
        return {child.names[-1]: as_json(child) for child in hit.children()}
    return value.data
