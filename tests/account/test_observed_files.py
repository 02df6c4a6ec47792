"""How files of observations are given, whom they apply to, and what is said about them."""

import json

import pytest
from support import AL2, AL2023, addon, cluster, group
from support import account as aws
from support.git import commit, start_change

import checker

NAMED = 'node_group_name = "general"'
OMITS_AMI_TYPE = cluster(), group(body=NAMED, ami=None), addon()
ON_AL2 = aws.nodegroup(AL2)
TEXT = json.dumps(ON_AL2, indent=2)


def snapshot(ami_type=AL2, cluster="shop", **more):
    return aws.snapshot(cluster=cluster, groups=[{"cluster": cluster, "name": "general", "ami_type": ami_type}], **more)


def provider(region="us-east-1", account=aws.ACCOUNT):
    return f'provider "aws" {{\n  region = "{region}"\n  allowed_account_ids = ["{account}"]\n}}'


def families(report):
    return {node["root"]: node["ami_family"] for node in report["nodes"]}


def reasons(report):
    return " ".join(entry["reason"] for entry in report["unchecked"])


@pytest.fixture
def shop(project):
    return project.write("infra/main.tf", *OMITS_AMI_TYPE)


def test_every_way_to_give_a_file_has_the_same_effect(shop):
    shop.write("account.json", json.dumps(snapshot(), sort_keys=True))
    assert shop.check().node["ami_family"] == "AL2023"
    for arguments in (["--observed", "account.json"], [".", "account.json"], ["account.json", "infra"]):
        assert shop.check(*arguments).node["ami_family"] == "AL2"
    assert shop.check("infra", "-", stdin=TEXT).node["ami_family"] == "AL2"
    assert checker.check("infra", observed=["account.json"]).nodes[0].ami_family == "AL2"
    assert shop.write("hopcheck.toml", 'version = 1\nobserved = ["account.json"]').check().node["ami_family"] == "AL2"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.encode("utf-8-sig"),
        f"{json.dumps(aws.instances())}\n{TEXT}\n".encode(),
    ],
    ids=["PowerShell", "byte order mark", "several answers"],
)
def test_a_file_as_users_save_it_is_read(shop, data):
    shop.write("account.json", data)
    assert shop.check("infra", "--observed", "account.json").node["ami_family"] == "AL2"
    assert shop.check("infra", "account.json").node["ami_family"] == "AL2"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT[:90], "cut off"),
        ("", "empty"),
        ("RESERVATIONS\t111122223333", "not valid JSON"),
        ([{"HttpTokens": "required"}], "without --query"),
        ({"Buckets": []}, "not a snapshot or supported AWS CLI output"),
        ({"AttachedPolicies": []}, "does not name its role"),
        ({"Reservations": [{"Instances": "none"}]}, "Reservations[0].Instances"),
        (aws.instances(aws.instance(hops=99)), "hop_limit"),
        ({"JobStatus": "IN_PROGRESS"}, "not complete"),
        ({"MetricDataResults": [{"Label": "MetadataNoToken", "Values": [1]}]}, "does not name its instance"),
        (aws.snapshot(hopcheck_snapshot=2, more=1), "format 2"),
        (aws.snapshot(instancs=[]), "damaged"),
        (aws.snapshot(time="yesterday"), "damaged"),
        (aws.snapshot(region=None), "lacks its Region"),
        ('{"Reservations":' + "[" * 100_000, "account.json"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_used_stops_the_run_with_the_cause(shop, content, cause):
    shop.write("account.json", (content if isinstance(content, str) else json.dumps(content)).encode())
    said = shop.refusal("--observed", "account.json")
    assert ("account.json" in said, cause in said) == (True, True)
    files = shop.files()
    assert (shop.run("fix", "--write", "--observed", "account.json").exit_code, shop.files()) == (2, files)


def test_a_damaged_snapshot_among_the_paths_stops_a_fix(shop):
    files = shop.write("account.json", json.dumps(snapshot())[:99]).files()
    assert (shop.run("fix", "--write", "infra", "account.json").exit_code, shop.files()) == (2, files)


@pytest.mark.parametrize("name", ["terminal", "markdown", "github", "json"])
def test_reports_give_the_date_and_the_gaps(shop, name):
    gaps = [{"call": "ec2:DescribeImages", "reason": "UnauthorizedOperation"}]
    printed = shop.run("check", *aws.observed(shop, snapshot(gaps=gaps)), "--format", name).stdout
    assert ("2026-03-10" in printed, "DescribeImages" in printed) == (True, True)


@pytest.mark.parametrize(
    ("seen", "said"),
    [
        (aws.nodegroup(AL2, cluster="billing"), "billing"),
        (aws.nodegroup(AL2, "batch"), "shop/batch"),
        (aws.nodegroup(AL2, account="444455556666"), "444455556666"),
        (aws.nodegroup(AL2, region="eu-west-1"), "eu-west-1"),
        (aws.images(aws.AL2_IMAGE), "nothing in the checked files matches"),
    ],
)
def test_what_is_of_something_else_settles_nothing_and_is_named(shop, seen, said):
    report = shop.write("infra/provider.tf", provider()).check(*aws.observed(shop, seen))
    assert (report.node["ami_family"], report.exit_code, said in reasons(report)) == ("AL2023", 1, True)


def test_clusters_of_one_name_take_the_snapshot_of_their_own_account_or_none(project):
    project.write("dev/main.tf", *OMITS_AMI_TYPE).write("prod/main.tf", *OMITS_AMI_TYPE)
    flags = aws.observed(project, snapshot())
    report = project.check(*flags)
    assert (set(families(report).values()), "several clusters have that name" in reasons(report)) == ({"AL2023"}, True)
    project.write("dev/provider.tf", provider(account="444455556666"))
    assert families(project.check(*flags)) == {"dev": "AL2023", "prod": "AL2"}


def test_snapshots_of_two_accounts_settle_nothing_until_the_code_names_one(shop):
    flags = aws.observed(shop, snapshot(), snapshot(AL2023, account="444455556666"))
    assert shop.check(*flags).node["confidence"] == "likely"
    assert shop.write("infra/provider.tf", provider()).check(*flags).node["ami_family"] == "AL2"


def test_the_environment_that_is_asked_for_takes_the_snapshot(shop):
    shop.write("infra/size.tf", 'variable "size" {}').write("infra/dev.tfvars", "size = 1")
    flags = aws.observed(shop.write("infra/prod.tfvars", "size = 2"), snapshot())
    assert shop.check(*flags, "--environment", "prod").node["ami_family"] == "AL2"


@pytest.mark.parametrize("given", [["--observed", "account.json"], [".", "account.json"], []])
@pytest.mark.parametrize("had_one", [True, False])
def test_a_request_that_edits_or_adds_a_snapshot_to_hide_a_finding_is_named(shop, given, had_one):
    settings = "version = 1" if given else 'version = 1\nobserved = ["account.json"]'
    if had_one:
        shop.write("account.json", json.dumps(snapshot(AL2023), indent=2)).write("hopcheck.toml", settings)
    start_change(shop).write("account.json", json.dumps(snapshot(), indent=2)).write("hopcheck.toml", settings)
    said = commit(shop).check(*given, "--base", "main").says("check-weakened")
    assert ("account.json" in said, "hides the error imds-workload-breaks" in said) == (True, True)


def test_an_artefact_or_a_refresh_that_hides_nothing_weakens_nothing(shop):
    start_change(shop.write("account.json", json.dumps(snapshot(AL2023), indent=2)))
    shop.write("account.json", json.dumps(snapshot(AL2023, time="2026-04-01T00:00:00Z"), indent=2))
    report = commit(shop).check("--observed", "account.json", "--base", "main")
    assert (report.rules, report["unchecked"]) == (["imds-workload-breaks"], [])
    report = shop.check(*aws.observed(shop, snapshot()), "--base", "main")
    assert (report.rules, report["unchecked"]) == ([], [])


def test_a_file_in_another_folder_is_named_by_its_path(shop):
    shop.write("../account.json", json.dumps(aws.snapshot(cluster="bank")))
    said = shop.run("check", "--observed", "../account.json").stdout
    assert ("../account.json" in said, " in .." in said) == (True, False)
