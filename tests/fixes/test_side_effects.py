"""A patch never edits a local, a variable or a variable file's value that something else reads."""

import pytest
from support import addon, cluster, ebs_policy, group, template

BASE = cluster() + addon() + ebs_policy()
NODES = BASE + group(template="nodes")
STRATEGY = ("--strategy", "launch-template")
HOLDERS = {
    "local.h": {"values.tf": "locals {\n  h = 1\n}"},
    "local.all.h": {"values.tf": "locals {\n  all = { h = 1, size = 3 }\n}"},
    "var.h": {"values.tf": 'variable "h" {\n  default = 1\n}'},
    "var.all.h": {"values.tf": 'variable "all" {}', "terraform.tfvars": "all = { h = 1 }"},
    "local.read.h": {"values.tf": 'locals {\n  read = yamldecode(file("values.yaml"))\n}', "values.yaml": "h: 1"},
    "module.settings.h": {
        "values.tf": 'module "settings" {\n  source = "./settings"\n}',
        "settings/main.tf": 'output "h" {\n  value = 1\n}',
    },
}
BASTION = 'resource "aws_instance" "bastion" {\n  count = @\n}'
READERS = [
    'resource "aws_instance" "bastion" {\n  metadata_options {\n    http_put_response_hop_limit = @\n  }\n}',
    'resource "aws_instance" "off" {\n  count = 0\n  tags  = { a = @ }\n}',
    'resource "aws_instance" "a" {\n  count = @ > 1 ? 1 : 0\n}',
    'resource "aws_instance" "a" {\n  for_each = { a = { n = @ } }\n  cpu_core_count = each.value.n\n}',
    'resource "aws_instance" "a" {\n  ami = sha1("${aws_iam_role.node.arn}${@}")\n}',
    'locals {\n  twice = @ * 2\n}\nresource "aws_ebs_volume" "a" {\n  size = local.twice\n}',
    'locals {\n  id = sha1("${aws_iam_role.node.arn}${@}")\n}\nresource "aws_instance" "a" {\n  ami = local.id\n}',
    'resource "aws_instance" "a" {\n  tags = { for id in data.aws_subnets.all.ids : id => @ }\n}',
    'resource "aws_instance" "a" {\n  for_each = toset(data.aws_subnets.all.ids)\n  cpu_core_count = @\n}',
    'resource "aws_instance" "a" {\n  count = length(data.aws_subnets.all.ids) * @\n}',
    'resource "aws_instance" "a" {\n  dynamic "ebs_block_device" {\n    for_each = data.aws_subnets.all.ids\n'
    "    content {\n      volume_size = @\n    }\n  }\n}",
    'resource "null_resource" "a" {\n  provisioner "local-exec" {\n    command = "scale ${@}"\n  }\n}',
    'data "aws_ami" "a" {\n  name_regex = @\n}\nresource "aws_instance" "a" {\n  ami = data.aws_ami.a.id\n}',
    'module "queue" {\n  source = "acme/queue/aws"\n  size   = @\n}',
    'module "own" {\n  source = "./own"\n  size   = @\n}',
    'provider "aws" {\n  max_retries = @\n}',
    'output "hops" {\n  value = @\n}',
]
OWN_MODULE = 'variable "size" {}\nresource "aws_ebs_volume" "a" {\n  size = var.size\n}'


def edited(project, reference, *others, body=""):
    """The names of the files that the fix edits."""
    for name, text in HOLDERS[reference].items():
        project.write(name, text)
    project.write("own/main.tf", OWN_MODULE).write("other.tf", *(text.replace("@", reference) for text in others), "")
    original = project.write("main.tf", NODES, template(body=body, hops=reference)).files()
    assert project.run("fix", *STRATEGY, "--write").exit_code == 0
    assert project.check().node["hop_limit"] == 2
    return {name for name, data in project.files().items() if data != original[name]}


@pytest.mark.parametrize("reference", list(HOLDERS)[:-1])
def test_a_value_that_nothing_else_reads_is_edited_where_it_is_written(project, reference):
    assert edited(project, reference) == {list(HOLDERS[reference])[-1]}


@pytest.mark.parametrize("reference", HOLDERS)
def test_a_shared_value_is_left_alone_wherever_it_is_written(project, reference):
    assert edited(project, reference, BASTION) == {"main.tf"}


@pytest.mark.parametrize("reader", READERS)
def test_a_shared_value_is_left_alone_whatever_reads_it(project, reader):
    assert edited(project, "local.h", reader) == {"main.tf"}


def test_another_argument_of_the_same_template_is_a_reader_too(project):
    assert edited(project, "local.h", body='description = "${local.h} disk"') == {"main.tf"}


