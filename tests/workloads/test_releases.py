"""Helm values, as Terraform, Argo CD and Flux pass them."""

import json

import pytest
from support.workloads import (
    AGENT,
    ANNOTATION,
    BALANCER,
    BREAKS,
    ROLE,
    UNDETERMINED,
    association,
    check,
    closed,
    documents,
    manifest,
    release,
    with_role,
)

CURED = with_role({"vpcId": "vpc-1"})
ROLE_NAME = r"serviceAccount.annotations.eks\\.amazonaws\\.com/role-arn"
SET_ROLE = f'{{ name = "{ROLE_NAME}", value = aws_iam_role.own.arn }}'
SET_VPC = '{ name = "vpcId", value = aws_vpc.main.id }'
OTHERS = """
    variable "extra" {}
    resource "aws_vpc" "main" {}
    resource "aws_iam_role" "own" {}
"""


def layers(*texts):
    return f"values = [{', '.join(text if text.startswith('var.') else json.dumps(text) for text in texts)}]\n"


@pytest.mark.parametrize(
    ("body", "rules"),
    [
        (f"set = [{SET_ROLE}, {SET_VPC}]", []),
        (f"set = [{SET_ROLE}]\nset_sensitive = [{SET_VPC}]", []),
        (f"set = [{SET_ROLE}]\nset_wo = [{SET_VPC}]", []),
        (f'set {{\nname = "{ROLE_NAME}"\nvalue = "a"\n}}\nset {{\nname = "vpcId"\nvalue = "b"\n}}', []),
        (f'set = [{SET_VPC}, {{ name = "serviceAccount.annotations.{ANNOTATION}", value = "a" }}]', [BREAKS]),
        (f'set = [{SET_ROLE}]\nset_list = [{{ name = "extraArgs", value = ["--aws-vpc-id", "vpc-1"] }}]', []),
        (f'set = [{SET_ROLE}, {{ name = "extraArgs", value = "{{--aws-vpc-id=vpc-1}}" }}]', []),
        (layers(json.dumps(with_role()), "vpcId: vpc-1"), []),
        (layers(json.dumps(CURED), "serviceAccount: {name: other}"), []),
        (layers(json.dumps(CURED), "vpcId: null"), [BREAKS]),
        (layers(json.dumps(CURED)) + 'set = [{ name = "vpcId", value = "" }]', [BREAKS]),
        (layers("hostNetwork: true") + 'set = [{ name = "hostNetwork", value = false }]', [BREAKS]),
        (layers("# only a comment", ""), [BREAKS]),
        (layers("replicaCount: 0"), []),
        (layers("var.extra"), [UNDETERMINED]),
        (layers(json.dumps(CURED), "var.extra"), [UNDETERMINED]),
        (layers("var.extra", json.dumps(with_role())), [UNDETERMINED]),
        (layers("var.extra", json.dumps(CURED)), []),
        (layers("var.extra", "hostNetwork: true"), []),
        (layers("a: [") + f"set = [{SET_ROLE}, {SET_VPC}]", []),
        (layers("- a list"), [UNDETERMINED]),
        ("values = var.extra", [UNDETERMINED]),
        ("set = var.extra", [UNDETERMINED]),
        (layers(json.dumps(CURED)) + "set = var.extra", []),
        (layers("vpcId: ''") + 'set = [{ name = var.extra, value = "a" }]', [UNDETERMINED]),
        ('set = [{ name = "hostNetwork", value = var.extra }]', [UNDETERMINED]),
        (layers("clusterName: ${var.extra}"), [BREAKS]),
        (layers("clusterName: shop\n${var.extra}\n"), [UNDETERMINED]),
        (layers(f"vpcId: ${{aws_vpc.main.id}}\nserviceAccount:\n  annotations:\n    {ANNOTATION}: ${{var.extra}}"), []),
    ],
)
def test_terraform_values(project, body, rules):
    assert check(project, OTHERS, release(BALANCER, body=body)).rules == rules


def test_a_lacking_value_is_named_with_the_release_and_its_chart(project):
    said = check(project, release(BALANCER, with_role())).says(BREAKS)
    assert f"helm_release.main runs {BALANCER} with a role but no vpcId, so it asks IMDS for its VPC id" in said


def test_invalid_values_are_named_and_not_quoted(project):
    report = check(project, release(BALANCER, body=layers("password: [hunter2")))
    assert "its values are not valid YAML" in report.says(UNDETERMINED)
    assert "hunter2" not in report.says(UNDETERMINED)


@pytest.mark.parametrize(
    ("chart", "confidence"),
    [
        (f"eks/{BALANCER}", "certain"),
        (f"oci://example.com/charts/{BALANCER}", "certain"),
        (f"https://example.com/{BALANCER}-1.7.1.tgz", "certain"),
        (f"./charts/{BALANCER}", "likely"),
        ("${var.extra}", "likely"),
    ],
)
def test_a_chart_is_recognised_wherever_it_comes_from(project, chart, confidence):
    report = check(project, OTHERS, release(chart, name=BALANCER))
    assert report.finding(BREAKS)["confidence"] == confidence


@pytest.mark.parametrize("chart", [f"{BALANCER}-crds", "karpenter-crd", "team/payments-chart"])
def test_a_similar_name_is_another_chart(project, chart):
    assert check(project, release(chart, name=BALANCER)).rules == []


def application(*sources, name="balancer"):
    spec = {"destination": {"namespace": "kube-system"}}
    spec |= {"source": sources[0]} if len(sources) == 1 else {"sources": list(sources)}
    return manifest("Application", name, api="argoproj.io/v1alpha1", namespace="argocd", spec=spec)


