"""Chart values by their paths."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

from checker.edits.values import NewValue, merged, nest
from checker.eks.workloads import Workload
from checker.kubernetes.values import steps

Values = Mapping[str, NewValue]
"""By path, as `helm --set` writes it."""


def as_document(values: Values) -> NewValue:
    empty: NewValue = {}
    return reduce(merged, (nest(steps(path), value) for path, value in values.items()), empty)


def from_the_top(workload: Workload, values: Values) -> Values:
    """An umbrella chart takes the values of a dependency under its name."""
    prefix = "".join(step.replace(".", "\\.") + "." for step in workload.values_prefix)
    return {prefix + path: value for path, value in values.items()}
