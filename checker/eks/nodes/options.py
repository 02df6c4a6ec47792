"""Effective IMDS settings: for each option, the first layer that sets it wins."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from checker.account.snapshot import MetadataOptions
from checker.eks.model import Imds, Setting
from checker.graph import Span, Unknown, Value
from checker.inputs import package_data

Option = Literal["hop_limit", "tokens", "endpoint"]
Wanted = Mapping[Option, int | str]
"""The settings that a fix is to write."""
Layer = Callable[[Option], Setting | None]

TERRAFORM_NAMES: dict[Option, str] = {
    "hop_limit": "http_put_response_hop_limit",
    "tokens": "http_tokens",
    "endpoint": "http_endpoint",
}
KUBERNETES_NAMES: dict[Option, str] = {
    "hop_limit": "httpPutResponseHopLimit",
    "tokens": "httpTokens",
    "endpoint": "httpEndpoint",
}
WORDS: dict[Option, tuple[str, ...]] = {"tokens": ("required", "optional"), "endpoint": ("enabled", "disabled")}
_NO_PREFERENCE = ("0", "-1", "no-preference")
_ENDPOINT_ON = Setting(value="enabled", set_by="EC2", reason="the endpoint is on unless it is turned off")

Sureness = Literal["documented", "source", "reported", "unconfirmed"]


class Default(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    about: str
    sure: Sureness
    source: str
    hop_limit: int | None = None
    tokens: str | None = None
    tokens_sure: Sureness | None = None


@cache
def defaults() -> dict[str, Default]:
    return msgspec.convert(package_data.load(Path(__file__).with_name("defaults.yaml")), dict[str, Default])


def resolve(layers: Iterable[Layer], ami_family: str | None = None) -> Imds:
    stack = list(layers)

    def first(option: Option) -> Setting:
        return next(filter(None, (layer(option) for layer in stack)), _ENDPOINT_ON)

    return Imds(hop_limit=first("hop_limit"), tokens=first("tokens"), endpoint=first("endpoint"), ami_family=ami_family)


def parse(option: Option, value: Value) -> int | str | None:
    """None if the value is not valid for the option."""
    if option == "hop_limit":
        return value.integer if 1 <= (value.integer or 0) <= 64 else None
    return value.text if value.text in WORDS[option] else None


def written(options: Value, names: dict[Option, str], *, by: str, subject: str, place: Span | None = None) -> Layer:
    """What a `metadata_options` block or mapping sets. `subject` names it, and `place` is the line to fall back on."""

    def layer(option: Option) -> Setting | None:
        value = options.at(names[option])
        if not value.is_given or value.text in _NO_PREFERENCE:
            return None
        span = value.own_span or place
        if isinstance(value.data, Unknown):
            reason = f"{names[option]} of {subject} is unknown: {value.data.reason}"
            return Setting(value=None, set_by=by, reason=reason, span=span)
        if (setting := parse(option, value)) is None:
            return Setting(value=None, set_by=by, reason=f"{names[option]} of {subject} is not valid", span=span)
        if value.default_of:
            reason = f"the default of {value.default_of}"
            return Setting(value=setting, set_by=value.default_of, reason=reason, span=span)
        return Setting(value=setting, set_by=by, reason=f"set in {subject}", chosen=True, span=span)

    return layer


def default(name: str, *, by: str, place: Span | None, likely: bool = False, chosen: bool = False) -> Layer:
    """An entry of defaults.yaml. An option that the entry lacks is unknown."""
    entry = defaults().get(name)

    def layer(option: Option) -> Setting | None:
        if option == "endpoint":
            return None
        value = None if entry is None else entry.hop_limit if option == "hop_limit" else entry.tokens
        if entry is None or value is None:
            reason = f"no default {TERRAFORM_NAMES[option]} is known for {entry.about if entry else 'these nodes'}"
            return Setting(value=None, set_by=by, reason=reason, span=place, is_assumed=True)
        sure = entry.tokens_sure or entry.sure if option == "tokens" else entry.sure
        reason = f"{by}'s {'fixed setting' if chosen else 'default'} for {entry.about}"
        return Setting(
            value=value,
            set_by=by,
            reason=reason,
            chosen=chosen,
            likely=likely or sure == "unconfirmed",
            span=place,
            is_assumed=True,
            source=f"{'read in code' if sure == 'source' else sure}: {entry.source}",
        )

    return layer


def observed(seen: MetadataOptions, *, by: str, reason: str, place: Span | None, chosen: bool = False) -> Layer:
    """What a launch template or the account was seen to set."""

    def layer(option: Option) -> Setting | None:
        value = getattr(seen, option)
        return value and Setting(value=value, set_by=by, reason=reason, chosen=chosen, span=place, observed=True)

    return layer


def marked_observed(layer: Layer) -> Layer:
    """For a default that follows from an observed image or AMI type. An unconfirmed default stays unconfirmed."""
    return lambda option: (
        (setting := layer(option)) and replace(setting, observed=bool(setting.value) and not setting.likely)
    )


def undetermined(reason: str, *, by: str, place: Span | None) -> Layer:
    """Makes the hop limit and the tokens unknown. The endpoint is taken to be on, as nodes need it to join."""
    setting = Setting(value=None, set_by=by, reason=reason, span=place, is_assumed=True)
    return lambda option: None if option == "endpoint" else setting
