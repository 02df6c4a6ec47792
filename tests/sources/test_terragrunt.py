"""Terragrunt as it runs. Where `terragrunt` and `terraform` are on PATH, they confirm each expected value."""

import json
import os
import subprocess

import pytest
from support import AL2023, addon, cluster, group, template
from support.git import start_change
from support.terragrunt import CASES, HOPS, NODES, SOURCE, generate, include, lay_out, stack, unit


def hops(report):
    return {node["root"]: node["hop_limit"] for node in report["nodes"]}


@pytest.mark.parametrize("name", CASES)
def test_a_variable_gets_the_value_that_terragrunt_gives_it(project, name):
    files, expected = CASES[name]
    report = lay_out(project, files).check("--terragrunt-env", "HOPS=9")
    assert (hops(report), report["unchecked"]) == (expected, [])


@pytest.mark.needs("terragrunt", "terraform")
@pytest.mark.parametrize("name", CASES)
def test_real_terragrunt_agrees(project, name):
    files, expected = CASES[name]
    lay_out(project, files, module=HOPS)  # without resources no provider is needed
    subprocess.run(["git", "init", "-q"], check=True)
    plans = project.path.parent / "plans"
    command = ["terragrunt", "run", "--all", "--non-interactive", "--tf-path", "terraform", "--json-out-dir", plans]
    environment = os.environ | {"HOPS": "9", "CHECKPOINT_DISABLE": "1"}
    subprocess.run([*command, "--", "plan"], cwd=project.path / "live", env=environment, check=True)
    found = {
        ("live" / path.parent.relative_to(plans)).as_posix(): json.loads(path.read_bytes())["variables"]["hops"][
            "value"
        ]
        for path in plans.rglob("tfplan.json")
    }
    assert {root: int(value) for root, value in found.items()} == expected


OPEN = {
    "mock outputs": unit(
        'dependency "a" {\n  config_path = "../b"\n  mock_outputs = { hops = 2 }\n}',
        "inputs = { hops = try(dependency.a.outputs.hops, 2) }",
    ),
    "a missing include": unit(include("gone.hcl")),
    "a missing file": unit('inputs = { hops = yamldecode(file("gone.yaml")).hops }'),
    "inputs that are unknown": unit('inputs = yamldecode(sops_decrypt_file("a.yaml"))'),
    "a path that is unknown": unit('inputs = read_terragrunt_config(get_env("FILE"), { inputs = {} }).inputs'),
    "the real environment": unit('inputs = { hops = get_env("HOPS") }'),
    "values without a stack": unit("inputs = { hops = try(values.hops, 2) }"),
    "a missing variable file": unit(arguments='required_var_files = ["gone.tfvars"]'),
    "an unknown variable file": unit(arguments='optional_var_files = ["${get_env("STAGE")}.tfvars"]'),
    "an unknown argument": unit(arguments='arguments = ["-var=hops=${get_env("HOPS")}"]'),
    "unknown environment variables": unit(arguments='env_vars = jsondecode(run_cmd("settings"))'),
    "a generated unknown": unit(generate("a.auto.tfvars", "hops = ${dependency.a.outputs.hops}")),
    "a generated unknown string": unit(generate("a.auto.tfvars", 'hops = "${run_cmd("hops")}"')),
    "a generated unknown file": unit(generate("a.auto.tfvars", '${run_cmd("hops")}')),
}


@pytest.mark.parametrize("name", OPEN)
def test_what_cannot_be_read_is_unknown_and_never_the_default(project, name):
    report = lay_out(project, {"live/a/terragrunt.hcl": OPEN[name]}).check(env={"HOPS": "2"})
    assert hops(report) == {"live/a": None}


def test_an_unknown_piece_of_a_generated_file_hides_only_itself(project):
    contents = 'name = "${dependency.a.outputs.name}"\nhops = 5'
    report = lay_out(project, {"live/a/terragrunt.hcl": unit(generate("a.auto.tfvars", contents))}).check()
    assert hops(report) == {"live/a": 5}


def test_the_units_files_are_laid_over_the_modules(project):
    files = {"live/a/terragrunt.hcl": unit(), "live/a/more.tf": group("more"), "live/a/old.tf": "# emptied"}
    report = lay_out(project, files | {"module/old.tf": group("old")}).check()
    assert report.hops == {"aws_eks_node_group.general": 8, "aws_eks_node_group.more": 1}


