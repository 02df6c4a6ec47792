"""The file of findings that a team has accepted for now."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from checker.config.finder import read_source
from checker.config.validation import convert, require_version
from checker.graph import InputError, SourceFile
from checker.graph.span import display_path
from checker.inputs.disk import DISK, Tree, exists
from checker.inputs.files import absolute
from checker.inputs.yaml_text import documents, file_text
from checker.policy.fingerprints import anchored, split, without_environment
from checker.policy.judgements import Judgement
from checker.result import SEVERITIES, Finding, Severity

_REWRITE = "write it with `hopcheck check --write-baseline FILE`"
_NEWEST_VERSION = 2


class BaselineEntry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    root: str
    """Relative to the baseline's folder."""
    environment: str | None = None
    address: str
    rule: str
    severity: Severity
    fingerprint: str

    def is_as_bad_as(self, judgement: Judgement) -> bool:
        is_worse = judgement.rank < SEVERITIES.index(self.severity)
        return not is_worse and split(judgement.fingerprint)[1] <= split(self.fingerprint)[1]


class BaselineFile(Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1, 2]
    """Format 1 has no environments, so its entries apply in all of them."""
    findings: list[BaselineEntry]


class Baseline:
    def __init__(self, path: Path, tree: Tree = DISK) -> None:
        if not exists(path, tree):
            raise InputError(display_path(path), "no such baseline", hint=_REWRITE)
        self._root_of = cache(partial(anchored, anchor=absolute(path).parent))
        self._entries: dict[tuple[str, str, str] | str, list[BaselineEntry]] = {}
        self._used: set[tuple[int, str | None]] = set()
        stored = _read(read_source(absolute(path), tree))
        self._has_environments = stored.version > 1
        for entry in stored.findings:
            self._entries.setdefault((entry.root, entry.address, entry.rule), []).append(entry)
            # Also match by fingerprint where the root's path is not stable or the address is partly masked.
            if entry.root.startswith("../") or "***" in entry.address:
                self._entries.setdefault(split(entry.fingerprint)[0], []).append(entry)

    def accepts(self, judgement: Judgement) -> bool:
        """Each entry accepts one finding, unless the finding has become more severe or affects more things."""
        subject = judgement.subject
        keys = (self._root_of(subject.root), subject.address, judgement.rule.id), split(judgement.fingerprint)[0]
        names = judgement.baseline_names or (subject.environment,)
        for entry in (entry for key in keys for entry in self._entries.get(key, ())):
            if self._has_environments and entry.environment not in names:
                continue
            if (id(entry), subject.environment) not in self._used and entry.is_as_bad_as(judgement):
                self._used.add((id(entry), subject.environment))
                return True
        return False


def write_baseline(path: Path, findings: Iterable[Finding]) -> None:
    """Sorted, and without lines or dates, so that writing it again changes only what has changed."""
    folder = absolute(path).parent
    entries = [
        BaselineEntry(
            root=anchored(finding.root, folder),
            environment=finding.environment,
            address=finding.address,
            rule=finding.rule,
            severity=finding.severity,
            fingerprint=without_environment(finding.fingerprint),
        )
        for finding in findings
    ]
    entries.sort(key=lambda entry: [field or "" for field in msgspec.structs.astuple(entry)])
    written = [{key: value for key, value in msgspec.structs.asdict(entry).items() if value} for entry in entries]
    text = json.dumps({"version": _NEWEST_VERSION, "findings": written}, indent=2)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(f"{text}\n".encode())
    except OSError as error:
        raise InputError(display_path(path), f"cannot be written: {error.strerror}") from None


def _read(source: SourceFile) -> BaselineFile:
    try:
        return msgspec.convert(json.loads(source.text), BaselineFile)
    except json.JSONDecodeError as error:
        raise InputError(f"{source.name}:{error.lineno}", f"not valid JSON: {error.msg}", hint=_REWRITE) from None
    except (ValueError, msgspec.ValidationError, RecursionError):
        pass  # read it again with positions, to name the line
    match documents(file_text(source)):
        case [document] if "version" in document.entries:
            require_version(document, f'"version": {_NEWEST_VERSION}', newest=_NEWEST_VERSION)
            return convert(document, BaselineFile)
    raise InputError(source.name, "this is not a hopcheck baseline", hint=_REWRITE)
