"""Changes that reach nodes through a data file, a chart's values, a switch or another root."""

import pytest
from support import AL2, AL2023, addon, cluster, group, template
from support.git import start_change

NEW_ONLY = ("--base", "main", "--changed-only")
STATE = 'data "terraform_remote_state" "platform" {\n  backend = "s3"\n}'
DNS = """
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: external-dns, namespace: dns}
    spec:
      template:
        spec:
          containers: [{name: dns, image: "registry.k8s.io/external-dns/external-dns:v0.19.0", args: [--provider=aws]}]
"""
NODE_CLASS = """apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: closed}
spec:
  amiSelectorTerms: [{alias: al2023@latest}]
  metadataOptions:
    httpPutResponseHopLimit: HOPS
"""


def eks(hops, name="shop"):
    return cluster(name=name), addon(), template(hops=hops), group(template="nodes")


def comment(project):
    return project.run("check", *NEW_ONLY, "--format", "markdown").stdout


def touched(project):
    return [entry["address"] for entry in project.check(*NEW_ONLY)["unchecked"] if entry["touched"]]


@pytest.mark.parametrize("layout", ["config/{}.yaml", "envs/{}/eks.json"])
@pytest.mark.parametrize(("chooser", "default"), [("var.env", ""), ("terraform.workspace", ""), ("var.env", '"dev"')])
def test_each_data_file_that_an_input_may_pick_is_judged_or_named(project, layout, chooser, default):
    path = layout.format(f"${{{chooser}}}")
    variable = f'variable "env" {{\n{default and f"default = {default}"}\n}}'
    project.write("main.tf", variable, f'locals {{\n  own = yamldecode(file("{path}"))\n}}', *eks("local.own.hops"))
    for name in ("dev", "prod"):
        project.write(layout.format(name), '{"hops": 2}')
    start_change(project)
    assert project.check().rules == []
    report = project.write(layout.format("prod"), '{"hops": 1}').check(*NEW_ONLY)
    if default:
        assert touched(project) == ["var.env"]
    else:
        assert report.finding("imds-workload-breaks")["environment"] == "prod"


def test_a_switch_without_a_value_is_tried_both_ways(project):
    switch = 'variable "hardened" {\n  type = bool\n}'
    start_change(project.write("main.tf", switch, *eks(2))).write("main.tf", switch, *eks("var.hardened ? 1 : 2"))
    report = project.check(*NEW_ONLY)
    assert (report.finding("imds-workload-breaks")["environment"], report["unchecked"]) == ("hardened=true", [])


@pytest.mark.parametrize(("name", "text"), [("prod.hcl", "hops = {}"), ("prod.json", '{{"hops": {}}}')])
def test_a_variable_file_of_another_suffix_is_named(project, name, text):
    project.write("main.tf", 'variable "hops" {\n  default = 2\n}', *eks("var.hops"))
    start_change(project.write(f"envs/{name}", text.format(2))).write(f"envs/{name}", text.format(1))
    assert touched(project.write("package.json", '{"hops": 1, "scripts": {}}')) == [name]


@pytest.mark.parametrize(("edited", "named"), [("hops", ["output.hops"]), ("owner", [])])
def test_an_output_that_undetermined_nodes_read_is_named(project, edited, named):
    def outputs(**values):
        return (
            f'output "{name}" {{\n  value = {value}\n}}' for name, value in {"hops": 2, "owner": 2, **values}.items()
        )

    project.write("eks/main.tf", STATE, *eks("data.terraform_remote_state.platform.outputs.hops"))
    start_change(project.write("platform/main.tf", *outputs())).write("platform/main.tf", *outputs(**{edited: 1}))
    assert touched(project) == named


@pytest.mark.parametrize(
    ("hops", "named"), [("data.terraform_remote_state.platform.outputs.hops", ["main.tf"]), (2, [])]
)
def test_a_template_in_a_root_without_nodes_matters_only_to_undetermined_nodes(project, hops, named):
    start_change(project.write("eks/main.tf", STATE, *eks(hops)).write("shared/main.tf", template(hops=2)))
    assert touched(project.write("shared/main.tf", template(hops=1))) == named


