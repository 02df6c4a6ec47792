"""Terraform Stacks: components are judged with their inputs, in each deployment."""

import pytest
from support import AL2, AL2023, addon, cluster, ebs_policy, group, template
from support.git import start_change

NODES = cluster() + group(template="nodes") + template(hops="var.hops") + 'variable "hops" {\n  default = 8\n}\n'
VARIABLE = 'variable "hops" {\n  type = number\n  default = 5\n}'


def component(inputs="{ hops = var.hops }", *lines, name="eks", source="./eks"):
    return "\n".join([f'component "{name}" {{', f'source = "{source}"', f"inputs = {inputs}", *lines, "}"])


def deployment(name, inputs="{}", *lines):
    return "\n".join([f'deployment "{name}" {{', f"inputs = {inputs}", *lines, "}"])


def lay_out(project, components, *deployments, suffix="tfcomponent"):
    project.write("eks/main.tf", NODES).write(f"main.{suffix}.hcl", VARIABLE, components)
    return project.write("main.tfdeploy.hcl", *deployments) if deployments else project


def hops(report):
    return [(node["environment"], node["hop_limit"]) for node in report["nodes"]]


@pytest.mark.parametrize("suffix", ["tfcomponent", "tfstack"])
def test_each_deployment_is_an_environment(project, suffix):
    deployments = [
        "locals {\n  shared = { hops = 3 }\n}",
        deployment("dev"),
        deployment("old", "{}", "destroy = true"),
        deployment("prod", "merge(local.shared, { token = identity_token.aws.jwt })"),
    ]
    report = lay_out(project, component(), *deployments, suffix=suffix).check()
    assert hops(report) == [("dev", 5), ("prod", 3)]
    assert report["unchecked"] == []
    assert hops(project.check("main.tfdeploy.hcl", "--environment", "prod")) == [("prod", 3)]


@pytest.mark.parametrize(
    ("written", "given", "expected"),
    [
        (component("{}"), "{}", [8]),
        (component("merge({}, { hops = 2 })"), "{}", [2]),
        (component("{ hops = each.value }", "for_each = { a = 2, b = 3 }"), "{}", [2, 3]),
        (
            component("{ hops = component.rules.hops }") + "\n" + component("{}", name="rules", source="./rules"),
            "{}",
            [4],
        ),
        (component(), "{ hops = store.varset.nodes.hops }", [None]),
        (component(), "upstream_input.network.inputs", [None]),
        (component("stack.shared.settings"), "{}", [None]),
    ],
)
def test_inputs_are_evaluated_and_an_unknown_is_never_the_default(project, written, given, expected):
    project.write("rules/main.tf", 'output "hops" {\n  value = 4\n}')
    assert hops(lay_out(project, written, deployment("prod", given)).check()) == [("prod", each) for each in expected]


def test_a_variable_file_is_no_environment_of_a_stack(project):
    lay_out(project, component(source="./"), deployment("prod", "{ hops = 2 }")).write("main.tf", NODES)
    report = project.write("dev.tfvars", "hops = 1").check("main.tfcomponent.hcl")
    assert hops(report) == [("prod", 2)]


@pytest.mark.parametrize(
    ("name", "text", "address"),
    [
        ("a.tfcomponent.hcl", component("{}", source="app.terraform.io/acme/eks/aws"), "module.eks"),
        ("a.tfcomponent.hcl", 'stack "base" {\n  source = "acme/base"\n}', "stack.base"),
        ("a.tfcomponent.json", "{}", "a.tfcomponent.json"),
    ],
)
def test_what_cannot_be_read_is_unchecked(project, name, text, address):
    (entry,) = project.write(name, text).check()["unchecked"]
    assert (entry["address"], entry["may_hold_nodes"]) == (address, True)


def test_a_broken_deployment_file_stops_the_check(project):
    lay_out(project, component(), 'deployment "prod" {')
    assert "main.tfdeploy.hcl" in project.refusal()


def test_a_change_of_a_deployments_input_is_compared_with_the_base(project):
    nodes = cluster() + group(ami="${var.image}") + addon() + 'variable "image" {}'
    project.write("stack/eks/main.tf", nodes)
    project.write("stack/a.tfcomponent.hcl", 'variable "image" {}', component("{ image = var.image }"))
    dev = deployment("dev", f'{{ image = "{AL2023}" }}')
    start_change(project.write("stack/a.tfdeploy.hcl", dev, deployment("prod", f'{{ image = "{AL2}" }}')))
    project.write("stack/a.tfdeploy.hcl", dev, deployment("prod", f'{{ image = "{AL2023}" }}'))
    report = project.check("--base", "main", "--changed-only")
    assert report.finding("imds-workload-breaks")["environment"] == "prod"
    assert report["checked"]["without_before"] == []


def test_a_patch_sets_the_components_input(project):
    lay_out(project, component("{\n  hops = 1\n}"), deployment("prod")).write("eks/b.tf", addon(), ebs_policy())
    assert b"hops = 2" in project.fix("--strategy", "launch-template")["main.tfcomponent.hcl"]


def test_no_patch_puts_a_resource_among_the_components(project):
    inputs = '{\nname = "shop"\naddons = { aws-ebs-csi-driver = {} }\neks_managed_node_groups = { a = {} }\n}'
    project.write("a.tfcomponent.hcl", component(inputs, 'version = "21.19.0"', source="terraform-aws-modules/eks/aws"))
    assert "imds-workload-breaks" in project.check().rules
    assert "+resource" not in project.run("fix", "--strategy", "identity").stdout
