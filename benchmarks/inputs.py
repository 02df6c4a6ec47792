"""Inputs of any size, grown from a real plan and its source. Each cluster in them has one error."""

import json
import shutil
from pathlib import Path

SEED = Path(__file__).resolve().parent.parent / "tests" / "cases" / "two-groups-one-repaired"
_SERVICE = """\
variable "size_{n}" {{
  description = "Messages that queue {n} may hold"
  type        = number
  default     = {n}
}}

resource "aws_sqs_queue" "queue_{n}" {{
  name             = "${{local.prefix}}-{n}"
  max_message_size = max(1024, var.size_{n})
  tags             = merge(local.tags, {{ for name in ["a", "b"] : name => upper(name) }})
}}

output "queue_{n}" {{
  value = aws_sqs_queue.queue_{n}.arn
}}

"""


def plan(path: Path, clusters: int, queues: int = 0) -> Path:
    """The seed's plan as the instances of one module, beside queues that bear on no verdict."""
    text = (SEED / "plan.json").read_text()
    grown = json.loads(text)
    filler = next(entry for entry in grown["resource_changes"] if entry["type"] == "aws_subnet")
    changes = [
        filler | {"address": f"aws_sqs_queue.all[{n}]", "type": "aws_sqs_queue", "name": "all", "index": n}
        for n in range(queues)
    ]
    planned = {"resources": [_planned(entry) for entry in changes], "child_modules": []}
    for n in range(clusters):
        module = f"module.cluster[{n}]"
        own = json.loads(text.replace("shop", f"shop-{n}"))["resource_changes"]
        own = [entry | {"address": f"{module}.{entry['address']}", "module_address": module} for entry in own]
        changes += own
        planned["child_modules"].append({"address": module, "resources": [_planned(entry) for entry in own]})
    call = {"source": "./cluster", "module": grown["configuration"]["root_module"]}
    grown["configuration"]["root_module"] = {"module_calls": {"cluster": call}}
    grown |= {"resource_changes": changes, "planned_values": {"root_module": planned}, "relevant_attributes": []}
    path.write_text(json.dumps(grown, separators=(",", ":")))
    return path


def _planned(entry: dict) -> dict:
    names = {name: value for name, value in entry.items() if name not in ("change", "module_address")}
    return names | {"values": entry["change"]["after"], "sensitive_values": entry["change"]["after_sensitive"]}


def roots(folder: Path, clusters: int, services: int = 0) -> Path:
    """A root for each cluster, and roots of about 500 lines that have none."""
    for n in range(clusters):
        _write_cluster(folder / f"cluster-{n}", f"shop-{n}")
    for n in range(services):
        (root := folder / f"service-{n}").mkdir(parents=True)
        head = f'locals {{\n  prefix = "service-{n}"\n  tags   = {{ team = "shop" }}\n}}\n\n'
        (root / "main.tf").write_text(head + "".join(_SERVICE.format(n=queue) for queue in range(31)))
    return folder


def module_instances(folder: Path, clusters: int) -> Path:
    """One root that calls a module once for each cluster."""
    _write_cluster(folder / "cluster", "${var.name}")
    (folder / "cluster" / "variables.tf").write_text('variable "name" {}\n')
    call = (
        f'module "cluster" {{\n  source = "./cluster"\n  count  = {clusters}\n  name   = "shop-${{count.index}}"\n}}\n'
    )
    (folder / "main.tf").write_text(call)
    return folder


def _write_cluster(folder: Path, name: str) -> None:
    shutil.copytree(SEED, folder, ignore=shutil.ignore_patterns("*.json"))
    for path in folder.glob("*.tf"):
        path.write_text(path.read_text().replace("shop", name))
