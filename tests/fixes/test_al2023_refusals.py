"""A migration is refused for what stands in its way and for nothing else, and its advice is whole."""

import pytest
from support import AL2, AL2023, cluster, group, template
from support.user_data import heredoc, module, nodes

CALL = "/etc/eks/bootstrap.sh"


def migrate(project):
    """The patch, and what is told on one line."""
    done = project.run("fix", "--strategy", "al2023")
    return done.stdout, " ".join(done.stderr.split())


def node_class(api="v1beta1", more=""):
    head = f"apiVersion: karpenter.k8s.aws/{api}\nkind: EC2NodeClass\nmetadata:\n  name: main\n"
    return f"{head}spec:\n  amiFamily: AL2\n{more}"


@pytest.mark.parametrize(
    ("version", "is_moved"), [("v0.34.13", False), ("~0.33.1", False), ("0.35.0", True), (">=0.32", True), ("", True)]
)
def test_karpenter_must_know_al2023(project, version, is_moved):
    release = f'resource "helm_release" "k" {{\n  name = "k"\n  chart = "karpenter"\n  version = "{version}"\n}}'
    patch, told = migrate(project.write("main.tf", cluster(), release).write("class.yaml", node_class()))
    assert (bool(patch), "AL2023 needs Karpenter 0.35.0 or later" in told) == (is_moved, not is_moved)


def requiring(requirement):
    return f"terraform {{\n  required_providers {{\n    aws = {requirement}\n  }}\n}}"


@pytest.mark.parametrize(
    ("text", "is_moved"),
    [
        (requiring('{ source = "hashicorp/aws", version = "~> 4.0" }'), False),
        (requiring('{ version = ">= 4.0, < 5.40" }'), False),
        (requiring('"5.31.0"'), False),
        ('provider "aws" {\n  version = "~> 3.0"\n}', False),
        (requiring('{ version = "~> 5.0, != 5.40.0" }'), True),
        (requiring("{ configuration_aliases = [aws.other] }"), True),
    ],
)
def test_any_module_of_the_root_can_hold_the_provider_back(project, text, is_moved):
    project.write("main.tf", cluster(), group(ami=AL2), 'module "dns" {\n  source = "./dns"\n}')
    patch, told = migrate(project.write("dns/versions.tf", text))
    assert (bool(patch), "dns/versions.tf:" in told) == (is_moved, not is_moved)


@pytest.mark.parametrize(("version", "is_moved"), [("5.39.1", False), ("5.40.0", True)])
def test_the_lock_file_can_hold_the_provider_back(project, version, is_moved):
    project.write(
        ".terraform.lock.hcl", f'provider "registry.terraform.io/hashicorp/aws" {{\n  version = "{version}"\n}}'
    )
    patch, told = migrate(project.write("main.tf", cluster(), group(ami=AL2)))
    assert (bool(patch), "init -upgrade" in told) == (is_moved, not is_moved)


def looked_up(name, owner="602401143452", image="data.aws_ami.node.id"):
    by_name = f'filter {{\n    name = "name"\n    values = ["{name}"]\n  }}'
    lookup = f'data "aws_ami" "node" {{\n  owners = ["{owner}"]\n  {by_name}\n}}'
    own = template(body=f'image_id = {image}\nuser_data = base64encode("#!/bin/bash\\n{CALL} shop")', hops=2)
    others = 'data "aws_eks_cluster" "other" {\n  name = "shop"\n}\nvariable "eks_version" {}\nvariable "open" {}'
    return cluster(), lookup, own, group(ami=None, template="nodes"), others


