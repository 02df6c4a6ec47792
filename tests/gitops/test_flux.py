"""Where a HelmRelease takes its chart and values from, and where it goes."""

import json

import pytest
from support.gitops import CURED, OTHER_URL, checkout, umbrella
from support.workloads import ANNOTATION, BALANCER, BREAKS, UNDETERMINED, manifest, model

FROM_MAP = [{"kind": "ConfigMap", "name": "values"}]
ELSEWHERE = {"git.yaml": manifest("GitRepository", "git", api="source.toolkit.fluxcd.io/v1", spec={"url": OTHER_URL})}
WRAPPER = umbrella(values={BALANCER: CURED}) | {"prod.yaml": {"replicas": 2}}


def helm_release(chart=None, **spec):
    spec["chart"] = {"spec": chart or {"chart": BALANCER}}
    return {"release.yaml": manifest("HelmRelease", "lb", api="helm.toolkit.fluxcd.io/v2", spec=spec)}


def in_git(path, **fields):
    return helm_release({"chart": path, "sourceRef": {"kind": "GitRepository", "name": "git"}, **fields})


def config_map(namespace, values):
    data = {"values.yaml": json.dumps(values)}
    return {f"{namespace}.yaml": manifest("ConfigMap", "values", namespace=namespace, data=data)}


def post_rendered(text):
    return helm_release(values={"vpcId": "a"}, postRenderers=[{"kustomize": {"patches": [{"patch": text}]}}])


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        (helm_release(valuesFrom=FROM_MAP) | config_map("kube-system", CURED) | config_map("web", {}), []),
        (helm_release(valuesFrom=FROM_MAP) | config_map("web", {}), [UNDETERMINED]),
        (helm_release(kubeConfig={"secretRef": {"name": "other"}}), [UNDETERMINED]),
        (in_git(f"./charts/{BALANCER}/") | ELSEWHERE, [UNDETERMINED]),
        (in_git("charts/platform", valuesFiles=["prod.yaml"]) | WRAPPER, [BREAKS]),
        (in_git("charts/platform", valuesFiles=["charts/platform/values.yaml", "prod.yaml"]) | WRAPPER, []),
        (post_rendered(f"metadata: {{annotations: {{{ANNOTATION}: a}}}}"), [UNDETERMINED]),
        (post_rendered("metadata: {labels: {team: a}}"), [BREAKS]),
    ],
)
def test_helm_releases(project, files, rules):
    assert checkout(project, files).check().rules == rules


@pytest.mark.parametrize(
    ("name", "release"),
    [
        (f"{BALANCER}-of-the-storefront-1", f"edge-{BALANCER}-of-the-storefront-1"),
        (f"{BALANCER}-of-the-storefront-12", f"edge-{BALANCER}-of-the-da6e31c065fe"),
    ],
)
def test_a_release_name_of_more_than_53_characters_is_shortened(project, name, release):
    files = helm_release(targetNamespace="edge")
    files["release.yaml"]["metadata"]["name"] = name
    assert [workload["service_account"] for workload in model(checkout(project, files))["workloads"]] == [release]


def test_a_prefix_renames_the_release(project):
    files = helm_release() | {"kustomization.yaml": {"resources": ["release.yaml"], "namePrefix": "a-"}}
    (workload,) = model(checkout(project, files))["workloads"]
    assert workload["service_account"] == f"a-lb-{BALANCER}"
