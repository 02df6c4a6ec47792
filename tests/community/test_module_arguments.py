"""Arguments that a module refuses, and keys that it drops."""

import json

import pytest
from support import AL2023
from support.git import start_change

REFUSED, DROPPED = "module-argument-refused", "node-setting-dropped"
HOPS = 'metadata_options = { http_tokens = "required", http_put_response_hop_limit = 2 }'


def call(version, body, source=""):
    pin = f'version = "{version}"' if version else ""
    return f'module "eks" {{\n  source = "terraform-aws-modules/eks/aws{source}"\n  {pin}\n  {body}\n}}'


def groups(entry, kind="eks_managed"):
    return f'{kind}_node_groups = {{\n apps = {{\n ami_type = "{AL2023}"\n {HOPS}\n {entry}\n }}\n }}'


def unit(version, inputs):
    source = f"tfr:///terraform-aws-modules/eks/aws?version={version}"
    return f'terraform {{\n source = "{source}"\n}}\ninputs = {{\n{inputs}\n}}'


def found(project, rule, *arguments):
    findings = (each for each in project.check(*arguments)["findings"] if each["rule"] == rule)
    return [f"{each['severity']}: {each['message']}; {each['caption']}" for each in findings]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (call("21.19.0", 'cluster_version = "1.33"'), "renamed cluster_version to kubernetes_version"),
        (call("~> 21.0", "create_cluster_security_group = false"), "write create_security_group"),
        (call("21.19.0", "eks_managed_node_group_defaults = {}"), "merge it into each entry"),
        (call("~> 20.0", "aws_auth_roles = []"), "version 20 of the module removed aws_auth_roles"),
        (call("20.8.5", "cluster_compute_config = {}"), "it came with 20.31.0"),
        (call("20.37.2", 'clustr_name = "a"'), "did you mean cluster_name?"),
        (call("21.19.0", "enable_irsa = true", "//modules/karpenter"), "removed enable_irsa"),
        (call("20.0.0", 'irsa_name = "a"', "//modules/karpenter"), "write iam_role_name"),
        (call("21.19.0", 'cluster_version = "1.33"', "//modules/eks-managed-node-group"), "kubernetes_version"),
        (call("21.19.0", groups('taints = [{ key = "a", effect = "NO_SCHEDULE" }]')), "write a map, with any keys"),
        (call("21.19.0", groups("taints = []")), "write null"),
        (call("21.19.0", groups("mixed_instances_policy = { override = [] }", "self_managed")), "launch_template = {"),
        (call("21.19.0", "outpost_config = {}"), "for none, write null"),
        (call("21.19.0", 'identity_providers = { sts = { client_id = "a" } }'), "requires issuer_url"),
    ],
)
def test_refused(project, text, expected):
    (only,) = found(project.write("main.tf", text), REFUSED)
    assert only.startswith("error: ")
    assert expected in only.replace("`", "")


@pytest.mark.parametrize(
    "text",
    [
        call("21.19.0", "cluster_tags = {}\n enable_cluster_creator_admin_permissions = true\n depends_on = []"),
        call("20.37.2", groups('taints = [{ key = "a", effect = "NO_SCHEDULE" }]')),
        call("~> 20.0", "cluster_compute_config = {}"),
        call("~> 21.0", "a_later_argument = 1"),
        call("22.0.0", 'cluster_name = "a"'),
        call(">= 19.0", 'cluster_name = "a"'),
        call("", 'cluster_name = "a"'),
        call("21.19.0", "addons = var.unset\n compute_config = null") + '\nvariable "unset" {}',
    ],
)
def test_not_refused(project, text):
    assert found(project.write("main.tf", text), REFUSED) == []


def test_a_bare_bump_is_judged_under_the_new_names(project):
    body = 'cluster_name = "shop"\n cluster_addons = { aws-ebs-csi-driver = {} }\n' + groups("", "self_managed")
    report = project.write("main.tf", call("21.19.0", body)).check()
    assert (set(report.rules), report.node["cluster"], report["checked"]["workloads"]) == ({REFUSED}, "shop", 1)


