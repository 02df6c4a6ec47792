"""A file that no kustomization lists is still judged, but excuses nothing that is listed."""

import json

import pytest
from support import addon, cluster
from support.git import start_change
from support.gitops import CURED, DNS, ROLE_PATCH, URL, application, checkout, overlays, patch
from support.workloads import (
    AGENT,
    BALANCER,
    BREAKS,
    ROLE,
    UNDETERMINED,
    closed,
    deployment,
    manifest,
    pod_spec,
    service_account,
)

IMAGE = "registry.k8s.io/external-dns/external-dns:v0.15.0"
ASSOCIATION = manifest(
    "PodIdentityAssociation",
    "dns",
    api="eks.services.k8s.aws/v1alpha1",
    spec={"namespace": "kube-system", "serviceAccount": "dns", "roleARN": ROLE},
)
ON_HOST = deployment(pod_spec(IMAGE, "dns", args=["--provider=aws"]) | {"hostNetwork": True}, "dns")


@pytest.mark.parametrize(
    "files",
    [
        {"apps/prod/role.yaml": ROLE_PATCH},
        {"apps/prod/patches/role.yaml": ROLE_PATCH},
        {"apps/patches/role.yaml": ROLE_PATCH},
        {"apps/base/role.yaml": ROLE_PATCH},
        {"apps/prod/association.yaml": ASSOCIATION},
        {"apps/prod/role/a.yaml": ASSOCIATION, "apps/prod/role/kustomization.yaml": {"resources": ["a.yaml"]}},
        {"apps/prod/host.yaml": ON_HOST},
        {"apps/prod/host.yaml": deployment({"hostNetwork": True}, "dns")},
        {"apps/prod/copy.yaml": (ROLE_PATCH, DNS)},
    ],
    ids=lambda files: next(iter(files)),
)
def test_it_does_not_cure_a_listed_workload(project, files):
    assert checkout(project, overlays(prod={}) | files, closed() + AGENT).check().rules == [BREAKS]


def test_taking_a_patch_off_the_list_is_a_new_error_that_names_the_file(project):
    files = overlays(prod={"patches": [{"path": "role.yaml"}]}) | {"apps/prod/role.yaml": ROLE_PATCH}
    start_change(checkout(project, files))
    report = checkout(project, overlays(prod={})).check("--base", "main", "--changed-only")
    assert "no checked kustomization lists its file" in report.says(BREAKS)
    assert "apps/prod/role.yaml" in json.dumps(report.finding(BREAKS))


@pytest.mark.parametrize(("role", "rules"), [(None, [BREAKS]), (ROLE, [])])
def test_an_unlisted_workload_is_judged_with_the_files_beside_it(project, role, rules):
    files = {"apps/kustomization.yaml": {"resources": []}, "apps/dns.yaml": DNS}
    assert checkout(project, files | {"apps/account.yaml": service_account("dns", role)}).check().rules == rules


def test_a_file_that_is_applied_or_named_counts(project):
    checkout(project, overlays(prod={}) | {"apps/prod/roles/a.yaml": ASSOCIATION}, closed() + AGENT)
    assert project.check(".", "apps/prod/roles/a.yaml").rules == []
    project.write("app.yaml", json.dumps(application({"repoURL": URL, "path": "apps/prod/roles"})))
    assert project.check().rules == []


def test_an_unlisted_secret_leaves_the_verdict_open(project):
    reads = deployment({"containers": [{"name": "main", "envFrom": [{"secretRef": {"name": "keys"}}]}]}, "dns")
    secret = manifest("Secret", "keys", stringData={"AWS_ACCESS_KEY_ID": "a"})
    report = checkout(project, overlays(prod=patch(reads)) | {"apps/prod/keys.yaml": secret}).check()
    assert report.rules == [UNDETERMINED]


def test_an_unlisted_patch_gives_a_release_no_values(project):
    def helm_release(**spec):
        return manifest("HelmRelease", "lb", api="helm.toolkit.fluxcd.io/v2", spec=spec)

    files = {
        "lb/kustomization.yaml": {"resources": ["release.yaml"]},
        "lb/release.yaml": helm_release(chart={"spec": {"chart": BALANCER}}),
        "lb/values.yaml": helm_release(values=CURED),
    }
    assert checkout(project, files).check().rules == [BREAKS]


def test_an_unlisted_patch_does_not_open_a_node_class_and_an_unlisted_pool_does_not_taint_it(project):
    node_class = manifest("EC2NodeClass", "default", api="karpenter.k8s.aws/v1", spec={"role": "node"})
    tainted = {"nodeClassRef": {"name": "default"}, "taints": [{"key": "builds", "effect": "NoSchedule"}]}
    files = {
        "nodes/kustomization.yaml": {"resources": ["class.yaml"]},
        "nodes/class.yaml": node_class,
        "nodes/open.yaml": node_class | {"spec": {"metadataOptions": {"httpPutResponseHopLimit": 2}}},
        "nodes/pool.yaml": manifest("NodePool", "a", api="karpenter.sh/v1", spec={"template": {"spec": tainted}}),
    }
    assert checkout(project, files, cluster() + addon()).check().rules == [BREAKS]


@pytest.mark.parametrize(
    ("bases", "unseen", "rule"),
    [(["other"], None, UNDETERMINED), (["other", "dns"], None, BREAKS), (["other"], "${path}", BREAKS)],
)
def test_a_base_that_flux_does_not_apply_is_only_a_doubt(project, bases, unseen, rule):
    def applying(name, path):
        spec = {"path": path, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}
        return manifest("Kustomization", name, api="kustomize.toolkit.fluxcd.io/v1", spec=spec)

    files = {
        "clusters/apps.yaml": (applying("apps", "./apps/live"), *([applying("more", unseen)] if unseen else [])),
        "apps/live/kustomization.yaml": {"resources": [f"../base/{name}" for name in bases]},
        "apps/base/dns/all.yaml": (service_account("dns", None), DNS),
        "apps/base/other/all.yaml": service_account("other", None),
    }
    files |= {f"apps/base/{name}/kustomization.yaml": {"resources": ["all.yaml"]} for name in ("dns", "other")}
    assert checkout(project, files).check().rules == [rule]
