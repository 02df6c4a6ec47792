"""Changes that reach nodes through a pipeline, a workspace's variables, a substitution or a pinned revision."""

import pytest
from support import addon, cluster, group, template
from support.git import commit, git, start_change

WORKFLOW = ".github/workflows/apply.yaml"
VARIABLES = 'variable "hops" {\n  default = 2\n}\nvariable "team" {\n  default = "a"\n}\nvariable "api_token" {}'
NODE_CLASS = """apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  amiSelectorTerms: [{alias: al2023@latest}]
  metadataOptions:
    httpPutResponseHopLimit: HOPS
"""
DNS = """apiVersion: v1
kind: ServiceAccount
metadata:
  name: dns
  annotations:
    eks.amazonaws.com/role-arn: ${dns_role}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: external-dns}
spec:
  template:
    spec:
      serviceAccountName: dns
      containers: [{name: dns, image: "registry.k8s.io/external-dns/external-dns:v0.19.0", args: [--provider=aws]}]
"""
FLUX = """apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps}
spec:
  path: ./apps
  sourceRef: {kind: GitRepository, name: own}
  postBuild:
    substitute:
"""
FLUX_SOURCE = """apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: own}
spec: {ref: {branch: REVISION}}
---
"""
ARGO = """apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: apps}
spec:
  source: {path: apps, targetRevision: REVISION}
"""
ROLE = "annotations:\n  eks.amazonaws.com/role-arn: web"


def eks(hops):
    return cluster(), addon(), template(hops=hops), group(template="nodes")


def named(project):
    report = project.check("--base", "main", "--changed-only")
    return [entry["address"] for entry in report["unchecked"] if entry["touched"]]


@pytest.mark.parametrize(("variable", "is_named"), [("hops", True), ("team", False)])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tfc/main.tf", 'resource "tfe_variable" "a" {\n  key = "NAME"\n  value = "VALUE"\n}'),
        ("tfc/main.tf", 'resource "tfe_variable" "a" {\n  for_each = {\n    NAME = VALUE\n  }\n}'),
        ("ci/main.tf", 'resource "spacelift_environment_variable" "a" {\n  name = "TF_VAR_NAME"\n  value = VALUE\n}'),
        (WORKFLOW, "matrix:\n  NAME: VALUE\nrun: terraform apply -var NAME=${{ matrix.NAME }}"),
    ],
)
def test_a_value_that_is_set_elsewhere_is_named_if_nodes_depend_on_it(project, name, text, variable, is_named):
    text = text.replace("NAME", variable)
    start_change(project.write("eks/main.tf", VARIABLES, *eks("var.hops")).write(name, text.replace("VALUE", "2")))
    assert bool(named(project.write(name, text.replace("VALUE", "1")))) == is_named


def test_a_pipelines_new_secret_is_not_named(project):
    start_change(project.write("main.tf", VARIABLES, *eks("var.hops")))
    assert named(project.write(WORKFLOW, "TF_VAR_api_token: ${{ secrets.TOKEN }}")) == []


@pytest.mark.parametrize(
    ("flags", "is_named"),
    [("-var-file=closed.tfvars", True), ("", True), ("-no-color -var-file open.tfvars", False)],
)
def test_a_pipeline_that_takes_another_variable_file_is_named(project, flags, is_named):
    project.write("main.tf", VARIABLES, *eks("var.hops")).write("open.tfvars", "hops = 2")
    start_change(
        project.write("closed.tfvars", "hops = 1").write(WORKFLOW, "run: terraform apply -var-file=open.tfvars")
    )
    assert bool(named(project.write(WORKFLOW, f"run: terraform apply {flags}"))) == is_named


@pytest.mark.parametrize(
    ("flag", "entries"),
    [("-var hops=1", ["var.hops"]), ("-var hops=$HOPS", ["var.hops"]), ("-var hops=2", []), ("", [])],
)
def test_nodes_that_start_to_read_a_variable_which_a_pipeline_sets(project, flag, entries):
    start_change(project.write("eks/main.tf", VARIABLES, *eks(2)).write(WORKFLOW, f"run: terraform apply {flag}"))
    assert named(project.write("eks/main.tf", VARIABLES, *eks("var.hops"))) == entries


