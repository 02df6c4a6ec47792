"""The first step of closing IMDS: roles for the workloads, while the nodes are still open."""

from support import addon, ebs_policy, group, template
from support.workloads import closed, release


def test_identity_works_on_open_nodes_and_leaves_them_open(project):
    project.write("main.tf", closed(hops=2), addon(), ebs_policy())
    assert project.run("fix").stderr.strip() == "nothing to fix"
    assert b"ebs-csi-controller-sa" in project.fix("--strategy", "identity")["main.tf"]
    assert (project.check().rules, project.check().node["hop_limit"]) == ([], 2)


def test_open_and_closed_nodes_share_one_role(project):
    project.write("main.tf", closed(), template("open", hops=2), group("open", template="open"), addon())
    assert project.fix("--strategy", "identity")["main.tf"].count(b'resource "aws_eks_pod_identity_association"') == 1


def test_a_workload_without_a_patch_is_named(project):
    done = project.write("main.tf", closed(hops=2), addon(body='addon_version = "v1.20.0-eksbuild.1"')).run(
        "fix", "--strategy", "identity"
    )
    assert (done.stdout, "too old for Pod Identity" in " ".join(done.stderr.split())) == ("", True)


def test_a_workload_that_may_need_a_role_is_named(project):
    unknown = release("external-dns", body="values = [var.values]") + 'variable "values" {}'
    said = " ".join(
        project.write("main.tf", closed(hops=2), unknown).run("fix", "--strategy", "identity").stderr.split()
    )
    assert ("may still need a role" in said, "helm_release.main" in said, "nothing to fix" in said) == (
        True,
        True,
        False,
    )
