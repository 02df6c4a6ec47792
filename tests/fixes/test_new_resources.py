"""New resources exist where and when their cluster does."""

import re

import pytest
from support import addon, cluster, ebs_policy, group, template
from support.cures import cure
from support.workloads import BALANCER, association, closed, release, with_role

NEW = ("aws_iam_role", "aws_iam_role_policy_attachment", "aws_eks_pod_identity_association", "aws_eks_addon")
MODULE = """
    module "eks" {{
      source             = "terraform-aws-modules/eks/aws"
      version            = "21.0.0"
      name               = "shop"
      kubernetes_version = "1.33"
      {}

      addons                  = {{ aws-ebs-csi-driver = {{}} }}
      eks_managed_node_groups = {{ general = {{}} }}
    }}
"""
SWITCH = 'variable "on" {\n  default = true\n}'


def new_blocks(text):
    found = re.findall(r'resource "(\w+)" "(?:ebs_csi_controller|pod_identity_agent)\w*" \{(.*?)\n\}', text, re.DOTALL)
    assert [kind for kind, _ in found] == list(NEW)
    return [" ".join(body.split()) for _, body in found]


def repeated(text, argument, index):
    text = text.replace("aws_eks_cluster.main.", f"aws_eks_cluster.main[{index}].")
    return re.sub(r'(resource "aws_eks_\w+" "\w+" \{\n)', rf"\1  {argument}\n", text)


def test_they_take_the_provider_and_only_eks_resources_the_region(project):
    project.write("main.tf", cluster(body='provider = aws.eu\nregion = "eu-west-1"'), group(), addon())
    blocks = new_blocks(cure(project)["main.tf"])
    assert ["provider = aws.eu" in block for block in blocks] == [True] * 4
    assert ['region = "eu-west-1"' in block for block in blocks] == [False, False, True, True]


@pytest.mark.parametrize(
    ("argument", "written"),
    [("providers = { aws = aws.eu }", "provider = aws.eu"), ("create = var.on", "count = var.on ? 1 : 0")],
)
def test_they_follow_the_call_of_a_module(project, argument, written):
    blocks = new_blocks(cure(project.write("main.tf", SWITCH, MODULE.format(argument)))["main.tf"])
    assert [written in block for block in blocks] == [True] * 4


def test_they_go_when_the_cluster_is_switched_off(project):
    project.write("main.tf", SWITCH, repeated(cluster() + group() + addon(), "count = var.on ? 1 : 0", 0))
    blocks = new_blocks(cure(project)["main.tf"])
    assert ["count = var.on ? 1 : 0" in block for block in blocks] == [True] * 4
    assert "aws_eks_cluster.main[count.index].name" in blocks[2]
    assert "aws_iam_role.ebs_csi_controller[count.index].arn" in blocks[2]


def test_the_role_goes_when_its_workload_is_switched_off(project):
    project.write("main.tf", SWITCH, cluster(), group(), addon(body="count = var.on ? 1 : 0"))
    assert ["count =" in block for block in new_blocks(cure(project)["main.tf"])] == [True, True, True, False]


@pytest.mark.parametrize(("with_addon", "for_each"), [('["a", "b"]', 'toset(["a", "b"])'), ('["b"]', 'if key == "b"')])
def test_one_block_serves_the_clusters_that_need_it(project, with_addon, for_each):
    clusters = repeated(cluster(name="${each.key}").replace("${each.key}-node", "node") + group(), "ALL", "each.key")
    addons = repeated(addon(), f"for_each = toset({with_addon})", "each.key")
    project.write("main.tf", clusters.replace("ALL", 'for_each = toset(["a", "b"])'), addons)
    blocks = new_blocks(cure(project)["main.tf"])
    assert [for_each in block for block in blocks] == [True] * 4
    assert "aws_eks_cluster.main[each.key].name" in blocks[2]


def test_a_release_that_is_always_there_still_plans_without_the_cluster(project):
    project.write("main.tf", SWITCH, repeated(cluster() + group(), "count = var.on ? 1 : 0", 0))
    text = cure(project.write("lb.tf", release(BALANCER, with_role())))["lb.tf"]
    assert 'try(aws_eks_cluster.main[0].vpc_config[0].vpc_id, "")' in text


def test_a_service_account_gets_one_role_however_it_was_found(project):
    clusters = repeated(cluster(name="${each.key}").replace("${each.key}-node", "node") + group(), "ALL", "each.key")
    addons = repeated(addon(), 'for_each = toset(["b"])', "each.key")
    project.write("main.tf", clusters.replace("ALL", 'for_each = toset(["a", "b"])'), addons, ebs_policy())
    assert len(new_blocks(cure(project, "--strategy", "identity")["main.tf"])) == len(NEW)


