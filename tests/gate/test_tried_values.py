"""A variable without a value takes the literals that the code names."""

import pytest
from support import AL2, AL2023, addon, cluster, group, template
from support.git import start_change

STAGE = 'variable "stage" {}'
CANARY = f'var.stage == "canary" ? "{AL2023}" : "{AL2}"'


def nodes(ami, name="general"):
    return group(name, ami=None, body=f"ami_type = {ami}")


def validated(name, condition):
    return f'variable "{name}" {{\n  validation {{\n    condition = {condition}\n    error_message = "No."\n  }}\n}}'


def hops(report):
    return {node["environment"]: node["hop_limit"] for node in report["nodes"]}


@pytest.mark.parametrize(
    "ami",
    [
        CANARY,
        f'lower(var.stage) != "canary" ? "{AL2}" : "{AL2023}"',
        f'contains(["canary"], var.stage) ? "{AL2023}" : "{AL2}"',
        f'startswith(var.stage, "canary") ? "{AL2023}" : "{AL2}"',
        f'lookup({{ canary = "{AL2023}" }}, var.stage, "{AL2}")',
        f'try({{ canary = "{AL2023}" }}[var.stage], "{AL2}")',
    ],
)
def test_each_literal_is_tried_and_one_other_value(project, ami):
    report = project.write("main.tf", STAGE, cluster(), nodes(ami), addon()).check()
    assert hops(report) == {None: 2, "canary": 1}
    assert report.finding("imds-workload-breaks")["confidence"] == "likely"
    assert 'var.stage has no value, so this was checked with "canary"' in report.says("imds-workload-breaks")


def test_no_other_value_is_tried_where_the_code_would_fail_with_it(project):
    project.write("main.tf", STAGE, cluster(), nodes(f'{{ dev = "{AL2}", prod = "{AL2023}" }}[var.stage]'))
    assert hops(project.check()) == {"dev": 2, "prod": 1}


def test_a_validation_lists_the_values(project):
    project.write("main.tf", validated("stage", 'contains(["live", "canary"], var.stage)'), cluster(), nodes(CANARY))
    assert hops(project.check()) == {"live": 2, "canary": 1}


def test_a_validation_of_the_form_leaves_other_values(project):
    project.write("main.tf", validated("stage", "length(var.stage) < 9"), cluster(), nodes(CANARY))
    assert hops(project.check()) == {None: 2, "canary": 1}


@pytest.mark.parametrize("ami", ["var.ami", f'var.ami == "{AL2}" ? null : var.ami', "upper(var.ami)"])
def test_a_variable_that_is_the_setting_is_not_tried(project, ami):
    project.write("main.tf", validated("ami", f'contains(["{AL2}", "{AL2023}"], var.ami)'), cluster(), nodes(ami))
    assert hops(project.check()) == {None: None}


def test_a_variable_that_decides_no_verdict_is_not_tried(project):
    body = 'node_group_name = "in-${var.stage}"\ninstance_types = [var.stage == "prod" ? "m5.large" : "t3.large"]'
    project.write("main.tf", STAGE, cluster(name="${var.stage}"), group(body=body))
    assert hops(project.check()) == {None: 1}


def test_a_variable_that_only_picks_a_size_is_not_tried(project):
    script = 'user_data = base64encode("--max-pods=${lookup({ small = 11, large = 58 }, var.stage, 17)}")'
    project.write("main.tf", STAGE, cluster(), group(template="nodes"), template(body=script, hops=2))
    assert hops(project.check()) == {None: 2}


def test_an_environment_takes_the_literal_of_its_own_name(project):
    project.write("main.tf", STAGE, 'variable "size" {}', cluster(), nodes(CANARY.replace("canary", "production")))
    project.write("dev.tfvars", "size = 1").write("prod.tfvars", "size = 2")
    assert hops(project.check()) == {"dev": 2, "prod": 1}


def test_other_literals_are_tried_in_each_environment(project):
    project.write("main.tf", STAGE, 'variable "size" {}', cluster(), nodes(CANARY))
    project.write("dev.tfvars", "size = 1").write("prod.tfvars", "size = 2")
    assert hops(project.check()) == {"dev": 2, "dev/canary": 1, "prod": 2, "prod/canary": 1}
    assert hops(project.check("--environment", "prod")) == {"prod": 2, "prod/canary": 1}


