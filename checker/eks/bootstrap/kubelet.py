"""The flags, labels and feature gates that user data gives kubelet."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import Struct

from checker.common.patterns import regex
from checker.eks.bootstrap.node_config import kubelet_flags
from checker.eks.bootstrap.start import NodeStartup
from checker.eks.bootstrap.text import PlacedText
from checker.graph import Span

_FLAG = regex(r"""(?<![^\s"'])(--[a-z][a-z0-9-]*)(?![^\s="'])(?:(?:=|[ \t]+(?!-))["']?([^\s"']*))?""")
_OTHER_ARGUMENTS = regex(r"""(?m)^[^#\n]*?(?:\bexport +KUBELET_EXTRA_ARGS=|-KubeletExtraArgs +)(["'])(.*?)\1""")
"""A variable that bootstrap.sh reads, and the parameter of the script that joins Windows nodes."""
_LABEL_TABLE = regex(r"(?m)^[ \t]*\[settings\.kubernetes\.node-labels\].*((?:\n(?![ \t]*\[).*)*)")
_TOML_KEY = regex(r"""(?m)^[ \t]*["']([^"'\n]+)["'][ \t]*=""")


class KubeletSetting(Struct, frozen=True):
    name: str
    text: PlacedText
    """The part of the user data that holds it."""
    value: str = ""
    is_sure: bool = True
    """False if a script passes it only under some condition."""

    def place(self, startup: NodeStartup) -> Span | None:
        string = self.text.string
        found = re.search(rf"(?m)^[^#\n]*?(?<![\w-])({re.escape(self.name)})(?![\w-])", string)
        return startup.place(self.text, *found.span(1)) if found else startup.user_data_place


def flags_of(startup: NodeStartup) -> Iterator[KubeletSetting]:
    for text, arguments, is_sure in _arguments(startup):
        yield from (KubeletSetting(name, text, value, is_sure) for name, value in _FLAG.findall(arguments))


def labels_of(startup: NodeStartup) -> Iterator[KubeletSetting]:
    yield from _keys_in(startup, "--node-labels")
    for part in startup.user_data.parts:
        if part.format == "toml" and startup.boot.family in ("Bottlerocket", None):
            keys = (key for table in _LABEL_TABLE.findall(part.text.string) for key in _TOML_KEY.findall(table))
            yield from (KubeletSetting(key, part.text) for key in keys)


def feature_gates_of(startup: NodeStartup) -> Iterator[KubeletSetting]:
    yield from _keys_in(startup, "--feature-gates")
    for config in startup.configs if startup.boot.family in ("AL2023", None) else ():
        gates = config.body.at("spec", "kubelet", "config", "featureGates").entries
        yield from (KubeletSetting(name, config.part.text) for name in gates)


def _keys_in(startup: NodeStartup, name: str) -> Iterator[KubeletSetting]:
    for flag in flags_of(startup):
        for pair in flag.value.split(",") if flag.name == name else ():
            yield KubeletSetting(pair.partition("=")[0], flag.text, is_sure=flag.is_sure)


def _arguments(startup: NodeStartup) -> Iterator[tuple[PlacedText, str, bool]]:
    """Only the arguments that the image's own bootstrap program reads."""
    family = startup.boot.family
    if family in ("AL2023", None):
        yield from ((config.part.text, flag.known_text, True) for config, flag in kubelet_flags(startup.configs))
    if family in ("AL2023", "Bottlerocket"):
        return
    for shell, call in startup.calls:
        given = [word for name, word in call.flags if word and name == "--kubelet-extra-args"]
        for word in given[-1:]:
            yield shell.text, shell.script.literal(word) or word.text, not call.command.is_conditional
    for part in startup.user_data.parts:
        # The variable counts only if it reaches the script, which is not traced.
        for found in _OTHER_ARGUMENTS.finditer(part.text.string):
            yield part.text, found[2], part.format == "powershell"
