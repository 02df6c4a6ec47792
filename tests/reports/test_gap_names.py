"""The terminal says where each gap is, and why a fix has no command."""

from support import AL2, AL2_WARNS, cluster, group

TEMPLATE = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata:\n  name: ${name}\n"


def test_a_file_outside_the_only_root_is_named_with_its_folder(project):
    project.write("main.tf", cluster(), group()).write("templates/class.tpl", TEMPLATE)
    assert "class.tpl in templates" in project.run("check").stdout


def test_a_long_list_of_environments_is_cut_short(project):
    nodes = group(ami=None, body="for_each = data.aws_subnets.a.ids\nami_type = each.value")
    project.write("main.tf", cluster(), nodes, 'data "aws_subnets" "a" {}', 'variable "size" {}')
    for size, name in enumerate("abcdefg"):
        project.write(f"envs/{name}.tfvars", f"size = {size}")
    assert "general (environments a, b, c, d and 3 more)" in project.run("check").stdout


def test_a_fix_without_a_command_has_its_reason(project):
    old = 'terraform {\n  required_providers {\n    aws = { source = "hashicorp/aws", version = "4.67.0" }\n  }\n}'
    project.write("main.tf", old, cluster(), group(ami=AL2)).write("hopcheck.toml", AL2_WARNS)
    assert "No patch: AL2023 needs AWS provider 5.40.0 or later" in project.run("check").stdout