@pytest.mark.parametrize(("prod", "entries"), [(1, ["var.env"]), (3, [])])
def test_an_edit_of_the_default_branch_hides_no_other_edit(project, prod, entries):
    variable = 'variable "env" {\n  default = "dev"\n}'
    start_change(project.write("main.tf", variable, *eks('var.env == "prod" ? 2 : 2')))
    assert named(project.write("main.tf", variable, *eks(f'var.env == "prod" ? {prod} : 3'))) == entries


@pytest.mark.parametrize(("hops", "team", "entries"), [(1, "a", ["flux.yaml"]), (2, "b", [])])
def test_a_substitution_of_a_hop_limit_is_named(project, hops, team, entries):
    project.write("main.tf", *eks(2)).write("apps/class.yaml", NODE_CLASS.replace("HOPS", "${hops}"))
    start_change(project.write("flux.yaml", f"{FLUX}      hops: '2'\n      team: a"))
    assert named(project.write("flux.yaml", f"{FLUX}      hops: '{hops}'\n      team: {team}")) == entries


@pytest.mark.parametrize(("line", "entries"), [("team: a", ["flux.yaml"]), ("dns_role: other", [])])
def test_a_deleted_substitution_of_a_role_is_named(project, line, entries):
    project.write("main.tf", cluster(), template(hops=1), group(template="nodes")).write("apps/dns.yaml", DNS)
    start_change(project.write("flux.yaml", f"{FLUX}      dns_role: dns"))
    assert named(project.write("flux.yaml", f"{FLUX}      {line}")) == entries


@pytest.mark.parametrize("tool", [ARGO, FLUX_SOURCE + FLUX])
@pytest.mark.parametrize(
    ("content", "hops", "revision", "entries"),
    [
        (NODE_CLASS.replace("HOPS", "2"), 2, "v1.1.0", ["apps"]),
        (NODE_CLASS.replace("HOPS", "2"), 2, "HEAD", []),
        (DNS, 1, "v1.1.0", ["apps"]),
        (DNS, 2, "v1.1.0", []),
    ],
)
def test_a_moved_pin_is_named_if_it_can_break_pods(project, tool, content, hops, revision, entries):
    project.write("main.tf", cluster(), template(hops=hops), group(template="nodes")).write("apps/all.yaml", content)
    start_change(project.write("deploy.yaml", tool.replace("REVISION", "main")))
    assert named(project.write("deploy.yaml", tool.replace("REVISION", revision))) == entries


@pytest.mark.parametrize(
    ("before", "after", "rules"), [("", "app.yaml", ["imds-workload-breaks"]), ("app.yaml", "", [])]
)
def test_an_application_deploys_only_once_it_is_listed(project, before, after, rules):
    project.write("main.tf", cluster(), template(hops=1), group(template="nodes")).write("argo/app.yaml", ARGO)
    project.write("apps/dns.yaml", DNS.replace("role-arn", "other"))
    start_change(project.write("argo/kustomization.yaml", f"resources: [{before}]"))
    project.write("argo/kustomization.yaml", f"resources: [{after}]")
    assert (project.check("--base", "main", "--changed-only").rules, named(project)) == (rules, [])


def test_a_remote_base_that_is_named_after_node_pools_is_unchecked(project):
    resources = "resources: ['https://example.com/base//nodepools?ref={}']"
    start_change(project.write("main.tf", *eks(2)).write("k8s/kustomization.yaml", resources.format("v1")))
    assert named(project.write("k8s/kustomization.yaml", resources.format("v2"))) == ["kustomization.yaml"]


@pytest.mark.parametrize("name", ["main.tftest.hcl", "eks_test.go", "imds.rego", "renovate.json", "crds/class.yaml"])
def test_a_file_that_only_speaks_of_settings_is_not_named(project, name):
    assert named(start_change(project.write("main.tf", *eks(2))).write(name, "ami_type: AL2_x86_64")) == []