def test_one_role_takes_the_policies_from_the_roles_of_all_its_nodes(project):
    policy = 'resource "aws_iam_role_policy" "{0}" {{\n  role = aws_iam_role.{0}.id\n  policy = local.{0}\n}}'
    other = 'resource "aws_iam_role" "other" {}', group("b").replace("aws_iam_role.node", "aws_iam_role.other")
    project.write(
        "main.tf", cluster(), group(), *other, release("external-dns"), *map(policy.format, ("node", "other"))
    )
    project.write("locals.tf", "locals {\n  node = var.a\n  other = var.a\n}", 'variable "a" {}')
    text = cure(project, "--strategy", "identity")["main.tf"]
    assert [text.count(word) for word in ('"aws_eks_pod_identity_association"', "local.node", "local.other")] == [
        1,
        2,
        2,
    ]


def test_an_environment_without_the_finding_gets_no_role(project):
    variables = 'variable "env" {}\nvariable "hops" {}'
    project.write("main.tf", variables, cluster(), template(hops="var.hops"), group(template="nodes"), addon())
    project.write("envs/dev.tfvars", 'env = "dev"\nhops = 2').write("envs/prod.tfvars", 'env = "prod"\nhops = 1')
    blocks = new_blocks(cure(project)["main.tf"])
    assert ['count = var.env == "prod" ? 1 : 0' in block for block in blocks] == [True] * 4


def test_unrelated_roots_each_get_the_condition_of_their_own_environment(project):
    variables = 'variable "env" {}\nvariable "hops" {}'
    at_fault = {"shop": "dev", "bank": "prod"}
    for root, shut in at_fault.items():
        nodes = template(hops="var.hops"), group(template="nodes")
        project.write(f"{root}/main.tf", variables, cluster(name=f"{root}-${{var.env}}"), *nodes, addon())
        for name in ("dev", "prod"):
            project.write(f"{root}/envs/{name}.tfvars", f'env = "{name}"\nhops = {1 if name == shut else 2}')
    changed = cure(project)
    for root, shut in at_fault.items():
        blocks = new_blocks(changed[f"{root}/main.tf"])
        assert [f'count = var.env == "{shut}" ? 1 : 0' in block for block in blocks] == [True] * 4


def identity_in_two_environments(project, variable, *terraform):
    project.write("main.tf", f'variable "{variable}" {{}}', closed(hops=2), addon(), *terraform)
    for name in ("dev", "prod"):
        project.write(f"envs/{name}.tfvars", f'{variable} = "{name}"')
    return project.run("fix", "--strategy", "identity")


def test_open_nodes_whose_workload_has_a_role_get_no_second_association(project):
    own = association("ebs-csi-controller-sa").replace("{\n", '{\n  count = var.env == "dev" ? 1 : 0\n', 1)
    patch = identity_in_two_environments(project, "env", own).stdout
    assert re.search(r'\+resource "aws_eks_pod_identity_association".*\n\+ +count = var.env == "prod"', patch)


@pytest.mark.parametrize("variable", ["env", "flavour"])
def test_environments_whose_policies_differ_share_no_role(project, variable):
    policy = f"""resource "aws_iam_role_policy" "volumes" {{
      for_each = toset([var.{variable}])
      role     = aws_iam_role.node.name
      policy   = jsonencode({{
        Statement = [{{ Effect = "Allow", Action = "ec2:*", Resource = "*" }}]
      }})
    }}"""
    done = identity_in_two_environments(project, variable, policy)
    uses = re.findall(r'count = var.env == "(\w+)".*\n.*\n.*\n.*volumes\["(\w+)"\]', done.stdout)
    assert uses == ([("dev", "dev"), ("prod", "prod")] if variable == "env" else [])
    assert (not done.stdout) == ("needs different policies" in " ".join(done.stderr.split())) == (variable != "env")


@pytest.mark.parametrize("variable", ["env", "flavour"])
def test_an_environment_that_has_the_agent_gets_no_second_one(project, variable):
    agent = addon("eks-pod-identity-agent", f'count = var.{variable} == "dev" ? 1 : 0', label="agent")
    done = identity_in_two_environments(project, variable, agent)
    assert ('count = var.env == "prod" ? 1 : 0' in done.stdout) == bool(done.stdout) == (variable == "env")
    assert ("only some environments lack" in " ".join(done.stderr.split())) == (variable != "env")


def test_no_environment_gets_the_association_of_another(project):
    chart = (
        'resource "helm_release" "ebs" {\n  chart = "aws-ebs-csi-driver"\n  name = "ebs"\n  namespace = var.flavour\n}'
    )
    done = identity_in_two_environments(project, "flavour", chart)
    assert not re.search(r'namespace += "(dev|prod)"', done.stdout)
    assert "another service account or role in other environments" in " ".join(done.stderr.split())


def test_a_unit_without_terraform_code_is_told_why_it_gets_no_role(project):
    source = 'terraform {\n  source = "tfr:///terraform-aws-modules/eks/aws?version=21.0.0"\n}'
    inputs = 'name = "shop"\naddons = { aws-ebs-csi-driver = {} }\neks_managed_node_groups = { general = {} }'
    done = project.write("terragrunt.hcl", source, f"inputs = {{\n{inputs}\n}}").run("fix", "--strategy", "identity")
    assert "Terragrunt unit runs a downloaded module" in " ".join(done.stderr.split())
