"""`hopcheck fix --strategy close`: what it writes, whom it spares, and what makes it refuse."""

import json

import pytest
from support import AL2, addon, cluster, ebs_policy, group, template
from support import account as aws
from support.bootstrap import node_class
from support.workloads import AGENT, BALANCER, association, deployment, documents, manifest, pod_spec, release

CLOSE = ("--strategy", "close")
OPEN = cluster() + group(template="nodes") + template(hops=2)
NEEDS_NONE = 'version = 1\nno_imds_needed = ["*"]'
CURL = "curl -s http://169.254.169.254/latest/meta-data/instance-id"
EBS_IMAGE = "public.ecr.aws/ebs-csi-driver/aws-ebs-csi-driver:v1.40.0"
OPEN_DEFAULTS = """
  eks_managed_node_group_defaults = {
    metadata_options = { http_tokens = "optional", http_put_response_hop_limit = 2 }
  }"""
NODE_CLASS = """
    apiVersion: karpenter.k8s.aws/v1
    kind: EC2NodeClass
    metadata:
      name: default
    spec:
      amiSelectorTerms:
        - alias: al2023@latest
      metadataOptions:
        httpPutResponseHopLimit: 2
        httpTokens: optional
"""
EKSCTL = """
    apiVersion: eksctl.io/v1alpha5
    kind: ClusterConfig
    metadata:
      name: shop
    managedNodeGroups:
      - name: general
        disableIMDSv1: false
"""
KOPS = """
    apiVersion: kops.k8s.io/v1alpha2
    kind: InstanceGroup
    metadata:
      name: nodes
    spec:
      role: Node
      instanceMetadata:
        httpPutResponseHopLimit: 3
        httpTokens: optional
"""
SELF_MANAGED = """
    resource "aws_autoscaling_group" "nodes" {
      launch_template {
        id      = aws_launch_template.nodes.id
        version = "$Latest"
      }
      tag {
        key   = "kubernetes.io/cluster/shop"
        value = "owned"
      }
    }
"""


def community(version, groups, kind="eks_managed_node_groups"):
    name = "name" if version >= "21" else "cluster_name"
    source = f'source = "terraform-aws-modules/eks/aws"\n  version = "{version}"'
    return f'module "eks" {{\n  {source}\n  {name} = "shop"\n  {kind} = {groups}\n}}\n'


def reach(project, *arguments):
    nodes = project.check(*arguments)["nodes"]
    return {(node["environment"] or node["address"]): node["pods_reach_imds"] for node in nodes}


def refusal(project, *arguments):
    files = project.files()
    done = project.run("fix", *CLOSE, "--write", *arguments)
    assert project.files() == files
    return " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("main.tf", OPEN),
        ("main.tf", cluster() + group(template="nodes") + template(hops=1, tokens="optional")),
        ("main.tf", cluster() + group(ami=AL2, template="nodes") + template(tokens=None)),
        ("main.tf", cluster() + group(ami=AL2, body="disk_size = 50")),
        ("main.tf", cluster() + template(hops=2, tokens="optional") + SELF_MANAGED),
        ("main.tf", community("20.31.0", "{\n    a = {}\n  }")),
        ("main.tf", community("19.21.0", "{\n    a = {}\n  }", "self_managed_node_groups")),
        ("main.tf", community("21.1.0", "{\n    a = { metadata_options = { http_put_response_hop_limit = 2 } }\n  }")),
        ("class.yaml", NODE_CLASS),
        ("cluster.yaml", EKSCTL),
        ("group.yaml", KOPS),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_every_kind_of_node_source_is_closed_with_tokens_required(project, name, text):
    before = project.write(name, text).check()
    assert before.node["pods_reach_imds"] is True
    project.fix(*CLOSE)
    after = project.check()
    assert (after.node["hop_limit"], after.node["http_tokens"], after.node["verdict"]) == (1, "required", "closed")
    assert set(after.rules) <= set(before.rules)


def test_the_output_names_no_rule_that_does_not_exist(project):
    project.write("main.tf", OPEN)
    assert "fixes use of the node role: aws_eks_node_group.general" in project.run("fix", *CLOSE).stderr


