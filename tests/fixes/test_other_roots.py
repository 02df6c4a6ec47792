"""A patch changes only the roots and environments that it is for, whichever paths were named."""

import pytest
from support import AL2, AL2023, addon, cluster, ebs_policy, group, template

from checker.inputs import limits

CLUSTER = cluster(name="shop-${var.name}") + 'variable "name" {}\n'
DRIVER = addon() + ebs_policy()
BALANCER = """
resource "helm_release" "balancer" {
  name   = "aws-load-balancer-controller"
  chart  = "aws-load-balancer-controller"
  values = [yamlencode({
    clusterName    = aws_eks_cluster.main.name
    serviceAccount = { annotations = { "eks.amazonaws.com/role-arn" = "arn" } }
  })]
}
"""
CLOSED = group(template="nodes") + template(hops=1)
WRAPPER = """
variable "name" {}
variable "ami_type" {
  default = "AL2_x86_64"
}
module "eks" {
  source          = "terraform-aws-modules/eks/aws"
  version         = "20.37.2"
  cluster_name    = var.name
  cluster_version = "1.32"

  eks_managed_node_group_defaults = { ami_type = var.ami_type }

  eks_managed_node_groups = {
    search = {
      pre_bootstrap_user_data = "sysctl -w vm.max_map_count=262144"
    }
  }
}
"""


def called(project, *module):
    project.write(".git/HEAD", "ref: refs/heads/main").write("modules/eks/main.tf", *module)
    for name in ("dev", "prod"):
        project.write(f"live/{name}/main.tf", f'module "eks" {{\n  source = "../../modules/eks"\n  name = "{name}"\n}}')
    return project


def run_by_units(project, *module):
    project.write(".git/HEAD", "ref: refs/heads/main").write("modules/eks/main.tf", *module)
    for name in ("dev", "prod"):
        unit = f'terraform {{\n  source = "../../modules/eks"\n}}\ninputs = {{\n  name = "{name}"\n}}'
        project.write(f"live/{name}/terragrunt.hcl", unit)
    return project


def told(project, *arguments):
    return " ".join(project.run("fix", *arguments).stderr.split())


def broken(project):
    findings = project.check()["findings"]
    return {each["root"] for each in findings if each["rule"] == "imds-workload-breaks"}


LAYOUTS = pytest.mark.parametrize("layout", [called, run_by_units])


@LAYOUTS
@pytest.mark.parametrize(
    ("strategy", "code"),
    [
        ("launch-template", DRIVER + group()),
        ("launch-template", DRIVER + CLOSED),
        ("identity", DRIVER + CLOSED),
    ],
    ids=["new template", "hop limit", "role"],
)
def test_one_caller_is_fixed_and_then_the_other(project, layout, strategy, code):
    layout(project, CLUSTER, code).run("fix", "--strategy", strategy, "--write", "live/dev")
    assert broken(project) == {"live/prod"}
    if strategy == "launch-template":
        project.run("fix", "--strategy", strategy, "--write", "live/prod")
        assert broken(project) == set()


@LAYOUTS
def test_a_chart_value_is_for_one_caller(project, layout):
    layout(project, CLUSTER, BALANCER, CLOSED)
    for name, left in (("dev", {"live/prod"}), ("prod", set())):
        project.run("fix", "--write", f"live/{name}")
        assert broken(project) == left


@LAYOUTS
def test_an_input_is_set_before_a_condition_is_written(project, layout):
    layout(project, WRAPPER)
    for name, families in (("dev", ["AL2023", "AL2"]), ("prod", ["AL2023", "AL2023"])):
        project.run("fix", "--strategy", "al2023", "--write", f"live/{name}")
        report = project.check()
        assert [node["ami_family"] for node in report["nodes"]] == families
        assert "node-setting-dropped" not in report.rules
    assert "{ ami_type = var.ami_type }" in project.read("modules/eks/main.tf")


def test_a_caller_that_no_condition_can_leave_out_stops_the_patch(project):
    called(project, cluster(), 'variable "name" {}', group(ami=AL2))
    original = project.write("live/prod/main.tf", project.read("live/dev/main.tf")).files()
    assert "live/prod" in told(project, "--strategy", "al2023", "--write", "live/dev")
    assert project.files() == original
    project.run("fix", "--strategy", "al2023", "--write")
    assert AL2023 in project.read("modules/eks/main.tf")


def test_the_costs_name_the_callers_that_get_create_before_destroy(project):
    called(project, CLUSTER, DRIVER, group(body='node_group_name = "general"'))
    assert "also set on module.eks.aws_eks_node_group.general in live/prod" in told(project, "live/dev")
    assert "also set on" not in told(project)


