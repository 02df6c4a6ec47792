"""The text beneath the layers of base64 and gzip that user data may come in."""

from __future__ import annotations

import re
import zlib
from binascii import a2b_base64

from msgspec.structs import replace

from checker.common.patterns import regex
from checker.graph import Unknown, Value

MOST_LAYERS = 4
MOST_BYTES = 256 << 10
"""EC2 takes 16 KiB of user data, and gzip shrinks a script to no less than a tenth or so."""
_MOST_ARCHIVES = 8
"""How deep archives may nest. The MIME parser recurses, and tests each line against every open boundary."""
_ARCHIVE_HEADER = regex(r"content-type:\s*(?:multipart|message)/", re.IGNORECASE)
_GZIP = b"\x1f\x8b"
_DIGEST = regex(r"[0-9a-f]{40}")


def decoded(value: Value) -> Value:
    """A string, which is unknown where it cannot be read."""
    for _ in range(MOST_LAYERS):
        inner = _beneath(value)
        if inner is None:
            break
        value = replace(inner, span=inner.span or value.span, sensitive=inner.sensitive or value.sensitive)
    else:
        return _unreadable(value, f"it is encoded more than {MOST_LAYERS - 1} times")
    if value.text is None and not (value.is_unknown or value.is_unset):
        return _unreadable(value, "it is not a string")
    if len(value.known_text) > MOST_BYTES:
        return _unreadable(value, f"it is longer than {MOST_BYTES:,} characters")
    if len(_ARCHIVE_HEADER.findall(value.known_text)) > _MOST_ARCHIVES:
        return _unreadable(value, f"it holds more than {_MOST_ARCHIVES} MIME archives")
    return value


def _beneath(value: Value) -> Value | None:
    """What one layer holds; None if the value has no layer."""
    if value.encodes is not None and not value.parts:  # with parts, it is JSON or YAML
        return value.encodes
    if not isinstance(value.data, str) or not value.data.strip():
        return None
    if _DIGEST.fullmatch(value.data):
        return _unreadable(value, "a plan holds only a digest of it")
    try:
        data = a2b_base64(re.sub(r"[\r\n]", "", value.data), strict_mode=True)
    except ValueError:
        return None
    try:
        if data.startswith(_GZIP):
            stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
            data = stream.decompress(data, MOST_BYTES)
            if not stream.eof:
                return _unreadable(value, f"its gzip stream is cut short, or holds more than {MOST_BYTES:,} bytes")
        return replace(value, data=data.decode(), parts=(), encodes=None)
    except (zlib.error, UnicodeError):
        return _unreadable(value, "it is not text")


def _unreadable(value: Value, reason: str) -> Value:
    return Value(Unknown(reason, present=True), value.span, sensitive=value.sensitive)
