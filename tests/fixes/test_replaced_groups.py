"""A patch that replaces a group follows what reads it."""

import pytest
from support import AL2, addon, cluster, ebs_policy, group, template
from support.plans import GROUP as PLANNED
from support.plans import change, plan

BASE = cluster() + addon() + ebs_policy()
GROUP = "aws_eks_node_group.general"
NAMES = f"{GROUP}.resources[0].autoscaling_groups[*].name"
SSH = 'remote_access {\n  ec2_ssh_key = "ops"\n}'
SSH_GROUP = f"{GROUP}.resources[0].remote_access_security_group_id"
MODULE = """
module "eks" {
  source                  = "terraform-aws-modules/eks/aws"
  version                 = "20.37.2"
  cluster_name            = "shop"
  cluster_version         = "1.32"
  eks_managed_node_groups = { general = { ami_type = "AL2_x86_64" } }
}
"""
LOOKUP = f'data "aws_autoscaling_group" "a" {{\n  name = {NAMES}[0]\n}}\n'


def tag(repetition):
    return f'resource "aws_autoscaling_group_tag" "team" {{\n  {repetition}\n}}\n'


def outcome(project, strategy, *code):
    project.write("tags/main.tf", 'variable "names" {}', tag("for_each = toset(var.names)"))
    done = project.write("main.tf", *code).run("fix", "--strategy", strategy)
    return bool(done.stdout), " ".join(done.stderr.split())


@pytest.mark.parametrize(
    "reader",
    [
        tag(f"for_each = toset({NAMES})"),
        tag(f"for_each = toset([for asg in flatten([for r in {GROUP}.resources : r.autoscaling_groups]) : asg.name])"),
        tag("count = length(local.names)") + f"locals {{\n  names = {NAMES}\n}}",
        tag(f"for_each = {{ for name in {NAMES} : name => 1 }}"),
        tag("for_each = toset(data.aws_autoscaling_group.a.availability_zones)") + LOOKUP,
        f'module "tags" {{\n  source = "./tags"\n  names = {NAMES}\n}}',
    ],
)
def test_terraform_could_not_plan_a_repetition_over_the_new_group(project, reader):
    has_patch, told = outcome(project, "launch-template", BASE, group(), reader)
    assert (has_patch, "aws_autoscaling_group_tag.team at" in told, "could not plan" in told) == (False, True, True)


@pytest.mark.parametrize(
    "names",
    [
        "module.eks.eks_managed_node_groups_autoscaling_group_names",
        'module.eks.eks_managed_node_groups["general"].node_group_autoscaling_group_names',
        "flatten([for each in module.eks.eks_managed_node_groups : each.node_group_resources[0].autoscaling_groups])",
    ],
)
def test_the_outputs_of_the_community_module_lead_to_its_groups(project, names):
    assert "could not plan" in outcome(project, "al2023", MODULE, tag(f"for_each = toset({names})"))[1]


@pytest.mark.parametrize(
    "reader",
    [
        tag(f"for_each = {{ general = {NAMES}[0] }}\n  autoscaling_group_name = each.value"),
        tag(f"autoscaling_group_name = {NAMES}[0]"),
        tag("for_each = toset(data.aws_subnets.all.ids)"),
        tag(f"count = length([{GROUP}.arn])"),
        f'output "group" {{\n  value = {GROUP}\n}}',
        f'resource "aws_cloudwatch_metric_alarm" "a" {{\n  dimensions = {{ group = {GROUP}.node_group_name }}\n}}',
        f'resource "helm_release" "a" {{\n  values = [yamlencode({{ on = {GROUP}.node_group_name }})]\n}}',
        f'resource "time_sleep" "a" {{\n  depends_on = [{GROUP}]\n}}',
    ],
)
def test_what_follows_the_successor_is_no_obstacle(project, reader):
    has_patch, told = outcome(project, "launch-template", BASE, group(body='node_group_name = "general"'), reader)
    assert has_patch, told


def test_a_group_that_is_only_rolled_keeps_its_attributes(project):
    code = group(template="nodes"), template(hops=1), tag(f"for_each = toset({NAMES})")
    assert outcome(project, "launch-template", BASE, *code)[0]


def test_another_group_does_not_follow_the_name_or_the_image(project):
    for argument in ("node_group_name", "ami_type"):
        other = group("other", ami=None, body=f'{argument} = "${{{GROUP}.{argument}}}"')
        project.write("main.tf", cluster(), group(ami=AL2, body='node_group_name = "general"'), other)
        done = project.run("fix", "--strategy", "al2023", "--address", GROUP)
        assert f"{argument} of aws_eks_node_group.other" in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("reference", "is_read"),
    [
        (SSH_GROUP, True),
        ("local.ssh", True),
        (f"one({GROUP}.resources[*].remote_access_security_group_id)", True),
        (f"{GROUP}.arn", False),
    ],
)
def test_the_ssh_security_group_goes_with_remote_access(project, reference, is_read):
    rule = f'resource "aws_security_group_rule" "database" {{\n  source_security_group_id = {reference}\n}}'
    code = BASE, group(body=SSH), rule, f"locals {{\n  ssh = {SSH_GROUP}\n}}"
    has_patch, told = outcome(project, "launch-template", *code)
    assert (has_patch, "aws_security_group_rule.database" in told) == (not is_read, is_read)


def test_a_plan_knows_only_the_attributes_of_the_old_group(project):
    written = PLANNED | {"ami_type": AL2}
    running = written | {"version": "1.31", "resources": [{"autoscaling_groups": [{"name": "eks-a"}]}]}
    body = "".join(f'  {name} = "{value}"\n' for name, value in written.items())
    project.write("main.tf", f'resource "aws_eks_node_group" "a" {{\n{body}}}')
    project.write("plan.json", plan(change("aws_eks_node_group", running, running)))
    arguments = "fix", "plan.json", "--source", ".", "--strategy", "al2023"
    assert project.run(*arguments).stdout
    project.write("tags.tf", tag(f"for_each = toset({NAMES.replace('general', 'a')})"))
    assert "could not plan" in " ".join(project.run(*arguments).stderr.split())


def test_the_other_instances_of_a_block_keep_their_ssh_key(project):
    types = f'for_each = {{ old = "{AL2}", new = "AL2023_x86_64_STANDARD" }}\nami_type = each.value'
    project.write("main.tf", BASE, group(body=f"{types}\n{SSH}", ami=None)).fix("--strategy", "launch-template")
    patched = " ".join(project.read("main.tf").split())
    assert 'dynamic "remote_access" { for_each = each.key == "new" ? [] : [1] content { ec2_ssh_key = "ops"' in patched
    assert 'key_name = "ops"' in patched
