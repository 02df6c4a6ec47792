"""A fingerprint is a digest of the finding, followed by a short digest of each thing that it affects.

This lets a baseline tell whether a finding has grown or shrunk. If a root has several environments, the first digest
is followed by a dot and a digest of the environment.
"""

from __future__ import annotations

import os
from _blake2 import blake2s  # hashlib has this very class, but loads OpenSSL, which adds 2% to a usual run
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from checker.graph import Subject
from checker.inputs.files import real


class Fingerprints:
    """Makes the fingerprints of one result."""

    def __init__(self, anchor: Path, subjects: Iterable[Subject]) -> None:
        self._anchor = anchor
        self._roots: dict[str, str] = {}
        self._seen: Counter[tuple[str, str | None, str, str]] = Counter()
        self._environments = Counter(root for root, _ in {(each.root, each.environment) for each in subjects})

    def take(self, rule: str, subject: Subject, affected: Iterable[str]) -> str:
        if subject.root not in self._roots:
            self._roots[subject.root] = anchored(subject.root, self._anchor)
        root = self._roots[subject.root]
        key = root, subject.environment, subject.address, rule
        self._seen[key] += 1  # two files in a folder may declare the same Kubernetes object
        finding = digest("\0".join((rule, root, subject.address, str(self._seen[key]))), 10)
        if subject.environment and self._environments[subject.root] > 1:
            finding += f".{digest(subject.environment, 4)}"
        return "-".join([finding, *sorted({digest(name, 4) for name in affected})])


def anchored(root: str, anchor: Path) -> str:
    """A root's path from `anchor`, which is the same in every working directory."""
    if not os.path.lexists(root):  # standard input
        return root
    try:
        return Path(os.path.relpath(real(Path(root)), real(anchor))).as_posix()
    except ValueError:  # on another Windows drive
        return root


def split(fingerprint: str) -> tuple[str, frozenset[str]]:
    """The digest of the finding, which is the same in every environment, and those of what it affects."""
    finding, *affected = fingerprint.split("-")
    return finding.partition(".")[0], frozenset(affected)


def without_environment(fingerprint: str) -> str:
    finding, affected = split(fingerprint)
    return "-".join((finding, *sorted(affected)))


def digest(text: str, size: int) -> str:
    return blake2s(text.encode("utf-8", "backslashreplace"), digest_size=size).hexdigest()