@pytest.mark.parametrize("version", ["data.aws_eks_cluster.other.version", "var.eks_version"])
def test_amazons_image_is_moved_though_its_version_is_not_known(project, version):
    patch, _ = migrate(project.write("main.tf", *looked_up(f"amazon-eks-node-${{{version}}}-v*")))
    assert f"amazon-eks-node-al2023-x86_64-standard-${{{version}}}-v*" in patch


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        (looked_up("amazon-eks-node-${var.open}-v*"), "name is not known: var.open"),
        (looked_up("amazon-eks-node-1.31-*", image="coalesce(var.open, data.aws_ami.node.id)"), "lookup: var.open"),
        (looked_up("amazon-eks-node-1.31-*", owner="self"), "one of your own"),
    ],
)
def test_an_image_in_doubt_gets_the_true_reason(project, texts, reason):
    patch, told = migrate(project.write("main.tf", *texts))
    assert (patch, reason in told) == ("", True)


TAG = '{ "eks:nodegroup-name" = "general" }'
HINT = "k8s.io/cluster-autoscaler/node-template/label/eks.amazonaws.com/nodegroup"


@pytest.mark.parametrize(
    ("body", "other", "is_created_first"),
    [
        (f"tags = {TAG}", "", True),
        (
            f'tags = merge(\n  local.tags,\n  {{ a = "${{1}}", "{HINT}" = "general" }}\n)',
            "locals {\n  tags = {}\n}",
            True,
        ),
        ("tags = local.tags", f"locals {{\n  tags = {TAG}\n}}", True),
        ("", f'data "aws_instances" "nodes" {{\n  instance_tags = {TAG}\n}}', False),
        ("", 'locals {\n  labels = { "eks.amazonaws.com/nodegroup" = "general" }\n}', False),
    ],
)
def test_a_tag_on_the_group_does_not_rely_on_its_name(project, body, other, is_created_first):
    named = group(ami=AL2, body=body)
    named = named if "node_group_name" in named else group(ami=AL2, body=f'node_group_name = "general"\n{body}')
    patch, _ = migrate(project.write("main.tf", cluster(), named, other))
    assert ("create_before_destroy" in patch) == is_created_first


KUBELET = "--node-labels=team=shop --register-with-taints=a=b:NoSchedule --kube-reserved cpu=250m,memory=1Gi"
KUBELET += " --eviction-hard memory.available<0.2Gi,nodefs.available<10%"
FLAGS = f"--local-disks raid0 --dns-cluster-ip 169.254.20.10 --kubelet-extra-args '{KUBELET}'"
SCRIPT = f"#!/bin/bash\nexport TOKEN=hunter2\n# uses RAID0\n{CALL} shop {FLAGS}\n/opt/agent\n"
ON_AL2 = ("amazon-linux-2023/x86_64/standard", "amazon-linux-2")


@pytest.mark.parametrize(
    ("files", "pieces"),
    [
        (
            {"main.tf": nodes(f"base64encode({heredoc(SCRIPT)})").replace(*ON_AL2)},
            ["amazon-linux-2023/", "user_data = base64encode(", "apiServerEndpoint", "--node-labels=team=shop"],
        ),
        (
            {
                "main.tf": module(
                    f'ami_type = "{AL2}"\npost_bootstrap_user_data = "/opt/agent hunter2"\n'
                    'bootstrap_extra_args = "--use-max-pods false"'
                )
            },
            [AL2023, "cloudinit_pre_nodeadm = [", "--max-pods=110", "local.post_bootstrap_user_data"],
        ),
        (
            {"class.yaml": node_class("v1", "  userData: |\n    " + SCRIPT.replace("\n", "\n    "))},
            ["amiFamily: AL2023", "al2023@latest", "userData: |", "a=b:NoSchedule,karpenter.sh/unregistered"],
        ),
    ],
)
def test_advice_holds_the_user_data_and_none_of_its_secrets(project, files, pieces):
    for name, text in files.items():
        project.write(name, text)
    patch, told = migrate(project)
    assert (patch, [piece for piece in pieces if piece not in told]) == ("", [])
    assert ("Left to do" in told, "hunter2" in told, "***" in told) == (True, False, False), told
