"""What checks ask of `eks/bootstrap`. Many node sources have no user data, so it is loaded for the first that has."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from checker.eks.faults import Fault
from checker.eks.model import NodeSource
from checker.eks.verdicts import Assessment

if TYPE_CHECKING:
    from checker.eks.bootstrap.start import NodeStartup


def startup_of(node: NodeSource, assessment: Assessment) -> NodeStartup:
    from checker.eks.bootstrap.start import NodeStartup

    return assessment.once((NodeStartup, node), lambda: NodeStartup(node, node.boot, node.imds))


def faults_in_user_data(
    node: NodeSource, assessment: Assessment, find: Callable[[NodeStartup], Iterable[Fault]]
) -> list[Fault]:
    """The faults from `find`, each marked as new or not. Two faults are the same if their `grounds` are."""
    if not node.boot.has_user_data or node.traits.bootstrap_program:
        return []
    startup = startup_of(node, assessment)
    found = {fault.grounds: fault for fault in find(startup)}
    old = {fault.grounds for fault in find(earlier)} if found and (earlier := startup.earlier) else set()
    return [
        replace(
            fault,
            name=" ".join(grounds),
            shows_only_span=True,
            introduced=node.change and grounds not in old,
            cure=fault.cure and replace(fault.cure, is_in_user_data=True),
        )
        for grounds, fault in found.items()
    ]


def boot_faults(node: NodeSource, assessment: Assessment) -> list[Fault]:
    """Every fault in how the nodes start, each marked as new or not."""
    if not _has_something_to_read(node):
        return []
    from checker.eks.bootstrap.faults import faults_in_change

    return assessment.once((boot_faults, node), lambda: faults_in_change(startup_of(node, assessment), assessment))


def al2023_forecast(node: NodeSource, assessment: Assessment) -> list[Fault]:
    """For AL2 nodes, the faults that they would gain if only their AMI family changed."""
    if not _has_something_to_read(node):
        return []
    from checker.eks.bootstrap.faults import faults_on_al2023

    return faults_on_al2023(startup_of(node, assessment))


def _has_something_to_read(node: NodeSource) -> bool:
    if node.boot.has_user_data or node.boot.named_family:
        return True
    group = node.module_group
    return group is not None and (group.may_drop_arguments or not node.boot.merged_by)
