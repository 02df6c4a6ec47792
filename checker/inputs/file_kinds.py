"""Tells what a file is from its content, and says what to do about the wrong ones."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Raw, Struct

from checker.common.patterns import regex
from checker.graph import InputError, LimitError, SourceFile
from checker.inputs.files import decode

MAKE_PLAN = "run `terraform plan -out=tfplan`, then `terraform show -json tfplan > plan.json`"

_JSON_START = regex(r'^[ \t\ufeff]*(?=\{)|^(?!::debug::)[^{\n]*(?=\{"format_version")', re.MULTILINE)
_NEXT_OBJECT = regex(r"[ \t\ufeff]*(?=\{)")
_HCL_BLOCK = regex(r'^[ \t]*(?:(?:resource|module|variable|data)\s+"|(?:locals|terraform)\s*\{)', re.MULTILINE)
_MANIFEST = regex(r"""^[ \t{-]*["']?apiVersion["']?[ \t]*:|^(?:releases|resources|helmCharts):""", re.MULTILINE)
_PLAN_TEXT = regex(r"will perform the following actions|Plan:.* to add|No changes\.|used the selected providers")


class _Keys(Struct):
    """The top-level keys that tell JSON documents apart."""

    format_version: Raw = Raw()
    provider_schemas: Raw = Raw()
    diagnostics: Raw = Raw()
    lineage: Raw = Raw()
    encrypted_data: Raw = Raw()
    level: Raw = msgspec.field(name="@level", default=Raw())
    api_version: Raw = msgspec.field(name="apiVersion", default=Raw())
    resource: Raw = Raw()
    module: Raw = Raw()


class FileContent(Struct, frozen=True):
    kind: Literal["plans", "manifests", "terraform"]
    plans: tuple[bytes, ...] = ()
    """The JSON of each plan or state."""


def sniff(name: str, data: bytes) -> FileContent:
    if data.startswith(b"PK\x03\x04"):
        hint = f"run `terraform show -json {name} > plan.json`, and check that"
        raise InputError(name, "this is a zip archive, as a binary plan is", hint=hint)
    if data.startswith(b"\x1f\x8b"):
        raise InputError(name, "this file is compressed", hint="unpack it, or pipe it: `zcat FILE | hopcheck check -`")
    if json.detect_encoding(data) == "utf-8" and (keys := _keys(name, data)):
        return _json_content(name, [(keys, data)])
    source = decode(Path(name), data)
    text = source.text
    if not text.strip():
        raise InputError(name, "the file is empty", hint=f"check that the command that wrote it succeeded; {MAKE_PLAN}")
    if '"format_version"' not in text and not text.lstrip().startswith("{"):
        if _PLAN_TEXT.search(text):
            raise InputError(name, "this is a plan's text output, not its JSON", hint=MAKE_PLAN)
        if _HCL_BLOCK.search(text):
            return FileContent("terraform")
        if _MANIFEST.search(text):
            return FileContent("manifests")
    if found := list(_json_documents(name, source)):
        return _json_content(name, found)
    cause = "this is not a plan, a state, Terraform source or a Kubernetes manifest"
    raise InputError(name, cause, hint=f"to check a plan, {MAKE_PLAN}")


def _keys(name: str, data: bytes) -> _Keys | None:
    try:
        return msgspec.json.decode(data, type=_Keys)
    except RecursionError:
        raise LimitError(name, "the JSON is nested too deeply to be a plan") from None
    except (msgspec.DecodeError, UnicodeError):
        return None


def _json_documents(name: str, source: SourceFile) -> Iterator[tuple[_Keys, bytes]]:
    """The JSON objects among log lines, such as those of Terragrunt and setup-terraform."""
    text, position = source.text, 0
    skipper = json.JSONDecoder(object_pairs_hook=lambda pairs: None, parse_int=str)
    while start := _NEXT_OBJECT.match(text, position) or _JSON_START.search(text, position):
        try:
            position = skipper.raw_decode(text, start.end())[1]
        except RecursionError:
            raise LimitError(name, "the JSON is nested too deeply to be a plan") from None
        except json.JSONDecodeError as error:
            cut_off = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
            cause = "the JSON is cut off" if cut_off else f"not valid JSON at column {error.colno}: {error.msg.lower()}"
            raise InputError(f"{name}:{error.lineno}", cause, hint=f"write it again: {MAKE_PLAN}") from None
        data = text[start.end() : position].encode(errors="replace")
        if (keys := _keys(name, data)) is None:
            raise InputError(name, "not valid JSON", hint=f"write it again: {MAKE_PLAN}")
        yield keys, data


def _json_content(name: str, found: list[tuple[_Keys, bytes]]) -> FileContent:
    plans = [data for keys, data in found if keys.format_version and not (keys.provider_schemas or keys.diagnostics)]
    if plans:
        return FileContent("plans", tuple(plans))
    keys = found[0][0]
    if keys.api_version:
        return FileContent("manifests")
    if keys.resource or keys.module:
        return FileContent("terraform")
    if keys.level:
        raise InputError(name, "this is the event stream of `plan -json`, which holds no values", hint=MAKE_PLAN)
    if keys.encrypted_data:
        raise InputError(name, "this file is encrypted", hint=f"run `tofu show -json {name} > plan.json`")
    if keys.lineage:
        raise InputError(name, "this is a raw state file", hint=f"run `terraform show -json {name} > state.json`")
    raise InputError(name, "this JSON is not a Terraform plan or state", hint=MAKE_PLAN)
