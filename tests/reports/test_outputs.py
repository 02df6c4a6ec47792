"""Where reports and patches go, on real inputs."""

import json
import subprocess
import sys

import pytest
from support import addon, cluster, group

from checker.reports import FORMATS


@pytest.mark.parametrize(
    "flags",
    [
        "--output json=plan.json",
        "--write-baseline nodes.tf",
        "--output json=out --output sarif=out",
        "--output json=-",
        "--write-baseline known.json --output json=out",
    ],
)
def test_an_output_that_would_lose_something_is_refused(project, flags):
    before = project.copy("al2023-ebs-csi").files()
    assert (project.run("check", "plan.json", *flags.split()).exit_code, project.files()) == (2, before)


def test_a_patch_starts_at_the_root_of_the_repository_that_is_checked(project):
    project.write("other/infra/main.tf", cluster(), group(), addon())
    subprocess.run(["git", "init", "--quiet", "other"], check=True)
    assert "--- a/infra/main.tf\n" in project.run("fix", "other/infra").stdout


def test_atlantis_keeps_a_finding_of_very_many_instances(project):
    project.write("main.tf", cluster(), addon(), group("g" * 400, "count = 100"))
    text = project.run("check", "--format", "atlantis").stdout
    assert ("imds-workload-breaks" in text, "and 80 more" in text) == (True, True)


@pytest.mark.parametrize(
    "arguments", [*(["check", "--format", name] for name in FORMATS), ["comment", "github", "--dry-run"]], ids=" ".join
)
def test_a_problem_is_printed_on_one_stream(project, arguments):
    done = project.write("plan.json", b"").run(*arguments, "plan.json")
    assert ["empty" in stream for stream in (done.stdout, done.stderr)].count(True) == 1


def test_the_model_issues_no_workflow_command(project):
    project.write("main.tf", cluster(name="##[error]x"), group())
    printed = project.run("model").stdout
    assert "##[" not in printed
    assert json.loads(printed)["clusters"][0]["name"] == "##[error]x"


@pytest.mark.parametrize(
    ("redirection", "status", "complaint"),
    [(">&-", 1, ""), (">&- 2>&-", 1, ""), ("1</dev/null", 2, "error: standard output: cannot be written")],
)
def test_an_output_that_is_closed_is_no_internal_error(project, redirection, status, complaint):
    project.copy("al2023-ebs-csi", source=False)
    command = ["sh", "-c", f'"$0" -m checker check plan.json {redirection}', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.rpartition(":")[0]) == (status, complaint)


def test_one_run_writes_several_reports(project):
    project.copy("al2023-ebs-csi")
    done = project.run("check", "plan.json", "--output", "json=out/report.json", "--output", "junit=out/report.xml")
    assert (done.exit_code, done.stdout) == (1, project.run("check", "plan.json").stdout)
    for name, file in (("json", "out/report.json"), ("junit", "out/report.xml")):
        assert project.read(file) == project.run("check", "plan.json", "--format", name).stdout


def test_a_report_that_cannot_be_written_makes_the_check_incomplete(project):
    project.write("main.tf", cluster()).write("taken", "a file")
    assert "taken/report.json: cannot be written" in project.refusal("--output", "json=taken/report.json")


def test_explain_gives_a_broken_workload_the_finding_on_its_nodes(project):
    said = project.write("main.tf", cluster(), group(), addon()).run("explain", "aws_eks_addon.ebs_csi").stdout
    controller, node_plugin = said.split("\n\n")
    assert ("error[imds-workload-breaks]" in controller, "no rule has a finding" in node_plugin) == (True, True)