@pytest.mark.parametrize(
    ("helm", "rules"),
    [
        ({}, [BREAKS]),
        ({"values": json.dumps(CURED)}, []),
        ({"valuesObject": CURED}, []),
        ({"valuesObject": with_role(), "parameters": [{"name": "vpcId", "value": "vpc-1"}]}, []),
        ({"valuesObject": CURED, "parameters": [{"name": "vpcId", "value": ""}]}, [BREAKS]),
        ({"valueFiles": ["$values/balancer.yaml"]}, [UNDETERMINED]),
        ({"valueFiles": ["$values/balancer.yaml"], "valuesObject": CURED}, []),
    ],
)
def test_argo_cd_values(project, helm, rules):
    sources = ({"ref": "values"}, {"chart": BALANCER, "helm": helm})
    assert check(project, objects=[application(*sources)]).rules == rules


def test_an_argo_cd_chart_in_git_has_values_out_of_sight(project):
    source = {"path": f"charts/{BALANCER}", "helm": {"releaseName": "a"}}
    assert "Git repository" in check(project, objects=[application(source)]).says(UNDETERMINED)


@pytest.mark.parametrize(("name", "rules"), [("balancer", []), ("other", [BREAKS, "workload-role-unbound"])])
def test_an_argo_cd_release_is_named_after_its_application(project, name, rules):
    found = application({"chart": BALANCER, "helm": {"valuesObject": {"vpcId": "a"}}}, name=name)
    assert check(project, AGENT, association(f"balancer-{BALANCER}"), objects=[found]).rules == rules


@pytest.mark.parametrize(
    ("destination", "rules"),
    [
        ({"server": "https://kubernetes.default.svc"}, [BREAKS]),
        ({"name": "shop"}, [BREAKS]),
        ({"name": "spoke"}, [UNDETERMINED]),
        ({"server": "https://spoke.example.com"}, [UNDETERMINED]),
    ],
)
def test_an_argo_cd_application_may_be_for_another_cluster(project, destination, rules):
    found = application({"chart": BALANCER})
    found["spec"]["destination"] |= destination
    assert check(project, objects=[found]).rules == rules


def helm_release(**spec):
    return manifest("HelmRelease", "balancer", api="helm.toolkit.fluxcd.io/v2", spec=spec)


CHART = {"spec": {"chart": BALANCER}}
FROM_MAP = [{"kind": "ConfigMap", "name": "settings"}]
KUSTOMIZATION = {
    "apiVersion": "kustomize.config.k8s.io/v1beta1",
    "kind": "Kustomization",
    "patches": [{"target": {"kind": "HelmRelease", "name": "balancer"}, "patch": "[]"}],
}


@pytest.mark.parametrize(
    ("objects", "rules"),
    [
        ([helm_release(chart=CHART)], [BREAKS]),
        ([helm_release(chart=CHART, values=CURED)], []),
        ([helm_release(chart=CHART, valuesFrom=FROM_MAP)], [UNDETERMINED]),
        (
            [
                helm_release(chart=CHART, valuesFrom=FROM_MAP),
                manifest("ConfigMap", "settings", data={"values.yaml": json.dumps(CURED)}),
            ],
            [],
        ),
        ([helm_release(chart=CHART, values=with_role(), valuesFrom=[FROM_MAP[0] | {"targetPath": "vpcId"}])], []),
        (
            [
                helm_release(chartRef={"kind": "OCIRepository", "name": "charts"}),
                manifest("OCIRepository", "charts", spec={"url": f"oci://example.com/{BALANCER}"}),
            ],
            [BREAKS],
        ),
        ([helm_release(chart=CHART), helm_release(values=CURED)], []),
        ([helm_release(chart=CHART), KUSTOMIZATION], [UNDETERMINED]),
    ],
)
def test_flux_values(project, objects, rules):
    assert check(project, objects=objects).rules == rules


def test_a_flux_release_is_named_after_its_target_namespace(project):
    found = helm_release(chart=CHART, targetNamespace="edge", values={"vpcId": "a"})
    assert check(project, AGENT, association(f"edge-balancer-{BALANCER}", "edge"), objects=[found]).rules == []


def test_an_application_that_terraform_applies_is_read(project):
    body = documents(application({"chart": BALANCER, "helm": {"valuesObject": with_role()}}))
    project.write("main.tf", closed(), f'resource "kubectl_manifest" "a" {{\n  yaml_body = {json.dumps(body)}\n}}')
    said = project.check().says(BREAKS)
    assert "Application/argocd/balancer" in said
    assert ROLE not in said


def generated(values):
    source = {"chart": BALANCER, "helm": {"valuesObject": values}}
    template = {"metadata": {"name": "{{name}}-balancer"}, "spec": {"source": source}}
    return {"apps.yaml": manifest("ApplicationSet", "all", api="argoproj.io/v1alpha1", spec={"template": template})}


def umbrella(values):
    chart = {"apiVersion": "v2", "name": "platform", "dependencies": [{"name": BALANCER, "alias": "balancer"}]}
    return {"platform/Chart.yaml": chart, "platform/values.yaml": {"balancer": values}}


@pytest.mark.parametrize("declare", [generated, umbrella])
@pytest.mark.parametrize(("values", "rules"), [({}, [UNDETERMINED]), (with_role({"vpcId": "vpc-1"}), [])])
def test_a_chart_whose_values_may_be_added_to_is_undetermined_unless_cured(project, declare, values, rules):
    for name, document in declare(values).items():
        project.write(name, json.dumps(document))
    assert project.write("main.tf", closed()).check().rules == rules
