"""How `--base` uses git, and what it says when git cannot give the base."""

import pytest
from support import AL2, Project, cluster, group
from support.git import commit, git, start_change


@pytest.fixture
def changed(project):
    return commit(
        start_change(project.write("main.tf", cluster(), group(ami=AL2))).write("main.tf", cluster(), group())
    )


def cloned(origin, monkeypatch, *options):
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(origin, "clone", "--quiet", *options, origin.path.as_uri(), "../clone")
    clone = Project(origin.path.parent / "clone")
    monkeypatch.chdir(clone.path)
    return clone


def run_the_hint(clone, refusal):
    git(clone, *refusal.split("`")[1].split()[1:])


@pytest.mark.parametrize("ref", ["main", "origin/main"])
def test_a_ref_that_a_shallow_clone_lacks_comes_with_the_command_that_fetches_it(changed, monkeypatch, ref):
    clone = cloned(changed, monkeypatch, "--depth", "1")
    run_the_hint(clone, clone.refusal("--base", ref))
    assert "imds-access-lost" in clone.check("--base", ref).rules


def test_too_shallow_a_clone_comes_with_the_command_that_deepens_it(changed, monkeypatch):
    clone = cloned(changed, monkeypatch, "--depth", "1", "--no-single-branch")
    refusal = clone.refusal("--base", "origin/main")
    assert "too shallow" in refusal
    run_the_hint(clone, refusal)
    assert "imds-access-lost" in clone.check("--base", "origin/main").rules


def test_a_partial_clone_is_never_fetched_into(changed, monkeypatch):
    clone = cloned(changed, monkeypatch, "--filter", "blob:none")
    refusal = clone.refusal("--base", "origin/main")
    assert "does not hold main.tf" in refusal
    run_the_hint(clone, refusal)
    assert "imds-access-lost" in clone.check("--base", "origin/main").rules


def test_a_branch_that_only_the_remote_has_is_suggested(changed, monkeypatch):
    assert "--base origin/main" in cloned(changed, monkeypatch).refusal("--base", "main")


@pytest.mark.parametrize("ref", ["--output=stolen", "main:main.tf"])
def test_a_ref_is_only_ever_a_commit(changed, ref):
    assert "no branch, tag or commit named" in changed.refusal(f"--base={ref}")


def test_there_must_be_a_repository_and_git(project, monkeypatch):
    assert "in no git repository" in project.write("main.tf", cluster()).refusal("--base", "main")
    start_change(project)
    monkeypatch.setenv("PATH", "")
    assert "git is not on PATH" in project.refusal("--base", "main")


def test_no_hook_or_filter_runs_and_nothing_is_written(changed):
    trap = changed.path.parent / "trap"
    trap.write_text(f"#!/bin/sh\ntouch {trap}.sprung\ncat\n")
    trap.chmod(0o755)
    changed.write(".gitattributes", "* filter=trap diff=trap").write("main.tf", cluster(), group(), "# edited")
    for key in ("filter.trap.clean", "filter.trap.smudge", "diff.trap.textconv", "core.fsmonitor"):
        git(changed, "config", key, str(trap))

    def everything():
        return {path: path.read_bytes() for path in changed.path.parent.rglob("*") if path.is_file()}

    before = everything()
    assert "imds-access-lost" in changed.check("--base", "main").rules
    assert everything() == before


@pytest.mark.parametrize("command", [["nodes"], ["model"], ["explain", "aws_eks_node_group.general"]])
def test_every_command_takes_a_base(changed, command):
    with_base, without = (changed.run(*command, *flags).stdout for flags in (["--base", "main"], []))
    assert ("optional" in with_base, "optional" in without) == (True, False)  # AL2's tokens
