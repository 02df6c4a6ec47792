"""A secret is masked in every text of every command, and what is no secret stays readable."""

import json

import pytest
from support import AL2023, addon, cluster, group

import checker
from checker.reports import FORMATS

TOKEN = "Zq9SECRETv4lue77"
NAMED = 'node_group_name = "general"'


def everything(project, *paths):
    result = checker.check(paths or ".")
    commands = (["nodes"], ["model"], ["explain", "*"], ["fix", "--strategy", "identity"], ["fix"])
    runs = (project.run(*command, *paths) for command in commands)
    return "".join([*(checker.render(result, name) for name in FORMATS), *(run.stdout + run.stderr for run in runs)])


def calling(source):
    return f'module "workers" {{\n  source = "{source}"\n  cluster_name = aws_eks_cluster.main.name\n}}'


@pytest.mark.parametrize(
    ("source", "secret"),
    [
        ("https://packages.example.com/@/acme/raw/eks-nodes.zip", TOKEN),
        ("https://packages.example.com/@/acme/raw/eks-nodes.tar.gz//workers", "swordfish"),
        ("https://packages.example.com/t/@/eks-nodes", "550e8400-e29b-41d4-a716-446655440000"),
        ("git::https://git.example.com/@/acme/eks-nodes.git?ref=v1", "9f86d081884c7d659a2feaa0c55ad015"),
        ("git::https://git.example.com/acme/eks-nodes.git?ref=v1&sshkey=@", "swordfish"),
        ("git::https://git.example.com/@/eks-nodes.git", "glpat-xKqw_Rtzp-mVbn4LsdQe"),
        ("s3::https://s3.amazonaws.com/@/eks-nodes.zip", TOKEN),
        ("packages.example.com/@/eks-nodes/aws", TOKEN),
    ],
)
def test_a_token_in_a_modules_address_is_in_no_output(project, source, secret):
    told = everything(project.write("main.tf", cluster(), calling(source.replace("@", secret))))
    assert ("module.workers" in told, "eks-nodes" in told, secret in told) == (True, True, False)


def test_an_ordinary_address_is_shown_whole(project):
    source = "git::https://git.example.com/acme/eks-nodes.git"
    assert "git.example.com/acme/eks-nodes" in everything(project.write("main.tf", cluster(), calling(source)))


def test_a_problem_is_masked_too(project):
    told = everything(project.write("main.tf", cluster(), calling(f"./{TOKEN}/workers")))
    assert ("workers" in told, TOKEN in told) == (True, False)


def planned(address, after, sensitive=None):
    kind, name = address.split(".")
    change = {"actions": ["create"], "after": after, "after_unknown": {}, "after_sensitive": sensitive or {}}
    return {"address": address, "mode": "managed", "type": kind, "name": name, "change": change}


def plan_with(release, sensitive):
    changes = [
        planned("aws_eks_cluster.main", {"name": "shopping", "version": "1.32"}),
        planned("aws_eks_node_group.general", {"cluster_name": "shopping", "ami_type": AL2023, "launch_template": []}),
        planned("helm_release.balancer", {"name": "lb", "chart": "aws-load-balancer-controller", **release}, sensitive),
    ]
    document = {"format_version": "1.2", "planned_values": {"root_module": {}}, "resource_changes": changes}
    return json.dumps(document).encode()


@pytest.mark.parametrize("secret", ["madeupname77", "xq7"])
@pytest.mark.parametrize(
    ("release", "sensitive"),
    [
        ({"namespace": "@"}, {"namespace": True}),
        ({"set_sensitive": [{"name": "serviceAccount.name", "value": "@"}]}, {"set_sensitive": True}),
        ({"values": ["serviceAccount:\n  name: '@'\n"]}, {"values": [True]}),
        ({"values": ["fullnameOverride: '@'\n"]}, {"values": [True]}),
        ({"values": ["nameOverride: '@'\n"]}, {"values": [True]}),
    ],
)
def test_a_name_that_a_plan_marks_is_in_no_output(project, release, sensitive, secret):
    told = everything(
        project.write("plan.json", plan_with(release, sensitive).replace(b"@", secret.encode())), "plan.json"
    )
    assert ("helm_release.balancer" in told, secret in told) == (True, False)


