"""What a reviewer reads of real changes: the owners' names, the versions, and each thing once."""

import pytest
from support import AL2, addon, cluster, ebs_policy, group, template
from support.git import start_change

FOR_PEOPLE = pytest.mark.parametrize("format_name", ["terminal", "markdown", "atlantis"])
FOLLOWS = "version = aws_eks_cluster.main.version"
BOTTLEROCKET = "BOTTLEROCKET_x86_64"
MODULE = """
    module "eks" {
      source  = "terraform-aws-modules/eks/aws"
      version = "20.37.2"
      cluster_name    = "shop"
      cluster_version = "1.33"
      eks_managed_node_groups = { apps = {} }
    }"""


def report(project, format_name="markdown"):
    return project.run("check", "--base", "main", "--changed-only", "--format", format_name).stdout


def first_screen(project):
    return report(project).partition("<details>")[0]


def dns(name):
    return f"""
        apiVersion: apps/v1
        kind: Deployment
        metadata: {{name: {name}, namespace: dns}}
        spec:
          template:
            spec:
              containers:
                - {{name: dns, image: "registry.k8s.io/external-dns/external-dns:v0.15.0", args: [--provider=aws]}}
        """


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (group(), "general"),
        (group(body='node_group_name = "workers"'), "workers"),
        (group(body='node_group_name_prefix = "workers-"'), "workers"),
        (group("this", 'for_each = toset(["batch"])'), "batch"),
        (MODULE, "apps"),
    ],
)
def test_a_group_goes_by_its_name_or_its_key(project, text, name):
    assert project.write("main.tf", cluster(name="other"), text).check().node["name"] == name


def test_a_sensitive_name_is_not_used(project):
    variable = 'variable "name" {\n  sensitive = true\n  default = "swordfish-"\n}'
    project.write("main.tf", cluster(), variable, group(body="node_group_name_prefix = var.name"))
    assert project.check().node["name"] == "general"


def test_groups_of_one_name_are_told_apart(project):
    for root in ("east", "west"):
        project.write(f"{root}/main.tf", cluster(), group(), addon())
    text = project.run("check", "--format", "markdown").stdout
    assert "`shop/general` in east and `shop/general` in west" in text


def test_a_version_bump_says_what_rolls_and_what_stays(project):
    groups = group(body=FOLLOWS, ami=BOTTLEROCKET), group("pinned", 'version = "1.33"', ami=BOTTLEROCKET)
    start_change(project.write("main.tf", cluster("1.33"), *groups))
    project.write("main.tf", cluster("1.34"), *groups)
    screen = first_screen(project)
    assert "| `shop/general` | **rolled** | Kubernetes 1.33 → 1.34 |" in screen
    assert "| `shop` | **upgraded** | control plane 1.33 → 1.34 |" in screen
    assert "| `shop/pinned` | **not&nbsp;upgraded** | still on Kubernetes 1.33 |" in screen
    found = project.check("--base", "main")
    assert [(node["version_before"], node["version"]) for node in found["nodes"]] == [
        ("1.33", "1.34"),
        ("1.33", "1.33"),
    ]
    assert [(each["cluster"], each["version"]) for each in found["upgrades"]] == [("shop", "1.34")]


def test_the_address_of_a_removed_group_is_in_the_fold(project):
    start_change(project.write("main.tf", cluster(), group(ami=BOTTLEROCKET)).write("shop/main.tf", MODULE))
    (project.path / "shop/main.tf").unlink()
    screen, _, fold = report(project).partition("<details>")
    assert "| `shop/apps` | **removed** |" in screen
    assert ("eks_managed_node_group" in screen, "eks_managed_node_group" in fold) == (False, True)


@FOR_PEOPLE
def test_a_patch_that_settles_two_findings_is_the_only_one_shown(project, format_name):
    text = project.copy("al2023-ebs-csi").run("check", "plan.json", "--format", format_name).stdout
    assert text.count("+++ b/") == text.count("create_before_destroy = true") == 1
    assert "above, fixes this too" in text


