"""node-cannot-join, for what nodes need of their cluster and their role."""

import json

import pytest
from support import account as aws
from support import addon, cluster, group, template
from support.bootstrap import JOIN, eks, eksctl
from support.git import commit, start_change
from support.plans import GROUP, change, plan

WORKER, PULL, CNI = "AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryReadOnly", "AmazonEKS_CNI_Policy"
BARE = cluster(body="bootstrap_self_managed_addons = false")
PROXY = addon("kube-proxy", label="proxy")
CILIUM = 'resource "helm_release" "cilium" {\n  name = "cilium"\n  chart = "cilium"\n}\n'


def severities(report):
    return [finding["severity"] for finding in report["findings"] if finding["rule"] == JOIN]


def with_addons(addons, release="21.10.1"):
    name = "addons" if release.startswith("21") else "cluster_addons"
    return eks(release, "").decode().replace("  eks_managed", f"  {name} = {{\n    {addons}\n  }}\n  eks_managed", 1)


LATE = "kube-proxy = {}\n    vpc-cni = {}"
NEW_CLUSTERS = {
    "late": (with_addons(LATE), ["error"]),
    "early": (with_addons("kube-proxy = {}\n    vpc-cni = { before_compute = true }"), []),
    "late beside another CNI": (with_addons(LATE) + CILIUM, ["warning"]),
    "module 20 starts with one": (with_addons(LATE, "20.37.2"), []),
    "none": (with_addons("coredns = {}"), ["warning"]),
    "another": (with_addons("coredns = {}") + CILIUM, []),
    "unknown": (with_addons("(var.unknown) = {}"), []),
    "depends_on": (BARE + group() + PROXY + addon("vpc-cni", "depends_on = [aws_eks_node_group.general]"), ["error"]),
    "no depends_on": (BARE + group() + PROXY + addon("vpc-cni", "depends_on = [aws_eks_cluster.main]"), []),
    "depends_on, with a CNI": (cluster() + group() + addon("vpc-cni", "depends_on = [aws_eks_node_group.general]"), []),
}


@pytest.mark.parametrize(("text", "expected"), NEW_CLUSTERS.values(), ids=NEW_CLUSTERS)
def test_the_cni_of_a_new_cluster_and_of_a_running_one(project, text, expected):
    start_change(project.write("main.tf", "# No cluster yet."))
    project.write("main.tf", text)
    assert severities(project.check("--base", "HEAD")) == expected
    assert "error" not in severities(project.check())
    commit(project)
    assert severities(project.check("--base", "HEAD")) == []


def test_a_new_root_may_hold_a_running_cluster(project):
    start_change(project.write("README.md", "No cluster yet."))
    assert severities(project.write("shop/main.tf", with_addons(LATE)).check("--base", "HEAD")) == ["warning"]
    assert "before_compute" not in project.run("fix", "--base", "HEAD").stdout


@pytest.mark.parametrize("written", ["{}", "{ most_recent = true }", "{ before_compute = false }"])
def test_before_compute_is_patched(project, written):
    start_change(project.write("main.tf", "# No cluster yet."))
    project.write("main.tf", with_addons(f"kube-proxy = {{}}\n    vpc-cni = {written}"))
    assert project.fix("--base", "HEAD")["main.tf"].decode().count("before_compute = true") == 1
    assert severities(project.check("--base", "HEAD")) == []


def attached(*names):
    arns = ", ".join(f'"arn:aws:iam::aws:policy/{name}"' for name in names)
    body = f"  for_each = toset([{arns}])\n  role = aws_iam_role.node.name\n  policy_arn = each.value\n"
    return f'resource "aws_iam_role_policy_attachment" "node" {{\n{body}}}\n'


def inline(policy):
    return f'resource "aws_iam_role_policy" "own" {{\n  role = aws_iam_role.node.name\n  policy = {policy}\n}}\n'


def allowing(action):
    return inline(f'jsonencode({{ Statement = [{{ Effect = "Allow", Action = "{action}", Resource = "*" }}] }})')


