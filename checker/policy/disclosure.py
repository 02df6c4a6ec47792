"""Values as they may be printed. A rule can test a secret, but nothing shows it."""

from __future__ import annotations

import re
from typing import Any

from checker.policy.query import Hit, is_set

# Free text and documents, which often hold secrets that nobody marked as sensitive.
_SECRET_PRONE = re.compile(
    r"user_?data|passw|passphrase|secret|credential|(?<!http_)token|(?:private|access|api|client|license|auth)_?key"
    r"|_pem$|_wo$|_body|base64|connection_string|^(?:values?|configuration_values|set|set_list|set_sensitive|manifest"
    r"|object|content|data|binary_data|env|environment|variables|args|command|rendered|template|vars|result|input)$",
    re.IGNORECASE,
)
_URL_WITH_PASSWORD = re.compile(r"://[^/@\s]{1,500}@")


def concealment(hit: Hit) -> str | None:
    """Why a known value is not printed."""
    data = hit.value.data
    if hit.sensitive:
        return "sensitive"
    if hit.names[:1] != ("values",) or isinstance(data, bool) or not is_set(hit.value):
        return None
    is_document = isinstance(data, str) and ("\n" in data or data.startswith(("{", "[")))
    has_password = isinstance(data, str) and _URL_WITH_PASSWORD.search(data)
    return "withheld" if is_document or has_password or any(map(_SECRET_PRONE.search, hit.names[1:])) else None


def as_text(hit: Hit) -> str:
    """For a message."""
    value = hit.value
    if value.is_unknown:
        return "unknown"
    if reason := concealment(hit):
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
    if reason := concealment(hit):
        return f"({reason})"
    if not is_set(value):
        return [] if isinstance(value.data, list) and hit.names[:1] != ("values",) else None
    if value.elements:
        return [as_json(child) for child in hit.children()]
    if value.entries:
        return {child.names[-1]: as_json(child) for child in hit.children()}
    return value.data
