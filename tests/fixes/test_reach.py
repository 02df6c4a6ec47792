"""A fix is checked in every root and environment that its edit can reach, and leaves the others alone."""

import shlex
import subprocess

import pytest
from support import AL2, AL2023, addon, cluster, ebs_policy, group, template

from checker.terraform.roots import Root

STRATEGY = ("--strategy", "launch-template")
DRIVER = addon() + ebs_policy()
BY_VARIABLE = cluster() + DRIVER + group(template="nodes") + template(hops="var.hops") + 'variable "hops" {}\n'


def test_a_root_that_the_edit_cannot_reach_is_evaluated_once(project, monkeypatch):
    opened, graph = [], Root.graph
    monkeypatch.setattr(Root, "graph", lambda root, *a, **k: opened.append(root.name) or graph(root, *a, **k))
    project.write("shop/main.tf", cluster(), DRIVER, group())
    project.write("other/main.tf", cluster(name="other"), group(template="nodes"), template(hops=1))
    assert all(fix["patch"] for fix in project.check().finding("imds-workload-breaks")["fixes"])
    assert opened.count("other") == 1


@pytest.mark.parametrize("shared_by", ["module", "link"])
def test_a_root_that_shares_the_edited_file_is_judged_too(project, shared_by):
    nodes = group(template="nodes") + template(hops=1)
    project.write("shop/main.tf", cluster(), DRIVER).write("other/main.tf", cluster(name="other"))
    if shared_by == "link":
        project.write("shop/nodes.tf", nodes)
        (project.path / "other/nodes.tf").symlink_to("../shop/nodes.tf")
    else:
        nodes = nodes.replace("aws_eks_cluster.main.name", "var.cluster")
        project.write("nodes/main.tf", nodes, 'variable "cluster" {}')
        for root in ("shop", "other"):
            project.write(
                f"{root}/nodes.tf", 'module "a" {\n  source  = "../nodes"\n  cluster = aws_eks_cluster.main.name\n}'
            )
    project.run("fix", *STRATEGY, "--write")
    assert [node["hop_limit"] for node in project.check()["nodes"] if node["root"] == "other"] == [1]


def test_a_kustomize_base_that_another_cluster_uses_is_judged_there_too(project):
    node_class = """
        apiVersion: karpenter.k8s.aws/v1
        kind: EC2NodeClass
        metadata: {name: default}
        spec:
          amiSelectorTerms: [{alias: al2023@latest}]
          metadataOptions:
            httpPutResponseHopLimit: 1
    """
    project.write("base/class.yaml", node_class).write("base/kustomization.yaml", "resources: [class.yaml]")
    project.write("shop/main.tf", cluster(), DRIVER).write("other/main.tf", cluster(name="other"))
    for root in ("shop", "other"):
        project.write(f"{root}/nodes/kustomization.yaml", "resources: [../../base]")
    assert "imds-workload-breaks" in project.check().rules
    project.run("fix", *STRATEGY, "--write")
    assert [node["hop_limit"] for node in project.check()["nodes"] if node["cluster"] == "other"] == [1]


def test_a_workload_in_another_root_of_the_cluster_is_judged_too(project):
    project.write("shop/main.tf", cluster(), group()).write("other/main.tf", cluster(name="other"), group(ami=AL2))
    project.write("addons/main.tf", addon().replace("aws_eks_cluster.main.name", '"shop"'))
    project.fix("--strategy", "identity")
    assert "imds-workload-breaks" not in project.check().rules


def hops(project):
    return {node["environment"]: node["hop_limit"] for node in project.check()["nodes"]}


def test_a_patch_for_one_environment_leaves_another_alone(project):
    project.write("main.tf", BY_VARIABLE).write("envs/dev.tfvars", "hops = 1").write("envs/prod.tfvars", "hops = 1")
    fixes = project.check("--environment", "prod").finding("imds-workload-breaks")["fixes"]
    command = next(fix["command"] for fix in fixes if fix["strategy"] == "launch-template")
    project.fix(*shlex.split(command)[2:])
    assert hops(project) == {"dev": 1, "prod": 2}


def test_code_that_environments_share_is_not_edited_for_one_of_them(project):
    project.write("main.tf", cluster(name="shop-${var.env}"), DRIVER, group(template="nodes"), template(hops=1))
    project.write("variables.tf", 'variable "env" {}')
    project.write("envs/dev.tfvars", 'env = "dev"').write("envs/prod.tfvars", 'env = "prod"')
    project.run("fix", *STRATEGY, "--environment", "prod", "--write")
    assert hops(project)["dev"] == 1


def test_no_role_is_added_to_an_environment_that_no_condition_can_leave_out(project):
    project.write("main.tf", BY_VARIABLE).write("envs/dev.tfvars", "hops = 2").write("envs/prod.tfvars", "hops = 1")
    told = " ".join(project.run("fix", "--strategy", "identity", "--environment", "prod").stderr.split())
    assert "in the environment dev, which is not part of this fix" in told


def test_the_command_of_a_fix_repeats_the_base(project):
    project.write("main.tf", cluster(), group(ami=AL2))
    for command in ("init -q -b main", "add .", "-c user.name=a -c user.email=a@example.com commit -q -m a"):
        subprocess.run(["git", *command.split()], check=True)
    project.write("main.tf", cluster(), group(ami=AL2023))
    command = project.check("--base", "main").finding("imds-access-lost")["fixes"][0]["command"]
    assert command == "hopcheck fix --base main"
    project.fix("--base", "main")
    assert project.check("--base", "main").rules == []


def test_the_command_takes_a_terragrunt_secret_from_the_shell(project):
    project.write("main.tf", cluster(), DRIVER, group())
    report = project.check("--terragrunt-env", "STAGE=prod", "--terragrunt-env", "DB=swordfish")
    command = report.finding("imds-workload-breaks")["fixes"][0]["command"]
    assert command == 'hopcheck fix --terragrunt-env STAGE=prod --terragrunt-env "DB=${DB:?}"'
