"""The checks. Every file here is loaded, so a new one needs no entry in a list. `eks/faults.py` has their form."""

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
"""Stored baselines know these by their rule alone, as they do each check that is named after its fact."""


@cache
def checks_of(section: str) -> Mapping[str, Sequence[tuple[str, FaultCheck[Any]]]]:
    """By fact, the checks with the names of their files."""
    found = defaultdict(list)
    for file in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{file.name}")
        for check in vars(module).values():
            if isinstance(check, FaultCheck) and check.section == section and check.find.__module__ == module.__name__:
                found[check.fact].append((file.name, check))
    return dict(found)


def faults_of(section: str, fact: str, thing: object, assessment: Assessment) -> Sequence[Fault]:
    """What the checks of one fact find in one subject, the errors first."""
    return assessment.once(
        (fact, thing), lambda: sorted(_run(section, fact, thing, assessment), key=lambda it: it.severity != "error")
    )


def _run(section: str, fact: str, thing: object, assessment: Assessment) -> Iterator[Fault]:
    for file, check in checks_of(section)[fact]:
        found = check.find(thing, assessment)
        for fault in [found] if isinstance(found, Fault) else found or ():
            name = f"{file} {fault.name}".strip()
            yield replace(fault, name=name, is_named_in_baselines=name not in (fact, *_UNNAMED_IN_BASELINES))
