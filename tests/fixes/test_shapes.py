"""Each patch is the edit that one would make by hand, in the place where one would make it."""

import json
from textwrap import indent

import pytest
from support import AL2, AL2023, EXAMPLES, addon, cluster, ebs_policy, group, template
from support.fixes import fix
from support.workloads import BALANCER, BREAKS, closed, release, with_role

BASE = cluster() + addon() + ebs_policy()
CLASS = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata:\n  name: main\nspec:\n  role: node # kept\n"
CLASS_OBJECT = (
    '{\n    apiVersion = "karpenter.k8s.aws/v1"\n    kind = "EC2NodeClass"\n    metadata = { name = "main" }\n'
)
CLASS_OBJECT += '    spec = {\n      role = "node"\n    }\n  }'


def test_a_new_template_takes_the_disk_and_the_key_with_their_comments(project):
    body = '# room for images\ndisk_size = 80 # GiB\nremote_access {\n  ec2_ssh_key = "ops"\n}'
    project.write("base.tf", BASE).write("nodes.tf", group(body=body))
    in_group, in_template = fix(project)["nodes.tf"].split('resource "aws_launch_template"')
    assert "# room for images\n      volume_size = 80 # GiB" in in_template
    assert 'key_name    = "ops"' in in_template
    assert [word for word in ("disk_size", "remote_access", "#") if word in in_group] == []


def test_a_name_in_use_is_not_taken_again(project):
    project.write("base.tf", BASE, template("general")).write("nodes.tf", group())
    assert 'resource "aws_launch_template" "general_2"' in fix(project)["nodes.tf"]


@pytest.mark.parametrize("tokens", [None, "required"], ids=["no block", "partial block"])
def test_a_template_in_use_is_edited(project, tokens):
    project.write("base.tf", BASE, group(template="nodes")).write("template.tf", template(tokens=tokens))
    [(name, text)] = fix(project).items()
    assert (name, text.count("metadata_options")) == ("template.tf", 1)


def test_a_pinned_group_is_made_to_follow_its_template(project):
    pinned = group(template="nodes").replace("aws_launch_template.nodes.latest_version", '"3"')
    project.write("main.tf", BASE, pinned, template())
    assert "version = aws_launch_template.nodes.latest_version" in fix(project)["main.tf"]


@pytest.mark.parametrize(
    "repeat",
    [
        f'for_each = {{ old = "{AL2}", new = "{AL2023}" }}\nami_type = each.value',
        f'count = 2\nami_type = ["{AL2}", "{AL2023}"][count.index]',
    ],
    ids=["for_each", "count"],
)
def test_only_the_affected_instances_get_a_template(project, repeat):
    fix(project.write("main.tf", BASE, group(body=f"{repeat}\ndisk_size = 40", ami=None)))
    origins = {node["ami_family"]: (node["origin"], node["hop_limit"]) for node in project.check()["nodes"]}
    assert origins == {"AL2": ("default", 2), "AL2023": ("chosen", 2)}


def test_a_group_that_shares_its_template_with_a_closed_one_gets_its_own(project):
    tainted = group("vault", 'taint {\n  key    = "vault"\n  effect = "NO_SCHEDULE"\n}', template="nodes")
    fix(project.write("main.tf", closed(), addon(), tainted), "--strategy", "launch-template")
    assert project.check().hops == {"aws_eks_node_group.general": 2, "aws_eks_node_group.vault": 1}


@pytest.mark.parametrize(("hops", "edited"), [("var.hops", "main.tf"), (None, "nodes/main.tf")])
def test_a_local_module_is_edited_at_the_call_if_an_argument_leads_there(project, hops, edited):
    inside = BASE, group(template="nodes"), template(hops=hops), 'variable "hops" {\n  default = 1\n}'
    project.write("nodes/main.tf", *inside).write("main.tf", 'module "nodes" {\n  source = "./nodes"\n}')
    assert list(fix(project)) == [edited]


@pytest.mark.parametrize(
    ("declaration", "edited"),
    [
        (f'resource "kubectl_manifest" "a" {{\n  yaml_body = <<-YAML\n{CLASS}YAML\n}}', "class.tf"),
        ('resource "kubectl_manifest" "a" {\n  yaml_body = templatefile("class.tftpl", {})\n}', "class.tftpl"),
        (f'resource "kubectl_manifest" "a" {{\n  yaml_body = yamlencode({CLASS_OBJECT})\n}}', "class.tf"),
        (f'resource "kubernetes_manifest" "a" {{\n  manifest = {CLASS_OBJECT}\n}}', "class.tf"),
    ],
    ids=["heredoc", "template", "yamlencode", "object"],
)
def test_a_node_class_is_edited_where_it_is_written(project, declaration, edited):
    assert list(fix(project.write("base.tf", BASE).write("class.tftpl", CLASS).write("class.tf", declaration))) == [
        edited
    ]


