"""A patch that replaces a managed group creates its successor first."""

import re

import pytest
from support import AL2, AL2023, addon, cluster, ebs_policy, group, template
from support.fixes import write_fix
from support.plans import change, plan
from support.workloads import BREAKS

BASE = cluster() + ebs_policy() + addon()
NAMED = 'node_group_name = "general"'
FIRST = "create_before_destroy = true"
LABEL = "eks.amazonaws.com/nodegroup"


def squeezed(text):
    return re.sub(r" +", " ", text)


def patched(project, body, *more):
    project.write("base.tf", BASE, *more).write("nodes.tf", group(body=body))
    return squeezed(write_fix(project)["nodes.tf"])


def costs(project, *arguments):
    return " ".join(project.check(*arguments).finding(BREAKS)["fixes"][0]["costs"])


def pod(placement):
    spec = f"{{{placement}, containers: [{{name: web, image: web}}]}}"
    return f"apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec: {spec}\n"


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ('"general"', '"general-"'),
        (f'"{"a" * 50}"', f'"{"a" * 36}-"'),
        ('"${local.short}-nodes"', '"${local.short}-nodes-"'),
        ("local.short", '"${local.short}-"'),
        ("local.long", '"${substr(local.long, 0, 36)}-"'),
        ("aws_iam_role.node.unique_id", '"${substr(aws_iam_role.node.unique_id, 0, 36)}-"'),
        ("var.unknown", 'try("${substr(var.unknown, 0, 36)}-", null)'),
    ],
)
def test_the_name_becomes_a_prefix_that_fits(project, name, prefix):
    names = f'locals {{\n  short = "a"\n  long = "{"b" * 37}"\n}}', 'variable "unknown" {}'
    text = patched(project, f"node_group_name = {name}", *names)
    assert f"node_group_name_prefix = {prefix}\n" in text
    assert FIRST in text and "node_group_name =" not in text


@pytest.mark.parametrize("written", ["ignore_changes = [scaling_config]", "create_before_destroy = false", FIRST])
def test_a_lifecycle_that_is_there_is_used(project, written):
    text = patched(project, f"{NAMED}\nlifecycle {{\n  {written}\n}}")
    assert (text.count("lifecycle"), text.count(FIRST), text.count("node_group_name_prefix")) == (1, 1, 1)


def test_the_costs_are_stated(project):
    said = costs(project.write("main.tf", BASE, group(body=NAMED)))
    assert [
        words for words in ("gains a suffix", "to what the group depends on", "disruption budgets") if words not in said
    ] == []
    assert "IMDSv1" not in said


def test_requiring_tokens_that_were_optional_is_a_cost(project):
    off = template(tokens="optional").replace("http_tokens", 'http_endpoint = "disabled"\n    http_tokens')
    report = project.write("main.tf", BASE, group(template="nodes"), off).check()
    assert "IMDSv1" in " ".join(report.finding("imds-disabled")["fixes"][0]["costs"])


@pytest.mark.parametrize(
    ("file", "text", "is_used"),
    [
        ("pod.yaml", pod(f"nodeSelector: {{{LABEL}: general}}"), True),
        ("pod.yaml", pod(f"nodeSelector: {{{LABEL}: batch}}"), False),
        ("values.yaml", f"terms:\n- key: {LABEL}\n  operator: In\n  values:\n  - batch\n  - general\n", True),
        ("values.yaml", f"nodeSelector:\n  {LABEL}: batch\nname: general\n", False),
        ("values.yaml", f"# {LABEL}: general\n", False),
        ("values.yaml", f"nodeSelector:\n  {LABEL}: {{{{ .Values.group }}}}\n", True),
        ("use.tf", f'locals {{\n  name = "general"\n  selector = {{ "{LABEL}" = local.name }}\n}}', True),
        ("use.tf", f'locals {{\n  name = "batch"\n  selector = {{ "{LABEL}" = local.name }}\n}}', False),
        ("use.tf", f'locals {{\n  selector = {{ "{LABEL}" = aws_eks_node_group.general.node_group_name }}\n}}', False),
        (
            "use.tf",
            'locals {\n  set = { name = "nodeSelector.eks\\\\.amazonaws\\\\.com/nodegroup"\n  value = "general" }\n}',
            True,
        ),
        ("use.tf", 'data "aws_eks_node_group" "it" {\n  node_group_name = "general"\n}', True),
    ],
)
def test_a_name_that_something_relies_on_is_kept(project, file, text, is_used):
    project.write("main.tf", BASE, group(body=NAMED)).write(file, text)
    assert (f"{file}:" in costs(project) and "under another name" in costs(project)) == is_used
    fixed = squeezed(write_fix(project)["main.tf"])
    assert (NAMED in fixed, FIRST in fixed) == (is_used, not is_used)