@pytest.mark.parametrize(
    ("first", "second", "entries"),
    [(ROLE, ROLE, []), ("", ROLE, []), (ROLE.replace("web", '""'), "", ["first.yaml"])],
)
def test_only_a_lost_role_in_loose_values_is_named(project, first, second, entries):
    start_change(project.write("main.tf", *eks(2)).write("helm/first.yaml", ROLE).write("helm/second.yaml", ""))
    assert named(project.write("helm/first.yaml", first).write("helm/second.yaml", second)) == entries


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("deploy.yaml", ARGO.replace("path: apps", "path: FOLDER")),
        ("live/kustomization.yaml", "resources: [../FOLDER]"),
    ],
)
def test_a_switch_to_another_folders_closed_class_is_a_new_finding(project, name, text):
    pool = "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: a}"
    pool += "\nspec: {template: {spec: {nodeClassRef: {kind: EC2NodeClass, name: default}}}}"
    for folder, hops in (("open", "2"), ("closed", "1")):
        project.write(f"{folder}/class.yaml", f"{NODE_CLASS.replace('HOPS', hops)}---\n{pool}")
        project.write(f"{folder}/kustomization.yaml", "resources: [class.yaml]")
    start_change(project.write("main.tf", *eks(2)).write(name, text.replace("FOLDER", "open")))
    assert project.check("--base", "main", "--changed-only").rules == []
    project.write(name, text.replace("FOLDER", "closed"))
    assert project.check("--base", "main", "--changed-only").rules == ["imds-workload-breaks"]


@pytest.mark.parametrize(
    ("name", "before", "after", "rules"),
    [
        ("apps/kustomization.yaml", "resources: []", "resources: [dns.yaml]", ["imds-workload-breaks"]),
        ("live/kustomization.yaml", "resources: []", "resources: [../apps]", ["imds-workload-breaks"]),
        ("deploy.yaml", ARGO.replace("path: apps", "path: web"), ARGO, ["imds-workload-breaks"]),
        ("deploy.yaml", ARGO, ARGO.replace("name: apps", "name: all"), []),
        ("deploy.yaml", "", ARGO, []),
    ],
)
def test_a_workload_that_starts_to_be_deployed_is_new(project, name, before, after, rules):
    project.write("main.tf", cluster(), template(hops=1), group(template="nodes")).write("web/notes.txt", "none")
    project.write("apps/dns.yaml", DNS.replace("role-arn", "other")).write(
        "apps/kustomization.yaml", "resources: [dns.yaml]"
    )
    start_change(project.write(name, before)).write(name, after)
    assert project.check("--base", "main", "--changed-only").rules == rules


@pytest.mark.parametrize(
    ("application", "entries"),
    [
        (ARGO.replace("path: apps", "path: apps, directory: {exclude: account.yaml}"), ["account.yaml"]),
        (ARGO.replace("path: apps", "path: elsewhere"), ["account.yaml"]),
        ("", []),
    ],
)
def test_a_role_that_is_no_longer_deployed_is_named_unless_its_workload_goes_too(project, application, entries):
    account, deployment = DNS.split("---\n")
    project.write("main.tf", cluster(), template(hops=1), group(template="nodes")).write("deploy.yaml", ARGO)
    start_change(project.write("apps/account.yaml", account).write("apps/dns.yaml", deployment))
    assert named(project.write("deploy.yaml", application)) == entries


@pytest.mark.parametrize(
    ("before", "after", "is_named"),
    [
        ("apply -var hops=2 -var team=a", "apply -var hops=2 -var team=b", False),
        ("apply -var hops=2", "apply -var hops=2 -no-color", False),
        ("apply -var hops=2", "apply -var hops=2\nplan -var hops=2", False),
        ("apply -var hops=2", "apply -var hops=2\nplan -var hops=1", True),
        ("apply -var role=a", "apply -var role=", True),
        ("apply -var-file=open.tfvars", "env: [open]\napply -var-file=${{ matrix.env }}.tfvars", False),
        ("env: [open]\napply -var-file=$ENV.tfvars", "env: [open]\napply -var-file=$ENV.tfvars\n- open.tfvars", False),
        ("env: [open]\napply -var-file=${ENV}.tfvars", "env: [other]\napply -var-file=${ENV}.tfvars", True),
    ],
)
def test_a_pipelines_edit_is_named_only_if_a_verdict_depends_on_it(project, before, after, is_named):
    role = 'variable "role" {\n  default = ""\n}'
    driver = 'resource "aws_eks_addon" "efs" {\n  addon_name = "aws-efs-csi-driver"'
    driver += '\n  service_account_role_arn = var.role == "" ? null : "arn:aws:iam::111122223333:role/efs"\n}'
    project.write("main.tf", VARIABLES, role, driver, *eks("var.hops")).write("open.tfvars", "hops = 2")
    start_change(project.write(WORKFLOW, before))
    assert bool(named(project.write(WORKFLOW, after))) == is_named


