"""A fingerprint is one digest for the finding, then a short one for each thing that it affects.

So a baseline can tell a finding that has grown from one that has shrunk.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from checker.inputs.files import real


class Fingerprints:
    """Hands out the fingerprints of one result."""

    def __init__(self, anchor: Path) -> None:
        self._anchor = anchor
        self._roots: dict[str, str] = {}
        self._seen: Counter[tuple[str, str, str]] = Counter()

    def take(self, rule: str, root: str, address: str, affected: Iterable[str]) -> str:
        if root not in self._roots:
            self._roots[root] = anchored(root, self._anchor)
        key = rule, self._roots[root], address
        self._seen[key] += 1  # two files in a folder may declare the same Kubernetes object
        parts = sorted({_digest(name, 4) for name in affected})
        return "-".join([_digest("\0".join((*key, str(self._seen[key]))), 10), *parts])


def anchored(root: str, anchor: Path) -> str:
    """A root's path from `anchor`, which is the same in every working directory."""
    if not os.path.lexists(root):  # standard input
        return root
    try:
        return Path(os.path.relpath(real(Path(root)), real(anchor))).as_posix()
    except ValueError:  # on another Windows drive
        return root


def split(fingerprint: str) -> tuple[str, frozenset[str]]:
    finding, *affected = fingerprint.split("-")
    return finding, frozenset(affected)


def _digest(text: str, size: int) -> str:
    from hashlib import blake2s

    return blake2s(text.encode("utf-8", "backslashreplace"), digest_size=size).hexdigest()
