"""Snapshots and the AWS CLI's answers, through the one reader."""

import json
from pathlib import Path

import pytest
from support import AL2, REPOSITORY
from support import account as aws

from checker.account.observations import Observations
from checker.account.reader import read_observations

RELEASED = REPOSITORY / "tests" / "released" / "snapshot-1.json"


def read(*answers):
    return Observations([read_observations(Path("a.json"), json.dumps(answer).encode()) for answer in answers])


def test_a_snapshot_of_format_1_opens_whole():
    seen = Observations([read_observations(RELEASED, RELEASED.read_bytes())]).of_cluster("shop")
    nodes = seen.instances("group", "general")
    assert (str(seen.date), seen.group("general").ami_type, len(nodes)) == ("2026-03-10", AL2, 2)
    assert (seen.image(aws.IMAGE).imds_support, seen.defaults().tokens) == ("v2.0", "required")
    assert seen.template("platform-nodes", "$Latest").version == 2
    role = seen.role_of_profile(nodes[0].profile)
    assert [policy.name for policy in seen.policies(role)] == ["buckets", "queues"]
    assert [use.service for use in seen.service_uses(role)] == ["ec2", "sqs"]
    assert (seen.addon("ebs").role, [each.service_account for each in seen.associations()]) == (role, ["packer"])
    assert seen.tokenless_calls(nodes) == {nodes[0].id: 731}


def test_only_the_latest_snapshot_of_a_cluster_counts():
    def at(time, number):
        return aws.snapshot(time=time, instances=[{"id": f"i-{number}", "cluster": "shop", "group": "general"}])

    seen = read(at("2026-01-01T00:00:00Z", 1), at("2026-03-01T00:00:00Z", 2), at("2026-02-01T00:00:00Z", 3))
    assert [each.id for each in seen.of_cluster("shop").instances("group", "general")] == ["i-2"]


@pytest.mark.parametrize(
    ("label", "values", "count"),
    [("{} MetadataNoToken", [700, 31], 731), ("{}", [0], 0), ("{}", [], None), ("{} CPUUtilization", [9], None)],
)
def test_no_data_points_is_not_zero_and_another_metric_is_no_count(label, values, count):
    node = aws.instance()
    metric = {"MetricDataResults": [{"Label": label.format(node["InstanceId"]), "Values": values}]}
    seen = read(aws.instances(node), metric).of_cluster("shop")
    assert seen.tokenless_calls(seen.instances("group", "general")).get(node["InstanceId"]) == count
