"""A block whose instances cannot be listed is judged through one placeholder."""

import pytest
from support import AL2023, addon, cluster, ebs_policy, group, template

OPEN = 'variable "open" {}'
BY_KEY = 'launch_template {\n  id = aws_launch_template.nodes[%s].id\n  version = "$Latest"\n}'


def eks(groups, version="21.0.0"):
    source = f'source = "terraform-aws-modules/eks/aws"\nversion = "{version}"'
    return f'module "eks" {{\n{source}\nname = "shop"\neks_managed_node_groups = {groups}\n}}'


def hops(limit):
    return f"{{ metadata_options = {{ http_put_response_hop_limit = {limit} }} }}"


@pytest.mark.parametrize("repeat", ["for_each = var.open", "count = length(var.open)", "count = var.open ? 1 : 0"])
def test_what_does_not_depend_on_the_key_is_judged(project, repeat):
    report = project.write("main.tf", cluster(), group(body=repeat), addon(), OPEN).check()
    assert report.finding("imds-workload-breaks")["confidence"] == "likely"
    assert "checked one sample instance" in report.says("imds-workload-breaks")
    assert (report.node["hop_limit"], report["unchecked"]) == (1, [])


@pytest.mark.parametrize(("repeat", "key"), [("for_each = var.open", "each.key"), ("count = var.open", "count.index")])
def test_a_placeholder_finds_the_placeholder_of_its_template(project, repeat, key):
    project.write("main.tf", cluster(), group(body=f"{repeat}\n{BY_KEY % key}"), template(body=repeat, hops=2), OPEN)
    assert project.check().node["hop_limit"] == 2


def test_a_template_that_may_not_exist_is_not_taken_for_granted(project):
    body = 'launch_template {\n  id = try(aws_launch_template.nodes[0].id, "lt-1")\n  version = "$Latest"\n}'
    project.write("main.tf", cluster(), group(body=body), template(body="count = var.open", hops=2), OPEN)
    assert project.check().node["hop_limit"] is None


def test_a_module_call_gets_a_placeholder(project):
    project.write("main.tf", 'module "eks" {\n  source = "./eks"\n  for_each = var.open\n}', OPEN)
    report = project.write("eks/main.tf", cluster(), group(), addon()).check()
    assert (report.rules, report["unchecked"]) == (["imds-workload-breaks"], [])


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        (f'{{ for zone in var.open : "in-${{zone}}" => {hops(3)} }}', [3]),
        (f"merge({{ main = {hops(2)} }}, var.open ? {{ spot = {hops(3)} }} : {{}})", [2, 3]),
        (f"var.open ? {{ blue = {hops(2)} }} : {{ green = {hops(3)} }}", [2, 3]),
        (f"{{ for name, each in {{ spot = {hops(3)} }} : name => each if var.open }}", [3]),
        (f"{{ for each in flatten([for a in [1] : [for zone in var.open : {hops(3)}]]) : var.open => each }}", [3]),
        (f"{{ for at, each in concat([{hops(2)}], var.open ? [{hops(3)}] : []) : at => each }}", [2, 3]),
        ("{ for name, each in var.open : name => each if false }", []),
    ],
)
def test_the_groups_that_a_modules_map_may_hold_are_judged(project, groups, limits):
    report = project.write("main.tf", eks(groups), OPEN).check()
    assert (sorted(report.hops.values()), report["unchecked"]) == (limits, [])


def test_a_map_that_may_hold_anything_stays_unchecked(project):
    report = project.write("main.tf", eks(f"merge(var.open, {{ main = {hops(2)} }})"), OPEN).check()
    assert set(report.hops.values()) == {2, None}
    assert [gap["may_hold_nodes"] for gap in report["unchecked"]] == [True]


def test_a_workload_that_may_be_installed_is_judged(project):
    report = project.write("main.tf", cluster(), group(), addon(body="count = var.open ? 1 : 0"), OPEN).check()
    assert (report.finding("imds-workload-breaks")["confidence"], report["unchecked"]) == ("likely", [])


def test_account_defaults_that_may_not_exist_excuse_nothing(project):
    defaults = (
        'resource "aws_ec2_instance_metadata_defaults" "a" {\n  count = var.open\n  http_put_response_hop_limit = 2\n}'
    )
    project.write("main.tf", cluster(), group(template="nodes"), template(), OPEN)
    without = project.check().node["hop_limit"]
    assert project.write("account.tf", defaults).check().node["hop_limit"] == without != 2


@pytest.mark.parametrize("repeat", ["for_each = var.open", "count = var.open"])
@pytest.mark.parametrize("repeated", ["group", "addon"])
def test_no_resource_is_declared_for_instances_that_cannot_be_listed(project, repeat, repeated):
    nodes = group(body=repeat if repeated == "group" else "")
    more = [ebs_policy(), addon()] if repeated == "group" else [addon(body=repeat)]
    fixes = project.write("main.tf", cluster(), nodes, *more, OPEN).check().finding("imds-workload-breaks")["fixes"]
    assert fixes[0]["patch"] is None
    assert "cannot be listed" in fixes[0]["no_patch_reason"]


def test_a_value_that_all_instances_share_is_patched(project):
    nodes = group(body="for_each = var.open", ami=AL2023, template="nodes")
    project.write("main.tf", cluster(), nodes, template(hops=1), addon(), ebs_policy(), OPEN)
    project.fix("--strategy", "launch-template")
    assert project.check().rules == []
