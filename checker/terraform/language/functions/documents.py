"""JSON, YAML and CSV. Decoded values know their place in the text, and encoded text knows what it holds."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from checker.graph import InputError, LimitError, Value
from checker.inputs import yaml_text
from checker.terraform.language.call_site import CallSite
from checker.terraform.language.functions.emitters import json_pieces, yaml_pieces
from checker.terraform.language.functions.signature import from_data, on_values, regrouped
from checker.terraform.language.scalars import normal, number_of
from checker.terraform.language.strings import concatenate
from checker.terraform.language.types import ANY, STRING
from checker.terraform.language.values import Invalid


def _encoder(name: str, emit: Callable[[CallSite, Value], list[Value]]) -> None:
    @on_values(name, ANY, nulls=True, unknowns=True)
    def encode(site: CallSite, given: Value) -> Value:
        value = site.forced(given)
        return replace(concatenate(site, emit(site, value), site.contents([value])), encodes=value)


_encoder("jsonencode", json_pieces)
_encoder("yamlencode", yaml_pieces)
_encoder("provider::kubernetes::manifest_encode", yaml_pieces)


def _as_decoded(site: CallSite, value: Value) -> Value:
    """Decoding gives tuples, objects and whole numbers."""
    site.spend(1)
    data = value.data
    if isinstance(data, list):
        data = [_as_decoded(site, element) for element in data]
    elif isinstance(data, dict):
        data = {name: _as_decoded(site, entry) for name, entry in data.items()}
    elif isinstance(data, float):
        data = normal(data)
    return replace(value, data=data, shape="")


def _documents(site: CallSite, text: Value) -> list[Value]:
    if text.encodes is not None and text.parts:  # without parts, it is base64
        return [_as_decoded(site, text.encodes)]
    try:
        found = yaml_text.documents(replace(text, encodes=None))
    except LimitError:
        raise
    except InputError as error:
        raise Invalid("the text is not valid YAML" + (f" at {error.span}" if error.span else "")) from None
    return [_as_decoded(site, document) for document in found]


@on_values("provider::kubernetes::manifest_decode", STRING, unknowns=True)
@on_values("yamldecode", STRING, unknowns=True)
def _yamldecode(site: CallSite, text: Value) -> Value:
    if text.is_unknown and not text.parts:
        return site.unknown(text)
    if len(found := _documents(site, text)) > 1:
        raise Invalid("the text holds several documents")
    if not found and not any(line.partition("#")[0].strip() for line in text.known_text.splitlines()):
        raise Invalid("the text holds no document")
    return found[0] if found else site.computed(None, (text,))


@on_values("provider::kubernetes::manifest_decode_multi", STRING, unknowns=True)
def _manifest_decode_multi(site: CallSite, text: Value) -> Value:
    if text.is_unknown and not text.parts:
        return site.unknown(text)
    return regrouped(site, _documents(site, text), (text,))


@on_values("jsondecode", STRING, unknowns=True)
def _jsondecode(site: CallSite, text: Value) -> Value:
    if not isinstance(text.data, str):
        return _yamldecode(site, text)
    try:
        data = json.loads(text.data, parse_float=_number, parse_int=_number, parse_constant=_number)
    except ValueError:
        raise Invalid("the text is not valid JSON") from None
    try:
        placed = _documents(site, text)
    except Invalid:
        placed = []
    return _placed(site, data, placed[0] if placed else site.computed(None, (text,)))


def _number(text: str) -> int | float:
    return number_of(Value(text))


def _placed(site: CallSite, data: Any, place: Value) -> Value:
    """The data that a JSON parser read, at the places that the YAML reader found. The two differ in corners."""
    site.spend(1)
    if isinstance(data, list):
        places = place.elements if len(place.elements) == len(data) else [place] * len(data)
        data = [_placed(site, element, inner) for element, inner in zip(data, places, strict=True)]
    elif isinstance(data, dict):
        data = {name: _placed(site, entry, place.entries.get(name, place)) for name, entry in data.items()}
    elif type(data) is type(place.data) and data == place.data:
        return place
    return replace(place, data=data, parts=(), encodes=None)


@on_values("csvdecode", STRING)
def _csvdecode(site: CallSite, text: Value) -> Value:
    try:
        header, *rows = filter(None, csv.reader(io.StringIO(text.known_text), strict=True))
        records = [dict(zip(header, row, strict=True)) for row in rows]
    except (csv.Error, ValueError):
        raise Invalid("the text is not valid CSV") from None
    if len(set(header)) < len(header):
        raise Invalid("two columns have the same name")
    return from_data(site, records, site.computed(None, (text,)))
