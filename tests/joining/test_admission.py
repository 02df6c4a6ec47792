"""node-role-not-admitted, and what else follows from who admits a node role."""

import json

import pytest
from support import cluster, group
from support.bootstrap import eks, node_class
from support.git import start_change
from support.plans import change, plan

RULE = "node-role-not-admitted"
ARN = "arn:aws:iam::111122223333:role/shop-node"
KARPENTER = """
module "karpenter" {
  source       = "terraform-aws-modules/eks/aws//modules/karpenter"
  version      = "20.37.2"
  cluster_name = aws_eks_cluster.main.name
  %s
}
"""
OWN_ROLE = "create_node_iam_role = false\n  node_iam_role_arn = aws_iam_role.node.arn\n"
SELF_MANAGED = """
resource "aws_iam_instance_profile" "node" {
  role = aws_iam_role.node.name
}
resource "aws_launch_template" "own" {
  iam_instance_profile {
    arn = aws_iam_instance_profile.node.arn
  }
}
resource "aws_autoscaling_group" "own" {
  launch_template {
    id = aws_launch_template.own.id
  }
  tag {
    key   = "kubernetes.io/cluster/shop"
    value = "owned"
  }
}
"""
WINDOWS = [{"alias": "windows2022@latest"}]


def mode(name):
    return cluster(body=f'access_config {{\n  authentication_mode = "{name}"\n}}')


def entry(kind=None, *, arn="aws_iam_role.node.arn", name="node", more="", of="shop"):
    typed = f"  type          = {kind}\n" if kind else ""
    head = f'resource "aws_eks_access_entry" "{name}" {{\n  cluster_name  = "{of}"\n'
    return f"{head}  principal_arn = {arn}\n{typed}{more}}}\n"


def row(arn="aws_iam_role.node.arn", groups='["system:nodes"]'):
    head = 'resource "kubernetes_config_map_v1_data" "auth" {\n  metadata {\n    name = "aws-auth"\n  }\n'
    return f"{head}  data = {{ mapRoles = yamlencode([{{ rolearn = {arn}, groups = {groups} }}]) }}\n}}\n"


def severities(report):
    return [finding["severity"] for finding in report["findings"] if finding["rule"] == RULE]


LINUX = '"EC2_LINUX"'
CASES = {
    "an entry": (entry(LINUX), None),
    "the type as the user guide spells it": (entry('"EC2_Linux"'), None),
    "an entry by ARN": (entry(LINUX, arn=f'"{ARN}"'), None),
    "an unknown type": (entry("var.unknown"), None),
    "an unknown principal": (entry(LINUX, arn="var.unknown"), None),
    "a row": (row(), None),
    "a row that is made from an unknown": (row().replace("[{ rolearn", "var.unknown ? [] : [{ rolearn"), None),
    "a managed group with the role": (group(), None),
    "the Karpenter submodule": (KARPENTER % OWN_ROLE, None),
    "a script": ('resource "terraform_data" "a" {\n  input = "kubectl apply -f aws-auth.yaml"\n}', None),
    "nothing": ("", "warning"),
    "an administrator's entry": (entry(arn="var.unknown"), "warning"),
    "another role's entry": (entry(LINUX, arn=f'"{ARN}-other"'), "warning"),
    "a row that is not for nodes": (row(groups='["system:masters"]'), "warning"),
    "the submodule without its entry": (KARPENTER % f"{OWN_ROLE}create_access_entry = false", "warning"),
    "the default type": (entry(), "error"),
    "the default type beside a row": (entry() + row(), "error"),
    "the type for Fargate": (entry('"FARGATE_LINUX"'), "error"),
    "two entries": (entry(LINUX) + entry(LINUX, name="again", arn=f'"{ARN}"'), "error"),
    "the submodule's entry and another": (KARPENTER % OWN_ROLE + entry(LINUX), "error"),
    "a row with a path": (row(f'"{ARN.replace("role/", "role/eks/")}"'), "error"),
}


@pytest.mark.parametrize("kind", ["karpenter", "self-managed"])
@pytest.mark.parametrize(("blocks", "severity"), CASES.values(), ids=CASES)
def test_what_admits_a_role(project, kind, blocks, severity):
    project.write("main.tf", cluster(), 'variable "unknown" {}', blocks, SELF_MANAGED if kind != "karpenter" else "")
    if kind == "karpenter":
        project.write("class.json", node_class(role="shop-node"))
    assert severities(project.check()) == ([severity] if severity else [])