def test_programs_get_the_fixes_of_a_settled_finding(project):
    found = project.copy("al2023-ebs-csi").check("plan.json")
    downtime = found.finding("node-group-downtime")
    settles = {fix["strategy"]: fix["settles"] for fix in found.finding("imds-workload-breaks")["fixes"]}
    assert settles == {"launch-template": [downtime["fingerprint"]], "identity": []}
    assert downtime["fixes"][0]["patch"]


def test_a_finding_that_the_patch_leaves_keeps_its_own(project):
    """Without the policy on the node role the preferred fix is a role, which leaves the group as it is."""
    start_change(project.write("main.tf", cluster(), group(ami=AL2), addon(), ebs_policy()))
    project.write("main.tf", cluster(), group(template="closed"), template("closed", hops=1), addon())
    text = report(project, "terminal")
    assert ("fixes this too" in text, text.count("+++ b/")) == (False, 2)


def test_a_patch_settles_a_finding_of_every_environment(project):
    project.write("dev.tfvars", 'size = "m6i.large"').write("prod.tfvars", 'size = "m6i.xlarge"')
    rest = 'variable "size" {}', cluster(), addon(), ebs_policy()
    start_change(project.write("main.tf", *rest, group(body="instance_types = [var.size]", ami=AL2)))
    project.write("main.tf", *rest, group(body="instance_types = [var.size]"))
    found = project.check("--base", "main")
    assert found.finding("imds-workload-breaks")["environments"] == ["dev", "prod"]
    assert found.finding("imds-workload-breaks")["fixes"][0]["settles"] == [
        found.finding("node-group-downtime")["fingerprint"]
    ]


@FOR_PEOPLE
def test_a_new_workload_has_one_heading_however_the_nodes_came_to_be_closed(project, format_name):
    nodes = cluster(), group(), group("closed", template="closed"), template("closed", hops=1)
    start_change(project.write("main.tf", *nodes))
    project.write("main.tf", *nodes, addon())
    text = " ".join(report(project, format_name).replace("`", "").split())
    for said in (
        "will not get its AWS credentials",
        "with no role of its own",
        "no EC2 IMDS role found",
        "with no downtime",
    ):
        assert text.count(said) == 1
    assert ("shop/general" in text, "shop/closed" in text) == (True, True)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("", "", "ExternalDNS will not get its AWS credentials"),
        ("hostNetwork: true", "", "ExternalDNS will lose its AWS credentials"),
        ("nodeSelector: {pool: open}", "", "ExternalDNS will lose its AWS credentials"),
        ("priority: 1", "priority: 2", "the EBS CSI controller and ExternalDNS cannot get their AWS credentials"),
    ],
)
def test_a_heading_names_what_the_change_breaks_and_not_what_was_broken(project, before, after, message):
    def deploy(setting):
        project.write("dns.yaml", dns("dns").replace("containers:", f"{setting}\n{' ' * 14}containers:"))

    closed, other = group(body='labels = { pool = "closed" }'), group("open", 'labels = { pool = "open" }', ami=AL2)
    project.write("main.tf", cluster(), closed, other, addon())
    if before:
        deploy(before)
    start_change(project)
    deploy(after)
    found = project.check("--base", "main")
    assert found.finding("imds-workload-breaks")["message"] == message
    is_listed = "broken on these nodes before this change: aws_eks_addon.ebs_csi" in found.says("imds-workload-breaks")
    assert is_listed == ("EBS" not in message)


@FOR_PEOPLE
def test_a_shared_module_with_several_faults_names_each_line_once(project, format_name):
    arguments = 'cluster_name = "a"', 'cluster_version = "1.33"', "cluster_addons = {}"
    call = 'module "eks" {', 'source = "terraform-aws-modules/eks/aws"', 'version = "21.19.0"', *arguments, "}"
    project.write("modules/cluster/main.tf", *call)
    for name in ("east", "west", "north"):
        project.write(f"{name}/main.tf", f'module "{name}" {{\n  source = "../modules/cluster"\n}}')
    text = project.run("check", "--format", format_name).stdout
    assert [text.count(f"modules/cluster/main.tf:{line}") for line in (9, 11)] == [1, 1]
    assert ("or these 3" in text, "**Also** on" in text) == (False, False)
    assert "to `addons`" in " ".join(text.split())


