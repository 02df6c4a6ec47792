"""Which code a module call gets, which folders are roots, and what is said of a module that is not in sight."""

import pytest
from support import AL2023, cluster, group, template

NODES = cluster() + group(template="nodes") + template(hops="var.hops") + 'variable "hops" {\n  default = 1\n}\n'
EKS = "terraform-aws-modules/eks/aws"


def call(name, source, *lines):
    return "\n".join([f'module "{name}" {{', f'  source = "{source}"', *(f"  {line}" for line in lines), "}\n"])


def roots(report):
    return [(node["root"], node["hop_limit"]) for node in report["nodes"]]


def checkout(project, remote):
    return project.write(".git/config", f'[remote "origin"]\n\turl = {remote}' if remote else "[core]")


@pytest.mark.parametrize(
    ("remote", "source", "is_own"),
    [
        ("git@github.com:Acme/infra.git", "git::https://github.com/acme/infra.git//eks?ref=v1", True),
        ("https://github.com/acme/infra", "git@github.com-work:acme/infra//eks", True),
        ("https://dev.azure.com/org/acme/_git/infra", "git::ssh://git@ssh.dev.azure.com/v3/org/acme/infra//eks", True),
        ("https://github.com/acme/terraform-aws-shop", "acme/shop/aws//eks", True),
        ("https://github.com/acme/terraform-aws-shop", "app.terraform.io/acme-inc/shop/aws//eks", True),
        ("", "github.com/acme/project//eks", True),
        ("https://github.com/acme/infra", "github.com/acme/infra/eks?ref=v1", True),
        ("https://github.com/acme/terraform-aws-shop", "other/shop/aws//eks", False),
        ("https://github.com/acme/infra", "github.com/other/infra//eks", False),
        ("https://github.com/acme/infra", "github.com/acme/modules//eks", False),
        ("", "github.com/acme/modules//eks", False),
    ],
)
def test_the_checkouts_own_module_is_known_by_its_remote_or_its_name(project, remote, source, is_own):
    checkout(project, remote).write("eks/main.tf", NODES).write("live/main.tf", call("a", source, "hops = 3"))
    report = project.check()
    assert (roots(report), len(report["unchecked"])) == (([("live", 3)], 0) if is_own else ([("eks", 1)], 1))


@pytest.mark.parametrize(("hops", "arguments"), [("var.hops", []), ("1", []), ("var.hops", ["hops = 1"])])
def test_the_own_copy_is_only_likely(project, hops, arguments):
    checkout(project, "https://github.com/acme/infra").write("eks/main.tf", NODES.replace("var.hops", hops))
    project.write("live/main.tf", call("a", "github.com/acme/infra//eks?ref=v1", *arguments))
    assert project.check().node["confidence"] == "likely"


def test_a_worktree_has_the_remotes_of_its_repository(project):
    project.write(".git", "gitdir: ../main/worktrees/a").write("../main/worktrees/a/commondir", "../..")
    project.write("../main/config", '[remote "origin"]\n\turl = git@example.com:acme/infra.git')
    project.write("eks/main.tf", NODES).write("main.tf", call("a", "git@example.com:acme/infra.git//eks", "hops = 3"))
    assert roots(project.check()) == [(".", 3)]


def test_a_module_that_calls_an_older_release_of_itself_is_no_cycle(project):
    checkout(project, "https://github.com/acme/infra").write("main.tf", NODES, call("eks", "github.com/acme/infra"))
    assert [gap["address"] for gap in project.check()["unchecked"]] == ["module.eks"]


def test_a_source_may_be_an_expression_at_any_depth(project):
    project.write("modules/nodes/main.tf", NODES)
    project.write("modules/zone/main.tf", 'variable "kind" {}', call("nodes", "../${var.kind}", "hops = 3"))
    project.write("main.tf", 'locals {\n  at = "./modules"\n}', call("zone", "${local.at}/zone", 'kind = "nodes"'))
    assert roots(project.check()) == [(".", 3)]


def test_an_unknown_source_names_its_variable(project):
    [gap] = project.write("main.tf", 'variable "where" {}', call("a", "${var.where}")).check()["unchecked"]
    assert "var.where has no value" in gap["reason"]


@pytest.mark.parametrize(
    ("version", "name", "hops"),
    [
        ('">= 19.0"', "cluster_name", 2),
        ('">= 19.0"', "name", 1),
        ("null", "cluster_name", 2),
        ('"${20}.37.2"', "cluster_name", 2),
    ],
)
def test_an_open_version_takes_the_newest_major_that_fits_the_call(project, version, name, hops):
    groups = f'eks_managed_node_groups = {{ a = {{ ami_type = "{AL2023}" }} }}'
    project.write("main.tf", call("eks", EKS, f"version = {version}", f'{name} = "shop"', groups))
    assert project.check().node["hop_limit"] == hops