def test_an_ami_type_that_a_root_without_nodes_hands_on_is_named(project):
    variable = 'resource "tfe_variable" "ami" {{\n  key = "ami_type"\n  value = "{}"\n}}'
    start_change(project.write("eks/main.tf", *eks(2)).write("workspaces/main.tf", variable.format(AL2)))
    assert touched(project.write("workspaces/main.tf", variable.format(AL2023))) == ["main.tf"]


@pytest.mark.parametrize(
    ("name", "named"), [("chart/values.yaml", ["class.yaml"]), ("eks/values.yaml", ["class.yaml"]), ("other.yaml", [])]
)
def test_other_values_touch_a_charts_node_class(project, name, named):
    release = 'resource "helm_release" "nodes" {\n  chart = "../chart"\n  values = [file("values.yaml")]\n}'
    project.write("chart/Chart.yaml", "apiVersion: v2\nname: nodes\nversion: 1.0.0")
    project.write("chart/templates/class.yaml", NODE_CLASS.replace("HOPS", "{{ .Values.hops }}"))
    project.write("eks/main.tf", *eks(2), release).write("eks/values.yaml", "hops: 2").write(name, "hops: 2")
    assert touched(start_change(project).write(name, "hops: 1")) == named


def test_a_remote_chart_that_is_named_after_node_pools_is_unchecked(project):
    release = (
        'resource "helm_release" "pools" {\n  repository = "oci://example.com/c"\n  chart = "karpenter-nodepools"\n}'
    )
    (entry,) = project.write("main.tf", *eks(2), release).check()["unchecked"]
    assert (entry["address"], entry["may_hold_nodes"]) == ("helm_release.pools", True)


def test_a_closed_class_that_gets_its_first_pool_is_a_new_finding(project):
    start_change(project.write("main.tf", *eks(2)).write("class.yaml", NODE_CLASS.replace("HOPS", "1")))
    spec = "spec: {template: {spec: {nodeClassRef: {kind: EC2NodeClass, name: closed}}}}"
    project.write("pool.yaml", f"apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {{name: a}}\n{spec}")
    assert project.check(*NEW_ONLY).rules == ["imds-workload-breaks"]


@pytest.mark.parametrize(
    ("root", "folder"),
    [("live/prod-{}", "gitops/prod-{}"), ("live/prod/{}/eks", "k8s/{}"), ("infra/{}", "clusters/shop-{}/dns")],
)
def test_a_folder_that_names_one_of_several_near_clusters_is_in_it(project, root, folder):
    for region in ("use1", "euw1"):
        project.write(f"{root.format(region)}/main.tf", cluster(name=f"shop-{region}"), group())
    report = start_change(project).write(f"{folder.format('use1')}/dns.yaml", DNS).check(*NEW_ONLY)
    assert [(each["rule"], each["root"]) for each in report["findings"]] == [
        ("imds-workload-breaks", root.format("use1"))
    ]


def test_a_workload_that_may_join_broken_nodes_gets_no_green_tick(project):
    start_change(project.write("east/main.tf", *eks(1, "east")).write("west/main.tf", *eks(1, "west")))
    assert "Deployment/dns/external-dns" in comment(project.write("k8s/dns.yaml", DNS))
    assert "✅" not in comment(project)


def test_the_comment_leads_with_the_workload_that_the_change_adds(project):
    start_change(project.write("main.tf", *eks(1))).write("dns.yaml", DNS)
    first_screen = comment(project).partition("<details>")[0]
    assert ("dns.yaml" in first_screen, "aws_eks_addon" in first_screen) == (True, False)


def test_a_long_list_of_nodes_hides_no_cluster(project):
    start_change(project.write("README.md", "text"))
    for name in "abcdef":
        project.write(f"{name}/main.tf", cluster(name=name), addon(), group(), group("batch"))
    first_screen = comment(project).partition("<details>")[0]
    assert "`f/{batch,general}`" in first_screen


