"""Which node sources a change replaces or rolls, and which settings it blames."""

import json

import pytest
from support import AL2023, cluster, group, template
from support.git import start_change

HOPS = 'metadata_options = { http_endpoint = "enabled", http_tokens = "required", http_put_response_hop_limit = 2 }'
KEPT = f"{HOPS}\nenable_monitoring = true\nuse_latest_ami_release_version = false"


def eks(version, entry="", *, kind="eks_managed", minor="1.33", call=""):
    name, release = ("name", "kubernetes_version") if version >= "21" else ("cluster_name", "cluster_version")
    return f"""
        module "eks" {{
          source  = "terraform-aws-modules/eks/aws"
          version = "{version}"
          {name} = "shop"
          {release} = "{minor}"
          {call}
          {kind}_node_groups = {{
            apps = {{
              ami_type = "{AL2023}"
              {entry}
            }}
          }}
        }}"""


def outcome(project, before, after, name="main.tf"):
    start_change(project.write(name, *before)).write(name, *after)
    node = project.check("--base", "main").node
    return node["effect"], {cause["setting"]: cause["default_of"] for cause in node["causes"]}


MODULE_CHANGES = {
    "defaults": (
        eks("20.37.2"),
        eks("21.19.0"),
        "rolled",
        dict.fromkeys(
            ["use_latest_ami_release_version", "metadata_options.http_put_response_hop_limit", "enable_monitoring"],
            "module.eks",
        ),
    ),
    "all kept": (eks("20.37.2"), eks("21.19.0", KEPT), None, {}),
    "self-managed, all kept": (
        eks("20.37.2", kind="self_managed"),
        eks("21.19.0", f"{HOPS}\nenable_monitoring = true", kind="self_managed"),
        None,
        {},
    ),
    "self-managed default": (
        eks("20.37.2", kind="self_managed"),
        eks("21.19.0", HOPS, kind="self_managed"),
        "rolled",
        {"enable_monitoring": "module.eks"},
    ),
    "self-managed image": (
        eks("20.37.2", kind="self_managed"),
        eks("20.37.2", kind="self_managed", minor="1.34"),
        "rolled",
        {"cluster_version": None},
    ),
    "omitted type": (
        eks("20.37.2", minor="1.29").replace(f'ami_type = "{AL2023}"', ""),
        eks("21.19.0", KEPT, minor="1.29").replace(f'ami_type = "{AL2023}"', ""),
        "replaced",
        {"ami_type": "module.eks"},
    ),
    "reshaped disks": (
        eks("20.37.2", "block_device_mappings = [{ ebs = { volume_size = 50 } }]"),
        eks("21.19.0", KEPT + "\nblock_device_mappings = { root = { ebs = { volume_size = 50 } } }"),
        None,
        {},
    ),
    "kubernetes": (eks("21.19.0"), eks("21.19.0", minor="1.34"), "rolled", {"kubernetes_version": None}),
    "written": (eks("20.37.2"), eks("20.37.2", "enable_monitoring = false"), "rolled", {"enable_monitoring": None}),
    "default written down": (eks("20.37.2"), eks("20.37.2", "enable_monitoring = true"), None, {}),
    "in place": (eks("20.37.2"), eks("20.37.2", 'max_size = 9\nlabels = { a = "b" }'), None, {}),
    "types": (eks("20.37.2"), eks("20.37.2", 'instance_types = ["m7i.large"]'), "replaced", {"instance_types": None}),
    "subnets": (
        eks("20.37.2", call='subnet_ids = ["a", "b"]'),
        eks("20.37.2", call='subnet_ids = ["a"]'),
        "replaced",
        {"subnet_ids": None},
    ),
    "tags": (eks("20.37.2"), eks("20.37.2", call='tags = { team = "a" }'), "rolled", {"tags.team": None}),
}


@pytest.mark.parametrize(("before", "after", "effect", "causes"), MODULE_CHANGES.values(), ids=MODULE_CHANGES)
def test_a_modules_group(project, before, after, effect, causes):
    assert outcome(project, [before], [after]) == (effect, causes)


@pytest.mark.parametrize(
    ("body", "version", "expected"),
    [
        ('user_data = base64encode("echo token")', "latest_version", ("rolled", {"user_data": None})),
        ('tags = { team = "a" }', "latest_version", (None, {})),
        ("ebs_optimized = true", "default_version", (None, {})),
    ],
)
def test_a_group_rolls_when_it_follows_a_new_version_of_its_template(project, body, version, expected):
    nodes = cluster(), group(template="nodes").replace("latest_version", version)
    assert outcome(project, [*nodes, template(hops=2)], [*nodes, template(hops=2, body=body)]) == expected
    assert "echo token" not in json.dumps(project.check("--base", "main")["nodes"])


@pytest.mark.parametrize(("refresh", "effect"), [("", None), ('instance_refresh { strategy = "Rolling" }', "rolled")])
def test_a_scaling_group_rolls_only_with_an_instance_refresh(project, refresh, effect):
    nodes = f"""
        resource "aws_autoscaling_group" "nodes" {{
          {refresh}
          launch_template {{
            id      = aws_launch_template.nodes.id
            version = aws_launch_template.nodes.latest_version
          }}
          tag {{
            key   = "kubernetes.io/cluster/shop"
            value = "owned"
          }}
        }}"""
    assert outcome(project, [cluster(), nodes, template(hops=2)], [cluster(), nodes, template(hops=3)])[0] == effect


def test_a_downloaded_module_is_compared_with_the_stand_in_of_the_base(project):
    start_change(project.write("main.tf", eks("20.37.2"))).write("main.tf", eks("21.19.0", KEPT))
    download = {"Key": "eks", "Source": "terraform-aws-modules/eks/aws", "Version": "21.19.0", "Dir": ".terraform/eks"}
    project.write(".terraform/modules/modules.json", json.dumps({"Modules": [download]}))
    groups = 'module "eks_managed_node_group" {\n source = "./group"\n for_each = var.eks_managed_node_groups\n}'
    project.write(".terraform/eks/main.tf", 'variable "eks_managed_node_groups" {}', groups)
    project.write(
        ".terraform/eks/group/main.tf",
        'resource "random_id" "name" {}',
        """resource "aws_eks_node_group" "this" {
          count        = 1
          cluster_name = random_id.name.hex
          subnet_ids   = ["a"]
          launch_template { id = random_id.name.hex }
        }""",
    )
    node = project.check("--base", "main").node
    assert (node["change"], node["effect"]) == ("changed", None)


def test_a_node_class_drifts(project):
    node_class = """
        apiVersion: karpenter.k8s.aws/v1
        kind: EC2NodeClass
        metadata: {name: default}
        spec:
          amiSelectorTerms: [{alias: al2023@v20250519}]"""
    after = node_class.replace("20250519", "20250915")
    assert outcome(project, [node_class], [after], "class.yaml") == ("rolled", {"amiSelectorTerms.alias": None})


@pytest.mark.parametrize("report", ["terminal", "markdown"])
def test_reports_name_the_default(project, report):
    start_change(project.write("main.tf", eks("20.37.2"))).write("main.tf", eks("21.19.0", HOPS))
    text = " ".join(project.run("check", "--base", "main", "--format", report).stdout.replace("`", "").split())
    assert "rolled" in text
    assert "enable_monitoring true → false (the module's default)" in text
