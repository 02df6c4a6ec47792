"""`--base`: what a change does, told from the merge base."""

import pytest
from support import AL2, AL2023, addon, cluster, group, template
from support.git import commit, git, start_change

import checker

BASE = ("--base", "main")
NEW_ONLY = (*BASE, "--changed-only")
NODE_CLASS = """
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  amiSelectorTerms: [{alias: al2023@latest}]
"""
OPEN_CLASS = NODE_CLASS + "  metadataOptions: {httpPutResponseHopLimit: 2}\n"


def module(version, groups="general = {}"):
    name = "name" if version >= 21 else "cluster_name"
    return f"""
    module "eks" {{
      source  = "terraform-aws-modules/eks/aws"
      version = "~> {version}.0"
      {name} = "shop"
      eks_managed_node_groups = {{ {groups} }}
    }}
    """


def moved(old, new):
    return f"moved {{\n  from = {old}\n  to   = {new}\n}}"


def change(project, before, after, name="main.tf"):
    return start_change(project.write(name, *before)).write(name, *after)


def test_a_new_ami_type_loses_access_and_replaces_the_group(project):
    report = change(project, [cluster(), group(ami=AL2)], [cluster(), group()]).check(*BASE)
    assert (report.rules, report.exit_code) == (["imds-access-lost", "node-group-downtime"], 1)
    assert (report.node["change"], report.node["before"]["hop_limit"]) == ("changed", 2)
    assert "2 → 1" in report.says("imds-access-lost")
    assert report["checked"]["base"] == {"ref": "main", "commit": git(project, "rev-parse", "main")[:10]}


def test_a_module_upgrade_is_an_error_and_its_fix_settles_it(project):
    change(project, [module(20)], [module(21)])
    assert (project.check().exit_code, project.check(*BASE).rules) == (0, ["imds-access-lost"])
    project.fix(*BASE)
    assert project.check(*BASE).node["hop_limit"] == 2


def test_the_api_takes_a_base(project):
    result = checker.check(change(project, [module(20)], [module(21)]).path, base="main")
    assert [finding.introduced for finding in result.blocking] == [True]


def test_the_merge_base_counts_and_not_the_tip(project):
    commit(change(project, [cluster(), group(ami=AL2)], [cluster(), group()]))
    git(project, "checkout", "--quiet", "main")
    commit(project.write("main.tf", cluster(), group(), "# the same change, made on main"))
    git(project, "checkout", "--quiet", "change")
    assert "imds-access-lost" in project.check(*BASE).rules


@pytest.mark.parametrize("other", ["README.md", "bucket.tf", "other/main.tf"])
def test_an_old_finding_does_not_fail_an_unrelated_change(project, other):
    start_change(project.write("main.tf", cluster(), addon(), group())).write(other, 'resource "aws_s3_bucket" "a" {}')
    assert (project.check(*NEW_ONLY).rules, project.check(*BASE).rules) == ([], ["imds-workload-breaks"])
    assert project.check(*BASE).node["change"] == "existing"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("modules/nodes/main.tf", f'output "ami" {{ value = "{AL2}" }}', f'output "ami" {{ value = "{AL2023}" }}'),
        ("live/ami.txt", AL2, AL2023),
        ("live/terraform.tfvars", f'ami = "{AL2}"', f'ami = "{AL2023}"'),
    ],
)
def test_a_change_to_any_file_that_a_root_reads_is_seen(project, name, before, after):
    sources = {"main.tf": "module.nodes.ami", "ami.txt": 'trimspace(file("ami.txt"))', "terraform.tfvars": "var.ami"}
    call = 'module "nodes" {\n  source = "../modules/nodes"\n}\nvariable "ami" { default = null }'
    project.write("modules/nodes/main.tf", "# empty")
    for root in ("a-first", "live"):  # the first root reads the module, and the second finds it already read
        ami = sources[name.rpartition("/")[2]] if root == "live" else f'"{AL2}"'
        project.write(f"{root}/main.tf", cluster(name=root), call, group(ami=None, body=f"ami_type = {ami}"))
    report = change(project, [before], [after], name).check(*NEW_ONLY)
    assert report.finding("imds-access-lost")["root"] == "live"


def test_a_second_victim_makes_an_old_finding_new(project):
    other = addon("aws-efs-csi-driver", label="efs")
    change(project, [cluster(), addon(), group()], [cluster(), addon(), other, group()])
    assert project.check(*NEW_ONLY).rules == ["imds-workload-breaks"]


