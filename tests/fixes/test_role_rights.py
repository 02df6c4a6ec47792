import json

import pytest
from support import addon, cluster, group, template
from support.workloads import (
    BALANCER,
    BREAKS,
    EBS_POLICY,
    closed,
    deployment,
    documents,
    manifest,
    pod_spec,
    release,
    resource,
)

ON_NODES = "  role = aws_iam_role.node.name"
AWS = "arn:aws:iam::aws:policy/"
AGENT_ACTION = "eks-auth:AssumeRoleForPodIdentity"
SETTINGS = {"vpcId": "vpc-1", "region": "eu-west-1"}


def inline(label, *actions, effect="Allow", on="*"):
    document = {"Statement": [{"Effect": effect, "Action": list(actions), "Resource": on}]}
    return resource("aws_iam_role_policy", label, ON_NODES, policy=json.dumps(document))


def attached(arn):
    return resource("aws_iam_role_policy_attachment", arn.rpartition("/")[2], ON_NODES, policy_arn=arn)


STANDARD = "".join(
    attached(f"{AWS}{name}")
    for name in ("AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryPullOnly")
)


def patch(project, *terraform, nodes=None, strategy="identity"):
    """The lines that the fix adds, and what it says of them."""
    done = project.write("main.tf", nodes or closed(), *terraform).run("fix", "--strategy", strategy)
    added = (line[1:] for line in done.stdout.splitlines() if line.startswith("+"))
    return " ".join(" ".join(added).split()), " ".join(done.stderr.split())


def test_every_policy_with_one_of_its_actions_is_carried(project):
    policies = inline("launch", "ec2:CreateFleet"), inline("profiles", "iam:PassRole", "sns:Publish")
    added, said = patch(project, STANDARD, release("karpenter"), *policies, inline("ledger", "dynamodb:PutItem"))
    assert ("ec2:CreateFleet" in added, "iam:PassRole" in added, "dynamodb" in added) == (True, True, False)
    assert "does not get ledger" in said
    assert "profiles also gives the Karpenter controller unrelated rights: sns:Publish" in said


@pytest.mark.parametrize(("own", "gets_role"), [("ec2:*", True), ("ec2:AssociateAddress", False)])
def test_the_cilium_operator_gets_a_role_only_from_a_policy_that_assigns_addresses(project, own, gets_role):
    settings = 'set = [{ name = "eni.enabled", value = true }, { name = "operator.hostNetwork", value = false }]'
    policies = inline("own", own), inline("ledger", "dynamodb:PutItem")
    added, _ = patch(project, STANDARD, release("cilium", body=settings), *policies)
    assert (own in added, "dynamodb" in added) == (gets_role, False)


def test_standard_policies_give_only_what_is_missing(project):
    own = attached(f"{AWS}ElasticLoadBalancingFullAccess")
    others = attached(EBS_POLICY), attached(f"{AWS}AmazonRoute53FullAccess"), attached(f"{AWS}AmazonDynamoDBFullAccess")
    added, _ = patch(project, STANDARD, release(BALANCER, SETTINGS), own, *others)
    added = added.partition('"ebs_csi_controller"')[0]  # its policy implies the driver, which gets a role too
    assert added.count("policy_arn") == 1
    assert "ec2:DescribeTags" in added
    assert not any(action in added for action in ("ec2:CreateTags", "ec2:DescribeVpcs", "NetworkInterface", "eks-auth"))


@pytest.mark.parametrize(
    ("policy", "gets_default"),
    [
        ("", True),
        (inline("key", "kms:CreateGrant"), True),
        (inline("scoped", "ec2:CreateVolume", "ec2:AttachVolume"), False),
        (attached(f"{AWS}AmazonEBSCSIDriverEKSClusterScopedPolicy"), False),
        (attached("arn:aws:iam::111122223333:policy/unreadable"), False),
    ],
)
def test_the_catalogues_policy_never_takes_the_place_of_the_teams(project, policy, gets_default):
    added, _ = patch(project, STANDARD, addon(), policy)
    assert ("ebs-csi-controller-sa" in added, EBS_POLICY in added) == (True, gets_default)


def test_a_denial_stays_in_force(project):
    added, _ = patch(project, STANDARD, addon(), inline("keep", "ec2:DeleteSnapshot", effect="Deny"))
    assert "Deny" in added or "aws_iam_role_policy.keep.policy" in added


