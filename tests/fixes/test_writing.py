"""Nothing is lost when files are written."""

import os
from pathlib import Path

import pytest
from support import addon, cluster, ebs_policy, group


@pytest.fixture
def two_files(project):
    return (
        project.write("base.tf", cluster(), addon(), ebs_policy()).write("a.tf", group("a")).write("b.tf", group("b"))
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_encoding_and_line_ends_stay(two_files, encoding):
    original = ("# café\n" + group("a")).replace("\n", "\r\n").encode(encoding)
    assert two_files.write("a.tf", original).run("fix", "--write").exit_code == 0
    data = two_files.files()["a.tf"]
    text = data.decode(encoding)
    assert data.startswith(original[:40])
    assert "aws_launch_template" in text
    assert text.count("\n") == text.count("\r\n")


def test_mode_and_links_stay(two_files):
    link, target = two_files.path / "a.tf", two_files.path / "a.txt"
    link.rename(target)
    link.symlink_to(target.name)
    target.chmod(0o640)
    assert two_files.run("fix", "--write").exit_code == 0
    assert (link.is_symlink(), target.stat().st_mode & 0o777, two_files.check().rules) == (True, 0o640, [])


def test_a_file_outside_the_checked_tree_is_not_written(two_files):
    link, outside = two_files.path / "a.tf", two_files.path.parent / "a.tf"
    link.rename(outside)
    link.symlink_to(outside)
    assert "not a file in the checked tree" in two_files.run("fix", "--write").stderr
    assert outside.read_text() == group("a")


def test_one_read_only_file_leaves_all_as_they_were(two_files):
    original = two_files.files()
    (two_files.path / "b.tf").chmod(0o444)
    done = two_files.run("fix", "--write")
    assert (done.exit_code, two_files.files()) == (2, original)
    assert "b.tf: the file is read-only" in done.stderr


def test_a_failure_halfway_is_undone(two_files, monkeypatch):
    original, replace = two_files.files(), Path.replace

    def refuse_the_second(self, target):
        if target.name == "b.tf":
            raise OSError(28, "No space left on device")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", refuse_the_second)
    assert (two_files.run("fix", "--write").exit_code, two_files.files()) == (2, original)


def test_a_file_that_changed_since_it_was_read_is_refused(two_files, monkeypatch):
    expected = two_files.files() | {"b.tf": b"# saved meanwhile\n"}
    monkeypatch.setattr(os, "fsync", lambda descriptor: two_files.write("b.tf", expected["b.tf"]))
    done = two_files.run("fix", "--write")
    assert (done.exit_code, two_files.files()) == (2, expected)
    assert "changed while it was being checked" in done.stderr


def test_a_file_that_is_also_read_through_a_link_is_patched_once(project):
    project.write("eks/versions.tf", 'terraform {\n  required_providers {\n    aws = { version = "~> 5.0" }\n  }\n}\n')
    project.write(
        "eks/main.tf", 'module "eks" {\n  source  = "terraform-aws-modules/eks/aws"\n  version = "20.37.2"\n}\n'
    )
    project.write("live/main.tf", 'module "eks" { source = "../eks" }')
    (project.path / "live/versions.tf").symlink_to("../eks/versions.tf")
    assert project.run("fix", "--strategy", "eks-module-21").stdout.count("+++ b/eks/versions.tf") == 1
