"""The releases in tests/workloads/charts.yaml, and the verdicts that their real charts' objects got."""

import json
from pathlib import Path

import yaml

from checker.engine.request import Request
from checker.engine.run import analyse
from support import REPOSITORY, cluster, group, template
from support.workloads import documents, release, with_role

CHARTS = yaml.safe_load((REPOSITORY / "tests/workloads/charts.yaml").read_text())
VERDICTS = REPOSITORY / "tests/workloads/chart_verdicts.json"
NAMESPACE = "platform"

_TAINTED = 'labels = { pool = "system" }\ntaint {\n  key = "system"\n  effect = "NO_SCHEDULE"\n}'
_NODES = cluster() + template(hops=1) + group(template="nodes") + group("system", _TAINTED, template="nodes")


def _merged(base, layer):
    if not (isinstance(base, dict) and isinstance(layer, dict)):
        return layer
    return base | {key: _merged(base.get(key), value) for key, value in layer.items()}


def cases():
    """By name, each way to install each chart: the chart's entry, with `values` and `objects` complete."""
    found = {}
    for name, chart in CHARTS.items():
        for label, variant in {"plain": {}, **chart.get("variants", {})}.items():
            case = {"chart": name, "release": "main", "values": {}, "objects": [], **_merged(chart, variant)}
            found[f"{name}, {label}"] = case
            if roles := case.get("roles"):
                values = case["values"]
                for path in roles:
                    values = with_role(values, path)
                found[f"{name}, {label}, with a role"] = case | {"values": values}
    return found


def as_release(case, version):
    arguments = {"name": case["release"], "namespace": NAMESPACE, "version": version}
    return judge(case, terraform=release(case["chart"], case["values"], **arguments))


def judge(case, *, terraform="", rendered=""):
    """Checks the working directory. For each catalogue entry found, what it lacks and where that breaks it."""
    Path("main.tf").write_text(_NODES + terraform)
    Path("objects.yaml").write_text(documents(*case["objects"]))
    Path("rendered.yaml").write_text(rendered)
    found = {}
    for verdict in analyse(Request(paths=["."])).assessment.verdicts:
        for presence in verdict.presences:
            workload = presence.workload
            lines = found.setdefault(workload.id, set())
            if workload.reliance != "none" and presence.runs is not False:
                needs = "+".join(lack.id for lack in workload.needs)
                where = verdict.node.address.rpartition(".")[2]
                lines.add(f"{workload.reliance} for {needs} on {where} as {workload.service_account}")
    one_sided = case.get("one_sided", ())
    return {entry: sorted(lines) for entry, lines in sorted(found.items()) if lines or entry not in one_sided}


def read_verdicts():
    return json.loads(VERDICTS.read_text())


def write_verdicts(verdicts):
    rows = (f"  {json.dumps(name)}: {json.dumps(verdict)}" for name, verdict in verdicts.items())
    VERDICTS.write_text("{\n" + ",\n".join(rows) + "\n}\n")