def test_a_downloaded_module_is_judged_as_its_own_release(project):
    entry = {"Key": "eks", "Dir": "downloaded", "Source": "terraform-aws-modules/eks/aws", "Version": "20.8.5"}
    project.write(".terraform/modules/modules.json", json.dumps({"Modules": [entry | {"Dir": ".terraform/eks"}]}))
    project.write(".terraform/eks/main.tf", 'variable "cluster_name" {}')
    (only,) = found(project.write("main.tf", call("~> 20.0", "cluster_compute_config = {}")), REFUSED)
    assert "version 20.8.5" in only


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (call("20.37.2", groups("desired_capacity = 2")), "warning: version 20.37.2 of the module ignores desired_c"),
        (call("20.37.2", groups('kubelet_extra_args = "--v=2"')), "the module has no such key"),
        (call("20.37.2", groups('kubernetes_version = "1.31"')), "write cluster_version"),
        (call("21.19.0", groups("enable_monitorng = false")), "write enable_monitoring"),
        (call("21.19.0", groups("block_device_mappings = { a = { ebs = { volumesize = 5 } } }")), "write volume_size"),
        (call("21.19.0", groups("warm_pool = { min_size = 1 }", "self_managed")), "no warm pool"),
        (call("21.19.0", groups("iam_role_policy_statements = [{ conditions = [{}] }]")), "error: "),
        (call("20.37.2", 'cluster_addons = { coredns = { version = "v1" } }'), "write addon_version"),
        (call("20.37.2", groups("") + "\n eks_managed_node_group_defaults = { max_sizes = 9 }"), "write max_size"),
    ],
)
def test_dropped(project, text, expected):
    (only,) = found(project.write("main.tf", text), DROPPED)
    assert expected in only


@pytest.mark.parametrize(
    "text",
    [
        call("20.37.2", groups('team = "a"\n description = "b"\n cluster_name = "c"\n taint = null\n k8s_labels = {}')),
        call("20.37.2", groups("desired_capacity = 2\n desired_size = 2")),
        call("20.37.2", groups("create = false\n desired_capacity = 2")),
        call("20.37.2", 'cluster_addons = { coredns = { resolve_conflicts = "OVERWRITE" } }'),
        call("20.37.2", 'self_managed_node_group_defaults = { instance_types = ["m6i.large"] }'),
        call("21.19.0", 'kubernetes_version = "1.33"\n' + groups('cluster_version = "1.33"\n platform = "al2023"')),
    ],
)
def test_harmless_keys(project, text):
    assert found(project.write("main.tf", text), DROPPED) == []


@pytest.mark.parametrize(
    ("reader", "count"),
    [
        ("group.max_pods", 0),
        ('lookup(group, "max_pods", 0)', 0),
        ('group["max_pods"]', 0),
        ("var.max_pods", 1),
        ("1 /* group.max_pods */", 1),
        ('"group.max_pods"', 1),
    ],
)
def test_a_key_that_the_caller_reads(project, reader, count):
    project.write(
        "main.tf",
        "locals {\n groups = { apps = { max_pods = 110 } }\n}",
        f'output "pods" {{\n value = [for group in local.groups : {reader}]\n}}',
        call("20.37.2", "eks_managed_node_groups = local.groups"),
    )
    assert len(found(project, DROPPED)) == count


@pytest.mark.parametrize(
    ("entry", "count"),
    [
        ("merge(group, { pre_bootstrap_user_data = jsonencode({\n max_pods = group.max_pods\n }) })", 0),
        ("{ max_pods = group.max_pods }", 1),
    ],
)
def test_a_key_that_the_caller_hands_on(project, entry, count):
    project.write(
        "main.tf",
        "locals {\n pods = 110\n groups = { apps = { max_pods = local.pods } }\n}",
        call("20.37.2", f"eks_managed_node_groups = {{ for name, group in local.groups : name => {entry} }}"),
    )
    assert sum("ignores max_pods" in each for each in found(project, DROPPED)) == count