ROLES = {
    "all": (attached(WORKER, PULL, CNI), None, ""),
    "a wider policy": (attached(WORKER, "AmazonEC2ContainerRegistryPowerUser", CNI), None, ""),
    "attached elsewhere": (attached("AmazonS3ReadOnlyAccess"), None, ""),
    "its own policy pulls": (attached(WORKER, CNI) + allowing("ecr:*"), None, ""),
    "an unread policy": (attached(WORKER, CNI) + inline('file("missing.json")'), None, ""),
    "the CNI has a role": (attached(WORKER, PULL) + addon("vpc-cni", 'service_account_role_arn = "arn"'), None, ""),
    "another CNI": (attached(WORKER, PULL) + CILIUM, None, ""),
    "the control plane's role": (attached("AmazonEKSClusterPolicy"), "error", WORKER),
    "no pull": (attached(WORKER, CNI), "error", "AmazonEC2ContainerRegistryPullOnly"),
    "no worker": (attached(PULL, CNI), "error", WORKER),
    "no CNI": (attached(WORKER, PULL), "error", CNI),
    "its own policy is for something else": (attached(WORKER, PULL) + allowing("s3:*"), "warning", CNI),
}


@pytest.mark.parametrize(("blocks", "severity", "lacking"), ROLES.values(), ids=ROLES)
def test_the_policies_of_a_node_role(project, blocks, severity, lacking):
    report = project.write("main.tf", cluster(), group(), blocks).check()
    assert severities(report) == ([severity] if severity else [])
    assert not severity or lacking in report.says(JOIN)


def test_the_missing_policies_are_attached(project):
    patched = project.write("main.tf", cluster(), group(), group("jobs"), attached(WORKER)).fix()["main.tf"].decode()
    assert patched.count('policy_arn = "arn:aws:iam::aws:policy/') == 2
    assert severities(project.check()) == []


@pytest.mark.parametrize(("more", "expected"), [("", ["error"]), (', service_account_role_arn = "arn"', [])])
def test_a_module_that_is_told_to_leave_the_cni_policy_out(project, more, expected):
    text = with_addons(f"vpc-cni = {{ before_compute = true{more} }}")
    project.write("main.tf", text.replace("apps = {", "apps = {\n      iam_role_attach_cni_policy = false"))
    assert severities(project.check()) == expected


@pytest.mark.parametrize(
    ("release", "wrong", "right"),
    [("21.10.1", "iam_role_name", "node_iam_role_name"), ("19.21.0", "irsa_name", "role_name")],
)
def test_the_controllers_role_is_patched(project, release, wrong, right):
    text = f"""
    module "autoscaler" {{
      source       = "terraform-aws-modules/eks/aws//modules/karpenter"
      version      = "{release}"
      cluster_name = aws_eks_cluster.main.name
    }}
    resource "kubernetes_manifest" "class" {{
      manifest = {{
        apiVersion = "karpenter.k8s.aws/v1"
        kind       = "EC2NodeClass"
        metadata   = {{ name = "apps" }}
        spec       = {{ role = module.autoscaler.{wrong}, amiSelectorTerms = [{{ alias = "al2023@latest" }}] }}
      }}
    }}
    """
    assert right in project.write("main.tf", cluster(), text).check().says(JOIN)
    assert f"role = module.autoscaler.{right}," in project.fix()["main.tf"].decode()
    assert severities(project.check()) == []


def test_a_cluster_that_moves_to_another_root_runs_already(project):
    start_change(project.write("old/main.tf", with_addons(LATE)).write("new/main.tf", "# No cluster yet."))
    project.write("new/main.tf", with_addons(LATE)).write("old/main.tf", "# No cluster any more.")
    assert severities(project.check("--base", "HEAD")) == []


def test_an_imported_cluster_is_not_new(project):
    start_change(project.write("main.tf", "# No cluster yet."))
    adopted = 'import {\n  to = module.eks.aws_eks_cluster.this[0]\n  id = "shop"\n}'
    assert "error" not in severities(project.write("main.tf", with_addons(LATE), adopted).check("--base", "HEAD"))


@pytest.mark.parametrize(
    ("passed", "expected"),
    [
        ("aws_iam_role.node.name", []),
        ("{ all = [aws_iam_role.node.arn] }", []),
        ("aws_iam_role.node", []),
        ('"shop-node"', []),
        ('"another"', ["error"]),
    ],
)
def test_a_module_that_is_not_read_may_attach_what_is_missing(project, passed, expected):
    call = f'module "pull" {{\n  source = "git::https://example.com/acme/registry.git"\n  readers = {passed}\n}}'
    assert severities(project.write("main.tf", cluster(), group(), attached(WORKER, CNI), call).check()) == expected


