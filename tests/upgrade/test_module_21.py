"""`hopcheck fix --strategy eks-module-21`. scripts/prove_upgrade.py plans some of the same patches with Terraform."""

import json
import re
from textwrap import indent

import pytest

from checker.engine.request import Request
from checker.engine.run import analyse
from checker.fixes.module_21.calls import uses_in

UPGRADE = ("--strategy", "eks-module-21")
AL2023 = 'ami_type = "AL2023_x86_64_STANDARD"'
OLD_OPTIONS = {"http_endpoint": "enabled", "http_tokens": "required", "http_put_response_hop_limit": 2}
OLD_DEFAULTS = {"enable_monitoring": True, "use_latest_ami_release_version": False, "metadata_options": OLD_OPTIONS}
POLICY = "AmazonEKSVPCResourceController"


def call(*body, name="eks", version="20.37.2", folder=""):
    head = f'source  = "terraform-aws-modules/eks/aws{folder and "//modules/" + folder}"\nversion = "{version}"\n'
    lines = "\n".join((head, 'cluster_name = "shop"', *body))
    return f'module "{name}" {{\n{indent(lines, "  ")}\n}}\n'


def groups(*body, kind="eks"):
    return f"{kind}_managed_node_groups = {{\n  apps = {{\n{indent(chr(10).join(body), '    ')}\n  }}\n}}"


def provider(constraint="~> 5.95"):
    return f'terraform {{\n  required_providers {{\n    aws = {{ version = "{constraint}" }}\n  }}\n}}\n'


def passed(*paths, **options):
    """What each call is given."""
    graphs = analyse(Request(paths=list(paths) or ["."], **options)).graphs.values()
    return [use.arguments.plain() for graph in graphs for use in uses_in(graph.source)]


def upgraded(project, *arguments):
    done = project.run("fix", *UPGRADE, *arguments, "--write")
    assert (done.exit_code, "left " in done.stderr, "edited" in done.stderr) == (0, False, True), done.stderr
    return " ".join(done.stderr.split())


def refusal(project, *arguments):
    files = project.files()
    done = project.run("fix", *UPGRADE, *arguments, "--write")
    assert (done.exit_code, project.files()) == (0, files), done.stderr
    return " ".join(done.stderr.split())


def apps(kind="eks", **options):
    return passed(**options)[0][f"{kind}_managed_node_groups"]["apps"]


def state(ami_type):
    address = 'module.eks.module.eks_managed_node_group["apps"]'
    resource = {"address": f"{address}.aws_eks_node_group.this[0]", "mode": "managed", "index": 0, "name": "this"}
    resource |= {"type": "aws_eks_node_group", "values": {"cluster_name": "shop", "ami_type": ami_type}}
    modules = [{"address": "module.eks", "child_modules": [{"address": address, "resources": [resource]}]}]
    return json.dumps({"format_version": "1.0", "values": {"root_module": {"child_modules": modules}}})


def test_a_plain_call_moves_only_by_name_and_only_once(project):
    project.write("main.tf", provider(), call('cluster_version = "1.33" # for now', groups(AL2023)))
    assert project.run("fix").stdout == ""
    text = project.fix(*UPGRADE)["main.tf"].decode()
    assert 'version = "21.19.0"' in text and '"~> 6.28"' in text and '= "1.33" # for now' in text
    assert re.search(r"# Deleting this .*\n +enable_monitoring = true", text)
    assert f'from = module.eks.aws_iam_role_policy_attachment.this["{POLICY}"]' in text
    assert apps() == {"ami_type": "AL2023_x86_64_STANDARD", **OLD_DEFAULTS}
    assert (passed()[0]["name"], passed()[0]["kubernetes_version"]) == ("shop", "1.33")
    assert list(project.check().hops.values()) == [2]


