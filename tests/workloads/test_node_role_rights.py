import json

import pytest
from support import addon, cluster, group, template
from support.workloads import BREAKS, EBS_POLICY, ROLE, check, closed, manifest, release, resource

RULE = "node-role-unreachable"
ON_NODES = "  role = aws_iam_role.node.name"
EFS_POLICY = "arn:aws:iam::aws:policy/service-role/AmazonEFSCSIDriverPolicy"


def inline(*actions, effect="Allow"):
    document = {"Statement": [{"Effect": effect, "Action": list(actions), "Resource": "*"}]}
    return resource("aws_iam_role_policy", "own", ON_NODES, policy=json.dumps(document))


def attached(arn):
    return resource("aws_iam_role_policy_attachment", "own", ON_NODES, policy_arn=arn)


def rules(report):
    return [finding["rule"] for finding in report["findings"]]


FROM_A_DATA_SOURCE = """
data "aws_iam_policy_document" "queue" {
  statement {
    actions = ["ecr:BatchImportUpstreamImage", "%s"]
  }
}
resource "aws_iam_policy" "queue" {
  policy = data.aws_iam_policy_document.queue.json
}
resource "aws_iam_role_policy_attachment" "own" {
  role       = aws_iam_role.node.name
  policy_arn = aws_iam_policy.queue.arn
}
"""


@pytest.mark.parametrize(
    ("terraform", "words"),
    [
        (inline("sqs:ReceiveMessage", "ecr:BatchGetImage"), "aws_iam_role_policy.own allows sqs:ReceiveMessage\n"),
        (FROM_A_DATA_SOURCE % "sqs:*", "aws_iam_role_policy_attachment.own allows sqs:*\n"),
        (attached("arn:aws:iam::aws:policy/AmazonS3FullAccess"), "puts AmazonS3FullAccess on the node role"),
        (attached(EBS_POLICY) + addon(body=f'service_account_role_arn = "{ROLE}"'), "AmazonEBSCSIDriverPolicy"),
    ],
)
def test_closed_nodes_with_rights_for_pods_get_a_note(project, terraform, words):
    report = check(project, terraform)
    assert (report.finding(RULE)["severity"], report.exit_code) == ("note", 0)
    assert words in report.says(RULE)


@pytest.mark.parametrize(
    "terraform",
    [
        attached("arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"),
        inline("ec2:AssignIpv6Addresses", "ecr:CreateRepository"),
        inline("s3:*", effect="Deny"),
        FROM_A_DATA_SOURCE % "ecr:CreateRepository",
        attached("arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy") + addon("amazon-cloudwatch-observability"),
        inline("sts:AssumeRole") + release("kube2iam-chart"),
    ],
)
def test_rights_that_the_host_uses_get_none(project, terraform):
    # One of these roles has some of a node's own rights and lacks the rest, which is another fault.
    assert set(rules(check(project, terraform))) <= {"node-cannot-join"}


def test_only_nodes_that_are_closed_by_choice_get_the_note(project):
    assert rules(check(project, inline("sqs:*"), nodes=closed(hops=2))) == []
    assert rules(check(project, inline("sqs:*"), nodes=cluster() + group())) == ["imds-blocked-by-default"]


def test_no_imds_needed_settles_the_note(project):
    project.write("hopcheck.toml", 'version = 1\nno_imds_needed = ["aws_eks_node_group.general"]')
    assert rules(check(project, inline("sqs:*"))) == []


def test_the_note_names_open_nodes_with_the_same_role(project):
    report = check(project, inline("sqs:*"), template("open", hops=2), group("system", template="open"))
    assert "pods on aws_eks_node_group.system can use the same role" in report.says(RULE)


@pytest.mark.parametrize(
    ("terraform", "objects"),
    [
        (resource("aws_efs_file_system", "shared"), []),
        (resource("kubernetes_storage_class_v1", "efs", storage_provisioner="efs.csi.aws.com"), []),
        ("", [manifest("StorageClass", "efs", api="storage.k8s.io/v1", provisioner="efs.csi.aws.com")]),
        ("", [manifest("PersistentVolume", "efs", spec={"csi": {"driver": "efs.csi.aws.com"}})]),
    ],
)
def test_the_efs_policy_stands_for_the_driver_beside_a_file_system(project, terraform, objects):
    assert check(project, attached(EFS_POLICY), terraform, objects=objects).finding(BREAKS)["confidence"] == "likely"


def test_the_efs_policy_alone_is_a_hint(project):
    gp3 = manifest("StorageClass", "gp3", api="storage.k8s.io/v1", provisioner="ebs.csi.aws.com")
    report = check(project, attached(EFS_POLICY), objects=[gp3], nodes=cluster() + group())
    assert "puts AmazonEFSCSIDriverPolicy on the node role" in report.says("imds-blocked-by-default")


@pytest.mark.parametrize(
    ("hops", "tokens", "verdict", "reach"),
    [(2, "required", "behind-overlay", None), (3, "required", "reachable", True), (2, "optional", "reachable", True)],
)
def test_behind_an_overlay_hop_limit_2_is_not_reachable(project, hops, tokens, verdict, reach):
    nodes = cluster() + template(hops=hops, tokens=tokens) + group(template="nodes")
    report = check(project, release("cilium"), nodes=nodes)
    assert (report.node["verdict"], report.node["pods_reach_imds"]) == (verdict, reach)
    assert "imds-undetermined" not in report.rules
    assert project.run("explain", "aws_eks_node_group.general").exit_code == 0
