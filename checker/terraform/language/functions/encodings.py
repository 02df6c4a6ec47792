"""Base64, URL encoding and hashes, and the functions whose result changes from run to run."""

from __future__ import annotations

import base64
import hashlib
import uuid
from collections.abc import Callable
from urllib.parse import quote_plus

from msgspec.structs import replace

from checker.graph import Value, unknown
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.functions.filesystem import read
from checker.terraform.language.functions.signature import on_data, on_values
from checker.terraform.language.types import NUMBER, STRING, Type
from checker.terraform.language.values import Invalid, is_present

_UUID_NAMESPACES = ("dns", "url", "oid", "x500")


def _bytes(text: str, encoding: str = "utf-8") -> bytes:
    try:
        return text.encode(encoding)
    except (LookupError, ValueError):
        raise Invalid("the string cannot be written in that encoding") from None


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


@on_values("base64encode", STRING, unknowns=True)
def _base64encode(site: CallSite, text: Value) -> Value:
    if not isinstance(text.data, str):
        return replace(site.unknown(text, present=is_present(text)), encodes=text)
    site.reserve(len(data := _bytes(text.data)) * 4 // 3)
    return replace(site.computed(_base64(data), (text,)), encodes=text)


@on_values("base64decode", STRING, unknowns=True)
def _base64decode(site: CallSite, text: Value) -> Value:
    if text.encodes is not None and not text.parts:  # with parts, it is JSON or YAML
        return text.encodes
    if not isinstance(text.data, str):
        return site.unknown(text)
    return site.computed(_textdecodebase64(text.data, "utf-8"), (text,))


@on_data("textencodebase64", STRING, STRING)
def _textencodebase64(text: str, encoding: str) -> str:
    return _base64(_bytes(text, _codec(encoding)))


@on_data("textdecodebase64", STRING, STRING)
def _textdecodebase64(text: str, encoding: str) -> str:
    try:
        return base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True).decode(_codec(encoding))
    except (LookupError, ValueError):
        raise Invalid("the string is not base64 of text in that encoding") from None


def _codec(name: str) -> str:
    """Python also has codecs that are no character sets, some of them slow."""
    families = ("utf-", "iso", "windows-", "us-ascii", "latin", "ibm", "koi8", "euc-", "gb", "big5", "shift_jis", "mac")
    if not name.lower().startswith(families):
        raise Invalid("the encoding is not supported")
    return name


@on_data("urlencode", STRING, keeps_present=True)
def _urlencode(text: str) -> str:
    return quote_plus(_bytes(text))


@on_data("uuidv5", STRING, STRING, keeps_present=True)
def _uuidv5(namespace: str, name: str) -> str:
    try:
        space = (
            getattr(uuid, f"NAMESPACE_{namespace.upper()}") if namespace in _UUID_NAMESPACES else uuid.UUID(namespace)
        )
        return str(uuid.uuid5(space, name))
    except ValueError:
        raise Invalid("the namespace is not valid") from None


@on_values("base64gzip", STRING, unknowns=True)
def _base64gzip(site: CallSite, text: Value) -> Value:
    cause = unknown("base64gzip() depends on Terraform's own compressor")
    return replace(site.unknown(cause, text, present=True), encodes=text)


@on_values("filebase64", STRING)
def _filebase64(site: CallSite, path: Value) -> Value:
    if isinstance(source := read(site, path), Value):
        return source
    site.reserve(len(source.text))
    data = source.encode(source.text)
    result = site.computed(_base64(data), (path,))
    if data.decode(errors="replace") != source.text:  # not plain UTF-8
        return result
    return replace(result, encodes=Value(source.text, source.whole, result.default_of))


def _hash(name: str, algorithm: str, show: Callable[[bytes], str]) -> None:
    def digest(data: bytes) -> str:
        return show(hashlib.new(algorithm, data, usedforsecurity=False).digest())

    on_data(name, STRING, keeps_present=True)(lambda text: digest(_bytes(text)))

    @on_values(f"file{name}", STRING)
    def of_file(site: CallSite, path: Value) -> Value:
        if isinstance(source := read(site, path), Value):
            return source
        site.reserve(len(source.text))
        return site.computed(digest(source.encode(source.text)), (path,))


for _algorithm in ("md5", "sha1", "sha256", "sha512"):
    _hash(_algorithm, _algorithm, bytes.hex)
for _algorithm in ("sha256", "sha512"):
    _hash(f"base64{_algorithm}", _algorithm, _base64)


def _unknowable(name: str, cause: str, *parameters: Type, optional: int = 0) -> None:
    @on_values(name, *parameters, optional=optional, unknowns=True)
    def apply(site: CallSite, *arguments: Value) -> Value:
        return site.unknown(unknown(f"{name}() {cause}"), *arguments, present=True)


_CHANGES = "gives another result in each run"
_unknowable("timestamp", _CHANGES)
_unknowable("plantimestamp", _CHANGES)
_unknowable("uuid", _CHANGES)
_unknowable("bcrypt", _CHANGES, STRING, NUMBER, optional=1)