GROUP = """{
  cluster_version = "1.32"
  platform        = "linux"
  remote_access   = {}
  taints          = [{ key = "a", effect = "NO_SCHEDULE" }]

  iam_role_policy_statements = [{ sid = "s", conditions = [{ test = "Bool", variable = "v", values = ["x"] }] }]
}"""
DEFAULTS = f'{{\n  {AL2023}\n  name = "unread"\n  max_size = 9\n}}'
SOURCES = {
    "written out": ("", f"{{\n  apps = {GROUP}\n}}"),
    "a local": (f"locals {{\n  groups = {{ apps = {GROUP} }}\n}}", "local.groups"),
    "a shared local": (f'locals {{\n  g = {{ apps = {GROUP} }}\n}}\noutput "o" {{ value = local.g }}', "local.g"),
    "a variable": (f'variable "groups" {{\n  default = {{ apps = {GROUP} }}\n}}', "var.groups"),
    "a loop": ("", f'{{\n  for name in ["apps"] : name => {GROUP}\n}}'),
    "a merge": (f"locals {{\n  common = {GROUP}\n}}", "merge({}, { apps = merge(local.common, { min_size = null }) })"),
    "a switch": ('variable "on" { default = true }', f"var.on ? {{\n  apps = {GROUP}\n}} : {{}}"),
    "an open switch": ('variable "on" { type = bool }', f"var.on ? {{\n  apps = {GROUP}\n}} : {{}}"),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("defaults", [DEFAULTS, "local.defaults"], ids=["defaults written out", "defaults in a local"])
def test_groups_mean_the_same_wherever_they_come_from(project, source, defaults):
    beside, written = SOURCES[source]
    inputs = f"eks_managed_node_group_defaults = {defaults}", f"eks_managed_node_groups = {written}"
    project.write("main.tf", beside, f"locals {{\n  defaults = {DEFAULTS}\n}}", call(*inputs))
    upgraded(project)
    group = {
        key: value
        for key, value in apps(variables={"on": "true"} if "switch" in source else {}).items()
        if value is not None
    }
    assert list(group.pop("taints").values()) == [{"key": "a", "effect": "NO_SCHEDULE"}]
    assert group == {
        **OLD_DEFAULTS,
        "ami_type": "AL2023_x86_64_STANDARD",
        "max_size": 9,
        "kubernetes_version": "1.32",
        "iam_role_policy_statements": [{"sid": "s", "condition": [{"test": "Bool", "variable": "v", "values": ["x"]}]}],
    }
    assert beside in project.read("main.tf") or source == "a local"


def test_a_branch_that_is_switched_off_is_converted_too(project):
    written = f'var.on ? {{ apps = {{ {AL2023}, cluster_version = "1.32" }} }} : {{}}'
    project.write("main.tf", 'variable "on" { default = false }', call(f"eks_managed_node_groups = {written}"))
    upgraded(project)
    assert apps(variables={"on": "true"})["kubernetes_version"] == "1.32"


def test_comments_heredocs_and_line_ends_survive(project):
    script = "pre_bootstrap_user_data = <<EOT\n  echo one\nEOT"
    inner = f'  # Loose.\n\n  # Old.\n  ami_type = "AL2_x86_64" # beside\n{script}'
    defaults = f"# Why.\neks_managed_node_group_defaults = {{\n{inner}\n}}"
    text = call(defaults, 'cluster_version = "1.32"', groups("max_size = 2")).replace(
        "    echo one\n  EOT", "  echo one\nEOT"
    )
    project.write("main.tf", text.replace("\n", "\r\n").encode())
    upgraded(project)
    data = project.files()["main.tf"]
    assert all(data.count(comment) == 1 for comment in (b"# Why.", b"# Loose.", b"# Old.", b"# beside"))
    assert data.count(b"\n") == data.count(b"\r\n")
    assert apps()["pre_bootstrap_user_data"] == "  echo one\r\n"


def test_a_null_of_a_typed_variable_gets_the_old_default(project):
    variable = (
        'variable "addons" {\n  type = map(object({ most_recent = optional(bool) }))\n  default = { coredns = {} }\n}'
    )
    project.write("main.tf", variable, call("cluster_addons = var.addons"))
    upgraded(project)
    assert passed()[0]["addons"] == {"coredns": {"most_recent": False, "resolve_conflicts_on_create": "OVERWRITE"}}


@pytest.mark.parametrize("written", ["{}", "var.none", 'var.on ? { resources = ["secrets"] } : {}'])
def test_a_cluster_without_encryption_gets_none(project, written):
    variables = 'variable "none" { default = {} }', 'variable "on" { default = false }'
    project.write("main.tf", *variables, call(f"cluster_encryption_config = {written}"))
    upgraded(project)
    assert passed()[0]["encryption_config"] is None


@pytest.mark.parametrize("written", ["{ apps = {} }", "var.groups"])
def test_a_group_without_a_type_gets_the_running_one(project, written):
    project.write(
        "main.tf", 'variable "groups" { default = { apps = {} } }', call(f"eks_managed_node_groups = {written}")
    )
    assert re.search(r"main\.tf:\d+: the group apps has no ami_type.* a plan or a state", refusal(project))
    project.write("state.json", state("AL2_ARM_64"))
    upgraded(project, "state.json")
    assert apps()["ami_type"] == "AL2_ARM_64"


@pytest.mark.parametrize(
    ("body", "ami_type"),
    [("", "AL2_x86_64"), ('platform = "bottlerocket"', "BOTTLEROCKET_x86_64"), ('ami_type = "CUSTOM"', "AL2_x86_64")],
)
def test_an_own_image_keeps_the_format_of_its_user_data(project, body, ami_type):
    project.write("main.tf", call(groups('ami_id = "ami-0123"', "enable_bootstrap_user_data = true", body)))
    upgraded(project)
    assert (apps()["ami_type"], "platform" in apps()) == (ami_type, False)


def test_a_script_that_al2023_would_drop_moves(project):
    project.write("main.tf", call(groups("pre_bootstrap_user_data = <<-EOT\n  #!/bin/bash\n  echo hi\nEOT")))
    project.write("state.json", state("AL2023_x86_64_STANDARD"))
    assert "The nodes of apps roll, since pre_bootstrap_user_data moves" in upgraded(project, "state.json")
    assert apps()["cloudinit_pre_nodeadm"] == [
        {"content_type": "text/x-shellscript", "content": "#!/bin/bash\necho hi\n"}
    ]


@pytest.mark.parametrize("through_variable", [False, True])
def test_options_given_in_part_keep_what_is_in_effect(project, through_variable):
    written = '{ apps = { ami_type = "AL2_x86_64", metadata_options = { http_put_response_hop_limit = 1 } } }'
    argument = f"eks_managed_node_groups = {'var.groups' if through_variable else written}"
    project.write("main.tf", f'variable "groups" {{ default = {written} }}', call('cluster_version = "1.32"', argument))
    assert "this rolls apps" in upgraded(project)
    assert apps()["metadata_options"] == OLD_OPTIONS | {"http_put_response_hop_limit": 1, "http_tokens": "optional"}


def test_a_self_managed_group(project):
    policy = 'mixed_instances_policy = { override = [{ instance_type = "m5.large" }] }'
    project.write("main.tf", call('cluster_version = "1.32"', groups('delete_timeout = "9m"', policy, kind="self")))
    upgraded(project)
    assert apps("self") == {
        "timeouts": {"delete": "9m"},
        "mixed_instances_policy": {"launch_template": {"override": [{"instance_type": "m5.large"}]}},
        "ami_type": "AL2_x86_64",
        "min_size": 0,
        "enable_monitoring": True,
        "metadata_options": OLD_OPTIONS,
    }


def test_the_call_of_a_groups_submodule(project):
    body = AL2023, 'cluster_version = "1.33"', 'cluster_service_ipv4_cidr = "10.1.0.0/16"'
    project.write("main.tf", call(*body, folder="eks-managed-node-group"))
    upgraded(project)
    assert passed() == [
        {"cluster_name": "shop", "ami_type": "AL2023_x86_64_STANDARD", "kubernetes_version": "1.33"}
        | {"cluster_service_cidr": "10.1.0.0/16", "min_size": 0, **OLD_DEFAULTS}
    ]


@pytest.mark.parametrize(
    ("body", "keys"),
    [
        ("enable_security_groups_for_pods = false", []),
        ("cluster_compute_config = { enabled = true }", []),
        ("create_iam_role = false", []),
        ("enable_security_groups_for_pods = var.off", []),
        ("enable_security_groups_for_pods = !var.off", [POLICY]),
        (f'iam_role_additional_policies = {{ {POLICY} = "arn" }}', [POLICY, f"{POLICY}Default"]),
    ],
)
def test_the_controllers_policy_stays_where_it_was_attached(project, body, keys):
    project.write("main.tf", 'variable "off" { default = false }', call(body))
    upgraded(project)
    assert list(passed()[0].get("iam_role_additional_policies", {})) == keys


def test_each_instance_gets_a_moved_block_and_the_partition_is_kept(project):
    project.write("main.tf", 'provider "aws" { region = "cn-north-1" }', call('for_each = toset(["a", "b"])'))
    upgraded(project)
    assert re.findall(r'from = module\.eks\["(.)"\]', project.read("main.tf")) == ["a", "b"]
    assert passed()[0]["iam_role_additional_policies"] == {POLICY: f"arn:aws-cn:iam::aws:policy/{POLICY}"}


def test_karpenter_keeps_irsa(project):
    irsa = "enable_irsa = true", 'irsa_oidc_provider_arn = "arn:aws:iam::1:oidc-provider/issuer/id/1"'
    project.write("main.tf", call("enable_v1_permissions = true", *irsa, folder="karpenter"))
    upgraded(project)
    (given,) = passed()
    (statement,) = json.loads(given["iam_role_source_assume_policy_documents"][0])["Statement"]
    assert given["create_pod_identity_association"] is False
    assert statement["Condition"]["StringEquals"] == {
        "issuer/id/1:sub": ["system:serviceaccount:karpenter:karpenter"],
        "issuer/id/1:aud": "sts.amazonaws.com",
    }


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (call(groups(AL2023, "warm_pool = { min_size = 1 }", kind="self")), "the group apps sets warm_pool"),
        (call(groups(AL2023, 'kubernetes_version = "1.31"')), "which version 20.37.2 ignores and 21 would apply"),
        (call(groups(AL2023, "enable_efa_support = true")), "the group apps uses EFA"),
        (call(groups('network_interfaces = [{ subnet_id = "a" }]', kind="self")), "network_interfaces.subnet_id"),
        (
            call(groups(AL2023, "block_device_mappings = { a = { ebs = { volume_initialization_rate = 100 } } }")),
            "sets block_device_mappings.ebs.volume_initialization_rate, which version 20.37.2 ignores",
        ),
        (call(groups(AL2023, "network_interfaces = [{ primary_ipv6 = true }]"), version="20.18.0"), "20.18.0 ignores"),
        (call(folder="aws-auth"), "modules/aws-auth, which has no equivalent"),
        (call(folder="karpenter"), "the policy from before Karpenter 1"),
        (call(version="19.21.0"), "is on version 19"),
        (call("eks_managed_node_groups = var.g") + 'variable "g" {}', "eks_managed_node_groups is unknown"),
        (call("eks_managed_node_groups = var.g") + 'variable "g" { default = {} }', "no group was found"),
        (call('cluster_identity_providers = { a = { client_id = "a" } }'), "issuer_url"),
        (call('cluster_compute_config = { enabled = true, node_pools = ["a"], node_role_arn = "x" }'), "node_role_arn"),
        (call('cluster_compute_config = { enabled = false, node_pools = ["a"] }'), "while Auto Mode is off"),
        (call(groups(AL2023)) + 'output "o" { value = module.eks.eks_managed_node_groups["apps"].platform }', "reads"),
        (call() + 'output "o" { value = [for g in module.eks.eks_managed_node_groups : g.platform] }', "reads"),
        (call(groups(AL2023, "update_config = {}")), "an empty update_config"),
        (call() + 'terraform { required_version = "~> 1.3.2" }', "needs Terraform 1.5.7"),
    ],
)
def test_one_obstacle_keeps_the_whole_root(project, text, reason):
    project.write("main.tf", provider(), text, call(name="sound"))
    assert reason in refusal(project)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('version = "~> 20.31.0"', 'version = "~> 21.19.0"'),
        ('version = ">= 20.0, < 21"', 'version = "~> 21.19"'),
        ('aws-eks.git?ref=v20.37.2"', 'aws-eks.git?ref=v21.19.0"'),
    ],
)
def test_the_version_keeps_its_style(project, old, new):
    text = call().replace('version = "20.37.2"', old)
    if "ref=" in old:
        text = re.sub(r'"terraform-aws.*\n +', '"git::https://github.com/terraform-aws-modules/terraform-', text)
    project.write("main.tf", text)
    upgraded(project)
    assert new in project.read("main.tf")