def test_the_name_in_a_sensitive_policy_arn_is_in_no_output(project):
    attachment = """
        resource "aws_iam_role_policy_attachment" "extra" {
          role       = aws_iam_role.node.name
          policy_arn = var.policy
        }
    """
    variable = 'variable "policy" {\n  default = "arn:aws:iam::111111111111:policy/a/madeup77"\n  sensitive = true\n}'
    told = everything(project.write("main.tf", cluster(), group(), attachment).write("in.tf", variable))
    assert ("puts *** on the node role" in told, "madeup" in told) == (True, False)


@pytest.mark.parametrize(("tag", "is_shown"), [("v0.14.2", True), ("madeup77", False)])
def test_the_tag_of_a_sensitive_image_is_shown_only_if_it_is_a_version(project, tag, is_shown):
    pod = {"spec": {"containers": [{"name": "dns", "image": f"registry.k8s.io/external-dns/external-dns:{tag}"}]}}
    body = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "dns"}, "spec": {"template": pod}}
    plan = json.loads(plan_with({}, {}))
    plan["resource_changes"] += [planned("kubectl_manifest.dns", {"yaml_body": json.dumps(body)}, {"yaml_body": True})]
    assert (tag in project.write("plan.json", json.dumps(plan)).run("model", "plan.json").stdout) == is_shown


def test_what_a_plan_also_shows_openly_is_no_secret(project):
    release = {"set": [{"name": "clusterName", "value": "shopping"}]}
    report = project.write("plan.json", plan_with(release, {"set": True})).check("plan.json")
    assert (report["nodes"][0]["cluster"], "***" in str(report)) == ("shopping", False)


def test_a_sensitive_name_in_the_source_is_in_no_output(project):
    release = """
        resource "helm_release" "balancer" {
          name      = "lb"
          chart     = "aws-load-balancer-controller"
          namespace = "${var.space}-system"
          set_sensitive {
            name  = "serviceAccount.name"
            value = "madeupaccount77"
          }
        }
    """
    variable = 'variable "space" {\n  default = "madeupspace77"\n  sensitive = true\n}'
    assert "madeup" not in everything(project.write("main.tf", cluster(), group(), release).write("in.tf", variable))


def test_an_address_survives_a_sensitive_value_of_the_same_spelling(project):
    variable = 'variable "user" {\n  default = "general"\n  sensitive = true\n}'
    report = project.write("main.tf", cluster(), group(), variable).check()
    assert report["findings"][0]["address"] == "aws_eks_node_group.general"


@pytest.mark.parametrize(
    ("labels", "is_shown"), [('pool = "nightly"', True), (f'pool = "{TOKEN}"', False), ('token = "nightly"', False)]
)
def test_a_node_label_is_no_secret_unless_it_looks_like_one(project, labels, is_shown):
    named = group(body=f"{NAMED}\nlabels = {{ {labels} }}")
    fixes = project.write("main.tf", cluster(), named, addon()).check()["findings"][0]["fixes"]
    (fix,) = (fix for fix in fixes if fix["strategy"] == "launch-template")
    assert (labels in (fix["patch"] or fix["masked_patch"])) == is_shown


def test_a_condition_that_the_fix_writes_is_shown(project):
    shared = [
        cluster().replace('"shop"', "var.name"),
        group(body=NAMED),
        addon().replace("{\n", "{\n  count = var.disks\n", 1),
    ]
    shared[1] = shared[1].replace("aws_iam_role.node.arn", '"arn:aws:iam::111122223333:role/node"')
    project.write("modules/eks/main.tf", 'variable "name" {}', 'variable "disks" {}', *shared)
    for name, disks in (("dev-use1", 1), ("prod-use1", 0)):
        call = f'module "eks" {{\n  source = "../modules/eks"\n  name = "{name}"\n  disks = {disks}\n}}'
        project.write(f"{name}/main.tf", call)
    patches = [fix["patch"] or "" for fix in project.check()["findings"][0]["fixes"]]
    assert any('var.name == "dev-use1"' in patch for patch in patches)


def test_a_baseline_masks_an_address_and_still_accepts_its_finding(project):
    project.write("main.tf", cluster(), group(body='for_each = toset(["AKIAIOSFODNN7EXAMPLE"])'))
    assert project.check().rules
    project.run("check", "--write-baseline", "accepted.json")
    assert "AKIA" not in project.read("accepted.json")
    assert project.check("--baseline", "accepted.json").rules == []
