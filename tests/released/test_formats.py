"""What users stored with a release opens in every later one. Each file here is as that release read or wrote it."""

import json
from pathlib import Path

import pytest
from support import AL2023

from checker.eks.checks import checks_of
from checker.eks.facts import FACTS

HERE = Path(__file__).parent
NO_BASELINE = '{"version": 1, "findings": []}'


@pytest.fixture
def stored(project):
    return project.copy(HERE / "e3dac95")


def test_the_configuration_the_comment_and_the_baseline_still_hold(stored):
    report = stored.check()
    assert (report.rules, report.exit_code, report["unused_suppressions"]) == ([], 0, [])
    assert sorted(entry["by"] for entry in report["suppressed"] if entry["rule"] == "imds-workload-breaks") == [
        "baseline",
        "comment",
        "configuration",
    ]
    assert report.hops["module.more.aws_eks_node_group.this"] == 2


def test_a_baseline_of_format_1_holds_in_every_environment(stored):
    settings = stored.read("hopcheck.toml").replace('["settings.tfvars"]', "[]")
    stored.write("hopcheck.toml", settings).write("prod.tfvars", f'ami_type = "{AL2023}"')
    report = stored.check()
    assert ({node["environment"] for node in report["nodes"]}, report.rules) == ({"prod", "settings"}, [])


def test_the_policy_and_its_case_still_pass(stored):
    assert stored.run("test", "rules").exit_code == 0
    assert (
        'http_tokens = "required"'
        in stored.write("baseline.json", NO_BASELINE).fix("--strategy", "set")["main.tf"].decode()
    )


def fields(data, path=""):
    """The path and the type of every field that is not null."""
    if isinstance(data, dict):
        return {field for name, inner in data.items() for field in fields(inner, f"{path}.{name}")}
    if isinstance(data, list):
        return {field for inner in data for field in fields(inner, f"{path}[]")}
    return set() if data is None else {(path, type(data).__name__)}


def test_the_json_report_keeps_its_fields_and_fingerprints(stored):
    released = json.loads((HERE / "e3dac95-report.json").read_bytes())
    report = stored.write("baseline.json", NO_BASELINE).check()
    assert fields(released) - fields(dict(report)) == set()
    assert report["schema_version"] == released["schema_version"]
    assert {each["fingerprint"] for each in released["findings"]} <= {
        each["fingerprint"] for each in report["findings"]
    }


def test_a_baseline_of_format_2_holds_in_its_own_environments(project):
    report = project.copy(HERE / "f6bf677").check("--baseline", "baseline.json")
    assert (report.rules, {entry["by"] for entry in report["suppressed"]}) == ([], {"baseline"})
    project.write("envs/dev.tfvars", project.read("envs/prod.tfvars").replace("prod", "dev"))
    assert project.check("--baseline", "baseline.json").finding("imds-workload-breaks")["environment"] == "dev"


def test_no_check_has_lost_the_name_by_which_baselines_know_it():
    names = {check.name for section in FACTS for checks in checks_of(section).values() for check in checks}
    assert set((HERE / "check-names.txt").read_text().split()) - names == set()