@pytest.mark.parametrize(
    ("name", "text", "is_root"),
    [
        ("backend.tf", 'terraform {\n  backend "s3" {}\n}', True),
        ("backend.tf", "terraform {\n  cloud {}\n}", True),
        ("terraform.tfvars", "hops = 1", True),
        ("env/prod.tfvars", "hops = 1", True),
        ("terraform.tfvars", "# nothing", False),
        ("examples/basic/terraform.tfvars", "other = 1", False),
        ("versions.tf", "terraform {\n  # no backend\n}", False),
    ],
)
def test_a_called_folder_with_a_backend_or_variables_of_its_own_is_a_root(project, name, text, is_root):
    project.write("main.tf", NODES).write("live/basic/main.tf", call("a", "../..", "hops = 3")).write(name, text)
    assert ((".", 1) in roots(project.check())) == is_root


@pytest.mark.parametrize("caller", ["test/setup", "examples/basic"])
@pytest.mark.parametrize(
    ("text", "is_root"),
    [("# nothing", True), ('variable "name" {}', False), ('variable "name" {}\nprovider "aws" {}', True)],
)
def test_a_folder_that_only_tests_and_examples_call_is_a_root_if_it_can_be_applied(project, caller, text, is_root):
    project.write("main.tf", NODES, text).write(f"{caller}/main.tf", call("a", "../..", "hops = 3"))
    assert roots(project.check()) == [(".", 1)] * is_root + [(caller, 3)]


def test_an_examples_own_module_is_no_root(project):
    project.write("examples/nodes/main.tf", NODES).write("examples/basic/main.tf", call("a", "../nodes", "hops = 3"))
    assert roots(project.check()) == [("examples/basic", 3)]


@pytest.mark.parametrize(
    ("label", "source", "argument", "listed"),
    [
        ("a", "git::https://git.example/tf.git//eks-cluster-with-vpc", "", [True]),
        ("a", "git::https://git.example/tf.git//eks-data-plane", "", [True]),
        ("a", "git::https://git.example/data-platform-eks.git", "", [True]),
        ("a", "git::https://git.example/tf.git//EKSCluster", "", [True]),
        ("a", "git::https://git.example/tf.git//eksnodegroup", "", [True]),
        ("workers", "git::https://git.example/tf.git//compute", "", [True]),
        ("a", "git::https://git.example/tf.git//compute", f'image = "{AL2023}"', [True]),
        ("a", "./vendor/platform", "", [True]),
        ("k8s", "git::https://git.example/tf.git//platform", "", [True]),
        ("cluster_notes", "git::https://git.example/tf.git//platform", "", []),
        ("a", "git::https://git.example/tf.git//ebs-csi-driver", "", [False]),
        ("a", "./vendor/vpc", "", []),
        ("eks", "terraform-aws-modules/kms/aws", "", []),
        ("eks_node_role", "git::https://git.example/tf.git//thing", "", []),
        ("ecs_cluster", "git::https://git.example/tf.git//cluster", "", []),
        ("kafka", "git::https://git.example/tf.git//node-group", "", [True]),
        ("kafka", "git::https://git.example/tf.git//cluster", "eks_managed_node_groups = {}", [True]),
        ("redis", "git::https://git.example/tf.git//cluster", "num_node_groups = 2", []),
        ("a", "git::https://git.example/tf.git//apply", 'object = { kind = "EC2NodeClass" }', [True]),
        ("gke", "git::https://git.example/tf.git//node-pool", "", []),
        ("a", "git::https://git.example/tf.git//core", "settings = { node_groups = {} }", [True]),
        ("a", "git::https://git.example/tf.git//core", "enable_eks = true", [True]),
        ("a", "git::https://git.example/tf.git//core", 'cluster_version = "1.31"\nsubnet_ids = []', [True]),
        ("a", "git::https://git.example/tf.git//core", 'cluster_version = "1.31"', []),
        ("a", "terraform-aws-modules/autoscaling/aws", 'min_size = 1\ntags = { "kubernetes.io/x" = 1 }', [True]),
        ("a", "terraform-aws-modules/autoscaling/aws", "min_size = 1", []),
    ],
)
def test_a_missing_module_is_judged_by_its_source_label_and_arguments(project, label, source, argument, listed):
    report = project.write("main.tf", call(label, source, argument)).check()
    assert [gap["may_hold_nodes"] for gap in report["unchecked"]] == listed
    assert not any("may hold nodes" in gap["reason"] for gap in report["unchecked"] if not gap["may_hold_nodes"])


def test_a_hidden_folder_with_nodes_is_named_unless_it_is_checked(project):
    project.write(".infra/eks/main.tf", NODES).write(".terraform/modules/a/main.tf", NODES).write("main.tf", cluster())
    assert [gap["address"] for gap in project.check()["unchecked"]] == [".infra"]
    assert project.check(".", ".infra")["unchecked"] == []
    assert project.write("main.tf", call("a", "./.infra/eks")).check()["unchecked"] == []