def test_a_change_to_nodes_has_one_heading_whatever_breaks_on_each(project):
    for hops in (2, 1):
        for name in ("east", "west"):
            nodes = cluster(name=name), group(template="nodes"), template(hops=hops), addon()
            project.write(f"{name}/main.tf", *nodes).write("east/dns.yaml", dns("dns"))
        if hops == 2:
            start_change(project)
    assert report(project).count("####") == 1
    assert "**Also** on `west/general`: the EBS CSI controller will lose" in first_screen(project)


def test_workloads_that_may_be_elsewhere_are_no_evidence_beside_one_that_breaks(project):
    for name in ("east", "west"):
        project.write(f"{name}/main.tf", cluster(name=name), group(template="nodes"), template(hops=1))
    for number in range(10):
        project.write(f"apps/dns{number}.yaml", dns(f"dns{number}"))
    project.write("east/addon.tf", addon())
    evidence = {
        finding["rule"]: " ".join(each["text"] for each in finding["evidence"])
        for finding in project.check()["findings"]
    }
    assert "Deployment/" not in evidence["imds-workload-breaks"]
    assert "names 7 more workloads" in evidence["imds-undetermined"]


def test_what_was_not_checked_is_named_once(project):
    for number in range(7):
        project.write(f"nodes{number}.tf", f'module "nodes{number}" {{\n  source = "acme/eks-nodes/aws"\n}}')
    text = project.write("main.tf", cluster()).run("check", "--format", "markdown").stdout
    assert [text.count(f"module.nodes{number}") for number in range(7)] == [1] * 7
    assert text.count("is not downloaded") == 1


@FOR_PEOPLE
def test_a_refusal_is_not_repeated_as_a_snippet(project, format_name):
    too_old = addon(body='addon_version = "v1.11.0-eksbuild.1"')
    project.write("main.tf", cluster(), group(template="nodes"), template(hops=1), too_old)
    (fix,) = (fix for fix in project.check().finding("imds-workload-breaks")["fixes"] if fix["strategy"] == "identity")
    assert (fix["patch"], fix["snippet"]) == (None, None)
    text = " ".join(project.run("check", "--format", format_name).stdout.replace("`", "").split())
    assert text.count("is too old for Pod Identity") == 1


def test_the_first_screen_of_a_new_workload_counts_its_one_heading_and_says_that_no_nodes_change(project):
    for name in ("east", "west"):
        project.write(f"{name}/main.tf", cluster(name=name), group(template="nodes"), template(hops=1))
    start_change(project)
    for name in ("east", "west"):
        project.write(f"{name}/addon.tf", addon())
    heading, nodes, *_ = first_screen(project).split("\n\n")
    assert heading.endswith("hopcheck: 1 error (in 2 places)")
    assert nodes == "No nodes are added, replaced, rolled or removed."
    project.write("east/more.tf", 'module "nodes" {\n  source = "acme/eks-nodes/aws"\n}')
    assert "No nodes are" not in report(project)


@FOR_PEOPLE
def test_fixes_that_lack_a_patch_for_one_reason_give_it_once(project, format_name):
    project.copy("al2023-ebs-csi", source=False)
    text = project.run("check", "plan.json", "--format", format_name).stdout.lower()
    assert text.partition("this change destroys")[0].count("a plan has no source") == 1


def test_explain_takes_the_name_that_reports_give(project):
    project.write("main.tf", cluster(), group())
    assert project.run("explain", "shop/general").stdout.startswith("aws_eks_node_group.general: pods cannot reach")
