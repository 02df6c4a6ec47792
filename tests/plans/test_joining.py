"""A plan together with its source."""

import pytest
from support import AL2, AL2023, CASES

BREAKS = "imds-workload-breaks"


@pytest.fixture
def incident(project):
    return project.copy("al2023-ebs-csi")


def test_a_plan_finds_the_source_beside_it(incident):
    finding = incident.check("plan.json").finding(BREAKS)
    assert (finding["location"]["file"], finding["location"]["line"]) == ("nodes.tf", 7)
    assert finding["fixes"][0]["patch"]


def test_a_plan_elsewhere_finds_the_source_in_the_working_directory(incident, tmp_path):
    (incident.path / "plan.json").rename(tmp_path / "saved")
    assert incident.check(tmp_path / "saved").finding(BREAKS)["location"]["file"] == "nodes.tf"


def test_a_plan_alone_carries_the_hcl_to_paste(project):
    finding = project.copy("al2023-ebs-csi", source=False).check("plan.json").finding(BREAKS)
    fix = finding["fixes"][0]
    assert (finding["location"], fix["patch"]) == (None, None)
    assert "volume_size = 50" in fix["snippet"]
    assert "remove disk_size" in fix["snippet"]


def test_unrelated_source_is_not_joined(project):
    project.copy("al2023-ebs-csi", source=False).copy(CASES / "no-eks", plan=False)
    assert project.check("plan.json").finding(BREAKS)["location"] is None


def test_the_plan_wins_and_a_source_that_contradicts_it_is_not_patched(incident):
    incident.write("nodes.tf", incident.read("nodes.tf").replace(AL2023, AL2))
    fix = incident.check("plan.json", "--source", ".").finding(BREAKS)["fixes"][0]
    assert fix["patch"] is None
    assert "disagree on ami_type" in fix["no_patch_reason"]


def test_the_plan_supplies_the_variables(project):
    project.copy(CASES / "tfvars-precedence")
    expected = project.check("plan.json").hops
    for path in project.path.glob("*.tfvars"):
        path.unlink()
    assert project.check("plan.json", "--source", ".").hops == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["plan.json", "--source", "missing"], "names no folder"), ([".", "--source", "."], "goes with a plan")],
)
def test_a_wrong_source_is_refused(incident, arguments, cause):
    assert cause in incident.refusal(*arguments)


def test_a_planned_group_that_the_source_lacks_is_not_patched(incident):
    incident.write(
        "nodes.tf", incident.read("nodes.tf").replace('"aws_eks_node_group" "general"', '"aws_eks_node_group" "other"')
    )
    fix = incident.check("plan.json", "--source", ".").finding(BREAKS)["fixes"][0]
    assert (fix["patch"], "and the source does not" in fix["no_patch_reason"]) == (None, True)
