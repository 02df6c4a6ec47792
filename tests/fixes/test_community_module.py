"""Fixes in calls of terraform-aws-modules/eks, which is never edited itself."""

import pytest
from support import AL2, AL2023, ebs_policy, template
from support.fixes import fix
from support.workloads import BREAKS

OFF = f'ami_type = "{AL2023}", use_custom_launch_template = false'
POLICY = ebs_policy("each.value.iam_role_name").replace("{", "{\n  for_each = module.eks.eks_managed_node_groups")


def community(version, groups, *more):
    addons, kubernetes = ("addons", "kubernetes_version") if version >= 21 else ("cluster_addons", "cluster_version")
    lines = ['source = "terraform-aws-modules/eks/aws"', f'version = "~> {version}.0"', f'{kubernetes} = "1.31"']
    lines += [f"{addons} = {{ aws-ebs-csi-driver = {{}} }}", f"eks_managed_node_groups = {groups}", *more]
    return 'module "eks" {\n' + "".join(f"  {line}\n" for line in lines) + "}\n" + POLICY


@pytest.mark.parametrize(
    ("version", "entry"),
    [
        (19, 'metadata_options = { http_tokens = "required" }'),
        (20, "use_custom_launch_template = false"),
        (21, "min_size = 1"),
    ],
)
@pytest.mark.parametrize("edited", ["main.tf", "locals.tf"])
def test_the_community_module_gets_its_own_argument(project, version, entry, edited):
    groups = f'{{\n    main = {{\n      ami_type = "{AL2023}"\n      {entry}\n    }}\n  }}'
    project.write("locals.tf", f"locals {{\n  groups = {groups}\n}}")
    changed = fix(project.write("main.tf", community(version, groups if edited == "main.tf" else "local.groups")))
    assert list(changed) == [edited]
    assert "http_put_response_hop_limit = 2" in changed[edited]


def test_turning_the_modules_template_on_names_the_security_group_that_goes(project):
    groups = f'{{\n    main = {{\n      ami_type = "{AL2023}"\n      use_custom_launch_template = false\n    }}\n  }}'
    costs = project.write("main.tf", community(20, groups)).check().finding(BREAKS)["fixes"][0]["costs"]
    assert any("attach_cluster_primary_security_group" in cost for cost in costs)


@pytest.mark.parametrize("version", [20, 21])
@pytest.mark.parametrize("more", ["", ", create_launch_template = false", ", disk_size = 50"])
def test_a_group_on_one_line_gets_its_own_settings(project, version, more):
    text = fix(project.write("main.tf", community(version, f"{{\n    main = {{ {OFF}{more} }}\n  }}")))["main.tf"]
    assert [word for word in ("false", "disk_size", "_defaults") if word in text] == []
    assert ("volume_size = 50" in text) == ("disk_size" in more)


def test_a_group_keeps_the_disk_size_that_overrides_the_shared_one(project):
    shared = f"eks_managed_node_group_defaults = {{ {OFF}, disk_size = 70 }}"
    text = fix(project.write("main.tf", community(20, "{\n    a = {}\n    b = { disk_size = 90 }\n  }", shared)))[
        "main.tf"
    ]
    assert ("volume_size = 70" in text, "volume_size = 90" in text) == (True, True)


def test_a_switch_that_comes_from_a_variable_is_set_there(project):
    call = community(20, f"{{ main = {{ {OFF.replace('false', 'var.own')} }} }}")
    project.write("main.tf", call).write("variables.tf", 'variable "own" {\n  default = false\n}')
    assert "default = true" in fix(project)["variables.tf"]


@pytest.mark.parametrize(("other", "start"), [(AL2023, "for name, group in var.groups"), (AL2, 'if name == "a"')])
def test_groups_from_a_typed_variable_get_the_options_through_merge(project, other, start):
    kind = "map(object({ ami_type = string, use_custom_launch_template = optional(bool, true) }))"
    second = f'ami_type = "{other}", use_custom_launch_template = {str(other == AL2023).lower()}'
    groups = f'{{ a = {{ ami_type = "{AL2023}" }}, b = {{ {second} }} }}'
    project.write("variables.tf", f'variable "groups" {{\n  type = {kind}\n  default = {groups}\n}}')
    [(name, text)] = fix(project.write("main.tf", community(21, "var.groups"))).items()
    assert (name, start in text) == ("main.tf", True)


def test_a_template_of_ones_own_is_edited_and_followed(project):
    entry = f'ami_type = "{AL2023}", create_launch_template = false, launch_template_id = aws_launch_template.nodes.id'
    text = fix(project.write("main.tf", template(), community(20, f"{{ main = {{ {entry} }} }}")))["main.tf"]
    assert "launch_template_version = aws_launch_template.nodes.latest_version" in text


@pytest.mark.parametrize(
    ("entry", "more", "named"),
    [
        ("metadata_http_put_response_hop_limit = 2", "", "metadata_http_put_response_hop_limit"),
        ("", "metadata_options = { http_put_response_hop_limit = 2 }", "in metadata_options"),
        (
            "",
            "eks_managed_node_group_defaults = { metadata_options = { http_put_response_hop_limit = 2 } }",
            "_defaults",
        ),
    ],
)
def test_a_hop_limit_that_version_21_does_not_apply_is_named(project, entry, more, named):
    assert named in project.write("main.tf", community(21, f"{{ main = {{ {entry} }} }}", more)).check().says(BREAKS)


@pytest.mark.parametrize(("entry", "is_named"), [('key_name = "old"', True), ("min_size = 1", False)])
def test_turning_the_modules_template_on_names_the_arguments_that_it_brings_into_effect(project, entry, is_named):
    told = project.write("main.tf", community(20, f"{{ main = {{ {OFF}, {entry} }} }}")).run("fix").stderr
    assert ("also applies key_name" in " ".join(told.split())) == is_named


def test_a_snippet_for_bottlerocket_sizes_the_data_volume(project):
    access = 'remote_access = { source_security_group_ids = ["sg-1"] }'
    groups = f"{{ main = {{ {OFF.replace(AL2023, 'BOTTLEROCKET_x86_64')}, disk_size = 50, {access} }} }}"
    project.write("main.tf", community(20, groups).replace("aws-ebs-csi-driver = {}", "").replace(POLICY, ""))
    assert 'device_name = "/dev/xvdb"' in project.run("fix", "--strategy", "close").stderr
