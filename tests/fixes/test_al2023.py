"""`fix --strategy al2023` moves each kind of node source, and brings no finding."""

import json
import re

import pytest
from support import AL2, AL2023, addon, cluster, ebs_policy, group, template
from support.fixes import write_fix

MOVE = ("--strategy", "al2023")
BASE = cluster() + ebs_policy() + addon()
PARAMETER = "/aws/service/eks/optimized-ami/${aws_eks_cluster.main.version}/{}/recommended/image_id"
SCRIPT = 'user_data = base64encode("#!/bin/bash\\n/etc/eks/bootstrap.sh ${aws_eks_cluster.main.name}\\n")'


def moved(project, *arguments):
    """All the text after a migration that leaves no finding, and pods' access to IMDS as it was."""
    reach = [node["pods_reach_imds"] for node in nodes(project)]
    write_fix(project, *MOVE, *arguments)
    assert [node["pods_reach_imds"] for node in nodes(project)] == reach
    return re.sub(" +", " ", b"".join(project.files().values()).decode())


def nodes(project):
    return json.loads(project.run("model").stdout)["nodes"]


def families(project):
    return [node["ami_family"] for node in nodes(project)]


def reason(project):
    done = project.run("fix", *MOVE)
    assert done.stdout == ""
    return " ".join(done.stderr.split())


def community(groups, version="20.37.2", kind="eks_managed_node_groups", more=""):
    call = f'source = "terraform-aws-modules/eks/aws"\n  version = "{version}"\n  cluster_version = "1.31"'
    call += '\n  cluster_name = "shop"'
    return f'module "eks" {{\n  {call}\n  {more}\n  {kind} = {groups}\n}}'


def lookup(variant):
    return f'data "aws_ssm_parameter" "image" {{\n  name = "{PARAMETER.replace("{}", variant)}"\n}}'


def node_class(spec, version="v1"):
    head = f"apiVersion: karpenter.k8s.aws/{version}\nkind: EC2NodeClass\nmetadata: {{name: main}}\nspec:\n"
    return head + "".join(f"  {line}\n" for line in ("metadataOptions: {httpPutResponseHopLimit: 2}", *spec))


def test_it_is_never_a_default(project):
    done = project.write("main.tf", BASE, group(ami=AL2)).run("fix")
    assert (done.exit_code, done.stdout) == (0, "")


@pytest.mark.parametrize(
    ("old", "types", "new"),
    [
        (AL2, "m5.large", AL2023),
        ("AL2_ARM_64", "m7g.large", "AL2023_ARM_64_STANDARD"),
        ("AL2_x86_64_GPU", "g5.xlarge", "AL2023_x86_64_NVIDIA"),
        ("AL2_x86_64_GPU", "inf2.xlarge", "AL2023_x86_64_NEURON"),
        (None, "m5.large", AL2023),
    ],
)
def test_a_managed_group_keeps_its_disk_and_key_and_is_created_first(project, old, types, new):
    body = f'node_group_name = "a"\ninstance_types = ["{types}"]\n'
    body += 'disk_size = 80\nremote_access {\n  ec2_ssh_key = "ops"\n}'
    text = moved(project.write("main.tf", cluster("1.29"), ebs_policy(), addon(), group(body=body, ami=old)))
    kept = (f'ami_type = "{new}"', "volume_size = 80", 'key_name = "ops"', "create_before_destroy = true", '"a-"')
    assert [words for words in kept if words not in text] == []


def test_closed_nodes_stay_closed(project):
    text = moved(project.write("main.tf", cluster(), group(ami=AL2, template="nodes"), template(hops=1)))
    assert AL2023 in text and "hop_limit = 1" in text


