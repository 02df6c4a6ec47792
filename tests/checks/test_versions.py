"""version-incompatible, and the versions that a policy can read."""

import pytest
from support import account as aws
from support import addon, cluster, group, template
from support.bootstrap import eksctl
from support.git import start_change
from support.plans import change, plan

RULE = "version-incompatible"
PATH = "/aws/service/eks/optimized-ami/{}/amazon-linux-2023/x86_64/standard/recommended/image_id"


def found(project, *arguments, rule=RULE):
    return [each for each in project.check(*arguments)["findings"] if each["rule"] == rule]


def severities(project, *arguments):
    return [each["severity"] for each in found(project, *arguments)]


def changed(project, before, after, name="main.tf"):
    start_change(project.write(name, *before))
    return project.write(name, *after)


def nodes(body="", name="general"):
    return group(name, body, template=name) + template(name, hops=2)


def own_image(path):
    lookup = f'data "aws_ssm_parameter" "image" {{\n  name = "{path}"\n}}\n'
    image = template(body="image_id = data.aws_ssm_parameter.image.value", hops=2)
    return lookup + group(ami=None, template="nodes") + image


def release(chart, version, values="{}"):
    return f"""
    resource "helm_release" "it" {{
      name       = "{chart}"
      repository = "https://charts.example.com"
      chart      = "{chart}"
      version    = {(version and f'"{version}"') or "null"}
      values     = [yamlencode({values})]
    }}
    """


def node_class(term, api="v1", name="apps"):
    return f"""
    apiVersion: karpenter.k8s.aws/{api}
    kind: EC2NodeClass
    metadata: {{name: {name}}}
    spec:
      amiSelectorTerms: [{term}]
      metadataOptions: {{httpPutResponseHopLimit: 2}}
    """


@pytest.mark.parametrize(
    ("old", "new", "on_plan", "on_base"),
    [
        ("1.32", "1.33", [], []),
        ("1.32", "1.34", ["error"], ["warning"]),
        ("1.33", "1.32", ["warning"], ["warning"]),
        ("1.34", "1.32", ["error"], ["error"]),
    ],
)
def test_the_step_of_a_cluster(project, old, new, on_plan, on_base):
    assert severities(changed(project, [cluster(old)], [cluster(new)]), "--base", "main") == on_base
    step = change("aws_eks_cluster", {"name": "shop", "version": old}, {"name": "shop", "version": new})
    assert severities(project.write("plans/plan.json", plan(step)), "plans/plan.json") == on_plan


def test_a_replaced_cluster_may_have_any_version(project):
    assert found(changed(project, [cluster("1.30")], [cluster("1.34", name="next")]), "--base", "main") == []


def test_an_eksctl_cluster_skips_a_version(project):
    config = """
    apiVersion: eksctl.io/v1alpha5
    kind: ClusterConfig
    metadata: {name: shop, version: "%s"}
    managedNodeGroups: [{name: a}]
    """
    changed(project, [config % "1.31"], [config % "1.33"], "cluster.yaml")
    assert severities(project, "--base", "main") == ["warning"]


@pytest.mark.parametrize(
    ("pin", "expected"), [("1.35", ["error"]), ("1.34", []), ("1.31", ["warning"]), ("1.30", ["error"])]
)
@pytest.mark.parametrize(
    "pinned",
    [
        lambda pin: nodes(f'version = "{pin}"'),
        lambda pin: nodes(f'release_version = "{pin}.1-20250915"'),
        lambda pin: own_image(PATH.format(pin)),
        lambda pin: addon("kube-proxy", f'addon_version = "v{pin}.0-eksbuild.2"'),
    ],
)
def test_a_pin_beside_its_cluster(project, pinned, pin, expected):
    assert severities(project.write("main.tf", cluster("1.34"), pinned(pin))) == expected