def test_a_group_that_can_be_neither_renamed_nor_destroyed_first_has_no_patch(project):
    project.write("main.tf", BASE, group(body=f"{NAMED}\nlifecycle {{\n  {FIRST}\n}}"))
    offer = project.write("pod.yaml", pod(f"nodeSelector: {{{LABEL}: general}}")).check().finding(BREAKS)["fixes"][0]
    assert offer["patch"] is None and "fixed name" in offer["no_patch_reason"]


def planned_group(project, actions, ami_before):
    values = {"cluster_name": "shop", "node_group_name": "general", "ami_type": AL2023, "node_role_arn": "arn"}
    before = values | {"ami_type": ami_before} if ami_before else None
    written = "".join(f'  {name} = "{value}"\n' for name, value in values.items())
    project.write("main.tf", f'resource "aws_eks_node_group" "a" {{\n{written}}}')
    return project.write("plan.json", plan(change("aws_eks_node_group", before, values, actions=actions)))


def test_a_new_group_keeps_its_name(project):
    planned_group(project, ["create"], None).run("fix", "plan.json", "--strategy", "launch-template", "--write")
    text = squeezed(project.read("main.tf"))
    assert NAMED in text and "launch_template" in text and FIRST not in text


def test_a_change_that_destroys_first_is_put_in_order(project):
    project.write("hopcheck.toml", 'version = 1\nno_imds_needed = ["*"]')
    planned_group(project, ["delete", "create"], AL2).run("fix", "plan.json", "--write")
    text = squeezed(project.read("main.tf"))
    assert 'node_group_name_prefix = "general-"' in text and FIRST in text and "launch_template" not in text


def test_an_auto_scaling_group_is_put_in_order_too(project):
    tag = {"key": "kubernetes.io/cluster/shop", "value": "owned"}
    before, after = ({"name": name, "tag": [tag], "desired_capacity": 2} for name in ("old", "nodes"))
    block = 'tag {\n    key = "kubernetes.io/cluster/shop"\n    value = "owned"\n  }'
    project.write("main.tf", f'resource "aws_autoscaling_group" "a" {{\n  name = "nodes"\n  {block}\n}}')
    project.write("plan.json", plan(change("aws_autoscaling_group", before, after, actions=["delete", "create"])))
    project.run("fix", "plan.json", "--write")
    text = squeezed(project.read("main.tf"))
    assert 'name_prefix = "nodes-"' in text and FIRST in text


def test_the_other_instances_keep_their_names(project):
    body = f'for_each = {{ old = "{AL2}", new = "{AL2023}" }}\nami_type = each.value\nnode_group_name = each.key'
    text = squeezed(write_fix(project.write("main.tf", BASE, group(body=body, ami=None)))["main.tf"])
    assert 'node_group_name = each.key == "new" ? null : each.key' in text
    assert 'node_group_name_prefix = each.key == "new" ? "${each.key}-" : null' in text


