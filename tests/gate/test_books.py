"""With `--base`, each changed file is read or named, and all that the base had is still there or named."""

import json
import random
import shutil

import pytest
from support import AL2023, addon, cluster, group, template
from support.git import start_change

NEW_ONLY = ("--base", "main", "--changed-only")
BOTTLEROCKET = "BOTTLEROCKET_x86_64"
PRIVATE = 'module "batch_nodes" {{\n  source = "app.terraform.io/acme/node-group/aws"\n  ami_type = {}\n}}'
BY_VARIABLE = ['variable "ami" {}', 'variable "env" {}', cluster(name="shop-${var.env}"), addon()]
BY_VARIABLE += [group(ami=None, body="ami_type = var.ami")]
FORMATS = ("terminal", "markdown", "json", "sarif", "junit", "gitlab", "rdjson", "github", "atlantis")


def is_green(project, *more):
    return "✅" in project.run("check", *NEW_ONLY, *more, "--format", "markdown").stdout


def values(ami, env):
    return f'ami = "{ami}"\nenv = "{env}"'


def monorepo(project, chance):
    """Some healthy clusters in random layouts, of which the configuration may list only a part.

    Returns the folder of each, with a file in which replacing the AMI type breaks it.
    """
    clusters, settings = {}, ["version = 1"]
    for name in chance.sample(["alpha", "beta", "gamma", "delta"], chance.randint(2, 3)):
        folder = chance.choice([name, f"live/{name}", f"infra/aws/{name}/eks"])
        layout = chance.choice(["literal", "files", "listed", "far files", "module"])
        clusters[folder] = f"{folder}/main.tf"
        if layout == "literal":
            project.write(f"{folder}/main.tf", cluster(name=name), addon(), group(ami=BOTTLEROCKET))
        elif layout == "module":
            project.write(f"modules/{name}/main.tf", *BY_VARIABLE)
            source = f"{'../' * (folder.count('/') + 1)}modules/{name}"
            project.write(
                f"{folder}/main.tf", f'module "eks" {{\nsource = "{source}"\n{values(BOTTLEROCKET, name)}\n}}'
            )
        else:
            project.write(f"{folder}/main.tf", *BY_VARIABLE)
            home = f"settings/a/b/c/d/e/{name}" if layout == "far files" else f"{folder}/{chance.choice(['.', 'envs'])}"
            for env in ("dev", "prod"):
                project.write(f"{home}/{env}.tfvars", values(BOTTLEROCKET, f"{name}-{env}"))
            clusters[folder] = f"{home}/prod.tfvars"
            if layout == "listed":
                listed = f"{home.removeprefix(f'{folder}/')}/dev.tfvars"
                settings.append(f'[[roots]]\npath = "{folder}"\nenvironment = "dev"\nvar_files = ["{listed}"]')
    start_change(project.write("hopcheck.toml", *settings))
    return clusters


def exclude(project, folder):
    project.write("hopcheck.toml", project.read("hopcheck.toml").replace("\n", f'\nexclude = ["{folder}"]\n', 1))


@pytest.mark.parametrize("seed", range(25))
def test_an_edit_that_breaks_a_cluster_never_gets_a_green_tick(project, seed):
    chance = random.Random(seed)
    folder, file = chance.choice(sorted(monorepo(project, chance).items()))
    project.write("README.md", f"We will move to {AL2023}.").write("buckets/main.tf", 'resource "aws_s3_bucket" "a" {}')
    assert is_green(project)
    project.write(file, project.read(file).replace(BOTTLEROCKET, AL2023))
    assert not is_green(project)
    exclude(project, folder)
    assert not is_green(project)


@pytest.mark.parametrize("seed", range(25))
def test_all_that_the_base_had_is_still_there_or_named(project, seed):
    chance = random.Random(seed)
    folder, file = chance.choice(sorted(monorepo(project, chance).items()))
    before = {(node["root"], node["cluster"]) for node in project.check()["nodes"]}
    edit = chance.choice(["exclude", "delete the file", "delete the root", "call it", "hide it"])
    if edit == "exclude":
        exclude(project, folder)
    elif edit == "delete the file":
        (project.path / file).unlink()
    elif edit == "call it":
        project.write("main.tf", f'module "unused" {{\n  source = "./{folder}"\n  count = 0\n}}')
    else:
        shutil.rmtree(project.path / folder)
        project.write("hopcheck.toml", "version = 1")
        if edit == "hide it":
            project.write(f"{folder}/main.tf", PRIVATE.format("null"))
    report = project.check(*NEW_ONLY)
    known = {(node["root"], node["cluster"]) for node in (*report["nodes"], *report["removed"])}
    named = {entry["root"] for entry in report["unchecked"] if entry["touched"]}
    assert {(root, name) for root, name in before - known if root not in named} == set()


