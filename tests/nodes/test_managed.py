"""Managed node groups: their defaults, and what EKS refuses beside a launch template."""

import pytest
from support import AL2, AL2023, cluster, group, template

CONFLICT = "launch-template-conflict"
IMAGE = 'image_id = "ami-0123456789abcdef0"'


@pytest.mark.parametrize(
    ("ami", "hops", "confidence"),
    [
        (AL2023, 1, "certain"),
        ("AL2023_ARM_64_NVIDIA", 1, "certain"),
        ("AL2_x86_64_GPU", 2, "certain"),
        ("BOTTLEROCKET_ARM_64_FIPS", 2, "certain"),
        ("WINDOWS_CORE_2022_x86_64", 2, "likely"),
    ],
)
def test_the_default_of_each_family(project, ami, hops, confidence):
    node = project.write("main.tf", cluster(), group(ami=ami)).check().node
    assert (node["hop_limit"], node["origin"], node["confidence"]) == (hops, "default", confidence)


def test_a_family_that_is_not_known_is_undetermined(project):
    assert project.write("main.tf", cluster(), group(ami="AL2030_x86_64")).check().rules == ["imds-undetermined"]


@pytest.mark.parametrize(("version", "severity"), [("1.32", "note"), ("1.33", "error")])
def test_al2_ends_after_1_32(project, version, severity):
    report = project.write("main.tf", cluster(version), group(ami=AL2)).check()
    assert report.finding("al2-end-of-life")["severity"] == severity


@pytest.mark.parametrize(
    ("in_group", "in_template", "named"),
    [
        ("disk_size = 50", "", "disk_size"),
        ('remote_access {\n  ec2_ssh_key = "ops"\n}', "", "remote_access"),
        ('instance_types = ["m6i.large"]', 'instance_type = "m6i.large"', "instance_type"),
        ('instance_types = [for n in range(21) : "m6i.${n}xlarge"]', "", "more than 20"),
        ("", 'iam_instance_profile {\n  name = "node"\n}', "iam_instance_profile"),
        ("", 'instance_market_options {\n  market_type = "spot"\n}', "instance_market_options"),
        ("", 'instance_initiated_shutdown_behavior = "stop"', "shutdown_behavior"),
        ("", "hibernation_options {\n  configured = true\n}", "hibernation_options"),
        ("", 'network_interfaces {\n  subnet_id = "subnet-1"\n}', "subnet_id"),
        (
            "",
            'vpc_security_group_ids = ["sg-1"]\nnetwork_interfaces {\n  security_groups = ["sg-2"]\n}',
            "security_groups",
        ),
        ("", IMAGE, "ami_type"),
        ("", 'user_data = base64encode("#!/bin/bash\\necho hello")', "MIME multipart"),
    ],
)
def test_each_refusal(project, in_group, in_template, named):
    project.write("main.tf", cluster(), group(body=in_group, template="nodes"), template(body=in_template, hops=2))
    assert named in project.check().says(CONFLICT)


@pytest.mark.parametrize(
    ("in_group", "in_template"),
    [
        ("disk_size = null", ""),
        ("disk_size = var.size", ""),
        ('instance_types = ["m6i.large"]', ""),
        ('ami_type = "CUSTOM"', IMAGE),
        ("", 'user_data = base64encode("MIME-Version: 1.0\\nContent-Type: multipart/mixed; boundary=x")'),
        ("", "hibernation_options {\n  configured = false\n}"),
    ],
)
def test_what_eks_accepts_or_may_accept_is_no_conflict(project, in_group, in_template):
    nodes = group(body=in_group, ami=None, template="nodes") + template(body=in_template, hops=2)
    assert project.write("main.tf", cluster(), nodes, 'variable "size" {}').check().rules == []


def test_the_known_start_of_an_ami_type_tells_its_family(project):
    project.write("main.tf", cluster(), 'variable "arch" {}', group(ami="AL2023_${var.arch}_STANDARD"))
    assert project.check().node["hop_limit"] == 1