@pytest.mark.parametrize(
    "text",
    [
        nodes('version = "1.28"\nlifecycle {\n  ignore_changes = [version]\n}'),
        own_image("/acme/al2023/v1.12/image_id"),
        'variable "k" {}\n' + own_image("/aws/service/bottlerocket/aws-k8s-${var.k}/x86_64/1.39.0/image_id"),
        'variable "k" {}\n' + nodes("version = var.k"),
    ],
)
def test_what_is_no_pin(project, text):
    assert found(project.write("main.tf", cluster("1.34"), text)) == []


def test_only_a_new_group_must_have_the_version_of_its_cluster(project):
    old = [cluster("1.34"), nodes('version = "1.33"')]
    changed(project, old, [*old, nodes('version = "1.33"', "new")])
    by_name = {each["address"].partition(".")[2]: each["severity"] for each in found(project, "--base", "main")}
    assert by_name == {"general": "warning", "new": "error"}


@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [(("1.34", "1.32"), ("1.34", "1.33"), False), (("1.33", "1.32"), ("1.34", "1.32"), True)],
)
def test_a_gap_is_new_only_when_it_grows(project, before, after, is_new):
    changed(project, *([cluster(own), nodes(f'version = "{pin}"')] for own, pin in (before, after)))
    assert bool(found(project, "--base", "main", "--changed-only")) is is_new


def test_a_group_is_moved_to_the_version_of_its_cluster(project):
    project.write("main.tf", cluster("1.33"), 'variable "nodes" {}', nodes("version = var.nodes"))
    project.write("terraform.tfvars", 'nodes = "1.34"').fix()
    assert project.read("terraform.tfvars") == 'nodes = "1.33"\n'


@pytest.mark.parametrize("written", ["1.32", "${local.nodes}"])
def test_a_warning_rolls_nodes_only_on_request(project, written):
    project.write("main.tf", cluster("1.33"), 'locals {\n  nodes = "1.32"\n}', own_image(PATH.format(written)))
    assert project.run("fix", "--rule", RULE).stdout == ""
    project.fix("--strategy", "edit")
    assert found(project) == []


def test_an_upgrade_leaves_a_group_without_a_version(project):
    changed(project, [cluster("1.32"), nodes()], [cluster("1.33"), nodes()])
    assert (severities(project, "--base", "main"), found(project)) == (["warning"], [])
    project.fix("--base", "main", "--strategy", "edit")
    assert "= aws_eks_cluster.main.version" in project.read("main.tf")


@pytest.mark.parametrize(("image", "expected"), [("ami-0aaa", ["warning"]), ("ami-0bbb", [])])
def test_an_upgrade_leaves_an_image_id(project, image, expected):
    def files(version, image):
        return cluster(version), group(ami=None, template="nodes"), template(body=f'image_id = "{image}"', hops=2)

    assert severities(changed(project, files("1.32", "ami-0aaa"), files("1.33", image)), "--base", "main") == expected


@pytest.mark.parametrize(
    ("version", "term", "expected"),
    [
        ("1.35", "alias: al2023@v20250915", ["error"]),
        ("1.35", "alias: al2023@v20260101", ["warning"]),
        ("1.35", "alias: al2023@v20260114", []),
        ("1.35", "alias: al2023@latest", []),
        ("1.33", "alias: bottlerocket@v1.30.0", ["error"]),
        ("1.33", "alias: bottlerocket@1.38.0", ["warning"]),
        ("1.34", "alias: bottlerocket@v1.39.0", ["error"]),
        ("1.34", "alias: bottlerocket@v1.47.0", []),
        ("1.33", "name: amazon-eks-node-al2023-x86_64-standard-1.34-*", ["error"]),
        ("1.99", "alias: al2023@v20250915", []),
    ],
)
def test_the_images_of_a_class(project, version, term, expected):
    assert severities(project.write("main.tf", cluster(version)).write("class.yaml", node_class(term))) == expected