@pytest.mark.parametrize(("name", "block"), [("API", row()), ("CONFIG_MAP", entry(LINUX))])
def test_what_the_authentication_mode_leaves_out(project, name, block):
    report = project.write("main.tf", mode(name), SELF_MANAGED, block).check()
    assert f"does not count while authentication_mode is {name}" in report.says(RULE)


def test_an_entry_for_another_cluster(project):
    assert severities(project.write("main.tf", cluster(), SELF_MANAGED, entry(LINUX, of="other")).check()) == [
        "warning"
    ]


def test_an_entry_for_the_instance_profile(project):
    project.write("main.tf", cluster(), SELF_MANAGED, entry(LINUX, arn="aws_iam_instance_profile.node.arn"))
    assert "names the instance profile" in project.check().says(RULE)


def test_a_row_in_a_manifest(project):
    rows = f"- rolearn: {ARN}\n  username: system:node:{{{{EC2PrivateDNSName}}}}\n  groups: [system:nodes]\n"
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "aws-auth"}, "data": {"mapRoles": rows}}
    project.write("main.tf", cluster(), SELF_MANAGED).write("k8s/aws-auth.yaml", json.dumps(config_map))
    assert severities(project.check()) == []


@pytest.mark.parametrize(("kind", "expected"), [(LINUX, []), (None, ["error"])])
def test_an_entry_in_another_root(project, kind, expected):
    project.write("cluster/main.tf", cluster(), SELF_MANAGED).write("access/main.tf", entry(kind, arn=f'"{ARN}"'))
    assert severities(project.check()) == expected


@pytest.mark.parametrize(("blocks", "expected"), [("", []), (entry(LINUX), ["warning"])])
def test_a_role_that_is_made_elsewhere(project, blocks, expected):
    project.write("main.tf", cluster(), blocks).write("class.json", node_class(role="made-elsewhere"))
    assert severities(project.check()) == expected


def test_nothing_is_said_of_a_cluster_that_is_not_checked(project):
    assert severities(project.write("class.json", node_class(role="shop-node")).check()) == []


@pytest.mark.parametrize(
    ("release", "arguments", "expected"),
    [("20.37.2", "", []), ("21.10.1", "create_access_entry = false", ["warning"]), ("19.21.0", "", ["warning"])],
)
def test_a_self_managed_group_of_the_module(project, release, arguments, expected):
    assert severities(project.write("main.tf", eks(release, arguments, kind="self")).check()) == expected


def test_module_19_writes_aws_auth_when_asked(project):
    text = eks("19.21.0", "", kind="self").replace(
        b"  cluster_name", b"  manage_aws_auth_configmap = true\n  cluster_name"
    )
    assert severities(project.write("main.tf", text).check()) == []


def test_the_type_of_an_entry_of_the_module_is_patched(project):
    entries = f'  access_entries = {{ nodes = {{ principal_arn = "{ARN}" }} }}\n  cluster_name'
    project.write("main.tf", eks("20.37.2", "").replace(b"  cluster_name", entries.encode()))
    assert b'= "EC2_LINUX"' in project.write("class.json", node_class(role="shop-node")).fix()["main.tf"]


def test_two_groups_of_the_module_that_share_a_role(project):
    shared = f'create_iam_instance_profile = false, iam_role_arn = "{ARN}", iam_instance_profile_arn = var.unknown'
    text = eks("20.37.2", "", kind="self", defaults=shared).replace(b"    apps = {", b"    jobs = {}\n    apps = {")
    assert "error" in severities(project.write("main.tf", text).check())


def test_an_administrators_entry_is_not_taken_for_the_nodes_in_a_plan(project):
    nodes = {"cluster_name": "shop", "node_role_arn": ARN, "ami_type": "WINDOWS_CORE_2022_x86_64"}
    entries = [{"cluster_name": "shop", "principal_arn": arn, "type": "STANDARD"} for arn in (f"{ARN}-admin", ARN)]
    for values, expected in zip(entries, ([], ["error"]), strict=True):
        changes = change("aws_eks_node_group", None, nodes), change("aws_eks_access_entry", None, values)
        assert severities(project.write("plan.json", plan(*changes)).check("plan.json")) == expected


@pytest.mark.parametrize(
    ("block", "terms", "cured"),
    [
        (entry(), None, 'type          = "EC2_LINUX"'),
        (entry(LINUX), WINDOWS, 'type          = "EC2_WINDOWS"'),
        (KARPENTER % OWN_ROLE, WINDOWS, '= "EC2_WINDOWS"'),
    ],
)
def test_the_type_is_patched(project, block, terms, cured):
    spec = {"amiSelectorTerms": terms} if terms else {}
    project.write("main.tf", cluster(), block).write("class.json", node_class(role="shop-node", **spec))
    assert cured in project.fix()["main.tf"].decode()
    assert severities(project.check()) == []