def test_the_roles_of_open_nodes_count_too(project):
    other = group("system", template="open").replace("aws_iam_role.node", "aws_iam_role.system")
    rights = inline("key", "kms:CreateGrant").replace("aws_iam_role.node", "aws_iam_role.system")
    added, _ = patch(
        project, STANDARD, addon(), template("open", hops=2), other, resource("aws_iam_role", "system"), rights
    )
    assert "kms:CreateGrant" in added


def test_the_costs_name_what_must_admit_the_new_role(project):
    zones = "arn:aws:iam::444455556666:role/zones"
    _, said = patch(project, STANDARD, release("external-dns"), inline("zones", "sts:AssumeRole", on=zones))
    assert f"The trust policy of {zones} must admit the new role" in said


def test_the_costs_name_a_policy_that_denies_all_but_the_node_role(project):
    condition = '{ ArnNotEquals = { "aws:PrincipalArn" = aws_iam_role.node.arn } }'
    statement = f'{{ Effect = "Deny", Principal = "*", Action = "sqs:*", Condition = {condition} }}'
    queue = resource("aws_sqs_queue_policy", "events", f"policy = jsonencode({{ Statement = [{statement}] }})")
    _, said = patch(project, STANDARD, release("karpenter"), inline("launch", "ec2:CreateFleet"), queue)
    assert "The node role is named in aws_sqs_queue_policy.events" in said


def test_the_costs_name_a_condition_that_only_the_node_role_meets(project):
    statement = {"Action": "route53:*", "Resource": "*", "Condition": {"StringEquals": {"aws:PrincipalTag/team": "a"}}}
    policy = resource("aws_iam_role_policy", "zones", ON_NODES, policy=json.dumps({"Statement": [statement]}))
    assert "zones tests aws:PrincipalTag/team" in patch(project, STANDARD, release("external-dns"), policy)[1]


MODULE = """
variable "boundary" {}
resource "aws_sqs_queue" "events" {}
module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "21.3.1"
  name    = "shop"
  eks_managed_node_groups = {
    apps = {
      iam_role_path                 = "/team/"
      iam_role_permissions_boundary = var.boundary
      iam_role_policy_statements = [{
        actions   = ["ec2:CreateFleet", "sqs:ReceiveMessage"]
        resources = [aws_sqs_queue.events.arn, "${aws_sqs_queue.events.arn}-dead"]
        condition = [{ test = "StringEquals", variable = "aws:RequestedRegion", values = ["eu-west-1"] }]
      }]
    }
  }
}
"""


def test_a_modules_node_role_passes_on_its_limits_and_whole_statements(project):
    added, _ = patch(project, release("karpenter"), nodes=MODULE)
    for text in ('path = "/team/"', "permissions_boundary = var.boundary", '"aws:RequestedRegion" = ["eu-west-1"]'):
        assert text in added
    assert 'aws_sqs_queue.events.arn, "${aws_sqs_queue.events.arn}-dead"' in added
    assert AGENT_ACTION not in added


def test_the_boundary_of_an_eksctl_group_is_followed(project):
    boundary = "arn:aws:iam::111122223333:policy/limit"
    nodes = {"name": "apps", "disablePodIMDS": True, "iam": {"instanceRolePermissionsBoundary": boundary}}
    config = manifest("ClusterConfig", "shop", api="eksctl.io/v1alpha5", managedNodeGroups=[nodes])
    project.write("cluster.yaml", documents(config))
    driver = resource("aws_eks_addon", "ebs", cluster_name="shop", addon_name="aws-ebs-csi-driver")
    assert f'permissions_boundary = "{boundary}"' in patch(project, nodes=driver)[0]


def test_a_boundary_that_is_passed_to_a_local_module_is_followed(project):
    inner = closed().replace('  name = "shop-node"\n', "  permissions_boundary = var.limit\n")
    outputs = 'variable "limit" {}\noutput "cluster_name" { value = aws_eks_cluster.main.name }\n'
    project.write("eks/main.tf", inner, STANDARD, outputs)
    call = 'variable "team" {}\nmodule "eks" {\n  source = "./eks"\n  limit  = "${var.team}-limit"\n}\n'
    added, _ = patch(project, release("aws-ebs-csi-driver"), nodes=call)
    assert 'permissions_boundary = "${var.team}-limit"' in added


@pytest.mark.parametrize(("standard", "gains"), [(STANDARD, False), (inline("worker", "ec2:Describe*"), True)])
def test_a_node_role_gains_what_the_agent_needs(project, standard, gains):
    added, said = patch(project, standard, addon())
    assert (AGENT_ACTION in added, AGENT_ACTION in said) == (gains, gains)