def test_only_its_name_starts_it(project):
    assert project.write("main.tf", OPEN).run("fix").stdout == ""
    rule = "version: 1\nid: mine\ntitle: Open\nseverity: error\nselect: $.nodes[*]\nfix: [close]"
    assert "close" in project.write("rules/mine.yaml", rule).refusal("--policies", "rules")


@pytest.mark.parametrize(
    "text",
    [
        cluster() + group("batch", template="nodes") + group("web", template="nodes") + template(hops=2),
        cluster() + group("all", 'for_each = toset(["batch", "web"])', ami=AL2),
        community("20.31.0", "{\n    batch = {}\n    web   = {}\n  }"),
        community("20.31.0", "{\n    batch = {}\n    web   = {}\n  }" + OPEN_DEFAULTS),
    ],
    ids=["template", "for_each", "module", "defaults"],
)
def test_an_address_spares_the_groups_that_share_its_code(project, text):
    project.write("main.tf", text).fix(*CLOSE, "--address", "*batch*")
    assert {"batch" in address: is_open for address, is_open in reach(project).items()} == {True: False, False: True}


def test_a_refused_group_is_not_closed_through_a_shared_template(project):
    tainted = group("batch", 'taint {\n  key    = "batch"\n  effect = "NO_SCHEDULE"\n}', template="nodes")
    project.write("main.tf", OPEN, tainted, addon()).fix(*CLOSE)
    assert reach(project) == {"aws_eks_node_group.general": True, "aws_eks_node_group.batch": False}


def test_a_module_that_another_root_calls_keeps_that_root_open(project):
    project.write("modules/eks/main.tf", cluster(), group(template="nodes"), template(hops="var.hops"))
    project.write("modules/eks/variables.tf", 'variable "hops" {\n  default = 2\n}')
    for root in ("dev", "prod"):
        project.write(f"{root}/main.tf", 'module "eks" {\n  source = "../modules/eks"\n}')
    project.fix("dev", *CLOSE)
    assert [project.check(root).node["hop_limit"] for root in ("dev", "prod")] == [1, 2]


def test_the_other_environments_pass_no_null_to_a_module_that_would_fail_on_it(project):
    call = community("20.31.0", "{\n    a = {}\n  }").replace('"shop"', '"shop-${var.env}"')
    project.write("main.tf", 'variable "env" {}', call).write("dev.tfvars", 'env = "dev"')
    text = project.write("prod.tfvars", 'env = "prod"').fix(*CLOSE, "--environment", "dev")["main.tf"]
    assert (reach(project), b"null" in text) == ({"dev": False, "prod": True}, False)


def test_an_edit_that_would_close_other_nodes_is_not_advised_by_hand(project):
    other = SELF_MANAGED.replace('group" "nodes', 'group" "batch')
    said = refusal(project.write("main.tf", cluster(), template(hops=2), SELF_MANAGED, other), "--address", "*.batch")
    assert ("aws_autoscaling_group.nodes" in said, "hop_limit" in said, "by hand" in said) == (True, False, False)


def test_an_environment_spares_the_others_and_the_roots_that_have_none(project):
    variables = 'variable "env" {}\nvariable "hops" {\n  default = 2\n}'
    nodes = group(template="nodes"), template(hops="var.hops")
    project.write("shop/main.tf", variables, cluster(name="shop-${var.env}"), *nodes).write("bank/main.tf", OPEN)
    for name in ("dev", "prod"):
        project.write(f"shop/{name}.tfvars", f'env = "{name}"')
    assert "To close it, leave out" in project.run("fix", *CLOSE, "--environment", "dev", "--write").stderr
    assert reach(project) == {"dev": False, "prod": True, "aws_eks_node_group.general": True}


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (addon(), "--strategy identity"),
        ('variable "values" {}\n' + release(BALANCER, body="values = [var.values]"), "var.values"),
        ('variable "body" {}\nresource "kubectl_manifest" "app" {\n  yaml_body = var.body\n}', "app is unchecked"),
    ],
    ids=["relies", "undetermined", "unchecked"],
)
def test_it_refuses_and_says_what_is_left(project, more, words):
    said = refusal(project.write("main.tf", OPEN, more))
    assert ("left aws_eks_node_group.general" in said, words in said) == (True, True), said


