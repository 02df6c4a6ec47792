"""ami-instance-mismatch."""

import pytest
from support import AL2023, cluster, group, template
from support import account as aws
from support.git import start_change

RULE = "ami-instance-mismatch"
ARM = "AL2023_ARM_64_STANDARD"


def severities(project):
    return [each["severity"] for each in project.check()["findings"] if each["rule"] == RULE]


def with_group(project, ami, types, *more, body=""):
    listed = ", ".join(f'"{name}"' for name in types.split())
    nodes = group(body=f"instance_types = [{listed}]", ami=ami, template="nodes")
    return project.write("main.tf", cluster("1.33"), nodes, template(body=body, hops=2), *more)


def module(groups):
    return f"""
    module "eks" {{
      source             = "terraform-aws-modules/eks/aws"
      version            = "21.10.1"
      name               = "shop"
      kubernetes_version = "1.33"
      {groups}
    }}
    """


@pytest.mark.parametrize(
    ("ami", "types", "expected"),
    [
        (None, "t4g.large", ["error"]),
        (AL2023, "m6i.large m9g.large", ["error"]),
        (ARM, "m6i.large", ["error"]),
        (ARM, "a1.large im4gn.large q9x.large", []),
        ("AL2023_ARM_64_NVIDIA", "p6e-gb200.36xlarge g5g.xlarge", []),
        (AL2023, "g5g.xlarge", ["error", "warning"]),
        (AL2023, "gr6.4xlarge", ["warning"]),
        (AL2023, "g4ad.xlarge", []),
        ("AL2023_x86_64_NVIDIA", "trn1.2xlarge", ["warning"]),
        ("AL2_x86_64_GPU", "inf1.xlarge p3.2xlarge", []),
        ("BOTTLEROCKET_x86_64", "inf2.xlarge", []),
        ("WINDOWS_CORE_2022_x86_64", "g5.xlarge", []),
    ],
)
def test_a_managed_group(project, ami, types, expected):
    assert severities(with_group(project, ami, types)) == expected


def test_an_image_of_ones_own_is_not_judged(project):
    assert severities(with_group(project, None, "g5g.xlarge", body='image_id = "ami-0aaa"')) == []


@pytest.mark.parametrize(("enabled", "expected"), [("true", []), ("false", ["warning"])])
def test_an_operator_in_gitops_brings_the_driver(project, enabled, expected):
    application = f"""
    apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {{name: gpu}}
    spec:
      destination: {{server: https://kubernetes.default.svc}}
      source:
        repoURL: https://helm.ngc.nvidia.com/nvidia
        chart: gpu-operator
        helm: {{valuesObject: {{driver: {{enabled: {enabled}}}}}}}
    """
    assert severities(with_group(project, AL2023, "g5.xlarge").write("gpu.yaml", application)) == expected


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ('instance_type = "m7g.large"', ["error"]),
        (f'ami_type = "{ARM}"', ["error"]),
        (f'ami_type = "{ARM}", instance_type = "m7g.large"', []),
        ('instance_type = "g5.xlarge"', ["warning"]),
        ('instance_type = "g5.xlarge", ami_type = "AL2023_x86_64_NVIDIA"', []),
        ('instance_type = "m7g.large", ami_id = "ami-0aaa"', []),
        (
            f'ami_type = "{ARM}", use_mixed_instances_policy = true, '
            'mixed_instances_policy = { launch_template = { override = [{ instance_type = "m7g.large" }] } }',
            [],
        ),
    ],
)
def test_a_self_managed_group(project, entry, expected):
    assert (
        severities(project.write("main.tf", module(f"self_managed_node_groups = {{ a = {{ {entry} }} }}"))) == expected
    )


@pytest.mark.parametrize(("allowed", "expected"), [("arm64", ["error"]), ("arm64, amd64", [])])
def test_a_pool_that_no_image_of_its_class_fits(project, allowed, expected):
    manifests = f"""
    apiVersion: karpenter.k8s.aws/v1
    kind: EC2NodeClass
    metadata: {{name: apps}}
    spec: {{amiFamily: AL2023, amiSelectorTerms: [name: amazon-eks-node-al2023-x86_64-standard-1.33-*]}}
    ---
    apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {{name: apps}}
    spec:
      template:
        spec:
          nodeClassRef: {{name: apps}}
          requirements: [{{key: kubernetes.io/arch, operator: In, values: [{allowed}]}}]
    """
    assert severities(project.write("karpenter.yaml", manifests)) == expected


