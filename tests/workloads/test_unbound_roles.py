import json

import pytest
from support import addon
from support.workloads import (
    AGENT,
    BREAKS,
    association,
    check,
    closed,
    deployment,
    pod_spec,
    release,
    resource,
    service_account,
    with_role,
)

UNBOUND = "workload-role-unbound"
DNS = release("external-dns", label="external-dns")
OIDC_MODULE = """module "own" {
  source      = "terraform-aws-modules/iam/aws//modules/iam-assumable-role-with-oidc"
  version     = "5.60.0"
  create_role = true

  oidc_fully_qualified_subjects = ["system:serviceaccount:kube-system:external-dns"]
}
"""
MODULE = 'module "own" {\n  source = "terraform-aws-modules/eks-pod-identity/aws"\n  version = "2.0.0"\n  %s\n}\n'


def role(statement, label="own"):
    return resource("aws_iam_role", label, assume_role_policy=json.dumps({"Statement": [statement]}))


def trusting(account):
    condition = {"StringEquals": {"example.com:sub": f"system:serviceaccount:{account}"}}
    return role({"Action": "sts:AssumeRoleWithWebIdentity", "Condition": condition})


def for_pods(label):
    actions = ["sts:AssumeRole", "sts:TagSession"]
    return role({"Action": actions, "Principal": {"Service": "pods.eks.amazonaws.com"}}, label)


def on_open_nodes(project, *terraform, objects=()):
    return check(project, AGENT, *terraform, objects=objects, nodes=closed(hops=2))


@pytest.mark.parametrize(
    ("terraform", "confidence"),
    [
        (DNS + trusting("kube-system:external-dns"), "certain"),
        (DNS + trusting("dns:external-dns"), "likely"),
        (DNS + association("external-dns", "dns"), "likely"),
        (DNS + association("external-dns-sa"), "likely"),
        (release("external-dns") + association("external-dns"), "likely"),
        (DNS + for_pods("external_dns"), "likely"),
        (DNS + OIDC_MODULE, "certain"),
        (DNS + MODULE % 'name = "external-dns"', "likely"),
        (DNS + MODULE % "attach_external_dns_policy = true", "likely"),
        (release("aws-load-balancer-controller") + MODULE % "attach_aws_lb_controller_policy = true", "likely"),
        (addon() + trusting("kube-system:ebs-csi-controller-sa"), "certain"),
    ],
)
def test_a_role_that_does_not_reach_its_workload(project, terraform, confidence):
    assert on_open_nodes(project, terraform).finding(UNBOUND)["confidence"] == confidence


@pytest.mark.parametrize(
    "terraform",
    [
        DNS,
        DNS + trusting("search:indexer"),
        DNS + for_pods("mailer"),
        DNS + MODULE % "attach_external_dns_policy = false",
        DNS + association("external-secrets"),
        DNS + association("external-dns-private"),
        DNS + association("external-dns") + trusting("kube-system:external-dns"),
        release("external-dns", with_role(), label="external-dns") + trusting("kube-system:external-dns"),
        DNS + release("external-dns", label="b", name="external-dns", namespace="b") + association("external-dns", "b"),
        trusting("kube-system:external-dns"),
    ],
)
def test_roles_that_are_bound_or_for_something_else(project, terraform):
    assert on_open_nodes(project, terraform).rules == []


@pytest.mark.parametrize(
    ("account", "terraform"),
    [
        ("packer", trusting("kube-system:packer")),
        ("packer", association("packer", "shop")),
        ("default", association("packer")),
        ("packer", for_pods("packer")),
    ],
)
def test_an_application_in_no_catalogue(project, account, terraform):
    objects = [deployment(pod_spec("example.com/packer:1", account), "packer"), service_account("packer")]
    assert on_open_nodes(project, terraform, objects=objects).rules == [UNBOUND]
    assert BREAKS not in check(project, terraform, objects=objects).rules


@pytest.mark.parametrize("strategy", ["close", "identity"])
def test_both_steps_to_closed_nodes_mention_the_role_that_exists(project, strategy):
    on_open_nodes(project, addon(), trusting("kube-system:ebs-csi-controller-sa"))
    assert "aws_iam_role.own trusts" in " ".join(project.run("fix", "--strategy", strategy).stderr.split())


def test_close_does_not_advise_identity_for_a_role_that_needs_mending(project):
    on_open_nodes(project, addon(body="service_account_role_arn = aws_iam_role.own.arn"), for_pods("own"))
    said = " ".join(project.run("fix", "--strategy", "close").stderr.split())
    assert ("must be repaired" in said, "--strategy identity" in said) == (True, False)
