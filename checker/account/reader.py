"""Reads a file of observations: a snapshot, or the AWS CLI's own JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from checker.account.answers import AwsAnswer
from checker.account.observations import ObservedFile
from checker.account.snapshot import FORMAT_VERSION, MissedCall, Snapshot
from checker.common.patterns import regex
from checker.graph import InputError
from checker.graph.span import display_path
from checker.inputs.files import decode

_WRITE_ONE = "write a snapshot with `hopcheck observe --output FILE`, or save the AWS CLI's whole JSON, without --query"
_UNUSABLE_COMMANDS = {
    "nodegroups": "list-nodegroups does not name its cluster; use describe-nodegroup",
    "addons": "list-addons does not name its cluster; use describe-addon",
    "clusters": "list-clusters holds only names; use describe-cluster",
    "AttachedPolicies": "list-attached-role-policies does not name its role",
    "PolicyNames": "list-role-policies does not name its role; use get-role-policy",
    "PolicyVersion": "get-policy-version does not name its policy or role",
    "Datapoints": "get-metric-statistics does not name its instance; use get-metric-data",
    "LaunchTemplates": "describe-launch-templates holds no settings; use describe-launch-template-versions",
}
_VERSION_KEY = "hopcheck_snapshot"
_ANSWER_KEYS = frozenset(AwsAnswer.__struct_encode_fields__) - {"PolicyName", "PolicyDocument", "JobCompletionDate"}
_FIRST_KEY = regex(r'\s*\{\s*"(\w+)"')
_SPACE = regex(r"\s*")


class _Paging(Struct, rename="pascal"):
    next_token: str | None = None
    is_truncated: bool = False


def is_observation(path: Path, data: bytes) -> bool:
    """Whether a file that was given as a PATH is meant for this reader. It may still be damaged."""
    start = _FIRST_KEY.match(data[:400].decode(json.detect_encoding(data), "ignore"))
    if start is None or start[1] in ("format_version", "apiVersion"):
        return False
    if start[1] in (_VERSION_KEY, *_ANSWER_KEYS, *_UNUSABLE_COMMANDS):
        return True
    try:
        return not {_VERSION_KEY, *_ANSWER_KEYS}.isdisjoint(next(_documents(path, data))[0])
    except InputError:
        return False


def read_observations(path: Path, data: bytes) -> ObservedFile:
    name = display_path(path)
    return ObservedFile(path, tuple(_snapshot(name, keys, text) for keys, text in _documents(path, data)))


def _documents(path: Path, data: bytes) -> Iterator[tuple[dict[str, Raw], bytes]]:
    """Each JSON object with its top-level fields. A shell loop over the CLI leaves several in one file."""
    try:
        fields = msgspec.json.decode(data, type=dict[str, Raw])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        yield from _documents_in_text(display_path(path), decode(path, data).text)
    else:
        yield fields, data


def _documents_in_text(name: str, text: str) -> Iterator[tuple[dict[str, Raw], bytes]]:
    text = text.rstrip()
    if not text:
        raise InputError(name, "the file is empty", hint="check that the command that wrote it succeeded")
    skipper, end = json.JSONDecoder(object_pairs_hook=lambda pairs: None, parse_int=str), 0
    while end < len(text):
        start = space.end() if (space := _SPACE.match(text, end)) else end
        try:
            end = skipper.raw_decode(text, start)[1]
            data = text[start:end].encode(errors="replace")
            fields = msgspec.json.decode(data, type=dict[str, Raw])
        except json.JSONDecodeError as error:
            is_cut_off = error.pos >= len(text) or error.msg.startswith("Unterminated")
            cause = "the JSON is cut off" if is_cut_off else f"not valid JSON at column {error.colno}"
            raise InputError(f"{name}:{error.lineno}", cause, hint=_WRITE_ONE) from None
        except (msgspec.DecodeError, RecursionError):
            raise InputError(name, "this JSON is not a snapshot or AWS CLI output", hint=_WRITE_ONE) from None
        yield fields, data


def _snapshot(name: str, fields: dict[str, Raw], data: bytes) -> Snapshot:
    is_snapshot = _VERSION_KEY in fields
    if not is_snapshot and _ANSWER_KEYS.isdisjoint(fields):
        causes = (cause for key, cause in _UNUSABLE_COMMANDS.items() if key in fields)
        raise InputError(name, next(causes, "this is not a snapshot or supported AWS CLI output"), hint=_WRITE_ONE)
    try:
        return _from_snapshot(name, fields, data) if is_snapshot else _from_aws_response(data)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        what = "the snapshot is damaged" if is_snapshot else "this AWS CLI output cannot be used"
        raise InputError(name, f"{what}: {error}", hint=_WRITE_ONE) from None


def _from_snapshot(name: str, fields: dict[str, Raw], data: bytes) -> Snapshot:
    version = msgspec.json.decode(fields[_VERSION_KEY])
    if isinstance(version, int) and version > FORMAT_VERSION:
        cause = f"the snapshot has format {version}, and this hopcheck reads format {FORMAT_VERSION}"
        raise InputError(name, cause, hint="upgrade hopcheck, or write the snapshot again with this one")
    snapshot = msgspec.json.decode(data, type=Snapshot)
    if snapshot.hopcheck_snapshot < 1:
        raise ValueError(f"there is no format {version}")
    if not (snapshot.region and snapshot.time):
        raise ValueError("it lacks its Region or its time")
    return snapshot


def _from_aws_response(data: bytes) -> Snapshot:
    snapshot, paging = msgspec.json.decode(data, type=AwsAnswer).snapshot(), msgspec.json.decode(data, type=_Paging)
    if paging.next_token or paging.is_truncated:
        return replace(snapshot, gaps=(MissedCall(call="its later pages", reason="the answer is only one page"),))
    return snapshot