@pytest.mark.parametrize(
    ("version", "values", "expected"),
    [
        ("1.5.0", "{}", ["warning"]),
        ("1.5.0", "data.aws_ssm_parameter.values.value", ["warning"]),
        ("1.1.1", "{}", ["error"]),
        ("1.6.0", "{}", []),
        ("^1.2", "{}", []),
        ("", "{}", []),
        ("0-1f3e7cc8", "{}", []),
        ("1.5.0", '{ controller = { image = { tag = "1.6.1" } } }', []),
    ],
)
def test_karpenter_beside_its_cluster(project, version, values, expected):
    assert severities(project.write("main.tf", cluster("1.34"), release("karpenter", version, values))) == expected


def test_two_faults_of_one_subject_do_not_hide_each_other(project):
    changed(project, [cluster("1.34"), release("karpenter", "1.5.0")], [cluster("1.34"), release("karpenter", "1.5.0")])
    assert project.run("check", "--write-baseline", "baseline.json").exit_code == 0
    project.write("class.yaml", node_class("", "v1beta1"))
    assert severities(project) == ["error", "warning"]
    assert severities(project, "--base", "main", "--changed-only") == ["error"]
    assert severities(project, "--baseline", "baseline.json") == ["error"]
    project.write("new.yaml", node_class("alias: al2023@latest", name="new"))
    assert severities(project) == ["warning", "warning"]


@pytest.mark.parametrize(
    ("version", "chart", "values", "expected"),
    [
        ("1.33", "9.58.0", "{}", ["error"]),
        ("1.34", "9.58.0", "{}", ["warning"]),
        ("1.33", "9.47.0", "{}", []),
        ("1.33", "", "{}", []),
        ("1.33", "12.0.0", "{}", []),
        ("1.33", "9.58.0", '{ image = { tag = "v1.33.2" } }', []),
        ("1.33", "9.58.0", "{ image = { tag = data.aws_ssm_parameter.tag.value } }", []),
        ("1.33", "9.43.0", '{ image = { tag = "v1.33.2" } }', ["error"]),
        ("1.33", "9.43.0", '{ image = { tag = "v1.33.2" }, rbac = { create = false } }', []),
        ("1.35", "9.52.0", '{ image = { tag = "v1.35.0" } }', ["warning"]),
    ],
)
def test_cluster_autoscaler(project, version, chart, values, expected):
    project.write("main.tf", cluster(version), release("cluster-autoscaler", chart, values))
    assert severities(project) == expected


def test_the_autoscaler_gets_the_image_of_its_cluster(project):
    project.write("main.tf", cluster("1.33"), release("cluster-autoscaler", "9.58.0")).fix()
    assert ('"v1.33.0"' in project.read("main.tf"), found(project)) == (True, [])


def test_a_version_beyond_the_table_is_mentioned_once(project):
    project.write("main.tf", cluster("1.99"), nodes(), nodes(name="more"), release("karpenter", "1.5.0"))
    assert [(each["rule"], each["severity"]) for each in project.check()["findings"]] == [("version-unknown", "note")]


@pytest.mark.parametrize(("path", "severity"), [("1.33", "error"), ("1.32", "note")])
def test_the_path_of_an_al2_image_decides_whether_it_exists(project, path, severity):
    project.write(
        "main.tf", cluster("1.33"), own_image(f"/aws/service/eks/optimized-ami/{path}/amazon-linux-2/recommended")
    )
    assert project.check().finding("al2-end-of-life")["severity"] == severity


def test_a_policy_reads_versions(project):
    project.write(
        "main.tf", cluster("1.33"), nodes('version = "1.32"'), addon("vpc-cni", 'addon_version = "v1.19.2-eksbuild.1"')
    )
    policy = """
    version: 1
    id: own
    title: Own
    select: $.workloads[?(@.version >= '1.19' && @.version < '1.20')]
    message: "{version} {cluster_version} {node_versions[*]}"
    """
    project.write("rules/own.yaml", policy)
    assert project.check("--policies", "rules").finding("own")["message"] == "v1.19.2-eksbuild.1 1.33 1.32"