@pytest.mark.parametrize("format_name", FORMATS)
def test_every_report_names_removed_nodes_and_a_root_that_is_no_longer_judged(project, format_name):
    project.write("east/main.tf", cluster(name="east"), group(ami=BOTTLEROCKET), group("batch", ami=BOTTLEROCKET))
    start_change(project.write("west/main.tf", cluster(name="west"), group(ami=BOTTLEROCKET)))
    project.write("east/main.tf", cluster(name="east"), group(ami=BOTTLEROCKET))
    project.write("hopcheck.toml", 'version = 1\nexclude = ["west"]')
    printed = " ".join(project.run("check", *NEW_ONLY, "--format", format_name).stdout.split())
    assert "aws_eks_node_group.batch" in printed
    assert "it was checked at the base" in printed


@pytest.mark.parametrize(
    ("name", "line"),
    [
        (".github/workflows/apply.yaml", "run: terraform apply -var ami_type={}"),
        ("stacks/prod.yaml", "vars: {{ami_type: {}}}"),
        ("cloudformation/nodes.json", '{{"AmiType": "{}"}}'),
    ],
)
def test_a_changed_setting_in_a_file_that_nothing_reads_is_named(project, name, line):
    start_change(project.write("main.tf", cluster(), group(ami=BOTTLEROCKET)).write(name, line.format(BOTTLEROCKET)))
    assert is_green(project.write(name, line.format(BOTTLEROCKET), "# about ami_type"))
    (entry,) = project.write(name, line.format(AL2023)).check(*NEW_ONLY)["unchecked"]
    assert (f"{entry['root']}/{entry['address']}", entry["may_hold_nodes"]) == (name, True)


@pytest.mark.parametrize(("flag", "is_named"), [("-var env=qa", True), ("TF_VAR_ami=x", True), ("-var tag=v2", False)])
def test_a_value_that_a_script_passes_to_a_root_with_nodes_is_named(project, flag, is_named):
    project.write("main.tf", *BY_VARIABLE).write("terraform.tfvars", values(BOTTLEROCKET, "dev"))
    start_change(project.write("apply.sh", "terraform apply")).write("apply.sh", f"terraform apply {flag}")
    assert is_green(project) != is_named


def test_deleted_values_that_nothing_read_are_named(project):
    project.write("helm/efs.yaml", "annotations: {eks.amazonaws.com/role-arn: efs}")
    start_change(project.write("main.tf", cluster(), group(ami=BOTTLEROCKET)))
    (project.path / "helm/efs.yaml").unlink()
    assert [entry["address"] for entry in project.check(*NEW_ONLY)["unchecked"]] == ["efs.yaml"]


def test_an_old_workload_does_not_touch_the_hidden_nodes_of_its_cluster(project):
    start_change(project.write("main.tf", cluster(), addon(), PRIVATE.format("null")))
    assert is_green(project.write("README.md", "text"))


def test_what_ci_leaves_in_the_folder_is_no_part_of_the_request(project):
    start_change(project.write("main.tf", cluster(), group(ami=BOTTLEROCKET)))
    assert is_green(project.write("report.json", f'{{"ami_type": "{AL2023}"}}'))


def test_a_run_that_is_given_its_values_lists_another_file_and_passes(project):
    project.write("main.tf", *BY_VARIABLE).write("dev.tfvars", values(BOTTLEROCKET, "dev"))
    start_change(project.write("prod.tfvars", values(BOTTLEROCKET, "prod"))).write(
        "prod.tfvars", values(AL2023, "prod")
    )
    report = project.check(*NEW_ONLY, "--var-file", "dev.tfvars", "--fail-on-unchecked")
    assert [entry["address"] for entry in report["unchecked"]] == ["prod.tfvars"]


