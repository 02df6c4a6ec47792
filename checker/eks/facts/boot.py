"""The facts of how a node source starts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from checker.eks.bootstrap.summary import user_data_facts
from checker.eks.facts.declarations import Fact, Facts, OfFaults
from checker.eks.faults import Fault
from checker.eks.verdicts import Verdict

_NO_USER_DATA = {
    "format": "empty",
    "content_types": [],
    "commands": [],
    "kubelet_flags": [],
    "has_node_config": False,
    "is_whole": True,
}


def _user_data(verdict: Verdict) -> dict[str, Any]:
    if not verdict.node.boot.has_user_data:
        return _NO_USER_DATA
    return user_data_facts(verdict.node)


def _words(faults: Sequence[Fault]) -> list[str]:
    return [word for fault in faults for word in fault.words]


BOOT_FACTS: Facts[Verdict] = {
    "user_data": Fact(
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