@pytest.mark.parametrize(
    ("blocks", "terms"),
    [(entry(more='  kubernetes_groups = ["viewers"]\n'), None), (entry(LINUX) + SELF_MANAGED, WINDOWS)],
)
def test_an_entry_with_other_uses_is_not_patched(project, blocks, terms):
    spec = {"amiSelectorTerms": terms} if terms else {}
    project.write("main.tf", cluster(), blocks).write("class.json", node_class(role="shop-node", **spec))
    assert "a role of their own" in project.check().says(RULE)
    assert project.run("fix").stdout == ""


@pytest.mark.parametrize(
    ("name", "blocks", "after", "is_lost"),
    [
        ("CONFIG_MAP", "", group(body='instance_types = ["m6i.large"]'), True),
        ("CONFIG_MAP", "", "", True),
        ("API_AND_CONFIG_MAP", row(), "", True),
        ("API_AND_CONFIG_MAP", entry(LINUX), "", False),
        ("API", "", "", False),
        ("CONFIG_MAP", group("other"), "", False),
    ],
)
def test_nodes_that_share_the_role_of_a_destroyed_group(project, name, blocks, after, is_lost):
    project.write("main.tf", mode(name), SELF_MANAGED, blocks, group(body='instance_types = ["m5.large"]'))
    start_change(project)
    report = project.write("main.tf", mode(name), SELF_MANAGED, blocks, after).check("--base", "HEAD")
    assert ("node-group-downtime" in report.rules) is is_lost
    assert not is_lost or "aws-auth" in report.says("node-group-downtime")


def test_two_entries_fail_without_any_nodes_in_sight(project):
    assert severities(project.write("main.tf", cluster(), KARPENTER % OWN_ROLE, entry(LINUX)).check()) == ["error"]


@pytest.mark.parametrize(("more", "is_refused"), [("", True), ("create_access_entry = false", False)])
def test_an_entry_for_the_role_of_a_managed_group_of_the_module(project, more, is_refused):
    arn = 'module.eks.eks_managed_node_groups["apps"].iam_role_arn'
    call = KARPENTER % f"create_node_iam_role = false\n  node_iam_role_arn = {arn}\n  {more}"
    nodes = eks("20.37.2", "").decode()
    start_change(project.write("main.tf", nodes))
    project.write("main.tf", nodes, call.replace("aws_eks_cluster.main.name", "module.eks.cluster_name"))
    assert severities(project.check("--base", "HEAD")) == ["error"] * is_refused
    assert severities(project.check()) == ["warning"] * is_refused


def test_a_second_entry_of_the_wrong_type_is_not_retyped(project):
    project.write("main.tf", cluster(), SELF_MANAGED, entry(LINUX), entry(name="again"))
    assert "two access entries" in project.check().says(RULE)
    assert project.run("fix").stdout == ""


def test_roots_that_only_name_a_cluster_may_be_for_different_accounts(project):
    for account in ("alpha", "beta"):
        project.write(f"{account}/main.tf", entry(LINUX, arn=f'"{ARN}"'), 'resource "helm_release" "a" {}')
    assert severities(project.check()) == []
    assert severities(project.write("cluster/main.tf", cluster()).check()) == ["error"]


def test_an_entry_that_does_not_wait_for_the_group(project):
    nodes = eks("20.37.2", 'iam_role_use_name_prefix = false, iam_role_name = "shop-node"').decode()
    assert severities(project.write("main.tf", nodes, entry(LINUX, arn=f'"{ARN}"')).check()) == []


@pytest.mark.parametrize(("account", "expected"), [("111122223333", ["error"]), ("999988887777", [])])
@pytest.mark.parametrize(
    ("own", "arn"), [('role_arn = "arn:aws:iam::111122223333:role/eks"', "aws_iam_role.node.arn"), ("", f'"{ARN}"')]
)
def test_a_role_of_the_same_name_in_another_account(project, own, arn, account, expected):
    other = entry(arn=f'"arn:aws:iam::{account}:role/shop-node"', name="other")
    project.write("main.tf", cluster(body=own), SELF_MANAGED, entry(LINUX, arn=arn), other)
    assert severities(project.check()) == expected