def test_a_wrapper_moves_callers_beyond_the_named_path(project):
    project.write(".git/HEAD", "")
    project.write("modules/cluster/main.tf", call(groups(AL2023)))
    project.write("modules/bucket/main.tf", provider("~> 5.1"), 'resource "aws_s3_bucket" "b" {}')
    bucket = 'module "bucket" { source = "../modules/bucket" }'
    for name in ("dev", "prod"):
        project.write(f"{name}/main.tf", provider(), 'module "cluster" { source = "../modules/cluster" }', bucket)
    project.write("storage/main.tf", provider(), bucket)
    assert "so they all move: dev and prod" in upgraded(project, "dev")
    constraints = {
        name: re.search(r'version = "(.*)" }', project.read(f"{name}/main.tf"))[1]
        for name in ("prod", "storage", "modules/bucket")
    }
    assert constraints == {"prod": "~> 6.28", "storage": "~> 5.95", "modules/bucket": ">= 5.1.0, < 7.0"}


def test_an_address_picks_its_root(project):
    for name in ("blue", "green"):
        project.write(f"{name}/main.tf", call(name=name))
    assert "edited blue/main.tf" in upgraded(project, "--address", "module.blue")
    assert "20.37.2" in project.read("green/main.tf")
    assert "the calls are" in project.run("fix", *UPGRADE, "--address", "module.red").stderr


