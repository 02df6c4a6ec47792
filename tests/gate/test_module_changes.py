"""A change of a module's source, version or ref is judged where git holds the code, and named where it matters."""

import subprocess

import pytest
from support import AL2, AL2023, addon, cluster, group, template
from support.git import commit, git, start_change

URL = "git::https://git.example/acme/platform.git"
GATE = ("--base", "main", "--changed-only")
SOUND = "BOTTLEROCKET_x86_64"


def call(name, source, *lines):
    return "\n".join([f'module "{name}" {{', f'  source = "{source}"', *lines, "}"])


def own_call(ref):
    return "live/main.tf", call("eks", f"{URL}//modules/eks?ref={ref}")


def own_unit(ref):
    return "live/terragrunt.hcl", f'terraform {{\n  source = "{URL}//modules/eks?ref={ref}"\n}}'


def changes(report):
    named = [entry for entry in report["unchecked"] if " changes " in entry["reason"]]
    return [(entry["address"], entry["may_hold_nodes"]) for entry in named]


def release(project, caller, ref):
    """v1 runs AL2, v2 runs AL2023, and the checkout runs Bottlerocket."""
    project.write("modules/eks/main.tf", call("nodes", "../nodes"))
    start_change(project)
    git(project, "remote", "add", "origin", URL.removeprefix("git::"))
    for tag, ami in (("v1", AL2), ("v2", AL2023), ("v3", SOUND)):
        commit(project.write("modules/nodes/main.tf", cluster(), group(ami=ami), addon()))
        git(project, "tag", tag)
    commit(project.write(*caller(ref)))
    git(project, "branch", "--force", "main")
    return project


@pytest.mark.parametrize("caller", [own_call, own_unit])
@pytest.mark.parametrize("kind", ["tag", "commit", "branch"])
def test_both_refs_of_the_repositorys_own_module_are_read(project, caller, kind):
    release(project, caller, "v1")
    git(project, "branch", "next", "v2")
    ref = {"tag": "v2", "commit": git(project, "rev-parse", "--short", "v2").strip(), "branch": "next"}[kind]
    report = project.write(*caller(ref)).check(*GATE)
    assert (report.node["root"], report.node["hop_limit"], report["unchecked"]) == ("live", 1, [])
    assert report.finding("imds-workload-breaks")["location"]["file"] == caller(ref)[0]


@pytest.mark.parametrize("caller", [own_call, own_unit])
@pytest.mark.parametrize(("old", "new"), [("v1", "v9"), ("v0", "v3"), ("v8", "v9")])
def test_a_ref_that_git_lacks_is_named(project, caller, old, new):
    report = release(project, caller, old).write(*caller(new)).check(*GATE)
    (entry,) = report["unchecked"]
    assert entry["may_hold_nodes"]
    assert f"its ref changes from {old} to {new}" in entry["reason"]


@pytest.mark.parametrize("caller", [own_call, own_unit])
@pytest.mark.parametrize(("ref", "root"), [("v3", "modules/eks"), ("main", "live")])
def test_an_edit_of_the_module_is_judged_whatever_its_callers_pin(project, caller, ref, root):
    release(project, caller, ref).write("modules/nodes/main.tf", cluster(), group(ami=AL2023), addon())
    assert project.check(*GATE).finding("imds-workload-breaks")["root"] == root


def test_without_a_base_git_is_not_started(project, monkeypatch):
    release(project, own_call, "v2")
    monkeypatch.setattr(subprocess, "Popen", None)
    assert project.check().node["hop_limit"] == 2


def chart(values):
    return f'resource "helm_release" "web" {{\n  chart = "web"\n  values = [yamlencode({values})]\n}}'


def eks(*lines):
    return call("eks", "terraform-aws-modules/eks/aws", 'version = "20.37.2"', 'cluster_name = "shop"', *lines)


