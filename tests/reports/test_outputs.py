"""Where reports and patches go, on real inputs."""

import subprocess

import pytest
from support import addon, cluster, group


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


def test_fix_says_that_a_broken_root_stopped_it(project):
    project.write("good/main.tf", cluster(), group(), addon()).write("bad/main.tf", group(body="labels = ="))
    done = project.run("fix", "--write")
    assert (done.exit_code, "nothing was fixed" in done.stderr) == (2, True)


def test_atlantis_keeps_a_finding_of_very_many_instances(project):
    project.write("main.tf", cluster(), addon(), group("g" * 400, "count = 100"))
    text = project.run("check", "--format", "atlantis").stdout
    assert ("imds-workload-breaks" in text, "and 80 more" in text) == (True, True)