def test_the_blueprints_module_gives_the_autoscaler_the_image_of_its_cluster(project):
    addons = """
    module "addons" {
      source                    = "aws-ia/eks-blueprints-addons/aws"
      version                   = "1.21.1"
      cluster_name              = aws_eks_cluster.main.name
      cluster_version           = aws_eks_cluster.main.version
      enable_cluster_autoscaler = true
    }
    """
    assert found(project.write("main.tf", cluster("1.32"), addons)) == []


@pytest.mark.parametrize(("version", "expected"), [("1.32", []), ("1.33", ["error"])])
def test_a_plan_moves_a_group_and_leaves_its_release(project, version, expected):
    old = {"cluster_name": "shop", "ami_type": "AL2023_x86_64_STANDARD", "version": "1.32"}
    old |= {"release_version": "1.32.3-20250519"}
    moved = change("aws_eks_node_group", old, old | {"version": version})
    expressions = {name: {"constant_value": value} for name, value in moved["change"]["after"].items()}
    block = {key: moved[key] for key in ("address", "mode", "type", "name")} | {"expressions": expressions}
    project.write("plan.json", plan(moved, configuration={"root_module": {"resources": [block]}}))
    assert [each["severity"] for each in found(project, "plan.json", rule="node-cannot-join")] == expected


@pytest.mark.parametrize(("old", "expected"), [("1.32", ["warning", "warning"]), ("1.33", [])])
def test_a_plan_shows_what_an_upgrade_leaves_behind(project, old, expected):
    running = {"cluster_name": "shop", "ami_type": "BOTTLEROCKET_x86_64", "version": "1.32"}
    proxy = {"cluster_name": "shop", "addon_name": "kube-proxy", "addon_version": "v1.32.0-eksbuild.2"}
    upgrade = change("aws_eks_cluster", {"name": "shop", "version": old}, {"name": "shop", "version": "1.33"})
    changes = upgrade, change("aws_eks_node_group", running, running), change("aws_eks_addon", proxy, proxy)
    assert severities(project.write("plan.json", plan(*changes)), "plan.json") == expected


@pytest.mark.parametrize(("values", "expected"), [("{}", ["note"]), ('{ image = { tag = "v1.33.0" } }', [])])
def test_an_autoscaler_chart_beyond_the_table_is_mentioned(project, values, expected):
    project.write("main.tf", cluster("1.33"), nodes(), release("cluster-autoscaler", "9.99.0", values))
    assert [each["severity"] for each in found(project, rule="version-unknown")] == expected


@pytest.mark.parametrize(("minor", "expected"), [("1.32", 1), ("1.33", 0), ("${aws_eks_cluster.main.version}", 0)])
def test_a_release_version_is_followed_to_its_path(project, minor, expected):
    path = PATH.format(minor).replace("image_id", "release_version")
    lookup = f'data "aws_ssm_parameter" "release" {{\n  name = "{path}"\n}}\n'
    body = 'version = "1.33"\nrelease_version = nonsensitive(data.aws_ssm_parameter.release.value)'
    project.write("main.tf", cluster("1.33"), nodes(body), lookup)
    assert len(found(project, rule="node-cannot-join")) == expected


@pytest.mark.parametrize(("pinned", "expected"), [("1.32", ["error"]), ("1.31", []), ("1.30", ["warning"])])
def test_a_version_that_is_pinned_in_a_lookup(project, pinned, expected):
    path = PATH.format(pinned).replace("image_id", "release_version")
    lookup = f'data "aws_ssm_parameter" "it" {{\n  name = "{path}"\n}}'
    project.write("main.tf", cluster(), lookup, nodes("release_version = data.aws_ssm_parameter.it.insecure_value"))
    assert severities(project) == expected
    lookup = f'data "aws_eks_addon_version" "it" {{\n  kubernetes_version = "{pinned}"\n}}'
    proxy = addon("kube-proxy", "addon_version = data.aws_eks_addon_version.it.version")
    assert severities(project.write("main.tf", cluster(), lookup, proxy)) == expected