@pytest.mark.parametrize(
    ("bucket", "ami", "is_touched"), [("b", BOTTLEROCKET, False), ("a", AL2023, True)], ids=["bucket", "input"]
)
def test_an_entry_is_only_counted_unless_the_change_reaches_it(project, bucket, ami, is_touched):
    def write(bucket, ami):
        blocks = f'locals {{\n  ami = var.ami\n}}\nresource "aws_s3_bucket" "x" {{\n  bucket = "{bucket}"\n}}'
        project.write("main.tf", 'variable "ami" {}', blocks, PRIVATE.format("local.ami"))
        return project.write("terraform.tfvars", f'ami = "{ami}"')

    start_change(write("a", BOTTLEROCKET))
    (entry,) = write(bucket, ami).check(*NEW_ONLY)["unchecked"]
    assert (entry["touched"], is_green(project)) == (is_touched, not is_touched)
    assert ("batch_nodes" in project.run("check", *NEW_ONLY).stdout) == is_touched
    assert "batch_nodes" in project.run("check", *NEW_ONLY, "--fail-on-unchecked").stdout
    assert (
        json.loads(project.run("check", *NEW_ONLY, "--fail-on-unchecked", "--format", "json").stdout)["status"]
        == "incomplete"
    )


def test_a_new_workload_touches_the_hidden_nodes_of_its_cluster(project):
    start_change(project.write("eks/main.tf", cluster(), PRIVATE.format("null")))
    project.write("addons/main.tf", addon().replace("aws_eks_cluster.main.name", '"shop"'))
    assert not is_green(project)


@pytest.mark.parametrize("same_root", [True, False])
def test_deleting_a_clusters_last_nodes_is_downtime(project, same_root):
    nodes = group(ami=BOTTLEROCKET).replace("aws_eks_cluster.main.name", '"shop"')
    name = "eks/nodes.tf" if same_root else "nodes/main.tf"
    start_change(project.write("eks/main.tf", cluster()).write(name, nodes))
    (project.path / name).unlink()
    assert "the last nodes of the cluster shop" in project.check(*NEW_ONLY).says("node-group-downtime")


@pytest.mark.parametrize(
    "after",
    [[], [cluster(), group("other", ami=BOTTLEROCKET)], [cluster(), PRIVATE.format("null")]],
    ids=["with the cluster", "others stay", "out of sight"],
)
def test_other_deletions_are_no_downtime(project, after):
    before = [cluster(), group(ami=BOTTLEROCKET), group("other", ami=BOTTLEROCKET)]
    start_change(project.write("main.tf", *before)).write("main.tf", "# what is left", *after)
    report = project.check(*NEW_ONLY)
    named = [each["address"] for each in (*report["removed"], *report["unchecked"])]
    assert (report.rules, "aws_eks_node_group.general" in named) == ([], True)


def test_a_folder_with_another_cluster_is_no_rename(project):
    start_change(project.write("blue/main.tf", cluster(name="blue"), addon(), group()))
    shutil.rmtree(project.path / "blue")
    report = project.write("green/main.tf", cluster(name="green"), addon(), group()).check(*NEW_ONLY)
    assert (report.rules, report["removed"][0]["cluster"]) == (["imds-workload-breaks"], "blue")


def test_a_finding_is_new_on_a_cluster_of_another_name(project):
    start_change(project.write("main.tf", cluster(name="blue"), addon(), group()))
    assert (
        "imds-workload-breaks"
        in project.write("main.tf", cluster(name="green"), addon(), group()).check(*NEW_ONLY).rules
    )


@pytest.mark.parametrize(
    ("image", "more", "rules"),
    [("ami-0b", "", ["imds-undetermined"]), ("ami-0a", 'description = "x"', [])],
    ids=["image", "description"],
)
def test_a_finding_is_new_when_what_decides_it_changes(project, image, more, rules):
    def write(image, more=""):
        own_image = template(body=f'image_id = "{image}"\n{more}', tokens=None)
        return project.write("main.tf", cluster(), addon(), own_image, group(ami=None, template="nodes"))

    start_change(write("ami-0a"))
    assert [rule for rule in write(image, more).check(*NEW_ONLY).rules if rule.startswith("imds")] == rules


def test_a_node_classs_image_does_not_decide_its_finding(project):
    head = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: default}\nspec:"
    project.write("main.tf", cluster(), addon()).write(
        "class.yaml", head + " {amiSelectorTerms: [{alias: al2@latest}]}"
    )
    start_change(project).write("class.yaml", head + " {amiSelectorTerms: [{alias: al2023@latest}]}")
    assert (project.check(*NEW_ONLY).rules, project.check().rules) == ([], ["imds-workload-breaks"])
