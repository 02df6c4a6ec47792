"""Which fix is the default, and what a new role is allowed to do."""

import json

import pytest
import yaml
from support import AL2, addon, cluster, ebs_policy, group
from support.fixes import fix
from support.workloads import BALANCER, BREAKS, EBS_POLICY, closed, release, resource, with_role

OWN_APPLICATION = """
    version = 1
    [[workloads]]
    name = "orders"
    needs = ["credentials"]
    namespace = "shop"
    service_account = "orders"
"""


def document(*actions):
    return f'jsonencode({{\n    Statement = [{{ Effect = "Allow", Action = {json.dumps(actions)} }}]\n  }})'


def inline_policy(name, *actions):
    return resource("aws_iam_role_policy", name, f"  role = aws_iam_role.node.id\n  policy = {document(*actions)}")


def managed_policy(name, *actions):
    return (
        f'resource "aws_iam_policy" "{name}" {{\n  policy = {document(*actions)}\n}}\n'
        f'resource "aws_iam_role_policy_attachment" "{name}" {{\n'
        f"  role = aws_iam_role.node.name\n  policy_arn = aws_iam_policy.{name}.arn\n}}"
    )


def attached(arn):
    return resource("aws_iam_role_policy_attachment", "extra", role="shop-node", policy_arn=arn)


def fixes(project):
    return {each["strategy"]: each for each in project.check().finding(BREAKS)["fixes"]}


def added(each):
    return "\n".join(line for line in each["patch"].splitlines() if line.startswith("+"))


@pytest.mark.parametrize(
    ("blocks", "default"),
    [
        ([addon(), attached(EBS_POLICY)], "launch-template"),
        ([addon(), inline_policy("disks", "ec2:*")], "launch-template"),
        ([addon(), attached("arn:aws:iam::111122223333:policy/out-of-sight")], "launch-template"),
        ([addon()], "identity"),
        ([addon(), inline_policy("queue", "sqs:*")], "identity"),
        ([addon(), attached("arn:aws:iam::aws:policy/AmazonS3FullAccess")], "identity"),
        ([release(BALANCER, with_role())], "identity"),
        ([release(BALANCER, with_role()), addon(), attached(EBS_POLICY)], "launch-template"),
        ([addon(), release("external-dns"), inline_policy("dns", "route53:*")], "identity"),
        ([addon(), release("external-dns"), attached(EBS_POLICY)], "launch-template"),
    ],
)
def test_the_default_is_the_smallest_cure_that_works(project, blocks, default):
    project.write("main.tf", cluster(), group(), *blocks)
    assert [name for name, each in fixes(project).items() if each["preferred"]] == [default]


def test_nodes_follow_their_siblings_on_which_the_workload_uses_the_node_role(project):
    role = 'resource "aws_iam_role" "other" {}'
    closed_group = group("batch").replace("aws_iam_role.node", "aws_iam_role.other")
    project.write("main.tf", cluster(), group(ami=AL2), role, closed_group, addon(), attached(EBS_POLICY))
    assert fixes(project)["launch-template"]["preferred"]


def test_a_role_that_is_not_in_sight_may_grant_anything(project):
    nodes = group().replace("aws_iam_role.node.arn", '"arn:aws:iam::111122223333:role/elsewhere"')
    assert fixes(project.write("main.tf", cluster(), nodes, addon()))["launch-template"]["preferred"]


def test_a_role_is_never_bound_without_permissions(project):
    project.write("main.tf", closed(), release("cluster-autoscaler"), inline_policy("logs", "logs:Get*"))
    identity = fixes(project)["identity"]
    assert (identity["patch"], "POLICY_ARN" in identity["snippet"]) == (None, True)
    assert "no policy for Cluster Autoscaler was found" in identity["no_patch_reason"]


def test_only_the_policies_that_are_meant_are_carried_over(project):
    policies = inline_policy("scaling", "autoscaling:*"), managed_policy("sizes", "autoscaling:Describe*")
    project.write("main.tf", closed(), release("cluster-autoscaler"), *policies, managed_policy("mail", "ses:*"))
    patch = added(fixes(project)["identity"])
    assert [each in patch for each in ("role_policy.scaling.policy", "policy.sizes.arn", "mail")] == [True, True, False]
    fix(project)