NODES = cluster() + group(ami=SOUND)
IMAGE = 'data "aws_ssm_parameter" "image" {\n  name = module.shared.image_path\n}\n'
SCRIPT = 'user_data = base64encode("#!/bin/bash\\n${module.shared.script}")'
NETWORK = "terraform-aws-modules/vpc/aws"
STANDARDS = "app.terraform.io/acme/standards/aws"


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("acme/node-group/aws", "", [True]),
        ("acme/helm-release/aws", NODES, [True]),
        (STANDARDS, cluster() + group(ami="${module.shared.image}"), [True]),
        (STANDARDS, cluster() + group(ami='${module.shared.is_new ? "a" : "b"}'), [True]),
        (STANDARDS, cluster() + group(ami='${lookup(module.shared.images, "a", "b")}'), [True]),
        (STANDARDS, cluster() + group(body="count = module.shared.groups"), [True]),
        (STANDARDS, cluster() + group(template="nodes") + template(body=SCRIPT), [True]),
        (STANDARDS, cluster() + group(template="nodes") + template(hops="module.shared.hops"), [True]),
        (STANDARDS, NODES + IMAGE + template(body="image_id = data.aws_ssm_parameter.image.value"), [True]),
        (STANDARDS, eks("eks_managed_node_groups = module.shared.groups"), [True]),
        (STANDARDS, eks("eks_managed_node_groups = { a = merge(module.shared.defaults, {}) }"), [True]),
        (STANDARDS, call("nodes", "acme/node-group/aws", "image = module.shared.image"), [True]),
        ("acme/irsa/aws", NODES + addon(body="service_account_role_arn = module.shared.arn"), [True]),
        (STANDARDS, NODES, [False]),
        (NETWORK, "", []),
        (NETWORK, cluster() + group(body="subnet_ids = module.shared.private"), []),
        (NETWORK, eks("subnet_ids = module.shared.private_subnets", "eks_managed_node_groups = { a = {} }"), []),
        (NETWORK, NODES + chart("{ vpcId = module.shared.vpc_id }"), []),
        ("terraform-aws-modules/rds/aws", NODES + chart("{ host = module.shared.address }"), []),
        ("acme/ssm/aws", template(body="image_id = module.shared.image"), []),
    ],
)
def test_a_new_version_of_an_unseen_module_is_named_if_it_may_hold_or_feed_nodes(project, source, text, expected):
    start_change(project.write("main.tf", text).write("shared.tf", call("shared", source, 'version = "1.0.0"')))
    assert changes(project.check(*GATE)) == []
    report = project.write("shared.tf", call("shared", source, 'version = "2.0.0"')).check(*GATE)
    assert changes(report) == [("module.shared", each) for each in expected]


def test_a_token_in_a_new_source_is_not_shown(project):
    start_change(project.write("main.tf", call("nodes", "acme/node-group/aws")))
    report = project.write("main.tf", call("nodes", "git::https://me:s3cret@git.example/nodes.git")).check(*GATE)
    assert changes(report) == [("module.nodes", True)]
    assert "s3cret" not in str(report)


@pytest.mark.parametrize(("output", "expected"), [("image_type", [("terragrunt.hcl", True)]), ("private_subnets", [])])
def test_a_unit_is_named_if_another_takes_its_nodes_settings_from_it(project, output, expected):
    def shared(version):
        return "shared/terragrunt.hcl", f'terraform {{\n  source = "tfr:///acme/ssm/aws?version={version}"\n}}'

    dependency = 'dependency "shared" {\n  config_path = "../shared"\n}'
    project.write("eks/terragrunt.hcl", dependency, f"inputs = {{ a = dependency.shared.outputs.{output} }}")
    start_change(project.write("eks/main.tf", NODES).write(*shared("1.0.0")))
    assert changes(project.write(*shared("2.0.0")).check(*GATE)) == expected


EKS = "terraform-aws-modules/eks/aws"
EKS_IN_GIT = "git::https://github.com/terraform-aws-modules/terraform-aws-eks.git"


@pytest.mark.parametrize(
    ("source", "version", "expected"),
    [
        (EKS, "21.99.0", []),
        (f"{EKS_IN_GIT}?ref=v21.4.0", "", []),
        (EKS, "~> 99.0", [("module.eks", True)]),
        (f"{EKS_IN_GIT}?ref=next", "", [("module.eks", True)]),
    ],
)
def test_a_move_to_a_major_version_that_no_stand_in_covers_is_named(project, source, version, expected):
    groups = "eks_managed_node_groups = { apps = {} }"
    start_change(project.write("main.tf", call("eks", EKS, 'version = "21.3.1"', groups)))
    project.write("main.tf", call("eks", source, version and f'version = "{version}"', groups))
    assert changes(project.check(*GATE)) == expected


@pytest.mark.parametrize(("ami", "is_green"), [(AL2023, False), (SOUND, True)])
def test_an_unread_workload_that_is_added_beside_blocked_nodes_costs_the_tick(project, ami, is_green):
    start_change(project.write("main.tf", cluster(), group(ami=ami)))
    base = "https://github.com/kubernetes-sigs/aws-efs-csi-driver/deploy/kubernetes/overlays/stable"
    project.write("addons/kustomization.yaml", f"resources: ['{base}']")
    assert ("✅" in project.run("check", *GATE, "--format", "markdown").stdout) is is_green


@pytest.mark.parametrize(("constraint", "entries"), [(">= 20.31", ["module.eks"]), (">= 20.31, < 21.0", [])])
def test_a_constraint_that_admits_a_major_version_with_other_arguments_is_named(project, constraint, entries):
    call = (
        'module "eks" {\n  source = "terraform-aws-modules/eks/aws"\n  version = "VERSION"\n  cluster_name = "shop"\n}'
    )
    start_change(project.write("main.tf", call.replace("VERSION", "~> 20.31")))
    report = project.write("main.tf", call.replace("VERSION", constraint)).check("--base", "main", "--changed-only")
    assert [entry["address"] for entry in report["unchecked"]] == entries