def test_only_the_group_at_fault_gets_another_type(project):
    groups = """eks_managed_node_groups = {
        a = { instance_types = ["m7g.large"] }
        b = { instance_types = ["m6i.large"] }
      }"""
    project.write("main.tf", module(groups)).fix("--rule", RULE)
    assert (project.read("main.tf").count(ARM), severities(project)) == (1, [])


def test_a_running_group_gets_its_driver_without_downtime(project):
    with_group(project, AL2023, "g5.xlarge")
    assert project.run("fix").stdout == ""
    project.fix("--strategy", "edit")
    assert "AL2023_x86_64_NVIDIA" in project.read("main.tf")
    assert "create_before_destroy = true" in project.read("main.tf")


def test_one_groups_cure_does_not_reach_another_that_is_being_fixed(project):
    groups = f"""eks_managed_node_group_defaults = {{ ami_type = "{AL2023}" }}
      eks_managed_node_groups = {{
        a = {{ instance_types = ["m6i.large"], cluster_version = "1.34" }}
        b = {{ instance_types = ["g5.xlarge"] }}
      }}"""
    text = module(groups).replace("21.10.1", "20.37.2").replace("kubernetes_version", "cluster_version")
    project.write("main.tf", text.replace(" name ", " cluster_name ")).fix("--strategy", "edit")
    assert f'defaults = {{ ami_type = "{AL2023}" }}' in project.read("main.tf")
    assert project.check().rules == []


def test_two_faults_of_one_group_are_mended_in_turn(project):
    with_group(project, AL2023, "g5g.xlarge").fix("--strategy", "edit")
    assert ("AL2023_ARM_64_NVIDIA" in project.read("main.tf"), severities(project)) == (True, [])


@pytest.mark.parametrize(
    ("section", "entry", "expected"),
    [
        ("managedNodeGroups", "instanceTypes: [m6i.large, m7g.large]", ["error"]),
        ("nodeGroups", "instancesDistribution: {instanceTypes: [m7g.large, m6i.large]}", ["error"]),
        ("managedNodeGroups", "instanceTypes: [m7g.large, t4g.large]", []),
        ("managedNodeGroups", "instanceType: g5g.xlarge", []),
        ("nodeGroups", "instanceType: m7g.large, ami: ami-0bbb", []),
        ("nodeGroups", f"instanceType: m7g.large, ami: {aws.IMAGE}", ["error"]),
    ],
)
def test_an_eksctl_group(project, section, entry, expected):
    head = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: shop}"
    project.write("cluster.yaml", f"{head}\n{section}: [{{name: a, {entry}}}]")
    findings = project.check(*aws.observed(project, aws.images(aws.AL2023_IMAGE)))["findings"]
    assert [each["severity"] for each in findings if each["rule"] == RULE] == expected


@pytest.mark.parametrize(("earlier", "expected"), [(AL2023, ["error"]), ("AL2_ARM_64", []), (ARM, [])])
def test_an_arm_image_without_instance_types(project, earlier, expected):
    start_change(project.write("main.tf", cluster(), group(ami=earlier)))
    project.write("main.tf", cluster(), group(ami=ARM))
    findings = project.check("--base", "HEAD")["findings"]
    assert [each["severity"] for each in findings if each["rule"] == RULE] == expected
    assert severities(project) == []


@pytest.mark.parametrize(("types", "is_wrong"), [("m7g.large", True), ("m7i.large", False)])
def test_an_observed_image_has_an_architecture(project, types, is_wrong):
    with_group(project, None, types, body=f'image_id = "{aws.IMAGE}"')
    assert (RULE in project.check(*aws.observed(project, aws.images(aws.AL2023_IMAGE))).rules) == is_wrong


def test_a_cloud_posse_group_is_patched_since_it_renames_its_successor(project):
    call = f"""
    module "gpu" {{
      source         = "cloudposse/eks-node-group/aws"
      version        = "3.3.0"
      cluster_name   = aws_eks_cluster.main.name
      ami_type       = "{AL2023}"
      instance_types = ["g5.xlarge"]
    }}"""
    assert b"AL2023_x86_64_NVIDIA" in project.write("main.tf", cluster(), call).fix("--strategy", "edit")["main.tf"]


def test_a_public_image_parameter_is_quoted_in_the_clear(project):
    parameter = "/aws/service/bottlerocket/aws-k8s-1.32/x86_64/latest/image_id"
    spec = f"spec:\n  amiFamily: Bottlerocket\n  amiSelectorTerms:\n    - ssmParameter: {parameter}\n"
    project.write("class.yaml", f"apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata:\n  name: a\n{spec}")
    project.write("main.tf", 'resource "aws_eks_cluster" "main" {\n  name    = "shop"\n  version = "1.33"\n}')
    assert f"ssmParameter: {parameter}" in project.run("check").stdout