def test_json_syntax_stays_json(project):
    nodes = {"cluster_name": "${aws_eks_cluster.main.name}", "ami_type": AL2023, "disk_size": 30}
    project.write("base.tf", BASE)
    project.write("nodes.tf.json", json.dumps({"resource": {"aws_eks_node_group": {"general": nodes}}}, indent=2))
    resources = json.loads(fix(project)["nodes.tf.json"])["resource"]
    assert "disk_size" not in resources["aws_eks_node_group"]["general"]
    assert "aws_launch_template" in resources


def test_a_chosen_block_is_answered_with_an_identity(project):
    text = fix(project.write("main.tf", closed(), addon()))["main.tf"]
    assert project.check().node["pods_reach_imds"] is False
    assert 'service_account = "ebs-csi-controller-sa"' in text
    assert (text.count("eks-pod-identity-agent"), text.count("AmazonEBSCSIDriverPolicy")) == (1, 1)


def test_a_release_gets_the_vpc_of_its_own_cluster(project):
    text = fix(project.write("main.tf", closed(), release(BALANCER, with_role())))["main.tf"]
    assert "aws_eks_cluster.main.vpc_config[0].vpc_id" in text
    assert "aws_eks_pod_identity_association" not in text


@pytest.mark.parametrize(
    ("example", "strategy"), [("karpenter-max-pods", "max-pods"), ("karpenter-drain-toleration", "toleration")]
)
def test_the_other_karpenter_rules_have_patches(project, example, strategy):
    assert len(fix(project.copy(example), "--strategy", strategy)) == 1


@pytest.mark.parametrize("users", ["", cluster() + group(template="nodes")], ids=["unused", "used by nodes"])
def test_a_policy_can_set_an_attribute(project, users):
    policy = (EXAMPLES / "policies" / "template-requires-tokens.yaml").read_bytes()
    project.write("own/tokens.yaml", policy).write("main.tf", template(hops=2, tokens="optional"), users)
    assert bool(project.run("fix", "--policies", "own").stdout) == (not users)  # a warning rolls no nodes unasked
    assert '"optional"' not in fix(project, "--policies", "own", "--strategy", "set")["main.tf"]


def test_a_mere_warning_opens_nothing_unasked(project):
    done = project.write("main.tf", cluster(), group()).run("fix")
    assert (done.exit_code, done.stdout) == (0, "")
    assert "--strategy launch-template" in done.stderr


ACCOUNT = 'resource "aws_ec2_instance_metadata_defaults" "a" {\n  http_put_response_hop_limit = 1\n}'
NODES_OF_AN_ACCOUNT = """
resource "aws_autoscaling_group" "nodes" {
  launch_template {
    id      = aws_launch_template.nodes.id
    version = "$Latest"
  }
  tag {
    key = "kubernetes.io/cluster/shop"
  }
}
"""
MODULE_DEFAULT = """
module "eks" {
  source                  = "terraform-aws-modules/eks/aws"
  version                 = "21.0.0"
  name                    = "shop"
  kubernetes_version      = "1.33"
  eks_managed_node_groups = { a = {} }
}
"""


@pytest.mark.parametrize(
    ("code", "is_written"),
    [
        (cluster() + group(template="nodes") + template(), False),
        (cluster() + NODES_OF_AN_ACCOUNT + template() + ACCOUNT, False),
        (MODULE_DEFAULT, True),
    ],
    ids=["EKS", "account", "module"],
)
def test_pin_gives_no_template_a_new_version(project, code, is_written):
    done = project.write("main.tf", code).run("fix", "--strategy", "pin")
    assert (bool(done.stdout), "no_imds_needed" in done.stderr) == (is_written, not is_written)


def test_pin_writes_the_default_down_only_where_no_node_is_replaced(project):
    project.write("main.tf", cluster(), group())
    assert "no_imds_needed" in project.run("fix", "--strategy", "pin").stderr
    fix(project.write("main.tf", cluster()).write("class.yaml", CLASS), "--strategy", "pin")
    assert (project.check().node["hop_limit"], project.check().node["origin"]) == (1, "chosen")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("lifecycle {\n  prevent_destroy = true\n}", "prevent_destroy"),
        ("lifecycle {\n  ignore_changes = [launch_template]\n}", "ignore_changes"),
        ('remote_access {\n  source_security_group_ids = ["sg-1"]\n}', "source_security_group_ids"),
    ],
)
def test_where_no_edit_is_sound_there_is_a_snippet_and_a_reason(project, body, reason):
    fix = project.write("main.tf", BASE, group(body=body)).check().finding(BREAKS)["fixes"][0]
    assert fix["patch"] is None
    assert reason in fix["no_patch_reason"]
    assert "http_put_response_hop_limit = 2" in fix["snippet"]