def test_a_statement_gets_its_conditions_back(project):
    statement = '{ actions = ["s3:*"], conditions = [{ test = "Bool", variable = "a", values = ["true"] }] }'
    project.write("groups.tf", call("21.19.0", groups(f"iam_role_policy_statements = [{statement}]")))
    project.write("karpenter/main.tf", call("21.19.0", f"iam_policy_statements = [{statement}]", "//modules/karpenter"))
    assert [text.count(b" condition = ") for text in project.fix().values()] == [1, 1]


def test_a_key_that_took_effect_in_the_old_defaults_is_an_error(project):
    defaults = '\n eks_managed_node_group_defaults = { cluster_version = "1.32" }'
    start_change(project.write("main.tf", call("20.37.2", 'cluster_version = "1.33"\n' + groups("") + defaults)))
    project.write("main.tf", call("21.19.0", 'kubernetes_version = "1.33"\n' + groups('cluster_version = "1.32"')))
    assert found(project, DROPPED)[0].startswith("warning")
    assert found(project, DROPPED, "--base", "main")[0].startswith("error")
    assert 'kubernetes_version = "1.32"' in project.fix("--base", "main")["main.tf"].decode()


def test_a_key_that_was_dropped_before_is_not_from_this_change(project):
    start_change(project.write("main.tf", call("20.37.2", groups("desired_capacity = 2"))))
    moved = "moved {\n from = module.eks\n to = module.shop\n}"
    project.write("main.tf", call("20.37.2", groups("desired_capacity = 2")).replace('"eks"', '"shop"'), moved)
    assert project.check("--base", "main").finding(DROPPED)["introduced"] is False


def test_terragrunt_drops_an_old_name(project):
    inputs = 'cluster_name = "shop"\n cluster_version = "1.33"\n account = "a"\n' + groups("", "self_managed")
    start_change(project.write("terragrunt.hcl", unit("20.37.2", inputs))).write(
        "terragrunt.hcl", unit("21.19.0", inputs)
    )
    assert project.check().rules == [DROPPED, DROPPED]
    assert [each.partition(":")[0] for each in found(project, DROPPED, "--base", "main")] == ["error", "error"]
    project.write("terragrunt.hcl", unit("21.19.0", inputs + '\n name = "shop"\n kubernetes_version = "1.33"'))
    assert project.check().rules == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (groups('taint = { a = { key = "a", effect = "NO_SCHEDULE" } }'), "taints"),
        ('cluster_addons = { coredns = { configuration_value = "{}" } }', "configuration_values"),
    ],
)
def test_one_clear_rename_is_patched(project, body, expected):
    assert f"{expected} " in project.write("main.tf", call("20.37.2", body)).fix()["main.tf"].decode()


@pytest.mark.parametrize("entry", ['taint = { key = "a", effect = "NoSchedule" }', 'instance_type = "m6i.large"'])
def test_a_value_of_another_shape_is_not_renamed(project, entry):
    assert project.write("main.tf", call("20.37.2", groups(entry))).check().finding(DROPPED)["fixes"] == []


def test_a_users_rule_can_judge_a_call(project):
    rule = """
        version: 1
        id: private-endpoint
        title: The endpoint is private
        severity: error
        select: $.modules[?(@.module == 'terraform-aws-modules/eks' && @.arguments.endpoint_public_access)]
        message: "public on {version}"
    """
    project.write("rules/endpoint.yaml", rule).write("main.tf", call("21.19.0", "endpoint_public_access = true"))
    assert project.check("--policies", "rules").finding("private-endpoint")["message"] == "public on 21.19.0"


def test_the_refused_arguments_of_one_call_share_a_heading(project):
    names = "cluster_name", "cluster_version", "cluster_addons", "cluster_endpoint_public_access"
    project.write("main.tf", call("21.19.0", "\n".join(f"{name} = null" for name in names)))
    comment = project.run("check", "--format", "markdown").stdout
    assert comment.count("#### ") == 1
    assert all(f"renamed {name} to" in comment.replace("`", "").replace("\\", "") for name in names)
