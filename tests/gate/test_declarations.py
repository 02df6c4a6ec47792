"""Every declaration of nodes is judged in some environment, or named."""

import random
import re

import pytest
from support import cluster, group, template
from support.git import start_change

SETTINGS = "{ metadata_options = { http_put_response_hop_limit = 2 } }"
EKS = """
module "%s" {
  source                  = "terraform-aws-modules/eks/aws"
  version                 = "21.0.0"
  name                    = "shop"
  eks_managed_node_groups = %s
}
"""
OWN_MODULE = (
    'variable "on" {}\nresource "aws_eks_node_group" "this" {\n  count = var.on ? 1 : 0\n  cluster_name = "shop"\n}'
)

# In these, NAME is the group and ON is the condition that switches it on.
ENTRIES = [
    "ON ? { NAME = SETTINGS } : {}",
    "!(ON) ? {} : { NAME = merge(SETTINGS, {}) }",
    "{ for key, each in { NAME = SETTINGS } : key => each if ON }",
    "{ NAME = merge(SETTINGS, { create = ON }) }",
    "{ NAME = merge(SETTINGS, { create = ON ? true : false }) }",
    "{ true = { NAME = SETTINGS }, false = {} }[tostring(ON)]",
    "(ON ? { groups = { NAME = SETTINGS } } : { groups = {} }).groups",
    "merge([ON ? { NAME = SETTINGS } : {}, {}]...)",
]
BLOCKS = [
    group("NAME", "count = ON ? 1 : 0"),
    group("NAME", 'for_each = toset(ON ? ["a", "b"] : [])'),
    'module "NAME" {\n  source = "./nodes"\n  on = ON\n}',
    'module "NAME" {\n  source = "./nodes"\n  count = ON ? 1 : 0\n  on = true\n}',
    'module "NAME" {\n  source = "cloudposse/eks-node-group/aws"\n  version = "3.0.0"\n  enabled = ON\n}',
    'module "NAME" {\n  source = "git::https://example.com/eks-node-group.git"\n  count = ON ? 1 : 0\n}',
]
SWITCHES = [
    ('variable "VAR" { default = false }', "var.VAR", "true"),
    ('variable "VAR" { default = true }', "var.VAR", "false"),
    ('variable "VAR" {}', "var.VAR", "false"),
    ('variable "VAR" {}', 'var.VAR == "on"', '"off"'),
    ('variable "VAR" { default = "off" }', 'var.VAR == "on"', '"on"'),
    ('variable "VAR" { default = {} }', "try(var.VAR.on, false)", "{ on = true }"),
    ('variable "VAR" { default = 0 }\nlocals {\n  VAR = var.VAR > 0\n}', "local.VAR", "1"),
]


def generate(project, chance):
    """Writes a root with groups behind switches, and some variable files. Returns the names of the groups."""
    names = [f"group{letter}" for letter in "abcde"[: chance.randint(2, 5)]]
    texts, entries, settings = [cluster()], [f"{{ always = {SETTINGS} }}"], []
    for number, name in enumerate(names):
        declaration, condition, other = (each.replace("VAR", f"v{number}") for each in chance.choice(SWITCHES))
        form = chance.choice([*ENTRIES, *BLOCKS])
        text = form.replace("SETTINGS", SETTINGS).replace("NAME", name).replace("ON", condition)
        texts.append(declaration)
        settings.append(f"v{number} = {other}")
        if form in BLOCKS:
            texts.append(text)
        elif chance.random() < 0.5:
            entries.append(text)
        else:
            texts.append(f"locals {{\n  map{number} = {text}\n}}")
            entries.append(f"local.map{number}")
    project.write("eks/main.tf", *texts, EKS % ("eks", f"merge({', '.join(entries)})"))
    project.write("eks/nodes/main.tf", OWN_MODULE)
    folder = chance.choice(["eks", "eks/envs", "vars", "far/away/from/the/root"])
    for stage in ["dev", "prod"][: chance.randint(0, 2)]:
        project.write(f"{folder}/{stage}.tfvars", *chance.sample(settings, chance.randint(1, len(settings))))
    return names


def named(report):
    return " ".join(f"{gap['address']} {gap['reason']}" for gap in report["unchecked"])


@pytest.mark.parametrize("seed", range(60))
def test_every_group_is_judged_or_named_and_never_both_judged_and_called_off(project, seed):
    names = generate(project, random.Random(seed))
    report = project.check()
    judged = set(re.findall(r"group[a-e]\b", " ".join(node["address"] for node in report["nodes"])))
    assert judged.union(re.findall(r"group[a-e]\b", named(report))) == set(names)
    off = (f"{gap['address']} {gap['reason']}" for gap in report["unchecked"] if "off nodes" in gap["reason"])
    assert judged.isdisjoint(re.findall(r"group[a-e]\b", " ".join(off)))


def test_the_groups_of_a_stage_that_is_never_chosen_are_named(project):
    table = f"{{ dev = {{ main = {SETTINGS} }}, prod = {{ main = {SETTINGS} }} }}"
    project.write("main.tf", 'variable "stage" { default = "dev" }', EKS % ("eks", f"{table}[var.stage]"))
    assert named(project.check()).startswith("module.eks var.stage switches off nodes here (main)")
    assert project.write("prod.tfvars", 'stage = "prod"').check()["unchecked"] == []


def test_an_edit_of_a_group_that_is_off_earns_no_pass(project):
    def write(name, settings):
        groups = f"merge({{ blue = {SETTINGS} }}, var.green ? {{ green = {settings} }} : {{}})"
        return project.write("main.tf", 'variable "green" { default = false }', EKS % ("eks", groups), f"# {name}")

    start_change(write("first", "{ min_size = 1 }"))
    arguments = ("check", "--base", "HEAD", "--changed-only", "--fail-on-unchecked")
    assert write("second", "{ min_size = 1 }").run(*arguments).exit_code == 0
    assert write("first", '{ metadata_options = { http_endpoint = "disabled" } }').run(*arguments).exit_code == 2


@pytest.mark.parametrize(("size", "expected"), [(100, 0), (300_000, 1)])
def test_user_data_that_is_too_long_to_judge_is_named(project, size, expected):
    project.write("boot.sh", "#!/bin/bash\n" + "#" * size)
    project.write("main.tf", cluster(), group(template="nodes"), template(body='user_data = filebase64("boot.sh")'))
    assert sum("user data" in entry["reason"] for entry in project.check()["unchecked"]) == expected