@pytest.mark.parametrize(("running", "expected"), [("1.29", ["warning"]), ("1.30", [])])
def test_a_snapshot_shows_a_skipped_version(project, running, expected):
    flags = aws.observed(project, {"cluster": {"name": "shop", "version": running}})
    assert severities(project.write("main.tf", cluster(), nodes()), *flags) == expected


@pytest.mark.parametrize(
    ("module", "pin", "expected"),
    [("3.3.0", "[]", []), ("2.12.0", "[]", ["warning"]), ("3.3.0", '["1.31.7-20250519"]', ["warning"])],
)
def test_a_cloud_posse_group_follows_its_cluster_from_version_3(project, module, pin, expected):
    call = f"""
    module "nodes" {{
      source              = "cloudposse/eks-node-group/aws"
      version             = "{module}"
      cluster_name        = aws_eks_cluster.main.name
      ami_release_version = {pin}
    }}"""
    assert severities(changed(project, [cluster(), call], [cluster("1.32"), call]), "--base", "HEAD") == expected


@pytest.mark.parametrize(("minor", "expected"), [(34, ["error"]), (33, []), (32, ["warning"]), (29, ["error"])])
def test_the_release_of_an_eksctl_group(project, minor, expected):
    assert severities(project.write("cluster.yaml", eksctl(f"releaseVersion: 1.{minor}.3-20250915"))) == expected
    assert project.run("fix", "--strategy", "edit").stdout == ""


@pytest.mark.parametrize(("image", "expected"), [("ami-1", ["warning"]), ("ami-2", []), ("auto-ssm", [])])
def test_an_upgrade_leaves_the_image_of_an_eksctl_group(project, image, expected):
    changed(project, [eksctl("ami: ami-1")], [eksctl(f"ami: {image}").replace("1.33", "1.34")], "cluster.yaml")
    assert severities(project, "--base", "main") == expected


POOL = """\
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: apps}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: apps}
  disruption:
    consolidationPolicy: WhenEmptyOrUnderutilized
    consolidateAfter: "0s"
"""
WAIT = '    consolidateAfter: "0s"\n'


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", []),
        ("WhenEmptyOr", "When", ["error"]),
        (WAIT, "", ["error"]),
        (WAIT, "${var.more}\n", []),
        ("group: karpenter.k8s.aws", "apiVersion: karpenter.k8s.aws/v1", ["error"]),
        (WAIT, WAIT + "    expireAfter: 720h\n", ["warning"]),
        ("  disruption", "      kubelet: {maxPods: 20}\n  disruption", ["warning"]),
    ],
)
def test_a_v1_pool_that_is_written_as_in_v1beta1(project, old, new, expected):
    def applied(pool):
        return f'variable "more" {{}}\nresource "kubectl_manifest" "pool" {{\n  yaml_body = <<EOT\n{pool}EOT\n}}'

    project.write("class.yaml", node_class("alias: al2023@latest"))
    assert severities(project.write("main.tf", cluster(), applied(POOL.replace(old, new)))) == expected
    still_old = POOL.replace(old, new).replace("sh/v1", "sh/v1beta1")
    assert severities(project.write("main.tf", cluster(), applied(still_old))) == []


def test_a_v1_class_has_no_ubuntu(project):
    assert severities(project.write("class.yaml", node_class("id: ami-1") + "  amiFamily: Ubuntu")) == ["error"]


def test_a_pool_keeps_consolidating_as_it_did(project):
    project.write("class.yaml", node_class("alias: al2023@latest"))
    project.write("pool.yaml", POOL.replace("WhenEmptyOr", "When").replace(WAIT, ""))
    assert project.fix()["pool.yaml"].decode() == POOL
