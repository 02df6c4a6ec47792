"""The facts of how a node source starts."""

from __future__ import annotations

from functools import partial
from typing import Any

from checker.eks.boot_faults import Effect, explain_faults
from checker.eks.facts.declarations import Fact, Facts, Flag
from checker.eks.verdicts import Verdict
from checker.eks.vpc_cni import FIRST_FOR_AL2023, explain_outdated_cni
from checker.graph import Explanation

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
    from checker.eks.bootstrap.summary import user_data_facts

    return user_data_facts(verdict.node)


def _explain(effect: Effect, verdict: Verdict) -> Explanation | None:
    return explain_faults(verdict.boot_faults, effect)


def _words(effect: Effect, verdict: Verdict) -> list[str]:
    return [fault.word for fault in verdict.boot_faults if fault.effect == effect]


BOOT_FACTS: Facts[Verdict] = {
    "user_data": Fact(
        "What its user data holds, and never the text. `format` is `empty`, `mime`, `script`, `cloud-config`, "
        "`node-config`, `toml`, `powershell` or `other`. Unless `is_whole`, each list ends in an unknown.",
        _user_data,
        parts=tuple(_NO_USER_DATA),
    ),
    "cannot_join": Flag("The nodes would never join the cluster.", partial(_explain, "cannot_join")),
    "setting_dropped": Flag("A setting never reaches the nodes.", partial(_explain, "setting_dropped")),
    "dropped_settings": Fact("The names of those settings.", partial(_words, "setting_dropped")),
    "change_drops_setting": Fact(
        "Whether one of them took effect before this change.",
        lambda it: any(fault.is_lost_now for fault in it.boot_faults),
    ),
    "user_data_hazard": Flag("The user data does something that may fail.", partial(_explain, "user_data_hazard")),
    "hazards": Fact("The paths, commands and fields behind that.", partial(_words, "user_data_hazard")),
    "vpc_cni_too_old": Flag(
        f"The nodes run AL2023, and the VPC CNI is older than {FIRST_FOR_AL2023}.",
        lambda it: explain_outdated_cni(it.node, it.presences),
    ),
}