def test_deleting_the_root_that_gave_a_role_is_a_change(project):
    association = """
    resource "aws_eks_pod_identity_association" "ebs" {
      cluster_name    = "shop"
      namespace       = "kube-system"
      service_account = "ebs-csi-controller-sa"
      role_arn        = "arn:aws:iam::111122223333:role/ebs"
    }
    """
    project.write("eks/main.tf", cluster(), addon(), addon("eks-pod-identity-agent", label="agent"), group())
    start_change(project.write("roles/main.tf", association))
    git(project, "rm", "-rq", "roles")
    assert project.check(*NEW_ONLY).rules == ["imds-workload-breaks"]


@pytest.mark.parametrize(
    "after",
    [
        [group("apps"), moved("aws_eks_node_group.general", "aws_eks_node_group.apps")],
        [group(body="count = 1")],
        [
            group(body='for_each = toset(["a"])'),
            moved("aws_eks_node_group.general", 'aws_eks_node_group.general["a"]'),
        ],
        [
            group("last"),
            moved("aws_eks_node_group.apps", "aws_eks_node_group.last"),
            moved("aws_eks_node_group.general", "aws_eks_node_group.apps"),
        ],
    ],
)
def test_a_moved_group_is_the_same_group(project, after):
    report = change(project, [cluster(), addon(), group()], [cluster(), addon(), *after]).check(*NEW_ONLY)
    assert (report.rules, report.node["change"]) == ([], "existing")


def test_a_moved_module_and_a_moved_workload_bring_nothing_new(project):
    ebs = 'resource "aws_eks_addon" "{}" {{\n  cluster_name = "shop"\n  addon_name = "aws-ebs-csi-driver"\n}}'
    moves = [moved("module.eks", "module.platform"), moved("aws_eks_addon.a", "aws_eks_addon.b")]
    renamed = module(21).replace('module "eks"', 'module "platform"')
    assert (
        change(project, [module(21), ebs.format("a")], [renamed, ebs.format("b"), *moves]).check(*NEW_ONLY).rules == []
    )


def test_a_group_renamed_without_a_moved_block_is_new_and_its_predecessor_counts(project):
    report = change(project, [cluster(), group(ami=AL2)], [cluster(), group("apps")]).check(*BASE)
    assert (report.rules, report.node["change"]) == (["imds-access-lost", "node-group-downtime"], "new")


@pytest.mark.parametrize("paths", [[], ["stacks/live/prod"]])
def test_a_renamed_folder_keeps_its_past(project, paths):
    for name, ami in (("dev", AL2023), ("prod", AL2)):
        project.write(f"{name}/main.tf", cluster(name=name), group(ami=ami))
    start_change(project)
    git(project, "rm", "-rq", "dev", "prod")
    for name in ("dev", "prod"):
        project.write(f"stacks/live/{name}/main.tf", cluster(name=name), group())
    report = project.check(*paths, *NEW_ONLY)
    assert {finding["root"] for finding in report["findings"]} == {"stacks/live/prod"}
    assert (report.rules[0], report["checked"]["without_before"]) == ("imds-access-lost", [])


@pytest.mark.parametrize("written", [None, AL2])
def test_a_group_without_an_ami_type_keeps_its_family(project, written):
    change(project, [cluster("1.29"), addon(), group(ami=written)], [cluster("1.33"), addon(), group(ami=None)])
    report = project.check(*BASE)
    assert (report.node["ami_family"], report.node["hop_limit"]) == ("AL2", 2)
    assert set(report.rules) == {"version-incompatible"}  # the nodes stay four versions behind


def test_a_replaced_group_without_an_ami_type_gets_the_new_default(project):
    larger = group(ami=None, body='instance_types = ["m5.large"]')
    report = change(project, [cluster("1.29"), group(ami=None)], [cluster("1.30"), larger]).check(*BASE)
    assert (report.rules, report.node["ami_family"]) == (["imds-access-lost", "node-group-downtime"], "AL2023")


@pytest.mark.parametrize(
    ("body", "replaces"),
    [
        ('capacity_type = "SPOT"', True),
        ("disk_size = 50", True),
        ('remote_access {\n  ec2_ssh_key = "ops"\n}', True),
        ('capacity_type = "ON_DEMAND"', False),
        ('labels = { team = "shop" }', False),
        ("disk_size = var.undeclared", False),
    ],
)
def test_only_some_arguments_replace_a_group(project, body, replaces):
    report = change(project, [cluster(), group(ami=AL2)], [cluster(), group(ami=AL2, body=body)]).check(*BASE)
    assert ("node-group-downtime" in report.rules) is replaces


