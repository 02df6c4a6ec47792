"""Inputs of any size. Plans and roots are grown from a real plan and its source, with one error for each cluster."""

import json
import shutil
from pathlib import Path

import yaml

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
_CLUSTER = """\
resource "aws_eks_cluster" "main" {
  name    = "shop"
  version = "1.31"
}
"""
_STORAGE_DRIVER = """\
resource "aws_eks_addon" "ebs" {
  cluster_name = aws_eks_cluster.main.name
  addon_name   = "aws-ebs-csi-driver"
}
"""
_ACCOUNT = """\
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {name}
"""
_ROLE_PATCH = _ACCOUNT + "  annotations:\n    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/{name}\n"
_DNS = f"""\
{_ACCOUNT}---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{name}}
spec:
  template:
    spec:
      serviceAccountName: {{name}}
      containers:
        - name: main
          image: {{name}}/external-dns
          args: [--provider=aws]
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
    for part in json.loads((SEED / "expect.json").read_text())["common"]:
        shutil.copytree(SEED.with_name("common") / part, folder, dirs_exist_ok=True)
    for path in folder.glob("*.tf"):
        path.write_text(path.read_text().replace("shop", name))


def groups_and_releases(folder: Path, size: int) -> Path:
    """Each load balancer controller breaks on each group."""
    releases = (
        _block(
            "helm_release", f"r{n}", name=f'"balancer{n}"', namespace=f'"n{n}"', chart='"aws-load-balancer-controller"'
        )
        for n in range(size)
    )
    return _write(folder, {"main.tf": _CLUSTER + _groups(size) + "".join(releases)})


def ignores(folder: Path, size: int) -> Path:
    """Groups with an error each, and an ignore for each error."""
    entries = (
        f'[[ignores]]\nrule = "imds-workload-breaks"\naddress = "aws_eks_node_group.g{n}"\nreason = "later"\n'
        for n in range(size)
    )
    files = {"main.tf": _CLUSTER + _STORAGE_DRIVER + _groups(size), "hopcheck.toml": "version = 1\n" + "".join(entries)}
    return _write(folder, files)


def mime_parts(folder: Path, size: int) -> Path:
    """One group whose user data is an archive of small scripts. The first calls bootstrap.sh, so it gets a patch."""
    lines = ("/etc/eks/bootstrap.sh shop --use-max-pods false", *(f"echo {n}" for n in range(1, size)))
    parts = "".join(f"--B\nContent-Type: text/x-shellscript\n\n#!/bin/bash\n{line}\n" for line in lines)
    archive = f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="B"\n\n{parts}--B--\n'
    template = _block("aws_launch_template", "nodes", user_data='filebase64("user-data.mime")')
    use = "id      = aws_launch_template.nodes.id\n    version = aws_launch_template.nodes.latest_version"
    group = _groups(1).removesuffix("}\n") + f"  launch_template {{\n    {use}\n  }}\n}}\n"
    return _write(folder, {"main.tf": _CLUSTER + template + group, "user-data.mime": archive})


def pod_dump(folder: Path, size: int) -> Path:
    """One group, and `dump.yaml` with pods that no catalogue entry describes."""
    dump = {"apiVersion": "v1", "kind": "List", "items": [_pod(f"app-{n}") for n in range(size)]}
    files = {"main.tf": _CLUSTER + _STORAGE_DRIVER + _groups(1), "dump.yaml": yaml.safe_dump(dump, sort_keys=False)}
    return _write(folder, files)


def _pod(name: str) -> dict:
    container = {
        "name": "app",
        "image": "acme/app:1",
        "env": [{"name": "MODE", "value": "fast"}],
        "resources": {"limits": {"cpu": "100m", "memory": "1Gi"}},
    }
    toleration = {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "shop", "labels": {"app": name}},
        "spec": {"serviceAccountName": name, "containers": [container], "tolerations": [toleration]},
    }


def patched_workloads(folder: Path, size: int) -> Path:
    """One Kustomize base, and an overlay with a patch, an image and a count of replicas for each of its workloads."""
    names = [f"dns-{n}" for n in range(size)]
    overlay = {
        "resources": ["../base"],
        "namePrefix": "prod-",
        "patches": [{"path": f"{name}.yaml"} for name in names],
        "images": [{"name": f"{name}/external-dns", "newTag": "v0.19.0"} for name in names],
        "replicas": [{"name": name, "count": 2} for name in names],
    }
    files = {
        "main.tf": _CLUSTER + _groups(1),
        "base/kustomization.yaml": json.dumps({"resources": [f"{name}.yaml" for name in names]}),
        "prod/kustomization.yaml": json.dumps(overlay),
    }
    for name in names:
        files |= {f"base/{name}.yaml": _DNS.format(name=name), f"prod/{name}.yaml": _ROLE_PATCH.format(name=name)}
    return _write(folder, files)


def applications(folder: Path, size: int) -> Path:
    """For each workload a Kustomize base, an overlay that gives it a role, and one that does not."""
    files = {"main.tf": _CLUSTER + _groups(1)}
    for name in (f"dns-{n}" for n in range(size)):
        files |= {
            f"{name}/base/all.yaml": _DNS.format(name=name),
            f"{name}/base/kustomization.yaml": "resources: [all.yaml]",
            f"{name}/dev/kustomization.yaml": "resources: [../base]",
            f"{name}/prod/kustomization.yaml": f"resources: [../base]\nnamePrefix: {name}-\npatches: [path: role.yaml]",
            f"{name}/prod/role.yaml": _ROLE_PATCH.format(name=name),
        }
    return _write(folder, files)


def tenants(folder: Path, size: int) -> Path:
    """One Kustomize base without a role, which one kustomization takes in once for each namespace."""
    files = {
        "main.tf": _CLUSTER + _groups(1),
        "base/all.yaml": _DNS.format(name="dns"),
        "base/kustomization.yaml": "resources: [all.yaml]",
        "all/kustomization.yaml": json.dumps({"resources": [f"../tenant-{n}" for n in range(size)]}),
    }
    files |= {f"tenant-{n}/kustomization.yaml": f"resources: [../base]\nnamespace: tenant-{n}" for n in range(size)}
    return _write(folder, files)


def service_models(folder: Path, size: int) -> Path:
    """One group, and JSON files like the AWS SDKs' models, which have an `apiVersion` and are no manifests."""
    shapes = {f"S{n}": {"type": "string", "max": n} for n in range(8000)}
    text = json.dumps({"metadata": {"apiVersion": "2020-01-01"}, "shapes": shapes}, indent=2)
    files = {f"service-{n}.json": text for n in range(size)}
    return _write(folder, files | {"main.tf": _CLUSTER + _STORAGE_DRIVER + _groups(1)})


