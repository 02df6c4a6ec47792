"""Every file here is loaded, so a new check needs no registration. `eks/faults.py` shows how to declare one."""

from __future__ import annotations

import pkgutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from msgspec.structs import replace

from checker.eks.faults import Fault, FaultCheck
from checker.eks.verdicts import Assessment

_UNNAMED_IN_BASELINES = ("refused_release", "alias_family")
"""Baselines identify these checks by their rule alone, like any check that has the same name as its fact."""


@cache
def checks_of(section: str) -> Mapping[str, Sequence[FaultCheck[Any]]]:
    """The checks of each fact, sorted by name."""
    modules = (import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__))
    checks = {each for module in modules for each in vars(module).values() if type(each) is FaultCheck}
    found = defaultdict(list)
    for check in sorted(checks, key=lambda check: check.name):
        if check.section == section:
            found[check.fact].append(check)
    return dict(found)


def faults_of(section: str, fact: str, thing: object, assessment: Assessment) -> Sequence[Fault]:
    """What the checks of one fact find in one subject, the errors first."""
    return assessment.once(
        (fact, thing), lambda: sorted(_run(section, fact, thing, assessment), key=lambda it: it.severity != "error")
    )


def _run(section: str, fact: str, thing: object, assessment: Assessment) -> Iterator[Fault]:
    for check in checks_of(section)[fact]:
        found = check.find(thing, assessment)
        for fault in [found] if isinstance(found, Fault) else found or ():
            name = f"{check.name} {fault.name}".strip()
            yield replace(fault, name=name, is_named_in_baselines=name not in (fact, *_UNNAMED_IN_BASELINES))
