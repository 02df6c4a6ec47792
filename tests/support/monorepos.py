"""Repositories with several clusters, and generated ones in the layouts that teams use."""

import random

from support import cluster, group, template
from support.gitops import DNS, ROLE_PATCH, URL, application, checkout, patch
from support.workloads import BALANCER, manifest, release, resource

WORKLOAD = (manifest("ServiceAccount", "dns"), DNS)
NODE_CLASS = manifest("EC2NodeClass", "main", api="karpenter.k8s.aws/v1", spec={})


def root(name, hops=1):
    return cluster(name=name) + template(hops=hops) + group(template="nodes")


def staged_root(name="shop-${var.stage}"):
    return 'variable "stage" {}\nvariable "hops" {}\n' + root(name, "var.hops")


def repository(project, files):
    return checkout(project, files, "# Nothing is at the top.")


def deploying(path, name="dns", **destination):
    found = application({"repoURL": URL, "path": path}, name=name)
    found["spec"]["destination"] |= destination
    return found


def stating(**paths):
    entries = (f'[[clusters]]\nname = "{name}"\npaths = {own!r}\n' for name, own in paths.items())
    return {"hopcheck.toml": "version = 1\n" + "".join(entries)}


def generated(seed):
    """The files of a repository: some clusters, and workloads that are near them in different ways."""
    dice = random.Random(seed)
    names = dice.sample(["dev", "prod", "staging", "east", "tools"], dice.randint(1, 3))
    files = _clusters(dice, names)
    for number in range(dice.randint(1, 4)):
        files |= _workloads(dice, names, f"app{number}")
    return files


def _clusters(dice, names):
    layout = dice.choice(
        ["folders", "namesakes", "unnamed", "variables", "one name", "nested", "elsewhere", "karpenter"]
    )
    files = {}
    for position, name in enumerate(names):
        hops = dice.choice([1, 1, 2])
        if layout in ("variables", "one name"):
            files["infra/main.tf"] = staged_root("shop") if layout == "one name" else staged_root()
            files[f"infra/envs/{name}.tfvars"] = f'stage = "{name}"\nhops = {hops}'
        elif layout == "karpenter":
            files[f"live/{name}/class.yaml"] = NODE_CLASS
        elif layout == "elsewhere":
            nodes = group(template="nodes").replace("aws_eks_cluster.main.name", f'"shop-{name}"')
            files[f"live/{name}/main.tf"] = template(hops=hops) + nodes
        else:
            own = {"namesakes": "shop", "unnamed": "${var.name}"}.get(layout, f"shop-{name}")
            folder = "." if layout == "nested" and position == 0 else f"live/{name}"
            files[f"{folder}/main.tf"] = 'variable "name" {}\n' * (layout == "unnamed") + root(own, hops)
    return files


def _workloads(dice, names, app):
    name = dice.choice([*names, "qa"])
    folder = dice.choice([f"live/{name}/{app}", f"gitops/{name}/{app}", f"{app}/{name}", app, f"infra/{app}"])
    kind = dice.choice(["file", "staged file", "release", "addon", "overlays", "applied", "remote", "class", "role"])
    if kind == "overlays":
        files = {f"{app}/base/dns.yaml": WORKLOAD, f"{app}/base/kustomization.yaml": {"resources": ["dns.yaml"]}}
        for overlay in dice.sample([*names, "blue", "green"], 2):
            role = patch(ROLE_PATCH) if dice.random() < 0.5 else {}
            files[f"{app}/overlays/{overlay}/kustomization.yaml"] = {"resources": ["../../base"], **role}
        return files | (
            {f"live/{name}/{app}.yaml": deploying(f"{app}/overlays/{overlay}")} if dice.random() < 0.5 else {}
        )
    return {
        "file": {f"{folder}/dns.yaml": WORKLOAD},
        "staged file": {f"{folder}/dns-{name}.yaml": WORKLOAD, f"{folder}/lb.yaml": application({"chart": BALANCER})},
        "release": {f"{folder}/main.tf": release(BALANCER)},
        "addon": {
            f"{folder}/main.tf": resource(
                "aws_eks_addon", "a", cluster_name=f"shop-{name}", addon_name="aws-ebs-csi-driver"
            )
        },
        "applied": {f"{folder}/app.yaml": deploying(f"charts/{app}"), f"charts/{app}/dns.yaml": WORKLOAD},
        "remote": {f"{folder}/app.yaml": application() | {"spec": _remote(dice, name)}},
        "class": {f"{folder}/class.yaml": NODE_CLASS},
        "role": {f"{folder}/account.yaml": ROLE_PATCH},
    }[kind]


def _remote(dice, name):
    return {"source": {"chart": BALANCER}, "destination": {"name": dice.choice([name, f"shop-{name}", "spoke"])}}
