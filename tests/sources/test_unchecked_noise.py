"""What is named as unchecked must be worth reading."""

import pytest
from support import cluster, group

EKS = """
module "eks" {
  source                   = "terraform-aws-modules/eks/aws"
  version                  = "21.0.0"
  name                     = "shop"
  eks_managed_node_groups  = %s
  self_managed_node_groups = %s
}
variable "groups" { default = {} }
variable "on" { default = false }
variable "eks" {
  type    = object({ groups = optional(any, {}), none = optional(any) })
  default = {}
}
"""


def reasons(report):
    return [gap["reason"] for gap in report["unchecked"]]


@pytest.mark.parametrize("others", ["var.groups", "var.eks.groups", "var.eks.none"])
def test_a_kind_of_group_that_is_not_used_is_not_switched_off(project, others):
    assert reasons(project.write("main.tf", EKS % ("{ a = {} }", others)).check()) == []


@pytest.mark.parametrize(
    ("managed", "others", "switch"),
    [("{ a = {} }", "var.on ? { b = {} } : {}", "var.on"), ("var.groups", "{}", "var.groups")],
)
def test_groups_that_are_held_back_are_still_mentioned(project, managed, others, switch):
    [reason] = reasons(project.write("main.tf", EKS % (managed, others)).check())
    assert reason.startswith(f"{switch} switches off nodes")


def test_the_class_is_named_and_not_the_pool_that_refers_to_it(project):
    bodies = {"pool": '{ kind = "NodePool", ref = { kind = "EC2NodeClass" } }', "class": '{ kind = "EC2NodeClass" }'}
    resources = [
        f'resource "kubernetes_manifest" "{name}" {{\n  count = var.on ? 1 : 0\n  manifest = {body}\n}}'
        for name, body in bodies.items()
    ]
    report = project.write("main.tf", *resources, 'variable "on" { default = false }').check()
    assert [gap["address"] for gap in report["unchecked"]] == ["kubernetes_manifest.class"]


@pytest.mark.parametrize("name", ["kubernetes-admin-sa", "k8s-service-account", "eks-rbac", "kubernetes-namespace"])
def test_a_missing_module_for_access_to_a_cluster_holds_no_nodes(project, name):
    call = f'module "admin" {{\n  source = "git::https://example.com/tools.git//{name}"\n  cluster_name = "shop"\n}}'
    report = project.write("main.tf", cluster(), group(), call).check()
    assert not any(gap["may_hold_nodes"] for gap in report["unchecked"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("b.tf", 'module "key_pair_eks" {\n  source = "acme/keypair/aws"\n}'),
        ("b.tf", 'module "cassandra_cluster" {\n  source = "acme/servers/aws"\n  instance_type = "m5.large"\n}'),
        ("b.tf", 'module "workers" {\n  source = "terraform-aws-modules/ec2-instance/aws"\n}'),
        (".github/ci/main.tf", 'resource "aws_iam_role" "ci" {\n  name = "deploy-to-eks"\n}'),
        ("charts/web/README.md.gotmpl", "{{ .Name }}\napiVersion: v1\nchart: external-dns"),
    ],
)
def test_what_plainly_holds_no_nodes_is_not_listed(project, name, text):
    assert reasons(project.write("main.tf", cluster(), group()).write(name, text).check()) == []


@pytest.mark.parametrize(
    ("name", "text", "stops"),
    [
        ("ecs/ci_override.tf", 'module "service" {\n  force_destroy = true\n}', False),
        ("app/main.tf", 'module "billing" {\n  source = "acme/billing/aws"\n', False),
        ("app/main.tf", 'data "aws_iam_policy_document" "bucket" {\n', False),
        ("app/main.tf", 'resource "local_file" "notes" {\n', False),
        ("app/terragrunt.hcl", 'terraform {\n  source = "${get_repo_root()}/modules//shop"\n', False),
        ("app/terragrunt.hcl", 'terraform {\n  source = "${get_repo_root()}/modules//core"\n', True),
        ("app/terragrunt.hcl", "terraform {\n  source = local.source\n", True),
        ("app/terragrunt.hcl", 'include {\n  path = "../root.hcl"\n', True),
        ("app/main.tf", 'module "billing" {\n  source = "acme/billing/aws"\n  eks_name = "a"\n', True),
        ("app/main.tf", 'resource "aws_iam_role" "a" {\n', True),
    ],
)
def test_a_broken_folder_stops_the_check_only_if_it_may_have_to_do_with_eks_or_roles(project, name, text, stops):
    project.write("modules/shop/main.tf", 'resource "aws_s3_bucket" "a" {}')
    project.write("modules/core/main.tf", cluster(), group(ami="BOTTLEROCKET_x86_64")).write(name, text)
    assert project.run("check").exit_code == (2 if stops else 0)


def test_a_role_that_may_read_node_classes_is_not_nodes(project):
    role = '{ kind = "ClusterRole", rules = [{ resources = ["ec2nodeclasses"] }] }'
    block = f'resource "kubernetes_manifest" "reader" {{\n  count = var.on ? 1 : 0\n  manifest = {role}\n}}'
    assert reasons(project.write("main.tf", EKS % ("{ a = {} }", "{}") + block).check()) == []
