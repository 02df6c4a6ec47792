"""A finding that is the same in every environment is given once, and baselines keep their meaning."""

import json

import pytest
from support import AL2, AL2023, cluster, group

RULE = "imds-blocked-by-default"
CANARY = f'ami_type = var.stage == "canary" ? "{AL2023}" : "{AL2}"'


def with_environments(project, *names):
    project.write("main.tf", 'variable "days" {}', cluster(), group())
    for days, name in enumerate(names):
        project.write(f"vars/{name}.tfvars", f"days = {days}")
    return project


def accept(project):
    assert project.run("check", "--write-baseline", "accepted.json").exit_code == 0


def test_it_is_given_once(project):
    finding = with_environments(project, "dev", "prod").check().finding(RULE)
    assert (finding["environment"], finding["environments"]) == (None, ["dev", "prod"])
    assert project.check("--environment", "dev").finding(RULE)["environment"] == "dev"


def test_no_environment_of_it_is_a_passing_case(project):
    assert 'classname="nodes"' not in with_environments(project, "dev", "prod").run("check", "--format", "junit").stdout


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_baseline_accepts_it(project, version):
    accept(with_environments(project, "dev", "prod"))
    entries = json.loads(project.read("accepted.json"))["findings"]
    assert [entry["environment"] for entry in entries] == ["dev", "prod"]
    if version == 1:
        entries = [{key: value for key, value in entries[0].items() if key != "environment"}]
    project.write("accepted.json", json.dumps({"version": version, "findings": entries}))
    assert project.check("--baseline", "accepted.json").rules == []


def test_a_baseline_from_before_the_environments_were_found_accepts_it(project):
    accept(with_environments(project))
    assert with_environments(project, "dev", "prod").check("--baseline", "accepted.json").rules == []


def test_a_baseline_from_before_a_variable_was_tried_accepts_it(project):
    accept(project.write("main.tf", 'variable "stage" {}', cluster(), group()))
    report = project.write("more.tf", group("more", CANARY, ami=None)).check("--baseline", "accepted.json")
    assert report.finding(RULE)["address"] == "aws_eks_node_group.more"


def test_what_is_accepted_for_other_values_is_not_accepted_for_a_literal(project):
    def write(canary):
        more = group("more", CANARY, ami=None)
        ami = f'ami_type = var.stage == "canary" ? "{canary}" : "{AL2023}"'
        return project.write("main.tf", 'variable "stage" {}', cluster(), group(body=ami, ami=None), more)

    accept(write(AL2))
    assert project.check("--baseline", "accepted.json").rules == []
    assert write(AL2023).check("--baseline", "accepted.json").finding(RULE)["environment"] == "canary"