def test_a_second_instance_joins_the_first(project):
    body = 'for_each = toset(["a", "b", "c"])\nnode_group_name = each.key\ndisk_size = 40'
    project.write("main.tf", BASE, group(body=body))
    for key in "ab":
        project.fix("--address", f'aws_eks_node_group.general["{key}"]')
    assert list(project.check().hops.values()) == [2, 2, 1]
    text = squeezed(project.fix()["main.tf"].decode())
    assert list(project.check().hops.values()) == [2, 2, 2]
    assert (text.count('resource "aws_launch_template"'), text.count("node_group_name =")) == (1, 0)


@pytest.mark.parametrize(("name", "is_patched"), [("main", True), ("m" * 37, False)])
def test_the_community_module_is_told_to_use_a_prefix(project, name, is_patched):
    entry = f'{{ ami_type = "{AL2023}", use_custom_launch_template = false, use_name_prefix = false }}'
    call = 'source = "terraform-aws-modules/eks/aws"\n  version = "20.37.2"\n  cluster_version = "1.31"'
    project.write("main.tf", f'module "eks" {{\n  {call}\n  eks_managed_node_groups = {{ {name} = {entry} }}\n}}')
    done = project.run("fix", "--strategy", "launch-template", "--write")
    assert ("use_name_prefix = true" in squeezed(project.read("main.tf"))) == is_patched
    assert is_patched or "37 characters" in " ".join(done.stderr.split())


def test_a_fix_that_changes_no_node_says_that_the_change_does(project):
    offers = project.copy("al2023-ebs-csi").check("plan.json").finding(BREAKS)["fixes"]
    assert offers[1]["impact"] == "replaces no more nodes than the change itself does"


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_a_snippet_that_suits_only_the_first_group_says_so(project, names):
    groups = (group(name, "lifecycle {\n  prevent_destroy = true\n}") for name in names)
    told = project.write("main.tf", BASE, *groups).run("fix").stderr
    assert ("for the first of these" in told) == (len(names) > 1)


def helm_settings(*settings):
    blocks = "".join(f"  set {{\n    {setting}\n  }}\n" for setting in settings)
    return f'resource "helm_release" "app" {{\n  chart = "app"\n{blocks}}}'


SELECTORS = {
    "sorted.yaml": f"matchExpressions:\n- values:\n  - NAME\n  operator: In\n  key: {LABEL}",
    "sorted.json": f'{{\n "values": [\n  "x",\n  "NAME"\n ],\n "operator": "In",\n "key": "{LABEL}"\n}}',
    "patch.yaml": f"- op: add\n  path: /spec/nodeSelector/{LABEL.replace('/', '~1')}\n  value: NAME",
    "typed.tf": helm_settings(f'name = "nodeSelector.{LABEL}"\n    type = "string"\n    value = "NAME"'),
    "split.tf": helm_settings(
        f'name = "term.key"\n    value = "{LABEL}"', 'name = "term.values[0]"\n    value = "NAME"'
    ),
}


@pytest.mark.parametrize("name", ["general", "other"])
@pytest.mark.parametrize("file", SELECTORS)
def test_a_selector_keeps_the_name_however_it_is_laid_out(project, file, name):
    project.write(file, SELECTORS[file].replace("NAME", name))
    assert (FIRST in patched(project, NAMED)) == (name == "other")


def test_a_downloaded_module_may_draw_a_new_name_by_itself(project):
    pet = 'variable "ami_type" {}\nresource "random_pet" "a" {\n  keepers = { ami_type = var.ami_type }\n}'
    body = f'node_group_name = "a-${{random_pet.a.id}}"\nami_type = var.ami_type\nlifecycle {{\n{FIRST}\n}}'
    nodes = group(body=body, ami=None, template="nodes"), template(hops=2)
    project.write(".terraform/modules/nodes/main.tf", cluster(), pet, *nodes)
    listing = '{"Modules": [{"Key": "nodes", "Source": "acme/nodes/aws", "Dir": ".terraform/modules/nodes"}]}'
    project.write(".terraform/modules/modules.json", listing)
    project.write("main.tf", f'module "nodes" {{\n  source = "acme/nodes/aws"\n  ami_type = "{AL2}"\n}}')
    assert AL2023 in write_fix(project, "--strategy", "al2023")["main.tf"]