def test_no_imds_needed_does_not_excuse_a_workload_in_sight(project):
    assert "ebs" in refusal(project.write("main.tf", OPEN, addon()).write("hopcheck.toml", NEEDS_NONE))


def test_an_unchecked_entry_keeps_only_its_own_cluster_open_until_it_is_accepted(project):
    unknown = 'variable "body" {}\nresource "kubectl_manifest" "app" {\n  yaml_body = var.body\n}'
    project.write("shop/main.tf", OPEN, unknown).write("bank/main.tf", OPEN.replace("shop", "bank"))
    project.run("fix", *CLOSE, "--write")
    assert [project.check(root).node["hop_limit"] for root in ("shop", "bank")] == [2, 1]
    accepted = 'version = 1\n[[ignores]]\nrule = "unchecked"\naddress = "kubectl_manifest.app"\nreason = "a Namespace"'
    project.write("hopcheck.toml", accepted).run("fix", *CLOSE, "--write")
    assert project.check("shop").node["hop_limit"] == 1


def test_it_closes_nothing_while_an_input_cannot_be_read(project):
    project.write("eks/main.tf", OPEN).write("apps/main.tf", 'resource "helm_release" "a" {\n  chart = \n')
    assert "apps/main.tf" in refusal(project)


def test_it_refuses_settings_that_it_cannot_see(project):
    project.write("main.tf", cluster(), group(template="nodes"), template(hops="var.hops"), 'variable "hops" {}')
    assert "var.hops" in refusal(project)


def test_it_refuses_to_break_callers_that_have_no_token(project):
    script = f'user_data = base64encode("#!/bin/bash\\n{CURL}")'
    project.write("main.tf", cluster(), group(ami=AL2, template="nodes"), template(body=script, tokens="optional"))
    agent = pod_spec("acme/agent", command=["sh", "-c", CURL]) | {"hostNetwork": True}
    said = refusal(project.write("agent.yaml", documents(deployment(agent, "agent", kind="DaemonSet"))))
    assert "the user data asks IMDS without a token" in said
    assert "DaemonSet/kube-system/agent asks IMDS without a token" in said


def test_it_writes_no_file_that_eksctl_would_refuse(project):
    policies = "        iam:\n          withAddonPolicies:\n            imageBuilder: true\n"
    assert "withAddonPolicies" in refusal(project.write("cluster.yaml", EKSCTL + policies))


def test_a_recent_use_of_the_node_role_keeps_the_nodes_open_until_it_is_explained(project):
    use = {"role": "shop-node", "service": "sqs", "last_used": "2026-03-08", "reported": "2026-03-10"}
    flags = aws.observed(project.write("main.tf", OPEN), aws.snapshot(service_uses=[use]))
    assert "called sqs on 2026-03-08" in refusal(project, *flags)
    project.write("hopcheck.toml", NEEDS_NONE).fix(*CLOSE, *flags)
    assert project.check().node["hop_limit"] == 1


def test_a_running_pod_without_its_role_keeps_the_nodes_open(project):
    pod = manifest("Pod", "ebs-csi-controller-1", spec=pod_spec(EBS_IMAGE, "ebs-csi-controller-sa"))
    pod["metadata"] |= {"uid": "1", "labels": {"app": "ebs-csi-controller"}}
    pod["status"] = {"phase": "Running"}
    project.write("main.tf", OPEN, AGENT, association("ebs-csi-controller-sa"))
    assert "replace the pod" in refusal(project.write("pods.yaml", documents(pod)))
    pod["metadata"]["deletionTimestamp"] = "2026-03-10T09:00:00Z"
    assert project.write("pods.yaml", documents(pod)).run("fix", *CLOSE).stdout


def test_the_warning_on_a_change_that_closes_nodes_does_not_refuse_it(project):
    project.write("main.tf", cluster(), group(body='node_group_name = "general"', template="nodes"), template(hops=2))
    flags = aws.observed(project, aws.instances(aws.instance(1, 2)))
    project.fix(*CLOSE, *flags)
    assert project.check(*flags).rules == ["imds-access-closed"]