@pytest.mark.parametrize(
    "body",
    [
        "size = local.all.size",
        'size = lookup(local.all, "size", 1)',
        "size = length(keys(local.all))",
        "count = local.all.h > 0 ? 1 : 0",
        'size = length("${aws_iam_role.node.arn}${local.all.size}")',
        'size = [for name, n in local.all : n if name == "size"][0]',
        "for_each = local.all\nname = each.key",
    ],
)
def test_reading_another_part_of_the_map_is_no_side_effect(project, body):
    assert edited(project, "local.all.h", f'resource "aws_ebs_volume" "a" {{\n{body}\n}}') == {"values.tf"}


@pytest.mark.parametrize(
    ("rules", "file"),
    [
        ("validation {\ncondition = var.h == 1\n}", "main.tf"),
        ("validation {\ncondition = var.h <= data.aws_ssm_parameter.most.value\n}", "main.tf"),
        ("validation {\ncondition = var.h <= 64\n}", "values.tf"),
        ('}\nvariable "most" {\ndefault = 1\nvalidation {\ncondition = var.most >= var.h\n}', "main.tf"),
    ],
)
def test_a_variable_is_edited_only_if_every_validation_still_holds(project, rules, file):
    project.write("values.tf", f'variable "h" {{\ndefault = 1\n{rules}\n}}')
    original = project.write("main.tf", NODES, template(hops="var.h")).files()
    assert [name for name, data in project.fix(*STRATEGY).items() if data != original[name]] == [file]


@pytest.mark.parametrize(("condition", "file"), [("local.h == 1", "main.tf"), ("local.h < 9", "values.tf")])
def test_a_precondition_counts_only_if_it_would_fail(project, condition, file):
    check = f'precondition {{\ncondition = {condition}\nerror_message = "it is ${{local.h}}"\n}}'
    assert edited(project, "local.h", f'resource "aws_instance" "a" {{\nlifecycle {{\n{check}\n}}\n}}') == {file}


EKS = """
module "eks" {
  source                  = "terraform-aws-modules/eks/aws"
  version                 = "~> 21.0"
  name                    = "shop"
  kubernetes_version      = "1.33"
  addons                  = { aws-ebs-csi-driver = {} }
  eks_managed_node_groups = %s
  tags                    = %s
}
"""


@pytest.mark.parametrize(
    ("groups", "tags"),
    [
        ("{ a = merge({ min_size = 1 }, local.sizing) }", "local.sizing"),
        ("{ a = merge({ tags = local.sizing }, local.sizing) }", "{}"),
        ("local.groups", "{}"),
    ],
)
def test_options_never_end_up_in_tags(project, groups, tags):
    values = "locals {\n  sizing = { max_size = 3 }\n  groups = { a = merge({ tags = local.sizing }, local.sizing) }\n}"
    files = project.write("main.tf", EKS % (groups, tags)).write("values.tf", values).fix(*STRATEGY)
    assert b"sizing = { max_size = 3 }" in files["values.tf"]
    assert project.check().node["hop_limit"] == 2


def test_a_value_that_the_variables_type_would_refuse_is_not_written(project):
    """The template asks only whether the key is there, so the finding would be gone, and Terraform would fail."""
    project.write("terraform.tfvars", "all = { nodes = { on = true }, other = { on = false } }")
    project.write("values.tf", 'variable "all" {\n  type = map(map(bool))\n}')
    project.write("main.tf", NODES, template(hops='contains(keys(var.all.nodes), "h") ? 2 : try(var.all.nodes.h, 1)'))
    original = project.files()
    assert project.fix(*STRATEGY)["terraform.tfvars"] == original["terraform.tfvars"]


def test_the_inputs_of_a_terragrunt_unit_are_readers_too(project):
    unit = """
        terraform {
          source = "tfr:///terraform-aws-modules/eks/aws?version=21.0.0"
        }
        locals {
          sizing = { max_size = 3 }
        }
        inputs = {
          name                    = "shop"
          kubernetes_version      = "1.33"
          addons                  = { aws-ebs-csi-driver = {} }
          eks_managed_node_groups = { a = merge({ min_size = 1 }, local.sizing) }
          tags                    = local.sizing
        }
    """
    assert b"sizing = { max_size = 3 }" in project.write("terragrunt.hcl", unit).fix(*STRATEGY)["terragrunt.hcl"]


@pytest.mark.parametrize("kind", ["aws_instance", "aws_autoscaling_group"])
def test_a_template_that_also_launches_other_machines_is_copied(project, kind):
    runners = f'resource "{kind}" "runners" {{\n  launch_template {{\n    id = aws_launch_template.nodes.id\n  }}\n}}'
    project.write("main.tf", NODES, runners).write("template.tf", template(hops=1))
    fixed = project.fix(*STRATEGY)
    assert fixed["template.tf"].decode().startswith(template(hops=1))
    assert project.check().hops == {"aws_eks_node_group.general": 2}
