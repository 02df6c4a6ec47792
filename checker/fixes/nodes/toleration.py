"""The `toleration` strategy, which lets a DaemonSet outlive Karpenter's drain."""

from __future__ import annotations

from collections.abc import Iterator

from checker.edits.operations import Append
from checker.edits.values import NewValue, yaml_lines
from checker.eks.workloads import Workload
from checker.fixes.intents import WORKLOAD_SETTINGS
from checker.fixes.proposals import Candidate, FixCase, FixContext, Proposal
from checker.fixes.workloads.helm_values import as_document, ways_to_set
from checker.graph import Value
from checker.kubernetes.values import steps
from checker.terraform.source.slots import tuple_at

_TOLERATION = {"key": "karpenter.sh/disrupted", "operator": "Exists", "effect": "NoSchedule"}


def toleration(context: FixContext, case: FixCase) -> Proposal | None:
    workload = case.workload
    if workload is None:
        return None
    path = workload.tolerations_path or "tolerations"
    return Proposal(
        title="tolerate karpenter.sh/disrupted",
        impact="restarts its pods",
        costs=["The DaemonSet restarts its pods a node at a time."],
        snippet="".join(yaml_lines(as_document({path: [_TOLERATION]}), "")),
        language="yaml",
        intent=WORKLOAD_SETTINGS,
        candidates=_toleration_candidates(context, workload, path),
    )


def _toleration_candidates(context: FixContext, workload: Workload, path: str) -> Iterator[Candidate]:
    if workload.resource:
        context.site(workload.graph, workload.resource)
    listed = _written_tolerations(workload, path)
    if listed.span and listed.span.file.owned and isinstance(listed.data, list):
        yield Candidate([Append(listed if listed.key else tuple_at(listed.span) or listed, _TOLERATION)])
    if workload.form in ("addon", "release"):
        indexed = {f"{path}[{len(listed.elements)}].{name}": value for name, value in _TOLERATION.items()}
        whole: dict[str, NewValue] = {path: [*(listed.plain() or ()), _TOLERATION]}
        is_set_by_index = any(layer.at("name").known_text.startswith(f"{path}[") for layer in workload.layers)
        if not any(value.is_unknown or value.sensitive for value in listed.walk()):
            yield from map(Candidate, ways_to_set(context, workload, indexed if is_set_by_index else whole))


def _written_tolerations(workload: Workload, path: str) -> Value:
    if workload.form in ("addon", "release") or workload.manifest is None:
        return workload.values.at(*steps(path))
    return workload.manifest.body.at("spec", "template", "spec", "tolerations")
