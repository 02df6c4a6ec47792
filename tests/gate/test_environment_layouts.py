"""Layouts of variable files that public repositories use."""

import pytest
from support import cluster, group, template

NODES = (cluster(), group(template="nodes"))
BY_VARIABLE = (*NODES, template(hops="var.hops"), 'variable "hops" {}')
BY_WORKSPACE = (*NODES, template(hops="var.settings[terraform.workspace].hops"), 'variable "settings" {}')


def hops(report):
    return {(node["root"], node["environment"]): node["hop_limit"] for node in report["nodes"]}


@pytest.mark.parametrize("key", ["prod", "production", "blue"])
def test_a_variable_file_may_hold_the_map_of_workspaces(project, key):
    project.write("main.tf", *BY_WORKSPACE)
    project.write("tfvars/dev.tfvars", "settings = { dev = { hops = 2 } }")
    project.write("tfvars/prod.tfvars", f"settings = {{ {key} = {{ hops = 3 }} }}")
    assert hops(project.check()) == {(".", "dev"): 2, (".", "prod"): 3}


def test_a_file_that_is_named_for_the_root_beside_it_is_no_other_roots(project):
    for root in ("live/terraform/nodes", "tests/terraform"):
        project.write(f"{root}/main.tf", *BY_VARIABLE)
    project.write("live/terraform/nodes.tfvars", "hops = 2")
    project.write("examples/tfvars/small.tfvars", "hops = 3")
    project.write("examples/tfvars/large.tfvars", "hops = 4")
    assert hops(project.check()) == {
        ("live/terraform/nodes", "nodes"): 2,
        ("tests/terraform", "small"): 3,
        ("tests/terraform", "large"): 4,
    }


def test_the_folder_that_holds_every_cluster_is_no_part_of_a_name(project):
    project.write("terraform/main.tf", *BY_VARIABLE)
    project.write("clusters/blue/cluster-variables.tfvars", "hops = 2")
    project.write("clusters/green/cluster-variables.tfvars", "hops = 3")
    assert hops(project.check()) == {("terraform", "blue"): 2, ("terraform", "green"): 3}


WITH_DEFAULT = (*NODES, template(hops="var.hops"), 'variable "hops" { default = 8 }')
FOR_OTHERS = "\ncidr = 1\nzones = 2"


@pytest.mark.parametrize(
    "name", ["eks/prod.tfvars", "eks/envs/prod.tfvars", "envs/prod.tfvars", "eks/.env/prod.tfvars"]
)
def test_a_stages_file_may_set_more_for_other_roots_than_for_this_one(project, name):
    project.write("eks/main.tf", *WITH_DEFAULT).write(name, "hops = 1" + FOR_OTHERS)
    assert hops(project.check()) == {("eks", None): 8, ("eks", "prod"): 1}


def test_one_file_among_those_that_fit_may_set_much_else(project):
    project.write("eks/main.tf", *BY_VARIABLE).write("envs/dev.tfvars", "hops = 2")
    project.write("envs/prod.tfvars", "hops = 1" + FOR_OTHERS)
    assert hops(project.check()) == {("eks", "dev"): 2, ("eks", "prod"): 1}


def test_a_region_alone_does_not_make_a_file_an_environment(project):
    project.write("eks/main.tf", *WITH_DEFAULT, 'variable "region" { default = "a" }')
    project.write("eks/state/dev.tfvars", 'region = "b"\nbucket = "c"\nkey = "d"')
    assert hops(project.write("envs/prod.tfvars", 'region = "b"' + FOR_OTHERS).check()) == {("eks", None): 8}


@pytest.mark.parametrize("name", ["envs/{}.tfvars", "envs/{}/terraform.tfvars"])
@pytest.mark.parametrize("content", ["hops = {", b"\0GITCRYPT\0\xff"])
def test_an_unreadable_file_among_those_beside_the_root_is_unchecked(project, name, content):
    project.write("eks/main.tf", *BY_VARIABLE).write(name.format("dev"), "hops = 2").write(name.format("prod"), content)
    project.write("elsewhere/notes.tfvars", content)
    assert [gap["address"] for gap in project.check()["unchecked"]] == [name.format("prod")]


@pytest.mark.parametrize("name", ["envs/{}.tfvars", "envs/{}/terraform.tfvars"])
def test_a_shared_file_that_every_other_would_override_is_an_environment(project, name):
    project.write("main.tf", *BY_VARIABLE).write(name.format("shared"), "hops = 1").write(
        name.format("prod"), "hops = 2"
    )
    assert hops(project.check()) == {(".", "shared"): 1, (".", "prod"): 2}


