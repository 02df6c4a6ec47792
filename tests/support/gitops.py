"""A checkout with closed nodes, and the GitOps files that put workloads on them."""

import yaml

from support.workloads import ANNOTATION, BALANCER, ROLE, closed, deployment, manifest, pod_spec, with_role

URL = "https://git.example.com/acme/platform.git"
OTHER_URL = "https://git.example.com/acme/elsewhere.git"
CURED = with_role({"vpcId": "vpc-1"})
DNS = deployment(pod_spec("registry.k8s.io/external-dns/external-dns:v0.15.0", "dns", args=["--provider=aws"]), "dns")
CNI_IMAGE = "602401143452.dkr.ecr.us-west-2.amazonaws.com/amazon-k8s-cni"
CNI = deployment(pod_spec(f"{CNI_IMAGE}:v1.19.0", "aws-node") | {"hostNetwork": True}, "aws-node", kind="DaemonSet")
OLD_CNI = "vpc-cni-too-old"
ROLE_PATCH = manifest("ServiceAccount", "dns") | {"metadata": {"name": "dns", "annotations": {ANNOTATION: ROLE}}}


def checkout(project, files, terraform=None):
    """A file's content is its text, one document, or a tuple of documents."""
    project.write(".git/config", f'[remote "origin"]\nurl = {URL}').write("main.tf", terraform or closed())
    for name, content in files.items():
        documents = content if isinstance(content, tuple) else [content]
        project.write(name, content if isinstance(content, str | bytes) else yaml.safe_dump_all(documents))
    return project


def application(*sources, name="balancer"):
    spec = {"destination": {"namespace": "kube-system"}, "sources": list(sources)}
    return manifest("Application", name, api="argoproj.io/v1alpha1", namespace="argocd", spec=spec)


def umbrella(folder="charts/platform", values=None, **dependency):
    chart = {"apiVersion": "v2", "name": folder.rpartition("/")[2], "version": "1.0.0"}
    chart["dependencies"] = [{"name": BALANCER, "version": "1.13.0", "repository": "https://example.com", **dependency}]
    return {f"{folder}/Chart.yaml": chart, f"{folder}/values.yaml": values or {}}


def overlays(**kustomizations):
    """A base with External DNS and no role, and an overlay of it for each argument."""
    files = {
        "apps/base/dns.yaml": (manifest("ServiceAccount", "dns"), DNS),
        "apps/base/kustomization.yaml": {"resources": ["dns.yaml"]},
    }
    for name, fields in kustomizations.items():
        files[f"apps/{name}/kustomization.yaml"] = {"resources": ["../base"], **fields}
    return files


def patch(document, **target):
    return {"patches": [{"patch": yaml.safe_dump(document), **({"target": target} if target else {})}]}


def reasons(report):
    return [f"{gap['address']}: {gap['reason']}" for gap in report["unchecked"]]
