"""Karpenter node classes, and whether maxPods fits."""

import json

import pytest
from support import addon, cluster
from support.plans import change, plan
from support.workloads import documents, release, with_role

MAX_PODS = "karpenter-max-pods"


def node_class(version="v1", kind="EC2NodeClass", **spec):
    return {"apiVersion": f"karpenter.k8s.aws/{version}", "kind": kind, "metadata": {"name": "main"}, "spec": spec}


def pool(*types):
    requirements = [{"key": "node.kubernetes.io/instance-type", "operator": "In", "values": list(types)}]
    spec = {"template": {"spec": {"nodeClassRef": {"name": "main"}, "requirements": requirements}}}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "main"}, "spec": spec}


def check_pods(project, instance_type, *, prefixes, max_pods=None):
    values = json.dumps({"env": {"ENABLE_PREFIX_DELEGATION": str(prefixes).lower()}})
    project.write("main.tf", cluster(), addon("vpc-cni", f"configuration_values = {json.dumps(values)}"))
    chosen = node_class(metadataOptions={"httpPutResponseHopLimit": 2}, kubelet={"maxPods": max_pods})
    return project.write("nodes.yaml", documents(chosen, pool(instance_type))).check()


@pytest.mark.parametrize(
    ("document", "hops"),
    [
        (node_class(), 1),
        (node_class(amiFamily="Bottlerocket"), 1),
        (node_class(metadataOptions={"httpTokens": "required"}), 1),
        (node_class("v1beta1"), 2),
        (node_class("v1beta1", metadataOptions={"httpTokens": "required"}), 2),
        (node_class("v1alpha1", "AWSNodeTemplate"), 2),
        (node_class("v1alpha1", "AWSNodeTemplate", metadataOptions={"httpTokens": "required"}), 1),
        ({"apiVersion": "v1", "kind": "List", "items": [node_class()]}, 1),
    ],
)
def test_the_default_of_each_version(project, document, hops):
    assert project.write("class.yaml", documents(document)).check().node["hop_limit"] == hops


def test_the_move_to_v1_loses_access(project):
    before, after = ({"yaml_body": documents(node_class(version))} for version in ("v1beta1", "v1"))
    report = project.write("plan.json", plan(change("kubectl_manifest", before, after))).check("plan.json")
    assert report.finding("imds-access-lost")["address"] == "EC2NodeClass/main"


def test_a_version_that_is_not_known_is_unchecked(project):
    report = project.write("class.yaml", documents(node_class("v2"))).check()
    assert (report["nodes"], report["unchecked"][0]["address"]) == ([], "EC2NodeClass/main")


@pytest.mark.parametrize("options", [{"httpPutResponseHopLimit": "two"}, {"httpTokens": "yes please"}, ["a"]])
def test_a_malformed_class_names_its_line_and_field(project, options):
    message = project.write("class.yaml", documents(node_class(metadataOptions=options))).refusal()
    assert f"class.yaml:{6 if isinstance(options, list) else 7}:" in message
    assert "spec.metadataOptions" in message


# The figures of eni-max-pods.txt and max-pods-calculator.sh in awslabs/amazon-eks-ami.
@pytest.mark.parametrize(
    ("instance_type", "prefixes", "addresses"),
    [
        ("t3.micro", False, 4),
        ("t3.medium", False, 17),
        ("c7g.medium", False, 8),
        ("m5.large", False, 29),
        ("m5.4xlarge", False, 234),
        ("p4d.24xlarge", False, 737),
        ("c7g.medium", True, 98),
        ("m5.large", True, 434),
    ],
)
def test_max_pods_fits_up_to_the_published_figure(project, instance_type, prefixes, addresses):
    assert check_pods(project, instance_type, prefixes=prefixes, max_pods=addresses).rules == []
    report = check_pods(project, instance_type, prefixes=prefixes, max_pods=addresses + 1)
    assert f"addresses for {addresses} pods" in report.says(MAX_PODS)


