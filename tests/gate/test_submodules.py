"""A change that also moves a submodule."""

import shutil

import pytest
from support import AL2, AL2023, Project, addon, cluster, group
from support.git import commit, git, start_change

TOOLS = 'module "tools" {\n  source = "./tools/bucket"\n}'


def point_submodule_at(project, digit):
    git(project, "update-index", "--add", "--cacheinfo", f"160000,{digit * 40},tools")


def test_one_that_was_never_fetched_does_not_hide_the_base(project):
    start_change(project.write("main.tf", cluster(), group(ami=AL2), TOOLS))
    (project.path / "tools").mkdir()
    point_submodule_at(project, "1")
    commit(project)
    point_submodule_at(project, "2")
    report = project.write("main.tf", cluster(), group(ami=AL2023), TOOLS).check("--base", "HEAD")
    assert report["checked"]["without_before"] == []
    assert "imds-access-lost" in report.rules


GATE = ("--base", "main", "--changed-only")
SOUND = cluster() + group(ami="BOTTLEROCKET_x86_64")
STATES = ["whole", "lacks the old commit", "at the old commit", "not checked out"]


def move(project, folder, name, old, new, state):
    """Moves a submodule from a commit with one text to a commit with another."""
    start_change(project)
    inner = start_change(Project(project.path / folder).write(name, old))
    commit(project)
    git(project, "branch", "--force", "main")
    if state == "lacks the old commit":
        shutil.rmtree(inner.path)
        start_change(inner.write(name, new))
    else:
        commit(inner.write(name, new))
    commit(project)
    if state == "at the old commit":
        git(inner, "checkout", "--quiet", "main")
    elif state == "not checked out":
        shutil.rmtree(inner.path)
        inner.path.mkdir()
    return project.check(*GATE)


def names_the_move(report):
    return any(entry["may_hold_nodes"] and "moves" in entry["reason"] for entry in report["unchecked"])


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("caller", ['module "a" {\n  source = "../vendor/eks"\n}', "# none"])
def test_one_with_nodes_is_judged_or_named(project, state, caller):
    old, new = (cluster() + group(ami=ami) + addon() for ami in (AL2, AL2023))
    report = move(project.write("infra/main.tf", caller), "vendor/eks", "main.tf", old, new, state)
    assert ("imds-workload-breaks" in report.rules, names_the_move(report)) == (state == "whole", state != "whole")


@pytest.mark.parametrize("state", STATES[1:])
@pytest.mark.parametrize(
    ("name", "text", "image"),
    [
        ("ssm/main.tf", 'output "image" {\n  value = "%s"\n}', "module.a.image"),
        ("image.txt", "%s", 'trimspace(file("shared/image.txt"))'),
    ],
)
def test_one_that_feeds_nodes_and_cannot_be_compared_is_named(project, state, name, text, image):
    project.write("main.tf", cluster(), group(ami=f"${{{image}}}"), 'module "a" {\n  source = "./shared/ssm"\n}')
    assert names_the_move(move(project, "shared", name, text % AL2, text % AL2023, state))


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize(
    ("name", "text"), [("config.yaml", "colour: %s"), ("bucket/main.tf", 'resource "aws_s3_bucket" "%s" {}')]
)
def test_one_that_has_nothing_to_do_with_eks_is_passed_over(project, state, name, text):
    report = move(project.write("main.tf", SOUND, TOOLS), "tools", name, text % "blue", text % "green", state)
    assert (report.exit_code, report["unchecked"], report["checked"]["without_before"]) == (0, [], [])