@pytest.mark.parametrize(("name", "entries"), [("HOPS", [".gitlab-ci.yml"]), ("TEAM", [])])
def test_a_value_of_get_env_is_named_if_nodes_depend_on_it(project, name, entries):
    inputs = 'inputs = {\n  hops = get_env("HOPS", "2")\n  team = get_env("TEAM", "a")\n}'
    project.write("eks/main.tf", VARIABLES, *eks("var.hops")).write("eks/terragrunt.hcl", inputs)
    start_change(project.write("dns/main.tf", cluster()).write(".gitlab-ci.yml", f"variables:\n  {name}: '2'"))
    assert named(project.write(".gitlab-ci.yml", f"variables:\n  {name}: '1'")) == entries
    assert " in .:" not in project.run("check", "--base", "main").stdout


@pytest.mark.parametrize(
    ("tagged", "checked", "entries"), [("role-arn", "role-arn", []), ("x", "role-arn", ["apps"]), ("x", "x", ["apps"])]
)
def test_a_pin_that_moves_to_sound_checked_files_is_not_named(project, tagged, checked, entries):
    project.write("main.tf", cluster(), template(hops=1), group(template="nodes"))
    project.write("deploy.yaml", ARGO.replace("REVISION", "v1.0.0"))
    start_change(project.write("apps/dns.yaml", DNS.replace("role-arn", tagged)))
    git(project, "tag", "v1.1.0")
    git(commit(project.write("apps/dns.yaml", DNS.replace("role-arn", checked))), "branch", "--force", "main")
    assert named(project.write("deploy.yaml", ARGO.replace("REVISION", "v1.1.0"))) == entries


@pytest.mark.parametrize(
    ("name", "before", "after", "rules"),
    [
        ("flux.yaml", f"{FLUX}  suspend: true", FLUX, ["imds-workload-breaks"]),
        ("flux.yaml", FLUX, f"{FLUX}  suspend: true", []),
        (
            "apply.tf",
            "",
            'resource "kubectl_manifest" "a" {\n  yaml_body = file("apps/dns.yaml")\n}',
            ["imds-workload-breaks"],
        ),
    ],
)
def test_a_workload_that_flux_or_terraform_starts_to_apply_is_new(project, name, before, after, rules):
    account, deployment = DNS.replace("role-arn", "other").split("---\n")
    project.write("main.tf", cluster(), template(hops=1), group(template="nodes"))
    project.write("apps/account.yaml", account).write("apps/dns.yaml", deployment)
    start_change(project.write(name, before)).write(name, after)
    assert project.check("--base", "main", "--changed-only").rules == rules


def test_prods_application_that_switches_to_the_overlay_of_dev_is_judged_in_prod(project):
    for stage, hops, annotation in (("dev", 2, "other"), ("prod", 1, "role-arn")):
        project.write(f"live/{stage}/main.tf", cluster(name=stage), template(hops=hops), group(template="nodes"))
        project.write(f"k8s/{stage}/dns.yaml", DNS.replace("role-arn", annotation))
        project.write(f"k8s/{stage}/kustomization.yaml", "resources: [dns.yaml]")
        project.write(f"argo/{stage}/dns.yaml", ARGO.replace("path: apps", f"path: k8s/{stage}"))
    assert start_change(project).check().rules == []
    project.write("argo/prod/dns.yaml", ARGO.replace("path: apps", "path: k8s/dev"))
    assert project.check("--base", "main", "--changed-only").rules == ["imds-workload-breaks"]


def test_a_value_for_a_variable_without_a_default_is_named(project):
    project.write("main.tf", 'variable "release" {}', cluster(version="${var.release}"), addon(), group())
    start_change(project.write(WORKFLOW, "run: terraform apply -var release=1.32"))
    assert named(project.write(WORKFLOW, "run: terraform apply -var release=1.33")) == ["apply.yaml"]
