"""`hopcheck fix` says what it left alone, and why."""

import pytest
from support import AL2023, cluster, group, template

UNSEEN = 'module "workers" {\n  source = "git::https://example.com/acme/eks-node-group.git"\n  ami_type = "a"\n}'
DROPPED_SCRIPT = """
module "eks" {
  source                  = "terraform-aws-modules/eks/aws"
  version                 = "20.37.2"
  cluster_name            = "shop"
  eks_managed_node_groups = {
    a = {
      ami_type                = "AL2023_x86_64_STANDARD"
      pre_bootstrap_user_data = "sysctl -w vm.swappiness=1"
    }
  }
}
"""


def told(project, *arguments):
    return " ".join(project.run("fix", *arguments).stderr.split())


@pytest.mark.parametrize("arguments", [[], ["--strategy", "al2023"], ["--address", "module.workers"]])
def test_unchecked_nodes_are_named(project, arguments):
    said = told(project.write("main.tf", cluster(), UNSEEN), *arguments)
    assert said.startswith("left module.workers It was not checked:")
    assert "nothing to fix" not in said


def test_a_group_that_is_only_assumed_to_be_on_al2023_is_named(project):
    said = told(project.write("main.tf", cluster(), group(ami=None)), "--strategy", "al2023")
    assert ("left aws_eks_node_group.general" in said, "only assumed" in said) == (True, True)
    assert told(project.write("main.tf", cluster(), group(ami=AL2023)), "--strategy", "al2023") == "nothing to fix"


def test_nodes_that_could_not_be_judged_are_named(project):
    project.write("main.tf", cluster(), group(template="nodes"), template(hops="var.hops"), 'variable "hops" {}')
    assert told(project).startswith("left aws_eks_node_group.general It could not be judged:")


def test_a_warning_rolls_nodes_only_when_asked(project):
    project.write("main.tf", DROPPED_SCRIPT)
    assert project.run("fix").stdout == ""
    assert "only a warning, and its fix rolls the nodes: pass --strategy nodeadm" in told(project)
    assert "--strategy nodeadm" in project.check().finding("node-setting-dropped")["fixes"][0]["command"]
    assert "cloudinit_pre_nodeadm" in project.run("fix", "--strategy", "nodeadm").stdout


def test_an_error_that_has_no_strategy_is_named(project):
    project.write("main.tf", DROPPED_SCRIPT.replace("20.37.2", "21.19.0"))
    assert "There is no patch for module-argument-refused" in told(project)
    assert "module-argument-refused" not in told(project, "--rule", "imds-disabled")
