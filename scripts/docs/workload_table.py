"""The table of docs/workloads.md, from the catalogue."""

from __future__ import annotations

from collections.abc import Iterator

from checker.eks.workloads.catalogue import built_in, needs_of
from checker.eks.workloads.reliance import NEED_NAMES, role_cures
from checker.eks.workloads.schema import Need, WorkloadCondition, WorkloadEntry


def workload_table() -> str:
    """Entries that would have the same row, such as the parts of one chart, share it."""
    names_by_needs: dict[str, list[str]] = {}
    for entry in built_in():
        needs = "<br>".join(map(_need, needs_of(entry))) or "nothing"
        names_by_needs.setdefault(needs, []).append(_name(entry))
    rows = "".join(f"| {', '.join(names)} | {needs} |\n" for needs, names in names_by_needs.items())
    return f"| Workload | What it takes from IMDS: what removes the need |\n|---|---|\n{rows}"


def pod_identity_table() -> str:
    rows = ["| Workload | Image | Chart | Add-on | Source |", "|---|---|---|---|---|"]
    for entry in built_in():
        if support := entry.pod_identity:
            image = "none" if support.never else f"{support.init_container} {', '.join(support.image)}".strip()
            cells = (f"`{entry.name}`", image, support.chart, support.addon, support.source)
            rows.append(f"| {' | '.join(cell or '' for cell in cells)} |")
    return "\n".join(rows) + "\n"


def _name(entry: WorkloadEntry) -> str:
    return f"`{entry.name}` (host network)" if entry.host_network else f"`{entry.name}`"


def _need(need: Need) -> str:
    marks = [mark for mark, holds in (("if used", need.when), ("degrades", need.degrades)) if holds]
    what = (need.what or NEED_NAMES[need.id]) + (f" ({', '.join(marks)})" if marks else "")
    cures = list(_cures(need.unless))
    if role_cures(need):
        cures.insert(0, "a role")
    return f"{what}: {', '.join(cures)}" if cures else what


def _cures(condition: WorkloadCondition | None) -> Iterator[str]:
    if condition and not condition.negate:
        yield from (f"`{path}`" for path in (*condition.values, *condition.secret_names))
        if condition.secret:
            yield f"the Secret `{condition.secret}`"
        yield from (f"a {kind}'s `{condition.field}`" for kind in condition.kinds)
        if any("access_key" in path for path in condition.settings):
            yield "keys in its configuration"
        yield from (cure for part in condition.any for cure in _cures(part))
        if together := [" or ".join(cures) for part in condition.all if (cures := list(_cures(part)))]:
            yield " and ".join(together)