def test_rule_and_address_select(project):
    project.write("main.tf", BASE, group("a"), group("b"))
    assert project.run("fix", "--rule", "imds-disabled").stdout == ""
    project.fix("--address", "aws_eks_node_group.b")
    assert project.check().hops == {"aws_eks_node_group.a": 1, "aws_eks_node_group.b": 2}
    assert [project.run("fix", flag, "nothing").exit_code for flag in ("--rule", "--address")] == [2, 2]


def test_a_disk_size_that_the_template_already_has_is_only_removed(project):
    disk = 'block_device_mappings {\n  device_name = "/dev/xvda"\n  ebs {\n    volume_size = 80\n  }\n}'
    project.write("main.tf", cluster(), group(body="disk_size = 80", template="nodes"), template(body=disk, hops=2))
    assert project.check().finding("launch-template-conflict")["fixes"][0]["title"] == "remove disk_size"
    assert "disk_size" not in fix(project)["main.tf"]


def test_a_block_on_one_line_is_opened_up(project):
    one_line = 'resource "aws_launch_template" "nodes" {\n  metadata_options { http_endpoint = "disabled" }\n}'
    text = fix(project.write("base.tf", BASE, group(template="nodes")).write("own.tf", one_line))["own.tf"]
    assert 'metadata_options {\n    http_endpoint               = "enabled"\n' in text


@pytest.mark.parametrize(
    ("more", "edited"), [("", "main.tf"), ('output "open" {\n  value = var.open\n}', "nodes/main.tf")]
)
def test_a_switch_is_set_at_the_call_if_it_serves_nothing_else(project, more, edited):
    inside = BASE, group(template="nodes"), template(hops="var.open ? 2 : 1"), 'variable "open" {\n  default = false\n}'
    project.write("nodes/main.tf", *inside, more).write("main.tf", 'module "nodes" {\n  source = "./nodes"\n}')
    assert list(fix(project, "--strategy", "launch-template")) == [edited]


def test_a_variable_in_a_modules_yaml_is_set_at_the_call(project):
    text = CLASS + "  metadataOptions:\n    httpPutResponseHopLimit: ${var.hops}\n"
    applier = f'resource "kubectl_manifest" "a" {{\n  yaml_body = <<-YAML\n{text}YAML\n}}'
    project.write("nodes/main.tf", 'variable "hops" {\n  default = 1\n}', applier)
    assert list(fix(project.write("main.tf", BASE, 'module "nodes" {\n  source = "./nodes"\n}'))) == ["main.tf"]


def test_yaml_that_ends_in_a_stripping_directive(project):
    text = CLASS + '  tags:\n  %{for name in ["a"]~}\n    ${name}: b\n  %{endfor~}\n'
    applier = f'resource "kubectl_manifest" "a" {{\n  yaml_body = <<-YAML\n{indent(text, "    ")}  YAML\n}}'
    assert list(fix(project.write("base.tf", BASE).write("class.tf", applier))) == ["class.tf"]


@pytest.mark.parametrize(
    ("loop", "key", "moved"),
    [
        ("var.key == null ? [] : [1]", "var.key", "var.key == null ? null : var.key"),
        ('var.key != "" ? [var.key] : []', "remote_access.value", 'var.key != "" ? var.key : null'),
        ("compact([var.key])", "remote_access.value", "one([for access in compact([var.key]) : access])"),
    ],
)
def test_the_key_of_a_dynamic_block_keeps_its_condition(project, loop, key, moved):
    block = f'dynamic "remote_access" {{\n  for_each = {loop}\n  content {{\n    ec2_ssh_key = {key}\n  }}\n}}'
    project.write("main.tf", BASE, 'variable "key" {\n  default = "ops"\n}', group(body=block))
    assert f"key_name    = {moved}\n" in fix(project)["main.tf"]


def test_a_setting_named_tokens_is_no_secret(project):
    settings = 'locals {\n  hops   = 1\n  tokens = "required"\n}'
    project.write("main.tf", BASE, group(template="nodes"), template(hops="local.hops"), settings)
    assert "hops   = 2" in fix(project, "--strategy", "launch-template")["main.tf"]


def test_a_launch_configuration_is_replaced_before_the_old_one_goes(project):
    nodes = """resource "aws_launch_configuration" "nodes" {
      name = "nodes"
      metadata_options {
        http_tokens                 = "required"
        http_put_response_hop_limit = 1
      }
    }
    resource "aws_autoscaling_group" "nodes" {
      launch_configuration = aws_launch_configuration.nodes.name
      tag {
        key = "kubernetes.io/cluster/shop"
      }
    }"""
    text = fix(project.write("main.tf", BASE, nodes), "--strategy", "launch-template")["main.tf"]
    assert 'name_prefix = "nodes"' in text and "create_before_destroy = true" in text
