"""Modules, roots and Terragrunt units."""

import json

import pytest
from support import cluster, group, template

NODES = cluster() + group(template="nodes") + template(hops="var.hops") + 'variable "hops" {\n  default = 1\n}\n'
INSIDE = "aws_eks_node_group.general"
BLOCKED = "imds-blocked-by-default"


def call(name, source, *lines):
    return "\n".join([f'module "{name}" {{', f'  source = "{source}"', *(f"  {line}" for line in lines), "}\n"])


def test_instances_of_nested_modules_have_terraforms_addresses(project):
    project.write("modules/nodes/main.tf", NODES)
    project.write("modules/zone/main.tf", call("nodes", "../nodes", "count = 2", "hops = var.base + count.index"))
    project.write("modules/zone/variables.tf", 'variable "base" {}')
    project.write("main.tf", call("zone", "./modules/zone", "for_each = { a = 2, b = 5 }", "base = each.value"))
    assert project.check().hops == {
        f'module.zone["{zone}"].module.nodes[{index}].{INSIDE}': base + index
        for zone, base in (("a", 2), ("b", 5))
        for index in (0, 1)
    }


def test_a_modules_default_is_blamed_on_the_call_and_an_argument_is_a_choice(project):
    project.write("nodes/main.tf", NODES).write("main.tf", call("a", "./nodes", "hops = 1"), call("b", "./nodes"))
    finding = project.check().finding(BLOCKED)
    assert finding["address"] == f"module.b.{INSIDE}"
    assert (finding["location"]["file"], finding["location"]["line"]) == ("main.tf", 6)


def test_a_template_is_followed_through_a_modules_output(project):
    outputs = 'output "template" {\n  value = aws_launch_template.nodes\n}'
    project.write("template/main.tf", template(hops=3), outputs)
    uses = group(template="nodes").replace("aws_launch_template.nodes", "module.shared.template")
    assert project.write("main.tf", cluster(), call("shared", "./template"), uses).check().hops == {INSIDE: 3}


def test_a_downloaded_module_is_read_and_never_blamed(project):
    record = {"Key": "nodes", "Source": "registry.terraform.io/acme/eks-nodes/aws", "Dir": ".terraform/modules/nodes"}
    project.write("main.tf", call("nodes", "acme/eks-nodes/aws"))
    assert "terraform init" in project.check()["unchecked"][0]["reason"]
    project.write(".terraform/modules/modules.json", json.dumps({"Modules": [record]}))
    report = project.write(".terraform/modules/nodes/main.tf", NODES).check()
    assert (report["unchecked"], report.finding(BLOCKED)["location"]["file"]) == ([], "main.tf")


def test_an_unknown_for_each_that_decides_the_settings_is_unchecked(project):
    nodes = group(ami=None, body="for_each = var.groups\nami_type = each.value")
    project.write("main.tf", cluster(), nodes, 'variable "groups" {}')
    [gap] = project.check()["unchecked"]
    assert gap["address"] == INSIDE
    assert "var.groups" in gap["reason"]


def test_a_syntax_error_in_one_root_leaves_the_others_reported(project):
    project.write("good/main.tf", cluster(), group()).write("bad/main.tf", group(body="disk_size = = 1"))
    done = project.run("check", "--format", "json")
    assert (done.exit_code, [node["root"] for node in json.loads(done.stdout)["nodes"]]) == (2, ["good"])
    assert "bad/main.tf:5" in done.stdout + done.stderr


def test_a_cycle_of_locals_is_named(project):
    project.write("main.tf", cluster(), group(body="ami_type = local.a", ami=None))
    project.write("locals.tf", "locals {\n  a = local.b\n  b = local.a\n}")
    assert "local.a → local.b → local.a" in project.refusal()


def test_a_cycle_of_modules_is_named(project):
    project.write("a/main.tf", NODES, call("b", "../b")).write("b/main.tf", call("a", "../a"))
    assert "call each other in a cycle" in project.refusal()


def test_a_terragrunt_unit_takes_inputs_from_itself_and_its_include(project):
    project.write("modules/nodes/main.tf", NODES)
    project.write("live/root.hcl", "locals {\n  hops = 3\n}\ninputs = { hops = local.hops }")
    unit = 'include "root" {\n  path = find_in_parent_folders("root.hcl")\n}\n'
    unit += 'terraform {\n  source = "../../modules//nodes"\n}\n'
    project.write("live/a/terragrunt.hcl", unit).write("live/b/terragrunt.hcl", unit, "inputs = { hops = 4 }")
    dependent = 'dependency "a" {\n  config_path = "../a"\n}\ninputs = { hops = dependency.a.outputs.hops }'
    project.write("live/c/terragrunt.hcl", unit, dependent)
    found = [(node["root"], node["hop_limit"]) for node in project.check()["nodes"]]
    assert found == [("live/a", 3), ("live/b", 4), ("live/c", None)]


@pytest.mark.parametrize("path", ["../secret.txt", "link.txt"])
def test_a_file_outside_the_repository_is_not_read(project, path):
    (project.path.parent / "secret.txt").write_text("7")
    (project.path / "link.txt").symlink_to("../secret.txt")
    project.write("main.tf", NODES.replace("var.hops", f'file("{path}")'))
    assert project.check().node["hop_limit"] is None


def test_a_name_declared_twice_is_a_fault_only_where_a_verdict_needs_it(project):
    bucket = 'resource "aws_s3_bucket" "logs" {}\nmodule "roles" {\n  source = "acme/roles/aws"\n}'
    project.write("a.tf", cluster(), group(), bucket).write("b.tf", bucket)
    assert project.check().hops == {"aws_eks_node_group.general": 1}
    assert (
        "b.tf:1: resource aws_eks_node_group.general is already declared at a.tf"
        in project.write("b.tf", group()).refusal()
    )


@pytest.mark.parametrize("first", ["./network", "example/network/aws"])
def test_a_call_with_nodes_is_not_hidden_by_an_earlier_one_of_its_name(project, first):
    project.write("network/main.tf", 'resource "aws_vpc" "main" {}').write("nodes/main.tf", cluster(), group())
    project.write("a.tf", f'module "eks" {{ source = "{first}" }}').write("b.tf", 'module "eks" { source = "./nodes" }')
    assert "b.tf:1: module eks is already declared at a.tf:1" in project.refusal()