def test_a_release_that_is_too_old_does_not_hold_back_the_others(project):
    old = release(BALANCER, SETTINGS, version="1.6.2")
    added, said = patch(project, STANDARD, addon(), old, attached(f"{AWS}ElasticLoadBalancingFullAccess"))
    assert (added.count("aws_eks_pod_identity_association"), "ebs-csi-controller-sa" in added) == (1, True)
    assert "partial" in said
    assert "needs chart 1.7.0" in said
    project.run("fix", "--strategy", "identity", "--write")
    assert project.check().rules == [BREAKS]


BUCKET = resource(
    "aws_s3_bucket_policy",
    "logs",
    'policy = jsonencode({ Statement = [{ Action = "s3:*", Principal = { AWS = aws_iam_role.node.arn } }] })',
)


@pytest.mark.parametrize(
    ("terraform", "is_no_cure"),
    [
        (release("external-dns"), True),
        (release("external-dns") + inline("zones", "sts:AssumeRole"), False),
        (release("aws-for-fluent-bit"), True),
        (release("aws-for-fluent-bit") + BUCKET, False),
        (release("aws-for-fluent-bit") + attached(f"{AWS}AmazonEC2RoleforSSM"), False),
    ],
)
def test_opening_is_called_no_cure_only_where_that_is_true(project, terraform, is_no_cure):
    _, said = patch(project, STANDARD, terraform, nodes=cluster() + group(), strategy="launch-template")
    assert ("is not enough" in said) == is_no_cure


@pytest.mark.parametrize("account", ["main", "another"])
def test_the_costs_name_other_pods_of_the_same_service_account(project, account):
    driver = deployment(pod_spec("public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.40.0", args=["controller"]))
    other = deployment(pod_spec("acme/reports", account), "reports")
    project.write("pods.yaml", documents(manifest("ServiceAccount", "main"), driver, other))
    _, said = patch(project, STANDARD, attached(EBS_POLICY))
    assert "gets the node role's AmazonEBSCSIDriverPolicy" in said
    assert ("so also for Deployment/reports" in said) == (account == "main")


@pytest.mark.parametrize("repetition", ["", "count = 1", f'for_each = toset(["{EBS_POLICY}"])'])
def test_an_exclusive_attachment_lists_the_new_role(project, repetition):
    is_refused = "for_each" in repetition
    arn = "each.key" if is_refused else f'"{EBS_POLICY}"'
    body = f"  roles = [aws_iam_role.node.name]\n  policy_arn = {arn}\n  {repetition}"
    added, said = patch(project, STANDARD, addon(), resource("aws_iam_policy_attachment", "ebs", body))
    assert "aws_iam_role_policy_attachment" not in added
    assert ("would detach" in said) == is_refused
    assert ("roles = [aws_iam_role.node.name, aws_iam_role.ebs_csi_controller.name]" in added) != is_refused


@pytest.mark.parametrize(
    ("repetition", "count"),
    [
        ("count = var.on ? 1 : 0", "var.on ? (var.ebs ? 1 : 0) : 0"),
        ("count = var.ebs ? 1 : 0", "var.ebs ? 1 : 0"),
        ("count = !var.on ? 0 : 1", "!(!var.on) ? (var.ebs ? 1 : 0) : 0"),
        ("count = var.copies", "var.copies > 0 ? (var.ebs ? 1 : 0) : 0"),
        ('for_each = toset(var.on ? ["a"] : [])', "var.on ? (var.ebs ? 1 : 0) : 0"),
        ("for_each = { for key, value in { a = 1 } : key => value if var.on }", "var.on ? (var.ebs ? 1 : 0) : 0"),
        ('for_each = toset(["a"])', "var.ebs ? 1 : 0"),
    ],
)
def test_a_carried_policy_keeps_its_switch_beside_that_of_the_role(project, repetition, count):
    switches = [
        f'variable "{name}" {{ default = {on} }}' for name, on in (("on", "true"), ("ebs", "true"), ("copies", 1))
    ]
    body = f"  role = aws_iam_role.node.name\n  {repetition}"
    attachment = resource("aws_iam_role_policy_attachment", "ebs", body, policy_arn=EBS_POLICY)
    added, _ = patch(project, STANDARD, *switches, addon("aws-ebs-csi-driver", "count = var.ebs ? 1 : 0"), attachment)
    assert f'attachment" "ebs_csi_controller" {{ count = {count} role' in " ".join(added.split())
