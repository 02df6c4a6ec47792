"""Each harm that a fix must not do. A policy's `fix.set` makes the edits, since it can make any."""

import json

import pytest
from support import AL2, AL2023, addon, cluster, ebs_policy, group, template
from support.plans import GROUP, change, plan
from support.workloads import closed, release, with_role

from checker.edits.operations import Put
from checker.edits.values import Code
from checker.fixes.context import Candidate
from checker.fixes.intents import USER_DATA
from checker.fixes.proposals import Proposal

BASE = cluster() + addon() + ebs_policy()
SETTING = "aws_ssm_parameter.setting.value"
SELF_MANAGED = """
resource "aws_autoscaling_group" "nodes" {
  launch_template {
    id = aws_launch_template.nodes.id
  }
  tag {
    key = "kubernetes.io/cluster/shop"
  }
}
"""
NODE_CLASS = """
resource "kubernetes_manifest" "class" {
  manifest = {
    apiVersion = "karpenter.k8s.aws/v1"
    kind       = "EC2NodeClass"
    metadata   = { name = "default" }
    spec       = { role = aws_ssm_parameter.setting.value, amiSelectorTerms = [{ alias = "al2023@latest" }] }
  }
}
"""


def require(project, type_name, path, value, *, sets=None):
    rule = {
        "version": 1,
        "id": "ours",
        "title": "Our setting",
        "severity": "warning",
        "select": f"$.resources[?(@.type == '{type_name}')]",
        "require": [{"path": f"values.{path}", "equals": value}],
        "fix": {"set": {f"values.{path}": value if sets is None else sets}},
    }
    return project.write("rules/ours.yaml", json.dumps(rule))


def refusals(project, *arguments, rule="ours"):
    findings = project.check(*arguments, *(["--policies", "rules"] if rule == "ours" else []))["findings"]
    reasons = [finding["fixes"][0]["no_patch_reason"] for finding in findings if finding["rule"] == rule]
    return [reason and reason.partition(":")[0] for reason in reasons]


def refusal_to_change(project, old, new, *code):
    """Of a parameter that `code` reads."""
    project.write("setting.tf", f'resource "aws_ssm_parameter" "setting" {{\n  value = {json.dumps(old)}\n}}')
    (only,) = refusals(require(project.write("main.tf", *code), "aws_ssm_parameter", "value", new))
    return only


def test_a_harmless_edit_is_offered_beside_an_error_that_was_there(project):
    assert refusal_to_change(project, 1, 2, BASE, group()) is None


def test_an_edit_that_brings_an_error(project):
    project.write("main.tf", BASE, group(template="nodes"), template(hops=2))
    require(project, "aws_launch_template", "metadata_options[0].http_put_response_hop_limit", 1)
    assert refusals(project) == ["the edit would bring a new error, imds-workload-breaks on aws_eks_node_group.general"]


def test_an_edit_that_makes_an_error_of_a_warning(project):
    project.write("main.tf", cluster("1.32"), group(ami=AL2))
    assert refusals(require(project, "aws_eks_node_group", "version", "1.33")) == [
        "the edit would bring a new error, al2-end-of-life on aws_eks_node_group.general"
    ]


def test_a_migration_that_brings_even_a_warning(project):
    script = 'user_data = base64encode("MIME-Version: 1.0\\nContent-Type: multipart/mixed; boundary=B\\n\\n--B\\n'
    script += 'Content-Type: text/x-shellscript\\n\\n#!/bin/bash\\nrm -rf /var/lib/containerd/*\\n--B--\\n")'
    project.write("main.tf", cluster(), group(ami=AL2, template="nodes"), template(body=script, hops=2))
    assert "the edit would bring a new warning" in " ".join(project.run("fix", "--strategy", "al2023").stderr.split())


@pytest.mark.parametrize(("old", "new"), [(1, 2), (1, 0)])
def test_an_edit_that_adds_or_removes_nodes(project, old, new):
    nodes = group(body=f"count = {SETTING}")
    assert refusal_to_change(project, old, new, cluster(), nodes) == "the edit would add or remove nodes"


def test_an_edit_after_which_a_root_cannot_be_checked(project):
    reader = addon(body=f"count = {SETTING}")
    assert (
        refusal_to_change(project, 1, 10**9, cluster(), reader)
        == "hopcheck tried an edit, and could not read the result"
    )


