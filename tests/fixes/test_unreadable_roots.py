"""One root that cannot be read does not stop the fixes for the others."""

from support import addon, cluster, ebs_policy, group

NODES = cluster() + addon() + ebs_policy() + group()
TYPO = 'resource "aws_iam_role" "a" {\n  name = "a\n}'


def call(source):
    return f'module "eks" {{\n  source = "{source}"\n}}'


def test_the_other_roots_are_fixed_and_the_fault_is_still_reported(project):
    done = project.write("good/main.tf", NODES).write("bad/main.tf", group(body="labels = =")).run("fix", "--write")
    assert (done.exit_code, "bad/main.tf" in done.stderr) == (2, True)
    assert project.check("good").rules == []


def test_a_module_is_edited_unless_the_unreadable_root_may_call_it(project):
    project.write("eks/main.tf", NODES).write("good/main.tf", call("../eks")).write("wrapper/main.tf", call("../eks"))
    project.write("bad/main.tf", call("../queue"), TYPO).write(".git/HEAD", "ref: refs/heads/main")
    assert "eks/main.tf" in project.run("fix", "good", "bad", "wrapper").stdout
    project.write("bad/main.tf", call("../wrapper"), TYPO)
    for paths in (["good", "bad", "wrapper"], ["good", "wrapper"]):
        done = project.run("fix", *paths)
        assert done.stdout == ""
        assert "bad may use eks/main.tf too, and could not be checked" in " ".join(done.stderr.split())


def test_a_mistyped_flag_stops_every_fix(project):
    original = project.write("main.tf", NODES, 'variable "size" {}').files()
    done = project.run("fix", "--var", "sise=1", "--write")
    assert (done.exit_code, project.files()) == (2, original)