def test_prefix_delegation_needs_max_pods(project):
    assert "29 pods where 110 fit" in check_pods(project, "m5.large", prefixes=True).says(MAX_PODS)
    assert check_pods(project, "m5.large", prefixes=False).rules == []


def test_a_node_class_in_a_chart_template_is_listed_as_unchecked(project):
    template = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nspec:\n  {{- toYaml .Values.spec | nindent 2 }}"
    project.write("chart/Chart.yaml", "apiVersion: v2\nname: nodes").write("chart/templates/class.yaml", template)
    report = project.check()
    assert (report["nodes"], [gap["address"] for gap in report["unchecked"]]) == ([], ["class.yaml"])


def test_a_v1beta1_file_follows_the_karpenter_release_of_its_cluster(project):
    project.write("main.tf", cluster(), release("karpenter", with_role(), version="1.0.6"))
    assert project.write("class.yaml", documents(node_class("v1beta1"))).check().node["hop_limit"] == 1


OPEN = {"metadataOptions": {"httpPutResponseHopLimit": 2}}
JSON_PATCH = json.dumps([{"op": "add", "path": "/spec/metadataOptions", "value": OPEN["metadataOptions"]}])


def overlay(project, name, patch, base=None):
    project.write("base/class.yaml", documents(node_class(role="node", **base or {})))
    project.write("base/kustomization.yaml", "resources: [class.yaml]")
    if "spec" in patch:
        project.write(f"{name}/patch.yaml", documents(patch))
    listed = [{"path": "patch.yaml"} if "spec" in patch else patch] if patch else []
    return project.write(f"{name}/kustomization.yaml", json.dumps({"resources": ["../base"], "patches": listed}))


@pytest.mark.parametrize(
    ("base", "patch", "hops"),
    [
        ({}, node_class(**OPEN), 2),
        ({}, {"patch": JSON_PATCH, "target": {"kind": "EC2NodeClass"}}, 2),
        ({}, {"patch": JSON_PATCH, "target": {"kind": "NodePool"}}, 1),
        (OPEN, node_class(role="other"), 2),
    ],
    ids=["file", "operations", "another kind", "another field"],
)
def test_a_class_is_judged_as_its_overlay_leaves_it(project, base, patch, hops):
    assert overlay(project, "prod", patch, base).check().node["hop_limit"] == hops


def test_each_overlay_has_its_own_class_and_the_fix_goes_into_the_base(project):
    overlay(project, "prod", node_class(**OPEN))
    before = overlay(project, "dev", node_class(role="other")).files()
    assert {node["root"]: node["hop_limit"] for node in project.check()["nodes"]} == {"dev": 1, "prod": 2}
    project.write("prod/patch.yaml", documents(node_class(role="third")))
    assert project.fix("--strategy", "launch-template")["base/class.yaml"] != before["base/class.yaml"]


def applying(label, document):
    return f'resource "kubectl_manifest" "{label}" {{\n  yaml_body = {json.dumps(json.dumps(document))}\n}}\n'


@pytest.mark.parametrize(
    ("spec", "hops"),
    [({"role": "node"}, [1, 2]), ({"role": "node", **OPEN}, [2]), ({"role": "${role}", **OPEN}, [2])],
    ids=["differs", "same", "its template"],
)
def test_a_file_with_the_name_of_an_applied_class_is_judged_if_it_differs(project, spec, hops):
    project.write("main.tf", cluster(), applying("a", node_class(role="node", **OPEN)))
    report = project.write("new/class.yaml", documents(node_class(**spec))).check()
    assert sorted(node["hop_limit"] for node in report["nodes"]) == hops


@pytest.mark.parametrize(("spec", "hops"), [({}, [1, 2]), (OPEN, [2])])
def test_two_resources_that_apply_one_name_are_both_judged_if_they_differ(project, spec, hops):
    project.write("main.tf", cluster(), applying("a", node_class(**OPEN)), applying("b", node_class(**spec)))
    assert sorted(node["hop_limit"] for node in project.check()["nodes"]) == hops