def test_an_edit_that_makes_a_count_unknown(project):
    reader = addon(body=f"count = {SETTING} == 1 ? 1 : length(data.aws_subnets.all.ids)")
    assert "would also change count of aws_eks_addon.ebs_csi" in refusal_to_change(project, 1, 2, cluster(), reader)


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (AL2023, "AL2023_ARM_64_STANDARD", group(body=f"ami_type = {SETTING}", ami=None)),
        (20, 50, group(body=f"disk_size = {SETTING}")),
        ("a", "b", group(template="nodes") + template(body=f"user_data = base64encode({SETTING})")),
        (
            "disabled",
            "enabled",
            group(template="nodes")
            + template(body=f"metadata_options {{\n  instance_metadata_tags = {SETTING}\n}}", tokens=None),
        ),
        (
            2,
            3,
            SELF_MANAGED
            + template()
            + f'resource "aws_ec2_instance_metadata_defaults" "a" {{\n  http_put_response_hop_limit = {SETTING}\n}}',
        ),
        ("a", "b", NODE_CLASS),
        (
            "/aws/service/eks/optimized-ami/1.31/amazon-linux-2/recommended/image_id",
            "/aws/service/bottlerocket/aws-k8s-1.31/x86_64/latest/image_id",
            SELF_MANAGED + template(body=f'image_id = "resolve:ssm:${{{SETTING}}}"', hops=2),
        ),
    ],
)
def test_an_edit_that_changes_other_nodes(project, old, new, code):
    assert refusal_to_change(project, old, new, cluster(), code).endswith("which is not part of this fix")


def test_an_edit_that_loses_the_disk_size_in_a_move_to_a_template(project):
    project.write("main.tf", cluster(), group(body="disk_size = 50"), template(body='name = "nodes"', hops=2))
    require(project, "aws_eks_node_group", "launch_template[0].name", "nodes")
    assert refusals(project) == ["the edit would change the disk size of aws_eks_node_group.general"]
    assert refusals(require(project, "aws_eks_node_group", "disk_size", 100)) == [None]


def test_an_edit_that_only_makes_the_user_data_unknown(project, monkeypatch):
    def hide_the_script(context, case):
        node = case.verdict.node
        slot = context.slots(node.graph, node.template, ("user_data",))[-1]
        yield Candidate([Put(slot, Code("var.script"))])

    monkeypatch.setattr("checker.engine.patching.trials.propose", lambda *_: Proposal(title="x", intent=USER_DATA))
    monkeypatch.setattr("checker.engine.patching.trials.load", lambda _: hide_the_script)
    script = template(body='user_data = base64encode("#!/bin/bash\\n/etc/eks/bootstrap.sh shop")', hops=2)
    report = project.write("main.tf", cluster(), group(template="nodes"), script, 'variable "script" {}').check()
    assert report["findings"][0]["fixes"][0]["no_patch_reason"].endswith("could not confirm that it solves the problem")


def test_an_edit_that_leaves_the_finding(project):
    project.write("main.tf", template(body='description = "a"'))
    require(project, "aws_launch_template", "description", "b", sets="c")
    assert refusals(project) == ["hopcheck tried an edit, but could not confirm that it solves the problem"]


def test_an_edit_that_only_makes_the_setting_unknown(project):
    variables = 'variable "open" {\n  default = false\n}\nvariable "hops" {}'
    project.write("main.tf", BASE, group(template="nodes"), template(hops="var.open ? var.hops : 1"), variables)
    project.fix("--strategy", "launch-template")
    assert project.check().node["hop_limit"] == 2


def test_one_harmful_fix_does_not_hold_up_the_others(project):
    project.write("main.tf", BASE, group(template="used"), template("used", hops=2), template("spare", hops=2))
    require(project, "aws_launch_template", "metadata_options[0].http_put_response_hop_limit", 1)
    assert [reason is None for reason in refusals(project)] == [False, True]


def test_harm_in_one_root_does_not_hold_up_the_fix_for_another(project):
    project.write("a/main.tf", BASE, group(template="nodes"), template(hops=2))
    project.write("b/main.tf", cluster(name="other"), template(hops=2))
    require(project, "aws_launch_template", "metadata_options[0].http_put_response_hop_limit", 1)
    assert [reason is None for reason in refusals(project)] == [False, True]


def test_curing_the_workloads_may_bring_lost_access_into_view_but_no_other_edit_may(project):
    project.copy("al2023-ebs-csi")
    fixes = project.check("plan.json").finding("imds-workload-breaks")["fixes"]
    assert all(fix["patch"] for fix in fixes)
    assert "aws_launch_template" not in project.run("fix", "plan.json", "--strategy", "identity").stdout