UNIT = 'include "common" {\n  path = "../common.hcl"\n}\n'
SOURCE = 'terraform {\n  source = "tfr:///terraform-aws-modules/eks/aws?version=${local.release}"\n}\n'


def test_units_that_share_their_source_and_inputs(project):
    versions = f'generate "versions" {{\n  path = "v.tf"\n  contents = <<EOT\n{provider()}EOT\n}}'
    defaults = f"eks_managed_node_group_defaults = {{ {AL2023} }}"
    common = f'inputs = {{\n  region = "eu-west-1"\n  cluster_version = "1.33"\n  {defaults}\n}}'
    project.write("common.hcl", 'locals {\n  release = "20.37.2"\n}', SOURCE, versions, common)
    for name in ("a", "b"):
        project.write(
            f"{name}/terragrunt.hcl", UNIT, f'inputs = {{\n  cluster_name = "{name}"\n{groups("max_size = 2")}\n}}'
        )
    upgraded(project, "--address", "inputs")
    assert [(each["name"], each["kubernetes_version"], each["region"]) for each in passed()] == [
        ("a", "1.33", None),
        ("b", "1.33", None),
    ]
    assert apps() == {"ami_type": "AL2023_x86_64_STANDARD", "max_size": 2, **OLD_DEFAULTS}
    assert '"~> 6.28"' in project.read("common.hcl")
    assert 'generate "moved_to_21"' in project.read("a/terragrunt.hcl")


