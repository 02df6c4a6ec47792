"""`--base` when the change also moves things: variable files, folders and node classes."""

import json

import pytest
from support import AL2, AL2023, addon, cluster, group
from support.git import start_change

NEW_ONLY = ("--base", "main", "--changed-only")
OLD, NEW = f'ami = "{AL2}"', f'ami = "{AL2023}"'
REGION = 'region = "eu-west-1"'
NODE_CLASS = """
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  amiSelectorTerms: [{alias: al2023@latest}]
"""
OPEN_CLASS = NODE_CLASS + "  metadataOptions: {httpPutResponseHopLimit: 2}\n"


def root(default):
    variables = f'variable "ami" {{ default = "{default}" }}\nvariable "region" {{}}'
    return "\n".join([variables, cluster(), group(ami=None, body="ami_type = var.ami")])


def changed(project, before, after):
    """Files that only `before` has are deleted."""
    for name, text in before.items():
        project.write(name, text)
    start_change(project)
    for name in before.keys() - after.keys():
        (project.path / name).unlink()
    for name, text in after.items():
        project.write(name, text)
    return project


@pytest.mark.parametrize(
    ("default", "before", "after"),
    [
        (AL2, {"envs/prd.tfvars": REGION}, {"envs/prod.tfvars": f"{REGION}\n{NEW}"}),
        (AL2, {"envs/live.tfvars": REGION}, {"envs/prod.tfvars": f"{REGION}\n{NEW}"}),
        (AL2, {"terraform.tfvars": REGION}, {"envs/prod.tfvars": f"{REGION}\n{NEW}"}),
        (AL2, {"envs/prod.tfvars": REGION}, {"envs/prod/terraform.tfvars": f"{REGION}\n{NEW}"}),
        (AL2, {"prod/main.tfvars": REGION}, {"prod/main.tfvars": REGION, "prod/nodes.tfvars": NEW}),
        (AL2023, {"prod/main.tfvars": REGION, "prod/nodes.tfvars": OLD}, {"prod/main.tfvars": REGION}),
    ],
)
def test_an_environment_keeps_its_past_when_its_files_are_regrouped(project, default, before, after):
    main = {"main.tf": root(default)}
    report = changed(project, main | before, main | after).check(*NEW_ONLY)
    assert report.finding("imds-access-lost")["environment"] == "prod"


def test_an_environment_does_not_take_the_past_of_another_stage(project):
    main = {"main.tf": root(AL2)}
    report = changed(project, main | {"dev.tfvars": REGION}, main | {"prod.tfvars": f"{REGION}\n{NEW}"}).check(
        *NEW_ONLY
    )
    assert (report.rules, report.node["before"]) == (["imds-blocked-by-default"], None)


def pinned_in(workspace):
    return {"main.tf": root(AL2023).replace("var.ami", f'terraform.workspace == "{workspace}" ? "{AL2}" : var.ami')}


@pytest.mark.parametrize(
    ("before", "after", "losing"),
    [
        (pinned_in("prod"), {}, ["prod"]),
        ({"prod.tfvars": OLD}, {"prod.tfvars": "# the defaults"}, ["prod"]),
        ({"prod.tfvars": OLD}, {}, []),
        (pinned_in("prod"), pinned_in("production"), []),
    ],
    ids=["workspace", "emptied file", "deleted file", "renamed workspace"],
)
def test_a_stage_that_loses_its_last_setting_of_its_own_is_still_judged(project, before, after, losing):
    main = {"main.tf": root(AL2023)}
    report = changed(project, main | before, main | after).check(*NEW_ONLY)
    assert [each["environment"] for each in report["findings"] if each["rule"] == "imds-access-lost"] == losing