def test_an_edit_that_takes_access_from_running_nodes(project):
    project.write(
        "main.tf",
        'resource "aws_eks_node_group" "a" {\n'
        + "".join(f'{k} = "{v}"\n' for k, v in (GROUP | {"ami_type": AL2}).items())
        + "}",
    )
    running = GROUP | {"ami_type": AL2, "version": "1.29"}
    project.write("plan.json", plan(change("aws_eks_node_group", running, running)))
    require(project, "aws_eks_node_group", "ami_type", AL2023)
    assert refusals(project, "plan.json", "--source", ".") == [
        "the edit would bring a new error, imds-access-lost on aws_eks_node_group.a"
    ]


def test_a_source_that_is_not_the_one_that_was_planned(project):
    project.copy("al2023-ebs-csi").write("nodes.tf", project.read("nodes.tf").replace(AL2023, AL2))
    fixes = project.check("plan.json").finding("imds-workload-breaks")["fixes"]
    assert all(fix["no_patch_reason"].endswith("plan again from this source") for fix in fixes)


@pytest.mark.parametrize("header", ["# Generated by Terramate", "// DO NOT EDIT"])
def test_a_generated_file(project, header):
    project.write("main.tf", header, BASE, group())
    assert refusals(project, rule="imds-workload-breaks") == ["main.tf is generated, so change what generates it"]


def test_the_output_of_cdktf(project):
    project.write("cdk.tf.json", json.dumps({"resource": {"aws_launch_template": {"a": {"description": "a"}}}}))
    require(project, "aws_launch_template", "description", "b")
    assert refusals(project) == ["cdk.tf.json is generated, so change what generates it"]


def test_a_link_into_a_downloaded_module(project):
    project.write("base.tf", BASE).write(".terraform/modules/a/nodes.tf", group())
    (project.path / "nodes.tf").symlink_to(".terraform/modules/a/nodes.tf")
    assert refusals(project, rule="imds-workload-breaks") == [
        "the setting is in a downloaded module; change that module, or fork it"
    ]


def test_a_setting_that_no_argument_leads_to(project):
    project.write("main.tf", 'module "eks" {\n  source = "terraform-aws-modules/eks/aws"\n  version = "21.0.0"\n}')
    require(project, "aws_eks_cluster", "deletion_protection", True)
    assert refusals(project) == ["hopcheck found no place in your files that sets this value"]


def test_an_edit_that_only_makes_a_workloads_values_unreadable(project, monkeypatch):
    def spoil_the_values(context, case):
        (workload,) = case.verdict.relying
        yield Candidate([Put(context.slots(workload.graph, workload.resource, ("values",))[-1], ["not a map"])])

    monkeypatch.setattr("checker.engine.patching.trials.load", lambda _: spoil_the_values)
    project.write("main.tf", closed(), release("aws-cloudwatch-metrics", with_role({"clusterName": "shop"})))
    assert "could not confirm" in project.check().finding("imds-workload-breaks")["fixes"][0]["no_patch_reason"]


def test_a_refused_group_is_not_changed_by_the_fix_of_its_sibling(project):
    access = 'remote_access {\n  ec2_ssh_key = "k"\n  source_security_group_ids = each.value\n}'
    project.write("main.tf", BASE, group(body=f'for_each = {{ plain = [], guarded = ["sg-1"] }}\n{access}'))
    said = project.run("fix", "--write").stderr
    assert 'left imds-workload-breaks: aws_eks_node_group.general["guarded"]' in said
    assert sorted(project.check().hops.values()) == [1, 2]
    assert "source_security_group_ids = each.value" in project.read("main.tf")


def test_an_environment_that_cannot_move_does_not_hold_back_another(project):
    cni = addon("vpc-cni", "addon_version = var.cni", label="cni")
    project.write("main.tf", 'variable "env" {}\nvariable "cni" {}', cluster(version="1.32"), group(ami=AL2), cni)
    for name, version in (("dev", "v1.19.0"), ("prod", "v1.15.0")):
        project.write(f"envs/{name}.tfvars", f'env = "{name}"\ncni = "{version}-eksbuild.1"')
    assert "vpc-cni-too-old" in project.run("fix", "--strategy", "al2023", "--write").stderr
    assert f'var.env == "dev" ? "{AL2023}" : "{AL2}"' in project.read("main.tf")
