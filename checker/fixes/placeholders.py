"""Limits the patches for a placeholder, which is judged in place of instances that cannot be listed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from checker.edits import NoPatchError
from checker.edits.operations import Operation, Put
from checker.edits.values import NewBlock, NewValue
from checker.fixes.context import Candidate
from checker.fixes.proposals import FixCase
from checker.graph import Resource


def safe_for_placeholders(candidates: Iterator[Candidate], case: FixCase) -> Iterator[Candidate]:
    """Only a constant holds for every instance. A new resource or a reference would need their keys."""
    placeholder = next((each for each in _resources(case) if each and each.placeholder_for), None)
    yield from (each for each in candidates if not placeholder or all(map(_sets_a_constant, each.operations)))
    if placeholder:
        raise NoPatchError(
            f"the instances of {placeholder.address} cannot be listed, since {placeholder.placeholder_for}"
        )


def _resources(case: FixCase) -> Iterator[Resource | None]:
    yield case.resource
    workloads = [*(case.verdict.relying if case.verdict else ()), *filter(None, [case.workload])]
    if node := case.node:
        yield from (node.resource, node.template, node.cluster_resource)
    for workload in workloads:
        yield from (workload.resource, workload.cluster.resource if workload.cluster else None)


def _sets_a_constant(operation: Operation) -> bool:
    return isinstance(operation, Put) and _is_constant(operation.value)


def _is_constant(value: NewValue) -> bool:
    if isinstance(value, NewBlock):
        return _is_constant(value.entries)
    if isinstance(value, Mapping):
        return all(map(_is_constant, value.values()))
    # A name that is made from an unknown key has a `?` in its place.
    return isinstance(value, bool | int) or (isinstance(value, str) and "?" not in value)