def test_the_combinations_are_bounded_and_what_is_left_is_named(project):
    names = [f"v{number}" for number in range(20)]
    blocks = (f'variable "{name}" {{}}\n' + nodes(CANARY.replace("stage", name), name) for name in names)
    report = project.write("main.tf", cluster(), *blocks).check()
    tried = {node["address"].partition(".")[2] for node in report["nodes"] if node["hop_limit"] == 1}
    named = {gap["address"].removeprefix("var.") for gap in report["unchecked"]}
    assert (len(hops(report)), tried | named) == (16, set(names))


def test_the_workloads_of_another_root_are_judged_in_each_case(project):
    project.write("eks/main.tf", STAGE, cluster(), nodes(CANARY))
    ebs = 'resource "aws_eks_addon" "ebs" {\n  cluster_name = "shop"\n  addon_name = "aws-ebs-csi-driver"\n%s\n}'
    project.write("addons/main.tf", STAGE, ebs % 'count = var.stage == "empty" ? 0 : 1')
    assert project.check().finding("imds-workload-breaks")["environment"] == "canary"


def test_a_root_that_only_adds_nodes_is_tried_too(project):
    project.write("eks/main.tf", cluster(), addon())
    project.write("nodes/main.tf", STAGE, nodes(CANARY).replace("aws_eks_cluster.main.name", '"shop"'))
    assert project.check().finding("imds-workload-breaks")["environment"] == "canary"


def test_the_cases_can_be_written_down(project):
    project.write("main.tf", STAGE, cluster(), nodes(CANARY), addon())
    entry = '[[roots]]\npath = "."\nenvironment = "%s"\nvariables = { stage = %s }'
    other = entry % ("", '{ other_than = ["canary"] }')
    report = project.write("hopcheck.toml", "version = 1", other, entry % ("canary", '"canary"')).check()
    assert hops(report) == {None: 2, "canary": 1}
    assert report.finding("imds-workload-breaks")["confidence"] == "certain"


def test_stated_variables_keep_their_type_and_a_misspelt_one_is_named(project):
    project.write(
        "main.tf", 'variable "on" {}', cluster(), group(template="nodes"), template(hops="var.on == true ? 3 : 2")
    )
    report = project.write(
        "hopcheck.toml", 'version = 1\n[[roots]]\npath = "."\nvariables = { on = true, no = 1 }'
    ).check()
    assert (hops(report), [gap["address"] for gap in report["unchecked"]]) == ({None: 3}, ["var.no"])


@pytest.mark.parametrize(
    ("before", "after", "broken"),
    [
        (f'"{AL2}"', CANARY, ["canary"]),
        (CANARY, f'"{AL2023}"', [None]),
        (CANARY, f'contains(["canary", "beta"], var.stage) ? "{AL2023}" : "{AL2}"', ["beta"]),
        (CANARY, f"({CANARY})", []),
        (CANARY, f'"{AL2}"', []),
    ],
)
def test_each_case_is_compared_with_itself(project, before, after, broken):
    start_change(project.write("main.tf", STAGE, cluster(), nodes(before), addon()))
    report = project.write("main.tf", STAGE, cluster(), nodes(after), addon()).check("--base", "HEAD", "--changed-only")
    assert [each["environment"] for each in report["findings"] if each["severity"] == "error"] == broken
    assert (report["unchecked"], report["checked"]["without_before"]) == ([], [])


DEFAULT_STAGE = 'variable "stage" {\n  default = "dev"\n}'
NO_CANARY = CANARY.replace(AL2023, AL2)


@pytest.mark.parametrize(
    ("after", "arguments", "expected"),
    [
        (nodes(CANARY), (), ["var.stage"]),
        (nodes(f'{{ dev = "{AL2}", canary = "{AL2023}" }}[var.stage]'), (), ["var.stage"]),
        (nodes(CANARY), ("--var", "stage=dev"), []),
        (nodes(NO_CANARY) + "# A comment.", (), []),
        (nodes(CANARY.replace(f'"{AL2}"', f'"{AL2023}"')), (), []),
    ],
    ids=["condition", "map", "value given", "other edit", "judged edit"],
)
def test_an_edit_that_the_default_hides_is_named(project, after, arguments, expected):
    start_change(project.write("main.tf", DEFAULT_STAGE, cluster(), nodes(NO_CANARY)))
    report = project.write("main.tf", DEFAULT_STAGE, cluster(), after).check("--base", "HEAD", *arguments)
    assert [entry["address"] for entry in report["unchecked"]] == expected
