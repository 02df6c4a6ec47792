"""A bad file hurts only what depends on it."""

import json

import pytest
from support import addon, cluster, group, template

NODES = cluster() + group(template="nodes") + template(hops="var.hops") + 'variable "hops" {\n  default = 2\n}\n'
BUCKET = '# This module is broken on purpose.\nresource "aws_s3_bucket" "a" {\n'


def incomplete(project):
    done = project.run("check", "--format", "json")
    assert done.exit_code == 2
    return json.loads(done.stdout)


def test_a_fault_that_the_search_for_roles_meets_hides_no_other_root(project):
    project.write("eks/main.tf", cluster(), group(), addon())
    for name in ("a", "b"):
        project.write(f"{name}/main.tf", 'resource "aws_iam_role" "x" {\n  name = = "typo"\n}')
    report = incomplete(project)
    assert "imds-workload-breaks" in [finding["rule"] for finding in report["findings"]]
    assert all('exclude = ["' in problem["hint"] for problem in report["problems"])
    assert project.write("hopcheck.toml", 'version = 1\nexclude = ["a", "b"]').check().exit_code == 1


@pytest.mark.parametrize(
    "files",
    [
        {"other/main.tf": BUCKET},
        {"other/main.tf": 'module "a" {\n  source = "terraform-aws-modules/s3-bucket/aws"\n'},
        {"other/main.tf": 'module "a" {\n  source = "../bucket"\n}', "bucket/main.tf": BUCKET},
        {"other/terragrunt.hcl": 'terraform {\n  source = "tfr:///terraform-aws-modules/vpc/aws"\n'},
        {"other/main.tf": 'resources "aws_s3_bucket" "a" {}'},
    ],
)
def test_a_broken_root_that_cannot_bear_on_a_verdict_does_not_fail_the_run(project, files):
    project.write("eks/main.tf", NODES)
    for name, text in files.items():
        project.write(name, text)
    assert project.check().node["hop_limit"] == 2
    assert project.refusal("other")


def test_a_link_to_nothing_fails_only_a_root_that_matters(project):
    project.write("eks/main.tf", NODES).write("other/main.tf", BUCKET + "}")
    (project.path / "other/provider.tf").symlink_to("../gone.tf")
    assert project.check().node["hop_limit"] == 2
    (project.path / "eks/provider.tf").symlink_to("../gone.tf")
    assert 'exclude = ["eks"]' in incomplete(project)["problems"][0]["hint"]


@pytest.mark.parametrize(
    "content",
    [b"\0GITCRYPT\0\xfe\x01a", b"$ANSIBLE_VAULT;1.1;AES256\n6231", b'{\n"data": "ENC[a]"}', b"ab\x01\x02\xff"],
)
def test_a_variable_file_that_is_not_text_is_unchecked(project, content):
    report = project.write("main.tf", NODES, group("plain")).write("terraform.tfvars", content).check()
    assert report.hops == {"aws_eks_node_group.general": None, "aws_eks_node_group.plain": 1}
    assert [gap["address"] for gap in report["unchecked"]] == ["terraform.tfvars"]
    assert project.write("a.auto.tfvars", "hops = 3").check().hops["aws_eks_node_group.general"] == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('resources "aws_eks_node_group" "a" {}', 'no block of the kind "resources"'),
        ("locals {\n  a = 1\n}\nlocals {\n  a = 2\n}\n" + group("a", "count = local.a"), "local.a is already defined"),
        ('variable "hops" {}', "variable hops is already declared"),
        (group("a", "count = 1\nfor_each = {}"), "count and for_each are both set"),
        ('module "eks" {}', "module eks has no source"),
    ],
)
def test_what_terraform_refuses_is_refused(project, text, cause):
    assert cause in project.write("main.tf", NODES, text).refusal()


def test_an_override_file_may_define_a_local_again(project):
    project.write("main.tf", NODES.replace("var.hops", "local.a"), "locals {\n  a = 1\n}")
    assert project.write("override.tf", "locals {\n  a = 3\n}").check().node["hop_limit"] == 3


def test_a_bare_word_in_a_variables_value_is_not_repeated(project):
    done = project.write("main.tf", NODES).write("terraform.tfvars", "hops = Zq9").run("check", "--format", "json")
    assert "put text in quotes" in done.stdout
    assert "Zq9 is" not in done.stdout


@pytest.mark.parametrize("name", ["class.yaml.jinja", "class.yaml.jinja2", "class.yaml.in"])
def test_a_template_of_a_node_class_is_named_whichever_tool_fills_it(project, name):
    project.write("main.tf", NODES).write(
        name, "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nspec: {{ spec }}"
    )
    assert [gap["address"] for gap in project.check()["unchecked"]] == [name]


def test_a_string_within_braces_within_a_string_holds_no_suppression(project):
    line = 'note = "${jsonencode({ a = "# hopcheck:ignore imds-blocked-by-default a reason" })}"'
    assert project.write("main.tf", cluster(), group("a", line)).check().rules == ["imds-blocked-by-default"]


@pytest.mark.parametrize("command", [("model",), ("explain", "aws_eks_node_group.general")])
def test_healthy_nodes_are_still_described_beside_a_broken_root_of_policies(project, command):
    project.write("eks/main.tf", cluster(), group(template="nodes"), template(hops=2))
    project.write("iam/main.tf", 'resource "aws_iam_role_policy_attachment" "x" {\n  role = = "node"\n}')
    done = project.run(*command)
    assert (done.exit_code, "aws_eks_node_group.general" in done.stdout) == (2, True)