def test_pods_that_get_through_by_imdsv1_keep_their_access(project):
    project.write("main.tf", BASE, group(ami=AL2, template="nodes"), template(hops=1, tokens=None))
    assert "IMDSv1" in project.run("fix", *MOVE).stderr
    assert "hop_limit = 2" in moved(project)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("amazon-linux-2", "amazon-linux-2023/x86_64/standard"),
        ("amazon-linux-2-arm64", "amazon-linux-2023/arm64/standard"),
    ],
)
def test_an_image_path_and_its_bootstrap_call_move_together(project, old, new):
    own = template(body=f"image_id = data.aws_ssm_parameter.image.value\n{SCRIPT}", hops=2)
    text = moved(project.write("main.tf", BASE, lookup(old), own, group(ami=None, template="nodes")))
    assert f"/{new}/recommended" in text and "NodeConfig" in text
    assert "bootstrap.sh" not in text and "create_before_destroy" not in text


def test_a_table_of_image_paths_stays_as_it_is(project):
    paths = {AL2: "amazon-linux-2", AL2023: "amazon-linux-2023/x86_64/standard"}
    table = "".join(f'    {kind} = "{PARAMETER.replace("{}", path)}"\n' for kind, path in paths.items())
    project.write("paths.tf", f"locals {{\n  paths = {{\n{table}  }}\n}}")
    image = 'data "aws_ssm_parameter" "image" {\n  name = local.paths[var.ami_type]\n}'
    own = template(body=f"image_id = data.aws_ssm_parameter.image.value\n{SCRIPT}", hops=2)
    project.write("main.tf", BASE, image, own, group(ami=None, template="nodes"))
    assert "amazon-linux-2/" in moved(project.write("variables.tf", f'variable "ami_type" {{\n  default = "{AL2}"\n}}'))
    assert AL2023 in project.read("variables.tf")


def test_self_managed_nodes_that_a_default_closes_stay_closed(project):
    image = 'data "aws_ami" "image" {\n  owners = ["amazon"]\n  filter {\n    name = "name"\n'
    image += '    values = ["amazon-eks-gpu-node-1.31-v*"]\n  }\n}'
    uses = 'launch_template {\n    id = aws_launch_template.nodes.id\n    version = "$Latest"\n  }'
    project.write("main.tf", cluster(), image, template(body=f"image_id = data.aws_ami.image.id\n{SCRIPT}"))
    text = moved(project.write("group.tf", f'resource "aws_autoscaling_group" "nodes" {{\n  {uses}\n}}'))
    assert "amazon-eks-node-al2023-x86_64-nvidia-1.31-v*" in text and "hop_limit = 1" in text


@pytest.mark.parametrize("kind", ["eks_managed_node_groups", "self_managed_node_groups"])
def test_a_module_group_takes_its_script_along(project, kind):
    entry = f'{{\n    a = {{\n      ami_type = "{AL2}"\n      pre_bootstrap_user_data = "sysctl -w a=1"\n    }}\n  }}'
    text = moved(project.write("main.tf", community(entry, kind=kind)))
    assert AL2023 in text and "cloudinit_pre_nodeadm" in text and "pre_bootstrap_user_data" not in text


def test_the_defaults_of_a_module_are_edited_once(project):
    groups = '{ a = {}, b = {}, c = { ami_type = "BOTTLEROCKET_x86_64" } }'
    project.write("main.tf", community(groups, more=f'eks_managed_node_group_defaults = {{ ami_type = "{AL2}" }}'))
    assert moved(project).count(AL2023) == 1


@pytest.mark.parametrize("kind", ["any", "map(object({ disk_size = number }))"])
def test_each_group_keeps_its_own_disk_when_the_defaults_turn_templates_on(project, kind):
    groups = "{ a = { disk_size = 50 }, b = { disk_size = 60 } }"
    project.write("variables.tf", f'variable "groups" {{\n  type = {kind}\n  default = {groups}\n}}')
    defaults = f'eks_managed_node_group_defaults = {{ ami_type = "{AL2}", use_custom_launch_template = false }}'
    text = moved(project.write("main.tf", community("var.groups", more=defaults)))
    assert re.findall(r"volume_size = (\d+)", text) == ["50", "60"]
    assert "metadata_options" not in project.read("variables.tf") or kind == "any"