def test_a_file_beside_a_unit_of_a_registry_module_is_the_users_own(project):
    source = 'terraform {\n  source = "tfr:///terraform-aws-modules/eks/aws?version=21.0.0"\n}'
    own = group(template="own").replace("aws_eks_cluster.main.name", "var.name") + template("own", hops=1)
    node = project.write("terragrunt.hcl", source, 'inputs = { name = "a" }').write("main.tf", own).check().node
    assert (node["hop_limit"], node["origin"]) == (1, "chosen")


def test_a_generated_group_is_blamed_and_patched_in_its_heredoc(project):
    text = unit(generate("more.tf", group("more", template="more") + template("more")))
    report = lay_out(project, {"live/a/terragrunt.hcl": text}).check()
    assert report.finding("imds-blocked-by-default")["location"]["file"] == "live/a/terragrunt.hcl"
    assert b"hop_limit = 2" in project.fix("--strategy", "launch-template")["live/a/terragrunt.hcl"]


def test_a_generated_stack_is_not_counted_twice_and_may_be_named(project):
    files, expected = CASES["stack values"]
    stale = {"terragrunt.hcl": files["units/eks/terragrunt.hcl"], "terragrunt.values.hcl": "hops = 1"}
    for folder in ("live/.terragrunt-stack/a", "live/b"):
        files = files | {f"{folder}/{name}": text for name, text in stale.items()}
    assert hops(lay_out(project, files).check()) == expected
    assert hops(project.check("live/.terragrunt-stack/a")) == {"live/.terragrunt-stack/a": 3}
    assert hops(project.check("live/terragrunt.stack.hcl")) == expected


def test_a_remote_unit_of_a_stack_is_unchecked_until_it_is_generated(project):
    text = stack("unit", "eks", "git::https://git.example/catalog.git//units/eks", "values = { hops = 3 }")
    [gap] = lay_out(project, {"live/terragrunt.stack.hcl": text}).check("live")["unchecked"]
    assert (gap["address"], "terragrunt stack generate" in gap["reason"]) == ("unit.eks", True)
    project.write("live/.terragrunt-stack/eks/terragrunt.hcl", unit("inputs = values"))
    assert hops(project.check("live")) == {"live/.terragrunt-stack/eks": 3}


def test_an_environment_variable_that_the_source_needs_is_named(project):
    lay_out(project, {"live/a/terragrunt.hcl": unit().replace(SOURCE, '../../${get_env("WHICH")}')})
    [gap] = project.check("live")["unchecked"]
    assert gap["reason"].endswith("WHICH has no value (pass --terragrunt-env WHICH=…)")
    assert hops(project.check("live", "--terragrunt-env", "WHICH=module")) == {"live/a": 8}


@pytest.mark.parametrize(
    ("module", "inputs", "may_hold_nodes"),
    [("platform", f'image = "{AL2023}"', [True]), ("platform", "", [False]), ("vpc", "", [])],
)
def test_a_unit_whose_module_is_not_in_sight_is_never_dropped(project, module, inputs, may_hold_nodes):
    text = unit(f"inputs = {{ {inputs} }}").replace(SOURCE, f"git::https://git.example/tf.git//{module}")
    report = project.write("live/a/terragrunt.hcl", text).check()
    assert [gap["may_hold_nodes"] for gap in report["unchecked"]] == may_hold_nodes
    assert ["may hold nodes" in gap["reason"] for gap in report["unchecked"]] == may_hold_nodes
    assert report["checked"]["roots"] == ["live/a"]


def test_a_folder_of_plans_is_joined_unit_by_unit(project):
    project.copy("al2023-ebs-csi")
    plan = project.files().pop("plan.json")
    (project.path / "plan.json").unlink()
    (project.path / "module").mkdir()
    for path in project.path.glob("*.tf"):
        path.rename(project.path / "module" / path.name)
    lay_out(project, {"units/eks/terragrunt.hcl": unit()}, module="")
    project.write("live/terragrunt.stack.hcl", stack("unit", "c", "../units/eks"))
    for name in ("a", "b"):
        project.write(f"live/{name}/terragrunt.hcl", unit())
    for name in ("a", "b", ".terragrunt-stack/c"):
        project.write(f"plans/{name}/tfplan.json", plan)
    roots = {"live/a", "live/b", "live/.terragrunt-stack/c"}
    for arguments in (["plans"], ["plans", "--source", "live"], ["plans", "live"]):
        report = project.check(*arguments)
        assert {(node["root"], node["location"]["file"][:7]) for node in report["nodes"]} == {
            (root, "module/") for root in roots
        }
        assert len(report["checked"]["plans"]) == 3
    assert project.check("plans/a/tfplan.json", "--source", "live")["checked"]["roots"] == ["live/a"]