def test_a_group_whose_new_count_is_zero_is_removed_once(project):
    start_change(project.write("main.tf", cluster(), group())).write("main.tf", cluster(), group(body="count = 0"))
    assert len(project.check(*NEW_ONLY)["removed"]) == 1


@pytest.mark.parametrize("after", ["", 'deployment "dev" {\n  destroy = true\n}'])
def test_the_nodes_of_a_stacks_deleted_deployment_are_removed(project, after):
    project.write("eks/main.tf", *eks(2)).write("a.tfcomponent.hcl", 'component "eks" {\n  source = "./eks"\n}')
    start_change(project.write("a.tfdeploy.hcl", 'deployment "prod" {}', 'deployment "dev" {}'))
    report = project.write("a.tfdeploy.hcl", 'deployment "prod" {}', after).check(*NEW_ONLY)
    assert ([each["environment"] for each in report["removed"]], report["unchecked"]) == (["dev"], [])


def test_a_folder_of_a_stage_is_not_given_to_the_cluster_that_has_only_that_name(project):
    project.write("live/prod/main.tf", cluster(name="prod"), template(hops=2), group(template="nodes"))
    start_change(project.write("live/prod-eu/main.tf", cluster(name="prod-eu"), group()))
    assert project.write("k8s/prod/dns.yaml", DNS).check(*NEW_ONLY).rules == ["imds-undetermined"]


def test_a_folder_deep_beneath_an_environments_name_is_only_in_that_environment(project):
    project.write("eks/main.tf", 'variable "hops" {}', cluster(), template(hops="var.hops"), group(template="nodes"))
    start_change(project.write("eks/prod-use1.tfvars", "hops = 1").write("eks/prod-euw1.tfvars", "hops = 2"))
    assert project.write("k8s/prod-euw1/apps/dns/all.yaml", DNS).check(*NEW_ONLY).rules == []


def test_a_data_file_that_undetermined_nodes_may_read_is_named(project):
    reading = 'variable "file" {}\nlocals {\n  own = yamldecode(file(var.file))\n}'
    start_change(project.write("main.tf", reading, *eks("local.own.hops")).write("config/prod.yaml", "hops: 2"))
    assert touched(project.write("config/prod.yaml", "hops: 1")) == ["prod.yaml"]


def test_a_new_workload_gets_one_heading_whatever_else_is_broken(project):
    project.write("live/dev/main.tf", cluster(name="dev"), template(hops=1), group(template="nodes"))
    start_change(project.write("live/prod/main.tf", *eks(1, "prod")))
    assert comment(project.write("k8s/dev/dns.yaml", DNS).write("k8s/prod/dns.yaml", DNS)).count("\n#### ") == 1


@pytest.mark.parametrize(
    ("path", "named"),
    [("modules/eks", {"live/dev": True, "live/prod": True}), ("live/dev", {"live/prod": False}), ("live", {})],
)
def test_the_other_callers_of_an_edited_module_are_named(project, path, named):
    for name in ("dev", "prod"):
        project.write(f"live/{name}/main.tf", 'module "eks" {\n  source = "../../modules/eks"\n}')
    start_change(project.write("modules/eks/main.tf", *eks(2))).write("modules/eks/main.tf", *eks(3))
    assert {each["root"]: each["may_hold_nodes"] for each in project.check(path, *NEW_ONLY)["unchecked"]} == named


@pytest.mark.parametrize("edit", ["delete", "upgrade"])
def test_unseen_nodes_are_named_when_they_are_deleted_or_their_cluster_is_upgraded(project, edit):
    call = 'module "nodes" {\n  source = "app.terraform.io/acme/node-group/aws"\n}'
    start_change(project.write("main.tf", cluster()).write("nodes.tf", call))
    project.write("nodes.tf", "") if edit == "delete" else project.write("main.tf", cluster("1.32"))
    assert touched(project) == ["module.nodes"]