FROM_S3 = 'data "aws_s3_object" "boot" {\n  bucket = "acme"\n  key    = "v1.sh"\n}\n'
BODY = "data.aws_s3_object.boot.body"


@pytest.mark.parametrize(
    "nodes",
    [
        cluster() + group(template="nodes") + template(body=f"user_data = base64encode({BODY})", hops=2),
        cluster() + group(template="nodes") + template(body=f"user_data = {BODY}", hops=2),
        eks("21.10.1", f"cloudinit_pre_nodeadm = [{{ content = {BODY} }}]").decode(),
    ],
    ids=["encoded", "plain", "a part"],
)
@pytest.mark.parametrize(("old", "new", "is_swapped"), [("v1.sh", "v2.sh", True), ("boot", "script", False)])
def test_user_data_that_is_swapped_out_of_sight_is_unchecked(project, nodes, old, new, is_swapped):
    start_change(project.write("main.tf", FROM_S3 + nodes))
    project.write("main.tf", (FROM_S3 + nodes).replace(old, new))
    comment = project.run("check", "--base", "HEAD", "--changed-only", "--format", "markdown").stdout
    assert ("user data that hopcheck cannot read" in comment) == is_swapped
    assert not (is_swapped and "✅" in comment)


@pytest.mark.parametrize(("waits_for", "expected"), [("aws_eks_node_group.a", ["error"]), ("aws_eks_cluster.a", [])])
def test_a_late_cni_in_a_plan_without_source(project, waits_for, expected):
    changes = [change("aws_eks_cluster", None, {"name": "shop", "bootstrap_self_managed_addons": False})]
    changes += [change("aws_eks_node_group", None, GROUP)]
    for name, addon_name in (("cni", "vpc-cni"), ("proxy", "kube-proxy")):
        changes += [change("aws_eks_addon", None, {"cluster_name": "shop", "addon_name": addon_name}, name=name)]
    blocks = {"root_module": {"resources": [{"address": "aws_eks_addon.cni", "depends_on": [waits_for]}]}}
    assert severities(project.write("plan.json", plan(*changes, configuration=blocks)).check("plan.json")) == expected


def test_a_cluster_in_a_snapshot_is_not_new(project):
    assert severities(project.write("main.tf", with_addons(LATE)).check(*aws.observed(project, aws.snapshot()))) == []


def test_a_cni_role_that_only_the_account_shows(project):
    seen = {"addon": {"clusterName": "shop", "addonName": "vpc-cni", "serviceAccountRoleArn": "arn:aws:iam::1:role/a"}}
    project.write("main.tf", cluster(), group(), attached(WORKER, PULL)).write("addon.json", json.dumps(seen))
    assert severities(project.check("--observed", "addon.json")) == []


@pytest.mark.parametrize(("detached", "expected"), [((WORKER, PULL, CNI), ["error"]), (("AmazonS3FullAccess",), [])])
def test_a_change_that_detaches_every_policy(project, detached, expected):
    start_change(project.write("main.tf", cluster(), group(), attached(*detached)))
    assert severities(project.write("main.tf", cluster(), group()).check("--base", "HEAD")) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["AmazonEKS_CNI_Policy"], ["error"]),
        (["AmazonSSMManagedInstanceCore"], ["warning"]),
        (["AmazonEKS_CNI_Policy", "AmazonEKSWorkerNodePolicy"], []),
        (["AmazonEKS_CNI_Policy", "Unheard"], []),
        ([], []),
    ],
)
def test_a_list_of_policies_replaces_eksctls_own(project, names, expected):
    arns = [f"arn:aws:iam::aws:policy/{name}" for name in names]
    assert severities(project.write("cluster.yaml", eksctl(f"iam: {{attachPolicyARNs: {arns}}}")).check()) == expected


@pytest.mark.parametrize(
    ("more", "expected"),
    [("", ["error"]), (addon("vpc-cni", 'service_account_role_arn = "arn:aws:iam::1:role/a"'), [])],
)
def test_a_cloud_posse_group_without_the_cni_policy(project, more, expected):
    call = """
    module "nodes" {
      source                       = "cloudposse/eks-node-group/aws"
      version                      = "3.3.2"
      cluster_name                 = aws_eks_cluster.main.name
      node_role_cni_policy_enabled = false
    }
    """
    assert severities(project.write("main.tf", cluster(), call, more).check()) == expected