@pytest.mark.parametrize(("more", "rules"), [("", []), ("disk_size = 50", ["imds-access-lost", "node-group-downtime"])])
def test_an_ignored_change_counts_only_with_a_replacement(project, more, rules):
    ignores = "lifecycle {\n  ignore_changes = [ami_type]\n}"
    change(project, [cluster(), group(ami=AL2, body=ignores)], [cluster(), group(body=f"{more}\n{ignores}")])
    assert project.check(*BASE).rules == rules


def test_a_node_class_in_a_file_has_a_past_also_when_it_moves(project):
    start_change(project.write("main.tf", cluster()).write("k8s/class.yaml", OPEN_CLASS))
    git(project, "rm", "-rq", "k8s")
    report = project.write("karpenter/default.yaml", NODE_CLASS).check(*BASE)
    assert (report.rules, report.node["before"]["hop_limit"]) == (["imds-access-lost"], 2)


def test_closing_by_choice_warns_once_and_names_the_roles_policies(project):
    policy = """
    resource "aws_iam_role_policy_attachment" "orders" {
      role       = aws_iam_role.node.name
      policy_arn = "arn:aws:iam::aws:policy/AmazonSQSFullAccess"
    }
    """
    rest = [cluster(), policy, group(template="nodes")]
    report = change(project, [template(hops=2), *rest], [template(hops=1), *rest]).check(*BASE)
    assert (report.rules, report.exit_code) == (["imds-access-closed"], 0)
    assert "AmazonSQSFullAccess" in report.says("imds-access-closed")
    assert commit(project).check("--base", "HEAD").rules == []
    project.write("hopcheck.toml", 'version = 1\nno_imds_needed = ["aws_eks_node_group.*"]')
    assert project.check(*BASE).rules == ["check-weakened"]


def test_requiring_tokens_at_hop_limit_one_closes_access(project):
    rest = [cluster(), group(template="nodes")]
    change(project, [template(hops=1, tokens="optional"), *rest], [template(hops=1), *rest])
    assert "tokens optional → required" in project.check(*BASE).says("imds-access-closed")


@pytest.mark.parametrize(
    ("before", "reason"), [(None, "it is new"), ('resource "aws_eks_node_group" {', "cannot be read")]
)
def test_a_root_without_a_past_says_so_and_keeps_its_findings(project, before, reason):
    start_change(project.write("eks/main.tf" if before else "README.md", before or "text"))
    report = project.write("eks/main.tf", cluster(), addon(), group()).check(*NEW_ONLY)
    (entry,) = report["checked"]["without_before"]
    assert (report.rules, report.node["change"], entry["root"]) == (["imds-workload-breaks"], None, "eks")
    assert reason in entry["reason"]
    assert reason in " ".join(project.run("check", *BASE).stdout.split())


def test_a_plans_prior_state_wins(project):
    project.copy("al2023-ebs-csi")
    report = start_change(project).check("plan.json", *NEW_ONLY)
    assert (report.node["before"]["hop_limit"], report.rules[0]) == (2, "imds-workload-breaks")


def test_each_environment_has_its_own_past(project):
    project.write("main.tf", 'variable "ami" {}', cluster(), group(ami=None, body="ami_type = var.ami"))
    project.write("envs/dev.tfvars", f'ami = "{AL2023}"').write("envs/prod.tfvars", f'ami = "{AL2}"')
    start_change(project).write("envs/prod.tfvars", f'ami = "{AL2023}"').write("envs/qa.tfvars", f'ami = "{AL2}"')
    report = project.check(*NEW_ONLY)
    assert report.finding("imds-access-lost")["environment"] == "prod"
    assert [entry["environment"] for entry in report["checked"]["without_before"]] == ["qa"]


def test_an_ignored_variable_file_holds_at_the_base_too(project):
    main = ['variable "ami" {}', cluster(), addon(), group(ami=None, body="ami_type = var.ami")]
    project.write(".gitignore", "*.tfvars").write("terraform.tfvars", f'ami = "{AL2023}"')
    assert change(project, main, [*main, "# a comment"]).check(*NEW_ONLY).rules == []


def test_a_linked_file_is_read_as_it_was_at_the_base(project):
    project.write("shared/nodes.txt", cluster(), group(ami=AL2)).write("live/versions.tf", "# none")
    (project.path / "live/nodes.tf").symlink_to("../shared/nodes.txt")
    start_change(project).write("shared/nodes.txt", cluster(), group())
    assert "imds-access-lost" in project.check(*BASE).rules
