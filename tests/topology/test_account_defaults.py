"""The account's IMDS defaults, set in another root than the nodes."""

import pytest
from support import addon, cluster

NODES = """
data "aws_ssm_parameter" "image" {
  name = "/aws/service/eks/optimized-ami/1.31/amazon-linux-2023/x86_64/standard/recommended/image_id"
}

resource "aws_launch_template" "nodes" {
  image_id = data.aws_ssm_parameter.image.insecure_value
}

resource "aws_autoscaling_group" "workers" {
  launch_template {
    id = aws_launch_template.nodes.id
  }
  tag {
    key   = "kubernetes.io/cluster/shop"
    value = "owned"
  }
}
"""
REGION, ACCOUNT = 'region = "us-east-1"', 'allowed_account_ids = ["111122223333"]'


def provider(*lines):
    return 'provider "aws" {\n' + "\n".join(lines) + "\n}"


def defaults(hops=1, *lines):
    body = "\n".join(['http_tokens = "required"', f"http_put_response_hop_limit = {hops}", *lines])
    return f'resource "aws_ec2_instance_metadata_defaults" "this" {{\n{body}\n}}'


@pytest.fixture
def nodes(project):
    return project.write("prod/eks/main.tf", provider(REGION, ACCOUNT), cluster(), NODES, addon())


@pytest.mark.parametrize(
    ("folder", "terraform", "counts"),
    [
        ("account", defaults(), True),
        ("prod/account", provider(REGION, ACCOUNT) + "\n" + defaults(), True),
        ("dev/account", defaults(), False),
        ("account/eu-west-1", defaults(), False),
        ("444455556666", defaults(), False),
        ("account", defaults(1, 'region = "eu-west-1"'), False),
        ("account", provider('region = "eu-west-1"') + "\n" + defaults(), False),
        (
            "account",
            provider('assume_role {\nrole_arn = "arn:aws:iam::444455556666:role/a"\n}') + "\n" + defaults(),
            False,
        ),
    ],
)
def test_they_count_as_likely_unless_the_account_region_or_stage_differs(nodes, folder, terraform, counts):
    report = nodes.write(f"{folder}/main.tf", terraform).check()
    assert (report.node["set_by"] == "account") is counts
    assert [(each["rule"], each["confidence"]) for each in report["findings"] if each["severity"] == "error"] == (
        [("imds-workload-breaks", "likely")] if counts else []
    )


def test_the_closest_root_counts_and_equally_close_ones_must_agree(nodes):
    nodes.write("one/main.tf", defaults(1)).write("two/main.tf", defaults(2))
    assert "one and two set different account defaults" in nodes.check().says("imds-undetermined")
    assert nodes.write("prod/account/main.tf", defaults(3)).check().node["hop_limit"] == 3


def test_init_states_the_root_and_so_makes_the_finding_certain(nodes):
    nodes.write("account/main.tf", defaults()).run("init", "--write")
    assert '"account", # the nodes seem to use its account defaults' in nodes.read("hopcheck.toml")
    assert nodes.check().finding("imds-workload-breaks")["confidence"] == "certain"
