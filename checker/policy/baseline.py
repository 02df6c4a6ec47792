"""The file of findings that a team has accepted for now."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from checker.config.loading import read_source
from checker.config.validation import FORMAT_VERSION, convert, require_version
from checker.graph import InputError, SourceFile
from checker.graph.span import display_path
from checker.inputs.files import absolute
from checker.inputs.yaml_text import documents, file_text
from checker.policy.fingerprints import anchored, split
from checker.policy.judging import Judgement
from checker.result import SEVERITIES, Finding, Severity

_REWRITE = "write it with `hopcheck check --write-baseline FILE`"


class Entry(Struct, frozen=True, order=True, forbid_unknown_fields=True):
    """The fingerprint and the severity decide; the rest is for the reader of a diff."""

    root: str
    address: str
    rule: str
    severity: Severity
    fingerprint: str


class BaselineFile(Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1]
    findings: list[Entry]


class Baseline:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(display_path(path), "no such baseline", hint=_REWRITE)
        self._entries = {split(entry.fingerprint)[0]: entry for entry in _read(read_source(absolute(path))).findings}

    def covers(self, judgement: Judgement) -> bool:
        """A finding that has grown more severe, or affects something more, is new."""
        finding, affected = split(judgement.fingerprint)
        entry = self._entries.get(finding)
        return (
            entry is not None
            and SEVERITIES.index(judgement.severity) >= SEVERITIES.index(entry.severity)
            and affected <= split(entry.fingerprint)[1]
        )


def write_baseline(path: Path, findings: Iterable[Finding]) -> None:
    """Sorted, and without lines or dates, so that writing it again changes only what has changed."""
    folder = absolute(path).parent
    entries = [Entry(anchored(f.root, folder), f.address, f.rule, f.severity, f.fingerprint) for f in findings]
    import json  # unlike msgspec, it can escape the undecodable bytes of a file name

    text = json.dumps(
        {"version": FORMAT_VERSION, "findings": list(map(msgspec.structs.asdict, sorted(entries)))}, indent=2
    )
    try:
        path.write_bytes(f"{text}\n".encode())
    except OSError as error:
        raise InputError(display_path(path), f"cannot be written: {error.strerror}") from None


def _read(source: SourceFile) -> BaselineFile:
    try:
        return msgspec.json.decode(source.text, type=BaselineFile)
    except (ValueError, msgspec.DecodeError, RecursionError):
        pass  # read it again slowly, to name the line
    match documents(file_text(source)):
        case [document] if "findings" in document.entries or "version" in document.entries:
            require_version(document, '"version": 1')
            return convert(document, BaselineFile)
    raise InputError(source.name, "this is not a hopcheck baseline", hint=_REWRITE)