def test_one_call_of_a_module_moves_at_a_time(project):
    variables = f'variable "name" {{}}\nvariable "ami_type" {{\n  default = "{AL2}"\n}}'
    arguments = 'cluster_name = "shop"\n  node_group_name = var.name\n  ami_type = var.ami_type'
    project.write("group/main.tf", variables, f'resource "aws_eks_node_group" "this" {{\n  {arguments}\n}}')
    project.write("main.tf", *(f'module "{name}" {{\n  source = "./group"\n  name = "{name}"\n}}' for name in "ab"))
    moved(project, "--address", "module.a")
    assert families(project) == ["AL2023", "AL2"]
    assert moved(project).count('resource "aws_launch_template"') == 1
    assert families(project) == ["AL2023", "AL2023"]


def test_a_group_that_cannot_move_is_left_behind_whole(project):
    groups = '{ a = {}, b = { pre_bootstrap_user_data = "x", user_data_template_path = "own.tpl" } }'
    project.write("main.tf", community(groups, more=f'eks_managed_node_group_defaults = {{ ami_type = "{AL2}" }}'))
    done = project.write("own.tpl", "#!/bin/bash").run("fix", *MOVE, "--write")
    assert families(project) == ["AL2023", "AL2"] and "user_data_template_path" in done.stderr


def test_one_group_of_a_block_moves_at_a_time(project):
    body = 'for_each = toset(["a", "b", "c"])\nnode_group_name = each.key\ndisk_size = 40'
    project.write("main.tf", BASE, group(body=body, ami=AL2))
    moved(project, "--address", 'aws_eks_node_group.general["b"]')
    assert families(project) == ["AL2", "AL2023", "AL2"]
    moved(project, "--address", 'aws_eks_node_group.general["a"]')
    assert families(project) == ["AL2023", "AL2023", "AL2"]
    assert moved(project).count('resource "aws_launch_template"') == 1
    assert families(project) == ["AL2023"] * 3


@pytest.mark.parametrize("ami_type", ["var.ami_type", f'"{AL2}"'], ids=["in each file", "shared"])
def test_one_environment_moves_at_a_time(project, ami_type):
    body = f'ami_type = {ami_type}\nnode_group_name = "a"\ndisk_size = 40'
    project.write("main.tf", BASE, group(body=body, ami=None), 'variable "env" {}', 'variable "ami_type" {}')
    for name in ("prod", "staging"):
        project.write(f"envs/{name}.tfvars", f'env = "{name}"\nami_type = "{AL2}"')
    moved(project, "--environment", "staging")
    found = {node["environment"]: (node["ami_family"], node["origin"]) for node in nodes(project)}
    assert found == {"prod": ("AL2", "default"), "staging": ("AL2023", "chosen")}
    moved(project, "--environment", "prod")
    assert families(project) == ["AL2023"] * 2
    assert project.read("main.tf").count('resource "aws_launch_template"') == 1


@pytest.mark.parametrize(
    ("spec", "version", "written"),
    [
        (["amiSelectorTerms: [{alias: al2@latest}]"], "v1", "alias: al2023@latest"),
        (["amiFamily: AL2", "amiSelectorTerms:", "  - alias: al2@v20240807"], "v1", "alias: al2023@v20240807"),
        (["amiFamily: AL2"], "v1beta1", "amiFamily: AL2023"),
        (
            ["amiFamily: AL2", "amiSelectorTerms: [{name: amazon-eks-arm64-node-1.31-*}]"],
            "v1",
            "al2023-arm64-standard-1.31",
        ),
    ],
)
def test_a_karpenter_class(project, spec, version, written):
    assert written in moved(project.write("class.yaml", node_class(spec, version)))
    assert families(project) == ["AL2023"]


