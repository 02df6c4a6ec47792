"""Values that cannot be read, keys that are unknown, and blocks that are switched off."""

import pytest
from support import cluster, group, template

MISSING = 'yamldecode(file("gone.yaml"))'


def eks(*lines):
    head = 'module "eks" {\n  source  = "terraform-aws-modules/eks/aws"\n  version = "21.0.0"\n  name = "shop"\n'
    return head + "".join(f"  {line}\n" for line in lines) + "}\n"


def nodes(hops):
    return cluster() + group(template="nodes") + template(hops=hops)


def gaps(report):
    return {gap["address"]: gap["reason"] for gap in report["unchecked"]}


@pytest.mark.parametrize(
    "text",
    [
        nodes("try(local.a.hops, 2)") + f"locals {{\n  a = {MISSING}\n}}",
        nodes("try(local.a.hops, 2)") + f"locals {{\n  a = {{ hops = {MISSING} }}\n}}",
        nodes("try(var.a, 2)") + 'variable "a" {\n  type = number\n  default = "many"\n}',
        nodes('try(yamldecode(file("locked.yaml")).hops, 2)'),
        eks(f"eks_managed_node_groups = {{ a = {{ metadata_options = {MISSING} }} }}"),
    ],
)
def test_try_does_not_put_a_default_in_place_of_what_could_not_be_read(project, text):
    project.write("locked.yaml", b"\0GITCRYPT\0\xfe\x01")
    assert project.write("main.tf", text).check().node["hop_limit"] is None


def test_try_still_catches_its_own_errors(project):
    assert project.write("main.tf", nodes(f"try({MISSING}.hops, 2)")).check().node["hop_limit"] == 2


def test_groups_whose_keys_alone_are_unknown_keep_their_templates(project):
    groups = 'locals {\n  groups = { "${var.name}-a" = 2, (var.name) = 3, (var.other) = 4 }\n}'
    paired = group(body="for_each = local.groups", template="nodes[each.key]")
    project.write("main.tf", cluster(), groups, paired, template(body="for_each = local.groups", hops="each.value"))
    report = project.write("variables.tf", 'variable "name" {}', 'variable "other" {}').check()
    assert (sorted(report.hops.values()), report["unchecked"]) == ([2, 3, 4], [])
    assert report.hops['aws_eks_node_group.general["?-a"]'] == 2


@pytest.mark.parametrize(
    "groups", ['{ "${var.name}-a" = {} }', "provider::deepmerge::mergo({ a = { min_size = 1 } }, { a = {} })"]
)
def test_such_a_group_can_be_patched(project, groups):
    call = eks(f"eks_managed_node_groups = {groups}", "addons = { aws-ebs-csi-driver = {} }")
    project.write("main.tf", call, 'variable "name" {}').fix("--strategy", "launch-template")
    assert project.check().node["hop_limit"] == 2


@pytest.mark.parametrize(("enabled", "count", "listed"), [("true", 1, 0), ("false", 0, 0), ("var.on", 1, 0)])
def test_opentofus_enabled(project, enabled, count, listed):
    project.write("main.tf", cluster(), group(body=f"lifecycle {{\n  enabled = {enabled}\n}}"), 'variable "on" {}')
    report = project.check()
    assert (len(report["nodes"]), len(report["unchecked"])) == (count, listed)


@pytest.mark.parametrize(
    ("arguments", "hops"),
    [
        ("{ a = { hops = 2, b = 1 } }, null, { a = { b = 5 } }", 2),
        ("{ a = { hops = 2 } }, { a = { hops = 3 } }", 3),
        ('{ a = { hops = 2 } }, { a = { hops = 3 } }, "no_override"', 2),
        ('{ a = { hops = 2 } }, { a = { hops = null } }, "no_null_override"', 2),
        ("var.open, { a = { hops = 3 } }", 3),
        ("{ a = { hops = 2 } }, var.open", None),
    ],
)
def test_mergo(project, arguments, hops):
    project.write("main.tf", nodes(f"provider::deepmerge::mergo({arguments}).a.hops"), 'variable "open" {}')
    assert project.check().node["hop_limit"] == hops


@pytest.mark.parametrize(("option", "length"), [("replace", 2), ("append", 4), ("union", 3)])
def test_mergo_of_lists(project, option, length):
    merged = f'provider::deepmerge::mergo({{ a = [1, 2] }}, {{ a = [2, 3] }}, "{option}")'
    assert project.write("main.tf", nodes(f"length({merged}.a)")).check().node["hop_limit"] == length


@pytest.mark.parametrize(
    ("text", "address"),
    [
        (group(body="count = var.on ? 1 : 0"), "aws_eks_node_group.general"),
        (
            group(body="count = local.on ? 1 : 0") + "locals {\n  on = var.yes && var.on\n}",
            "aws_eks_node_group.general",
        ),
        (eks("create = var.on", "eks_managed_node_groups = { a = {} }"), "module.eks"),
        (eks("eks_managed_node_groups = { a = { create = var.on }, b = { create = var.yes } }"), "module.eks"),
        (eks("create = var.yes", "eks_managed_node_groups = var.on ? { a = {} } : {}"), "module.eks"),
    ],
)
def test_nodes_that_a_variable_switches_off_are_mentioned_with_it(project, text, address):
    variables = 'variable "on" {\n  default = false\n}\nvariable "yes" {\n  default = true\n}'
    project.write("main.tf", cluster(), text, variables)
    [gap] = project.check("--fail-on-unchecked")["unchecked"]
    assert (gap["address"], gap["reason"].partition(" switches off")[0]) == (address, "var.on")
    assert project.check("--var", "on=true")["unchecked"] == []


def test_of_the_manifests_that_are_switched_off_only_node_classes_are_mentioned(project):
    for kind in ("EC2NodeClass", "Deployment"):
        body = f'  count = var.{kind} ? 1 : 0\n  yaml_body = "kind: {kind}"'
        variable = f'variable "{kind}" {{\n  default = false\n}}'
        project.write(f"{kind}.tf", f'resource "kubectl_manifest" "{kind}" {{\n{body}\n}}', variable)
    assert list(gaps(project.check())) == ["kubectl_manifest.EC2NodeClass"]


def test_a_scaling_group_that_has_nothing_to_do_with_kubernetes_is_not_mentioned(project):
    project.write("main.tf", 'resource "aws_autoscaling_group" "web" {\n  count = var.n\n}', 'variable "n" {}')
    assert project.check()["unchecked"] == project.check("--var", "n=0")["unchecked"] == []


def test_the_instances_of_a_module_give_one_entry_for_one_cause(project):
    project.write("main.tf", 'module "a" {\n  source = "./a"\n  count = 3\n}')
    nodes_by_key = group(ami=None, body="for_each = data.aws_subnets.a.ids\nami_type = each.value")
    project.write("a/main.tf", cluster(), nodes_by_key, 'data "aws_subnets" "a" {}')
    assert list(gaps(project.check())) == ["module.a.aws_eks_node_group.general"]


@pytest.mark.parametrize(
    ("name", "body", "listed"),
    [
        ("crds", "each.value", []),
        ("things", '"kind: Namespace"', []),
        ("things", "each.value", [False]),
        ("node_classes", "each.value", [True]),
    ],
)
def test_manifests_that_plainly_hold_nothing_are_left_out(project, name, body, listed):
    manifests = f'resource "kubectl_manifest" "{name}" {{\n  for_each = var.a\n  yaml_body = {body}\n}}'
    report = project.write("main.tf", manifests, 'variable "a" {}').check()
    assert [gap["may_hold_nodes"] for gap in report["unchecked"]] == listed