def test_a_plan_without_a_unit_is_checked_alone(project):
    plan = project.copy("al2023-ebs-csi", source=False).files()["plan.json"]
    project.write("plans/gone/tfplan.json", plan).write("main.tf", NODES, cluster())
    assert project.check("plans")["checked"]["roots"] == ["plans/gone/tfplan.json"]


def test_a_file_that_others_include_is_a_unit_only_if_it_runs_something_of_its_own(project):
    child = include("terragrunt.hcl")
    lay_out(project, {"live/terragrunt.hcl": unit(), "live/a/terragrunt.hcl": child})
    assert hops(project.check()) == {"live/a": 8}
    assert hops(project.write("live/more.tf", "locals {}").check()) == {"live": 8, "live/a": 8}


def test_a_unit_may_be_written_in_json(project):
    arguments = {"own": {"commands": ["plan"], "arguments": ["-var=hops=3"]}}
    text = json.dumps({"terraform": {"source": SOURCE, "extra_arguments": arguments}, "inputs": {"hops": 2}})
    assert hops(lay_out(project, {"live/a/terragrunt.hcl.json": text}).check()) == {"live/a": 3}


@pytest.mark.parametrize(
    ("files", "changed"),
    [
        (
            {
                "units/eks/terragrunt.hcl": unit("inputs = { hops = values.hops }"),
                "live/terragrunt.stack.hcl": stack("unit", "a", "../units/eks", "values = { hops = 1 }"),
            },
            "live/terragrunt.stack.hcl",
        ),
        (
            {
                "live/a/terragrunt.hcl": unit(
                    include("root.hcl", "expose = true"), "inputs = { hops = include.root.locals.hops }"
                ),
                "live/root.hcl": "locals {\n  hops = 1\n}",
            },
            "live/root.hcl",
        ),
        (
            {
                "live/a/terragrunt.hcl": unit('inputs = read_terragrunt_config("../env.hcl").inputs'),
                "live/env.hcl": "inputs = { hops = 1 }",
            },
            "live/env.hcl",
        ),
        (
            {
                "live/a/terragrunt.hcl": unit(arguments='required_var_files = ["a.tfvars"]'),
                "live/a/a.tfvars": "hops = 1",
            },
            "live/a/a.tfvars",
        ),
    ],
)
def test_a_patch_changes_the_value_where_it_is_written(project, files, changed):
    before = lay_out(project, files, NODES + addon()).files()
    after = project.fix("--strategy", "launch-template")
    assert [name for name in after if after[name] != before[name]] == [changed]


def test_a_stacks_units_are_compared_with_the_base_by_name(project):
    def write_stack(**hops):
        units = (stack("unit", name, "../units/eks", f"values = {{ hops = {n} }}") for name, n in hops.items())
        project.write("live/terragrunt.stack.hcl", *units)

    project.write("module/main.tf", NODES).write("units/eks/terragrunt.hcl", unit("inputs = values"))
    write_stack(a=2, b=3)
    start_change(project)
    write_stack(new=2, b=4, a=2)
    before = [node["before"] and node["before"]["hop_limit"] for node in project.check("--base", "main")["nodes"]]
    assert before == [2, 3, None]


@pytest.mark.parametrize(
    ("files", "address"),
    [
        ({"live/terragrunt.stack.hcl": 'include "more" {\n  path = "../more.hcl"\n}'}, "include.more"),
        ({"live/terragrunt.stack.hcl": stack("unit", "a", "../catalog", "autoinclude {}")}, "autoinclude"),
        ({"live/a/terragrunt.hcl": unit(), "live/a/terragrunt.autoinclude.hcl": "inputs = {}"}, "autoinclude"),
    ],
)
def test_what_a_stack_includes_is_unchecked(project, files, address):
    report = lay_out(project, {"catalog/terragrunt.hcl": unit(), **files}).check("live")
    assert [(gap["address"], gap["may_hold_nodes"]) for gap in report["unchecked"]] == [(address, True)]
    assert not any(hops(report).values())


def test_the_keys_within_a_units_inputs_tell_of_nodes(project):
    text = 'terraform {\n  source = "git::https://git.example/tf.git//core"\n}\ninputs = { a = { node_groups = {} } }'
    assert [gap["may_hold_nodes"] for gap in project.write("a/terragrunt.hcl", text).check()["unchecked"]] == [True]


def test_an_included_file_finds_its_own_parent(project):
    parent = "include {\n  path = find_in_parent_folders()\n}"
    project.write("terragrunt.hcl", "inputs = { hops = 3 }").write("a/terragrunt.hcl", parent)
    project.write("a/b/terragrunt.hcl", parent).write("a/b/main.tf", NODES)
    assert project.check().node["hop_limit"] == 3