def test_a_key_policy_goes_along_with_the_one_from_aws(project):
    project.write("main.tf", closed(), addon(), attached(EBS_POLICY), managed_policy("key", "kms:CreateGrant"))
    patch = added(fixes(project)["identity"])
    assert (EBS_POLICY in patch, "aws_iam_policy.key.arn" in patch) == (True, True)


def test_an_application_gets_the_policies_written_in_the_role(project):
    blocks = "".join(
        f'  inline_policy {{\n    name = "{name}"\n    policy = {document(f"{name}:*")}\n  }}\n'
        for name in ("sqs", "s3")
    )
    project.write("main.tf", closed().replace('  name = "shop-node"\n', f'  name = "shop-node"\n{blocks}'))
    text = fix(project.write("hopcheck.toml", OWN_APPLICATION))["main.tf"]
    assert (text.count('"sqs:*"'), text.count('"s3:*"')) == (2, 2)


def test_a_role_goes_where_its_inline_policy_can_be_referred_to(project):
    call = 'module "addons" {\n  source = "./addons"\n  cluster_name = aws_eks_cluster.main.name\n}'
    project.write("main.tf", closed(), call, inline_policy("dns", "route53:*").replace('"Allow"', "lower(var.effect)"))
    project.write("variables.tf", 'variable "effect" {}')
    files = fix(project.write("addons/main.tf", 'variable "cluster_name" {}', release("external-dns")))
    assert (list(files), "aws_iam_role_policy.dns.policy" in files["main.tf"]) == (["main.tf"], True)


def test_the_policy_is_in_the_partition_of_the_region(project):
    project.write("main.tf", 'provider "aws" {\n  region = "us-gov-west-1"\n}', closed(), addon())
    assert EBS_POLICY.replace(":aws:iam", ":aws-us-gov:iam") in fix(project)["main.tf"]


def test_a_provider_that_has_no_pod_identity_gets_no_patch(project):
    pin = 'terraform {\n  required_providers {\n    aws = { version = "~> 4.60" }\n  }\n}'
    assert "5.29" in fixes(project.write("main.tf", pin, closed(), addon()))["identity"]["no_patch_reason"]


def caller(options=""):
    command = f"curl {options} http://169.254.169.254/latest/meta-data/placement/availability-zone"
    spec = {"template": {"spec": {"containers": [{"name": "zone", "image": "curl", "command": ["sh", "-c", command]}]}}}
    return yaml.dump({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "broker"}, "spec": spec})


@pytest.mark.parametrize(
    ("text", "arguments"), [(closed(), ()), (cluster() + group(ami=AL2), ("--strategy", "al2023"))]
)
def test_a_call_without_a_token_gets_no_patch_that_requires_one(project, text, arguments):
    done = project.write("main.tf", text).write("broker.yaml", caller()).run("fix", *arguments)
    assert (done.stdout, "the call of broker has no token" in " ".join(done.stderr.split())) == ("", True)


def test_a_call_with_a_token_gets_the_hop_limit(project):
    project.write("main.tf", closed()).write("broker.yaml", caller("-H X-aws-ec2-metadata-token:$TOKEN"))
    assert "hop_limit = 2" in fix(project)["main.tf"]


def test_a_patch_for_the_other_workloads_names_the_call_that_it_does_not_cure(project):
    done = project.write("main.tf", cluster(), group(), addon(), ebs_policy()).write("broker.yaml", caller()).run("fix")
    assert "hop_limit = 2" in done.stdout and "the call of broker has no token" in " ".join(done.stderr.split())


def test_the_snippet_for_what_kops_generates_turns_the_endpoint_on(project):
    (offer,) = project.copy("kops").check().finding("imds-disabled")["fixes"]
    assert (offer["patch"], 'http_endpoint = "enabled"' in offer["snippet"]) == (None, True)