@pytest.mark.parametrize("paths", [["eks"], []])
def test_a_data_file_that_a_root_without_nodes_reads_is_left_alone(project, paths):
    settings = 'yamldecode(file("../shared/settings.yaml")).hops'
    project.write(".git/HEAD", "ref: refs/heads/main").write("shared/settings.yaml", "hops: 1")
    project.write("eks/main.tf", cluster(), DRIVER, group(template="nodes"), template(hops=settings))
    assert "settings.yaml\n" in project.run("fix", "--strategy", "launch-template", *paths).stdout
    project.write("bastion/main.tf", f'resource "aws_instance" "a" {{\n  cpu_core_count = {settings}\n}}')
    project.run("fix", "--strategy", "launch-template", "--write", *paths)
    assert (project.read("shared/settings.yaml").strip(), broken(project)) == ("hops: 1", set())


def test_a_file_that_is_linked_into_another_root(project):
    project.write(".git/HEAD", "ref: refs/heads/main").write("dev/nodes.tf", CLOSED)
    project.write("dev/main.tf", cluster(), DRIVER).write("prod/main.tf", cluster(name="prod"), DRIVER)
    (project.path / "prod/nodes.tf").symlink_to("../dev/nodes.tf")
    assert "in prod, which is not part of this fix" in told(project, "--strategy", "launch-template", "dev")


@pytest.mark.parametrize("flags", [["--environment", "dev"], ["--var-file", "envs/dev.tfvars"]])
def test_a_chart_value_is_for_one_environment(project, flags):
    project.write(".git/HEAD", "ref: refs/heads/main").write("main.tf", CLUSTER, CLOSED, BALANCER)
    project.write("envs/dev.tfvars", 'name = "dev"').write("envs/prod.tfvars", 'name = "prod"')
    project.run("fix", "--write", *flags)
    assert "imds-workload-breaks" not in project.check("--environment", "dev").rules
    assert "imds-workload-breaks" in project.check("--environment", "prod").rules


def test_a_kustomize_base_is_not_edited_for_one_overlay(project):
    node_class = """
        apiVersion: karpenter.k8s.aws/v1
        kind: EC2NodeClass
        metadata: {name: default}
        spec:
          amiSelectorTerms:
            - alias: al2@latest
    """
    project.write(".git/HEAD", "ref: refs/heads/main").write("base/class.yaml", node_class)
    project.write("base/kustomization.yaml", "resources: [class.yaml]")
    for name in ("dev", "prod"):
        project.write(f"overlays/{name}/kustomization.yaml", "resources: [../../base]")
    assert "overlays/prod" in told(project, "--strategy", "al2023", "--write", "overlays/dev")
    assert "al2@" in project.read("base/class.yaml")
    project.run("fix", "--strategy", "al2023", "--write")
    assert "al2023@" in project.read("base/class.yaml")


def applied_classes(project, *names):
    """A root that applies Karpenter classes from a file, in a repository that has other manifests too."""
    node_class = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata:\n  name: {}\nspec:\n  role: nodes\n"
    applies = """
        locals {
          classes = provider::kubernetes::manifest_decode_multi(file("classes.yaml"))
        }
        resource "kubectl_manifest" "classes" {
          for_each  = { for each in local.classes : each.metadata.name => each }
          yaml_body = yamlencode(each.value)
        }"""
    project.write(".git/HEAD", "ref: refs/heads/main").write(
        "apps/account.yaml", "apiVersion: v1\nkind: ServiceAccount"
    )
    project.write("infra/classes.yaml", "---\n".join(map(node_class.format, names)))
    return project.write("infra/main.tf", cluster(), DRIVER, applies)


def test_a_file_that_the_named_root_applies_is_not_taken_for_another_user_of_itself(project):
    applied_classes(project, "default").run("fix", "--strategy", "launch-template", "--write", "infra")
    assert project.check().hops == {"EC2NodeClass/default": 2}


def test_trials_do_not_use_up_the_limit_on_evaluation(project, monkeypatch):
    applied_classes(project, *"abcdefgh").write(
        "infra/copy.tf", 'output "copy" {\n  value = [for n in range(30) : length(file("classes.yaml"))]\n}'
    )
    monkeypatch.setattr(limits, "EVALUATION_STEPS", 6000)
    report = project.check()
    assert (report["problems"], len(report.rules)) == ([], 8)
    assert {each["fixes"][0]["no_patch_reason"] for each in report["findings"]} == {
        "the edit would also change output.copy, which is not part of this fix"
    }


def test_a_refusal_says_when_other_environments_are_the_reason(project):
    call = """
        variable "stage" {}
        module "eks" {
          source       = "terraform-aws-modules/eks/aws"
          version      = "20.37.2"
          cluster_name = "shop"
          eks_managed_node_groups = {
            main = {
              ami_type                   = var.stage == "dev" ? "AL2023_x86_64_STANDARD" : "AL2_x86_64"
              disk_size                  = 60
              use_custom_launch_template = false
            }
          }
        }"""
    said = told(project.write("main.tf", call), "--strategy", "launch-template")
    assert "of module.eks in the other environments, which" in said