def test_an_eksctl_group(project):
    head = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: shop}\n"
    project.write("cluster.yaml", head + "managedNodeGroups:\n  - name: a\n    amiFamily: AmazonLinux2\n")
    assert "amiFamily: AmazonLinux2023" in moved(project)


@pytest.mark.parametrize(
    ("body", "more", "named"),
    [
        ('release_version = "1.28.3-20231116"', "", "raise the pin"),
        ("lifecycle {\n  ignore_changes = [ami_type]\n}", "", "ignore_changes"),
        ("lifecycle {\n  prevent_destroy = true\n}", "", "prevent_destroy"),
        ("", 'terraform {\n  required_providers {\n    aws = { version = "~> 4.0" }\n  }\n}', "5.40"),
        ("", addon("vpc-cni", 'addon_version = "v1.15.1-eksbuild.1"', label="cni"), "1.16.2"),
    ],
)
def test_what_cannot_move_is_listed_with_the_reason(project, body, more, named):
    assert named in reason(project.write("main.tf", BASE, group(body=body, ami=AL2), more))


def test_a_script_that_would_break_keeps_its_group_where_it_is(project):
    entry = f'{{ a = {{ ami_type = "{AL2}", pre_bootstrap_user_data = "amazon-linux-extras install epel" }} }}'
    assert "amazon-linux-extras" in reason(project.write("main.tf", community(entry)))


def test_an_image_that_is_selected_by_id_is_left(project):
    assert "by id" in reason(
        project.write("class.yaml", node_class(["amiFamily: AL2", "amiSelectorTerms: [{id: ami-1}]"]))
    )


def test_a_group_moves_alone_with_a_copy_of_the_template_that_it_shares(project):
    groups = (group(name, f'node_group_name = "{name}"', ami=AL2, template="nodes") for name in "ab")
    project.write("main.tf", BASE, *groups, template(tokens=None, body='key_name = "ops"'))
    text = moved(project, "--address", "aws_eks_node_group.a")
    assert families(project) == ["AL2023", "AL2"]
    assert [text.count(each) for each in ('key_name = "ops"', "metadata_options", "name_prefix")] == [2, 1, 1]


def test_a_template_whose_user_data_must_change_is_not_copied(project):
    """The copy would have the old user data."""
    script = 'user_data = base64encode("MIME-Version: 1.0\\nContent-Type: multipart/mixed; boundary=B\\n\\n--B\\n'
    script += "Content-Type: text/x-shellscript\\n\\n#!/bin/bash\\n/etc/eks/bootstrap.sh shop "
    script += "--kubelet-extra-args '--max-pods=50'\\n--B--\\n\")"
    runner = 'resource "aws_instance" "runner" {\n  launch_template {\n    id = aws_launch_template.nodes.id\n  }\n}'
    project.write("main.tf", BASE, group(ami=AL2, template="nodes"), template(tokens=None, body=script), runner)
    assert "aws_instance.runner uses the same template" in reason(project)


def test_instances_on_which_al2023_does_not_run_stay(project):
    project.write("main.tf", cluster(), group(body='instance_types = ["a1.large"]', ami="AL2_ARM_64"))
    assert "does not run on A1" in reason(project)


@pytest.mark.parametrize(("kind", "was_idle"), [("eks_managed_node_groups", True), ("self_managed_node_groups", False)])
def test_exports_that_only_take_effect_after_the_move_are_a_cost(project, kind, was_idle):
    script = 'pre_bootstrap_user_data = "export KUBELET_EXTRA_ARGS=--max-pods=110"'
    project.write(
        "main.tf", community(f'{{\n    a = {{\n      ami_type = "{AL2}"\n      {script}\n    }}\n  }}', kind=kind)
    )
    done = project.run("fix", *MOVE)
    assert ('- "--max-pods=110' in done.stdout, "never reached" in " ".join(done.stderr.split())) == (True, was_idle)
