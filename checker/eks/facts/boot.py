"""The facts of how a node source starts. They hold names from its user data, and never the text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from checker.common.patterns import regex
from checker.eks.facts.declarations import Facts, OfFaults, RelatedFact
from checker.eks.faults import Fault
from checker.eks.startups import startup_of
from checker.eks.verdicts import Assessment, Verdict
from checker.graph import HOLE, Value, unknown

_PROGRAM = regex(r"[A-Za-z_][\w.+-]{0,39}")
_FLAG = regex(r"(?<![\w-])--[a-z][a-z0-9-]{0,60}(?![\w-])")
_MEDIA_TYPE = regex(r"[\w.+-]{1,40}/[\w.+-]{1,40}")
_NO_USER_DATA = {
    "format": "empty",
    "content_types": [],
    "commands": [],
    "kubelet_flags": [],
    "has_node_config": False,
    "is_whole": True,
}


def _user_data(verdict: Verdict, assessment: Assessment) -> dict[str, Any]:
    node = verdict.node
    if not node.boot.has_user_data:
        return _NO_USER_DATA
    startup = startup_of(node, assessment)
    user_data = startup.user_data
    gap = unknown(user_data.text.whole.unknown_reason or "part of the user data is unknown")

    def names(found: list[str]) -> Value:
        known = [Value(name, sensitive=user_data.text.whole.sensitive) for name in dict.fromkeys(found)]
        return Value(known if user_data.is_whole else [*known, gap])

    commands = [command.name for shell in user_data.shells for command in shell.script.commands]
    arguments = [flag.known_text for _, flag in startup.kubelet_flags]
    for shell, call in startup.calls:
        given = (word for name, word in call.flags if word and name == "--kubelet-extra-args")
        arguments += (shell.script.literal(word) or word.text for word in given)
    types = [part.content_type for part in user_data.parts if HOLE not in part.content_type]
    return {
        "format": Value(user_data.format) if user_data.format else gap,
        "content_types": names([name for name in types if _MEDIA_TYPE.fullmatch(name)]),
        "commands": names([name for name in commands if _PROGRAM.fullmatch(name)]),
        "kubelet_flags": names([flag for text in arguments for flag in _FLAG.findall(text)]),
        "has_node_config": Value(bool(startup.configs)) if startup.configs or user_data.is_whole else gap,
        "is_whole": Value(user_data.is_whole),
    }


def _words(faults: Sequence[Fault]) -> list[str]:
    return [word for fault in faults for word in fault.words]


BOOT_FACTS: Facts[Verdict] = {
    "user_data": RelatedFact(
        "What its user data holds, and never the text. `format` is `empty`, `mime`, `script`, `cloud-config`, "
        "`node-config`, `toml`, `powershell` or `other`. Unless `is_whole`, each list ends in an unknown.",
        _user_data,
        parts=tuple(_NO_USER_DATA),
    ),
    "dropped_settings": OfFaults("The names of the settings behind `setting_dropped`.", "setting_dropped", _words),
    "change_drops_setting": OfFaults(
        "Whether one of them took effect before this change.",
        "setting_dropped",
        lambda faults: any(fault.severity == "error" for fault in faults),
    ),
    "hazards": OfFaults("The paths, commands and fields behind `user_data_hazard`.", "user_data_hazard", _words),
}
