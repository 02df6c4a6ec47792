"""The Python API, and `explain` and `nodes` on real inputs."""

import re

import pytest
from support import AL2, REPOSITORY, addon, cluster, group

import checker


def test_the_documented_example_prints_what_the_page_says(monkeypatch, capsys):
    page = (REPOSITORY / "docs" / "api.md").read_text(encoding="utf-8")
    code, printed = re.search(r"```python\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL).groups()
    monkeypatch.chdir(REPOSITORY)
    exec(code)
    assert capsys.readouterr().out == printed


def test_the_api_gives_what_the_command_prints(project):
    project.copy("al2023-ebs-csi")
    result = checker.check([project.path / "plan.json"])
    assert checker.render(result, "json") == project.run("check", "plan.json", "--format", "json").stdout


def test_bad_input_is_a_problem_and_a_bad_option_an_exception(project):
    result = checker.check("missing.json")
    assert (result.exit_code, result.problems[0].message.startswith("missing.json")) == (2, True)
    with pytest.raises(ValueError, match="fail_on"):
        checker.check(fail_on="fatal")


def test_explain_follows_each_setting_to_its_source_on_healthy_nodes_too(project):
    done = project.write("main.tf", cluster(), group(ami=AL2), addon()).run("explain", "aws_eks_node_group.general")
    text = " ".join(done.stdout.replace("│", " ").split())
    assert done.exit_code == 0
    assert "hop limit 2: EKS's default for AL2 without a launch template" in text
    assert "the EBS CSI controller relies on IMDS, and reaches it" in text


def test_explain_names_the_nearest_address(project):
    done = project.write("main.tf", cluster(), group()).run("explain", "aws_eks_node_group.genral")
    assert (done.exit_code, "aws_eks_node_group.general" in done.stderr) == (2, True)