def test_an_input_that_another_unit_reads_is_not_renamed(project):
    project.write("common.hcl", 'inputs = {\n  cluster_name = "shop"\n}')
    project.write("eks/terragrunt.hcl", UNIT, 'locals {\n  release = "20.37.2"\n}', SOURCE, "inputs = {\n}")
    project.write("other/terragrunt.hcl", UNIT)
    project.write(
        "other/main.tf", 'variable "cluster_name" {}', 'resource "aws_s3_bucket" "b" { bucket = var.cluster_name }'
    )
    assert "would also change aws_s3_bucket.b.bucket in other" in refusal(project)


@pytest.mark.parametrize(
    "inputs",
    [
        "inputs = merge(local.env.inputs, {\n  tags = {}\n})",
        'inputs = merge({ cluster_name = "overruled" }, local.env.inputs)',
        "inputs = local.env.inputs",
        f"{UNIT}\ninputs = {{}}",
        f'{UNIT}\ninputs = {{\ncluster_name = "shop"\n{groups("max_size = 2")}\n}}',
        UNIT,
    ],
)
def test_a_unit_renames_what_it_merges_from_a_shared_file(project, inputs):
    reading = 'locals {\n  release = "20.37.2"\n  env = read_terragrunt_config(find_in_parent_folders("env.hcl"))\n}'
    defaults = f"eks_managed_node_group_defaults = {{ {AL2023} }}"
    project.write("env.hcl", f'inputs = {{\ncluster_name = "shop"\n{defaults}\n{groups("max_size = 2")}\n}}')
    project.write("common.hcl", reading, "inputs = merge(local.env.inputs, {})")
    project.write("eks/terragrunt.hcl", SOURCE, reading, inputs)
    assert "env.hcl" not in upgraded(project)
    assert passed()[0]["name"] == "shop"
    assert apps() == {"ami_type": "AL2023_x86_64_STANDARD", "max_size": 2, **OLD_DEFAULTS}
    assert ("expose = true" in project.read("eks/terragrunt.hcl")) == (UNIT in inputs)