def observed_fleet(folder: Path, size: int) -> Path:
    """A cluster whose 50 groups are about to lose IMDS, and beside its folder a snapshot of their instances."""
    names, template = [f"group-{n}" for n in range(50)], "lt-0aaa0000000000001"
    arguments = {"cluster_name": '"shop"', "ami_type": '"AL2023_x86_64_STANDARD"'}
    blocks = [_block("aws_eks_node_group", name, node_group_name=f'"{name}"', **arguments) for name in names]
    blocks.append(_block("aws_eks_addon", "ebs", cluster_name='"shop"', addon_name='"aws-ebs-csi-driver"'))
    options = {"hop_limit": 2, "tokens": "optional", "endpoint": "enabled"}
    launch = {"image": "ami-0aaa0000000000001", "profile": "nodes", "template": template, "options": options}
    instances = [
        {"id": f"i-{n:017x}", "cluster": "shop", "group": names[n % 50], "template_version": str(n % 200 + 1)} | launch
        for n in range(size)
    ]
    snapshot = {
        "hopcheck_snapshot": 1,
        "account": "111122223333",
        "region": "us-east-1",
        "time": "2026-03-10T09:00:00Z",
        "groups": [{"cluster": "shop", "name": name, "ami_type": "AL2_x86_64"} for name in names],
        "templates": [{"id": template, "version": n + 1, "options": options} for n in range(200)],
        "images": [{"id": launch["image"], "name": "amazon-eks-node-1.31-v20251103"}],
        "instances": instances,
        "tokenless_calls": [{"instance": each["id"], "count": 7} for each in instances],
    }
    _write(folder, {"account.json": json.dumps(snapshot, indent=2), "infra/main.tf": "".join(blocks)})
    return folder / "infra"


def _groups(size: int) -> str:
    cluster, image = "aws_eks_cluster.main.name", '"AL2023_x86_64_STANDARD"'
    return "".join(
        _block("aws_eks_node_group", f"g{n}", cluster_name=cluster, node_group_name=f'"g{n}"', ami_type=image)
        for n in range(size)
    )


def _block(type_name: str, label: str, **arguments: str) -> str:
    width = max(map(len, arguments))
    body = "".join(f"  {name:{width}} = {value}\n" for name, value in arguments.items())
    return f'resource "{type_name}" "{label}" {{\n{body}}}\n'


def _write(folder: Path, files: dict[str, str]) -> Path:
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder
