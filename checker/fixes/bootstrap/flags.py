"""The flags of bootstrap.sh as the fields of a NodeConfig."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from checker.common.patterns import regex
from checker.edits.values import NewValue
from checker.fixes.bootstrap.documents import INSERT
from checker.inputs import package_data

KUBELET_FLAGS = "kubelet.flags"
_STARTUP_TAINT = "karpenter.sh/unregistered:NoExecute"
_FLAG_NAME = regex(r"--[a-z][a-z0-9-]{0,40}")
_REMOVED_FROM_KUBELET = ("--container-runtime", "--network-plugin")
"""Gone by Kubernetes 1.27, and never needed with containerd."""
_NEEDS_CARE = {"--reserved-cpus": "stops kubelet beside the reserved cgroups that nodeadm always sets"}


class FlagRule(Struct, frozen=True, forbid_unknown_fields=True):
    """A row of flags.yaml."""

    variable: str
    field: str = ""
    form: Literal["", "words", "commas", "file"] = ""
    values: dict[str, bool | int | str | None] | None = None
    flag: str = ""


class NodeSettings(Struct, kw_only=True):
    """What a NodeConfig must hold to do what bootstrap.sh was asked to."""

    fields: dict[str, NewValue] = {}
    """By their paths under `spec`."""
    left: list[str] = []
    """What cannot be translated, each as a clause. None quotes a value, which could be a secret."""
    is_ipv6: bool = False


@cache
def flag_rules() -> dict[str, FlagRule]:
    return msgspec.convert(package_data.load(Path(__file__).with_suffix(".yaml")), dict[str, FlagRule])


def translated(flags: Mapping[str, str | None], *, is_merged: bool) -> NodeSettings:
    """A value is None if the shell computes it. With `is_merged`, EKS or Karpenter adds the cluster's details."""
    settings = NodeSettings(is_ipv6=(flags.get("--ip-family") or "").lower() == "ipv6")
    # The kubelet's flags come first, since they win over the fields that other flags set.
    for name in sorted(flags, key=lambda name: name != "--kubelet-extra-args"):
        rule, value = flag_rules().get(name), flags[name]
        if rule is None:
            settings.left.append(_why_unknown(name))
        elif rule.field.startswith("cluster.") and rule.values is None:
            if value and not is_merged:  # what the shell computes is replaced by a reference to the cluster
                settings.fields[rule.field] = value
        elif rule.field or rule.values:
            if reason := _why_left(rule, value):
                settings.left.append(f"{name} {reason}")
            elif value:
                _set(settings, rule, value, is_merged=is_merged)
    return settings


def _why_unknown(word: str) -> str:
    name = word.partition("=")[0]
    if name in flag_rules():
        return f"bootstrap.sh does not read {name} when `=` follows it"
    return f"{name if _FLAG_NAME.fullmatch(name) else 'one word'} is not a flag of bootstrap.sh"


def _why_left(rule: FlagRule, value: str | None) -> str:
    if value is None:
        return "names a file that hopcheck cannot read" if rule.form == "file" else "is computed by the shell"
    if rule.values is not None and INSERT.search(value):
        return "is computed by Terraform"
    if rule.values is not None and value and value.lower() not in rule.values:
        return "has a value with no equivalent"
    if rule.form == "words":
        return next((f"holds {flag}, which {why}" for flag, why in _NEEDS_CARE.items() if flag in value), "")
    return ""


def _set(settings: NodeSettings, rule: FlagRule, value: str, *, is_merged: bool) -> None:
    written: NewValue = value
    if rule.values is not None:
        written = rule.values[value.lower()]
    elif rule.form == "words":
        written = _kubelet_flags(value) or None
    elif rule.form == "commas":
        written = value.split(",")
    elif rule.form == "file":
        written = re.sub(r"(?m)^.*SANDBOX_IMAGE.*\n", "", value)
    kubelet = kubelet_flags_of(settings)
    if written is None or (rule.flag and any(flag.partition("=")[0] == rule.flag for flag in kubelet)):
        return
    # A flag that Terraform fills in could be this one. It must then win, so it stays last.
    if rule.flag and is_merged:
        text = ",".join(map(str, written)) if isinstance(written, list) else written
        settings.fields[KUBELET_FLAGS] = [f"{rule.flag}={text}", *kubelet]
    elif not (is_merged and rule.field.startswith("cluster.")):
        settings.fields[rule.field] = written


def kubelet_flags_of(settings: NodeSettings) -> list[str]:
    flags = settings.fields.get(KUBELET_FLAGS)
    return list(map(str, flags)) if isinstance(flags, list) else []


def keep_startup_taint(settings: NodeSettings) -> None:
    """The flag replaces the taints in Karpenter's own NodeConfig, and Karpenter waits for one of those."""
    flags = kubelet_flags_of(settings)
    if flags and not any(_STARTUP_TAINT.partition(":")[0] in flag for flag in flags):
        settings.fields[KUBELET_FLAGS] = [
            f"{flag},{_STARTUP_TAINT}" if flag.startswith("--register-with-taints=") else flag for flag in flags
        ]


def _kubelet_flags(text: str) -> list[str]:
    """One item for each flag, with its value after `=`."""
    flags: list[str] = []
    for word in text.replace("\\\n", " ").split():
        is_value = not word.startswith("-") and bool(flags) and _FLAG_NAME.fullmatch(flags[-1]) is not None
        if is_value:
            flags[-1] += f" {word}" if INSERT.match(word) else f"={word}"
        else:
            flags.append(word)
    return [flag for flag in flags if flag.partition("=")[0] not in _REMOVED_FROM_KUBELET]
