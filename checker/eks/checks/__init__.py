"""How a check is declared and run. Every file here is loaded, so a new check needs no registration."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from checker.common.caching import grouped
from checker.community.calls import PublishedCall
from checker.eks.faults import Fault
from checker.eks.model import Cluster
from checker.eks.verdicts import Assessment, Verdict
from checker.eks.workloads import Workload
from checker.inputs.disk import DISK

Thing = TypeVar("Thing")
_Find = Callable[[Thing, Assessment], Iterable[Fault] | Fault | None]
_UNNAMED_IN_BASELINES = ("refused_release", "alias_family")
"""Baselines identify these checks by their rule alone, like any check that has the same name as its fact."""


class FaultCheck(Struct, Generic[Thing], frozen=True):
    section: str
    fact: str
    """The flag that it makes true. Several checks may share one."""
    meaning: str
    """One sentence, for the list of facts in the docs."""
    find: _Find[Thing]

    @property
    def name(self) -> str:
        """Fingerprints include it, so renaming a check's function outdates users' baselines."""
        return self.find.__name__


class CheckDecorator(Struct, Generic[Thing], frozen=True):
    """A decorator that makes a function a check of every subject in one section of the model."""

    section: str

    def __call__(self, fact: str, meaning: str) -> Callable[[_Find[Thing]], FaultCheck[Thing]]:
        return lambda find: FaultCheck(self.section, fact, meaning, find)


cluster_check: CheckDecorator[Cluster] = CheckDecorator("clusters")
node_check: CheckDecorator[Verdict] = CheckDecorator("nodes")
workload_check: CheckDecorator[Workload] = CheckDecorator("workloads")
module_check: CheckDecorator[PublishedCall] = CheckDecorator("modules")


@cache
def _all_checks() -> list[FaultCheck[Any]]:
    files = (name for name in DISK.listing(Path(__file__).parent).files if name.endswith(".py") and name[0].isalpha())
    modules = (import_module(f"{__name__}.{name.removesuffix('.py')}") for name in files)
    checks = {each for module in modules for each in vars(module).values() if type(each) is FaultCheck}
    return sorted(checks, key=lambda check: check.name)


@cache
def checks_of(section: str) -> Mapping[str, Sequence[FaultCheck[Any]]]:
    """The checks of each fact."""
    return dict(grouped((check.fact, check) for check in _all_checks() if check.section == section))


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