@pytest.mark.parametrize(
    ("old_file", "kept", "has_past"),
    [("prod.tfvars", True, True), ("a.tfvars", False, True), ("a.tfvars", True, True), ("dev.tfvars", True, False)],
)
def test_a_configured_environment_keeps_its_past_when_it_gains_or_renames_a_file(project, old_file, kept, has_past):
    after = {"main.tf": root(AL2), "new.tfvars": NEW} | ({old_file: OLD} if kept else {})
    listed = [name for name in ("prod.tfvars", "new.tfvars") if name in after]
    after["hopcheck.toml"] = f'version = 1\n[[roots]]\npath = "."\nenvironment = "prod"\nvar_files = {listed}'
    report = changed(project, {"main.tf": root(AL2), old_file: OLD}, after).check(*NEW_ONLY)
    assert ("imds-access-lost" in report.rules) == has_past


def test_a_small_root_may_be_renamed_and_upgraded_at_once(project):
    call = 'module "eks" {{\n  source = "terraform-aws-modules/eks/aws"\n  version = "{}"\n  {}name = "shop"\n'
    call += '  {}_version = "1.32"\n  eks_managed_node_groups = {{ apps = {{}} }}\n}}'
    before, after = call.format("20.37.2", "cluster_", "cluster"), call.format("21.1.0", "", "kubernetes")
    report = changed(project, {"eks/main.tf": before}, {"shop/main.tf": after}).check(*NEW_ONLY)
    assert report.rules == ["imds-access-lost"]


def test_a_node_class_that_moves_from_terraform_to_a_file_is_still_judged(project):
    applied = f'resource "kubectl_manifest" "class" {{\n  yaml_body = <<-YAML{OPEN_CLASS}YAML\n}}'
    changed(project, {"main.tf": cluster() + applied}, {"main.tf": cluster(), "gitops/class.yaml": NODE_CLASS})
    report = project.check(*NEW_ONLY)
    assert (report.rules, report.node["before"]["hop_limit"]) == (["imds-access-lost"], 2)


def test_a_node_class_that_a_plan_hands_to_another_resource_keeps_its_past(project):
    def resource(name, action, before, after):
        named = {"address": f"kubectl_manifest.{name}", "mode": "managed", "type": "kubectl_manifest", "name": name}
        return named | {"change": {"actions": [action], "before": before, "after": after}}

    changes = [
        resource("old", "delete", {"yaml_body": OPEN_CLASS}, None),
        resource("new", "create", None, {"yaml_body": NODE_CLASS}),
    ]
    project.write("plan.json", json.dumps({"format_version": "1.2", "resource_changes": changes}))
    assert project.check("plan.json").rules == ["imds-access-lost"]


def test_an_overlays_first_patch_does_not_make_an_old_finding_new(project):
    overlay = "resources: [../../base]"
    patch = "[{op: add, path: /spec/tags, value: {team: shop}}]"
    before = {
        "main.tf": cluster() + addon(),
        "k8s/base/class.yaml": NODE_CLASS,
        "k8s/base/kustomization.yaml": "resources: [class.yaml]",
        "k8s/overlays/blue/kustomization.yaml": overlay,
        "k8s/overlays/green/kustomization.yaml": overlay,
    }
    patched = f"{overlay}\npatches:\n- {{target: {{kind: EC2NodeClass}}, patch: '{patch}'}}"
    changed(project, before, before | {"k8s/overlays/green/kustomization.yaml": patched})
    assert (project.check(*NEW_ONLY).rules, project.check().exit_code) == ([], 1)


@pytest.mark.parametrize("adopts", [True, False])
def test_a_folder_keeps_its_past_when_it_adopts_or_drops_terragrunt(project, adopts):
    def laid_out(ami, *, is_unit):
        module = {"module/main.tf": root(AL2)}
        if is_unit:
            return module | {
                "live/terragrunt.hcl": f'terraform {{ source = "../module" }}\ninputs = {{ ami = "{ami}" }}'
            }
        return module | {"live/main.tf": root(ami)}

    report = changed(project, laid_out(AL2, is_unit=not adopts), laid_out(AL2023, is_unit=adopts)).check(*NEW_ONLY)
    assert report.finding("imds-access-lost")["root"] == "live"
