from pathlib import Path

import pytest

from checker.terraform.standins import find_stand_in, likely_contents

EKS = "terraform-aws-modules/eks/aws"
REPOSITORY = "terraform-aws-modules/terraform-aws-eks"


@pytest.mark.parametrize(
    ("source", "version", "folder"),
    [
        (EKS, "20.8.5", "eks"),
        (f"registry.example/{EKS}", "20.8.5", "eks"),
        ("Terraform-AWS-Modules/eks/aws", "v20.8.5", "eks"),
        (f"{EKS}//modules/karpenter/", "20.8.5", "karpenter"),
        (f"github.com/{REPOSITORY}?ref=v20.8.5", "", "eks"),
        (f"github.com/{REPOSITORY}//?ref=tags/v20.8.5", "", "eks"),
        (f"git@github.com:{REPOSITORY}.git//modules/fargate-profile?ref=v20.8.5", "", "fargate"),
        (f"git::https://github.com/{REPOSITORY}.git?depth=1&ref=v20.8.5", "", "eks"),
        (f"git::ssh://git@git.example:2222/mirror/{REPOSITORY}.git?ref=v20.8.5//modules/karpenter", "", "karpenter"),
        (f"tfr:///{EKS}//.?version=20.8.5", "", "eks"),
        (f"tfr://registry.example/{EKS}//modules/eks-managed-node-group?version=20.8.5", "", "managed"),
    ],
)
def test_every_form_of_source_is_recognised(source, version, folder):
    found = find_stand_in(source, version)
    assert (found.name, found.version, found.doubt) == ("terraform-aws-modules/eks", "20.8.5", "")
    assert found.directory.name == folder
    assert list(found.directory.glob("*.tf"))


@pytest.mark.parametrize(
    ("constraint", "release"),
    [
        ("= 19.15.2", "19.15.2"),
        ("20.8", "20.8.0"),
        ("~> 20.0", "20.37.2"),
        ("~>20.8.1", "20.8.5"),
        ("~> 21.0", "21.19.0"),
        (">= 18.0, < 20.0.0", "19.21.0"),
        ("~> 20.37.0, != 20.37.2", "20.37.1"),
        ("<= 17.5", "17.5.0"),
    ],
)
def test_a_constraint_resolves_to_the_newest_release_that_fits(constraint, release):
    found = find_stand_in(EKS, constraint)
    assert (found.version, found.doubt) == (release, "")


@pytest.mark.parametrize(
    ("source", "version"),
    [
        (EKS, ""),
        (EKS, "22.0.0"),
        (EKS, "~> 21.999.0"),
        (EKS, ">= 20.0"),
        (EKS, "~> 20"),  # for a module, Terraform reads this as ">= 20"
        (EKS, "latest"),
        (EKS, "9" * 5000),
        (f"github.com/{REPOSITORY}?ref=master", ""),
        (f"github.com/{REPOSITORY}?ref=1234567", ""),
    ],
    ids=lambda value: value[-20:],
)
def test_what_may_be_newer_is_judged_as_the_newest_with_doubt(source, version):
    found = find_stand_in(source, version)
    assert found.version == "21.19.0"
    assert "21.19.0" in found.doubt


def test_an_unknown_release_of_an_old_major_version_stays_in_it():
    found = find_stand_in(EKS, "20.99.0")
    assert found.version == "20.37.2"
    assert found.doubt


def test_a_moving_tag_stays_in_its_major_version():
    assert find_stand_in("github.com/cloudposse/terraform-aws-eks-node-group?ref=v2", "").version == "2.12.0"


@pytest.mark.parametrize(
    ("source", "version"),
    [
        (EKS, "16.2.0"),
        (EKS, "~> 12.0"),
        (EKS, "< 17"),
        (f"{EKS}//modules/karpenter", "18.0.0"),
        (f"{EKS}//modules/hybrid-node-role", "20.31.0"),
        ("registry.example/acme/eks/aws", "20.8.5"),
        ("github.com/acme/terraform-aws-eks?ref=v20.8.5", ""),
        (f"./vendor/{REPOSITORY}", ""),
        ("", ""),
    ],
)
def test_other_modules_and_older_releases_have_none(source, version):
    assert find_stand_in(source, version) is None


def test_since_compares_numbers_not_text():
    found = find_stand_in(EKS, "20.10.0")
    assert [found.since(v) for v in ("20.9.0", "20.10", "20.10.1", "21", "soon")] == [True, True, False, False, False]


def test_a_users_stand_in_wins_and_takes_the_lowest_version_that_the_call_allows():
    found = find_stand_in(EKS, "~> 20.4", {"*/eks/aws": Path("mine")})
    assert (found.directory, found.version, found.doubt) == (Path("mine"), "20.4.0", "")


def test_a_users_pattern_need_not_mention_the_ref():
    source = "git::https://git.example/nodes.git"
    assert find_stand_in(f"{source}?ref=v2.1.0", "", {source: Path("mine")}).version == "2.1.0"
    assert find_stand_in(f"{source}?ref=main", "", {source: Path("mine")}).since("99.0.0")


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        ("registry.example/acme/eks/aws", []),
        ("git::https://git.example/infra.git//modules/karpenter?ref=v1", []),
        ("git@git.example:acme/terraform-aws-node-group.git", []),
        ("cloudposse/helm-release/aws", ["name"]),
        ("lablabs/eks-load-balancer-controller/aws", ["cluster_name"]),
        ("registry.example/acme/platform/aws", ["vpc_id", "node_groups"]),
        ("registry.example/acme/compute/aws", ["cluster_name", "instance_types"]),
        ("registry.example/acme/vpc/aws", ["eks_managed_node_groups"]),
    ],
)
def test_modules_that_may_hold_nodes(source, arguments):
    assert likely_contents(source, arguments) in ("nodes", "workloads")


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        ("terraform-aws-modules/vpc/aws", ["name", "cidr"]),
        (
            "terraform-aws-modules/iam/aws//modules/iam-role-for-service-accounts-eks",
            ["karpenter_controller_cluster_name"],
        ),
        ("terraform-aws-modules/eks/aws//modules/aws-auth", ["aws_auth_roles"]),
        ("terraform-aws-modules/eks/aws//modules/hybrid-node-role", []),
        ("terraform-aws-modules/eks/aws//modules/capability", ["cluster_name"]),
        ("terraform-aws-modules/eks/aws//modules/_user_data", ["cluster_name", "cluster_endpoint"]),
        ("terraform-aws-modules/ecs/aws//modules/cluster", ["cluster_name"]),
        ("terraform-aws-modules/elasticache/aws", ["node_type", "num_node_groups", "replicas_per_node_group"]),
        ("terraform-aws-modules/kms/aws", []),
        ("cloudposse/rds-cluster/aws", ["instance_type", "cluster_size"]),
        ("cloudposse/eks-iam-role/aws", ["eks_cluster_oidc_issuer_url"]),
        ("terraform-google-modules/kubernetes-engine/google", ["node_pools", "kubernetes_version"]),
        ("Azure/aks/azurerm", ["node_pools"]),
        ("git::https://git.example/eks-platform.git//modules/vpc", []),
        ("git::https://eks.example/kubernetes-team/billing.git", ["name"]),
    ],
)
def test_modules_that_plainly_hold_none(source, arguments):
    assert likely_contents(source, arguments) in ("neither", "unclear")