def test_a_policy_that_no_workload_explains_is_a_cost(project):
    policy = ebs_policy().replace("service-role/AmazonEBSCSIDriverPolicy", "AmazonSQSFullAccess")
    done = project.write("main.tf", OPEN, policy).run("fix", *CLOSE)
    assert ("AmazonSQSFullAccess" in done.stderr, "hop_limit = 1" in done.stdout) == (True, True)
    assert "AmazonSQSFullAccess" in project.run("nodes").stdout


@pytest.mark.parametrize(("name", "is_closed"), [("shop", False), ("billing", True)])
def test_a_workload_outside_the_named_path_keeps_its_cluster_open(project, name, is_closed):
    (project.path / ".git").mkdir()
    project.write("nodes/main.tf", OPEN).write("billing/main.tf", cluster().replace('"shop"', '"billing"'))
    project.write("addons/main.tf", addon().replace("aws_eks_cluster.main.name", f'"{name}"'))
    done = project.run("fix", *CLOSE, "nodes")
    assert (bool(done.stdout), "addons/main.tf" in done.stderr) == (is_closed, not is_closed)
    (shop,) = json.loads(project.run("nodes", "nodes", "--format", "json").stdout)["clusters"]
    assert shop["counts"]["ready_to_close"] == is_closed


@pytest.mark.parametrize(
    ("naming", "role", "seen_in", "is_closed"),
    [
        ('name_prefix = "shop-node-"', "shop-node-20260101000000000000000001", "shop", False),
        ('name_prefix = "shop-node-"', "bank-node-20260101000000000000000001", "shop", True),
        ("", "terraform-20260101000000000000000001", "shop", False),
        ('name = "shop-node"', "shop-node", "another", False),
        ('name = "shop-node"', "shop-node-2", "shop", True),
    ],
)
def test_a_use_that_could_be_the_node_roles_keeps_the_nodes_open(project, naming, role, seen_in, is_closed):
    use = {"role": role, "service": "sqs", "last_used": "2026-03-08", "reported": "2026-03-10"}
    project.write("main.tf", OPEN.replace('name = "shop-node"', naming))
    done = project.run("fix", *CLOSE, *aws.observed(project, aws.snapshot(cluster=seen_in, service_uses=[use])))
    assert (bool(done.stdout), f"{role} called sqs" in " ".join(done.stderr.split())) == (is_closed, not is_closed)


@pytest.mark.parametrize("version", ['"3"', "aws_launch_template.nodes.latest_version"])
def test_the_costs_say_when_a_group_leaves_its_pinned_version(project, version):
    done = project.write("main.tf", OPEN.replace("aws_launch_template.nodes.latest_version", version)).run(
        "fix", *CLOSE
    )
    assert (bool(done.stdout), "now follow the template" in done.stderr) == (True, version == '"3"')


@pytest.mark.parametrize(("profiles", "is_closed"), [([], False), ([{"name": "nodes", "role": "other"}], True)])
def test_a_profile_that_is_made_elsewhere_may_hold_the_role_that_was_used(project, profiles, is_closed):
    use = {"role": "shop-node", "service": "sqs", "last_used": "2026-03-08", "reported": "2026-03-10"}
    opened = node_class(instanceProfile="nodes", metadataOptions={"httpPutResponseHopLimit": 2})
    project.write("main.tf", cluster()).write("class.json", opened)
    done = project.run("fix", *CLOSE, *aws.observed(project, aws.snapshot(service_uses=[use], profiles=profiles)))
    assert bool(done.stdout) is is_closed


def test_options_go_into_a_groups_own_map_and_not_into_the_defaults_that_it_overrules(project):
    own = f'{{ ami_type = "{AL2}", metadata_options = {{ instance_metadata_tags = "enabled" }} }}'
    call = f"""module "eks" {{
      source          = "terraform-aws-modules/eks/aws"
      version         = "20.37.2"
      cluster_name    = "shop"
      cluster_version = "1.32"
      eks_managed_node_groups = {{ own = {own} }}{OPEN_DEFAULTS}
    }}"""
    text = project.write("main.tf", call).fix(*CLOSE)["main.tf"].decode()
    assert list(project.check().hops.values()) == [1] and 'http_tokens = "optional"' in text
