"""The whole way of docs/closing.md: from `observe`, through both steps, to a closed cluster and a quiet check."""

import json

import pytest
from support import AL2023, addon, cluster, ebs_policy, group, template
from support import account as aws

OBSERVED = ("--observed", "account.json")
TAGS = [{"Key": "eks:cluster-name", "Value": "shop"}, {"Key": "eks:nodegroup-name", "Value": "general"}]


class Account:
    """Does in the mock what `terraform apply` would."""

    def __init__(self, session):
        self.eks, self.ec2, iam = map(session.client, ("eks", "ec2", "iam"))
        role = iam.create_role(RoleName="shop-node", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
        self.image = self.ec2.register_image(Name=aws.AL2023_IMAGE)["ImageId"]
        self.eks.create_cluster(name="shop", version="1.31", roleArn=role, resourcesVpcConfig={})
        self.eks.create_nodegroup(
            clusterName="shop", nodegroupName="general", subnets=["s"], nodeRole=role, amiType=AL2023
        )
        self.running = []

    def roll(self, hops, tokens):
        if self.running:
            self.ec2.terminate_instances(InstanceIds=self.running)
        started = self.ec2.run_instances(
            ImageId=self.image,
            MinCount=2,
            MaxCount=2,
            MetadataOptions=aws.options(hops, tokens),
            TagSpecifications=[{"ResourceType": "instance", "Tags": TAGS}],
        )
        self.running = [each["InstanceId"] for each in started["Instances"]]


def status(project):
    (shop,) = json.loads(project.run("nodes", *OBSERVED, "--format", "json").stdout)["clusters"]
    return shop["status"]


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_from_a_snapshot_to_closed_nodes(project, monkeypatch):
    nodes = group(body='node_group_name = "general"', template="nodes"), template(hops=2, tokens="optional")
    project.write("main.tf", cluster(), *nodes, addon()).write("node-policy.tf", ebs_policy())
    with aws.mock_account(monkeypatch) as session:
        account = Account(session)
        account.roll(2, "optional")
        assert project.run("observe", "--output", "account.json").exit_code == 0
        assert status(project) == "not ready"
        too_early = project.run("fix", "--strategy", "close", *OBSERVED)
        assert (too_early.stdout, "aws_eks_addon.ebs_csi" in too_early.stderr) == ("", True)

        project.fix("--strategy", "identity", *OBSERVED)
        assert (project.check(*OBSERVED).node["hop_limit"], status(project)) == (2, "ready to close")

        project.fix("--strategy", "close", *OBSERVED)
        closing = project.check(*OBSERVED)
        assert (closing.exit_code, closing.rules) == (0, ["imds-access-closed"])
        assert closing.node["before"]["pods_reach_imds"] is True

        account.roll(closing.node["hop_limit"], closing.node["http_tokens"])
        assert project.run("observe", "--output", "account.json").exit_code == 0
    assert [finding["rule"] for finding in project.check(*OBSERVED)["findings"]] == ["node-role-unreachable"]
    project.write("node-policy.tf", "")
    done = project.check(*OBSERVED)
    assert (done.exit_code, done["findings"], status(project)) == (0, [], "closed")
    assert done.node["before"]["pods_reach_imds"] is False
