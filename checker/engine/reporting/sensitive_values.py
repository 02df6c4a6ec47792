"""The values that Terraform knows to be sensitive, and where a text repeats one."""

from __future__ import annotations

import re
from collections.abc import Iterator

from checker.common.masks import Stretch
from checker.common.secrecy import is_harmless
from checker.eks.workloads import Workload
from checker.engine.analysis import Analysis
from checker.graph import InputError, Value

_SHORTEST_SEARCHED = 6
"""A shorter value, such as `true`, would be found everywhere. It is masked only where it is written."""


class SensitiveValues:
    def __init__(self, analysis: Analysis) -> None:
        names = [name for workload in analysis.workload_of.values() for name in _sensitive_names(workload)]
        plans = (graph.plan for graph in analysis.graphs.values() if graph.plan)
        # A plan marks whatever comes from SSM, and a whole list of settings for the sake of one.
        marked = [Value(text) for plan in plans for text in plan.marked_texts() if not is_harmless(text, ())]
        self.values = [*_variables(analysis), *marked, *(Value(name) for name in names)]
        texts = {value.data for value in self.values if isinstance(value.data, str)}
        self._patterns = {text: re.escape(text) for text in texts if len(text) >= _SHORTEST_SEARCHED}
        # Messages print these names, so even a short one is searched for, as a word.
        short = (name for name in names if len(name) < _SHORTEST_SEARCHED)
        self._patterns |= {name: rf"(?<![\w-]){re.escape(name)}(?![\w-])" for name in short}

    def found_in(self, text: str) -> Iterator[Stretch]:
        for value, pattern in self._patterns.items():
            if value in text:
                yield from (found.span() for found in re.finditer(pattern, text))


def _variables(analysis: Analysis) -> list[Value]:
    """The scalars in every variable that is declared sensitive, used or not."""
    found: list[Value] = []
    for graph in analysis.graphs.values():
        if graph.plan:
            found += graph.plan.sensitive_variables()
        if graph.source:
            try:
                found += graph.source.sensitive_variables()
            except InputError:
                continue  # a fault in a variable that no verdict needs
    return [inner for value in found for inner in value.walk() if inner.text]


def _sensitive_names(workload: Workload) -> Iterator[str]:
    """Reports print these, and they may come from within a sensitive document or from `sensitive()`."""
    names = [workload.pod.namespace, workload.pod.service_account]
    if workload.manifest:
        names.append(workload.manifest.body.at("metadata", "name"))
    elif workload.resource:
        names.append(workload.resource.values.at("name"))
    for name in names:
        if name.sensitive and name.text and name.text not in ("default", "kube-system", workload.id):
            yield name.text