@pytest.mark.parametrize(
    "condition",
    [
        'startswith(terraform.workspace, "prod")',
        'can(regex("^prod.*", terraform.workspace))',
        'coalesce(null, terraform.workspace) == "prod"',
        'tofu.workspace == "prod"',
        'split("-", terraform.workspace)[0] == "prod"',
        'trimprefix(terraform.workspace, "shop-") == "prod"',
    ],
)
def test_a_workspace_may_be_tested_for_in_many_ways_and_at_any_depth(project, condition):
    project.write("main.tf", 'module "a" { source = "./a" }').write("a/main.tf", 'module "b" { source = "./b" }')
    project.write("a/b/main.tf", *NODES, template(hops=f"{condition} ? 1 : 2"))
    assert hops(project.check()) == {(".", None): 2, (".", "prod"): 1}


def test_a_root_with_values_of_its_own_is_judged_though_a_secret_is_set_nowhere(project):
    project.write("main.tf", *BY_VARIABLE, 'variable "token" {}').write("envs/dev.tfvars", "hops = 2")
    assert hops(project.check()) == {(".", "dev"): 2}
    assert hops(project.write("terraform.tfvars", "hops = 1").check()) == {(".", None): 1, (".", "dev"): 2}


def test_variable_files_may_lie_at_the_top_of_the_checkout(project):
    project.write("terraform/main.tf", *WITH_DEFAULT).write("prod.tfvars", "hops = 1")
    assert hops(project.check()) == {("terraform", None): 8, ("terraform", "prod"): 1}


def test_encrypted_files_beside_the_root_are_unchecked_though_none_can_be_read(project):
    project.write("eks/main.tf", *WITH_DEFAULT).write("envs/prod.tfvars", b"\0GITCRYPT\0\xff")
    assert [gap["address"] for gap in project.check()["unchecked"]] == ["envs/prod.tfvars"]


def test_each_stages_file_lies_beneath_those_of_its_regions(project):
    project.write("main.tf", *BY_VARIABLE, 'variable "region" {}')
    for stage, limit in (("dev", 2), ("prod", 3)):
        project.write(f"envs/{stage}/env.tfvars", f"hops = {limit}").write(
            f"envs/{stage}/eu/region.tfvars", "region = 1"
        )
    assert hops(project.check()) == {(".", "dev/eu"): 2, (".", "prod/eu"): 3}


@pytest.mark.parametrize(
    "flags",
    [
        ("--var-file ../settings/blue.tfvars", "--var-file ../settings/green.tfvars"),
        ("--var-file all.tfvars --workspace stage", "--var-file all.tfvars --workspace prod"),
    ],
)
def test_a_baseline_tells_apart_the_environments_that_flags_give(project, flags):
    project.write("main.tf", cluster(), group(), 'variable "region" {}')
    for name in ("../settings/blue.tfvars", "../settings/green.tfvars", "all.tfvars"):
        project.write(name, "region = 1")
    project.run("check", *flags[0].split(), "--write-baseline", "accepted.json")
    found = [project.check(*each.split(), "--baseline", "accepted.json").rules for each in flags]
    assert found == [[], ["imds-blocked-by-default"]]


def test_variable_files_may_lie_with_shared_declarations(project):
    project.write("live/eks/main.tf", *WITH_DEFAULT).write("variables/common.tf", 'variable "region" {}')
    project.write("variables/blue.tfvars", "hops = 1")
    assert hops(project.check()) == {("live/eks", None): 8, ("live/eks", "blue"): 1}


@pytest.mark.parametrize("name", ["global/retail.tfvars", "network/vars/retail.tfvars", "eks/retail.tfvars"])
def test_a_file_that_changes_the_nodes_counts_though_it_serves_another_root(project, name):
    project.write("network/main.tf", 'variable "cidr" {}\nvariable "zones" {}\nresource "aws_vpc" "main" {}')
    project.write("eks/main.tf", *WITH_DEFAULT).write(name, "hops = 1" + FOR_OTHERS)
    assert sorted(hops(project.check()).values()) == [1, 8]


@pytest.mark.parametrize("name", ["blue/prod.tfvars", "blue/envs/prod.tfvars"])
def test_a_root_keeps_the_files_whose_variables_it_declares(project, name):
    project.write("blue/main.tf", *BY_VARIABLE).write("green/main.tf", *WITH_DEFAULT).write(name, "hops = 1")
    assert hops(project.check()) == {("blue", "prod"): 1, ("green", None): 8}