def test_a_computed_key_is_spaced_as_terraform_does(project):
    entries = f'"a-long-name" = {{ {AL2023} }}\n(local.name)  = {{ {AL2023} }}'
    text = call(f"eks_managed_node_groups = {{\n{indent(entries, '  ')}\n}}")
    upgraded(project.write("main.tf", text, 'locals {\n  name = "b"\n}'))
    assert "(local.name) = {\n" in project.read("main.tf")


def test_an_observation_gives_the_running_type(project):
    project.write("main.tf", call(groups()))
    seen = {"nodegroupName": "apps-20260101000000000000000001", "clusterName": "shop", "amiType": "BOTTLEROCKET_x86_64"}
    project.write("group.json", json.dumps({"nodegroup": seen}))
    upgraded(project, "--observed", "group.json")
    assert apps()["ami_type"] == "BOTTLEROCKET_x86_64"


@pytest.mark.parametrize(
    ("kind", "setting"),
    [("eks", "enable_efa_support"), ("self", "enable_efa_support"), ("self", "create_placement_group")],
)
def test_a_roll_that_cannot_be_avoided_is_a_cost(project, kind, setting):
    project.write("main.tf", call(groups(AL2023, 'subnet_ids = ["a"]', f"{setting} = true", kind=kind)))
    assert "The nodes of apps roll" in upgraded(project)
    assert apps(kind).get("enable_efa_only") is (False if "efa" in setting else None)


@pytest.mark.parametrize(
    ("passing", "name", "text", "reason"),
    [
        ("", "terraform.tfvars", "cluster_endpoint_public_access = true", "not keep endpoint_public_access"),
        ("", "a.auto.tfvars", 'name = "company"', "not keep name"),
        ('required_var_files = ["a.tfvars"]', "a.tfvars", groups(AL2023), "not keep eks_managed_node_groups.apps"),
        ('required_var_files = ["b.tfvars"]', "a.tfvars", "", "may get old inputs from b.tfvars"),
        ('env_vars = { TF_VAR_cluster_version = "1.33" }', "a.tfvars", "", "not keep kubernetes_version"),
        ("", "terraform.tfvars", 'vpc_id = "vpc-1"\nteam = "shop"', None),
    ],
)
def test_what_a_unit_gets_beside_its_inputs_must_keep_its_meaning(project, passing, name, text, reason):
    source = 'source = "tfr:///terraform-aws-modules/eks/aws?version=20.37.2"'
    settings = f'terraform {{\n{source}\nextra_arguments "a" {{\ncommands = ["plan"]\n{passing}\n}}\n}}'
    project.write("terragrunt.hcl", settings, 'inputs = {\n  cluster_name = "shop"\n}').write(name, text)
    assert reason in refusal(project) if reason else upgraded(project)


def test_a_constraint_in_the_provider_block_moves(project):
    upgraded(project.write("main.tf", 'provider "aws" {\n  version = "~> 5.0"\n}', call()))
    assert '"~> 6.28"' in project.read("main.tf")


def test_a_constraint_with_escapes_is_not_blamed_on_a_module(project):
    settings = r'{"terraform": {"required_providers": {"aws": {"version": "\u003c 6.0"}}}}'
    assert "cannot edit this constraint" in refusal(project.write("main.tf", call()).write("v.tf.json", settings))


@pytest.mark.parametrize(("unit", "closing"), [("  ", "\n      }) : name"), ("\t", "\n\t  }) : name")])
def test_a_loop_is_indented_as_terraform_does_if_the_file_was(project, unit, closing):
    text = call("cluster_addons = merge(var.addons, {\n  coredns = {}\n})") + 'variable "addons" { default = {} }'
    upgraded(project.write("main.tf", re.sub(r"(?m)^  ", unit, text)))
    assert closing in project.read("main.tf")


@pytest.mark.parametrize("folder", ["karpenter", "fargate-profile"])
def test_a_submodules_unit_goes_on_ignoring_an_inherited_region(project, folder):
    source = f'terraform {{\n  source = "tfr:///terraform-aws-modules/eks/aws//modules/{folder}?version=20.37.2"\n}}'
    project.write("common.hcl", 'inputs = {\n  region = "eu-west-1"\n}')
    upgraded(project.write("a/terragrunt.hcl", UNIT, source, "inputs = {\n  enable_v1_permissions = true\n}"))
    assert passed()[0]["region"] is None
